varitune_test(capture SOURCES programs_test.cpp recorded_space_test.cpp USES capture RUNS_TUNE)
