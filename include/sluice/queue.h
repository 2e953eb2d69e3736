// Part of team.h: a team's running top k of scores that are never stored.
//
// An offer costs one comparison with the k-th best that the thread last saw. Hits wait in the
// thread's own memory, and a warp merges a batch of them into the sorted list under the team's
// lock, while the other warps go on scoring.
#ifndef SLUICE_QUEUE_H
#define SLUICE_QUEUE_H

#ifndef SLUICE_TEAM_H
#error "include <sluice/team.h> instead"
#endif

enum { SLUICE_QUEUE_BATCH = 32, SLUICE_QUEUE_HELD = SLUICE_QUEUE_BATCH / SLUICE_LANES };

// Declare one that the team shares. It needs no initial value.
typedef struct {
  sluice_team_slot keys[SLUICE_QUEUE_BATCH];
  sluice_scored sorted[SLUICE_QUEUE_BATCH];
  int places[SLUICE_QUEUE_BATCH];
  int lock;
} sluice_queue_scratch;

// One thread's handle on its team's queue.
typedef struct {
  sluice_team team;
  sluice_queue_scratch *scratch;
  sluice_scored *best;
  int k, held;
  float rough_bar; // the bar's score, rounded: all that passes the bar passes this
  sluice_scored bar, hits[SLUICE_QUEUE_HELD];
} sluice_queue;

// Starts an empty queue in `best`: k entries, at least 1, that the team shares. Team-shared memory
// is the fastest place for them.
SLUICE_INLINE void sluice_queue_begin(sluice_queue *queue, const sluice_team *team,
                                      sluice_queue_scratch *scratch, sluice_scored *best, int k) {
  queue->team = *team;
  queue->scratch = scratch;
  queue->best = best;
  queue->k = k;
  queue->held = 0;
  queue->rough_bar = -__builtin_inff();
  queue->bar = sluice_no_entry();
  sluice_team_sync(team); // an earlier queue's results may still be in use
  for (int i = team->thread; i < k; i += team->threads) best[i] = sluice_no_entry();
  if (team->thread == 0) scratch->lock = 0;
  sluice_team_sync(team);
}

SLUICE_INLINE sluice_team_slot sluice_queue_key(sluice_scored entry) {
  sluice_team_slot key = {sluice_score_key(sluice_bits_of_double(entry.score)), entry.id};
  return key;
}

// Sorts the warp's hits, and finds how many entries of the list stay ahead of each.
SLUICE_INLINE int sluice_queue_place_hits(sluice_queue *queue) {
  sluice_queue_scratch *s = queue->scratch;
  uint32_t lanes = sluice_lanes(&queue->team), holders = sluice_warp_ballot(lanes, queue->held);
  int lane = sluice_lane(&queue->team), first = __builtin_popcount(holders & ((1u << lane) - 1));
  int count = SLUICE_LANES == 1 ? queue->held : __builtin_popcount(holders);
  for (int i = 0; i < SLUICE_QUEUE_HELD && i < queue->held; i++)
    s->keys[first + i] = sluice_queue_key(queue->hits[i]);
  sluice_warp_barrier(lanes);
  for (int i = 0; i < SLUICE_QUEUE_HELD && i < queue->held; i++) {
    sluice_scored hit = queue->hits[i];
    int rank = 0, low = 0;
#pragma GCC unroll 2 // any more takes registers from the caller's whole kernel
    for (int other = 0; other < count; other++) {
      // Of two hits with one score and id, the earlier goes first.
      sluice_team_slot key = sluice_queue_key(hit);
      key.index = (int64_t)((uint64_t)key.index + (other < first + i));
      rank += sluice_slot_beats(s->keys[other], key, false);
    }
    for (int high = queue->k; low < high;) {
      int middle = (low + high) / 2;
      if (sluice_beats(hit, queue->best[middle]))
        high = middle;
      else
        low = middle + 1;
    }
    s->sorted[rank] = hit;
    s->places[rank] = low;
  }
  sluice_warp_barrier(lanes);
  return count;
}

// Moves each entry back by the number of hits that go before it, from the end, and fills the gaps.
SLUICE_INLINE void sluice_queue_insert(sluice_queue *queue, int count) {
  const sluice_queue_scratch *s = queue->scratch;
  uint32_t lanes = sluice_lanes(&queue->team);
  int lane = sluice_lane(&queue->team), width = sluice_warp_size(&queue->team), shift = count;
  for (int end = queue->k; end > s->places[0]; end -= width) {
    int from = end - 1 - lane;
    while (shift > 0 && s->places[shift - 1] > from) shift--;
    // Clang would keep a whole struct in local memory across the barrier.
    double score = queue->best[shift ? from : 0].score;
    int64_t id = queue->best[shift ? from : 0].id;
    sluice_warp_barrier(lanes);
    if (shift && from + shift < queue->k)
      queue->best[from + shift].score = score, queue->best[from + shift].id = id;
  }
  sluice_warp_barrier(lanes);
  for (int i = lane; i < count; i += width)
    if (s->places[i] + i < queue->k) queue->best[s->places[i] + i] = s->sorted[i];
  sluice_warp_barrier(lanes);
}

SLUICE_INLINE void sluice_queue_merge(sluice_queue *queue) {
  uint32_t lanes = sluice_lanes(&queue->team);
  bool leader = sluice_lane(&queue->team) == 0;
  int *lock = &queue->scratch->lock;
  while (!sluice_warp_ballot(lanes, leader && !__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE)))
    sluice_pause();
  sluice_team_fence();
  sluice_warp_barrier(lanes);
  sluice_queue_insert(queue, sluice_queue_place_hits(queue));
  queue->held = 0;
  queue->bar = queue->best[queue->k - 1];
  sluice_warp_barrier(lanes);
  sluice_team_fence();
  if (leader) __atomic_exchange_n(lock, 0, __ATOMIC_RELEASE);
  if (queue->bar.id >= 0) queue->rough_bar = (float)queue->bar.score;
}

// False means that the thread may skip its offers of scores up to `bound`. Threads that run in step
// get one answer. Asking once for the highest of several scores is cheaper than offering each.
SLUICE_INLINE bool sluice_queue_wants(const sluice_queue *queue, double bound) {
  bool near = (float)bound >= queue->rough_bar;
#ifdef __NVPTX__ // two instructions fewer than a ballot
  return __builtin_expect(__nvvm_vote_any_sync(sluice_lanes(&queue->team), near), 0);
#else
  return __builtin_expect(sluice_warp_ballot(sluice_lanes(&queue->team), near) != 0, 0);
#endif
}

SLUICE_INLINE void sluice_queue_offer(sluice_queue *queue, double score, int64_t id) {
  if (!sluice_queue_wants(queue, score)) return;
  uint32_t lanes = sluice_lanes(&queue->team);
  sluice_scored entry = {score, id};
  bool hit = sluice_score_key(sluice_bits_of_double(score)) && sluice_beats(entry, queue->bar);
  if (sluice_warp_ballot(lanes, hit && queue->held == SLUICE_QUEUE_HELD)) sluice_queue_merge(queue);
  if (hit) queue->hits[queue->held++ % SLUICE_QUEUE_HELD] = entry;
}

// Leaves the best first in `best`, for the whole team to read, and returns how many there are.
SLUICE_INLINE int sluice_queue_finish(sluice_queue *queue) {
  if (sluice_warp_ballot(sluice_lanes(&queue->team), queue->held)) sluice_queue_merge(queue);
  sluice_team_sync(&queue->team);
  int found = queue->k;
  while (found > 0 && queue->best[found - 1].id < 0) found--;
  sluice_team_sync(&queue->team);
  return found;
}

#endif
