// Scatter-add: choosing how the updates reach the tables of accumulate.c.
//
// - Bins that fit one table take a single launch.
// - More are grouped by the high bits of their index first, by radix passes.
// - With far more bins than updates, the updates are sorted and their bins renumbered.
// - In any order, floats that are few or sparse, and not hot, are added by atomics.
#include "device/accumulate.h"
#include "device/radix.h"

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
  grouped_updates u = {job->values,
                       job->indices,
                       job->bins,
                       .bin_count = (int64_t)index_limit(&job->indices, job->bins.count),
                       .range = whole_range(&job->values, count),
                       .exported = job->format};
  bool atomics_suit = job->any_order && is_float(job->values.type) &&
                      (count <= DIRECT_ATOMICS || u.bin_count > 4 * count);
  // The whole range of doubles would leave room for few bins.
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
