// Segmented sum, maximum, argmax, scan and ids, over segments of equal or unequal lengths, and run
// lengths, unique and the sums of runs.
#include "workload.h"
#include <array>

namespace bench {
namespace {

const Names LENGTHS = {"8", "1024", "2^24", "skewed", "3", "100", "cells"};

// Makes the offsets, and returns their source.
Source segments_of_case(Row &row, size_t which) {
  const double steps[] = {8, 1024, 1 << 24, 0, 3, 100, row.particles_a_cell()};
  Shape shape = LENGTHS[which] == "cells" ? Shape::UNEVEN
                : steps[which] > 0        ? Shape::MULTIPLES
                                          : Shape::RULER;
  Source offsets = row.segments(shape, steps[which]);
  row.control = row.offsets;
  return offsets;
}

Source segmented_input(Row &row, const Source &values, size_t which) {
  row.in = row.input(values);
  return segments_of_case(row, which);
}

// The digest of what append(digest, s, begin, end) gives for each segment.
template <class Append>
Digest digest_of_segments(const Row &row, const Source &offsets, Append append) {
  return joined(over_parts(row.offsets.count - 1, [=](int, int64_t first, int64_t last) {
    Digest digest;
    for (int64_t s = first; s < last; s++)
      append(digest, s, int64_t(offsets.value(s)), int64_t(offsets.value(s + 1)));
    return digest;
  }));
}

void reduce_with(Row &row, sluice_reduction reduction) {
  row.call = [&row, reduction] {
    row.require(sluice_reduce_segments(row.context, row.in, row.control, reduction, 0,
                                       sluice_i64(0), row.out));
    return 0;
  };
}

// ---- Sluice's order of adding, as src/core/segment_order.h defines it ----

constexpr int LANES = 32, CHUNK = 4096;

template <class T, class Item> T sum_by_lanes(int64_t begin, int64_t end, const Item &item) {
  std::array<T, LANES> lanes{};
  for (int64_t i = begin; i < end; i++) lanes[(i - begin) % LANES] += T(item(i));
  for (int half = LANES / 2; half; half /= 2)
    for (int lane = 0; lane < half; lane++) lanes[lane] += lanes[lane + half];
  return lanes[0];
}

template <class T, class Item>
std::vector<T> chunk_sums(int64_t begin, int64_t end, const Item &item) {
  std::vector<T> sums;
  for (; begin < end; begin += CHUNK)
    sums.push_back(sum_by_lanes<T>(begin, std::min(begin + CHUNK, end), item));
  return sums;
}

template <class T, class Item> T short_sum(int64_t begin, int64_t end, const Item &item) {
  if (end - begin > LANES) return sum_by_lanes<T>(begin, end, item);
  T sum = 0;
  for (int64_t i = begin; i < end; i++) sum += T(item(i));
  return sum;
}

template <class T> double ordered_sum(const Source &values, int64_t begin, int64_t end) {
  auto value = [&](int64_t i) { return values.value(i); };
  if (end - begin <= CHUNK) return short_sum<T>(begin, end, value);
  std::vector<T> sums = chunk_sums<T>(begin, end, value);
  auto sum = [&](int64_t i) { return sums[i]; };
  while (sums.size() > CHUNK) sums = chunk_sums<T>(0, int64_t(sums.size()), sum);
  return short_sum<T>(0, int64_t(sums.size()), sum);
}

// ---- The operations ----

void segment_sum(Row &row, size_t which) {
  Source values = row.values(Shape::DENSE), offsets = segmented_input(row, values, which);
  row.out = row.judged(values.type, row.control.count - 1);
  struct Segment {
    double sum, length;
  } *right = row.reference<Segment>(row.out.count);
  over_parts(row.out.count, [=](int, int64_t first, int64_t last) {
    auto sum = values.size == 4 ? ordered_sum<float> : ordered_sum<double>;
    for (int64_t s = first; s < last; s++) {
      auto begin = int64_t(offsets.value(s)), end = int64_t(offsets.value(s + 1));
      right[s] = {sum(values, begin, end), double(end - begin)};
    }
    return 0;
  });
  row.judge = [&row, right](int64_t, bool strict) {
    sluice_array sums = row.on_host(row.out);
    return for_all(sums.count, [=](int64_t s) {
      return right_sum(number_at(sums, s), right[s].sum, sums.type, right[s].length, strict);
    });
  };
  reduce_with(row, SLUICE_SUM);
}

template <sluice_reduction REDUCTION> void segment_largest(Row &row, size_t which) {
  constexpr bool INDEX = REDUCTION == SLUICE_ARGMAX;
  Source values = row.values(Shape::DENSE), offsets = segmented_input(row, values, which);
  row.out = row.output(INDEX ? offsets.type : values.type, row.control.count - 1);
  row.expect(row.out, digest_of(row.out.count, [=](int64_t s) {
               int64_t winner =
                   first_largest(values, int64_t(offsets.value(s)), int64_t(offsets.value(s + 1)));
               return INDEX ? uint64_t(winner) : values.word(winner);
             }));
  reduce_with(row, REDUCTION);
}

void segment_scan(Row &row, size_t which) {
  Source values = row.integers(Shape::OCTAL), offsets = segmented_input(row, values, which);
  row.out = row.output(values.type, row.n);
  row.expect(row.out,
             digest_of_segments(row, offsets, [=](Digest &digest, int64_t, int64_t i, int64_t end) {
               for (uint64_t sum = 0; i < end; sum += values.word(i++)) digest.append(sum);
             }));
  row.call = [&row] {
    row.require(sluice_scan_segments(row.context, row.in, row.offsets, SLUICE_EXCLUSIVE, row.out));
    return 0;
  };
}

void segment_ids(Row &row, size_t which) {
  if (row.form.is(PITCHED) || row.n > INT32_MAX) return;
  Source offsets = segments_of_case(row, which);
  row.in = row.out =
      row.output(row.integers(Shape::ONES).type, row.n); // peers go by the type of `in`
  row.expect(row.out, digest_of_segments(row, offsets,
                                         [](Digest &digest, int64_t s, int64_t begin, int64_t end) {
                                           digest.append(s, end - begin);
                                         }));
  row.call = [&row] {
    row.require(sluice_segment_ids(row.context, row.offsets, row.out));
    return 0;
  };
}

// The outputs have room for a run an item, since a program does not know how many there are.
void reduce_runs(Row &row, size_t which) {
  constexpr double RUNS[] = {20, 3, 1000};
  if (row.n > INT32_MAX) return;
  auto length = int64_t(std::round(varied(RUNS[which], 1.25, row.seed)));
  Source values = row.values(Shape::SIXTEENTHS);
  row.in = row.input(values);
  row.control = row.input(row.numbers(Shape::QUOTIENTS, SLUICE_I32, double(length)));
  row.answer = (row.n + length - 1) / length;
  row.out = row.output(values.type, row.n);
  row.indices = row.output(SLUICE_I32, row.n);
  row.expect(row.out, digest_of(row.answer, [=, n = row.n](int64_t run) {
               return encode(
                   ordered_sum<double>(values, run * length, std::min(n, (run + 1) * length)),
                   values.type, values.size);
             }));
  row.expect(row.indices, digest_of(row.answer, [](int64_t run) { return run; }));
  row.call = [&row] {
    int64_t runs = 0;
    row.require(sluice_reduce_runs(row.context, 1, &row.control, row.in, SLUICE_SUM, 0,
                                   &row.indices, row.out, &runs));
    return runs;
  };
}

void run_lengths(Row &row, size_t which) {
  constexpr int64_t RUNS[] = {8, 1, 1000};
  int64_t length = RUNS[which];
  Source source = row.integers(Shape::QUOTIENTS, double(length));
  row.in = row.input(source);
  row.answer = (row.n + length - 1) / length;
  row.out = row.output(source.type, row.answer);
  row.indices = row.output(SLUICE_I32, row.answer);
  row.expect(row.out,
             digest_of(row.answer, [=](int64_t run) { return source.word(run * length); }));
  row.expect(row.indices, digest_of(row.answer, [=, n = row.n](int64_t run) {
               return std::min(length, n - run * length);
             }));
  row.call = [&row] {
    int64_t runs = 0;
    row.require(sluice_run_lengths(row.context, row.in, row.out, row.indices, SLUICE_NONE, &runs));
    return runs;
  };
}

void unique(Row &row, size_t /*which*/) {
  auto length = int64_t(std::round(varied(3, 1.5, row.seed)));
  Source source = row.integers(Shape::QUOTIENTS, double(length));
  row.in = row.input(source);
  row.expect_copies(source, row.n, [=](int64_t i) { return i % length == 0; });
  row.call = [&row] {
    int64_t runs = 0;
    row.require(sluice_run_lengths(row.context, row.in, row.out, SLUICE_NONE, SLUICE_NONE, &runs));
    return runs;
  };
}

const Operations operations = {
    supporting("seg-sum", LENGTHS, 4, segment_sum, Takes::WIDE_NUMBERS),
    supporting("seg-max", LENGTHS, 0, segment_largest<SLUICE_MAX>, Takes::WIDE_NUMBERS),
    supporting("seg-argmax", LENGTHS, 4, segment_largest<SLUICE_ARGMAX>, Takes::ANY_NUMBERS),
    supporting("seg-scan", LENGTHS, 0, segment_scan, Takes::WIDE_NUMBERS),
    supporting("seg-ids", LENGTHS, 0, segment_ids, Takes::WIDE_NUMBERS),
    supporting("reduce-runs", {"20", "3", "1000"}, 0, reduce_runs, Takes::WIDE_NUMBERS),
    supporting("run-lengths", {"8", "1", "1000"}, 1, run_lengths, Takes::ANY_NUMBERS),
    supporting("unique", {"3"}, 0, unique, Takes::WIDE_NUMBERS, IN_PLACE),
};

} // namespace
} // namespace bench
