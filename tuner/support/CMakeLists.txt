varitune_module(support
  SOURCES encoding.cpp files.cpp hash.cpp json.cpp locations.cpp text.cpp value.cpp
  LINKS Threads::Threads ${CMAKE_DL_LIBS})

cmake_path(GET VARITUNE_CUDA_INCLUDE_DIR PARENT_PATH cuda_root)
set(source_dir ${PROJECT_SOURCE_DIR})
if(SKBUILD) # pip builds in temporary folders, which anybody may make again
  set(source_dir "")
  set(cuda_root "")
endif()
set_property(SOURCE locations.cpp PROPERTY COMPILE_DEFINITIONS
  VARITUNE_VERSION="${PROJECT_VERSION}"
  VARITUNE_SOURCE_DIR="${source_dir}"
  VARITUNE_DATA_DIR="${CMAKE_INSTALL_DATADIR}/varitune"
  VARITUNE_CUDA_ROOT="${cuda_root}")
