// The calls of sluice.f90 that add or rank items.
#include "bridge.h"

#include <math.h>
#include <stdlib.h>

// ---- Sums ----

static sluice_status sum_of(call *c, sluice_array items, sluice_number *sum) {
  return c->group ? sluice_global_sum(c->context, *c->group, items, sum)
                  : sluice_sum(c->context, items, sum);
}

static int128 largest_sum(const sluice_array *items) {
  if (!is_integer(items->type)) return 0;
  return (int128)items->count << (items->is_bool ? 0 : 8 * items->item_size - 1);
}

ENTRY(void, sum, argument in, argument total, const sluice_group *group, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_sum", context, group);
  UNWRAP(&c, in);
  sluice_array items = array_of(&c, "in", in, READ);
  want_number(&c, "total", total, TOTAL, items.type);
  limit_results(&c, largest_sum(&items));
  meet(&c);
  run(&c, sum_of(&c, items, &c.results->total));
  finish(&c, stat, errmsg);
}

ENTRY(void, dot, argument x, argument y, argument total, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_dot", context, NULL);
  UNWRAP(&c, x), UNWRAP(&c, y);
  sluice_array items = array_of(&c, "x", x, READ), factors = array_of(&c, "y", y, READ);
  want_number(&c, "total", total, TOTAL, items.type);
  run(&c, sluice_dot(c.context, items, factors, &c.results->total));
  finish(&c, stat, errmsg);
}

// The library checks that a total fits 64 bits, and that an inclusive one fits the sums' type.
static bool may_overflow(argument total, sluice_scan_kind kind, const sluice_array *sums) {
  return is_present(total) && is_integer(type_of(total)) &&
         (int64_t)total->elem_len < (kind == SLUICE_INCLUSIVE ? sums->item_size : 8);
}

ENTRY(void, scan, argument in, const sluice_scan_kind *kind, argument out, argument total,
      const sluice_group *group, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_scan", context, group);
  UNWRAP(&c, in), UNWRAP(&c, out);
  sluice_array items = array_of(&c, "in", in, READ), sums = array_of(&c, "out", out, WRITTEN);
  expect_results(&c, NAMED(out), in,
                 *kind == SLUICE_OFFSETS ? (shape){.count = items.count + 1} : shape_of(in));
  sums.base = is_integer(sums.type); // real offsets are distances, which start at 0
  want_number(&c, "total", total, TOTAL, sums.type);
  sluice_number sum, *wanted = is_present(total) ? &c.results->total : NULL;
  bool is_narrow = may_overflow(total, *kind, &sums);

  // Once a scan in place has run, it is too late to fail on any rank's total.
  if (both_hold(&c, items.data == sums.data, is_narrow)) {
    catch_up(&c);
    if (has_results(&c, sum_of(&c, items, &sum)) && is_present(total))
      expect_to_hold(&c, SLUICE_OVERFLOW, "total", type_of(total), sum.i);
    meet(&c);
  } else if (is_narrow) {
    limit_results(&c, largest_sum(&items));
  }
  run(&c, c.group ? sluice_global_scan(c.context, *c.group, items, *kind, sums, wanted)
                  : sluice_scan(c.context, items, *kind, sums, wanted));
  if (c.status != SLUICE_OK) clear_results(c.results); // a scan that was cut short has no total
  finish(&c, stat, errmsg);
}

// ---- The best item ----

typedef __typeof__(sluice_argmax) finder;
typedef __typeof__(sluice_global_argmax) global_finder;

// The plane that holds the best item: the winner among the planes' own best, or 0 if there is none.
static int64_t best_plane(call *c, finder *find, const section *in, unsigned ranking) {
  int64_t planes = count_planes(in);
  uint64_t *finalists = malloc((size_t)planes * sizeof *finalists);
  if (!finalists) {
    refuse(c, SLUICE_NO_MEMORY, "out of host memory");
    return 0;
  }
  sluice_type type = is_float(in->type) ? SLUICE_F64 : SLUICE_I64;
  sluice_best best = {0};
  for (int64_t i = 0; i < planes; i++) {
    check(c, find(c->context, plane_of(in, i), ranking, &best));
    double real = best.index > 0 ? best.value.f : (double)NAN;
    finalists[i] = type == SLUICE_F64 ? bits_of_double(real) : best.value.u;
  }
  check(c, find(c->context, sluice_numbers(finalists, planes, type, SLUICE_HOST), ranking, &best));
  free(finalists);
  return max64(best.index, 0);
}

static void find_best(call *c, finder *find, global_finder *find_globally, argument in,
                      argument index, argument value, argument location, unsigned ranking) {
  UNWRAP(c, in);
  if (c->group && is_present(location))
    refuse(c, SLUICE_BAD_ARGUMENT, "`location` has no meaning across ranks; use `index`");
  section planes;
  bool by_planes = !c->group && is_planes(c, "in", in, &planes);
  int64_t plane = by_planes ? best_plane(c, find, &planes, ranking) : 0;
  sluice_array items = by_planes ? plane_of(&planes, plane) : array_of(c, "in", in, READ);
  int64_t count = by_planes ? planes.count : items.count;
  want_integer(c, "index", index, INDEX, count);
  want_number(c, "value", value, VALUE, items.type);
  want_location(c, location, in);
  sluice_best *best = &c->results->best;
  run(c, meet(c) ? find_globally(c->context, *c->group, items, ranking, best)
                 : find(c->context, items, ranking, best));
  best->index += plane * items.count;
}

ENTRY(void, argmax, argument in, argument index, argument value, argument location, argument by_abs,
      argument nan_wins, const sluice_group *group, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_argmax", context, group);
  find_best(&c, sluice_argmax, sluice_global_argmax, in, index, value, location,
            get_ranking(&c, by_abs, nan_wins));
  finish(&c, stat, errmsg);
}

ENTRY(void, argmin, argument in, argument index, argument value, argument location, argument by_abs,
      argument nan_wins, const sluice_group *group, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_argmin", context, group);
  find_best(&c, sluice_argmin, sluice_global_argmin, in, index, value, location,
            get_ranking(&c, by_abs, nan_wins));
  finish(&c, stat, errmsg);
}

// ---- The best k ----

static void find_best_k(call *c, __typeof__(sluice_top_k) *find,
                        __typeof__(sluice_global_top_k) *find_globally, argument in, argument k,
                        argument values, argument indices, argument found, unsigned ranking) {
  UNWRAP(c, in), UNWRAP(c, values), UNWRAP(c, indices);
  int64_t wanted = get_integer(c, "k", k), *count = &c->results->list.count;
  sluice_array items = array_of(c, "in", in, READ), out = array_of(c, "values", values, WRITTEN),
               positions = array_of(c, "indices", indices, WRITTEN);
  expect_same_type(c, NAMED(values), NAMED(in));
  if (wanted >= 0 && wanted < items.count) { // a larger k could not be meant for each section
    expect_results(c, NAMED(values), in, (shape){.count = wanted});
    expect_results(c, NAMED(indices), in, (shape){.count = wanted});
  }
  want_integer(c, "found", found, COUNT, min64(wanted, items.count));
  run(c, meet(c)
             ? find_globally(c->context, *c->group, items, wanted, ranking, out, positions, count)
             : find(c->context, items, wanted, ranking, out, positions, count));
}

ENTRY(void, top_k, argument in, argument k, argument values, argument indices, argument found,
      argument by_abs, argument nan_wins, const sluice_group *group, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_top_k", context, group);
  find_best_k(&c, sluice_top_k, sluice_global_top_k, in, k, values, indices, found,
              get_ranking(&c, by_abs, nan_wins));
  finish(&c, stat, errmsg);
}

ENTRY(void, bottom_k, argument in, argument k, argument values, argument indices, argument found,
      argument by_abs, argument nan_wins, const sluice_group *group, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_bottom_k", context, group);
  find_best_k(&c, sluice_bottom_k, sluice_global_bottom_k, in, k, values, indices, found,
              get_ranking(&c, by_abs, nan_wins));
  finish(&c, stat, errmsg);
}
