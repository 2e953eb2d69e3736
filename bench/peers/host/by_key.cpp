// The sums of runs, scans within segments and segment ids as plain loops, alone and on each
// thread's share.
#include "bench.h"
#include "share.h"
#include <utility>

namespace bench {
namespace {

template <bool SHARED> struct Loops {
  // A share takes the runs that begin in it, after a pass that counts them.
  template <class T> static Answer reduce_runs(Job &job) {
    const int *keys = items<int>(job.control);
    int64_t n = job.n, total = 0, *counts = job.scratch->get<int64_t>(0, omp_get_max_threads());
    on_threads<SHARED>(n, [=, &total, in = items<T>(job.in), run_keys = items<int>(job.indices),
                           out = items<T>(job.out)](int thread, int64_t i, int64_t end) {
      int64_t run = 0;
      bool is_last = end == n;
      while (i > 0 && i < end && keys[i] == keys[i - 1]) i++;
      if (SHARED) {
        int64_t own = i < end;
        for (int64_t j = i + 1; j < end; j++) own += keys[j] != keys[j - 1];
        counts[thread] = own;
#pragma omp barrier
        run = add_up(counts, 0, thread);
      }
      for (; i < end; run++) {
        int key = run_keys[run] = keys[i];
        T sum = 0;
        for (; i < n && keys[i] == key; i++) sum += in[i];
        out[run] = sum;
      }
      if (is_last) total = run;
    });
    return total;
  }

  template <class Work> static void each_segment(const Job &job, Work work) {
    on_threads<SHARED>(job.offsets.count - 1,
                       [=, offsets = items<int>(job.offsets)](int, int64_t first, int64_t last) {
                         for (int64_t s = first; s < last; s++) work(s, offsets[s], offsets[s + 1]);
                       });
  }

  template <class T> static Answer scan(Job &job) {
    each_segment(job, [in = items<T>(job.in), out = items<T>(job.out)](int64_t, int i, int end) {
      for (T sum = 0; i < end; i++) out[i] = std::exchange(sum, sum + in[i]);
    });
    return {};
  }

  template <class T> static Answer ids(Job &job) {
    each_segment(job, [out = items<T>(job.out)](int64_t s, int begin, int end) {
      std::fill(out + begin, out + end, T(s));
    });
    return {};
  }
};

const Peers peers(SLUICE_HOST,
                  {
                      {"reduce-runs", "loop", REALS(Loops<false>::reduce_runs), SMALL},
                      {"reduce-runs", "OpenMP", REALS(Loops<true>::reduce_runs), USUAL},
                      {"seg-scan", "loop", INTEGERS(Loops<false>::scan), SMALL},
                      {"seg-scan", "OpenMP", INTEGERS(Loops<true>::scan), USUAL},
                      {"seg-ids", "loop", INTEGERS(Loops<false>::ids), SMALL},
                      {"seg-ids", "OpenMP", INTEGERS(Loops<true>::ids), USUAL},
                  });

} // namespace
} // namespace bench
