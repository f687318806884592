cmake_minimum_required(VERSION 3.25)
project(tune_square LANGUAGES CXX)

if(NOT TARGET varitune::tuner)
  find_package(varitune REQUIRED COMPONENTS tuner)
endif()

add_executable(tune_square main.cpp)
target_link_libraries(tune_square PRIVATE varitune::tuner)
target_compile_definitions(tune_square PRIVATE KERNEL_FOLDER="${PROJECT_SOURCE_DIR}")
