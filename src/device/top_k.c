// Top-k in about one read. A sample sets a bar that a few more than k items are expected to reach,
// one pass collects those, and a sort puts them in order. The bar includes an index, so ties cost
// nothing. A sample that misleads costs another pass, and never changes the result.
#include "device/radix.h"

// ---- The bar ----

typedef struct {
  view in;
  line_ranking ranking;
  int64_t samples;
  int stride_bits, groups;
  sluice_team_slot *winners; // of each group
} sample_arguments;

// A scattered place in each stride, so that no period in the data hides from the sample.
INLINE int64_t sample_position(int64_t sample, int stride_bits) {
  uint64_t scrambled = (uint64_t)sample * 0x9E3779B97F4A7C15;
  scrambled = (scrambled ^ scrambled >> 32) * 0x9E3779B97F4A7C15;
  return sample << stride_bits | (int64_t)(scrambled >> (64 - stride_bits));
}

// The groups take the samples in turn, so the best few samples are mostly the best of their groups.
INLINE void sample_groups(sluice_team *team, sample_arguments a, no_shared *shared, int size) {
  a.in.size = (uint8_t)size;
  int64_t step = (int64_t)a.groups * TEAM_THREADS;
  for (int group = this_team(); group < a.groups; group += grid_teams()) {
    sluice_team_slot best = {0, -1};
    for (int64_t first = group + (int64_t)team->thread * a.groups; first < a.samples;
         first += LOADS_IN_FLIGHT * step) {
      sluice_team_slot seen[LOADS_IN_FLIGHT];
      UNROLL()
      for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
        seen[i].index =
            sample_position(first + i * step < a.samples ? first + i * step : first, a.stride_bits);
        seen[i].value = load_bits(address_of(a.in, seen[i].index), size);
      }
      UNROLL()
      for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
        seen[i].value = line_rank(a.ranking, seen[i].value, size);
        if (sluice_slot_beats(seen[i], best, false)) best = seen[i];
      }
    }
    best = sluice_team_best(team, best, false);
    if (team->thread == 0)
      *(vector *)in_global(a.winners + group) =
          (vector_items){.pairs = {best.value, (uint64_t)best.index}}.whole;
  }
}
KERNEL_FOR_EACH_SIZE(sample_kernels, sample_groups, sample_arguments, no_shared,
                     STREAMING_TEAMS_PER_SM)

// The bar, and how many items should reach it.
typedef struct {
  sluice_team_slot least;
  int64_t expected;
} bar;

static bar no_bar(const top_k_job *job) {
  return (bar){{job->ranking.floor, INT64_MAX - 1}, job->in.count};
}

// About k / stride samples are among the best k. The bar is the sample four deviations further
// down.
static bar set_bar(gpu *g, const top_k_job *job, int64_t k) {
  enum { MOST_GROUPS = 512, USUAL_HITS = 64, MOST_PLACES = 128 };
  int size = (int)job->in.item_size,
      stride_bits = bit_length((uint64_t)max64(TOP_K_STRIDE, ceil_div(k, USUAL_HITS)) - 1);
  int hits = (int)ceil_div(k, (int64_t)1 << stride_bits), deviation = 1;
  while (deviation * deviation < hits) deviation++;
  int place = hits + 4 * deviation + 2;
  int64_t expected = (int64_t)place << stride_bits;
  if (job->in.count <= max64(2 * expected, RANKED_SORT_ITEMS)) return no_bar(job);

  sample_arguments a = {view_of(job->in),
                        line_ranking_of(job->ranking, size),
                        job->in.count >> stride_bits,
                        stride_bits,
                        place <= MOST_GROUPS / 16 ? MOST_GROUPS / 4 : MOST_GROUPS,
                        g->mailbox};
  sample_kernels(size)(g->shown.device, teams_for(g, a.groups, STREAMING_TEAMS_PER_SM), &a);
  sluice_team_slot best[MOST_PLACES];
  for (int group = 0; group < a.groups; group++) {
    int i = min32(group, place);
    for (; i > 0 && sluice_slot_beats(a.winners[group], best[i - 1], false); i--)
      best[i] = best[i - 1];
    best[i] = a.winners[group];
  }
  return best[place - 1].value < job->ranking.floor ? no_bar(job)
                                                    : (bar){best[place - 1], expected};
}

// ---- Candidates ----

typedef struct {
  int64_t length;
  uint32_t arrivals;
} collect_counters;

typedef struct {
  view in, values, indices;
  line_test test;
  tightening later;
  int64_t count, room;
  collect_counters *counters;
  int64_t *length;
} collect_arguments;

// Select without the order, and so without the look-back.
INLINE void collect_tiles(sluice_team *team, collect_arguments a, team_strips *shared, int size) {
  a.in.size = (uint8_t)size;
  int capacity = row_capacity(size);
  char *items = shared->strips[this_warp()].bytes;
  collect_counters *counters = in_global(a.counters);
  for (int64_t tile = this_team(); tile * TEAM_WARPS * capacity < a.count; tile += grid_teams()) {
    int64_t first = (tile * TEAM_WARPS + this_warp()) * capacity;
    int count = items_from(first, a.count, capacity);
    fetch_strip(items, a.in, first, count);
    await_strip();
    uint32_t hits = test_row(items, test_at(a.test, a.later, first), count, size);
    sluice_slots slots = sluice_team_append(team, count_bits(hits), &counters->length, a.room);
    for (int64_t slot = slots.first; slot < slots.end; slot++, hits &= hits - 1) {
      int k = this_lane() * WARP + __builtin_ctz(hits);
      store_bits(in_global(a.values.data + slot * size), size, load_bits(items + k * size, size));
      ((uint32_t *)in_global(a.indices.data))[slot] = (uint32_t)(first + k + a.indices.base);
    }
  }
  if (arrives_last(team, &counters->arrivals, (uint32_t)grid_teams()) && team->thread == 0)
    *a.length = ATOMIC_TAKE(&counters->length);
}
KERNEL_FOR_EACH_SIZE(collect_kernels, collect_tiles, collect_arguments, team_strips,
                     STREAMING_TEAMS_PER_SM)

// Collects the items that reach the bar into select->values and ->indices, as many as have room.
static sluice_status collect(gpu *g, const top_k_job *job, bar to_reach, bool in_order,
                             select_job *select, int64_t *count) {
  int size = (int)job->in.item_size;
  uint64_t least = to_reach.least.value;
  select->tested = select->items = job->in;
  select->test = (key_test){job->ranking.map, (least - 1) & all_bits(size), .negate = least > 0};
  tightening later = {to_reach.least.index + 1,
                      least == job->ranking.ceiling ? all_bits(size) : least};
  if (!reserve_arrays(g, LISTS, (sluice_array *[]){&select->values, &select->indices}, 2))
    return SLUICE_NO_MEMORY;
  if (in_order) return select_tightening(g, select, later, count);

  collect_arguments a = {view_of(job->in),
                         view_of(select->values),
                         view_of(select->indices),
                         line_test_of(select->test, size),
                         later,
                         job->in.count,
                         select->values.count,
                         reserve(g, ZEROS, sizeof *a.counters),
                         g->mailbox};
  if (!a.counters) return SLUICE_NO_MEMORY;
  collect_kernels(size)(
      g->shown.device,
      teams_for(g, ceil_div(a.count, TEAM_WARPS * row_capacity(size)), STREAMING_TEAMS_PER_SM), &a);
  *count = *a.length;
  return SLUICE_OK;
}

sluice_status gpu_top_k(backend *b, const top_k_job *job, int64_t *found) {
  gpu *g = gpu_of(b);
  int64_t k = max64(job->values.count, job->indices.count), all = job->in.count, count = 0;
  select_job candidates = {0};
  bool few = false;
  bar to_reach = set_bar(g, job, k);
  for (int64_t room = 0;;) {
    few = max64(room, to_reach.expected * 3 / 2) <= TOP_K_FEW && all < UINT32_MAX;
    room = min64(few ? TOP_K_FEW : max64(room, 2 * to_reach.expected), all);
    candidates.values = array_like(job->in, room);
    candidates.indices = index_array(room, all - 1 + job->indices.base);
    candidates.indices.base = job->indices.base;
    TRY(collect(g, job, to_reach, !few, &candidates, &count));
    if (count > room)
      room = count;
    else if (count < k && to_reach.expected < all)
      to_reach = set_bar(g, job, 4 * to_reach.expected);
    else
      break;
  }

  *found = min64(count, k);
  if (count == 0) return SLUICE_OK;
  candidates.values.count = candidates.indices.count = count;
  radix_plan plan = plan_sort(candidates.values, job->ranking);
  plan.descending = true;
  cargo load =
      is_wanted(&job->indices) || few ? (cargo){candidates.indices, job->indices} : (cargo){0};
  if (count <= TOP_K_FEW) {
    rank_sort(g, &plan, job->values, load, few);
    return SLUICE_OK;
  }
  TRY(radix_survey(g, &plan));
  return radix_sort(g, &plan, job->values, load);
}
