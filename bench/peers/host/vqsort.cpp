// Highway's VQSort: on one thread, and on every thread after a split by the keys' top byte. A key
// and its value are sorted as one word, which is stable only because these values rise.
#include "counting.h"
#include <hwy/contrib/sort/vqsort.h>

namespace bench {
namespace {

template <class Word> void vqsort(Word *words, int64_t count) {
  thread_local const hwy::Sorter sorter;
  sorter(words, count, hwy::SortAscending());
}

// Sorts word(i) into `words`, and calls done(begin, end) for each stretch while it is in cache.
template <class T, bool SHARED, class Word, class Make, class Done>
void sort_words(Job &job, Word *words, Make word, Done done) {
  if (!SHARED) {
    for (int64_t i = 0, n = job.n; i < n; i++) words[i] = word(i);
    vqsort(words, job.n);
    return done(0, int(job.n));
  }
  int starts[257];
  counting_pass<true>(
      job, 256, starts,
      [keys = items<T>(job.in), shift = job.key_bits - 8](int64_t i) { return keys[i] >> shift; },
      [=](int64_t i, int to) { words[to] = word(i); });
#pragma omp parallel for schedule(dynamic)
  for (int digit = 0; digit < 256; digit++) {
    vqsort(words + starts[digit], starts[digit + 1] - starts[digit]);
    done(starts[digit], starts[digit + 1]);
  }
}

uint64_t pack(uint32_t key, uint32_t value) { return uint64_t{key} << 32 | value; }
hwy::uint128_t pack(uint64_t key, uint64_t value) { return {value, key}; }
std::pair<uint32_t, uint32_t> unpack(uint64_t word) { return {word >> 32, uint32_t(word)}; }
std::pair<uint64_t, uint64_t> unpack(hwy::uint128_t word) {
  return {uint64_t{word.hi}, uint64_t{word.lo}};
}

template <bool SHARED> struct Calls {
  template <class T> static Answer sort(Job &job) {
    T *keys = items<T>(job.in), *values = items<T>(job.control);
    T *sorted = items<T>(job.out), *moved = items<T>(job.indices);
    if (!values) {
      sort_words<T, SHARED>(job, sorted, [=](int64_t i) { return keys[i]; }, [](int, int) {});
      return {};
    }
    auto *words = job.scratch->get<decltype(pack(T{}, T{}))>(1, job.n);
    sort_words<T, SHARED>(
        job, words, [=](int64_t i) { return pack(keys[i], values[i]); },
        [=](int begin, int end) {
          for (int j = begin; j < end; j++) std::tie(sorted[j], moved[j]) = unpack(words[j]);
        });
    return {};
  }
};

const Peers peers(SLUICE_HOST, {
                                   {"sort", "VQSort", KEYS(Calls<false>::sort), SMALL},
                                   {"sort", "OpenMP-VQSort", KEYS(Calls<true>::sort), USUAL},
                               });

} // namespace
} // namespace bench
