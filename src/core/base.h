// Small things that every part of the library uses.
#pragma once

#include <sluice/exact.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// For functions that take an item width and rely on it being a constant at each use.
#define INLINE static inline __attribute__((always_inline))

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

INLINE int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t ceil_div(int64_t n, int64_t unit) { return n / unit + (n % unit > 0); }
INLINE int64_t round_up(int64_t n, int64_t unit) { return ceil_div(n, unit) * unit; }
INLINE int bit_length(uint64_t n) { return n ? 64 - __builtin_clzll(n) : 0; }

// Holds any integer item, and the sum of any array of them.
__extension__ typedef __int128 int128;

// Items of 1, 2, 4 or 8 bytes travel as their bits, zero-extended to 64.
// NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): only a type that the front refuses has size 0
INLINE int spare_bits(int64_t size) { return (int)(-8 * size & 63); }
INLINE uint64_t all_bits(int64_t size) { return UINT64_MAX >> spare_bits(size); }
INLINE uint64_t top_bit(int64_t size) { return (uint64_t)1 << 63 >> spare_bits(size); }
INLINE int64_t sign_extend(uint64_t bits, int64_t size) {
  return (int64_t)(bits << spare_bits(size)) >> spare_bits(size);
}

typedef uint16_t __attribute__((may_alias)) any16;
typedef uint32_t __attribute__((may_alias)) any32;
typedef uint64_t __attribute__((may_alias)) any64;

INLINE uint64_t load_bits(const void *from, int64_t size) {
  switch (size) {
  case 1: return *(const uint8_t *)from;
  case 2: return *(const any16 *)from;
  case 4: return *(const any32 *)from;
  default: return *(const any64 *)from;
  }
}

INLINE void store_bits(void *to, int64_t size, uint64_t bits) {
  switch (size) {
  case 1: *(uint8_t *)to = (uint8_t)bits; break;
  case 2: *(any16 *)to = (uint16_t)bits; break;
  case 4: *(any32 *)to = (uint32_t)bits; break;
  default: *(any64 *)to = bits; break;
  }
}

typedef union {
  uint32_t bits;
  float value;
} float_pun;

typedef union {
  uint64_t bits;
  double value;
} double_pun;

INLINE float float_from_bits(uint64_t bits) { return (float_pun){.bits = (uint32_t)bits}.value; }
INLINE double double_from_bits(uint64_t bits) { return (double_pun){.bits = bits}.value; }
INLINE uint32_t bits_of_float(float value) { return (float_pun){.value = value}.bits; }
#define bits_of_double sluice_bits_of_double

// The layout of a float of `size` bytes. Every NaN that Sluice computes is the canonical one.
#define fraction_width sluice_fraction_width
#define infinity_bits sluice_infinity_bits
INLINE uint64_t canonical_nan(int64_t size) { return size == 4 ? 0x7FC00000 : 0x7FF8000000000000; }
INLINE uint64_t canonical_float(uint64_t bits, int64_t size) {
  return (bits & (top_bit(size) - 1)) > infinity_bits(size) ? canonical_nan(size) : bits;
}
