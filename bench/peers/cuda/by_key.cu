// The sums of runs and scans within segments in CUB, and kernels for those scans and for segment
// ids.
#include "peer.cuh"
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

namespace bench {
namespace {

template <class T> Answer reduce_by_key(Job &job) {
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceReduce::ReduceByKey(
        scratch, bytes, items<int>(job.control), items<int>(job.indices), items<T>(job.in),
        items<T>(job.out), pinned_answer(), cuda::std::plus<T>{}, int(job.n));
  });
}

FindSegment segments_of(const Job &job) {
  return {items<int>(job.offsets) + 1, int(job.offsets.count - 1)};
}

template <class T> Answer scan_by_key(Job &job) {
  const int *keys = prepared(job, segments_of(job));
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceScan::ExclusiveSumByKey(scratch, bytes, keys, items<T>(job.in),
                                              items<T>(job.out), int(job.n));
  });
}

template <class T> __global__ void scan_each(const T *in, FindSegment all, T *out) {
  if (int64_t s = thread_index(); s < all.segments) {
    T sum = 0;
    for (int i = all.ends[s - 1], end = all.ends[s]; i < end; sum += in[i++]) out[i] = sum;
  }
}

template <class T> Answer scan_by_threads(Job &job) {
  run_kernel(scan_each<T>, job.offsets.count - 1, items<T>(job.in), segments_of(job),
             items<T>(job.out));
  return {};
}

template <class T, int LANES> __global__ void fill_each(FindSegment all, T *out) {
  if (int64_t s = thread_index() / LANES; s < all.segments)
    for (int i = all.ends[s - 1] + threadIdx.x % LANES, end = all.ends[s]; i < end; i += LANES)
      out[i] = T(s);
}

template <int LANES> struct Fill {
  template <class T> static Answer ids(Job &job) {
    run_kernel(fill_each<T, LANES>, (job.offsets.count - 1) * LANES, segments_of(job),
               items<T>(job.out));
    return {};
  }
};

template <class T> Answer search_ids(Job &job) {
  run_kernel(tabulate<FindSegment>, job.n, segments_of(job), items<T>(job.out), int(job.n));
  return {};
}

const Peers
    peers(SLUICE_DEVICE,
          {
              {"reduce-runs", "CUB", REALS(reduce_by_key), USUAL},
              {"seg-scan", "CUB-by-key", INTEGERS(scan_by_key), USUAL},
              {"seg-scan", "kernel", INTEGERS(scan_by_threads), USUAL, PLAIN, has_no_giant},
              {"seg-ids", "kernel", INTEGERS(Fill<1>::ids), USUAL, PLAIN, has_no_giant},
              {"seg-ids", "kernel-warp", INTEGERS(Fill<32>::ids), USUAL, PLAIN, has_no_giant},
              {"seg-ids", "kernel-search", INTS(search_ids), USUAL},
          });

} // namespace
} // namespace bench
