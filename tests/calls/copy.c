// sluice_copy, sluice_fill and sluice_iota.
#include "harness/harness.h"

static void check_copy(operand *from, operand *to) {
  expect_fit(sluice_copy(context, use(from), use(to)), from->count, to->count);
  memcpy(to->items, from->items, (size_t)(min64(from->count, to->count) * to->array.item_size));
}

TEST(any_two_places_and_layouts_match_a_plain_loop) {
  RANDOM_CASES(300) {
    operand *from = random_items(any_size());
    check_copy(from, blank_like(from, one_in(2) ? from->count : any_room(from->count)));
  }
}

// Transfers between host and GPU go through a buffer of 4 MiB.
TEST(arrays_and_records_larger_than_a_transfer) {
  const struct {
    int64_t item_size, count;
  } shapes[] = {{1000, 9000}, {(4 << 20) + 3, 2}};
  EACH_CASE(i, 2 * COUNT_OF(shapes)) {
    operand *from = blank_records(shapes[i / 2].item_size, shapes[i / 2].count);
    for (int64_t at = 0; at < from->count * from->array.item_size; at++)
      from->items[at] = (char)random_bits();
    check_copy(placed(from, i % 2), placed(blank_like(from, from->count), 1 - i % 2));
  }
}

TEST(fill_sets_every_item_in_any_layout) {
  RANDOM_CASES(100) {
    operand *out = blank((sluice_type)(SLUICE_I8 + below(SLUICE_F64 - SLUICE_I8 + 1)), any_size());
    int64_t value = below(128);
    expect_ok(sluice_fill(context, sluice_number_of(value), use(out)));
    for (int64_t i = 0; i < out->count; i++) set_value(out, i, value);
  }
}

TEST(fill_rounds_for_floats_and_refuses_for_integers) {
  EACH_CASE(i, 1) {
    operand *floats = blank(SLUICE_F32, 2);
    expect_ok(sluice_fill(context, sluice_number_of(0.1), use(floats)));
    set_values(floats, (list)LIST(0.1f, 0.1f));

    sluice_array bytes = use(blank(SLUICE_U8, 2));
    expect_error(sluice_fill(context, sluice_number_of(0.5), bytes), SLUICE_BAD_ARGUMENT, -1, 0);
    expect_error(sluice_fill(context, sluice_number_of(256), bytes), SLUICE_BAD_ARGUMENT, -1, 0);
    expect_error(sluice_fill(context, sluice_number_of(0), SLUICE_NONE), SLUICE_BAD_ARGUMENT, -1,
                 0);
  }
}

TEST(iota_in_any_layout_matches_a_plain_loop) {
  RANDOM_CASES(40) {
    operand *out = any_indices(any_size());
    expect_ok(sluice_iota(context, use(out)));
    for (int64_t i = 0; i < out->count; i++) set_index(out, i, i);
  }
}
