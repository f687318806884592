if(NOT VARITUNE_BUILD_PYTHON)
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)

if(TARGET varitune_cudart)
  varitune_program(launch_winner SOURCES launch_winner.cpp USES runtime cudart)
  varitune_optimise_less(launch_winner 0)
endif()

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME Python.${name}
    COMMAND Python::Interpreter -B -m pytest -q -rfEs -p forbidden_skips ${file})
  # A file has cases of both kinds, so it has both labels.
  set_tests_properties(Python.${name} PROPERTIES LABELS "cpu;gpu" TIMEOUT 900 RESOURCE_LOCK gpu ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/testing;LAUNCH_WINNER=${PROJECT_BINARY_DIR}/launch_winner;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache")
endforeach()
