// sum, segmented reductions and run lengths in CUB.
#include "peer.cuh"
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cuda/iterator>

namespace bench {
namespace {

template <class T> Answer sum(Job &job) {
  auto *total = reinterpret_cast<Sum<T> *>(pinned_answer() + 1);
  run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, items<T>(job.in), total, int(job.n));
  });
  return float_answer(double(*total));
}

template <class T> Answer segment_sum(Job &job) {
  int *offsets = items<int>(job.control);
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceSegmentedReduce::Sum(scratch, bytes, items<T>(job.in), items<T>(job.out),
                                           job.out.count, offsets, offsets + 1);
  });
}

// CUB counts a winner's index from the start of its segment.
template <class T> struct StoreIndex {
  __host__ __device__ void operator()(int64_t s, cub::KeyValuePair<int, T> winner) const {
    out[s] = offsets[s] + winner.key;
  }
  int *out;
  const int *offsets;
};

template <class T> Answer segment_argmax(Job &job) {
  int *offsets = items<int>(job.control);
  auto out = cuda::make_tabulate_output_iterator(StoreIndex<T>{items<int>(job.out), offsets});
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceSegmentedReduce::ArgMax(scratch, bytes, items<T>(job.in), out, job.out.count,
                                              offsets, offsets + 1);
  });
}

template <class T> Answer run_lengths(Job &job) {
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceRunLengthEncode::Encode(scratch, bytes, items<T>(job.in), items<T>(job.out),
                                              items<int>(job.indices), pinned_answer(), int(job.n));
  });
}

const Peers peers(SLUICE_DEVICE, {
                                     {"sum", "CUB", SUMMANDS(sum), USUAL | LOOSE},
                                     {"seg-sum", "CUB", REALS(segment_sum), USUAL | LOOSE},
                                     {"seg-argmax", "CUB", NUMBERS(segment_argmax), USUAL},
                                     {"run-lengths", "CUB", FROM_BYTES(run_lengths), USUAL},
                                 });

} // namespace
} // namespace bench
