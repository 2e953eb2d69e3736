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

// A plain map does no more than add its bias, and perhaps clear the sign.
INLINE bool is_plain(key_map map, int size) { return !map.step && !(map.flip & ~top_bit(size)); }

// The same test with a plain map, if the items that pass are one range of bits.
INLINE key_test simplified(key_test test, int size) {
  uint64_t top = top_bit(size), first = -test.map.bias & all_bits(size), last = test.last;
  if (test.map.step != 1 || last >= top) return test;
  // Floats of one sign.
  if (test.map.flip == top - 1 && first % top && first % top + last < top)
    return (key_test){{.bias = first < top ? -first : first + last - top}, last, test.negate};
  // The smallest or the largest magnitudes of integers.
  if (test.map.flip == all_bits(size) && (first == 0 || first + last == top))
    return (key_test){{.bias = first ? -first : last}, 2 * last, test.negate};
  return test;
}

// As keys_of, for the map of a test, which is never inverted.
INLINE vec tested_keys(vector_map map, vec items, bool plain, int size) {
  map.invert = (vec){0};
  return plain ? add(items & ~map.flip, map.bias, size) : keys_of(&map, items, size);
}

// Sets a bit for each of `count` items from `first` on that passes, clears the rest of the last
// word, and returns how many passed.
int64_t fill_mask(uint64_t *words, const sluice_array *tested, const key_test *test, int64_t first,
                  int64_t count);
