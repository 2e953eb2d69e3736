// sum, and scatter-add in its three kinds, held against exact sums in fixed point.
#include "workload.h"

namespace bench {
namespace {

// A sum of multiples of 2^-62, in units of 2^-31 and of 2^-62.
struct Tally {
  static Tally of(double x) {
    auto high = int64_t(x * 0x1p31);
    return {high, int64_t((x * 0x1p31 - double(high)) * 0x1p31)};
  }

  void add(const Tally &other) {
    high += other.high;
    low += other.low;
  }

  void add_atomically(const Tally &other) {
    if (other.high) __atomic_fetch_add(&high, other.high, __ATOMIC_RELAXED);
    if (other.low) __atomic_fetch_add(&low, other.low, __ATOMIC_RELAXED);
  }

  // Only one step rounds: both terms are exact, and a sum of floats has no `low`.
  double rounded(sluice_type type) const {
    double sum = double(high + (low >> 31)) * 0x1p-31 + double(low & INT32_MAX) * 0x1p-62;
    return type == SLUICE_F32 ? float(sum) : sum;
  }

  int64_t high, low;
};

void sum(Row &row, size_t integers) {
  if (!integers && row.form.size < 4) return;
  Source source = integers ? row.integers(Shape::OCTAL) : row.values(Shape::DENSE);
  row.in = row.input(source);
  Tally total{};
  for (const Tally &part : over_parts(row.n, [=](int, int64_t begin, int64_t end) {
         Tally tally{};
         for (int64_t i = begin; i < end; i++) tally.add(Tally::of(source.value(i)));
         return tally;
       }))
    total.add(part);

  row.judge = [&row, right = total.rounded(source.type)](int64_t found, bool strict) {
    return right_sum(same_bits<double>(found), right, row.in.type, double(row.n), strict);
  };
  row.call = [&row] {
    sluice_number found;
    row.require(sluice_sum(row.context, row.in, &found));
    return float_answer(found.f);
  };
}

// ---- Scatter-add. With few items, the cases of 2^24 bins are few updates into many bins. ----

const Names BINS = {"2^8", "2^16", "2^24", "2^8-skewed", "2^16-skewed", "2^24-skewed"};

// Each thread tallies the first bins, which may be busy, apart.
const Tally *tally_bins(Row &row, const Source &values, const Source &indices) {
  constexpr int64_t BATCH = 128;
  int64_t n = row.n, bins = row.out.count, busy = std::min<int64_t>(bins, 1 << 16);
  auto *tallies = row.reference<Tally>(bins);
#pragma omp parallel firstprivate(values, indices, n, bins, busy, tallies)
  {
    std::vector<Tally> own(busy);
#pragma omp for
    for (int64_t bin = 0; bin < bins; bin++) tallies[bin] = {};
#pragma omp for nowait
    for (int64_t first = 0; first < n; first += BATCH) {
      int64_t batch[BATCH], length = std::min(n - first, int64_t{BATCH});
      for (int64_t k = 0; k < length; k++) {
        batch[k] = int64_t(indices.value(first + k));
        if (batch[k] >= busy) __builtin_prefetch(tallies + batch[k], 1);
      }
      for (int64_t k = 0; k < length; k++) {
        Tally update = Tally::of(values.value(first + k));
        batch[k] < busy ? own[batch[k]].add(update) : tallies[batch[k]].add_atomically(update);
      }
    }
    for (int64_t bin = 0; bin < busy; bin++) tallies[bin].add_atomically(own[bin]);
  }
  return tallies;
}

// Generously, how many of n indices name a bin.
double updates_of(int64_t bin, const Source &indices, int64_t n) {
  auto bins = uint32_t(indices.parameter), rank = uint32_t(bin + 1);
  uint32_t draws = indices.shape == Shape::SKEWED ? bins / rank - bins / (rank + 1) : 1;
  return double(n) * draws / bins + 16;
}

Source bin_numbers(Row &row, size_t which, sluice_type type) {
  row.key_bits = int(8 + which % 3 * 8);
  return row.numbers(which < 3 ? Shape::BELOW : Shape::SKEWED, type, 1 << row.key_bits);
}

template <sluice_summation SUMMATION> void scatter_add(Row &row, size_t which) {
  Source values = row.values(Shape::DENSE), indices = bin_numbers(row, which, SLUICE_I32);
  row.in = row.input(values);
  row.control = row.input(indices);
  row.out = row.updated(row.values(Shape::ONES), 1 << row.key_bits);
  row.strict = SUMMATION == SLUICE_REPRODUCIBLE;
  row.judge = [&row, indices, tallies = tally_bins(row, values, indices)](int64_t, bool strict) {
    sluice_array bins = row.on_host(row.out);
    return for_all(bins.count, [=, n = row.n](int64_t bin) {
      double right = 1 + tallies[bin].rounded(bins.type), found = number_at(bins, bin);
      if (bins.type == SLUICE_F32) right = float(right);
      return found == right ||
             right_sum(found, right, bins.type, updates_of(bin, indices, n), strict);
    });
  };
  row.call = [&row] {
    row.require(sluice_scatter_add(row.context, row.in, row.control, SUMMATION, row.out));
    return 0;
  };
}

void count(Row &row, size_t which) {
  Source ones = row.integers(Shape::ONES), indices = bin_numbers(row, which, ones.type);
  row.in = row.input(indices);
  row.out = row.updated(ones, 1 << row.key_bits);
  row.judge = [&row, tallies = tally_bins(row, ones, indices)](int64_t, bool) {
    sluice_array bins = row.on_host(row.out);
    return for_all(bins.count, [=](int64_t bin) {
      return double(integer_at(bins, bin)) == 1 + tallies[bin].rounded(bins.type);
    });
  };
  row.call = [&row] {
    row.require(sluice_scatter_add(row.context, SLUICE_NONE, row.in, SLUICE_REPRODUCIBLE, row.out));
    return 0;
  };
}

const Operations operations = {
    supporting("sum", {"", "int"}, 1, sum, Takes::ANY_NUMBERS),
    supporting("scatter", BINS, 6, scatter_add<SLUICE_REPRODUCIBLE>, Takes::WIDE_NUMBERS),
    supporting("scatter-any", BINS, 6, scatter_add<SLUICE_ANY_ORDER>, Takes::WIDE_NUMBERS),
    supporting("count", BINS, 6, count, Takes::WIDE_NUMBERS),
};

} // namespace
} // namespace bench
