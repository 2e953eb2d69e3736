// The layer under team.h: threads that run in step. On an NVIDIA GPU they are a warp's 32 lanes;
// anywhere else each thread is a warp of its own. `lanes` has a bit for each lane that takes part.
#ifndef SLUICE_WARP_H
#define SLUICE_WARP_H

#include <omp.h>
#include <sluice/inline.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __NVPTX__

#define SLUICE_LANES 32

// For the loop that follows. One that is unrolled takes registers from the caller's whole kernel.
#define SLUICE_UNROLLED _Pragma("unroll")
#define SLUICE_ROLLED _Pragma("unroll 1")

// Two instructions fewer than a ballot.
SLUICE_INLINE bool sluice_warp_any(uint32_t lanes, bool vote) {
  return __nvvm_vote_any_sync(lanes, vote);
}

SLUICE_INLINE uint32_t sluice_warp_ballot(uint32_t lanes, bool vote) {
  return __nvvm_vote_ballot_sync(lanes, vote);
}

SLUICE_INLINE uint32_t sluice_warp_shuffle(uint32_t lanes, uint32_t value, int from_lane) {
  return (uint32_t)__nvvm_shfl_sync_idx_i32(lanes, (int)value, from_lane, SLUICE_LANES - 1);
}

SLUICE_INLINE void sluice_warp_barrier(uint32_t lanes) { __nvvm_bar_warp_sync(lanes); }

// A barrier for only so many threads, in whole warps. The OpenMP runtime uses numbers 0, 7 and 8.
SLUICE_INLINE void sluice_warps_barrier(int threads) {
  __nvvm_barrier_sync_cnt(1, (uint32_t)threads);
}

// Orders memory within a team, which the orderings of C's atomics do not yet do on this target.
SLUICE_INLINE void sluice_team_fence(void) { __nvvm_membar_cta(); }

SLUICE_INLINE void sluice_pause(void) { __asm__ volatile("nanosleep.u32 100;"); }

// Declares a pointer to an object of the team's own, which has no initial value.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SLUICE_TEAM_SHARED(type, name)                                                             \
  static __attribute__((address_space(3), loader_uninitialized)) type name##_object;               \
  type *name = (type *)&name##_object
// NOLINTEND(bugprone-macro-parentheses)

#else

#include <sched.h>

#define SLUICE_LANES 1
#define SLUICE_UNROLLED
#define SLUICE_ROLLED

SLUICE_INLINE bool sluice_warp_any(uint32_t lanes, bool vote) { return lanes & vote; }

SLUICE_INLINE uint32_t sluice_warp_ballot(uint32_t lanes, bool vote) { return lanes & vote; }

SLUICE_INLINE uint32_t sluice_warp_shuffle(uint32_t lanes, uint32_t value, int from_lane) {
  (void)lanes, (void)from_lane;
  return value;
}

SLUICE_INLINE void sluice_warp_barrier(uint32_t lanes) { (void)lanes; }

SLUICE_INLINE void sluice_team_fence(void) {}

SLUICE_INLINE void sluice_pause(void) { sched_yield(); }

#endif

// A thread's place in its region.
SLUICE_INLINE int sluice_thread_number(void) { return omp_get_thread_num(); }
SLUICE_INLINE int sluice_thread_count(void) { return omp_get_num_threads(); }
SLUICE_INLINE int sluice_team_number(void) { return omp_get_team_num(); }
SLUICE_INLINE int sluice_team_count(void) { return omp_get_num_teams(); }

SLUICE_INLINE void sluice_team_barrier(void) {
#pragma omp barrier
}

#endif
