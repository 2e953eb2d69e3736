// scan in CUB and Thrust.
#include "peer.cuh"
#include <cub/device/device_scan.cuh>

namespace bench {
namespace {

template <class T, class Layout = Contiguous> Answer scan(Job &job) {
  auto in = Layout::template input<T>(job);
  auto *out = items<Sum<T>>(job.out);
  return run_cub(job, [&](void *scratch, size_t &bytes) {
    if constexpr (INCLUSIVE<T>)
      return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, int(job.n));
    else
      return cub::DeviceScan::ExclusiveScan(scratch, bytes, in, out, cuda::std::plus<>{}, Sum<T>{},
                                            int(job.n));
  });
}

const Peers
    peers(SLUICE_DEVICE,
          {
              {"scan", "CUB", SUMMANDS(scan), USUAL, PLAIN | IN_PLACE},
              {"scan",
               "CUB",
               {{SLUICE_I32, scan<int, Pitched>}, {SLUICE_F32, scan<float, Pitched>}},
               USUAL,
               PITCHED},
              {"scan",
               "Thrust",
               {{SLUICE_I32, Thrust<Cuda>::scan<int>}, {SLUICE_F32, Thrust<Cuda>::scan<float>}}},
          });

} // namespace
} // namespace bench
