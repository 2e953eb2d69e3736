#include "host/team.h"
#include "host/processor.h"
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

static void release(backend *host, allocation *held) {
  free(held->memory);
  host->scratch_bytes -= held->bytes;
  *held = (allocation){0};
}

void release_scratch(backend *host) {
  release(host, &((host_state *)host)->scratch);
  release(host, &((host_state *)host)->outer_scratch);
  release(host, &((host_state *)host)->front_scratch);
}

static void *reserve(backend *host, allocation *held, int64_t bytes) {
  if (bytes <= held->bytes) return held->memory;
  release(host, held);
  bytes = round_up(bytes, LINE_BYTES);
  held->memory = aligned_alloc(LINE_BYTES, (size_t)bytes);
  if (held->memory) held->bytes = bytes;
  host->scratch_bytes += held->bytes;
  return held->memory;
}

void *reserve_scratch(backend *host, int64_t bytes) {
  return reserve(host, &((host_state *)host)->scratch, bytes);
}

void *reserve_outer_scratch(backend *host, int64_t bytes) {
  return reserve(host, &((host_state *)host)->outer_scratch, bytes);
}

void *reserve_front_scratch(backend *host, int64_t bytes) {
  return reserve(host, &((host_state *)host)->front_scratch, bytes);
}

// Has a line to itself, since every thread writes it.
typedef struct {
  alignas(LINE_BYTES) _Atomic int64_t next;
} ticket_counter;

static chunk claim_chunk(const split *parts, ticket_counter *tickets) {
  return chunk_at(parts, atomic_fetch_add_explicit(&tickets->next, 1, memory_order_relaxed));
}

typedef struct {
  ticket_counter tickets;
  const split *parts;
  split batches;
  chunk_visitor *visit;
  void *work;
} tour;

static void visit_batches(void *state, int member) {
  (void)member;
  tour *t = state;
  float_mode saved = enter_default_float_mode();
  for (chunk own; (own = claim_chunk(&t->batches, &t->tickets)).count;)
    for (int64_t i = 0; i < own.count; i++) t->visit(t->work, chunk_at(t->parts, own.first + i));
  restore_float_mode(saved);
}

// Claims chunks in batches where there are plenty, since each jump restarts the prefetching.
void visit_in_parallel(const split *parts, chunk_visitor *visit, void *work) {
  int64_t batch = parts->chunk_count / parts->threads / BATCHES_PER_THREAD;
  split batches = split_work(parts->chunk_count, max64(1, batch), parts->threads);
  run_team(parts->threads, visit_batches,
           &(tour){.parts = parts, .batches = batches, .visit = visit, .work = work});
}

// A lone thread opens no region, so OpenMP would give its number in the caller's team.
int own_thread(const split *parts) { return parts->threads > 1 ? team_member() : 0; }

// Where a chunk's summary is published. Several threads may do so at once, with the same words.
typedef struct {
  alignas(LINE_BYTES) _Atomic uint64_t words[SUMMARY_WORDS];
  atomic_bool ready;
} mailbox;

typedef struct {
  ticket_counter tickets;
  const split *parts;
  const relay_plan *plan;
  void *work;
  mailbox *mailboxes; // and after them each member's notes
  uint64_t carry_in, carry_out;
} relay;

static summary summarize_and_publish(const relay *race, chunk part, void *notes) {
  summary result = race->plan->summarize(race->work, part, notes);
  mailbox *box = &race->mailboxes[part.index];
  for (int i = 0; i < SUMMARY_WORDS; i++)
    atomic_store_explicit(&box->words[i], result.words[i], memory_order_relaxed);
  atomic_store_explicit(&box->ready, true, memory_order_release);
  return result;
}

static summary read_mailbox(mailbox *box) {
  summary result;
  for (int i = 0; i < SUMMARY_WORDS; i++)
    result.words[i] = atomic_load_explicit(&box->words[i], memory_order_relaxed);
  return result;
}

// A descheduled owner must not hold up the team: do its reading for it, or else free a core for it.
static summary await_summary(const relay *race, int64_t index) {
  mailbox *box = &race->mailboxes[index];
  int polls = 0;
  while (!atomic_load_explicit(&box->ready, memory_order_acquire)) {
    if (polls < PATIENCE_POLLS) {
      polls++;
      pause_polling();
    } else if (race->plan->in_place) {
      nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    } else {
      return summarize_and_publish(race, chunk_at(race->parts, index), NULL);
    }
  }
  return read_mailbox(box);
}

summary relayed_summary(const backend *host, int64_t index) {
  mailbox *mailboxes = ((const host_state *)host)->scratch.memory;
  return read_mailbox(&mailboxes[index]);
}

// Each thread folds every summary itself, left to right. So it never waits for another's carry,
// only for another's reading, and float carries round the same way on all threads.
static void run_leg(void *state, int member) {
  relay *race = state;
  const relay_plan *plan = race->plan;
  char *notes = (char *)&race->mailboxes[race->parts->chunk_count] +
                member * round_up(plan->notes_bytes, LINE_BYTES);
  float_mode saved = enter_default_float_mode();
  uint64_t carry = race->carry_in;
  int64_t folded = 0;
  chunk part = claim_chunk(race->parts, &race->tickets);
  while (part.count) {
    summary own = summarize_and_publish(race, part, notes);
    for (; folded < part.index; folded++) {
      summary earlier = await_summary(race, folded);
      carry = plan->extend(race->work, carry, &earlier);
    }
    // Claimed only after the wait, or waits would chain.
    chunk next = claim_chunk(race->parts, &race->tickets);
    plan->finish(race->work, part, carry, notes, next);
    carry = plan->extend(race->work, carry, &own);
    if (++folded == race->parts->chunk_count) race->carry_out = carry;
    part = next;
  }
  restore_float_mode(saved);
}

sluice_status relay_chunks(backend *host, const split *parts, const relay_plan *plan, void *work,
                           uint64_t *carry) {
  int64_t mailbox_bytes = parts->chunk_count * (int64_t)sizeof(mailbox);
  int64_t notes_bytes = round_up(plan->notes_bytes, LINE_BYTES);
  mailbox *mailboxes = reserve_scratch(host, mailbox_bytes + parts->threads * notes_bytes);
  if (!mailboxes) return SLUICE_NO_MEMORY;
  for (int64_t i = 0; i < parts->chunk_count; i++) atomic_init(&mailboxes[i].ready, false);

  relay race = {
      .parts = parts, .plan = plan, .work = work, .mailboxes = mailboxes, .carry_in = *carry};
  run_team(parts->threads, run_leg, &race);
  *carry = race.carry_out;
  return SLUICE_OK;
}

uint64_t add_first_word(const void *work, uint64_t carry, const summary *next) {
  (void)work;
  return carry + next->words[0];
}
