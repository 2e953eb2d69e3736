// AVX-512 as Skylake-SP has it: F, BW, DQ and VL. See vector.h.
#pragma once

#define PER_SET(name) name##_avx512
#define VECTOR_BYTES 64
#include "host/simd/defaults.h"
#include "host/simd/marks.h"

#include <immintrin.h>

INLINE uint64_t greater_bits(vec a, vec b, int size) {
  switch (size) {
  case 1: return _mm512_cmpgt_epi8_mask((__m512i)a, (__m512i)b);
  case 2: return _mm512_cmpgt_epi16_mask((__m512i)a, (__m512i)b);
  case 4: return _mm512_cmpgt_epi32_mask((__m512i)a, (__m512i)b);
  default: return _mm512_cmpgt_epi64_mask((__m512i)a, (__m512i)b);
  }
}

INLINE vec maximum(vec a, vec b, int size) {
  switch (size) {
  case 1: return (vec)_mm512_max_epi8((__m512i)a, (__m512i)b);
  case 2: return (vec)_mm512_max_epi16((__m512i)a, (__m512i)b);
  case 4: return (vec)_mm512_max_epi32((__m512i)a, (__m512i)b);
  default: return (vec)_mm512_max_epi64((__m512i)a, (__m512i)b);
  }
}

INLINE vec lesser_words(vec a, vec b) { return (vec)_mm512_min_epi32((__m512i)a, (__m512i)b); }

// Intel's cores have one port for a maximum of this width, and two for logic.
INLINE vec other_words(vec a, vec b, vec lesser) {
  enum { XOR_OF_THREE = 0x96 };
  return (vec)_mm512_ternarylogic_epi32((__m512i)a, (__m512i)b, (__m512i)lesser, XOR_OF_THREE);
}

INLINE vec ones_where(uint64_t bits, int size) {
  __m512i ones = (__m512i)splat(1, size);
  switch (size) {
  case 1: return (vec)_mm512_maskz_mov_epi8(bits, ones);
  case 2: return (vec)_mm512_maskz_mov_epi16((__mmask32)bits, ones);
  case 4: return (vec)_mm512_maskz_mov_epi32((__mmask16)bits, ones);
  default: return (vec)_mm512_maskz_mov_epi64((__mmask8)bits, ones);
  }
}

// Merges into its source: on Zen 4 and 5 the zeroing form waits for its destination.
INLINE __m512i compress_words(__m512i words, __mmask16 bits) {
  return _mm512_mask_compress_epi32(words, bits, words);
}

INLINE char *append_lanes(char *to, vec v, uint64_t bits, int size) {
  if (size == 8) {
    store_vector(to, (vec)_mm512_mask_compress_epi64((__m512i)v, (__mmask8)bits, (__m512i)v));
    return to + _mm_popcnt_u64((__mmask8)bits) * 8;
  }
  // Narrow lanes are compressed as words, since their own instruction needs VBMI2.
  UNROLLED
  for (int64_t sixteen = 0; sixteen < lanes_of(size) / 16; sixteen++) {
    __mmask16 kept = (__mmask16)(bits >> 16 * sixteen);
    const void *from = (const char *)&v + sixteen * 16 * size;
    if (size == 1) {
      __m512i words = compress_words(_mm512_cvtepu8_epi32(_mm_loadu_si128(from)), kept);
      _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8(words));
    } else if (size == 2) {
      __m512i words = compress_words(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)), kept);
      _mm256_storeu_si256((void *)to, _mm512_cvtepi32_epi16(words));
    } else {
      store_vector(to, (vec)compress_words((__m512i)v, kept));
    }
    to += _mm_popcnt_u64(kept) * size;
  }
  return to;
}

INLINE vec permute_words(vec v, vec_u32 sources) {
  return (vec)_mm512_permutexvar_epi32((__m512i)sources, (__m512i)v);
}

INLINE vec_u32 look_up_words(const uint32_t *table, vec_u32 indices) {
  return (vec_u32)_mm512_i32gather_epi32((__m512i)indices, table, 4);
}

// Lanes of a followed by b.
INLINE vec permute_both(vec a, vec b, vec sources, int size) {
  return (vec)(size == 4 ? _mm512_permutex2var_epi32((__m512i)a, (__m512i)sources, (__m512i)b)
                         : _mm512_permutex2var_epi64((__m512i)a, (__m512i)sources, (__m512i)b));
}

INLINE vec add_float_pairs(vec a, vec b, int size) {
  vec even = lane_numbers(size) << 1;
  vec odd = even | splat(1, size);
  return add_floats(permute_both(a, b, even, size), permute_both(a, b, odd, size), size);
}

INLINE vec load_first_words(const void *from, int32_t count) {
  __mmask16 wanted = _mm512_cmpgt_epi32_mask(_mm512_set1_epi32(count), (__m512i)lane_numbers(4));
  return (vec)_mm512_maskz_loadu_epi32(wanted, from);
}

INLINE vec load_pieces(const char *from, const uint32_t *starts, int64_t step) {
  __m512i v = _mm512_castsi128_si512(_mm_loadu_si128((const void *)(from + starts[0])));
  v = _mm512_inserti32x4(v, _mm_loadu_si128((const void *)(from + starts[step])), 1);
  v = _mm512_inserti32x4(v, _mm_loadu_si128((const void *)(from + starts[2 * step])), 2);
  return (vec)_mm512_inserti32x4(v, _mm_loadu_si128((const void *)(from + starts[3 * step])), 3);
}

enum { REPEATED_BYTES = VECTOR_BYTES };

INLINE vec repeat_record(const char *from, vec cycle) {
  __m512i pieces = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)from));
  return (vec)_mm512_shuffle_epi8(pieces, (__m512i)cycle);
}

INLINE vec interleave(vec a, vec b, int half, int size) {
  __m512i x = (__m512i)a, y = (__m512i)b;
  if (size == 4) return (vec)(half ? _mm512_unpackhi_epi32(x, y) : _mm512_unpacklo_epi32(x, y));
  return (vec)(half ? _mm512_unpackhi_epi64(x, y) : _mm512_unpacklo_epi64(x, y));
}

INLINE void stream_vector(void *to, vec v) { _mm512_stream_si512(to, (__m512i)v); }
INLINE void finish_streaming(void) { _mm_sfence(); }
