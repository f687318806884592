varitune_program(rows_benchmark SOURCES rows_benchmark.cpp USES trial)
