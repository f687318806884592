varitune_test(speedup SOURCES *.cpp EXCEPT mock/*.cpp USES speedup RUNS_TUNE)

# They go without sanitizers, whose libraries would keep the hooks out.
add_library(mock_driver SHARED mock/driver.cpp)
add_library(mock_plugin MODULE mock/plugin.cpp)
add_executable(mock_program mock/program.cpp)
add_executable(mock_linked_program mock/linked_program.cpp)
block()
  set(VARITUNE_SANITIZE "")
  foreach(mock mock_driver mock_plugin mock_program mock_linked_program)
    varitune_apply_defaults(${mock})
  endforeach()
endblock()
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_link_options(mock_driver PRIVATE LINKER:-Bsymbolic)
target_link_options(mock_program PRIVATE LINKER:--as-needed)
target_link_libraries(mock_plugin PRIVATE mock_driver)
target_link_libraries(mock_program PRIVATE ${CMAKE_DL_LIBS})
target_link_options(mock_linked_program PRIVATE LINKER:--as-needed)
target_compile_options(mock_linked_program PRIVATE -fplt)
target_link_libraries(mock_linked_program PRIVATE mock_driver)
add_dependencies(speedup_test mock_plugin mock_program mock_linked_program)
target_compile_definitions(speedup_test PRIVATE
  VARITUNE_MOCK_DRIVER="$<TARGET_FILE:mock_driver>"
  VARITUNE_MOCK_LINKED_PROGRAM="$<TARGET_FILE:mock_linked_program>"
  VARITUNE_MOCK_PLUGIN="$<TARGET_FILE:mock_plugin>"
  VARITUNE_MOCK_PROGRAM="$<TARGET_FILE:mock_program>")
