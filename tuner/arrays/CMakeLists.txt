varitune_module(arrays CUDA
  SOURCES array_kernel.cpp call.cpp checks.cpp drafted_space.cpp gpu_launcher.cpp host_launcher.cpp
          inference.cpp packing.cpp
  USES init runtime tuning)
varitune_optimise_less(varitune_arrays 1)
