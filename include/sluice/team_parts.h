// The types of team.h, and the parts that its primitives and the library's kernels are built from.
// Include team.h: the functions here are not a stable interface.
#ifndef SLUICE_TEAM_PARTS_H
#define SLUICE_TEAM_PARTS_H

#include <sluice/exact.h>
#include <sluice/warp.h>

enum { SLUICE_TEAM_SLOTS = 32 };

typedef struct {
  uint64_t value;
  int64_t index;
} sluice_team_slot;

// Declare one that the team shares. It needs no initial value.
typedef struct {
  sluice_team_slot slots[2][SLUICE_TEAM_SLOTS];
  uint32_t arrivals, pulse; // the barrier of a team that splits a warp
} sluice_team_scratch;

// One thread's handle on its team.
typedef struct {
  sluice_team_scratch *scratch;
  int thread, threads;
  int turn;         // calls use the two halves of the scratch in turn, which saves each a barrier
  int solo_appends; // how many more appends each warp makes by itself
  bool leaves_idle; // on a GPU, some of the threads that were launched are not in the team
} sluice_team;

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

// Whether some lanes of the last warp are idle. They wait for the region to end, so nothing in the
// region may wait for them.
SLUICE_INLINE bool sluice_splits_warp(const sluice_team *team) {
  return team->leaves_idle && team->threads % SLUICE_LANES;
}

// Lanes that were never launched count as having exited, so a warp that is short for that reason
// can name them all. A mask that is not a constant costs several instructions at each use.
SLUICE_INLINE uint32_t sluice_lanes(const sluice_team *team) {
  return UINT32_MAX >> (32 - (sluice_splits_warp(team) ? sluice_warp_size(team) : SLUICE_LANES));
}

// ---- Barriers ----

SLUICE_INLINE uint32_t sluice_peek(const uint32_t *word) {
  return __atomic_load_n(word, __ATOMIC_RELAXED);
}

// A GPU's barriers wait for every lane of a warp, so a team that splits one counts its warps in
// memory instead. Thread 0 adds what the arrivals lack of a whole ROUND. It does so by itself,
// since Clang 19's OpenMP optimiser can fold a choice between two amounts to one of them.
SLUICE_INLINE void sluice_count_arrivals(const sluice_team *team) {
  enum { ROUND = 1 << 16 };
  uint32_t *arrivals = &team->scratch->arrivals;
  sluice_warp_barrier(sluice_lanes(team));
  if (sluice_lane(team) == 0) {
    sluice_team_fence();
    if (team->thread == 0)
      __atomic_fetch_add(arrivals, (uint32_t)(ROUND - sluice_warps(team)), __ATOMIC_RELAXED);
    uint32_t before = __atomic_fetch_add(arrivals, 1, __ATOMIC_RELAXED);
    while (sluice_peek(arrivals) / ROUND == before / ROUND) sluice_pause();
    sluice_team_fence();
  }
  sluice_warp_barrier(sluice_lanes(team));
}

// The scratch has no initial value, so no value in it can say that the count has been cleared, but
// a change can. Thread 0 clears the count, and then keeps changing a pulse until all have arrived.
SLUICE_INLINE void sluice_start_counting(const sluice_team *team) {
  uint32_t *arrivals = &team->scratch->arrivals, *pulse = &team->scratch->pulse;
  if (team->thread == 0) {
    __atomic_store_n(arrivals, 0, __ATOMIC_RELAXED);
    sluice_team_fence();
    for (uint32_t beat = 0; (int)sluice_peek(arrivals) < sluice_warps(team) - 1; sluice_pause())
      __atomic_store_n(pulse, beat++, __ATOMIC_RELAXED);
  } else if (sluice_lane(team) == 0) {
    uint32_t first_seen = sluice_peek(pulse);
    while (sluice_peek(pulse) == first_seen) sluice_pause();
  }
  sluice_count_arrivals(team);
}

// A barrier for a team of any size. LLVM's own would also release idle threads from the region.
SLUICE_INLINE void sluice_team_sync(const sluice_team *team) {
  if (sluice_splits_warp(team)) sluice_count_arrivals(team);
#ifdef __NVPTX__
  else if (team->leaves_idle)
    sluice_warps_barrier(team->threads);
#endif
  else
    sluice_team_barrier();
}

// ---- Exchanges ----

SLUICE_INLINE uint64_t sluice_warp_shuffle64(uint32_t lanes, uint64_t value, int from_lane) {
  uint64_t high = sluice_warp_shuffle(lanes, (uint32_t)(value >> 32), from_lane);
  return high << 32 | sluice_warp_shuffle(lanes, (uint32_t)value, from_lane);
}

SLUICE_INLINE double sluice_shuffle_double(uint32_t lanes, double value, int from_lane) {
  uint64_t bits = sluice_warp_shuffle64(lanes, sluice_bits_of_double(value), from_lane);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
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
  sluice_team_sync(team);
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

// Orders scores as integers, whatever the floating-point mode. The zeros tie, and NaN gives 0.
SLUICE_INLINE uint64_t sluice_score_key(uint64_t bits) {
  uint64_t sign = UINT64_C(1) << 63, magnitude = bits & ~sign;
  if (magnitude > UINT64_C(0x7FF0000000000000)) return 0;
  return bits & sign ? sign - magnitude : sign + magnitude;
}

// The higher value wins, and of equal values the lower index, with -1 last. The values are keys, or
// if `scores` the bits of doubles.
SLUICE_INLINE bool sluice_slot_beats(sluice_team_slot a, sluice_team_slot b, bool scores) {
  if (scores) a.value = sluice_score_key(a.value), b.value = sluice_score_key(b.value);
  return a.value > b.value || (a.value == b.value && (uint64_t)a.index < (uint64_t)b.index);
}

// The best slot of the team, to all, given each warp's best in its last lane.
SLUICE_INLINE sluice_team_slot sluice_team_best_warp(sluice_team *team, sluice_team_slot mine,
                                                     bool scores) {
  sluice_team_slot best = mine;
  for (int first = 0; first < sluice_warps(team); first += SLUICE_TEAM_SLOTS) {
    const sluice_team_slot *slots = sluice_team_share(team, first, mine);
    for (int i = 0; i < SLUICE_TEAM_SLOTS && first + i < sluice_warps(team); i++)
      if (first + i == 0 || sluice_slot_beats(slots[i], best, scores)) best = slots[i];
  }
  return best;
}

// The best slot of the team, to all.
SLUICE_INLINE sluice_team_slot sluice_team_best(sluice_team *team, sluice_team_slot best,
                                                bool scores) {
  uint32_t lanes = sluice_lanes(team);
  for (int lane = sluice_lane(team), step = 1; step < SLUICE_LANES; step *= 2) {
    int from = lane >= step ? lane - step : lane;
    sluice_team_slot other = {sluice_warp_shuffle64(lanes, best.value, from),
                              (int64_t)sluice_warp_shuffle64(lanes, (uint64_t)best.index, from)};
    if (sluice_slot_beats(other, best, scores)) best = other;
  }
  return sluice_team_best_warp(team, best, scores);
}

#endif
