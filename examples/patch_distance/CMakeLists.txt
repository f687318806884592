cmake_minimum_required(VERSION 3.25)
project(patch_distance LANGUAGES CXX)

find_package(CUDAToolkit REQUIRED)
if(NOT TARGET varitune::runtime)
  find_package(varitune REQUIRED COMPONENTS runtime)
endif()

add_executable(patch_distance main.cpp)
target_link_libraries(patch_distance PRIVATE varitune::runtime CUDA::cudart_static)
varitune_embed(patch_distance patch_l1.json)
