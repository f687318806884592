varitune_module(host USES compile LINKS Threads::Threads ${CMAKE_DL_LIBS})
# These run inside kernels: once for each thread at each barrier, and on stacks that no sanitizer
# knows of. They are built alike in every kind of build.
set_property(SOURCE host/block_runner.cpp host/fibre.cpp host/texture.cpp
  PROPERTY COMPILE_OPTIONS -O2 -fno-sanitize=all)
file(GLOB builtins CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/host/builtins
  host/builtins/*.h)
varitune_resources(varitune_host host_builtins host/builtins
  ${builtins} ../../../core/data/short_float.h)

varitune_module(trial USES store compile data_files)
varitune_resources(varitune_trial buffer_kernel_files trial
  buffer_kernels.cu buffer_kernel_types.h ../../core/data/short_float.h)

if(EXISTS ${VARITUNE_CUPTI_INCLUDE_DIR}/cupti_range_profiler.h)
  varitune_module(profile CUDA OPTIMISE 1 EXCEPT profile/without_cupti.cpp USES gpu trial)
  target_include_directories(varitune_profile SYSTEM PRIVATE ${VARITUNE_CUPTI_INCLUDE_DIR})
else()
  message(STATUS "No headers of CUPTI 12.6 or later were found, so `tune explain` has no counters.")
  varitune_module(profile CUDA OPTIMISE 1
    EXCEPT profile/cupti.cpp profile/instruction_counts.cpp profile/launch_counters.cpp
    USES gpu trial)
endif()

set(in_the_worker workers/service.cpp workers/worker_main.cpp)
varitune_module(workers OPTIMISE 1 EXCEPT ${in_the_worker} workers/prebuild_main.cpp
  USES host profile ptx LINKS Threads::Threads)
varitune_program(varitune-worker OPTIMISE 1 SOURCES ${in_the_worker} USES workers)

# Where this step cannot run, as in a cross build, the file is empty and the worker compiles them.
varitune_program(varitune-prebuild OPTIMISE 1 SOURCES workers/prebuild_main.cpp USES workers)
add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/check_kernels.cbor
  COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER} VARITUNE_BINARY_CACHE_MB=0
          sh -c "\"$0\" check_kernels.cbor || : >check_kernels.cbor" $<TARGET_FILE:varitune-prebuild>
  DEPENDS varitune-prebuild COMMENT "Compiling the check's kernels" VERBATIM)
varitune_resources(varitune-worker prebuilt_kernels ${CMAKE_CURRENT_BINARY_DIR}
  check_kernels.cbor)
