#include "loop_job.h"

#include "harness/harness.h"

SLUICE_INLINE int64_t count_of(const loop_job *j, int64_t i) {
  if (j->visits) j->visits[i]++;
  return j->counts[i];
}

SLUICE_INLINE void work(const loop_job *j) {
  SLUICE_APPEND_IF(j->tested, i, j->items, count_of(j, i), slot, j->capacity) {
    if (j->kept) j->kept[slot] = i;
    if (i % 3 == 0) break; // which ends only this item
  }
  SLUICE_SUM_OVER(j->sums, i, j->items, sum, SUMS) {
    sluice_add(&sum[0], j->values[i]);
    if (i % 2) sluice_add(&sum[1], -j->values[i]);
    for (int times = 0; times < 2; times++) sluice_add(&sum[2], j->values[i]);
  }
  SLUICE_APPEND(j->counted, i, j->items, count_of(j, i), slots, j->capacity) {
    if (j->firsts) j->firsts[i] = slots.first, j->ends[i] = slots.end;
    for (int64_t slot = slots.first; j->owners && slot < slots.end; slot++) j->owners[slot] = i;
  }
}

#ifdef ON_FIBERS

shape any_shape(void) { return (shape){(int)ONE_OF(1, 2, 3, 7, 50), TEAM_THREADS, 0}; }

static void fiber(void *memory, const uint64_t *words) {
  (void)memory;
  work((const loop_job *)words[0]);
}

void run_loops(loop_job job, shape on) {
  run_fibers(on.teams, sizeof(sluice_loop_memory), fiber, (const uint64_t[]){(uintptr_t)&job});
}

#else

shape any_shape(void) {
  if (!targets_gpu()) return (shape){one_in(4) ? 2 : 1, (int)ONE_OF(1, 2, 3, 7), 0};
  int threads = (int)ONE_OF(1, 2, 7, 31, 32, 33, 64, 100, 256, 256, 256, 1000, 1024);
  return (shape){(int)ONE_OF(1, 2, 7, 132, 1000, 5000), threads,
                 (int)min64(ONE_OF(0, 0, 0, 1, 32, 1024), 1024 - threads)};
}

void run_loops(loop_job job, shape on) {
  int teams = on.teams, threads = on.threads;
#if WITH_OFFLOAD
  if (targets_gpu()) {
    // The bound leaves each of 1024 threads its share of the registers.
#pragma omp target teams device(sluice_device_number(context)) num_teams(teams)                    \
    thread_limit(threads + on.idle_threads) firstprivate(job)                                      \
    ompx_attribute(__attribute__((launch_bounds(1024))))
#pragma omp parallel num_threads(threads)
    work(&job);
    return;
  }
#endif
  // LLVM's runtime gives the host's teams no more threads than there are cores.
  if (teams == 1) {
#pragma omp parallel num_threads(threads)
    work(&job);
  } else {
#pragma omp teams num_teams(teams)
#pragma omp parallel
    work(&job);
  }
}

#endif
