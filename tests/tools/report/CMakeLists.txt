varitune_test(report SOURCES command_test.cpp facts_test.cpp formats_test.cpp USES report RUNS_TUNE)
