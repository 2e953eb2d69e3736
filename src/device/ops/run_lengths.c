// Run lengths: a select of the items that differ from the one before. A run's count is written by
// whoever finds the next run, so the look-back also tracks where the last one began.
#include "device/blocks/tile.h"
#include "device/gpu.h"

typedef struct {
  launch_header call;
  view in, values, counts, offsets;
  bool floats; // whose zeros are equal, and whose NaNs are not
  int64_t count, room;
  tile_links links;
  uint32_t *heads; // or null: a bit for each item at which another column changes
} runs_arguments;

typedef struct {
  _Alignas(vector) char items[STRIP_BYTES];
  uint8_t heads[WARP * WARP]; // where each run of the strip begins, within its quarter of the rows
} runs_strip;

typedef struct {
  runs_strip strips[TEAM_WARPS];
  tile_memory tile;
  int64_t count;
} runs_shared;

INLINE bool begins_run(uint64_t before, uint64_t item, bool floats, int size) {
  bool differs = key_above(before ^ item, 0, size);
  if (!floats) return differs;
  return (differs && key_above((before | item) << 1 & all_bits(size), 0, size)) ||
         key_above(item & all_bits(size) >> 1, infinity_bits(size), size);
}

// A bit for each item of this lane's row that begins a run.
INLINE uint32_t find_heads(const char *items, uint64_t before_strip, bool floats, int size) {
  int lane = this_lane(), per_vector = (int)sizeof(vector) / size;
  uint32_t heads = 0;
  UNROLL()
  for (int step = 0; step < row_vectors(size); step++) {
    vector v = row_vector(items, lane, step, size);
    int k = lane * WARP + ((lane + step) & (row_vectors(size) - 1)) * per_vector;
    uint64_t before = k ? load_bits(items + (k - 1) * size, size) : before_strip;
    UNROLL()
    for (int i = 0; i < per_vector; i++) {
      uint64_t item = vector_item(v, i, size);
      if (begins_run(before, item, floats, size)) heads |= 1u << (step * per_vector + i);
      before = item;
    }
  }
  return __builtin_rotateleft32(heads, (uint32_t)(lane * per_vector));
}

INLINE uint32_t *heads_of_row(runs_arguments a, int64_t first) {
  return (uint32_t *)in_global(a.heads) + (uint64_t)first / WARP + this_lane();
}

// Fetches a strip, and finds the heads of this lane's row.
INLINE uint32_t read_heads(runs_arguments a, char *items, int64_t first, int64_t end, int size) {
  int count = items_from(first, end, row_capacity(size));
  stream_strip(items, a.in, first, end, row_capacity(size));
  uint64_t before_strip = count && first ? load_bits(address_of(a.in, first - 1), size) : 0;
  uint32_t heads = row_extent(count), known = first == 0 && this_lane() == 0;
  if (a.heads && heads) known = *heads_of_row(a, first);
  await_strip();
  if (heads)
    heads &= known | (size >= 4 && a.floats ? find_heads(items, before_strip, true, size)
                                            : find_heads(items, before_strip, false, size));
  return heads;
}

// Lists the strip's heads, and returns how many lie in this lane's row and those before.
INLINE int list_heads(runs_arguments a, runs_strip *s, int64_t first, int64_t end, int size) {
  uint32_t heads = read_heads(a, s->items, first, end, size);
  int lane = this_lane(), through = scan_lanes(count_bits(heads));
  for (int run = through - count_bits(heads); heads; heads &= heads - 1)
    s->heads[run++] = (uint8_t)(lane * WARP + __builtin_ctz(heads));
  sync_warp();
  return through;
}

// How many of a strip's runs begin in each of its quarters and those before.
enum { QUARTER = WARP * WARP / 4 };
typedef struct {
  int through[4];
} quarters;

INLINE quarters quarters_of(int through) {
  quarters q;
  for (int i = 0; i < 4; i++)
    q.through[i] = (int)shuffle((uint64_t)through, (i + 1) * WARP / 4 - 1, 4);
  return q;
}

INLINE int head_of(const runs_strip *s, quarters q, int run) {
  return s->heads[run] +
         QUARTER * ((run >= q.through[0]) + (run >= q.through[1]) + (run >= q.through[2]));
}

// Notes that a run, or for the one past the last the end, lies at `head`.
INLINE void write_edge(runs_arguments a, int64_t run, int64_t head, int64_t earlier_head) {
  if (run > a.room) return;
  if (a.offsets.data)
    WITH_INDEX_SIZE(a.offsets.size, store_index, address_of(a.offsets, run), head + a.offsets.base);
  if (a.counts.data && run > 0)
    WITH_INDEX_SIZE(a.counts.size, store_index, address_of(a.counts, run - 1), head - earlier_head);
}

INLINE void write_runs(runs_arguments a, const runs_strip *s, int64_t first, quarters q,
                       int64_t first_run, int64_t earlier_head, int size) {
  for (int i = this_lane(); i < q.through[3]; i += WARP) {
    int64_t run = first_run + i;
    int head = head_of(s, q, i);
    if (a.values.data && run < a.room)
      store_bits(address_of(a.values, run), size, load_bits(s->items + head * size, size));
    write_edge(a, run, first + head, i ? first + head_of(s, q, i - 1) : earlier_head);
  }
}

INLINE void encode_tiles(sluice_team *team, runs_arguments a, runs_shared *shared, int size) {
  a.in.size = a.values.size = (uint8_t)size;
  share_count(&shared->count, a.count);
  EACH_TILE(tile, team, a.links, &shared->tile.ticket, count_tiles(shared->count, size)) {
    runs_strip *s = &shared->strips[this_warp()];
    int64_t first = first_of_strip(tile, size);
    int through = list_heads(a, s, first, shared->count, size);
    quarters q = quarters_of(through);
    int runs = q.through[3];
    placement p =
        place_marks(team, a.links, &shared->tile, tile,
                    (marks_so_far){runs, runs ? first + head_of(s, q, runs - 1) : -1}, true);
    if (this_thread() == 0 && tile + 1 == count_tiles(shared->count, size)) {
      result_of(a.call)->count = p.after_tile.count;
      state_of_call(a.call)->counts[INNER_SLOT] = min64(p.after_tile.count, a.room);
      write_edge(a, p.after_tile.count, shared->count, p.after_tile.last_mark);
    }
    write_runs(a, s, first, quarters_of(through), p.before_strip.count, p.before_strip.last_mark,
               size);
  }
}
KERNEL_FOR_EACH_SIZE(runs_kernels, encode_tiles, runs_arguments, runs_shared, ROOMY_TEAMS_PER_SM)

// ---- The other columns, which take a launch each beforehand ----

typedef struct {
  launch_header call;
  view in;
  bool floats, is_first;
  int64_t count;
  uint32_t *heads;
} column_arguments;

INLINE void note_heads(column_arguments a, char *items, int size) {
  runs_arguments column = {.in = a.in, .floats = a.floats, .heads = a.heads}, reading = column;
  reading.in.size = (uint8_t)size;
  if (a.is_first) reading.heads = NULL;
  int capacity = row_capacity(size);
  for (int64_t first = warp_in_grid() * capacity; first < a.count;
       first += grid_warps() * capacity) {
    uint32_t heads = read_heads(reading, items, first, a.count, size);
    if (row_extent(items_from(first, a.count, capacity))) *heads_of_row(column, first) = heads;
  }
}

INLINE void note_column(sluice_team *team, column_arguments a, team_strips *shared, int variant) {
  WITH_SIZE(a.in.size, note_heads, a, shared->strips[this_warp()].bytes);
}
KERNEL(column_kernel, note_column, 0, column_arguments, team_strips, HEAVY_TEAMS_PER_SM)

static uint32_t *heads_of_others(gpu *g, const run_lengths_job *job) {
  if (job->other_count == 0) return NULL;
  uint32_t *heads = take(g, SCRATCH, ceil_div(job->in.count, WARP) * (int64_t)sizeof *heads);
  for (const sluice_array *in = job->others; in < job->others + job->other_count; in++)
    column_kernel(g, teams_for(g, count_tiles(in->count, (int)in->item_size), HEAVY_TEAMS_PER_SM),
                  &(column_arguments){.in = view_of(*in),
                                      .floats = is_float(in->type),
                                      .is_first = in == job->others,
                                      .count = count_of(in),
                                      .heads = heads});
  return heads;
}

void gpu_run_lengths(gpu *g, const run_lengths_job *job, result *r) {
  int size = (int)job->in.item_size;
  int64_t tiles = count_tiles(job->in.count, size);
  runs_arguments a = {.in = view_of(job->in),
                      .values = view_of(job->values),
                      .counts = view_of(job->counts),
                      .offsets = view_of(job->offsets),
                      .floats = is_float(job->in.type),
                      .count = count_of(&job->in),
                      .room = job->room,
                      .links = take_links(g, tiles, 2 * tiles),
                      .heads = heads_of_others(g, job)};
  a.links.in_place = same_items(a.in, a.values);
  runs_kernels(size)(g, teams_for(g, tiles, ROOMY_TEAMS_PER_SM), &a);
  r->pending = pending_on(INNER_SLOT, false);
}
