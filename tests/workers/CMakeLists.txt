varitune_test(workers SOURCES compile_pool_test.cpp USES workers RUNS_TUNE)
