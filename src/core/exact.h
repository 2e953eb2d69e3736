// Exact sums of floats, which is what makes sum and scatter-add independent of order, thread count
// and back end: each is free to add in any exact way, and all round here, once.
#pragma once

#include "core/base.h"
#include <sluice/exact.h>

// The library's short names for what it shares with users' loops.
typedef sluice_float_parts float_parts;
#define least_exponent sluice_least_exponent
#define is_finite sluice_is_finite
#define parts_of sluice_parts_of
#define special_of sluice_special_of
#define SAW_PLUS_INFINITY SLUICE_SAW_PLUS_INFINITY
#define SAW_MINUS_INFINITY SLUICE_SAW_MINUS_INFINITY
#define SAW_NAN SLUICE_SAW_NAN

INLINE int exponent_limit(int size) { return size == 4 ? 128 : 1024; } // floats are below 2^this

INLINE uint64_t special_sum(uint32_t saw, int size) {
  if (saw == SAW_NAN) return canonical_nan(size);
  return infinity_bits(size) | (saw == SAW_MINUS_INFINITY ? top_bit(size) : 0);
}

// The float nearest to digits · 2^exponent, with ties to even. `more` says that non-zero bits lie
// below the digits, whose top bit must then be set.
INLINE uint64_t round_magnitude(uint64_t digits, int exponent, bool more, int size) {
  if (digits == 0) return 0;
  int spare = __builtin_clzll(digits), leading = exponent + 63 - spare;
  if (leading >= exponent_limit(size)) return infinity_bits(size);
  int step = leading - fraction_width(size) > least_exponent(size) ? leading - fraction_width(size)
                                                                   : least_exponent(size);
  int kept = leading + 1 - step;
  if (kept < 0) return 0;
  digits = digits << spare | more;
  uint64_t whole = digits >> 1 >> (63 - kept), rest = digits << kept;
  whole += (rest | (whole & 1)) > top_bit(8);
  return ((uint64_t)(step - least_exponent(size)) << fraction_width(size)) + whole;
}

// Rounds an integer in two's complement, of `count` words from the lowest on and `stride` apart,
// times 2^exponent. Zero is +0.
INLINE uint64_t round_words(const uint32_t *words, int64_t stride, int count, int exponent,
                            int size) {
  uint32_t sign = (uint32_t)((int32_t)words[(count - 1) * stride] >> 31), carry = sign & 1;
  uint32_t previous = 0, earlier = 0, passed = 0; // the magnitude's last two words, and all before
  uint32_t high = 0, middle = 0, low = 0, more = 0;
  int top = 0;
  for (int i = 0; i < count; i++) {
    uint32_t word = (words[i * stride] ^ sign) + carry;
    carry &= word == 0;
    if (word) high = word, middle = previous, low = earlier, more = passed, top = i;
    passed |= earlier, earlier = previous, previous = word;
  }
  if (!high) return 0;
  int spare = __builtin_clz(high);
  uint64_t tail = (uint64_t)low << spare,
           digits = ((uint64_t)high << 32 | middle) << spare | tail >> 32;
  return round_magnitude(digits, exponent + 32 * (top - 1) - spare, more | (uint32_t)tail, size) |
         (sign ? top_bit(size) : 0);
}
