// assign and iota as plain loops, alone and on each thread's share. They check no index.
#include "bench.h"
#include "share.h"

namespace bench {
namespace {

template <bool SHARED> struct Loops {
  template <class T> static Answer assign(Job &job) {
    on_threads<SHARED>(job.n, [in = items<T>(job.in), indices = items<int>(job.control),
                               out = items<T>(job.out)](int, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; i++) out[indices[i]] = in[i];
    });
    return {};
  }

  template <class T> static void raise(T *held, T value) {
    if (!SHARED) {
      *held = std::max(*held, value);
      return;
    }
    T seen = __atomic_load_n(held, __ATOMIC_RELAXED);
    while (seen < value && !__atomic_compare_exchange_n(held, &seen, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED))
      continue;
  }

  template <class T> static Answer assign_max(Job &job) {
    on_threads<SHARED>(job.n, [in = items<T>(job.in), indices = items<int>(job.control),
                               out = items<T>(job.out)](int, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; i++) raise(out + indices[i], in[i]);
    });
    return {};
  }

  template <class T> static Answer iota(Job &job) {
    on_threads<SHARED>(job.n, [out = items<T>(job.out)](int, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; i++) out[i] = T(i);
    });
    return {};
  }
};

const Peers peers(SLUICE_HOST,
                  {
                      {"assign", "loop", REALS(Loops<false>::assign), SMALL},
                      {"assign", "OpenMP", REALS(Loops<true>::assign), USUAL},
                      {"assign-max", "loop", INTEGERS(Loops<false>::assign_max), SMALL},
                      {"assign-max", "OpenMP-atomic", INTEGERS(Loops<true>::assign_max), USUAL},
                      {"iota", "loop", INTEGERS(Loops<false>::iota), SMALL},
                      {"iota", "OpenMP", INTEGERS(Loops<true>::iota), USUAL},
                  });

} // namespace
} // namespace bench
