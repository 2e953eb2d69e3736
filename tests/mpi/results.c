// The global calls give the bits of the local ones, however the ranks divide the input.
#include "world.h"

static int64_t size_for_ranks(void) { return min64(any_size(), sortable_size()); }

// Usually enough, so that not every case has a rank that lacks room.
static int64_t room_for(int64_t needed) { return one_in(4) ? any_room(needed) : needed; }

static void expect_same_number(sluice_number actual, sluice_number expected) {
  expect_equal(actual.type, expected.type);
  expect_equal(actual.u, expected.u);
  assert_memory_equal(&actual.f, &expected.f, sizeof actual.f);
}

// The results that come from this rank's items, given their sources from 0.
static part results_of(part own, const operand *sources, int64_t total) {
  part results = {0};
  for (int64_t i = 0; i < total; i++) {
    results.first += index_at(sources, i) < own.first;
    results.count += (uint64_t)(index_at(sources, i) - own.first) < (uint64_t)own.count;
  }
  return results;
}

static void expect_share(sluice_share share, part results, int64_t total) {
  expect_equal(share.count, results.count);
  expect_equal(share.first, results.first);
  expect_equal(share.total, total);
}

WORLD_TEST(select_gives_each_rank_its_part) {
  RANDOM_CASES(200) {
    operand *whole = random_numbers(any_type(), size_for_ranks());
    operand *all = blank(SLUICE_I64, whole->count);
    sluice_test test = sluice_if((sluice_compare)below(6), (double)edge_value(whole->array.type));
    int64_t total;
    assert_false(
        sluice_select(host_context(), items_of(whole), test, SLUICE_NONE, items_of(all), &total));

    bool in_place = one_in(4);
    part own = divide(whole->count), results = results_of(own, all, total);
    operand *in = part_of(whole, own);
    operand *values = in_place ? in : maybe(blank_like(in, room_for(results.count)));
    operand *indices = maybe(any_indices(in_place ? own.count : room_for(results.count)));
    int64_t room = min64(room_of(values), room_of(indices));
    sluice_status status = status_for_room(results.count, room);
    sluice_share share;
    expect_global(
        sluice_global_select(context, world, use(in), test, use(values), use(indices), &share),
        status, -1, results.count);
    expect_share(share, results, total);
    for (int64_t i = 0; i < min64(room, results.count); i++) {
      if (values) copy_item(whole, index_at(all, results.first + i), values, i);
      set_index(indices, i, index_at(all, results.first + i));
    }
  }
}

WORLD_TEST(repeat_gives_each_rank_its_part) {
  RANDOM_CASES(150) {
    operand *whole = random_items(size_for_ranks() / 4),
            *counts = blank(SLUICE_I32 + below(4), whole->count);
    int64_t total = 0;
    for (int64_t i = 0; i < counts->count; i++) {
      set_integer(counts, i, one_in(500) ? below(500) : below(3));
      total += (int64_t)integer_at(counts, i);
    }
    operand *all = blank(SLUICE_I64, total), *copies = blank(SLUICE_I64, total);
    assert_false(sluice_repeat(host_context(), SLUICE_NONE, items_of(counts), SLUICE_NONE,
                               items_of(all), items_of(copies), NULL));

    part own = divide(whole->count), results = results_of(own, all, total);
    operand *values = maybe(blank_like(whole, room_for(results.count)));
    operand *sources = maybe(any_indices(room_for(results.count)));
    operand *ranks = maybe(any_indices(results.count));
    int64_t room = min64(room_of(values), min64(room_of(sources), room_of(ranks)));
    sluice_status status = status_for_room(results.count, room);
    sluice_share share;
    expect_global(sluice_global_repeat(context, world, use(part_of(whole, own)),
                                       use(part_of(counts, own)), use(values), use(sources),
                                       use(ranks), &share),
                  status, -1, results.count);
    expect_share(share, results, total);
    for (int64_t i = 0; i < min64(room, results.count); i++) {
      if (values) copy_item(whole, index_at(all, results.first + i), values, i);
      set_index(sources, i, index_at(all, results.first + i));
      set_index(ranks, i, index_at(copies, results.first + i));
    }
  }
}

static operand *any_integers(int64_t count) {
  sluice_type type = any_integer_type();
  return integers_within(type, count,
                         (int)ONE_OF(1, 4, 1 + below(8 * facts[type].size), 8 * facts[type].size));
}

// Many of these overflow, and have to name the same item and leave the input as it was.
WORLD_TEST(scan_goes_on_from_the_earlier_ranks) {
  RANDOM_CASES(400) {
    operand *whole = any_base(any_integers(one_in(2) ? below(12) : size_for_ranks()));
    sluice_scan_kind kind = (sluice_scan_kind)below(3);
    int extra = kind == SLUICE_OFFSETS;
    bool in_place = !extra && one_in(2), totals = one_in(2);
    operand *sums =
        any_base(blank(in_place ? whole->array.type : any_integer_type(), whole->count + extra));
    sluice_number expected = {0}, total = {0};
    sluice_status status = sluice_scan(host_context(), items_of(whole), kind, items_of(sums),
                                       totals ? &expected : NULL);
    int64_t position = sluice_last_error(host_context()).position;

    part own = divide(whole->count);
    operand *in = part_of(whole, own), *out = in_place ? in : blank_like(sums, own.count + extra);
    if (!in_place) out->array.base = sums->array.base;
    expect_global(sluice_global_scan(context, world, use(in), kind,
                                     status && !in_place ? use_scrap(out) : use(out),
                                     totals ? &total : NULL),
                  status, position, 0);
    expect_same_number(total, expected);
    for (int64_t i = 0; !status && i < out->count; i++) copy_item(sums, own.first + i, out, i);
  }
}

static operand *any_addends(int64_t count) {
  return one_in(3) ? any_integers(count)
                   : ranged_floats(any_float_type(), count, (float_range)below(FLOAT_RANGES));
}

static void check_sum(sluice_group group, bool divides) {
  operand *whole = any_addends(size_for_ranks());
  sluice_number expected = {0}, total = {0};
  sluice_status status = sluice_sum(host_context(), items_of(whole), &expected);
  operand *in = divides ? part_of(whole, divide(whole->count)) : whole;
  expect_global(sluice_global_sum(context, group, use(in), &total), status, -1, 0);
  expect_same_number(total, expected);
}

WORLD_TEST(sum_is_rounded_once) { RANDOM_CASES(300) check_sum(world, true); }

WORLD_TEST(a_negative_sum_of_several_threads) {
  enum { ITEMS = 1 << 19 };
  context = open_context((sluice_options){.threads = 2});
  sluice_number total;
  expect_global(sluice_global_sum(context, world, use(filled(SLUICE_F32, ITEMS, -1)), &total),
                SLUICE_OK, -1, 0);
  expect_equal(total.f, -ITEMS * world.size);
}

static operand *bins_for(const operand *values, int64_t count) {
  if (values ? !is_float(values->array.type) : one_in(2))
    return integers_within(one_in(2) ? SLUICE_I64 : any_integer_type(), count, 3);
  sluice_type type = values && values->array.type == SLUICE_F64 ? SLUICE_F64 : any_float_type();
  return ranged_floats(type, count, (float_range)below(FLOAT_RANGES));
}

static void check_scatter_add(sluice_group group, bool divides) {
  int64_t count = size_for_ranks(),
          bin_count = ONE_OF(1, 1 + below(300), 1 + below(1 << below(18)));
  operand *values = one_in(5) ? NULL : any_addends(count);
  operand *indices = spread_over(any_indices(count), bin_count, (spread)below(SPREADS));
  if (count > 0 && one_in(10)) spoil_indices(indices, bin_count);
  operand *before = bins_for(values, bin_count), *after = part_of(before, (part){0, bin_count});
  sluice_status status = sluice_scatter_add(host_context(), items_of(values), items_of(indices),
                                            SLUICE_REPRODUCIBLE, items_of(after));
  int64_t position = sluice_last_error(host_context()).position;

  part own = divides ? divide(count) : (part){0, count};
  operand *bins = part_of(before, (part){0, bin_count});
  expect_global(sluice_global_scatter_add(context, group, use(part_of(values, own)),
                                          use(part_of(indices, own)), use(bins)),
                status, position, 0);
  for (int64_t i = 0; i < bin_count; i++) copy_item(after, i, bins, i);
}

WORLD_TEST(scatter_add_is_rounded_once) { RANDOM_CASES(300) check_scatter_add(world, true); }

// The first of a billion ranks, of which the others are empty.
static int combine_alone(intptr_t handle, sluice_collective how, int64_t *words, int count) {
  if (how == SLUICE_SUM_OF_EARLIER) memset(words, 0, (size_t)count * sizeof *words);
  return (int)handle;
}

WORLD_TEST(the_narrow_limbs_of_very_many_ranks) {
  sluice_group crowd = {.size = 1 << 30, .combine = combine_alone};
  RANDOM_CASES(100) {
    check_sum(crowd, false);
    check_scatter_add(crowd, false);
  }
}

WORLD_TEST(argmax_and_argmin_take_the_lowest_index) {
  RANDOM_CASES(200) {
    operand *whole = any_base(any_keys(any_type(), size_for_ranks()));
    unsigned ranking = (unsigned)below(4);
    bool largest = one_in(2);
    sluice_best expected, best;
    assert_false((largest ? sluice_argmax : sluice_argmin)(host_context(), items_of(whole), ranking,
                                                           &expected));
    sluice_array in = use(part_of(whole, divide(whole->count)));
    expect_global(
        (largest ? sluice_global_argmax : sluice_global_argmin)(context, world, in, ranking, &best),
        SLUICE_OK, -1, 0);
    expect_equal(best.index, expected.index);
    expect_same_number(best.value, expected.value);
  }
}

WORLD_TEST(top_k_and_bottom_k_keep_ties_in_order) {
  RANDOM_CASES(200) {
    operand *whole = any_keys(any_type(), size_for_ranks());
    int64_t k = ONE_OF(0, 1, below(40), below(whole->count + 2), whole->count, INT64_MAX), count,
            found;
    unsigned ranking = (unsigned)below(4);
    bool largest = one_in(2);
    operand *all = blank(SLUICE_I64, whole->count);
    assert_false((largest ? sluice_top_k : sluice_bottom_k)(
        host_context(), items_of(whole), k, ranking, SLUICE_NONE, items_of(all), &count));

    sluice_array in = use(part_of(whole, divide(whole->count)));
    operand *values = maybe(blank_like(whole, room_for(count))),
            *indices = maybe(any_indices(room_for(count)));
    sluice_status status = status_for_room(count, min64(room_of(values), room_of(indices)));
    expect_global((largest ? sluice_global_top_k : sluice_global_bottom_k)(
                      context, world, in, k, ranking, use(values), use(indices), &found),
                  status, -1, count);
    expect_equal(found, count);
    plain_pick(whole, (positions){count, (int64_t *)all->items}, values, indices);
  }
}

// ---- What crosses the network ----

static int64_t collectives, words_sent;

static int combine_and_count(intptr_t handle, sluice_collective how, int64_t *words, int count) {
  collectives++, words_sent += count;
  return world.combine(handle, how, words, count);
}

#define expect_traffic(call, most_collectives, most_words)                                         \
  do {                                                                                             \
    collectives = words_sent = 0;                                                                  \
    expect_global(call, SLUICE_OK, -1, 0);                                                         \
    assert_in_range(collectives, 1, most_collectives);                                             \
    assert_in_range(words_sent, 1, most_words);                                                    \
  } while (0)

// The figures of docs/clusters.md.
WORLD_TEST(only_summaries_and_bins_are_sent) {
  enum { ITEMS = 20000, K = 100, BINS = 500 };
  sluice_group group = world;
  group.combine = combine_and_count;
  sluice_array floats = use(filled(SLUICE_F64, ITEMS, 0.1L)),
               ones = use(filled(SLUICE_I32, ITEMS, 1));
  sluice_array out = use_scrap(blank(SLUICE_I64, ITEMS)),
               bins = use_scrap(filled(SLUICE_F64, BINS, 0));
  sluice_number total;
  sluice_best best;
  expect_traffic(
      sluice_global_select(context, group, floats, sluice_if(SLUICE_GT, 0), SLUICE_NONE, out, NULL),
      4, 30);
  expect_traffic(
      sluice_global_repeat(context, group, SLUICE_NONE, ones, SLUICE_NONE, out, SLUICE_NONE, NULL),
      4, 30);
  expect_traffic(sluice_global_scan(context, group, ones, SLUICE_INCLUSIVE, out, &total), 4, 30);
  expect_traffic(sluice_global_sum(context, group, floats, &total), 3, 60);
  expect_traffic(sluice_global_argmax(context, group, floats, 0, &best), 4, 30);
  expect_traffic(sluice_global_top_k(context, group, floats, K, 0, SLUICE_NONE, out, NULL), 7 + 8,
                 30 + 256 * 8 + 2 * K);
  expect_traffic(sluice_global_scatter_add(context, group, floats, ones, bins), 5, 30 + 2 * BINS);
}
