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
