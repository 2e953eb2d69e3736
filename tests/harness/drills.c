#include "drills.h"

// The arrays of a block. All but `offsets` have the plan's count.
typedef struct {
  sluice_array doubles, floats, keys, counts, offsets; // keys below the count, and counts below 3
  sluice_array wide, narrow;                           // outputs, which start as doubles and counts
  char *end;
} drill_arrays;

static sluice_array next_array(char **at, sluice_type type, int64_t count, sluice_place place) {
  sluice_array array = sluice_numbers(*at, count, type, place);
  *at += (count * array.item_size + 7) / 8 * 8;
  return array;
}

static drill_arrays arrays_at(char *at, int64_t count, sluice_place place) {
  drill_arrays a;
  a.doubles = next_array(&at, SLUICE_F64, count, place);
  a.floats = next_array(&at, SLUICE_F32, count, place);
  a.keys = next_array(&at, SLUICE_I32, count, place);
  a.counts = next_array(&at, SLUICE_I32, count, place);
  a.offsets = next_array(&at, SLUICE_I32, count / 16, place);
  a.wide = next_array(&at, SLUICE_F64, count, place);
  a.narrow = next_array(&at, SLUICE_I32, count, place);
  a.end = at;
  return a;
}

static sluice_array recast(sluice_array array, sluice_type type, int64_t count) {
  return sluice_numbers(array.data, count, type, array.place);
}

static sluice_array as_records(sluice_array array, int64_t count) {
  return sluice_records(array.data, count, 12, array.place);
}

typedef struct {
  int64_t count;
  sluice_number total;
  sluice_best best;
} reports;

// Drops those whose count is 0. The second column and the offsets share `wide`.
static sluice_status bin_in_place(sluice_context *c, drill_arrays a, int64_t *kept) {
  int64_t n = a.keys.count;
  sluice_array keys = a.narrow, columns[] = {a.narrow, recast(a.wide, SLUICE_F32, n)};
  sluice_array offsets = sluice_numbers((float *)a.wide.data + n, 3, SLUICE_I32, a.wide.place);
  keys.base = 1;
  return sluice_bin_columns(c, sluice_skipping_none(keys), 2, columns, columns, offsets,
                            SLUICE_NONE, kept);
}

static sluice_status perform(sluice_context *c, drill which, drill_arrays a, reports *r) {
  const int64_t n = a.keys.count;
  const sluice_array none = SLUICE_NONE, integers = recast(a.wide, SLUICE_I32, 2 * n);
  const sluice_array ins[] = {a.doubles, a.counts}, outs[] = {a.wide, a.narrow};
  const sluice_array two_keys[] = {a.narrow, a.wide};
  const sluice_test test = sluice_if_abs(SLUICE_GT, 1);
  const sluice_number zero = sluice_i64(0);
  switch (which) {
  case COPY: return sluice_copy(c, a.keys, a.narrow);
  case FILL: return sluice_fill(c, sluice_number_of(7), a.narrow);
  case SELECT: return sluice_select(c, a.doubles, test, a.wide, a.narrow, &r->count);
  case MARK: return sluice_mark(c, a.floats, test, a.narrow, &r->count);
  case COMPACT: return sluice_compact(c, a.doubles, a.counts, a.wide, a.narrow, &r->count);
  case RUN_LENGTHS: return sluice_run_lengths(c, a.counts, a.narrow, integers, none, &r->count);
  case SCAN_INTEGERS: return sluice_scan(c, a.counts, SLUICE_OFFSETS, integers, &r->total);
  case SCAN_FLOATS: return sluice_scan(c, a.floats, SLUICE_INCLUSIVE, a.wide, &r->total);
  case SUM: return sluice_sum(c, a.doubles, &r->total);
  case ARGMAX: return sluice_argmax(c, a.doubles, 0, &r->best);
  case ARGMIN: return sluice_argmin(c, a.keys, 0, &r->best);
  case TOP_FEW: return sluice_top_k(c, a.doubles, 50, 0, a.wide, a.narrow, &r->count);
  case BOTTOM_HALF: return sluice_bottom_k(c, a.keys, n / 2, 0, a.narrow, integers, &r->count);
  case TOP_OF_SEGMENTS:
    return sluice_top_k_segments(c, a.doubles, a.offsets, 5, 0, a.wide, a.narrow, none);
  case MEDIANS: return sluice_quantile_segments(c, a.doubles, a.offsets, 0.5, 0, zero, a.wide);
  case SEGMENT_SUMS:
    return sluice_reduce_segments(c, a.floats, a.offsets, SLUICE_SUM, 0, zero, a.wide);
  case SEGMENT_ARGMAX:
    return sluice_reduce_segments(c, a.doubles, a.offsets, SLUICE_ARGMAX, 0, zero, a.narrow);
  case RUN_SUMS:
    return sluice_reduce_runs(c, 2, (sluice_array[]){a.counts, recast(a.counts, SLUICE_U16, n)},
                              a.floats, SLUICE_SUM, 0, (sluice_array[]){a.narrow, none}, a.wide,
                              &r->count);
  case SCAN_SEGMENTS:
    return sluice_scan_segments(c, a.counts, a.offsets, SLUICE_EXCLUSIVE, a.narrow);
  case SEGMENT_IDS: return sluice_segment_ids(c, a.offsets, a.narrow);
  case SORT_PAIRS:
    return sluice_sort(c, a.keys, a.doubles, SLUICE_DESCENDING, a.narrow, a.wide, none);
  case SORT_RECORDS:
    return sluice_sort(c, recast(a.floats, SLUICE_F32, n / 2), as_records(a.doubles, n / 2),
                       SLUICE_ASCENDING, none, as_records(a.wide, n / 2), none);
  case SORT_SEGMENTS: return sluice_sort_columns(c, 1, 2, ins, NULL, a.offsets, outs, none);
  case BIN: return sluice_bin(c, a.keys, recast(a.wide, SLUICE_I32, n + 1), a.narrow);
  case BIN_COUNTS: return sluice_bin(c, a.keys, recast(a.wide, SLUICE_I32, n + 1), none);
  case PARTITION:
    return sluice_bin_columns(c, a.counts, 1, ins, outs, recast(a.narrow, SLUICE_I32, 4), none,
                              &r->count);
  case SEARCH: return sluice_search(c, a.offsets, a.keys, SLUICE_RIGHT, a.narrow);
  case REPEAT: return sluice_repeat(c, a.keys, a.counts, integers, none, none, &r->count);
  case GATHER: return sluice_gather(c, a.doubles, a.keys, a.wide);
  case GATHER_COLUMNS: return sluice_gather_columns(c, 2, ins, a.keys, outs);
  case SELECT_IN_PLACE: return sluice_select(c, a.wide, test, a.wide, none, &r->count);
  case COLUMNS_IN_PLACE: return sluice_compact_columns(c, 2, outs, a.narrow, outs, none, &r->count);
  case SCAN_IN_PLACE: return sluice_scan(c, a.narrow, SLUICE_EXCLUSIVE, a.narrow, &r->total);
  case UNIQUE: return sluice_run_lengths(c, a.narrow, a.narrow, none, none, &r->count);
  case SORT_IN_PLACE:
    return sluice_sort(c, a.wide, a.narrow, SLUICE_ASCENDING, a.wide, a.narrow, none);
  case TWO_KEYS_IN_PLACE: return sluice_sort_columns(c, 2, 2, two_keys, NULL, none, two_keys, none);
  case BIN_IN_PLACE: return bin_in_place(c, a, &r->count);
  case SCATTER_LAST: return sluice_scatter(c, a.doubles, a.keys, SLUICE_KEEP_LAST, a.wide);
  case SCATTER_MAX: return sluice_scatter(c, a.doubles, a.keys, SLUICE_KEEP_MAX, a.wide);
  case ADD_SKIPPING_NONE:
    a.counts.base = 1;
    return sluice_scatter_add(c, a.floats, sluice_skipping_none(a.counts), SLUICE_REPRODUCIBLE,
                              recast(a.wide, SLUICE_F64, 2));
  case COUNT_INTO_FEW_BINS:
    return sluice_scatter_add(c, none, a.counts, SLUICE_ANY_ORDER, recast(a.narrow, SLUICE_I32, 3));
  case ADD_FLOATS: return sluice_scatter_add(c, a.floats, a.keys, SLUICE_REPRODUCIBLE, a.wide);
  default: return sluice_scatter_add(c, a.doubles, a.keys, SLUICE_REPRODUCIBLE, a.wide);
  }
}

static uint64_t digest_of(uint64_t digest, const void *memory, int64_t bytes) {
  for (const uint64_t *word = memory; bytes > 0; bytes -= 8)
    digest = (digest << 23 | digest >> 41) + *word++ * 0x9E3779B97F4A7C15;
  return digest;
}

// ---- Stations ----

static station station_with(const drill_plan *plan, sluice_options options, sluice_place place) {
  station s = {.plan = plan, .image = malloc((size_t)plan->bytes)};
  expect(sluice_open(&s.context, &options) == SLUICE_OK, "%s", sluice_last_error(NULL).message);
  char *block = place == SLUICE_DEVICE ? sluice_alloc(s.context, plan->bytes) : s.image;
  expect(block && s.image, "no memory for a station");
  s.block = sluice_numbers(block, plan->bytes / 8, SLUICE_U64, place);
  return s;
}

station open_station(const drill_plan *plan, int threads, sluice_place place) {
  return station_with(plan, (sluice_options){.threads = threads}, place);
}

void close_station(station *s) {
  if (s->block.place == SLUICE_DEVICE) sluice_free(s->context, s->block.data);
  free(s->image);
  sluice_close(s->context);
}

#undef sluice_copy // deferred, it would need memory

bool run_drill(station *s, drill which) {
  const drill_plan *plan = s->plan;
  sluice_array image = sluice_host((uint64_t *)s->image, s->block.count);
  bool is_apart = s->block.place == SLUICE_DEVICE;
  memcpy(s->image, plan->block, (size_t)plan->bytes);
  if (is_apart && sluice_copy(s->context, image, s->block) != SLUICE_OK) abort();

  reports r = {0};
  drill_arrays arrays = arrays_at(s->block.data, plan->count, s->block.place);
  int64_t end = s->calls + 1 + (which < SELECT_IN_PLACE ? s->encores : 0);
  for (s->status = SLUICE_OK; s->calls < end && s->status == SLUICE_OK; s->calls++)
    s->status = perform(s->context, which, arrays, &r);
  snprintf(s->message, sizeof s->message, "%s", sluice_last_error(s->context).message);

  if (is_apart && sluice_copy(s->context, s->block, image) != SLUICE_OK) abort();
  uint64_t numbers[] = {(uint64_t)r.count, r.total.u, 0, (uint64_t)r.best.index};
  memcpy(&numbers[2], &r.total.f, sizeof r.total.f);
  s->digest = digest_of(digest_of(0, numbers, sizeof numbers), s->image + plan->input_bytes,
                        plan->bytes - plan->input_bytes);
  return s->status == SLUICE_OK && s->digest == plan->digests[which] &&
         memcmp(s->image, plan->block, (size_t)plan->input_bytes) == 0;
}

drill run_drills(station *s, drill first) {
  for (int i = 0; i < DRILLS; i++) {
    if (!run_drill(s, (first + i) % DRILLS)) return (first + i) % DRILLS;
  }
  return DRILLS;
}

void expect_drills_right(station *s) {
  drill wrong = run_drills(s, below(DRILLS));
  expect(wrong == DRILLS, "drill %d is wrong: \"%s\"", wrong, s->message);
}

void expect_right_or_no_memory(station *s, drill which) {
  if (run_drill(s, which)) return;
  expect(s->status == SLUICE_NO_MEMORY, "drill %d has status %d", which, s->status);
  expect_words(s->message, defers_calls()  ? " memory"
                           : targets_gpu() ? "GPU memory"
                                           : "host memory");
  int64_t callers_bytes = which < SELECT_IN_PLACE ? s->plan->input_bytes : s->plan->bytes;
  expect(memcmp(s->image, s->plan->block, (size_t)callers_bytes) == 0,
         "drill %d changed the caller's data", which);
}

// ---- Plans ----

// The segments are short, but for one that takes half of them all.
static void draw_inputs(drill_arrays a) {
  int64_t n = a.keys.count, offsets = a.offsets.count;
  memcpy(a.doubles.data, ranged_floats(SLUICE_F64, n, MODERATE)->items, (size_t)n * 8);
  memcpy(a.floats.data, ranged_floats(SLUICE_F32, n, MODERATE)->items, (size_t)n * 4);
  for (int64_t i = 0; i < n; i++) {
    ((int32_t *)a.keys.data)[i] = (int32_t)below(n);
    ((int32_t *)a.counts.data)[i] = (int32_t)below(3);
  }
  for (int64_t i = 0; i < offsets; i++)
    ((int32_t *)a.offsets.data)[i] = (int32_t)(8 * i + (i > offsets / 2 ? n / 2 : 0));
  memcpy(a.wide.data, a.doubles.data, (size_t)n * 8);
  memcpy(a.narrow.data, a.counts.data, (size_t)n * 4);
}

const drill_plan *plan_drills(int64_t count) {
  enum { MOST_BYTES_AN_ITEM = 34 };
  drill_plan *plan = temporary(sizeof *plan);
  char *block =
      memset(temporary(MOST_BYTES_AN_ITEM * count), 0, MOST_BYTES_AN_ITEM * (size_t)count);
  drill_arrays a = arrays_at(block, count, SLUICE_HOST);
  draw_inputs(a);
  *plan = (drill_plan){count, (char *)a.wide.data - block, a.end - block, block, {0}};

  station s =
      station_with(plan, (sluice_options){.backend = SLUICE_ON_HOST, .threads = 1}, SLUICE_HOST);
  for (drill which = 0; which < DRILLS; which++) {
    run_drill(&s, which);
    expect(s.status == SLUICE_OK, "%s", s.message);
    plan->digests[which] = s.digest;
  }
  close_station(&s);
  return plan;
}

int64_t drill_size(void) {
  return (targets_gpu() && has_emulator() ? 17000 : 270000) + below(1000);
}
