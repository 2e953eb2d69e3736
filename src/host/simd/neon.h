// NEON, as every 64-bit Arm processor has it. See vector.h.
#pragma once

#define PER_SET(name) name##_neon
#define VECTOR_BYTES 16
#define MARKS_IN_VECTORS
#include "host/simd/marks.h"
#include "host/simd/narrow.h"
#include "host/simd/positions.h"

#include <arm_neon.h>

// Bit i of lane i. Bytes start again at the ninth.
INLINE vec lane_weights(int size) {
  switch (size) {
  case 1: return splat(0x8040201008040201, 8);
  case 2: return (vec)(vec_u16){1, 2, 4, 8, 16, 32, 64, 128};
  case 4: return (vec)(vec_u32){1, 2, 4, 8};
  default: return (vec){1, 2};
  }
}

// Byte i is byte sources[i] of v.
INLINE vec permute_bytes(vec v, vec sources) {
  return (vec)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)sources);
}

enum { REPEATED_BYTES = VECTOR_BYTES };

INLINE vec repeat_record(const char *from, vec cycle) {
  return permute_bytes(load_vector(from), cycle);
}

INLINE vec interleave(vec a, vec b, int half, int size) {
  if (size == 8) return (vec){a[half], b[half]};
  uint32x4_t x = (uint32x4_t)a, y = (uint32x4_t)b;
  return (vec)(half ? vzip2q_u32(x, y) : vzip1q_u32(x, y));
}

INLINE uint64_t greater_bits(vec a, vec b, int size) {
  vec weights = greater(a, b, size) & lane_weights(size);
  uint8x16_t bytes = (uint8x16_t)weights;
  switch (size) {
  case 1: return vaddvq_u16((uint16x8_t)vzip1q_u8(bytes, vextq_u8(bytes, bytes, 8)));
  case 2: return vaddvq_u16((uint16x8_t)weights);
  case 4: return vaddvq_u32((uint32x4_t)weights);
  default: return vaddvq_u64((uint64x2_t)weights);
  }
}

INLINE vec narrow_masks(const vec *masks, int size) {
  uint8x16_t parts[8];
  UNROLLED
  for (int64_t i = 0; i < size; i++) parts[i] = (uint8x16_t)masks[i];
  UNROLLED
  for (int level = 1; level <= __builtin_ctz((unsigned)size); level++) {
    UNROLLED
    for (int64_t i = 0; i < size >> level; i++)
      parts[i] = vuzp1q_u8(parts[2 * i], parts[2 * i + 1]);
  }
  return (vec)parts[0];
}

INLINE uint64_t marked_bits(const word_marks *marks, int size) {
  uint8x16_t weights[4];
  UNROLLED
  for (int64_t i = 0; i < 4; i++)
    weights[i] = (uint8x16_t)(narrow_masks(marks->masks + i * size, size) & lane_weights(1));
  uint8x16_t fours =
      vpaddq_u8(vpaddq_u8(weights[0], weights[1]), vpaddq_u8(weights[2], weights[3]));
  return ((vec)vpaddq_u8(fours, fours))[0];
}

INLINE vec maximum(vec a, vec b, int size) {
  switch (size) {
  case 1: return (vec)vmaxq_s8((int8x16_t)a, (int8x16_t)b);
  case 2: return (vec)vmaxq_s16((int16x8_t)a, (int16x8_t)b);
  case 4: return (vec)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
  default: return blend(greater(a, b, 8), a, b);
  }
}

INLINE vec lesser_words(vec a, vec b) { return (vec)vminq_s32((int32x4_t)a, (int32x4_t)b); }

INLINE vec other_words(vec a, vec b, vec lesser) {
  (void)lesser;
  return maximum(a, b, 4);
}

INLINE vec ones_where(uint64_t bits, int size) {
  return greater(splat(bits, size) & lane_weights(size), (vec){0}, size) & splat(1, size);
}

// Entry m is the number of m's set bits. The instruction for that works only in vectors.
#define COUNTS_2(n) (n), (n) + 1, (n) + 1, (n) + 2
#define COUNTS_4(n) COUNTS_2(n), COUNTS_2((n) + 1), COUNTS_2((n) + 1), COUNTS_2((n) + 2)
#define COUNTS_6(n) COUNTS_4(n), COUNTS_4((n) + 1), COUNTS_4((n) + 1), COUNTS_4((n) + 2)

INLINE int64_t count_of_bits(uint64_t byte) {
  static const uint8_t counts[256] = {COUNTS_6(0), COUNTS_6(1), COUNTS_6(1), COUNTS_6(2)};
  return counts[byte];
}

// The byte sources that bring the chosen lanes, of 2, 4 or 8 bytes, to the front.
INLINE vec packing_order(uint64_t chosen, int size) {
  enum { A = 0x03020100, B = 0x07060504, C = 0x0B0A0908, D = 0x0F0E0D0C }; // each word's bytes
  static const vec_u32 pairs[] = {{0}, {A, B}, {C, D}, {A, B, C, D}};
  static const vec_u32 words[] = {
      {0}, {A},    {B},    {A, B},    {C},    {A, C},    {B, C},    {A, B, C},
      {D}, {A, D}, {B, D}, {A, B, D}, {C, D}, {A, C, D}, {B, C, D}, {A, B, C, D},
  };
  if (size > 2) return (vec)(size == 4 ? words : pairs)[chosen];
  return (vec)((vec_u16)vmovl_u8(vld1_u8(positions_of_bits(chosen))) * 0x0202 + 0x0100);
}

INLINE char *append_lanes(char *to, vec v, uint64_t bits, int size) {
  if (size > 1) {
    uint64_t chosen = bits & ((1U << lanes_of(size)) - 1);
    store_vector(to, permute_bytes(v, packing_order(chosen, size)));
    return to + count_of_bits(chosen) * size;
  }
  UNROLLED
  for (int half = 0; half < 2; half++) {
    uint64_t chosen = bits >> 8 * half & 0xFF;
    uint8x8_t sources = vld1_u8(positions_of_bits(chosen)) + vdup_n_u8((uint8_t)(8 * half));
    vst1_u8((uint8_t *)to, vqtbl1_u8((uint8x16_t)v, sources));
    to += count_of_bits(chosen);
  }
  return to;
}

INLINE vec permute_words(vec v, vec_u32 sources) {
  return permute_bytes(v, (vec)(sources * 0x04040404 + 0x03020100));
}

INLINE vec add_float_pairs(vec a, vec b, int size) {
  return size == 4 ? (vec)vpaddq_f32((float32x4_t)a, (float32x4_t)b)
                   : (vec)vpaddq_f64((float64x2_t)a, (float64x2_t)b);
}

// GCC converts its own vectors a lane at a time.
INLINE vec widen_words(half_i32 v) { return (vec)vmovl_s32((int32x2_t)v); }
INLINE vec_f64 widen_floats(half_i32 v) { return (vec_f64)vcvt_f64_f32((float32x2_t)v); }
