// A library that is linked to the driver, and takes the address of a hooked function.
extern "C" int cuLaunchKernel();  // NOLINT(readability-identifier-naming): the driver's name

int (*launch)() = cuLaunchKernel;
