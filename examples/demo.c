// Finds the peak of a 2-D field, keeps the cells above a threshold, and expands each of them into
// particles. The same code runs on the GPU if there is one, and on host threads if not.
#include "support.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { DEFAULT_SIDE = 8192, MOST_PARTICLES_PER_HIT = 8 };

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Times a call's second run, because the first grows the scratch and touches new pages.
#define TIME(elapsed, call)                                                                        \
  do {                                                                                             \
    check(call);                                                                                   \
    double start = milliseconds();                                                                 \
    check(call);                                                                                   \
    (elapsed) = milliseconds() - start;                                                            \
  } while (0)

// ---- The job ----

// The application's own step: a hit makes one particle for each multiple of the threshold.
static void count_particles(sluice_array hits, double threshold, sluice_array counts) {
  float *values = fetch(hits);
  int32_t *particles = host_memory(counts.count * counts.item_size);
  for (int64_t i = 0; i < hits.count; i++)
    particles[i] = (int32_t)fmin(fabsf(values[i]) / threshold, MOST_PARTICLES_PER_HIT);
  check(sluice_copy(context, sluice_host(particles, hits.count), counts));
  free(particles);
  free(values);
}

static sluice_array device_array(int64_t count, sluice_type type) {
  sluice_array array = sluice_numbers(NULL, count, type, SLUICE_DEVICE);
  array.data = device_memory(count * array.item_size);
  return array;
}

// A threshold of 0 means a quarter of the peak.
static void analyse(sluice_array field, int64_t columns, double threshold) {
  double argmax_ms, count_ms, select_ms, repeat_ms;

  sluice_best peak;
  TIME(argmax_ms, sluice_argmax(context, field, SLUICE_BY_ABS, &peak));
  if (peak.index < 0) fail("every value in the field is NaN");
  if (threshold == 0) threshold = fabs(peak.value.f) / 4;

  // With no outputs a call only counts, which gives the outputs their size.
  sluice_test test = sluice_if_abs(SLUICE_GE, threshold);
  int64_t hits;
  TIME(count_ms, sluice_select(context, field, test, SLUICE_NONE, SLUICE_NONE, &hits));
  sluice_array values = device_array(hits, SLUICE_F32), cells = device_array(hits, SLUICE_I64);
  TIME(select_ms, sluice_select(context, field, test, values, cells, NULL));

  // Each particle gets the index of the cell that it comes from.
  sluice_array counts = device_array(hits, SLUICE_I32);
  count_particles(values, threshold, counts);
  int64_t particles;
  check(sluice_repeat(context, cells, counts, SLUICE_NONE, SLUICE_NONE, SLUICE_NONE, &particles));
  sluice_array homes = device_array(particles, SLUICE_I64);
  TIME(repeat_ms, sluice_repeat(context, cells, counts, homes, SLUICE_NONE, SLUICE_NONE, NULL));

  printf("Peak       %g at row %" PRId64 ", column %" PRId64 "\n", peak.value.f,
         peak.index / columns, peak.index % columns);
  printf("Hits       %" PRId64 " with |x| >= %g\n", hits, threshold);
  printf("Particles  %" PRId64 "\n", particles);
  print_checksum(2, (sluice_array[]){values, homes});

  double field_mb = (double)(field.count * field.item_size) / 1e6;
  double homes_mb = (double)(homes.count * homes.item_size) / 1e6;
  printf("\nargmax  %9.3f ms %8.1f GB/s read\n", argmax_ms, field_mb / argmax_ms);
  printf("count   %9.3f ms %8.1f GB/s read\n", count_ms, field_mb / count_ms);
  printf("select  %9.3f ms %8.1f GB/s read\n", select_ms, field_mb / select_ms);
  printf("repeat  %9.3f ms %8.1f GB/s written\n\n", repeat_ms, homes_mb / repeat_ms);
}

// ---- The input ----

static int64_t parse_dimension(const char *name, const char *text) {
  char *end;
  int64_t value = strtoll(text, &end, 10);
  if (*end || value < 1 || value > INT32_MAX)
    fail("%s must be a whole number from 1 to %d, not \"%s\"", name, INT32_MAX, text);
  return value;
}

static double parse_threshold(const char *text) {
  char *end;
  double value = strtod(text, &end);
  if (*end || !(value > 0)) fail("THRESHOLD must be a number above 0, not \"%s\"", text);
  return value;
}

static float *read_field(const char *path, int64_t rows, int64_t columns) {
  struct stat status;
  if (stat(path, &status) != 0) fail("cannot open %s: %s", path, strerror(errno));
  if (!S_ISREG(status.st_mode)) fail("%s is not a regular file", path);
  uint64_t bytes = (uint64_t)(rows * columns) * sizeof(float);
  if ((uint64_t)status.st_size != bytes)
    fail("%s has %jd bytes, but %" PRId64 " x %" PRId64 " float32 values take %" PRIu64, path,
         (intmax_t)status.st_size, rows, columns, bytes);
  float *field = host_memory(status.st_size);
  FILE *file = fopen(path, "rb");
  if (!file || fread(field, 1, bytes, file) != bytes)
    fail("cannot read %s: %s", path, strerror(errno));
  fclose(file);
  return field;
}

// Noise under a bell. Integer arithmetic makes it the same on every machine.
static float *make_field(int64_t rows, int64_t columns) {
  float *field = host_memory(rows * columns * (int64_t)sizeof(float));
  int64_t spread = rows * columns / 32 + 1;
  uint64_t random = 1;
  for (int64_t i = 0; i < rows * columns; i++) {
    int64_t y = i / columns - rows / 3, x = i % columns - columns / 2;
    random = random * 6364136223846793005 + 1442695040888963407;
    int64_t noise = (int64_t)(random >> 40) - (1 << 23);
    field[i] = (float)noise / (float)(x * x + y * y + spread);
  }
  return field;
}

int main(int argc, char **argv) {
  if (argc != 1 && argc != 4 && argc != 5)
    fail("usage: sluice-demo [FILE ROWS COLUMNS [THRESHOLD]]\n"
         "FILE holds raw float32 values, row by row; without it the demo makes a field.\n"
         "THRESHOLD defaults to a quarter of the peak's magnitude.");
  int64_t rows = argc > 1 ? parse_dimension("ROWS", argv[2]) : DEFAULT_SIDE;
  int64_t columns = argc > 1 ? parse_dimension("COLUMNS", argv[3]) : DEFAULT_SIDE;
  double threshold = argc > 4 ? parse_threshold(argv[4]) : 0;
  float *input = argc > 1 ? read_field(argv[1], rows, columns) : make_field(rows, columns);
  printf("Field      %" PRId64 " x %" PRId64 " float32\n", rows, columns);

  open_sluice();
  sluice_array field = device_array(rows * columns, SLUICE_F32);
  check(sluice_copy(context, sluice_host(input, field.count), field));
  free(input);
  analyse(field, columns, threshold);
  close_sluice();
  return EXIT_SUCCESS;
}
