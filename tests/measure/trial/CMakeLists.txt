varitune_test(trial
  SOURCES argument_kinds_test.cpp arguments_test.cpp buffer_kernels_test.cpp
          defaults_test.cpp finalists_test.cpp hard_cases_test.cpp hazards_test.cpp rows_test.cpp
          statistics_test.cpp timing_test.cpp validation_test.cpp
  USES library RUNS_TUNE)
