// The state of the host back end, and the scratch memory in it.
#pragma once

#include "core/backend.h"
#include "platform/openmp.h"

// An operation that calls others keeps its memory apart from theirs, and so does the front.
typedef enum {
  SCRATCH,
  OUTER_SCRATCH,
  FRONT_SCRATCH,
  GLOBAL_SCRATCH,
  SCRATCH_LAYERS
} scratch_layer;

typedef struct {
  void *memory;
  int64_t bytes;
} allocation;

typedef struct {
  backend base;
  thread_wish threads;
  allocation scratch[SCRATCH_LAYERS]; // together of base.scratch_bytes
} host_state;

// Line-aligned memory that lasts until the layer's next reservation, or null.
void *reserve(backend *host, scratch_layer layer, int64_t bytes);

#define INSTRUCTION_SETS "portable, neon, avx2 or avx512"

// Opens the widest instruction set that the processor has, or none wider than `widest` if that is
// not null, and names it in *instruction_set.
// SLUICE_BAD_ARGUMENT means that `widest` names no instruction set.
sluice_status host_open(backend **host, thread_wish threads, const char *widest,
                        const char **instruction_set);
