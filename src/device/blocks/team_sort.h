// A team's stable sort of a tile of keys, as one segment or as many.
//
// It works on groups: stretches of places whose items belong there, in some order. A round spreads
// each large group's items over as many slots as it has places, in proportion to where their ranks
// lie between its lowest and its highest, and each slot is then a group. Where the ranks are even
// that takes one round, and a clump takes another of its own. If all ranks of a group are equal,
// the items' numbers stand in for them. A tile that is one segment has a first round of its own,
// which needs few of these steps. In the end, exchanges between neighbours order the small groups.
#pragma once

#include "device/blocks/gathered_tile.h"

// There is an entry for each place. From the top, it has its group's first place, a fraction that
// tells where in its slot the item fell, and the item. So entries compare as their items do, unless
// they differ only in the item.
enum { ITEM_BITS = 12, FRACTION_BITS = 8, START_SHIFT = ITEM_BITS + FRACTION_BITS };

_Static_assert(SORT_TILE <= 1 << ITEM_BITS, "an entry holds any item or start");

// No two large groups start among the same SMALL_GROUP places.
enum { LARGE_GROUPS = SORT_TILE / SMALL_GROUP, NO_START = UINT16_MAX };

INLINE uint32_t item_of(uint32_t entry) { return entry % (1 << ITEM_BITS); }
INLINE uint32_t start_of(uint32_t entry) { return entry >> START_SHIFT; }

// Takes a rank, or an item's number, to a slot and a fraction.
typedef struct {
  _Alignas(vector) uint64_t lowest;
  uint32_t scale; // or until that is known, the number of slots
  uint16_t start;
  uint8_t shift;
  bool by_item;
} slot_map;

typedef struct {
  slot_map map;
  uint64_t highest;
  uint32_t lowest_item, highest_item;
} large_group;

typedef struct {
  gathered_tile tile; // whose `order` holds the slots' counts meanwhile
  _Alignas(vector) uint32_t entries[SORT_TILE];
  large_group groups[LARGE_GROUPS];
  uint64_t changes[TEAM_WARPS];
  uint16_t large_starts[LARGE_GROUPS]; // of the groups that await a round, else NO_START
  bool has_level[SORT_TILE / WARP];    // for each row of places: see is_level_with()
  bool needs_round;
} team_sort_memory;

// Once for any number of sorts, before a barrier.
INLINE void begin_team_sorts(team_sort_memory *m) {
  if (this_thread() < LARGE_GROUPS) m->large_starts[this_thread()] = NO_START;
  if (this_thread() < COUNT_OF(m->has_level)) m->has_level[this_thread()] = false;
  m->needs_round = false;
}

// Each group has to be announced once, unless it is small.
INLINE void announce_group(team_sort_memory *m, uint32_t start, uint32_t length) {
  if (length <= SMALL_GROUP) return;
  m->groups[start / SMALL_GROUP] = (large_group){
      {UINT64_MAX, .scale = length, .start = (uint16_t)start}, .lowest_item = UINT32_MAX};
  m->large_starts[start / SMALL_GROUP] = (uint16_t)start, m->needs_round = true;
}

INLINE bool is_large(const team_sort_memory *m, uint32_t start) {
  return m->large_starts[start / SMALL_GROUP] == start;
}

// ---- A round ----

typedef struct {
  uint64_t lowest, highest;
  uint32_t lowest_item, highest_item;
} group_bounds;

INLINE void raise_bound(uint64_t *bound, uint64_t to, int size) {
  if (key_above(to, load_bits(bound, size), size))
    size == 8 ? ATOMIC_MAX(bound, to) : ATOMIC_MAX((any32 *)bound, (uint32_t)to);
}

INLINE void lower_bound(uint64_t *bound, uint64_t to, int size) {
  if (key_above(load_bits(bound, size), to, size))
    size == 8 ? ATOMIC_MIN(bound, to) : ATOMIC_MIN((any32 *)bound, (uint32_t)to);
}

INLINE void widen_group(team_sort_memory *m, uint32_t start, group_bounds b, int size) {
  large_group *g = &m->groups[start / SMALL_GROUP];
  lower_bound(&g->map.lowest, b.lowest, size);
  raise_bound(&g->highest, b.highest, size);
  if (b.lowest != b.highest) return;
  ATOMIC_MIN(&g->lowest_item, b.lowest_item);
  ATOMIC_MAX(&g->highest_item, b.highest_item);
}

// A thread looks at neighbouring places, so that it meets few groups. An odd number of them keeps
// the lanes in different banks.
INLINE void bound_groups(team_sort_memory *m, tile_ranking by, int count, int size) {
  const group_bounds empty = {all_bits(size), 0, UINT32_MAX, 0};
  group_bounds b = empty;
  uint32_t start = NO_START; // of the large group in hand
  int share = (int)((unsigned)(count + TEAM_THREADS - 1) / TEAM_THREADS) | 1,
      first = this_thread() * share, end = min32(first + share, count);
  UNROLL(1)
  for (int place = first; place < end; place++) {
    uint32_t entry = m->entries[place], item = item_of(entry);
    if (!is_large(m, start_of(entry))) continue;
    uint64_t rank = rank_in_tile(&m->tile, by, item, size);
    if (start != NO_START && start_of(entry) != start) widen_group(m, start, b, size), b = empty;
    start = start_of(entry);
    b = (group_bounds){lower_key(b.lowest, rank, size), higher_key(b.highest, rank, size),
                       (uint32_t)lower_key(b.lowest_item, item, 4),
                       (uint32_t)higher_key(b.highest_item, item, 4)};
  }
  uint32_t busy = ballot(start != NO_START);
  if (!busy) return;
  int leader = last_bit(busy);
  if (ballot(start == shuffle(start, leader, 4)) == busy) {
    b.lowest = lowest_in_warp(b.lowest, size), b.highest = highest_in_warp(b.highest, size);
    if (b.lowest == b.highest) {
      b.lowest_item = (uint32_t)lowest_in_warp(b.lowest_item, 4);
      b.highest_item = (uint32_t)highest_in_warp(b.highest_item, 4);
    }
    if (this_lane() != leader) return;
  }
  if (start != NO_START) widen_group(m, start, b, size);
}

// The top 32 bits of a difference, once it is shifted up.
INLINE uint32_t leading_bits(uint64_t difference, int shift, int size) {
  return size == 8 ? (uint32_t)(difference << shift >> 32) : (uint32_t)difference << shift;
}

// Takes leading bits, which have their top one set at the highest, to a slot and a fraction. It is
// a little less than exact, so that rounding cannot take the highest past the last slot.
INLINE uint32_t scale_for(uint32_t highest, uint32_t slots) {
  return (uint32_t)((float)(slots << FRACTION_BITS) * 0x1.FFFFp31F *
                    rough_reciprocal((float)highest));
}

INLINE void map_group(team_sort_memory *m, int group, int size) {
  large_group g = m->groups[group];
  uint64_t range = (g.highest - g.map.lowest) & all_bits(size);
  if (range == 0)
    g.map.by_item = true, g.map.lowest = g.lowest_item, range = g.highest_item - g.lowest_item;
  g.map.shift = (uint8_t)(8 * size - bit_length(range));
  g.map.scale = scale_for(leading_bits(range, g.map.shift, size), g.map.scale);
  m->groups[group].map = g.map;
}

// A thread's share of the slots' counts, which are two to a word.
enum { SLOT_WORDS = SORT_ROWS / 2 };

INLINE void clear_slots(team_sort_memory *m) {
  UNROLL()
  for (int i = 0; i < SLOT_WORDS; i++)
    ((any32 *)m->tile.order)[i * TEAM_THREADS + this_thread()] = 0;
}

// Counts an item, if it `exists`, for the slot of a code. Returns the code, and below it how many
// came to the slot before.
INLINE uint32_t take_turn(team_sort_memory *m, uint32_t code, bool exists) {
  uint32_t slot = code >> FRACTION_BITS, half = slot % 2 * 16;
  uint32_t counts = add_in_team_if(exists, (any32 *)m->tile.order + slot / 2, 1u << half);
  return code << ITEM_BITS | (counts >> half) % (1 << ITEM_BITS);
}

// Turns the counts into starts, between two barriers.
INLINE void sum_slots(sluice_team *team, team_sort_memory *m) {
  any32 *counts = (any32 *)m->tile.order + team->thread * SLOT_WORDS;
  uint32_t words[SLOT_WORDS], sum = 0;
  sluice_team_barrier();
  if (team->thread < LARGE_GROUPS) m->large_starts[team->thread] = NO_START;
  UNROLL()
  for (int i = 0; i < SLOT_WORDS; i++) sum += words[i] = counts[i];
  sum = (sum + (sum >> 16)) & 0xFFFF;
  uint32_t start = team_prefix(team, sum), end = start + sum;
  UNROLL()
  for (int i = 0; i < SLOT_WORDS; i++) {
    counts[i] = start * 0x10001 + (words[i] << 16);
    start = (counts[i] + words[i]) >> 16;
  }
  if (sum > SMALL_GROUP) {
    UNROLL(1)
    for (int slot = SORT_ROWS - 1; slot >= 0; slot--, end = start) {
      start = ((const any16 *)counts)[slot];
      announce_group(m, start, end - start);
    }
  }
  sluice_team_barrier();
}

// For what take_turn() has returned.
INLINE void enter_item(team_sort_memory *m, uint32_t turn, uint32_t item, bool exists) {
  uint32_t start = ((const any16 *)m->tile.order)[start_of(turn)], distance = item_of(turn),
           entry = start << START_SHIFT | (turn % (1 << START_SHIFT) - distance) | item;
  store_in_team_if(exists, m->entries + start + distance, entry);
}

INLINE void spread_groups(sluice_team *team, team_sort_memory *m, tile_ranking by, tile_extent e,
                          int size) {
  bound_groups(m, by, e.count, size);
  clear_slots(m);
  sluice_team_barrier();
  if (this_thread() < LARGE_GROUPS && m->large_starts[this_thread()] != NO_START)
    map_group(m, this_thread(), size);
  m->needs_round = false;
  sluice_team_barrier();

  // An item of a small group counts for the slot of its own place, and so stays there.
  uint32_t turns[SORT_ROWS] = {0}, items[SORT_ROWS / 2] = {0}, moving = 0;
  EACH_ROW(r, e) {
    uint32_t place = nearest_item(e, r), entry = m->entries[place], item = item_of(entry),
             code = place << FRACTION_BITS;
    bool exists = item_in_row(e, r) < e.count;
    if (exists && is_large(m, start_of(entry))) {
      slot_map map = LOAD_VECTORS(&m->groups[start_of(entry) / SMALL_GROUP].map);
      uint64_t rank = rank_in_tile(&m->tile, by, item, size);
      code =
          ((uint32_t)map.start << FRACTION_BITS) +
          multiply_high32(leading_bits((map.by_item ? item : rank) - map.lowest, map.shift, size),
                          map.scale);
      moving |= 1u << r;
    }
    turns[r] = take_turn(m, code, exists);
    items[r / 2] = (uint32_t)opaque(items[r / 2] | item << r % 2 * 16, 4);
  }
  sum_slots(team, m);
  EACH_ROW(r, e) enter_item(m, turns[r], items[r / 2] >> r % 2 * 16 & 0xFFFF, moving >> r & 1);
  sluice_team_barrier();
}

// ---- The first round of a tile that is one segment, which has all slots ----

// Keys that are packed from two fields, such as a row and a column near it, use little of the lower
// one's range. The bits between the two are then left out, or each row would be a clump.
typedef struct {
  uint64_t base;  // at or below all ranks, and such that their distances from it have those bits 0
  int end, width; // the bit above those, and how many they are
} field_gap;

// In each rank's signed distance from the pivot, those bits repeat the one below them. `changes`
// has the bits that somewhere do not.
INLINE field_gap find_gap(uint64_t pivot, uint64_t changes, uint64_t lowest, uint64_t highest) {
  if ((highest - lowest) >> 62) return (field_gap){.base = lowest};
  int end = bit_length(~changes & UINT64_MAX >> 1 >> __builtin_clzll(changes));
  uint64_t below = ((uint64_t)1 << end) - 1;
  int begin = bit_length(changes & below);
  uint64_t half = (uint64_t)1 << begin >> 1;
  return (field_gap){pivot - half + ((lowest - pivot + half) & ~below), end, end - begin};
}

// A rank's leading bits in a range, with those that lie below a gap moved up.
typedef struct {
  uint64_t base;
  int shift, gap;
  uint32_t moved;
} gap_map;

INLINE uint32_t close_gap(gap_map map, uint64_t rank, int size) {
  uint32_t bits = leading_bits(rank - map.base, map.shift, size);
  if (size < 8) return bits;
  return (bits & ~map.moved) |
         (leading_bits(rank - map.base, map.shift + map.gap, size) & map.moved);
}

// Follows a barrier before which the keys have come. Returns whether entries that differ only in
// their items have equal ranks.
INLINE bool spread_tile(sluice_team *team, team_sort_memory *m, tile_ranking by, tile_extent e,
                        int size) {
  uint64_t ranks[SORT_ROWS] = {0}, pivot = rank_in_tile(&m->tile, by, 0, size), lowest = pivot,
           highest = pivot, changes = 0;
  EACH_ROW(r, e) {
    uint64_t rank = ranks[r] = rank_in_tile(&m->tile, by, (uint32_t)item_in_row(e, r), size);
    lowest = lower_key(lowest, rank, size), highest = higher_key(highest, rank, size);
    changes |= (rank - pivot) ^ (rank - pivot) << 1;
  }
  clear_slots(m);
  if (size == 8) changes = bits_in_warp(changes);
  if (size == 8 && this_lane() == 0) m->changes[this_warp()] = changes;
  sluice_team_slot bounds = sluice_team_share(
      team, 0,
      (sluice_team_slot){lowest_in_warp(lowest, size),
                         (int64_t)highest_in_warp(highest, size)})[this_lane() % TEAM_WARPS];
  lowest = lowest_in_warp(bounds.value, size);
  highest = highest_in_warp((uint64_t)bounds.index, size);
  if (lowest == highest) { // each is a group of its own
    for (uint32_t item = (uint32_t)team->thread; (int)item < e.count; item += TEAM_THREADS)
      m->entries[item] = item << START_SHIFT | item;
    sluice_team_barrier();
    return true;
  }

  field_gap gap = size == 8 ? find_gap(pivot, bits_in_warp(m->changes[this_lane() % TEAM_WARPS]),
                                       lowest, highest)
                            : (field_gap){.base = lowest};
  int bits = bit_length(highest - gap.base), moved_bits = max32(gap.end + 32 - bits, 0);
  gap_map map = {gap.base, 8 * size - bits, moved_bits ? gap.width : 0,
                 size == 8 ? (1u << moved_bits) - 1 : 0};
  uint32_t scale = scale_for(close_gap(map, highest, size), SORT_TILE);
  uint32_t turns[SORT_ROWS] = {0};
  EACH_ROW(r, e) {
    turns[r] = take_turn(m, multiply_high32(close_gap(map, ranks[r], size), scale),
                         item_in_row(e, r) < e.count);
  }
  sum_slots(team, m);
  EACH_ROW(r, e) enter_item(m, turns[r], (uint32_t)item_in_row(e, r), item_in_row(e, r) < e.count);
  sluice_team_barrier();
  // With so few bits, each rank has had a code of its own. A further round knows of no gap.
  return bits - (m->needs_round ? 0 : map.gap) <= last_bit(SORT_TILE << FRACTION_BITS);
}

// ---- The small groups ----

INLINE void exchange(uint32_t *low, uint32_t *high) {
  uint32_t lower = (uint32_t)lower_key(*low, *high, 4);
  *high = (uint32_t)higher_key(*low, *high, 4), *low = lower;
}

// Sorts the entries by odd-even transposition, which takes as many steps as the longest group has
// places. A warp has the groups that end in its share of the tile, and each lane some neighbours.
// That gives the tile's order, but for entries that are level, which are noted unless `exact`.
INLINE void sort_entries(team_sort_memory *m, int count, bool exact) {
  enum { SHARE = SORT_TILE / TEAM_WARPS, OWN = (SHARE + SMALL_GROUP) / WARP };
  int first = this_warp() * SHARE, lane = this_lane(),
      begin = first < count ? (int)start_of(m->entries[first]) : count,
      end = first + SHARE < count ? (int)start_of(m->entries[first + SHARE]) : count;
  if (!exact) sluice_team_barrier();
  if (begin == end) return;
  first = begin + lane * OWN;
  uint32_t own[OWN];
  UNROLL()
  for (int i = 0; i < OWN; i++) own[i] = i < end - first ? m->entries[first + i] : UINT32_MAX;
  uint32_t has_before = lane > 0 ? UINT32_MAX : 0, lacks_after = lane < WARP - 1 ? 0 : UINT32_MAX;
  for (bool unsorted = true; ballot(unsorted);) {
    UNROLL()
    for (int step = 0; step < 4; step++) {
      UNROLL()
      for (int i = step % 2; i + 1 < OWN; i += 2) exchange(own + i, own + i + 1);
      if (step % 2) continue;
      uint32_t before = (uint32_t)shuffle(own[OWN - 1], lane - 1, 4) & has_before,
               after = (uint32_t)shuffle(own[0], lane + 1, 4) | lacks_after;
      exchange(&before, own), exchange(own + OWN - 1, &after);
    }
    unsorted = (shuffle(own[OWN - 1], lane - 1, 4) & has_before) > own[0];
    UNROLL()
    for (int i = 0; i + 1 < OWN; i++) unsorted |= own[i] > own[i + 1];
  }
  int left = (int)opaque((uint32_t)(end - first), 4);
  UNROLL()
  for (int i = 0; i < OWN; i++)
    if (i < left) m->tile.order[first + i] = (uint16_t)item_of(own[i]);
  if (exact) return;
  uint32_t nearest = ((uint32_t)shuffle(own[OWN - 1], lane - 1, 4) ^ own[0]) - 1;
  nearest =
      (uint32_t)lower_key(nearest, ((uint32_t)shuffle(own[0], lane + 1, 4) ^ own[OWN - 1]) - 1, 4);
  left = (int)opaque((uint32_t)left, 4);
  UNROLL()
  for (int i = 0; i < OWN; i++) {
    if (i < left) m->entries[first + i] = own[i];
    if (i > 0) nearest = (uint32_t)lower_key(nearest, (own[i - 1] ^ own[i]) - 1, 4);
  }
  if (nearest < (1 << ITEM_BITS) - 1)
    m->has_level[(unsigned)first / WARP] =
        m->has_level[(unsigned)(first + min32(left, OWN) - 1) / WARP] = true;
}

// Whether there is such a place, and its entry differs from this one only in the item.
INLINE bool is_level_with(const team_sort_memory *m, int place, int count, uint32_t entry) {
  return (unsigned)place < (unsigned)count && (m->entries[place] ^ entry) >> ITEM_BITS == 0;
}

// Entries that are level lie in the order of their items, which their ranks may overrule.
INLINE int place_by_rank(const team_sort_memory *m, tile_ranking by, int place, int count,
                         int size) {
  uint32_t entry = m->entries[place];
  uint64_t rank = rank_in_tile(&m->tile, by, item_of(entry), size);
  int to = place;
  UNROLL(1)
  for (int other = place - 1; is_level_with(m, other, count, entry); other--)
    to -= key_above(rank_in_tile(&m->tile, by, item_of(m->entries[other]), size), rank, size);
  UNROLL(1)
  for (int other = place + 1; is_level_with(m, other, count, entry); other++)
    to += key_above(rank, rank_in_tile(&m->tile, by, item_of(m->entries[other]), size), size);
  return to;
}

// This follows spread_tile(), whose result is `exact`, or a barrier before which each item has been
// entered in its segment. It writes the tile's order, and ends without a barrier.
INLINE void sort_in_team(sluice_team *team, team_sort_memory *m, tile_ranking by, tile_extent e,
                         bool exact, int size) {
  while (m->needs_round) spread_groups(team, m, by, e, size);
  sort_entries(m, e.count, exact);
  if (exact) return;
  sluice_team_barrier();
  int own_row = this_lane() * TEAM_WARPS + this_warp();
  bool has_level = this_lane() < SORT_ROWS && m->has_level[own_row];
  if (has_level) m->has_level[own_row] = false;
  for (uint32_t rows = ballot(has_level); rows; rows &= rows - 1) {
    int place = __builtin_ctz(rows) * TEAM_THREADS + this_thread();
    if (place < e.count)
      m->tile.order[place_by_rank(m, by, place, e.count, size)] =
          (uint16_t)item_of(m->entries[place]);
  }
}
