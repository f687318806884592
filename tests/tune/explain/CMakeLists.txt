varitune_test(explain SOURCES *_test.cpp USES explain formats RUNS_TUNE)
