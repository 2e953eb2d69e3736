// The target region that every kernel runs in, and a thread's place in it.
#pragma once

#include "device/blocks/ptx.h"
#include "device/tuning.h"

#include <omp.h>
#include <sluice/warp.h>

#if GPU_ARCH
// Volatile, or LLVM hoists every address derived from it out of the tile loop, and they spill.
INLINE int this_thread(void) {
  int thread;
  __asm__ volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread & (TEAM_THREADS - 1);
}
INLINE int team_threads(void) { return __nvvm_read_ptx_sreg_ntid_x(); }
INLINE int this_team(void) { return __nvvm_read_ptx_sreg_ctaid_x(); }
INLINE int grid_teams(void) { return __nvvm_read_ptx_sreg_nctaid_x(); }
#else
INLINE int this_thread(void) { return omp_get_thread_num(); }
INLINE int team_threads(void) { return omp_get_num_threads(); }
INLINE int this_team(void) { return omp_get_team_num(); }
INLINE int grid_teams(void) { return omp_get_num_teams(); }
#endif

// After a row of atomics whose order sets speed but not results.
INLINE void end_row_of_atomics(void) { sluice_warp_barrier(UINT32_MAX); }

// Only a bound on a multiprocessor's threads keeps ptxas from spending registers freely. Clang
// drops the second launch bound, so the build gives all kernels one of 2 (--minnctapersm), and the
// first states half of the threads. The real team size is a variable, lest Clang take it for the
// bound.
#define HALF_SM_THREADS(teams) ((GPU_ARCH == 750 && (teams) > 4 ? 4 : (teams)) * TEAM_THREADS / 2)

// Calls thread(shared, words) in each thread, with one shared_type for each team. The variable
// arguments are the words. launch.c says what becomes of the region.
#define RUN_GRID(on_device, teams, teams_per_sm, shared_type, thread, ...)                         \
  int team_size = TEAM_THREADS;                                                                    \
  PRAGMA(omp target teams device(on_device) num_teams(teams) thread_limit(team_size)               \
             ompx_attribute(__attribute__((launch_bounds(HALF_SM_THREADS(teams_per_sm)))))) {      \
    shared_type shared;                                                                            \
    PRAGMA(omp allocate(shared) allocator(omp_pteam_mem_alloc))                                    \
    PRAGMA(omp parallel)                                                                           \
    if (GPU_ARCH) thread(&shared, (const uint64_t[]){__VA_ARGS__});                                \
  }
