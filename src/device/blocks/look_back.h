// The look-back of sluice/look_back.h for the library's whole teams, and for every kind of sum.
#pragma once

#include "device/kernel.h"
#include <sluice/look_back.h>

// The library's short names for what it shares with users' loops.
typedef sluice_links tile_links;
typedef sluice_link_state link_state;
#define OWN_SUM SLUICE_OWN_SUM
#define RUNNING_SUM SLUICE_RUNNING_SUM
#define NO_SUM SLUICE_NO_SUM
#define LINK_BITS SLUICE_LINK_BITS
#define LAST_EPOCH SLUICE_LAST_EPOCH
#define link_of sluice_link_of
#define state_of_link sluice_state_of_link
#define write_link sluice_write_link

// Sums travel as bits. Counts stay below 2^48, which makes them one link instead of two.
typedef enum { SUM_COUNT, SUM_U32, SUM_U64, SUM_F32, SUM_F64 } sum_kind;

INLINE int sum_size(sum_kind kind) { return kind == SUM_U32 || kind == SUM_F32 ? 4 : 8; }
INLINE bool sum_is_float(sum_kind kind) { return kind == SUM_F32 || kind == SUM_F64; }

INLINE uint64_t add(uint64_t a, uint64_t b, sum_kind kind) {
  switch (kind) {
  case SUM_F32: return bits_of_float(float_from_bits(a) + float_from_bits(b));
  case SUM_F64: return bits_of_double(double_from_bits(a) + double_from_bits(b));
  case SUM_U32: return (uint32_t)a + (uint32_t)b;
  default: return a + b;
  }
}

typedef struct {
  uint64_t prefix;
  uint64_t passed[LOOK_BACK_REACH];
} look_back_memory;

typedef uint32_t ticket_memory;

INLINE int links_per_tile(sum_kind kind) { return kind == SUM_U64 || kind == SUM_F64 ? 2 : 1; }

INLINE void publish(tile_links c, int64_t tile, link_state state, uint64_t sum, sum_kind kind) {
  if (c.in_place) fence_device();
  int lane = this_lane();
  if (lane < links_per_tile(kind))
    write_link(c, tile * links_per_tile(kind) + lane, state, lane ? sum >> LINK_BITS : sum);
}

// Run by one warp. Floats are added from left to right, which gives the same bits from whichever
// running sum the fold starts.
INLINE uint64_t look_back(tile_links c, look_back_memory *memory, int64_t tile, sum_kind kind) {
  sluice_passed_sums passed = {memory->passed, sum_is_float(kind) ? LOOK_BACK_REACH : 0, 0};
  uint64_t gathered = sluice_look_back(c, tile, UINT32_MAX, this_lane(), tile >= grid_teams(),
                                       links_per_tile(kind) == 2, &passed);
  if (!sum_is_float(kind)) return sum_lanes(gathered, WARP, sum_size(kind));
  sync_warp();
  UNROLL(8)
  while (passed.count-- > 0) gathered = add(gathered, memory->passed[passed.count], kind);
  return gathered;
}

// The sum of the tiles before this one, to the whole team, which has read all of its input.
INLINE uint64_t tile_prefix(tile_links c, look_back_memory *memory, int64_t tile, uint64_t own_sum,
                            sum_kind kind) {
  if (this_warp() == 0) {
    publish(c, tile, OWN_SUM, own_sum, kind);
    uint64_t prefix = look_back(c, memory, tile, kind);
    publish(c, tile, RUNNING_SUM, add(prefix, own_sum, kind), kind);
    if (this_lane() == 0) memory->prefix = prefix;
  }
  sluice_team_barrier();
  return memory->prefix;
}

// A team has to pass a barrier between two draws.
INLINE int64_t draw_tile(sluice_team *team, tile_links c, ticket_memory *ticket, int64_t tiles) {
  // The handle starts afresh, so that no register has to hold it from tile to tile.
  team->thread = this_thread(), team->turn = 0;
  if (team->thread == 0) *ticket = sluice_draw_ticket(in_global(c.words - 1), tiles, grid_teams());
  sluice_team_barrier();
  return *ticket;
}

INLINE bool needs_tickets(tile_links c) { return sluice_needs_tickets(c, grid_teams()); }

// A loop over this team's share of `tiles`, which may be fewer than the links were taken for.
#define EACH_TILE(tile, team, links, ticket, tiles)                                                \
  for (int64_t(tile) = needs_tickets(links) ? draw_tile(team, links, ticket, tiles) : this_team(); \
       (tile) < (tiles);                                                                           \
       (tile) = needs_tickets(links) ? draw_tile(team, links, ticket, tiles) : INT64_MAX)

// One launch can do the work of two, if the tickets of its second stage follow those of its first.
// A thread of the last team to finish the first announces that, with up to LINK_BITS of news.
INLINE void announce(tile_links c, int64_t link, uint64_t news) {
  fence_device();
  write_link(c, link, OWN_SUM, news);
}

// The team then sees all that the first stage wrote.
INLINE uint64_t await_news(sluice_team *team, tile_links c, int64_t link) {
  sluice_team_slot news = {0};
  if (this_warp() == 0) {
    while (ballot(sluice_read_sum(c, link, &news.value, false) == NO_SUM))
      sluice_pause_for(SLUICE_PAUSE_NS);
    fence_device();
  }
  return sluice_team_share(team, 0, news)->value;
}
