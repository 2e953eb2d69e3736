// Gather. Records move as their words, a lane to a word, so that the writes lie together.
#include "device/blocks/records.h"
#include "device/gpu.h"

// The first and the last of a job's `within`, or null.
typedef struct {
  const char *first, *last;
  uint8_t size, base;
} end_offsets;

static end_offsets ends_of(const sluice_array *offsets) {
  if (!is_wanted(offsets)) return (end_offsets){0};
  return (end_offsets){offsets->data, item_address(offsets, offsets->count - 1),
                       (uint8_t)offsets->item_size, (uint8_t)offsets->base};
}

INLINE int64_t offset_at(end_offsets ends, const char *end) {
  return (int64_t)WITH_INDEX_SIZE(ends.size, load_bits, in_global(end)) - ends.base;
}

// Cuts the count at the last offset, and returns the first.
INLINE int64_t keep_within(end_offsets ends, int64_t *count) {
  if (!ends.first) return 0;
  *count = min64(*count, offset_at(ends, ends.last));
  return min64(*count, offset_at(ends, ends.first));
}

typedef struct {
  launch_header call;
  view in, indices, out; // `in` and `out` in words of a record
  int64_t count;         // of the indices, and within the kernel of those words
  int64_t limit;         // of an index, which may be pending
  record_shape records;
  end_offsets within;
} gather_arguments;

enum { BATCH = LOADS_IN_FLIGHT, WARP_WORDS = BATCH * WARP };

// A lane past the end repeats the last word, and a bad index names the last record, so that no
// branch lies between the loads.
INLINE void gather_rows(gather_arguments a, int64_t first, int rows, bool skips_none, int size) {
  int last = items_from(first, a.count, rows * WARP) - 1, lane = this_lane();
  record_cursor at = records_at(a.records, first);
  cursor indices = cursor_at(a.indices, at.record);
  uint64_t words[BATCH], highest = 0;
  UNROLL()
  for (int i = 0; i < rows; i++) {
    int record = records_passed(at, min32(i * WARP + lane, last));
    words[i] = load_bits(cursor_item(indices, record, a.indices.size), a.indices.size);
  }
  lane = this_lane();
  uint32_t skipped = 0;
  UNROLL()
  for (int i = 0; i < rows; i++) {
    uint64_t index = (words[i] - a.indices.base) & all_bits(a.indices.size);
    if (skips_none && is_none(index, a.indices.size)) skipped |= 1u << i, index = 0;
    highest = higher_key(highest, index, a.indices.size);
    index = lower_key(index, (uint64_t)a.limit - 1, a.indices.size);
    int64_t word = same_word_of((int64_t)index, a.records, at, min32(i * WARP + lane, last));
    words[i] = load_bits(address_of(a.in, word), size);
  }
  cursor out = cursor_at(a.out, first + this_lane());
  last -= this_lane();
  UNROLL()
  for (int i = 0; i < rows; i++)
    if (i * WARP <= last && !(skipped >> i & 1))
      store_bits(cursor_item(out, i * WARP, size), size, words[i]);
  if (highest >= (uint64_t)a.limit) stop(a.call, SLUICE_BAD_ELEMENT);
}

INLINE void gather_all(gather_arguments a, int64_t begin, int rows, bool skips_none,
                       int index_size) {
  a.indices.size = (uint8_t)index_size;
  for (int64_t first = begin + warp_in_grid() * rows * WARP; first < a.count;
       first += grid_warps() * rows * WARP)
    gather_rows(a, first, rows, skips_none, a.in.size);
}

// Rows take registers, and so leave room for fewer loads.
INLINE void gather_words(sluice_team *team, gather_arguments a, no_shared *shared, int size) {
  if (!resolve_count(a.call, &a.limit)) return;
  int64_t begin = keep_within(a.within, &a.count) * a.records.words;
  a.count *= a.records.words;
  a.in.size = a.out.size = (uint8_t)size;
  if (a.in.width | a.indices.width | a.out.width) {
    WITH_SIZE(a.indices.size, gather_all, a, begin, BATCH / 2, false);
    return;
  }
  a.in.width = a.indices.width = a.out.width = 0; // as constants
  WITH_SIZE(a.indices.size, gather_all, a, begin, BATCH, false);
}
KERNEL_FOR_EACH_SIZE(gather_kernels, gather_words, gather_arguments, no_shared,
                     STREAMING_TEAMS_PER_SM)

INLINE void gather_skipping_none(sluice_team *team, gather_arguments a, no_shared *shared,
                                 int variant) {
  if (!resolve_count(a.call, &a.limit)) return;
  a.count *= a.records.words;
  WITH_SIZE(a.indices.size, gather_all, a, 0, BATCH / 2, true);
}
KERNEL(skipping_gather, gather_skipping_none, 0, gather_arguments, no_shared,
       STREAMING_TEAMS_PER_SM)

typedef struct {
  launch_header call;
  view indices;
  joined_columns columns;
  int64_t count, limit;
  end_offsets within;
} joined_arguments;

// A column at a time, so that the cache has only one to hold.
INLINE void gather_columns(joined_arguments a, int size, int index_size) {
  a.indices.size = (uint8_t)index_size;
  int64_t first = warp_in_grid() * WARP_WORDS;
  for (int column = 0; column < a.columns.count; column++, first -= round_up(a.count, WARP_WORDS)) {
    column_pair pair = pair_at(&a.columns, column);
    if (a.within.first) // read again, since a register that held it would spill
      pair.to += offset_at(a.within, a.within.first) * size;
    gather_arguments one = {a.call,
                            {.data = pair.from, .size = (uint8_t)size},
                            a.indices,
                            {.data = pair.to, .size = (uint8_t)size},
                            a.count,
                            a.limit,
                            .records = shape_of(1)};
    for (; first < a.count; first += grid_warps() * WARP_WORDS)
      gather_rows(one, first, BATCH, false, size);
  }
}

INLINE void gather_joined(sluice_team *team, joined_arguments a, no_shared *shared, int size) {
  if (!resolve_count(a.call, &a.limit)) return;
  a.indices.width = 0;
  int64_t begin = keep_within(a.within, &a.count);
  a.indices.data += begin * a.indices.size, a.count -= begin;
  WITH_SIZE(a.indices.size, gather_columns, a, size);
}
KERNEL_FOR_EACH_SIZE(joined_gathers, gather_joined, joined_arguments, no_shared,
                     STREAMING_TEAMS_PER_SM)

// A short gather waits on latency alone, to which every line of arguments and of code adds.
typedef struct {
  launch_header call;
  int64_t count, limit;
  const uint32_t *indices;
  uint32_t base;
  joined_columns columns;
} short_arguments;

enum { SHORT_ROWS = 2, SHORT_TILE = SHORT_ROWS * TEAM_THREADS };

INLINE void gather_short(sluice_team *team, short_arguments a, no_shared *shared, int size) {
  if (!resolve_count(a.call, &a.limit)) return;
  UNROLL(1)
  for (int first = this_team() * SHORT_TILE + this_thread(); first < (int)a.count;
       first += grid_teams() * SHORT_TILE) {
    int places[SHORT_ROWS];
    uint64_t sources[SHORT_ROWS], items[SHORT_ROWS], highest = 0;
    for (int i = 0; i < SHORT_ROWS; i++) {
      places[i] = min32(first + i * TEAM_THREADS, (int)a.count - 1);
      uint32_t index = ((const uint32_t *)in_global(a.indices))[places[i]] - a.base;
      highest = higher_key(highest, index, 4);
      sources[i] = lower_key(index, (uint64_t)a.limit - 1, 4);
    }
    UNROLL()
    for (int column = 0; column < MOST_JOINED; column++) {
      if (column > 0 && column >= a.columns.count) break;
      column_pair pair = a.columns.pairs[column];
      for (int i = 0; i < SHORT_ROWS; i++)
        items[i] = load_bits(in_global(pair.from + sources[i] * (uint64_t)size), size);
      for (int i = 0; i < SHORT_ROWS; i++)
        store_bits(in_global(pair.to + places[i] * size), size, items[i]);
    }
    if (highest >= (uint64_t)a.limit) stop(a.call, SLUICE_BAD_ELEMENT);
  }
}
KERNEL(short_gather_4, gather_short, 4, short_arguments, no_shared, STREAMING_TEAMS_PER_SM)
KERNEL(short_gather_8, gather_short, 8, short_arguments, no_shared, STREAMING_TEAMS_PER_SM)

void gpu_gather(gpu *g, const gather_job *job, result *r) {
  int word = common_word(&job->in, &job->out);
  sluice_array reachable = job->in; // by indices of this type
  reachable.count = (int64_t)index_limit(&job->indices, job->in.count);
  int columns = job->joined ? job->joined->count : 1;
  if (job->joined && word >= 4 && job->indices.item_size == 4 &&
      job->indices.count <= SHORT_GATHER && !is_wanted(&job->within)) {
    (word == 4 ? short_gather_4 : short_gather_8)(
        g,
        teams_for(g, ceil_div(job->indices.count, SHORT_ROWS * TEAM_THREADS),
                  STREAMING_TEAMS_PER_SM),
        &(short_arguments){.count = count_of(&job->indices),
                           count_of(&reachable),
                           job->indices.data,
                           (uint32_t)job->indices.base,
                           *job->joined});
    return;
  }
  gather_arguments a = {.in = view_of(as_words(job->in, word)),
                        .indices = view_of(job->indices),
                        .out = view_of(as_words(job->out, word)),
                        .count = count_of(&job->indices),
                        .limit = count_of(&reachable),
                        .records = shape_of(job->in.item_size / word),
                        .within = ends_of(&job->within)};
  int64_t warps = columns * ceil_div(job->indices.count * a.records.words, WARP_WORDS);
  int teams = teams_for(g, ceil_div(warps, TEAM_WARPS), STREAMING_TEAMS_PER_SM);
  if (job->joined)
    joined_gathers(word)(
        g, teams, &(joined_arguments){a.call, a.indices, *job->joined, a.count, a.limit, a.within});
  else
    (job->indices.skips_none ? skipping_gather : gather_kernels(word))(g, teams, &a);
}
