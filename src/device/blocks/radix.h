// The stable radix sort that serves sort, bin, large top-k and large scatter-add.
#pragma once

#include "device/gpu.h"

enum { DIGIT_BITS = 8, DIGIT_VALUES = 1 << DIGIT_BITS, MOST_DIGITS = 64 / DIGIT_BITS };

// Orders `keys` by bits low_bit to end_bit - 1 of their ranks.
typedef struct {
  sluice_array keys;
  key_ranking order;
  bool descending;
  bool in_place; // so there have to be two passes at least, and two digits
  int low_bit, end_bit;
  uint64_t highest;    // the highest rank that is valid
  const bool *is_done; // or null. If an earlier launch sets it, radix_sort() does nothing
} radix_plan;

static inline radix_plan plan_sort(sluice_array keys, key_ranking order) {
  return (radix_plan){keys, order, .end_bit = 8 * (int)keys.item_size, .highest = UINT64_MAX};
}

// For indices of `count` things. If they skip "none", that goes last, and its payload nowhere.
static inline radix_plan plan_index_sort(sluice_array indices, int64_t count) {
  uint64_t highest = index_limit(&indices, count) - 1;
  return (radix_plan){indices, index_order(&indices),
                      .end_bit = bit_length((highest + indices.skips_none) | 1),
                      .highest = highest};
}

// The digits are as few and then as narrow as can be: narrow ones write longer runs.
static inline int digit_count(const radix_plan *plan) {
  return (int)ceil_div(plan->end_bit - plan->low_bit, DIGIT_BITS);
}
static inline int digit_width(const radix_plan *plan) {
  return (int)ceil_div(plan->end_bit - plan->low_bit, digit_count(plan));
}

INLINE uint32_t bits_from(uint64_t rank, int shift, int size) {
  return size == 8 ? (uint32_t)(rank >> (shift & 63)) : (uint32_t)rank >> (shift & 31);
}

// The lanes that have this lane's digit. The instruction for this is slower.
INLINE uint32_t match_digit(uint32_t digit) {
  uint32_t lanes = UINT32_MAX;
  UNROLL()
  for (int bit = 0; bit < DIGIT_BITS; bit++) {
#if GPU_ARCH
    uint32_t alike;
    __asm__ volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
                     "vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }"
                     : "=r"(alike)
                     : "r"(digit), "r"(1 << bit));
    lanes &= alike;
#else
    lanes &= ballot(digit >> bit & 1) ^ ((digit >> bit & 1) - 1);
#endif
  }
  return lanes;
}

// A counting sort by a team has a table for each warp: first its counts of each value of the digit,
// and then its next place for that value.
typedef uint32_t digit_table[DIGIT_VALUES];

INLINE void clear_digit_table(digit_table counts) {
  int lane = this_lane();
  UNROLL()
  for (int value = 0; value < DIGIT_VALUES; value += WARP) counts[value + lane] = 0;
}

INLINE uint32_t count_of_value(digit_table *tables, int value) {
  uint32_t count = 0;
  for (int warp = 0; warp < TEAM_WARPS; warp++) count += tables[warp][value];
  return count;
}

INLINE void counts_to_places(digit_table *tables, int value, uint32_t place) {
  UNROLL(4)
  for (int warp = 0; warp < TEAM_WARPS; warp++) {
    uint32_t count = tables[warp][value];
    tables[warp][value] = place;
    place += count;
  }
}

// The place of this lane's item, among those of a row whose `peers` have the same digit. The warp
// has to meet before its next row.
INLINE uint32_t take_place(digit_table places, uint32_t digit, uint32_t peers, uint32_t own_bit) {
  uint32_t place = places[digit] + (uint32_t)count_bits(peers & (own_bit - 1));
  sync_warp();
  if ((peers & -own_bit) == own_bit) places[digit] = place + 1; // the last of its peers
  return place;
}

// What the survey leaves for the passes.
typedef struct {
  uint32_t needed; // a bit for each digit that takes a pass. One on which all keys agree does not
  bool is_diverse; // some digit has many values
  int64_t dropped; // keys that are "none"
  int64_t starts[MOST_DIGITS][DIGIT_VALUES];
} radix_schedule;

// Counts the digits. Stops the call with SLUICE_BAD_ELEMENT if a rank is not valid.
const radix_schedule *radix_survey(gpu *, const radix_plan *);

// What moves with the keys: items of a word each, or if only `to` is wanted the keys' positions.
typedef struct {
  sluice_array from, to;
} payload;

// Gives positions the type in which they travel, as a `from` that has no data.
static inline payload with_positions(payload load, int64_t count) {
  if (load.to.count == 0) {
    load.from = SLUICE_NONE;
  } else if (!is_wanted(&load.from)) {
    load.from = index_type(count - 1 + load.to.base);
    load.from.base = load.to.base;
  }
  return load;
}

// The survey and the passes. Each output gets as many as its count.
void radix_sort(gpu *, const radix_plan *, sluice_array sorted_keys, payload);

// The same, or for a few keys one launch that does as much.
void sort_by_plan(gpu *, const radix_plan *, sluice_array sorted_keys, payload);
