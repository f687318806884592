# Takes Varitune by add_subdirectory from FOLDER, or else by FetchContent from REPOSITORY.
cmake_minimum_required(VERSION 3.25)
project(subproject_user LANGUAGES CXX)

set(VARITUNE_COMPONENTS lookup)
if(FOLDER)
  add_subdirectory(${FOLDER} _deps/varitune-build)
else()
  include(FetchContent)
  FetchContent_Declare(varitune GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(varitune)
endif()

add_subdirectory(${varitune_SOURCE_DIR}/examples/lookup example)

add_executable(embedded_user embedded_user.cpp)
target_link_libraries(embedded_user PRIVATE varitune::lookup)
varitune_embed(embedded_user patch_l1.json NAME patches)
