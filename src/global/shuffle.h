// What migrate and sort share: each rank lists its rows in order of their new ranks, and they cross
// the network once, a message for each column and each pair of ranks that has any.
//
// No array of the caller's changes in place until every rank has all the memory that it needs.
#pragma once

#include "calls/columns.h"
#include "global/arena.h"
#include "global/collective.h"

// How a rank learns who sends to it.
typedef struct {
  int64_t rank, count;
} notice;

typedef struct {
  collective *co;
  call c; // its operands are the columns, and after those any of the call's own
  operand operands[MOST_OPERANDS];
  int columns;
  sluice_place place;  // of the back end
  bool any_on_gpu;     // of the ranks, once they have exchanged their rows
  sluice_status fault; // of the GPU during that, which the others have yet to hear of

  // Rank r gets the rows that `order` lists from cuts[r] up to cuts[r + 1]. Those that stay need
  // not be listed.
  sluice_array order;
  int64_t *cuts, staying;
  sluice_array to[SLUICE_MAX_COLUMNS]; // where this rank's new rows go
  arena outbox, inbox;

  // From find_routes.
  sluice_share share;
  int64_t leaving, arriving, before; // the last are those that come from lower ranks
  notice *targets, *sources;         // in order of rank
  int target_count, source_count;

  void *tables;                       // which hold all that there is for each rank
  int64_t *words;                     // two for each, and one more
  sluice_message *notices, *messages; // those that carry notices, and rows
  char *mirror;                       // the boxes on the host, if the network cannot reach the GPU
} shuffle;

#define SHUFFLE __attribute__((cleanup(end_shuffle))) shuffle
void end_shuffle(shuffle *);

// Lists the columns. The caller may then add to the operands. `use` is that of the outputs.
void begin_shuffle(shuffle *, collective *, int columns, const sluice_array *in,
                   const sluice_array *out, uint16_t use);

// Checks the operands and chooses the back end. `tables`, if not null, takes what else the call
// needs for each rank, from zeros on the host.
sluice_status plan_shuffle(shuffle *, layout *tables, void *work);

// Of the types of the planned columns, which the ranks have to share.
int64_t hash_of_columns(const shuffle *);

static inline sluice_array input_of(const shuffle *s, int c) { return array_at(&s->c, c); }
static inline sluice_array output_of(const shuffle *s, int c) {
  return array_at(&s->c, s->columns + c);
}

// As most programs have with a rank on each core. Its work can be cut into pieces that fit a cache.
static inline bool is_lone_thread(const shuffle *s) {
  return s->place == SLUICE_HOST && size_teams(s->c.context->threads) == 1;
}

// Checks that the outputs have room for this rank's share, and cuts them to it.
sluice_status fit_outputs(shuffle *);

// ---- Scratch ----

// On a GPU this first gives the inputs that are on the host their stand-ins, for upload() to fill.
// What scratch held before is still there unless *is_new.
sluice_status reserve_scratch(shuffle *, layout *, void *work, bool *is_new);

// The same stand-ins for the outputs, once those have been cut.
void take_outputs(shuffle *, arena *);

// Room for so many rows of the first few columns.
arena take_box(const shuffle *, arena *, int columns, int64_t rows);

// Room for the rows that arrive for those columns that have gaps, unless they come by the mirror.
arena take_inbox(const shuffle *, arena *, int64_t rows);

// Brings such a box within the host's reach, until the next time or the exchange.
sluice_status fetch_box(shuffle *, arena *box, int columns, int64_t rows);

// Copies an array from the back end to the host.
sluice_status fetch_array(shuffle *, sluice_array from, sluice_array to);

// ---- The steps, in their order. Those that take this rank's status share it with all. ----

// Tells each rank its share, and who sends it how many rows.
sluice_status find_routes(shuffle *, sluice_status own);

// Once all ranks have their memory, runs a job that fills the outbox and needs no more, and sends
// that. The job also moves the rows that stay, since the others then arrive in `to`.
sluice_status exchange_rows(shuffle *, sluice_status own, submitter *pack, const void *work);

// For that job: gathers the rows that leave into the outbox, and if it `keeps` those that stay into
// `to`. The order is made of `runs` that each mostly rise, from starts[i] up to starts[i + 1].
void pack_rows(backend *, const shuffle *, const int64_t *starts, int64_t runs, bool keeps,
               result *);

// Delivers the outputs. Only a GPU may have failed since the ranks last agreed.
sluice_status finish_shuffle(shuffle *, sluice_status own);

// Gives the caller the share, and what is needed, if the status allows. Returns that status.
sluice_status report_share(const shuffle *, sluice_status, sluice_share *);
