#include "global/collective.h"

#include <stdio.h>

sluice_status begin_collective(collective *co, sluice_context *context, sluice_group group,
                               const char *name) {
  bool has_context = enter(context, name) == SLUICE_OK;
  *co = (collective){.c = {.context = has_context ? context : &co->nobody, .name = name},
                     .group = group};
  begin_report(co->c.context, name);
  if (!has_context) {
    co->excuse = fail(&co->nobody, SLUICE_BAD_ARGUMENT,
                      "the context is null or in use; open one for this thread");
  } else {
    if (context->logs) co->c.started = microseconds_now();
    settle(context);
    sluice_status earlier = context->queue.first_failed.error.status;
    if (context->queue.is_open && earlier)
      co->excuse = fail(context, earlier,
                        "a deferred call has failed before this one; sluice_wait says why");
  }
  if (group.combine && group.rank >= 0 && group.rank < group.size) return SLUICE_OK;
  return fail(co->c.context, SLUICE_BAD_ARGUMENT,
              "`group` has no ranks; make it with sluice_mpi, from an intracommunicator, while MPI "
              "is running");
}

void end_collective(collective *co) {
  sluice_context *context = co->c.context;
  if (context == &co->nobody) return;
  if (co->c.started > 0) log_call(&co->c, context->last.error.status);
  queue *q = &context->queue;
  q->calls += q->is_open;
  if (q->is_open && context->last.error.status) note_failure(context, q->calls);
  leave(context);
}

void learn_counts(collective *co, sluice_array *const *arrays) {
  for (; *arrays && !co->excuse; arrays++) {
    operand o = {.name = "", .given = **arrays, .array = **arrays};
    if (o.array.pending && resolve_first(&co->c, &o) == SLUICE_OK) **arrays = o.array;
  }
}

sluice_status end_plan(collective *co, sluice_status status) {
  co->c.context->only_plans = false;
  co->c.context->call_name = co->c.name;
  return status;
}

sluice_status check_holds_position(collective *co, const char *name, sluice_array indices,
                                   int64_t highest) {
  operand o = {.name = name, .array = indices};
  return check_holds_index(&(call){co->c.context, .operands = &o}, 0, highest);
}

// ---- Words ----

static sluice_status check_network(collective *co, const char *step, int error) {
  if (!error) return SLUICE_OK;
  begin_report(co->c.context, co->c.name);
  return fail(co->c.context, SLUICE_NO_NETWORK,
              "%s failed with code %d; check that every rank is alive", step, error);
}

sluice_status combine(collective *co, sluice_collective how, int64_t *words, int64_t count) {
  enum { MOST_AT_ONCE = 1 << 24 };
  for (int64_t done = 0; done < count; done += MOST_AT_ONCE)
    TRY(check_network(co, "a collective",
                      co->group.combine(co->group.handle, how, words + done,
                                        (int)min64(count - done, MOST_AT_ONCE))));
  return SLUICE_OK;
}

sluice_status combine_or_fail(collective *co, sluice_status own, sluice_collective how,
                              int64_t *words, int64_t count) {
  words[count] = own != SLUICE_OK;
  TRY(combine(co, how, words, count + 1));
  return words[count] ? agree_on_items(co, own, NULL, 0) : SLUICE_OK;
}

sluice_status exchange(collective *co, sluice_message *sends, int send_count,
                       sluice_message *receives, int receive_count) {
  return check_network(
      co, "an exchange",
      co->group.exchange(co->group.handle, sends, send_count, receives, receive_count));
}

// In pieces of 32 bits, which no number of ranks can overflow.
sluice_status add_up(collective *co, sluice_collective how, int128 *sum) {
  int64_t pieces[] = {(uint32_t)*sum, (uint32_t)(*sum >> 32), (int64_t)(*sum >> 64)};
  TRY(combine(co, how, pieces, COUNT_OF(pieces)));
  const int128 unit = (int128)1 << 32;
  *sum = (pieces[2] * unit + pieces[1]) * unit + pieces[0];
  return SLUICE_OK;
}

sluice_status count_items_before(collective *co, int rank, int64_t *count) {
  *count = co->group.rank < rank ? co->items : 0;
  return combine(co, SLUICE_SUM_OF_ALL, count, 1);
}

sluice_status find_first_item(collective *co, int64_t *first) {
  *first = co->items;
  return combine(co, SLUICE_SUM_OF_EARLIER, first, 1);
}

typedef struct {
  int64_t position;
  char cause[MESSAGE_BYTES];
  sluice_status status;
} complaint;

// Each word has four of the bytes below the rank's precedence, so one maximum carries them all.
sluice_status hear_first(collective *co, bool has_some, void *bytes, size_t size, int *speaker) {
  uint32_t pieces[sizeof(complaint) / 4];
  int64_t words[COUNT_OF(pieces)] = {0}, count = (int64_t)size / 4;
  memcpy(pieces, bytes, size);
  for (int i = 0; has_some && i < count; i++)
    words[i] = (int64_t)(co->group.size - co->group.rank) << 32 | pieces[i];
  TRY(combine(co, SLUICE_MAX_OF_ALL, words, count));
  for (int i = 0; i < count; i++) pieces[i] = (uint32_t)words[i];
  *speaker = words[0] ? co->group.size - (int)(words[0] >> 32) : -1;
  if (words[0]) memcpy(bytes, pieces, size);
  return SLUICE_OK;
}

// ---- Failures ----

// Too little room still leaves results, so any other failure outranks it.
static int gravity_of(sluice_status status) {
  return status == SLUICE_OK ? 0 : status == SLUICE_TOO_SMALL ? 1 : 2;
}

static sluice_status share_failure(collective *co, bool is_gravest) {
  sluice_context *context = co->c.context;
  complaint first = {.position = context->last.error.position,
                     .status = context->last.error.status};
  snprintf(first.cause, sizeof first.cause, "%s", cause_of(context));
  TRY(hear_first(co, is_gravest, &first, sizeof first, &co->culprit));
  context->last.error.position = first.position;
  if (first.status != SLUICE_TOO_SMALL) context->last.error.needed = 0;
  return fail(context, first.status, "on rank %d, %s", co->culprit, first.cause);
}

sluice_status poll_ranks(collective *co, sluice_status own, int64_t *highest, int count) {
  int64_t words[1 + MOST_AGREED] = {gravity_of(own)};
  for (int i = 0; i < count; i++) words[1 + i] = highest[i];
  TRY(combine(co, SLUICE_MAX_OF_ALL, words, 1 + count));
  for (int i = 0; i < count; i++) highest[i] = words[1 + i];
  co->c.context->call_name = co->c.name;
  return words[0] ? share_failure(co, gravity_of(own) == words[0]) : SLUICE_OK;
}

// ---- Opening ----

static int64_t hash_of(const char *name) {
  uint32_t hash = 0;
  while (*name) hash = hash * 31 + (uint8_t)*name++;
  return hash;
}

sluice_status match_calls(collective *co, sluice_status own, int64_t items, terms t) {
  // A word is the same on all ranks if its maximum and its complement's are complements.
  enum { TERMS = COUNT_OF(t.common) + 1 };
  enum { ITEMS = 2 * TERMS, LAST_RANK, IN_PLACE };
  int64_t words[] = {
      [ITEMS] = items, [LAST_RANK] = items ? co->group.rank : -1, [IN_PLACE] = t.in_place};
  for (int i = 0; i < TERMS; i++) {
    words[i] = i ? t.common[i - 1] : hash_of(co->c.name);
    words[TERMS + i] = ~words[i];
  }
  TRY(agree(co, own, words, COUNT_OF(words)));
  co->items = items;
  co->most_items = words[ITEMS];
  co->last_rank = (int)words[LAST_RANK];
  co->any_in_place = words[IN_PLACE];
  for (int i = 0; i < TERMS; i++)
    if (words[i] != ~words[TERMS + i])
      return fail(co->c.context, SLUICE_BAD_ARGUMENT,
                  "the ranks differ in %s; make the same call on every rank",
                  i ? "its types, options, k, or number of bins or columns"
                    : "which call they make");
  return SLUICE_OK;
}
