varitune_module(cuda CUDA SOURCES driver.cpp module.cpp USES support)
