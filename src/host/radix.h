// The radix pass, which deals a pile into buckets by a digit, keeping the order within each.
#pragma once

#include "host/pile.h"
#include "host/radix_tuning.h"
#include "host/team.h"

#define crew_bytes PER_SET(crew_bytes)
#define seat_crew PER_SET(seat_crew)
#define own_desk PER_SET(own_desk)
#define in_a_buffer PER_SET(in_a_buffer)
#define deal_pile PER_SET(deal_pile)

// Threads and their memory. Each has a desk, which it may use as it likes between passes.
typedef struct {
  int threads;
  char *desks;
  int64_t desk_bytes;
  char *buffers[2]; // passes go from one to the other, and entries stay within their pile's range
  int64_t stacked;  // the bucket bounds that enclosing passes hold
} crew;

// What a crew is made for. Without `deals`, it has one buffer and makes no pass.
typedef struct {
  int threads;
  int64_t desk_bytes, buffer_bytes;
  bool deals;
} crew_needs;

int64_t crew_bytes(crew_needs needs);
crew seat_crew(crew_needs needs, void *memory);

// The calling thread's, in a visit of chunks that has `threads` threads.
char *own_desk(const crew *team, int threads);

// Stripes are the chunks of passes that keep something for each.
INLINE split split_into_stripes(int64_t count, int threads) {
  int64_t stripes = threads > 1 ? threads * STRIPES_PER_THREAD : 1;
  return split_work(count, round_up(ceil_div(count, stripes), BATCH), threads);
}

// The buffer that a pile's entries are not in.
INLINE char *other_buffer(const crew *team, const pile *p) {
  return team->buffers[p->buffer == team->buffers[0]];
}

// The same pile, packed into a buffer if it is still in its source.
pile in_a_buffer(pile p, const crew *team);

typedef void pile_visitor(void *work, const pile *p, const crew *team);

// Visits every bucket, empty or not: large ones with the whole team, and the others each with one
// of its threads. Returns false, having visited none, if a rank has no digit.
bool deal_pile(const pile *p, digit d, const crew *team, pile_visitor *visit, void *work);
