// argmax in CUB and Thrust.
#include "peer.cuh"
#include <cub/device/device_reduce.cuh>

namespace bench {
namespace {

template <class T, class Layout = Contiguous> Answer argmax(Job &job) {
  int64_t *index = pinned_answer();
  auto *value = reinterpret_cast<T *>(index + 1);
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    return cub::DeviceReduce::ArgMax(scratch, bytes, Layout::template input<T>(job), value, index,
                                     job.n);
  });
}

const Peers peers(SLUICE_DEVICE,
                  {
                      {"argmax", "CUB", NUMBERS(argmax), USUAL},
                      {"argmax", "CUB", {{SLUICE_F32, argmax<float, Pitched>}}, USUAL, PITCHED},
                      {"argmax", "Thrust", FLOATS(Thrust<Cuda>::argmax)},
                  });

} // namespace
} // namespace bench
