// Bad arguments: each is refused by name, changes no array, and leaves the context usable.
#include "harness/harness.h"

enum { MOST_ARRAYS = 6, N = 8 };

#define POSITIVE sluice_if(SLUICE_GT, 0)

static sluice_status call_copy(const sluice_array *a) { return sluice_copy(context, a[0], a[1]); }
static sluice_status call_select(const sluice_array *a) {
  return sluice_select(context, a[0], POSITIVE, a[1], a[2], NULL);
}
static sluice_status call_mark(const sluice_array *a) {
  return sluice_mark(context, a[0], POSITIVE, a[1], NULL);
}
static sluice_status call_compact(const sluice_array *a) {
  return sluice_compact(context, a[0], a[1], a[2], a[3], NULL);
}
static sluice_status call_scan(const sluice_array *a) {
  return sluice_scan(context, a[0], SLUICE_INCLUSIVE, a[1], NULL);
}
static sluice_status call_argmax(const sluice_array *a) {
  return sluice_argmax(context, a[0], 0, &(sluice_best){0});
}
static sluice_status call_argmin(const sluice_array *a) {
  return sluice_argmin(context, a[0], 0, &(sluice_best){0});
}
static sluice_status call_repeat(const sluice_array *a) {
  return sluice_repeat(context, a[0], a[1], a[2], a[3], a[4], NULL);
}
static sluice_status call_top_k(const sluice_array *a) {
  return sluice_top_k(context, a[0], 3, 0, a[1], a[2], NULL);
}
static sluice_status call_bottom_k(const sluice_array *a) {
  return sluice_bottom_k(context, a[0], 3, 0, a[1], a[2], NULL);
}
static sluice_status call_sum(const sluice_array *a) {
  return sluice_sum(context, a[0], &(sluice_number){0});
}
static sluice_status call_scatter_add(const sluice_array *a) {
  return sluice_scatter_add(context, a[0], a[1], SLUICE_REPRODUCIBLE, a[2]);
}
static sluice_status reduce(const sluice_array *a, sluice_reduction reduction, unsigned ranking) {
  return sluice_reduce_segments(context, a[0], a[1], reduction, ranking, sluice_i64(0), a[2]);
}
static sluice_status call_segment_sum(const sluice_array *a) { return reduce(a, SLUICE_SUM, 0); }
static sluice_status call_segment_min(const sluice_array *a) { return reduce(a, SLUICE_MIN, 0); }
static sluice_status call_segment_argmax(const sluice_array *a) {
  return reduce(a, SLUICE_ARGMAX, 0);
}
static sluice_status call_gather(const sluice_array *a) {
  return sluice_gather(context, a[0], a[1], a[2]);
}
static sluice_status call_gather_columns(const sluice_array *a) {
  return sluice_gather_columns(context, 2, &a[0], a[2], &a[3]);
}
static sluice_status call_compact_columns(const sluice_array *a) {
  return sluice_compact_columns(context, 2, &a[0], a[2], &a[3], a[5], NULL);
}
static sluice_status call_sort(const sluice_array *a) {
  return sluice_sort(context, a[0], a[1], SLUICE_ASCENDING, a[2], a[3], a[4]);
}
static sluice_status call_bin(const sluice_array *a) {
  return sluice_bin(context, a[0], a[1], a[2]);
}
static sluice_status call_search(const sluice_array *a) {
  return sluice_search(context, a[0], a[1], SLUICE_LEFT, a[2]);
}
static sluice_status call_run_lengths(const sluice_array *a) {
  return sluice_run_lengths(context, a[0], a[1], a[2], a[3], NULL);
}

// What a call asks of an array, and so the ways in which the array can be wrong.
enum {
  REQUIRED = 1,
  OUTPUT = 2,
  NUMBERS = 4,
  INTEGERS = 8 | NUMBERS,
  INDICES = 16 | INTEGERS,
  SAME_TYPE = 32,
  SAME_COUNT = 64,
  OFFSETS = 128 | INDICES,
};

typedef struct {
  const char *name;
  sluice_status (*call)(const sluice_array *);
  struct {
    const char *name;
    unsigned rules;
  } arrays[MOST_ARRAYS + 1];
} signature;

// Each succeeds when every array is N ones of type i32.
static const signature signatures[] = {
    {"sluice_copy", call_copy, {{"`from`", REQUIRED}, {"`to`", REQUIRED | OUTPUT | SAME_TYPE}}},
    {"sluice_select",
     call_select,
     {{"`in`", REQUIRED | NUMBERS},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES}}},
    {"sluice_mark", call_mark, {{"`in`", REQUIRED | NUMBERS}, {"`flags`", OUTPUT | INTEGERS}}},
    {"sluice_compact",
     call_compact,
     {{"`in`", REQUIRED},
      {"`flags`", REQUIRED | INTEGERS | SAME_COUNT},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES}}},
    {"sluice_scan",
     call_scan,
     {{"`in`", REQUIRED | INTEGERS}, {"`out`", REQUIRED | OUTPUT | INTEGERS}}},
    {"sluice_argmax", call_argmax, {{"`in`", REQUIRED | NUMBERS}}},
    {"sluice_argmin", call_argmin, {{"`in`", REQUIRED | NUMBERS}}},
    {"sluice_repeat",
     call_repeat,
     {{"`in`", REQUIRED},
      {"`counts`", REQUIRED | INDICES | SAME_COUNT},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`sources`", OUTPUT | INDICES},
      {"`ranks`", OUTPUT | INDICES}}},
    {"sluice_top_k",
     call_top_k,
     {{"`in`", REQUIRED | NUMBERS},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES}}},
    {"sluice_bottom_k",
     call_bottom_k,
     {{"`in`", REQUIRED | NUMBERS},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES}}},
    {"sluice_sum", call_sum, {{"`in`", REQUIRED | NUMBERS}}},
    {"sluice_scatter_add",
     call_scatter_add,
     {{"`values`", INTEGERS | SAME_COUNT},
      {"`indices`", REQUIRED | INDICES},
      {"`bins`", REQUIRED | OUTPUT | INTEGERS}}},
    {"sluice_reduce_segments",
     call_segment_sum,
     {{"`in`", REQUIRED | NUMBERS},
      {"`offsets`", REQUIRED | OFFSETS},
      {"`out`", REQUIRED | OUTPUT | INTEGERS}}},
    {"sluice_reduce_segments",
     call_segment_min,
     {{"`in`", REQUIRED | NUMBERS},
      {"`offsets`", REQUIRED | OFFSETS},
      {"`out`", REQUIRED | OUTPUT | SAME_TYPE}}},
    {"sluice_reduce_segments",
     call_segment_argmax,
     {{"`in`", REQUIRED | NUMBERS},
      {"`offsets`", REQUIRED | OFFSETS},
      {"`out`", REQUIRED | OUTPUT | INDICES}}},
    {"sluice_gather",
     call_gather,
     {{"`in`", REQUIRED},
      {"`indices`", REQUIRED | INDICES},
      {"`out`", REQUIRED | OUTPUT | SAME_TYPE}}},
    {"sluice_gather_columns",
     call_gather_columns,
     {{"`in[0]`", REQUIRED},
      {"`in[1]`", REQUIRED | SAME_COUNT},
      {"`indices`", REQUIRED | INDICES},
      {"`out[0]`", REQUIRED | OUTPUT | SAME_TYPE},
      {"`out[1]`", REQUIRED | OUTPUT | SAME_TYPE}}},
    {"sluice_compact_columns",
     call_compact_columns,
     {{"`in[0]`", REQUIRED},
      {"`in[1]`", REQUIRED | SAME_COUNT},
      {"`flags`", REQUIRED | INTEGERS | SAME_COUNT},
      {"`values[0]`", REQUIRED | OUTPUT | SAME_TYPE},
      {"`values[1]`", REQUIRED | OUTPUT | SAME_TYPE},
      {"`indices`", OUTPUT | INDICES}}},
    {"sluice_sort",
     call_sort,
     {{"`keys`", REQUIRED | NUMBERS},
      {"`values`", REQUIRED | SAME_COUNT},
      {"`sorted_keys`", OUTPUT | SAME_TYPE},
      {"`sorted_values`", OUTPUT | SAME_TYPE},
      {"`permutation`", OUTPUT | INDICES}}},
    {"sluice_bin",
     call_bin,
     {{"`keys`", REQUIRED | INTEGERS},
      {"`offsets`", REQUIRED | OUTPUT | OFFSETS},
      {"`permutation`", OUTPUT | INDICES}}},
    {"sluice_search",
     call_search,
     {{"`sorted`", REQUIRED | NUMBERS},
      {"`queries`", REQUIRED | SAME_TYPE},
      {"`positions`", REQUIRED | OUTPUT | INDICES}}},
    {"sluice_run_lengths",
     call_run_lengths,
     {{"`in`", REQUIRED | NUMBERS},
      {"`values`", OUTPUT | SAME_TYPE},
      {"`counts`", OUTPUT | INDICES},
      {"`offsets`", OUTPUT | OFFSETS}}},
};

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
      {REQUIRED, "SLUICE_NONE", SLUICE_NONE},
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
    context = NULL;
    expect_equal(signatures[i].call(good), SLUICE_BAD_ARGUMENT);
  }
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
  expect_refusal(sluice_top_k(context, a[0], -1, 0, a[1], a[2], NULL), "`k`");
  expect_refusal(sluice_bottom_k(context, a[0], 1, 4, a[1], a[2], NULL), "`ranking`");
  expect_refusal(sluice_sum(context, a[0], NULL), "`total`");
  expect_refusal(sluice_scatter_add(context, a[0], a[1], 2, a[2]), "`summation`");
  expect_refusal(reduce(a, 5, 0), "`reduction`");
  expect_refusal(reduce(a, SLUICE_MAX, 4), "`ranking`");
  expect_refusal(reduce(a, SLUICE_SUM, SLUICE_BY_ABS), "`ranking`");
  expect_refusal(sluice_sort(context, a[0], a[1], 2, a[2], a[3], a[4]), "`direction`");
  expect_refusal(sluice_search(context, a[0], a[1], -1, a[2]), "`side`");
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
  }
}

TEST(offsets_are_never_empty) {
  sluice_array a[MOST_ARRAYS];
  make_good_arrays(a);
  a[1].count = 0;
  expect_refusal(call_bin(a), "`offsets`");
  expect_refusal(call_segment_sum(a), "`offsets`");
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
  expect_refusal(call_select((sluice_array[]){a[0], none, a[0]}), "overlaps");
  expect_refusal(call_compact((sluice_array[]){a[0], a[1], a[1], none}), "overlaps");
  expect_refusal(call_mark((sluice_array[]){a[0], a[0]}), "overlaps");
  expect_refusal(call_repeat((sluice_array[]){a[0], a[1], a[0], none, none}), "overlaps");
  expect_refusal(call_top_k((sluice_array[]){a[0], a[0], none}), "overlaps");
  expect_refusal(call_gather((sluice_array[]){a[0], a[1], a[0]}), "overlaps");
  expect_refusal(call_sort((sluice_array[]){a[0], none, a[0], none, none}), "overlaps");
  expect_refusal(call_run_lengths((sluice_array[]){a[0], a[0], none, none}), "overlaps");
  expect_refusal(
      call_compact_columns((sluice_array[]){a[0], a[2], a[3], a[0], short_indices, none}),
      "in place");
  expect_refusal(call_compact_columns((sluice_array[]){a[0], a[1], a[2], a[1], a[0], none}),
                 "overlaps");
  expect_refusal(call_compact_columns((sluice_array[]){a[0], a[0], a[2], a[0], a[1], none}),
                 "overlaps");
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
    expect_refusal(call_segment_argmax((sluice_array[]){huge, huge, narrow}), "too narrow");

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
  }
}
