// A mask has a bit for each item. It stands between testing items and acting on the
// outcome, so that each side is specialised on its own width alone.
#pragma once

#include "common/array.h"
#include "host/vector.h"

#define fill_mask PER_SET(fill_mask)

enum { WORD_ITEMS = 64 };

// Clears the bits of a mask's last word that lie past its `count` items, and counts them.
INLINE int64_t clear_padding(uint64_t *last_word, int64_t count) {
  if (count % WORD_ITEMS == 0) return 0;
  uint64_t padding = *last_word & UINT64_MAX << count % WORD_ITEMS;
  *last_word ^= padding;
  return __builtin_popcountll(padding);
}

// Sets a bit for each of `count` items from `first` on that passes, clears the rest of the last
// word, and returns how many passed.
int64_t fill_mask(uint64_t *words, const sluice_array *tested, const key_test *test, int64_t first,
                  int64_t count);
