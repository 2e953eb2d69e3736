// sort and bin by CUB's radix sort, which is told how many bits the keys have.
#include "peer.cuh"
#include "sort.cuh"
#include <cub/device/device_radix_sort.cuh>

namespace bench {

template <class Key, class Value>
void start_sort(Job &job, const Key *keys, const Value *values, Key *sorted, Value *moved) {
  start_cub(job, [&](void *scratch, size_t &bytes) {
    using Sort = cub::DeviceRadixSort;
    int n = int(job.n);
    if constexpr (sizeof(Key) >= 4) // narrower keys come alone
      if (values)
        return Sort::SortPairs(scratch, bytes, keys, sorted, values, moved, n, 0, job.key_bits);
    return Sort::SortKeys(scratch, bytes, keys, sorted, n, 0, job.key_bits);
  });
}

template void start_sort(Job &, const uint32_t *, const uint32_t *, uint32_t *, uint32_t *);
template void start_sort(Job &, const uint32_t *, const uint64_t *, uint32_t *, uint64_t *);

namespace {

template <class T> Answer sort(Job &job) {
  start_sort(job, items<T>(job.in), items<T>(job.control), items<T>(job.out),
             items<T>(job.indices));
  finish();
  return {};
}

__global__ void number(uint32_t *positions, int n) {
  if (int64_t i = thread_index(); i < n) positions[i] = uint32_t(i);
}

__global__ void find_starts(const uint32_t *sorted, int n, int *offsets, int count) {
  if (int64_t b = thread_index(); b < count) offsets[b] = lower_bound(sorted, n, uint32_t(b));
}

// The positions 0, 1, 2, ... are made beforehand, like scratch.
Answer bin(Job &job) {
  auto *positions = job.scratch->get<uint32_t>(1, job.n);
  auto *sorted = job.scratch->get<uint32_t>(2, job.n);
  if (job.checked) run_kernel(number, job.n, positions, int(job.n));
  start_sort(job, items<uint32_t>(job.in), positions, sorted, items<uint32_t>(job.indices));
  run_kernel(find_starts, job.out.count, sorted, int(job.n), items<int>(job.out),
             int(job.out.count));
  return {};
}

const Peers peers(SLUICE_DEVICE, {
                                     {"sort", "CUB", ALL_KEYS(sort), USUAL},
                                     {"bin", "CUB", {{SLUICE_I32, bin}}, USUAL},
                                 });

} // namespace
} // namespace bench
