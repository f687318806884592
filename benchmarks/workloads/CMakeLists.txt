varitune_program(workloads_as_shipped SOURCES as_shipped.cpp USES session lookup)

varitune_program(workload_yardsticks CUDA
  SOURCES yardsticks.cpp stopwatch.cpp USES trial compile cuda)
varitune_resources(workload_yardsticks yardstick_kernel_files . yardstick_kernels.cu)

find_path(VARITUNE_NPP_INCLUDE_DIR npp.h HINTS ${VARITUNE_CUDA_INCLUDE_DIR})
set(npp_folders ${VARITUNE_NPP_INCLUDE_DIR}/../lib64 ${VARITUNE_NPP_INCLUDE_DIR}/../lib)
find_library(VARITUNE_NPP_FILTERING nppif HINTS ${npp_folders})
find_library(VARITUNE_NPP_EXCHANGE nppidei HINTS ${npp_folders})
if(VARITUNE_NPP_INCLUDE_DIR AND VARITUNE_NPP_FILTERING AND VARITUNE_NPP_EXCHANGE)
  target_sources(workload_yardsticks PRIVATE npp_calls.cpp)
  target_compile_definitions(workload_yardsticks PRIVATE VARITUNE_HAS_NPP)
  target_include_directories(workload_yardsticks SYSTEM PRIVATE ${VARITUNE_NPP_INCLUDE_DIR})
  target_link_libraries(workload_yardsticks PRIVATE
    ${VARITUNE_NPP_FILTERING} ${VARITUNE_NPP_EXCHANGE})
endif()
