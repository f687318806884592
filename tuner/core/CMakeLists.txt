varitune_module(support LINKS Threads::Threads ${CMAKE_DL_LIBS})
cmake_path(GET VARITUNE_CUDA_INCLUDE_DIR PARENT_PATH cuda_root)
set(source_dir ${PROJECT_SOURCE_DIR})
if(SKBUILD) # pip builds in temporary folders, which anybody may make again
  set(source_dir "")
  set(cuda_root "")
endif()
set_property(SOURCE support/locations.cpp PROPERTY COMPILE_DEFINITIONS
  VARITUNE_VERSION="${PROJECT_VERSION}"
  VARITUNE_SOURCE_DIR="${source_dir}"
  VARITUNE_DATA_DIR="${CMAKE_INSTALL_DATADIR}/varitune"
  VARITUNE_CUDA_ROOT="${cuda_root}")

set(with_libpng data/png.cpp data/read_array.cpp)
varitune_module(data EXCEPT ${with_libpng} USES support)
if(varitune_level STREQUAL "tuner")
  varitune_module(data_files SOURCES ${with_libpng} USES data LINKS PNG::PNG)
endif()

varitune_module(space USES data)
varitune_module(source USES space)
varitune_module(variant USES source)
varitune_module(store USES variant)
varitune_module(lookup USES store)
