// The instructions that C has no words for. The plain versions serve the compiler's host pass, the
// tests' emulator and older GPUs.
#pragma once

#include "core/base.h"
#include <sluice/grid.h>

// The library's short names for what it shares with users' loops.
#define load_relaxed sluice_load_relaxed
#define store_relaxed sluice_store_relaxed
#define count_around sluice_count_around
#define count_in_order sluice_count_in_order
#define pause_for sluice_pause_for

#ifdef __NVPTX__
#define GPU_ARCH __CUDA_ARCH__
#else
#define GPU_ARCH 0
#endif

// The widest access that a thread can make.
typedef uint32_t vector __attribute__((vector_size(16), may_alias));

// Tells the compiler that an address is not team-shared, for the cheaper kind of load and store.
INLINE void *in_global(const void *address) {
#if GPU_ARCH
  return (void *)(__attribute__((address_space(1))) void *)(uintptr_t)address;
#else
  return (void *)address;
#endif
}

// Reads a struct of whole vectors. An assignment may be compiled to a load of each byte.
#define LOAD_VECTORS(pointer)                                                                      \
  __extension__({                                                                                  \
    union {                                                                                        \
      vector parts[sizeof *(pointer) / sizeof(vector)];                                            \
      __typeof__(*(pointer)) whole;                                                                \
    } loaded = {0};                                                                                \
    for (size_t piece = 0; piece < sizeof loaded / sizeof(vector); piece++)                        \
      loaded.parts[piece] = ((const vector *)(pointer))[piece];                                    \
    loaded.whole;                                                                                  \
  })

// Starts a copy from global to team-shared memory that holds no register while it is under way.
INLINE void fetch_async(void *to, const void *from, int size) {
#if GPU_ARCH >= 800
  __attribute__((address_space(3))) void *shared = (__attribute__((address_space(3))) void *)to;
  __attribute__((address_space(1))) const void *global =
      (__attribute__((address_space(1))) const void *)from;
  switch (size) {
  case 16: __nvvm_cp_async_cg_shared_global_16(shared, global); return;
  case 8: __nvvm_cp_async_ca_shared_global_8(shared, global); return;
  case 4: __nvvm_cp_async_ca_shared_global_4(shared, global); return;
  default: break;
  }
#endif
  if (size == 16)
    *(vector *)to = *(const vector *)from;
  else
    store_bits(to, size, load_bits(from, size));
}

INLINE void await_fetches(void) {
#if GPU_ARCH >= 800
  __asm__ volatile("cp.async.wait_all;" ::: "memory");
#endif
}

INLINE void prefetch_to_l2(const void *address) {
#if GPU_ARCH
  __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(address));
#else
  __builtin_prefetch(address);
#endif
}

// For output that the L2 cache should pass on first.
INLINE void store_streaming(vector *to, vector v) {
#if GPU_ARCH
  __asm__ volatile("st.global.cs.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(v[0]), "r"(v[1]),
                   "r"(v[2]), "r"(v[3]));
#else
  *to = v;
#endif
}

// To pinned memory, which the host polls.
INLINE void store_for_host(uint64_t *to, uint64_t word) {
#if GPU_ARCH
  __asm__ volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(to), "l"(word) : "memory");
#else
  __atomic_store_n(to, word, __ATOMIC_RELEASE);
#endif
}

INLINE void fence_device(void) {
#if GPU_ARCH
  __asm__ volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
}

// A kernel may be started while the one before it still runs, which hides the time that starting
// takes. This waits until that one has ended, and lets the next one start.
enum { EARLY_START_ARCH = 900 };
INLINE void await_earlier_kernel(void) {
#if GPU_ARCH >= 900
  __asm__ volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

INLINE uint64_t multiply_high(uint64_t a, uint64_t b) {
#if GPU_ARCH
  return __nvvm_mulhi_ull(a, b);
#else
  return __extension__(uint64_t)((unsigned __int128)a * b >> 64);
#endif
}

INLINE uint32_t multiply_high32(uint32_t a, uint32_t b) {
#if GPU_ARCH
  return __nvvm_mulhi_ui(a, b);
#else
  return (uint32_t)((uint64_t)a * b >> 32);
#endif
}

// To within a unit in the last place. An exact one is a subroutine.
INLINE float rough_reciprocal(float x) {
#if GPU_ARCH
  return __nvvm_rcp_approx_ftz_f(x);
#else
  return 1 / x;
#endif
}

// Hides a value's history, so that the optimiser computes anew what it would hold in registers.
INLINE uint64_t opaque(uint64_t bits, int size) {
#if GPU_ARCH
  uint32_t low = (uint32_t)bits;
  __asm__ volatile("" : "+r"(low));
  return size == 8 ? (bits & ~(uint64_t)UINT32_MAX) | low : low;
#else
  return bits;
#endif
}

// Adds `amount` if one key of `size` bytes is above another, with no selection.
INLINE uint32_t add_if_above(uint32_t sum, uint32_t amount, uint64_t key, uint64_t other,
                             int size) {
#if GPU_ARCH
  if (size == 8)
    __asm__("{ .reg .pred p; setp.gt.u64 p, %2, %3; @p add.u32 %0, %0, %1; }"
            : "+r"(sum)
            : "r"(amount), "l"(key), "l"(other));
  else
    __asm__("{ .reg .pred p; setp.gt.u32 p, %2, %3; @p add.u32 %0, %0, %1; }"
            : "+r"(sum)
            : "r"(amount), "r"((uint32_t)key), "r"((uint32_t)other));
  return sum;
#else
  return (key & all_bits(size)) > (other & all_bits(size)) ? sum + amount : sum;
#endif
}

// Whether one key of `size` bytes is below another, or equal and with the lower tie, as 0 or 1.
INLINE int pair_below(uint64_t key, uint32_t tie, uint64_t other, uint32_t other_tie, int size) {
  if (size < 8) return (key << 32 | tie) < (other << 32 | other_tie);
#if GPU_ARCH
  int borrow;
  __asm__("{ .reg .b32 a, b, c, d; mov.b64 {a, b}, %1; mov.b64 {c, d}, %3; sub.cc.u32 %0, %2, %4;"
          "subc.cc.u32 a, a, c; subc.cc.u32 b, b, d; subc.u32 %0, 0, 0; }"
          : "=&r"(borrow)
          : "l"(key), "r"(tie), "l"(other), "r"(other_tie));
  return -borrow;
#else
  return key < other || (key == other && tie < other_tie);
#endif
}

// Sets `bit` in `marks` if a key of `size` bytes is at most `last`, in two instructions.
INLINE uint32_t mark_if_at_most(uint32_t marks, uint32_t bit, uint64_t key, uint64_t last,
                                int size) {
#if GPU_ARCH
  if (size < 8) {
    __asm__("{ .reg .pred p; setp.le.u32 p, %2, %3; @p add.u32 %0, %0, %1; }"
            : "+r"(marks)
            : "r"(bit), "r"((uint32_t)key), "r"((uint32_t)last));
    return marks;
  }
#endif
  return key <= (last & all_bits(size)) ? marks | bit : marks;
}

// From team-shared memory, where the compiler might split the load into words that meet in a bank.
INLINE vector load_in_team(const vector *from) {
#if GPU_ARCH
  uint32_t a, b, c, d;
  __asm__ volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                   : "l"((__attribute__((address_space(3))) const void *)from)
                   : "memory");
  return (vector){a, b, c, d};
#else
  return *from;
#endif
}

// These two act on team-shared memory under a predicate. The compiler would branch, and each of a
// thread's accesses would then wait for the one before it.
INLINE uint32_t add_in_team_if(bool condition, any32 *target, uint32_t amount) {
#if GPU_ARCH
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p atom.shared.add.u32 %0, [%1], %0; }"
                   : "+r"(amount)
                   : "l"((__attribute__((address_space(3))) void *)target), "r"((uint32_t)condition)
                   : "memory");
  return amount;
#else
  return condition ? __atomic_fetch_add(target, amount, __ATOMIC_RELAXED) : 0;
#endif
}

INLINE void store_in_team_if(bool condition, uint32_t *target, uint32_t word) {
#if GPU_ARCH
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.shared.u32 [%0], %1; }" ::"l"(
                       (__attribute__((address_space(3))) void *)target),
                   "r"(word), "r"((uint32_t)condition)
                   : "memory");
#else
  if (condition) *target = word;
#endif
}

#define ATOMIC_MAX(target, value) __atomic_fetch_max(target, value, __ATOMIC_RELAXED)
#define ATOMIC_MIN(target, value) __atomic_fetch_min(target, value, __ATOMIC_RELAXED)
#define ATOMIC_TAKE(target) __atomic_exchange_n(target, 0, __ATOMIC_RELAXED)
#define ATOMIC_SWAP_IF(target, expected, value)                                                    \
  __atomic_compare_exchange_n(target, expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
#define ATOMIC_OR(target, bits) __atomic_fetch_or(target, bits, __ATOMIC_RELAXED)
#define ATOMIC_ADD(target, amount) __atomic_fetch_add(target, amount, __ATOMIC_RELAXED)

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#if GPU_ARCH
#define UNROLL(...) PRAGMA(unroll __VA_ARGS__)
#else
#define UNROLL(...)
#endif
