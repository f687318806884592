varitune_module(trial
  SOURCES blind_spots.cpp buffer_kernels.cpp buffers.cpp comparison.cpp fills.cpp input_set.cpp
          loaded_variant.cpp rounds.cpp rows.cpp runner.cpp sampler.cpp statistics.cpp testbed.cpp
          tolerance.cpp
  USES store variant compile data_files)
varitune_resources(varitune_trial buffer_kernel_files . buffer_kernels.cu buffer_kernel_types.h
  ../data/short_float.h)
