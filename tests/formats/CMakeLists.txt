varitune_test(t1 SOURCES t1_test.cpp USES formats)
varitune_test(export SOURCES export_test.cpp USES formats store RUNS_TUNE)
target_compile_definitions(export_test PRIVATE VARITUNE_CXX="${CMAKE_CXX_COMPILER}")
