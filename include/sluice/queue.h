// Part of team.h: a team's running top k of scores that are never stored.
//
// An offer costs one comparison with the k-th best that the thread last saw. Hits wait on a stack
// in the thread's own memory. When one is full, the warp merges its stacks into the sorted list, a
// batch at a time under the team's lock, while the other warps go on scoring. The newest hits go
// first: if scores keep rising, those raise the bar above most of the others.
#ifndef SLUICE_QUEUE_H
#define SLUICE_QUEUE_H

#ifndef SLUICE_TEAM_H
#error "include <sluice/team.h> instead"
#endif

enum {
  SLUICE_QUEUE_BATCH = 32,
  SLUICE_QUEUE_SHARE = SLUICE_QUEUE_BATCH / SLUICE_LANES, // of a batch, from each thread
  SLUICE_QUEUE_HELD = SLUICE_LANES == 1 ? 1024 : 32,
};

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
  uint32_t lanes;
  float rough_bar; // the bar's score, rounded: all that passes the bar passes this
  sluice_scored bar, hits[SLUICE_QUEUE_HELD];
} sluice_queue;

// For a GPU, Clang may copy a whole struct a byte at a time, or keep it in local memory.
SLUICE_INLINE sluice_scored sluice_load_entry(const sluice_scored *from) {
  sluice_scored entry = {from->score, from->id};
  return entry;
}

SLUICE_INLINE void sluice_store_entry(sluice_scored *to, sluice_scored entry) {
  to->score = entry.score, to->id = entry.id;
}

// Starts an empty queue in `best`: k entries, at least 1, that the team shares. Team-shared memory
// is the fastest place for them.
SLUICE_INLINE void sluice_queue_begin(sluice_queue *queue, const sluice_team *team,
                                      sluice_queue_scratch *scratch, sluice_scored *best, int k) {
  queue->team.scratch = team->scratch; // member by member, for that same reason
  queue->team.thread = team->thread, queue->team.threads = team->threads;
  queue->team.leaves_idle = team->leaves_idle;
  queue->scratch = scratch;
  queue->best = best;
  queue->k = k;
  queue->held = 0;
  queue->lanes = sluice_lanes(team);
  queue->rough_bar = -__builtin_inff();
  sluice_store_entry(&queue->bar, sluice_no_entry());
  sluice_team_sync(team); // an earlier queue's results may still be in use
  for (int i = team->thread; i < k; i += team->threads) best[i] = sluice_no_entry();
  if (team->thread == 0) scratch->lock = 0;
  sluice_team_sync(team);
}

SLUICE_INLINE sluice_team_slot sluice_queue_key(sluice_scored entry) {
  sluice_team_slot key = {sluice_score_key(sluice_bits_of_double(entry.score)), entry.id};
  return key;
}

// One thread's share of a batch.
typedef struct {
  sluice_scored hits[SLUICE_QUEUE_SHARE];
  int count;
} sluice_queue_batch;

// Takes the newest hits that still beat the bar, and drops those on the way that do not.
SLUICE_INLINE void sluice_queue_take_hits(sluice_queue *queue, sluice_queue_batch *batch) {
  batch->count = 0;
  while (queue->held > 0 && batch->count < SLUICE_QUEUE_SHARE) {
    sluice_scored hit = sluice_load_entry(&queue->hits[--queue->held & (SLUICE_QUEUE_HELD - 1)]);
    batch->hits[batch->count % SLUICE_QUEUE_SHARE] = hit;
    batch->count +=
        sluice_queue_key(hit).value && sluice_beats(hit, sluice_load_entry(&queue->bar));
  }
}

// Sorts the batch, and finds how many entries of the list stay ahead of each hit.
SLUICE_INLINE int sluice_queue_place_hits(sluice_queue *queue, const sluice_queue_batch *batch) {
  sluice_queue_scratch *s = queue->scratch;
  uint32_t holders = sluice_warp_ballot(queue->lanes, batch->count);
  int first = __builtin_popcount(holders & ((1u << sluice_lane(&queue->team)) - 1));
  int count = SLUICE_LANES == 1 ? batch->count : __builtin_popcount(holders);
  for (int i = 0; i < SLUICE_QUEUE_SHARE && i < batch->count; i++) {
    sluice_team_slot key = sluice_queue_key(batch->hits[i]);
    s->keys[first + i].value = key.value, s->keys[first + i].index = key.index;
  }
  sluice_warp_barrier(queue->lanes);
  for (int i = 0; i < SLUICE_QUEUE_SHARE && i < batch->count; i++) {
    sluice_scored hit = batch->hits[i];
    int rank = 0, low = 0;
#pragma GCC unroll 2 // any more takes registers from the caller's whole kernel
    for (int other = 0; other < count; other++) {
      // Of two hits with one score and id, the earlier goes first.
      sluice_team_slot key = sluice_queue_key(hit);
      key.index = (int64_t)((uint64_t)key.index + (other < first + i));
      sluice_team_slot rival = {s->keys[other].value, s->keys[other].index};
      rank += sluice_slot_beats(rival, key, false);
    }
    for (int high = queue->k; low < high;) {
      int middle = (low + high) / 2;
      if (sluice_beats(hit, sluice_load_entry(&queue->best[middle])))
        high = middle;
      else
        low = middle + 1;
    }
    sluice_store_entry(&s->sorted[rank], hit);
    s->places[rank] = low;
  }
  sluice_warp_barrier(queue->lanes);
  return count;
}

// Moves each entry back by the number of hits that go before it, from the end, and fills the gaps.
SLUICE_INLINE void sluice_queue_insert(sluice_queue *queue, int count) {
  const sluice_queue_scratch *s = queue->scratch;
  int lane = sluice_lane(&queue->team),
      width = __builtin_popcount(sluice_warp_ballot(queue->lanes, true));
  SLUICE_ROLLED
  for (int end = queue->k, shift = count; sluice_warp_any(queue->lanes, end > s->places[0]);
       end -= width) {
    int from = end - 1 - lane;
    SLUICE_ROLLED
    while (shift > 0 && s->places[shift - 1] > from) shift--;
    sluice_scored entry = sluice_load_entry(&queue->best[shift ? from : 0]);
    sluice_warp_barrier(queue->lanes);
    if (shift && from + shift < queue->k) sluice_store_entry(&queue->best[from + shift], entry);
  }
  sluice_warp_barrier(queue->lanes);
  SLUICE_ROLLED
  for (int i = lane; i < count; i += width)
    if (s->places[i] + i < queue->k)
      sluice_store_entry(&queue->best[s->places[i] + i], sluice_load_entry(&s->sorted[i]));
  sluice_warp_barrier(queue->lanes);
}

// A GPU has the fences instead. An ordered atomic would only make its compiler load the queue's
// members again at every offer.
#define SLUICE_TEAM_ORDER(order) (SLUICE_LANES == 1 ? (order) : __ATOMIC_RELAXED)

SLUICE_INLINE void sluice_queue_merge(sluice_queue *queue, const sluice_queue_batch *batch) {
  bool leader = sluice_lane(&queue->team) == 0;
  int *lock = &queue->scratch->lock;
  while (!sluice_warp_any(
      queue->lanes, leader && !__atomic_exchange_n(lock, 1, SLUICE_TEAM_ORDER(__ATOMIC_ACQUIRE))))
    sluice_pause();
  sluice_team_fence();
  sluice_warp_barrier(queue->lanes);
  sluice_queue_insert(queue, sluice_queue_place_hits(queue, batch));
  sluice_store_entry(&queue->bar, sluice_load_entry(&queue->best[queue->k - 1]));
  sluice_warp_barrier(queue->lanes);
  sluice_team_fence();
  if (leader) __atomic_exchange_n(lock, 0, SLUICE_TEAM_ORDER(__ATOMIC_RELEASE));
}

// Empties the warp's stacks. Every loop here that holds a vote or a barrier is left at its head,
// and by a vote. NVIDIA's assembler then sees that the lanes stay in step. If it does not, it
// checks that at every offer, with BRA.DIV or WARPSYNC, which makes every miss slower.
SLUICE_INLINE void sluice_queue_flush(sluice_queue *queue) {
  while (sluice_warp_any(queue->lanes, queue->held > 0)) {
    sluice_queue_batch batch;
    sluice_queue_take_hits(queue, &batch);
    if (sluice_warp_any(queue->lanes, batch.count)) sluice_queue_merge(queue, &batch);
  }
  queue->rough_bar = queue->bar.id < 0 ? -__builtin_inff() : (float)queue->bar.score;
}

SLUICE_INLINE bool sluice_queue_is_near(const sluice_queue *queue, double score) {
  return (float)score >= queue->rough_bar;
}

// False means that the thread may skip its offers of scores up to `bound`. Threads that run in step
// get one answer. Asking once for the highest of several scores is cheaper than offering each.
SLUICE_INLINE bool sluice_queue_wants(const sluice_queue *queue, double bound) {
  return __builtin_expect(sluice_warp_any(queue->lanes, sluice_queue_is_near(queue, bound)), 0);
}

SLUICE_INLINE void sluice_queue_offer(sluice_queue *queue, double score, int64_t id) {
  if (!sluice_queue_wants(queue, score)) return;
  sluice_scored entry = {score, id};
  if (sluice_queue_is_near(queue, score))
    sluice_store_entry(&queue->hits[queue->held++ & (SLUICE_QUEUE_HELD - 1)], entry);
  if (sluice_warp_any(queue->lanes, queue->held == SLUICE_QUEUE_HELD)) sluice_queue_flush(queue);
}

// Leaves the best first in `best`, for the whole team to read, and returns how many there are.
SLUICE_INLINE int sluice_queue_finish(sluice_queue *queue) {
  sluice_queue_flush(queue);
  sluice_team_sync(&queue->team);
  int found = queue->k;
  while (found > 0 && queue->best[found - 1].id < 0) found--;
  sluice_team_sync(&queue->team);
  return found;
}

#endif
