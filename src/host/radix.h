// The radix pass, which deals a pile into buckets by a digit, keeping the order within each.
#pragma once

#include "host/pile.h"
#include "host/prefix.h"
#include "host/radix_tuning.h"
#include "host/team.h"

#define crew_bytes PER_SET(crew_bytes)
#define seat_crew PER_SET(seat_crew)
#define in_a_buffer PER_SET(in_a_buffer)
#define deal_pile PER_SET(deal_pile)
#define deal_loads PER_SET(deal_loads)

enum { MOST_BUCKETS = 1 << MOST_DIGIT_BITS };

// Threads and their memory. Each has a desk, which it may use as it likes between passes.
typedef struct {
  int threads;
  char *desks;
  int64_t desk_bytes;
  char *buffers[2]; // passes go from one to the other, and entries stay within their pile's range
  int depth;        // how many passes enclose its work
  int64_t stacked;  // the bucket bounds that they hold
} crew;

// What a crew is made for. Without `deals`, it has one buffer and makes no pass.
typedef struct {
  int threads;
  int64_t desk_bytes, buffer_bytes;
  bool deals;
} crew_needs;

int64_t crew_bytes(const crew_needs *needs);
crew seat_crew(const crew_needs *needs, void *memory);

INLINE char *desk_of(const crew *team, int64_t thread) {
  return team->desks + thread * team->desk_bytes;
}

INLINE bool is_for_one_thread(const pile *p, int threads) {
  return threads == 1 || p->count <= UNSHARED_ENTRIES;
}

// For about so many buckets, if they keep the team busy and a pass can make them.
INLINE int bits_for_buckets(int64_t buckets, const crew *team) {
  buckets = max64(buckets, team->threads * STRIPES_PER_THREAD);
  return (int)min64(MOST_DIGIT_BITS, bit_length((uint64_t)buckets - 1));
}

INLINE digit digit_for_buckets(const pile *p, int64_t buckets, const crew *team) {
  return leading_digit(p->lowest, p->highest, bits_for_buckets(buckets, team));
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

// Deals the loads alone by rank, into the pile's range of a contiguous array, if that has any room.
// Returns where the buckets start, or null if a rank is not the pile's.
const int64_t *deal_loads(const pile *p, const crew *team, const sluice_array *to);
