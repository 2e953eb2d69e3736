// The sums of a user's loop over all ranks, whose digits are added before anything is rounded.

// First, since its parameters would shadow the library's types.
#include <sluice/loop.h>

#include "global/collective.h"
#include "runtime/loops.h"

sluice_status sluice_global_end_sums(sluice_context *context, sluice_group group, sluice_sums sums,
                                     sluice_array totals) {
  COLLECTIVE co;
  TRY(begin_collective(&co, context, group, __func__));
  unrounded_sums taken;
  sluice_status own = co.excuse ? co.excuse : take_sums(context, sums, totals, &taken);
  TRY(match_calls(&co, own, 0, (terms){.common = {totals.type, totals.count}}));
  TRY(combine(&co, SLUICE_SUM_OF_ALL, (int64_t *)taken.words, totals.count * SLUICE_SUM_WORDS));
  return round_sums(context, &taken, totals);
}
