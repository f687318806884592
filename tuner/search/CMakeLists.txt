set(model_sources bayes.cpp candidates.cpp kernel.cpp posterior.cpp)
varitune_module(search
  SOURCES annealing.cpp design.cpp features.cpp genetic.cpp listed_domain.cpp neighbourhood.cpp replay.cpp
          strategy.cpp targets.cpp transfer.cpp untried.cpp ${model_sources}
  USES space support
  LINKS Eigen3::Eigen)

# Unoptimised, Eigen is a hundred times slower, which would stall the compile pool of a debug build.
set_source_files_properties(${model_sources} PROPERTIES
  COMPILE_OPTIONS -O2 COMPILE_DEFINITIONS EIGEN_NO_DEBUG)
