// gather, assign, iota and search, with a thread for each item. None checks its indices.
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

template <class T> __global__ void assign_items(const T *in, const int *indices, int n, T *out) {
  if (int64_t i = thread_index(); i < n) out[indices[i]] = in[i];
}

template <class T> __global__ void raise_items(const T *in, const int *indices, int n, T *out) {
  using Word = std::conditional_t<sizeof(T) == 8, long long, int>;
  if (int64_t i = thread_index(); i < n)
    atomicMax(reinterpret_cast<Word *>(out + indices[i]), in[i]);
}

template <class T> Answer assign(Job &job) {
  run_kernel(assign_items<T>, job.n, items<T>(job.in), items<int>(job.control), int(job.n),
             items<T>(job.out));
  return {};
}

template <class T> Answer assign_max(Job &job) {
  run_kernel(raise_items<T>, job.n, items<T>(job.in), items<int>(job.control), int(job.n),
             items<T>(job.out));
  return {};
}

template <class T> __global__ void number_items(int n, T *out) {
  if (int64_t i = thread_index(); i < n) out[i] = T(i);
}

template <class T> Answer iota(Job &job) {
  run_kernel(number_items<T>, job.n, int(job.n), items<T>(job.out));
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
                                     {"assign", "kernel", REALS(assign), USUAL},
                                     {"assign-max", "atomicMax", INTEGERS(assign_max), USUAL},
                                     {"iota", "kernel", INTEGERS(iota), USUAL},
                                     {"search", "kernel", FROM_SHORTS(search), USUAL},
                                     {"search", "Thrust", INTS(Thrust<Cuda>::search)},
                                 });

} // namespace
} // namespace bench
