// sum, segmented reductions and run lengths, as plain loops and in textbook OpenMP.
#include "bench.h"
#include "share.h"

namespace bench {
namespace {

template <class T> int first_largest(const T *in, int begin, int end) {
  int winner = begin;
  T best = in[begin];
  for (int i = begin + 1; i < end; i++) {
    winner = in[i] > best ? i : winner;
    best = in[i] > best ? in[i] : best;
  }
  return winner;
}

template <bool SHARED> struct Calls {
  template <class T> static Answer sum(Job &job) {
    Sum<T> total = 0;
    on_threads<SHARED>(job.n, [&](int, int64_t begin, int64_t end) {
      Sum<T> own = add_up(items<T>(job.in), begin, end);
#pragma omp atomic
      total += own;
    });
    return float_answer(double(total));
  }

  template <class Out, class Reduce> static Answer each_segment(Job &job, Reduce reduce) {
    const int *offsets = items<int>(job.control);
    Out *out = items<Out>(job.out);
    on_threads<SHARED>(job.out.count, [=](int, int64_t begin, int64_t end) {
      for (int64_t s = begin; s < end; s++) out[s] = reduce(offsets[s], offsets[s + 1]);
    });
    return {};
  }

  template <class T> static Answer segment_sum(Job &job) {
    const T *in = items<T>(job.in);
    return each_segment<T>(job, [=](int begin, int end) { return add_up(in, begin, end); });
  }

  template <class T> static Answer segment_argmax(Job &job) {
    const T *in = items<T>(job.in);
    return each_segment<int>(job,
                             [=](int begin, int end) { return first_largest(in, begin, end); });
  }

  // Each thread writes the runs that start in its share, after a pass that counts them.
  template <class T> static Answer run_lengths(Job &job) {
    int *totals = job.scratch->get<int>(0, omp_get_max_threads()),
        *counts = items<int>(job.indices);
    T *in = items<T>(job.in), *out = items<T>(job.out);
    on_threads<SHARED>(job.n, [=, n = job.n](int thread, int64_t begin, int64_t end) {
      if constexpr (SHARED) {
        int starts = begin == 0 && end > 0;
        for (int64_t i = begin ? begin : 1; i < end; i++) starts += in[i] != in[i - 1];
        totals[thread] = starts;
#pragma omp barrier
      }
      int at = add_up(totals, 0, thread);
      while (begin && begin < end && in[begin] == in[begin - 1]) begin++;
      for (int64_t next = begin; begin < end; begin = next) {
        while (next < n && in[next] == in[begin]) next++;
        out[at] = in[begin];
        counts[at++] = int(next - begin);
      }
    });
    return job.out.count;
  }
};

template <bool SHARED> Peers enter(const char *name, unsigned traits) {
  return {SLUICE_HOST,
          {
              {"sum", name, SUMMANDS(Calls<SHARED>::template sum), traits | LOOSE},
              {"seg-sum", name, REALS(Calls<SHARED>::template segment_sum), traits | LOOSE},
              {"seg-argmax", name, NUMBERS(Calls<SHARED>::template segment_argmax), traits},
              {"run-lengths", name, FROM_BYTES(Calls<SHARED>::template run_lengths), traits},
          }};
}

const Peers alone = enter<false>("loop", SMALL), shared = enter<true>("OpenMP", USUAL);

} // namespace
} // namespace bench
