// A tile whose items come from anywhere in an array, and leave in another order for one stretch of
// an array. Each warp has some consecutive rows of the tile, and each thread knows in registers
// where its items come from.
#pragma once

#include "device/blocks/keys.h"

enum { SORT_TILE = SORT_ROWS * TEAM_THREADS };

typedef struct {
  uint32_t heads[SORT_TILE / WARP];               // a bit for each item that begins a run
  _Alignas(vector) uint16_t order[SORT_TILE + 8]; // the item that goes to each place
  _Alignas(vector) char items[SORT_TILE * 8];     // narrow ones take 4 bytes
} gathered_tile;

// A warp has whole batches of rows, whose steps overlap.
enum { ROW_BATCH = 4 };

typedef struct {
  int count;
  int rows;  // of this warp. The last warps may have fewer or none, and some items past the end
  int first; // this thread's first item. The others follow, a warp apart
} tile_extent;

INLINE int rows_in_batches(int items, unsigned warps) {
  unsigned batch = ROW_BATCH * WARP * warps;
  return (int)(((unsigned)items + batch - 1) / batch * ROW_BATCH);
}

INLINE tile_extent extent_for(int count) {
  int rows = rows_in_batches(count, TEAM_WARPS), earlier = this_warp() * rows;
  return (tile_extent){count, min32(rows, rows_in_batches(count, 1) - earlier),
                       earlier * WARP + this_lane()};
}

// The same again, for a phase that would otherwise keep an earlier one's sums and tests in
// registers.
INLINE tile_extent afresh(tile_extent e) {
  return (tile_extent){e.count, (int)opaque((uint32_t)e.rows, 4),
                       (int)opaque((uint32_t)e.first, 4)};
}

INLINE int item_in_row(tile_extent e, int row) { return e.first + row * WARP; }

// Past the end, a thread repeats the last item, which spares most steps a test.
INLINE uint32_t nearest_item(tile_extent e, int row) {
  return (uint32_t)min32(item_in_row(e, row), e.count - 1);
}

// Unrolled, so that the rows can index registers.
#define EACH_ROW(r, extent)                                                                        \
  (extent) = afresh(extent);                                                                       \
  UNROLL()                                                                                         \
  for (int(r) = 0; (r) < SORT_ROWS; (r)++)                                                         \
    if ((r) % ROW_BATCH == 0 && (r) >= (extent).rows)                                              \
      break;                                                                                       \
    else

// Keys of 1 or 2 bytes rank as the top of 4, which spares them kernels of their own.
typedef struct {
  line_ranking order;
  int shift;
} tile_ranking;

static inline line_ranking widened_ranking(key_ranking ranking, int size) {
  line_ranking order = line_ranking_of(ranking, size);
  int shift = 8 * max32(4 - size, 0);
  order.line.offset <<= shift, order.line.negative_offset <<= shift, order.ceiling <<= shift;
  return order;
}

INLINE uint64_t rank_of_key(tile_ranking by, uint64_t key, int size) {
  return line_rank(by.order, size == 8 ? key : (uint32_t)key << by.shift, size);
}

INLINE uint64_t rank_in_tile(const gathered_tile *tile, tile_ranking by, uint32_t item, int size) {
  return rank_of_key(by, load_bits(tile->items + (int)item * size, size), size);
}

// ---- Runs of items, none of them empty. A barrier lies between each step and the next ----

INLINE void clear_runs(gathered_tile *tile) {
  if (this_thread() < COUNT_OF(tile->heads)) tile->heads[this_thread()] = 0;
}

INLINE void mark_run(gathered_tile *tile, uint32_t head) {
  ATOMIC_OR(&tile->heads[head / WARP], 1u << head % WARP);
}

// Tells each item which run it is in, counting from 1.
INLINE void number_runs(const gathered_tile *tile, tile_extent e, uint32_t *own) {
  int lane = this_lane(), first_row = (int)((unsigned)e.first / WARP);
  uint32_t before = 0, through_lane = (2u << lane) - 1;
  UNROLL()
  for (int row = 0; row < COUNT_OF(tile->heads); row += WARP)
    before += row + lane < first_row ? (uint32_t)count_bits(tile->heads[row + lane]) : 0;
  before = sum_in_warp(before);
  EACH_ROW(r, e) {
    uint32_t heads = tile->heads[first_row + r];
    own[r] = before + (uint32_t)count_bits(heads & through_lane);
    before += (uint32_t)count_bits(heads);
  }
}

// Each run's shift takes its items to their sources.
INLINE void find_sources(const gathered_tile *tile, const uint32_t *shifts, tile_extent e,
                         uint32_t *sources) {
  number_runs(tile, e, sources);
  EACH_ROW(r, e) sources[r] = shifts[(int)sources[r] - 1] + nearest_item(e, r);
}

// ---- Moving the items. `width` is 8 for items of 8 bytes, and else 4 ----

INLINE bool is_plain(view array, int width) { return array.width == 0 && array.size == width; }

// A thread can read its own items after await_fetches().
INLINE void fetch_tile(gathered_tile *tile, view from, const uint32_t *sources, tile_extent e,
                       int width) {
  char *to = tile->items + e.first * width;
  if (is_plain(from, width)) {
    EACH_ROW(r, e)
    fetch_async(to + r * WARP * width, in_global(from.data + (size_t)sources[r] * (size_t)width),
                width);
    return;
  }
  EACH_ROW(r, e) * (any32 *)(to + r * WARP * width) = sources[r];
  UNROLL(1)
  for (int r = 0; r < e.rows; r++, to += WARP * width)
    store_bits(to, width, load_bits(address_of(from, *(any32 *)to), from.size));
}

// The first `count` places go to to[first] onwards.
INLINE void send_tile(const gathered_tile *tile, view to, uint32_t first, int count, int width) {
  if (is_plain(to, width)) {
    char *start = in_global(to.data + (size_t)first * (size_t)width);
    UNROLL(4)
    for (int place = this_thread(); place < count; place += TEAM_THREADS)
      store_bits(start + place * width, width,
                 load_bits(tile->items + tile->order[place] * width, width));
    return;
  }
  UNROLL(1)
  for (int place = this_thread(); place < count; place += TEAM_THREADS)
    store_bits(address_of(to, (int64_t)first + place), to.size,
               load_bits(tile->items + tile->order[place] * width, width));
}

// Keys, and what travels with them. A `payload` with no data stands for the keys' positions.
typedef struct {
  view keys, payload;
} pair_views;

// The payload's loads are under way while the keys leave.
INLINE void send_with_payload(gathered_tile *tile, pair_views from, pair_views to,
                              const uint32_t *sources, tile_extent e, uint32_t first, int count,
                              int key_width, int width) {
  uint64_t payload[SORT_ROWS] = {0};
  bool loads_early = !from.payload.data || is_plain(from.payload, width);
  if (!from.payload.data) {
    EACH_ROW(r, e) payload[r] = sources[r] + from.payload.base;
  } else if (loads_early) {
    EACH_ROW(r, e)
    payload[r] =
        load_bits(in_global(from.payload.data + (size_t)sources[r] * (size_t)width), width);
  }
  await_fetches();
  sluice_team_barrier();
  if (to.keys.data) {
    send_tile(tile, to.keys, first, count, key_width);
    sluice_team_barrier();
  }
  if (loads_early) {
    EACH_ROW(r, e) store_bits(tile->items + (e.first + r * WARP) * width, width, payload[r]);
  } else {
    fetch_tile(tile, from.payload, sources, e, width);
  }
  sluice_team_barrier();
  send_tile(tile, to.payload, first, count, width);
}

// Sends the keys, which have been fetched or are on their way, and their payload. It begins with a
// barrier, before which the order has to be written.
INLINE void send_pairs(gathered_tile *tile, pair_views from, pair_views to, const uint32_t *sources,
                       tile_extent e, uint32_t first, int count, int key_width) {
  if (!to.payload.data) {
    await_fetches();
    sluice_team_barrier();
    send_tile(tile, to.keys, first, count, key_width);
  } else if (from.payload.size == 8) {
    send_with_payload(tile, from, to, sources, e, first, count, key_width, 8);
  } else {
    send_with_payload(tile, from, to, sources, e, first, count, key_width, 4);
  }
}
