varitune_test(compile USES compile RUNS_TUNE
  SOURCES binary_cache_test.cpp commands_test.cpp draft_test.cpp group_test.cpp nvrtc_test.cpp)
