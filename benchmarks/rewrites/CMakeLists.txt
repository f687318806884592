set(rig ${PROJECT_SOURCE_DIR}/tests/launch/ptx/rig)
varitune_program(rewrites_benchmark CUDA SOURCES *.cpp ${rig}/*.cpp USES ptx compile cuda)
target_include_directories(rewrites_benchmark PRIVATE ${rig})
