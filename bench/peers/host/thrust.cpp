// Thrust's OpenMP and TBB back ends.
#include "peers/thrust.h"
#include <algorithm>
#include <omp.h>
#include <tbb/global_control.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/omp/execution_policy.h>
#include <thrust/system/tbb/execution_policy.h>

namespace bench {
namespace {

struct OpenMp {
  static auto policy(Pool &pool) { return thrust::omp::par(pool); }
};

struct Tbb {
  static auto policy(Pool &pool) {
    static const tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                           omp_get_max_threads());
    return thrust::tbb::par(pool);
  }
};

template <class System> struct Calls : Thrust<System> {
  template <class T> static Answer repeat(Job &job) {
    Pool pool{job.scratch};
    T *in = items<T>(job.in), *out = items<T>(job.out);
    int *counts = items<int>(job.control), *starts = Thrust<System>::starts(job, pool);
    thrust::for_each_n(System::policy(pool), thrust::counting_iterator<int>(0), job.n,
                       [=](int i) { std::fill_n(out + starts[i], counts[i], in[i]); });
    return job.out.count;
  }
};

template <class System> Peers enter(const char *name) {
  return {SLUICE_HOST,
          {
              {"select", name, NUMBERS(Calls<System>::template select)},
              {"mark", name, NUMBERS(Calls<System>::template mark)},
              {"compact", name, MOVABLES(Calls<System>::template compact)},
              {"scan", name, SUMMANDS(Calls<System>::template scan)},
              {"argmax", name, NUMBERS(Calls<System>::template argmax)},
              {"repeat", name, MOVABLES(Calls<System>::template repeat)},
          }};
}

const Peers on_openmp = enter<OpenMp>("Thrust-OMP");
const Peers on_tbb = enter<Tbb>("Thrust-TBB");

} // namespace
} // namespace bench
