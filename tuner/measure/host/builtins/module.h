// What a module exports, through which the device runs its kernels.
#pragma once

#include "threads.h"

#define VARITUNE_EXPORT extern "C" __attribute__((used, externally_visible, visibility("default")))
#define VARITUNE_QUOTE(text) #text
#define VARITUNE_TEXT(macro) VARITUNE_QUOTE(macro)

// File-scope assembly comes first in the object, so this guard precedes every __shared__ variable.
asm(".pushsection .tbss.varitune_guard, \"awT\", %nobits\n"
    ".balign 16\n"
    ".zero " VARITUNE_TEXT(VARITUNE_GUARD_BYTES) "\n"
    ".globl varitune_static_shared\n"
    ".hidden varitune_static_shared\n"
    "varitune_static_shared: .zero 16\n"
    ".popsection");
extern "C" __thread char varitune_static_shared[], varitune_dynamic_shared[];

VARITUNE_EXPORT void varitune_storage(varitune_host::Storage* storage) {
  using varitune_host::Index;
  *storage = {&varitune_host::block,
              reinterpret_cast<Index*>(&blockIdx),
              reinterpret_cast<Index*>(&blockDim),
              reinterpret_cast<Index*>(&gridDim),
              varitune_static_shared,
              varitune_dynamic_shared};
}

namespace varitune_host {

/// What -fsanitize=alignment calls. Its record of the access starts with the file and the line.
__attribute__((used, externally_visible)) void misaligned(const Site* site) asm(
    "__ubsan_handle_type_mismatch_v1_abort");
void misaligned(const Site* site) { fail(Failure::misaligned, "", *site); }

template <u64... I>
struct Indices {};
template <u64 N, u64... I>
struct CountTo : CountTo<N - 1, N - 1, I...> {};
template <u64... I>
struct CountTo<0, I...> : Indices<I...> {};

/// An argument's bytes as its type, which need not have a default constructor.
template <typename T>
struct Argument {
  explicit Argument(const void* from) { __builtin_memcpy(bytes, from, sizeof(T)); }
  T& get() { return *reinterpret_cast<T*>(bytes); }

  alignas(T) char bytes[sizeof(T)];
};

/// The wrapper of a kernel that has no rewrites. Any other changes the arguments' bytes first.
struct AsWritten {
  template <typename Run>
  static void varitune_call(char* const*, const Run& run) {
    run();
  }
};

template <typename Wrapper, auto Function, typename = decltype(Function)>
struct Entry {
  static_assert(sizeof(Function) == 0, "an entry must be a __global__ function that returns void");
};

template <typename Wrapper, auto Function, typename... Parameter, bool Noexcept>
struct Entry<Wrapper, Function, void (*)(Parameter...) noexcept(Noexcept)> {
  /// A plain loop. When a thread waits, the device goes on with this loop on another stack.
  static void run_threads(Argument<Parameter>... arguments) {
    char* const bytes[] = {arguments.bytes..., nullptr};
    Wrapper::varitune_call(bytes, [&] {
      while (block.next < block.end) {
        block.rank = block.next++;
        const Index& index = block.indices[block.rank];
        threadIdx.x = index.x, threadIdx.y = index.y, threadIdx.z = index.z;
        Function(arguments.get()...);
      }
    });
  }
  template <u64... I>
  static void unpack(const void* const* arguments, Indices<I...>) {
    run_threads(Argument<Parameter>(arguments[I])...);
  }
  static void run(const void* const* arguments) {
    unpack(arguments, CountTo<sizeof...(Parameter)>{});
  }

  static constexpr u64 count = sizeof...(Parameter);
  static constexpr u64 sizes[] = {sizeof(Parameter)..., 0};
};

}  // namespace varitune_host

/// Its name tells the types of a kernel's parameters: see launch/compile/parameter_types.hpp.
template <int, class>
__attribute__((used)) char varitune_types;

#define VARITUNE_KERNEL(name, wrapper, ...)                           \
  using name##_entry = ::varitune_host::Entry<wrapper, &__VA_ARGS__>; \
  VARITUNE_EXPORT const ::varitune_host::Kernel name {                \
    name##_entry::run, name##_entry::count, name##_entry::sizes       \
  }
#define VARITUNE_VARIABLE(name, ...) \
  VARITUNE_EXPORT const ::varitune_host::Variable name { &__VA_ARGS__, sizeof(__VA_ARGS__) }
