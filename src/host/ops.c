#include "host/ops.h"

static sluice_status host_scan(backend *host, const scan_job *job, scan_result *result) {
  return is_float(job->in.type) ? host_scan_floats(host, job, result)
                                : host_scan_integers(host, job, result);
}

// A repeat of one item.
static sluice_status host_fill(backend *host, const sluice_array *numbers, uint64_t bits) {
  uint64_t item;
  int64_t count = numbers->count;
  store_bits(&item, numbers->item_size, bits);
  repeat_job job = {sluice_numbers(&item, 1, numbers->type, SLUICE_HOST),
                    sluice_numbers(&count, 1, SLUICE_I64, SLUICE_HOST), .values = *numbers};
  return host_repeat(host, &job, &(int64_t){0});
}

const backend_ops PER_SET(host_ops) = {
    .copy = host_copy,
    .fill = host_fill,
    .select = host_select,
    .mark = host_mark,
    .scan = host_scan,
    .argmax = host_argmax,
    .repeat = host_repeat,
    .top_k = host_top_k,
    .sum = host_sum,
    .scatter_add = host_scatter_add,
    .reduce_segments = host_reduce_segments,
    .gather = host_gather,
    .sort = host_sort,
    .bin = host_bin,
    .search = host_search,
    .run_lengths = host_run_lengths,
    .shift = host_shift,
    .find_range = host_find_range,
    .sum_into_limbs = host_sum_into_limbs,
    .add_limbs = host_add_limbs,
};
