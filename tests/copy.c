// sluice_copy.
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
