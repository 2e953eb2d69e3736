// Calls on one array that is spread over the ranks of a group. Each rank passes its own part, which
// may be empty, and the parts follow each other in order of rank. Results have the same bits
// however the array is divided, and are those of the calls in sluice.h on the whole.
//
// Every rank makes the same calls in the same order, with the same types and options. Unless the
// network fails, all return the same status. After a failure each has the position, counted in the
// whole array, and the message of the first rank that failed. With SLUICE_TOO_SMALL, `needed` is
// each rank's own.
#ifndef SLUICE_GLOBAL_H
#define SLUICE_GLOBAL_H

#include "sluice.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  SLUICE_SUM_OF_ALL,
  SLUICE_MAX_OF_ALL,
  SLUICE_SUM_OF_EARLIER, // over the lower ranks, so 0 on the first
} sluice_collective;

// The ranks, and how they reach each other. sluice_mpi() in sluice/mpi.h makes one.
typedef struct {
  int rank, size;
  // Replaces each word with its combination over the ranks. Returns 0 on success.
  int (*combine)(intptr_t handle, sluice_collective how, int64_t *words, int count);
  intptr_t handle;
} sluice_group;

// A rank's part of a result that stays spread over the ranks.
typedef struct {
  int64_t count; // on this rank
  int64_t first; // on the ranks before it
  int64_t total;
} sluice_share;

// Each rank gets the results of its own items. `indices` and `sources` count in the whole array.
// *share, if not null, is set also when the status is SLUICE_TOO_SMALL.
SLUICE_CALL sluice_status sluice_global_select(sluice_context *context, sluice_group group,
                                               sluice_array in, sluice_test test,
                                               sluice_array values, sluice_array indices,
                                               sluice_share *share);
SLUICE_CALL sluice_status sluice_global_repeat(sluice_context *context, sluice_group group,
                                               sluice_array in, sluice_array counts,
                                               sluice_array values, sluice_array sources,
                                               sluice_array ranks, sluice_share *share);

// Of integers. Each rank gets the sums at its own items, and with SLUICE_OFFSETS the one after.
SLUICE_CALL sluice_status sluice_global_scan(sluice_context *context, sluice_group group,
                                             sluice_array in, sluice_scan_kind kind,
                                             sluice_array out, sluice_number *total);

// Every rank gets the whole result of these.
SLUICE_CALL sluice_status sluice_global_sum(sluice_context *context, sluice_group group,
                                            sluice_array in, sluice_number *total);
SLUICE_CALL sluice_status sluice_global_argmax(sluice_context *context, sluice_group group,
                                               sluice_array in, unsigned ranking,
                                               sluice_best *best);
SLUICE_CALL sluice_status sluice_global_argmin(sluice_context *context, sluice_group group,
                                               sluice_array in, unsigned ranking,
                                               sluice_best *best);
SLUICE_CALL sluice_status sluice_global_top_k(sluice_context *context, sluice_group group,
                                              sluice_array in, int64_t k, unsigned ranking,
                                              sluice_array values, sluice_array indices,
                                              int64_t *found);
SLUICE_CALL sluice_status sluice_global_bottom_k(sluice_context *context, sluice_group group,
                                                 sluice_array in, int64_t k, unsigned ranking,
                                                 sluice_array values, sluice_array indices,
                                                 int64_t *found);

// Every rank holds all the bins, and gets the updates of all ranks, as SLUICE_REPRODUCIBLE.
SLUICE_CALL sluice_status sluice_global_scatter_add(sluice_context *context, sluice_group group,
                                                    sluice_array values, sluice_array indices,
                                                    sluice_array bins);

#ifdef __cplusplus
}
#endif

#endif
