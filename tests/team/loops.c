// The ordered append and the exact sums of loop.h.
#include "harness/harness.h"
#include "loop_job.h"

// Fibers are slow, and so is a GPU with one thread.
static int64_t items_on(shape on) {
  int64_t most = on.teams * on.threads < 32 || (SLUICE_LANES > 1) ? 60000 : 1 << 20;
  return one_in(3) ? min64(any_size(), most) : below(targets_gpu() && one_in(2) ? most : 40000);
}

static void *in_region(operand *op) { return use(placed(contiguous(op), SLUICE_DEVICE)).data; }

static sluice_list new_list(int64_t items) {
  sluice_list list;
  expect_ok(sluice_begin_list(context, items, &list));
  return list;
}

static sluice_sums new_sums(void) {
  sluice_sums sums;
  expect_ok(sluice_begin_sums(context, &sums));
  return sums;
}

static void expect_length(sluice_list list, int64_t needed, int64_t capacity) {
  int64_t length = -1;
  expect_fit(sluice_end_list(context, list, &length), needed, capacity);
  expect_equal(length, needed);
}

static void expect_refusal(sluice_status status, const char *words) {
  expect_error(status, SLUICE_BAD_ARGUMENT, -1, 0);
  expect_words(sluice_last_error(context).message, words);
}

// ---- Results ----

static void check_lists(shape on, int64_t items, int64_t most_count) {
  operand *counts = blank(SLUICE_I64, items), *visits = filled(SLUICE_I32, items, 0);
  int64_t passing = 0, outputs = 0;
  double density = any_density();
  for (int64_t i = 0; i < items; i++) {
    int64_t count = chance(density) ? most_count - below(most_count) : 0;
    set_integer(counts, i, count);
    passing += count > 0, outputs += count;
  }
  int64_t capacity = any_room(one_in(2) ? passing : min64(outputs, 5 * items));
  operand *kept = blank(SLUICE_I64, capacity), *owners = blank(SLUICE_I64, capacity);
  operand *firsts = blank(SLUICE_I64, items), *ends = blank(SLUICE_I64, items);
  loop_job job = {new_list(items),
                  new_list(items + below(2) * 100000),
                  0,
                  items,
                  capacity,
                  in_region(counts),
                  in_region(kept),
                  in_region(owners),
                  in_region(firsts),
                  in_region(ends),
                  NULL,
                  NULL};
  // Two loops in one region may give an item to different threads, so only one counts the visits.
  loop_job second = job;
  if (one_in(2)) {
    job.counted = second.tested = 0, job.visits = second.visits = in_region(visits);
    run_loops(second, on);
    for (int64_t i = 0; i < items; i++) set_integer(visits, i, 2);
  }
  run_loops(job, on);
  expect_length(job.tested, passing, capacity);
  expect_length(second.counted, outputs, capacity);

  for (int64_t i = 0, slot = 0, first = 0; i < items; i++) {
    int64_t end = min64(first + (int64_t)integer_at(counts, i), capacity);
    if (integer_at(counts, i) && slot < capacity) set_integer(kept, slot++, i);
    set_integer(firsts, i, first), set_integer(ends, i, end);
    while (first < end) set_integer(owners, first++, i);
  }
}

TEST(lists_keep_the_order_of_their_items_and_never_pass_their_capacity) {
  RANDOM_CASES(40) {
    shape on = any_shape();
    check_lists(on, items_on(on), ONE_OF(1, 1, 4, 4, INT32_MAX / 64));
  }
}

TEST(lists_of_no_items_or_one) { EACH_CASE(i, 8) check_lists(any_shape(), i % 2, INT32_MAX); }

// What the three sums of a job should be.
static void sum_plainly(const operand *values, sluice_type type, double sums[SUMS]) {
  operand *odd = blank(SLUICE_F64, values->count / 2),
          *twice = blank(SLUICE_F64, 2 * values->count);
  for (int64_t i = 0; i < odd->count; i++) set_float(odd, i, -float_at(values, 2 * i + 1));
  for (int64_t i = 0; i < twice->count; i++) copy_item(values, i / 2, twice, i);
  sums[0] = exact_sum(values, NULL, values->count, type);
  sums[1] = exact_sum(odd, NULL, odd->count, type);
  sums[2] = exact_sum(twice, NULL, twice->count, type);
  for (int s = 0; s < SUMS; s++) sums[s] = isnan(sums[s]) ? NAN : sums[s];
}

static sluice_sums add_up(const double *values, int64_t items, shape on) {
  sluice_sums sums = new_sums();
  run_loops((loop_job){.sums = sums, .items = items, .values = values}, on);
  return sums;
}

TEST(sums_have_the_bits_of_sluice_sum) {
  EACH_CASE(i, FLOAT_RANGES * scaled(6)) {
    shape on = any_shape();
    sluice_type type = one_in(3) ? SLUICE_F32 : SLUICE_F64;
    operand *drawn = ranged_floats(type, min64(items_on(on), 200000), i % FLOAT_RANGES);
    operand *values = blank(SLUICE_F64, drawn->count), *totals = blank(type, SUMS);
    for (int64_t k = 0; k < drawn->count; k++) set_float(values, k, float_at(drawn, k));
    sluice_sums sums = add_up(in_region(values), values->count, on);
    expect_ok(sluice_end_sums(context, sums, use(totals)));

    double expected[SUMS];
    sum_plainly(values, type, expected);
    for (int s = 0; s < SUMS; s++) set_float(totals, s, expected[s]);
    sluice_number total;
    expect_ok(sluice_sum(context, use(drawn), &total));
    assert_memory_equal(&total.f, &expected[0], sizeof total.f);
  }
}

// The ranks take turns, so the last is the one that gets the whole sum.
static int64_t earlier_ranks[SUMS * SLUICE_SUM_WORDS];

static int add_to_earlier_ranks(intptr_t handle, sluice_collective how, int64_t *words, int count) {
  (void)handle;
  for (int i = 0; how == SLUICE_SUM_OF_ALL && i < count; i++)
    words[i] = earlier_ranks[i] += words[i];
  return 0;
}

TEST(sums_over_ranks_are_rounded_once) {
  EACH_CASE(i, FLOAT_RANGES * scaled(2)) {
    enum { RANKS = 3 };
    int64_t each = 2 * below(2000);
    operand *values = ranged_floats(SLUICE_F64, RANKS * each, i % FLOAT_RANGES);
    const double *all = in_region(values);
    double totals[SUMS] = {0}, expected[SUMS];
    memset(earlier_ranks, 0, sizeof earlier_ranks);
    for (int rank = 0; rank < RANKS; rank++) {
      sluice_sums sums = add_up(all + rank * each, each, any_shape());
      sluice_group group = {.rank = rank, .size = RANKS, .combine = add_to_earlier_ranks};
      expect_ok(sluice_global_end_sums(context, group, sums, sluice_host(totals, SUMS)));
    }
    sum_plainly(values, SLUICE_F64, expected);
    assert_memory_equal(totals, expected, sizeof totals);
  }
}

// ---- Memory and misuse ----

enum { FEW = 1000 };

static loop_job job_of_ones(void) {
  return (loop_job){.items = FEW,
                    .capacity = FEW,
                    .counts = in_region(filled(SLUICE_I64, FEW, 1)),
                    .values = in_region(filled(SLUICE_F64, FEW, 1))};
}

static void expect_good_loops(void) {
  loop_job job = job_of_ones();
  job.tested = new_list(FEW), job.sums = new_sums(), job.counted = new_list(FEW);
  run_loops(job, any_shape());
  double totals[SUMS] = {0};
  expect_ok(sluice_end_sums(context, job.sums, sluice_host(totals, SUMS)));
  assert_memory_equal(totals, ((double[]){FEW, -FEW / 2.0, 2 * FEW}), sizeof totals);
  expect_length(job.counted, FEW, FEW);
  expect_length(job.tested, FEW, FEW);
}

TEST(open_loops_outlast_the_scratch_and_the_others_do_not) {
  context = open_context((sluice_options){0});
  loop_job job = job_of_ones();
  expect_good_loops();
  int64_t of_three = sluice_scratch_bytes(context);
  job.tested = new_list(FEW);
  sluice_release_scratch(context);
  assert_in_range(sluice_scratch_bytes(context), 1, of_three / 3);
  run_loops(job, any_shape());
  expect_length(job.tested, FEW, FEW);
  sluice_release_scratch(context);
  expect_equal(sluice_scratch_bytes(context), 0);
  expect_good_loops();
  new_sums(); // which closing the context frees
}

// The first loop's links would pass for those of the one that has its epoch again.
TEST(links_are_cleared_before_their_epochs_come_round) {
  if (SLUICE_LANES > 1) skip_because("Fibers would take too long over so many loops.");
  context = open_context((sluice_options){0});
  check_lists(any_shape(), 30000, 4);
  for (int epoch = 2; epoch <= SLUICE_LAST_EPOCH; epoch++) {
    loop_job job = {.tested = new_list(0)};
    run_loops(job, (shape){1, 1, 0});
    expect_length(job.tested, 0, 0);
  }
  check_lists(any_shape(), 30000, 4);
}

TEST(a_loop_that_is_misused_has_no_result_and_harms_no_other) {
  enum {
    NOT_RUN,
    RUN_TWICE,
    AS_SUMS,
    MORE_ITEMS,
    MANY_MORE_ITEMS,
    NEGATIVE_ITEMS,
    NEGATIVE_CAPACITY
  };
  const char *words[] = {"no loop",   "more than one", "other kind", "begun for",
                         "begun for", "negative",      "capacity"};
  EACH_CASE(how, COUNT_OF(words)) {
    loop_job job = job_of_ones();
    sluice_list list = new_list(how == MORE_ITEMS ? FEW - 1 : FEW);
    *(how == AS_SUMS ? &job.sums : one_in(2) ? &job.tested : &job.counted) = list;
    job.items = how == MANY_MORE_ITEMS ? INT64_MAX : how == NEGATIVE_ITEMS ? -1 : FEW;
    job.capacity = how == NEGATIVE_CAPACITY ? -1 : FEW;
    for (int runs = how == NOT_RUN ? 0 : how == RUN_TWICE ? 2 : 1; runs > 0; runs--)
      run_loops(job, any_shape());
    int64_t length = -1;
    expect_refusal(sluice_end_list(context, list, &length), words[how]);
    expect_equal(length, -1);
    expect_refusal(sluice_end_list(context, list, &length), "not open");
    expect_good_loops();
  }
}

TEST(sums_that_are_misused_have_no_result_and_harm_no_other) {
  enum { NOT_RUN, RUN_TWICE, AS_LIST, FEWER_TOTALS, INTEGER_TOTALS };
  const char *words[] = {"no loop", "more than one", "other kind", "3 sums", "3 sums"};
  EACH_CASE(how, COUNT_OF(words)) {
    loop_job job = job_of_ones();
    sluice_sums sums = *(how == AS_LIST ? &job.tested : &job.sums) = new_sums();
    for (int runs = how == NOT_RUN ? 0 : how == RUN_TWICE ? 2 : 1; runs > 0; runs--)
      run_loops(job, any_shape());
    expect_refusal(sluice_end_list(context, sums, NULL), "not open");
    operand *totals =
        blank(how == INTEGER_TOTALS ? SLUICE_I64 : SLUICE_F64, SUMS - (how == FEWER_TOTALS));
    expect_refusal(sluice_end_sums(context, sums, use(totals)), words[how]);
    expect_good_loops();
  }
}

TEST(a_handle_that_has_been_ended_spoils_the_next_one_openly) {
  context = open_context((sluice_options){0});
  const double *ones = job_of_ones().values;
  double totals[SUMS] = {0};
  sluice_sums old = add_up(ones, FEW, any_shape());
  expect_ok(sluice_end_sums(context, old, sluice_host(totals, SUMS)));
  expect_ok(sluice_end_sums(context, add_up(ones, FEW, any_shape()), sluice_host(totals, SUMS)));
  sluice_sums sums = add_up(ones, FEW, any_shape());
  run_loops((loop_job){.sums = old, .items = FEW, .values = ones}, any_shape());
  expect_refusal(sluice_end_sums(context, sums, sluice_host(totals, SUMS)), "more than one");
}

TEST(counts_that_are_out_of_range_are_reported) {
  enum { ITEMS = (1 << 17) + 1 }; // of the highest count, which is more than a link holds
  const int64_t spoilt[] = {-1, INT64_MIN, (int64_t)INT32_MAX + 1, INT32_MAX};
  EACH_CASE(i, COUNT_OF(spoilt)) {
    bool is_in_range = spoilt[i] == INT32_MAX;
    operand *counts = filled(SLUICE_I64, is_in_range ? ITEMS : FEW, INT32_MAX);
    set_integer(counts, below(counts->count), spoilt[i]);
    loop_job job = {.counted = new_list(ITEMS),
                    .items = counts->count,
                    .capacity = 10,
                    .counts = in_region(counts),
                    .owners =
                        use_scrap(placed(contiguous(blank(SLUICE_I64, 10)), SLUICE_DEVICE)).data};
    run_loops(job, any_shape());
    expect_error(sluice_end_list(context, job.counted, NULL),
                 is_in_range ? SLUICE_OVERFLOW : SLUICE_BAD_ELEMENT, -1, 0);
  }
}

TEST(a_region_on_the_host_does_nothing_with_the_gpus_memory) {
  if (!targets_gpu()) skip_because("This needs a GPU.");
  sluice_list list = new_list(FEW);
  int visits = 0;
  SLUICE_APPEND_IF(list, i, FEW, visits += 1, slot, FEW) visits++;
  expect_equal(visits, 0);
  expect_refusal(sluice_end_list(context, list, NULL), "sluice_device_number");
}

TEST(beginning_refuses_bad_arguments_and_too_many_loops) {
  context = open_context((sluice_options){0});
  sluice_list list = 1;
  expect_refusal(sluice_begin_list(context, -1, &list), "`items`");
  expect_equal(list, 0);
  expect_refusal(sluice_begin_list(context, INT64_MAX, &list), "`items`");
  expect_refusal(sluice_begin_list(context, 1, NULL), "`list`");
  expect_refusal(sluice_begin_sums(context, NULL), "`sums`");
  expect_refusal(sluice_end_list(context, 0, NULL), "not open");
  for (int open = 0; open < 8; open++) new_list(1);
  expect_refusal(sluice_begin_sums(context, &list), "end one");
  expect_equal(sluice_begin_list(NULL, 1, &list), SLUICE_BAD_ARGUMENT);
  expect_equal(sluice_end_list(NULL, list, NULL), SLUICE_BAD_ARGUMENT);
}
