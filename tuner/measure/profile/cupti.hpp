#pragma once

// Calls into CUPTI. Each of its functions takes one struct, which starts with its own size.

#include <cuda.h>
#include <cupti_profiler_target.h>

#include <string>

namespace varitune::cupti {

/// Throws NoCounters where CUPTI is missing or too old.
void* find(const char* function);
/// Throws NoCounters unless `result` is success.
void require(CUptiResult result, const char* function);

template <typename Parameters>
CUptiResult attempt(const char* function, Parameters& parameters, std::size_t size) {
  parameters.structSize = size;
  return reinterpret_cast<CUptiResult (*)(Parameters*)>(find(function))(&parameters);
}

template <typename Parameters>
Parameters call(const char* function, Parameters parameters, std::size_t size) {
  require(attempt(function, parameters, size), function);
  return parameters;
}

/// Calls `function` with a `Type` of these fields, and gives that struct back.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define VARITUNE_CUPTI(function, Type, ...) \
  ::varitune::cupti::call(#function, Type{__VA_ARGS__}, Type##_STRUCT_SIZE)
// NOLINTEND(bugprone-macro-parentheses)

/// The current context, with the profiler made ready for it.
struct Target {
  CUcontext context;
  unsigned device;
  std::string chip;
};
const Target& target();

/// Calls a function when it goes. CUPTI's sessions must end even where a run throws.
template <typename End>
struct SessionEnd {
  explicit SessionEnd(End given) : end(given) {}
  SessionEnd(const SessionEnd&) = delete;
  SessionEnd& operator=(const SessionEnd&) = delete;
  ~SessionEnd() {
    try {
      end();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next session says it
    }
  }
  End end;
};

}  // namespace varitune::cupti
