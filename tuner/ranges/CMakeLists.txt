varitune_module(ranges SOURCES boosted_trees.cpp learning.cpp samples.cpp size_model.cpp tree_fitting.cpp
  USES store)
# Unoptimised, a fit would outlast the budget that it belongs to.
target_compile_options(varitune_ranges PRIVATE -O2)
