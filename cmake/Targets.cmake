# The few kinds of target that this project has.

function(varitune_apply_defaults target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF POSITION_INDEPENDENT_CODE ON
    UNITY_BUILD ${VARITUNE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tuner
    ${PROJECT_SOURCE_DIR}/tuner/include)
  target_link_libraries(${target} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    $<$<BOOL:${VARITUNE_WERROR}>:-Werror>)
  # Without this, position-independent code may not inline or drop a function that is not static.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
    # These fire inside the standard library and fmt on correct code (GCC bugs 105329, 80635, 107532).
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized
      $<$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>:-Wno-dangling-reference>)
  endif()
  if(VARITUNE_SANITIZE)
    target_compile_options(${target} PRIVATE
      -fsanitize=${VARITUNE_SANITIZE} -fno-sanitize-recover=all -g1)
    target_link_options(${target} PUBLIC -fsanitize=${VARITUNE_SANITIZE})
  endif()
endfunction()

# Lowers the optimisation of a Release build, for code whose speed nobody waits on.
function(varitune_optimise_less target level)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O${level}>)
endfunction()

# Sets the variable to the files that the patterns name. A plain name is that one file, and a pattern
# with `*` also reaches into subfolders. One that names nothing is an error.
function(varitune_find_sources variable target)
  set(files "")
  foreach(pattern IN LISTS ARGN)
    if(pattern MATCHES "[*]")
      file(GLOB_RECURSE found CONFIGURE_DEPENDS ${pattern})
    else()
      file(GLOB found ${pattern})
    endif()
    if(NOT found)
      message(FATAL_ERROR "${target}: no file matches ${pattern} in ${CMAKE_CURRENT_SOURCE_DIR}")
    endif()
    list(APPEND files ${found})
  endforeach()
  list(SORT files)
  list(REMOVE_DUPLICATES files)
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Gives a module or a program its sources and options. It reads the `arg_` variables of its caller.
function(varitune_fill_target target)
  varitune_find_sources(sources ${target} ${arg_SOURCES})
  if(arg_EXCEPT)
    varitune_find_sources(left_out ${target} ${arg_EXCEPT})
    list(REMOVE_ITEM sources ${left_out})
  endif()
  target_sources(${target} PRIVATE ${sources})
  varitune_apply_defaults(${target})
  target_link_libraries(${target} PRIVATE ${arg_LINKS})
  if(arg_CUDA)
    target_include_directories(${target} SYSTEM PRIVATE ${VARITUNE_CUDA_INCLUDE_DIR})
  endif()
  if(DEFINED arg_OPTIMISE)
    varitune_optimise_less(${target} ${arg_OPTIMISE})
  endif()
endfunction()

# varitune_module(<name> [FOLDER <folder> | SOURCES <pattern>...] [EXCEPT <pattern>...]
#                 [USES <module>...] [LINKS <library>...] [CUDA] [OPTIMISE <level>])
# A static library varitune_<name>, by default of every .cpp file under the folder <name>. CUDA puts
# the toolkit's headers on its include path.
function(varitune_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CUDA" "FOLDER;OPTIMISE" "SOURCES;EXCEPT;USES;LINKS")
  if(arg_FOLDER)
    set(arg_SOURCES ${arg_FOLDER}/*.cpp)
  elseif(NOT arg_SOURCES)
    set(arg_SOURCES ${name}/*.cpp)
  endif()
  add_library(varitune_${name} STATIC)
  set_property(GLOBAL APPEND PROPERTY VARITUNE_MODULES ${name})
  list(TRANSFORM arg_USES PREPEND varitune_)
  target_link_libraries(varitune_${name} PUBLIC ${arg_USES})
  varitune_fill_target(varitune_${name})
endfunction()

# varitune_program(<target> SOURCES <pattern>... and the other options of a module)
function(varitune_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CUDA" "OPTIMISE" "SOURCES;EXCEPT;USES;LINKS")
  add_executable(${target})
  list(TRANSFORM arg_USES PREPEND varitune_)
  target_link_libraries(${target} PRIVATE ${arg_USES})
  varitune_fill_target(${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

# varitune_resources(<target> <function> <folder> <file>...)
# Compiles files into the target. It defines `EmbeddedFiles varitune::<function>()`; see
# core/support/resources.hpp. Each file goes by its path relative to the folder, or by its bare
# name where it lies outside it.
function(varitune_resources target function folder)
  cmake_path(ABSOLUTE_PATH folder)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/WriteResources.cmake)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE paths)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFUNCTION=${function} -DFOLDER=${folder}
            "-DFILES=${ARGN}" -P ${script}
    DEPENDS ${paths} ${script} VERBATIM)
  target_sources(${target} PRIVATE ${output})
  # Its path names the build folder, which would keep two builds from sharing the module's object.
  set_property(SOURCE ${output} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
