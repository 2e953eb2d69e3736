#include "host/mask.h"
#include "host/layout.h"

// Whether the map does no more than add its bias, and perhaps clear the sign.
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

INLINE int64_t fill_mask_by(uint64_t *words, const sluice_array *tested, key_test test,
                            int64_t first, int64_t count, bool plain, int size) {
  vector_map map = splat_map(test.map, size);
  map.invert = (vec){0}; // as it is in every test, but now the compiler knows
  vec last = splat_key(test.last, size);
  uint64_t passes_if_clear = test.negate ? 0 : UINT64_MAX;
  int64_t passed = 0;
  block spare;
  for (int64_t done = 0, length; done < count; done += length) {
    length =
        block_length(tested, first + done, min64(BLOCK_BYTES / size, count - done), WORD_ITEMS);
    const char *items = read_block(tested, first + done, length, size, WORD_ITEMS, &spare);
    for (int64_t i = 0; i < length; i += WORD_ITEMS) {
      word_marks beyond = {0};
      UNROLLED
      for (int64_t lane = 0; lane < WORD_ITEMS; lane += lanes_of(size)) {
        if (lane * size % LINE_BYTES == 0) prefetch_beyond(items + (i + lane) * size);
        vec v = load_vector(items + (i + lane) * size);
        vec keys = plain ? add(v & ~map.flip, map.bias, size) : keys_of(&map, v, size);
        mark_greater(&beyond, lane, keys, last, size);
      }
      *words = marked_bits(&beyond, size) ^ passes_if_clear;
      passed += __builtin_popcountll(*words++);
    }
  }
  return passed - clear_padding(words - 1, count);
}

INLINE int64_t fill_mask_of(uint64_t *words, const sluice_array *tested, const key_test *given,
                            int64_t first, int64_t count, int size) {
  key_test test = simplified(*given, size);
  return is_plain(test.map, size) ? fill_mask_by(words, tested, test, first, count, true, size)
                                  : fill_mask_by(words, tested, test, first, count, false, size);
}

int64_t fill_mask(uint64_t *words, const sluice_array *tested, const key_test *test, int64_t first,
                  int64_t count) {
  switch (tested->item_size) {
  case 1: return fill_mask_of(words, tested, test, first, count, 1);
  case 2: return fill_mask_of(words, tested, test, first, count, 2);
  case 4: return fill_mask_of(words, tested, test, first, count, 4);
  default: return fill_mask_of(words, tested, test, first, count, 8);
  }
}
