// The warp layer on fibers. Only whole warps are emulated.
#pragma once

#include "device/tuning.h"
#include "fibers.h"

#include <omp.h>
#include <sluice/inline.h>
#include <stdbool.h>

#define SLUICE_LANES 32
#define SLUICE_UNROLLED
#define SLUICE_ROLLED

SLUICE_INLINE uint32_t sluice_warp_ballot(uint32_t lanes, bool vote) {
  meet(MEET_TO_VOTE, vote);
  return last_votes() & lanes;
}

SLUICE_INLINE bool sluice_warp_any(uint32_t lanes, bool vote) {
  return sluice_warp_ballot(lanes, vote);
}

SLUICE_INLINE uint32_t sluice_warp_shuffle(uint32_t lanes, uint32_t value, int from_lane) {
  (void)lanes;
  return meet(MEET_TO_SHUFFLE, value)[from_lane & (SLUICE_LANES - 1)];
}

SLUICE_INLINE void sluice_warp_barrier(uint32_t lanes) { meet(MEET_IN_WARP, lanes); }
SLUICE_INLINE void sluice_team_barrier(void) { meet(MEET_IN_TEAM, 0); }
SLUICE_INLINE void sluice_team_fence(void) {}
SLUICE_INLINE void sluice_pause(void) {}

SLUICE_INLINE void sluice_warps_barrier(int threads) { meet(MEET_IN_TEAM, (uint32_t)threads); }

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SLUICE_TEAM_SHARED(type, name) type *name = current_fiber.shared

SLUICE_INLINE int sluice_thread_number(void) { return current_fiber.thread; }
SLUICE_INLINE int sluice_thread_count(void) { return TEAM_THREADS; }
SLUICE_INLINE int sluice_team_number(void) { return current_fiber.team; }
SLUICE_INLINE int sluice_team_count(void) { return current_fiber.teams; }
