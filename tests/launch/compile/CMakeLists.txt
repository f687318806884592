varitune_test(compile SOURCES binary_cache_test.cpp commands_test.cpp nvcc_test.cpp nvrtc_test.cpp
  own_sources_test.cpp
  USES compile RUNS_TUNE)
