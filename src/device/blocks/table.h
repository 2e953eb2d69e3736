// Tables of exact sums that many threads add to at once. Each sum is an accumulator of
// sluice/exact.h, wide enough for every item. Threads keep what they can in registers first.
#pragma once

#include "core/exact.h"
#include "device/blocks/view.h"

typedef enum { ADD_ONES, ADD_INTEGERS, ADD_FLOATS, ADD_DOUBLES } addend;

INLINE bool adds_floats(addend kind) { return kind == ADD_FLOATS || kind == ADD_DOUBLES; }
INLINE int float_size(addend kind) { return kind == ADD_FLOATS ? 4 : 8; }

// The library's short names for what it shares with users' loops.
typedef sluice_digit_range table_range;
typedef sluice_accumulator accumulator;
#define carry_out sluice_carry_out
#define add_at sluice_add_at
#define add_float sluice_add_float

// For `count` items that are multiples of 2^low and below 2^high. However few they are, there is
// room for all three digits that a double may touch.
INLINE table_range range_for(int low, int high, int64_t count) {
  return (table_range){(high - low + bit_length((uint64_t)count | 512) + 2 + 31) / 32, low};
}

// For `count` doubles in that range. Zeros alone have an empty one.
INLINE table_range range_of_doubles(bit_range range, int64_t count) {
  return range_for((int)min64(range.bottom, range.top - fraction_width(8) - 1), range.top, count);
}

static inline addend addend_of(const sluice_array *items) {
  if (!is_wanted(items)) return ADD_ONES;
  return is_integer(items->type)     ? ADD_INTEGERS
         : items->type == SLUICE_F32 ? ADD_FLOATS
                                     : ADD_DOUBLES;
}

enum { FLOAT_DIGITS = 10 }; // enough for 2^41 floats of any size
INLINE table_range whole_float_range(void) {
  return (table_range){FLOAT_DIGITS, least_exponent(4)};
}

// For any items of their type.
static inline table_range whole_range(const sluice_array *items, int64_t count) {
  int size = (int)items->item_size;
  if (items->type == SLUICE_F32) return whole_float_range();
  return is_float(items->type) ? range_for(least_exponent(size), exponent_limit(size), count)
                               : range_for(0, 8 * size, count);
}

INLINE int accumulator_words(table_range range, addend kind) {
  return range.digits + adds_floats(kind);
}

INLINE int64_t high_half(uint64_t bits, bool is_signed) {
  return is_signed ? (int64_t)bits >> 32 : (int64_t)(bits >> 32);
}

// Integers come extended to 64 bits.
INLINE sluice_term term_of(table_range range, uint64_t bits, bool is_signed, addend kind) {
  if (adds_floats(kind))
    return sluice_term_of(range, kind == ADD_FLOATS ? opaque(bits, 4) : bits, float_size(kind));
  return (sluice_term){0, (int32_t)bits, high_half(bits, is_signed) + ((int32_t)bits < 0)};
}

// Adds finite items, each to the accumulator `slots` after the first, with no branch between the
// atomics. An item's last digit overflows too rarely to be worth a test of its own.
INLINE void add_finite(accumulator first, const int *slots, const uint64_t *items, int count,
                       bool is_signed, addend kind) {
  int rounds = kind == ADD_FLOATS ? 2 : 3;
  sluice_term terms[LOADS_IN_FLIGHT];
  int32_t *words[LOADS_IN_FLIGHT], old[LOADS_IN_FLIGHT], overflows = 0;
  UNROLL()
  for (int i = 0, lane = this_lane(); i < count; i++) {
    terms[i] = term_of(first.range, items[i], is_signed, kind);
    // Zeros can go anywhere, and so go where they hold up no other lane.
    bool is_zero = !key_above(items[i], 0, kind == ADD_FLOATS ? 4 : 8);
    words[i] = first.lowest + (is_zero ? lane : terms[i].digit * first.stride + slots[i]);
  }
  UNROLL()
  for (int round = 0; round < rounds; round++) {
    UNROLL()
    for (int i = 0; i < count; i++) {
      sluice_term *t = &terms[i];
      if (round > 0) t->low = carry_out(old[i], t->low) + t->high, t->high = 0;
      int32_t amount = (int32_t)t->low;
      bool counts = adds_floats(kind) || round == 0 || (amount && round < first.range.digits);
      old[i] = counts ? ATOMIC_ADD(words[i] + round * first.stride, amount) : 0;
      int32_t sum = (int32_t)((uint32_t)old[i] + (uint32_t)amount);
      if (round + 1 == rounds) overflows |= (sum ^ old[i]) & (sum ^ amount);
    }
  }
  if (overflows >= 0) return;
  UNROLL()
  for (int i = 0; i < count; i++)
    add_at((accumulator){first.lowest + slots[i], first.stride, first.range},
           term_of(first.range, items[i], is_signed, kind).digit + rounds,
           carry_out(old[i], (int32_t)terms[i].low));
}

// ---- A thread's partial sum ----

typedef struct {
  double high, low;            // floats: their exact sum. `low` is for doubles alone
  int64_t low_half, high_half; // integers, for up to 2^31 of them
} partial;

// False if the sum is no longer exact or finite.
INLINE bool add_to_partial(partial *p, uint64_t bits, bool is_signed, addend kind) {
  switch (kind) {
  case ADD_FLOATS: return sluice_add_rounded(&p->high, (double)float_from_bits(bits)) == 0;
  case ADD_DOUBLES: return sluice_add_to_pair(&p->high, &p->low, double_from_bits(bits)) == 0;
  default: p->low_half += (uint32_t)bits, p->high_half += high_half(bits, is_signed); return true;
  }
}

INLINE void flush_partial(accumulator c, partial *p, addend kind) {
  if (adds_floats(kind)) add_float(c, bits_of_double(p->high), 8);
  if (kind == ADD_DOUBLES) add_float(c, bits_of_double(p->low), 8);
  if (!adds_floats(kind)) add_at(c, 0, p->low_half), add_at(c, 1, p->high_half);
  *p = (partial){0};
}

// ---- Reading a finished accumulator ----

// Whether the head of a sum has all the bits that a float of `size` bytes can need, and to spare.
INLINE bool is_long_enough(int128 head, int size) {
  return size == 4 ? (uint64_t)head + (1 << 29) >= 1 << 30 : (uint64_t)(head >> 64) + 2 >= 4;
}

// The sum as a float of `size` bytes, given that only the digits from `first` to `last` may not be
// zero. Past its head, only the sign of the next digit matters. Leaves the accumulator zero.
INLINE uint64_t take_float(accumulator c, int first, int last, int size) {
  int128 head = 0;
  int32_t next = 0;
  int lowest = 0;
  for (int digit = last; digit >= first; digit--) {
    int32_t word = c.lowest[digit * c.stride];
    c.lowest[digit * c.stride] = 0;
    if (!is_long_enough(head, size))
      head = head * ((int64_t)1 << 32) + word, lowest = digit;
    else if (!next)
      next = word;
  }
  int32_t *saw = c.lowest + c.range.digits * c.stride;
  uint32_t specials = (uint32_t)*saw;
  if (specials) {
    *saw = 0;
    return special_sum(specials, size);
  }
  head = 2 * head + (next > 0) - (next < 0);
  bool negative = size == 4 ? (int64_t)head < 0 : head < 0;
  head = negative ? -head : head;
  uint64_t high = size == 4 ? 0 : (uint64_t)(head >> 64), low = (uint64_t)head;
  int excess = bit_length(high);
  bool more = excess && low << (64 - excess);
  return round_magnitude((uint64_t)(head >> excess), c.range.exponent + 32 * lowest + excess - 1,
                         more, size) |
         (negative ? top_bit(size) : 0);
}

// Leaves the accumulator zero.
INLINE int128 take_integer(accumulator c) {
  int128 sum = 0;
  for (int digit = c.range.digits - 1; digit >= 0; digit--) {
    sum = sum * ((int64_t)1 << 32) + c.lowest[digit * c.stride];
    c.lowest[digit * c.stride] = 0;
  }
  return sum;
}

// Leaves the accumulator zero.
INLINE void export_accumulator(accumulator c, addend kind, int64_t *limbs, limb_format format) {
  for (int word = 0; word < accumulator_words(c.range, kind); word++) {
    int32_t taken = c.lowest[word * c.stride];
    c.lowest[word * c.stride] = 0;
    if (word < c.range.digits)
      export_digit(limbs, format, taken, c.range.exponent + 32 * word);
    else
      export_specials(limbs, format, (uint32_t)taken);
  }
}
