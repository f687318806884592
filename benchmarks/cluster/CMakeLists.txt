if(VARITUNE_MPIEXEC)
  varitune_program(cluster_benchmark SOURCES cluster_benchmark.cpp USES cluster)
endif()
