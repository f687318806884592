varitune_module(tuning CUDA
  SOURCES asked_device.cpp explaining.cpp host_data.cpp importing.cpp inert_parameters.cpp
          needs_finder.cpp patient_lock.cpp priors.cpp probe_sizes.cpp probes.cpp problem_run.cpp
          problem_trials.cpp profiling.cpp range_failures.cpp range_run.cpp rivals.cpp
          screening_loop.cpp session.cpp space_builder.cpp summary.cpp tuner.cpp usage.cpp
          winner_selector.cpp
  USES explain workers search ranges store formats runtime)
