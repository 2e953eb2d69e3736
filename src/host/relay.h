// Chunks that need a carry from all those before them.
//
// A thread summarizes its chunk, extends its carry by the summaries of the chunks before that, and
// finishes the chunk while it is still in cache: the input crosses the memory bus once.
#pragma once

#include "host/team.h"

enum { SUMMARY_WORDS = 4 };

typedef struct {
  uint64_t words[SUMMARY_WORDS];
} summary;

typedef struct {
  // May leave `notes_bytes` of notes for finish(). `notes` is null when a thread that has run out
  // of patience summarizes another's chunk.
  summary (*summarize)(void *work, chunk part, void *notes);
  uint64_t (*extend)(const void *work, uint64_t carry, const summary *next);
  // Runs once every earlier chunk has been summarized. `next` is this thread's next chunk.
  void (*finish)(void *work, chunk part, uint64_t carry, void *notes, chunk next);
  int64_t notes_bytes;
  bool in_place; // finish() overwrites input, so only a chunk's owner may read it
} relay_plan;

// Takes the carry into the first chunk, and returns the carry out of the last.
sluice_status relay_chunks(backend *host, const split *parts, const relay_plan *plan, void *work,
                           uint64_t *carry);

// The summary of a chunk before the one being finished, or of any once the relay has returned.
summary relayed_summary(const backend *host, int64_t index);

// The `extend` of a plan whose summaries are sums.
uint64_t add_first_word(const void *work, uint64_t carry, const summary *next);
