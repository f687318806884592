varitune_test(speedup SOURCES *.cpp EXCEPT mock/*.cpp USES speedup RUNS_TUNE)

add_library(mock_driver MODULE mock/driver.cpp)
add_executable(mock_program mock/program.cpp)
varitune_apply_defaults(mock_driver)
varitune_apply_defaults(mock_program)
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda)
target_link_options(mock_driver PRIVATE LINKER:-soname,libcuda.so.1 LINKER:-Bsymbolic)
add_dependencies(speedup_test mock_driver mock_program)
target_compile_definitions(speedup_test PRIVATE
  VARITUNE_MOCK_DRIVER="$<TARGET_FILE:mock_driver>"
  VARITUNE_MOCK_PROGRAM="$<TARGET_FILE:mock_program>")
