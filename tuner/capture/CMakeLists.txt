varitune_module(capture
  SOURCES capture.cpp injected_run.cpp recorded_arguments.cpp recorded_launch.cpp
          recorded_space.cpp recorded_views.cpp recording.cpp source_finder.cpp
  USES init tuning)
varitune_optimise_less(varitune_capture 0)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
  OUTPUT_VARIABLE library_dir)
target_compile_definitions(varitune_capture PRIVATE
  VARITUNE_LIBRARY_DIR_FROM_BIN="${library_dir}/varitune")

if(NOT VARITUNE_CUPTI_INCLUDE_DIR)
  message(STATUS "No CUPTI headers were found, so `tune capture` will not work.")
  return()
endif()

# It is loaded into other people's programs, which have no sanitizer and none of our libraries.
set(VARITUNE_SANITIZE "")
add_library(varitune-capture MODULE
  injection/callbacks.cpp injection/recorder.cpp injection/views.cpp)
varitune_apply_defaults(varitune-capture)
varitune_optimise_less(varitune-capture 1)
target_include_directories(varitune-capture SYSTEM PRIVATE
  ${VARITUNE_CUDA_INCLUDE_DIR} ${VARITUNE_CUPTI_INCLUDE_DIR})
set_target_properties(varitune-capture PROPERTIES
  LINK_LIBRARIES "${CMAKE_DL_LIBS};Threads::Threads" CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(varitune_capture varitune-capture)
