# The targets that applications name, the same in a subproject as in the installed package.

set(varitune_components lookup)
if(NOT varitune_level STREQUAL "lookup")
  list(APPEND varitune_components runtime)
endif()
if(TARGET varitune_library)
  add_library(varitune_tuner INTERFACE)
  target_link_libraries(varitune_tuner INTERFACE varitune_library)
  list(APPEND varitune_components tuner)
endif()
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

foreach(component IN LISTS varitune_components)
  add_library(varitune::${component} ALIAS varitune_${component})
  set_target_properties(varitune_${component} PROPERTIES EXPORT_NAME ${component})
endforeach()

add_executable(varitune::embed ALIAS varitune-embed)
set_target_properties(varitune-embed PROPERTIES EXPORT_NAME embed)
set_target_properties(varitune_lookup PROPERTIES VARITUNE_DATA_DIR ${PROJECT_SOURCE_DIR})
varitune_installed_path(data ${varitune_data_dir})
target_compile_definitions(varitune_lookup INTERFACE
  "$<INSTALL_INTERFACE:VARITUNE_INSTALLED_DATA=\"${data}\">")

if(tuner IN_LIST varitune_components)
  add_executable(varitune::tune ALIAS tune)
  add_dependencies(varitune_tuner varitune-worker)
  varitune_installed_path(worker ${CMAKE_INSTALL_BINDIR}/varitune-worker)
  target_compile_definitions(varitune_tuner INTERFACE
    "$<BUILD_INTERFACE:VARITUNE_WORKER_PATH=\"$<TARGET_FILE:varitune-worker>\">"
    "$<INSTALL_INTERFACE:VARITUNE_WORKER_PATH=\"${worker}\">")
endif()
