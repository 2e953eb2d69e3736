// A team's stable sort of a tile of short segments, in which each item counts those of its segment
// that go before it. That costs the same whatever the keys. Each segment is padded to whole quads
// of four ranks, and a thread compares its own quad with each of the segment's.
#pragma once

#include "device/blocks/gathered_tile.h"

// With so many places more than it has items, a segment has room for its padding.
enum { QUAD = 4, SEGMENT_PADDING = QUAD - 1, THREAD_QUADS = SORT_TILE / QUAD / TEAM_THREADS };
_Static_assert(SORT_WINDOW + SHORT_SEGMENT + QUAD <= SORT_TILE, "a window's quads fit a tile");

typedef struct {
  _Alignas(4) uint16_t begin; // the segment's first item
  uint8_t length;             // of the segment
  uint8_t before;             // how many of its items are in earlier quads, which may be all
} quad;

INLINE uint32_t first_quad(const uint32_t *offsets, uint32_t segment, uint32_t begin) {
  return (offsets[segment] - begin + SEGMENT_PADDING * segment) / QUAD;
}

// Returns false to some thread if a segment is too long. The list is then of no use.
INLINE bool list_quads(quad *quads, const uint32_t *offsets, uint32_t segments, uint32_t begin) {
  UNROLL(1)
  for (uint32_t i = (uint32_t)this_thread(); i < segments; i += TEAM_THREADS) {
    uint32_t length = offsets[i + 1] - offsets[i], first = first_quad(offsets, i, begin),
             end = first_quad(offsets, i + 1, begin);
    if (length > SHORT_SEGMENT) return false;
    UNROLL(1)
    for (quad q = {(uint16_t)(offsets[i] - begin), (uint8_t)length, 0}; first < end;
         q.before += QUAD)
      quads[first++] = q;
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
    for (int i = 0; i < QUAD; i++)
      ranks[k][i] = q.before + i < q.length
                        ? rank_in_tile(tile, by, (uint32_t)(q.begin + q.before + i), size)
                        : all_bits(size);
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
INLINE void place_quad(gathered_tile *tile, quad q, const char *own_quad, int size) {
  uint64_t bars[QUAD], others[QUAD];
  uint32_t places[QUAD];
  load_quad(others, own_quad, size);
  UNROLL()
  for (int i = 0; i < QUAD; i++) {
    bars[i] = (others[i] + 1) & all_bits(size);
    places[i] = q.begin + (bars[i] ? 0u : q.before);
    for (int earlier = 0; earlier < i; earlier++) places[i] += others[earlier] == others[i];
  }
  const char *other = own_quad - q.before * size, *end = other + q.length * size;
  UNROLL(1)
  for (; other < end; other += QUAD * size) {
    load_quad(others, other, size);
    UNROLL()
    for (int i = 0; i < QUAD; i++) {
      bars[i] -= other == own_quad;
      UNROLL()
      for (int k = 0; k < QUAD; k++)
        places[i] = add_if_above(places[i], 1, bars[i], others[k], size);
    }
  }
  UNROLL()
  for (int i = 0; i < QUAD; i++)
    if (q.before + i < q.length) tile->order[places[i]] = (uint16_t)(q.begin + q.before + i);
}

// Follows a barrier before which the keys have come and the quads are listed. It writes the tile's
// order and ends without a barrier. Keys of 8 bytes have to make way for their ranks.
INLINE void sort_quads(gathered_tile *tile, tile_ranking by, const quad *quads, int count,
                       int size) {
  char *ranks = tile->items + (size == 8 ? 0 : SORT_TILE * 4);
  rank_quads(tile, by, quads, count, ranks, size);
  UNROLL(1)
  for (int i = this_thread(); i < count; i += TEAM_THREADS)
    if (quads[i].before < quads[i].length)
      place_quad(tile, quads[i], ranks + i * QUAD * size, size);
}
