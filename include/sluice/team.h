// Primitives for use inside your own kernel: a `parallel` region of any size, on the host or within
// `target teams`. Header-only. Every thread of the team makes each call, in the same order; a
// thread with nothing to add says so in the arguments. Do not rely on a call as a barrier.
#ifndef SLUICE_TEAM_H
#define SLUICE_TEAM_H

#include <sluice/team_parts.h>

// Call once in each thread of the region, with one sluice_team_scratch that the team shares. On
// a GPU, a team is fastest if it is sized by `thread_limit`, and not by `num_threads`.
SLUICE_INLINE sluice_team sluice_team_join(sluice_team_scratch *scratch) {
  sluice_team team = {scratch, sluice_thread_number(), sluice_thread_count(), 0, 0, false};
#ifdef __NVPTX__
  team.leaves_idle = team.threads != __nvvm_read_ptx_sreg_ntid_x();
#endif
  if (sluice_splits_warp(&team)) sluice_start_counting(&team);
  return team;
}

// Returns the sum of `value` over the threads before this one, and gives all the team's *total.
SLUICE_INLINE int64_t sluice_team_scan(sluice_team *team, int64_t value, int64_t *total) {
  uint64_t through = sluice_warp_scan(sluice_lanes(team), sluice_lane(team), (uint64_t)value, true);
  return (int64_t)(sluice_team_scan_warps(team, through, total) + through - (uint64_t)value);
}

// Returns a keeping thread's slot, in thread order, or -1, and gives all the *count of keepers.
SLUICE_INLINE int sluice_team_compact(sluice_team *team, bool keep, int *count) {
  uint32_t keepers = sluice_warp_ballot(sluice_lanes(team), keep);
  int64_t total;
  uint64_t before = sluice_team_scan_warps(team, (uint64_t)__builtin_popcount(keepers), &total);
  *count = (int)total;
  return keep ? (int)before + __builtin_popcount(keepers & ((1u << sluice_lane(team)) - 1)) : -1;
}

// ---- Appending to one list from all teams ----

// The slots from `first` up to `end`.
typedef struct {
  int64_t first, end;
} sluice_slots;

SLUICE_INLINE sluice_slots sluice_slots_within(int64_t first, int64_t end, int64_t capacity) {
  sluice_slots slots = {first < capacity ? first : capacity, end < capacity ? end : capacity};
  return slots;
}

// Claims `wanted` neighbouring slots, from 0 to 2^20, of a list that all teams share, in no fixed
// order. *length starts at 0 and counts every claim, so it ends as the capacity that was needed;
// the slots that are returned never pass `capacity`. Claiming for several items at once is fastest.
SLUICE_INLINE sluice_slots sluice_team_append(sluice_team *team, int wanted, int64_t *length,
                                              int64_t capacity) {
  // Where hits are dense, one atomic for the team is worth two barriers. Where they are few, warps
  // claim alone, and meet only now and then to look again. Host barriers are never worth it.
  enum { SOLO_APPENDS = 64 };
  bool solo = SLUICE_LANES == 1 || team->solo_appends > 0;
  team->solo_appends -= team->solo_appends > 0;
  uint32_t lanes = sluice_lanes(team);
  if (solo && !sluice_warp_ballot(lanes, wanted > 0)) return sluice_slots_within(0, 0, 0);

  int lane = sluice_lane(team), last_lane = sluice_warp_size(team) - 1;
  int64_t through = (int64_t)sluice_warp_scan(lanes, lane, (uint64_t)wanted, false),
          total = through;
  if (!solo) through += (int64_t)sluice_team_scan_warps(team, (uint64_t)through, &total);
  sluice_team_slot claim = {0, 0};
  if (lane == last_lane && (solo || sluice_warp(team) == 0) && total > 0)
    claim.value = (uint64_t)__atomic_fetch_add(length, total, __ATOMIC_RELAXED);
  claim.value = solo ? sluice_warp_shuffle64(lanes, claim.value, last_lane)
                     : sluice_team_share(team, 0, claim)->value;
  if (!solo && 4 * total <= sluice_warps(team)) team->solo_appends = SOLO_APPENDS;

  int64_t end = (int64_t)claim.value + through;
  return sluice_slots_within(end - wanted, end, capacity);
}

// ---- The best score, and the best k ----

// The higher score is better, and of equal ones the lower id. Ids are not negative, and NaN is no
// score: pass it for a thread that has none. Where there is no entry, its id is -1 and its score
// NaN.
typedef struct {
  double score;
  int64_t id;
} sluice_scored;

SLUICE_INLINE sluice_team_slot sluice_slot_of(sluice_scored entry) {
  sluice_team_slot slot = {sluice_bits_of_double(entry.score), entry.id};
  return slot;
}

SLUICE_INLINE bool sluice_beats(sluice_scored a, sluice_scored b) {
  return sluice_slot_beats(sluice_slot_of(a), sluice_slot_of(b), true);
}

SLUICE_INLINE sluice_scored sluice_no_entry(void) {
  sluice_scored none = {__builtin_nan(""), -1};
  return none;
}

// Returns the team's best to every thread.
SLUICE_INLINE sluice_scored sluice_team_argmax(sluice_team *team, double score, int64_t id) {
  sluice_team_slot mine = {sluice_bits_of_double(score), id};
  sluice_team_slot best = sluice_team_best(team, mine, true);
  sluice_scored winner = {0, best.index};
  __builtin_memcpy(&winner.score, &best.value, sizeof winner.score);
  return sluice_score_key(best.value) ? winner : sluice_no_entry();
}

#include <sluice/queue.h>

#endif
