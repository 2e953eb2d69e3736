// What every set but NEON does in the same way. See vector.h.
#pragma once

#include "host/vector/common.h"

INLINE uint64_t greater_bits(vec a, vec b, int size);

// Collects the comparisons of 64 lanes, starting from {0}.
typedef struct {
  uint64_t bits;
} word_marks;

// Marks lane `first` + i if lane i of a is greater than b's. `first` is a constant, and rises by
// whole vectors.
INLINE void mark_greater(word_marks *marks, int64_t first, vec a, vec b, int size) {
  marks->bits |= greater_bits(a, b, size) << first;
}

INLINE uint64_t marked_bits(const word_marks *marks, int size) {
  (void)size;
  return marks->bits;
}

INLINE vec widen_words(half_i32 v) { return (vec) __builtin_convertvector(v, vec_i64); }
INLINE vec_f64 widen_floats(half_i32 v) { return __builtin_convertvector((half_f32)v, vec_f64); }
