varitune_test(released SOURCES *_test.cpp USES lookup RUNS_TUNE)
