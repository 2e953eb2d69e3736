// A sort of signed words of 4 bytes, by one thread in its cache.
#pragma once

#include "host/blocks/network.h"

#define sort_words PER_SET(sort_words)
#define select_word PER_SET(select_word)

// No word is below `least` or above `greatest`. It and `spare` have room for a vector more than
// `count`, and may both be clobbered.
typedef struct {
  uint32_t *words, *spare;
  int64_t count;
  int32_t least, greatest;
} word_list;

INLINE int32_t greatest_word(vec words) {
  UNROLLED
  for (uint32_t bit = VECTOR_BYTES / 8; bit > 0; bit /= 2)
    words = maximum(words, permute_words(words, (vec_u32)lane_numbers(4) ^ bit), 4);
  return (int32_t)lane_at(words, 0, 4);
}

INLINE int32_t least_word(vec words) { return ~greatest_word(~words); }

// Words that differ only in their `settled_bits` lowest have to be in order already. Clobbers a
// tile beyond the sorted words.
void sort_words(uint32_t *sorted, word_list list, int settled_bits);

typedef struct {
  int32_t word;
  int64_t ties_before;
} ranked_word;

// What a sort would leave at a place.
ranked_word select_word(word_list list, int64_t place);
