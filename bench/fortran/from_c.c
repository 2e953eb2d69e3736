// The C call under sluice_select, to show what the module adds to it.
#include <sluice/sluice.h>

int64_t select_from_c(const double *in, int64_t count, double threshold, double *values,
                      int64_t calls);

// Returns how many items the last call kept, or -1.
int64_t select_from_c(const double *in, int64_t count, double threshold, double *values,
                      int64_t calls) {
  static sluice_context *context;
  if (!context && sluice_open(&context, NULL) != SLUICE_OK) return -1;
  int64_t kept = -1;
  while (calls--)
    if (sluice_select(context, sluice_host(in, count), sluice_if(SLUICE_GT, threshold),
                      sluice_host(values, count), SLUICE_NONE, &kept) != SLUICE_OK)
      return -1;
  return kept;
}
