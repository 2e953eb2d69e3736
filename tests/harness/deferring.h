// With SLUICE_TEST_DEFER=1, every call of a test runs in a chain of its own: after calls that give
// its arrays their counts, and before one that shows whether it has stopped the chain. The test
// then sees the status of sluice_wait. A file that makes its own chains defines DEFERS_BY_ITSELF.
#pragma once

#include <sluice/sluice.h>

// clang-format off
#define EACH_DEFERRABLE(X) \
  X(copy) X(fill) X(select) X(mark) X(compact) X(compact_columns) X(run_lengths) X(scan) X(sum) \
  X(dot) X(argmax) X(argmin) X(top_k) X(bottom_k) X(top_k_segments) X(bottom_k_segments) \
  X(quantile_segments) X(reduce_segments) X(sort) X(sort_columns) X(bin) X(bin_columns) X(search) \
  X(repeat) X(gather) X(gather_columns) X(scatter_add) X(scatter) X(reduce_runs) \
  X(scan_segments) X(segment_ids) X(iota)
// clang-format on

#define DECLARE_DEFERRED(name) __typeof__(sluice_##name) deferred_##name;
EACH_DEFERRABLE(DECLARE_DEFERRED)

bool defers_calls(void);

#ifndef DEFERS_BY_ITSELF
#define sluice_copy deferred_copy
#define sluice_fill deferred_fill
#define sluice_select deferred_select
#define sluice_mark deferred_mark
#define sluice_compact deferred_compact
#define sluice_compact_columns deferred_compact_columns
#define sluice_run_lengths deferred_run_lengths
#define sluice_scan deferred_scan
#define sluice_sum deferred_sum
#define sluice_dot deferred_dot
#define sluice_argmax deferred_argmax
#define sluice_argmin deferred_argmin
#define sluice_top_k deferred_top_k
#define sluice_bottom_k deferred_bottom_k
#define sluice_top_k_segments deferred_top_k_segments
#define sluice_bottom_k_segments deferred_bottom_k_segments
#define sluice_quantile_segments deferred_quantile_segments
#define sluice_reduce_segments deferred_reduce_segments
#define sluice_sort deferred_sort
#define sluice_sort_columns deferred_sort_columns
#define sluice_bin deferred_bin
#define sluice_bin_columns deferred_bin_columns
#define sluice_search deferred_search
#define sluice_repeat deferred_repeat
#define sluice_gather deferred_gather
#define sluice_gather_columns deferred_gather_columns
#define sluice_scatter_add deferred_scatter_add
#define sluice_scatter deferred_scatter
#define sluice_reduce_runs deferred_reduce_runs
#define sluice_scan_segments deferred_scan_segments
#define sluice_segment_ids deferred_segment_ids
#define sluice_iota deferred_iota
#endif
