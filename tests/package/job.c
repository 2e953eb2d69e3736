// A user's program, in C or C++: thresholds a field, finds its peak and expands its hits. With
// OpenMP it has parallel regions of its own, and with OFFLOAD it keeps the field on its own device.
#include <sluice/sluice.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 1 << 21, SPACING = 1000, HITS = ITEMS / SPACING + 1, PEAK = 777 * SPACING };
enum { COPIES = 2, TOTAL = HITS * COPIES };

static sluice_context *context;

static void require(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "%s failed. %s\n", what, sluice_last_error(context).message);
  exit(EXIT_FAILURE);
}

static void make_field(float *field) {
#ifdef OFFLOAD
#pragma omp target teams distribute parallel for map(from : field[0 : ITEMS])
#elif defined(_OPENMP)
#pragma omp parallel for
#endif
  for (int i = 0; i < ITEMS; i++) field[i] = i == PEAK ? 9.0F : i % SPACING ? 0.0F : 1.0F;
}

static void run_job(sluice_array field) {
  static int hits[HITS], counts[HITS], expanded[TOTAL];
  int64_t kept = 0, total = 0;
  require(sluice_select(context, field, sluice_if(SLUICE_GT, 0.5), SLUICE_NONE,
                        sluice_host(hits, HITS), &kept) == SLUICE_OK &&
              kept == HITS,
          "Select");

  sluice_best peak;
  require(sluice_argmax(context, field, 0, &peak) == SLUICE_OK && peak.index == PEAK, "Argmax");

  for (int i = 0; i < HITS; i++) counts[i] = COPIES;
  require(sluice_repeat(context, sluice_host(hits, HITS), sluice_host(counts, HITS),
                        sluice_host(expanded, TOTAL), SLUICE_NONE, SLUICE_NONE,
                        &total) == SLUICE_OK &&
              total == TOTAL,
          "Repeat");
  for (int i = 0; i < TOTAL; i++) require(expanded[i] == i / COPIES * SPACING, "The job");
}

int main(void) {
  static float field[ITEMS];
  require(sluice_open(&context, NULL) == SLUICE_OK, "Opening");
#ifdef OFFLOAD
#pragma omp target data map(alloc : field)
#endif
  {
    make_field(field);
    run_job(sluice_mapped(field, ITEMS));
  }
  sluice_close(context);
}
