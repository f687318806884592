# A module is a folder. Each group lists its own, in the order in which they may include each other.
add_subdirectory(core)
add_subdirectory(launch)
if(varitune_level STREQUAL "tuner")
  add_subdirectory(measure)
  add_subdirectory(tune)
  add_subdirectory(tools)
endif()
