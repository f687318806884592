if(TARGET varitune_cudart)
  varitune_program(runtime_benchmark SOURCES runtime_benchmark.cpp USES runtime cudart CUDA)
  varitune_embed(runtime_benchmark add.json)
endif()
