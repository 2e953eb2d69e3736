// sluice_gather.
#include "harness/harness.h"

#include <sys/mman.h>

static void check_gather(operand *in, operand *indices, operand *out) {
  expect_fit(sluice_gather(context, use(in), use(indices), use(out)), indices->count, out->count);
  for (int64_t j = 0; j < min64(indices->count, out->count); j++)
    if (index_at(indices, j) >= 0) copy_item(in, index_at(indices, j), out, j);
}

// Fewer if the items are large.
static operand *indices_into(const operand *in, int64_t count) {
  count = in->count ? min64(count, 8 * largest_size() / in->array.item_size) : 0;
  sluice_type type = any_integer_type();
  operand *indices = holds(type, in->count + 1) ? any_base(blank(type, count)) : any_indices(count);
  return spread_over(indices, in->count, one_in(2) ? EVEN : below(SPREADS));
}

TEST(known_indices) {
  RANDOM_CASES(8) {
    operand *in = listed(any_type(), (list)LIST(10, 20, 30)), *out = blank_like(in, 3);
    operand *bad = listed(SLUICE_I32, (list)LIST(2, 0, 3, -1));
    operand *good = listed(SLUICE_I32, (list)LIST(2, 0, 2));
    expect_error(sluice_gather(context, use(in), use(bad), use_scrap(blank_like(in, 4))),
                 SLUICE_BAD_ELEMENT, 2, 0);
    expect_ok(sluice_gather(context, use(in), use(good), use(out)));
    set_values(out, (list)LIST(30, 10, 30));
  }
}

TEST(any_items_and_room_match_a_plain_loop) {
  RANDOM_CASES(200) {
    operand *in = any_base(random_items(any_size()));
    operand *indices = indices_into(in, any_size());
    check_gather(in, indices, blank_like(in, any_room(indices->count)));
  }
}

// The table is longer than the indices can reach, so a negative one read as unsigned would be in
// it.
TEST(narrow_indices_look_up_a_table) {
  EACH_CASE(i, 4 * 2 * 2) {
    sluice_type type = SLUICE_I8 + i % 4;
    operand *table = random_numbers(any_type(), 70000), *indices = blank(type, 100003);
    int base = indices->array.base = i / 4 % 2;
    int64_t reach = (int64_t)facts[type].highest + 1 - base, bad = below(indices->count);
    for (int64_t j = 0; j < indices->count; j++) set_index(indices, j, j % reach);
    operand *out = blank_like(table, indices->count);
    if (i < 8 || !holds(type, base - 1)) {
      check_gather(table, indices, out);
      continue;
    }
    set_integer(indices, bad, one_in(2) ? base - 1 : (wide)facts[type].lowest);
    expect_error(sluice_gather(context, use(table), use(indices), use_scrap(out)),
                 SLUICE_BAD_ELEMENT, base + bad, 0);
  }
}

TEST(none_leaves_its_output_to_match_a_plain_loop) {
  RANDOM_CASES(60) {
    operand *in = random_items(any_size());
    operand *indices = dropping(indices_into(in, any_size()));
    if (turn == 0) in = blank_like(in, 0), indices = dropping(filled(SLUICE_I16, 9, -1));
    check_gather(in, indices, with_random_bytes(blank_like(in, any_room(indices->count))));
  }
}

TEST(none_is_skipped_in_every_column) {
  RANDOM_CASES(20) {
    table t = any_table(1 + (int)below(4), 1 + below(999));
    operand *indices = dropping(spread_over(any_indices(below(9000)), t.in[0]->count, EVEN));
    use_table(&t, indices->count);
    expect_ok(sluice_gather_columns(context, t.columns, t.from, use(indices), t.to));
    for (int c = 0; c < t.columns; c++)
      for (int64_t j = 0; j < indices->count; j++)
        if (index_at(indices, j) >= 0) copy_item(t.in[c], index_at(indices, j), t.out[c], j);
  }
}

TEST(indices_may_gather_themselves) {
  RANDOM_CASES(10) {
    operand *indices = any_indices(any_size());
    spread_over(indices, indices->count, EVEN);
    check_gather(indices, indices, blank_like(indices, indices->count));
  }
}

TEST(the_first_index_out_of_range_is_named) {
  RANDOM_CASES(80) {
    operand *in = random_items(1 + below(9000));
    operand *indices = indices_into(in, 1 + any_size());
    if (one_in(3)) dropping(indices);
    int64_t bad = spoil_indices(indices, in->count);
    if (one_in(10) && !indices->array.skips_none) in = blank_like(in, bad = 0);
    sluice_array out = use_scrap(blank_like(in, indices->count));
    expect_error(sluice_gather(context, use(in), use(indices), out), SLUICE_BAD_ELEMENT,
                 indices->array.base + bad, 0);
  }
}

// Read as unsigned, it would be in range. The refusal comes before any access, so the host's input
// needs no memory.
TEST(a_negative_index_is_outside_any_input) {
  context = host_context();
  sluice_array in = sluice_host((uint8_t *)(1LL << 40), 1LL << 32);
  operand *indices = placed(filled(SLUICE_I32, 1, -1), SLUICE_HOST);
  expect_error(
      sluice_gather(context, in, use(indices), use_scrap(placed(blank(SLUICE_U8, 1), SLUICE_HOST))),
      SLUICE_BAD_ELEMENT, 0, 0);
}

// The host finds an item's row by a multiplication that is exact only below 2^31. Few pages are
// touched.
TEST(rows_of_two_gigabytes_and_more) {
  RANDOM_CASES(40) {
    context = host_context();
    int64_t width = one_in(4) ? 1LL << (1 + below(30)) : 2 + below(1LL << below(31));
    int64_t pitch = width + 1, rows = INT32_MAX / pitch + ONE_OF(0, 0, 1, INT32_MAX / pitch);
    size_t bytes = (size_t)(rows * pitch);
    uint8_t *items = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    expect(items != MAP_FAILED, "cannot map %zu bytes", bytes);
    operand *indices = placed(blank(one_in(2) ? SLUICE_U32 : SLUICE_I64, 2), SLUICE_HOST);
    operand *out = placed(blank(SLUICE_U8, 2), SLUICE_HOST);
    for (int i = 0; i < 2; i++) {
      int64_t column = i * (width - 1);
      set_index(indices, i, (rows - 1) * width + column);
      set_integer(out, i, items[(rows - 1) * pitch + column] = (uint8_t)(1 + i));
    }
    sluice_array in = sluice_rows(sluice_host(items, rows * width), width, pitch);
    expect_ok(sluice_gather(context, in, use(indices), use(out)));
    munmap(items, bytes);
  }
}
