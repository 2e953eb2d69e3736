// gather and search, with a thread for each output. Neither checks its indices.
#include "peer.cuh"

namespace bench {
namespace {

template <class T>
__global__ void gather_items(const T *__restrict__ in, const int *indices, int n, T *out) {
  if (int64_t i = thread_index(); i < n) out[i] = in[indices[i]];
}

template <class T> Answer gather(Job &job) {
  run_kernel(gather_items<T>, job.n, items<T>(job.in), items<int>(job.control), int(job.n),
             items<T>(job.out));
  return {};
}

template <class T>
__global__ void search_items(const T *__restrict__ sorted, int length, const T *queries, int n,
                             int *out) {
  if (int64_t i = thread_index(); i < n) out[i] = lower_bound(sorted, length, queries[i]);
}

template <class T> Answer search(Job &job) {
  run_kernel(search_items<T>, job.n, items<T>(job.control), int(job.control.count),
             items<T>(job.in), int(job.n), items<int>(job.out));
  return {};
}

const Peers peers(SLUICE_DEVICE, {
                                     {"gather", "kernel", MOVABLES(gather), USUAL},
                                     {"gather", "Thrust", FLOATS(Thrust<Cuda>::gather)},
                                     {"search", "kernel", FROM_SHORTS(search), USUAL},
                                     {"search", "Thrust", INTS(Thrust<Cuda>::search)},
                                 });

} // namespace
} // namespace bench
