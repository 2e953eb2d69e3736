// Every call as a function of its arrays, and what it asks of each.
#pragma once

#include "harness/harness.h"

enum { MOST_ARRAYS = 7, N = 8 };

#define POSITIVE sluice_if(SLUICE_GT, 0)

static sluice_status call_copy(const sluice_array *a) { return sluice_copy(context, a[0], a[1]); }
static sluice_status call_fill(const sluice_array *a) {
  return sluice_fill(context, sluice_i64(1), a[0]);
}
static sluice_status call_select(const sluice_array *a) {
  return sluice_select(context, a[0], POSITIVE, a[1], a[2], NULL);
}
static sluice_status call_mark(const sluice_array *a) {
  return sluice_mark(context, a[0], POSITIVE, a[1], NULL);
}
static sluice_status call_compact(const sluice_array *a) {
  return sluice_compact(context, a[0], a[1], a[2], a[3], NULL);
}
static sluice_status call_scan(const sluice_array *a) {
  return sluice_scan(context, a[0], SLUICE_INCLUSIVE, a[1], NULL);
}
static sluice_status call_argmax(const sluice_array *a) {
  return sluice_argmax(context, a[0], 0, &(sluice_best){0});
}
static sluice_status call_argmin(const sluice_array *a) {
  return sluice_argmin(context, a[0], 0, &(sluice_best){0});
}
static sluice_status call_repeat(const sluice_array *a) {
  return sluice_repeat(context, a[0], a[1], a[2], a[3], a[4], NULL);
}
static sluice_status call_top_k(const sluice_array *a) {
  return sluice_top_k(context, a[0], 3, 0, a[1], a[2], NULL);
}
static sluice_status call_bottom_k(const sluice_array *a) {
  return sluice_bottom_k(context, a[0], 3, 0, a[1], a[2], NULL);
}
static sluice_status call_top_k_segments(const sluice_array *a) {
  return sluice_top_k_segments(context, a[0], a[1], 1, 0, a[2], a[3], a[4]);
}
static sluice_status call_bottom_k_segments(const sluice_array *a) {
  return sluice_bottom_k_segments(context, a[0], a[1], 1, 0, a[2], a[3], a[4]);
}
static sluice_status quantile(const sluice_array *a, double fraction, unsigned ranking) {
  return sluice_quantile_segments(context, a[0], a[1], fraction, ranking, sluice_i64(0), a[2]);
}
static sluice_status call_median(const sluice_array *a) { return quantile(a, 0.5, 0); }
static sluice_status call_sum(const sluice_array *a) {
  return sluice_sum(context, a[0], &(sluice_number){0});
}
static sluice_status call_scatter_add(const sluice_array *a) {
  return sluice_scatter_add(context, a[0], a[1], SLUICE_REPRODUCIBLE, a[2]);
}
static sluice_status reduce(const sluice_array *a, sluice_reduction reduction, unsigned ranking) {
  return sluice_reduce_segments(context, a[0], a[1], reduction, ranking, sluice_i64(0), a[2]);
}
static sluice_status call_segment_sum(const sluice_array *a) { return reduce(a, SLUICE_SUM, 0); }
static sluice_status call_segment_min(const sluice_array *a) { return reduce(a, SLUICE_MIN, 0); }
static sluice_status call_segment_argmax(const sluice_array *a) {
  return reduce(a, SLUICE_ARGMAX, 0);
}
static sluice_status call_gather(const sluice_array *a) {
  return sluice_gather(context, a[0], a[1], a[2]);
}
static sluice_status call_gather_columns(const sluice_array *a) {
  return sluice_gather_columns(context, 2, &a[0], a[2], &a[3]);
}
static sluice_status call_compact_columns(const sluice_array *a) {
  return sluice_compact_columns(context, 2, &a[0], a[2], &a[3], a[5], NULL);
}
static sluice_status call_sort(const sluice_array *a) {
  return sluice_sort(context, a[0], a[1], SLUICE_ASCENDING, a[2], a[3], a[4]);
}
static sluice_status call_bin(const sluice_array *a) {
  return sluice_bin(context, a[0], a[1], a[2]);
}
static sluice_status call_sort_columns(const sluice_array *a) {
  return sluice_sort_columns(context, 2, 2, &a[0], NULL, a[2], &a[3], a[5]);
}
static sluice_status call_bin_columns(const sluice_array *a) {
  return sluice_bin_columns(context, a[0], 2, &a[1], &a[3], a[5], a[6], NULL);
}
static sluice_status call_search(const sluice_array *a) {
  return sluice_search(context, a[0], a[1], SLUICE_LEFT, a[2]);
}
static sluice_status call_run_lengths(const sluice_array *a) {
  return sluice_run_lengths(context, a[0], a[1], a[2], a[3], NULL);
}

static sluice_status call_scatter(const sluice_array *a) {
  return sluice_scatter(context, a[0], a[1], SLUICE_KEEP_LAST, a[2]);
}
static sluice_status call_scatter_min(const sluice_array *a) {
  return sluice_scatter(context, a[0], a[1], SLUICE_KEEP_MIN, a[2]);
}
static sluice_status call_reduce_runs(const sluice_array *a) {
  return sluice_reduce_runs(context, 2, &a[0], a[2], SLUICE_SUM, 0, &a[3], a[5], NULL);
}
static sluice_status call_scan_segments(const sluice_array *a) {
  return sluice_scan_segments(context, a[0], a[1], SLUICE_INCLUSIVE, a[2]);
}
static sluice_status call_segment_ids(const sluice_array *a) {
  return sluice_segment_ids(context, a[0], a[1]);
}
static sluice_status call_iota(const sluice_array *a) { return sluice_iota(context, a[0]); }

// What a call asks of an array, and so the ways in which the array can be wrong.
enum {
  REQUIRED = 1,
  OUTPUT = 2,
  NUMBERS = 4,
  INTEGERS = 8 | NUMBERS,
  INDICES = 16 | INTEGERS,
  SAME_TYPE = 32,
  SAME_COUNT = 64,
  OFFSETS = 128 | INDICES,
  MAY_BE_EVERY = 256,
  MAY_SKIP_NONE = 512,
};

typedef struct {
  const char *name;
  sluice_status (*call)(const sluice_array *);
  struct {
    const char *name;
    unsigned rules;
  } arrays[MOST_ARRAYS + 1];
} signature;

// Each succeeds when every array is N ones of type i32.
static const signature signatures[] = {
    {"sluice_copy", call_copy, {{"`from`", REQUIRED}, {"`to`", REQUIRED | OUTPUT | SAME_TYPE}}},
    {"sluice_fill", call_fill, {{"`out`", REQUIRED | NUMBERS}}},
    {"sluice_select",
     call_select,
     {{"`in`", REQUIRED | NUMBERS},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES}}},
    {"sluice_mark", call_mark, {{"`in`", REQUIRED | NUMBERS}, {"`flags`", OUTPUT | INTEGERS}}},
    {"sluice_compact",
     call_compact,
     {{"`in`", REQUIRED},
      {"`flags`", REQUIRED | INTEGERS | SAME_COUNT},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES}}},
    {"sluice_scan",
     call_scan,
     {{"`in`", REQUIRED | INTEGERS}, {"`out`", REQUIRED | OUTPUT | INTEGERS}}},
    {"sluice_argmax", call_argmax, {{"`in`", REQUIRED | NUMBERS}}},
    {"sluice_argmin", call_argmin, {{"`in`", REQUIRED | NUMBERS}}},
    {"sluice_repeat",
     call_repeat,
     {{"`in`", REQUIRED},
      {"`counts`", REQUIRED | INDICES | SAME_COUNT},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`sources`", OUTPUT | INDICES},
      {"`ranks`", OUTPUT | INDICES}}},
    {"sluice_top_k",
     call_top_k,
     {{"`in`", REQUIRED | NUMBERS},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES}}},
    {"sluice_bottom_k",
     call_bottom_k,
     {{"`in`", REQUIRED | NUMBERS},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES}}},
    {"sluice_top_k_segments",
     call_top_k_segments,
     {{"`in`", REQUIRED | NUMBERS},
      {"`offsets`", REQUIRED | OFFSETS | MAY_BE_EVERY},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES},
      {"`found`", OUTPUT | INDICES}}},
    {"sluice_bottom_k_segments",
     call_bottom_k_segments,
     {{"`in`", REQUIRED | NUMBERS},
      {"`offsets`", REQUIRED | OFFSETS | MAY_BE_EVERY},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES},
      {"`found`", OUTPUT | INDICES}}},
    {"sluice_quantile_segments",
     call_median,
     {{"`in`", REQUIRED | NUMBERS},
      {"`offsets`", REQUIRED | OFFSETS | MAY_BE_EVERY},
      {"`out`", REQUIRED | OUTPUT | SAME_TYPE}}},
    {"sluice_sum", call_sum, {{"`in`", REQUIRED | NUMBERS}}},
    {"sluice_scatter_add",
     call_scatter_add,
     {{"`values`", INTEGERS | SAME_COUNT},
      {"`indices`", REQUIRED | INTEGERS | MAY_SKIP_NONE},
      {"`bins`", REQUIRED | OUTPUT | INTEGERS}}},
    {"sluice_reduce_segments",
     call_segment_sum,
     {{"`in`", REQUIRED | NUMBERS},
      {"`offsets`", REQUIRED | OFFSETS | MAY_BE_EVERY},
      {"`out`", REQUIRED | OUTPUT | INTEGERS}}},
    {"sluice_reduce_segments",
     call_segment_min,
     {{"`in`", REQUIRED | NUMBERS},
      {"`offsets`", REQUIRED | OFFSETS | MAY_BE_EVERY},
      {"`out`", REQUIRED | OUTPUT | SAME_TYPE}}},
    {"sluice_reduce_segments",
     call_segment_argmax,
     {{"`in`", REQUIRED | NUMBERS},
      {"`offsets`", REQUIRED | OFFSETS | MAY_BE_EVERY},
      {"`out`", REQUIRED | OUTPUT | INDICES}}},
    {"sluice_gather",
     call_gather,
     {{"`in`", REQUIRED},
      {"`indices`", REQUIRED | INTEGERS | MAY_SKIP_NONE},
      {"`out`", REQUIRED | OUTPUT | SAME_TYPE}}},
    {"sluice_gather_columns",
     call_gather_columns,
     {{"`in[0]`", REQUIRED},
      {"`in[1]`", REQUIRED | SAME_COUNT},
      {"`indices`", REQUIRED | INTEGERS | MAY_SKIP_NONE},
      {"`out[0]`", REQUIRED | OUTPUT | SAME_TYPE},
      {"`out[1]`", REQUIRED | OUTPUT | SAME_TYPE}}},
    {"sluice_compact_columns",
     call_compact_columns,
     {{"`in[0]`", REQUIRED},
      {"`in[1]`", REQUIRED | SAME_COUNT},
      {"`flags`", REQUIRED | INTEGERS | SAME_COUNT},
      {"`values[0]`", REQUIRED | OUTPUT | SAME_TYPE},
      {"`values[1]`", REQUIRED | OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES}}},
    {"sluice_sort",
     call_sort,
     {{"`keys`", REQUIRED | NUMBERS},
      {"`values`", REQUIRED | SAME_COUNT},
      {"`sorted_keys`", OUTPUT | SAME_TYPE},
      {"`sorted_values`", OUTPUT | SAME_TYPE},
      {"`permutation`", OUTPUT | INDICES}}},
    {"sluice_bin",
     call_bin,
     {{"`keys`", REQUIRED | INTEGERS | MAY_SKIP_NONE},
      {"`offsets`", REQUIRED | OUTPUT | OFFSETS},
      {"`permutation`", OUTPUT | INDICES}}},
    {"sluice_sort_columns",
     call_sort_columns,
     {{"`in[0]`", REQUIRED | NUMBERS},
      {"`in[1]`", REQUIRED | NUMBERS | SAME_COUNT},
      {"`offsets`", OFFSETS | MAY_BE_EVERY},
      {"`out[0]`", OUTPUT | SAME_TYPE},
      {"`out[1]`", OUTPUT | SAME_TYPE},
      {"`permutation`", OUTPUT | INDICES}}},
    {"sluice_bin_columns",
     call_bin_columns,
     {{"`keys`", REQUIRED | INTEGERS | SAME_COUNT | MAY_SKIP_NONE},
      {"`in[0]`", REQUIRED},
      {"`in[1]`", REQUIRED | SAME_COUNT},
      {"`out[0]`", REQUIRED | OUTPUT | SAME_TYPE},
      {"`out[1]`", REQUIRED | OUTPUT | SAME_TYPE},
      {"`offsets`", REQUIRED | OUTPUT | OFFSETS},
      {"`permutation`", OUTPUT | INDICES}}},
    {"sluice_search",
     call_search,
     {{"`sorted`", REQUIRED | NUMBERS},
      {"`queries`", REQUIRED | NUMBERS | SAME_TYPE},
      {"`positions`", REQUIRED | OUTPUT | INDICES}}},
    {"sluice_run_lengths",
     call_run_lengths,
     {{"`in`", REQUIRED | NUMBERS},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`counts`", OUTPUT | INDICES},
      {"`offsets`", OUTPUT | OFFSETS}}},
    {"sluice_scatter",
     call_scatter,
     {{"`values`", REQUIRED | SAME_COUNT},
      {"`indices`", REQUIRED | INTEGERS | MAY_SKIP_NONE},
      {"`out`", REQUIRED | OUTPUT | SAME_TYPE}}},
    {"sluice_scatter",
     call_scatter_min,
     {{"`values`", REQUIRED | NUMBERS | SAME_COUNT},
      {"`indices`", REQUIRED | INTEGERS | MAY_SKIP_NONE},
      {"`out`", REQUIRED | NUMBERS | OUTPUT | SAME_TYPE}}},
    {"sluice_reduce_runs",
     call_reduce_runs,
     {{"`keys[0]`", REQUIRED | NUMBERS},
      {"`keys[1]`", REQUIRED | NUMBERS | SAME_COUNT},
      {"`in`", REQUIRED | INTEGERS | SAME_COUNT},
      {"`run_keys[0]`", OUTPUT | SAME_TYPE},
      {"`run_keys[1]`", OUTPUT | SAME_TYPE},
      {"`out`", OUTPUT | INTEGERS}}},
    {"sluice_scan_segments",
     call_scan_segments,
     {{"`in`", REQUIRED | INTEGERS},
      {"`offsets`", REQUIRED | OFFSETS | MAY_BE_EVERY},
      {"`out`", REQUIRED | OUTPUT | INTEGERS}}},
    {"sluice_segment_ids",
     call_segment_ids,
     {{"`offsets`", REQUIRED | OFFSETS | MAY_BE_EVERY}, {"`out`", REQUIRED | OUTPUT | INDICES}}},
    {"sluice_iota", call_iota, {{"`out`", REQUIRED | INDICES}}},
};
