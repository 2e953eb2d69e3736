// The partition: each tile of updates is put in order of part by itself. Exact sums take their
// items in any order, so unlike a radix pass this needs no survey and no look-back, and writes
// whole tiles.
#include "device/ops/scatter.h"

enum { MOST_RUNS = 1 << PARTITION_BITS, THREAD_RUNS = MOST_RUNS / TEAM_THREADS };
_Static_assert(TABLE_SLICE >= PARTITION_ITEMS * TEAM_THREADS, "a run begins at most one slice");

typedef struct {
  launch_header call;
  view values, indices;
  partition to;
  int64_t first, count, groups, tiles;
  uint64_t bin_count;
  partition_counters *counters;
  int part_bits, group_bits;
  bool skips_none;
} partition_arguments;

typedef struct {
  _Alignas(vector) char items[TILE_BYTES + TILE_BYTES / 4]; // the values, and then their slots
  uint32_t places[MOST_RUNS + 1]; // counts, then each run's next place. The last is for no update
} partition_shared;

INLINE uint16_t *slots_of(partition_shared *s, int size) {
  return (uint16_t *)(s->items + partition_capacity(size) * size);
}

// The bins of a warp's rows, within their group. The indices pass through the values' room.
INLINE void load_bins(uint32_t *bins, partition_arguments a, partition_shared *s, int64_t first,
                      int count, int rows, bool skips_none, int size) {
  a.indices.size = (uint8_t)size;
  char *indices = s->items + this_warp() * STRIP_BYTES;
  int lane = this_lane(), strip_rows = size == 8 ? rows / 2 : rows;
  uint32_t group_mask = (1u << (a.part_bits + a.group_bits)) - 1;
  uint64_t highest = 0;
  UNROLL()
  for (int row = 0; row < rows; row += strip_rows) {
    fetch_strip(indices, a.indices, first + row * WARP,
                items_from(row * WARP, count, strip_rows * WARP));
    await_strip();
    UNROLL()
    for (int i = 0; i < strip_rows; i++) {
      uint64_t index = load_bits(indices + (i * WARP + lane) * size, size) - a.indices.base;
      bool present = (row + i) * WARP < count - lane && !(skips_none && is_none(index, size));
      highest = opaque(higher_key(highest, present ? index : 0, size), size);
      bins[row + i] = (uint32_t)opaque(
          present ? (uint32_t)index & group_mask : (uint32_t)MOST_RUNS << a.part_bits, 4);
    }
  }
  if (highest >= a.bin_count) stop(a.call, SLUICE_BAD_ELEMENT);
}

// The run that holds the first update of a part's slice calls for one more team.
INLINE void add_to_total(partition_arguments a, int64_t part, uint64_t before, uint32_t length) {
  int64_t member = quotient((int64_t)before + length - 1, a.to.slice, a.to.slice_reciprocal);
  if (member == 0 || member * a.to.slice < (int64_t)before) return;
  a.to.helpers->names[ATOMIC_ADD(&a.counters->helpers, 1)] =
      (task_name){(uint32_t)part, (uint32_t)member};
  if (member == 1) a.to.totals[part].table = ATOMIC_ADD(&a.counters->tables, 1);
}

// Turns the counts into places, and notes them for the tile's readers.
INLINE void plan_runs(sluice_team *team, partition_arguments a, partition_shared *s, int64_t tile) {
  int first = this_thread() * THREAD_RUNS;
  uint32_t lengths[THREAD_RUNS], sum = 0;
  for (int i = 0; i < THREAD_RUNS; i++) sum += lengths[i] = s->places[first + i];
  int64_t all;
  uint32_t through = (uint32_t)scan_lanes((int)sum),
           place = (uint32_t)sluice_team_scan_warps(team, through, &all) + through - sum;
  uint16_t *starts = (uint16_t *)in_global(a.to.starts) + tile * (a.to.runs + 1);
  if (first == 0) starts[0] = 0, s->places[MOST_RUNS] = (uint32_t)all;
  for (int i = 0; i < THREAD_RUNS; i++) {
    s->places[first + i] = place;
    place += lengths[i];
    if (first + i < a.to.runs) starts[first + i + 1] = (uint16_t)place;
  }
}

// Atomics on one word take turns, so the first lane acts for all that share its run.
INLINE int take_place(partition_shared *s, uint32_t run) {
  int lane = this_lane();
  uint32_t peers = ballot(run == shuffle(run, 0, 4)), place = 0;
  bool follows = peers >> lane & 1;
  if (lane == 0 || !follows)
    place = ATOMIC_ADD(&s->places[run], lane == 0 ? (uint32_t)count_bits(peers) : 1);
  uint32_t first = (uint32_t)shuffle(place, 0, 4);
  return (int)(follows ? first + (uint32_t)count_bits(peers & ((1u << lane) - 1)) : place);
}

INLINE void send_vectors(void *to, const void *from, int bytes) {
  UNROLL(2)
  for (int v = this_thread(); v < bytes / (int)sizeof(vector); v += TEAM_THREADS)
    ((vector *)in_global(to))[v] = ((const vector *)from)[v];
}

INLINE void send_tile(partition_arguments a, partition_shared *s, int64_t tile, int64_t group,
                      int count, int size) {
  count = (count + (int)sizeof(vector) - 1) & -(int)sizeof(vector);
  int64_t first = tile * partition_capacity(size);
  send_vectors(a.to.slots + first, slots_of(s, size), count * (int)sizeof *a.to.slots);
  if (a.values.data) send_vectors(a.to.values + first * size, s->items, count * size);
  for (int run = this_thread(); run < a.to.runs; run += TEAM_THREADS) {
    int64_t part = (group << a.group_bits) + run;
    uint32_t length = s->places[run] - (run ? s->places[run - 1] : 0);
    if (length) add_to_total(a, part, ATOMIC_ADD(&a.to.totals[part].updates, length), length);
  }
}

INLINE void partition_tile(sluice_team *team, partition_arguments a, partition_shared *s,
                           int64_t tile, int size) {
  int rows = partition_rows(size), capacity = partition_capacity(size);
  int64_t group =
      a.to.bounds ? find_last(a.to.bounds, 1, capacity, a.groups, (tile + 1) * capacity - 1) : 0;
  group_extent extent = extent_of(a.to, group, a.count, size);
  int64_t first = extent.begin + (tile - extent.first_tile) * capacity;
  int count = items_from(first, extent.end, capacity);
  if (count == 0) return;

  first += a.first + this_warp() * rows * WARP;
  int own = count - this_warp() * rows * WARP;
  a.values.size = (uint8_t)size;

  uint32_t bins[PARTITION_ITEMS];
  sluice_team_barrier();
  for (int i = 0; i < THREAD_RUNS; i++) s->places[i * TEAM_THREADS + this_thread()] = 0;
  if (a.skips_none)
    WITH_SIZE(a.indices.size, load_bins, bins, a, s, first, own, rows, true);
  else
    WITH_SIZE(a.indices.size, load_bins, bins, a, s, first, own, rows, false);

  sluice_team_barrier();
  UNROLL()
  for (int i = 0; i < rows; i++) ATOMIC_ADD(&s->places[bins[i] >> a.part_bits], 1);
  sluice_team_barrier();
  plan_runs(team, a, s, tile);
  sluice_team_barrier();
  // The values go straight to their places. To prefetch them would overfill the L2 cache.
  cursor values = cursor_at(a.values, first + this_lane());
  own -= this_lane();
  UNROLL()
  for (int i = 0; i < rows; i++) {
    int place = take_place(s, (uint32_t)opaque(bins[i], 4) >> a.part_bits);
    slots_of(s, size)[place] = (uint16_t)(bins[i] & ((1u << a.part_bits) - 1));
    if (a.values.data && i * WARP < own)
      fetch_async(s->items + place * size, cursor_item(values, i * WARP, size), size);
  }
  await_fetches();
  sluice_team_barrier();
  send_tile(a, s, tile, group, count, size);
}

INLINE void partition_tiles(sluice_team *team, partition_arguments a, partition_shared *s,
                            int size) {
  a.counters = in_global(a.counters);
  a.to.totals = in_global(a.to.totals);
  for (int64_t tile = this_team(); tile < a.tiles; tile += grid_teams())
    partition_tile(team, a, s, tile, size);
}

INLINE void count_helpers(sluice_team *team, partition_arguments a, partition_shared *s, int size) {
  if (team->thread != 0) return;
  a.to.helpers->count = ATOMIC_TAKE(&a.counters->helpers);
  a.counters->tables = 0;
}
KERNEL_THEN_FOR_EACH_SIZE(partition_kernels, partition_tiles, count_helpers, partition_arguments,
                          partition_shared, HEAVY_TEAMS_PER_SM)

void partition_updates(gpu *g, const updates *u, int64_t first, int64_t count, partition *d) {
  int size = (int)max64(u->values.item_size, 1), capacity = partition_capacity(size);
  int64_t groups = group_count(u), tiles = count / capacity + groups;
  d->runs = (uint16_t)min64(part_count(u), 1 << u->group_bits);
  d->values = take_like(g, u->values, tiles * capacity).data;
  d->slots = take(g, SCRATCH, tiles * capacity * (int64_t)sizeof *d->slots);
  d->starts = take(g, SCRATCH, tiles * (d->runs + 1) * (int64_t)sizeof *d->starts);
  d->helpers =
      take(g, SCRATCH, (int64_t)sizeof *d->helpers + count / d->slice * (int64_t)sizeof(task_name));
  if (groups > 1) {
    sluice_array bounds = take_indices(g, groups + 1, INT64_MAX);
    find_bounds(g, &u->indices, u->part_bits + u->group_bits, &bounds);
    d->bounds = bounds.data;
  }
  partition_kernels(size)(
      g, teams_for(g, tiles, HEAVY_TEAMS_PER_SM),
      &(partition_arguments){.values = view_of(u->values),
                             .indices = view_of(u->indices),
                             .to = *d,
                             .first = first,
                             .count = u->indices.pending ? count_of(&u->indices) : count,
                             .groups = groups,
                             .tiles = tiles,
                             .bin_count = (uint64_t)u->bin_count,
                             .counters = take(g, ZEROS, sizeof(partition_counters)),
                             .part_bits = u->part_bits,
                             .group_bits = u->group_bits,
                             .skips_none = u->indices.skips_none});
}
