// The library asks the driver for all its functions at once. These stand in for the ones that
// a fake driver leaves out, and return OTHERWISE.
#include "launch/device/cuda/driver.hpp"

#define QUOTE(name) #name
#define UNSUPPORTED(name)                                       \
  [[gnu::weak]] CUresult unsupported_##name() asm(QUOTE(name)); \
  CUresult unsupported_##name() { return OTHERWISE; }

VARITUNE_DRIVER_FUNCTIONS(UNSUPPORTED)
