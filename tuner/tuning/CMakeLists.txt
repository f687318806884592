varitune_module(tuning CUDA
  SOURCES explaining.cpp host_data.cpp inert_parameters.cpp patient_lock.cpp priors.cpp
          problem_run.cpp problem_trials.cpp profiling.cpp rivals.cpp summary.cpp asked_device.cpp
          screening_loop.cpp session.cpp space_builder.cpp tuner.cpp usage.cpp winner_selector.cpp
  USES explain workers search store formats runtime)
