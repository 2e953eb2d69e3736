// Primitives for use inside your own kernel: a `parallel` region, on the host or within
// `target teams`. Header-only. Every thread of the team makes each call together.
#ifndef SLUICE_TEAM_H
#define SLUICE_TEAM_H

#include <omp.h>
#include <sluice/warp.h>

enum { SLUICE_TEAM_SLOTS = 32 };

typedef struct {
  uint64_t value;
  int64_t index;
} sluice_team_slot;

// Declare one that the team shares. It needs no initial value.
typedef struct {
  sluice_team_slot slots[2][SLUICE_TEAM_SLOTS];
} sluice_team_scratch;

// One thread's handle on its team.
typedef struct {
  sluice_team_scratch *scratch;
  int thread, threads;
  int turn; // calls use the two halves of the scratch in turn, which saves each a barrier
} sluice_team;

// Call once in each thread, inside the parallel region.
SLUICE_INLINE sluice_team sluice_team_join(sluice_team_scratch *scratch) {
  sluice_team team = {scratch, omp_get_thread_num(), omp_get_num_threads(), 0};
  return team;
}

// ---- The parts that the primitives are built from ----

SLUICE_INLINE int sluice_lane(const sluice_team *team) { return team->thread & (SLUICE_LANES - 1); }
SLUICE_INLINE int sluice_warp(const sluice_team *team) {
  return (int)((unsigned)team->thread / SLUICE_LANES);
}
SLUICE_INLINE int sluice_warps(const sluice_team *team) {
  return (team->threads + SLUICE_LANES - 1) / SLUICE_LANES;
}

// The last warp of a team may be short.
SLUICE_INLINE int sluice_warp_size(const sluice_team *team) {
  bool whole = team->threads % SLUICE_LANES == 0 || sluice_warp(team) + 1 < sluice_warps(team);
  return whole ? SLUICE_LANES : team->threads % SLUICE_LANES;
}
SLUICE_INLINE uint32_t sluice_lanes(const sluice_team *team) {
  return UINT32_MAX >> (32 - sluice_warp_size(team));
}

SLUICE_INLINE uint64_t sluice_warp_shuffle64(uint32_t lanes, uint64_t value, int from_lane) {
  uint64_t high = sluice_warp_shuffle(lanes, (uint32_t)(value >> 32), from_lane);
  return high << 32 | sluice_warp_shuffle(lanes, (uint32_t)value, from_lane);
}

// The sum of `value` over this lane and those before it. Unless `wide`, only 32 bits of it count.
SLUICE_INLINE uint64_t sluice_warp_scan(uint32_t lanes, int lane, uint64_t value, bool wide) {
  for (int step = 1; step < SLUICE_LANES; step *= 2) {
    uint64_t before = wide ? sluice_warp_shuffle64(lanes, value, lane - step)
                           : sluice_warp_shuffle(lanes, (uint32_t)value, lane - step);
    if (lane >= step) value += before;
  }
  return wide ? value : (uint32_t)value;
}

// Shows the whole team what the last lane of each warp holds, for up to SLUICE_TEAM_SLOTS warps
// from `first_warp` on. Only a host team can have more. The slots last until the next call.
SLUICE_INLINE const sluice_team_slot *sluice_team_share(sluice_team *team, int first_warp,
                                                        sluice_team_slot mine) {
  sluice_team_slot *slots = team->scratch->slots[team->turn ^= 1];
  unsigned slot = (unsigned)(sluice_warp(team) - first_warp);
  if (sluice_lane(team) == sluice_warp_size(team) - 1 && slot < SLUICE_TEAM_SLOTS)
    slots[slot] = mine;
  sluice_team_barrier();
  return slots;
}

// The sum of the warps before this one, given each warp's sum in its last lane.
SLUICE_INLINE uint64_t sluice_team_scan_warps(sluice_team *team, uint64_t warp_sum,
                                              int64_t *total) {
  sluice_team_slot mine = {warp_sum, 0};
  uint64_t before = 0, sum = 0;
  for (int first = 0; first < sluice_warps(team); first += SLUICE_TEAM_SLOTS) {
    const sluice_team_slot *slots = sluice_team_share(team, first, mine);
    for (int i = 0; i < SLUICE_TEAM_SLOTS && first + i < sluice_warps(team); i++) {
      if (first + i == sluice_warp(team)) before = sum;
      sum += slots[i].value;
    }
  }
  *total = (int64_t)sum;
  return before;
}

// The higher value wins, and of equal values the lower index.
SLUICE_INLINE bool sluice_slot_beats(sluice_team_slot a, sluice_team_slot b) {
  return a.value > b.value || (a.value == b.value && (uint64_t)a.index < (uint64_t)b.index);
}

// The best slot of the team, to all, given each warp's best in its last lane.
SLUICE_INLINE sluice_team_slot sluice_team_best_warp(sluice_team *team, sluice_team_slot mine) {
  sluice_team_slot best = mine;
  for (int first = 0; first < sluice_warps(team); first += SLUICE_TEAM_SLOTS) {
    const sluice_team_slot *slots = sluice_team_share(team, first, mine);
    for (int i = 0; i < SLUICE_TEAM_SLOTS && first + i < sluice_warps(team); i++)
      if (sluice_slot_beats(slots[i], best)) best = slots[i];
  }
  return best;
}

// ---- The primitives ----

// Returns the sum of `value` over the threads before this one, and gives all the team's *total.
SLUICE_INLINE int64_t sluice_team_scan(sluice_team *team, int64_t value, int64_t *total) {
  uint64_t through = sluice_warp_scan(sluice_lanes(team), sluice_lane(team), (uint64_t)value, true);
  return (int64_t)(sluice_team_scan_warps(team, through, total) + through - (uint64_t)value);
}

#endif
