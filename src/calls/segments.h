// What the calls that take segments share.
#pragma once

#include "runtime/call.h"

#define OFFSETS_OPERAND(use) OPERAND("offsets", offsets, INDICES, READ | OPTIONAL | EVERY | (use))

// The segments of operand `in`: by the operand `offsets`, or if that is SLUICE_NONE by the rows
// that the caller gave `in`.
segmentation segments_of(const call *, int in, int offsets);

// Refuses items that have no segments.
sluice_status check_segments(call *, int in, int offsets);

// The same for a call that orders the items of each. It also refuses more than MOST_ORDERED items
// or segments, on the host too, so that a laptop shows what a GPU would.
sluice_status check_segments_to_order(call *, int in, int offsets);

// Reports the first of the offsets that steps down or leaves that many items, or succeeds.
sluice_status fail_on_offset(call *, const sluice_array *offsets, int64_t items);

// The number of segments shapes a GPU's launches, so such a call has to end on the host.
static inline bool is_number_pending(const call *c, const segmentation *segments) {
  return segments->offsets.pending || (segments->length && c->is_pending);
}

// Explains the failure of a job that has a segmentation. A call that ends on the host may have had
// no job, so its offsets are checked here.
sluice_status report_offsets(call *, int in, int offsets);

// ---- Reductions ----

static inline item_kind kind_of_results(sluice_reduction reduction) {
  return reduction == SLUICE_ARGMIN || reduction == SLUICE_ARGMAX ? INDICES : NUMBERS;
}

// Checks both choices, and that operand `out`, if it is wanted, can take the results for `in`.
sluice_status check_reduction(call *, int in, int out, sluice_reduction, unsigned ranking);

// A job that lacks only its segments and its `empty`.
segments_job reduction_job(sluice_array in, sluice_array out, sluice_reduction, unsigned ranking);
