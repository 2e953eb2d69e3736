// What the loops of loop.h have in common. Include that: nothing here is a stable interface.
#ifndef SLUICE_LOOP_PARTS_H
#define SLUICE_LOOP_PARTS_H

#include <sluice/look_back.h>
#include <sluice/loop_state.h>
#include <sluice/team.h>

// ---- Who works ----

// The threads that take items together. On a GPU they are a team's whole warps, or its one short
// warp. On the host, where barriers are dear, each thread works alone.
typedef struct {
  sluice_handle handle;
  int thread, threads;
  int width; // of its warps
  uint32_t lanes;
} sluice_worker;

SLUICE_INLINE sluice_worker sluice_worker_for(sluice_handle handle) {
  sluice_worker w = {handle, 0, 1, 1, 1};
  if (SLUICE_LANES == 1) return w;
  w.thread = sluice_thread_number(), w.threads = sluice_thread_count();
  w.width = w.threads < SLUICE_LANES ? w.threads : SLUICE_LANES;
  w.lanes = UINT32_MAX >> (32 - w.width);
  if (w.threads > SLUICE_LANES) w.threads &= -SLUICE_LANES;
  return w;
}

// Hides where a worker came from. The compiler would otherwise compute all that follows from it
// before the loop, and hold that in registers, which leaves room for fewer teams.
SLUICE_INLINE sluice_worker sluice_afresh(sluice_worker w) {
#ifdef __NVPTX__
  __asm__ volatile("" : "+l"(w.handle), "+r"(w.thread));
#endif
  return w;
}

SLUICE_INLINE int sluice_worker_lane(const sluice_worker *w) {
  return w->thread & (SLUICE_LANES - 1);
}

SLUICE_INLINE void sluice_fail(const sluice_worker *w, sluice_fault fault) {
  __atomic_store_n(&sluice_state_of(w->handle)->report->fault, fault, __ATOMIC_RELAXED);
}

// A loop that cannot reach the handle's memory does nothing, which the library then notices.
SLUICE_INLINE bool sluice_may_work(const sluice_worker *w, bool adds, int64_t items) {
  if (!w->handle || w->thread >= w->threads) return false;
  if (!(w->handle & SLUICE_HANDLE_ON_GPU) == !omp_is_initial_device()) return false;
  bool right_kind = !(w->handle & SLUICE_HANDLE_SUMS) == !adds;
  if (!right_kind || items < 0) sluice_fail(w, right_kind ? SLUICE_FAULT_ITEMS : SLUICE_FAULT_KIND);
  return right_kind && items >= 0;
}

// One thread of the region notes that the handle is spent, which has to follow the one before it.
SLUICE_INLINE void sluice_sign_off(const sluice_worker *w) {
  if (sluice_thread_number() != 0 || sluice_team_number() != 0) return;
  uint32_t epoch = sluice_epoch_of(w->handle), *last = &sluice_state_of(w->handle)->last_epoch;
  if (__atomic_exchange_n(last, epoch, __ATOMIC_RELAXED) != epoch - 1)
    sluice_fail(w, SLUICE_FAULT_REPEATED);
}

// The sum over this lane and those before it, and in *total over all.
SLUICE_INLINE uint64_t sluice_scan_lanes(const sluice_worker *w, uint64_t value, uint64_t *total,
                                         bool wide) {
  uint64_t through = sluice_warp_scan(w->lanes, sluice_worker_lane(w), value, wide);
  *total = wide ? sluice_warp_shuffle64(w->lanes, through, w->width - 1)
                : sluice_warp_shuffle(w->lanes, (uint32_t)through, w->width - 1);
  return through;
}

#if SLUICE_LANES > 1

typedef struct {
  uint64_t strips[SLUICE_TEAM_SLOTS]; // each warp's count, and then its first slot
  uint32_t ticket;
  int32_t sums[SLUICE_MOST_SUMS][SLUICE_SUM_WORDS];
} sluice_loop_memory;

SLUICE_INLINE sluice_loop_memory *sluice_worker_memory(void) {
  SLUICE_TEAM_SHARED(sluice_loop_memory, memory);
  return memory;
}

SLUICE_INLINE void sluice_worker_sync(const sluice_worker *w) {
  if (w->threads > SLUICE_LANES)
    sluice_warps_barrier(w->threads);
  else
    sluice_warp_barrier(w->lanes);
}

#endif

// ---- The syntax ----

// Declares an array for the statement that follows. The flag has to be of a related type, but must
// not be the array's address: once that is compared, Clang takes the array from a GPU's heap.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SLUICE_WITH_ARRAY(type, name, length)                                                      \
  for (type name[length], *sluice_once_##name = (type *)sizeof(type); sluice_once_##name;          \
       sluice_once_##name = 0)
// NOLINTEND(bugprone-macro-parentheses)

#endif
