// Scatter-add by an atomic for each update, in one launch of two stages. The first checks the
// indices, and compares each with a distant one: the more are equal, the hotter some bin is.
#include "device/ops/scatter.h"

typedef struct {
  uint64_t matches;
  uint32_t arrivals, has_bad_index;
} direct_counters;

// What the first stage tells the second.
typedef enum { BAD_INDEX, SPREAD_OUT, HOT_BINS } finding;

typedef struct {
  launch_header call;
  view values, indices, bins;
  int64_t count;
  uint64_t bin_count, most_matches;
  tile_links tickets; // for each stage, a ticket a share
  direct_counters *counters;
  bool adds_floats, skips_none;
  bool undo; // subtract, after an integer has wrapped
} direct_arguments;

enum { DIRECT_BATCH = 4, DIRECT_TILE = DIRECT_BATCH * TEAM_THREADS };

INLINE int left_after(direct_arguments a, int64_t first) {
  return items_from(first, a.count, DIRECT_TILE);
}

INLINE uint64_t count_matches(direct_arguments a, int64_t first, int size) {
  int64_t distant =
      (int64_t)multiply_high(scramble((uint64_t)first / WARP + 1), (uint64_t)a.count) + this_lane();
  uint64_t own[DIRECT_BATCH], others[DIRECT_BATCH], matches = 0;
  int left = left_after(a, first), others_left = left_after(a, distant);
  load_spaced(own, DIRECT_BATCH, TEAM_THREADS, a.indices, first, left, size);
  load_spaced(others, DIRECT_BATCH, TEAM_THREADS, a.indices, distant, others_left, size);
  UNROLL()
  for (int i = 0; i < DIRECT_BATCH && i * TEAM_THREADS < left; i++) {
    if (a.skips_none && is_none(own[i] - a.indices.base, size)) continue;
    if (own[i] - a.indices.base >= a.bin_count) a.counters->has_bad_index = true;
    matches += own[i] == others[i] && i * TEAM_THREADS < others_left;
  }
  return matches;
}

INLINE void check_share(sluice_team *team, direct_arguments a, int64_t share, int64_t shares) {
  uint64_t matches = 0;
  for (int64_t first = share * DIRECT_TILE + team->thread; first < a.count;
       first += shares * DIRECT_TILE)
    matches += WITH_SIZE(a.indices.size, count_matches, a, first);
  matches = sum_lanes(matches, WARP, 8);
  direct_counters *counters = in_global(a.counters);
  if (matches && this_lane() == 0) ATOMIC_ADD(&counters->matches, matches);
  if (!arrives_last(team, &counters->arrivals, (uint32_t)shares) || team->thread != 0) return;
  bool is_hot = ATOMIC_TAKE(&counters->matches) > a.most_matches,
       is_bad = ATOMIC_TAKE(&counters->has_bad_index);
  announce(a.tickets, 0, is_bad ? BAD_INDEX : is_hot ? HOT_BINS : SPREAD_OUT);
  if (is_bad) stop(a.call, SLUICE_BAD_ELEMENT);
}

// One or more updates of a bin, of which the bin's type uses one member.
typedef struct {
  double real;
  int128 whole;
} amount;

INLINE amount add_value(direct_arguments a, amount sum, uint64_t value) {
  if (a.adds_floats)
    sum.real += a.values.size == 4 ? (double)float_from_bits(value) : double_from_bits(value);
  else
    sum.whole += a.values.data ? integer_in(a.values, value) : 1;
  return sum;
}

INLINE void add_to_bin(direct_arguments a, uint64_t index, amount sum, int size) {
  void *bin = address_of(a.bins, (int64_t)(index - a.indices.base));
  if (a.adds_floats && size == 4) {
    ATOMIC_ADD((float *)bin, (float)sum.real);
  } else if (a.adds_floats) {
    ATOMIC_ADD((double *)bin, sum.real);
  } else {
    uint64_t bits = (uint64_t)(a.undo ? -sum.whole : sum.whole),
             old = size == 4 ? ATOMIC_ADD((uint32_t *)bin, (uint32_t)bits)
                             : ATOMIC_ADD((uint64_t *)bin, bits);
    if (!a.undo && !sum_fits(integer_in(a.bins, old) + sum.whole, a.bins))
      end_early(a.call, STALLED);
  }
}

// Atomics on one word take turns, so where bins are hot a warp makes one for each of its bins.
INLINE void add_in_warp(direct_arguments a, uint64_t index, uint64_t value, bool is_present,
                        int size) {
  uint32_t peers = match_lanes(index, 8) & ballot(is_present);
  bool leads = is_present && __builtin_ctz(peers) == this_lane();
  amount sum = {-0.0, 0};
  for (peers = leads ? peers : 0; ballot(peers); peers &= peers - 1) {
    uint64_t other = shuffle(value, peers ? __builtin_ctz(peers) : 0, 8);
    if (peers) sum = add_value(a, sum, other);
  }
  if (leads) add_to_bin(a, index, sum, size);
}

INLINE void add_share(direct_arguments a, int64_t share, int64_t shares, bool is_hot, int size) {
  a.bins.size = (uint8_t)size;
  for (int64_t tile = share * DIRECT_TILE; tile < a.count; tile += shares * DIRECT_TILE) {
    uint64_t indices[DIRECT_BATCH], values[DIRECT_BATCH] = {0};
    int64_t first = tile + this_thread();
    int left = left_after(a, first);
    WITH_SIZE(a.indices.size, load_spaced, indices, DIRECT_BATCH, TEAM_THREADS, a.indices, first,
              left);
    if (a.values.data)
      WITH_SIZE(a.values.size, load_spaced, values, DIRECT_BATCH, TEAM_THREADS, a.values, first,
                left);
    UNROLL()
    for (int i = 0; i < DIRECT_BATCH; i++) {
      // After the check, only "none" is outside the bins.
      bool is_present = i * TEAM_THREADS < left && indices[i] - a.indices.base < a.bin_count;
      if (is_hot)
        add_in_warp(a, indices[i], values[i], is_present, size);
      else if (is_present)
        add_to_bin(a, indices[i], add_value(a, (amount){-0.0, 0}, values[i]), size);
    }
  }
}

INLINE void add_in_stages(sluice_team *team, direct_arguments a, ticket_memory *shared, int size) {
  int64_t shares = a.tickets.tiles / 2;
  EACH_TILE(ticket, team, a.tickets, shared, a.tickets.tiles) {
    if (ticket < shares) {
      check_share(team, a, ticket, shares);
      continue;
    }
    finding found = (finding)await_news(team, a.tickets, 0);
    if (found != BAD_INDEX) add_share(a, ticket - shares, shares, found == HOT_BINS, size);
  }
}
KERNEL(direct_4, add_in_stages, 4, direct_arguments, ticket_memory, STREAMING_TEAMS_PER_SM)
KERNEL(direct_8, add_in_stages, 8, direct_arguments, ticket_memory, STREAMING_TEAMS_PER_SM)

void add_directly(gpu *g, const updates *u, bool undo) {
  // A bin of h updates makes about h² / count matches.
  int64_t count = u->indices.count, hottest = max64(count / 64, HOT_ATOMICS);
  int teams = teams_for(g, ceil_div(count, DIRECT_TILE), STREAMING_TEAMS_PER_SM);
  direct_arguments a = {.values = view_of(u->values),
                        .indices = view_of(u->indices),
                        .bins = view_of(u->bins),
                        .count = count_of(&u->indices),
                        .bin_count = (uint64_t)u->bin_count,
                        .most_matches = (uint64_t)((int128)hottest * hottest / count),
                        .tickets = take_links(g, 2 * teams, 1),
                        .counters = take(g, ZEROS, sizeof *a.counters),
                        .adds_floats = is_float(u->bins.type),
                        .skips_none = u->indices.skips_none,
                        .undo = undo};
  (a.bins.size == 4 ? direct_4 : direct_8)(g, teams, &a);
}
