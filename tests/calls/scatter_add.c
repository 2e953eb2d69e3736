// sluice_scatter_add.
#include "harness/harness.h"

typedef struct {
  operand *values, *indices, *bins; // `values` is null for counting
} updates;

static sluice_status scatter(updates u, sluice_summation summation) {
  return sluice_scatter_add(context, use(u.values), use(u.indices), summation, use(u.bins));
}

static void check_integers(updates u) {
  wide *sums = temporary(u.bins->count * (int64_t)sizeof *sums);
  for (int64_t b = 0; b < u.bins->count; b++) sums[b] = integer_at(u.bins, b);
  for (int64_t i = 0; i < u.indices->count; i++)
    if (index_at(u.indices, i) >= 0)
      sums[index_at(u.indices, i)] += u.values ? integer_at(u.values, i) : 1;
  int64_t bad = 0;
  while (bad < u.bins->count && holds(u.bins->array.type, sums[bad])) bad++;
  if (bad < u.bins->count) {
    expect_error(scatter(u, below(2)), SLUICE_OVERFLOW, u.indices->array.base + bad, 0);
    return;
  }
  expect_ok(scatter(u, below(2)));
  for (int64_t b = 0; b < u.bins->count; b++) set_integer(u.bins, b, sums[b]);
}

static double sum_of_bin(updates u, groups all, int64_t b, sluice_type type) {
  int64_t count = all.starts[b + 1] - all.starts[b];
  if (!u.values || count == 0) return rounded((double)count, type);
  return exact_sum(u.values, all.members + all.starts[b], count, type);
}

static void plain_add_floats(updates u) {
  groups all = plain_groups(u.indices, u.bins->count);
  for (int64_t b = 0; b < u.bins->count; b++) {
    double sum = sum_of_bin(u, all, b, u.bins->array.type);
    if (sum != 0) set_float(u.bins, b, float_at(u.bins, b) + sum);
  }
}

static void check_floats(updates u, sluice_summation summation) {
  expect_ok(scatter(u, summation));
  plain_add_floats(u);
}

// Each update may round once, and lose a subnormal. No finite sum here comes near overflow.
static void check_error_bound(updates u) {
  expect_ok(scatter(u, SLUICE_ANY_ORDER));
  sluice_type type = u.bins->array.type;
  operand *before = blank(type, u.bins->count);
  memcpy(before->items, u.bins->items, (size_t)(before->count * before->array.item_size));
  fetch(u.bins);
  groups all = plain_groups(u.indices, u.bins->count);
  double least = u.values->array.type == SLUICE_F32 ? FLT_MIN : DBL_MIN;
  for (int64_t b = 0; b < u.bins->count; b++) {
    double start = float_at(before, b), actual = float_at(u.bins, b), magnitudes = fabs(start);
    for (int64_t j = all.starts[b]; j < all.starts[b + 1]; j++)
      magnitudes += fabs(float_at(u.values, all.members[j]));
    double expected = start + sum_of_bin(u, all, b, SLUICE_F64);
    double roundings = (double)(all.starts[b + 1] - all.starts[b] + 2);
    double bound = roundings * (unit_roundoff(type) * magnitudes + 2 * least);
    if (!isfinite(expected)) expect_equal(actual, expected);
    expect(!isfinite(expected) || fabs(actual - expected) <= bound,
           "bin %" PRId64 " is %a, not within %a of %a", b, actual, bound, expected);
    if (all.starts[b] == all.starts[b + 1]) copy_item(before, b, u.bins, b);
  }
}

// ---- Inputs ----

typedef struct {
  int64_t updates, bins;
} extent;

// Fixed, so that every way of adding is reached at any effort.
static const extent extents[] = {{70001, 1},     {70001, 256},      {70001, 700},
                                 {70001, 5000},  {200003, 1 << 16}, {140001, 1 << 20},
                                 {300, 1 << 16}, {9001, 1 << 16}};

static extent any_extent(void) {
  int64_t count = min64(any_size(), 1 << 19);
  return (extent){count, 1 + ONE_OF(below(4), below(300), below(9000), min64(any_size(), 1 << 19))};
}

// The fixed extents `times` each, and then random ones.
static extent extent_number(int i, int times) {
  return i < times * COUNT_OF(extents) ? extents[i / times] : any_extent();
}

static operand *indices_for(extent size) {
  sluice_type type = any_integer_type();
  operand *indices =
      holds(type, size.bins + 1) ? any_base(blank(type, size.updates)) : any_indices(size.updates);
  return spread_over(indices, size.bins, one_in(3) ? EVEN : below(SPREADS));
}

static sluice_type as_wide_as(sluice_type type) { return one_in(4) ? SLUICE_F64 : type; }

// Zeros show the sums in full, and odd bits show a bin that is written for nothing.
static operand *any_float_bins(sluice_type type, int64_t count) {
  return one_in(3) ? random_numbers(type, count) : filled(type, count, one_in(2) ? 0 : -0.0);
}

static updates float_updates(extent size, sluice_type type, float_range range) {
  updates u = {.values = ranged_floats(type, size.updates, range)};
  u.indices = indices_for(size);
  u.bins = any_float_bins(as_wide_as(type), size.bins);
  return u;
}

// ---- Integers ----

TEST(integers_match_a_plain_loop) {
  EACH_CASE(i, 3 * COUNT_OF(extents) + scaled(80)) {
    extent size = extent_number(i, 3);
    updates u = {.indices = indices_for(size)};
    u.bins = integers_within(one_in(3) ? any_integer_type() : SLUICE_I32 + below(4), size.bins, 7);
    sluice_type type = one_in(2) ? u.bins->array.type : any_integer_type();
    int bits = (int)ONE_OF(2, 7, max64(8 * u.bins->array.item_size - 20, 1), 1 + below(64));
    if (i % 3) u.values = integers_within(type, size.updates, bits);
    check_integers(u);
  }
}

// The updates cancel in pairs, far apart, so that running sums leave the bins' range and come back.
TEST(only_the_result_of_a_bin_has_to_fit) {
  EACH_CASE(i, 2 * COUNT_OF(extents) + scaled(30)) {
    extent size = extent_number(i, 2);
    int64_t half = size.updates / 2;
    size.updates = 2 * half + 2;
    updates u = {.values = shaped_keys(SLUICE_I8 + 2 * below(4), size.updates, SCATTERED)};
    u.indices = indices_for(size);
    for (int64_t j = 0; j < half; j++) {
      set_integer(u.values, j, integer_at(u.values, j) | 1);
      set_integer(u.values, half + j, -integer_at(u.values, j));
      copy_item(u.indices, j, u.indices, half + j);
    }
    sluice_type type = any_integer_type();
    int outward = one_in(2) ? 1 : -1;
    u.bins = filled(type, size.bins, outward > 0 ? facts[type].highest : facts[type].lowest);
    for (int64_t j = 2 * half; j < size.updates; j++)
      set_integer(u.values, j, i % 2 ? outward : -outward);
    check_integers(u);
  }
}

TEST(the_lowest_of_many_full_bins_is_named) {
  EACH_CASE(i, COUNT_OF(extents)) {
    updates u = {.indices =
                     spread_over(any_indices(extents[i].updates), extents[i].bins, IN_REVERSE)};
    sluice_type type = any_integer_type();
    u.bins = filled(type, extents[i].bins, facts[type].highest);
    check_integers(u);
  }
}

TEST(counts_fill_a_narrow_bin_to_the_brim) {
  EACH_CASE(i, 8 * 2) {
    sluice_type type = SLUICE_I8 + i / 2;
    int64_t count = (int64_t)fminl(facts[type].highest - facts[type].lowest, 70000);
    updates u = {.indices = spread_over(any_indices(count + i % 2), 300, ONE_BIN)};
    u.bins = filled(type, 300, facts[type].highest - count);
    check_integers(u);
  }
}

// ---- Floats ----

TEST(known_sums) {
  const struct {
    sluice_type from, to;
    list values, indices, before, after;
  } rows[] = {
      {SLUICE_F32, SLUICE_F32, NOTHING, NOTHING, LIST(0, 0, 0), LIST(0, 0, 0)},
      {SLUICE_F32, SLUICE_F32, LIST(1, 1), LIST(0, 0), LIST(0x1p24), LIST(0x1p24 + 2)},
      {SLUICE_F32, SLUICE_F32, LIST(0x1p24, 1), LIST(0, 0), LIST(1), LIST(0x1p24)},
      {SLUICE_F32, SLUICE_F32, LIST(0x1p24, 0x1p24, 1, 1, FLT_TRUE_MIN), LIST(0, 1, 0, 1, 1),
       LIST(0, 0), LIST(0x1p24, 0x1p24 + 2)},
      {SLUICE_F32, SLUICE_F32, LIST(FLT_MAX, FLT_TRUE_MIN, FLT_MAX, FLT_TRUE_MIN), LIST(0, 1, 0, 1),
       LIST(-FLT_MAX, 0), LIST(INFINITY, 2 * FLT_TRUE_MIN)},
      {SLUICE_F32, SLUICE_F64, LIST(FLT_MAX, 0x1p24, FLT_MAX, 1), LIST(0, 1, 0, 1), LIST(0, 0),
       LIST(2.0 * FLT_MAX, 0x1p24 + 1)},
      {SLUICE_F64, SLUICE_F64, LIST(1e300, 1, -1e300, DBL_TRUE_MIN), LIST(0, 0, 0, 1), LIST(2, 0),
       LIST(3, DBL_TRUE_MIN)},
      {SLUICE_F64, SLUICE_F64, LIST(5, -5, 0, 0, 1), LIST(0, 0, 1, 2, 3),
       LIST(-0.0, -0.0, -NAN, -NAN), LIST(-0.0, -0.0, -NAN, NAN)},
      {SLUICE_F64, SLUICE_F64, LIST(INFINITY, -INFINITY, INFINITY, 1, -NAN, INFINITY),
       LIST(0, 0, 1, 2, 3, 4), LIST(0, 0, 0, 0, -INFINITY), LIST(NAN, INFINITY, 1, NAN, NAN)},
  };
  EACH_ROW(row, rows) {
    updates u = {.values = listed(row->from, row->values)};
    u.indices = listed(SLUICE_I32, row->indices);
    u.bins = listed(row->to, row->before);
    expect_ok(scatter(u, SLUICE_REPRODUCIBLE));
    set_values(u.bins, row->after);
  }
}

TEST(floats_of_every_range_match_mpfr) {
  const float_range ranges[] = {NARROW, FULL_RANGE, MODERATE};
  EACH_CASE(i, 6 * COUNT_OF(extents) + scaled(100)) {
    float_range range = i < 6 * COUNT_OF(extents) ? ranges[i % 3] : below(FLOAT_RANGES);
    check_floats(float_updates(extent_number(i, 6), SLUICE_F32 + i % 2, range),
                 SLUICE_REPRODUCIBLE);
  }
}

// A GPU guesses a scale for these from a sample, which the one odd value is all but sure to escape.
TEST(particles_in_cells_with_one_value_of_any_size) {
  const int exponents[] = {-140, -70, -58, -30, 1, 3, 20, 37, 39, 41, 100};
  EACH_CASE(i, 2 * COUNT_OF(exponents)) {
    int64_t count = 9000 + below(9000), each = ONE_OF(1, 20, 200), width = ONE_OF(16, 37);
    updates u = {blank(SLUICE_F32 + i % 2, count), any_indices(count), NULL};
    u.bins = any_float_bins(as_wide_as(u.values->array.type), count / each + 2 * width + 1);
    for (int64_t j = 0; j < count; j++) {
      set_float(u.values, j, ldexp((double)(int64_t)random_bits(), -63));
      set_index(u.indices, j, width + j / each + (one_in(5) ? ONE_OF(-width, -1, 1, width) : 0));
    }
    set_float(u.values, below(count), ldexp(one_in(2) ? 1 - 0x1p-53 : -4.0 / 3, exponents[i / 2]));
    sluice_release_scratch(context); // and with it the memory of wrong guesses
    check_floats(u, SLUICE_REPRODUCIBLE);
  }
}

TEST(huge_and_tiny_bins_lie_side_by_side) {
  EACH_CASE(i, 2 * COUNT_OF(extents)) {
    updates u = float_updates(extents[i / 2], SLUICE_F32 + i % 2, MODERATE);
    const double scales[] = {i % 2 ? 0x1p990 : 0x1p95, i % 2 ? 0x1p-1040 : 0x1p-130, 1};
    for (int64_t j = 0; j < u.values->count; j++)
      set_float(u.values, j, float_at(u.values, j) * scales[index_at(u.indices, j) % 3]);
    check_floats(u, SLUICE_REPRODUCIBLE);
  }
}

// A sum is only as wide as its items' range and count need, so this meets every amount of slack.
TEST(full_digits_fill_one_bin_at_every_spread) {
  EACH_CASE(spread, 64) {
    double full = (one_in(2) ? 1 : -1) * (2 - DBL_EPSILON);
    updates u = {.values = filled(SLUICE_F64, 1023, full)};
    u.indices = spread_over(any_indices(u.values->count), 2000, ONE_BIN);
    u.bins = filled(SLUICE_F64, 2000, 0);
    set_float(u.values, 0, ldexp(full, -spread));
    check_floats(u, SLUICE_REPRODUCIBLE);
  }
}

// Each bin gets a number, half its last bit, and perhaps a speck some limbs below that.
TEST(a_speck_decides_a_tie) {
  enum { BINS = 200 };
  EACH_CASE(i, 2 * 100) {
    sluice_type type = SLUICE_F32 + i % 2;
    int digits = type == SLUICE_F32 ? FLT_MANT_DIG : DBL_MANT_DIG, gap = 1 + (int)(i / 2);
    updates u = {blank(type, 3 * BINS), any_indices(3 * BINS), filled(type, BINS, 0)};
    for (int64_t j = 0; j < 3 * BINS; j++) {
      double sizes[] = {ldexp(1, digits - 1) + (double)below(4), 0.5, ldexp(one_in(2), -gap)};
      set_float(u.values, j, one_in(2) ? sizes[j % 3] : -sizes[j % 3]);
      set_index(u.indices, j, j / 3);
    }
    check_floats(u, SLUICE_REPRODUCIBLE);
  }
}

TEST(all_but_a_few_updates_cancel) {
  EACH_CASE(i, COUNT_OF(extents) + scaled(16)) {
    updates u = float_updates(extent_number(i, 1), any_float_type(), below(NOT_FINITE));
    for (int64_t j = 0, mirror = u.values->count - 1; j < mirror; j++, mirror--) {
      if (one_in(500)) continue;
      set_float(u.values, mirror, -float_at(u.values, j));
      copy_item(u.indices, j, u.indices, mirror);
    }
    check_floats(u, SLUICE_REPRODUCIBLE);
  }
}

TEST(the_bits_are_the_same_in_any_order_on_any_number_of_threads) {
  const double sums[] = {69604713994 / 4096.0, 55428906422 / 4096.0, 124972766018 / 4096.0};
  updates u = {lopsided_floats(), blank(SLUICE_I32, 1 << 20), NULL};
  for (int64_t i = 0; i < u.indices->count; i++) set_index(u.indices, i, i / 5 % 3);
  for (int i = 0; i < THREAD_COUNTS; i++) {
    context = context_number(i);
    u.bins = filled(SLUICE_F32, 3, 0);
    expect_ok(scatter(u, SLUICE_REPRODUCIBLE));
    for (int b = 0; b < 3; b++) set_float(u.bins, b, sums[b]);
    positions order = shuffled(u.values->count);
    u.values = picked_from(u.values, order);
    u.indices = picked_from(u.indices, order);
  }
}

// At full effort there are 2^24. Items with every digit set fill an accumulator soonest.
TEST(millions_of_updates_into_one_bin) {
  const struct {
    sluice_type type;
    sluice_summation summation;
    double value;
  } rows[] = {{SLUICE_F32, SLUICE_REPRODUCIBLE, 1},
              {SLUICE_F32, SLUICE_ANY_ORDER, 1},
              {SLUICE_F32, SLUICE_REPRODUCIBLE, -0x1.fffffep30},
              {SLUICE_F64, SLUICE_REPRODUCIBLE, 0x1.fffffffffffffp13}};
  EACH_CASE(i, COUNT_OF(rows)) {
    int64_t count = (i < 2 ? 4 : 1) * largest_size();
    updates u = {.values = contiguous(filled(rows[i].type, count, rows[i].value))};
    u.indices = contiguous(filled(SLUICE_I32, count, 7));
    u.bins = filled(rows[i].type, 1024, 0);
    expect_ok(scatter(u, rows[i].summation));
    set_float(u.bins, 7, rows[i].value * (double)count);
  }
}

TEST(millions_of_updates_into_many_bins) {
  EACH_CASE(i, 3) {
    extent size = {sortable_size(), 1 << (12 + 4 * i)};
    check_floats(float_updates(size, any_float_type(), ONE_OF(NARROW, MODERATE)),
                 SLUICE_REPRODUCIBLE);
  }
}

// The few bins that are hit are checked as a small problem of their own.
TEST(few_updates_into_two_to_the_24_bins) {
  enum { BINS = 1 << 24, HIT = 128, GAP = BINS / HIT };
  const sluice_type types[] = {SLUICE_F32, SLUICE_F32, SLUICE_F64, SLUICE_I32};
  EACH_CASE(i, COUNT_OF(types)) {
    sluice_summation summation = i == 0 ? SLUICE_ANY_ORDER : SLUICE_REPRODUCIBLE;
    updates few = {.indices = indices_for((extent){1000, HIT}), .bins = filled(types[i], HIT, 3)};
    if (is_float(types[i])) few.values = ranged_floats(types[i], 1000, i ? FULL_RANGE : WHOLE);
    updates u = {few.values, any_indices(1000), contiguous(filled(types[i], BINS, 3))};
    for (int64_t j = 0; j < 1000; j++)
      set_index(u.indices, j, (index_at(few.indices, j) + 1) * GAP - 1);
    expect_ok(scatter(u, summation));
    if (few.values)
      plain_add_floats(few);
    else
      check_integers(few);
    for (int64_t b = 0; b < HIT; b++) copy_item(few.bins, b, u.bins, (b + 1) * GAP - 1);
  }
}

TEST(any_order_is_exact_where_every_order_is) {
  EACH_CASE(i, 2 * COUNT_OF(extents) + scaled(30)) {
    extent size = extent_number(i, 2);
    updates u = float_updates(size, SLUICE_F32 + i % 2, WHOLE);
    u.bins = ranged_floats(u.bins->array.type, size.bins, WHOLE);
    check_floats(u, SLUICE_ANY_ORDER);
  }
}

TEST(any_order_keeps_to_the_error_bound) {
  EACH_CASE(i, COUNT_OF(extents) + scaled(30)) {
    extent size = extent_number(i, 1);
    updates u = float_updates(size, any_float_type(), ONE_OF(MODERATE, SUBNORMAL, NOT_FINITE));
    if (one_in(2))
      u.bins = ranged_floats(u.bins->array.type, size.bins, ONE_OF(SUBNORMAL, NOT_FINITE));
    else
      u.bins = filled(u.bins->array.type, size.bins, -0.0);
    check_error_bound(u);
  }
}

TEST(counts_go_into_float_bins) {
  EACH_CASE(i, 2 * COUNT_OF(extents) + scaled(16)) {
    extent size = extent_number(i, 2);
    updates u = {.indices = indices_for(size)};
    u.bins = i % 2 ? ranged_floats(any_float_type(), size.bins, WHOLE)
                   : any_float_bins(any_float_type(), size.bins);
    check_floats(u, i % 2 ? SLUICE_ANY_ORDER : SLUICE_REPRODUCIBLE);
  }
}

// ---- Failures ----

TEST(updates_of_none_are_left_out) {
  const extent many_bins[] = {{400003, (1 << 20) + 1000}, {9001, 1 << 21}, {50, 0}};
  EACH_CASE(i, COUNT_OF(many_bins) + COUNT_OF(extents) + scaled(40)) {
    extent size =
        i < COUNT_OF(many_bins) ? many_bins[i] : extent_number(i - COUNT_OF(many_bins), 1);
    updates u = {.indices =
                     dropping(size.bins ? indices_for(size) : filled(SLUICE_I8, size.updates, -1))};
    if (i < 2 || one_in(2)) {
      u.values = ranged_floats(any_float_type(), size.updates, WHOLE);
      u.bins = filled(u.values->array.type, size.bins, 1);
      check_floats(u, i < 2 ? SLUICE_REPRODUCIBLE : below(2));
    } else {
      u.values = maybe(integers_within(any_integer_type(), size.updates, 7));
      u.bins = integers_within(SLUICE_I16 + below(6), size.bins, 7);
      check_integers(u);
    }
  }
}

TEST(a_rank_leaves_out_updates_of_none) {
  EACH_CASE(i, 2) {
    updates u = float_updates((extent){9001, i ? 5000 : 300}, any_float_type(), MODERATE);
    u.indices = spread_over(blank(SLUICE_I32, u.values->count), u.bins->count, EVEN);
    expect_ok(sluice_global_scatter_add(context, lone_rank(), use(u.values),
                                        use(dropping(u.indices)), use(u.bins)));
    plain_add_floats(u);
  }
}

TEST(a_bad_index_is_named_and_changes_no_bin) {
  EACH_CASE(i, 4 * COUNT_OF(extents) + scaled(30)) {
    extent size = extent_number(i, 4);
    size.updates++;
    sluice_type type = i / 2 % 2 ? any_float_type() : any_integer_type();
    updates u = {.values = maybe(filled(type, size.updates, 1))};
    u.indices = indices_for(size);
    if (one_in(3)) dropping(u.indices);
    int64_t bad = spoil_indices(u.indices, size.bins);
    if (one_in(16) && !u.indices->array.skips_none) size.bins = bad = 0;
    u.bins = random_numbers(type, size.bins);
    expect_error(scatter(u, i % 2), SLUICE_BAD_ELEMENT, u.indices->array.base + bad, 0);
  }
}

// ---- Narrow indices ----

// Every level that the type has, into exactly so many bins or into more than it can name.
TEST(an_image_of_8_or_16_bits_gives_its_histogram) {
  EACH_CASE(i, 4 * 2 * 3) {
    sluice_type type = SLUICE_I8 + i % 4;
    updates u = {.indices = blank(type, ONE_OF(300, 70001, 400003))};
    int base = u.indices->array.base = i / 4 % 2;
    int64_t levels = (int64_t)facts[type].highest + 1 - base;
    set_index(spread_over(u.indices, levels, below(SPREADS)), 0, levels - 1);
    u.bins = filled(i / 8 ? SLUICE_F64 : SLUICE_I32, one_in(2) ? levels : 70000, 0);
    if (i / 8 == 2) u.values = ranged_floats(SLUICE_F64, u.indices->count, below(FLOAT_RANGES));
    if (i / 8)
      check_floats(u, SLUICE_REPRODUCIBLE);
    else
      check_integers(u);
  }
}

// Read as unsigned, or wrapped within its type, each of these would name a bin.
TEST(a_narrow_index_below_the_base_is_outside_any_bins) {
  EACH_CASE(i, 4 * 6) {
    sluice_type type = SLUICE_I8 + i % 4;
    updates u = {.indices = filled(type, ONE_OF(300, 70001, 400003), 1)};
    int base = u.indices->array.base = !holds(type, -1) || one_in(2);
    int64_t bad = below(u.indices->count);
    set_integer(u.indices, bad, one_in(2) ? base - 1 : (wide)facts[type].lowest);
    u.bins = filled(i / 4 % 2 ? SLUICE_F64 : SLUICE_I32, 70000, 0);
    u.values = maybe(filled(u.bins->array.type, u.indices->count, 1));
    expect_error(scatter(u, below(2)), SLUICE_BAD_ELEMENT, base + bad, 0);
  }
}

// ---- Many updates for each bin ----

// The host takes these in rounds: on up to three threads, of 8 updates a bin or 2^17 a thread.
static extent long_extent(int64_t bins) {
  return (extent){max64(8 * bins, 3 << 17) + ONE_OF(1, 600, 1 + below(1 << 19)), bins};
}

static void use_few_threads(void) {
  if (!targets_gpu()) context = open_context((sluice_options){.threads = 1 + (int)below(3)});
}

TEST(many_floats_for_each_bin_are_rounded_once) {
  EACH_CASE(range, FLOAT_RANGES + 2) {
    use_few_threads();
    bool is_wide = range == FULL_RANGE || range == OUTLIERS;
    extent size = long_extent(is_wide ? 20000 : 270000);
    if (range < FLOAT_RANGES) {
      sluice_type type = is_wide ? SLUICE_F64 : any_float_type();
      check_floats(float_updates(size, type, range), SLUICE_REPRODUCIBLE);
      continue;
    }
    updates u = float_updates(long_extent(530000), SLUICE_F32 + range % 2, WHOLE);
    u.bins = ranged_floats(u.values->array.type, 530000, WHOLE);
    check_floats(u, SLUICE_ANY_ORDER);
  }
}

TEST(many_floats_for_each_bin_leave_a_rank_unrounded) {
  require(HOST_BACK_END);
  const float_range ranges[] = {FULL_RANGE, OUTLIERS, NOT_FINITE};
  EACH_CASE(i, COUNT_OF(ranges)) {
    use_few_threads();
    updates u =
        float_updates(long_extent(ranges[i] == NOT_FINITE ? 140000 : 20000), SLUICE_F64, ranges[i]);
    expect_equal(
        sluice_global_scatter_add(context, lone_rank(), use(u.values), use(u.indices), use(u.bins)),
        SLUICE_OK);
    plain_add_floats(u);
  }
}

// Cases 0 and 1 succeed, 2 and 3 overflow, and the others have a bad index as their last.
TEST(many_integers_for_each_bin_are_added_all_or_none) {
  EACH_CASE(i, 6) {
    use_few_threads();
    extent size = long_extent(270000);
    updates u = {.indices = indices_for(size)};
    u.bins = filled(SLUICE_I64, size.bins, i / 2 == 1 ? INT64_MAX - 1 : 5);
    if (i % 2) u.values = integers_within(one_in(2) ? SLUICE_I32 : SLUICE_I64, size.updates, 31);
    if (i == 1) { // the first round overflows a bin, and the last one brings it back
      u.values = integers_within(SLUICE_I64, size.updates, 40);
      for (int64_t j = 0; j < 4; j++) {
        int64_t at = j < 2 ? j : size.updates + 1 - j;
        set_integer(u.values, at, j < 2 ? INT64_MAX : -INT64_MAX);
        set_index(u.indices, at, 7);
      }
    }
    if (i < 4) {
      check_integers(u);
      continue;
    }
    set_index(u.indices, size.updates - 1, size.bins);
    expect_error(scatter(u, SLUICE_REPRODUCIBLE), SLUICE_BAD_ELEMENT,
                 u.indices->array.base + size.updates - 1, 0);
  }
}

// Particles that have drifted since their last sort, some to a far cell or around the grid's end.
// Every third case has a gap in its cells, and the last has a bad index.
TEST(updates_that_are_nearly_in_order) {
  enum { CASES = FLOAT_RANGES + 4 };
  EACH_CASE(i, CASES) {
    use_few_threads();
    extent size = i % 2 ? (extent){60001, 9000} : (extent){150001, 140000};
    updates u = float_updates(size, any_float_type(), i < FLOAT_RANGES ? i : WHOLE);
    int64_t far = ONE_OF(50, 5000, size.updates), used = i % 3 ? size.bins : size.bins / 4;
    for (int64_t j = 0; j < size.updates; j++) {
      int64_t bin = j * used / size.updates + (j > size.updates / 2 ? size.bins - used : 0);
      if (one_in(5)) bin = (bin + size.bins + ONE_OF(-60, -1, 1, 60)) % size.bins;
      set_index(u.indices, j, one_in(far) ? below(size.bins) : bin);
    }
    if (i <= FLOAT_RANGES) {
      if (i == FLOAT_RANGES) u.bins = filled(u.bins->array.type, size.bins, 0);
      check_floats(u, i < FLOAT_RANGES ? SLUICE_REPRODUCIBLE : SLUICE_ANY_ORDER);
    } else if (i + 1 < CASES) {
      u.values = maybe(integers_within(SLUICE_I64, size.updates, 40));
      u.bins = filled(SLUICE_I64, size.bins, i % 2 ? INT64_MAX - 1 : 5);
      check_integers(u);
    } else {
      set_index(u.indices, size.updates - 9, size.bins);
      expect_error(scatter(u, SLUICE_REPRODUCIBLE), SLUICE_BAD_ELEMENT,
                   u.indices->array.base + size.updates - 9, 0);
    }
  }
}

TEST(scratch_is_in_proportion_to_the_bins) {
  require(HOST_BACK_END);
  enum { UPDATES = 1 << 23, THREADS = 2, PER_THREAD = 8 << 20 };
  const struct {
    int64_t bins;
    sluice_type type; // of the values, if any
    double odd_value; // among ones
    sluice_summation summation;
    int64_t per_bin;
  } rows[] = {{5000, SLUICE_F64, 0.1, SLUICE_REPRODUCIBLE, 0},
              {5000, SLUICE_F64, NAN, SLUICE_REPRODUCIBLE, 0},
              {5000, SLUICE_F64, DBL_TRUE_MIN, SLUICE_REPRODUCIBLE, 800},
              {70000, SLUICE_F64, DBL_MAX, SLUICE_REPRODUCIBLE, 800},
              {300000, SLUICE_F64, 0.1, SLUICE_REPRODUCIBLE, 280},
              {300000, SLUICE_F64, 0.1, SLUICE_ANY_ORDER, 270},
              {300000, SLUICE_F32, FLT_MAX, SLUICE_REPRODUCIBLE, 200},
              {300000, SLUICE_I64, 0x1p62, SLUICE_REPRODUCIBLE, 280},
              {300000, SLUICE_UNUSED, 0, SLUICE_REPRODUCIBLE, 80}};
  EACH_CASE(i, COUNT_OF(rows)) {
    context = open_context((sluice_options){.threads = THREADS});
    int64_t bins = rows[i].bins;
    int32_t *indices = temporary(UPDATES * sizeof *indices);
    for (int32_t j = 0; j < UPDATES; j++) indices[j] = j % (int32_t)bins;
    operand *values = rows[i].type ? filled(rows[i].type, UPDATES, 1) : NULL;
    if (values) set_value(values, UPDATES - 1, rows[i].odd_value);
    expect_ok(sluice_scatter_add(context, use(values), sluice_host(indices, UPDATES),
                                 rows[i].summation,
                                 use_scrap(filled(values ? rows[i].type : SLUICE_I32, bins, 0))));
    assert_in_range(sluice_scratch_bytes(context), 0,
                    THREADS * PER_THREAD + rows[i].per_bin * bins);
  }
}

// These are three batches on the emulator, and on a GPU of 98 to 145 multiprocessors. A copy of all
// the updates would take 6 bytes for each.
TEST(the_gpu_takes_many_updates_for_each_bin_in_batches) {
  require(ANY_GPU);
  enum { BINS = 1100 }; // more than one table holds
  EACH_CASE(once, 1) {
    context = open_context((sluice_options){.backend = SLUICE_ON_GPU});
    int64_t count = has_emulator() ? 2500000 : 35000000, sums[BINS] = {0};
    updates u = {placed(contiguous(blank(SLUICE_F32, count)), SLUICE_DEVICE),
                 placed(contiguous(blank(SLUICE_U16, count)), SLUICE_DEVICE),
                 filled(SLUICE_F32, BINS, 0)};
    spread_over(u.indices, BINS, SKEWED);
    for (int64_t j = 0; j < count; j++) {
      int64_t value = below(1 << 24) - (1 << 22); // so that a batch's sum is no float
      set_float(u.values, j, (double)value);
      sums[index_at(u.indices, j)] += value;
    }
    sluice_array last = sluice_device((uint16_t *)use(u.indices).data + count - 1, 1);
    expect_ok(sluice_fill(context, sluice_i64(BINS), last));
    int64_t before = sluice_scratch_bytes(context);
    expect_error(scatter(u, SLUICE_REPRODUCIBLE), SLUICE_BAD_ELEMENT, count - 1, 0);

    expect_ok(sluice_fill(context, sluice_i64(index_at(u.indices, count - 1)), last));
    expect_ok(scatter(u, SLUICE_REPRODUCIBLE));
    for (int b = 0; b < BINS; b++) set_float(u.bins, b, (double)sums[b]);
    assert_in_range(sluice_scratch_bytes(context) - before, 0, 4 * count);
  }
}

// ---- The GPU's routes ----

typedef struct {
  extent size;
  sluice_type values, bins;
  spread how;
} route;

// These follow device/ops/scatter_add.c. A group has 2^17 bins for doubles of every exponent, 2^20
// for floats, 2^21 for 64-bit integers and 2^23 for counts. Narrow bins take no atomics.
static const route routes[] = {
    {{9001, 300}, SLUICE_I64, SLUICE_I32, EVEN},                 // atomics
    {{70001, 1 << 16}, SLUICE_UNUSED, SLUICE_U64, EVEN},         // the same, in rounds
    {{70001, 1 << 16}, SLUICE_I16, SLUICE_I32, ONE_BIN},         // too hot for them
    {{2000, 300}, SLUICE_F32, SLUICE_F64, SKEWED},               // one team's table
    {{70001, 300}, SLUICE_I8, SLUICE_I16, EVEN},                 // several teams' tables
    {{70001, 5000}, SLUICE_F32, SLUICE_F32, HOT_BINS},           // parts with several teams
    {{140001, (1 << 20) + 1}, SLUICE_F32, SLUICE_F32, SKEWED},   // groups, some of them empty
    {{270001, (1 << 21) + 1}, SLUICE_I64, SLUICE_I16, EVEN},     // groups of integers
    {{2000, (1 << 21) + 1}, SLUICE_I64, SLUICE_I8, SKEWED},      // renumbered into one table
    {{9001, (1 << 21) + 1}, SLUICE_I64, SLUICE_I16, IN_REVERSE}, // renumbered and dealt
    {{100003, 1 << 20}, SLUICE_F64, SLUICE_F64, EVEN},           // renumbered and grouped
};

static updates updates_on(route r, exact in_bins) {
  updates u = {.indices = spread_over(any_indices(r.size.updates), r.size.bins, r.how)};
  u.bins = contiguous(filled(r.bins, r.size.bins, in_bins));
  if (is_float(r.values))
    u.values = ranged_floats(r.values, r.size.updates, FULL_RANGE);
  else if (r.values != SLUICE_UNUSED)
    u.values = integers_within(r.values, r.size.updates, 2);
  return u;
}

// A failure that left its counters or tables dirty would spoil the call after it.
TEST(every_route_fails_cleanly_and_then_adds) {
  require(ANY_GPU);
  EACH_CASE(i, COUNT_OF(routes)) {
    route r = routes[i];
    updates u = updates_on(r, 0), spoilt = {u.values, any_indices(r.size.updates), u.bins};
    int64_t bad = spoil_indices(spread_over(spoilt.indices, r.size.bins, r.how), r.size.bins);
    expect_error(scatter(spoilt, SLUICE_REPRODUCIBLE), SLUICE_BAD_ELEMENT,
                 spoilt.indices->array.base + bad, 0);
    if (is_float(r.bins)) {
      check_floats(u, SLUICE_REPRODUCIBLE);
      continue;
    }
    check_integers(updates_on(r, facts[r.bins].highest));
    check_integers(u);
  }
}

TEST(counts_are_grouped_with_no_values) {
  require(ANY_GPU);
  EACH_CASE(once, 1) {
    route r = {{(1 << 20) + 1, (1 << 23) + 1}, SLUICE_UNUSED, SLUICE_U8, EVEN};
    check_integers(updates_on(r, 0));
  }
}
