find_package(GTest REQUIRED)
include(GoogleTest)

add_library(varitune_testing STATIC testing/testing.cpp testing/main.cpp)
varitune_apply_defaults(varitune_testing)
varitune_optimise_less(varitune_testing 0)
target_include_directories(varitune_testing PUBLIC .)
target_link_libraries(varitune_testing PUBLIC varitune_support GTest::gtest)

# varitune_test(<name> SOURCES ... [USES <module>...] [LINKS ...] [CUDA] [RUNS_TUNE])
# Builds <name>_test. Its cases get the label `gpu` where their name holds "Gpu", else `cpu`.
# Those run one at a time, since a timing that another process disturbs is not kept.
function(varitune_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RUNS_TUNE" "" "")
  varitune_program(${name}_test ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name}_test PRIVATE varitune_testing)
  varitune_optimise_less(${name}_test 0)
  if(arg_RUNS_TUNE AND VARITUNE_SANITIZE STREQUAL "thread")
    add_dependencies(${name}_test varitune-worker)  # the tests of threads use the library alone
  elseif(arg_RUNS_TUNE)
    add_dependencies(${name}_test tune)
  endif()
  gtest_discover_tests(${name}_test TEST_FILTER "-*Gpu*" DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES LABELS cpu TIMEOUT 900)
  gtest_discover_tests(${name}_test TEST_FILTER "*Gpu*" DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES LABELS gpu TIMEOUT 900 RESOURCE_LOCK gpu)
endfunction()

# The groups of tuner/ with a folder for each module, and folders for what crosses them.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
list(FILTER lists EXCLUDE REGEX "/packaging/subproject/")
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
