varitune_module(formats OPTIMISE 1 SOURCES formats/load_space.cpp formats/t1/*.cpp USES space)
varitune_module(export OPTIMISE 1 FOLDER formats/export USES lookup)
find_package(ZLIB REQUIRED)
varitune_module(recorded FOLDER formats/recorded USES store LINKS ZLIB::ZLIB)
varitune_module(import SOURCES formats/import*.cpp USES recorded ranges)

varitune_module(draft OPTIMISE 0 USES compile)

varitune_module(capture OPTIMISE 0 EXCEPT capture/injection/*.cpp USES draft session)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
  OUTPUT_VARIABLE library_dir)
target_compile_definitions(varitune_capture PRIVATE
  VARITUNE_LIBRARY_DIR_FROM_BIN="${library_dir}/varitune")
if(VARITUNE_CUPTI_INCLUDE_DIR)
  file(GLOB injected CONFIGURE_DEPENDS capture/injection/*.cpp)
  add_library(varitune-capture MODULE ${injected})
  block() # It is loaded into other people's programs, which have no sanitizer and none of our libraries.
    set(VARITUNE_SANITIZE "")
    varitune_apply_defaults(varitune-capture)
  endblock()
  varitune_optimise_less(varitune-capture 1)
  target_include_directories(varitune-capture SYSTEM PRIVATE
    ${VARITUNE_CUDA_INCLUDE_DIR} ${VARITUNE_CUPTI_INCLUDE_DIR})
  set_target_properties(varitune-capture PROPERTIES
    LINK_LIBRARIES "${CMAKE_DL_LIBS};Threads::Threads" CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(varitune_capture varitune-capture)
else()
  message(STATUS "No CUPTI headers were found, so `tune capture` will not work.")
endif()

varitune_module(report USES rules store)
varitune_resources(varitune_report report_page_files report/page
  page.html style.css elements.js charts.js overview.js explanation.js problem.js rule.js
  trials.js main.js)

varitune_module(library CUDA OPTIMISE 1 USES explain formats runtime)
varitune_module(arrays CUDA OPTIMISE 1 USES draft library)

varitune_program(tune OPTIMISE 1 SOURCES cli/*.cpp
  USES capture cluster export import library report LINKS CLI11::CLI11)
add_dependencies(tune varitune-worker varitune-embed)
