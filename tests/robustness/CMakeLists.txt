varitune_test(robustness RUNS_TUNE
  SOURCES file_systems_test.cpp interruption_test.cpp machine_faults_test.cpp outputs_test.cpp
          project.cpp sequences_test.cpp setup_test.cpp storage_test.cpp
  USES store)

# It has a folder of its own, so that no other program takes it for the driver.
add_library(idle_cuda SHARED idle_driver.cpp ../launch/runtime/fake_unsupported.cpp)
varitune_apply_defaults(idle_cuda)
varitune_optimise_less(idle_cuda 0)
# Like a driver before 12.8, it has only the first version of cuEventElapsedTime.
target_compile_definitions(idle_cuda PRIVATE OTHERWISE=CUDA_SUCCESS
  cuEventElapsedTime_v2=cuEventElapsedTime)
target_include_directories(idle_cuda SYSTEM PRIVATE ${VARITUNE_CUDA_INCLUDE_DIR})
set_target_properties(idle_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD OFF)
add_library(idle_nvml SHARED idle_nvml.cpp)
varitune_apply_defaults(idle_nvml)
set_target_properties(idle_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
add_dependencies(robustness_test idle_cuda idle_nvml varitune-embed)
target_compile_definitions(robustness_test PRIVATE VARITUNE_IDLE_DRIVER="$<TARGET_FILE_DIR:idle_cuda>")
