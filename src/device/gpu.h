// The state of the GPU back end, and the operations that module.c lists.
#pragma once

#include "device/chain.h"
#include "device/module.h"

enum { MAILBOX_BYTES = 64 << 10 };

typedef struct {
  char *data;
  int64_t bytes;
} buffer;

typedef struct {
  gpu_backend shown;
  int most_teams; // what OMP_NUM_TEAMS leaves of the usual grid
  void *mailbox;  // MAILBOX_BYTES of host memory, where kernels leave their results
  buffer work, staging, links;

  uint16_t epoch; // of the last chain
} gpu;

static inline gpu *gpu_of(backend *b) { return (gpu *)b; }

// Grows a buffer, without keeping its contents. Null if there is no room.
void *reserve(gpu *, buffer *, int64_t bytes);

// Prepares one launch's chain. False if there is no room.
bool begin_chain(gpu *, int64_t tiles, chain *);

// A grid that fills the GPU once, or less if there are fewer tiles.
static inline int teams_for(const gpu *g, int64_t tiles, int teams_per_sm) {
  return (int)min64(min64(tiles, g->most_teams), g->shown.multiprocessors * teams_per_sm);
}

void gpu_clear(gpu *, void *memory, int64_t bytes);
void gpu_copy(backend *, const sluice_array *from, int64_t from_first, const sluice_array *to,
              int64_t to_first, int64_t count);
sluice_status gpu_select(backend *, const select_job *, int64_t *kept);
sluice_status gpu_mark(backend *, const mark_job *, int64_t *kept);
sluice_status gpu_scan(backend *, const scan_job *, scan_result *);
sluice_status gpu_argmax(backend *, const argmax_job *, argmax_result *);
sluice_status gpu_repeat(backend *, const repeat_job *, int64_t *total);

extern int knob[8];
