// How work is spread over threads, and the scratch memory that they share.
//
// Work is cut into chunks. A thread starts with the same ones in every call, since its cache may
// still hold them, and then takes those that others have not reached. Nothing depends on which
// thread takes a chunk, nor on how many threads OpenMP really gives. Threads run in the default
// floating-point mode.
#pragma once

#include "common/array.h"
#include "common/backend.h"
#include "host/tuning.h"
#include "openmp.h"

typedef struct {
  void *memory;
  int64_t bytes;
} allocation;

typedef struct {
  backend base;
  thread_wish threads;
  allocation scratch, outer_scratch, front_scratch; // together of base.scratch_bytes
} host_state;

// Line-aligned memory that lasts until the next reservation, or null.
void *reserve_scratch(backend *host, int64_t bytes);
// The same, apart from it, for an operation that calls others.
void *reserve_outer_scratch(backend *host, int64_t bytes);
// And apart from both, for a call of the front's that makes others.
void *reserve_front_scratch(backend *host, int64_t bytes);
void release_scratch(backend *host);

// Items first to first + count - 1, which are the index-th chunk of their split.
typedef struct {
  int64_t index, first, count;
} chunk;

typedef struct {
  int64_t count, chunk_items, chunk_count;
  int threads;
} split;

// How many threads pay when each of `count` items takes as long as moving `traffic` bytes.
INLINE int threads_for(const backend *host, int64_t count, int64_t traffic) {
  int64_t bytes;
  if (__builtin_mul_overflow(count, traffic, &bytes)) bytes = INT64_MAX;
  if (bytes <= (int64_t)SHARES_PER_TEAM * THREAD_BYTES) return 1;
  int64_t shares = bytes / THREAD_BYTES;
  int threads = (int)min64(shares, size_teams(((const host_state *)host)->threads));
  return shares - shares / threads >= SHARES_PER_TEAM ? threads : 1;
}

// The traffic of reading or writing an item. Those of short rows are moved one by one.
INLINE int64_t traffic_of(const sluice_array *array) {
  bool is_field = !is_contiguous(array) && array->width * array->item_size < LINE_BYTES;
  return array->item_size + (is_field ? ITEM_TRAFFIC : 0);
}

// The most items of `size` bytes in a chunk: a power of two.
INLINE int64_t items_per_chunk(int64_t size) {
  return max64(1, (int64_t)CHUNK_BYTES >> bit_length((uint64_t)size - 1));
}

INLINE split split_work(int64_t count, int64_t chunk_items, int threads) {
  int64_t chunk_count = count <= chunk_items ? 1 : ceil_div(count, chunk_items);
  return (split){count, chunk_items, chunk_count, (int)min64(threads, chunk_count)};
}

// Shortens chunks of `most` items, by whole granules, so that each thread gets as many.
INLINE split split_evenly(int64_t count, int64_t most, int64_t granule, int threads) {
  if (threads == 1 || count / most / threads >= BATCHES_PER_THREAD)
    return split_work(count, most, threads);
  int64_t chunk_count = round_up(ceil_div(count, most), threads);
  return split_work(count, min64(most, round_up(ceil_div(count, chunk_count), granule)), threads);
}

// The usual split, of items of `size` bytes.
INLINE split split_items(const backend *host, int64_t count, int64_t size, int64_t traffic) {
  return split_evenly(count, items_per_chunk(size), LINE_BYTES, threads_for(host, count, traffic));
}

// Past the last chunk, the count is 0.
INLINE chunk chunk_at(const split *parts, int64_t index) {
  int64_t first = min64(index * parts->chunk_items, parts->count);
  return (chunk){index, first, min64(parts->chunk_items, parts->count - first)};
}

// ---- Chunks that do not depend on each other ----

typedef void chunk_visitor(void *work, chunk part);

void visit_in_parallel(const split *parts, chunk_visitor *visit, void *work);

// Tells a visitor which of the split's threads it runs on.
int own_thread(const split *parts);

INLINE void visit_chunks(const split *parts, chunk_visitor *visit, void *work) {
  if (parts->threads > 1) {
    visit_in_parallel(parts, visit, work);
    return;
  }
  for (int64_t index = 0; index < parts->chunk_count; index++) visit(work, chunk_at(parts, index));
}

// ---- Chunks that need a carry from all those before them ----

enum { SUMMARY_WORDS = 4 };

typedef struct {
  uint64_t words[SUMMARY_WORDS];
} summary;

// A thread summarizes its chunk, extends its carry by the summaries of the chunks before that, and
// finishes the chunk while it is still in cache: the input crosses the memory bus once.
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
