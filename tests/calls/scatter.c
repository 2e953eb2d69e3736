// sluice_scatter.
#include "harness/harness.h"

static bool replaces(const operand *values, int64_t i, const operand *out, int64_t j,
                     sluice_collision collision) {
  if (collision == SLUICE_KEEP_LAST) return true;
  bool lowest = collision == SLUICE_KEEP_MIN;
  if (!is_float(out->array.type))
    return lowest ? integer_at(values, i) < integer_at(out, j)
                  : integer_at(values, i) > integer_at(out, j);
  double value = float_at(values, i), held = float_at(out, j);
  if (isnan(value) || isnan(held)) return !isnan(value);
  return lowest == (value == held ? signbit(value) != 0 : value < held);
}

static void check_scatter(operand *values, operand *indices, sluice_collision collision,
                          operand *out) {
  expect_ok(sluice_scatter(context, use(values), use(indices), collision, use(out)));
  for (int64_t i = 0; i < indices->count; i++) {
    int64_t j = index_at(indices, i);
    if (j >= 0 && replaces(values, i, out, j, collision)) copy_item(values, i, out, j);
  }
}

static operand *indices_into(int64_t length, int64_t count, spread how) {
  sluice_type type = any_integer_type();
  operand *indices = holds(type, length + 1) ? any_base(blank(type, count)) : any_indices(count);
  spread_over(indices, length, how);
  return one_in(4) ? dropping(indices) : indices;
}

// From far fewer items than there are values to far more.
static int64_t any_length(const operand *values) {
  int64_t count = values->count, most = 8 * largest_size() / values->array.item_size;
  return 1 + min64(ONE_OF(below(4), below(300), count, 2 * count - below(2) * count / 2, 9 * count),
                   most);
}

TEST(known_collisions) {
  const struct {
    sluice_collision collision;
    list out;
  } rows[] = {{SLUICE_KEEP_LAST, LIST(1, -0.0, NAN, NAN, 9)},
              {SLUICE_KEEP_MIN, LIST(-4, -0.0, 6, -NAN, 9)},
              {SLUICE_KEEP_MAX, LIST(5, 0, 6, -NAN, 9)}};
  EACH_ROW(row, rows) {
    operand *values = listed(any_float_type(), (list)LIST(-4, 0, 6, 3, -0.0, NAN, 1, NAN));
    operand *indices = listed(SLUICE_I32, (list)LIST(0, 1, 2, 0, 1, 2, 0, 3));
    operand *out = listed(values->array.type, (list)LIST(5, -0.0, NAN, -NAN, 9));
    expect_ok(sluice_scatter(context, use(values), use(indices), row->collision, use(out)));
    set_values(out, row->out);
  }
}

TEST(the_last_of_any_items_match_a_plain_loop) {
  RANDOM_CASES(120) {
    operand *values = random_items(any_size());
    operand *out = with_random_bytes(blank_like(values, any_length(values)));
    check_scatter(values, indices_into(out->count, values->count, below(SPREADS)), SLUICE_KEEP_LAST,
                  out);
  }
}

// A GPU looks whether many indices are in order, and one exception has to show.
TEST(indices_in_order_or_all_but_one_match_a_plain_loop) {
  enum { COUNT = (1 << 18) + 77 };
  EACH_CASE(i, 6 + scaled(12)) {
    operand *values = with_random_bytes(i % 3 ? blank(any_type(), COUNT) : blank_records(3, COUNT));
    operand *out = blank_like(values, ONE_OF(300, COUNT, 3 * COUNT));
    operand *indices = spread_over(any_indices(COUNT), out->count, IN_ORDER);
    int64_t stray = ONE_OF(COUNT - 1, 128 * (9 + below(COUNT / 128 - 9)), 999 + below(COUNT - 999));
    if (i % 2) copy_item(indices, 0, indices, stray);
    check_scatter(values, indices, SLUICE_KEEP_LAST, out);
  }
}

TEST(minima_and_maxima_of_every_type_match_a_plain_loop) {
  EACH_CASE(i, 20 + scaled(100)) {
    sluice_type type = SLUICE_I8 + i / 2 % 10;
    operand *values = with_twins(any_keys(type, i < 20 ? 3000 : any_size()));
    operand *out = with_twins(any_keys(type, any_length(values)));
    for (int64_t j = 0; j < values->count; j += 1 + below(40))
      set_value(values, j, edge_value(type));
    check_scatter(values, indices_into(out->count, values->count, below(SPREADS)),
                  SLUICE_KEEP_MIN + i % 2, out);
  }
}

TEST(none_needs_no_output) {
  EACH_CASE(collision, 3) {
    operand *values = random_numbers(any_type(), 9);
    check_scatter(values, dropping(filled(SLUICE_I64, 9, -1)), collision,
                  blank_like(values, below(2)));
  }
}

TEST(a_bad_index_is_named_and_changes_nothing) {
  EACH_CASE(i, 3 + scaled(60)) {
    operand *values = random_numbers(any_type(), i < 3 ? 270001 : 1 + any_size());
    int64_t length = any_length(values);
    operand *indices = indices_into(length, values->count, below(SPREADS));
    int64_t bad = spoil_indices(indices, length);
    if (one_in(16) && !indices->array.skips_none) length = bad = 0;
    expect_error(
        sluice_scatter(context, use(values), use(indices), i % 3, use(blank_like(values, length))),
        SLUICE_BAD_ELEMENT, indices->array.base + bad, 0);
  }
}
