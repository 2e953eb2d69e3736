// What the scans share. A warp scans a strip, and a lane holds a vector of each of its rows.
#pragma once

#include "device/blocks/strip.h"
#include "device/gpu.h"

// A lane's part of a row.
typedef struct {
  uint64_t at[4];
} sums;

INLINE int lane_items(sum_kind kind) { return (int)sizeof(vector) / sum_size(kind); }

INLINE sums load_sums(const char *items, int slot, sum_kind kind) {
  vector v = ((const vector *)items)[slot];
  sums s;
  for (int i = 0; i < lane_items(kind); i++) s.at[i] = vector_item(v, i, sum_size(kind));
  return s;
}

INLINE void store_sums(char *items, int slot, sums s, sum_kind kind) {
  vector_items v = {.pairs = {s.at[0], s.at[1]}};
  if (sum_size(kind) == 4)
    v.whole = (vector){(uint32_t)s.at[0], (uint32_t)s.at[1], (uint32_t)s.at[2], (uint32_t)s.at[3]};
  ((vector *)items)[slot] = v.whole;
}

// Converts narrow items in place, from the back.
INLINE void widen_strip(char *items, view in, int count, sum_kind kind) {
  enum { ROWS = 4 };
  if (sum_is_float(kind)) in.size = sizeof(float);
  UNROLL(1)
  for (int first = (count - 1) & -(ROWS * WARP); first >= 0; first -= ROWS * WARP) {
    uint64_t bits[ROWS];
    int k = first + this_lane();
    for (int i = 0; i < ROWS; i++)
      bits[i] = load_bits(items + (k + i * WARP) * (int)in.size, in.size);
    sync_warp();
    for (int i = 0; i < ROWS; i++)
      store_bits(items + (k + i * WARP) * sum_size(kind), sum_size(kind),
                 sum_is_float(kind) ? bits_of_double((double)float_from_bits(bits[i]))
                                    : extend(bits[i], in.size, in.is_signed));
  }
  sync_warp();
}

// Shifted to start at 0, the output's range is a mask. A step stays inside it if it carries out of
// the top bit exactly when its item is negative, and sets no bit outside the mask.
INLINE uint64_t overflow_bits(uint64_t from, uint64_t to, view in, view out, int size) {
  uint64_t shift = out.is_signed ? top_bit(out.size) : 0, item = to - from;
  from += shift, to += shift;
  uint64_t carry = (from & item) | ((from | item) & ~to), negative = in.is_signed ? item : 0;
  return (((carry ^ negative) & top_bit(size)) | (to & ~all_bits(out.size))) & all_bits(size);
}
