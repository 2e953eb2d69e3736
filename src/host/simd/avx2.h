// AVX2, with BMI and POPCNT. See vector.h.
#pragma once

#define PER_SET(name) name##_avx2
#define VECTOR_BYTES 32
#define MARKS_IN_VECTORS
#include "host/simd/defaults.h"
#include "host/simd/marks.h"
#include "host/simd/positions.h"

#include <immintrin.h>

INLINE uint64_t greater_bits(vec a, vec b, int size) {
  __m256i mask = (__m256i)greater(a, b, size);
  switch (size) {
  case 1: return (uint32_t)_mm256_movemask_epi8(mask);
  case 2:
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(mask), _mm256_extracti128_si256(mask, 1)));
  case 4: return (uint32_t)_mm256_movemask_ps((__m256)mask);
  default: return (uint32_t)_mm256_movemask_pd((__m256d)mask);
  }
}

// Packing keeps the two halves of a vector apart, so they are shuffled together at the end.
INLINE vec narrow_masks(const vec *masks, int size) {
  __m256i parts[8];
  UNROLLED
  for (int64_t i = 0; i < size; i++) parts[i] = (__m256i)masks[i];
  UNROLLED
  for (int level = 1; level <= __builtin_ctz((unsigned)size); level++) {
    UNROLLED
    for (int64_t i = 0; i < size >> level; i++)
      parts[i] = _mm256_packs_epi16(parts[2 * i], parts[2 * i + 1]);
  }
  if (size == 1) return (vec)parts[0];
  if (size == 4)
    return (vec)_mm256_permutevar8x32_epi32(parts[0], _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  __m256i quarters = _mm256_permute4x64_epi64(parts[0], _MM_SHUFFLE(3, 1, 2, 0));
  if (size == 2) return (vec)quarters;
  return (vec)_mm256_unpacklo_epi16(quarters, _mm256_unpackhi_epi64(quarters, quarters));
}

INLINE uint64_t marked_bits(const word_marks *marks, int size) {
  uint32_t low = (uint32_t)_mm256_movemask_epi8((__m256i)narrow_masks(marks->masks, size));
  uint32_t high = (uint32_t)_mm256_movemask_epi8((__m256i)narrow_masks(marks->masks + size, size));
  return low | (uint64_t)high << 32;
}

INLINE vec maximum(vec a, vec b, int size) {
  switch (size) {
  case 1: return (vec)_mm256_max_epi8((__m256i)a, (__m256i)b);
  case 2: return (vec)_mm256_max_epi16((__m256i)a, (__m256i)b);
  case 4: return (vec)_mm256_max_epi32((__m256i)a, (__m256i)b);
  default: return blend(greater(a, b, 8), a, b);
  }
}

INLINE vec lesser_words(vec a, vec b) { return (vec)_mm256_min_epi32((__m256i)a, (__m256i)b); }

INLINE vec other_words(vec a, vec b, vec lesser) {
  (void)lesser;
  return maximum(a, b, 4);
}

INLINE vec ones_where(uint64_t bits, int size) {
  if (size == 2) {
    const vec weights = 0x0008000400020001 << (vec){0, 4, 8, 12};
    return (vec)_mm256_min_epu16((__m256i)(splat(bits, 2) & weights), (__m256i)splat(1, 2));
  }
  if (size == 4) return (vec)((vec_u32)splat(bits, 4) >> (vec_u32)lane_numbers(4) & 1);
  return splat(bits, 8) >> lane_numbers(8) & 1;
}

INLINE __m128i set_positions(uint64_t byte) { return _mm_loadl_epi64(positions_of_bits(byte)); }

// Position p becomes 2p and 2p + 1, the halves of lane p.
INLINE __m128i positions_of_halves(uint64_t byte) {
  __m128i doubled = _mm_slli_epi16(set_positions(byte), 1);
  return _mm_unpacklo_epi8(doubled, _mm_or_si128(doubled, _mm_set1_epi8(1)));
}

INLINE char *append_lanes(char *to, vec v, uint64_t bits, int size) {
  if (size >= 4) {
    bits &= size == 4 ? 0xFF : 0xF;
    __m128i words = size == 4 ? set_positions(bits) : positions_of_halves(bits);
    store_vector(to, (vec)_mm256_permutevar8x32_epi32((__m256i)v, _mm256_cvtepu8_epi32(words)));
    return to + _mm_popcnt_u64(bits) * size;
  }
  UNROLLED
  for (int64_t eight = 0; eight < lanes_of(size) / 8; eight++) {
    uint64_t byte = bits >> 8 * eight & 0xFF;
    __m128i items = _mm_setzero_si128();
    memcpy(&items, (const char *)&v + eight * 8 * size, 8 * (size_t)size);
    items = _mm_shuffle_epi8(items, size == 1 ? set_positions(byte) : positions_of_halves(byte));
    memcpy(to, &items, 8 * (size_t)size);
    to += _mm_popcnt_u64(byte) * size;
  }
  return to;
}

INLINE vec permute_words(vec v, vec_u32 sources) {
  // Shown constant sources, Clang picks shuffles with a false dependency that chains iterations.
  __asm__("" : "+x"(sources));
  return (vec)_mm256_permutevar8x32_epi32((__m256i)v, (__m256i)sources);
}

INLINE vec_u32 look_up_words(const uint32_t *table, vec_u32 indices) {
  return (vec_u32)_mm256_i32gather_epi32((const int *)table, (__m256i)indices, 4);
}

INLINE vec add_float_pairs(vec a, vec b, int size) {
  __m256d interleaved = size == 4 ? (__m256d)_mm256_hadd_ps((__m256)a, (__m256)b)
                                  : _mm256_hadd_pd((__m256d)a, (__m256d)b);
  return (vec)_mm256_permute4x64_pd(interleaved, _MM_SHUFFLE(3, 1, 2, 0));
}

INLINE vec load_first_words(const void *from, int32_t count) {
  vec wanted = greater(splat((uint32_t)count, 4), lane_numbers(4), 4);
  return (vec)_mm256_maskload_epi32(from, (__m256i)wanted);
}

INLINE vec load_pieces(const char *from, const uint32_t *starts, int64_t step) {
  return (vec)_mm256_loadu2_m128i((const void *)(from + starts[step]),
                                  (const void *)(from + starts[0]));
}

enum { REPEATED_BYTES = VECTOR_BYTES };

INLINE vec repeat_record(const char *from, vec cycle) {
  __m256i pieces = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)from));
  return (vec)_mm256_shuffle_epi8(pieces, (__m256i)cycle);
}

INLINE vec interleave(vec a, vec b, int half, int size) {
  __m256i x = (__m256i)a, y = (__m256i)b;
  if (size == 4) return (vec)(half ? _mm256_unpackhi_epi32(x, y) : _mm256_unpacklo_epi32(x, y));
  return (vec)(half ? _mm256_unpackhi_epi64(x, y) : _mm256_unpacklo_epi64(x, y));
}

INLINE void stream_vector(void *to, vec v) { _mm256_stream_si256(to, (__m256i)v); }
INLINE void finish_streaming(void) { _mm_sfence(); }
