// A stand-in for libnvidia-ml.so.1. While $BUSY_MIG is set, the GPU is an instance of a hot card
// that three processes compute on and two draw on. Otherwise it knows no card.
#include <cstdlib>
#include <string_view>

namespace {

constexpr int success = 0, not_supported = 3, not_found = 6;
int instance, card;

template <typename T, typename U>
int give(T* to, U value) {
  *to = value;
  return success;
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return success; }

int nvmlDeviceGetHandleByUUID(const char* uuid, void** handle) {
  const bool known = std::getenv("BUSY_MIG") && std::string_view(uuid).starts_with("MIG-0");
  return known ? give(handle, &instance) : not_found;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(void*, void** whole) { return give(whole, &card); }

int nvmlDeviceGetCurrentClocksThrottleReasons(void* handle, unsigned long long* reasons) {
  constexpr unsigned heat = 0x40;
  return handle == &card ? give(reasons, heat) : not_supported;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void* handle, unsigned* count, void*) {
  return handle == &instance ? give(count, 3) : not_supported;
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(void* handle, unsigned* count, void*) {
  return handle == &instance ? give(count, 2) : not_supported;
}
}
