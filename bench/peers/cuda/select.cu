// select and mark in CUB and Thrust.
#include "peer.cuh"
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>
#include <thrust/iterator/zip_iterator.h>

namespace bench {
namespace {

template <class T, class Layout = Contiguous> Answer select(Job &job) {
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceSelect::If(scratch, bytes, Layout::template input<T>(job), items<T>(job.out),
                                 pinned_answer(), job.n, AtLeast<T>(job));
  });
}

template <class T> Answer select_in_place(Job &job) {
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceSelect::If(scratch, bytes, items<T>(job.in), pinned_answer(), job.n,
                                 AtLeast<T>(job));
  });
}

template <class T> struct FirstAtLeast {
  template <class Pair> __device__ bool operator()(const Pair &pair) const {
    return test(cuda::std::get<0>(pair));
  }
  AtLeast<T> test;
};

template <class T> Answer select_indexed(Job &job) {
  auto in = thrust::make_zip_iterator(items<T>(job.in), thrust::counting_iterator<int>(0));
  auto out = thrust::make_zip_iterator(items<T>(job.out), items<int>(job.indices));
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceSelect::If(scratch, bytes, in, out, pinned_answer(), job.n,
                                 FirstAtLeast<T>{AtLeast<T>(job)});
  });
}

template <class T, class Layout = Contiguous> Answer mark(Job &job) {
  check(cub::DeviceTransform::Transform(Layout::template input<T>(job), items<bool>(job.out),
                                        int(job.n), AtLeast<T>(job)));
  finish();
  return {};
}

const Peers peers(SLUICE_DEVICE,
                  {
                      {"select", "CUB", NUMBERS(select), USUAL},
                      {"select", "CUB", {{SLUICE_F32, select<float, Pitched>}}, USUAL, PITCHED},
                      {"select", "CUB", FLOATS(select_in_place), USUAL, IN_PLACE},
                      {"select", "CUB", FLOATS(select_indexed), USUAL, INDEXED},
                      {"select", "Thrust", FLOATS(Thrust<Cuda>::select)},
                      {"mark", "CUB", NUMBERS(mark), USUAL},
                      {"mark", "CUB", {{SLUICE_F32, mark<float, Pitched>}}, USUAL, PITCHED},
                      {"mark", "Thrust", FLOATS(Thrust<Cuda>::mark)},
                  });

} // namespace
} // namespace bench
