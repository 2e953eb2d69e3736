// sluice_reduce_segments.
#include "harness/harness.h"

enum { LANES = 32, CHUNK = 4096 };

// Segment s is from bounds[s] up to bounds[s + 1]. Without `offsets`, they are the rows of `in`.
typedef struct {
  int64_t count, *bounds;
  operand *offsets;
} segments;

static double add_in_lanes(const double *x, int64_t count, sluice_type type) {
  double lanes[LANES] = {0};
  for (int64_t i = 0; i < count; i++) lanes[i % LANES] = rounded(lanes[i % LANES] + x[i], type);
  for (int half = LANES / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; i++) lanes[i] = rounded(lanes[i] + lanes[half + i], type);
  }
  return lanes[0];
}

// The library's fixed order. It overwrites the items.
static double add_in_order(double *x, int64_t count, sluice_type type) {
  while (count > LANES) {
    int64_t chunks = 0;
    for (int64_t i = 0; i < count; i += CHUNK)
      x[chunks++] = add_in_lanes(x + i, min64(CHUNK, count - i), type);
    count = chunks;
  }
  double sum = 0;
  for (int64_t i = 0; i < count; i++) sum = rounded(sum + x[i], type);
  return sum;
}

// -1 if no item qualifies.
static int64_t plain_best(const operand *in, int64_t first, int64_t end, bool lowest,
                          unsigned ranking) {
  int64_t index = -1;
  exact best = 0;
  for (int64_t i = first; i < end; i++) {
    if (is_float(in->array.type) && isnan(float_at(in, i))) {
      if (ranking & SLUICE_NAN_WINS) return i;
      continue;
    }
    exact x = ranking & SLUICE_BY_ABS ? fabsl(value_at(in, i)) : value_at(in, i);
    if (index < 0 || (lowest ? x < best : x > best)) index = i, best = x;
  }
  return index;
}

enum { EMPTY = 77 };

static sluice_status reduce(operand *in, segments all, sluice_reduction reduction, unsigned ranking,
                            operand *out) {
  return sluice_reduce_segments(context, use(in), use(all.offsets), reduction, ranking,
                                sluice_number_of(EMPTY), use(out));
}

static void check_float_sums(operand *in, segments all, operand *out) {
  expect_fit(reduce(in, all, SLUICE_SUM, 0, out), all.count, out->count);
  double *x = temporary(in->count * 8);
  for (int64_t i = 0; i < in->count; i++) x[i] = float_at(in, i);
  for (int64_t s = 0; s < min64(all.count, out->count); s++) {
    int64_t length = all.bounds[s + 1] - all.bounds[s];
    set_float(out, s, length ? add_in_order(x + all.bounds[s], length, out->array.type) : EMPTY);
  }
}

static void check_integer_sums(operand *in, segments all, operand *out) {
  sluice_status status = reduce(in, all, SLUICE_SUM, 0, out);
  for (int64_t s = 0; s < min64(all.count, out->count); s++) {
    wide sum = all.bounds[s] == all.bounds[s + 1] ? EMPTY : 0;
    for (int64_t i = all.bounds[s]; i < all.bounds[s + 1]; i++) sum += integer_at(in, i);
    set_integer(out, s, sum);
    if (holds(out->array.type, sum)) continue;
    expect_error(status, SLUICE_OVERFLOW, s + (all.offsets ? all.offsets->array.base : 0), 0);
    use_scrap(out);
    return;
  }
  expect_fit(status, all.count, out->count);
}

static void check_best(operand *in, segments all, sluice_reduction reduction, int64_t room) {
  bool gives_index = reduction >= SLUICE_ARGMIN;
  bool lowest = reduction == SLUICE_MIN || reduction == SLUICE_ARGMIN;
  unsigned ranking = one_in(2) ? 0 : below(4);
  operand *out = gives_index ? any_indices(room) : blank_like(in, room);
  expect_fit(reduce(in, all, reduction, ranking, out), all.count, room);
  for (int64_t s = 0; s < min64(all.count, room); s++) {
    int64_t best = plain_best(in, all.bounds[s], all.bounds[s + 1], lowest, ranking);
    if (best < 0)
      set_value(out, s, EMPTY);
    else if (gives_index)
      set_index(out, s, best);
    else
      copy_item(in, best, out, s);
  }
}

// ---- Inputs ----

static segments with_offsets(segments all) {
  all.offsets = any_indices(all.count + 1);
  plain_pick(NULL, (positions){all.count + 1, all.bounds}, NULL, all.offsets);
  return all;
}

static segments of_lengths(const int64_t *lengths, int64_t count) {
  segments all = {count, temporary((count + 1) * 8), NULL};
  all.bounds[0] = 0;
  for (int64_t s = 0; s < count; s++) all.bounds[s + 1] = all.bounds[s] + lengths[s];
  return with_offsets(all);
}

// They may leave out items at either end.
static segments any_segments(int64_t items) {
  int64_t most = items + 300, usual = ONE_OF(1, 2, 8, 32, 100, 1000, CHUNK, 20000);
  int64_t end = one_in(4) ? items - below(items + 1) / 2 : items, style = below(4);
  segments all = {0, temporary((most + 1) * 8), NULL};
  all.bounds[0] = one_in(4) ? below(end + 1) / 2 : 0;
  for (; all.count < most && (all.bounds[all.count] < end || one_in(2)); all.count++) {
    int64_t length = style == 0   ? usual
                     : style == 1 ? below(2 * usual + 1)
                     : style == 2 ? below(1 << below(16)) >> below(8)
                                  : one_in(300) * below(items) + below(3);
    all.bounds[all.count + 1] = min64(all.bounds[all.count] + length, end);
  }
  return with_offsets(all);
}

// The last row may be cut short.
static segments as_rows(operand *in, int64_t width) {
  in->array = sluice_rows(in->array, width, (width + ONE_OF(0, 0, 1, 3)) * in->array.item_size);
  segments all = {.count = (in->count + width - 1) / width};
  all.bounds = temporary((all.count + 1) * 8);
  for (int64_t s = 0; s <= all.count; s++) all.bounds[s] = min64(s * width, in->count);
  return all;
}

static segments any_segments_or_rows(operand *in) {
  if (!one_in(3)) return any_segments(in->count);
  return as_rows(in, ONE_OF(1 + below(40), 32 + below(2), 1 + below(1000), CHUNK + below(2),
                            1 + below(2 * in->count + 1)));
}

static int64_t usual_room(segments all) { return one_in(4) ? any_room(all.count) : all.count; }

// Makes `items` items that suit the reduction, for the segments to cut up.
static void check_any_items(int64_t items, segments all, int which) {
  if (which == 0) {
    operand *in = ranged_floats(any_float_type(), items, MODERATE);
    check_float_sums(in, all, blank(one_in(4) ? SLUICE_F64 : in->array.type, all.count));
  } else if (which == 1) {
    operand *in = integers_within(any_integer_type(), items, 40);
    check_integer_sums(in, all, blank(SLUICE_I64, all.count));
  } else {
    check_best(any_keys(any_type(), items), all, SLUICE_MIN + below(4), all.count);
  }
}

// ---- Tests ----

TEST(float_sums_follow_the_fixed_order) {
  RANDOM_CASES(150) {
    operand *in = ranged_floats(any_float_type(), any_size(), below(FLOAT_RANGES));
    segments all = any_segments_or_rows(in);
    check_float_sums(in, all, blank(one_in(4) ? SLUICE_F64 : in->array.type, usual_room(all)));
  }
}

TEST(integer_sums_are_exact_or_name_the_first_overflow) {
  RANDOM_CASES(150) {
    operand *in =
        integers_within(any_integer_type(), any_size(), (int)ONE_OF(2, 7, 22, 54, 62, 64));
    segments all = any_segments_or_rows(in);
    sluice_type type = ONE_OF(in->array.type, any_integer_type(), SLUICE_I64);
    check_integer_sums(in, all, blank(type, usual_room(all)));
  }
}

TEST(best_items_and_indices_match_a_plain_loop) {
  RANDOM_CASES(200) {
    operand *in = any_base(any_keys(any_type(), any_size()));
    segments all = any_segments_or_rows(in);
    check_best(in, all, SLUICE_MIN + below(4), usual_room(all));
  }
}

TEST(lengths_on_either_side_of_every_rule) {
  const int64_t lengths[] = {0,
                             1,
                             LANES,
                             LANES + 1,
                             0,
                             CHUNK - 1,
                             CHUNK,
                             CHUNK + 1,
                             2,
                             2 * CHUNK,
                             CHUNK + 5,
                             0,
                             LANES * CHUNK,
                             LANES * CHUNK + 1,
                             34 * CHUNK + 7};
  EACH_CASE(i, 3 * scaled(8)) {
    segments all = of_lengths(lengths, COUNT_OF(lengths));
    check_any_items(all.bounds[all.count], all, i % 3);
  }
}

TEST(bad_offsets_are_named) {
  RANDOM_CASES(80) {
    operand *in = filled(any_type(), min64(any_size(), 200000), 0);
    segments all = any_segments(in->count);
    int64_t bad = ONE_OF(0, all.count, below(all.count + 1));
    int64_t lower = bad ? all.bounds[bad - 1] - 1 : -1;
    int64_t far = all.offsets->array.item_size == 8 ? (1LL << 32) + all.bounds[bad] : INT32_MAX - 1;
    set_index(all.offsets, bad, ONE_OF(lower, lower, -1, in->count + 1, far));
    sluice_reduction reduction = below(5);
    operand *out = reduction >= SLUICE_ARGMIN ? any_indices(all.count) : blank_like(in, all.count);
    use_scrap(out);
    expect_error(reduce(in, all, reduction, 0, out), SLUICE_BAD_ELEMENT,
                 all.offsets->array.base + bad, 0);
  }
}
