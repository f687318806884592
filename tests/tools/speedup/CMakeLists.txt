varitune_test(speedup SOURCES *.cpp USES speedup RUNS_TUNE)
