varitune_test(explain SOURCES command_test.cpp rules_test.cpp USES explain store RUNS_TUNE)
