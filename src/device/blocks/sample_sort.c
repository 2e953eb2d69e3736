// The sample sort's pass over segments, which sorts the short ones and splits the others, and the
// order of its launches.
#include "device/blocks/sample_sort.h"
#include "device/blocks/short_sort.h"
#include "device/blocks/team_sort.h"

typedef struct {
  union {
    window_start window[2]; // at the first level: its own start, and the next one's
    bucket bucket;
  };
  bool exists;
} task;

typedef struct {
  team_sort_memory sort;
  split split;
  uint32_t first_run;
  task tasks[2]; // in turn, the one in hand and the next
} segments_shared;

// A bucket's runs, of which each warp looks after those of some tiles.
typedef struct {
  bucket of;
  uint32_t first_tile, end_tile;
  uint32_t items_before, runs_before; // in other warps' earlier tiles
  uint32_t runs;                      // that are not empty
} bucket_runs;

typedef struct {
  uint32_t begin, count;
  uint32_t first_segment, segments; // at the first level, where it may be several short ones
  bucket_runs runs;                 // at the others
} segment;

// ---- The runs of a bucket ----

typedef struct {
  uint32_t start, end;
} run_in_tile;

// Nothing here branches or uses what it loads, so that several can be under way at once.
INLINE run_in_tile run_at(level_arguments a, bucket b, uint32_t tile) {
  const uint16_t *bounds = bounds_of(a.tables);
  return (run_in_tile){bounds[b.starts + tile], bounds[b.starts + b.tiles + tile]};
}

INLINE uint32_t source_of(level_arguments a, bucket b, uint32_t tile, run_in_tile r) {
  return b.begin + tile * a.tile_items + r.start;
}

// This lane's run among those of the warp's next tiles. Past the last, it is that one again.
INLINE run_in_tile own_run(level_arguments a, bucket_runs b, uint32_t first_tile) {
  return run_at(a, b.of,
                (uint32_t)lower_key(first_tile + (uint32_t)this_lane(), b.of.tiles - 1, 4));
}

INLINE run_in_tile unless_past(run_in_tile own, bucket_runs b, uint32_t first_tile) {
  return first_tile + (uint32_t)this_lane() < b.end_tile ? own : (run_in_tile){0};
}

// A warp's way through its runs, a lane to each. The next ones are loaded a step early.
typedef struct {
  bucket_runs left;
  run_in_tile next;
  bool exists;           // this lane's run is not empty,
  uint32_t number, head; // and has so many runs and items of the bucket before it
  uint32_t source;
} run_walk;

INLINE run_walk walk_runs(level_arguments a, bucket_runs b) {
  return (run_walk){b, .next = b.first_tile < b.end_tile ? own_run(a, b, b.first_tile)
                                                         : (run_in_tile){0}};
}

INLINE bool next_runs(level_arguments a, run_walk *w) {
  if (w->left.first_tile >= w->left.end_tile) return false;
  run_in_tile own = unless_past(w->next, w->left, w->left.first_tile);
  uint32_t count = own.end - own.start;
  w->source = source_of(a, w->left.of, w->left.first_tile + (uint32_t)this_lane(), own);
  w->next = own_run(a, w->left, w->left.first_tile += WARP);
  uint32_t busy = ballot(w->exists = count > 0), through = (uint32_t)scan_lanes((int)count);
  w->number = w->left.runs_before + (uint32_t)count_bits(busy & ((1u << this_lane()) - 1));
  w->head = w->left.items_before + through - count;
  w->left.runs_before += (uint32_t)count_bits(busy),
      w->left.items_before += (uint32_t)shuffle(through, WARP - 1, 4);
  return true;
}

typedef struct {
  uint32_t starts, items, runs;
} run_sums;

enum { MOST_STEPS = 16 };

// Takes several steps of a walk at once.
INLINE void add_runs(level_arguments a, bucket_runs b, uint32_t first_tile, uint32_t steps,
                     run_sums *sums) {
  run_in_tile loaded[MOST_STEPS];
  UNROLL()
  for (uint32_t i = 0; i < steps; i++) loaded[i] = own_run(a, b, first_tile + i * WARP);
  UNROLL()
  for (uint32_t i = 0; i < steps; i++) {
    run_in_tile own = unless_past(loaded[i], b, first_tile + i * WARP);
    sums->starts += own.start, sums->items += own.end - own.start,
        sums->runs += own.end > own.start;
  }
}

// The items of earlier buckets are those that lie before its runs.
INLINE segment measure_bucket(sluice_team *team, level_arguments a, bucket b) {
  uint32_t share = (b.tiles + TEAM_THREADS - 1) / TEAM_THREADS * WARP,
           first = share * (uint32_t)this_warp();
  bucket_runs r = {b, first, .end_tile = (uint32_t)lower_key(first + share, b.tiles, 4)};
  run_sums sums = {0};
  UNROLL(1)
  for (; first + MOST_STEPS * WARP <= r.end_tile; first += MOST_STEPS * WARP)
    add_runs(a, r, first, MOST_STEPS, &sums);
  UNROLL(1)
  for (; first + WARP < r.end_tile; first += 4 * WARP) add_runs(a, r, first, 4, &sums);
  if (first < r.end_tile) add_runs(a, r, first, 1, &sums);
  const sluice_team_slot *warps = sluice_team_share(
      team, 0,
      (sluice_team_slot){(uint64_t)sum_in_warp(sums.runs) << 32 | sum_in_warp(sums.items),
                         sum_in_warp(sums.starts)});
  sluice_team_slot warp = this_lane() < TEAM_WARPS ? warps[this_lane()] : (sluice_team_slot){0};
  uint64_t earlier = this_lane() < this_warp() ? warp.value : 0;
  r.items_before = sum_in_warp((uint32_t)earlier),
  r.runs_before = sum_in_warp((uint32_t)(earlier >> 32));
  r.runs = sum_in_warp((uint32_t)(warp.value >> 32));
  return (segment){b.begin + sum_in_warp((uint32_t)warp.index), sum_in_warp((uint32_t)warp.value),
                   .runs = r};
}

// For a bucket that the last level has left too long for a tile, which happens in about one sort
// of 100,000: each item counts those that go before it. Sources rise in the bucket's order.
INLINE void sort_by_counting(level_arguments a, segment s, int size) {
  for (uint32_t tile = (uint32_t)this_warp(); tile < s.runs.of.tiles; tile += TEAM_WARPS) {
    run_in_tile own = run_at(a, s.runs.of, tile);
    for (uint32_t k = (uint32_t)this_lane(); k < own.end - own.start; k += WARP) {
      uint32_t source = source_of(a, s.runs.of, tile, own) + k, place = s.begin;
      uint64_t key = load_bits(address_of(a.from.keys, source), a.from.keys.size),
               rank = rank_of_key(ranking_of(a), key, size);
      for (uint32_t other_tile = 0; other_tile < s.runs.of.tiles; other_tile++) {
        run_in_tile r = run_at(a, s.runs.of, other_tile);
        UNROLL(1)
        for (uint32_t i = source_of(a, s.runs.of, other_tile, r), end = i + r.end - r.start;
             i < end; i++) {
          uint64_t other = rank_of_key(
              ranking_of(a), load_bits(address_of(a.from.keys, i), a.from.keys.size), size);
          place += other < rank || (other == rank && i < source);
        }
      }
      if (place >= a.room) continue;
      if (a.to.keys.data) store_bits(address_of(a.to.keys, place), a.to.keys.size, key);
      if (a.to.payload.data)
        store_bits(address_of(a.to.payload, place), a.to.payload.size,
                   load_bits(address_of(a.from.payload, source), a.from.payload.size));
    }
  }
}

// ---- Splitting a long segment ----

// A bucket's runs, for the tiles that will read them. Searches for a run begin in team-shared
// memory, which has the beginnings of as many as fit.
typedef struct {
  run *runs;
  uint32_t *index;
  uint32_t count;
  int shift; // the index has one run in 2^shift
} run_list;

INLINE void list_runs(level_arguments a, segment s, run_list list) {
  for (run_walk w = walk_runs(a, s.runs); next_runs(a, &w);) {
    if (!w.exists) continue;
    list.runs[w.number] = (run){s.begin + w.head, w.source};
    if (w.number % (1u << list.shift) == 0) list.index[w.number >> list.shift] = s.begin + w.head;
  }
}

// For each position, the last run that begins at or before it.
INLINE void find_runs(run_list list, const uint32_t *positions, uint32_t *found, int count) {
  for (int i = 0; i < count; i++) found[i] = 0;
  if (list.count == 0) return;
  UNROLL(1)
  for (uint32_t span = ((list.count - 1) >> list.shift) + 1; span > 1; span -= span / 2)
    for (int i = 0; i < count; i++)
      found[i] += list.index[found[i] + span / 2] <= positions[i] ? span / 2 : 0;
  for (int i = 0; i < count; i++) found[i] <<= list.shift;
  UNROLL(1)
  for (uint32_t step = 1u << list.shift >> 1; step; step /= 2) {
    for (int i = 0; i < count; i++) {
      uint32_t probe = (uint32_t)lower_key(found[i] + step, list.count - 1, 4);
      found[i] = list.runs[probe].begin <= positions[i] ? probe : found[i];
    }
  }
}

// Gives the segment its tiles, and leaves the sources of its sample in `sources`.
INLINE void begin_split(level_arguments a, segments_shared *shared, segment s, uint32_t *sources) {
  enum { BATCH = SORT_ROWS / 2 };
  split plan = plan_split(a, s.begin, s.count, SORT_TILE);
  level_counts *counts = counts_at(a.tables, a.level);
  uint32_t thread = (uint32_t)this_thread();
  if (thread == 0) {
    plan.first_tile = ATOMIC_ADD(&counts->tiles, plan.tiles);
    plan.first_bucket = ATOMIC_ADD(&counts->buckets, plan.buckets);
    shared->first_run = ATOMIC_ADD(&counts->runs, s.runs.runs);
    shared->split = plan;
  }
  sluice_team_barrier();
  plan = shared->split;
  run_list list = {runs_of(a.tables) + shared->first_run, (uint32_t *)shared->sort.tile.items,
                   s.runs.runs, bit_length(s.runs.runs / (2 * SORT_TILE))};
  list_runs(a, s, list);
  sluice_team_barrier();

  UNROLL(1)
  for (uint32_t first = thread; first < plan.samples; first += BATCH * TEAM_THREADS) {
    uint32_t positions[BATCH], found[BATCH];
    UNROLL()
    for (uint32_t i = 0; i < BATCH; i++)
      positions[i] =
          sample_position(plan, (uint32_t)lower_key(first + i * TEAM_THREADS, plan.samples - 1, 4));
    find_runs(list, positions, found, BATCH);
    UNROLL()
    for (uint32_t i = 0; i < BATCH; i++)
      sources[first + i * TEAM_THREADS] =
          positions[i] + (a.level ? list.runs[found[i]].source - list.runs[found[i]].begin : 0);
  }
  // The last threads are the first to be idle.
  UNROLL(1)
  for (uint32_t tile = TEAM_THREADS - 1 - thread; tile < plan.tiles; tile += TEAM_THREADS) {
    tile_task t = task_for(a, plan, tile);
    uint32_t found[2];
    find_runs(list, (const uint32_t[]){t.begin, t.begin + t.count - 1}, found, 2);
    t.first_run = shared->first_run + found[0], t.end_run = shared->first_run + found[1] + 1;
    tiles_of(a.tables)[plan.first_tile + tile] = t;
  }
  sluice_team_barrier();
}

// A bucket has at least eight samples. If its first four are far apart, few items tie its splitter.
INLINE void pick_splitters(level_arguments a, const segments_shared *shared, int size) {
  const team_sort_memory *m = &shared->sort;
  split s = shared->split;
  uint32_t number = (uint32_t)this_thread();
  if (number >= s.buckets) return;
  const uint16_t *samples = m->tile.order + number * s.samples / s.buckets;
  uint64_t rank = rank_in_tile(&m->tile, ranking_of(a), samples[0], size);
  write_bucket(a, s, number, samples[0], rank,
               rank_in_tile(&m->tile, ranking_of(a), samples[3], size) - rank);
}

// ---- A segment ----

INLINE void mark_bucket(level_arguments a, gathered_tile *tile, uint32_t *shifts, bucket_runs b) {
  for (run_walk w = walk_runs(a, b); next_runs(a, &w);)
    if (w.exists) mark_run(tile, w.head), shifts[w.number] = w.source - w.head;
  sluice_team_barrier();
}

// Each of several segments is a group from the start.
INLINE void enter_segments(team_sort_memory *m, const uint32_t *offsets, segment s, tile_extent e) {
  UNROLL(2)
  for (uint32_t i = (uint32_t)this_thread(); i < s.segments; i += TEAM_THREADS)
    if (offsets[i] < offsets[i + 1]) mark_run(&m->tile, offsets[i] - s.begin);
  sluice_team_barrier();
  uint32_t runs[SORT_ROWS] = {0};
  uint16_t *starts = m->tile.order;
  number_runs(&m->tile, e, runs);
  EACH_ROW(r, e) {
    int item = item_in_row(e, r);
    if (m->tile.heads[(unsigned)item / WARP] >> this_lane() & 1) starts[runs[r]] = (uint16_t)item;
    if (item == e.count - 1) starts[runs[r] + 1] = (uint16_t)e.count;
  }
  sluice_team_barrier();
  EACH_ROW(r, e) {
    uint32_t item = (uint32_t)item_in_row(e, r), start = starts[runs[r]];
    m->entries[item] = start << START_SHIFT | item;
    if (item == start) announce_group(m, start, starts[runs[r] + 1] - start);
  }
  clear_runs(&m->tile);
  sluice_team_barrier();
}

INLINE void list_sources(segment s, tile_extent e, uint32_t *sources) {
  for (int r = 0; r < SORT_ROWS; r++) sources[r] = s.begin + nearest_item(e, r);
}

// Writes the order of a tile whose keys are on their way, and leaves them there or on their way.
INLINE void order_tile(sluice_team *team, level_arguments a, team_sort_memory *m, segment s,
                       tile_extent e, uint32_t *sources, int size) {
  bool exact = false;
  if (s.segments > 1) {
    const uint32_t *offsets = offsets_after(a.window_starts, a.windows) + s.first_segment;
    bool are_short = list_quads(m->entries, offsets, s.segments, s.begin);
    await_fetches();
    if (team_sum(team, !are_short) == 0) {
      sort_quads(&m->tile, ranking_of(a), m->entries, (int)first_quad(s.count, s.segments), size);
      if (size < 8) return;
      list_sources(s, afresh(e), sources); // cheaper than holding them
      if (!a.to.keys.data) return;
      sluice_team_barrier();
      fetch_tile(&m->tile, a.from.keys, sources, e, size);
      return;
    }
    enter_segments(m, offsets, s, e);
  } else {
    await_fetches();
    sluice_team_barrier();
    clear_runs(&m->tile);
    exact = spread_tile(team, m, ranking_of(a), e, size);
  }
  sort_in_team(team, m, ranking_of(a), e, exact, size);
}

// The tile's runs are clear before this and after it, and a barrier has to follow.
INLINE void sort_or_split(sluice_team *team, level_arguments a, segments_shared *shared, segment s,
                          int size) {
  team_sort_memory *m = &shared->sort;
  bool splits = s.count > SORT_TILE;
  if (s.count == 0 || s.begin >= a.room) return;
  if (splits && a.level == a.levels) {
    sort_by_counting(a, s, size);
    return;
  }
  if (splits) begin_split(a, shared, s, m->entries);
  tile_extent e = extent_for((int)(splits ? shared->split.samples : s.count));
  uint32_t sources[SORT_ROWS] = {0};
  if (splits) {
    EACH_ROW(r, e) sources[r] = m->entries[nearest_item(e, r)];
  } else if (a.level > 0) {
    mark_bucket(a, &m->tile, m->entries, s.runs);
    find_sources(&m->tile, m->entries, e, sources);
  } else {
    list_sources(s, e, sources);
  }
  fetch_tile(&m->tile, a.from.keys, sources, e, size);
  order_tile(team, a, m, s, e, sources, size);
  if (splits) {
    sluice_team_barrier();
    pick_splitters(a, shared, size);
    return;
  }
  send_pairs(&m->tile, a.from, a.to, sources, e, s.begin,
             (int)lower_key(s.count, a.room - s.begin, 4), size);
}

// A window has the caller's segments that begin in some stretch, in which each is padded.
// So all but its last fit a tile together. Part 0 is those, and the last too if that fits.
INLINE segment part_of_window(const window_start *starts, int part) {
  window_start first = LOAD_VECTORS(starts), end = LOAD_VECTORS(starts + 1), cut = end;
  if (end.offset - first.offset > SORT_TILE) cut.segment--, cut.offset = end.earlier_offset;
  if (part == 0)
    end = cut;
  else
    first = cut;
  return (segment){first.offset, end.offset - first.offset, first.segment,
                   .segments = end.segment - first.segment};
}

// By one thread, which has to await its fetches.
INLINE void fetch_task(level_arguments a, task *to, uint32_t number, uint32_t tasks) {
  to->exists = number < tasks;
  if (!to->exists) return;
  const vector *from = a.level == 0 ? in_global(a.window_starts + number)
                                    : (const void *)(buckets_at(a.tables, a.level - 1) + number);
  for (int i = 0; i < 2; i++) fetch_async((vector *)to + i, from + i, sizeof(vector));
}

// The last warp has the least to do, so it draws the next task while one is done.
INLINE void sort_segments(sluice_team *team, level_arguments a, segments_shared *shared, int size) {
  uint32_t tasks = a.level == 0 ? a.windows : counts_at(a.tables, a.level - 1)->buckets,
           teams = (uint32_t)grid_teams();
  begin_team_sorts(&shared->sort);
  clear_runs(&shared->sort.tile);
  if (this_thread() == TEAM_THREADS - 1) fetch_task(a, shared->tasks, (uint32_t)this_team(), tasks);
  for (int turn = 0;; turn ^= 1) {
    const task *own = &shared->tasks[turn];
    await_fetches();
    sluice_team_barrier();
    if (!own->exists) return;
    if (this_thread() == TEAM_THREADS - 1)
      fetch_task(a, &shared->tasks[!turn],
                 tasks <= teams
                     ? tasks
                     : teams + count_around(&counts_at(a.tables, a.level)->drawn, UINT32_MAX),
                 tasks);
    UNROLL(1)
    for (int part = 0; part < (a.level == 0 ? 2 : 1); part++) {
      team->thread = this_thread(), team->turn = 0;
      segment s = a.level == 0 ? part_of_window(own->window, part)
                               : measure_bucket(team, a, LOAD_VECTORS(&own->bucket));
      if (part > 0 && s.count > 0) sluice_team_barrier();
      sort_or_split(team, a, shared, s, size);
    }
  }
}
KERNEL(sort_segments_4, sort_segments, 4, level_arguments, segments_shared, STREAMING_TEAMS_PER_SM)
KERNEL(sort_segments_8, sort_segments, 8, level_arguments, segments_shared, STREAMING_TEAMS_PER_SM)

// ---- The launches ----

// Enough that the last level's buckets are all but sure to fit a tile.
static uint8_t levels_for(int64_t longest) {
  uint8_t levels = longest > SORT_TILE;
  for (int64_t reach = DIGIT_VALUES * LAST_BUCKET_ITEMS; reach < longest; reach *= LEVEL_REACH)
    levels++;
  return levels;
}

// Tiles as large as fill the GPU a whole number of times.
static uint16_t tile_items_for(const gpu *g, int64_t count) {
  int64_t rows = ceil_div(count + count / 16,
                          (int64_t)teams_for(g, INT64_MAX, STREAMING_TEAMS_PER_SM) * TEAM_THREADS);
  return (uint16_t)(TEAM_THREADS * round_up(ceil_div(rows, ceil_div(rows, SORT_ROWS)), ROW_BATCH));
}

static void take_tables(gpu *g, level_arguments *a, int64_t count) {
  if (a->levels == 0) count = 0;
  int64_t long_segments = count / SORT_TILE, tiles = count / a->tile_items + long_segments,
          buckets = max64(count / LAST_BUCKET_ITEMS,
                          min64(count, SHORT_SORT_ITEMS) / SHORT_BUCKET_ITEMS) +
                    long_segments,
          runs =
              a->levels > 1 ? count / a->tile_items * DIGIT_VALUES + DIGIT_VALUES + 2 * buckets : 0;
  a->tables = (sort_tables){NULL, (uint32_t)tiles, (uint32_t)buckets};
  a->tables.counts =
      take(g, SCRATCH,
           COUNTS_BYTES + tiles * (int64_t)(sizeof(tile_task) + TILE_BOUNDS * sizeof(uint16_t)) +
               2 * buckets * (int64_t)sizeof(bucket) + runs * (int64_t)sizeof(run));
}

void sample_sort(gpu *g, const sluice_array *keys, key_ranking order, segmentation segments,
                 sluice_array sorted_keys, payload load) {
  int64_t count = keys->count;
  load = with_positions(load, count);
  pair_views outputs = {view_of(sorted_keys), view_of(load.to)}, spares[2];
  level_arguments a = {.count = count_of(keys),
                       .from = {view_of(*keys), view_of(load.from)},
                       .order = widened_ranking(order, (int)keys->item_size),
                       .room = (uint32_t)max64(sorted_keys.count, load.to.count),
                       .tile_items = tile_items_for(g, count),
                       .levels =
                           levels_for(segments.length ? min64(segments.length, count) : count)};
  take_tables(g, &a, count);
  if (segments.count) open_windows(g, &a, segments, count);
  for (int i = 0; i < min64(a.levels, 2); i++)
    spares[i] =
        (pair_views){view_of(take_like(g, *keys, count)), view_of(take_like(g, load.from, count))};

  for (;; a.level++) {
    a.to = outputs;
    if (a.level == 0 && !segments.count)
      split_whole(g, &a, count);
    else
      (keys->item_size == 8 ? sort_segments_8 : sort_segments_4)(
          g, teams_for(g, a.level ? a.tables.most_buckets : a.windows, STREAMING_TEAMS_PER_SM), &a);
    if (a.level == a.levels) return;
    a.to = spares[a.level % 2];
    partition_tiles(g, &a);
    a.from = a.to;
  }
}
