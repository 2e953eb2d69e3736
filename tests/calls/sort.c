// sluice_sort.
#include "harness/harness.h"

#include "device/sampling.h"
#include "device/tuning.h"

typedef struct {
  operand *keys, *values, *permutation;
} outputs;

static void check_sort(operand *keys, operand *values, sluice_direction direction, outputs out) {
  int64_t room = min64(room_of(out.keys), min64(room_of(out.values), room_of(out.permutation)));
  expect_fit(sluice_sort(context, use(keys), use(values), direction, use(out.keys), use(out.values),
                         use(out.permutation)),
             keys->count, room);
  positions order = plain_order(keys, direction, false, NAN_LAST, room);
  plain_pick(keys, order, out.keys, out.permutation);
  plain_pick(values, order, out.values, NULL);
}

TEST(known_orders) {
  const struct {
    sluice_type type;
    list keys, ascending, descending;
  } rows[] = {
      {SLUICE_F32, LIST(0, -0.0, 1, -0.0, 0, -1), LIST(5, 0, 1, 3, 4, 2), LIST(2, 0, 1, 3, 4, 5)},
      {SLUICE_F64, LIST(NAN, INFINITY, -NAN, -INFINITY), LIST(3, 1, 0, 2), LIST(1, 3, 0, 2)},
      {SLUICE_I8, LIST(127, -128, 0, -128), LIST(1, 3, 2, 0), LIST(0, 2, 1, 3)},
      {SLUICE_U64, LIST(UINT64_MAX, 0x1p63L, 0, UINT64_MAX), LIST(2, 1, 0, 3), LIST(0, 3, 1, 2)},
      {SLUICE_I32, NOTHING, NOTHING, NOTHING},
  };
  EACH_ROW(row, rows) {
    sluice_direction direction = below(2);
    operand *keys = listed(row->type, row->keys), *sorted_keys = blank_like(keys, keys->count);
    operand *values = listed(SLUICE_I64, (list){row->keys.count, {0, 1, 2, 3, 4, 5}});
    operand *order = blank_like(values, keys->count);
    expect_ok(sluice_sort(context, use(keys), use(values), direction, use(sorted_keys), use(order),
                          SLUICE_NONE));
    set_values(order, direction == SLUICE_ASCENDING ? row->ascending : row->descending);
    plain_pick(keys, (positions){order->count, (int64_t *)order->items}, sorted_keys, NULL);
  }
}

TEST(any_outputs_and_room_match_a_plain_sort) {
  RANDOM_CASES(150) {
    operand *values = random_items(min64(any_size(), sortable_size() / 4));
    operand *keys = any_base(any_keys(any_type(), values->count));
    int64_t room = one_in(2) ? keys->count : any_room(keys->count);
    outputs out = {.keys = maybe(blank_like(keys, room))};
    out.values = maybe(blank_like(values, one_in(8) ? any_room(room) : room));
    out.permutation = maybe(any_indices(one_in(8) ? any_room(room) : room));
    check_sort(keys, out.values ? values : maybe(values), below(2), out);
  }
}

// Keys alone can be rebuilt from their digits, but for the zeros' signs and the NaNs' payloads.
TEST(keys_alone_of_every_type_and_shape) {
  EACH_CASE(i, 10 * ALL_SHAPES) {
    int64_t count = ONE_OF(300, 3073, 4097, 6145, 20000, 70001);
    operand *keys = shaped_keys(SLUICE_I8 + i % 10, count, i / 10);
    check_sort(keys, NULL, below(2), (outputs){.keys = blank_like(keys, count)});
  }
}

// Bits that are spread evenly, with both zeros or two NaNs among them or neither.
TEST(evenly_spread_floats_keep_their_twins_in_order) {
  RANDOM_CASES(30) {
    operand *keys = blank(SLUICE_F32, 20 + below(5000));
    for (int64_t i = 0; i < keys->count; i++)
      set_float(keys, i, ldexp((double)(below(2000) - 1000) + 0.5, (int)below(250) - 135));
    double twin = one_in(2) ? 0 : NAN;
    for (int64_t left = below(2) * 4; left > 0; left--)
      set_float(keys, below(keys->count), left % 2 ? twin : -twin);
    check_sort(keys, NULL, below(2), (outputs){.keys = blank_like(keys, keys->count)});
  }
}

// Each crowd hides a narrower one, with a few keys far off to either side, and NaNs beyond those.
TEST(crowds_within_crowds) {
  const sluice_type types[] = {SLUICE_I32, SLUICE_F32, SLUICE_I64, SLUICE_F64};
  EACH_CASE(i, 2 * COUNT_OF(types)) {
    operand *keys = blank(types[i / 2], i % 2 ? 110001 : 20001);
    int64_t bits = 8 * keys->array.item_size, rarity = ONE_OF(4, 12, 100);
    wide middle = ((wide)1 << (bits - 2)) + below(1000);
    for (int64_t j = 0; j < keys->count; j++) {
      int64_t reach_bits = 1;
      while (reach_bits + 9 < bits - 1 && one_in(rarity)) reach_bits += 9;
      set_integer(keys, j, middle + (one_in(2) ? 1 : -1) * below(INT64_C(1) << reach_bits));
      if (one_in(1000)) set_integer(keys, j, (wide)random_bits());
      if (one_in(1000)) set_integer(keys, j, ~below(100));
    }
    outputs out = {.keys = blank_like(keys, keys->count), .permutation = any_indices(keys->count)};
    check_sort(keys, NULL, below(2), out);
  }
}

TEST(more_narrow_keys_than_they_have_values) {
  EACH_CASE(i, 4 * 2) {
    operand *keys = any_base(any_keys(SLUICE_I8 + i / 2, (i < 4 ? 1 << 10 : 1 << 17) + below(999)));
    int64_t room = i % 2 ? keys->count : any_room(keys->count);
    check_sort(keys, NULL, below(2), (outputs){.keys = blank_like(keys, room)});
  }
}

// The host counts these, unless it meets twins, or a burst of values that its sample has missed.
TEST(few_wide_keys_alone) {
  EACH_CASE(i, 6 * 3) {
    operand *keys = blank(SLUICE_I32 + i / 3, 20000 + below(999));
    int64_t values = ONE_OF(1, 2, 20, 40), burst = below(keys->count - 200);
    for (int64_t j = 0; j < keys->count; j++) set_value(keys, j, (exact)(below(values) * 1001));
    for (int64_t j = 0; i % 3 == 1 && j < 200; j++) set_value(keys, burst + j, (exact)j);
    if (i % 3 == 2 && is_float(keys->array.type)) set_float(keys, burst, -0.0);
    outputs out = {.keys = one_in(2) ? keys : blank_like(keys, any_room(keys->count))};
    check_sort(keys, NULL, below(2), out);
  }
}

// Keys in a clump differ only in their last bits, and those between may or may not vary.
TEST(clumps_of_every_length) {
  const int64_t counts[] = {200, 3000, 9000, 52000};
  EACH_CASE(i, COUNT_OF(counts) * 4) {
    operand *keys = blank(i % 2 ? SLUICE_I64 : SLUICE_U32, counts[i / 4] + below(99));
    int64_t clumps = keys->count / ONE_OF(2, 5, 9, 40), shift = i % 2 ? 44 : 16;
    for (int64_t j = 0; j < keys->count; j++) {
      int64_t clump = below(clumps), between = i & 2 ? clump * 7919 % (1 << 12) : 0;
      set_integer(keys, j, (wide)clump << shift | (wide)between << (shift - 12) | below(16));
    }
    outputs out = {.keys = blank_like(keys, keys->count)};
    out.permutation = maybe(any_indices(keys->count));
    check_sort(keys, NULL, below(2), out);
  }
}

TEST(keys_may_be_their_own_values) {
  RANDOM_CASES(10) {
    operand *keys = any_keys(any_type(), below(20000));
    check_sort(keys, keys, below(2), (outputs){.values = blank_like(keys, keys->count)});
  }
}

// ---- In place ----

// Any of the keys and the values, and always one.
static outputs some_in_place(operand *keys, operand *values) {
  bool moves_keys = !values || !one_in(4);
  outputs out = {.keys = moves_keys ? keys : maybe(blank_like(keys, keys->count))};
  if (values) out.values = !moves_keys || !one_in(4) ? values : blank_like(values, keys->count);
  if (one_in(3)) out.permutation = any_indices(keys->count + below(2));
  return out;
}

TEST(in_place_matches_a_plain_sort) {
  RANDOM_CASES(120) {
    operand *values = random_items(min64(any_size(), sortable_size() / 4));
    operand *keys = any_base(any_keys(any_type(), values->count));
    if (one_in(3)) with_twins(keys);
    values = maybe(values);
    check_sort(keys, values, below(2), some_in_place(keys, values));
  }
}

TEST(records_move_in_place_by_a_field_of_their_own) {
  EACH_CASE(i, 10 + scaled(40)) {
    int64_t count = i < 10 ? ONE_OF(1, 700, 9001) : min64(any_size(), sortable_size() / 4);
    operand *keys = with_twins(any_keys(SLUICE_I8 + i % 10, count));
    operand *records = records_of(&keys, 1);
    outputs out = {.values = records};
    if (one_in(3)) out.keys = blank_like(keys, count);
    if (one_in(3)) out.permutation = any_indices(count);
    check_sort(keys, records, below(2), out);
  }
}

// ---- Long arrays ----

// Whatever the effort, each shape is sorted on both sides of where a GPU changes its route.
TEST(real_keys_on_every_route) {
  enum { SHAPES = ALL_SHAPES - KEY_SHAPES };
  const int64_t counts[] = {3500, 4200, 60000, 230000};
  EACH_CASE(i, SHAPES * COUNT_OF(counts) * scaled(3)) {
    key_shape shape = KEY_SHAPES + i % SHAPES;
    int64_t count = counts[i / SHAPES % COUNT_OF(counts)] + below(500);
    sluice_type type = shape <= LOG_NORMAL ? any_float_type() : SLUICE_I32 + below(6);
    operand *keys = shaped_keys(type, count, shape);
    if (one_in(3)) with_twins(keys);
    operand *values = maybe(shaped_keys(SLUICE_I32 + below(4), count, SCATTERED));
    outputs out = {.keys = blank_like(keys, count)};
    if (values) out.values = blank_like(values, count);
    check_sort(keys, values, below(2), one_in(2) ? out : some_in_place(keys, values));
  }
}

// A sample finds few splitters in these, or the wrong ones.
TEST(long_arrays_of_awkward_keys_stay_stable) {
  EACH_CASE(shape, KEY_SHAPES) {
    sluice_type type = shape == MOSTLY_NAN ? any_float_type() : SLUICE_I32 + below(6);
    operand *keys = with_twins(shaped_keys(type, 210000 + below(9999), shape));
    operand *values = shaped_keys(SLUICE_U32, keys->count, RISING);
    check_sort(keys, values, below(2), some_in_place(keys, values));
  }
}

// Only the sampled keys are low, so a GPU's last bucket gets all others, and overflows its tile.
TEST(keys_that_mislead_the_sample) {
  enum {
    COUNT = UNSAMPLED_SORT_BYTES / 4 + 1,
    SAMPLES = (COUNT / SHORT_BUCKET_ITEMS + 1) * OVERSAMPLING / 2
  };
  EACH_CASE(wide, 2) {
    operand *keys = blank(wide ? SLUICE_F64 : SLUICE_I32, COUNT),
            *values = shaped_keys(SLUICE_U32, COUNT, RISING);
    for (int64_t i = 0; i < COUNT; i++) set_value(keys, i, (exact)below(1000));
    for (uint32_t i = 0; i < SAMPLES; i++) set_value(keys, place_of_sample(i, SAMPLES, COUNT), -1);
    check_sort(keys, values, SLUICE_ASCENDING, some_in_place(keys, values));
  }
}

// A GPU's radix passes order most of these by atomics, but not the rows that have a twin.
TEST(bare_keys_keep_rare_twins_in_order) {
  operand *keys = contiguous(shaped_keys(SLUICE_F32, NARROW_SORT_ITEMS + 999, NORMAL));
  for (int64_t i = 0; i + 32 < keys->count; i += 5000 + below(5000)) {
    double twin = one_in(2) ? 0 : NAN;
    for (int left = 4; left > 0; left--) set_float(keys, i + below(32), left % 2 ? twin : -twin);
  }
  check_sort(keys, NULL, below(2), (outputs){.keys = contiguous(blank_like(keys, keys->count))});
}

// A GPU finds that radix passes suit these only once it has begun, and then starts again.
TEST(wide_keys_of_few_digits) {
  operand *keys = blank(SLUICE_I64, STALLING_SORT_ITEMS);
  for (int64_t i = 0; i < keys->count; i++) set_integer(keys, i, i == 77 ? -1 : below(200) << 16);
  check_sort(keys, NULL, SLUICE_DESCENDING, (outputs){.keys = keys});
}

// A GPU splits the buckets of these again.
TEST(buckets_within_buckets) {
  EACH_CASE(wide, 2) {
    operand *keys = shaped_keys(wide ? SLUICE_U64 : SLUICE_F32, 320000 + below(9999),
                                wide ? ROW_AND_COLUMN : SCATTERED);
    outputs out = {.keys = blank_like(keys, keys->count), .permutation = any_indices(keys->count)};
    check_sort(keys, NULL, below(2), out);
  }
}

// The terms of a row are one clump, with no gap between the fields that could be left out.
TEST(rows_times_width_plus_columns) {
  EACH_CASE(i, 2) {
    operand *keys = blank(SLUICE_I64, i ? 320000 : 20000);
    for (int64_t j = 0, width = 1000003; j < keys->count; j++) {
      int64_t row = below(keys->count / 20);
      set_integer(keys, j, row * width * 1001 + row + below(2) * below(14));
    }
    outputs out = {.keys = keys, .permutation = any_indices(keys->count)};
    check_sort(keys, NULL, below(2), out);
  }
}

// A GPU stalls on these, as on wide keys of few digits.
TEST(narrow_pairs_of_few_digits) {
  require(REAL_GPU);
  operand *keys = integers_within(SLUICE_U32, STALLING_SORT_ITEMS + below(9999), 12);
  for (int call = 0; call < 2; call++)
    check_sort(keys, NULL, below(2), (outputs){.permutation = any_indices(keys->count)});
}

// So many keys take three levels, and an index of a bucket's runs that leaves some out. They are
// too many for operands, so the test is that keys and positions rise together.
TEST(tens_of_millions_of_keys) {
  enum { COUNT = 24000001 };
  require(REAL_GPU);
  uint64_t *keys = malloc(COUNT * sizeof *keys);
  uint32_t *order = malloc(COUNT * sizeof *order);
  assert_true(keys && order);
  for (int64_t i = 0; i < COUNT; i++) keys[i] = scramble((uint64_t)below(COUNT));
  expect_ok(sluice_sort(context, sluice_host(keys, COUNT), SLUICE_NONE, SLUICE_ASCENDING,
                        SLUICE_NONE, SLUICE_NONE, sluice_host(order, COUNT)));
  int64_t right = order[0] < COUNT;
  for (int64_t i = 1; i < COUNT && right == i && order[i] < COUNT; i++) {
    uint64_t before = keys[order[i - 1]], own = keys[order[i]];
    right += before < own || (before == own && order[i - 1] < order[i]);
  }
  free(order);
  free(keys);
  expect_equal(right, COUNT);
}

TEST(millions_of_keys) {
  const struct {
    sluice_type type;
    key_shape shape;
    bool has_values, has_permutation;
  } rows[] = {{SLUICE_U32, SCATTERED, false, false}, {SLUICE_F32, SCATTERED, true, false},
              {SLUICE_F64, SCATTERED, false, true},  {SLUICE_I64, CLUSTERED, true, true},
              {SLUICE_I32, SPIKED, true, false},     {SLUICE_F64, LOG_NORMAL, true, false},
              {SLUICE_U64, MORTON, false, true}};
  EACH_CASE(i, COUNT_OF(rows)) {
    int64_t n = sortable_size() + below(9999);
    operand *keys = contiguous(shaped_keys(rows[i].type, n, rows[i].shape));
    operand *values = rows[i].has_values ? shaped_keys(rows[i].type, n, SCATTERED) : NULL;
    outputs out = {.keys = contiguous(blank_like(keys, n))};
    if (values) out.values = blank_like(values, n);
    if (rows[i].has_permutation) out.permutation = any_indices(n);
    check_sort(keys, values, below(2), out);
  }
}
