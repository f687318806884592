#include "tools/injection/library/hooked_calls.hpp"

#include <atomic>
#include <cstring>
#include <tuple>
#include <utility>

#include "tools/injection/audit/hooks.hpp"
#include "tools/injection/library/driver.hpp"

extern "C" {
__attribute__((visibility("default"))) varitune::injection::Hooks varitune_hooks;
}

namespace varitune::injection {
namespace {

Hooks* hooks = nullptr;
OnCall listener = nullptr;
std::atomic<void (*)()> other_way;

template <typename T>
T from_word(Word word) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(word);  // NOLINT(performance-no-int-to-ptr): it was one
  } else {
    return static_cast<T>(word);
  }
}

/// The next member of a struct.
template <typename T>
void take_member(T& value, const void* all, std::size_t& offset) {
  offset = (offset + alignof(T) - 1) / alignof(T) * alignof(T);
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer
  constexpr std::size_t size = sizeof(T);
  std::memcpy(&value, static_cast<const char*>(all) + std::exchange(offset, offset + size), size);
}

/// `Parameters` has a member for each argument, which the listener may change.
template <typename Parameters, typename... Arguments>
int call_watched(CUpti_CallbackId id, CUresult (*real)(Arguments...), const Words& words) {
  auto arguments = [&]<std::size_t... index>(std::index_sequence<index...>) {
    return std::tuple(from_word<Arguments>(words[index])...);
  }(std::index_sequence_for<Arguments...>());
  Parameters parameters = std::apply([](auto... each) { return Parameters{each...}; }, arguments);
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionParams = &parameters,
                          .functionReturnValue = &result};
  listener(id, data);
  std::size_t offset = 0;
  std::apply([&](auto&... each) { (take_member(each, &parameters, offset), ...); }, arguments);
  result = std::apply(real, arguments);
  data.callbackSite = CUPTI_API_EXIT;
  listener(id, data);
  return result;
}

int watch(std::size_t index, Word function, const Words& arguments) {
#define VARITUNE_CALL(name, suffix)                                                        \
  [](Word real, const Words& words) {                                                      \
    return call_watched<name##suffix##_params>(CUPTI_DRIVER_TRACE_CBID_##name##suffix,     \
                                               from_word<decltype(&(name))>(real), words); \
  },
  static constexpr int (*calls[])(Word, const Words&) = {VARITUNE_WATCHED_CALLS(VARITUNE_CALL)};
  return calls[index](function, arguments);
}

/// Other threads' calls are watched until the other way has started.
void give_up() {
  const auto start = other_way.exchange(nullptr);
  if (start == nullptr) return;
  start();
  std::atomic_ref(hooks->watch) = nullptr;
}

}  // namespace

bool watch_through_hooks(OnCall on_call, void (*otherwise)()) {
  hooks = static_cast<Hooks*>(dlsym(RTLD_DEFAULT, hooks_symbol));
  if (hooks == nullptr || hooks == &varitune_hooks) return false;
  listener = on_call;
  other_way = otherwise;
  *hooks = {watch, give_up};
  return true;
}

}  // namespace varitune::injection
