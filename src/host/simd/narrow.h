// What the sets of 16-byte vectors share. See vector.h.
#pragma once

#include "host/simd/common.h"

INLINE vec load_first_words(const void *from, int32_t count) {
  typedef uint32_t __attribute__((may_alias, aligned(1))) unaligned_word;
  const unaligned_word *words = from;
  return (vec)(vec_u32){count > 0 ? words[0] : 0, count > 1 ? words[1] : 0,
                        count > 2 ? words[2] : 0, count > 3 ? words[3] : 0};
}

INLINE vec_u32 look_up_words(const uint32_t *table, vec_u32 indices) {
  return (vec_u32){table[indices[0]], table[indices[1]], table[indices[2]], table[indices[3]]};
}

INLINE vec load_pieces(const char *from, const uint32_t *starts, int64_t step) {
  (void)step;
  return load_vector(from + starts[0]);
}

// Arm cores see for themselves that whole lines are being written, and do not read them first.
INLINE void stream_vector(void *to, vec v) { store_vector(to, v); }
INLINE void finish_streaming(void) {}
