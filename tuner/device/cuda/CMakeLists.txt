# What applications link too.
varitune_module(cuda CUDA SOURCES driver.cpp module.cpp tensor_map.cpp texture.cpp USES data support)

if(varitune_level STREQUAL "tuner")
  varitune_module(gpu CUDA SOURCES gpu.cpp monitor.cpp USES cuda compile)
  varitune_resources(varitune_gpu gpu_kernel_files . gpu_kernels.cu)
endif()
