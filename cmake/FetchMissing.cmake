# For pip and the set-up scripts: a library that the system lacks, or has too old, is built from its
# release and linked statically. The later find_package calls then find it.
include(FetchContent)

# Sets `source` to its folder where the package had to be fetched, and else to nothing. Its own CMake
# files are left out, since they would install it into the wheel.
macro(varitune_fetch_missing package version url)
  set(source "")
  find_package(${package} ${version} QUIET)
  if(NOT ${package}_FOUND)
    FetchContent_Declare(${package} URL ${url} SOURCE_SUBDIR no-such-folder OVERRIDE_FIND_PACKAGE)
    FetchContent_MakeAvailable(${package})
    FetchContent_GetProperties(${package} SOURCE_DIR source)
  endif()
endmacro()

# varitune_fetched_library(<alias> <folder of headers> [<source>...])
function(varitune_fetched_library alias headers)
  string(MAKE_C_IDENTIFIER fetched_${alias} target)
  if(ARGN)
    add_library(${target} STATIC ${ARGN})
    target_include_directories(${target} SYSTEM PUBLIC ${headers})
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  else()
    add_library(${target} INTERFACE)
    target_include_directories(${target} SYSTEM INTERFACE ${headers})
  endif()
  add_library(${alias} ALIAS ${target})
endfunction()

enable_language(C)

varitune_fetch_missing(fmt 9 https://github.com/fmtlib/fmt/archive/refs/tags/9.1.0.tar.gz)
if(source)
  varitune_fetched_library(fmt::fmt ${source}/include ${source}/src/format.cc ${source}/src/os.cc)
endif()

varitune_fetch_missing(nlohmann_json 3.11
  https://github.com/nlohmann/json/releases/download/v3.11.2/json.tar.xz)
if(source)
  varitune_fetched_library(nlohmann_json::nlohmann_json ${source}/include)
endif()

varitune_fetch_missing(CLI11 2 https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz)
if(source)
  varitune_fetched_library(CLI11::CLI11 ${source}/include)
endif()

varitune_fetch_missing(Eigen3 "" https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz)
if(source)
  varitune_fetched_library(Eigen3::Eigen ${source})
endif()

varitune_fetch_missing(ZLIB "" https://github.com/madler/zlib/archive/refs/tags/v1.3.1.tar.gz)
if(source)
  file(GLOB files ${source}/*.c)
  varitune_fetched_library(ZLIB::ZLIB ${source} ${files})
  target_compile_definitions(fetched_ZLIB__ZLIB PRIVATE HAVE_UNISTD_H)
endif()

varitune_fetch_missing(PNG "" https://github.com/pnggroup/libpng/archive/refs/tags/v1.6.50.tar.gz)
if(source)
  file(GLOB files ${source}/png*.c)
  list(FILTER files EXCLUDE REGEX "pngtest\\.c$")
  configure_file(${source}/scripts/pnglibconf.h.prebuilt libpng/pnglibconf.h COPYONLY)
  varitune_fetched_library(PNG::PNG "${source};${PROJECT_BINARY_DIR}/libpng" ${files})
  target_compile_definitions(fetched_PNG__PNG PRIVATE PNG_ARM_NEON_OPT=0)
  target_link_libraries(fetched_PNG__PNG PRIVATE ZLIB::ZLIB)
endif()
