# What `cmake --install` puts in a prefix that can be moved, and the packages that CPack makes of it.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/varitune)

# Appends a library of ours to `own`, with every other that it links.
function(varitune_gather library)
  if(library IN_LIST own)
    return()
  endif()
  list(APPEND own ${library})
  get_property(linked TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
  string(REGEX MATCHALL "varitune_[a-z_]+" linked "${linked}")
  foreach(next IN LISTS linked)
    varitune_gather(${next})
  endforeach()
  return(PROPAGATE own)
endfunction()

# Each component has an export set of its own, with the modules that no earlier one has, so that
# its users need only its dependencies.
set(own "")
foreach(component IN LISTS varitune_components)
  set(earlier ${own})
  varitune_gather(varitune_${component})
  set(libraries ${own})
  list(REMOVE_ITEM libraries ${earlier} "")
  foreach(library IN LISTS libraries)
    if(NOT library STREQUAL "varitune_${component}")
      string(REPLACE "varitune_" "internal_" name ${library})
      set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
    endif()
    # Eigen is headers alone, so it has done its work by now.
    get_property(linked TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(FILTER linked EXCLUDE REGEX "Eigen3::Eigen")
    set_property(TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES ${linked})
  endforeach()
  install(TARGETS ${libraries} EXPORT ${component} DESTINATION ${CMAKE_INSTALL_LIBDIR}/varitune)
  install(EXPORT ${component} NAMESPACE varitune:: FILE varitune-${component}-targets.cmake
    DESTINATION ${package_dir})
endforeach()

install(TARGETS varitune-embed EXPORT lookup DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/varitune)
if(tuner IN_LIST varitune_components)
  install(TARGETS tune varitune-worker EXPORT tuner)
endif()
if(TARGET varitune-injection)
  install(TARGETS varitune-injection DESTINATION ${CMAKE_INSTALL_LIBDIR}/varitune)
endif()

install(DIRECTORY tuner/include/varitune TYPE INCLUDE)
varitune_install_data()
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC OPTIONAL)

configure_package_config_file(cmake/varitune-config.cmake.in varitune-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS varitune_data_dir NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(varitune-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/Embed.cmake ${PROJECT_BINARY_DIR}/varitune-config.cmake
              ${PROJECT_BINARY_DIR}/varitune-config-version.cmake
  DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The Varitune project")
  set(CPACK_PACKAGE_VENDOR Varitune)
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Tunes CUDA kernels, checks their results, and loads the winners in applications.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # The host device compiles with g++. NVRTC and the driver are opened at run time.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, libfmt-dev, libpng-dev")
  include(CPack)
endif()
