varitune_module(data SOURCES array_file.cpp element_type.cpp npy.cpp pnm.cpp USES support)

if(varitune_level STREQUAL "tuner")
  varitune_module(data_files SOURCES png.cpp read_array.cpp USES data LINKS PNG::PNG)
endif()
