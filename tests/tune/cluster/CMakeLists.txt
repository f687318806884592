varitune_test(cluster SOURCES cluster_test.cpp USES store RUNS_TUNE)
target_compile_definitions(cluster_test PRIVATE VARITUNE_MPIEXEC="${VARITUNE_MPIEXEC}")
