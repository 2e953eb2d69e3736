// One core gets more from memory by reading many arrays at once than one after another, as the back
// end's operations would. So this takes a block of each column in turn.
//
// The rows that stay move up until as many have gone as arrive before them, and down after that. In
// place, the blocks go outwards from that turn, and so overwrite only what has been read.
#include "global/sweep.h"

enum { CACHED_TABLE_BYTES = 8 << 20, CACHE_LINE = 64 };

typedef struct {
  int64_t rows, ahead; // in a block, and how far on the input is fetched
  bool fetches_output;
} pace;

// For a table that the caches hold, and for a longer one.
static const pace run_paces[] = {{512, 512, false}, {128, 384, true}},
                  list_paces[] = {{4096, 0, false}, {1024, 1024, true}};

typedef struct {
  const char *from;
  char *to, *outbox;
  int64_t size;
} column;

typedef struct {
  const shuffle *s;
  pace pace;
  const uint32_t *rows;  // in lists that each rise
  const uint32_t *slots; // in the outbox, if the one list is that of the leavers
  int64_t list_count;
  const int64_t *starts; // of the lists, and the end

  int64_t first, end;     // of the block
  int64_t *firsts, *ends; // of each list's part in it
  bool descends;
} sweep;

#define DROPPED UINT32_MAX

bool can_sweep(const shuffle *s) {
  for (int c = 0; c < 2 * s->columns; c++)
    if (!is_contiguous(&s->operands[c].array)) return false;
  return is_lone_thread(s) && s->co->items < DROPPED;
}

// ---- A column of a block ----

// Into the second-level cache. These may lie outside the array.
static void prefetch(const sweep *w, const char *items, int64_t first, int64_t count, int64_t ahead,
                     int64_t size) {
  uintptr_t start = (uintptr_t)items + (uintptr_t)((first + (w->descends ? -ahead : ahead)) * size);
  for (int64_t at = 0; at < count * size; at += CACHE_LINE)
    __builtin_prefetch((const void *)(start + (uintptr_t)at), 0, 2);
}

INLINE void move_runs(const sweep *w, column c, int64_t size) {
  const uint32_t *rows = w->rows, *slots = w->slots;
  int64_t low = *w->firsts, high = *w->ends, before = w->s->before;
  if (w->pace.fetches_output && c.to != c.from)
    prefetch(w, c.to, before + w->first - low, w->end - w->first, w->pace.ahead, size);
  for (int64_t i = low; i < high; i++)
    if (slots[i] != DROPPED)
      memcpy(c.outbox + slots[i] * size, c.from + rows[i] * size, (size_t)size);
  for (int64_t done = 0; done <= high - low; done++) {
    int64_t gone = w->descends ? high - done : low + done; // before the run
    int64_t first = gone > low ? rows[gone - 1] + 1 : w->first;
    int64_t end = gone < high ? rows[gone] : w->end;
    memmove(c.to + (before + first - gone) * size, c.from + first * size,
            (size_t)((end - first) * size));
  }
}

INLINE void move_list(const sweep *w, int list, const char *from, char *to, int64_t place,
                      int64_t size) {
  const uint32_t *rows = w->rows + w->firsts[list];
  int64_t count = w->ends[list] - w->firsts[list];
  if (count == 0) return;
  if (w->pace.fetches_output) prefetch(w, to, place, count, count, size);
  to += place * size;
  if (w->descends) {
#pragma GCC unroll 4
    for (int64_t i = count - 1; i >= 0; i--)
      memmove(to + i * size, from + rows[i] * size, (size_t)size);
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) memmove(to + i * size, from + rows[i] * size, (size_t)size);
  }
}

// The rank's own list goes last, since it overwrites the others' rows.
INLINE void move_lists(const sweep *w, column c, int64_t size) {
  const shuffle *s = w->s;
  int self = s->co->group.rank;
  for (int i = 0; i <= s->target_count; i++) {
    int r = i < s->target_count ? (int)s->targets[i].rank : self;
    int64_t shift = r == self ? s->before - s->cuts[r] : r > self ? -s->staying : 0;
    move_list(w, r, c.from, r == self ? c.to : c.outbox, w->firsts[r] + shift, size);
  }
}

INLINE void move_column(const sweep *w, column c, int64_t size) {
  if (w->pace.ahead) prefetch(w, c.from, w->first, w->end - w->first, w->pace.ahead, size);
  if (w->slots)
    move_runs(w, c, size);
  else
    move_lists(w, c, size);
}

// ---- The blocks ----

// The first place from `first` up to `end` whose row is not below that one.
static int64_t place_of(const uint32_t *rows, int64_t first, int64_t end, int64_t row) {
  for (int64_t count = end - first; count > 0; count /= 2)
    first += rows[first + count / 2] < row ? count - count / 2 : 0;
  return first;
}

// False at the end of the table.
static bool next_block(sweep *w) {
  int64_t length = w->pace.rows;
  if (w->descends)
    w->end = w->first, w->first = max64(w->end - length, 0);
  else
    w->first = w->end, w->end = min64(w->first + length, w->s->co->items);
  for (int64_t i = 0; i < w->list_count; i++) {
    int64_t at = w->descends ? w->firsts[i] : w->ends[i];
    w->firsts[i] =
        w->descends ? place_of(w->rows, max64(at - length, w->starts[i]), at, w->first) : at;
    w->ends[i] =
        w->descends ? at : place_of(w->rows, at, min64(at + length, w->starts[i + 1]), w->end);
  }
  return w->first < w->end;
}

static void move_block(const sweep *w, const column *columns) {
  for (const column *c = columns; c < columns + w->s->columns; c++) {
    switch (c->size) {
    case 1: move_column(w, *c, 1); break;
    case 2: move_column(w, *c, 2); break;
    case 4: move_column(w, *c, 4); break;
    case 8: move_column(w, *c, 8); break;
    default: move_column(w, *c, c->size);
    }
  }
}

static void sweep_from(sweep w, int64_t turn, const pace *paces) {
  enum { LEAST_ROWS_PER_LIST = 32 };
  const shuffle *s = w.s;
  column columns[SLUICE_MAX_COLUMNS];
  arena outbox = s->outbox;
  int64_t bytes = 0;
  for (int c = 0; c < s->columns; bytes += s->co->items * columns[c++].size)
    columns[c] = (column){input_of(s, c).data, s->to[c].data,
                          take_array(&outbox, s->to[c], s->leaving).data, s->to[c].item_size};
  w.pace = paces[bytes > CACHED_TABLE_BYTES];
  w.pace.rows = max64(w.pace.rows, LEAST_ROWS_PER_LIST * w.list_count);
  w.firsts = s->words, w.ends = s->words + w.list_count;
  for (int way = 0; way < 2; way++) {
    w.descends = way, w.first = w.end = s->c.in_place ? turn : 0;
    for (int64_t i = 0; i < w.list_count; i++)
      w.firsts[i] = w.ends[i] = place_of(w.rows, w.starts[i], w.starts[i + 1], w.first);
    while (next_block(&w)) move_block(&w, columns);
  }
}

void sweep_lists(shuffle *s) {
  const uint32_t *rows = s->order.data, *own = rows + s->cuts[s->co->group.rank];
  int64_t rising = 0; // how many of the rows that stay
  for (int64_t count = s->staying; count > 0; count /= 2)
    rising += own[rising + count / 2] < s->before + rising + count / 2 ? count - count / 2 : 0;
  sweep_from((sweep){s, .rows = rows, .list_count = s->co->group.size, .starts = s->cuts},
             min64(s->before + rising, s->co->items), list_paces);
}

void sweep_runs(shuffle *s, sluice_array leavers, sluice_array destinations) {
  const uint32_t *rows = leavers.data;
  uint32_t *slots = s->order.data;
  int64_t *next = memcpy(s->words, s->cuts, (size_t)s->co->group.size * sizeof *next);
  for (int64_t i = 0; i < leavers.count; i++) {
    int128 rank = integer_from_bits(
        destinations.type, load_bits(item_address(&destinations, i), destinations.item_size));
    slots[i] = rank < 0 ? DROPPED : (uint32_t)next[rank]++;
  }
  int64_t turn = s->before > leavers.count ? s->co->items : s->before ? rows[s->before - 1] + 1 : 0;
  sweep_from((sweep){s, .rows = rows, .slots = slots, .list_count = 1,
                     .starts = (int64_t[]){0, leavers.count}},
             turn, run_paces);
}
