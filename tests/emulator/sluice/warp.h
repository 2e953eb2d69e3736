// The warp layer on fibers. Only whole warps are emulated.
#pragma once

#include "fibers.h"

#include <stdbool.h>

#define SLUICE_INLINE static inline __attribute__((always_inline))
#define SLUICE_LANES 32

SLUICE_INLINE uint32_t sluice_warp_ballot(uint32_t lanes, bool vote) {
  meet(MEET_TO_VOTE, vote);
  return last_votes() & lanes;
}

SLUICE_INLINE uint32_t sluice_warp_shuffle(uint32_t lanes, uint32_t value, int from_lane) {
  (void)lanes;
  return meet(MEET_TO_SHUFFLE, value)[from_lane & (SLUICE_LANES - 1)];
}

SLUICE_INLINE void sluice_warp_barrier(uint32_t lanes) { meet(MEET_IN_WARP, lanes); }
SLUICE_INLINE void sluice_team_barrier(void) { meet(MEET_IN_TEAM, 0); }
SLUICE_INLINE void sluice_team_fence(void) {}
SLUICE_INLINE void sluice_pause(void) {}
