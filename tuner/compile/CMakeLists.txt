varitune_module(compile CUDA
  SOURCES binary_cache.cpp compile_folder.cpp compile_log.cpp cubin.cpp device_link.cpp
          device_options.cpp
          nvcc_compiler.cpp nvrtc.cpp nvrtc_compiler.cpp parameter_types.cpp precompiled.cpp
          source_layout.cpp stand_ins.cpp toolkit.cpp toolkit_headers.cpp unit.cpp
  USES variant support
  LINKS ${CMAKE_DL_LIBS})

varitune_resources(varitune_compile stand_in_files stand_ins
  algorithm cfloat climits cmath cstddef cstdint cstdio cstdlib cstring sys/types.h)
