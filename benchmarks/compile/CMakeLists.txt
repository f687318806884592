varitune_program(compile_benchmark SOURCES compile_benchmark.cpp USES compile formats)
