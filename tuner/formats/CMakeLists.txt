if(NOT varitune_level STREQUAL "tuner")
  return()
endif()

varitune_module(formats
  SOURCES load_space.cpp
          t1/arguments.cpp t1/convert.cpp t1/entry.cpp t1/launch.cpp t1/python.cpp t1/search.cpp
  USES space)

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
