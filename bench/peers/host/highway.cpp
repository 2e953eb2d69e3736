// Highway's CompressStore loop, on one thread, for the instruction set that the file is built for.
#include "bench.h"
#include <hwy/highway.h>

namespace bench {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Keeps the lanes of mask(lanes, i), and then each of the last few items for which keep(i) holds.
template <class T, class Mask, class Keep> Answer compress(Job &job, Mask mask, Keep keep) {
  const hn::ScalableTag<T> d;
  T *in = items<T>(job.in), *out = items<T>(job.out);
  size_t n = job.n, i = 0, kept = 0;
  for (; i + hn::Lanes(d) <= n; i += hn::Lanes(d)) {
    auto lanes = hn::LoadU(d, in + i);
    kept += hn::CompressStore(lanes, mask(lanes, i), d, out + kept);
  }
  for (; i < n; i++)
    if (keep(i)) out[kept++] = in[i];
  return int64_t(kept);
}

template <class T> Answer select(Job &job) {
  AtLeast<T> test(job);
  auto least = hn::Set(hn::ScalableTag<T>(), test.threshold);
  auto mask = [&](auto lanes, size_t) { return hn::Not(hn::Lt(hn::Abs(lanes), least)); };
  return compress<T>(job, mask, [&](size_t i) { return test(items<T>(job.in)[i]); });
}

template <class T> Answer compact(Job &job) {
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> wide;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  const uint8_t *flags = items<uint8_t>(job.control);
  auto mask = [=](auto, size_t i) {
    auto set = hn::PromoteTo(wide, hn::LoadU(bytes, flags + i));
    return hn::RebindMask(d, hn::Ne(set, hn::Zero(wide)));
  };
  return compress<T>(job, mask, [=](size_t i) { return flags[i] != 0; });
}

const Peers peers(
    SLUICE_HOST,
    {
        {"select",
         "Highway",
         {{SLUICE_I16, select<int16_t>}, {SLUICE_F32, select<float>}, {SLUICE_F64, select<double>}},
         SMALL,
         PLAIN | IN_PLACE},
        {"compact",
         "Highway",
         {{SLUICE_I16, compact<int16_t>}, {SLUICE_F32, compact<float>}},
         SMALL,
         PLAIN | IN_PLACE},
    });

} // namespace
} // namespace bench
