// top-k in CUB, whose answer is unsorted and breaks ties arbitrarily.
#include "peer.cuh"
#include <cub/device/device_topk.cuh>

namespace bench {
namespace {

template <class T> Answer top_k(Job &job) {
  namespace execution = cuda::execution;
  auto unordered = execution::require(execution::determinism::not_guaranteed,
                                      execution::output_ordering::unsorted);
  run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceTopK::MaxPairs(scratch, bytes, items<T>(job.in), items<T>(job.out),
                                     thrust::counting_iterator<int>(0), items<int>(job.indices),
                                     int(job.n), int(job.out.count), unordered);
  });
  return job.out.count;
}

const Peers peers(SLUICE_DEVICE, {{"top-k", "CUB", NUMBERS(top_k), USUAL | LOOSE}});

} // namespace
} // namespace bench
