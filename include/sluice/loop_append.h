// How the ordered append of loop.h works. Include that: nothing here is a stable interface.
//
// The items are cut into tiles, in which each warp has a strip of rows, with an item of each row in
// each lane. A worker draws a tile, and its threads note their items' counts. It looks back for the
// tile's first slot, and its warps then go through their rows again to hand out the slots.
#ifndef SLUICE_LOOP_APPEND_H
#define SLUICE_LOOP_APPEND_H

#include <sluice/loop_parts.h>

enum {
  SLUICE_TILE_ROWS = SLUICE_LANES == 1 ? SLUICE_HOST_TILE_ROWS : SLUICE_GPU_TILE_ROWS,
  // Rows with no branch between them: a GPU has their loads in flight at once, and a host's
  // compiler can make vectors of them.
  SLUICE_BATCH_ROWS = SLUICE_LANES == 1 ? 32 : 4,
  SLUICE_HOST_TILES = 128,     // of a short loop, whatever the threads, since teams may differ
  SLUICE_CROWDED_TILES = 1024, // about as many as a GPU works on at once
};

// One thread's way through the loop.
typedef struct {
  sluice_worker worker;
  int64_t items, capacity;
  uint32_t tiles; // or 0, if the thread has no part in it
  int rows;       // of a strip
  bool has_drawn;
  // Of the tile in hand.
  uint32_t tile;
  int64_t first;     // the thread's first item
  int own_rows;      // in which it has an item
  uint64_t noted;    // the sum of its counts
  int64_t next_slot; // of its warp
} sluice_walk;

// ---- Drawing tiles ----

SLUICE_INLINE sluice_walk sluice_start_walk(sluice_handle list, int64_t items, int64_t capacity) {
  sluice_worker w = sluice_worker_for(list);
  int teams = SLUICE_LANES == 1 ? SLUICE_HOST_TILES : sluice_team_count();
  int threads = w.threads * (teams < SLUICE_SMALL_TILES ? teams : SLUICE_SMALL_TILES), shift = 0;
  while (1 << shift < SLUICE_TILE_ROWS && threads << shift < items) shift++;
  sluice_walk walk = {w, items, capacity, 0, 1 << shift, false, 0, 0, 0, 0, 0};
  if (!sluice_may_work(&w, false, items)) return walk;
  // A loop over no items has a tile too, which reports the length.
  uint64_t last_column = items ? (uint64_t)(items - 1) >> shift : 0;
  uint32_t last_tile = (uint32_t)last_column / (uint32_t)w.threads;
  if (capacity < 0)
    sluice_fail(&w, SLUICE_FAULT_CAPACITY);
  else if (last_column > UINT32_MAX || last_tile >> (list & SLUICE_HANDLE_LINKS))
    sluice_fail(&w, SLUICE_FAULT_ITEMS);
  else
    walk.tiles = last_tile + 1;
  return walk;
}

SLUICE_INLINE sluice_links sluice_links_of(const sluice_walk *walk) {
  sluice_links links = {(uint64_t *)(sluice_state_of(walk->worker.handle) + 1), walk->tiles,
                        sluice_epoch_of(walk->worker.handle), false};
  return links;
}

SLUICE_INLINE uint32_t sluice_next_ticket(const sluice_walk *walk) {
  sluice_loop_state *state = sluice_state_of(walk->worker.handle);
#if SLUICE_LANES == 1
  return __atomic_fetch_add(&state->report->host_tickets, 1, __ATOMIC_RELAXED);
#else
  if (!sluice_needs_tickets(sluice_links_of(walk), sluice_team_count()))
    return walk->has_drawn ? UINT32_MAX : (uint32_t)sluice_team_number();
  uint32_t *ticket = &sluice_worker_memory()->ticket;
  if (!walk->has_drawn) sluice_worker_sync(&walk->worker); // an earlier loop's may be in use
  if (walk->worker.thread == 0)
    *ticket = sluice_draw_ticket(&state->counter, walk->tiles, sluice_team_count());
  sluice_worker_sync(&walk->worker);
  return *ticket;
#endif
}

SLUICE_INLINE bool sluice_next_tile(sluice_walk *walk) {
  sluice_worker w = walk->worker = sluice_afresh(walk->worker);
  walk->tile = walk->tiles ? sluice_next_ticket(walk) : 0;
  walk->has_drawn = true, walk->noted = 0;
  int lane = sluice_worker_lane(&w);
  walk->first = ((int64_t)walk->tile * w.threads + w.thread - lane) * walk->rows + lane;
  int64_t left = walk->items - walk->first;
  walk->own_rows = left >= walk->rows * w.width ? walk->rows
                   : left > 0 ? (int)((unsigned)(left - 1) / (unsigned)w.width) + 1
                              : 0;
  if (walk->tiles && walk->tile >= walk->tiles) sluice_sign_off(&w);
  return walk->tile < walk->tiles;
}

SLUICE_INLINE int64_t sluice_item_in(const sluice_walk *walk, int row) {
  return walk->first + row * walk->worker.width;
}

// ---- Noting the counts ----

// Only a whole warp's rows are a constant apart, which spares a batch its address arithmetic.
SLUICE_INLINE bool sluice_has_batch(const sluice_walk *walk, int row) {
  return walk->worker.width == SLUICE_LANES && row + SLUICE_BATCH_ROWS <= walk->own_rows;
}

typedef struct {
  int row;
  int end;       // on the host, of the 64 rows in hand,
  uint64_t rest; // and a bit for each of their marks that is left
} sluice_mark_cursor;

// A thread's marks say which of its items have passed a test. A GPU keeps them as the bits of one
// register. The host keeps a byte for each, since compilers can compute those as vectors.
#if SLUICE_LANES == 1

typedef uint8_t sluice_marks;
enum { SLUICE_MARKS = SLUICE_TILE_ROWS };

SLUICE_INLINE void sluice_clear_marks(const sluice_walk *walk, sluice_marks *marks) {
  if (walk->own_rows % 64) __builtin_memset(marks + (walk->own_rows & -64), 0, 64);
}

SLUICE_INLINE void sluice_note_mark(sluice_marks *marks, int row, bool passes) {
  marks[row] = passes;
}

SLUICE_INLINE uint64_t sluice_eight_marks(const sluice_marks *marks) {
  uint64_t bytes;
  __builtin_memcpy(&bytes, marks, sizeof bytes);
  return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? bytes : __builtin_bswap64(bytes);
}

SLUICE_INLINE uint64_t sluice_count_marks(const sluice_walk *walk, const sluice_marks *marks) {
  uint64_t count = 0;
  for (int row = 0; row < walk->own_rows; row += 64) {
    uint64_t sums = 0;
    for (int at = 0; at < 64; at += 8) sums += sluice_eight_marks(marks + row + at);
    count += sums * UINT64_C(0x0101010101010101) >> 56;
  }
  return count;
}

// Goes on to the next row that has a mark. The product gathers a bit from each byte in the top one.
SLUICE_INLINE bool sluice_next_mark(const sluice_walk *walk, const sluice_marks *marks,
                                    sluice_mark_cursor *at) {
  for (; !at->rest; at->end += 64) {
    if (at->end >= walk->own_rows) return false;
    for (int bit = 0; bit < 64; bit += 8)
      at->rest |=
          sluice_eight_marks(marks + at->end + bit) * UINT64_C(0x0102040810204080) >> 56 << bit;
  }
  at->row = at->end - 64 + __builtin_ctzll(at->rest);
  at->rest &= at->rest - 1;
  return true;
}

#else

typedef uint32_t sluice_marks;
enum { SLUICE_MARKS = 1 };

SLUICE_INLINE void sluice_clear_marks(const sluice_walk *walk, sluice_marks *marks) {
  (void)walk;
  *marks = 0;
}

SLUICE_INLINE void sluice_note_mark(sluice_marks *marks, int row, bool passes) {
  *marks |= (uint32_t)passes << row;
}

SLUICE_INLINE uint64_t sluice_count_marks(const sluice_walk *walk, const sluice_marks *marks) {
  (void)walk;
  return (uint64_t)__builtin_popcount(*marks);
}

// A warp goes through every row, in step.
SLUICE_INLINE bool sluice_next_mark(const sluice_walk *walk, const sluice_marks *marks,
                                    sluice_mark_cursor *at) {
  (void)marks;
  return ++at->row < walk->rows;
}

#endif

// A bad count is taken as 0. It is remembered in the top bit of the sum, which saves a branch.
SLUICE_INLINE void sluice_note_count(sluice_walk *walk, uint32_t *counts, int row, int64_t count) {
  bool is_bad = (uint64_t)count > INT32_MAX;
  counts[row] = is_bad ? 0 : (uint32_t)count;
  walk->noted = (walk->noted + counts[row]) | (uint64_t)is_bad << 63;
}

// ---- Looking back ----

// By the worker's first warp. Returns the count of all outputs before the tile.
SLUICE_INLINE uint64_t sluice_count_before(const sluice_walk *walk, uint64_t own) {
  const sluice_worker *w = &walk->worker;
  sluice_links links = sluice_links_of(walk);
  if (w->thread == 0) sluice_write_link(links, walk->tile, SLUICE_OWN_SUM, own);
  sluice_passed_sums passed = {0, 0, 0};
  bool crowded = SLUICE_LANES > 1 && walk->tile >= SLUICE_CROWDED_TILES;
  uint64_t before, gathered = sluice_look_back(links, walk->tile, w->lanes, sluice_worker_lane(w),
                                               crowded, false, &passed);
  sluice_scan_lanes(w, gathered, &before, true);
  if (w->thread == 0) sluice_write_link(links, walk->tile, SLUICE_RUNNING_SUM, before + own);
  return before;
}

SLUICE_INLINE void sluice_report_length(const sluice_walk *walk, uint64_t length) {
  if (length != sluice_link_bits(length)) sluice_fail(&walk->worker, SLUICE_FAULT_TOO_MANY);
  if (walk->tile + 1 < walk->tiles) return;
  sluice_loop_report *report = sluice_state_of(walk->worker.handle)->report;
  report->items = walk->items, report->capacity = walk->capacity;
  report->length = (int64_t)length, report->epoch = sluice_epoch_of(walk->worker.handle);
}

// By the whole worker, given the sum of each thread's counts, which unless `wide` is small.
SLUICE_INLINE void sluice_place_tile(sluice_walk *walk, uint64_t noted, bool wide) {
  walk->worker = sluice_afresh(walk->worker);
  const sluice_worker *w = &walk->worker;
  if (noted >> 63) sluice_fail(w, SLUICE_FAULT_COUNT);
  uint64_t in_tile = noted & INT64_MAX, before = 0;
#if SLUICE_LANES == 1
  (void)wide;
  before = sluice_count_before(walk, in_tile);
  walk->next_slot = (int64_t)before;
#else
  uint64_t in_strip, *strips = sluice_worker_memory()->strips;
  sluice_scan_lanes(w, in_tile, &in_strip, wide);
  int warp = (int)((unsigned)w->thread / SLUICE_LANES);
  if (sluice_worker_lane(w) == 0) strips[warp] = in_strip;
  sluice_worker_sync(w);
  if (warp == 0) {
    in_strip = w->thread * SLUICE_LANES < w->threads ? strips[w->thread] : 0;
    uint64_t through = sluice_scan_lanes(w, in_strip, &in_tile, wide);
    before = sluice_count_before(walk, in_tile);
    strips[w->thread] = before + through - in_strip;
  }
  sluice_worker_sync(w);
  walk->next_slot = (int64_t)strips[warp];
#endif
  if (w->thread == 0) sluice_report_length(walk, before + in_tile);
}

// ---- Handing out the slots ----

// The slot of this thread's item in that row, or the capacity if it gets none.
SLUICE_INLINE int64_t sluice_take_slot(sluice_walk *walk, const sluice_marks *marks, int row) {
  bool passes = SLUICE_LANES == 1 || (*marks >> row & 1);
  uint32_t passing = sluice_warp_ballot(walk->worker.lanes, passes);
  uint32_t lower_lanes = (1u << sluice_worker_lane(&walk->worker)) - 1;
  int64_t slot = walk->next_slot + __builtin_popcount(passing & lower_lanes);
  walk->next_slot += __builtin_popcount(passing);
  return passes ? slot : walk->capacity;
}

SLUICE_INLINE sluice_slots sluice_take_slots(sluice_walk *walk, const uint32_t *counts, int row) {
  uint64_t count = row < walk->own_rows ? counts[row] : 0, in_row;
  int64_t end = walk->next_slot + (int64_t)sluice_scan_lanes(&walk->worker, count, &in_row, true);
  walk->next_slot += (int64_t)in_row;
  return sluice_slots_within(end - (int64_t)count, end, walk->capacity);
}

// ---- The syntax ----

// NOLINTBEGIN(bugprone-macro-parentheses): these declare names

// Runs `note` for each of the thread's items in the tile, whose row is `sluice_step_` after
// `sluice_row_`: in batches as far as those go, and then one by one.
#define SLUICE_NOTE_ROWS(i, note)                                                                  \
  int sluice_row_ = 0;                                                                             \
  SLUICE_ROLLED                                                                                    \
  for (; sluice_has_batch(&sluice_walk_, sluice_row_); sluice_row_ += SLUICE_BATCH_ROWS) {         \
    SLUICE_UNROLLED                                                                                \
    for (int sluice_step_ = 0; sluice_step_ < SLUICE_BATCH_ROWS; sluice_step_++) {                 \
      const int64_t i __attribute__((unused)) =                                                    \
          sluice_walk_.first + sluice_row_ * SLUICE_LANES + sluice_step_ * SLUICE_LANES;           \
      note;                                                                                        \
    }                                                                                              \
  }                                                                                                \
  SLUICE_ROLLED                                                                                    \
  for (const int sluice_step_ = 0; sluice_row_ < sluice_walk_.own_rows; sluice_row_++) {           \
    const int64_t i __attribute__((unused)) = sluice_item_in(&sluice_walk_, sluice_row_);          \
    note;                                                                                          \
  }

// Runs the statement that follows for each of the worker's tiles, after `clear`, `note` and
// `place`.
#define SLUICE_EACH_TILE(list, i, items, room, clear, note, place)                                 \
  for (sluice_walk sluice_walk_ = sluice_start_walk(list, items, room);                            \
       sluice_next_tile(&sluice_walk_);)                                                           \
    for (bool sluice_is_placed_ = __extension__({                                                  \
           clear;                                                                                  \
           SLUICE_NOTE_ROWS(i, note)                                                               \
           place;                                                                                  \
           true;                                                                                   \
         });                                                                                       \
         sluice_is_placed_; sluice_is_placed_ = false)

// Declares `i` for the item in that row, and its slot or slots, and then runs the statement that
// follows once if `runs`. A `break` in it ends only this item, since the other lanes count on this
// one for the next row.
#define SLUICE_FOR_ITEM(i, row, type, name, value, runs)                                           \
  for (int64_t i __attribute__((unused)) = sluice_item_in(&sluice_walk_, row), sluice_once_ = 1;   \
       sluice_once_; sluice_once_ = 0)                                                             \
    for (const type name __attribute__((unused)) = value; sluice_once_ && (runs); sluice_once_ = 0)

#define SLUICE_EACH_MARKED_ITEM(list, i, items, test, slot, room)                                  \
  SLUICE_WITH_ARRAY(sluice_marks, sluice_marks_, SLUICE_MARKS)                                     \
  SLUICE_EACH_TILE(                                                                                \
      list, i, items, room, sluice_clear_marks(&sluice_walk_, sluice_marks_),                      \
      sluice_note_mark(sluice_marks_, sluice_row_ + sluice_step_, test),                           \
      sluice_place_tile(&sluice_walk_, sluice_count_marks(&sluice_walk_, sluice_marks_), false))   \
  for (sluice_mark_cursor sluice_at_ = {-1, 0, 0};                                                 \
       sluice_next_mark(&sluice_walk_, sluice_marks_, &sluice_at_);)                               \
  SLUICE_FOR_ITEM(i, sluice_at_.row, int64_t, slot,                                                \
                  sluice_take_slot(&sluice_walk_, sluice_marks_, sluice_at_.row),                  \
                  slot < sluice_walk_.capacity)

#define SLUICE_EACH_COUNTED_ITEM(list, i, items, count, slots, room)                               \
  SLUICE_WITH_ARRAY(uint32_t, sluice_counts_, SLUICE_TILE_ROWS)                                    \
  SLUICE_EACH_TILE(                                                                                \
      list, i, items, room, (void)0,                                                               \
      sluice_note_count(&sluice_walk_, sluice_counts_, sluice_row_ + sluice_step_, count),         \
      sluice_place_tile(&sluice_walk_, sluice_walk_.noted, true))                                  \
  for (int sluice_row_ = 0; sluice_row_ < sluice_walk_.rows; sluice_row_++)                        \
  SLUICE_FOR_ITEM(i, sluice_row_, sluice_slots, slots,                                             \
                  sluice_take_slots(&sluice_walk_, sluice_counts_, sluice_row_),                   \
                  sluice_row_ < sluice_walk_.own_rows)

// NOLINTEND(bugprone-macro-parentheses)

#endif
