if(varitune_level STREQUAL "lookup")
  varitune_program(varitune-embed OPTIMISE 1
    SOURCES embed/main.cpp embed/without_compiler.cpp USES lookup)
  return()
endif()

varitune_module(ptx USES support)
varitune_module(compile CUDA USES ptx variant LINKS ${CMAKE_DL_LIBS})
varitune_resources(varitune_compile stand_in_files compile/stand_ins
  algorithm cfloat climits cmath cstddef cstdint cstdio cstdlib cstring cub/cub.cuh sys/types.h)

# Applications link `cuda`. Only the tuner needs a whole Device.
set(whole_device device/cuda/gpu.cpp device/cuda/monitor.cpp)
varitune_module(cuda CUDA FOLDER device/cuda EXCEPT ${whole_device} USES data)
if(varitune_level STREQUAL "tuner")
  varitune_module(gpu CUDA SOURCES ${whole_device} USES cuda compile)
  varitune_resources(varitune_gpu gpu_kernel_files device/cuda gpu_kernels.cu)
endif()

varitune_module(runtime CUDA USES lookup compile cuda)
varitune_program(varitune-embed OPTIMISE 1 SOURCES embed/main.cpp embed/precompile.cpp USES runtime)
