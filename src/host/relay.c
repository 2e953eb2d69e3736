#include "host/relay.h"
#include "host/processor.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <time.h>

// Where a chunk's summary is published. Several threads may do so at once, with the same words.
typedef struct {
  alignas(LINE_BYTES) _Atomic uint64_t words[SUMMARY_WORDS];
  atomic_bool claimed, ready;
} mailbox;

typedef struct {
  split parts;
  relay_plan plan;
  void *work;
  mailbox *mailboxes; // and after them two sets of notes for each member
  uint64_t carry_in, *carry_out;
} relay;

// One thread's part in a relay.
typedef struct {
  const relay *race;
  char *notes, *spare_notes;
  uint64_t carry; // out of the chunks that it has folded
  int64_t folded;
  int stride; // between its chunks: threads take turns until one is missed, and then any chunk
  int grace_polls;
} leg;

static bool is_claimed(mailbox *box) {
  return atomic_load_explicit(&box->claimed, memory_order_relaxed);
}

// Whoever claims a chunk finishes it.
static bool claim(mailbox *box) {
  return !is_claimed(box) && !atomic_exchange_explicit(&box->claimed, true, memory_order_relaxed);
}

static chunk claim_from(const leg *own, int64_t index) {
  const relay *race = own->race;
  while (index < race->parts.chunk_count && !claim(&race->mailboxes[index])) index += own->stride;
  return chunk_at(&race->parts, index);
}

static summary summarize_and_publish(const relay *race, chunk part, void *notes) {
  summary result = race->plan.summarize(race->work, part, notes);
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

// A descheduled owner must not hold up the team. Take over a chunk that it has not claimed. Of one
// that it has, do the reading, or else free a core for it.
static summary await_summary(leg *own) {
  const relay *race = own->race;
  mailbox *box = &race->mailboxes[own->folded];
  chunk part = chunk_at(&race->parts, own->folded);
  int polls = 0;
  while (!atomic_load_explicit(&box->ready, memory_order_acquire)) {
    if (!is_claimed(box)) {
      if (grants_grace(&own->grace_polls) || !claim(box)) continue;
      summarize_and_publish(race, part, own->spare_notes);
      race->plan.finish(race->work, part, own->carry, own->spare_notes, (chunk){0});
      own->stride = 1;
    } else if (polls < (race->plan.in_place ? POLLS_BEFORE_NAP : PATIENCE_POLLS)) {
      polls++;
      pause_polling();
    } else if (race->plan.in_place) {
      nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    } else {
      summarize_and_publish(race, part, NULL);
    }
  }
  return read_mailbox(box);
}

summary relayed_summary(const backend *host, int64_t index) {
  mailbox *mailboxes = ((const host_state *)host)->scratch[SCRATCH].memory;
  return read_mailbox(&mailboxes[index]);
}

// Each thread folds every summary itself, left to right. So it never waits for another's carry,
// only for another's reading, and float carries round the same way on all threads.
static void fold_up_to(leg *own, int64_t index) {
  for (; own->folded < index; own->folded++) {
    summary earlier = await_summary(own);
    own->carry = own->race->plan.extend(own->race->work, own->carry, &earlier);
  }
}

static void run_leg(void *state, int member) {
  const relay *race = state;
  int64_t notes_bytes = round_up(race->plan.notes_bytes, LINE_BYTES);
  char *notes = (char *)&race->mailboxes[race->parts.chunk_count] + 2 * notes_bytes * member;
  leg own = {race, notes, notes + notes_bytes, .carry = race->carry_in,
             .stride = race->parts.threads};
  float_mode saved = enter_default_float_mode();
  for (chunk part = claim_from(&own, member), next; part.count; part = next) {
    summarize_and_publish(race, part, own.notes);
    fold_up_to(&own, part.index);
    // Claimed only after the wait, or waits would chain.
    next = claim_from(&own, part.index + own.stride);
    race->plan.finish(race->work, part, own.carry, own.notes, next);
  }
  if (member == 0) {
    fold_up_to(&own, race->parts.chunk_count);
    *race->carry_out = own.carry;
  }
  restore_float_mode(saved);
}

sluice_status relay_chunks(backend *host, const split *parts, const relay_plan *plan, void *work,
                           uint64_t *carry) {
  int64_t mailbox_bytes = parts->chunk_count * (int64_t)sizeof(mailbox);
  int64_t notes_bytes = round_up(plan->notes_bytes, LINE_BYTES);
  mailbox *mailboxes = reserve(host, SCRATCH, mailbox_bytes + 2 * notes_bytes * parts->threads);
  if (!mailboxes) return SLUICE_NO_MEMORY;
  for (int64_t i = 0; i < parts->chunk_count; i++) {
    atomic_init(&mailboxes[i].claimed, false);
    atomic_init(&mailboxes[i].ready, false);
  }
  // Threads that wait for each other's cores would triple the time.
  relay race = {*parts, *plan, work, mailboxes, *carry, carry};
  if (parts->threads > HARMLESS_THREADS)
    race.parts.threads = (int)min64(parts->threads, max64(openmp_cores(), HARMLESS_THREADS));
  run_team(race.parts.threads, run_leg, &race);
  return SLUICE_OK;
}

uint64_t add_first_word(const void *work, uint64_t carry, const summary *next) {
  (void)work;
  return carry + next->words[0];
}
