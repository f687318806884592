varitune_test(sizes
  SOURCES bundled_test.cpp header_test.cpp import_test.cpp needs_test.cpp probe_cost_test.cpp range_test.cpp relatives_test.cpp
  USES import library runtime CUDA RUNS_TUNE)
target_compile_definitions(sizes_test PRIVATE VARITUNE_CXX="${CMAKE_CXX_COMPILER}")
