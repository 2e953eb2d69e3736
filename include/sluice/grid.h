// The words that the teams of one region pass to each other through memory. This is a layer under
// loop.h and the library's kernels, and not a stable interface.
#ifndef SLUICE_GRID_H
#define SLUICE_GRID_H

#include <sluice/warp.h>

// On a GPU, C's atomics would keep order with the host and with other GPUs too, which takes longer.
SLUICE_INLINE uint64_t sluice_load_relaxed(const uint64_t *from) {
#ifdef __NVPTX__
  uint64_t word;
  __asm__ volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory");
  return word;
#else
  return __atomic_load_n(from, __ATOMIC_RELAXED);
#endif
}

SLUICE_INLINE void sluice_store_relaxed(uint64_t *to, uint64_t word) {
#ifdef __NVPTX__
  __asm__ volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word) : "memory");
#else
  __atomic_store_n(to, word, __ATOMIC_RELAXED);
#endif
}

// Returns the counter's value and counts it up, to zero again after `last`. Off the GPU this serves
// only the tests' emulator, which runs one thread at a time.
SLUICE_INLINE uint32_t sluice_count_around(uint32_t *counter, uint32_t last) {
#ifdef __NVPTX__
  return __nvvm_atom_inc_gen_ui(counter, last);
#else
  uint32_t value = *counter;
  *counter = value == last ? 0 : value + 1;
  return value;
#endif
}

// The same, with a fence on either side. Fences of their own would take a microsecond longer.
SLUICE_INLINE uint32_t sluice_count_in_order(uint32_t *counter, uint32_t last) {
#ifdef __NVPTX__
  uint32_t value;
  __asm__ volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                   : "=r"(value)
                   : "l"(counter), "r"(last)
                   : "memory");
  return value;
#else
  return sluice_count_around(counter, last);
#endif
}

// A host thread has no such short sleep, and lets others have its core instead.
SLUICE_INLINE void sluice_pause_for(uint32_t nanoseconds) {
#ifdef __NVPTX__
  __asm__ volatile("nanosleep.u32 %0;" ::"r"(nanoseconds));
#else
  (void)nanoseconds;
  sluice_pause();
#endif
}

#endif
