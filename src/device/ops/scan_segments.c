// Scans within segments, and segment ids. A warp searches for the segment of its strip's first
// item, and then marks the strip from the offsets that follow, so no mix of lengths unbalances the
// warps.
#include "device/ops/scan.h"

typedef struct {
  launch_header call;
  view in, offsets, out;       // the offsets are contiguous
  int64_t count, offset_count; // both may be pending
  int64_t length;              // without offsets, of each segment
  uint64_t length_reciprocal;
  tile_links links;
  bool is_inclusive, only_checks;
} segments_arguments;

enum { STRIP_ROWS = STRIP_BYTES / VECTOR_ROW };

// ---- The segments ----

// Unchecked. The last offset stands for any after it. It is read by halves, to need no branch.
INLINE uint64_t offset_at(segments_arguments a, int64_t i) {
  const any32 *halves = in_global(a.offsets.data + min64(i, a.offset_count - 1) * a.offsets.size);
  uint32_t low = halves[0], sign = a.offsets.is_signed ? (uint32_t)((int32_t)low >> 31) : 0;
  return ((uint64_t)(a.offsets.size == 8 ? halves[1] : sign) << 32 | low) - a.offsets.base;
}

INLINE uint64_t bound_at(segments_arguments a, int64_t i) {
  return a.offsets.data ? offset_at(a, i) : (uint64_t)min64(i * a.length, a.count);
}

typedef struct {
  int64_t first, end;
} extent;

// The items that have a segment, or none if the offsets at either end are bad.
INLINE extent extent_of(segments_arguments a) {
  if (!a.offsets.data) return (extent){0, a.count};
  uint64_t first = offset_at(a, 0), end = offset_at(a, a.offset_count - 1);
  return first <= end && end <= (uint64_t)a.count ? (extent){(int64_t)first, (int64_t)end}
                                                  : (extent){0};
}

// By the whole grid. Until then bad offsets give wrong marks, but none outside their strip.
INLINE void check_offsets(segments_arguments a) {
  bool is_bad = false;
  UNROLL(2)
  for (int64_t i = warp_in_grid() * WARP + this_lane(); i < a.offset_count;
       i += grid_warps() * WARP) {
    uint64_t end = offset_at(a, i + 1);
    is_bad |= (offset_at(a, i) > end) | (end > (uint64_t)a.count);
  }
  if (is_bad) stop(a.call, SLUICE_BAD_ELEMENT);
}

// The last segment that begins at an item or before it. The lanes probe 32 places at once.
INLINE int64_t segment_holding(segments_arguments a, int64_t item) {
  if (!a.offsets.data) return quotient(item, a.length, a.length_reciprocal);
  int64_t low = 0;
  for (uint64_t span = (uint64_t)a.offset_count; span > 1;) {
    span = (span + WARP - 1) / WARP;
    low += last_bit(ballot(offset_at(a, low + this_lane() * (int64_t)span) <= (uint64_t)item) | 1) *
           (int64_t)span;
  }
  return low;
}

// Marks the segments that have some of `count` items from `first` on, in zeros. For `ids`, each
// leaves its id at its first of them. Otherwise `marks` has a bit for each item that ends a
// segment.
INLINE void mark_segments(segments_arguments a, void *marks, int64_t first, int count, bool ids,
                          int size) {
  a.offsets.width = 0;
  UNROLL(1)
  for (int64_t row = 0, before = 0, reached = 0; (uint64_t)reached < (uint64_t)count; row += WARP) {
    if (reached == before) { // at the start, and after a row of empty segments
      row = max64(row, segment_holding(a, first + reached));
      if (a.offsets.data) prefetch_strip(a.offsets, row, a.offset_count, count);
    }
    int64_t segment = row + this_lane();
    int64_t begin = max64((int64_t)(bound_at(a, segment) - (uint64_t)first), 0),
            end = (int64_t)(bound_at(a, segment + 1) - (uint64_t)first);
    if (ids && begin < min64(end, count))
      store_bits((char *)marks + begin * size, size, (uint64_t)segment + a.out.base);
    if (!ids && begin < end && end <= count)
      ATOMIC_OR((uint32_t *)marks + (uint32_t)(end - 1) / 32, 1u << (end - 1) % 32);
    before = reached, reached = (int64_t)shuffle((uint64_t)end, WARP - 1, 8);
  }
  sync_warp();
}

// ---- Segment ids ----

// Carries each id on to the next mark. Ids only rise, so the last one seen is the highest.
INLINE void spread_ids(char *items, sum_kind kind) {
  int lane = this_lane(), last = lane_items(kind) - 1, size = sum_size(kind);
  uint64_t carry = 0;
  UNROLL(2)
  for (int row = 0; row < STRIP_ROWS; row++) {
    sums s = load_sums(items, row * WARP + lane, kind);
    for (int i = 1; i <= last; i++) s.at[i] = higher_key(s.at[i - 1], s.at[i], size);
    uint32_t earlier = ballot(s.at[last] != 0) & ((1u << lane) - 1);
    uint64_t before = shuffle(s.at[last], last_bit(earlier | 1), size);
    for (int i = 0; i <= last; i++) s.at[i] = higher_key(earlier ? before : carry, s.at[i], size);
    carry = shuffle(s.at[last], WARP - 1, size);
    store_sums(items, row * WARP + lane, s, kind);
  }
}

INLINE void divide_positions(segments_arguments a, char *items, int64_t first, sum_kind kind) {
  int64_t segment = segment_holding(a, first);
  divider by = divider_of(first - segment * a.length, a.length, a.length_reciprocal);
  UNROLL(2)
  for (int slot = this_lane(); slot < STRIP_ROWS * WARP; slot += WARP) {
    sums s;
    for (int i = 0; i < lane_items(kind); i++)
      s.at[i] = (uint64_t)(segment + divide(by, slot * lane_items(kind) + i)) + a.out.base;
    store_sums(items, slot, s, kind);
  }
}

INLINE void number_strips(segments_arguments a, char *items, int size) {
  sum_kind kind = size == 4 ? SUM_U32 : SUM_U64;
  int capacity = items_per_strip(size);
  a.out.size = (uint8_t)size;
  extent all = extent_of(a);
  for (int64_t first = all.first + warp_in_grid() * capacity; first < all.end;
       first += grid_warps() * capacity) {
    int count = items_from(first, all.end, capacity);
    sync_warp();
    if (a.offsets.data) {
      for (int row = 0; row < STRIP_ROWS; row++)
        ((vector *)items)[row * WARP + this_lane()] = (vector){0};
      sync_warp();
      mark_segments(a, items, first, count, true, size);
      spread_ids(items, kind);
    } else {
      divide_positions(a, items, first, kind);
    }
    store_strip(a.out, first, items, size, count);
  }
}

INLINE void number_items(sluice_team *team, segments_arguments a, team_strips *shared,
                         int variant) {
  if (!resolve_count(a.call, &a.offset_count)) return;
  WITH_INDEX_SIZE(a.out.size, number_strips, a, shared->strips[this_warp()].bytes);
  check_offsets(a);
}
KERNEL(ids_kernel, number_items, 0, segments_arguments, team_strips, STREAMING_TEAMS_PER_SM)

// ---- Scans, whose running sum drops to zero after each item that ends a segment ----

typedef struct {
  strip strips[TEAM_WARPS];
  uint32_t ends[TEAM_WARPS][WARP];
  ticket_memory ticket;
  look_back_memory look_back;
  extent all;
} scan_shared;

// The sum after the last end in a strip, and as its `index` whether there is an end.
INLINE sluice_team_slot sum_strip(const char *items, const uint32_t *ends, sum_kind kind) {
  int lane = this_lane(), per_lane = lane_items(kind);
  int start =
      (int)highest_in_warp(ends[lane] ? (uint32_t)(lane * 32 + last_bit(ends[lane]) + 1) : 0, 4);
  uint64_t sum = 0;
  for (int slot = start / (WARP * per_lane) * WARP + lane; slot < STRIP_ROWS * WARP; slot += WARP) {
    sums s = load_sums(items, slot, kind);
    for (int i = 0; i < per_lane; i++)
      sum = add(sum, slot * per_lane + i >= start ? s.at[i] : 0, kind);
  }
  return (sluice_team_slot){sum_lanes(sum, WARP, sum_size(kind)), start > 0};
}

INLINE sluice_team_slot fold_strips(uint64_t carry, const sluice_team_slot *strips, int count,
                                    sum_kind kind) {
  sluice_team_slot folded = {carry, false};
  for (int i = 0; i < count; i++) {
    folded.value = add(strips[i].index ? 0 : folded.value, strips[i].value, kind);
    folded.index |= strips[i].index;
  }
  return folded;
}

// As tile_prefix(), but a tile that ends a segment knows its running sum at once.
INLINE uint64_t carry_into(tile_links c, look_back_memory *memory, int64_t tile,
                           sluice_team_slot own, sum_kind kind) {
  if (this_warp() == 0) {
    publish(c, tile, own.index ? RUNNING_SUM : OWN_SUM, own.value, kind);
    uint64_t carry = look_back(c, memory, tile, kind);
    if (!own.index) publish(c, tile, RUNNING_SUM, add(carry, own.value, kind), kind);
    if (this_lane() == 0) memory->prefix = carry;
  }
  sluice_team_barrier();
  return memory->prefix;
}

// Returns the first of this lane's items whose sum is reported and does not fit, or INT32_MAX.
INLINE int scan_strip(segments_arguments a, char *items, const uint32_t *all_ends, uint64_t carry,
                      sum_kind kind) {
  int lane = this_lane(), per_lane = lane_items(kind), size = sum_size(kind),
      overflowed = INT32_MAX;
  UNROLL(2)
  for (int row = 0; row < STRIP_ROWS; row++) {
    int slot = row * WARP + lane, k = slot * per_lane;
    sums s = load_sums(items, slot, kind);
    uint32_t ends = all_ends[k >> 5] >> (k & 31) & ((1u << per_lane) - 1);
    uint64_t sum = 0;
    for (int i = 0; i < per_lane; i++) sum = ends >> i & 1 ? 0 : add(sum, s.at[i], kind);
    uint32_t ended = ballot(ends) << (WARP - 1 - lane);
    int reach = ended ? __builtin_clz(ended) : lane; // how many lanes' sums run on into this one's
    UNROLL()
    for (int step = 1; step < WARP; step *= 2) {
      uint64_t left = shuffle(sum, lane - step, size);
      if (step <= reach) sum = add(sum, left, kind);
    }
    if (!ended) sum = add(sum, carry, kind);
    uint64_t before = shuffle(lane == WARP - 1 ? carry : sum, lane - 1, size);
    carry = shuffle(sum, WARP - 1, size);
    for (int i = 0; i < per_lane; i++) {
      uint64_t through = add(before, s.at[i], kind);
      bool is_end = ends >> i & 1;
      if (overflow_bits(before, through, a.in, a.out, size) && (a.is_inclusive || !is_end))
        overflowed = min32(overflowed, k + i);
      s.at[i] = a.is_inclusive ? through : before;
      before = is_end ? 0 : through;
    }
    store_sums(items, slot, s, kind);
  }
  return overflowed;
}

INLINE void scan_tiles(sluice_team *team, segments_arguments a, scan_shared *shared,
                       sum_kind kind) {
  if (!resolve_count(a.call, &a.offset_count)) return;
  int size = sum_size(kind), capacity = items_per_strip(size);
  if (team->thread == 0) shared->all = extent_of(a);
  sluice_team_barrier();
  const extent *all = &shared->all;
  EACH_TILE(tile, team, a.links, &shared->ticket,
            ceil_div(all->end - all->first, TEAM_WARPS * capacity)) {
    char *items = shared->strips[this_warp()].bytes;
    uint32_t *ends = shared->ends[this_warp()];
    int64_t first = all->first + (tile * TEAM_WARPS + this_warp()) * capacity;
    int count = items_from(first, all->end, capacity);
    ends[this_lane()] = 0;
    stream_strip(items, a.in, first, all->end, capacity);
    mark_segments(a, ends, first, count, false, size);
    await_strip();
    if ((int)a.in.size < size) widen_strip(items, a.in, count, kind);
    pad_strip(items, count, 0, size);

    const sluice_team_slot *strips = sluice_team_share(team, 0, sum_strip(items, ends, kind));
    uint64_t carry = carry_into(a.links, &shared->look_back, tile,
                                fold_strips(0, strips, TEAM_WARPS, kind), kind);
    int overflowed =
        scan_strip(a, items, ends, fold_strips(carry, strips, this_warp(), kind).value, kind);
    if (overflowed < count) stop_on_overflow(a.call, first + overflowed, STOPPED);
    store_strip(a.out, first, items, size, a.only_checks ? 0 : count);
  }
  check_offsets(a);
}
KERNEL(segment_scan_4, scan_tiles, SUM_U32, segments_arguments, scan_shared, STREAMING_TEAMS_PER_SM)
KERNEL(segment_scan_8, scan_tiles, SUM_U64, segments_arguments, scan_shared, STREAMING_TEAMS_PER_SM)

// ---- The launches ----

static segments_arguments arguments_for(gpu *g, const segmentation *segments,
                                        const sluice_array *items, const sluice_array *out) {
  sluice_array offsets = segments->offsets;
  if (!is_contiguous(&offsets)) {
    offsets = take_like(g, offsets, offsets.count);
    gpu_copy(&g->base.base, &segments->offsets, 0, &offsets, 0, offsets.count);
  }
  int64_t length = min64(segments->length, items->count);
  return (segments_arguments){.in = view_of(*items),
                              .offsets = view_of(offsets),
                              .out = view_of(*out),
                              .count = count_of(items),
                              .offset_count = count_of(&offsets),
                              .length = length,
                              .length_reciprocal = reciprocal_of(length)};
}

// Offsets that outnumber the items need teams too.
static int teams_for_both(const gpu *g, int64_t tiles, const segmentation *segments,
                          int teams_per_sm) {
  return teams_for(g, max64(tiles, segments->offsets.count / (LOADS_IN_FLIGHT * TEAM_THREADS)),
                   teams_per_sm);
}

void gpu_segment_ids(gpu *g, const segment_ids_job *job, result *r) {
  int64_t tiles = ceil_div(job->out.count * job->out.item_size, TILE_BYTES);
  segments_arguments a = arguments_for(g, &job->segments, &job->out, &job->out);
  ids_kernel(g, teams_for_both(g, tiles, &job->segments, FILL_TEAMS_PER_SM), &a);
}

void gpu_scan_segments(gpu *g, const scan_segments_job *job, result *r) {
  int size = job->in.item_size == 8 || job->out.item_size == 8 ? 8 : 4;
  int64_t tiles = ceil_div(job->in.count, TILE_BYTES / size);
  segments_arguments a = arguments_for(g, &job->segments, &job->in, &job->out);
  a.links = take_links(g, tiles, 2 * tiles);
  a.is_inclusive = job->kind == SLUICE_INCLUSIVE, a.only_checks = job->only_checks;
  (size == 4 ? segment_scan_4 : segment_scan_8)(
      g, teams_for_both(g, tiles, &job->segments, STREAMING_TEAMS_PER_SM), &a);
}
