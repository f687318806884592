find_package(Threads REQUIRED)
if(VARITUNE_FETCH_MISSING)
  include(${CMAKE_CURRENT_LIST_DIR}/FetchMissing.cmake)
endif()
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

# libcuda and NVRTC are opened at run time, so building takes their headers and nothing else.
# FindCUDAToolkit would also ask for nvcc, which NVIDIA's NVRTC wheels do not bring.
find_path(VARITUNE_CUDA_INCLUDE_DIR nvrtc.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda /opt/cuda ${PROJECT_SOURCE_DIR}/.deps/nvidia/cu13
        ${PROJECT_SOURCE_DIR}/.deps/nvidia/cu12
  PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include nvidia/cu13/include
  DOC "The folder that holds cuda.h and nvrtc.h")

set(VARITUNE_COMPONENTS "" CACHE STRING
  "How much to build: lookup, runtime or tuner. Each includes those before it.")
if(VARITUNE_COMPONENTS)
  set(varitune_level ${VARITUNE_COMPONENTS})
elseif(VARITUNE_CUDA_INCLUDE_DIR)
  set(varitune_level tuner)
else()
  message(WARNING "No CUDA headers were found, so only varitune::lookup is built. "
    "Set CUDA_HOME, or use scripts/run, which fetches them.")
  set(varitune_level lookup)
endif()
if(NOT varitune_level MATCHES "^(lookup|runtime|tuner)$")
  message(FATAL_ERROR "VARITUNE_COMPONENTS is '${varitune_level}', not lookup, runtime or tuner")
endif()
if(NOT varitune_level STREQUAL "lookup" AND NOT VARITUNE_CUDA_INCLUDE_DIR)
  message(FATAL_ERROR "varitune::${varitune_level} needs cuda.h and nvrtc.h. Set CUDA_HOME.")
endif()

if(varitune_level STREQUAL "tuner")
  find_package(CLI11 2 REQUIRED)
  find_package(Eigen3 REQUIRED NO_MODULE)
  find_package(PNG REQUIRED)
  find_path(VARITUNE_CUPTI_INCLUDE_DIR cupti.h
    HINTS ${VARITUNE_CUDA_INCLUDE_DIR} ${VARITUNE_CUDA_INCLUDE_DIR}/../extras/CUPTI/include
    DOC "The folder that holds CUPTI's headers, for `tune capture` and for hardware counters")
else()
  set(VARITUNE_BUILD_TESTS OFF)
  set(VARITUNE_BUILD_BENCHMARKS OFF)
endif()

# The CUDA runtime, for the tests and benchmarks that play the part of an application.
if(VARITUNE_BUILD_TESTS OR VARITUNE_BUILD_BENCHMARKS)
  find_library(VARITUNE_CUDART cudart_static
    HINTS ${VARITUNE_CUDA_INCLUDE_DIR}/../lib64 ${VARITUNE_CUDA_INCLUDE_DIR}/../lib)
  if(VARITUNE_CUDART AND EXISTS ${VARITUNE_CUDA_INCLUDE_DIR}/crt/host_defines.h)
    add_library(varitune_cudart INTERFACE IMPORTED)
    target_include_directories(varitune_cudart INTERFACE ${VARITUNE_CUDA_INCLUDE_DIR})
    target_link_libraries(varitune_cudart INTERFACE
      ${VARITUNE_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)
  endif()
endif()
