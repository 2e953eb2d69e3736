// 16-byte vectors in the compiler's own terms, for any processor. See vector.h.
#pragma once

#define PER_SET(name) name##_portable
#define VECTOR_BYTES 16
#include "host/simd/defaults.h"
#include "host/simd/marks.h"
#include "host/simd/narrow.h"

// Bit i of lane i, for the lanes of one 64-bit word.
INLINE uint64_t lane_weights(int size) {
  return size == 1   ? 0x8040201008040201
         : size == 2 ? 0x0008000400020001
         : size == 4 ? 0x0000000200000001
                     : 1;
}

INLINE uint64_t greater_bits(vec a, vec b, int size) {
  vec weights = greater(a, b, size) & lane_weights(size);
  // The multiplication sums a word's lanes into its last.
  uint64_t ones = UINT64_MAX / all_bits(size);
  int last_lane = 64 - 8 * size;
  return (weights[0] * ones >> last_lane) | (weights[1] * ones >> last_lane) << (8 / size);
}

INLINE vec maximum(vec a, vec b, int size) { return blend(greater(a, b, size), a, b); }

INLINE vec lesser_words(vec a, vec b) { return blend(greater(a, b, 4), b, a); }

INLINE vec other_words(vec a, vec b, vec lesser) { return a ^ b ^ lesser; }

INLINE vec ones_where(uint64_t bits, int size) {
  uint64_t ones = UINT64_MAX / all_bits(size);
  vec halves = {(bits & 0xFF) * ones, (bits >> (8 / size) & 0xFF) * ones};
  vec weights = halves & lane_weights(size);
  return add(weights, splat(top_bit(size) - 1, size), size) >> (8 * size - 1) & ones;
}

INLINE char *append_lanes(char *to, vec v, uint64_t bits, int size) {
  UNROLLED
  for (int64_t lane = 0; lane < lanes_of(size); lane++) {
    uint64_t item = lane_at(v, lane, size);
    memcpy(to, &item, (size_t)size);
    to += (int64_t)(bits >> lane & 1) * size;
  }
  return to;
}

INLINE vec permute_words(vec v, vec_u32 sources) {
  vec_u32 words = (vec_u32)v;
  return (vec)(vec_u32){words[sources[0]], words[sources[1]], words[sources[2]], words[sources[3]]};
}

INLINE vec add_float_pairs(vec a, vec b, int size) {
  if (size == 8) return add_floats((vec){a[0], b[0]}, (vec){a[1], b[1]}, 8);
  vec_f32 x = (vec_f32)a;
  vec_f32 y = (vec_f32)b;
  return (vec)((vec_f32){x[0], x[2], y[0], y[2]} + (vec_f32){x[1], x[3], y[1], y[3]});
}

enum { REPEATED_BYTES = 0 }; // moving bytes one by one would cost more than the copies save

INLINE vec repeat_record(const char *from, vec cycle) {
  (void)cycle;
  return load_vector(from);
}

INLINE vec interleave(vec a, vec b, int half, int size) {
  if (size == 8) return (vec){a[half], b[half]};
  vec_u32 x = (vec_u32)a, y = (vec_u32)b;
  return (vec)(vec_u32){x[2 * half], y[2 * half], x[2 * half + 1], y[2 * half + 1]};
}
