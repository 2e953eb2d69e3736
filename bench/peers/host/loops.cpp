// Plain C loops on one thread, and textbook OpenMP: the same loops on each thread's share, after a
// first pass that finds where its output starts.
#include "bench.h"
#include "share.h"
#include <algorithm>
#include <limits>

namespace bench {
namespace {

// Calls visit(row, begin, end) for each stretch of items [begin, end) that has no ghost cells in
// it. `row` is the job with its input moved, so that in[i] is item i throughout the stretch. The
// fields of structs are packed into stretches that stay in cache.
template <class T, class Visit>
void for_rows(const Job &job, int64_t begin, int64_t end, Visit visit) {
  if (!job.in.width) return visit(job, begin, end);
  constexpr int64_t PACKED = 256;
  T packed[PACKED];
  bool strided = job.in.width == 1;
  int64_t width = strided ? PACKED : job.in.width, stride = job.in.pitch / int64_t{sizeof(T)};
  Job row = job;
  for (int64_t stop = 0; begin < end; begin = stop) {
    stop = std::min(end, (begin / width + 1) * width);
    T *first = items<T>(job.in) + offset_of(job.in, begin) / int64_t{sizeof(T)};
    for (int64_t k = 0; strided && k < stop - begin; k++) packed[k] = first[k * stride];
    row.in.data = (strided ? packed : first) - begin;
    visit(row, begin, stop);
  }
}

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

template <class T> struct Scan {
  using Carry = Sum<T>;

  static Carry total(const Job &job, int64_t begin, int64_t end) {
    return add_up(items<T>(job.in), begin, end);
  }

  static Carry run(const Job &job, int64_t begin, int64_t end, Carry at) {
    const T *in = items<T>(job.in);
    auto *out = items<Carry>(job.out);
    for (int64_t i = begin; i < end; i++) {
      Carry next = at + in[i];
      out[i] = INCLUSIVE<T> ? next : at;
      at = next;
    }
    return at;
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
  template <class T> using Carry = typename Loop<T>::Carry;

  template <class T> static Answer from(const Job &job, int64_t begin, int64_t end, Carry<T> at) {
    for_rows<T>(job, begin, end, [&](auto &&...row) { at = Loop<T>::run(row..., at); });
    return std::is_same_v<Loop<T>, Scan<T>> ? 0 : int64_t(at);
  }

  template <class T> static Answer alone(Job &job) { return from<T>(job, 0, job.n, 0); }

  template <class T> static Answer shared(Job &job) {
    auto *totals = job.scratch->get<Carry<T>>(0, omp_get_max_threads());
    Answer answer;
#pragma omp parallel
    {
      Share share(job.n);
      int thread = omp_get_thread_num();
      bool last = thread == omp_get_num_threads() - 1;
      Carry<T> total = 0;
      if (!last)
        for_rows<T>(job, share.begin, share.end,
                    [&](auto &&...row) { total += Loop<T>::total(row...); });
      totals[thread] = total;
#pragma omp barrier
      Answer reached = from<T>(job, share.begin, share.end, add_up(totals, 0, thread));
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
  for_rows<T>(job, 0, job.n, mark_range<T>);
  return {};
}

template <class T> Answer mark_shared(Job &job) {
#pragma omp parallel
  {
    Share share(job.n);
    for_rows<T>(job, share.begin, share.end, mark_range<T>);
  }
  return {};
}

template <class T> struct Best {
  void visit(const Job &job, int64_t begin, int64_t end) {
    const T *in = items<T>(job.in);
    Best best = *this;
    for (int64_t i = begin; i < end; i++)
      if (__builtin_expect(in[i] > best.value, false)) best = {in[i], i};
    *this = best;
  }
  T value = std::numeric_limits<T>::lowest();
  int64_t index = 0;
};

template <class T> Best<T> best_in(const Job &job, int64_t begin, int64_t end) {
  Best<T> best;
  for_rows<T>(job, begin, end, [&](auto &&...row) { best.visit(row...); });
  return best;
}

template <class T> Answer argmax_alone(Job &job) { return best_in<T>(job, 0, job.n).index; }

template <class T> Answer argmax_shared(Job &job) {
  Best<T> best;
#pragma omp parallel
  {
    Share share(job.n);
    Best<T> own = best_in<T>(job, share.begin, share.end);
#pragma omp critical
    if (own.value > best.value || (own.value == best.value && own.index < best.index)) best = own;
  }
  return best.index;
}

constexpr unsigned ROWS = PLAIN | PITCHED;
constexpr unsigned APART = ROWS | INDEXED;

const Peers peers(SLUICE_HOST,
                  {
                      {"select", "loop", NUMBERS(Run<Select>::alone), SMALL, APART | IN_PLACE},
                      {"select", "loop-if", NUMBERS(Run<SelectIf>::alone), 0, APART | IN_PLACE},
                      {"select", "OpenMP", NUMBERS(Run<Select>::shared), USUAL, APART},
                      {"select", "OpenMP-if", NUMBERS(Run<SelectIf>::shared), USUAL, APART},
                      {"mark", "loop", NUMBERS(mark_alone), SMALL, ROWS},
                      {"mark", "OpenMP", NUMBERS(mark_shared), USUAL, ROWS},
                      {"compact", "loop", MOVABLES(Run<Compact>::alone), SMALL, APART | IN_PLACE},
                      {"compact", "loop-if", MOVABLES(Run<CompactIf>::alone), 0, APART | IN_PLACE},
                      {"compact", "OpenMP", MOVABLES(Run<Compact>::shared), USUAL, APART},
                      {"compact", "OpenMP-if", MOVABLES(Run<CompactIf>::shared), USUAL, APART},
                      {"scan", "loop", SUMMANDS(Run<Scan>::alone), SMALL, ROWS | IN_PLACE},
                      {"scan", "OpenMP", SUMMANDS(Run<Scan>::shared), USUAL, ROWS | IN_PLACE},
                      {"argmax", "loop", NUMBERS(argmax_alone), SMALL, ROWS},
                      {"argmax", "OpenMP", NUMBERS(argmax_shared), USUAL, ROWS},
                      {"repeat", "loop", MOVABLES(Run<Repeat>::alone), SMALL, APART},
                      {"repeat", "OpenMP", MOVABLES(Run<Repeat>::shared), USUAL, APART},
                  });

} // namespace
} // namespace bench
