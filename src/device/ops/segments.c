// Segmented reductions, in the order of core/segment_order.h. A warp takes a batch of segments:
// each lane reduces a short one, and the warp the middling ones in turn. Long ones are found by
// probing the items a chunk apart, and the warp that ends a segment's last chunk folds them all.
#include "core/segment_order.h"
#include "device/blocks/table.h"
#include "device/gpu.h"

_Static_assert((int)SEGMENT_LANES == WARP, "a warp is the order's lanes");

// What is known of some items: a float's bits, an integer's low and high words, or the best rank
// and its position.
typedef sluice_team_slot state;
typedef enum { FOLD_F32, FOLD_F64, FOLD_INTEGERS, FOLD_BEST } fold_kind;

typedef struct {
  int64_t first, length, target;
} segment;

// Chunks' states are folded a chunk of them at a time, level by level.
enum { MOST_LEVELS = 3 };

// How many states are there, of those from a slot on.
typedef uint32_t finished_states[MOST_LEVELS];

typedef struct {
  launch_header call;
  view in, offsets, out;
  line_ranking ranking;
  uint64_t floor, empty;
  int64_t count, length; // of the items, and of each segment if there are no offsets
  uint64_t length_reciprocal;
  int64_t segments;                  // at the launch, the count of the offsets, if there are any
  uint32_t probes, probers, stretch; // the warps that probe, and the probes of each
  state *states; // two slots for each probe, which is at least one for each chunk
  finished_states *finished;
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
  cursor c = cursor_at(a.in, first);
  if (is_unbroken(c, max32(count, 1)))
    return fold_items(a, unbroken(c), first, count, step, kind, size);
  return fold_items(a, c, first, count, step, kind, size);
}

INLINE state fold_lanes(state s, fold_kind kind) {
  for (int lane = this_lane(), step = WARP / 2; step > 0; step /= 2) {
    state other = {shuffle(s.value, lane ^ step, kind == FOLD_F32 ? 4 : 8), 0};
    if (kind == FOLD_INTEGERS || kind == FOLD_BEST)
      other.index = (int64_t)shuffle((uint64_t)s.index, lane ^ step, 8);
    s = combine(s, other, kind);
  }
  return s;
}

// By the whole warp.
INLINE state fold_chunk(segment_arguments a, int64_t first, int count, fold_kind kind, int size) {
  return fold_lanes(fold(a, first + this_lane(), count - this_lane(), WARP, kind, size), kind);
}

INLINE void write_result(segment_arguments a, segment of, state s, fold_kind kind) {
  uint64_t bits = s.value;
  // Bad offsets can leave a stale state, with any index.
  if (of.length == 0 ||
      (kind == FOLD_BEST && (s.value < a.floor || (uint64_t)s.index >= (uint64_t)a.count)))
    bits = a.empty;
  else if (kind == FOLD_BEST)
    bits = a.wants_index ? (uint64_t)s.index + a.out.base
                         : load_bits(address_of(a.in, s.index), a.in.size);
  else if (kind != FOLD_INTEGERS)
    bits = canonical_float(bits, a.out.size);
  else if (!sum_fits((int128)s.index * ((int128)1 << 64) + s.value, a.out))
    stop_on_overflow(a.call, of.target, STOPPED);
  store_bits(address_of(a.out, of.target), a.out.size, bits);
}

// ---- Segments of up to a chunk ----

enum { NO_SEGMENT = -1 }; // as a length

INLINE uint64_t offset_at(segment_arguments a, int64_t i) {
  return extend(WITH_INDEX_SIZE(a.offsets.size, load_bits, address_of(a.offsets, i)),
                a.offsets.size, a.offsets.is_signed) -
         a.offsets.base;
}

INLINE segment read_segment(segment_arguments a, int64_t i) {
  if (!a.offsets.data) return (segment){i * a.length, min64(a.length, a.count - i * a.length), i};
  uint64_t begin = offset_at(a, i), end = offset_at(a, i + 1);
  if (begin <= end && end <= (uint64_t)a.count)
    return (segment){(int64_t)begin, (int64_t)(end - begin), i};
  stop(a.call, SLUICE_BAD_ELEMENT);
  return (segment){.length = NO_SEGMENT};
}

// Asks for the start of a segment that takes more than one round of loads.
INLINE void prefetch_segment(segment_arguments a, segment s, int size) {
  enum { LINE_BYTES = 128, LINES = 4 };
  if (s.length <= LOADS_IN_FLIGHT) return;
  for (int k = 0; k < min32((int)s.length, LINES * LINE_BYTES / size); k += LINE_BYTES / size)
    prefetch_to_l2(address_of(a.in, s.first + k));
}

INLINE void reduce_batch(segment_arguments a, int64_t first, fold_kind kind, int size) {
  int lane = this_lane();
  segment s = {.length = NO_SEGMENT};
  if (lane < a.batch && first + lane < a.segments) s = read_segment(a, first + lane);
  if (a.offsets.data)
    prefetch_strip(a.offsets, first + grid_warps() * a.batch, a.segments, WARP + 1);
  if (s.length > SEGMENT_CHUNK) s.length = NO_SEGMENT;
  prefetch_segment(a, s, size);

  state mine = fold(a, s.first, s.length <= WARP ? (int)s.length : 0, 1, kind, size);
  for (uint32_t others = ballot(s.length > WARP); others; others &= others - 1) {
    int owner = __builtin_ctz(others);
    state folded = fold_chunk(a, (int64_t)shuffle((uint64_t)s.first, owner, 8),
                              (int)shuffle((uint64_t)s.length, owner, 4), kind, size);
    if (lane == owner) mine = folded;
  }
  if (s.length != NO_SEGMENT) write_result(a, s, mine, kind);
}

// ---- Longer ones ----

// The segment that holds an item. If that is not long, it may instead be no segment, whose `first`
// says up to where none is long. The lanes try 32 ranges of segments at a time.
INLINE segment segment_around(segment_arguments a, int64_t item) {
  if (!a.offsets.data) return read_segment(a, quotient(item, a.length, a.length_reciprocal));
  int64_t low = 0;
  for (int64_t span = a.segments; span > 1;) {
    span = (span + WARP - 1) / WARP;
    int64_t mine = min64(low + this_lane() * span, a.segments);
    uint64_t begin = offset_at(a, mine), end = offset_at(a, min64(mine + span, a.segments));
    uint32_t ahead = ballot((uint64_t)item < end && end - begin > SEGMENT_CHUNK);
    int lane = ahead ? __builtin_ctz(ahead) : WARP - 1;
    uint64_t clear = shuffle(ahead ? begin : end, lane, 8);
    if (!ahead || clear > (uint64_t)item)
      return (segment){(int64_t)lower_key(clear, (uint64_t)a.count, 8), NO_SEGMENT, 0};
    low += lane * span;
  }
  return read_segment(a, min64(low, a.segments - 1));
}

// By the whole warp, as a segment of its own unless it is one of several chunks.
INLINE state fold_states(const state *states, int count, int64_t spacing, bool in_lanes,
                         fold_kind kind) {
  enum { BATCH = 2 * LOADS_IN_FLIGHT };
  const state none = {0, kind == FOLD_BEST ? -1 : 0};
  int batch = kind == FOLD_F32 ? BATCH : BATCH / 4, step = in_lanes ? WARP : 1,
      first = in_lanes ? this_lane() : 0;
  state s = none;
  states += first * spacing;
  for (int left = count - first; left > 0;) {
    state loaded[BATCH];
    UNROLL()
    for (int i = 0; i < batch; i++, left -= step, states += step * spacing)
      loaded[i] = left > 0 ? *states : none;
    UNROLL()
    for (int i = 0; i < batch; i++) s = combine(s, loaded[i], kind);
  }
  return in_lanes ? fold_lanes(s, kind) : s;
}

// Stores the state of chunk `i`. A chunk of states leaves its own in the slot of its first.
INLINE void pass_up(segment_arguments a, segment of, int64_t i, state s, fold_kind kind) {
  int64_t slot = 2 * ceil_div(of.first, SEGMENT_CHUNK), count = ceil_div(of.length, SEGMENT_CHUNK);
  state *states = (state *)in_global(a.states) + slot;
  for (int64_t level = 0, spacing = 1; count > 1; level++, spacing *= SEGMENT_CHUNK) {
    int64_t first = i & -SEGMENT_CHUNK;
    int members = items_from(first, count, SEGMENT_CHUNK);
    bool is_last = false;
    sync_warp();
    if (this_lane() == 0) {
      states[i * spacing] = s;
      is_last = count_arrival(&a.finished[slot + first * spacing][level], (uint32_t)members);
    }
    sync_warp();
    if (!ballot(is_last)) return;
    s = fold_states(states + first * spacing, members, spacing, count > WARP, kind);
    i /= SEGMENT_CHUNK, count = ceil_div(count, SEGMENT_CHUNK);
  }
  if (this_lane() == 0) write_result(a, of, s, kind);
}

// Each chunk holds one probe, but for a segment's last, which else goes with the one before.
INLINE void reduce_chunks_at(segment_arguments a, segment s, int64_t item, fold_kind kind,
                             int size) {
  int64_t chunk = (item - s.first) / SEGMENT_CHUNK;
  bool takes_rest = item + SEGMENT_CHUNK >= s.first + s.length;
  do {
    int64_t skipped = chunk * SEGMENT_CHUNK;
    pass_up(
        a, s, chunk,
        fold_chunk(a, s.first + skipped, items_from(skipped, s.length, SEGMENT_CHUNK), kind, size),
        kind);
  } while (takes_rest && ++chunk * SEGMENT_CHUNK < s.length);
}

INLINE void probe_stretch(segment_arguments a, uint32_t probe, fold_kind kind, int size) {
  for (uint32_t end = (uint32_t)min64((int64_t)probe + a.stretch, a.probes); probe < end; probe++) {
    int64_t item = (int64_t)probe * SEGMENT_CHUNK;
    segment s = segment_around(a, item);
    if (s.first > item)
      probe = (uint32_t)((s.first - 1) / SEGMENT_CHUNK);
    else if (s.length > SEGMENT_CHUNK && item < s.first + s.length)
      reduce_chunks_at(a, s, item, kind, size);
  }
}

// ---- The launch ----

INLINE void reduce_segments(sluice_team *team, segment_arguments a, fold_kind kind, int size) {
  a.in.size = (uint8_t)size;
  if (kind == FOLD_F32 || kind == FOLD_F64) a.out.size = kind == FOLD_F32 ? 4 : 8;
  if (!resolve_count(a.call, &a.segments)) return;
  a.segments = a.offsets.data ? a.segments - 1
                              : quotient(a.count + a.length - 1, a.length, a.length_reciprocal);
  if (a.segments == 0) { // a single offset, which the host checks
    end_early(a.call, MISCOUNTED);
    return;
  }
  // The first warps to start take the last tasks, which keep memory busy while the others probe.
  uint32_t warps = (uint32_t)grid_warps(),
           task = ((uint32_t)warp_in_grid() + warps - warps / 6) % warps;
  for (; task < a.probers; task += warps) probe_stretch(a, task * a.stretch, kind, size);
  for (int64_t first = (int64_t)(task - a.probers) * a.batch; first < a.segments;
       first += grid_warps() * a.batch)
    reduce_batch(a, first, kind, size);
}

INLINE void sum_integers(sluice_team *team, segment_arguments a, no_shared *shared, int size) {
  reduce_segments(team, a, FOLD_INTEGERS, size);
}
KERNEL_FOR_EACH_SIZE(integer_segments, sum_integers, segment_arguments, no_shared,
                     STREAMING_TEAMS_PER_SM)

INLINE void find_best(sluice_team *team, segment_arguments a, no_shared *shared, int size) {
  reduce_segments(team, a, FOLD_BEST, size);
}
KERNEL_FOR_EACH_SIZE(best_segments, find_best, segment_arguments, no_shared, STREAMING_TEAMS_PER_SM)

INLINE void sum_floats(sluice_team *team, segment_arguments a, no_shared *shared, int size) {
  reduce_segments(team, a, FOLD_F32, size);
}
KERNEL(float_segments, sum_floats, 4, segment_arguments, no_shared, STREAMING_TEAMS_PER_SM)

INLINE void sum_as_doubles(sluice_team *team, segment_arguments a, no_shared *shared, int size) {
  reduce_segments(team, a, FOLD_F64, size);
}
KERNEL(widened_segments, sum_as_doubles, 4, segment_arguments, no_shared, STREAMING_TEAMS_PER_SM)
KERNEL(double_segments, sum_as_doubles, 8, segment_arguments, no_shared, STREAMING_TEAMS_PER_SM)

static __typeof__(&float_segments) kernel_for(const segments_job *job) {
  int size = (int)job->in.item_size;
  if (job->result != SEGMENT_SUM) return best_segments(size);
  if (is_integer(job->out.type)) return integer_segments(size);
  return job->out.type == SLUICE_F32 ? float_segments
         : size == 4                 ? widened_segments
                                     : double_segments;
}

void gpu_segments(gpu *g, const segments_job *job, result *r) {
  sluice_array in = job->in;
  int64_t segments = job->out.count, longest = in.count;
  if (!is_wanted(&job->offsets)) { // no probe may find a row for which there is no room
    longest = job->length;
    in.count = min64(in.count, segments * job->length);
  }
  int64_t probes = longest > SEGMENT_CHUNK ? ceil_div(in.count, SEGMENT_CHUNK) : 0;
  segment_arguments a = {.in = view_of(job->in),
                         .offsets = view_of(job->offsets),
                         .out = view_of(job->out),
                         .ranking = line_ranking_of(job->ranking, (int)job->in.item_size),
                         .floor = job->ranking.floor,
                         .empty = job->empty,
                         .count = count_of(&in),
                         .length = job->length,
                         .length_reciprocal = reciprocal_of(job->length),
                         .segments = count_of(&job->offsets),
                         .probes = (uint32_t)probes,
                         .states = take(g, SCRATCH, 2 * probes * (int64_t)sizeof(state)),
                         .finished = take(g, ZEROS, 2 * probes * (int64_t)sizeof *a.finished),
                         .wants_index = job->result == SEGMENT_BEST_INDEX};
  int64_t resident = teams_for(g, INT64_MAX, STREAMING_TEAMS_PER_SM) * TEAM_WARPS;
  a.stretch = (uint32_t)ceil_div(probes, resident);
  a.probers = probes ? (uint32_t)ceil_div(probes, a.stretch) : 0;
  // Batches are small where segments are long or few, so that all warps get a like share.
  int64_t fitting = SEGMENT_CHUNK / max64(in.count / segments, 1);
  a.batch = (uint8_t)max64(min64(min64(fitting, ceil_div(segments, resident)), WARP), 1);
  // With an odd grid, lengths that recur at a power of two fall to many warps.
  int64_t teams = min64(ceil_div(a.probers + ceil_div(segments, a.batch), TEAM_WARPS),
                        (teams_for(g, INT64_MAX, SEGMENT_TEAMS_PER_SM) - 1) | 1);
  kernel_for(job)(g, (int)teams, &a);
}
