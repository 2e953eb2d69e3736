// Adding floats with no rounding: in two doubles while those hold the sum, and else as integers in
// an accumulator that many threads share.
//
// The library's sums and loop.h both stand on this. It is not a stable interface.
#ifndef SLUICE_EXACT_H
#define SLUICE_EXACT_H

#include <sluice/inline.h>
#include <stdbool.h>
#include <stdint.h>

// ---- The bits of a float of `size` bytes ----

SLUICE_INLINE int sluice_fraction_width(int64_t size) { return size == 4 ? 23 : 52; }
SLUICE_INLINE int sluice_least_exponent(int size) { return size == 4 ? -149 : -1074; }
SLUICE_INLINE uint64_t sluice_sign_bit(int size) { return UINT64_C(1) << (size == 4 ? 31 : 63); }
SLUICE_INLINE uint64_t sluice_infinity_bits(int64_t size) {
  return size == 4 ? 0x7F800000 : 0x7FF0000000000000;
}

SLUICE_INLINE uint64_t sluice_bits_of_double(double value) {
  uint64_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

SLUICE_INLINE bool sluice_is_finite(uint64_t bits, int size) {
  return (bits & sluice_infinity_bits(size)) != sluice_infinity_bits(size);
}

// A finite float is digits · 2^exponent.
typedef struct {
  int64_t digits; // signed
  int exponent;
} sluice_float_parts;

SLUICE_INLINE sluice_float_parts sluice_parts_of(uint64_t bits, int size) {
  uint64_t magnitude = bits & (sluice_sign_bit(size) - 1);
  int scale = (int)(magnitude >> sluice_fraction_width(size));
  scale -= scale > 0;
  int64_t digits = (int64_t)(magnitude - ((uint64_t)scale << sluice_fraction_width(size)));
  sluice_float_parts parts = {bits & sluice_sign_bit(size) ? -digits : digits,
                              scale + sluice_least_exponent(size)};
  return parts;
}

// Items that are not finite are noted apart, as these bits, and then decide the sum.
enum { SLUICE_SAW_PLUS_INFINITY = 1, SLUICE_SAW_MINUS_INFINITY = 2, SLUICE_SAW_NAN = 3 };

SLUICE_INLINE uint32_t sluice_special_of(uint64_t bits, int size) {
  if ((bits & (sluice_sign_bit(size) - 1)) != sluice_infinity_bits(size)) return SLUICE_SAW_NAN;
  return bits & sluice_sign_bit(size) ? SLUICE_SAW_MINUS_INFINITY : SLUICE_SAW_PLUS_INFINITY;
}

// ---- A thread's partial sum ----

// In a user's kernel, the compiler might fuse a plain addition with the product before it, or under
// -ffast-math reorder it. An instruction that names its rounding is safe from both.
SLUICE_INLINE double sluice_plus(double a, double b) {
#ifdef __NVPTX__
  return __nvvm_add_rn_d(a, b);
#else
  return a + b;
#endif
}

// Knuth's TwoSum: adds to *sum, and returns what rounding left out, or NaN if that is not finite.
SLUICE_INLINE double sluice_add_rounded(double *sum, double item) {
  double before = *sum, after = sluice_plus(before, item), taken = sluice_plus(after, -before);
  *sum = after;
  return sluice_plus(sluice_plus(before, sluice_plus(taken, -after)), sluice_plus(item, -taken));
}

// Adds to the sum of *high and *low, and returns 0 if that is still exact and finite.
SLUICE_INLINE double sluice_add_to_pair(double *high, double *low, double item) {
  return sluice_add_rounded(low, sluice_add_rounded(high, item));
}

// ---- An accumulator of signed 32-bit digits, which takes an item in two or three atomic adds ----

typedef struct {
  int digits;
  int exponent; // of the lowest digit
} sluice_digit_range;

// Enough for 2^64 doubles of any size.
enum { SLUICE_DOUBLE_DIGITS = (1074 + 1024 + 64) / 32 + 1 };

// For floats it has one more word after its digits, for the SLUICE_SAW_ bits.
typedef struct {
  int32_t *lowest;
  int stride;
  sluice_digit_range range;
} sluice_accumulator;

SLUICE_INLINE int64_t sluice_carry_out(int32_t old, int64_t amount) {
  return (amount + old - (int32_t)((uint32_t)old + (uint32_t)amount)) >> 32;
}

// What a digit cannot hold goes on to the next. Digits are signed, so that this is rare.
SLUICE_INLINE void sluice_add_at(sluice_accumulator c, int digit, int64_t amount) {
  for (; amount && digit < c.range.digits; digit++) {
    int32_t old =
        __atomic_fetch_add(c.lowest + digit * c.stride, (int32_t)amount, __ATOMIC_RELAXED);
    amount = sluice_carry_out(old, amount);
  }
}

// A finite item as (low + high · 2^32) units of a digit.
typedef struct {
  int digit;
  int64_t low, high;
} sluice_term;

SLUICE_INLINE sluice_term sluice_term_of(sluice_digit_range range, uint64_t bits, int size) {
  sluice_float_parts parts = sluice_parts_of(bits, size);
  int place = parts.exponent - range.exponent;
  if (size == 8 && place < 0) // only zeros lie below the range
    parts.digits >>= -place < 63 ? -place : 63, place = 0;
  int64_t low = (int32_t)parts.digits, unit = INT64_C(1) << (place & 31);
  sluice_term term = {place >> 5, low * unit, size == 4 ? 0 : ((parts.digits - low) >> 32) * unit};
  return term;
}

SLUICE_INLINE void sluice_add_float(sluice_accumulator c, uint64_t bits, int size) {
  if (!sluice_is_finite(bits, size)) {
    __atomic_fetch_or(c.lowest + c.range.digits * c.stride, (int32_t)sluice_special_of(bits, size),
                      __ATOMIC_RELAXED);
    return;
  }
  sluice_term term = sluice_term_of(c.range, bits, size);
  sluice_add_at(c, term.digit, term.low);
  sluice_add_at(c, term.digit + 1, term.high);
}

#endif
