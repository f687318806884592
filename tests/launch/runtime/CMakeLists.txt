# It has a folder of its own, so that no other program takes it for the driver.
add_library(fake_cuda SHARED fake_driver.cpp fake_unsupported.cpp)
varitune_apply_defaults(fake_cuda)
target_compile_definitions(fake_cuda PRIVATE OTHERWISE=CUDA_ERROR_NOT_SUPPORTED)
target_include_directories(fake_cuda PRIVATE ../..)
varitune_optimise_less(fake_cuda 0)
target_include_directories(fake_cuda SYSTEM PUBLIC ${VARITUNE_CUDA_INCLUDE_DIR})
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD OFF)

varitune_test(runtime SOURCES any_size_test.cpp capture_test.cpp made_arguments_test.cpp
  checked_test.cpp kernel_test.cpp launch_rules_test.cpp
  USES runtime data_files LINKS fake_cuda RUNS_TUNE)
# An RPATH, unlike a RUNPATH, goes before a real driver in LD_LIBRARY_PATH.
target_link_options(runtime_test PRIVATE LINKER:--disable-new-dtags)

varitune_test(serving SOURCES serving_test.cpp warm_launcher_test.cpp
  USES arrays LINKS fake_cuda RUNS_TUNE)
target_compile_definitions(serving_test PRIVATE VARITUNE_CXX="${CMAKE_CXX_COMPILER}")
target_link_options(serving_test PRIVATE LINKER:--disable-new-dtags)

# A program of its own, since it shows that NVRTC is never opened.
if(NOT VARITUNE_SANITIZE)
  varitune_test(precompiled SOURCES precompiled_test.cpp USES runtime LINKS fake_cuda)
  varitune_embed(precompiled_test swap_rg.json PRECOMPILE sm_90)
  target_link_options(precompiled_test PRIVATE LINKER:--disable-new-dtags)
endif()

if(TARGET varitune_cudart)
  varitune_test(runtime_gpu SOURCES gpu_test.cpp USES runtime cudart RUNS_TUNE)
  varitune_program(patch_distance SOURCES ${PROJECT_SOURCE_DIR}/examples/patch_distance/main.cpp USES runtime cudart)
  varitune_embed(patch_distance patch_l1.json)
  add_dependencies(runtime_gpu_test patch_distance)
endif()
