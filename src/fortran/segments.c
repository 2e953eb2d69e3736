// The calls of sluice.f90 that work on segments.
#include "bridge.h"

#include <stdlib.h>

typedef struct {
  sluice_array items, offsets;
  shape segments;
  int32_t *zeros; // which the call frees
} segmented;

// The library has no rows of no items, so those are given to it as offsets, all equal.
static void describe_empty_rows(call *c, segmented *s) {
  s->zeros = calloc((size_t)s->segments.count + 1, sizeof *s->zeros);
  if (!s->zeros) refuse(c, SLUICE_NO_MEMORY, "out of host memory");
  s->offsets = sluice_host(s->zeros, s->segments.count + 1);
}

// With neither `offsets` nor `every`, the segments lie along the first dimension.
static segmented segments_of(call *c, argument in, argument offsets, argument every) {
  segmented s = {.offsets = offsets_of(c, offsets, every)};
  bool by_rows = !is_wanted(&s.offsets) && !s.offsets.is_every;
  s.items = by_rows ? first_dimension_as_rows(c, "in", in) : array_of(c, "in", in, READ);
  if (c->status != SLUICE_OK) return s;
  if (by_rows)
    s.segments = (shape){slice_size(in, 1), in->rank - 1, in->dim + 1};
  else if (s.offsets.is_every)
    s.segments.count = s.items.count ? (s.items.count - 1) / s.offsets.width + 1 : 0;
  else
    s.segments.count = max64(shape_of(offsets).count - 1, 0);
  s.offsets.base = 1; // of an overflow's position, with or without offsets
  if (by_rows && is_wanted(&s.items) && s.items.width == 0) describe_empty_rows(c, &s);
  return s;
}

static sluice_number get_empty(call *c, argument empty, argument out) {
  return is_logical(out) && is_present(empty) && is_logical(empty)
             ? sluice_i64(get_logical(c, "empty", empty))
             : get_number(c, "empty", empty);
}

ENTRY(void, reduce_segments, argument in, const sluice_reduction *reduction, argument out,
      argument offsets, argument empty, argument by_abs, argument nan_wins, CONTEXT_STAT_ERRMSG,
      argument every) {
  call c;
  begin_work(&c, "sluice_reduce_segments", context, NULL);
  UNWRAP(&c, in), UNWRAP(&c, out), UNWRAP(&c, offsets);
  unsigned ranking = get_ranking(&c, by_abs, nan_wins);
  sluice_number none = get_empty(&c, empty, out);
  segmented s = segments_of(&c, in, offsets, every);
  sluice_array results = array_of(&c, "out", out, WRITTEN);
  if (*reduction == SLUICE_MIN || *reduction == SLUICE_MAX)
    expect_same_type(&c, NAMED(out), NAMED(in));
  expect_results(&c, NAMED(out), in, s.segments);
  run(&c,
      sluice_reduce_segments(c.context, s.items, s.offsets, *reduction, ranking, none, results));
  free(s.zeros);
  finish(&c, stat, errmsg);
}

ENTRY(void, quantile_segments, argument in, argument fraction, argument out, argument offsets,
      argument every, argument empty, argument by_abs, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_quantile_segments", context, NULL);
  UNWRAP(&c, in), UNWRAP(&c, out), UNWRAP(&c, offsets);
  double part = get_number(&c, "fraction", fraction).f;
  unsigned ranking = get_ranking(&c, by_abs, NULL);
  sluice_number none = get_empty(&c, empty, out);
  segmented s = segments_of(&c, in, offsets, every);
  sluice_array results = array_of(&c, "out", out, WRITTEN);
  expect_same_type(&c, NAMED(out), NAMED(in));
  expect_results(&c, NAMED(out), in, s.segments);
  run(&c, sluice_quantile_segments(c.context, s.items, s.offsets, part, ranking, none, results));
  free(s.zeros);
  finish(&c, stat, errmsg);
}

// For a call with a result for each item, whose segments along the first dimension need no rows.
static sluice_array offsets_along(call *c, argument items, argument offsets, argument every) {
  sluice_array given = offsets_of(c, offsets, every);
  if (is_wanted(&given) || given.is_every) return given;
  return sluice_every(items->rank ? max64(extent_of(items, 0), 1) : 1);
}

ENTRY(void, scan_segments, argument in, const sluice_scan_kind *kind, argument out,
      argument offsets, argument every, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_scan_segments", context, NULL);
  UNWRAP(&c, in), UNWRAP(&c, out), UNWRAP(&c, offsets);
  sluice_array items = array_of(&c, "in", in, READ), starts = offsets_along(&c, in, offsets, every),
               sums = array_of(&c, "out", out, WRITTEN);
  expect_results(&c, NAMED(out), in, shape_of(in));
  run(&c, sluice_scan_segments(c.context, items, starts, *kind, sums));
  finish(&c, stat, errmsg);
}

ENTRY(void, segment_ids, argument out, argument offsets, argument every, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_segment_ids", context, NULL);
  UNWRAP(&c, out), UNWRAP(&c, offsets);
  sluice_array ids = array_of(&c, "out", out, WRITTEN),
               starts = offsets_along(&c, out, offsets, every);
  run(&c, sluice_segment_ids(c.context, starts, ids));
  finish(&c, stat, errmsg);
}

static void find_best_k(call *c, __typeof__(sluice_top_k_segments) *find, argument in, argument k,
                        argument values, argument indices, argument found, argument offsets,
                        argument every, unsigned ranking) {
  UNWRAP(c, in), UNWRAP(c, values), UNWRAP(c, indices), UNWRAP(c, found), UNWRAP(c, offsets);
  int64_t wanted = get_integer(c, "k", k);
  segmented s = segments_of(c, in, offsets, every);
  sluice_array out = array_of(c, "values", values, WRITTEN),
               positions = array_of(c, "indices", indices, WRITTEN),
               counts = array_of(c, "found", found, WRITTEN);
  expect_same_type(c, NAMED(values), NAMED(in));
  expect_k_rows(c, NAMED(values), wanted);
  expect_k_rows(c, NAMED(indices), wanted);
  expect_results(c, NAMED(found), in, s.segments);
  run(c, find(c->context, s.items, s.offsets, wanted, ranking, out, positions, counts));
  free(s.zeros);
}

ENTRY(void, top_k_segments, argument in, argument k, argument values, argument indices,
      argument found, argument offsets, argument every, argument by_abs, argument nan_wins,
      CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_top_k_segments", context, NULL);
  find_best_k(&c, sluice_top_k_segments, in, k, values, indices, found, offsets, every,
              get_ranking(&c, by_abs, nan_wins));
  finish(&c, stat, errmsg);
}

ENTRY(void, bottom_k_segments, argument in, argument k, argument values, argument indices,
      argument found, argument offsets, argument every, argument by_abs, argument nan_wins,
      CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_bottom_k_segments", context, NULL);
  find_best_k(&c, sluice_bottom_k_segments, in, k, values, indices, found, offsets, every,
              get_ranking(&c, by_abs, nan_wins));
  finish(&c, stat, errmsg);
}
