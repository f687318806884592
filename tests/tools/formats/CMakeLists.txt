varitune_test(t1 SOURCES t1_test.cpp USES formats)

varitune_test(formats
  SOURCES export_test.cpp foreign_files_test.cpp t1_tuning_test.cpp tutorial_test.cpp
  USES data_files formats recorded store RUNS_TUNE)
# The guides' tests install the build, and their application links the toolkit's runtime library.
find_package(CUDAToolkit QUIET)
string(REPLACE "," "+" sanitizers "${VARITUNE_SANITIZE}")  # a comma would split the expression
target_compile_definitions(formats_test PRIVATE
  VARITUNE_CXX="${CMAKE_CXX_COMPILER}" VARITUNE_CMAKE="${CMAKE_COMMAND}"
  VARITUNE_HAS_TOOLKIT=$<TARGET_EXISTS:CUDA::cudart_static>
  VARITUNE_IS_SANITIZED=$<BOOL:${sanitizers}>)
