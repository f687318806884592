# varitune_embed(<target> <space> [NAME <identifier>] [CACHE_DIRS <folder>...] [PRECOMPILE <arch>...])
#
# Compiles a space, its sources and its winners into the target, as varitune::embedded::<identifier>
# in <varitune/embedded/<identifier>.hpp>. The space is a path or a bundled space. The identifier
# defaults to the file's stem, and the folders to cache/ here and cache/ beside the space's folder.
# PRECOMPILE adds the variants' cubins for architectures such as sm_90.
function(varitune_embed target space)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "NAME" "CACHE_DIRS;PRECOMPILE")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "varitune_embed: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()

  cmake_path(ABSOLUTE_PATH space OUTPUT_VARIABLE file)
  get_target_property(data varitune::lookup VARITUNE_DATA_DIR)
  if(NOT EXISTS "${file}" AND EXISTS "${data}/search_spaces/${space}")
    set(file "${data}/search_spaces/${space}")
  endif()
  if(NOT arg_NAME)
    cmake_path(GET file STEM LAST_ONLY arg_NAME)
  endif()
  string(MAKE_C_IDENTIFIER "${arg_NAME}" name)
  if(NOT arg_CACHE_DIRS)
    cmake_path(GET file PARENT_PATH folder)
    set(arg_CACHE_DIRS cache "${folder}/../cache")
  endif()

  set(winners "")
  foreach(cache IN LISTS arg_CACHE_DIRS)
    cmake_path(ABSOLUTE_PATH cache NORMALIZE)
    file(GLOB found CONFIGURE_DEPENDS "${cache}/*/*.json")
    list(APPEND winners ${found})
  endforeach()
  list(REMOVE_DUPLICATES winners)

  set(generated "${CMAKE_CURRENT_BINARY_DIR}/varitune_embedded/${target}")
  file(CONFIGURE OUTPUT "${generated}/varitune/embedded/${name}.hpp" @ONLY CONTENT [[
#pragma once

#include <varitune/lookup.hpp>

namespace varitune::embedded {
extern const Embedded @name@;
}
]])
  set(source "${generated}/${name}.cpp")
  add_custom_command(OUTPUT "${source}"
    COMMAND varitune::embed ${name} "${source}" "${file}" ${winners} --precompile ${arg_PRECOMPILE}
    DEPENDS varitune::embed "${file}" ${winners}
    DEPFILE "${source}.d"
    COMMENT "Embedding ${space} and its winners"
    VERBATIM)
  target_sources(${target} PRIVATE "${source}")
  target_include_directories(${target} PRIVATE "${generated}")
endfunction()
