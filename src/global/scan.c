// The global scan: each rank sums its items, and then scans on from the sum of the earlier ranks'.
#include "calls/scan.h"
#include "core/overlap.h"
#include "global/sums.h"

// A rank's last sum is reported by the next, or as the total.
static bool last_sum_fits(const collective *co, const scan_job *job, int128 sum,
                          const int128 *total) {
  if (co->items == 0) return true;
  if (co->group.rank < co->last_rank) return fits(job->start + sum, job->out.type);
  return !total || fits(*total, total_type(job->out.type));
}

sluice_status sluice_global_scan(sluice_context *context, sluice_group group, sluice_array in,
                                 sluice_scan_kind kind, sluice_array out, sluice_number *total) {
  COLLECTIVE co;
  TRY(begin_collective(&co, context, group, __func__));
  LEARN_COUNTS(&co, &in, &out);
  sluice_status own = PLAN(&co, sluice_scan(context, in, kind, out, NULL));
  if (own == SLUICE_OK && !is_integer(in.type))
    own = fail(context, SLUICE_BAD_ARGUMENT,
               "the sums of floats would depend on how the ranks divide them; scan integers");
  int128 sum = 0;
  if (own == SLUICE_OK) own = sum_own_integers(&co, in, &sum);
  int base = kind == SLUICE_OFFSETS ? out.base : 0;
  TRY(match_calls(&co, own, in.count, (terms){.common = {out.type, kind, base, !total}}));
  int128 before = sum, all = sum;
  TRY(add_up(&co, SLUICE_SUM_OF_EARLIER, &before));
  if (total) TRY(add_up(&co, SLUICE_SUM_OF_ALL, &all));

  // If the start does not fit, an earlier rank says so.
  scan_job job = {.in = in, .out = out, .kind = kind, .start = base + before};
  uint64_t last_item = 0;
  bool runs = fits(job.start, out.type);
  if (runs) own = scan_onward(context, __func__, job, NULL, &last_item);
  bool has_sums = runs && own == SLUICE_OK;
  if (has_sums && !last_sum_fits(&co, &job, sum, total ? &all : NULL))
    own = fail_on_sum(&co.c, "item", in.count - 1 + in.base, out.type);

  sluice_status status = agree_on_items(&co, own, NULL, 0);
  if (status == SLUICE_OK && total) *total = number_from_bits(total_type(out.type), (uint64_t)all);
  if (status == SLUICE_TOO_SMALL) context->last.error.needed = in.count + (kind == SLUICE_OFFSETS);
  if (status != SLUICE_OK && has_sums) {
    locate_again(context, &job.in);
    locate_again(context, &job.out);
    if (is_in_place(&job.in, &job.out)) undo_scan(context, &job, last_item);
  }
  return status;
}
