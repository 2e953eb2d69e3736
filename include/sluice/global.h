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

enum { SLUICE_ANY_RANK = -1 };

typedef struct {
  int rank;  // the other one, which in a receive may be SLUICE_ANY_RANK
  int bytes; // from 1 to 2^30, and the same on both sides
  void *data;
  intptr_t request; // for `exchange` to use as it likes, so that it needs no memory of its own
} sluice_message;

// The ranks, and how they reach each other. sluice_mpi() in sluice/mpi.h makes one.
typedef struct {
  int rank, size;
  // Replaces each word with its combination over the ranks. Returns 0 on success.
  int (*combine)(intptr_t handle, sluice_collective how, int64_t *words, int count);
  intptr_t handle;
  // Sends and receives all these, and returns 0 once they have ended. Those from one rank to
  // another match in their order. Every rank calls it, if only with none. Only migrate and sort
  // need it.
  int (*exchange)(intptr_t handle, sluice_message *sends, int send_count, sluice_message *receives,
                  int receive_count);
  bool takes_device_memory; // messages may be on the GPU as well as on the host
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

// These two move items between the ranks. Each out[c] may start at in[c], with a count of its own.
// *share, if not null, is set also when the status is SLUICE_TOO_SMALL, and no item has then moved.
// Only if the network or a GPU fails can arrays in place lose items.

// Sends item i of each column to rank destinations[i], which counts from 0 whatever its base, or
// drops it for -1. A rank gets its items in the order that they had in the whole array.
// `destinations` may be one of the columns, or a field of one.
SLUICE_CALL sluice_status sluice_global_migrate(sluice_context *context, sluice_group group,
                                                sluice_array destinations, int columns,
                                                const sluice_array *in, const sluice_array *out,
                                                sluice_share *share);

// sluice_sort_columns of the whole table. Each rank gets as many items as it has `wanted`, in order
// of rank. If all pass SLUICE_EVEN_SHARE, rank r's begin at floor(r * total / size).
enum { SLUICE_EVEN_SHARE = -1 };
SLUICE_CALL sluice_status sluice_global_sort(sluice_context *context, sluice_group group, int keys,
                                             int columns, const sluice_array *in,
                                             const sluice_direction *directions, int64_t wanted,
                                             const sluice_array *out, sluice_share *share);

#ifdef __cplusplus
}
#endif

#endif
