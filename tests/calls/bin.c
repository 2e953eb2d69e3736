// sluice_bin and sluice_bin_columns.
#include "harness/harness.h"

static void check_bin(operand *keys, int64_t bins, operand *permutation) {
  operand *offsets = any_indices(bins + 1);
  groups all = plain_groups(keys, bins);
  expect_fit(sluice_bin(context, use(keys), use(offsets), use(permutation)), all.starts[bins],
             room_of(permutation));
  for (int64_t b = 0; b <= bins; b++) set_index(offsets, b, all.starts[b]);
  plain_pick(keys, (positions){all.starts[bins], all.members}, NULL, permutation);
}

// As many as the keys can name, at most.
static int64_t any_bin_count(const operand *keys) {
  int64_t bins = ONE_OF(1, 2 + below(30), 255 + below(3), 1 + below(5000), 1 + any_size());
  return min64(bins, (int64_t)fminl(facts[keys->array.type].highest, 1e9) + 1 - keys->array.base);
}

TEST(particles_are_grouped_by_cell) {
  RANDOM_CASES(8) {
    operand *cells = listed(any_integer_type(), (list)LIST(3, 1, 3, 0, 1, 3));
    operand *offsets = blank(SLUICE_I32, 6), *permutation = blank(SLUICE_I64, 6);
    expect_ok(sluice_bin(context, use(cells), use(offsets), use(permutation)));
    set_values(offsets, (list)LIST(0, 1, 3, 3, 6, 6));
    set_values(permutation, (list)LIST(3, 1, 4, 0, 2, 5));
  }
}

TEST(any_keys_and_room_match_a_plain_loop) {
  RANDOM_CASES(150) {
    operand *keys = any_base(blank(any_integer_type(), min64(any_size(), sortable_size())));
    int64_t bins = any_bin_count(keys);
    spread_over(keys, bins, below(SPREADS));
    check_bin(keys, bins, maybe(any_indices(any_room(keys->count))));
  }
}

TEST(every_spread_over_few_and_many_bins) {
  const int64_t bin_counts[] = {1, 256, 700, 5000, 1 << 16, (1 << 16) + 1, 1 << 20};
  EACH_CASE(i, COUNT_OF(bin_counts) * SPREADS) {
    int64_t bins = bin_counts[i / SPREADS];
    operand *keys = spread_over(any_indices(ONE_OF(100, 70001, 70001)), bins, i % SPREADS);
    check_bin(keys, bins, maybe(any_indices(keys->count)));
  }
}

// Whatever the effort, these are dealt before they are counted, and the crowded bucket again.
TEST(a_million_keys_in_thousands_of_bins) {
  EACH_CASE(i, 2) {
    operand *keys = spread_over(any_indices(1 << 20), 5000, i ? ONE_BIN : EVEN);
    check_bin(keys, 5000, any_indices(keys->count));
  }
}

// Without a permutation, a GPU counts these keys instead of sorting them.
TEST(offsets_alone_follow_a_bad_key) {
  const int64_t bin_counts[] = {1, 700, 30000};
  EACH_CASE(i, 2 * COUNT_OF(bin_counts)) {
    int64_t bins = bin_counts[i / 2];
    spread how = i % 2 ? ONE_BIN : EVEN;
    operand *spoilt = spread_over(any_indices(40001), bins, how);
    int64_t bad = spoil_indices(spoilt, bins);
    expect_error(sluice_bin(context, use(spoilt), use_scrap(any_indices(bins + 1)), SLUICE_NONE),
                 SLUICE_BAD_ELEMENT, spoilt->array.base + bad, 0);
    check_bin(spread_over(any_indices(40001), bins, how), bins, NULL);
  }
}

TEST(more_bins_than_the_keys_can_name) {
  RANDOM_CASES(12) {
    operand *keys = any_base(blank(SLUICE_I8 + below(4), below(9000)));
    check_bin(spread_over(keys, 127, EVEN), ONE_OF(300, 70000), any_indices(keys->count));
  }
}

TEST(no_keys_leave_every_bin_empty) {
  RANDOM_CASES(16) {
    check_bin(any_indices(0), ONE_OF(0, 1, 3, 70000), maybe(any_indices(below(2))));
  }
}

TEST(the_first_key_outside_the_bins_is_named) {
  RANDOM_CASES(60) {
    operand *keys = any_base(blank(any_integer_type(), 1 + below(one_in(4) ? 200000 : 9000)));
    int64_t bins = keys->array.item_size < 4 ? 1 + below(126) : any_bin_count(keys);
    int64_t bad = spoil_indices(spread_over(keys, bins, below(SPREADS)), bins);
    if (one_in(10)) bins = bad = 0;
    sluice_array offsets = use_scrap(any_indices(bins + 1));
    expect_error(
        sluice_bin(context, use(keys), offsets, use_scrap(maybe(any_indices(keys->count)))),
        SLUICE_BAD_ELEMENT, keys->array.base + bad, 0);
  }
}

// Read as unsigned, these would name a bin.
TEST(negative_narrow_keys_are_outside_any_number_of_bins) {
  RANDOM_CASES(8) {
    operand *keys = listed(one_in(2) ? SLUICE_I8 : SLUICE_I16, (list)LIST(5, 0, -3, -128));
    expect_error(sluice_bin(context, use(keys), use_scrap(any_indices(70000)), SLUICE_NONE),
                 SLUICE_BAD_ELEMENT, 2, 0);
  }
}

// ---- Dropped keys ----

TEST(keys_of_none_are_left_out) {
  RANDOM_CASES(80) {
    operand *keys = any_base(blank(any_integer_type(), min64(any_size(), sortable_size())));
    int64_t bins = any_bin_count(keys);
    dropping(spread_over(keys, bins, below(SPREADS)));
    check_bin(keys, bins, maybe(any_indices(any_room(plain_groups(keys, bins).starts[bins]))));
  }
}

TEST(keys_that_are_all_none_need_no_bins) {
  RANDOM_CASES(8) {
    operand *keys = filled(SLUICE_I8 + 2 * below(4), 1 + below(9000), -1);
    keys->array = sluice_skipping_none(keys->array);
    check_bin(keys, ONE_OF(0, 0, 1, 5000), maybe(any_indices(below(2))));
  }
}

// ---- Columns ----

static sluice_status bin_table(operand *keys, table *t, operand *offsets, operand *permutation,
                               int64_t *kept) {
  for (int c = 0; c < t->columns; c++) t->from[c].skips_none = t->to[c].skips_none = false;
  return sluice_bin_columns(context, use(keys), t->columns, t->from, t->to, use(offsets),
                            use(permutation), kept);
}

// The outputs that the table lacks get `room`.
static void check_table(operand *keys, int64_t bins, table *t, int64_t room, operand *permutation) {
  room = min64(use_table(t, room), room_of(permutation));
  operand *offsets = any_indices(bins + 1);
  groups all = plain_groups(keys, bins);
  int64_t kept = -1;
  expect_fit(bin_table(keys, t, offsets, permutation, &kept), all.starts[bins], room);
  expect_equal(kept, all.starts[bins]);
  plain_pick(NULL, (positions){bins + 1, all.starts}, NULL, offsets);
  pick_rows(t, (positions){kept, all.members}, room, permutation);
}

static operand *keys_for(int64_t count, int64_t *bins) {
  operand *keys = any_base(blank(any_integer_type(), count));
  *bins = one_in(3) ? 2 : any_bin_count(keys);
  spread_over(keys, *bins, below(SPREADS));
  return one_in(2) ? dropping(keys) : keys;
}

// A lone column of words travels with the keys, and others are gathered.
static table one_column_or_more(void) {
  return one_in(3) ? any_table(1, min64(any_size(), sortable_size() / 4)) : any_small_table();
}

// The keys may be one of the columns, or a field of one.
static void put_keys_in(table *t, operand *keys) {
  if (one_in(3)) return;
  t->in[below(t->columns)] = one_in(2) ? keys : records_of(&keys, 1);
}

TEST(particles_are_partitioned_and_the_dead_dropped) {
  RANDOM_CASES(8) {
    operand *events = listed(SLUICE_I8 + 2 * below(4), (list)LIST(1, -1, 0, 1, -1, 0));
    operand *energies = listed(SLUICE_F64, (list)LIST(10, 11, 12, 13, 14, 15));
    operand *offsets = blank(SLUICE_I32, 4);
    sluice_array columns[] = {use(events), use(energies)};
    int64_t kept = -1;
    expect_ok(sluice_bin_columns(context, sluice_skipping_none(columns[0]), 2, columns, columns,
                                 use(offsets), SLUICE_NONE, &kept));
    expect_equal(kept, 4);
    set_values(offsets, (list)LIST(0, 2, 4, 4));
    set_values(events, (list)LIST(0, 0, 1, 1));
    set_values(energies, (list)LIST(12, 15, 10, 13));
  }
}

TEST(columns_and_any_room_match_a_plain_loop) {
  RANDOM_CASES(80) {
    table t = one_column_or_more();
    int64_t bins;
    operand *keys = keys_for(t.in[0]->count, &bins);
    put_keys_in(&t, keys);
    int64_t room = any_room(plain_groups(keys, bins).starts[bins]);
    check_table(keys, bins, &t, room,
                one_in(3) ? any_indices(one_in(4) ? any_room(room) : room) : NULL);
  }
}

TEST(columns_in_place_match_a_plain_loop) {
  RANDOM_CASES(100) {
    table t = one_column_or_more();
    int64_t bins, count = t.in[0]->count;
    operand *keys = keys_for(count, &bins);
    put_keys_in(&t, keys);
    keep_some_in_place(&t);
    check_table(keys, bins, &t, count, one_in(3) ? any_indices(count) : NULL);
  }
}

// Particles in order of cell, of which none, a few or many have since crossed into a neighbour.
TEST(particles_that_have_barely_moved) {
  const int64_t bin_counts[] = {2, 200, 7000, 300000};
  const double shares[] = {0, 0.02, 0.3};
  EACH_CASE(i, COUNT_OF(bin_counts) * COUNT_OF(shares)) {
    int64_t bins = bin_counts[i / COUNT_OF(shares)],
            count = ONE_OF(30000, 30000, 210000) + below(999);
    operand *keys = spread_over(any_indices(count), bins, IN_ORDER);
    for (int64_t j = 0; j < count; j++) {
      if (chance(shares[i % COUNT_OF(shares)]))
        set_index(keys, j, (index_at(keys, j) + ONE_OF(1, 64, bins - 1, 64 * (bins - 1))) % bins);
    }
    if (one_in(3)) dropping(keys);
    table t = any_table(1 + (int)below(3), count);
    put_keys_in(&t, keys);
    if (!one_in(3)) keep_some_in_place(&t);
    check_table(keys, bins, &t, count, NULL);
  }
}

// The keys alone, or with one column of numbers that may travel with them, into any room.
static void check_with_a_column(operand *keys, int64_t bins) {
  int64_t room = one_in(2) ? keys->count : any_room(plain_groups(keys, bins).starts[bins]);
  if (one_in(2)) {
    check_bin(keys, bins, any_indices(room));
    return;
  }
  table t = any_table(1, keys->count);
  t.in[0] = random_numbers(any_integer_type(), keys->count);
  check_table(keys, bins, &t, room, NULL);
}

// A GPU partitions into as many as 8. The long keys give each of its warps several strips.
TEST(every_few_bins_and_size_of_key) {
  EACH_CASE(i, 9 * 4) {
    int64_t bins = 1 + i / 4, count = bins == 2 ? sortable_size() * 4 : ONE_OF(512, 4096, 40000);
    operand *keys = any_base(blank(SLUICE_I8 + 2 * (i % 4) + below(2), count - 1 + below(3)));
    spread_over(keys, bins, one_in(2) ? EVEN : below(SPREADS));
    check_with_a_column(one_in(2) ? dropping(keys) : keys, bins);
    check_bin(keys, bins, NULL);
  }
}

// Of 16 to 64 bits, which can name many cells.
static operand *cells_in_order(int64_t count, int64_t bins) {
  operand *keys = any_base(blank(SLUICE_I16 + below(6), count));
  for (int64_t i = 0; i < count; i++) set_index(keys, i, i * bins / count);
  return keys;
}

// A fifth step into a neighbour, in a periodic grid of one to three dimensions.
TEST(particles_in_grids_of_any_density) {
  RANDOM_CASES(60) {
    int64_t count = 8193 + below(one_in(8) ? 900000 : 90000),
            bins = min64(257 + count / ONE_OF(2, 7, 20, 300, 5000), INT16_MAX - 1),
            side = 5 + below(70);
    operand *keys = cells_in_order(count, bins);
    for (int64_t i = 0, dimensions = 1 + below(3); i < count; i++) {
      int64_t step = (int64_t)pow((double)side, (double)below(dimensions));
      if (one_in(5)) set_index(keys, i, (index_at(keys, i) + step * ONE_OF(1, bins - 1)) % bins);
    }
    check_with_a_column(one_in(3) ? dropping(keys) : keys, bins);
  }
}

// With 10 keys to a cell a GPU takes 256 cells as a bucket, and gives up on keys in order if a
// bucket has over 6,144, or has some in over 64 strips of 1,024, or if a strip meets over 24.
TEST(keys_in_order_on_either_side_of_each_limit) {
  enum { BINS = 10240, COUNT = 10 * BINS, BUCKET = 2560, STRIP = 1024 };
  EACH_CASE(i, 6) {
    int over = i % 2;
    operand *keys = any_base(blank(SLUICE_I32, COUNT));
    for (int64_t j = 0; j < COUNT; j++) set_index(keys, j, j / 10);
    if (i / 2 == 0) // the last bucket grows
      for (int64_t j = COUNT - 6144 - over; j < COUNT; j++)
        set_index(keys, j, BINS - 1 - below(256));
    if (i / 2 == 1) // the first, which fills three strips, has strays in others
      for (int64_t strip = 3; strip < 64 + over; strip++)
        set_index(keys, strip * STRIP + below(STRIP), below(256));
    if (i / 2 == 2) // the last strip has strays of other buckets
      for (int64_t j = 0; j < 23 + over; j++)
        set_index(keys, COUNT - STRIP + j * 41, j * BUCKET / 10);
    check_with_a_column(keys, BINS);
  }
}

// The keys before the bad one may be "none", which is no fault.
TEST(a_bad_key_is_named_and_leaves_the_columns_in_place_alone) {
  EACH_CASE(i, 4 + scaled(50)) {
    int64_t count = i < 4 ? 210000 : 1 + below(9000), bins = ONE_OF(1, 2, 100, 5000);
    if (i < 4) bins = i < 2 ? 2 : 5000;
    operand *keys = spread_over(any_indices(count), bins, i < 4 ? IN_ORDER : below(SPREADS));
    if (one_in(2)) dropping(keys);
    int64_t bad = ONE_OF(0, count - 1, below(count));
    set_index(keys, bad, ONE_OF(bins, keys->array.skips_none ? -2 : -1, INT32_MAX - 1));
    table t = any_table(i % 2 ? 1 : 3, count);
    put_keys_in(&t, keys);
    keep_some_in_place(&t);
    use_table(&t, count);
    scrap_outputs(&t);
    operand *offsets = any_indices(bins + 1), *permutation = one_in(3) ? any_indices(count) : NULL;
    use_scrap(offsets), use_scrap(permutation);
    expect_error(bin_table(keys, &t, offsets, permutation, NULL), SLUICE_BAD_ELEMENT,
                 keys->array.base + bad, 0);
  }
}
