// What kernels do with their warps and teams, which in the library are always whole.
#pragma once

#include "core/backend.h"
#include "device/sampling.h"
#include <device/grid.h>
#include <sluice/team.h>

// Calls function(..., size) with a run-time item size as a constant.
#define WITH_SIZE(size, function, ...)                                                             \
  ((size) == 4   ? function(__VA_ARGS__, 4)                                                        \
   : (size) == 8 ? function(__VA_ARGS__, 8)                                                        \
   : (size) == 1 ? function(__VA_ARGS__, 1)                                                        \
                 : function(__VA_ARGS__, 2))

#define WITH_INDEX_SIZE(size, function, ...)                                                       \
  ((size) == 4 ? function(__VA_ARGS__, 4) : function(__VA_ARGS__, 8))

INLINE int min32(int a, int b) { return a < b ? a : b; }
INLINE int max32(int a, int b) { return a > b ? a : b; }
INLINE int count_bits(uint32_t bits) { return __builtin_popcount(bits); }

INLINE int last_bit(uint32_t bits) { return 31 - __builtin_clz(bits); }

INLINE int this_lane(void) { return this_thread() & (WARP - 1); }
INLINE int this_warp(void) { return (int)((unsigned)this_thread() / WARP); }
INLINE int64_t warp_in_grid(void) { return (int64_t)this_team() * TEAM_WARPS + this_warp(); }
INLINE int64_t grid_warps(void) { return (int64_t)grid_teams() * TEAM_WARPS; }

INLINE void sync_warp(void) { sluice_warp_barrier(UINT32_MAX); }
INLINE uint32_t ballot(bool vote) { return sluice_warp_ballot(UINT32_MAX, vote); }
INLINE int first_lane(bool vote) { return __builtin_ctz(ballot(vote)); }
INLINE uint64_t shuffle(uint64_t bits, int from_lane, int size) {
  return size == 8 ? sluice_warp_shuffle64(UINT32_MAX, bits, from_lane)
                   : sluice_warp_shuffle(UINT32_MAX, (uint32_t)bits, from_lane);
}

// The lanes that have this lane's key.
INLINE uint32_t match_lanes(uint64_t key, int size) {
#if GPU_ARCH
  return size == 8 ? __nvvm_match_any_sync_i64(UINT32_MAX, (int64_t)key)
                   : __nvvm_match_any_sync_i32(UINT32_MAX, (uint32_t)key);
#else
  uint32_t lanes = 0;
  for (int lane = 0; lane < WARP; lane++) lanes |= (uint32_t)(shuffle(key, lane, 8) == key) << lane;
  return lanes;
#endif
}

// Puts a count in team-shared memory, for a kernel that has no registers to spare for it.
INLINE void share_count(int64_t *shared, int64_t count) {
  if (this_thread() == 0) *shared = count;
  sluice_team_barrier();
}

// The sum over this lane and those before it.
INLINE int scan_lanes(int value) {
  return (int)sluice_warp_scan(UINT32_MAX, this_lane(), (uint64_t)value, false);
}

// The sum over each aligned group of `lanes` lanes, to all of them.
INLINE uint64_t sum_lanes(uint64_t value, int lanes, int size) {
  for (int step = lanes / 2; step > 0; step /= 2) value += shuffle(value, this_lane() ^ step, size);
  return value & all_bits(size);
}

INLINE uint32_t sum_in_warp(uint32_t value) {
#if GPU_ARCH >= 800
  return (uint32_t)__nvvm_redux_sync_add((int)value, -1);
#else
  return (uint32_t)sum_lanes(value, WARP, 4);
#endif
}

// The sum over the team's earlier threads.
INLINE uint32_t team_prefix(sluice_team *team, uint32_t value) {
  uint32_t through = (uint32_t)scan_lanes((int)value);
  const sluice_team_slot *warps = sluice_team_share(team, 0, (sluice_team_slot){.value = through});
  int lane = this_lane();
  return through - value + sum_in_warp(lane < this_warp() ? (uint32_t)warps[lane].value : 0);
}

INLINE uint32_t team_sum(sluice_team *team, uint32_t value) {
  const sluice_team_slot *warps =
      sluice_team_share(team, 0, (sluice_team_slot){.value = sum_in_warp(value)});
  return sum_in_warp(this_lane() < TEAM_WARPS ? (uint32_t)warps[this_lane()].value : 0);
}

// The last i below `count` at which values[i * stride] + i * slope, which rises from 0, is at most
// `target`. The lanes probe 32 places at once.
INLINE int64_t find_last(const int64_t *values, int stride, int slope, int64_t count,
                         int64_t target) {
  int64_t low = 0;
  for (int64_t span = count; span > 1;) {
    span = (span + WARP - 1) / WARP;
    int64_t probe = low + this_lane() * span;
    bool reached = probe < count && values[probe * stride] <= target - probe * slope;
    low += (count_bits(ballot(reached)) - 1) * span;
  }
  return low;
}

// Tells the last of `arrivals` threads so, which then sees all that the others saw before they
// arrived. The counter starts and ends as zero.
INLINE bool count_arrival(uint32_t *counter, uint32_t arrivals) {
  return count_in_order(in_global(counter), arrivals - 1) == arrivals - 1;
}

// The same for whole teams.
INLINE bool arrives_last(sluice_team *team, uint32_t *counter, uint32_t arrivals) {
  sluice_team_barrier();
  if (arrivals == 1) return true;
  sluice_team_slot mine = {.value = team->thread == WARP - 1 && count_arrival(counter, arrivals)};
  return sluice_team_share(team, 0, mine)->value;
}
