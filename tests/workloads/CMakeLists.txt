varitune_test(workloads RUNS_TUNE SOURCES workloads_test.cpp examples.cpp matmul_test.cpp sample.cpp
  USES space data library)
