varitune_test(draft SOURCES draft_test.cpp USES draft RUNS_TUNE)
