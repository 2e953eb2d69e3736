// Bad arguments: each is refused by name, changes no array, and leaves the context usable.
#include "signatures.h"

static void make_good_arrays(sluice_array arrays[MOST_ARRAYS]) {
  for (int i = 0; i < MOST_ARRAYS; i++) arrays[i] = use(contiguous(filled(SLUICE_I32, N, 1)));
}

static void expect_refusal(sluice_status status, const char *words) {
  expect_error(status, SLUICE_BAD_ARGUMENT, -1, 0);
  expect_words(sluice_last_error(context).message, words);
  expect_words(sluice_last_error(context).message, "; "); // between the cause and the cure
}

static void check_flaws(const signature *s, int which, const sluice_array *good) {
  sluice_array a = good[which];
  char *data = a.data;
  char *neighbour = good[which ? which - 1 : 0].data;
  const struct {
    unsigned breaks; // 0 if it is wrong for any array
    const char *words;
    sluice_array array;
  } flaws[] = {
      {0, "null", sluice_numbers(NULL, N, a.type, a.place)},
      {0, "count of -1", sluice_numbers(data, -1, a.type, a.place)},
      {0, "too many", sluice_numbers(data, INT64_MAX, a.type, a.place)},
      {0, "too many", sluice_numbers(data, 1LL << 62, a.type, a.place)},
      {0, "too many", sluice_rows(a, 1, 1LL << 62)},
      {0, "too many", sluice_rows(a, 1, INT64_MAX - 3)},
      {0, "count of", sluice_numbers(data, INT64_MIN, a.type, a.place)},
      {0, "type", sluice_numbers(data, N, -1, a.place)},
      {0, "place", sluice_numbers(data, N, a.type, -1)},
      {0, "item size", sluice_records(data, N, -4, a.place)},
      {0, "base -1", {.data = data, .count = N, .item_size = 4, .type = a.type, .base = -1}},
      {0, "type", sluice_numbers(data, N, 99, a.place)},
      {0, "SLUICE_NONE", sluice_numbers(data, N, SLUICE_UNUSED, a.place)},
      {0, "place", sluice_numbers(data, N, a.type, 2)},
      {0, "item size", sluice_records(data, N, 0, a.place)},
      {0, "item size", {.data = data, .count = N, .item_size = 2, .type = a.type}},
      {0, "base 2", {.data = data, .count = N, .item_size = 4, .type = a.type, .base = 2}},
      {0, "misaligned", sluice_numbers(data + 2, N, a.type, a.place)},
      {0, "misaligned", sluice_rows(a, 2, 9)},
      {0, "pitch", sluice_rows(a, 2, 4)},
      {0, "pitch", sluice_rows(a, 2, -8)},
      {0, "pitch", sluice_rows(a, INT64_MAX, 8)},
      {0, "width", sluice_rows(a, -2, 8)},
      {0, "width", sluice_rows(a, 0, 8)},
      {0, "sluice_every", sluice_every(0)},
      {0, "sluice_every", sluice_every(-1)},
      {0, "sluice_every", sluice_every(INT64_MIN)},
      {REQUIRED, "SLUICE_NONE", SLUICE_NONE},
      {MAY_SKIP_NONE, "no \"none\"",
       sluice_skipping_none(sluice_numbers(data, N, SLUICE_U32, a.place))},
      {NUMBERS, "record", sluice_records(data, N, 4, a.place)},
      {INTEGERS, "f32", sluice_numbers(data, N, SLUICE_F32, a.place)},
      {INDICES, "32- or 64-bit", sluice_numbers(data, N, SLUICE_U16, a.place)},
      {SAME_TYPE, "the same", sluice_numbers(data, N, SLUICE_U32, a.place)},
      {SAME_COUNT, "the same", sluice_numbers(data, N - 1, a.type, a.place)},
      {OUTPUT, "overlaps", sluice_numbers(neighbour + 4 * (N - 1), N, a.type, a.place)},
      {OUTPUT, "overlaps", sluice_rows(sluice_numbers(neighbour, N, a.type, a.place), 1, 8)},
  };
  for (int i = 0; i < COUNT_OF(flaws); i++) {
    if ((s->arrays[which].rules & flaws[i].breaks) != flaws[i].breaks) continue;
    sluice_array arrays[MOST_ARRAYS];
    memcpy(arrays, good, sizeof arrays);
    arrays[which] = flaws[i].array;
    sluice_status status = s->call(arrays);
    expect(status != SLUICE_OK, "%s takes flaw %d in %s", s->name, i, s->arrays[which].name);
    expect_refusal(status, flaws[i].words);
    expect_words(sluice_last_error(context).message, s->name);
    expect_words(sluice_last_error(context).message, s->arrays[which].name);
  }
}

TEST(every_flaw_in_every_array_of_every_call) {
  EACH_ROW(s, signatures) {
    sluice_array good[MOST_ARRAYS];
    make_good_arrays(good);
    for (int i = 0; s->arrays[i].name; i++) check_flaws(s, i, good);
    verify_operands();
    expect_ok(s->call(good));
    discard_operands();
  }
}

TEST(only_offsets_may_be_every_and_only_indices_skip_none) {
  EACH_CASE(row, COUNT_OF(signatures)) {
    const signature *s = &signatures[row];
    sluice_array arrays[MOST_ARRAYS];
    make_good_arrays(arrays);
    for (int i = 0; s->arrays[i].name; i++) {
      sluice_array good = arrays[i];
      arrays[i] = sluice_every(2);
      if (!(s->arrays[i].rules & MAY_BE_EVERY)) expect_refusal(s->call(arrays), "sluice_every");
      arrays[i] = sluice_skipping_none(good);
      if (!(s->arrays[i].rules & MAY_SKIP_NONE))
        expect_refusal(s->call(arrays), "sluice_skipping_none");
      arrays[i] = good;
    }
  }
}

// Each product is a small number modulo 2^64.
TEST(records_whose_bytes_overflow_are_refused) {
  EACH_ROW(s, signatures) {
    sluice_array good[MOST_ARRAYS];
    make_good_arrays(good);
    for (int i = 0; s->arrays[i].name; i++) {
      if (s->arrays[i].rules & NUMBERS) continue;
      sluice_array a = good[i], vast = sluice_records(a.data, N, 1LL << 61, a.place);
      const sluice_array flawed[] = {
          vast, sluice_records(a.data, 1LL << 32, 1LL << 32, a.place), sluice_rows(vast, N, 0),
          sluice_rows(sluice_records(a.data, 9, 1, a.place), 1, 1LL << 61)};
      for (int flaw = 0; flaw < COUNT_OF(flawed); flaw++) {
        good[i] = flawed[flaw];
        expect_refusal(s->call(good), s->arrays[i].name);
      }
      good[i] = a;
    }
  }
}

TEST(records_of_two_sizes_are_two_types) {
  sluice_array a[MOST_ARRAYS];
  make_good_arrays(a);
  sluice_array in = sluice_records(a[0].data, N, 4, a[0].place), none = SLUICE_NONE;
  sluice_array out = sluice_records(a[1].data, N, 3, a[1].place);
  expect_refusal(call_copy((sluice_array[]){in, out}), "the same");
  expect_refusal(call_compact((sluice_array[]){in, a[2], out, none}), "the same");
  expect_refusal(call_repeat((sluice_array[]){in, a[2], out, none, none}), "the same");
  expect_refusal(call_gather((sluice_array[]){in, a[2], out}), "the same");
  expect_refusal(call_sort((sluice_array[]){a[2], in, none, out, none}), "the same");
}

TEST(empty_arrays_may_be_null) {
  EACH_ROW(s, signatures) {
    sluice_array arrays[MOST_ARRAYS];
    for (int i = 0; i < MOST_ARRAYS; i++) {
      arrays[i] = (s->arrays[i].rules & OFFSETS) == OFFSETS
                      ? use(filled(SLUICE_I32, 1, 0))
                      : sluice_numbers(NULL, 0, SLUICE_I32, below(2));
    }
    expect_ok(s->call(arrays));
  }
}

TEST(a_null_context_is_refused) {
  EACH_CASE(i, COUNT_OF(signatures)) {
    sluice_array good[MOST_ARRAYS];
    make_good_arrays(good);
    expect_equal(sluice_open(&context, NULL),
                 SLUICE_OK); // or an earlier failure would be the cause
    sluice_close(context);
    context = NULL;
    expect_refusal(signatures[i].call(good), "the context is null");
  }
}

TEST(a_context_that_failed_to_open_keeps_the_cause) {
  expect_equal(sluice_open(&context, &(sluice_options){.threads = -1}), SLUICE_BAD_ARGUMENT);
  expect_refusal(sluice_sum(context, sluice_host((int[]){1}, 1), &(sluice_number){0}), "threads");
}

TEST(a_null_context_has_nothing) {
  assert_null(sluice_alloc(NULL, 8));
  sluice_free(NULL, &context);
  sluice_release_scratch(NULL);
  expect_equal(sluice_scratch_bytes(NULL), 0);
  expect_equal(sluice_ran_on(NULL), SLUICE_AUTO);
  assert_null(sluice_describe(NULL).gpu);
  expect_words(sluice_describe(NULL).why_no_gpu, "null");
}

TEST(bad_tests_kinds_and_rankings) {
  sluice_array a[MOST_ARRAYS];
  make_good_arrays(a);
  const sluice_test tests[] = {sluice_if(6, 0), sluice_if(-1, 0), {.compare = SLUICE_GT}};
  for (int i = 0; i < COUNT_OF(tests); i++) {
    expect_refusal(sluice_select(context, a[0], tests[i], a[1], a[2], NULL), "sluice_if");
    expect_refusal(sluice_mark(context, a[0], tests[i], a[1], NULL), "sluice_if");
  }
  expect_refusal(sluice_scan(context, a[0], 3, a[1], NULL), "`kind`");
  expect_refusal(sluice_argmax(context, a[0], 4, &(sluice_best){0}), "`ranking`");
  expect_refusal(sluice_argmin(context, a[0], 0, NULL), "`best`");
  expect_refusal(sluice_argmin(context, a[0], 4, &(sluice_best){0}), "`ranking`");
  expect_refusal(sluice_argmax(context, a[0], 0, NULL), "`best`");
  expect_refusal(sluice_bottom_k(context, a[0], INT64_MIN, 0, a[1], a[2], NULL), "`k`");
  expect_refusal(sluice_top_k(context, a[0], 1, 4, a[1], a[2], NULL), "`ranking`");
  expect_refusal(sluice_top_k(context, a[0], -1, 0, a[1], a[2], NULL), "`k`");
  expect_refusal(sluice_bottom_k(context, a[0], 1, 4, a[1], a[2], NULL), "`ranking`");
  expect_refusal(sluice_sum(context, a[0], NULL), "`total`");
  expect_refusal(sluice_scatter_add(context, a[0], a[1], 2, a[2]), "`summation`");
  expect_refusal(sluice_scatter(context, a[0], a[1], 3, a[2]), "`collision`");
  expect_refusal(sluice_scan_segments(context, a[0], a[1], SLUICE_OFFSETS, a[2]), "`kind`");
  expect_refusal(sluice_reduce_runs(context, 1, a, a[1], 5, 0, NULL, a[2], NULL), "`reduction`");
  expect_refusal(sluice_reduce_runs(context, 0, a, a[1], SLUICE_SUM, 0, NULL, a[2], NULL),
                 "`columns`");
  expect_refusal(sluice_reduce_runs(context, 1, NULL, a[1], SLUICE_SUM, 0, NULL, a[2], NULL),
                 "`columns`");
  expect_refusal(reduce(a, 5, 0), "`reduction`");
  expect_refusal(reduce(a, SLUICE_MAX, 4), "`ranking`");
  expect_refusal(reduce(a, SLUICE_SUM, SLUICE_BY_ABS), "`ranking`");
  const sluice_number numbers[] = {{0}, {.type = SLUICE_RECORD}, {.type = 99}, sluice_f64(NAN)};
  for (int i = 0; i < COUNT_OF(numbers); i++) {
    expect_refusal(sluice_fill(context, numbers[i], a[0]), "`value`");
    expect_refusal(sluice_reduce_segments(context, a[0], a[1], SLUICE_MAX, 0, numbers[i], a[2]),
                   "`empty`");
  }
  expect_refusal(sluice_sort(context, a[0], a[1], 2, a[2], a[3], a[4]), "`direction`");
  expect_refusal(sluice_search(context, a[0], a[1], -1, a[2]), "`side`");
}

TEST(bad_keys_fractions_and_k_of_segments) {
  sluice_array a[MOST_ARRAYS], none = SLUICE_NONE;
  make_good_arrays(a);
  const int keys[] = {0, -1, 3, SLUICE_MAX_COLUMNS + 1, INT32_MIN};
  for (int i = 0; i < COUNT_OF(keys); i++)
    expect_refusal(sluice_sort_columns(context, keys[i], 2, a, NULL, none, a + 2, none), "`keys`");
  expect_refusal(
      sluice_sort_columns(context, 2, 2, a, (sluice_direction[]){0, 2}, none, a + 2, none),
      "direction");
  const double fractions[] = {-DBL_TRUE_MIN, 1 + DBL_EPSILON, 50, INFINITY, NAN};
  for (int i = 0; i < COUNT_OF(fractions); i++)
    expect_refusal(quantile(a, fractions[i], 0), "`fraction`");
  expect_refusal(quantile(a, 0.5, SLUICE_NAN_WINS), "`ranking`");
  expect_refusal(sluice_quantile_segments(context, a[0], a[1], 0.5, 0, sluice_f64(0.5), a[2]),
                 "`empty`");
  expect_refusal(sluice_top_k_segments(context, a[0], a[1], -1, 0, a[2], a[3], a[4]), "`k`");
  expect_refusal(sluice_bottom_k_segments(context, a[0], a[1], INT64_MAX, 0, a[2], a[3], a[4]),
                 "`k`");
  expect_refusal(sluice_top_k_segments(context, a[0], a[1], 1, 4, a[2], a[3], a[4]), "`ranking`");
}

TEST(bad_lists_of_columns) {
  sluice_array a[MOST_ARRAYS];
  make_good_arrays(a);
  const struct {
    int columns;
    const sluice_array *in, *out;
  } rows[] = {{0, a, a + 1},
              {-1, a, a + 1},
              {SLUICE_MAX_COLUMNS + 1, a, a + 1},
              {1, NULL, a + 1},
              {1, a, NULL}};
  for (int i = 0; i < COUNT_OF(rows); i++) {
    expect_refusal(sluice_gather_columns(context, rows[i].columns, rows[i].in, a[2], rows[i].out),
                   "`columns`");
    expect_refusal(
        sluice_compact_columns(context, rows[i].columns, rows[i].in, a[2], rows[i].out, a[3], NULL),
        "`columns`");
    expect_refusal(
        sluice_sort_columns(context, 1, rows[i].columns, rows[i].in, NULL, a[2], rows[i].out, a[3]),
        "`columns`");
    expect_refusal(sluice_bin_columns(context, a[2], rows[i].columns, rows[i].in, rows[i].out, a[3],
                                      a[4], NULL),
                   "`columns`");
  }
}

TEST(offsets_are_empty_only_with_no_items) {
  sluice_array a[MOST_ARRAYS];
  make_good_arrays(a);
  a[1].count = 0;
  expect_refusal(call_bin(a), "`offsets`");
  expect_refusal(call_segment_sum(a), "`offsets`");
  expect_refusal(call_top_k_segments(a), "`offsets`");
  expect_refusal(call_median(a), "`offsets`");
  expect_refusal(sluice_sort_columns(context, 1, 1, a, NULL, a[1], a, SLUICE_NONE), "`offsets`");
  a[0].count = 0;
  expect_ok(call_bin(a));
  expect_ok(call_segment_sum(a));
  expect_ok(call_top_k_segments(a));
  expect_ok(call_median(a));
  expect_ok(sluice_sort_columns(context, 1, 1, a, NULL, a[1], a, SLUICE_NONE));
}

TEST(a_number_that_does_not_fit_is_named_with_its_output) {
  sluice_array in = use(filled(SLUICE_U32, N, 1)), out = use(blank(SLUICE_U32, N));
  expect_refusal(sluice_reduce_segments(context, in, in, SLUICE_MAX, 0, sluice_number_of(-1), out),
                 "`empty` is -1, which `out` cannot hold");
}

TEST(truth_values_take_no_other_numbers) {
  bool ones[] = {true, true, true}, out[] = {false, false, false};
  int32_t zeros[] = {0, 0, 0};
  sluice_array truths = sluice_host(ones, 3), to = sluice_host(out, 3),
               indices = sluice_host(zeros, 3);
  expect_refusal(sluice_scan(context, truths, SLUICE_INCLUSIVE, to, NULL), "truth values");
  expect_refusal(sluice_scatter_add(context, truths, indices, SLUICE_REPRODUCIBLE, to),
                 "truth values");
  expect_refusal(sluice_scatter_add(context, SLUICE_NONE, indices, SLUICE_ANY_ORDER, to),
                 "truth values");
  expect_refusal(sluice_reduce_segments(context, sluice_rows(truths, 3, 3), SLUICE_NONE, SLUICE_SUM,
                                        0, sluice_i64(0), to),
                 "truth values");
  expect_refusal(sluice_fill(context, sluice_number_of(2), to), "0 or 1");
  expect_refusal(sluice_gather(context, indices, truths, use(blank(SLUICE_I32, 3))),
                 "truth values");
  assert_false(out[0] || out[1] || out[2]);

  expect_ok(sluice_fill(context, sluice_number_of(true), to));
  expect_ok(sluice_scan(context, to, SLUICE_INCLUSIVE, indices, NULL));
  expect_equal(zeros[2], 3);
}

TEST(float_sums_neither_narrow_nor_start_at_one) {
  operand *out = blank(SLUICE_F32, N + 1);
  out->array.base = 1;
  sluice_array doubles = use(filled(SLUICE_F64, N, 1));
  sluice_array floats = use(filled(SLUICE_F32, N, 1));
  expect_refusal(sluice_scan(context, doubles, SLUICE_INCLUSIVE, use(out), NULL), "as wide");
  expect_refusal(sluice_scan(context, floats, SLUICE_OFFSETS, use(out), NULL), "base");
  sluice_array narrowing[] = {doubles, use(filled(SLUICE_I32, N, 1)), floats};
  expect_refusal(call_scatter_add(narrowing), "as wide");
  expect_refusal(call_segment_sum(narrowing), "as wide");
}

TEST(in_place_needs_full_room_and_is_only_for_values) {
  sluice_array a[MOST_ARRAYS];
  make_good_arrays(a);
  sluice_array shorter = a[0], short_indices = a[1], none = SLUICE_NONE;
  shorter.count = short_indices.count = N - 1;
  expect_refusal(call_select((sluice_array[]){a[0], shorter, none}), "in place");
  expect_refusal(call_select((sluice_array[]){a[0], a[0], short_indices}), "in place");
  expect_refusal(call_compact((sluice_array[]){a[0], a[2], shorter, none}), "in place");
  expect_refusal(call_scan((sluice_array[]){a[0], shorter}), "in place");
  expect_refusal(sluice_scan(context, a[0], SLUICE_OFFSETS, a[0], NULL), "in place");
  expect_refusal(call_scan_segments((sluice_array[]){a[0], a[1], shorter}), "in place");
  sluice_array halves = sluice_numbers(a[0].data, N, SLUICE_I16, a[0].place);
  expect_refusal(call_scan((sluice_array[]){halves, a[0]}), "overlaps");
  expect_refusal(call_select((sluice_array[]){a[0], none, a[0]}), "overlaps");
  expect_refusal(call_compact((sluice_array[]){a[0], a[1], a[1], none}), "overlaps");
  expect_refusal(call_mark((sluice_array[]){a[0], a[0]}), "overlaps");
  expect_refusal(call_repeat((sluice_array[]){a[0], a[1], a[0], none, none}), "overlaps");
  expect_refusal(call_top_k((sluice_array[]){a[0], a[0], none}), "overlaps");
  expect_refusal(call_gather((sluice_array[]){a[0], a[1], a[0]}), "overlaps");
  expect_refusal(
      call_compact_columns((sluice_array[]){a[0], a[2], a[3], a[0], short_indices, none}),
      "in place");
  expect_refusal(call_compact_columns((sluice_array[]){a[0], a[1], a[2], a[1], a[0], none}),
                 "overlaps");
  expect_refusal(call_compact_columns((sluice_array[]){a[0], a[0], a[2], a[0], a[1], none}),
                 "overlaps");
}

TEST(ordering_in_place_needs_full_room_and_the_same_column) {
  sluice_array a[MOST_ARRAYS];
  make_good_arrays(a);
  sluice_array shorter = a[0], other = a[2], none = SLUICE_NONE;
  shorter.count = other.count = N - 1;
  const struct {
    sluice_status (*call)(const sluice_array *);
    const char *words;
    sluice_array arrays[MOST_ARRAYS];
  } rows[] = {
      {call_sort, "in place", {a[0], none, shorter}},
      {call_sort, "in place", {a[0], a[1], a[0], other}},
      {call_sort, "in place", {a[0], a[1], none, a[1], other}},
      {call_sort, "overlaps", {a[0], a[1], a[1], a[0]}},
      {call_sort, "overlaps", {a[0], a[0], a[0], a[0]}},
      {call_sort, "overlaps", {a[0], none, none, none, a[0]}},
      {call_sort_columns, "in place", {a[0], a[1], none, a[0], other}},
      {call_sort_columns, "overlaps", {a[0], a[1], none, a[1], a[0]}},
      {call_sort_columns, "overlaps", {a[0], a[1], a[1], a[0], a[1]}},
      {call_bin_columns, "in place", {a[3], a[0], a[1], a[0], other, a[4]}},
      {call_bin_columns, "in place", {sluice_skipping_none(a[3]), a[0], a[1], shorter, a[1], a[4]}},
      {call_bin_columns, "overlaps", {a[3], a[0], a[1], a[0], a[3], a[4]}},
      {call_bin_columns, "overlaps", {a[3], a[0], a[1], a[0], a[1], a[4], a[3]}},
      {call_run_lengths, "in place", {a[0], shorter}},
      {call_run_lengths, "in place", {a[0], a[0], other}},
      {call_run_lengths, "in place", {a[0], a[0], none, a[1]}}, // which needs one more
      {call_run_lengths, "overlaps", {a[0], none, a[0]}},
      {call_top_k_segments, "overlaps", {a[0], a[1], a[0]}},
      {call_median, "overlaps", {a[0], a[1], a[0]}},
  };
  for (int i = 0; i < COUNT_OF(rows); i++)
    expect_refusal(rows[i].call(rows[i].arrays), rows[i].words);
}

// Key i has to lie within record i.
TEST(keys_that_overlap_other_records_are_no_field) {
  sluice_array words = use(contiguous(filled(SLUICE_I32, 4 * N, 1))), none = SLUICE_NONE;
  int32_t *at = words.data;
  sluice_array records = sluice_records(at, N, 8, words.place), offsets = use(blank(SLUICE_I32, 3));
  const sluice_array keys[] = {
      sluice_numbers(at, N, SLUICE_I32, words.place),
      sluice_rows(sluice_numbers(at + 2, N, SLUICE_I32, words.place), 1, 8),
      sluice_rows(sluice_numbers(at, N, SLUICE_I32, words.place), 1, 12)};
  for (int i = 0; i < COUNT_OF(keys); i++) {
    expect_refusal(call_sort((sluice_array[]){keys[i], records, none, records, none}), "overlaps");
    expect_refusal(sluice_bin_columns(context, keys[i], 1, &records, &records, offsets, none, NULL),
                   "overlaps");
  }
}

// The refusal comes before any access, so the long arrays need no memory.
TEST(indices_too_narrow_are_refused_beforehand) {
  const struct {
    sluice_type type;
    int base;
    int64_t count;
  } rows[] = {{SLUICE_I32, 0, (1LL << 31) + 1},
              {SLUICE_I32, 1, 1LL << 31},
              {SLUICE_U32, 0, (1LL << 32) + 1},
              {SLUICE_U32, 1, 1LL << 32}};
  EACH_ROW(row, rows) {
    sluice_array huge = sluice_host((int32_t *)(1LL << 40), row->count), none = SLUICE_NONE;
    sluice_array narrow = use(blank(row->type, N));
    narrow.base = row->base;
    expect_refusal(call_select((sluice_array[]){huge, none, narrow}), "too narrow");
    expect_refusal(call_compact((sluice_array[]){huge, huge, none, narrow}), "too narrow");
    expect_refusal(call_repeat((sluice_array[]){none, huge, none, narrow, none}), "too narrow");
    expect_refusal(call_top_k((sluice_array[]){huge, none, narrow}), "too narrow");
    expect_refusal(call_sort((sluice_array[]){huge, none, none, none, narrow}), "too narrow");
    expect_refusal(call_sort_columns((sluice_array[]){huge, huge, none, none, none, narrow}),
                   "too narrow");
    expect_refusal(call_top_k_segments((sluice_array[]){huge, sluice_every(9), none, narrow, none}),
                   "too narrow");
    expect_refusal(call_segment_argmax((sluice_array[]){huge, huge, narrow}), "too narrow");
    expect_refusal(call_bin((sluice_array[]){huge, use(blank(SLUICE_I64, N)), narrow}),
                   "too narrow");

    sluice_array shorter = huge; // for outputs that can hold the count itself
    shorter.count--;
    expect_refusal(call_bin((sluice_array[]){shorter, narrow, none}), "too narrow");
    expect_refusal(call_search((sluice_array[]){shorter, shorter, narrow}), "too narrow");
    expect_refusal(call_run_lengths((sluice_array[]){shorter, none, none, narrow}), "too narrow");
    expect_refusal(call_run_lengths((sluice_array[]){huge, none, narrow, none}), "too narrow");

    sluice_array counts = use(filled(SLUICE_I64, N, 1));
    narrow.data = huge.data;
    narrow.count = row->count;
    expect_refusal(call_repeat((sluice_array[]){none, counts, none, none, narrow}), "too narrow");
    expect_refusal(call_iota(&narrow), "too narrow");
  }
}
