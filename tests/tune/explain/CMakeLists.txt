varitune_test(explain SOURCES command_test.cpp rules_test.cpp USES rules store RUNS_TUNE)
