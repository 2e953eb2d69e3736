// sluice_run_lengths and sluice_reduce_runs.
#include "harness/harness.h"

// Where each run starts, and after them the count of items.
static positions plain_runs_of(operand *const *keys, int columns) {
  positions starts = {0, temporary((keys[0]->count + 1) * 8)};
  for (int64_t i = 0; i < keys[0]->count; i++) {
    bool differs = i == 0;
    for (operand *const *key = keys; key < keys + columns && !differs; key++)
      differs = is_float((*key)->array.type) ? float_at(*key, i) != float_at(*key, i - 1)
                                             : integer_at(*key, i) != integer_at(*key, i - 1);
    if (differs) starts.at[starts.count++] = i;
  }
  starts.at[starts.count] = keys[0]->count;
  return starts;
}

static positions plain_runs(operand *in) { return plain_runs_of(&in, 1); }

static void check_runs(operand *in, positions starts, operand *values, operand *counts,
                       operand *offsets) {
  int64_t runs = -1, room = min64(room_of(values), room_of(counts));
  bool lacks_offsets = room_of(offsets) <= starts.count;
  expect_fit(sluice_run_lengths(context, use(in), use(values), use(counts), use(offsets), &runs),
             starts.count + lacks_offsets, lacks_offsets ? room_of(offsets) : room);
  expect_equal(runs, starts.count);
  int64_t written = min64(min64(room, starts.count), room_of(offsets) - 1);
  plain_pick(in, (positions){written, starts.at}, values, NULL);
  plain_pick(in, (positions){written + 1, starts.at}, NULL, offsets);
  for (int64_t r = 0; counts && r < written; r++)
    set_integer(counts, r, starts.at[r + 1] - starts.at[r]);
}

static operand *runs_of_about(sluice_type type, int64_t count, int64_t length) {
  operand *in = shaped_keys(type, count, one_in(2) ? SCATTERED : FEW_VALUES);
  bool regular = one_in(2);
  for (int64_t i = 0, left = 0; i < count; i++, left--) {
    if (left > 0)
      copy_item(in, i - 1, in, i);
    else
      left = regular ? length : 1 + below(2 * length);
  }
  return in;
}

TEST(known_runs) {
  const struct {
    sluice_type type;
    list in, values, counts, offsets;
  } rows[] = {
      {SLUICE_F32, LIST(NAN), LIST(NAN), LIST(1), LIST(0, 1)},
      {SLUICE_F32, LIST(NAN, 1, 1, -0.0, 0, NAN, NAN), LIST(NAN, 1, -0.0, NAN, NAN),
       LIST(1, 2, 2, 1, 1), LIST(0, 1, 3, 5, 6, 7)},
      {SLUICE_F64, LIST(-INFINITY, -INFINITY, 0, DBL_TRUE_MIN), LIST(-INFINITY, 0, DBL_TRUE_MIN),
       LIST(2, 1, 1), LIST(0, 2, 3, 4)},
      {SLUICE_I64, LIST(0, 0, 0x1p32, INT64_MIN, INT64_MIN), LIST(0, 0x1p32, INT64_MIN),
       LIST(2, 1, 2), LIST(0, 2, 3, 5)},
      {SLUICE_U8, NOTHING, NOTHING, NOTHING, LIST(0)},
  };
  EACH_ROW(row, rows) {
    operand *in = listed(row->type, row->in), *values = blank_like(in, 8);
    operand *counts = blank(SLUICE_I32, 8), *offsets = blank(SLUICE_I64, 8);
    expect_ok(sluice_run_lengths(context, use(in), use(values), use(counts), use(offsets), NULL));
    set_values(values, row->values);
    set_values(counts, row->counts);
    set_values(offsets, row->offsets);
  }
}

TEST(any_outputs_and_room_match_a_plain_loop) {
  RANDOM_CASES(200) {
    operand *in = any_base(any_keys(any_type(), any_size()));
    positions starts = plain_runs(in);
    int64_t room = any_room(starts.count);
    operand *values = maybe(blank_like(in, room));
    operand *counts = maybe(any_indices(one_in(4) ? any_room(room) : room));
    check_runs(in, starts, values, counts,
               maybe(any_indices(one_in(4) ? any_room(room + 1) : room + 1)));
  }
}

TEST(runs_within_and_across_tiles) {
  const int64_t lengths[] = {1, 2, 7, 32, 500, 3072, 4096, 6144, 100000};
  EACH_CASE(i, COUNT_OF(lengths) * scaled(5)) {
    operand *in = runs_of_about(any_type(), 200000 + below(2), lengths[i % COUNT_OF(lengths)]);
    positions starts = plain_runs(in);
    operand *values = maybe(blank_like(in, starts.count)), *counts = any_indices(starts.count);
    check_runs(in, starts, values, counts, maybe(any_indices(starts.count + 1)));
  }
}

// With short runs, the output of a thread or a team lands on input that an earlier one has to read.
TEST(in_place_it_keeps_the_first_of_each_run) {
  const int64_t lengths[] = {1, 2, 7, 500, 100000};
  EACH_CASE(i, COUNT_OF(lengths) + scaled(60)) {
    int64_t count = i < COUNT_OF(lengths) ? 200000 + below(2) : any_size();
    operand *in = runs_of_about(any_type(), count, lengths[i % COUNT_OF(lengths)]);
    if (one_in(3)) with_twins(in);
    operand *counts = maybe(any_indices(count));
    check_runs(in, plain_runs(in), in, counts, maybe(any_indices(count + 1)));
  }
}

TEST(in_place_of_items_that_repeat_only_at_the_start) {
  EACH_CASE(i, THREAD_COUNTS) {
    context = context_number(i);
    operand *in = contiguous(shaped_keys(SLUICE_U64, largest_size() / 2, RISING));
    for (int64_t j = 1 + below(4000); j > 0; j--) copy_item(in, 0, in, j);
    check_runs(in, plain_runs(in), in, NULL, NULL);
  }
}

// ---- Reducing runs ----

TEST(known_reductions_of_runs) {
  const struct {
    sluice_reduction reduction;
    list out;
  } rows[] = {{SLUICE_SUM, LIST(-1, NAN, 4, NAN)},
              {SLUICE_MIN, LIST(-3, NAN, 4, 5)},
              {SLUICE_ARGMAX, LIST(0, -1, 3, 5)}};
  EACH_ROW(row, rows) {
    operand *rows_in = listed(SLUICE_I8, (list)LIST(7, 7, 7, 8, 7, 7)),
            *rows_out = blank(SLUICE_I8, 6);
    operand *columns_in = listed(SLUICE_F32, (list)LIST(-0.0, 0, 1, 1, 1, 1)),
            *columns_out = blank(SLUICE_F32, 5);
    operand *in = listed(SLUICE_F64, (list)LIST(2, -3, NAN, 4, NAN, 5));
    operand *out = blank(row->reduction == SLUICE_ARGMAX ? SLUICE_I32 : SLUICE_F64, 4);
    expect_ok(sluice_reduce_runs(
        context, 2, (sluice_array[]){use(rows_in), use(columns_in)}, use(in), row->reduction, 0,
        (sluice_array[]){use(rows_out), use(columns_out)}, use(out), NULL));
    set_values(rows_out, (list)LIST(7, 7, 8, 7));
    set_values(columns_out, (list)LIST(-0.0, 1, 1, 1));
    set_values(out, row->out);
  }
}

// Sets the first items of `out` to what the host's sluice_reduce_segments gives for those runs.
static sluice_status reduce_as_segments(const operand *in, positions starts,
                                        sluice_reduction reduction, unsigned ranking,
                                        operand *out) {
  sluice_array results = sluice_numbers(out->items, starts.count, out->array.type, SLUICE_HOST);
  results.base = out->array.base;
  sluice_number empty = is_float(results.type)
                            ? sluice_f64(NAN)
                            : sluice_i64(reduction >= SLUICE_ARGMIN ? results.base - 1 : 0);
  return sluice_reduce_segments(
      host_context(), sluice_numbers(in->items, in->count, in->array.type, SLUICE_HOST),
      sluice_host(starts.at, starts.count + 1), reduction, ranking, empty, results);
}

static operand *results_for(const operand *in, sluice_reduction reduction, int64_t room) {
  if (reduction >= SLUICE_ARGMIN) return any_base(blank(one_in(2) ? SLUICE_I32 : SLUICE_I64, room));
  if (reduction != SLUICE_SUM || one_in(2)) return any_base(blank_like(in, room));
  return any_base(blank(is_float(in->array.type) ? SLUICE_F64 : SLUICE_I64, room));
}

TEST(reductions_of_runs_match_those_of_segments) {
  RANDOM_CASES(120) {
    int64_t count = min64(any_size(), 300000), runs = -1;
    table t = {.columns = turn % 2 ? 1 : count < 5000 && one_in(8) ? 30 : one_in(2) ? 2 : 3};
    for (int c = 0; c < t.columns; c++)
      t.in[c] = runs_of_about(any_type(), count, ONE_OF(2, 20, 500, 9000, 100000) * t.columns);
    positions starts = plain_runs_of(t.in, t.columns);
    int64_t given = one_in(3) ? count : any_room(starts.count);
    sluice_reduction reduction = one_in(2) ? SLUICE_SUM : SLUICE_MIN + below(4);
    unsigned ranking = reduction == SLUICE_SUM ? 0 : below(4);
    operand *in = one_in(2) ? any_keys(any_float_type(), count)
                            : integers_within(any_integer_type(), count, 1 + (int)below(20));
    operand *out = one_in(8) ? NULL : results_for(in, reduction, given);
    int64_t room = room_of(out);
    bool has_keys = !one_in(4);
    for (int c = 0; c < t.columns; c++) {
      t.out[c] = has_keys ? maybe(blank_like(t.in[c], given + below(2))) : NULL;
      t.from[c] = use(t.in[c]), t.to[c] = use(t.out[c]);
      room = min64(room, room_of(t.out[c]));
    }
    sluice_array items = use(out || one_in(2) ? in : NULL), results = use(out);

    positions written = {min64(starts.count, room), starts.at};
    int64_t overflowed = -1;
    if (out && reduce_as_segments(in, written, reduction, ranking, out) != SLUICE_OK)
      overflowed = sluice_last_error(host_context()).position;
    sluice_status status = sluice_reduce_runs(context, t.columns, t.from, items, reduction, ranking,
                                              has_keys ? t.to : NULL, results, &runs);
    if (overflowed >= 0) {
      expect_error(status, SLUICE_OVERFLOW, overflowed + results.base, 0);
      scrap_outputs(&t);
      use_scrap(out);
      continue;
    }
    expect_fit(status, starts.count, room);
    expect_equal(runs, starts.count);
    pick_rows(&t, written, room, NULL);
  }
}
