// The calls of sluice.f90 that move items. The others are in reductions.c and segments.c.
#include "bridge.h"

static sluice_array keys_of(call *c, named keys, argument skip_none) {
  bool skips = get_logical(c, "skip_none", skip_none);
  sluice_array array = array_of(c, keys.name, keys.array, READ);
  return skips ? sluice_skipping_none(array) : array;
}

// Those that a call reads may be as narrow as a mask, and the library would take one for them.
static sluice_array indices_of(call *c, argument indices, argument skip_none) {
  if (is_logical(indices))
    refuse(c, SLUICE_BAD_ARGUMENT,
           "`indices` is logical; pass integers, which sluice_compact makes of a mask");
  return keys_of(c, NAMED(indices), skip_none);
}

// ---- Memory ----

ENTRY(void, copy, argument from, argument to, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_copy", context, NULL);
  UNWRAP(&c, from), UNWRAP(&c, to);
  sluice_array source = array_of(&c, "from", from, READ), target = array_of(&c, "to", to, WRITTEN);
  expect_same_type(&c, NAMED(to), NAMED(from));
  expect_results(&c, NAMED(to), from, shape_of(from));
  run(&c, sluice_copy(c.context, source, target));
  finish(&c, stat, errmsg);
}

ENTRY(void, fill, argument value, argument out, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_fill", context, NULL);
  UNWRAP(&c, out);
  sluice_number number = is_logical(out) ? sluice_i64(get_logical(&c, "value", value))
                                         : get_number(&c, "value", value);
  sluice_array filled = array_of(&c, "out", out, WRITTEN);
  run(&c, sluice_fill(c.context, number, filled));
  finish(&c, stat, errmsg);
}

ENTRY(void, iota, argument out, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_iota", context, NULL);
  UNWRAP(&c, out);
  sluice_array numbered = array_of(&c, "out", out, WRITTEN);
  run(&c, sluice_iota(c.context, numbered));
  finish(&c, stat, errmsg);
}

// ---- Compaction ----

static sluice_test test_of(call *c, sluice_compare compare, argument threshold, argument by_abs) {
  sluice_test test = {.compare = compare, .threshold = get_number(c, "threshold", threshold)};
  test.by_abs = get_logical(c, "by_abs", by_abs);
  return test;
}

static void count_by_planes(call *c, const section *in, sluice_test test, argument kept) {
  want_integer(c, "kept", kept, COUNT, in->count);
  int64_t total = 0, count;
  for (int64_t i = 0, planes = count_planes(in); i < planes; i++, total += count)
    if (!run(c, sluice_select(c->context, plane_of(in, i), test, SLUICE_NONE, SLUICE_NONE, &count)))
      return;
  c->results->list.count = total;
}

ENTRY(void, select, argument in, const sluice_compare *compare, argument threshold, argument values,
      argument indices, argument kept, argument by_abs, const sluice_group *group,
      sluice_share *share, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_select", context, group);
  UNWRAP(&c, in), UNWRAP(&c, values), UNWRAP(&c, indices);
  sluice_test test = test_of(&c, *compare, threshold, by_abs);
  section planes;
  if (!values && !indices && !group && !share && is_planes(&c, "in", in, &planes)) {
    count_by_planes(&c, &planes, test, kept);
  } else {
    sluice_array items = array_of(&c, "in", in, READ),
                 out = array_of(&c, "values", values, WRITTEN),
                 positions = array_of(&c, "indices", indices, WRITTEN);
    expect_same_type(&c, NAMED(values), NAMED(in));
    want_integer(&c, "kept", kept, COUNT, items.count);
    want_share(&c, share);
    sluice_share *list = &c.results->list;
    run(&c, meet(&c) ? sluice_global_select(c.context, *c.group, items, test, out, positions, list)
                     : sluice_select(c.context, items, test, out, positions, &list->count));
  }
  finish(&c, stat, errmsg);
}

ENTRY(void, mark, argument in, const sluice_compare *compare, argument threshold, argument mask,
      argument kept, argument by_abs, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_mark", context, NULL);
  UNWRAP(&c, in), UNWRAP(&c, mask);
  sluice_test test = test_of(&c, *compare, threshold, by_abs);
  sluice_array items = array_of(&c, "in", in, READ), flags = array_of(&c, "mask", mask, WRITTEN);
  expect_results(&c, NAMED(mask), in, shape_of(in));
  want_integer(&c, "kept", kept, COUNT, items.count);
  run(&c, sluice_mark(c.context, items, test, flags, &c.results->list.count));
  finish(&c, stat, errmsg);
}

ENTRY(void, compact, argument in, argument mask, argument values, argument indices, argument kept,
      CONTEXT_STAT_ERRMSG, argument dimension) {
  call c;
  begin_work(&c, "sluice_compact", context, NULL);
  UNWRAP(&c, in), UNWRAP(&c, mask), UNWRAP(&c, values), UNWRAP(&c, indices);
  int64_t dim = get_dim(dimension);
  section planes;
  if (!in && !values && !indices && !dim && is_logical(mask) &&
      is_planes(&c, "mask", mask, &planes)) {
    count_by_planes(&c, &planes, sluice_if(SLUICE_NE, 0), kept);
  } else {
    sluice_array flags = array_of(&c, "mask", mask, READ),
                 items = in || values ? slices_of(&c, "in", in, dim, READ) : flags,
                 out = slices_of(&c, "values", values, dim, WRITTEN),
                 positions = array_of(&c, "indices", indices, WRITTEN);
    expect_one_each(&c, NAMED(mask), NAMED(in), dim, PASS_DIM);
    expect_same_items(&c, NAMED(values), NAMED(in), dim);
    want_integer(&c, "kept", kept, COUNT, flags.count);
    run(&c, sluice_compact(c.context, items, flags, out, positions, &c.results->list.count));
  }
  finish(&c, stat, errmsg);
}

ENTRY(void, run_lengths, argument in, argument values, argument counts, argument offsets,
      argument runs, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_run_lengths", context, NULL);
  UNWRAP(&c, in), UNWRAP(&c, values), UNWRAP(&c, counts), UNWRAP(&c, offsets);
  sluice_array items = array_of(&c, "in", in, READ), out = array_of(&c, "values", values, WRITTEN),
               lengths = array_of(&c, "counts", counts, WRITTEN),
               starts = array_of(&c, "offsets", offsets, WRITTEN);
  expect_same_type(&c, NAMED(values), NAMED(in));
  want_integer(&c, "runs", runs, COUNT, items.count);
  run(&c, sluice_run_lengths(c.context, items, out, lengths, starts, &c.results->list.count));
  finish(&c, stat, errmsg);
}

// ---- Many columns ----

typedef struct {
  prefix in, out;
  int64_t dim;
} column_pair;

_Static_assert(sizeof(column_pair) == 103 * sizeof(int64_t), "as sluice_column_pair in sluice.f90");

ENTRY(column_pair, column, argument in, argument out, argument dim) {
  return (column_pair){as_prefix(in), as_prefix(out ? out : in), get_dim(dim)};
}

// Its `out` is all zeros, unlike any prefix.
ENTRY(column_pair, key_only, argument in) { return (column_pair){.in = as_prefix(in)}; }

void list_columns(call *c, column_list *list, argument columns, movement how, named steering) {
  int64_t count = is_present(columns) ? columns->dim[0].extent : 0;
  if (count < 1 || count > SLUICE_MAX_COLUMNS)
    refuse(c, SLUICE_BAD_ARGUMENT, "`columns` is empty or too long; pass from 1 to %d",
           SLUICE_MAX_COLUMNS);
  list->count = c->status == SLUICE_OK ? (int)count : 0;
  for (int i = 0; i < list->count; i++) {
    const column_pair *pair = (void *)((char *)columns->base_addr + i * columns->dim[0].sm);
    c->column = i + 1;
    argument in = array_in(c, "in", &pair->in),
             out = pair->out.mark ? array_in(c, "out", &pair->out) : NULL;
    if (i == 0 && !steering.array && !pair->dim) steering = (named){"columns(1)%in", in};
    list->in[i] = items_of(c, "in", in, pair->dim, READ);
    list->out[i] = out ? items_of(c, "out", out, pair->dim, WRITTEN) : SLUICE_NONE;
    if (how != GATHERS) expect_one_each(c, steering, NAMED(in), pair->dim, PASS_DIM);
    expect_same_items(c, NAMED(out), NAMED(in), pair->dim);
    if (how == GATHERS && !pair->dim) expect_gathered(c, NAMED(out), steering.array);
    if (how == REORDERS && !pair->dim) expect_results(c, NAMED(out), in, shape_of(in));
  }
  c->column = 0;
  list->steering = steering.array;
}

ENTRY(void, compact_columns, argument columns, argument mask, argument indices, argument kept,
      CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_compact_columns", context, NULL);
  UNWRAP(&c, mask), UNWRAP(&c, indices);
  sluice_array flags = array_of(&c, "mask", mask, READ),
               positions = array_of(&c, "indices", indices, WRITTEN);
  column_list list;
  list_columns(&c, &list, columns, COMPACTS, NAMED(mask));
  want_integer(&c, "kept", kept, COUNT, flags.count);
  run(&c, sluice_compact_columns(c.context, list.count, list.in, flags, list.out, positions,
                                 &c.results->list.count));
  finish(&c, stat, errmsg);
}

ENTRY(void, gather_columns, argument columns, argument indices, CONTEXT_STAT_ERRMSG,
      argument skip_none) {
  call c;
  begin_work(&c, "sluice_gather_columns", context, NULL);
  UNWRAP(&c, indices);
  sluice_array positions = indices_of(&c, indices, skip_none);
  column_list list;
  list_columns(&c, &list, columns, GATHERS, NAMED(indices));
  run(&c, sluice_gather_columns(c.context, list.count, list.in, positions, list.out));
  finish(&c, stat, errmsg);
}

ENTRY(void, reduce_runs, argument columns, argument in, const sluice_reduction *reduction,
      argument out, argument runs, argument by_abs, argument nan_wins, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_reduce_runs", context, NULL);
  UNWRAP(&c, in), UNWRAP(&c, out);
  sluice_reduction how = reduction ? *reduction : SLUICE_SUM;
  unsigned ranking = get_ranking(&c, by_abs, nan_wins);
  column_list keys;
  list_columns(&c, &keys, columns, COMPACTS, (named){0});
  sluice_array items = array_of(&c, "in", in, READ), results = array_of(&c, "out", out, WRITTEN);
  if (how == SLUICE_MIN || how == SLUICE_MAX) expect_same_type(&c, NAMED(out), NAMED(in));
  want_integer(&c, "runs", runs, COUNT, keys.count ? keys.in[0].count : 0);
  run(&c, sluice_reduce_runs(c.context, keys.count, keys.in, items, how, ranking, keys.out, results,
                             &c.results->list.count));
  finish(&c, stat, errmsg);
}

// ---- Ordering ----

ENTRY(void, sort, argument keys, argument sorted_keys, argument permutation, argument values,
      argument sorted_values, argument descending, CONTEXT_STAT_ERRMSG, argument dimension) {
  call c;
  begin_work(&c, "sluice_sort", context, NULL);
  UNWRAP(&c, keys), UNWRAP(&c, sorted_keys), UNWRAP(&c, permutation), UNWRAP(&c, values),
      UNWRAP(&c, sorted_values);
  sluice_direction direction =
      get_logical(&c, "descending", descending) ? SLUICE_DESCENDING : SLUICE_ASCENDING;
  int64_t dim = get_dim(dimension);
  sluice_array in = array_of(&c, "keys", keys, READ),
               items = slices_of(&c, "values", values, dim, READ),
               out = array_of(&c, "sorted_keys", sorted_keys, WRITTEN),
               out_items = slices_of(&c, "sorted_values", sorted_values, dim, WRITTEN),
               order = array_of(&c, "permutation", permutation, WRITTEN);
  expect_one_each(&c, NAMED(keys), NAMED(values), dim, PASS_DIM);
  expect_same_items(&c, NAMED(sorted_values), NAMED(values), dim);
  if (values && !dim) expect_results(&c, NAMED(sorted_values), values, shape_of(values));
  expect_same_type(&c, NAMED(sorted_keys), NAMED(keys));
  expect_results(&c, NAMED(sorted_keys), keys, shape_of(keys));
  expect_results(&c, NAMED(permutation), keys, shape_of(keys));
  run(&c, sluice_sort(c.context, in, items, direction, out, out_items, order));
  finish(&c, stat, errmsg);
}

void get_directions(call *c, argument descending, int64_t keys, sluice_direction *directions) {
  bool is_list = is_present(descending) && descending->rank > 0;
  bool for_all = !is_list && get_logical(c, "descending", descending);
  if (is_list && (descending->rank > 1 || extent_of(descending, 0) != keys ||
                  !is_of(descending, CFI_type_Logical)))
    refuse(
        c, SLUICE_BAD_ARGUMENT,
        "`descending` has the wrong type or shape; pass a logical, or one for each of the `keys`");
  for (int i = 0; i < keys && i < SLUICE_MAX_COLUMNS && c->status == SLUICE_OK; i++) {
    bool descends = is_list ? load_bits((char *)descending->base_addr + i * descending->dim[0].sm,
                                        (int64_t)descending->elem_len) != 0
                            : for_all;
    directions[i] = descends ? SLUICE_DESCENDING : SLUICE_ASCENDING;
  }
}

ENTRY(void, sort_columns, argument columns, argument keys, argument descending, argument offsets,
      argument every, argument permutation, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_sort_columns", context, NULL);
  UNWRAP(&c, offsets), UNWRAP(&c, permutation);
  int key_count = is_present(keys) ? get_int(&c, "keys", keys) : 1;
  sluice_direction directions[SLUICE_MAX_COLUMNS] = {0};
  get_directions(&c, descending, key_count, directions);
  column_list list;
  list_columns(&c, &list, columns, REORDERS, (named){0});
  sluice_array starts = offsets_of(&c, offsets, every),
               order = array_of(&c, "permutation", permutation, WRITTEN);
  if (list.steering) expect_results(&c, NAMED(permutation), list.steering, shape_of(list.steering));
  run(&c, sluice_sort_columns(c.context, key_count, list.count, list.in, directions, starts,
                              list.out, order));
  finish(&c, stat, errmsg);
}

ENTRY(void, bin, argument keys, argument offsets, argument permutation, CONTEXT_STAT_ERRMSG,
      argument skip_none) {
  call c;
  begin_work(&c, "sluice_bin", context, NULL);
  UNWRAP(&c, keys), UNWRAP(&c, offsets), UNWRAP(&c, permutation);
  sluice_array in = keys_of(&c, NAMED(keys), skip_none),
               starts = array_of(&c, "offsets", offsets, WRITTEN),
               order = array_of(&c, "permutation", permutation, WRITTEN);
  expect_results(&c, NAMED(permutation), keys, shape_of(keys));
  run(&c, sluice_bin(c.context, in, starts, order));
  finish(&c, stat, errmsg);
}

ENTRY(void, bin_columns, argument columns, argument keys, argument offsets, argument permutation,
      argument kept, argument skip_none, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_bin_columns", context, NULL);
  UNWRAP(&c, keys), UNWRAP(&c, offsets), UNWRAP(&c, permutation);
  sluice_array by = keys_of(&c, NAMED(keys), skip_none),
               starts = array_of(&c, "offsets", offsets, WRITTEN),
               order = array_of(&c, "permutation", permutation, WRITTEN);
  column_list list;
  list_columns(&c, &list, columns, REORDERS, NAMED(keys));
  expect_results(&c, NAMED(permutation), keys, shape_of(keys));
  want_integer(&c, "kept", kept, COUNT, by.count);
  run(&c, sluice_bin_columns(c.context, by, list.count, list.in, list.out, starts, order,
                             &c.results->list.count));
  finish(&c, stat, errmsg);
}

ENTRY(void, search, argument sorted, argument queries, const sluice_side *side, argument positions,
      CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_search", context, NULL);
  UNWRAP(&c, sorted), UNWRAP(&c, queries), UNWRAP(&c, positions);
  sluice_array table = array_of(&c, "sorted", sorted, READ),
               sought = array_of(&c, "queries", queries, READ),
               out = array_of(&c, "positions", positions, WRITTEN);
  expect_results(&c, NAMED(positions), queries, shape_of(queries));
  run(&c, sluice_search(c.context, table, sought, *side, out));
  finish(&c, stat, errmsg);
}

// ---- Expansion and scattering ----

ENTRY(void, repeat, argument in, argument counts, argument values, argument sources, argument ranks,
      argument total, const sluice_group *group, sluice_share *share, CONTEXT_STAT_ERRMSG,
      argument dimension) {
  call c;
  begin_work(&c, "sluice_repeat", context, group);
  UNWRAP(&c, in), UNWRAP(&c, counts), UNWRAP(&c, values), UNWRAP(&c, sources), UNWRAP(&c, ranks);
  int64_t dim = get_dim(dimension);
  sluice_array items = slices_of(&c, "in", in, dim, READ),
               times = array_of(&c, "counts", counts, READ),
               out = slices_of(&c, "values", values, dim, WRITTEN),
               origins = array_of(&c, "sources", sources, WRITTEN),
               copies = array_of(&c, "ranks", ranks, WRITTEN);
  expect_one_each(&c, NAMED(counts), NAMED(in), dim, PASS_DIM);
  expect_same_items(&c, NAMED(values), NAMED(in), dim);
  want_integer(&c, "total", total, COUNT, 0);
  // A total beyond the room of an output fails in the library.
  const sluice_array *output = is_wanted(&out) ? &out : is_wanted(&origins) ? &origins : &copies;
  limit_results(&c, is_wanted(output) ? output->count : INT64_MAX);
  want_share(&c, share);
  sluice_share *list = &c.results->list;
  run(&c, meet(&c)
              ? sluice_global_repeat(c.context, *c.group, items, times, out, origins, copies, list)
              : sluice_repeat(c.context, items, times, out, origins, copies, &list->count));
  finish(&c, stat, errmsg);
}

ENTRY(void, gather, argument in, argument indices, argument out, CONTEXT_STAT_ERRMSG,
      argument dimension, argument skip_none) {
  call c;
  begin_work(&c, "sluice_gather", context, NULL);
  UNWRAP(&c, in), UNWRAP(&c, indices), UNWRAP(&c, out);
  int64_t dim = get_dim(dimension);
  sluice_array items = slices_of(&c, "in", in, dim, READ),
               positions = indices_of(&c, indices, skip_none),
               gathered = slices_of(&c, "out", out, dim, WRITTEN);
  expect_same_items(&c, NAMED(out), NAMED(in), dim);
  if (!dim) expect_gathered(&c, NAMED(out), indices);
  run(&c, sluice_gather(c.context, items, positions, gathered));
  finish(&c, stat, errmsg);
}

ENTRY(void, scatter, argument values, argument indices, argument out,
      const sluice_collision *collision, argument skip_none, argument dimension,
      CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_scatter", context, NULL);
  UNWRAP(&c, values), UNWRAP(&c, indices), UNWRAP(&c, out);
  int64_t dim = get_dim(dimension);
  sluice_array items = slices_of(&c, "values", values, dim, READ),
               positions = indices_of(&c, indices, skip_none),
               scattered = slices_of(&c, "out", out, dim, WRITTEN);
  expect_one_each(&c, NAMED(indices), NAMED(values), dim, PASS_DIM);
  expect_same_items(&c, NAMED(out), NAMED(values), dim);
  run(&c, sluice_scatter(c.context, items, positions, collision ? *collision : SLUICE_KEEP_LAST,
                         scattered));
  finish(&c, stat, errmsg);
}

ENTRY(void, scatter_add, argument values, argument indices, argument bins, argument any_order,
      const sluice_group *group, CONTEXT_STAT_ERRMSG, argument skip_none) {
  call c;
  begin_work(&c, "sluice_scatter_add", context, group);
  UNWRAP(&c, values), UNWRAP(&c, indices), UNWRAP(&c, bins);
  sluice_summation summation =
      get_logical(&c, "any_order", any_order) ? SLUICE_ANY_ORDER : SLUICE_REPRODUCIBLE;
  sluice_array items = array_of(&c, "values", values, READ),
               positions = indices_of(&c, indices, skip_none),
               sums = array_of(&c, "bins", bins, WRITTEN);
  expect_one_each(&c, NAMED(indices), NAMED(values), 0, CALL_ON_SECTIONS);
  run(&c, meet(&c) ? sluice_global_scatter_add(c.context, *c.group, items, positions, sums)
                   : sluice_scatter_add(c.context, items, positions, summation, sums));
  finish(&c, stat, errmsg);
}
