// How the ranks of a global call keep in step. A rank never leaves on a failure of its own: it
// takes its status to the next agree(), which gives all ranks the same one.
#pragma once

#include "call.h"

#include <sluice/global.h>

typedef struct {
  call c;
  sluice_group group;
  sluice_share items;    // of the input
  sluice_context nobody; // takes the report if the caller's context is null
} meeting;

#define MEETING __attribute__((cleanup(end_meeting))) meeting
static inline void end_meeting(const meeting *m) { end_call(&m->c); }

// Fails at once only if the group is no group.
sluice_status call_meeting(meeting *, sluice_context *, sluice_group, const char *name);

// The status of a call of sluice.h that stops before it reads an item, once its arguments are
// checked and there is room to stage them.
#define REHEARSE(m, local_call) ((m)->c.context->rehearses = true, end_rehearsal(m, local_call))
sluice_status end_rehearsal(meeting *, sluice_status);

// The first steps of every call, so that ranks which make different ones still meet. The terms are
// what they have to have in common. `positions`, if not null, has to hold those of the rank's
// items.
typedef struct {
  int64_t words[4];
} terms;
sluice_status open_meeting(meeting *, sluice_status own, int64_t items, terms,
                           const operand *positions);

// Also replaces each of at most MOST_AGREED words with its maximum. A failure's position has to be
// global by now.
enum { MOST_AGREED = 12 };
sluice_status agree(meeting *, sluice_status own, int64_t *highest, int count);

// Makes the position of this rank's failure, if it has one, count in the whole array.
sluice_status at_global_position(meeting *, sluice_status own);

sluice_status combine(meeting *, sluice_collective, int64_t *words, int64_t count);
sluice_status add_up(meeting *, sluice_collective, int128 *sum);

// Gives all ranks the bytes of the first that has some, and its number, or -1.
sluice_status hear_first(meeting *, bool has_some, void *bytes, size_t size, int *speaker);
