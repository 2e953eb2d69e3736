// How the ranks of a global call keep in step. A rank never leaves on a failure of its own: it
// takes its status to the next agree(), which gives all ranks the same one.
#pragma once

#include "runtime/call.h"

#include <sluice/global.h>

typedef struct {
  call c;
  sluice_group group;
  int64_t items;      // this rank's
  int64_t most_items; // on any rank
  int last_rank;      // that has items, or -1
  bool any_in_place;
  int culprit;           // the rank whose failure was agreed on
  sluice_status excuse;  // why this rank cannot even plan its part
  sluice_context nobody; // takes the report if the caller's context is null or in use
} collective;

#define COLLECTIVE __attribute__((cleanup(end_collective))) collective
void end_collective(collective *);

// Fails at once only if the group is no group. It first finishes any deferred calls.
sluice_status begin_collective(collective *, sluice_context *, sluice_group, const char *name);

// Gives those of some arrays that come from sluice_first their counts. The plan refuses any other.
#define LEARN_COUNTS(co, ...) learn_counts(co, (sluice_array *[]){__VA_ARGS__, NULL})
void learn_counts(collective *, sluice_array *const *arrays);

// The status of a call of sluice.h that is only planned: checked, placed and given its scratch.
#define PLAN(co, local_call)                                                                       \
  ((co)->excuse ? (co)->excuse : ((co)->c.context->only_plans = true, end_plan(co, local_call)))
sluice_status end_plan(collective *, sluice_status);

// Refuses indices that are too narrow for a position in the whole array.
sluice_status check_holds_position(collective *, const char *name, sluice_array indices,
                                   int64_t highest);

// The first step of every call, so that ranks which make different ones still hear of it.
typedef struct {
  int64_t common[4]; // what the ranks must not differ in
  bool in_place;
} terms;
sluice_status match_calls(collective *, sluice_status own, int64_t items, terms);

// Also replaces each of at most MOST_AGREED words with its maximum.
enum { MOST_AGREED = 13 };
sluice_status poll_ranks(collective *, sluice_status own, int64_t *highest, int count);

// Spelt out so that a static analyser sees that a rank does not go on after its own failure.
static inline sluice_status agree(collective *co, sluice_status own, int64_t *highest, int count) {
  TRY(poll_ranks(co, own, highest, count));
  return own;
}

// Tells all ranks how many items lie before one of them.
sluice_status count_items_before(collective *, int rank, int64_t *count);

// agree(), where a failure names one of the rank's items, which it then counts in the whole array.
static inline sluice_status agree_on_items(collective *co, sluice_status own, int64_t *highest,
                                           int count) {
  sluice_status status = agree(co, own, highest, count);
  int64_t *position = &co->c.context->last.error.position, before;
  if (status == SLUICE_OK || *position < 0) return status;
  TRY(count_items_before(co, co->culprit, &before));
  *position += before;
  return status;
}

// Tells each rank how many lie before itself. Some MPIs pass that from rank to rank.
sluice_status find_first_item(collective *, int64_t *first);

sluice_status combine(collective *, sluice_collective, int64_t *words, int64_t count);

// The same for a sum or maximum over all, unless a rank has failed, which all then agree on. That
// saves an agree(), for one more word after the `count`.
sluice_status combine_or_fail(collective *, sluice_status own, sluice_collective, int64_t *words,
                              int64_t count);

sluice_status add_up(collective *, sluice_collective, int128 *sum);

sluice_status exchange(collective *, sluice_message *sends, int send_count,
                       sluice_message *receives, int receive_count);

// Gives all ranks the bytes of the first that has some, and its number, or -1.
sluice_status hear_first(collective *, bool has_some, void *bytes, size_t size, int *speaker);
