// The state of the GPU back end, and what its operations are built with.
#pragma once

#include "device/blocks/look_back.h"
#include "device/blocks/rows.h"
#include "device/module.h"

// Device memory that the context keeps. A call takes what it needs from the start of a pool.
typedef enum {
  STAGING, // the front's
  SCRATCH,
  ZEROS, // counters and tables that the call leaves zero again, unless it ends early
  LINKS, // of a look-back, or the places of a hash table. Their epochs spare clearing them
  POOL_COUNT
} pool_name;

typedef struct {
  char *data;
  int64_t bytes, wanted; // `wanted` is the most that the call in hand has taken at once
  int64_t missed;        // the most that a call has wanted while the pool could not grow
} pool;

// How much of each pool is taken. Restoring an earlier value gives back all that was taken since.
typedef struct {
  int64_t bytes[POOL_COUNT];
} pool_marks;

// The call in hand.
typedef struct {
  const submission *of; // or null, for a launch that is part of no call
  bool is_planning;     // launches are only counted, and scratch is only added up
  bool needs_counts;    // its route cannot be planned from the bounds of pending counts
  int64_t launched, launches;
  pool_marks taken;
} current_call;

// An array about which a guess was wrong. One with that address is not guessed at for a while.
typedef struct {
  uint64_t address, until; // a number of submissions
} wrong_guess;

enum { REMEMBERED_GUESSES = 32 };

struct gpu {
  gpu_backend base;
  gpu_request request;
  int most_teams; // what OMP_NUM_TEAMS leaves of the usual grid
  call_state *state;
  uint64_t state_id; // the driver's number for that allocation
  report *reports;   // pinned, one for each slot
  bool is_dirty;     // a call has ended early, and left the counters as they were then
  bool starts_early; // its kernels wait for earlier ones themselves
  bool parity;       // of the next launch
  uint16_t epoch;    // of the last look-back
  uint64_t submissions;
  wrong_guess wrong_guesses[REMEMBERED_GUESSES];
  current_call call;
  pool pools[POOL_COUNT];
  int openmp_device; // if LLVM's runtime launches the kernels, else -1
  void *functions[]; // the driver's, one for each of kernel_count()
};

static inline gpu *gpu_of(backend *b) { return (gpu *)b; }

// ---- scratch.c ----

// Scratch for the rest of the call. This cannot fail, since the pool has grown to fit the plan.
void *take(gpu *, pool_name, int64_t bytes);

// A contiguous array with the model's type, or SLUICE_NONE if that is not wanted.
sluice_array take_like(gpu *, sluice_array model, int64_t count);

// For `count` positions or counts, from 0 to `highest`.
sluice_array take_indices(gpu *, int64_t count, int64_t highest);

// For one launch's look-back over `tiles`, with room for that many words.
tile_links take_links(gpu *, int64_t tiles, int64_t words);

// ---- The operations ----

// A grid that fills the GPU once, or less if there are fewer tiles.
static inline int teams_for(const gpu *g, int64_t tiles, int teams_per_sm) {
  return (int)min64(min64(tiles, g->most_teams), g->request.multiprocessors * teams_per_sm);
}

// A stall takes as long as a small job, and programs repeat their calls. Within one submission,
// may_guess() keeps to its answer, unless the array lies in scratch, which may move after the plan.
static inline wrong_guess *guess_about(gpu *g, uint64_t address) {
  return g->wrong_guesses + multiply_high(scramble(address), REMEMBERED_GUESSES);
}

static inline void note_wrong_guess(gpu *g, uint64_t address) {
  *guess_about(g, address) = (wrong_guess){address, g->submissions + SHUNNING_CALLS};
}

static inline bool may_guess(gpu *g, const sluice_array *about) {
  const wrong_guess *last = guess_about(g, (uintptr_t)about->data);
  return last->address != (uintptr_t)about->data || last->until <= g->submissions;
}

// The result is that of the stalled attempt before this one, or zeros.
#define GPU_OPERATION(name) void gpu_##name(gpu *, const name##_job *, result *);
EACH_OPERATION(GPU_OPERATION)

void gpu_copy(backend *, const sluice_array *from, int64_t from_first, const sluice_array *to,
              int64_t to_first, int64_t count);

// bounds[i] is the first position whose index, without its base, is at least i << shift.
void find_bounds(gpu *, const sluice_array *indices, int shift, const sluice_array *bounds);

// The same for the sorted keys of bins, with any "none" last. The last offset is also the `count`.
// It does nothing if an earlier launch has set `is_done`, which may be null.
void find_offsets(gpu *, const sluice_array *keys, const sluice_array *offsets,
                  const bool *is_done);
