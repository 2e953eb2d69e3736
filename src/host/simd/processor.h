// What differs between processor families, apart from their vectors.
#pragma once

#include "core/base.h"

#include <stdatomic.h>

// Takes a line from other cores' caches, which a prefetch for reading would leave it in.
INLINE void prefetch_to_write(const char *address) {
#ifdef __x86_64__ // compilers want a flag for this, though processors that lack it ignore it
  __asm__ volatile("prefetchw (%0)" ::"r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

// enter_default_float_mode() rounds to nearest, keeps subnormals and masks all traps on this
// thread. It returns the mode and flags for restore_float_mode() to put back. The fences keep
// loads and stores, and so the arithmetic between them, inside the pair.
#ifdef __x86_64__
#include <xmmintrin.h>

// <fenv.h> would also save the x87 state, which takes longer than a small scan.
typedef unsigned float_mode;

INLINE float_mode enter_default_float_mode(void) {
  float_mode saved = _mm_getcsr();
  if ((saved & ~(unsigned)_MM_EXCEPT_MASK) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
  atomic_signal_fence(memory_order_seq_cst);
  return saved;
}

INLINE void restore_float_mode(float_mode saved) {
  atomic_signal_fence(memory_order_seq_cst);
  _mm_setcsr(saved);
}

INLINE void pause_polling(void) { _mm_pause(); }

#elif defined(__aarch64__)
// A control register of zero is the default mode: flush-to-zero and default-NaN are off too. A
// write to either register may drain the pipeline, so only a change is written.
typedef struct {
  uint64_t control, flags;
} float_mode;

INLINE float_mode current_float_mode(void) {
  float_mode mode;
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(mode.control), "=r"(mode.flags));
  return mode;
}

INLINE float_mode enter_default_float_mode(void) {
  float_mode saved = current_float_mode();
  if (saved.control) __asm__ volatile("msr fpcr, xzr");
  atomic_signal_fence(memory_order_seq_cst);
  return saved;
}

INLINE void restore_float_mode(float_mode saved) {
  atomic_signal_fence(memory_order_seq_cst);
  if (current_float_mode().flags != saved.flags)
    __asm__ volatile("msr fpsr, %0" ::"r"(saved.flags));
  if (saved.control) __asm__ volatile("msr fpcr, %0" ::"r"(saved.control));
}

// Most cores take no time over a `yield`.
INLINE void pause_polling(void) { __asm__ volatile("isb"); }

#else
#include <fenv.h>

typedef fenv_t float_mode;

INLINE float_mode enter_default_float_mode(void) {
  float_mode saved;
  fegetenv(&saved);
  fesetenv(FE_DFL_ENV);
  atomic_signal_fence(memory_order_seq_cst);
  return saved;
}

INLINE void restore_float_mode(float_mode saved) {
  atomic_signal_fence(memory_order_seq_cst);
  fesetenv(&saved);
}

INLINE void pause_polling(void) {}
#endif
