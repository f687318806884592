varitune_test(lookup SOURCES lookup_test.cpp USES lookup)
varitune_test(lookup_command SOURCES lookup_command_test.cpp USES lookup RUNS_TUNE)
