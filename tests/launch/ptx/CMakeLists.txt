varitune_test(ptx CUDA SOURCES *.cpp USES ptx compile cuda)
