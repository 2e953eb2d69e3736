// The best k items of a stretch in one read, by a crew: a warp or a team, of at least k threads.
//
// The crew reads a tile at a time, and lists the items that reach a bar which k are known to reach.
// If many would, the maxima of small groups raise the bar first, and when the list grows long its
// own k-th best does. A bar includes a position, so ties do not fill the list.
#pragma once

#include "device/blocks/segment_order.h"

enum {
  HELD = 4,                 // by each thread: groups of a tile, or entries of the list
  STEP_ITEMS = HELD * WARP, // of a strip, with one item of each group
};

typedef struct {
  uint32_t bin, before, count;
} chosen_bin;

// The warps' shares of these are the team's together. The list's ranks lie elsewhere.
typedef struct {
  team_strips tile;
  uint32_t positions[HELD * TEAM_THREADS];
  uint32_t counts[TEAM_THREADS]; // zero between uses
  uint32_t lengths[TEAM_WARPS];
  chosen_bin chosen[TEAM_WARPS];
} crew_memory;

typedef struct {
  sluice_team *team;
  int width, member;
  int size; // of an item
  char *strip, *ranks;
  uint32_t *positions, *counts, *length;
  chosen_bin *chosen;
} crew;

INLINE crew crew_of(sluice_team *team, crew_memory *m, char *ranks, int width, int size) {
  int warp = width == WARP ? this_warp() : 0;
  return (crew){team,
                width,
                this_thread() & (width - 1),
                size,
                m->tile.strips[this_warp()].bytes,
                ranks + warp * STEP_ITEMS * size,
                m->positions + warp * STEP_ITEMS,
                m->counts + warp * WARP,
                m->lengths + warp,
                m->chosen + warp};
}

#define EACH_HELD(i) UNROLL() for (int(i) = 0; (i) < HELD; (i)++)

// ---- What a crew does together ----

INLINE void sync_crew(crew c) { c.width == WARP ? sync_warp() : sluice_team_barrier(); }

// The sum over the first `warps` of a team, given each one's own.
INLINE uint32_t sum_warps(crew c, uint32_t own, int warps) {
  const sluice_team_slot *all = sluice_team_share(c.team, 0, (sluice_team_slot){.value = own});
  return sum_in_warp(this_lane() < warps ? (uint32_t)all[this_lane()].value : 0);
}

INLINE uint32_t crew_sum(crew c, uint32_t value) {
  return c.width == WARP ? sum_in_warp(value) : sum_warps(c, sum_in_warp(value), TEAM_WARPS);
}

INLINE uint32_t crew_prefix(crew c, uint32_t value) {
  uint32_t through = (uint32_t)scan_lanes((int)value);
  return through - value + (c.width == WARP ? 0 : sum_warps(c, through, this_warp()));
}

// A thread's keys, with a bit for each that counts.
typedef struct {
  uint64_t keys[HELD];
  uint32_t marks;
} hand;

typedef struct {
  uint64_t lowest, highest;
} key_range;

INLINE key_range range_of(crew c, hand h) {
  key_range r = {all_bits(c.size), 0};
  EACH_HELD(i) {
    if (h.marks >> i & 1)
      r = (key_range){lower_key(r.lowest, h.keys[i], c.size),
                      higher_key(r.highest, h.keys[i], c.size)};
  }
  r = (key_range){lowest_in_warp(r.lowest, c.size), highest_in_warp(r.highest, c.size)};
  if (c.width == WARP) return r;
  sluice_team_slot warp = sluice_team_share(
      c.team, 0, (sluice_team_slot){r.lowest, (int64_t)r.highest})[this_lane() % TEAM_WARPS];
  return (key_range){lowest_in_warp(warp.value, c.size),
                     highest_in_warp((uint64_t)warp.index, c.size)};
}

// A range has a bin for each member, from its highest keys down.
INLINE int bin_shift(crew c, key_range r) {
  uint64_t bins = ((r.highest - r.lowest) & all_bits(c.size)) / (uint64_t)c.width;
  return c.size == 8 ? bit_length(bins) : 32 - __builtin_clzg((uint32_t)bins, 32);
}

INLINE uint32_t bin_of(crew c, key_range r, int shift, uint64_t key) {
  return c.size == 8 ? (uint32_t)((r.highest - key) >> shift)
                     : (uint32_t)(r.highest - key) >> shift;
}

// `wanted` of the keys that were asked for lie in the last bin, which begins at `lowest` and has
// `surplus` more.
typedef struct {
  uint64_t lowest;
  uint32_t wanted, surplus;
} cut;

// Narrows in on the `wanted`-th highest key, until the surplus is small or is all ties.
INLINE cut find_cut(crew c, hand h, uint32_t wanted, uint32_t slack) {
  for (key_range r = range_of(c, h);;) {
    int shift = bin_shift(c, r);
    EACH_HELD(i) {
      if (h.marks >> i & 1 && !key_above(r.highest - h.keys[i], r.highest - r.lowest, c.size))
        ATOMIC_ADD(c.counts + bin_of(c, r, shift, h.keys[i]), 1);
    }
    sync_crew(c);
    uint32_t count = c.counts[c.member], before = crew_prefix(c, count);
    c.counts[c.member] = 0;
    if (wanted - 1 - before < count) *c.chosen = (chosen_bin){(uint32_t)c.member, before, count};
    sync_crew(c);
    chosen_bin chosen = *c.chosen;
    r.highest = (r.highest - ((uint64_t)chosen.bin << shift)) & all_bits(c.size);
    r.lowest = r.highest - lower_key(r.highest - r.lowest, ((uint64_t)1 << shift) - 1, c.size);
    wanted -= chosen.before;
    if (shift == 0 || chosen.count - wanted <= slack)
      return (cut){r.lowest & all_bits(c.size), wanted, chosen.count - wanted};
  }
}

// ---- The list ----

typedef struct {
  uint64_t rank;
  uint32_t position;
} candidate;

INLINE bool beats(crew c, candidate a, candidate b) {
  if (c.size < 8) return (a.rank << 32 | b.position) > (b.rank << 32 | a.position);
  return a.rank > b.rank || (a.rank == b.rank && a.position < b.position);
}

INLINE candidate better_of(crew c, candidate a, candidate b) { return beats(c, a, b) ? a : b; }

INLINE candidate listed_at(crew c, uint32_t place) {
  return (candidate){load_bits(c.ranks + (int)place * c.size, c.size), c.positions[place]};
}

INLINE void list_at(crew c, uint32_t place, candidate item) {
  store_bits(c.ranks + (int)place * c.size, c.size, item.rank);
  c.positions[place] = item.position;
}

// Fails if the list is full, and its length then says so.
INLINE bool append(crew c, candidate item) {
  uint32_t place = ATOMIC_ADD(c.length, 1);
  if (place >= (uint32_t)(HELD * c.width)) return false;
  list_at(c, place, item);
  return true;
}

// A thread's share of the list. Of two equal ranks, that with the higher `tie` is better.
typedef struct {
  hand ranks, ties;
} list_share;

INLINE list_share share_list(crew c, uint32_t length, int held) {
  list_share own = {0};
  EACH_HELD(i) {
    uint32_t place = (uint32_t)(i * c.width + c.member);
    if (i >= held || place >= length) continue;
    candidate item = listed_at(c, place);
    own.ranks.keys[i] = item.rank, own.ties.keys[i] = ~item.position;
    own.ranks.marks |= 1u << i;
  }
  return own;
}

INLINE candidate held_at(const list_share *own, int i) {
  return (candidate){own->ranks.keys[i], ~(uint32_t)own->ties.keys[i]};
}

// How many more than k may reach a new bar.
INLINE uint32_t slack_for(uint32_t k) { return k / 4 + 4; }

// Returns a higher bar, and drops the entries below it. None lies after `last`.
INLINE candidate prune(crew c, uint32_t length, uint32_t k, candidate bar, uint32_t last) {
  list_share own = share_list(c, length, HELD);
  cut by_rank = find_cut(c, own.ranks, k, slack_for(k));
  if (by_rank.surplus > slack_for(k)) {
    EACH_HELD(i) own.ties.marks |= (uint32_t)(own.ranks.keys[i] == by_rank.lowest) << i;
    own.ties.marks &= own.ranks.marks;
    last = ~(uint32_t)find_cut(c, own.ties, by_rank.wanted, slack_for(k)).lowest;
  }
  bar = better_of(c, bar, (candidate){by_rank.lowest, last});
  if (c.member == 0) *c.length = 0;
  sync_crew(c);
  EACH_HELD(i) {
    if (own.ranks.marks >> i & 1 && !beats(c, bar, held_at(&own, i))) append(c, held_at(&own, i));
  }
  sync_crew(c);
  return bar;
}

enum { LAST_HELD = 2 }; // entries for each thread, when the list is put in order

// Returns the position of the member-th best, if the list is that long. Each entry counts its
// betters, but in a long list only those of its own bin.
INLINE uint32_t order_list(crew c, uint32_t length, uint32_t k) {
  list_share own = share_list(c, length, LAST_HELD);
  uint32_t spans[LAST_HELD] = {length, length}; // a bin's start, above its end
  if (length > WARP) {
    hand h = own.ranks;
    key_range r = range_of(c, h);
    if (r.lowest == r.highest) h = own.ties, h.marks = own.ranks.marks, r = range_of(c, h);
    int shift = bin_shift(c, r);
    uint32_t bins[LAST_HELD] = {0}, turns[LAST_HELD] = {0};
    UNROLL()
    for (int i = 0; i < LAST_HELD; i++)
      if (h.marks >> i & 1)
        bins[i] = bin_of(c, r, shift, h.keys[i]), turns[i] = ATOMIC_ADD(c.counts + bins[i], 1);
    sync_crew(c);
    uint32_t count = c.counts[c.member];
    c.counts[c.member] = crew_prefix(c, count) * 0x10001 + count;
    sync_crew(c);
    UNROLL()
    for (int i = 0; i < LAST_HELD; i++)
      if (h.marks >> i & 1)
        spans[i] = c.counts[bins[i]], list_at(c, (spans[i] >> 16) + turns[i], held_at(&own, i));
    sync_crew(c);
  }
  UNROLL()
  for (int i = 0; i < LAST_HELD; i++) {
    uint32_t place = spans[i] >> 16;
    if (!(own.ranks.marks >> i & 1) || place >= k) continue;
    UNROLL(2)
    for (uint32_t other = place; other < (spans[i] & 0xFFFF); other++)
      place += beats(c, listed_at(c, other), held_at(&own, i));
    if (place < k) c.counts[place] = held_at(&own, i).position;
  }
  sync_crew(c);
  uint32_t position = c.counts[c.member];
  c.counts[c.member] = 0;
  return position;
}

// ---- The tiles ----

typedef struct {
  view in;
  int64_t count;
  line_ranking ranking;
  uint64_t floor;
} ranked_array;

// A warp's part of a tile, which may begin before the stretch and end after it.
typedef struct {
  uint32_t first;
  int steps;
} strip_extent;

INLINE int steps_per_strip(int size) { return items_per_strip(size) / STEP_ITEMS; }

// Where in a step a lane's item of a group lies. Neighbours are in different groups, so the best of
// a ramp are all maxima.
INLINE int place_in_step(int group, int size) {
  int per_vector = (int)sizeof(vector) / size;
  return (group / per_vector * WARP + this_lane()) * per_vector + group % per_vector;
}

INLINE bool is_in(stretch s, uint32_t position) { return position - s.begin < s.count; }

INLINE void raise_maxima(crew c, hand *maxima, key_line line, stretch s, strip_extent e, int step,
                         bool is_edge) {
  int per_vector = (int)sizeof(vector) / c.size;
  EACH_HELD(group) {
    int place = step * STEP_ITEMS + place_in_step(group - group % per_vector, c.size);
    uint64_t key = line_key(
        line, vector_item(*(const vector *)(c.strip + place * c.size), group % per_vector, c.size),
        c.size);
    if (!is_edge || is_in(s, e.first + (uint32_t)(place + group % per_vector)))
      maxima->keys[group] = higher_key(maxima->keys[group], key, c.size);
  }
}

INLINE hand find_maxima(crew c, line_ranking ranking, stretch s, strip_extent e) {
  hand maxima = {0};
  if (e.steps > 0) raise_maxima(c, &maxima, ranking.line, s, e, 0, true);
  if (e.steps > 1) raise_maxima(c, &maxima, ranking.line, s, e, e.steps - 1, true);
  UNROLL()
  for (int step = 1; step < steps_per_strip(c.size) - 1; step++)
    if (step < e.steps - 1) raise_maxima(c, &maxima, ranking.line, s, e, step, false);
  EACH_HELD(i) maxima.keys[i] = lower_key(maxima.keys[i], ranking.ceiling, c.size);
  return maxima;
}

// The groups that may have an item which reaches the bar.
INLINE uint32_t mark_groups(crew c, hand maxima, strip_extent e, candidate bar) {
  uint32_t marks = 0;
  EACH_HELD(i) marks |= (uint32_t)!beats(c, bar, (candidate){maxima.keys[i], e.first}) << i;
  return e.steps ? marks : 0;
}

// The same for their items, with HELD bits for each step. Few steps are not worth a look.
INLINE uint32_t mark_items(crew c, uint32_t groups, key_line line, strip_extent e, uint64_t rank) {
  uint32_t marks = e.steps > 2 ? 0 : groups * (1 << HELD | 1);
  for (; e.steps > 2 && groups; groups &= groups - 1) {
    int group = last_bit(groups & -groups);
    const char *items = c.strip + place_in_step(group, c.size) * c.size;
    uint32_t own = 0;
    UNROLL()
    for (int step = 0; step < steps_per_strip(c.size); step++)
      own = mark_if_at_most(
          own, 1u << step * HELD, rank,
          line_key(line, load_bits(items + step * STEP_ITEMS * c.size, c.size), c.size), c.size);
    marks |= own << group;
  }
  return marks & (uint32_t)(((uint64_t)1 << e.steps * HELD) - 1);
}

// Returns the marks of the items that found no room.
INLINE uint32_t list_items(crew c, uint32_t marks, line_ranking ranking, stretch s, strip_extent e,
                           candidate bar) {
  for (; marks; marks &= marks - 1) {
    int bit = last_bit(marks & -marks),
        place = (bit >> 2) * STEP_ITEMS + place_in_step(bit & (HELD - 1), c.size);
    candidate item = {line_rank(ranking, load_bits(c.strip + place * c.size, c.size), c.size),
                      e.first + (uint32_t)place};
    if (is_in(s, item.position) && !beats(c, bar, item) && !append(c, item)) break;
  }
  return marks;
}

// The warps of a team share a short tile evenly. Each takes whole steps if the array has them.
INLINE strip_extent fetch_share(crew c, ranked_array a, uint32_t tile, uint32_t end) {
  uint32_t row = HELD * (uint32_t)c.width;
  int steps = min32((int)((end - tile + row - 1) / row), steps_per_strip(c.size));
  uint32_t first = tile + (uint32_t)(c.member / WARP * steps * STEP_ITEMS);
  if (c.width > WARP)
    steps = min32(steps, (max32((int)(end - first), 0) + STEP_ITEMS - 1) / STEP_ITEMS);
  fetch_strip(c.strip, a.in, first,
              min32(steps * STEP_ITEMS, max32((int)((uint32_t)a.count - first), 0)));
  prefetch_strip(a.in, (int64_t)first + c.width / WARP * items_per_strip(c.size), end,
                 items_per_strip(c.size));
  await_strip();
  return (strip_extent){first, steps};
}

typedef struct {
  int found;
  uint32_t position; // of the member-th best, if so many were found
} best_k;

INLINE best_k find_best_k(crew c, ranked_array a, stretch s, uint32_t k) {
  enum { SECTOR_BYTES = 32 };
  a.in.size = (uint8_t)c.size;
  uint32_t skew = (uint32_t)((uintptr_t)address_of(a.in, s.begin) % SECTOR_BYTES) / a.in.size,
           tile = s.begin - (skew <= s.begin ? skew : 0), end = s.begin + s.count, length,
           room = HELD * (uint32_t)c.width;
  candidate bar = {a.floor & all_bits(c.size), UINT32_MAX};
  if (c.member == 0) *c.length = 0;
  do {
    strip_extent e = fetch_share(c, a, tile, end);
    tile += (uint32_t)(c.width / WARP * items_per_strip(c.size));
    hand maxima = find_maxima(c, a.ranking, s, e);
    maxima.marks = mark_groups(c, maxima, e, bar);
    if (crew_sum(c, (uint32_t)count_bits(maxima.marks)) > k + 2 * slack_for(k)) {
      bar = better_of(c, bar, (candidate){find_cut(c, maxima, k, slack_for(k)).lowest, tile - 1});
      maxima.marks = mark_groups(c, maxima, e, bar);
    }
    uint32_t marks = mark_items(c, maxima.marks, a.ranking.line, e, bar.rank),
             most = (uint32_t)min32(3 * (int)k + 8, (tile < end ? HELD : LAST_HELD) * c.width);
    do {
      marks = list_items(c, marks, a.ranking, s, e, bar);
      sync_crew(c);
      length = *c.length;
      if (length <= most) break;
      bar = prune(c, length, k, bar, tile - 1);
      bool all_listed = length <= room;
      length = *c.length;
      if (all_listed) break;
      sync_crew(c);
    } while (true);
  } while (tile < end);
  return (best_k){min32((int)length, (int)k), order_list(c, length, k)};
}
