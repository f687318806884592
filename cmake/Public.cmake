# The targets that applications name, the same in a subproject as in the installed package. Each is
# one static library, with the objects of all the modules that no earlier one has.

set(varitune_data_dir ${CMAKE_INSTALL_DATADIR}/varitune)

function(varitune_install_data)
  foreach(folder search_spaces kernel_templates cache schema)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder})
      install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} DESTINATION ${varitune_data_dir}
        REGEX "/cache/host$|\\.lock$|/\\.[^/]*$" EXCLUDE)
    endif()
  endforeach()
endfunction()

# Paths reach a static library through the application's own code, as the prefix may have moved.
function(varitune_installed_path variable path)
  if(NOT IS_ABSOLUTE ${path})
    set(path "$<INSTALL_PREFIX>/${path}")
  endif()
  set(${variable} "${path}" PARENT_SCOPE)
endfunction()

# Puts a module into a public library, with every other that it links and that none has yet.
function(varitune_absorb library module)
  get_property(absorbed TARGET ${module} PROPERTY VARITUNE_ABSORBED)
  if(absorbed)
    return()
  endif()
  set_property(TARGET ${module} PROPERTY VARITUNE_ABSORBED TRUE)
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:${module}>)
  get_property(linked TARGET ${module} PROPERTY INTERFACE_LINK_LIBRARIES)
  string(REGEX MATCHALL "varitune_[a-z_]+" linked "${linked}")
  foreach(next IN LISTS linked)
    varitune_absorb(${library} ${next})
  endforeach()
endfunction()

# varitune_public_library(<component> <its topmost module> <library>...)
function(varitune_public_library component module)
  set(library varitune-${component})
  add_library(${library} STATIC)
  add_library(varitune::${component} ALIAS ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${component} LINKER_LANGUAGE CXX)
  varitune_absorb(${library} varitune_${module})
  foreach(needed IN LISTS ARGN)
    set(fetched "")
    if(TARGET ${needed})
      get_property(fetched TARGET ${needed} PROPERTY ALIASED_TARGET)
    endif()
    if(fetched MATCHES "^fetched_")  # no application would find it
      varitune_absorb(${library} ${fetched})
    else()
      target_link_libraries(${library} INTERFACE $<LINK_ONLY:${needed}>)
    endif()
  endforeach()
  set(varitune_components ${varitune_components} ${component} PARENT_SCOPE)
endfunction()

set(varitune_components "")
varitune_public_library(lookup lookup fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_compile_features(varitune-lookup INTERFACE cxx_std_17)
target_include_directories(varitune-lookup INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tuner/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
if(VARITUNE_SANITIZE)
  target_link_options(varitune-lookup INTERFACE -fsanitize=${VARITUNE_SANITIZE})
endif()
set_target_properties(varitune-lookup PROPERTIES VARITUNE_DATA_DIR ${PROJECT_SOURCE_DIR})
varitune_installed_path(data ${varitune_data_dir})
target_compile_definitions(varitune-lookup INTERFACE
  "$<INSTALL_INTERFACE:VARITUNE_INSTALLED_DATA=\"${data}\">")

add_executable(varitune::embed ALIAS varitune-embed)
set_target_properties(varitune-embed PROPERTIES EXPORT_NAME embed)

if(NOT varitune_level STREQUAL "lookup")
  varitune_public_library(runtime runtime)
  target_link_libraries(varitune-runtime INTERFACE varitune-lookup)
endif()

if(varitune_level STREQUAL "tuner")
  varitune_public_library(tuner library PNG::PNG ZLIB::ZLIB)
  target_link_libraries(varitune-tuner INTERFACE varitune-runtime)
  add_executable(varitune::tune ALIAS tune)
  add_dependencies(varitune-tuner varitune-worker)
  varitune_installed_path(worker ${CMAKE_INSTALL_BINDIR}/varitune-worker)
  target_compile_definitions(varitune-tuner INTERFACE
    "$<BUILD_INTERFACE:VARITUNE_WORKER_PATH=\"$<TARGET_FILE:varitune-worker>\">"
    "$<INSTALL_INTERFACE:VARITUNE_WORKER_PATH=\"${worker}\">")
endif()
