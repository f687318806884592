varitune_test(loop SOURCES automatic_test.cpp command_test.cpp library_test.cpp loop_test.cpp remembering_test.cpp
  USES library lookup RUNS_TUNE)
