#pragma once

#include <cstdint>
#include <omp.h>

namespace bench {

// The calling thread's even share of [0, n), in a parallel region.
struct Share {
  explicit Share(int64_t n)
      : begin(n * omp_get_thread_num() / omp_get_num_threads()),
        end(n * (omp_get_thread_num() + 1) / omp_get_num_threads()) {}
  int64_t begin, end;
};

} // namespace bench
