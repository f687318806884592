cmake_minimum_required(VERSION 3.25)
project(tuner_user LANGUAGES CXX)

find_package(varitune REQUIRED)

add_executable(tuner_user main.cpp)
target_link_libraries(tuner_user PRIVATE varitune::tuner)
