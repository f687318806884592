// The library asks the driver for all its functions at once. These stand in for the ones that
// fake_driver.cpp leaves out.
#include "device/cuda/driver.hpp"

#define QUOTE(name) #name
#define UNSUPPORTED(name)                                       \
  [[gnu::weak]] CUresult unsupported_##name() asm(QUOTE(name)); \
  CUresult unsupported_##name() { return CUDA_ERROR_NOT_SUPPORTED; }

VARITUNE_DRIVER_FUNCTIONS(UNSUPPORTED)
