// OpenMP offload as it is usually written, for 4-byte items. It has no scan to show: Clang does
// not offload `reduction(inscan)`.
#include "bench.h"

namespace bench {
namespace {

Answer select(Job &job) {
  float *in = items<float>(job.in), *out = items<float>(job.out);
  auto threshold = float(job.threshold);
  int n = int(job.n), kept = 0;
#pragma omp target teams distribute parallel for is_device_ptr(in, out) map(tofrom : kept)
  for (int i = 0; i < n; i++) {
    if (__builtin_fabsf(in[i]) < threshold) continue;
    int at = 0;
#pragma omp atomic capture
    at = kept++;
    out[at] = in[i];
  }
  return kept;
}

Answer mark(Job &job) {
  auto *in = items<float>(job.in);
  auto *flags = items<bool>(job.out);
  auto threshold = float(job.threshold);
  int n = int(job.n);
#pragma omp target teams distribute parallel for is_device_ptr(in, flags)
  for (int i = 0; i < n; i++) flags[i] = __builtin_fabsf(in[i]) >= threshold;
  return {};
}

Answer compact(Job &job) {
  float *in = items<float>(job.in), *out = items<float>(job.out);
  auto *flags = items<uint8_t>(job.control);
  int n = int(job.n), kept = 0;
#pragma omp target teams distribute parallel for is_device_ptr(in, flags, out) map(tofrom : kept)
  for (int i = 0; i < n; i++) {
    if (!flags[i]) continue;
    int at = 0;
#pragma omp atomic capture
    at = kept++;
    out[at] = in[i];
  }
  return kept;
}

struct Best {
  float value;
  int index;
};

#pragma omp declare target
Best nothing() { return {-__builtin_inff(), INT32_MAX}; }

Best better(Best a, Best b) {
  return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
}
#pragma omp end declare target

#pragma omp declare reduction(better:Best : omp_out = better(omp_out, omp_in))                     \
    initializer(omp_priv = nothing())

Answer argmax(Job &job) {
  auto *in = items<float>(job.in);
  int n = int(job.n);
  Best best = nothing();
#pragma omp target teams distribute parallel for is_device_ptr(in) reduction(better : best)
  for (int i = 0; i < n; i++) best = better(best, {in[i], i});
  return best.index;
}

// Scans the counts with a thread for each of about sqrt(n) blocks, then gives each item a thread.
Answer repeat(Job &job) {
  float *in = items<float>(job.in), *out = items<float>(job.out);
  int n = int(job.n), length = int(std::sqrt(n)), blocks = (n - 1) / length + 1;
  int *counts = items<int>(job.control);
  int *starts = job.scratch->get<int>(0, n), *bases = job.scratch->get<int>(1, blocks + 1);
#pragma omp target teams distribute parallel for is_device_ptr(counts, starts, bases)
  for (int block = 0; block < blocks; block++) {
    int sum = 0;
    for (int i = block * length; i < n && i - block * length < length; i++) {
      starts[i] = sum;
      sum += counts[i];
    }
    bases[block + 1] = sum;
  }
#pragma omp target is_device_ptr(bases)
  {
    bases[0] = 0;
    for (int block = 0; block < blocks; block++) bases[block + 1] += bases[block];
  }
#pragma omp target teams distribute parallel for is_device_ptr(in, counts, starts, bases, out)
  for (int i = 0; i < n; i++) {
    float *copies = out + bases[i / length] + starts[i], item = in[i];
    for (int k = 0, count = counts[i]; k < count; k++) copies[k] = item;
  }
  return job.out.count;
}

const Peers peers(SLUICE_DEVICE, {
                                     {"select", "OpenMP", {{SLUICE_F32, select}}, LOOSE},
                                     {"mark", "OpenMP", {{SLUICE_F32, mark}}},
                                     {"compact", "OpenMP", {{SLUICE_F32, compact}}, LOOSE},
                                     {"argmax", "OpenMP", {{SLUICE_F32, argmax}}},
                                     {"repeat", "OpenMP", {{SLUICE_F32, repeat}}},
                                 });

} // namespace
} // namespace bench
