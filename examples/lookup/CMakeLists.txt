cmake_minimum_required(VERSION 3.25)
project(which_configuration LANGUAGES CXX)

if(NOT TARGET varitune::lookup)
  find_package(varitune REQUIRED COMPONENTS lookup)
endif()

add_executable(which_configuration main.cpp)
target_link_libraries(which_configuration PRIVATE varitune::lookup)
