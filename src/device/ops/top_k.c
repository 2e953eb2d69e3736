// Top-k in about one read. A sample sets a bar that a few more than k items are expected to reach,
// one pass collects those, and a sort puts them in order. The bar includes an index, so ties cost
// nothing. A sample that misleads stalls the call for another pass, and never changes the result.
#include "device/blocks/radix.h"
#include "device/blocks/rank_sort.h"
#include "device/blocks/tile.h"

// The rank and index that an item has to match.
typedef sluice_team_slot bar;

enum { BAR_LINKS = 3 };
#define ANY_INDEX (INT64_MAX - 1) // of the bar that all ranked items reach

// The bar is the `place`-th best of the groups' best samples.
typedef struct {
  uint16_t stride_bits, place, groups;
} sampling;

// None if there are too few for the bar.
INLINE int64_t count_samples(sampling sample, int64_t items) {
  int64_t samples = items >> sample.stride_bits;
  return sample.groups && samples >= 2 * sample.place ? samples : 0;
}

typedef struct {
  int64_t length;
  uint32_t arrivals;
} collect_counters;

// A launch has a ticket for each group of the sample, and then for each piece of its other work.
typedef struct {
  launch_header call;
  int64_t count;
  view in, best_values, best_indices;
  char *values, *indices; // of the candidates
  line_ranking ranking;
  uint64_t floor;
  tile_links tickets;
  int64_t k, room;
  collect_counters *counters;
  sampling sample;
  uint16_t collectors, rankers;
  uint8_t index_size;
} collect_arguments;

typedef struct {
  union {
    marked_tile own;
    rank_shared ranks;
    bar winners[TEAM_THREADS];
  };
  bar chosen;
  ticket_memory ticket;
  int64_t count;
} collect_shared;

// ---- The bar ----

// A scattered place in each stride, so that no period in the data hides from the sample.
INLINE int64_t sample_position(int64_t sample, int stride_bits) {
  return sample << stride_bits | (int64_t)(scramble((uint64_t)sample) >> (64 - stride_bits));
}

// The groups take the samples in turn, so the best few samples are mostly the best of their groups.
// The order of the groups is turned by another amount for each thread, or on a grid each group
// would keep to the same columns.
INLINE void sample_group(sluice_team *team, collect_arguments a, int64_t items, int64_t group,
                         int size) {
  enum { BATCH = LOADS_IN_FLIGHT / 2 };
  int64_t samples = count_samples(a.sample, items), step = (int64_t)a.sample.groups * TEAM_THREADS;
  bar best = {0, -1};
  int turn =
      ((int)group + (int)((uint32_t)team->thread * 0x9E3779B9 >> 24)) & (a.sample.groups - 1);
  for (int64_t first = team->thread * a.sample.groups + turn; first < samples;
       first += BATCH * step) {
    bar seen[BATCH];
    UNROLL()
    for (int i = 0; i < BATCH; i++) {
      int64_t sample = first + i * step < samples ? first + i * step : first;
      seen[i].index = sample_position(sample, a.sample.stride_bits);
      seen[i].value = load_bits(address_of(a.in, seen[i].index), size);
    }
    UNROLL()
    for (int i = 0; i < BATCH; i++) {
      seen[i].value = line_rank(a.ranking, seen[i].value, size);
      if (sluice_slot_beats(seen[i], best, false)) best = seen[i];
    }
  }
  best = sluice_team_best(team, best, false);
  uint64_t piece = team->thread == 0   ? best.value
                   : team->thread == 1 ? best.value >> LINK_BITS
                                       : (uint64_t)best.index;
  if (team->thread < BAR_LINKS)
    write_link(a.tickets, group * BAR_LINKS + team->thread, OWN_SUM, piece);
}

INLINE bar await_winner(tile_links groups, int group) {
  uint64_t pieces[BAR_LINKS] = {0};
  for (bool waiting = true; ballot(waiting);) {
    for (int i = 0; i < BAR_LINKS; i++)
      pieces[i] = load_relaxed(groups.words + group * BAR_LINKS + i);
    waiting = false;
    for (int i = 0; i < BAR_LINKS; i++) waiting |= state_of_link(groups, pieces[i]) == NO_SUM;
    if (waiting) pause_for(SLUICE_CROWDED_PAUSE_NS);
  }
  return (bar){pieces[1] << LINK_BITS | (pieces[0] & all_bits(LINK_BITS / 8)),
               sign_extend(pieces[2], LINK_BITS / 8)};
}

// Every team works out the same bar.
INLINE bar agree_on_bar(sluice_team *team, collect_arguments a, collect_shared *shared, int size) {
  bar none = {a.floor, ANY_INDEX};
  if (count_samples(a.sample, shared->count) == 0) return none;
  int groups = a.sample.groups, better = 0;
  bar mine = none;
  // Until one group has ended only one warp polls, since all of them would hold up the samples.
  if (this_warp() == 0) await_winner(a.tickets, (int)((unsigned)this_team() % (unsigned)groups));
  sluice_team_barrier();
  if (team->thread < groups)
    shared->winners[team->thread] = mine = await_winner(a.tickets, team->thread);
  sluice_team_barrier();
  if (team->thread < groups) {
    UNROLL(4)
    for (int i = 0; i < groups; i++) better += sluice_slot_beats(shared->winners[i], mine, false);
    if (better == a.sample.place - 1) shared->chosen = mine;
  }
  sluice_team_barrier();
  return shared->chosen.value < a.floor ? none : shared->chosen;
}

// What the items of a strip have to pass. After the bar's own index, a tie no longer does.
INLINE line_test test_for(collect_arguments a, bar least, int64_t first, int size) {
  if (first <= least.index) // a rank of 0 lets all pass
    return (line_test){a.ranking.line, (least.value - 1) & all_bits(size), least.value > 0};
  return (line_test){a.ranking.line,
                     least.value == a.ranking.ceiling ? all_bits(size) : least.value, true};
}

// Reports how many of the candidates are results, and returns true, if they all had room and are
// sure to include the best k. Otherwise it stalls the call, and reports how many there were.
INLINE bool judge_candidates(collect_arguments a, bar least, int64_t length) {
  bool serve = length <= a.room && (length >= a.k || least.index == ANY_INDEX);
  result_of(a.call)->count = serve ? min64(length, a.k) : length;
  if (!serve) end_early(a.call, STALLED);
  return serve;
}

// ---- Few candidates, which the same launch ranks ----

// Select without the order, and so without the look-back. The news is how many are to be ranked.
INLINE void collect_share(sluice_team *team, collect_arguments a, collect_shared *shared, int share,
                          int size) {
  bar least = agree_on_bar(team, a, shared, size);
  int capacity = row_capacity(size);
  char *items = shared->own.strips[this_warp()].bytes;
  collect_counters *counters = in_global(a.counters);
  for (int64_t tile = share; tile < count_tiles(shared->count, size); tile += a.collectors) {
    int64_t first = first_of_strip(tile, size);
    int count = items_from(first, shared->count, capacity);
    fetch_strip(items, a.in, first, count);
    await_strip();
    uint32_t hits = test_row(items, test_for(a, least, first, size), count, size);
    sluice_slots slots = sluice_team_append(team, count_bits(hits), &counters->length, a.room);
    for (int64_t slot = slots.first; slot < slots.end; slot++, hits &= hits - 1) {
      int k = this_lane() * WARP + __builtin_ctz(hits);
      store_bits(in_global(a.values + slot * size), size, load_bits(items + k * size, size));
      ((any32 *)in_global(a.indices))[slot] = (uint32_t)(first + k + a.best_indices.base);
    }
  }
  if (!arrives_last(team, &counters->arrivals, a.collectors) || team->thread != 0) return;
  int64_t length = ATOMIC_TAKE(&counters->length);
  announce(a.tickets, a.sample.groups * BAR_LINKS,
           judge_candidates(a, least, length) ? (uint64_t)length : 0);
}

INLINE void rank_candidates(sluice_team *team, collect_arguments a, collect_shared *shared,
                            int share, int size) {
  rank_arguments ranked = {.count =
                               (int64_t)await_news(team, a.tickets, a.sample.groups * BAR_LINKS),
                           .keys = {.data = a.values},
                           .sorted_keys = a.best_values,
                           .payload = {.data = a.indices, .size = sizeof(uint32_t)},
                           .sorted_payload = a.best_indices,
                           .order = a.ranking,
                           .flip = UINT64_MAX,
                           .highest = UINT64_MAX,
                           .key_room = (int)a.k,
                           .payload_room = (int)a.k,
                           .ties_by_payload = true};
  rank_share(ranked, &shared->ranks, share, a.rankers, size);
}

INLINE void find_best(sluice_team *team, collect_arguments a, collect_shared *shared, int size) {
  a.in.size = (uint8_t)size;
  prefetch_strip(a.in, warp_in_grid() * row_capacity(size), a.count, row_capacity(size));
  share_count(&shared->count, a.count);
  EACH_TILE(ticket, team, a.tickets, &shared->ticket, a.tickets.tiles) {
    int share = (int)ticket - a.sample.groups;
    team->solo_appends = 0;
    if (share < 0)
      sample_group(team, a, shared->count, ticket, size);
    else if (share < a.collectors)
      collect_share(team, a, shared, share, size);
    else
      rank_candidates(team, a, shared, share - a.collectors, size);
  }
}
KERNEL_FOR_EACH_SIZE(best_kernels, find_best, collect_arguments, collect_shared,
                     STREAMING_TEAMS_PER_SM)

// ---- Many, which are kept in order for a stable sort ----

INLINE void list_tile(sluice_team *team, collect_arguments a, collect_shared *shared, int64_t tile,
                      int size) {
  char *items = shared->own.strips[this_warp()].bytes;
  int64_t first = first_of_strip(tile, size);
  stream_strip(items, a.in, first, shared->count, row_capacity(size));
  await_strip();
  uint32_t hits = test_row(items, test_for(a, shared->chosen, first, size),
                           items_from(first, shared->count, row_capacity(size)), size);
  uint32_t busy = ballot(hits);
  a.tickets.words += a.sample.groups * BAR_LINKS;
  placement p = place_marks(team, a.tickets, &shared->own.tile, tile,
                            (marks_so_far){note_marks(&shared->own, hits), 0}, false);
  if (this_thread() == 0 && tile + 1 == count_tiles(shared->count, size) &&
      judge_candidates(a, shared->chosen, p.after_tile.count)) {
    state_of_call(a.call)->counts[INNER_SLOT] = p.after_tile.count;
    if (p.after_tile.count == 0) end_early(a.call, STOPPED); // with nothing to sort
  }
  marked_outputs to = {{.data = a.values},
                       {.data = a.indices, .size = a.index_size, .base = a.best_indices.base},
                       a.room};
  emit_marked(to, &shared->own, busy, first, p.before_strip.count, size);
}

INLINE void list_candidates(sluice_team *team, collect_arguments a, collect_shared *shared,
                            int size) {
  a.in.size = (uint8_t)size;
  share_count(&shared->count, a.count);
  bool has_bar = false;
  EACH_TILE(ticket, team, a.tickets, &shared->ticket,
            a.sample.groups + count_tiles(shared->count, size)) {
    if (ticket < a.sample.groups) {
      sample_group(team, a, shared->count, ticket, size);
      continue;
    }
    if (!has_bar) {
      bar least = agree_on_bar(team, a, shared, size);
      sluice_team_barrier();
      if (this_thread() == 0) shared->chosen = least;
      sluice_team_barrier();
      has_bar = true;
    }
    list_tile(team, a, shared, ticket - a.sample.groups, size);
  }
}
KERNEL_FOR_EACH_SIZE(list_kernels, list_candidates, collect_arguments, collect_shared,
                     ROOMY_TEAMS_PER_SM)

// ---- The call ----

// About k / stride samples are among the best k. The bar is the sample four deviations further
// down.
static sampling plan_sample(int64_t count, int64_t k) {
  enum { MOST_HITS = 64 };
  int64_t affordable = min64(max64(count / TOP_K_SAMPLES, 2), TOP_K_STRIDE);
  int stride_bits = bit_length((uint64_t)max64(affordable, ceil_div(k, MOST_HITS)) - 1);
  int hits = (int)ceil_div(k, (int64_t)1 << stride_bits), deviation = 1;
  while (deviation * deviation < hits) deviation++;
  sampling sample = {(uint16_t)stride_bits, (uint16_t)(hits + 4 * deviation + 2), TEAM_THREADS};
  if (sample.place <= WARP) sample.groups /= 2;
  return count > TOP_K_UNSAMPLED && count_samples(sample, count) ? sample : (sampling){0};
}

static int64_t expected_candidates(sampling sample, int64_t count) {
  return sample.groups ? (int64_t)sample.place << sample.stride_bits : count;
}

// What an attempt notes for the next.
enum { AIM, ROOM };

void gpu_top_k(gpu *g, const top_k_job *job, result *r) {
  int size = (int)job->in.item_size;
  int64_t k = max64(job->values.count, job->indices.count), all = job->in.count;
  // After too many candidates, the same bar gets more room. After too few, the bar is lowered.
  bool had_too_many = r->count > r->notes[ROOM];
  int64_t aim = r->ending != STALLED ? k
                : had_too_many       ? r->notes[AIM]
                               : 4 * expected_candidates(plan_sample(all, r->notes[AIM]), all),
          room = had_too_many ? r->count : 0;
  sampling sample = plan_sample(all, aim);
  int64_t expected = expected_candidates(sample, all), tiles = count_tiles(all, size);
  bool few = max64(room, expected * 3 / 2) <= RANKED_SORT_ITEMS && all < UINT32_MAX;
  room = min64(few ? RANKED_SORT_ITEMS : max64(room, 2 * expected), all);
  *r = (result){.notes = {[AIM] = aim, [ROOM] = room}};

  sluice_array values = take_like(g, job->in, room),
               indices = take_indices(g, room, all - 1 + job->indices.base);
  collect_arguments a = {.count = count_of(&job->in),
                         .in = view_of(job->in),
                         .best_values = view_of(job->values),
                         .best_indices = view_of(job->indices),
                         .values = values.data,
                         .indices = indices.data,
                         .ranking = line_ranking_of(job->ranking, size),
                         .floor = job->ranking.floor,
                         .sample = sample,
                         .k = k,
                         .room = room,
                         .index_size = (uint8_t)indices.item_size};
  if (few) {
    a.counters = take(g, ZEROS, sizeof *a.counters);
    a.collectors = (uint16_t)teams_for(g, tiles, STREAMING_TEAMS_PER_SM);
    a.rankers = (uint16_t)teams_for(g, ceil_div(min64(expected * 3 / 2, room), TEAM_KEYS),
                                    STREAMING_TEAMS_PER_SM);
    a.tickets =
        take_links(g, sample.groups + a.collectors + a.rankers, sample.groups * BAR_LINKS + 1);
    best_kernels(size)(
        g,
        teams_for(g, max32(sample.groups, max32(a.collectors, a.rankers)), STREAMING_TEAMS_PER_SM),
        &a);
    return;
  }
  a.tickets = take_links(g, sample.groups + tiles, sample.groups * BAR_LINKS + tiles);
  list_kernels(size)(g, teams_for(g, sample.groups + tiles, ROOMY_TEAMS_PER_SM), &a);
  values.pending = pending_on(INNER_SLOT, false);
  radix_plan plan = plan_sort(values, job->ranking);
  plan.descending = true;
  sort_by_plan(g, &plan, job->values, (payload){indices, job->indices});
}
