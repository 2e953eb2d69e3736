// The exact accumulator: a fixed-point number in 64-bit limbs. Addends are cut into digits that are
// narrower than the limbs, so nothing is carried until the sum is read, and order cannot matter.
#pragma once

#include "common/exact.h"
#include "host/layout.h"
#include "host/vector.h"

#define range_of_floats PER_SET(range_of_floats)
#define round_limbs PER_SET(round_limbs)

// Some finite numbers are all multiples of 2^bottom, and less than 2^top in magnitude.
typedef struct {
  int bottom, top;
  bool has_specials; // infinities or NaNs came with them
} bit_range;

INLINE bit_range only_zeros(void) { return (bit_range){INT16_MAX, INT16_MIN, false}; }

INLINE bit_range merge_ranges(bit_range a, bit_range b) {
  return (bit_range){(int)min64(a.bottom, b.bottom), (int)max64(a.top, b.top),
                     a.has_specials || b.has_specials};
}

bit_range range_of_floats(const char *items, int64_t count, int size);

// Limb k counts units of 2^(exponent + k · width), and takes digits up to 2^width in magnitude.
typedef struct {
  int exponent, width, count;
} limb_format;

enum {
  WIDEST_DIGIT = 51, // that peel() can cut
  // add_exactly() may add zeros to this many limbs past the last.
  SPARE_LIMBS = 5,
};

// The fewest limbs for the sum of so many numbers.
INLINE limb_format format_for(bit_range range, int64_t addends) {
  int width = (int)min64(WIDEST_DIGIT, __builtin_clzll((uint64_t)addends) - 1);
  if (range.top <= range.bottom) return (limb_format){0, width, 1};
  return (limb_format){range.bottom, width, (range.top - range.bottom + width - 1) / width};
}

INLINE int exponent_of_limb(limb_format format, int limb) {
  return format.exponent + limb * format.width;
}

// Moves a format down, so that its spare bits serve finer numbers as well as larger ones.
INLINE limb_format with_slack_shared(limb_format format, bit_range range) {
  if (range.top <= range.bottom) return format;
  int slack = exponent_of_limb(format, format.count) - range.top;
  format.exponent = (int)max64(format.exponent - slack * 3 / 4, least_exponent(8));
  return format;
}

INLINE bool holds(limb_format format, bit_range range) {
  return range.bottom >= format.exponent && range.top <= exponent_of_limb(format, format.count);
}

// ---- Cutting doubles a vector at a time, from the highest limb down ----

INLINE bool can_peel(limb_format format) {
  return exponent_of_limb(format, format.count - 1) + 53 < exponent_limit(8);
}

// The double whose last bit is a limb's unit, and stays so when a digit is added: 1.5 · 2^52 units.
INLINE uint64_t anchor_of(limb_format format, int limb) {
  return (uint64_t)(exponent_of_limb(format, limb) - least_exponent(8)) * (UINT64_C(1) << 52) +
         (UINT64_C(3) << 51);
}

// Takes the nearest whole number of units out of `rest`, and returns it plus the anchor's bits.
INLINE vec peel(vec_f64 *rest, vec anchor) {
  vec_f64 rounded = *rest + (vec_f64)anchor;
  *rest -= rounded - (vec_f64)anchor;
  return (vec)rounded;
}

INLINE vec_f64 load_doubles(const char *items, int size) {
  return size == 8 ? (vec_f64)load_vector(items) : widen_floats(load_half(items));
}

// ---- One number at a time, for any format ----

// Adds a number that the format holds, of at most `bits` bits, and without a branch.
INLINE void add_exactly(int64_t *limbs, limb_format format, float_parts number, int bits) {
  int64_t sign = number.digits >> 63;
  uint64_t rest = (uint64_t)((number.digits ^ sign) - sign);
  uint64_t mask = (UINT64_C(1) << format.width) - 1;
  int above = rest ? number.exponent - format.exponent : 0;
  rest >>= max64(0, -above);
  uint32_t place = (uint32_t)max64(0, above), width = (uint32_t)format.width;
  limbs += place / width;
  *limbs += ((int64_t)(rest << place % width & mask) ^ sign) - sign;
  rest >>= width - place % width;
  for (int left = bits - 1; left > 0; left -= format.width, rest >>= width)
    *++limbs += ((int64_t)(rest & mask) ^ sign) - sign;
}

// The nearest float of `size` bytes, as common/exact.h rounds.
uint64_t round_limbs(const int64_t *limbs, limb_format format, int size);
