// scatter-add by atomicAdd, and by CUB's sort and reduce, or its histogram where that suits.
#include "peer.cuh"
#include "sort.cuh"
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/constant_iterator.h>

namespace bench {
namespace {

constexpr int SHARED_BINS = 256; // the most that CUB's histogram keeps in shared memory

template <class T, class Values>
__global__ void add_atomically(Values values, const int *indices, int n, T *bins) {
  if (int64_t i = thread_index(); i < n) atomicAdd(bins + indices[i], values[i]);
}

template <class T, class Values> Answer atomic(Job &job, Values values, const int *indices) {
  run_kernel(add_atomically<T, Values>, job.n, values, indices, int(job.n), items<T>(job.out));
  return {};
}

template <class T> Answer add_atomic(Job &job) {
  return atomic<T>(job, items<T>(job.in), items<int>(job.control));
}

Answer count_atomic(Job &job) {
  return atomic<int>(job, thrust::constant_iterator<int>(1), items<int>(job.in));
}

template <class T>
__global__ void add_runs(const uint32_t *indices, const T *sums, const int *runs, T *bins) {
  if (int64_t run = thread_index(); run < *runs) bins[indices[run]] += sums[run];
}

template <class T, class Values> Answer reduce_runs(Job &job, uint32_t *sorted, Values values) {
  int64_t most = std::min(job.n, job.out.count);
  auto *indices = job.scratch->get<uint32_t>(3, most);
  auto *sums = job.scratch->get<T>(4, most);
  auto *runs = job.scratch->get<int>(5, 1);
  start_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceReduce::ReduceByKey(scratch, bytes, sorted, indices, values, sums, runs,
                                          cuda::std::plus<>{}, int(job.n));
  });
  run_kernel(add_runs<T>, most, indices, sums, runs, items<T>(job.out));
  return {};
}

template <class T> Answer add_sorted(Job &job) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  auto *sorted = job.scratch->get<uint32_t>(1, job.n);
  auto *moved = job.scratch->get<Bits>(2, job.n);
  start_sort(job, items<uint32_t>(job.control), items<Bits>(job.in), sorted, moved);
  return reduce_runs<T>(job, sorted, reinterpret_cast<T *>(moved));
}

__global__ void add_counts(const int *counts, int count, int *bins) {
  if (int64_t b = thread_index(); b < count) bins[b] += counts[b];
}

Answer histogram(Job &job) {
  int bins = int(job.out.count), *counts = job.scratch->get<int>(1, bins);
  start_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, items<int>(job.in), counts, bins + 1,
                                               0, bins, int(job.n));
  });
  run_kernel(add_counts, bins, counts, bins, items<int>(job.out));
  return {};
}

Answer count(Job &job) {
  if (job.out.count <= SHARED_BINS) return histogram(job);
  auto *sorted = job.scratch->get<uint32_t>(1, job.n);
  start_sort<uint32_t, uint32_t>(job, items<uint32_t>(job.in), nullptr, sorted, nullptr);
  return reduce_runs<int>(job, sorted, thrust::constant_iterator<int>(1));
}

const Peers peers(SLUICE_DEVICE, {
                                     {"scatter", "CUB", REALS(add_sorted), USUAL | LOOSE},
                                     {"scatter-any", "CUB", REALS(add_sorted), USUAL | LOOSE},
                                     {"scatter-any", "atomicAdd", REALS(add_atomic), USUAL | LOOSE},
                                     {"count", "CUB", {{SLUICE_I32, count}}, USUAL},
                                     {"count", "atomicAdd", {{SLUICE_I32, count_atomic}}, USUAL},
                                 });

} // namespace
} // namespace bench
