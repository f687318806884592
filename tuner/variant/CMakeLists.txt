varitune_module(variant
  SOURCES arguments.cpp bundle.cpp declarations.cpp disk_tree.cpp fills.cpp includes.cpp
          instance.cpp launch_plan.cpp macros.cpp options.cpp outcome.cpp plain_defines.cpp
          program.cpp pruning.cpp scan.cpp serialise.cpp steps.cpp tensor_map.cpp tokens.cpp
          variant.cpp
  USES space data support)
