// A user's MPI program: the job of job.c, on a field of which each rank holds a part.
#include <sluice/mpi.h>
#include <stdio.h>

enum { ITEMS = 100000, SPACING = 1000, HITS = ITEMS / SPACING, COPIES = 2, TOTAL = HITS * COPIES };

static bool job_is_right(sluice_context *context, sluice_group ranks) {
  static float field[ITEMS];
  static int hits[HITS], counts[HITS], expanded[TOTAL];
  for (int i = 0; i < ITEMS; i += SPACING) field[i] = (float)(ranks.rank + 1);
  for (int i = 0; i < HITS; i++) counts[i] = COPIES;

  sluice_best peak;
  sluice_share share;
  if (sluice_global_select(context, ranks, sluice_host(field, ITEMS), sluice_if(SLUICE_GT, 0),
                           SLUICE_NONE, sluice_host(hits, HITS), NULL) ||
      sluice_global_argmax(context, ranks, sluice_host(field, ITEMS), 0, &peak) ||
      sluice_global_repeat(context, ranks, sluice_host(hits, HITS), sluice_host(counts, HITS),
                           sluice_host(expanded, TOTAL), SLUICE_NONE, SLUICE_NONE, &share))
    return false;
  for (int i = 0; i < TOTAL; i++)
    if (expanded[i] != (share.first + i) / COPIES * SPACING) return false;
  return ranks.size > 1 && peak.index == (ranks.size - 1) * ITEMS &&
         share.total == ranks.size * TOTAL;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  sluice_context *context;
  if (sluice_open(&context, NULL) || !job_is_right(context, sluice_mpi(MPI_COMM_WORLD))) {
    fprintf(stderr, "The job failed. %s\n", sluice_last_error(context).message);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  sluice_close(context);
  MPI_Finalize();
}
