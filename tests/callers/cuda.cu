// A CUDA program passes its own memory straight to Sluice, between kernels of its own.
// Usage: sluice-test-cuda [--skip-if-no-gpu]
#include <sluice/sluice.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define REQUIRE(condition) require(condition, #condition, __LINE__)

static sluice_context *context;

static void require(bool holds, const char *condition, int line) {
  if (holds) return;
  std::printf("Line %d failed: %s\nCUDA: %s\nSluice: %s\n", line, condition,
              cudaGetErrorString(cudaGetLastError()), sluice_last_error(context).message);
  std::exit(EXIT_FAILURE);
}

static bool ran_on_gpu(sluice_status status) {
  return status == SLUICE_OK && sluice_ran_on(context) == SLUICE_ON_GPU;
}

enum { SPACING = 7, PEAK = 50 * SPACING, PADDING = 0x7f }; // such bytes make a float above the peak

__host__ __device__ static float item_at(int i) { return i == PEAK ? 9 : i % SPACING == 0; }

__global__ static void make_field(float *field, int width, size_t pitch) {
  float *row = field + blockIdx.x * (pitch / sizeof *field);
  for (int x = threadIdx.x; x < width; x += blockDim.x) row[x] = item_at(blockIdx.x * width + x);
}

template <typename T> static std::vector<T> fetch(const T *items, int count) {
  std::vector<T> copy(count);
  REQUIRE(cudaMemcpy(copy.data(), items, count * sizeof *items, cudaMemcpyDefault) == cudaSuccess);
  return copy;
}

// Makes the field, then selects its hits, finds its peak and repeats each hit twice.
static void run_job(float *field, int rows, int width, size_t pitch) {
  REQUIRE(cudaMemset(field, PADDING, rows * pitch) == cudaSuccess);
  make_field<<<rows, 256>>>(field, width, pitch);
  REQUIRE(cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess);
  sluice_array in = sluice_rows(sluice_device(field, rows * width), width, pitch);

  int count = (rows * width + SPACING - 1) / SPACING, *hits, *counts, *expanded;
  for (int **array : {&hits, &counts, &expanded})
    REQUIRE(cudaMalloc(array, 2 * count * sizeof(int)) == cudaSuccess);
  int64_t kept, total;
  REQUIRE(ran_on_gpu(sluice_select(context, in, sluice_if(SLUICE_GT, 0), SLUICE_NONE,
                                   sluice_device(hits, count), &kept)));
  REQUIRE(kept == count);

  sluice_best peak;
  REQUIRE(ran_on_gpu(sluice_argmax(context, in, 0, &peak)));
  REQUIRE(peak.index == PEAK && peak.value.f == item_at(PEAK));

  REQUIRE(ran_on_gpu(sluice_fill(context, sluice_number_of(2), sluice_device(counts, count))));
  REQUIRE(ran_on_gpu(sluice_repeat(context, sluice_device(hits, count),
                                   sluice_device(counts, count), sluice_device(expanded, 2 * count),
                                   SLUICE_NONE, SLUICE_NONE, &total)));
  REQUIRE(total == 2 * count);
  std::vector<int> result = fetch(expanded, 2 * count);
  for (int i = 0; i < 2 * count; i++) REQUIRE(result[i] == i / 2 * SPACING);
  for (int *array : {hits, counts, expanded}) REQUIRE(cudaFree(array) == cudaSuccess);
}

static void plain_memory(int rows, int width) {
  float *field;
  REQUIRE(cudaMalloc(&field, rows * width * sizeof *field) == cudaSuccess);
  run_job(field, rows, width, width * sizeof *field);
  REQUIRE(cudaFree(field) == cudaSuccess);
}

static void pitched_memory(int rows, int width) {
  float *field;
  size_t pitch;
  REQUIRE(cudaMallocPitch(&field, &pitch, width * sizeof *field, rows) == cudaSuccess);
  REQUIRE(pitch > width * sizeof *field);
  run_job(field, rows, width, pitch);
  REQUIRE(cudaFree(field) == cudaSuccess);
}

// Such memory is also a host array.
static void managed_memory(int rows, int width) {
  float *field;
  REQUIRE(cudaMallocManaged(&field, rows * width * sizeof *field) == cudaSuccess);
  run_job(field, rows, width, width * sizeof *field);
  sluice_best peak;
  REQUIRE(sluice_argmax(context, sluice_host(field, rows * width), 0, &peak) == SLUICE_OK);
  REQUIRE(peak.index == PEAK && field[peak.index] == item_at(PEAK));
  REQUIRE(cudaFree(field) == cudaSuccess);
}

static bool may_skip(int argc, char **argv) {
  const char *required = std::getenv("SLUICE_REQUIRE_GPU");
  return argc > 1 && !std::strcmp(argv[1], "--skip-if-no-gpu") &&
         !(required && !std::strcmp(required, "1"));
}

int main(int argc, char **argv) {
  cudaError_t error = cudaSetDevice(0); // CUDA starts first, as in most callers
  if (error != cudaSuccess) {
    bool skipped = may_skip(argc, argv);
    std::printf("%s: CUDA has no GPU: %s\n", skipped ? "Skipped" : "Failed",
                cudaGetErrorString(error));
    return skipped ? 77 : EXIT_FAILURE;
  }
  REQUIRE(sluice_open(&context, nullptr) == SLUICE_OK);
  plain_memory(2000, 1001);
  pitched_memory(2000, 1001);
  managed_memory(20, 101);
  sluice_close(context);
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess); // closing leaves the caller's context usable
  std::puts("All tests passed.");
}
