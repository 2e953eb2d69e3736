// Batcher's networks. A tile's order runs down its columns, so that most comparisons are between
// whole rows and need no shuffle. Odd-even merges sort the columns, and bitonic merges join them.
// Each of those first compares its halves from the outside in, so all comparisons point one way.
#include "host/blocks/network.h"

enum {
  LANES = VECTOR_BYTES / 4,
  LANE_BITS = __builtin_ctz(LANES),
  ROW_BITS = 4,
  STRIP_LANE_BITS = 2
};

INLINE void put_in_order(vec *low, vec *high) {
  vec least = lesser_words(*low, *high);
  *high = other_words(*low, *high, least);
  *low = least;
}

// Lane i gets lane i ^ bits.
INLINE vec partners(vec v, uint32_t bits) {
  return permute_words(v, (vec_u32)lane_numbers(4) ^ bits);
}

INLINE vec lanes_with(uint32_t bit) { return (vec)(((vec_u32)lane_numbers(4) & bit) != 0); }

// Compares rows a distance apart, as a step of merging runs of 2^level rows.
INLINE void merge_odd_and_even(vec *rows, int level, int distance) {
  int lower = distance < 1 << level ? distance : 0;
  UNROLLED
  for (int row = 0; row < TILE_ROWS - distance; row++)
    if ((row & distance) == lower && (row ^ (row + distance)) < 2 << level)
      put_in_order(&rows[row], &rows[row + distance]);
}

INLINE void sort_columns(vec *rows) {
  UNROLLED
  for (int level = 0; level < ROW_BITS; level++) {
    UNROLLED
    for (int bit = ROW_BITS - 1; bit >= 0; bit--)
      if (bit <= level) merge_odd_and_even(rows, level, 1 << bit);
  }
}

// The last steps of a bitonic merge.
INLINE void merge_rows(vec *rows) {
  UNROLLED
  for (int distance = TILE_ROWS / 2; distance > 0; distance /= 2) {
    UNROLLED
    for (int row = 0; row < TILE_ROWS; row++)
      if (!(row & distance)) put_in_order(&rows[row], &rows[row + distance]);
  }
}

// Gives `a` both rows' lanes without the bit, and `b` their partners.
INLINE void trade_lanes(vec *a, vec *b, uint32_t bit) {
  vec without = blend(lanes_with(bit), partners(*b, bit), *a);
  *b = blend(lanes_with(bit), *b, partners(*a, bit));
  *a = without;
}

// Two rows trade lanes so that no comparison is made twice. Each trade leaves the last bit in the
// place of the next, so in the end the lanes' numbers have been rotated.
INLINE void merge_lanes(vec *rows, int level) {
  uint32_t top = 1U << level >> 1;
  vec_u32 lane = (vec_u32)lane_numbers(4), low = lane & (2 * top - 1);
  vec_u32 rotated = (lane - low) | (low & 1) * top | low >> 1;
  UNROLLED
  for (int row = 0; row < TILE_ROWS; row += 2) {
    if (level == 0) continue;
    vec *a = &rows[row], *b = &rows[row + 1];
    UNROLLED
    for (int bit = LANE_BITS - 1; bit >= 0; bit--) {
      if (bit >= level) continue;
      trade_lanes(a, b, 1U << bit);
      put_in_order(a, b);
    }
    trade_lanes(a, b, top);
    *a = permute_words(*a, rotated), *b = permute_words(*b, rotated);
  }
  merge_rows(rows);
}

// The first step of a merge of columns, 2^level on either side.
INLINE void mirror_lanes(vec *rows, int level) {
  uint32_t mirror = (2U << level) - 1;
  UNROLLED
  for (int row = 0; row < TILE_ROWS / 2; row++) {
    vec low = rows[row], high = partners(rows[TILE_ROWS - 1 - row], mirror);
    put_in_order(&low, &high);
    rows[row] = blend(lanes_with(1U << level), high, low);
    rows[TILE_ROWS - 1 - row] = partners(blend(lanes_with(1U << level), low, high), mirror);
  }
}

// In squares of four rows and four lanes, one to each 16-byte piece of a vector.
INLINE void transpose_tile(uint32_t *to, const vec *tile) {
  static const uint32_t starts[] = {0, 4 * VECTOR_BYTES, 8 * VECTOR_BYTES, 12 * VECTOR_BYTES};
  UNROLLED
  for (int64_t square = 0; square < TILE_ROWS / 4; square++) {
    int64_t lane = 4 * square % LANES, row = 4 * square - lane;
    vec v[4];
    UNROLLED
    for (int64_t i = 0; i < 4; i++)
      v[i] = load_pieces((const char *)&tile[row + i] + 4 * lane, starts, 1);
    UNROLLED
    for (int i = 0; i < 4; i++)
      store_vector(
          to + (lane + i) * TILE_ROWS + row,
          interleave(interleave(v[0], v[1], i / 2, 4), interleave(v[2], v[3], i / 2, 4), i % 2, 8));
  }
}

// Sorts each 2^levels columns. A lane has a word in the rows where row * step is below its count.
static void sort_lanes(uint32_t *sorted, const uint32_t *words, vec counts, int step, int levels) {
  vec rows[TILE_ROWS];
  UNROLLED
  for (int row = 0; row < TILE_ROWS; row++) {
    rows[row] =
        blend(greater(counts, (vec){0}, 4), load_vector(words + row * LANES), splat(INT32_MAX, 4));
    counts = subtract(counts, splat((uint32_t)step, 4), 4);
  }
  sort_columns(rows);
  UNROLLED
  for (int level = 0; level < LANE_BITS; level++) {
    if (level >= STRIP_LANE_BITS && level >= levels) continue;
    mirror_lanes(rows, level);
    merge_lanes(rows, level);
  }
  vec columns[TILE_ROWS];
  UNROLLED
  for (int row = 0; row < TILE_ROWS; row++) columns[row] = rows[row];
  __asm__("" : "+m"(columns)); // loads move pieces for less than shuffles do
  transpose_tile(sorted, columns);
}

static void sort_pieces(uint32_t *sorted, const uint32_t *words, const strip *strips, int levels) {
  uint32_t starts[TILE_STRIPS];
  vec_u32 lanes = (vec_u32)lane_numbers(4);
  vec counts = {0}, tile[TILE_ROWS];
  UNROLLED
  for (uint32_t i = 0; i < TILE_STRIPS; i++) {
    starts[i] = strips[i].first * 4;
    counts = blend((vec)(lanes / 4 == i), splat(strips[i].count, 4), counts);
  }
  UNROLLED
  for (int row = 0; row < TILE_ROWS; row++)
    tile[row] = load_pieces((const char *)(words + 4 * row), starts, 1);
  sort_lanes(sorted, (const uint32_t *)tile, subtract(counts, (vec)(lanes % 4), 4), 4, levels);
}

void sort_strips(uint32_t *sorted, const uint32_t *words, const strip strips[TILE_STRIPS]) {
  sort_pieces(sorted, words, strips, STRIP_LANE_BITS);
}

void sort_tile(uint32_t *sorted, const uint32_t *words, int64_t count) {
  if (TILE_STRIPS == 1 || count > TILE_WORDS / 2) {
    vec counts = subtract(splat((uint64_t)count, 4), lane_numbers(4), 4);
    sort_lanes(sorted, words, counts, LANES, LANE_BITS);
    return;
  }
  // Words that keep to the first strips save the last merges.
  uint32_t more = (uint32_t)max64(0, count - STRIP_WORDS);
  strip strips[4] = {{0, (uint32_t)count}, {STRIP_WORDS, more}};
  sort_pieces(sorted, words, strips, STRIP_LANE_BITS + (more > 0));
}
