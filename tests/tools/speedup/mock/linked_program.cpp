// Is linked to the driver, and has no kernels of its own.
// NOLINTBEGIN(readability-identifier-naming): these are the driver's names
extern "C" int cuInit(unsigned flags);
extern "C" int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                              unsigned, void*, void**, void**);
// NOLINTEND(readability-identifier-naming)

int main() {
  int value = 42;
  void* argument = &value;
  cuInit(0);
  return cuLaunchKernel(&value, 1, 2, 3, 4, 5, 6, 7, nullptr, &argument, nullptr);
}
