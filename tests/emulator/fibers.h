// A grid of GPU threads as fibers on one host thread. Warps take turns at random, so kernels meet
// the interleavings that they would on a GPU, and lanes run one after another between two warp
// operations, so a missing one shows.
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma omp begin declare target

typedef struct {
  int thread, team, teams;
  void *shared; // the team's memory
} fiber_place;

extern fiber_place current_fiber;

void run_fibers(int teams, size_t shared_bytes, void (*thread)(void *, const uint64_t *),
                const uint64_t *words);

// Waits for the whole warp, and returns every lane's value.
typedef enum { MEET_TO_VOTE, MEET_TO_SHUFFLE, MEET_IN_WARP, MEET_IN_TEAM, MEET_AT_EXIT } meeting;
const uint32_t *meet(meeting purpose, uint32_t value);

// The lanes whose value at the last meeting was not zero.
uint32_t last_votes(void);

#pragma omp end declare target
