// sluice_sort_columns.
#include "harness/harness.h"

#include "device/tuning.h"

typedef struct {
  table t;
  int keys;
  sluice_direction directions[SLUICE_MAX_COLUMNS];
  segments all; // with no bounds, the table is sorted as a whole
  operand *permutation;
} sorting;

static int compare_items(const operand *key, sluice_direction direction, int64_t i, int64_t j) {
  int sign = direction == SLUICE_ASCENDING ? 1 : -1;
  if (!is_float(key->array.type)) {
    wide x = integer_at(key, i), y = integer_at(key, j);
    return sign * ((x > y) - (x < y));
  }
  double x = float_at(key, i), y = float_at(key, j);
  return isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : sign * ((x > y) - (x < y));
}

static int compare_rows(const void *a, const void *b, void *problem) {
  const sorting *s = problem;
  int64_t i = *(const int64_t *)a, j = *(const int64_t *)b;
  for (int key = 0; key < s->keys; key++) {
    int order = compare_items(s->t.in[key], s->directions[key], i, j);
    if (order) return order;
  }
  return (i > j) - (i < j);
}

static void plain_sort(sorting *s) {
  segments all = s->all.bounds ? s->all : evenly(s->t.in[0]->count, INT64_MAX);
  int64_t first = all.bounds[0];
  positions order = {all.bounds[all.count] - first, temporary(s->t.in[0]->count * 8)};
  for (int64_t j = 0; j < order.count; j++) order.at[j] = first + j;
  for (const int64_t *b = all.bounds; b < all.bounds + all.count; b++)
    qsort_r(order.at + (b[0] - first), (size_t)(b[1] - b[0]), 8, compare_rows, s);
  for (int64_t j = 0; j < order.count; j++) set_index(s->permutation, first + j, order.at[j]);
  for (int c = 0; c < s->t.columns; c++) {
    if (!s->t.out[c]) continue;
    operand before = snapshot_of(s->t.in[c]), sorted = slice_of(s->t.out[c], first, order.count);
    plain_pick(&before, order, &sorted, NULL);
  }
}

// A column with no output gets SLUICE_NONE.
static sluice_status sort(sorting *s) {
  table *t = &s->t;
  bool all_ascend = true;
  for (int c = 0; c < t->columns; c++) {
    t->from[c] = use(t->in[c]), t->to[c] = use(t->out[c]);
    all_ascend &= s->directions[c] == SLUICE_ASCENDING;
  }
  return sluice_sort_columns(context, s->keys, t->columns, t->from,
                             all_ascend && one_in(2) ? NULL : s->directions, use_offsets(s->all),
                             t->to, use(s->permutation));
}

static void check_sort(sorting *s) {
  expect_ok(sort(s));
  plain_sort(s);
}

// ---- Inputs ----

// All keys but the last mostly have few values, so that the later ones decide something.
static sorting any_sorting(int keys, int others, int64_t count) {
  sorting s = {any_table(keys + others, count), .keys = keys};
  for (int key = 0; key < keys; key++) {
    bool ties = key < keys - 1 && !one_in(4);
    s.t.in[key] = ties ? shaped_keys(any_type(), count, ONE_OF(FEW_VALUES, FEW_VALUES, SPIKED))
                       : any_keys(any_type(), count);
    if (one_in(3)) with_twins(s.t.in[key]);
    s.directions[key] = below(2);
  }
  return s;
}

static sorting any_small_sorting(void) {
  return any_sorting((int)ONE_OF(1, 1, 2, 3), (int)below(4),
                     min64(any_size(), sortable_size() / 4));
}

static void add_outputs(sorting *s) {
  int64_t count = s->t.in[0]->count;
  if (one_in(2)) keep_some_in_place(&s->t);
  for (int c = 0; c < s->t.columns; c++) {
    if (!s->t.out[c] && !one_in(5)) s->t.out[c] = blank_like(s->t.in[c], count + ONE_OF(0, 0, 5));
  }
  if (one_in(3)) s->permutation = any_indices(count + below(2));
}

// ---- Whole tables ----

TEST(known_orders) {
  const struct {
    sluice_direction first, second;
    list offsets, order;
  } rows[] = {
      {SLUICE_ASCENDING, SLUICE_ASCENDING, NOTHING, LIST(3, 6, 1, 2, 4, 0, 5)},
      {SLUICE_ASCENDING, SLUICE_DESCENDING, NOTHING, LIST(6, 3, 1, 0, 2, 4, 5)},
      {SLUICE_DESCENDING, SLUICE_ASCENDING, NOTHING, LIST(2, 4, 0, 5, 3, 6, 1)},
      {SLUICE_ASCENDING, SLUICE_ASCENDING, LIST(0, 3, 3, 7), LIST(1, 2, 0, 3, 6, 4, 5)},
      {SLUICE_ASCENDING, SLUICE_ASCENDING, LIST(2, 4, 5), LIST(0, 1, 3, 2, 4, 5, 6)},
  };
  EACH_ROW(row, rows) {
    operand *materials = listed(any_integer_type(), (list)LIST(2, 1, 2, 1, 2, 2, 1));
    operand *energies = listed(any_float_type(), (list)LIST(5, NAN, 0, -1, -0.0, NAN, 3));
    operand *ids = listed(any_type(), (list)LIST(0, 1, 2, 3, 4, 5, 6));
    operand *offsets = row->offsets.count ? listed(SLUICE_I32, row->offsets) : NULL;
    expect_ok(sluice_sort_columns(
        context, 2, 3, (sluice_array[]){use(materials), use(energies), use(ids)},
        (sluice_direction[]){row->first, row->second}, use(offsets),
        (sluice_array[]){SLUICE_NONE, SLUICE_NONE, use(ids)}, SLUICE_NONE));
    set_values(ids, row->order);
  }
}

TEST(any_keys_and_outputs_match_a_plain_sort) {
  RANDOM_CASES(100) {
    sorting s = any_small_sorting();
    add_outputs(&s);
    check_sort(&s);
  }
}

TEST(two_keys_on_every_route) {
  const int64_t counts[] = {3500, 4200, 210000};
  EACH_CASE(i, COUNT_OF(counts)) {
    sorting s = any_sorting(2, 1, counts[i] + below(500));
    keep_some_in_place(&s.t);
    s.permutation = any_indices(s.t.in[0]->count);
    check_sort(&s);
  }
}

// The rows differ so seldom that every key decides between some of them.
TEST(every_column_of_the_widest_table_is_a_key) {
  enum { COUNT = 300 };
  EACH_CASE(has_segments, 2) {
    sorting s = {{.columns = SLUICE_MAX_COLUMNS}, .keys = SLUICE_MAX_COLUMNS};
    for (int c = 0; c < s.keys; c++) {
      s.t.in[c] = filled(any_type(), COUNT, 1), s.directions[c] = below(2);
      for (int odd = 0; odd < 3; odd++) set_value(s.t.in[c], below(COUNT), 2);
    }
    if (has_segments) s.all = evenly(COUNT, 120);
    keep_some_in_place(&s.t);
    s.permutation = any_indices(COUNT);
    check_sort(&s);
  }
}

TEST(records_move_in_place_by_fields_of_their_own) {
  RANDOM_CASES(60) {
    int64_t count = min64(any_size(), sortable_size() / 8);
    sorting s = any_sorting(1 + (int)below(3), 1 + (int)below(2), count);
    if (one_in(2)) s.t.out[s.t.columns - 1] = s.t.in[s.t.columns - 1];
    s.t.in[s.keys] = s.t.out[s.keys] = records_of(s.t.in, s.keys);
    if (one_in(3)) s.t.out[0] = blank_like(s.t.in[0], count);
    if (one_in(3)) s.permutation = any_indices(count);
    if (one_in(2)) s.all = any_segmentation(count);
    check_sort(&s);
  }
}

// ---- Segments ----

TEST(any_segments_match_a_plain_sort) {
  RANDOM_CASES(150) {
    sorting s = any_small_sorting();
    s.all = any_segmentation(s.t.in[0]->count);
    add_outputs(&s);
    check_sort(&s);
  }
}

// Keys alone, pairs, and a table that follows a permutation.
TEST(every_mix_of_lengths) {
  enum { FORMS = 3 };
  EACH_CASE(i, LENGTH_MIXES * FORMS * scaled(2)) {
    length_mix mix = i / FORMS % LENGTH_MIXES;
    int64_t count = items_for(mix);
    sorting s = any_sorting(i % FORMS == 2 ? 2 : 1, i % FORMS > 0, count);
    s.all = mixed_segments(count, mix);
    for (int c = 0; c < s.t.columns; c++)
      s.t.out[c] = one_in(2) ? s.t.in[c] : blank_like(s.t.in[c], count);
    check_sort(&s);
  }
}

TEST(segments_of_one_length) {
  const int64_t lengths[] = {1, 2, 8, 32, 33, 50, 1000, 3500, 4096, 4097, 20000};
  EACH_CASE(i, COUNT_OF(lengths) * scaled(3)) {
    int64_t length = lengths[i % COUNT_OF(lengths)];
    int64_t count = (2 + 5000 / length) * length + below(2) * below(length);
    sorting s = any_sorting(1, (int)below(2), count);
    s.all = evenly(count, length);
    add_outputs(&s);
    s.t.out[0] = s.t.in[0];
    check_sort(&s);
  }
}

// The host sorts these without positions, several to a tile or in several tiles.
TEST(segments_of_four_byte_keys_alone) {
  const int64_t lengths[] = {22, 63, 64, 65, 128, 129, 256, 257, 700};
  EACH_ROW(length, lengths) {
    int64_t count = 11 * *length + below(*length);
    sorting s = any_sorting(1, 0, count);
    s.t.in[0] = shaped_keys(ONE_OF(SLUICE_I32, SLUICE_F32), count, SCATTERED);
    s.t.out[0] = one_in(2) ? s.t.in[0] : blank_like(s.t.in[0], count);
    s.all = evenly(count, *length);
    check_sort(&s);
  }
}

// Whatever the effort, one is long enough for the route of a long array.
// The sort by the leading key stalls after that by the later one has run, so both start again.
TEST(a_wide_leading_key_of_few_digits) {
  require(REAL_GPU);
  sorting s = any_sorting(2, 1, STALLING_SORT_ITEMS + below(999));
  s.t.in[0] = blank(SLUICE_I64, s.t.in[1]->count);
  for (int64_t i = 0; i < s.t.in[0]->count; i++) set_integer(s.t.in[0], i, below(200));
  for (int c = 0; c < s.t.columns; c++) s.t.out[c] = s.t.in[c];
  check_sort(&s);
}

TEST(huge_segments_among_small_ones) {
  EACH_CASE(i, 1 + scaled(4)) {
    const int64_t lengths[] = {3,    0,  320000 + below(9999),        1,  0, 0,
                               4097, 50, i ? sortable_size() / 8 : 2, 900};
    segments all = of_lengths(lengths, COUNT_OF(lengths));
    sorting s = any_sorting(1, 1, all.bounds[all.count] + below(2) * 77);
    s.all = all, s.t.in[1] = shaped_keys(SLUICE_U32, s.t.in[0]->count, RISING);
    s.t.out[0] = s.t.in[0], s.t.out[1] = s.t.in[1];
    check_sort(&s);
  }
}

TEST(with_no_items_in_segments_nothing_is_written) {
  RANDOM_CASES(16) {
    sorting s = any_sorting(1 + (int)below(2), 1, 500);
    int64_t count = ONE_OF(0, 1, 9000);
    s.all = with_offsets((segments){
        count, .bounds = (int64_t *)filled(SLUICE_I64, count + 1, ONE_OF(0, 7, 500))->items});
    add_outputs(&s);
    expect_ok(sort(&s));
  }
}

// ---- Failures ----

static void use_scraps(sorting *s) {
  scrap_outputs(&s->t);
  use_scrap(s->permutation);
}

TEST(a_short_output_is_reported_and_not_overrun) {
  RANDOM_CASES(40) {
    int64_t count = 1 + below(9000);
    sorting s = any_sorting(1 + (int)below(2), (int)below(3), count);
    if (one_in(2)) s.all = any_segmentation(count);
    int short_one = (int)below(s.t.columns + 1);
    int64_t room = ONE_OF(0, count - 1, below(count));
    for (int c = 0; c < s.t.columns; c++)
      s.t.out[c] =
          c == short_one ? blank_like(s.t.in[c], room) : maybe(blank_like(s.t.in[c], count));
    s.permutation = short_one == s.t.columns ? any_indices(room) : maybe(any_indices(count));
    use_scraps(&s);
    expect_error(sort(&s), SLUICE_TOO_SMALL, -1, count);
  }
}

// The other segments are good, and a back end may come to them first.
TEST(a_bad_offset_is_named_and_leaves_the_columns_in_place_alone) {
  EACH_CASE(i, LENGTH_MIXES + scaled(50)) {
    int64_t count = i < LENGTH_MIXES ? 40000 : below(20000);
    sorting s = any_sorting(1 + (int)below(2), (int)below(3), count);
    s.all = i < LENGTH_MIXES ? mixed_segments(count, i) : any_segments(count);
    int64_t bad = spoil_offsets(s.all, count);
    add_outputs(&s);
    keep_some_in_place(&s.t);
    use_scraps(&s);
    expect_error(sort(&s), SLUICE_BAD_ELEMENT, bad, 0);
  }
}
