varitune_program(host_benchmark SOURCES host_benchmark.cpp USES host)
