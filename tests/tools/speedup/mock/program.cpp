// Finds the driver at that path as the CUDA runtime does, and launches through each address.
// Before the last launch it loads a plug-in, if one is named.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

[[gnu::used, gnu::section(".nv_fatbin")]] const char device_code[] = "none";

int main(int count, char** words) {
  using Get = int(const char*, void**, int, std::uint64_t, void*);
  using Launch = int(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     void*, void**, void**);
  void* driver = dlopen(words[1], RTLD_NOW);
  void *again = nullptr, *legacy = nullptr, *per_thread = nullptr, *future = nullptr;
  reinterpret_cast<Get*>(dlsym(driver, "cuGetProcAddress_v2"))("cuGetProcAddress", &again, 13'000,
                                                               0, nullptr);
  auto* const get = reinterpret_cast<Get*>(again);
  get("cuLaunchKernel", &legacy, 13'000, 0, nullptr);
  get("cuLaunchKernel", &per_thread, 13'000, 2, nullptr);
  get("cuLaunchKernel", &future, 99'000, 0, nullptr);
  reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0);

  int value = 42;
  void* argument = &value;
  unsigned grid = 0;
  for (void* launch : {legacy, per_thread, dlsym(driver, "cuLaunchKernel")}) {
    if (grid == 2 && count > 2 && dlopen(words[2], RTLD_NOW) == nullptr) return 2;
    std::printf("result %d\n", reinterpret_cast<Launch*>(launch)(&value, grid++, 2, 3, 4, 5, 6, 7,
                                                                 nullptr, &argument, nullptr));
  }
  const char* inherited = std::getenv("LD_AUDIT");
  std::printf("%s", inherited != nullptr ? inherited : "");
  return reinterpret_cast<int (*)()>(future)();
}
