// compact in CUB and Thrust.
#include "peer.cuh"
#include <cub/device/device_select.cuh>
#include <thrust/iterator/zip_iterator.h>

namespace bench {
namespace {

template <class In, class Out> Answer flagged(Job &job, In in, Out out) {
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceSelect::Flagged(scratch, bytes, in, items<uint8_t>(job.control), out,
                                      pinned_answer(), job.n);
  });
}

template <class T, class Layout = Contiguous> Answer compact(Job &job) {
  return flagged(job, Layout::template input<T>(job), items<T>(job.out));
}

template <class T> Answer compact_indexed(Job &job) {
  return flagged(job,
                 thrust::make_zip_iterator(items<T>(job.in), thrust::counting_iterator<int>(0)),
                 thrust::make_zip_iterator(items<T>(job.out), items<int>(job.indices)));
}

template <class T> Answer compact_in_place(Job &job) {
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceSelect::Flagged(scratch, bytes, items<T>(job.in), items<uint8_t>(job.control),
                                      pinned_answer(), job.n);
  });
}

const Peers peers(SLUICE_DEVICE,
                  {
                      {"compact", "CUB", MOVABLES(compact), USUAL},
                      {"compact", "CUB", {{SLUICE_F32, compact<float, Pitched>}}, USUAL, PITCHED},
                      {"compact", "CUB", FLOATS(compact_in_place), USUAL, IN_PLACE},
                      {"compact", "CUB", FLOATS(compact_indexed), USUAL, INDEXED},
                      {"compact", "Thrust", FLOATS(Thrust<Cuda>::compact)},
                  });

} // namespace
} // namespace bench
