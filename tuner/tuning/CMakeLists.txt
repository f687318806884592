varitune_module(tuning
  SOURCES explaining.cpp host_data.cpp inert_parameters.cpp priors.cpp problem_run.cpp problem_trials.cpp profiling.cpp
          screening_loop.cpp session.cpp space_builder.cpp tuner.cpp usage.cpp winner_selector.cpp
  USES explain workers search store formats)
