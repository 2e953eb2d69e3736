// The keys of core/key.h in the form that a GPU computes fastest. On either side of zero a key
// is linear in the item's bits, and multiply-adds have a pipeline of their own.
#pragma once

#include "core/key.h"
#include "device/blocks/strip.h"

typedef struct {
  uint64_t offset, negative_offset;
  int32_t slope, negative_slope; // 1 or -1
} key_line;

static inline key_line line_of(key_map map, int size) {
  uint64_t top = top_bit(size), start = key_of(map, 0, size),
           negative_start = key_of(map, top, size);
  int32_t slope = map.invert & 1 ? -1 : 1, negative_slope = map.flip & 1 ? -slope : slope;
  return (key_line){start, negative_start - top * (uint64_t)negative_slope, slope, negative_slope};
}

INLINE uint64_t line_key(key_line line, uint64_t bits, int size) {
#if GPU_ARCH
  if (size < 8 &&
      !__builtin_constant_p(line.slope)) { // left to itself, the optimiser branches or selects
    uint32_t key;
    __asm__("{ .reg .pred p; setp.lt.s32 p, %1, 0;"
            "mad.lo.s32 %0, %2, %3, %4; @p mad.lo.s32 %0, %2, %5, %6; }"
            : "=&r"(key)
            : "r"((int32_t)sign_extend(bits, size)), "r"((uint32_t)bits), "r"(line.slope),
              "r"((uint32_t)line.offset), "r"(line.negative_slope),
              "r"((uint32_t)line.negative_offset));
    return key & all_bits(size);
  }
#endif
  bool negative = sign_extend(bits, size) < 0;
  return (bits * (uint64_t)(negative ? line.negative_slope : line.slope) +
          (negative ? line.negative_offset : line.offset)) &
         all_bits(size);
}

INLINE uint64_t higher_key(uint64_t a, uint64_t b, int size) {
  return size == 8 ? __builtin_elementwise_max(a, b)
                   : __builtin_elementwise_max((uint32_t)a, (uint32_t)b);
}

INLINE uint64_t lower_key(uint64_t a, uint64_t b, int size) {
  return size == 8 ? __builtin_elementwise_min(a, b)
                   : __builtin_elementwise_min((uint32_t)a, (uint32_t)b);
}

typedef struct {
  key_line line;
  uint64_t last;
  bool negate;
} line_test;

static inline line_test line_test_of(key_test test, int size) {
  return (line_test){line_of(test.map, size), test.last, test.negate};
}

typedef struct {
  key_line line;
  uint64_t ceiling;
} line_ranking;

static inline line_ranking line_ranking_of(key_ranking ranking, int size) {
  return (line_ranking){line_of(ranking.map, size), ranking.ceiling};
}

INLINE uint64_t line_rank(line_ranking ranking, uint64_t bits, int size) {
  return lower_key(line_key(ranking.line, bits, size), ranking.ceiling, size);
}

INLINE uint64_t highest_in_warp(uint64_t key, int size) {
#if GPU_ARCH >= 800
  uint32_t high = size == 8 ? __nvvm_redux_sync_umax((uint32_t)(key >> 32), -1) : 0;
  return (uint64_t)high << 32 |
         __nvvm_redux_sync_umax(size < 8 || key >> 32 == high ? (uint32_t)key : 0, -1);
#else
  for (int lane = this_lane(), step = 1; step < WARP; step *= 2)
    key = higher_key(key, shuffle(key, lane ^ step, size), size);
  return key;
#endif
}

INLINE uint64_t lowest_in_warp(uint64_t key, int size) {
  return ~highest_in_warp(~key, size) & all_bits(size == 8 ? 8 : 4);
}

// The bits that any lane has.
INLINE uint64_t bits_in_warp(uint64_t bits) {
#if GPU_ARCH >= 800
  return (uint64_t)(uint32_t)__nvvm_redux_sync_or((int)(bits >> 32), -1) << 32 |
         (uint32_t)__nvvm_redux_sync_or((int)bits, -1);
#else
  for (int lane = this_lane(), step = 1; step < WARP; step *= 2)
    bits |= shuffle(bits, lane ^ step, 8);
  return bits;
#endif
}
