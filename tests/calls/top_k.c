// sluice_top_k and sluice_bottom_k.
#include "harness/harness.h"

typedef enum { TOP, BOTTOM } end;

static positions plain_best(const operand *in, end which, int64_t k, unsigned ranking) {
  return plain_order(in, which == TOP ? SLUICE_DESCENDING : SLUICE_ASCENDING,
                     ranking & SLUICE_BY_ABS, ranking & SLUICE_NAN_WINS ? NAN_FIRST : NAN_LEFT_OUT,
                     k);
}

static void check_best(operand *in, end which, int64_t k, unsigned ranking, positions best,
                       operand *values, operand *indices) {
  int64_t found = -1;
  expect_fit((which == TOP ? sluice_top_k : sluice_bottom_k)(context, use(in), k, ranking,
                                                             use(values), use(indices), &found),
             best.count, min64(room_of(values), room_of(indices)));
  expect_equal(found, best.count);
  plain_pick(in, best, values, indices);
}

static void check_with_room(operand *in, end which, int64_t k, unsigned ranking) {
  int64_t room = min64(k, in->count + 1);
  check_best(in, which, k, ranking, plain_best(in, which, k, ranking), maybe(blank_like(in, room)),
             any_indices(room));
}

TEST(known_winners) {
  const list nans = LIST(3, NAN, -INFINITY, 8, -NAN), ties = LIST(6, 9, 6, 9, 1, 6);
  const struct {
    sluice_type type;
    unsigned ranking;
    list in;
    int64_t k;
    list top, bottom;
  } rows[] = {
      {SLUICE_F32, 0, nans, 2, LIST(3, 0), LIST(2, 0)},
      {SLUICE_F32, 0, nans, 4, LIST(3, 0, 2), LIST(2, 0, 3)},
      {SLUICE_F32, SLUICE_NAN_WINS, nans, 3, LIST(1, 4, 3), LIST(1, 4, 2)},
      {SLUICE_F32, 0, ties, 1, LIST(1), LIST(4)},
      {SLUICE_F32, 0, ties, 3, LIST(1, 3, 0), LIST(4, 0, 2)},
      {SLUICE_F32, 0, ties, 4, LIST(1, 3, 0, 2), LIST(4, 0, 2, 5)},
      {SLUICE_F32, 0, ties, 6, LIST(1, 3, 0, 2, 5, 4), LIST(4, 0, 2, 5, 1, 3)},
      {SLUICE_F32, 0, LIST(4, 1.5, 9), 0, NOTHING, NOTHING},
      {SLUICE_F32, 0, LIST(4, 1.5, 9), 5, LIST(2, 0, 1), LIST(1, 0, 2)},
      {SLUICE_F32, 0, NOTHING, 1, NOTHING, NOTHING},
      {SLUICE_F64, 0, LIST(NAN, NAN), 1, NOTHING, NOTHING},
      {SLUICE_F64, 0, LIST(-0.0, 0, -0.0), INT64_MAX, LIST(0, 1, 2), LIST(0, 1, 2)},
      {SLUICE_I8, SLUICE_BY_ABS, LIST(127, -128, -127, 0), 3, LIST(1, 0, 2), LIST(3, 0, 2)},
      {SLUICE_U64, 0, LIST(0, UINT64_MAX, 0), 3, LIST(1, 0, 2), LIST(0, 2, 1)},
  };
  EACH_ROW(row, rows) {
    operand *in = listed(row->type, row->in);
    for (end which = TOP; which <= BOTTOM; which++) {
      operand *at = listed(SLUICE_I64, which == TOP ? row->top : row->bottom);
      check_best(in, which, row->k, row->ranking, (positions){at->count, (int64_t *)at->items},
                 blank_like(in, 6), any_indices(6));
    }
  }
}

TEST(a_long_ramp_and_a_long_plateau) {
  enum { K = 100 };
  EACH_CASE(is_ramp, 2) {
    operand *in = contiguous(filled(SLUICE_F32, 4 * largest_size(), 1));
    int64_t best[K];
    for (int64_t i = 0; is_ramp && i < in->count; i++) set_float(in, i, (double)i);
    for (int64_t j = 0; j < K; j++) best[j] = is_ramp ? in->count - 1 - j : j;
    check_best(in, TOP, K, 0, (positions){K, best}, blank_like(in, K), any_indices(K));
  }
}

TEST(every_type_and_ranking_at_the_edges) {
  EACH_CASE(i, 10 * 4 * scaled(5)) {
    operand *in = blank(SLUICE_I8 + i % 10, 1 + below(200));
    for (int64_t j = 0; j < in->count; j++) set_value(in, j, edge_value(in->array.type));
    check_with_room(in, below(2), 1 + below(in->count + 1), i / 10 % 4);
  }
}

TEST(any_k_and_room_match_a_plain_sort) {
  RANDOM_CASES(200) {
    operand *in = any_base(any_keys(any_type(), any_size()));
    int64_t n = min64(in->count, 300000);
    int64_t k = ONE_OF(below(40), below(300), max64((1 << below(14)) + below(3) - 1, 0),
                       below(n + 1), n + below(2));
    end which = below(2);
    unsigned ranking = below(4);
    positions best = plain_best(in, which, k, ranking);
    int64_t room = one_in(2) ? k : any_room(best.count);
    operand *values = maybe(blank_like(in, room));
    check_best(in, which, k, ranking, best, values,
               maybe(any_indices(one_in(4) ? any_room(room) : room)));
  }
}

// The sizes are fixed, so that every way of selecting is reached at any effort.
TEST(every_shape_with_small_and_large_k) {
  const struct {
    int64_t k, count;
  } rows[] = {{1, 300000},    {32, 300000},    {1024, 300000},
              {5000, 300000}, {65536, 300000}, {70001, 70001}};
  EACH_CASE(i, COUNT_OF(rows) * KEY_SHAPES) {
    key_shape shape = i % KEY_SHAPES;
    sluice_type type = shape == MOSTLY_NAN || one_in(2) ? any_float_type() : any_type();
    operand *in = shaped_keys(type, rows[i / KEY_SHAPES].count, shape);
    check_with_room(in, below(2), rows[i / KEY_SHAPES].k, one_in(2) ? 0 : below(4));
  }
}

TEST(millions_of_items_of_every_shape) {
  EACH_CASE(shape, KEY_SHAPES) {
    operand *in = shaped_keys(SLUICE_I32 + below(6), largest_size() - below(9999), shape);
    check_with_room(contiguous(in), below(2), ONE_OF(32, 100, 1024, 5000), 0);
  }
}

// A sample of the items sees none of the winners, or only them.
TEST(winners_crowded_into_one_stretch) {
  RANDOM_CASES(24) {
    operand *in = blank(SLUICE_I32 + below(6), 100000 + below(100000));
    int64_t k = ONE_OF(7, 256, 1024, 5000), crowd = ONE_OF(k - 1, k, k + 1, 10 * k);
    int64_t start = ONE_OF(0, in->count - crowd, below(in->count - crowd));
    for (int64_t i = 0; i < in->count; i++)
      set_value(in, i, below(50000) + (i >= start && i < start + crowd ? 50000 : 0));
    check_with_room(in, TOP, k, 0);
  }
}

// With so small a sample, the host's cut now and then leaves just too few items.
TEST(a_sample_may_promise_too_much) {
  RANDOM_CASES(targets_gpu() ? 10 : 1000) {
    check_with_room(shaped_keys(SLUICE_U32, 513 + below(64), SCATTERED), TOP, 15, 0);
  }
}

// The host's sample stops short of the last items, so more make its cut than it has made room for.
TEST(a_sample_may_promise_too_little) {
  RANDOM_CASES(100) {
    enum { SAMPLED = 1 << 15, UNSAMPLED = 511 };
    operand *in = contiguous(blank(SLUICE_U32, SAMPLED + UNSAMPLED));
    for (int64_t i = 0; i < in->count; i++)
      set_integer(in, i, i < SAMPLED ? below(1 << 30) : i + (1 << 30));
    check_with_room(in, TOP, 20, 0);
  }
}

// Chance never misleads the GPU's sample, so this follows sample_position() in device/ops/top_k.c.
// Of each pair, one item is sampled. The winners are those, and a few of the others.
TEST(a_sample_may_see_only_winners) {
  EACH_CASE(others, 16) {
    operand *in = filled(SLUICE_I32, 5000, 0);
    for (int64_t pair = 0; pair < 100; pair++) {
      uint64_t hash = (uint64_t)pair * 0x9E3779B97F4A7C15;
      int64_t sampled = 2 * pair + (int64_t)((hash ^ hash >> 32) * 0x9E3779B97F4A7C15 >> 63);
      set_integer(in, sampled, 1000 - pair);
      if (pair < others) set_integer(in, sampled ^ 1, 2000);
    }
    check_with_room(in, TOP, 64, 0);
  }
}
