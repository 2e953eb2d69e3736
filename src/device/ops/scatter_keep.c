// Scatter. A first launch checks the indices, so that a bad one changes nothing. A minimum or a
// maximum then takes an atomic for each value that beats what it finds.
//
// The last value of an index is the last of its run of equal neighbours, if the indices are in
// order. Otherwise the runs claim their index's place in a table, by the atomic maximum of their
// positions.
#include "device/blocks/records.h"
#include "device/gpu.h"

enum {
  ROWS = LOADS_IN_FLIGHT / 2,
  WARP_ITEMS = ROWS * WARP,
  PLACES_PER_VALUE = 2,       // an output that is longer than that is hashed
  SURVEYED_SCATTER = 1 << 18, // from so many values on, a launch that may spare the claims pays
};

typedef struct {
  launch_header call;
  view values, indices, out; // `values` and `out` in words of a record
  int64_t count;
  uint64_t limit; // of an index
  record_shape records;
  // Its links are the places, so it needs no clearing. One more is written if an index steps down.
  tile_links table;
  int64_t places;
  key_ranking ranking;
  bool skips_none, is_hashed, is_surveyed, floats, keeps_max;
} scatter_arguments;

// A lane's positions in a warp's rows. Those past the end repeat the last, so no load has a branch.
typedef struct {
  int64_t at[ROWS];
} positions;

INLINE positions positions_from(int64_t first, int64_t end) {
  positions p;
  for (int i = 0; i < ROWS; i++) p.at[i] = min64(first + i * WARP + this_lane(), end - 1);
  return p;
}

INLINE void load_sized(uint64_t *items, view from, positions p, int size) {
  from.size = (uint8_t)size;
  UNROLL()
  for (int i = 0; i < ROWS; i++) items[i] = load_bits(address_of(from, p.at[i]), size);
}

// Without their base.
INLINE void load_indices(uint64_t *indices, view from, positions p) {
  WITH_SIZE(from.size, load_sized, indices, from, p);
  for (int i = 0; i < ROWS; i++) indices[i] -= from.base;
}

INLINE bool needs_claims(scatter_arguments a) {
  const uint64_t *table = in_global(a.table.words);
  return !a.is_surveyed || state_of_link(a.table, table[a.places]) != NO_SUM;
}

// ---- Checking and claiming ----

INLINE int64_t claimant_of(uint64_t link) { return (int64_t)(link & all_bits(LINK_BITS / 8)); }

// Earlier epochs are lower than any claim. A place only rises, so a stale read of it does no harm.
INLINE void claim_place(scatter_arguments a, uint64_t index, int64_t position) {
  uint64_t *table = in_global(a.table.words), claim = link_of(a.table, OWN_SUM, (uint64_t)position);
  uint64_t place = a.is_hashed ? multiply_high(scramble(index), (uint64_t)a.places) : index;
  uint64_t holder = table[place];
  while (a.is_hashed) {
    if (state_of_link(a.table, holder) == NO_SUM && ATOMIC_SWAP_IF(table + place, &holder, claim))
      return;
    if (load_bits(address_of(a.indices, claimant_of(holder)), a.indices.size) - a.indices.base ==
        index)
      break;
    place = place + 1 < (uint64_t)a.places ? place + 1 : 0;
    holder = table[place];
  }
  if (holder < claim) ATOMIC_MAX(table + place, claim);
}

// From the end, so that most claims on a common index find a later one and need no atomic.
INLINE void survey_rows(scatter_arguments a, bool claims, int size) {
  a.indices.size = (uint8_t)size;
  bool steps_down = false, is_bad = false;
  for (int64_t first = ((a.count - 1) / WARP_ITEMS - warp_in_grid()) * WARP_ITEMS; first >= 0;
       first -= grid_warps() * WARP_ITEMS) {
    uint64_t own[ROWS], next[ROWS];
    int lane = this_lane(), left = items_from(first, a.count, WARP_ITEMS + 1) - lane;
    load_spaced(own, ROWS, WARP, a.indices, first + lane, left, size);
    load_spaced(next, ROWS, WARP, a.indices, first + lane + 1, left - 1, size);
    UNROLL()
    for (int i = 0; i < ROWS; i++) {
      bool is_present = i * WARP < left, has_next = i * WARP < left - 1;
      steps_down |= has_next && key_above(own[i], next[i], size);
      bool ends_run = !has_next || own[i] != next[i];
      own[i] = (own[i] - a.indices.base) & all_bits(size);
      bool is_inside = !key_above(own[i], a.limit - 1, size);
      is_bad |= is_present && !is_inside && !(a.skips_none && is_none(own[i], size));
      if (claims && is_present && is_inside && ends_run)
        claim_place(a, own[i], first + lane + i * WARP);
    }
    if (claims || !a.is_surveyed || !ballot(steps_down)) continue;
    if (lane == 0) write_link(a.table, a.places, OWN_SUM, 0);
    break; // the claims check the rest
  }
  if (is_bad) stop(a.call, SLUICE_BAD_ELEMENT);
}

INLINE void survey_indices(sluice_team *team, scatter_arguments a, no_shared *shared, bool claims) {
  if (!claims || needs_claims(a)) WITH_SIZE(a.indices.size, survey_rows, a, claims);
}
KERNEL(survey_kernel, survey_indices, false, scatter_arguments, no_shared, STREAMING_TEAMS_PER_SM)
KERNEL(claim_kernel, survey_indices, true, scatter_arguments, no_shared, STREAMING_TEAMS_PER_SM)

// ---- The last values ----

// These two turn candidates into the positions of values, and give the indices of those that stay.
// The others get one beyond the limit.
INLINE void find_ends_of_runs(scatter_arguments a, const positions *p, uint64_t *targets) {
  uint64_t next[ROWS];
  positions after;
  for (int i = 0; i < ROWS; i++) after.at[i] = min64(p->at[i] + 1, a.count - 1);
  load_indices(targets, a.indices, *p);
  load_indices(next, a.indices, after);
  for (int i = 0; i < ROWS; i++)
    if (targets[i] == next[i] && after.at[i] > p->at[i]) targets[i] = UINT64_MAX;
}

INLINE void find_claimants(scatter_arguments a, positions *p, uint64_t *targets) {
  bool is_claimed[ROWS];
  for (int i = 0; i < ROWS; i++) {
    uint64_t link = ((const uint64_t *)in_global(a.table.words))[p->at[i]];
    is_claimed[i] = state_of_link(a.table, link) != NO_SUM;
    targets[i] = (uint64_t)p->at[i], p->at[i] = is_claimed[i] ? claimant_of(link) : 0;
  }
  if (a.is_hashed) load_indices(targets, a.indices, *p);
  for (int i = 0; i < ROWS; i++)
    if (!is_claimed[i]) targets[i] = UINT64_MAX;
}

INLINE void move_words(scatter_arguments a, positions from, positions to, int size) {
  uint64_t words[ROWS];
  load_sized(words, a.values, from, size);
  a.out.size = (uint8_t)size;
  UNROLL()
  for (int i = 0; i < ROWS; i++)
    if (to.at[i] >= 0) store_bits(address_of(a.out, to.at[i]), size, words[i]);
}

INLINE void write_last(sluice_team *team, scatter_arguments a, no_shared *shared, bool is_plain) {
  if (is_plain) a.records.words = 1, a.values.width = a.indices.width = a.out.width = 0;
  bool by_claims = needs_claims(a);
  int64_t words = a.records.words, end = (by_claims ? a.places : a.count) * words;
  for (int64_t first = warp_in_grid() * WARP_ITEMS; first < end;
       first += grid_warps() * WARP_ITEMS) {
    positions from = positions_from(first, end), to;
    for (int i = 0; i < ROWS; i++) {
      int64_t word = from.at[i];
      if (words > 1) from.at[i] = quotient(word, words, a.records.reciprocal);
      to.at[i] = word - from.at[i] * words;
    }
    uint64_t targets[ROWS];
    if (by_claims)
      find_claimants(a, &from, targets);
    else
      find_ends_of_runs(a, &from, targets);
    for (int i = 0; i < ROWS; i++) {
      from.at[i] = from.at[i] * words + to.at[i];
      to.at[i] = targets[i] < a.limit ? (int64_t)targets[i] * words + to.at[i] : -1;
    }
    WITH_SIZE(a.out.size, move_words, a, from, to);
  }
}
KERNEL(last_of_words, write_last, true, scatter_arguments, no_shared, STREAMING_TEAMS_PER_SM)
KERNEL(last_of_any, write_last, false, scatter_arguments, no_shared, HEAVY_TEAMS_PER_SM)

// ---- The best values ----

#define KEEP_BEST(type, held, bits, keeps_max)                                                     \
  ((keeps_max) ? ATOMIC_MAX((type *)(held), (type)(bits))                                          \
               : ATOMIC_MIN((type *)(held), (type)(bits)))

// A float of either sign is ordered against all others as some integer is: a positive one as
// signed, and a negative one in reverse as unsigned.
INLINE void keep_atomically(scatter_arguments a, void *held, uint64_t bits, int size) {
  bool is_negative = a.floats && (bits & top_bit(size)), keeps_max = a.keeps_max != is_negative;
  if (a.floats ? !is_negative : a.out.is_signed) {
    if (size == 4)
      KEEP_BEST(int32_t, held, bits, keeps_max);
    else
      KEEP_BEST(int64_t, held, bits, keeps_max);
  } else {
    if (size == 4)
      KEEP_BEST(uint32_t, held, bits, keeps_max);
    else
      KEEP_BEST(uint64_t, held, bits, keeps_max);
  }
}

// Replaces an item that is still as `seen`, through the word around it, and returns what it was.
INLINE uint64_t swap_item(void *held, uint64_t seen, uint64_t bits, int size) {
  if (size == 8) return __sync_val_compare_and_swap((uint64_t *)held, seen, bits);
  int shift = 8 * (int)((uintptr_t)held % 4);
  uint32_t *word = in_global((char *)held - shift / 8), mask = (uint32_t)all_bits(size) << shift;
  for (uint32_t expected = (*word & ~mask) | (uint32_t)seen << shift, found;; expected = found) {
    found =
        __sync_val_compare_and_swap(word, expected, (expected & ~mask) | (uint32_t)bits << shift);
    if (found == expected || ((found ^ expected) & mask)) return (found & mask) >> shift;
  }
}

// A narrow integer has no atomic of its own, and a NaN would upset a float's. `seen` is passed by
// value, since Clang 19's OpenMP optimiser overlooks a store through its address in this loop.
INLINE void keep_if_better(scatter_arguments a, void *held, uint64_t seen, uint64_t bits,
                           int size) {
  uint64_t rank = key_of(a.ranking.map, bits, size);
  while (rank >= a.ranking.floor && key_above(rank, key_of(a.ranking.map, seen, size), size)) {
    if (size >= 4 && key_of(a.ranking.map, seen, size) >= a.ranking.floor) {
      keep_atomically(a, held, bits, size);
      return;
    }
    uint64_t found = swap_item(held, seen, bits, size);
    if (found == seen) return;
    seen = found;
  }
}

INLINE void write_best(scatter_arguments a, int size) {
  a.out.size = (uint8_t)size;
  for (int64_t first = warp_in_grid() * WARP_ITEMS; first < a.count;
       first += grid_warps() * WARP_ITEMS) {
    uint64_t targets[ROWS], values[ROWS], seen[ROWS];
    positions p = positions_from(first, a.count);
    load_indices(targets, a.indices, p);
    load_sized(values, a.values, p, size);
    for (int i = 0; i < ROWS; i++) p.at[i] = targets[i] < a.limit ? (int64_t)targets[i] : 0;
    load_sized(seen, a.out, p, size);
    UNROLL()
    for (int i = 0; i < ROWS; i++)
      if (targets[i] < a.limit)
        keep_if_better(a, address_of(a.out, p.at[i]), seen[i], values[i], size);
  }
}

INLINE void keep_best(sluice_team *team, scatter_arguments a, no_shared *shared, int variant) {
  WITH_SIZE(a.out.size, write_best, a);
}
KERNEL(best_kernel, keep_best, 0, scatter_arguments, no_shared, STREAMING_TEAMS_PER_SM)

static int teams_for_items(const gpu *g, int64_t items) {
  return teams_for(g, ceil_div(items, WARP_ITEMS * TEAM_WARPS), STREAMING_TEAMS_PER_SM);
}

void gpu_scatter(gpu *g, const scatter_job *job, result *r) {
  int word = common_word(&job->values, &job->out);
  int64_t count = job->indices.count;
  scatter_arguments a = {.values = view_of(as_words(job->values, word)),
                         .indices = view_of(job->indices),
                         .out = view_of(as_words(job->out, word)),
                         .count = count_of(&job->indices),
                         .limit = index_limit(&job->indices, job->out.count),
                         .records = shape_of(job->out.item_size / word),
                         .ranking = job->ranking,
                         .skips_none = job->indices.skips_none,
                         .floats = is_float(job->out.type),
                         .keeps_max = job->collision == SLUICE_KEEP_MAX};
  int teams = teams_for_items(g, count);
  if (job->collision != SLUICE_KEEP_LAST) {
    survey_kernel(g, teams, &a);
    best_kernel(g, teams, &a);
    return;
  }
  a.places = min64((int64_t)a.limit, PLACES_PER_VALUE * count);
  a.is_hashed = a.places < (int64_t)a.limit;
  a.table = take_links(g, 0, a.places + 1);
  a.is_surveyed = count >= SURVEYED_SCATTER;
  if (a.is_surveyed) survey_kernel(g, teams, &a);
  claim_kernel(g, teams, &a);
  bool is_plain = a.records.words == 1 && !(a.values.width | a.indices.width | a.out.width);
  (is_plain ? last_of_words
            : last_of_any)(g, teams_for_items(g, max64(count, a.places) * a.records.words), &a);
}
