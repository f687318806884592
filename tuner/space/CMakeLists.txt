varitune_module(space
  SOURCES device_info.cpp domain.cpp expression.cpp file_shapes.cpp formulas.cpp ranges.cpp
          reader.cpp space.cpp
          language/arithmetic.cpp language/datum.cpp language/evaluator.cpp language/functions.cpp
          language/parser.cpp language/tokens.cpp
          reading/arguments.cpp reading/field.cpp reading/json_cursor.cpp reading/launches.cpp
          reading/names.cpp
          reading/operands.cpp reading/parameters.cpp reading/problems.cpp
          solving/bounds.cpp solving/forest.cpp solving/model.cpp solving/walker.cpp
  USES support data)
