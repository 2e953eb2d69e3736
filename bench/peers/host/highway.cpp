// Highway's CompressStore loop, on one thread, for the instruction set that the file is built for.
#include "bench.h"
#include <hwy/highway.h>

namespace bench {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Keeps the lanes of mask(d, items, i), for whole vectors and then for single items.
template <class T, class Mask> Answer compress(Job &job, Mask mask) {
  T *in = items<T>(job.in), *out = items<T>(job.out);
  size_t n = job.n, i = 0, kept = 0;
  auto advance = [&](auto d) {
    for (; i + hn::Lanes(d) <= n; i += hn::Lanes(d)) {
      auto lanes = hn::LoadU(d, in + i);
      kept += hn::CompressStore(lanes, mask(d, lanes, i), d, out + kept);
    }
  };
  advance(hn::ScalableTag<T>());
  advance(hn::CappedTag<T, 1>());
  return int64_t(kept);
}

template <class T> Answer select(Job &job) {
  return compress<T>(job, [threshold = T(job.threshold)](auto d, auto lanes, size_t) {
    return hn::Not(hn::Lt(hn::Abs(lanes), hn::Set(d, threshold)));
  });
}

template <class T> Answer compact(Job &job) {
  return compress<T>(job, [flags = items<uint8_t>(job.control)](auto d, auto, size_t i) {
    hn::RebindToUnsigned<decltype(d)> wide;
    auto set = hn::PromoteTo(wide, hn::LoadU(hn::Rebind<uint8_t, decltype(d)>(), flags + i));
    return hn::RebindMask(d, hn::Ne(set, hn::Zero(wide)));
  });
}

const Peers peers(
    SLUICE_HOST,
    {
        {"select",
         "Highway",
         {{SLUICE_I16, select<int16_t>}, {SLUICE_F32, select<float>}, {SLUICE_F64, select<double>}},
         USUAL,
         CONTIGUOUS | IN_PLACE},
        {"compact",
         "Highway",
         {{SLUICE_I16, compact<int16_t>}, {SLUICE_F32, compact<float>}},
         USUAL,
         CONTIGUOUS | IN_PLACE},
    });

} // namespace
} // namespace bench
