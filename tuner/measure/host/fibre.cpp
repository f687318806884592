#include "measure/host/fibre.hpp"

#include <algorithm>

#ifdef VARITUNE_UCONTEXT

namespace varitune::host {

void Fibre::prepare(char* bottom, char* top, void (*body)()) {
  getcontext(&context_);
  context_.uc_stack.ss_sp = bottom;
  context_.uc_stack.ss_size = top - bottom;
  makecontext(&context_, body, 0);
}

void Fibre::switch_to(Fibre& other) { swapcontext(&context_, &other.context_); }

}  // namespace varitune::host

#else

/// Pushes the registers that a call preserves, exchanges stack pointers, and pops them again.
extern "C" void varitune_switch_stack(void** save, void* load);

#ifdef __x86_64__
// The words on a suspended stack: six registers, where to go on, and a caller's return address.
constexpr int frame_words = 8, resume_word = 6;
// A jump, because `ret` would be mispredicted every time: it goes to another stack's caller.
asm(R"(
  .pushsection .text
  .globl varitune_switch_stack
  .hidden varitune_switch_stack
  .type varitune_switch_stack, @function
varitune_switch_stack:
  .irp name, rbp, rbx, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp name, r15, r14, r13, r12, rbx, rbp, rax
  pop %\name
  .endr
  jmp *%rax
  .popsection
)");
#else
// x19 to x30, of which the last is where to go on, then d8 to d15.
constexpr int frame_words = 20, resume_word = 11;
asm(R"(
  .pushsection .text
  .balign 4
  .globl varitune_switch_stack
  .hidden varitune_switch_stack
  .type varitune_switch_stack, %function
  .macro varitune_registers move
  \move x19, x20, [sp, 0]
  \move x21, x22, [sp, 16]
  \move x23, x24, [sp, 32]
  \move x25, x26, [sp, 48]
  \move x27, x28, [sp, 64]
  \move x29, x30, [sp, 80]
  \move d8, d9, [sp, 96]
  \move d10, d11, [sp, 112]
  \move d12, d13, [sp, 128]
  \move d14, d15, [sp, 144]
  .endm
varitune_switch_stack:
  sub sp, sp, 160
  varitune_registers stp
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  varitune_registers ldp
  add sp, sp, 160
  ret
  .popsection
)");
#endif

namespace varitune::host {

void Fibre::prepare(char*, char* top, void (*body)()) {
  void** frame = reinterpret_cast<void**>(top) - frame_words;
  std::fill_n(frame, frame_words, nullptr);
  frame[resume_word] = reinterpret_cast<void*>(body);
  stack_pointer_ = frame;
}

void Fibre::switch_to(Fibre& other) {
  varitune_switch_stack(&stack_pointer_, other.stack_pointer_);
}

}  // namespace varitune::host

#endif
