# What `cmake --install` puts in a prefix that can be moved, and the packages that CPack makes of it.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/varitune)

# Each component has an export set of its own, so that its users need only its dependencies.
foreach(component IN LISTS varitune_components)
  install(TARGETS varitune-${component} EXPORT ${component})
  install(EXPORT ${component} NAMESPACE varitune:: FILE varitune-${component}-targets.cmake
    DESTINATION ${package_dir})
endforeach()

# varitune_pkg_config(<name> <description> <libraries> <packages>)
function(varitune_pkg_config name description libraries packages)
  foreach(folder INCLUDEDIR BINDIR)
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${folder}
      BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE ${folder})
  endforeach()
  configure_file(cmake/varitune.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(own_libraries "-lvaritune-lookup -pthread -ldl")
if(runtime IN_LIST varitune_components)
  string(PREPEND own_libraries "-lvaritune-runtime ")
endif()
set(varitune_needs_fmt FALSE)
set(needed "")
if(NOT TARGET fetched_fmt__fmt)
  set(varitune_needs_fmt TRUE)
  set(needed "fmt >= 9")
endif()
varitune_pkg_config(varitune "Looks up and launches tuned CUDA kernels" "${own_libraries}" "${needed}")
if(tuner IN_LIST varitune_components)
  varitune_pkg_config(varitune-tuner "Tunes CUDA kernels" -lvaritune-tuner "varitune libpng")
endif()

install(TARGETS varitune-embed EXPORT lookup DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/varitune)
if(tuner IN_LIST varitune_components)
  install(TARGETS tune varitune-worker EXPORT tuner)
  # Otherwise CMake ends their search path with an empty entry, which means the current folder.
  set_target_properties(tune varitune-worker PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endif()
if(TARGET varitune-injection)
  install(TARGETS varitune-injection varitune-audit DESTINATION ${CMAKE_INSTALL_LIBDIR}/varitune)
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
