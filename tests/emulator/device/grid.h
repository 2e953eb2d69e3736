// Kernels on the x86_64 offload device, whose one thread runs the grid as fibers.
#pragma once

#include "device/blocks/ptx.h"
#include "device/tuning.h"
#include "fibers.h"

#include <sluice/warp.h>

INLINE int this_thread(void) { return current_fiber.thread; }
INLINE int team_threads(void) { return TEAM_THREADS; }
INLINE int this_team(void) { return current_fiber.team; }
INLINE int grid_teams(void) { return current_fiber.teams; }

// In some teams each lane runs ahead through its rows, so that the checks have disorder to catch.
INLINE void end_row_of_atomics(void) {
  if (this_team() % 4 != 1) sluice_warp_barrier(UINT32_MAX);
}

// It grants few teams, which keeps the probe quick.
#define RUN_GRID(on_device, teams, teams_per_sm, shared_type, thread, ...)                         \
  int granted = (int)min64(teams, 64);                                                             \
  PRAGMA(omp target device(on_device))                                                             \
  run_fibers(granted, sizeof(shared_type), thread, (const uint64_t[]){__VA_ARGS__});
