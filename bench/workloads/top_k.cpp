// top-k: the k largest items and their indices, of uniform items and of inputs that defeat filters.
#include "leaders.h"
#include "workload.h"
#include <omp.h>

namespace bench {
namespace {

constexpr struct {
  Shape shape;
  int64_t k;
} CASES[] = {{Shape::DENSE, 32},    {Shape::DENSE, 1024}, {Shape::DENSE, 65536},
             {Shape::RISING, 1024}, {Shape::ONES, 1024},  {Shape::OCTAL, 1024},
             {Shape::NORMAL, 100},  {Shape::WAVE, 1024}};

using Leader = Ranked<double, int64_t>;

// Best first.
std::vector<Leader> leaders_of(const Source &source, int64_t n, int64_t k) {
  std::vector<Leader> all;
#pragma omp parallel firstprivate(source)
  {
    int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
    std::vector<Leader> own(2 * k);
    own.resize(gather_leaders(own.data(), k, n * thread / threads, n * (thread + 1) / threads,
                              [&](int64_t i) { return source.value(i); }));
#pragma omp critical
    all.insert(all.end(), own.begin(), own.end());
  }
  sort_leaders(all.data(), int64_t(all.size()), k);
  all.resize(k);
  return all;
}

// A loose answer has the right values at any distinct indices that hold them, in any order.
bool agrees(const Row &row, const Source &source, const std::vector<Leader> &right, bool strict) {
  sluice_array values = row.on_host(row.out), indices = row.on_host(row.indices);
  std::vector<Leader> found(right.size());
  for (int64_t j = 0; j < values.count; j++) {
    uint64_t index = integer_at(indices, j);
    found[j] = {number_at(values, j), int64_t(index)};
    if (index >= uint64_t(row.n) || source.value(found[j].index) != found[j].value) return false;
  }
  if (!strict) std::sort(found.begin(), found.end());
  for (size_t j = 0; j < right.size(); j++) {
    if (found[j].value != right[j].value || (j && !(found[j - 1] < found[j]))) return false;
    if (strict && found[j].index != right[j].index) return false;
  }
  return true;
}

void top_k(Row &row, size_t which) {
  auto [shape, nominal] = CASES[which];
  bool normal = shape == Shape::NORMAL;
  int64_t k = normal ? llrint(varied(double(nominal), 1.25, row.seed)) : nominal;
  if (k >= row.n ||
      ((normal || shape == Shape::RISING || shape == Shape::WAVE) && row.form.size < 4))
    return;
  Source source = normal ? row.normal() : row.values(shape);
  if (shape == Shape::WAVE) source.parameter = 4096;
  row.in = row.input(source);
  row.out = row.judged(source.type, k);
  row.indices = row.judged(row.index_type(), k);
  row.judge = [&row, source, k, right = leaders_of(source, row.n, k)](int64_t found, bool strict) {
    return found == k && agrees(row, source, right, strict);
  };
  row.call = [&row, k] {
    int64_t found = 0;
    row.require(sluice_top_k(row.context, row.in, k, 0, row.out, row.indices, &found));
    return found;
  };
}

const Operations operations = {{"top-k",
                                {"32", "1024", "65536", "rising", "equal", "few", "normal", "wave"},
                                6,
                                top_k,
                                Takes::ANY_NUMBERS}};

} // namespace
} // namespace bench
