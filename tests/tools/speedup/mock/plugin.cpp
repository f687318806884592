// A library that is linked to the driver, and takes the address of one of its functions.
extern "C" int cuInit(unsigned flags);  // NOLINT(readability-identifier-naming): the driver's name

int (*start_driver)(unsigned) = cuInit;
