// sluice_scan_segments and sluice_segment_ids.
#include "harness/harness.h"

// `out` may be `in`.
static void check_scan(operand *in, segments all, sluice_scan_kind kind, operand *out) {
  sluice_status status = sluice_scan_segments(context, use(in), use_offsets(all), kind, use(out));
  operand sums = snapshot_of(out);
  for (int64_t s = 0; s < all.count; s++) {
    wide sum = 0;
    for (int64_t i = all.bounds[s]; i < all.bounds[s + 1]; i++) {
      set_integer(&sums, i, kind == SLUICE_INCLUSIVE ? sum + integer_at(in, i) : sum);
      sum += integer_at(in, i);
      if (holds(out->array.type, sum) || (kind == SLUICE_EXCLUSIVE && i + 1 == all.bounds[s + 1]))
        continue;
      expect_error(status, SLUICE_OVERFLOW, in->array.base + i, 0);
      if (out != in) use_scrap(out);
      return;
    }
  }
  expect_ok(status);
  memcpy(out->items, sums.items, (size_t)(out->count * out->array.item_size));
}

static void check_ids(segments all, operand *out) {
  expect_ok(sluice_segment_ids(context, use_offsets(all), use(out)));
  for (int64_t s = 0; s < all.count; s++)
    for (int64_t i = all.bounds[s]; i < all.bounds[s + 1]; i++) set_index(out, i, s);
}

TEST(known_scans_and_ids) {
  RANDOM_CASES(8) {
    operand *in = listed(any_integer_type(), (list)LIST(9, 1, 2, 3, 4, 5, 9));
    sluice_array offsets = use(listed(SLUICE_I32, (list)LIST(1, 1, 4, 4, 6)));
    operand *before = filled(SLUICE_I16, 7, 7), *ids = filled(SLUICE_I64, 7, 7);
    expect_ok(sluice_scan_segments(context, use(in), offsets, SLUICE_EXCLUSIVE, use(before)));
    expect_ok(sluice_scan_segments(context, use(in), offsets, SLUICE_INCLUSIVE, use(in)));
    expect_ok(sluice_segment_ids(context, offsets, use(ids)));
    set_values(before, (list)LIST(7, 0, 1, 3, 0, 4, 7));
    set_values(in, (list)LIST(9, 1, 3, 6, 4, 9, 9));
    set_values(ids, (list)LIST(7, 1, 1, 1, 3, 3, 7));
  }
}

TEST(any_scans_match_a_plain_loop) {
  RANDOM_CASES(150) {
    operand *in =
        any_base(integers_within(any_integer_type(), any_size(), (int)ONE_OF(1, 7, 1 + below(64))));
    segments all = any_segments_or_rows(in);
    sluice_type type = one_in(3) ? any_integer_type() : one_in(2) ? SLUICE_I32 : SLUICE_I64;
    check_scan(in, all, below(2),
               one_in(4) ? in : with_random_bytes(blank(type, in->count + below(2))));
  }
}

TEST(any_ids_match_a_plain_loop) {
  RANDOM_CASES(100) {
    operand *out = with_random_bytes(any_indices(any_size()));
    check_ids(any_segments_or_rows(out), out);
  }
}

TEST(every_mix_of_lengths) {
  EACH_CASE(i, LENGTH_MIXES * scaled(4)) {
    int64_t count = items_for(i % LENGTH_MIXES);
    segments all = mixed_segments(count, i % LENGTH_MIXES);
    operand *in = integers_within(one_in(2) ? SLUICE_I32 : SLUICE_I64, count, 12);
    check_scan(in, all, below(2), one_in(3) ? in : blank_like(in, count));
    check_ids(all, any_indices(count));
  }
}

// The last item of every segment takes its sum out of range, which only an inclusive scan reports.
TEST(only_reported_sums_have_to_fit) {
  EACH_CASE(i, 8 * 2) {
    sluice_type type = SLUICE_I8 + i / 2;
    int64_t length = ONE_OF(2, 7, 512, 1024, 8192);
    operand *in = filled(type, 20000 / length * length, 0);
    exact edge = one_in(2) && facts[type].lowest < 0 ? facts[type].lowest : facts[type].highest;
    for (int64_t j = length; j <= in->count; j += length)
      set_value(in, j - 2, edge), set_value(in, j - 1, edge);
    check_scan(in, evenly(in->count, length), i % 2, one_in(2) ? in : blank_like(in, in->count));
  }
}

TEST(with_a_short_output_nothing_is_written) {
  RANDOM_CASES(8) {
    operand *in = filled(SLUICE_I32, 1 + below(9000), 1);
    expect_error(sluice_scan_segments(context, use(in), use_offsets(any_segmentation(in->count)),
                                      SLUICE_INCLUSIVE, use(blank_like(in, below(in->count)))),
                 SLUICE_TOO_SMALL, -1, in->count);
  }
}

// It comes before an overflow, and a scan in place keeps its items.
TEST(the_first_bad_offset_is_named) {
  RANDOM_CASES(60) {
    operand *in = integers_within(any_integer_type(), min64(any_size(), 100000), 7);
    segments all = any_segments(in->count);
    int64_t bad = spoil_offsets(all, in->count);
    sluice_array out = one_in(2) ? use(in) : use_scrap(blank_like(in, in->count));
    expect_error(sluice_scan_segments(context, use(in), use_offsets(all), below(2), out),
                 SLUICE_BAD_ELEMENT, bad, 0);
    expect_error(sluice_segment_ids(context, use_offsets(all), use_scrap(any_indices(in->count))),
                 SLUICE_BAD_ELEMENT, bad, 0);
  }
}
