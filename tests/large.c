// Arrays past 2^31 and 2^32 items, of up to 16 GiB. They are too large for operands, so they lie in
// device memory and are written and read in pieces.
#include "harness/harness.h"

enum { PIECE = 1 << 22 };

static sluice_array part(sluice_array array, int64_t first, int64_t count) {
  return sluice_numbers((char *)array.data + first * array.item_size,
                        min64(count, array.count - first), array.type, array.place);
}

static void put(sluice_array array, int64_t i, exact value) {
  expect_ok(sluice_copy(context, use(filled(array.type, 1, value)), part(array, i, 1)));
}

static sluice_array large_array(sluice_type type, int64_t count, exact value) {
  context = context_number(2); // seven threads, and the same context for every array of a test
  sluice_release_scratch(context);
  void *memory = sluice_alloc(context, count * facts[type].size);
  expect(memory, "%s", sluice_last_error(context).message);
  sluice_array array = sluice_numbers(memory, count, type, SLUICE_DEVICE);
  put(array, 0, value);
  for (int64_t done = 1; done < count; done *= 2)
    expect_ok(
        sluice_copy(context, part(array, 0, min64(done, count - done)), part(array, done, done)));
  return array;
}

// Items are unsigned, and item i is first + i * step.
static void expect_ramp(sluice_array array, uint32_t first, uint32_t step) {
  void *piece = temporary(PIECE * array.item_size);
  for (int64_t done = 0; done < array.count; done += PIECE) {
    sluice_array from = part(array, done, PIECE);
    expect_ok(sluice_copy(context, from, sluice_numbers(piece, PIECE, array.type, SLUICE_HOST)));
    for (int64_t i = 0; i < from.count; i++) {
      uint32_t x = array.type == SLUICE_U8 ? ((uint8_t *)piece)[i] : ((uint32_t *)piece)[i];
      expect(x == first + (done + i) * step, "item %" PRId64 " is %" PRIu32, done + i, x);
    }
  }
}

TEST(select_around_two_to_the_31) {
  EACH_CASE(i, 3) {
    int64_t n = (1LL << 31) - 1 + i;
    sluice_array indices = large_array(SLUICE_U32, n - 1, 0);
    sluice_array in = large_array(SLUICE_U8, n, 1);
    put(in, 0, 0);
    int64_t kept = -1;
    expect_ok(sluice_select(context, in, sluice_if(SLUICE_GT, 0), SLUICE_NONE, indices, &kept));
    expect_equal(kept, n - 1);
    expect_ramp(indices, 1, 1);
    sluice_free(context, in.data);
    sluice_free(context, indices.data);
  }
}

TEST(argmax_past_two_to_the_32) {
  sluice_array in = large_array(SLUICE_F32, (1LL << 32) + 8, 0);
  put(in, 3, 1);
  put(in, (1LL << 32) + 5, 2);
  sluice_best best;
  expect_ok(sluice_argmax(context, in, 0, &best));
  expect_equal(best.index, 4294967301);
  expect_equal(best.value.f, 2);
  sluice_free(context, in.data);
}

TEST(scan_past_two_to_the_32) {
  int64_t step = (1LL << 32) + 5;
  sluice_array x = large_array(SLUICE_U8, step + 9999, 0);
  put(x, 0, 3);
  put(x, step, 4);
  expect_ok(sluice_scan(context, x, SLUICE_INCLUSIVE, x, NULL));
  expect_ramp(part(x, 0, step), 3, 0);
  expect_ramp(part(x, step, 9999), 7, 0);
  sluice_free(context, x.data);
}

TEST(repeat_past_two_to_the_32) {
  int64_t many = (1LL << 32) + 5;
  sluice_array out = large_array(SLUICE_U8, many + 9999, 0);
  operand *in = listed(SLUICE_U8, (list)LIST(3, 5, 7));
  operand *counts = listed(SLUICE_I64, (list)LIST(many, 0, 9999));
  int64_t total = -1;
  expect_ok(sluice_repeat(context, use(in), use(counts), out, SLUICE_NONE, SLUICE_NONE, &total));
  expect_equal(total, out.count);
  expect_ramp(part(out, 0, many), 3, 0);
  expect_ramp(part(out, many, 9999), 7, 0);
  sluice_free(context, out.data);
}

// Ones, then 9999 twos from item 2^32 + 5 on.
TEST(a_step_past_two_to_the_32) {
  const int64_t step = (1LL << 32) + 5, n = step + 9999;
  sluice_array in = large_array(SLUICE_U8, n, 1), none = SLUICE_NONE;
  expect_ok(sluice_copy(context, use(filled(SLUICE_U8, 9999, 2)), part(in, step, 9999)));
  operand *out[6];
  for (int i = 0; i < COUNT_OF(out); i++) out[i] = blank(SLUICE_I64, 4);

  sluice_number total;
  expect_ok(sluice_sum(context, in, &total));
  expect_equal(total.u, n + 9999);
  expect_ok(sluice_top_k(context, in, 3, 0, none, use(out[0]), NULL));
  set_values(out[0], (list)LIST(step, step + 1, step + 2));
  expect_ok(sluice_run_lengths(context, in, none, use(out[1]), use(out[2]), NULL));
  set_values(out[1], (list)LIST(step, 9999));
  set_values(out[2], (list)LIST(0, step, n));
  operand *queries = listed(SLUICE_U8, (list)LIST(1, 2, 3));
  expect_ok(sluice_search(context, in, use(queries), SLUICE_LEFT, use(out[3])));
  set_values(out[3], (list)LIST(0, step, n));

  sluice_array offsets = use(listed(SLUICE_I64, (list)LIST(1, step + 1, n - 1)));
  expect_ok(sluice_reduce_segments(context, in, offsets, SLUICE_SUM, 0, total, use(out[4])));
  set_values(out[4], (list)LIST(step + 1, 2 * 9997));
  expect_ok(sluice_reduce_segments(context, in, offsets, SLUICE_ARGMAX, 0, total, use(out[5])));
  set_values(out[5], (list)LIST(step, step + 1));
  operand *gathered = blank(SLUICE_U8, 3);
  expect_ok(sluice_gather(context, in, offsets, use(gathered)));
  set_values(gathered, (list)LIST(1, 2, 2));
  sluice_free(context, in.data);
}

// One array of ones serves as indices and values, and read as floats, as subnormals.
TEST(sums_of_more_than_two_to_the_31) {
  int64_t n = (1LL << 31) + (1 << 20);
  sluice_array in = large_array(SLUICE_U32, n, 1);
  operand *counts = filled(SLUICE_U32, 2, 0);
  expect_ok(sluice_scatter_add(context, SLUICE_NONE, in, SLUICE_REPRODUCIBLE, use(counts)));
  set_value(counts, 1, n);
  expect_error(sluice_scatter_add(context, in, in, SLUICE_REPRODUCIBLE, use(counts)),
               SLUICE_OVERFLOW, 1, 0);

  sluice_array subnormals = sluice_device((float *)in.data, n);
  operand *bins = filled(SLUICE_F32, 2, 0);
  expect_ok(sluice_scatter_add(context, subnormals, in, SLUICE_REPRODUCIBLE, use(bins)));
  set_value(bins, 1, (exact)n * FLT_TRUE_MIN);
  sluice_free(context, in.data);

  in = large_array(SLUICE_F32, n, FLT_MAX / 0x1p40);
  sluice_number total;
  expect_ok(sluice_sum(context, in, &total));
  expect_equal(total.f, (float)(FLT_MAX / 0x1p40 * (double)n));
  sluice_free(context, in.data);
}

TEST(sort_and_bin_past_two_to_the_31) {
  int64_t n = (1LL << 31) + 9999;
  sluice_array keys = large_array(SLUICE_U8, n, 5), sorted = large_array(SLUICE_U8, n, 0);
  put(keys, 3, 6);
  put(keys, n - 3, 4);
  expect_ok(
      sluice_sort(context, keys, SLUICE_NONE, SLUICE_ASCENDING, sorted, SLUICE_NONE, SLUICE_NONE));
  expect_ramp(part(sorted, 0, 2), 4, 1);
  expect_ramp(part(sorted, 1, n - 2), 5, 0);
  expect_ramp(part(sorted, n - 1, 1), 6, 0);
  sluice_free(context, sorted.data);
  sluice_release_scratch(context);

  operand *offsets = blank(SLUICE_U32, 8);
  expect_ok(sluice_bin(context, keys, use(offsets), SLUICE_NONE));
  set_values(offsets, (list)LIST(0, 0, 0, 0, 0, 1, n - 1, n));
  sluice_free(context, keys.data);
}

// Of all compactions, this has the most tiles for its bytes, and so needs the most scratch.
TEST(compact_of_odd_records_under_wide_flags) {
  EACH_CASE(i, 1) {
    int64_t n = 1 << 24, size = 9, kept = 0;
    sluice_array in = large_array(SLUICE_U8, n * size, 7),
                 out = large_array(SLUICE_U8, n * size, 0);
    sluice_array flags = large_array(SLUICE_I64, n, 1);
    expect_ok(sluice_compact(context, sluice_records(in.data, n, size, SLUICE_DEVICE), flags,
                             sluice_records(out.data, n, size, SLUICE_DEVICE), SLUICE_NONE, &kept));
    expect_equal(kept, n);
    expect_ramp(out, 7, 0);
    sluice_free(context, in.data);
    sluice_free(context, out.data);
    sluice_free(context, flags.data);
  }
}
