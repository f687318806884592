varitune_module(formats OPTIMISE 1 SOURCES formats/load_space.cpp formats/t1/*.cpp USES space)
varitune_module(export OPTIMISE 1 FOLDER formats/export USES lookup)
find_package(ZLIB REQUIRED)
varitune_module(recorded FOLDER formats/recorded USES store LINKS ZLIB::ZLIB)
varitune_module(import SOURCES formats/import*.cpp USES recorded ranges)

varitune_module(draft OPTIMISE 1 USES compile)

varitune_module(injection OPTIMISE 1 EXCEPT injection/library/*.cpp injection/audit/*.cpp USES compile)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
  OUTPUT_VARIABLE library_dir)
target_compile_definitions(varitune_injection PRIVATE
  VARITUNE_LIBRARY_DIR_FROM_BIN="${library_dir}/varitune")
varitune_module(capture OPTIMISE 0 USES draft injection session)
varitune_module(speedup OPTIMISE 0 USES capture explain)
if(VARITUNE_CUPTI_INCLUDE_DIR)
  file(GLOB injected CONFIGURE_DEPENDS injection/library/*.cpp)
  add_library(varitune-injection MODULE ${injected})
  varitune_apply_defaults(varitune-injection)
  varitune_optimise_less(varitune-injection 1)
  target_include_directories(varitune-injection SYSTEM PRIVATE
    ${VARITUNE_CUDA_INCLUDE_DIR} ${VARITUNE_CUPTI_INCLUDE_DIR})
  target_link_libraries(varitune-injection PRIVATE varitune_injection varitune_runtime)
  # It is loaded into other people's programs, so it shows them two symbols and takes none of theirs.
  # The hooks point into it, so it is never unloaded.
  target_link_options(varitune-injection PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic
    LINKER:-z,nodelete)
  add_library(varitune-audit MODULE injection/audit/audit.cpp)
  varitune_apply_defaults(varitune-audit)
  target_compile_options(varitune-audit PRIVATE
    -O2 -fno-exceptions -fno-stack-protector -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
  target_link_options(varitune-audit PRIVATE
    -nostdlib -fno-sanitize=all LINKER:--no-undefined,--as-needed)
  set_target_properties(varitune-injection varitune-audit PROPERTIES
    CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(varitune_capture varitune-injection varitune-audit)
else()
  message(STATUS "No CUPTI headers were found, so `tune speedup` and `tune capture` will not work.")
endif()

varitune_module(report USES rules store)
varitune_resources(varitune_report report_page_files report/page
  page.html style.css elements.js charts.js overview.js explanation.js problem.js rule.js
  trials.js main.js)

varitune_module(library CUDA OPTIMISE 1 USES explain formats runtime)
varitune_module(arrays CUDA OPTIMISE 2 USES draft library)

varitune_program(tune OPTIMISE 1 SOURCES cli/*.cpp
  USES cluster export import library report speedup LINKS CLI11::CLI11)
add_dependencies(tune varitune-worker varitune-embed)
