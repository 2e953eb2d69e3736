// What goes wrong on one rank is reported on all, and leaves the ranks in step.
#include "world.h"

enum { CALLS = 9 };

// Each rank has three integers, for which `in` stands in.
static sluice_status make_call(int which, sluice_context *caller, sluice_group group,
                               sluice_array in) {
  int64_t room[3] = {0};
  int32_t narrow[3], nowhere[] = {-1, -1, -1};
  sluice_array out = sluice_host(room, 3), copy = sluice_host(narrow, 3), none = SLUICE_NONE;
  sluice_number total;
  sluice_best best;
  switch (which) {
  case 0: return sluice_global_select(caller, group, in, sluice_if(SLUICE_GT, 0), none, out, NULL);
  case 1: return sluice_global_repeat(caller, group, none, in, none, out, none, NULL);
  case 2: return sluice_global_scan(caller, group, in, SLUICE_EXCLUSIVE, out, &total);
  case 3: return sluice_global_sum(caller, group, in, &total);
  case 4: return sluice_global_argmin(caller, group, in, 0, &best);
  case 5: return sluice_global_top_k(caller, group, in, 3, 0, none, out, NULL);
  case 6: return sluice_global_scatter_add(caller, group, none, in, out);
  case 7: return sluice_global_migrate(caller, group, sluice_host(nowhere, 3), 1, &in, &copy, NULL);
  default: return sluice_global_sort(caller, group, 1, 1, &in, NULL, 3, &copy, NULL);
  }
}

static sluice_array three_ones(void) { return use(filled(SLUICE_I32, 3, 1)); }

static void expect_blame(int rank, const char *cause) {
  char words[32];
  snprintf(words, sizeof words, "on rank %d, ", rank);
  expect_words(sluice_last_error(context).message, words);
  expect_words(sluice_last_error(context).message, cause);
}

WORLD_TEST(a_bad_argument_on_one_rank) {
  EACH_CASE(i, CALLS * world.size) {
    int call = i % CALLS, culprit = i / CALLS;
    sluice_array good = three_ones(), in = good;
    if (world.rank == culprit) in.count = -5;
    expect_global(make_call(call, context, world, in), SLUICE_BAD_ARGUMENT, -1, 0);
    expect_blame(culprit, "-5");

    expect_equal(make_call(call, world.rank == culprit ? NULL : context, world, good),
                 SLUICE_BAD_ARGUMENT);
    if (world.rank != culprit) expect_blame(culprit, "context");
    expect_global(make_call(call, context, world, good), SLUICE_OK, -1, 0);
  }
}

WORLD_TEST(the_first_bad_item_is_named_in_the_whole) {
  EACH_CASE(i, 2 * world.size) {
    int culprit = i / 2;
    operand *in = listed(SLUICE_I32, (list)LIST(1, 1, world.rank >= culprit ? -1 : 1));
    expect_global(make_call(i % 2 ? 1 : 6, context, world, use(in)), SLUICE_BAD_ELEMENT,
                  3 * culprit + 2, 0);
    expect_blame(culprit, "make it");
  }
}

WORLD_TEST(no_rank_selects_in_place_if_another_cannot) {
  operand *in = listed(SLUICE_I32, (list)LIST(0, 1, 2));
  sluice_test test = sluice_if(world.rank == world.size - 1 ? 99 : SLUICE_GT, 0);
  expect_global(sluice_global_select(context, world, use(in), test, use(in), SLUICE_NONE, NULL),
                SLUICE_BAD_ARGUMENT, -1, 0);
}

WORLD_TEST(no_rank_selects_in_place_if_another_lacks_room) {
  if (world.size == 1) return;
  operand *in = listed(SLUICE_I32, (list)LIST(0, 1, 2));
  operand *values = world.rank == 1 ? blank(SLUICE_I32, 1) : in;
  expect_global(sluice_global_select(context, world, use(in), sluice_if(SLUICE_GT, 0), use(values),
                                     SLUICE_NONE, NULL),
                SLUICE_BAD_ARGUMENT, -1, 0);
  expect_blame(1, "room for 2");
}

WORLD_TEST(an_empty_output_at_the_inputs_address_is_not_in_place) {
  sluice_array in = use(contiguous(listed(SLUICE_I64, (list)LIST(5, 6, 7)))), out = in;
  out.count = 0;
  expect_global(sluice_global_scan(context, world, in, SLUICE_INCLUSIVE, out, NULL),
                SLUICE_TOO_SMALL, -1, 3);
}

WORLD_TEST(the_first_bad_count_however_they_are_divided) {
  static const list rows[] = {LIST(0x1p62, 0x1p62, -1), LIST(0x1p62, 0x1p62, 0x1p62, 0x1p62)};
  EACH_ROW(row, rows) {
    operand *whole = listed(SLUICE_I64, *row);
    sluice_array counts = use(part_of(whole, divide(whole->count))), none = SLUICE_NONE;
    expect_global(sluice_global_repeat(context, world, none, counts, none, none, none, NULL),
                  SLUICE_OVERFLOW, 1, 0);
  }
}

WORLD_TEST(a_bin_that_overflows_on_one_rank_changes_on_none) {
  operand *bins = listed(SLUICE_I8, (list)LIST(0, world.rank == world.size - 1 ? 126 : 0));
  expect_global(sluice_global_scatter_add(context, world, SLUICE_NONE, three_ones(), use(bins)),
                SLUICE_OVERFLOW, 1, 0);
}

WORLD_TEST(too_little_room_for_a_scan_on_one_rank) {
  bool is_short = world.rank == 0;
  operand *out = blank(SLUICE_I32, 3 - is_short);
  expect_global(sluice_global_scan(context, world, three_ones(), SLUICE_EXCLUSIVE, use(out), NULL),
                SLUICE_TOO_SMALL, -1, 3);
  for (int i = 0; i < out->count; i++) set_value(out, i, 3 * world.rank + i);
}

WORLD_TEST(floats_do_not_scan) {
  operand *in = filled(SLUICE_F32, 3, 1);
  expect_global(sluice_global_scan(context, world, use(in), SLUICE_INCLUSIVE, use(in), NULL),
                SLUICE_BAD_ARGUMENT, -1, 0);
  expect_blame(0, "integers");
}

WORLD_TEST(ranks_that_make_different_calls) {
  if (world.size == 1) return;
  EACH_CASE(call, CALLS) {
    int own = (call + (world.rank == 1)) % CALLS;
    expect_global(make_call(own, context, world, three_ones()), SLUICE_BAD_ARGUMENT, -1, 0);
    expect_words(sluice_last_error(context).message, "which call");
  }
  sluice_array in = use(filled(world.rank ? SLUICE_I32 : SLUICE_F32, 3, 1));
  expect_global(make_call(3, context, world, in), SLUICE_BAD_ARGUMENT, -1, 0);
  expect_words(sluice_last_error(context).message, "types");
  expect_global(sluice_global_top_k(context, world, three_ones(), world.rank, 0, SLUICE_NONE,
                                    SLUICE_NONE, NULL),
                SLUICE_BAD_ARGUMENT, -1, 0);
}

// A rank after 2^32 items of others'.
static int combine_after_many(intptr_t handle, sluice_collective how, int64_t *words, int count) {
  if (how == SLUICE_SUM_OF_EARLIER) memset(words, 0, (size_t)count * sizeof *words);
  if (how != SLUICE_MAX_OF_ALL) words[0] += handle;
  return 0;
}

WORLD_TEST(indices_have_to_hold_global_positions) {
  sluice_group late = {.rank = 1, .size = 2, .combine = combine_after_many, .handle = 1L << 32};
  sluice_test all = sluice_if(SLUICE_GT, 0);
  sluice_array in = three_ones(), narrow = use(blank(SLUICE_U32, 3)), none = SLUICE_NONE;
  expect_global(sluice_global_select(context, late, in, all, none, narrow, NULL),
                SLUICE_BAD_ARGUMENT, -1, 0);
  expect_global(sluice_global_repeat(context, late, none, in, none, narrow, none, NULL),
                SLUICE_BAD_ARGUMENT, -1, 0);
  expect_global(sluice_global_top_k(context, late, in, 1, 0, none, narrow, NULL),
                SLUICE_BAD_ARGUMENT, -1, 0);
  operand *indices = blank(SLUICE_I64, 3);
  expect_global(sluice_global_select(context, late, in, all, none, use(indices), NULL), SLUICE_OK,
                -1, 0);
  set_values(indices, (list)LIST(0x1p32, 0x1p32 + 1, 0x1p32 + 2));
}

static int good_collectives;

static int combine_then_break(intptr_t handle, sluice_collective how, int64_t *words, int count) {
  return good_collectives-- > 0 ? world.combine(handle, how, words, count) : 17;
}

WORLD_TEST(each_collective_failing_in_turn) {
  sluice_group frail = world;
  frail.combine = combine_then_break;
  EACH_CASE(call, CALLS) {
    sluice_array in = three_ones();
    for (int good = 0; good_collectives = good, make_call(call, context, frail, in); good++) {
      check_report(SLUICE_NO_NETWORK, -1, 0);
      expect_equal(good_collectives, -1);
    }
    expect_equal(good_collectives, 0);
  }
}

WORLD_TEST(communicators_other_than_the_world) {
  expect_global(make_call(0, context, sluice_mpi(MPI_COMM_NULL), three_ones()), SLUICE_BAD_ARGUMENT,
                -1, 0);
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, world.rank % 2, 0, &half);
  sluice_group group = sluice_mpi_from_fortran(MPI_Comm_c2f(half));
  sluice_number total;
  expect_global(sluice_global_sum(context, group, three_ones(), &total), SLUICE_OK, -1, 0);
  expect_equal(total.i, 3 * ((world.size + 1 - world.rank % 2) >> 1));
  MPI_Comm_free(&half);
}
