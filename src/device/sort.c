// Sort and bin.
#include "device/radix.h"

sluice_status gpu_sort(backend *b, const sort_job *job) {
  gpu *g = gpu_of(b);
  // One word can travel with each key. Anything more is gathered through the permutation.
  bool moves_values = is_wanted(&job->sorted_values);
  bool carries_values = moves_values && !is_wanted(&job->permutation) &&
                        common_word(&job->values, &job->sorted_values) == job->values.item_size;
  cargo load =
      carries_values ? (cargo){job->values, job->sorted_values} : (cargo){.to = job->permutation};
  if (moves_values && !is_wanted(&load.to)) {
    load.to = index_array(job->sorted_values.count, job->keys.count - 1);
    if (!reserve_arrays(g, LISTS, (sluice_array *[]){&load.to}, 1)) return SLUICE_NO_MEMORY;
  }

  radix_plan plan = plan_sort(job->keys, job->order);
  if (job->keys.count <= RANKED_SORT_ITEMS) {
    rank_sort(g, &plan, job->sorted_keys, load, false);
  } else {
    TRY(radix_survey(g, &plan));
    TRY(radix_sort(g, &plan, job->sorted_keys, load));
  }
  if (!moves_values || carries_values) return SLUICE_OK;
  return gpu_gather(b, &(gather_job){job->values, load.to, job->sorted_values});
}

sluice_status gpu_bin(backend *b, const bin_job *job) {
  gpu *g = gpu_of(b);
  sluice_array sorted = array_like(job->keys, job->keys.count);
  if (sorted.count > 0) {
    radix_plan plan = plan_index_sort(job->keys, job->offsets.count - 1);
    if (!reserve_arrays(g, LISTS, (sluice_array *[]){&sorted}, 1)) return SLUICE_NO_MEMORY;
    TRY(radix_survey(g, &plan));
    TRY(radix_sort(g, &plan, sorted,
                   (cargo){.to = job->permutation.count ? job->permutation : SLUICE_NONE}));
  }
  find_bounds(g, &sorted, 0, &job->offsets);
  return SLUICE_OK;
}
