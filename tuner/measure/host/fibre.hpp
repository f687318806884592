// Switching stacks within one system thread.
#pragma once

#if !defined(__x86_64__) && !defined(__aarch64__)
#define VARITUNE_UCONTEXT
#endif
#ifdef VARITUNE_UCONTEXT
#include <ucontext.h>
#endif

namespace varitune::host {

/// A point at which execution can go on.
class Fibre {
 public:
  /// Makes it start `body` on a stack that ends at `top`, a multiple of 16. `body` never returns.
  void prepare(char* bottom, char* top, void (*body)());
  /// Keeps the caller's state in this one, and goes on at `other`.
  void switch_to(Fibre& other);

 private:
#ifdef VARITUNE_UCONTEXT
  ucontext_t context_;  // portable, at the price of a system call for each switch
#else
  void* stack_pointer_ = nullptr;
#endif
};

}  // namespace varitune::host
