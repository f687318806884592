varitune_module(trial
  SOURCES buffers.cpp comparison.cpp fills.cpp instruments.cpp loaded_variant.cpp rounds.cpp
          sampler.cpp statistics.cpp testbed.cpp
  USES variant compile data_files)
varitune_resources(varitune_trial instrument_files . instruments.cu instrument_types.h)
