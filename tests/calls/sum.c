// sluice_sum and sluice_dot.
#include "harness/harness.h"

static void check_total(operand *in, sluice_type type, exact expected) {
  sluice_number total = {0};
  expect_ok(sluice_sum(context, use(in), &total));
  expect_equal(total.type, type);
  expect_equal(value_of(total), expected);
  double as_double = isnan(expected) ? NAN : (double)expected;
  assert_memory_equal(&total.f, &as_double, sizeof as_double);
}

static void check_integers(operand *in) {
  sluice_type type = facts[in->array.type].lowest < 0 ? SLUICE_I64 : SLUICE_U64;
  wide sum = 0;
  for (int64_t i = 0; i < in->count; i++) sum += integer_at(in, i);
  if (holds(type, sum))
    check_total(in, type, (exact)sum);
  else
    expect_error(sluice_sum(context, use(in), &(sluice_number){0}), SLUICE_OVERFLOW, -1, 0);
}

static void check_floats(operand *in) {
  check_total(in, in->array.type, exact_sum(in, NULL, in->count, in->array.type));
}

// The numbers, anywhere among zeros.
static operand *hidden(sluice_type type, list numbers) {
  int64_t gap = ONE_OF(1, 1, 33, 5000, 40000);
  operand *in = filled(type, numbers.count * gap, -0.0);
  for (int i = 0; i < numbers.count; i++) set_value(in, i * gap + below(gap), numbers.values[i]);
  return in;
}

TEST(floats_round_once) {
  const struct {
    sluice_type type;
    list in;
    exact sum;
  } rows[] = {
      {SLUICE_F32, NOTHING, 0},
      {SLUICE_F32, LIST(-0.0, -0.0), 0},
      {SLUICE_F32, LIST(0x1p24, 1), 0x1p24},
      {SLUICE_F32, LIST(0x1p24, 1, 1, 1), 0x1p24 + 4},
      {SLUICE_F32, LIST(0x1p24, 1, FLT_TRUE_MIN), 0x1p24 + 2},
      {SLUICE_F32, LIST(-0x1p24, -3, FLT_TRUE_MIN), -0x1p24 - 2},
      {SLUICE_F32, LIST(FLT_MAX, FLT_MAX, FLT_TRUE_MIN, -FLT_MAX, -FLT_MAX), FLT_TRUE_MIN},
      {SLUICE_F32, LIST(FLT_MAX, 0x1p103), INFINITY},
      {SLUICE_F32, LIST(FLT_MAX, 0x1p103, -FLT_TRUE_MIN), FLT_MAX},
      {SLUICE_F32, LIST(FLT_MAX, FLT_MAX, -INFINITY), -INFINITY},
      {SLUICE_F32, LIST(1, -NAN), NAN},
      {SLUICE_F64, LIST(0x1p53, 1, DBL_TRUE_MIN), 0x1p53 + 2},
      {SLUICE_F64, LIST(0x1p53, 3), 0x1p53 + 4},
      {SLUICE_F64, LIST(1e300, 1, -1e300), 1},
      {SLUICE_F64, LIST(DBL_MIN, -DBL_TRUE_MIN), DBL_MIN - DBL_TRUE_MIN},
      {SLUICE_F64, LIST(DBL_MAX, DBL_MAX, -DBL_MAX), DBL_MAX},
      {SLUICE_F64, LIST(-DBL_MAX, -0x1p970), -INFINITY},
      {SLUICE_F64, LIST(-DBL_MAX, -0x1p970, DBL_TRUE_MIN), -DBL_MAX},
      {SLUICE_F64, LIST(INFINITY, -INFINITY), NAN},
  };
  EACH_ROW(row, rows) { check_total(hidden(row->type, row->in), row->type, row->sum); }
}

TEST(only_the_total_of_integers_has_to_fit) {
  const struct {
    sluice_type type;
    list in;
  } rows[] = {
      {SLUICE_I8, NOTHING},
      {SLUICE_I64, LIST(INT64_MAX, INT64_MAX, INT64_MIN, 1)},
      {SLUICE_I64, LIST(INT64_MAX, 1)},
      {SLUICE_I64, LIST(INT64_MIN, -1, 1)},
      {SLUICE_I64, LIST(INT64_MIN, -1)},
      {SLUICE_I64, LIST(INT64_MIN, INT64_MIN)},
      {SLUICE_U64, LIST(UINT64_MAX - 1, 1)},
      {SLUICE_U64, LIST(UINT64_MAX, 1)},
  };
  EACH_ROW(row, rows) { check_integers(hidden(row->type, row->in)); }
}

TEST(integers_match_a_plain_loop) {
  RANDOM_CASES(150) {
    sluice_type type = any_integer_type();
    int64_t count = any_size();
    check_integers(one_in(2) ? random_numbers(type, count)
                             : integers_within(type, count, 1 + (int)below(64)));
  }
}

// These fill any partial sums that are narrower than the total.
TEST(millions_of_equal_extremes) {
  EACH_CASE(i, 8) {
    sluice_type type = SLUICE_I8 + i;
    exact extreme = facts[type].lowest < 0 && one_in(2) ? facts[type].lowest : facts[type].highest;
    if (type >= SLUICE_I64) extreme = truncl(extreme / largest_size());
    check_integers(contiguous(filled(type, largest_size(), extreme)));
  }
  EACH_CASE(i, 4) {
    sluice_type type = SLUICE_F32 + i % 2;
    exact x = ldexpl((i < 2 ? 1 : -1) * (1 - unit_roundoff(type)), (int)below(64));
    int64_t count = (int64_t)1 << ilogb((double)largest_size());
    check_total(contiguous(filled(type, count, x)), type, x * count);
  }
}

// Adding floats as doubles is exact only up to some spread of magnitudes. Each half of this input
// fills the doubles' high bits, around one item whose lowest bit is all that the sum keeps.
TEST(one_small_item_among_large_ones_at_every_spread) {
  EACH_CASE(spread, 40) {
    enum { HALF = 4096 };
    exact large = 2 - 0x1p-23, small = ldexpl(large, -spread);
    operand *in = filled(SLUICE_F32, 2 * HALF, large);
    for (int i = HALF; i < 2 * HALF; i++) set_value(in, i, -large);
    set_value(in, HALF - 1, small);
    set_value(in, HALF, 0);
    check_total(contiguous(in), SLUICE_F32, small);
  }
}

TEST(floats_of_every_range_match_mpfr) {
  EACH_CASE(i, 2 * FLOAT_RANGES * scaled(10)) {
    int64_t count = i < 2 * FLOAT_RANGES ? 70001 : min64(any_size(), 1 << 20);
    check_floats(ranged_floats(SLUICE_F32 + i % 2, count, i / 2 % FLOAT_RANGES));
  }
}

TEST(floats_at_the_edges_match_mpfr) {
  RANDOM_CASES(100) { check_floats(random_numbers(any_float_type(), below(one_in(2) ? 8 : 9000))); }
}

TEST(two_items_that_are_not_finite_count_wherever_they_are) {
  const double specials[] = {INFINITY, -INFINITY, NAN, -NAN};
  EACH_CASE(i, 16 * 4) {
    operand *in = ranged_floats(any_float_type(), 2 + below(one_in(2) ? 100 : 100000), MODERATE);
    int64_t place = below(in->count - 1);
    set_float(in, place, specials[i % 4]);
    set_float(in, place + 1 + below(in->count - 1 - place), specials[i / 4 % 4]);
    check_floats(in);
  }
}

TEST(all_but_one_item_cancel) {
  RANDOM_CASES(60) {
    int64_t half = any_size() / 2;
    operand *in = ranged_floats(any_float_type(), 2 * half + 1, below(NOT_FINITE));
    for (int64_t i = 0; i < half; i++) set_float(in, 2 * half - i, -float_at(in, i));
    check_total(in, in->array.type, float_at(in, half) + 0.0);
  }
}

TEST(the_bits_are_the_same_in_any_order_on_any_number_of_threads) {
  operand *in = lopsided_floats();
  for (int i = 0; i < THREAD_COUNTS; i++) {
    context = context_number(i);
    check_total(in, SLUICE_F32, (float)(125003193217 / 2048.0));
    in = picked_from(in, shuffled(in->count));
  }
}

// An accumulator that follows the items' size has to move again and again.
TEST(magnitudes_that_drift_across_the_whole_range) {
  RANDOM_CASES(16) {
    operand *in = ranged_floats(any_float_type(), 1 + below(100000), MODERATE);
    int64_t reach = (in->array.type == SLUICE_F32 ? 90 : 990) * (one_in(2) ? 1 : -1);
    for (int64_t i = 0; i < in->count; i++)
      set_float(in, i, ldexp(float_at(in, i), (int)(reach - 2 * reach * i / in->count)));
    check_floats(in);
  }
}

// Some strips then have none, some a few, and some hardly anything else.
TEST(outliers_of_any_density_match_mpfr) {
  RANDOM_CASES(40) {
    operand *in = ranged_floats(any_float_type(), below(300000), MODERATE);
    double outlier = (double[]){9.97e36, -1e-40, 0x1p100}[below(3)], density = any_density();
    for (int64_t i = 0; i < in->count; i++)
      if (chance(density)) set_float(in, i, one_in(2) ? outlier : -outlier);
    check_floats(in);
  }
}

// ---- The dot product ----

TEST(dot_products_match_the_sum_of_the_rounded_products) {
  EACH_CASE(i, FLOAT_RANGES * scaled(12)) {
    sluice_type type = any_float_type();
    operand *x = ranged_floats(type, min64(any_size(), 1 << 19), i % FLOAT_RANGES);
    operand *y =
        one_in(4) ? x : ranged_floats(type, x->count, ONE_OF(WHOLE, MODERATE, i % FLOAT_RANGES));
    operand *products = blank(type, x->count);
    for (int64_t k = 0; k < x->count; k++) set_float(products, k, float_at(x, k) * float_at(y, k));
    sluice_array first = use(x);
    sluice_number total = {0};
    expect_ok(sluice_dot(context, first, y == x ? first : use(y), &total));
    double expected = exact_sum(products, NULL, x->count, type);
    if (isnan(expected)) expected = NAN;
    expect_equal(total.type, type);
    assert_memory_equal(&total.f, &expected, sizeof expected);
  }
}

TEST(a_dot_product_takes_floats_of_one_type_and_count) {
  const struct {
    sluice_type x, y;
    int64_t more;
    const char *words;
  } rows[] = {{SLUICE_I32, SLUICE_I32, 0, "`x` has type"},
              {SLUICE_F32, SLUICE_F64, 0, "`y` has type"},
              {SLUICE_F64, SLUICE_F64, 1, "`y` has 6 items"}};
  EACH_ROW(row, rows) {
    expect_error(sluice_dot(context, use(filled(row->x, 5, 1)),
                            use(filled(row->y, 5 + row->more, 1)), &(sluice_number){0}),
                 SLUICE_BAD_ARGUMENT, -1, 0);
    expect_words(sluice_last_error(context).message, row->words);
  }
}
