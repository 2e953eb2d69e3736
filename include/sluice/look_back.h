// One pass over an array in which each tile learns the sum of all tiles before it (Merrill and
// Garland's decoupled look-back). A tile publishes its own sum, adds up what its predecessors have
// published back to the nearest running sum, and publishes its running sum in turn.
//
// The library's kernels and loop.h both stand on this. It is not a stable interface.
#ifndef SLUICE_LOOK_BACK_H
#define SLUICE_LOOK_BACK_H

#include <sluice/grid.h>

// A link is 48 bits of a sum under a tag: the launch's epoch, and whether the sum is a running one.
// The tag vouches for its own word, so links need no fence, and no clearing between launches. A
// `wide` sum, of more bits, takes two links.
enum { SLUICE_LINK_BITS = 48, SLUICE_LAST_EPOCH = (1 << 15) - 1 };
typedef enum { SLUICE_OWN_SUM, SLUICE_RUNNING_SUM, SLUICE_NO_SUM } sluice_link_state;

typedef struct {
  uint64_t *words; // the tickets' counter lies just before them, and is zero between launches
  uint32_t tiles;
  uint16_t epoch;
  bool in_place; // tiles write where earlier tiles read, so a link has to order those accesses
} sluice_links;

// Polling takes bandwidth from the very loads that it waits for, so once the GPU is crowded with
// tiles a look-back starts late and retries slowly.
enum { SLUICE_PAUSE_NS = 100, SLUICE_CROWDED_PAUSE_NS = 500, SLUICE_CROWDED_HEAD_START_NS = 2000 };

SLUICE_INLINE uint64_t sluice_link_bits(uint64_t bits) {
  return bits & ((UINT64_C(1) << SLUICE_LINK_BITS) - 1);
}

SLUICE_INLINE uint64_t sluice_link_of(sluice_links c, sluice_link_state state, uint64_t bits) {
  return (uint64_t)(c.epoch * 2u + state) << SLUICE_LINK_BITS | sluice_link_bits(bits);
}

SLUICE_INLINE sluice_link_state sluice_state_of_link(sluice_links c, uint64_t link) {
  uint32_t state = (uint32_t)(link >> SLUICE_LINK_BITS) - c.epoch * 2u;
  return state < SLUICE_NO_SUM ? (sluice_link_state)state : SLUICE_NO_SUM;
}

SLUICE_INLINE void sluice_write_link(sluice_links c, int64_t link, sluice_link_state state,
                                     uint64_t bits) {
  sluice_store_relaxed(c.words + link, sluice_link_of(c, state, bits));
}

SLUICE_INLINE sluice_link_state sluice_read_sum(sluice_links c, int64_t tile, uint64_t *sum,
                                                bool wide) {
  const uint64_t *link = c.words + tile * (wide ? 2 : 1);
  uint64_t low = sluice_load_relaxed(link), high = wide ? sluice_load_relaxed(link + 1) : 0;
  *sum = high << SLUICE_LINK_BITS | sluice_link_bits(low);
  bool torn = wide && (high ^ low) >> SLUICE_LINK_BITS;
  return torn ? SLUICE_NO_SUM : sluice_state_of_link(c, low);
}

// Where a look-back lists the sums that it passes, the nearest first, if their order matters. It
// waits rather than pass more than there is `room` for, which is whole warps.
typedef struct {
  uint64_t *sums;
  int room, count;
} sluice_passed_sums;

// Run by the first `lanes` of one warp, each on one predecessor at a time. The sum of the tiles
// before this one is that of what the lanes return, unless `passed` has room to list it instead.
SLUICE_INLINE uint64_t sluice_look_back(sluice_links c, int64_t tile, uint32_t lanes, int lane,
                                        bool crowded, bool wide, sluice_passed_sums *passed) {
  uint64_t gathered = 0;
  if (crowded) sluice_pause_for(SLUICE_CROWDED_HEAD_START_NS);
  for (uint32_t running = 0; !running;) {
    int64_t mine = tile - 1 - passed->count - lane;
    uint64_t sum = 0;
    sluice_link_state state = mine < 0 ? SLUICE_RUNNING_SUM : sluice_read_sum(c, mine, &sum, wide);
    running = sluice_warp_ballot(lanes, state == SLUICE_RUNNING_SUM);
    uint32_t needed = (running ^ (running - 1)) & lanes; // those up to the nearest running sum
    bool out_of_room = passed->room && !running && passed->count + SLUICE_LANES == passed->room;
    if ((sluice_warp_ballot(lanes, state == SLUICE_NO_SUM) & needed) || out_of_room) {
      running = 0;
      sluice_pause_for(crowded ? SLUICE_CROWDED_PAUSE_NS : SLUICE_PAUSE_NS);
      continue;
    }
    if (passed->room)
      passed->sums[passed->count + lane] = sum;
    else if (needed >> lane & 1)
      gathered += sum;
    passed->count += __builtin_popcount(needed);
  }
  return gathered;
}

// Teams take tiles by ticket, so a team waits only for teams that are already running. Where each
// team has one tile at most, its number serves as its ticket, since a GPU starts teams in order.
SLUICE_INLINE bool sluice_needs_tickets(sluice_links c, int teams) {
  return c.tiles > (uint32_t)teams;
}

// Every team draws until it gets a blank, and the last blank resets the counter.
SLUICE_INLINE uint32_t sluice_draw_ticket(uint32_t *counter, int64_t tiles, int teams) {
  return sluice_count_around(counter, (uint32_t)(tiles + teams - 1));
}

#endif
