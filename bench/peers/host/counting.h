// One stable pass of a counting sort, with a histogram for each thread.
#pragma once

#include "bench.h"
#include "share.h"
#include <algorithm>
#include <numeric>
#include <utility>

namespace bench {

// Calls move(i, to) for each of job.n items, whose digit(i) is below `digits`, and writes where
// each digit starts, and then job.n, to `starts`. Takes the first scratch buffer.
template <bool SHARED, class Digit, class Move>
void counting_pass(Job &job, int64_t digits, int *starts, Digit digit, Move move) {
  int64_t stride = digits + 64;
  int *tables = job.scratch->get<int>(0, omp_get_max_threads() * stride);
  on_threads<SHARED>(job.n, [=](int thread, int64_t begin, int64_t end) {
    int *next = tables + thread * stride;
    std::fill_n(next, digits, 0);
    for (int64_t i = begin; i < end; i++) next[digit(i)]++;
#pragma omp barrier
    Share own(digits);
    std::fill(starts + own.begin + 1, starts + own.end + 1, 0);
    for (int other = 0; other < omp_get_num_threads(); other++)
      for (int64_t d = own.begin; d < own.end; d++)
        starts[d + 1] += std::exchange(tables[other * stride + d], starts[d + 1]);
#pragma omp barrier
#pragma omp single
    {
      starts[0] = 0;
      std::partial_sum(starts, starts + digits + 1, starts);
    }
    for (int64_t d = 0; d < digits; d++) next[d] += starts[d];
    for (int64_t i = begin; i < end; i++) move(i, next[digit(i)]++);
  });
}

} // namespace bench
