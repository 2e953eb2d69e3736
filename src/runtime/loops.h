// The memory of the loops in sluice/loop.h, and what the global sums take from them.
#pragma once

#include "runtime/call.h"

// Frees what the loops keep, but for those that are open unless the context `closes`.
void release_loops(sluice_context *, bool closes);
int64_t loop_bytes(const sluice_context *);

// Finished sums. They can be added as integers: the last word of each counts the infinities, as
// core/limbs.h does.
typedef struct {
  int64_t words[SLUICE_MOST_SUMS][SLUICE_SUM_WORDS];
} unrounded_sums;

// These are the two halves of sluice_end_sums, within a call that has the context.
sluice_status take_sums(sluice_context *, sluice_handle, sluice_array totals, unrounded_sums *);
sluice_status round_sums(sluice_context *, unrounded_sums *, sluice_array totals);
