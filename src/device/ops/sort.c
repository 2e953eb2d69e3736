// Sort.
#include "device/blocks/rank_sort.h"
#include "device/blocks/sample_sort.h"

INLINE void rank_keys(sluice_team *team, rank_arguments a, rank_shared *shared, int size) {
  rank_share(a, shared, this_team(), grid_teams(), size);
}
KERNEL_FOR_EACH_SIZE(rank_kernels, rank_keys, rank_arguments, rank_shared, STREAMING_TEAMS_PER_SM)

void sort_by_plan(gpu *g, const radix_plan *plan, sluice_array sorted_keys, payload load) {
  int64_t count = plan->keys.count;
  if (count > RANKED_SORT_ITEMS) {
    radix_sort(g, plan, sorted_keys, load);
    return;
  }
  int size = (int)plan->keys.item_size;
  rank_arguments a = {.keys = view_of(plan->keys),
                      .sorted_keys = view_of(sorted_keys),
                      .payload = view_of(load.from),
                      .sorted_payload = view_of(load.to),
                      .order = line_ranking_of(plan->order, size),
                      .flip = plan->descending ? UINT64_MAX : 0,
                      .highest = plan->highest,
                      .skips_none = plan->keys.skips_none,
                      .count = count_of(&plan->keys),
                      .key_room = (int)min64(sorted_keys.count, count),
                      .payload_room = (int)min64(load.to.count, count)};
  rank_kernels(size)(g, teams_for(g, ceil_div(count, TEAM_KEYS), STREAMING_TEAMS_PER_SM), &a);
}

static sluice_array copy_of(gpu *g, sluice_array array) {
  sluice_array copy = take_like(g, array, array.count);
  gpu_copy(&g->base.base, &array, 0, &copy, 0, array.count);
  return copy;
}

// A table's leading keys mostly have few digits, and a stall would repeat the sorts by all later
// keys. So narrow ones go straight to radix passes.
static bool suits_sample_sort(const sort_job *job, payload load) {
  const sluice_array *keys = &job->keys;
  int64_t most = keys->item_size == 8 || (load.to.count && !job->is_leading_key)
                     ? MOST_ORDERED
                     : NARROW_SORT_ITEMS;
  return keys->item_size >= 4 && keys->count * keys->item_size > UNSAMPLED_SORT_BYTES &&
         keys->count <= most;
}

void gpu_sort(gpu *g, const sort_job *job, result *r) {
  enum { HAS_FEW_DIGITS }; // as the sample of a stalled attempt has shown
  if (r->ending == STALLED) *r = (result){.notes[HAS_FEW_DIGITS] = true};
  bool moves_values = is_wanted(&job->sorted_values);
  payload load = carries_values(job) ? (payload){job->values, job->sorted_values}
                                     : (payload){.to = job->permutation};
  if (moves_values && !is_wanted(&load.to))
    load.to = take_indices(g, job->sorted_values.count, job->keys.count - 1);

  radix_plan plan = plan_sort(job->keys, job->order);
  if (job->segments.count || (!r->notes[HAS_FEW_DIGITS] && suits_sample_sort(job, load))) {
    sample_sort(g, &job->keys, job->order, job->segments, job->sorted_keys, load);
  } else {
    // A lone launch could not write what it reads. Radix passes over wider keys can be made two.
    plan.in_place = job->keys.data == job->sorted_keys.data ||
                    (load.from.data && load.from.data == load.to.data);
    if (plan.in_place && (job->keys.item_size == 1 || job->keys.count <= RANKED_SORT_ITEMS)) {
      plan.keys = copy_of(g, job->keys), plan.in_place = false;
      if (load.from.data) load.from = copy_of(g, load.from);
    }
    sort_by_plan(g, &plan, job->sorted_keys, load);
  }
  if (!moves_values || carries_values(job)) return;
  load.to.pending = job->keys.pending;
  gpu_gather(g, &(gather_job){job->values, load.to, .out = job->sorted_values}, r);
}
