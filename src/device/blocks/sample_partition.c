// The sample sort's pass over the tiles of long segments.
#include "device/blocks/sample_sort.h"

typedef struct {
  gathered_tile tile;
  digit_table places[TEAM_WARPS]; // counts, then where each warp's part of a run begins
  // The splitters, as a tree whose levels lie together as in a heap.
  uint64_t ranks[DIGIT_VALUES];
  uint32_t positions[DIGIT_VALUES], codes[DIGIT_VALUES];
  tile_task tasks[2]; // in turn, the one in hand and the next
  bool has_ties;      // some splitter has the code of many items
} partition_shared;

// Takes ranks to codes of 4 bytes, which cover the splitters' range. A search of the tree is bound
// by its reads, and codes halve those.
typedef struct {
  uint64_t lowest;
  int shift;
} code_map;

INLINE uint32_t code_of(code_map map, uint64_t rank, int size) {
  if (size < 8) return (uint32_t)rank;
  uint64_t code = (rank - map.lowest) >> map.shift;
  return rank < map.lowest ? 0 : code >> 32 ? UINT32_MAX : (uint32_t)code;
}

// No item passes a node that lies beyond the buckets.
INLINE code_map plant_splitters(level_arguments a, partition_shared *s, tile_task t, int depth,
                                int size) {
  const bucket *buckets = buckets_at(a.tables, a.level) + t.first_bucket;
  code_map map = {0};
  if (size == 8)
    map = (code_map){buckets[1].rank,
                     bit_length((buckets[t.buckets - 1].rank - buckets[1].rank) >> 31)};
  int node = this_thread(), level = last_bit((uint32_t)node | 1);
  if (node == 0 || level >= depth) return map;
  uint32_t number = (uint32_t)(2 * node + 1 - (2 << level)) << (depth - 1 - level);
  bucket b = {.rank = UINT64_MAX, .position = UINT32_MAX, .gap_bits = UINT8_MAX};
  if (number < t.buckets) b = LOAD_VECTORS(buckets + number);
  s->ranks[node] = b.rank, s->positions[node] = (uint32_t)b.position;
  s->codes[node] = number < t.buckets ? code_of(map, b.rank, size) : UINT32_MAX;
  if ((int)b.gap_bits <= map.shift) s->has_ties = true; // codes cannot resolve that gap
  return map;
}

INLINE void locate_tile(level_arguments a, partition_shared *s, tile_task t, tile_extent e,
                        uint32_t *sources) {
  if (a.level == 0) {
    EACH_ROW(r, e) sources[r] = t.begin + nearest_item(e, r);
    return;
  }
  uint32_t *shifts = (uint32_t *)s->tile.items;
  for (uint32_t i = (uint32_t)this_thread(); t.first_run + i < t.end_run; i += TEAM_THREADS) {
    run own = runs_of(a.tables)[t.first_run + i];
    mark_run(&s->tile, i ? own.begin - t.begin : 0);
    shifts[i] = own.source + t.begin - own.begin;
  }
  sluice_team_barrier();
  find_sources(&s->tile, shifts, e, sources);
  sluice_team_barrier();
}

// The buckets of a batch of rows. Without `ties`, an item that has a splitter's code stays before
// it. A node goes by its offset in bytes.
INLINE void classify(level_arguments a, const partition_shared *s, code_map map, uint32_t *buckets,
                     int item, uint32_t begin, int depth, bool ties, int size) {
  uint64_t ranks[ROW_BATCH];
  uint32_t nodes[ROW_BATCH], codes[ROW_BATCH];
  UNROLL()
  for (int i = 0; i < ROW_BATCH; i++) {
    ranks[i] = rank_in_tile(&s->tile, ranking_of(a), (uint32_t)(item + i * WARP), size);
    nodes[i] = 4, codes[i] = code_of(map, ranks[i], size);
  }
  UNROLL()
  for (int level = 0; level < DIGIT_BITS; level++) {
    if (level >= depth) break;
    UNROLL()
    for (int i = 0; i < ROW_BATCH; i++) {
      uint32_t code = *(const any32 *)((const char *)s->codes + nodes[i]);
      if (ties)
        nodes[i] =
            2 * nodes[i] + 4u * (uint32_t)pair_below(size == 8 ? s->ranks[nodes[i] / 4] : code,
                                                     s->positions[nodes[i] / 4], ranks[i],
                                                     begin + (uint32_t)(item + i * WARP), size);
      else
        nodes[i] = add_if_above(2 * nodes[i], 4, codes[i], code, 4);
    }
  }
  for (int i = 0; i < ROW_BATCH; i++) buckets[i] = nodes[i] / 4 - (1u << depth);
}

// Places past the end go to the last bucket, and so stay last.
INLINE void find_buckets(level_arguments a, const partition_shared *s, code_map map, tile_task t,
                         tile_extent e, uint32_t *own, int depth, int size) {
  UNROLL()
  for (int r = 0; r < SORT_ROWS; r += ROW_BATCH) {
    if (r >= e.rows) break;
    if (s->has_ties)
      classify(a, s, map, own + r, item_in_row(e, r), t.begin, depth, true, size);
    else
      classify(a, s, map, own + r, item_in_row(e, r), t.begin, depth, false, size);
  }
  if (e.count % (ROW_BATCH * WARP) == 0) return;
  EACH_ROW(r, e) own[r] = item_in_row(e, r) < e.count ? own[r] : DIGIT_VALUES - 1;
}

// Puts above each item's bucket how many of its warp's items are before it there. Atomics do that
// several times as fast as a match, unless most lanes share a bucket. They are right if lanes take
// their turns in order, which GPUs do but do not promise, so their work is checked.
INLINE void count_buckets(digit_table counts, tile_extent e, uint32_t *own, bool by_match) {
  clear_digit_table(counts);
  sync_warp();
  if (by_match || count_bits(ballot(own[0] == shuffle(own[0], WARP / 2, 4))) > WARP / 2) {
    EACH_ROW(r, e) {
      own[r] |= take_place(counts, own[r], match_lanes(own[r], 4), 1u << this_lane()) << DIGIT_BITS;
      sync_warp();
    }
  } else {
    EACH_ROW(r, e) own[r] |= ATOMIC_ADD(counts + own[r], 1) << DIGIT_BITS, end_row_of_atomics();
  }
}

// Returns where the run of the bucket with this thread's number begins, or 0 if it has none.
INLINE uint32_t place_runs(sluice_team *team, partition_shared *s, tile_task t, uint16_t *bounds) {
  uint32_t before[TEAM_WARPS], count = 0;
  UNROLL()
  for (int warp = 0; warp < TEAM_WARPS; warp++)
    before[warp] = count, count += s->places[warp][team->thread];
  uint32_t start = team_prefix(team, count);
  UNROLL()
  for (int warp = 0; warp < TEAM_WARPS; warp++)
    s->places[warp][team->thread] = start + before[warp];
  if (team->thread == 0) bounds[t.starts] = 0;
  if ((uint32_t)team->thread < t.buckets)
    bounds[t.starts + ((uint32_t)team->thread + 1) * t.stride] =
        (uint16_t)lower_key(start + count, t.count, 4);
  return count ? start : 0;
}

// Whether the order of the items steps down only where a run begins.
INLINE bool is_stable(sluice_team *team, const uint16_t *order, int count, uint32_t run_start) {
  enum { PER_VECTOR = sizeof(vector) / sizeof *order };
  uint32_t steps = run_start && order[run_start - 1] > order[run_start] ? UINT32_MAX : 0;
  UNROLL(1)
  for (int place = this_thread() * PER_VECTOR; place < rows_in_batches(count, 1) * WARP;
       place += TEAM_THREADS * PER_VECTOR) {
    vector items = load_in_team((const vector *)(order + place));
    uint64_t before = order[max32(place - 1, 0)];
    UNROLL()
    for (int i = 0; i < PER_VECTOR; i++)
      steps = add_if_above(steps, 1, before, vector_item(items, i, 2), 4),
      before = vector_item(items, i, 2);
  }
  return team_sum(team, steps) == 0;
}

// Returns false if the tile has to be done again, by matches.
INLINE bool partition_tile(sluice_team *team, level_arguments a, partition_shared *s, int turn,
                           bool has_next, bool by_match, int size) {
  team->thread = this_thread(), team->turn = 0;
  enum { LINE_RUNS = 64 / sizeof(run) };
  tile_task t = LOAD_VECTORS(&s->tasks[turn]), *next = &s->tasks[!turn];
  tile_extent e = extent_for((int)t.count);
  int depth = last_bit(2 * t.buckets - 1);
  uint32_t sources[SORT_ROWS] = {0}, own[SORT_ROWS] = {0};
  locate_tile(a, s, t, e, sources);
  fetch_tile(&s->tile, a.from.keys, sources, e, size);
  code_map map = plant_splitters(a, s, t, depth, size);
  clear_runs(&s->tile);
  await_fetches();
  sluice_team_barrier();
  if (has_next && a.level > 0 &&
      next->first_run + LINE_RUNS * (uint32_t)team->thread < next->end_run)
    prefetch_to_l2(runs_of(a.tables) + next->first_run + LINE_RUNS * team->thread);
  find_buckets(a, s, map, t, e, own, depth, size);
  count_buckets(s->places[this_warp()], e, own, by_match);
  sluice_team_barrier();
  uint32_t run_start = place_runs(team, s, t, bounds_of(a.tables));
  s->has_ties = false;
  sluice_team_barrier();
  const uint32_t *places = s->places[this_warp()];
  EACH_ROW(r, e) {
    s->tile.order[places[own[r] % DIGIT_VALUES] + (own[r] >> DIGIT_BITS)] =
        (uint16_t)item_in_row(e, r);
  }
  send_pairs(&s->tile, a.from, a.to, sources, e, t.begin, e.count, size);
  return is_stable(team, s->tile.order, e.count, run_start) || by_match;
}

// A tile awaits this along with its keys.
INLINE void fetch_task(level_arguments a, tile_task *to, uint32_t tile, uint32_t tiles) {
  if (tile < tiles && this_thread() < (int)(sizeof *to / sizeof(vector)))
    fetch_async((vector *)to + this_thread(),
                (const vector *)(tiles_of(a.tables) + tile) + this_thread(), sizeof(vector));
}

INLINE void partition(sluice_team *team, level_arguments a, partition_shared *s, int size) {
  uint32_t tiles = counts_at(a.tables, a.level)->tiles, tile = (uint32_t)this_team();
  fetch_task(a, s->tasks, tile, tiles);
  clear_runs(&s->tile);
  s->has_ties = false;
  await_fetches();
  sluice_team_barrier();
  for (int turn = 0; tile < tiles; turn ^= 1) {
    fetch_task(a, &s->tasks[!turn], tile += (uint32_t)grid_teams(), tiles);
    UNROLL(1)
    for (uint32_t tries = 0;
         !partition_tile(team, a, s, turn, tile < tiles, opaque(tries, 4), size);)
      tries++;
  }
}
KERNEL(partition_4, partition, 4, level_arguments, partition_shared, STREAMING_TEAMS_PER_SM)
KERNEL(partition_8, partition, 8, level_arguments, partition_shared, STREAMING_TEAMS_PER_SM)

void partition_tiles(gpu *g, const level_arguments *a) {
  (a->from.keys.size == 8 ? partition_8 : partition_4)(
      g, teams_for(g, a->tables.most_tiles, STREAMING_TEAMS_PER_SM), a);
}
