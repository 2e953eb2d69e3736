// Plain C loops on one thread, and textbook OpenMP: the same loops on each thread's share, after a
// first pass that finds where its output starts.
#include "bench.h"
#include "share.h"
#include <algorithm>

namespace bench {
namespace {

// ---- Loops over items [begin, end): run() starts from the total() of all that came before ----

template <class T> struct Passing {
  explicit Passing(const Job &job) : in(items<T>(job.in)), test(job) {}
  bool operator()(int64_t i) const { return test(in[i]); }
  const T *in;
  AtLeast<T> test;
};

template <class T> struct Flagged {
  explicit Flagged(const Job &job) : flags(items<uint8_t>(job.control)) {}
  bool operator()(int64_t i) const { return flags[i] != 0; }
  const uint8_t *flags;
};

template <class T, class Keep, bool BRANCHES = false> struct Filter {
  using Carry = int;

  static int total(const Job &job, int64_t begin, int64_t end) {
    Keep keep(job);
    int kept = 0;
    for (int64_t i = begin; i < end; i++) kept += keep(i);
    return kept;
  }

  static int run(const Job &job, int64_t begin, int64_t end, int64_t at) {
    Keep keep(job);
    T *in = items<T>(job.in), *out = items<T>(job.out);
    int *indices = items<int>(job.indices);
    // Without a branch every item is stored, which must not reach the next thread's output.
    while (!BRANCHES && end > begin && !keep(end - 1)) end--;
    for (int64_t i = begin; i < end; i++) {
      bool kept = keep(i);
      if (BRANCHES && !kept) continue;
      out[at] = in[i];
      if (indices) indices[at] = int(i);
      at += kept;
    }
    return int(at);
  }
};

template <class T> using Select = Filter<T, Passing<T>>;
template <class T> using SelectIf = Filter<T, Passing<T>, true>;
template <class T> using Compact = Filter<T, Flagged<T>>;
template <class T> using CompactIf = Filter<T, Flagged<T>, true>;

template <class T> Sum<T> add_up(const T *in, int64_t begin, int64_t end) {
  Sum<T> sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = begin; i < end; i++) sum += in[i];
  return sum;
}

template <class T> struct Scan {
  using Carry = Sum<T>;

  static Carry total(const Job &job, int64_t begin, int64_t end) {
    return add_up(items<T>(job.in), begin, end);
  }

  static int run(const Job &job, int64_t begin, int64_t end, Carry at) {
    const T *in = items<T>(job.in);
    auto *out = items<Carry>(job.out);
    for (int64_t i = begin; i < end; i++) {
      Carry next = at + in[i];
      out[i] = INCLUSIVE<T> ? next : at;
      at = next;
    }
    return 0;
  }
};

template <class T> struct Repeat {
  using Carry = int;

  static int total(const Job &job, int64_t begin, int64_t end) {
    return add_up(items<int>(job.control), begin, end);
  }

  static int run(const Job &job, int64_t begin, int64_t end, int64_t at) {
    T *in = items<T>(job.in), *out = items<T>(job.out);
    int *counts = items<int>(job.control), *sources = items<int>(job.indices);
    for (int64_t i = begin; i < end; i++) {
      std::fill_n(out + at, counts[i], in[i]);
      if (sources) std::fill_n(sources + at, counts[i], int(i));
      at += counts[i];
    }
    return int(at);
  }
};

template <template <class> class Loop> struct Run {
  template <class T> static Answer alone(Job &job) { return Loop<T>::run(job, 0, job.n, 0); }

  template <class T> static Answer shared(Job &job) {
    auto *totals = job.scratch->get<typename Loop<T>::Carry>(0, omp_get_max_threads());
    int answer = 0;
#pragma omp parallel
    {
      Share share(job.n);
      int thread = omp_get_thread_num();
      bool last = thread == omp_get_num_threads() - 1;
      if (!last) totals[thread] = Loop<T>::total(job, share.begin, share.end);
#pragma omp barrier
      int reached = Loop<T>::run(job, share.begin, share.end, add_up(totals, 0, thread));
      if (last) answer = reached;
    }
    return answer;
  }
};

// ---- Operations that need no first pass ----

template <class T> void mark_range(const Job &job, int64_t begin, int64_t end) {
  Passing<T> passes(job);
  bool *flags = items<bool>(job.out);
#pragma omp simd
  for (int64_t i = begin; i < end; i++) flags[i] = passes(i);
}

template <class T> Answer mark_alone(Job &job) {
  mark_range<T>(job, 0, job.n);
  return {};
}

template <class T> Answer mark_shared(Job &job) {
#pragma omp parallel
  {
    Share share(job.n);
    mark_range<T>(job, share.begin, share.end);
  }
  return {};
}

template <class T> int64_t argmax_range(const T *in, int64_t begin, int64_t end) {
  int64_t winner = begin;
  T best = in[begin];
  for (int64_t i = begin; i < end; i++) {
    if (__builtin_expect(in[i] <= best, true)) continue;
    winner = i;
    best = in[i];
  }
  return winner;
}

template <class T> Answer argmax_alone(Job &job) {
  return argmax_range(items<T>(job.in), 0, job.n);
}

template <class T> Answer argmax_shared(Job &job) {
  const T *in = items<T>(job.in);
  int64_t winner = 0;
#pragma omp parallel
  {
    Share share(job.n);
    int64_t own = argmax_range(in, share.begin, share.end);
#pragma omp critical
    if (in[own] > in[winner] || (in[own] == in[winner] && own < winner)) winner = own;
  }
  return winner;
}

constexpr unsigned APART = CONTIGUOUS | INDEXED;

const Peers peers(SLUICE_HOST,
                  {
                      {"select", "loop", NUMBERS(Run<Select>::alone), USUAL, APART | IN_PLACE},
                      {"select", "loop-if", NUMBERS(Run<SelectIf>::alone), 0, APART | IN_PLACE},
                      {"select", "OpenMP", NUMBERS(Run<Select>::shared), USUAL, APART},
                      {"select", "OpenMP-if", NUMBERS(Run<SelectIf>::shared), USUAL, APART},
                      {"mark", "loop", NUMBERS(mark_alone), USUAL},
                      {"mark", "OpenMP", NUMBERS(mark_shared), USUAL},
                      {"compact", "loop", MOVABLES(Run<Compact>::alone), USUAL, APART | IN_PLACE},
                      {"compact", "loop-if", MOVABLES(Run<CompactIf>::alone), 0, APART | IN_PLACE},
                      {"compact", "OpenMP", MOVABLES(Run<Compact>::shared), USUAL, APART},
                      {"compact", "OpenMP-if", MOVABLES(Run<CompactIf>::shared), USUAL, APART},
                      {"scan", "loop", SUMMANDS(Run<Scan>::alone), USUAL, CONTIGUOUS | IN_PLACE},
                      {"scan", "OpenMP", SUMMANDS(Run<Scan>::shared), USUAL, CONTIGUOUS | IN_PLACE},
                      {"argmax", "loop", NUMBERS(argmax_alone), USUAL},
                      {"argmax", "OpenMP", NUMBERS(argmax_shared), USUAL},
                      {"repeat", "loop", MOVABLES(Run<Repeat>::alone), USUAL, APART},
                      {"repeat", "OpenMP", MOVABLES(Run<Repeat>::shared), USUAL, APART},
                  });

} // namespace
} // namespace bench
