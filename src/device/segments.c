// Segmented reductions, in the order of common/segment_order.h. A warp takes a batch of segments:
// each lane reduces a short one, and the warp the middling ones in turn. Long ones go on a list. A
// second launch reduces their chunks, and the chunks' results are the segments of the next level.
#include "common/segment_order.h"
#include "device/gpu.h"
#include "device/table.h"

_Static_assert((int)SEGMENT_LANES == WARP && (int)SEGMENT_ALONE <= SEGMENT_CHUNK,
               "a warp is the order's lanes");

// What is known of some items: a float's bits, an integer's low and high words, or the best rank
// and its position.
typedef sluice_team_slot state;
typedef enum { FOLD_F32, FOLD_F64, FOLD_INTEGERS, FOLD_BEST } fold_kind;
enum { STATES = sizeof(state) }; // the item size of the levels above the first

typedef struct {
  int64_t first, length, target;
  int64_t first_chunk; // on a list
} segment;

typedef struct {
  uint64_t listed;         // segments in the high half, and their chunks in the low
  uint64_t first_overflow; // its complement, so that zero is none
  uint32_t arrivals;
} segment_counters;

typedef struct {
  uint64_t listed, first_overflow;
  bool bad;
} segment_report;

typedef struct {
  view in, offsets, out;
  line_ranking ranking;
  uint64_t floor, empty;
  int64_t count, length; // of the items, and of each segment if there are no offsets
  int64_t segments;
  const segment *below; // the list that an upper level's segments come from, with their `states`
  state *states;
  segment *list;
  state *results; // of the list's chunks
  segment_counters *counters;
  segment_report *report;
  uint32_t chunks; // to reduce, in the second launch of a level
  uint8_t batch;
  bool wants_index;
} segment_arguments;

// ---- Folding ----

INLINE state combine(state a, state b, fold_kind kind) {
  switch (kind) {
  case FOLD_F32: return (state){add(a.value, b.value, SUM_F32), 0};
  case FOLD_F64: return (state){add(a.value, b.value, SUM_F64), 0};
  case FOLD_INTEGERS:
    return (state){a.value + b.value, a.index + b.index + (a.value + b.value < b.value)};
  default: return sluice_slot_beats(b, a, false) ? b : a;
  }
}

INLINE state state_of(segment_arguments a, uint64_t bits, fold_kind kind, int size) {
  if (kind == FOLD_F64 && size == 4) bits = bits_of_double((double)float_from_bits(bits));
  if (kind != FOLD_INTEGERS) return (state){bits, 0};
  bits = extend(bits, size, a.in.is_signed);
  return (state){bits, a.in.is_signed ? (int64_t)bits >> 63 : 0};
}

// Folds every `step`-th of `count` items from `first` on, from left to right.
INLINE state fold_items(segment_arguments a, cursor c, int64_t first, int count, int step,
                        fold_kind kind, int size) {
  enum { BATCH = 2 * LOADS_IN_FLIGHT };
  int batch = size == 8 || step == 1 ? BATCH / 2 : BATCH, best_at = 0;
  state s = {0, 0};
  for (int k = 0; k < count; k += batch * step) {
    uint64_t items[BATCH];
    const char *unpadded = in_global(c.first + k * size);
    UNROLL()
    for (int i = 0; i < batch; i++)
      items[i] =
          i * step < count - k
              ? load_bits(unpadded + i * step * size + divide(c.rows, k + i * step) * c.gap, size)
              : 0;
    UNROLL()
    for (int i = 0; i < batch; i++) {
      if (kind != FOLD_BEST) {
        s = combine(s, state_of(a, items[i], kind, size), kind);
        continue;
      }
      uint64_t rank = line_rank(a.ranking, items[i], size);
      rank = i * step < count - k ? rank : 0;
      best_at = key_above(rank, s.value, size) ? k + i * step : best_at;
      s.value = higher_key(s.value, rank, size);
    }
  }
  if (kind == FOLD_BEST) s.index = first + best_at;
  return s;
}

INLINE state fold(segment_arguments a, int64_t first, int count, int step, fold_kind kind,
                  int size) {
  if (size == STATES) {
    const state *states = (const state *)in_global(a.states) + first;
    state s = {0, kind == FOLD_BEST ? -1 : 0};
    UNROLL(8)
    for (int k = 0; k < count; k += step) s = combine(s, states[k], kind);
    return s;
  }
  cursor c = cursor_at(a.in, first);
  if (is_unbroken(c, max32(count, 1)))
    return fold_items(a, unbroken(c), first, count, step, kind, size);
  return fold_items(a, c, first, count, step, kind, size);
}

// Up to a chunk, by the whole warp.
INLINE state fold_in_lanes(segment_arguments a, int64_t first, int count, fold_kind kind,
                           int size) {
  int lane = this_lane();
  state s = fold(a, first + lane, count - lane, WARP, kind, size);
  for (int step = WARP / 2; step > 0; step /= 2) {
    state other = {shuffle(s.value, lane ^ step, kind == FOLD_F32 ? 4 : 8), 0};
    if (kind == FOLD_INTEGERS || kind == FOLD_BEST)
      other.index = (int64_t)shuffle((uint64_t)s.index, lane ^ step, 8);
    s = combine(s, other, kind);
  }
  return s;
}

INLINE void write_result(segment_arguments a, segment of, state s, fold_kind kind) {
  uint64_t bits = s.value;
  if (of.length == 0 || (kind == FOLD_BEST && s.value < a.floor))
    bits = a.empty;
  else if (kind == FOLD_BEST)
    bits = a.wants_index ? (uint64_t)s.index + a.out.base
                         : load_bits(address_of(a.in, s.index), a.in.size);
  else if (kind != FOLD_INTEGERS)
    bits = canonical_float(bits, a.out.size);
  else if (!sum_fits((int128)s.index * ((int128)1 << 64) + s.value, a.out))
    ATOMIC_MAX(&a.counters->first_overflow, ~(uint64_t)of.target);
  store_bits(address_of(a.out, of.target), a.out.size, bits);
}

// ---- The two launches of a level ----

enum { NO_SEGMENT = -1 }; // as a length

INLINE segment read_segment(segment_arguments a, int64_t i, int size) {
  if (i >= a.segments || this_lane() >= a.batch) return (segment){.length = NO_SEGMENT};
  if (size == STATES) { // a segment of one chunk is finished already
    segment s = ((const segment *)in_global(a.below))[i];
    return (segment){s.first_chunk,
                     s.length > SEGMENT_CHUNK ? ceil_div(s.length, SEGMENT_CHUNK) : NO_SEGMENT,
                     s.target, 0};
  }
  if (!a.offsets.data)
    return (segment){i * a.length, min64(a.length, a.count - i * a.length), i, 0};
  uint64_t ends[2];
  for (int j = 0; j < 2; j++)
    ends[j] = extend(WITH_INDEX_SIZE(a.offsets.size, load_bits, address_of(a.offsets, i + j)),
                     a.offsets.size, a.offsets.is_signed) -
              a.offsets.base;
  if (ends[0] <= ends[1] && ends[1] <= (uint64_t)a.count)
    return (segment){(int64_t)ends[0], (int64_t)(ends[1] - ends[0]), i, 0};
  a.report->bad = true;
  return (segment){.length = NO_SEGMENT};
}

INLINE void list_segment(segment_arguments a, segment s) {
  uint64_t before = ATOMIC_ADD(&a.counters->listed,
                               (uint64_t)1 << 32 | (uint64_t)ceil_div(s.length, SEGMENT_CHUNK));
  s.first_chunk = (uint32_t)before;
  if ((int64_t)(before >> 32) < a.count / SEGMENT_ALONE) // bad offsets could list more
    ((segment *)in_global(a.list))[before >> 32] = s;
}

// Asks for the start of a segment that takes more than one round of loads.
INLINE void prefetch_segment(segment_arguments a, segment s, int size) {
  enum { LINE_BYTES = 128, LINES = 4 };
  if (s.length <= LOADS_IN_FLIGHT) return;
  for (int k = 0; k < min32((int)s.length, LINES * LINE_BYTES / size); k += LINE_BYTES / size)
    prefetch_to_l2(address_of(a.in, s.first + k));
}

INLINE void reduce_batches(segment_arguments a, fold_kind kind, int size) {
  int64_t step = grid_warps() * a.batch;
  for (int64_t first = warp_in_grid() * a.batch; first < a.segments; first += step) {
    int lane = this_lane();
    segment s = read_segment(a, first + lane, size);
    if (size != STATES && a.offsets.data)
      prefetch_strip(a.offsets, first + step, a.segments, WARP + 1);
    bool is_long = s.length > (size == STATES ? SEGMENT_CHUNK : SEGMENT_ALONE),
         is_middling = s.length > WARP && !is_long;
    if (is_long) list_segment(a, s);
    if (size != STATES && !is_long) prefetch_segment(a, s, size);

    state mine = fold(a, s.first, s.length <= WARP ? (int)s.length : 0, 1, kind, size);
    for (uint32_t others = ballot(is_middling); others; others &= others - 1) {
      int owner = __builtin_ctz(others);
      state folded = fold_in_lanes(a, (int64_t)shuffle((uint64_t)s.first, owner, 8),
                                   (int)shuffle((uint64_t)s.length, owner, 4), kind, size);
      if (lane == owner) mine = folded;
    }
    if (s.length != NO_SEGMENT && !is_long) write_result(a, s, mine, kind);
  }
}

INLINE void reduce_chunks(segment_arguments a, fold_kind kind, int size) {
  const segment *list = in_global(a.list);
  for (int64_t chunk = warp_in_grid(); chunk < a.chunks; chunk += grid_warps()) {
    segment s =
        list[find_last(&list->first_chunk, sizeof s / sizeof s.first_chunk, 0, a.segments, chunk)];
    int64_t skipped = (chunk - s.first_chunk) * SEGMENT_CHUNK;
    state folded = fold_in_lanes(a, s.first + skipped, items_from(skipped, s.length, SEGMENT_CHUNK),
                                 kind, size);
    if (this_lane() != 0) continue;
    if (s.length <= SEGMENT_CHUNK)
      write_result(a, s, folded, kind);
    else
      ((state *)in_global(a.results))[chunk] = folded;
  }
}

#define VARIANT(kind, size) ((size) * 4 + (kind))

INLINE void reduce_level(sluice_team *team, segment_arguments a, no_shared *shared, int variant) {
  fold_kind kind = (fold_kind)(variant % 4);
  int size = variant / 4;
  if (size != STATES) a.in.size = (uint8_t)size;
  if (kind == FOLD_F32 || kind == FOLD_F64) a.out.size = kind == FOLD_F32 ? 4 : 8;
  a.counters = in_global(a.counters);
  if (a.chunks)
    reduce_chunks(a, kind, size);
  else
    reduce_batches(a, kind, size);
  if (!arrives_last(team, &a.counters->arrivals, (uint32_t)grid_teams()) || team->thread != 0)
    return;
  a.report->listed = ATOMIC_TAKE(&a.counters->listed);
  a.report->first_overflow = ATOMIC_TAKE(&a.counters->first_overflow);
}

#define EACH_VARIANT(X)                                                                            \
  X(FOLD_F32, 4)                                                                                   \
  X(FOLD_F32, 16)                                                                                  \
  X(FOLD_F64, 4)                                                                                   \
  X(FOLD_F64, 8)                                                                                   \
  X(FOLD_F64, 16)                                                                                  \
  X(FOLD_INTEGERS, 1)                                                                              \
  X(FOLD_INTEGERS, 2)                                                                              \
  X(FOLD_INTEGERS, 4)                                                                              \
  X(FOLD_INTEGERS, 8)                                                                              \
  X(FOLD_INTEGERS, 16)                                                                             \
  X(FOLD_BEST, 1) X(FOLD_BEST, 2) X(FOLD_BEST, 4) X(FOLD_BEST, 8) X(FOLD_BEST, 16)
#define DEFINE_VARIANT(kind, size)                                                                 \
  KERNEL(segments_##kind##_##size, reduce_level, VARIANT(kind, size), segment_arguments,           \
         no_shared, STREAMING_TEAMS_PER_SM)
#define LIST_VARIANT(kind, size) [VARIANT(kind, size)] = segments_##kind##_##size,
EACH_VARIANT(DEFINE_VARIANT)

static void launch(gpu *g, const segment_arguments *a, int64_t warps, fold_kind kind,
                   uint64_t *first_overflow) {
  static __typeof__(&segments_FOLD_F32_4) const kernels[] = {EACH_VARIANT(LIST_VARIANT)};
  kernels[VARIANT((int)kind, a->below ? STATES : a->in.size)](
      g->shown.device, teams_for(g, ceil_div(warps, TEAM_WARPS), SEGMENT_TEAMS_PER_SM), a);
  if (a->report->first_overflow > *first_overflow) *first_overflow = a->report->first_overflow;
}

// A level of `count` items lists at most this many segments, and has at most twice as many chunks.
static int64_t level_bytes(int64_t count) {
  return count / SEGMENT_ALONE * (int64_t)(sizeof(segment) + 2 * sizeof(state));
}

sluice_status gpu_reduce_segments(backend *b, const segments_job *job, int64_t *overflowed) {
  gpu *g = gpu_of(b);
  fold_kind kind = job->result != SEGMENT_SUM    ? FOLD_BEST
                   : is_integer(job->out.type)   ? FOLD_INTEGERS
                   : job->out.type == SLUICE_F32 ? FOLD_F32
                                                 : FOLD_F64;
  segment_arguments a = {.in = view_of(job->in),
                         .offsets = view_of(job->offsets),
                         .out = view_of(job->out),
                         .ranking = line_ranking_of(job->ranking, (int)job->in.item_size),
                         .floor = job->ranking.floor,
                         .empty = job->empty,
                         .count = job->in.count,
                         .length = job->length,
                         .segments = job->out.count,
                         .counters = reserve(g, ZEROS, sizeof *a.counters),
                         .report = g->mailbox,
                         .wants_index = job->result == SEGMENT_BEST_INDEX};
  char *scratch = reserve(g, WORK, level_bytes(a.count + a.count / 256));
  if (!a.counters || !scratch) return SLUICE_NO_MEMORY;
  int64_t warps = teams_for(g, INT64_MAX, STREAMING_TEAMS_PER_SM) * TEAM_WARPS;
  uint64_t first_overflow = 0;
  a.report->bad = false;
  for (;;) {
    a.list = (segment *)scratch;
    a.results = (state *)(a.list + a.count / SEGMENT_ALONE);
    scratch += level_bytes(a.count);
    // Batches are small where segments are long or few, so that all warps get a like share.
    int64_t fitting = SEGMENT_CHUNK / max64(a.count / a.segments, 1);
    a.batch = (uint8_t)max64(min64(min64(fitting, ceil_div(a.segments, warps)), WARP), 1);
    a.chunks = 0;
    launch(g, &a, ceil_div(a.segments, a.batch), kind, &first_overflow);
    if (a.report->bad) return SLUICE_BAD_ELEMENT;

    a.segments = (int64_t)(a.report->listed >> 32);
    a.chunks = (uint32_t)a.report->listed;
    if (a.chunks) launch(g, &a, a.chunks, kind, &first_overflow);
    if (a.chunks == a.segments) break;
    a.below = a.list, a.states = a.results, a.count = a.chunks;
  }
  *overflowed = (int64_t)~first_overflow;
  return first_overflow ? SLUICE_OVERFLOW : SLUICE_OK;
}
