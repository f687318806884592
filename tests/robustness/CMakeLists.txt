varitune_test(robustness RUNS_TUNE
  SOURCES interruption_test.cpp project.cpp storage_test.cpp USES store)
