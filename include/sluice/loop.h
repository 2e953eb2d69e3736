// Loops over items in your own region, whose results do not depend on who runs which item: an
// append that keeps the items' order, and exact sums. One source runs within `target teams` on a
// GPU, and on host threads.
//
//   sluice_list list;
//   sluice_begin_list(context, n, &list);
//   #pragma omp target teams SLUICE_TEAMS(context, n) is_device_ptr(x, out)
//   #pragma omp parallel
//   SLUICE_APPEND_IF(list, i, n, x[i] > 0, slot, capacity) out[slot] = i;
//   sluice_end_list(context, list, &length);
//
// A loop takes the place of `distribute` and `for`: every thread of every team comes to it once,
// with the same arguments, and it shares out the items. Each list or set of sums takes one loop.
#ifndef SLUICE_LOOP_H
#define SLUICE_LOOP_H

#include <sluice/global.h>
#include <sluice/loop_append.h>
#include <sluice/loop_sum.h>

#ifdef __cplusplus
extern "C" {
#endif

// The clauses of `target teams` that suit a loop over so many items. Any teams give the same
// results, but the device has to be the context's.
#define SLUICE_TEAMS(context, items)                                                               \
  device(sluice_device_number(context)) num_teams(sluice_teams(context, items))                    \
      thread_limit(SLUICE_LOOP_THREADS)

SLUICE_API int sluice_teams(sluice_context *context, int64_t items);

// ---- An ordered append ----

// Handles are integers, so that a region takes them with no clause and no copy to the device.
typedef sluice_handle sluice_list;

// For a loop over at most so many items.
SLUICE_CALL sluice_status sluice_begin_list(sluice_context *context, int64_t items,
                                            sluice_list *list);

// Evaluates `test` once for each `i` from 0 up to `items`. The items that pass get the slots from 0
// on, in order, and the statement that follows runs for each whose `slot` is below `capacity`. The
// loop declares `i` and `slot`, as int64_t.
#define SLUICE_APPEND_IF(list, i, items, test, slot, capacity)                                     \
  SLUICE_EACH_MARKED_ITEM(list, i, items, test, slot, capacity)

// The same for items that each have a `count` of outputs, from 0 to INT32_MAX. The statement runs
// for every item, with its sluice_slots, which are cut short at `capacity`.
#define SLUICE_APPEND(list, i, items, count, slots, capacity)                                      \
  SLUICE_EACH_COUNTED_ITEM(list, i, items, count, slots, capacity)

// Follows the region. *length gets the count of all outputs, also if that is above the capacity,
// which is SLUICE_TOO_SMALL.
SLUICE_CALL sluice_status sluice_end_list(sluice_context *context, sluice_list list,
                                          int64_t *length);

// ---- Exact sums ----

typedef sluice_handle sluice_sums;

SLUICE_CALL sluice_status sluice_begin_sums(sluice_context *context, sluice_sums *sums);

// Runs the statement that follows for each `i` from 0 up to `items`. The loop declares `i`, and an
// array of `count` adders: a constant from 1 to SLUICE_MOST_SUMS.
#define SLUICE_SUM_OVER(sums, i, items, adders, count)                                             \
  SLUICE_EACH_ADDED_ITEM(sums, i, items, adders, count)

// An item may add any number of values to each sum.
SLUICE_INLINE void sluice_add(sluice_adder *adder, double value) { sluice_take(adder, value); }

// Follows the region. `totals` has a double or a float for each sum, which gets the bits that
// sluice_sum would give for that sum's values.
SLUICE_CALL sluice_status sluice_end_sums(sluice_context *context, sluice_sums sums,
                                          sluice_array totals);

// The same for the values of all ranks, as a call of global.h. Nothing is rounded before the end.
SLUICE_CALL sluice_status sluice_global_end_sums(sluice_context *context, sluice_group group,
                                                 sluice_sums sums, sluice_array totals);

#ifdef __cplusplus
}
#endif

#endif
