// A team's stable sort of a tile of short segments, in which each item counts those of its segment
// that go before it. That costs the same whatever the keys. Each segment is padded to whole quads
// of four ranks, and a thread compares its own quad with each of the segment's.
#pragma once

#include "device/blocks/gathered_tile.h"

// With so many places more than it has items, a segment has room for its padding.
enum { QUAD = 4, SEGMENT_PADDING = QUAD - 1, THREAD_QUADS = SORT_TILE / QUAD / TEAM_THREADS };
_Static_assert(SORT_WINDOW + SHORT_SEGMENT + QUAD <= SORT_TILE, "a window's quads fit a tile");

// From the top: the segment's first item, its length, and how many of its items are in earlier
// quads, which may be all.
typedef uint32_t quad;

INLINE uint32_t begin_of(quad q) { return q >> 16; }
INLINE uint32_t length_of(quad q) { return q >> 8 & 0xFF; }
INLINE uint32_t items_before(quad q) { return q & 0xFF; }
INLINE int items_left(quad q) { return (int)length_of(q) - (int)items_before(q); }

// Of the segment that has so many items and segments before it.
INLINE uint32_t first_quad(uint32_t items, uint32_t segments) {
  return (items + SEGMENT_PADDING * segments) / QUAD;
}

// Returns false to some thread if a segment is too long. The list is then of no use.
INLINE bool list_quads(quad *quads, const uint32_t *offsets, uint32_t segments, uint32_t begin) {
  UNROLL(1)
  for (uint32_t i = (uint32_t)this_thread(); i < segments; i += TEAM_THREADS) {
    uint32_t from = offsets[i] - begin, to = offsets[i + 1] - begin;
    if (to - from > SHORT_SEGMENT) return false;
    quad q = from << 16 | (to - from) << 8;
    UNROLL(1)
    for (uint32_t k = first_quad(from, i); k < first_quad(to, i + 1); k++, q += QUAD) quads[k] = q;
  }
  return true;
}

INLINE void load_quad(uint64_t *ranks, const char *from, int size) {
  int per_vector = (int)sizeof(vector) / size;
  UNROLL()
  for (int i = 0; i < QUAD; i++)
    ranks[i] = vector_item(((const vector *)from)[i / per_vector], i % per_vector, size);
}

// Padding has the highest rank and comes last, so it goes before no item.
INLINE void rank_quads(const gathered_tile *tile, tile_ranking by, const quad *quads, int count,
                       char *to, int size) {
  uint64_t ranks[THREAD_QUADS][QUAD];
  UNROLL()
  for (int k = 0; k < THREAD_QUADS; k++) {
    quad q = quads[min32(k * TEAM_THREADS + this_thread(), count - 1)];
    UNROLL()
    for (int i = 0; i < QUAD; i++) // with no branch, so the padding reads what lies there
      ranks[k][i] = rank_in_tile(tile, by, begin_of(q) + items_before(q) + (uint32_t)i, size) |
                    (uint64_t)(int64_t)((items_left(q) - 1 - i) >> 31);
  }
  if (size == 8) sluice_team_barrier();
  UNROLL()
  for (int k = 0; k < THREAD_QUADS; k++) {
    vector *own = (vector *)(to + (k * TEAM_THREADS + this_thread()) * QUAD * size);
    const uint64_t *r = ranks[k];
    if (size == 4)
      own[0] = (vector){(uint32_t)r[0], (uint32_t)r[1], (uint32_t)r[2], (uint32_t)r[3]};
    else
      own[0] = (vector_items){.pairs = {r[0], r[1]}}.whole,
      own[1] = (vector_items){.pairs = {r[2], r[3]}}.whole;
  }
  sluice_team_barrier();
}

// Equal ranks in earlier quads go before an item, so up to its own it counts those that are below
// its rank plus one. For the highest rank that wraps, and all of those are counted beforehand.
INLINE void place_quad(gathered_tile *tile, quad q, const char *ranks, uint32_t own, int size) {
  uint64_t bars[QUAD], others[QUAD];
  uint32_t places[QUAD];
  load_quad(others, ranks + own, size);
  UNROLL()
  for (int i = 0; i < QUAD; i++) {
    bars[i] = (others[i] + 1) & all_bits(size);
    places[i] = begin_of(q) + (bars[i] ? 0 : items_before(q));
    for (int earlier = 0; earlier < i; earlier++) places[i] += others[earlier] == others[i];
  }
  uint32_t other = own - items_before(q) * (uint32_t)size,
           end = other + length_of(q) * (uint32_t)size;
  UNROLL(1)
  do {
    other = (uint32_t)opaque(other, 4); // or it would become an address of 8 bytes
    load_quad(others, ranks + other, size);
    UNROLL()
    for (int i = 0; i < QUAD; i++) {
      bars[i] -= other == own;
      UNROLL()
      for (int k = 0; k < QUAD; k++)
        places[i] = add_if_above(places[i], 1, bars[i], others[k], size);
    }
  } while ((other += QUAD * (uint32_t)size) < end);
  UNROLL()
  for (int i = 0; i < QUAD; i++)
    if (i < items_left(q))
      tile->order[places[i]] = (uint16_t)(begin_of(q) + items_before(q) + (uint32_t)i);
}

// Follows a barrier before which the keys have come and the quads are listed. It writes the tile's
// order and ends without a barrier. Keys of 8 bytes have to make way for their ranks.
INLINE void sort_quads(gathered_tile *tile, tile_ranking by, const quad *quads, int count,
                       int size) {
  char *ranks = tile->items + (size == 8 ? 0 : SORT_TILE * 4);
  rank_quads(tile, by, quads, count, ranks, size);
  UNROLL(1)
  for (int i = this_thread(); i < count; i += TEAM_THREADS)
    if (items_left(quads[i]) > 0)
      place_quad(tile, quads[i], ranks, (uint32_t)(i * QUAD * size), size);
}
