// Scatter-add: choosing how the updates reach the tables of accumulate.c.
//
// - Bins that fit one table take a single launch.
// - More are grouped by the high bits of their index first, by radix passes.
// - With far more bins than updates, the updates are sorted and their bins renumbered.
// - In any order, floats that are few or sparse, and not hot, are added by atomics.
#include "device/accumulate.h"
#include "device/radix.h"

// ---- The range of doubles, whose whole range would leave room for few bins ----

typedef struct {
  int32_t low, high;
} exponent_span;

typedef struct {
  view values;
  int64_t count;
  exponent_span *spans; // of each team
} span_arguments;

INLINE void span_strips(sluice_team *team, span_arguments a, team_strips *shared, int size) {
  enum { BIAS = 1 << 11 }; // makes keys of the exponents and of their negatives
  a.values.size = (uint8_t)size;
  int capacity = items_per_strip(size);
  char *items = shared->strips[this_warp()].bytes;
  int low = exponent_limit(size), high = least_exponent(size);
  for (int64_t first = warp_in_grid() * capacity; first < a.count;
       first += grid_warps() * capacity) {
    int count = items_from(first, a.count, capacity);
    fetch_strip(items, a.values, first, count);
    await_strip();
    UNROLL(4)
    for (int k = this_lane(); k < count; k += WARP) {
      uint64_t bits = load_bits(items + k * size, size);
      float_parts parts = parts_of(bits, size);
      if (parts.digits && is_finite(bits, size))
        low = min32(low, parts.exponent), high = max32(high, parts.exponent);
    }
  }
  low = BIAS -
        (int)sluice_team_best(team, (sluice_team_slot){(uint64_t)(BIAS - low), 0}, false).value;
  high = (int)sluice_team_best(team, (sluice_team_slot){(uint64_t)(BIAS + high), 0}, false).value -
         BIAS;
  if (team->thread == 0) a.spans[this_team()] = (exponent_span){low, high};
}
KERNEL(span_kernel, span_strips, 8, span_arguments, team_strips, STREAMING_TEAMS_PER_SM)

static table_range range_of_doubles(gpu *g, const sluice_array *values) {
  span_arguments a = {view_of(*values), values->count, g->mailbox};
  int teams = teams_for(g, ceil_div(a.count * 8, TILE_BYTES), STREAMING_TEAMS_PER_SM);
  span_kernel(g->shown.device, teams, &a);
  exponent_span all = a.spans[0];
  for (int i = 1; i < teams; i++)
    all = (exponent_span){min32(all.low, a.spans[i].low), max32(all.high, a.spans[i].high)};
  return range_for(min32(all.low, all.high), all.high + fraction_width(8) + 1, a.count);
}

// ---- Atomics ----

typedef struct {
  view values, indices, bins;
  int64_t count;
} atomic_arguments;

INLINE void add_atomically(sluice_team *team, atomic_arguments a, no_shared *shared, int variant) {
  for (int64_t i = warp_in_grid() * WARP + this_lane(); i < a.count; i += grid_warps() * WARP) {
    uint64_t index =
        WITH_INDEX_SIZE(a.indices.size, load_bits, address_of(a.indices, i)) - a.indices.base;
    const void *value = address_of(a.values, i);
    void *bin = address_of(a.bins, (int64_t)index);
    if (a.bins.size == 4)
      ATOMIC_ADD((float *)bin, *(const float *)value);
    else
      ATOMIC_ADD((double *)bin,
                 a.values.size == 4 ? (double)*(const float *)value : *(const double *)value);
  }
}
KERNEL(atomic_kernel, add_atomically, 0, atomic_arguments, no_shared, LIGHT_TEAMS_PER_SM)

// ---- Grouping ----

static bool is_sparse(const grouped_updates *u) {
  int64_t words = u->bin_count * column_words(u->range, addend_of(&u->values));
  return words > max64(TABLE_FREE_WORDS, TABLE_SPARSENESS * u->indices.count);
}

// Replaces the updates with grouped copies. Renumbering sorts them fully, and makes each index the
// number of its run.
static sluice_status group_updates(gpu *g, const radix_plan *plan, grouped_updates *u,
                                   bool renumber) {
  int64_t count = u->indices.count, most_runs = renumber ? count : 0;
  sluice_array values = array_like(u->values, count), indices = array_like(u->indices, count);
  sluice_array names = array_like(u->indices, most_runs), lengths = index_array(most_runs, count),
               numbers = lengths;
  if (!reserve_arrays(g, LISTS, (sluice_array *[]){&values, &indices, &names, &lengths, &numbers},
                      5))
    return SLUICE_NO_MEMORY;
  TRY(radix_sort(g, plan, indices, (cargo){u->values, values}));
  u->values = values;
  u->indices = indices;
  if (!renumber) return SLUICE_OK;

  backend *b = &g->shown.base;
  TRY(gpu_run_lengths(
      b, &(run_lengths_job){.in = indices, .room = count, .values = names, .counts = lengths},
      &lengths.count));
  u->names = names;
  u->indices = numbers;
  u->bin_count = lengths.count;
  return gpu_repeat(b, &(repeat_job){.counts = lengths, .sources = numbers}, &count);
}

sluice_status gpu_scatter_add(backend *b, const scatter_add_job *job, int64_t *overflowed) {
  gpu *g = gpu_of(b);
  int64_t count = job->indices.count;
  grouped_updates u = {job->values, job->indices, job->bins,
                       .bin_count = (int64_t)index_limit(&job->indices, job->bins.count),
                       .range = whole_range(&job->values, count)};
  bool atomics_suit = job->any_order && is_float(job->values.type) &&
                      (count <= DIRECT_ATOMICS || u.bin_count > 4 * count);
  if (job->values.type == SLUICE_F64 && u.bin_count > table_capacity(u.range, &u.values))
    u.range = range_of_doubles(g, &job->values);
  int capacity = table_capacity(u.range, &u.values);
  if (u.bin_count <= capacity) return accumulate(g, &u, overflowed);

  u.table_bits = bit_length((uint64_t)capacity) - 1;
  radix_plan plan = plan_index_sort(job->indices, u.bin_count);
  bool renumber = is_sparse(&u);
  plan.low_bit = renumber ? 0 : u.table_bits;
  TRY(radix_survey(g, &plan));
  if (atomics_suit && plan.largest[digit_count(&plan) - 1] <= max64(count / 64, HOT_ATOMICS)) {
    atomic_kernel(g->shown.device, teams_for(g, ceil_div(count, TEAM_THREADS), LIGHT_TEAMS_PER_SM),
                  &(atomic_arguments){view_of(job->values), view_of(job->indices),
                                      view_of(job->bins), count});
    return SLUICE_OK;
  }
  TRY(group_updates(g, &plan, &u, renumber));
  return accumulate(g, &u, overflowed);
}
