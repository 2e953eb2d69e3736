// Quicksort, down to pieces that fill a tile of the network. Pivots are interpolated between a
// piece's least and greatest word. That costs no sample, cuts even words into nearly full tiles,
// and takes at least a third off the range of any others, so no input is quadratic.
#include "host/blocks/quicksort.h"

// A piece is meant to have so many words, which leaves room for chance.
enum { LANES = VECTOR_BYTES / 4, AIMED_WORDS = TILE_WORDS - TILE_WORDS / 12 };

// Takes the words up to the pivot out of a list, and returns them. Both parts keep their order.
INLINE word_list split_off(word_list *list, int32_t pivot) {
  int64_t count = list->count;
  const uint32_t *words = list->words;
  char *low = (char *)list->spare, *high = (char *)list->words;
  store_vector(list->words + count, splat((uint32_t)list->greatest, 4));
  // Wrapping around makes the words on either side of the pivot the greatest and the least.
  uint32_t turn = INT32_MAX - (uint32_t)pivot;
  vec pivots = splat((uint32_t)pivot, 4), below = splat(top_bit(4), 4), above = ~below;
  for (int64_t i = 0; i < count; i += LANES) {
    vec v = load_vector(words + i), turned = add(v, splat(turn, 4), 4);
    uint64_t is_high = greater_bits(v, pivots, 4);
    low = append_lanes(low, v, ~is_high, 4);
    high = append_lanes(high, v, is_high, 4);
    below = maximum(below, turned, 4), above = lesser_words(above, turned);
  }
  list->count -= (uint32_t *)low - list->spare;
  word_list lower = {list->spare, list->words + list->count, count - list->count, list->least,
                     (int32_t)((uint32_t)greatest_word(below) - turn)};
  list->least = (int32_t)((uint32_t)least_word(above) - turn);
  return lower;
}

// Pieces arrive in order, and share a tile for as long as they fit.
typedef struct {
  uint32_t *tile;
  int64_t filled;
  int settled_bits;
} output;

static void close_tile(output *out) {
  if (out->filled > 1 && out->filled <= TILE_WORDS) sort_tile(out->tile, out->tile, out->filled);
  out->tile += out->filled, out->filled = 0;
}

static void sort_piece(output *out, const word_list *piece) {
  word_list list = {piece->words, piece->spare, piece->count, piece->least, piece->greatest};
  int bits = out->settled_bits;
  while (list.count > TILE_WORDS && list.least >> bits < list.greatest >> bits) {
    int64_t least = list.least >> bits, reach = (list.greatest >> bits) - least;
    uint32_t tiles = ((uint32_t)list.count + AIMED_WORDS - 1) / AIMED_WORDS;
    int64_t pivot = least + reach / 2 - (tiles % 2 ? (uint32_t)reach / (2 * tiles) : 0);
    word_list lower = split_off(&list, (int32_t)((pivot + 1) * (INT64_C(1) << bits) - 1));
    sort_piece(out, &lower);
  }
  if (out->filled + list.count > TILE_WORDS) close_tile(out);
  if (!out->filled && list.count > TILE_WORDS / 2 && list.count <= TILE_WORDS) {
    sort_tile(out->tile, list.words, list.count);
    out->tile += list.count;
    return;
  }
  uint32_t *to = out->tile + out->filled;
  for (int64_t i = 0; i < list.count; i += LANES) store_vector(to + i, load_vector(list.words + i));
  out->filled += list.count;
}

static bool is_sorted(const word_list *list) {
  const uint32_t *words = list->words;
  for (int64_t i = 1; i < list->count; i += LANES)
    if (greater_bits(load_vector(words + i - 1), load_vector(words + i), 4) &
        ((UINT64_C(1) << min64(LANES, list->count - i)) - 1))
      return false;
  return true;
}

void sort_words(uint32_t *sorted, word_list list, int settled_bits) {
  if (is_sorted(&list)) {
    memcpy(sorted, list.words, (size_t)list.count * sizeof *sorted);
    return;
  }
  if (list.count <= TILE_WORDS) {
    sort_tile(sorted, list.words, list.count);
    return;
  }
  output out = {sorted, .settled_bits = settled_bits};
  sort_piece(&out, &list);
  close_tile(&out);
}

// Counts the words below each of a few. The wanted one is the greatest that has few enough.
static ranked_word select_among_few(word_list list, int64_t place) {
  store_vector(list.words + list.count, splat(INT32_MAX, 4));
  vec words = load_vector(list.words), below = {0};
  for (int64_t i = 0; i < list.count; i++)
    below = subtract(below, greater(words, splat(list.words[i], 4), 4), 4);
  vec is_late = greater(below, splat((uint64_t)place, 4), 4);
  return (ranked_word){greatest_word(blend(is_late, splat(top_bit(4), 4), words)),
                       place - greatest_word(below & ~is_late)};
}

ranked_word select_word(word_list list, int64_t place) {
  while (list.count > LANES && list.least < list.greatest) {
    word_list lower = split_off(&list, (int32_t)(((int64_t)list.least + list.greatest) >> 1));
    if (place < lower.count)
      list = lower;
    else
      place -= lower.count;
  }
  if (list.least == list.greatest) return (ranked_word){list.least, place};
  return select_among_few(list, place);
}
