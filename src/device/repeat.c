// Repeat, in two launches. The first checks the counts and stores the offset of each group of them.
// The second gives each warp an equal share of the outputs, with a group counting as some more, so
// that neither one giant count nor a long stretch of zeros holds a warp up.
#include "device/gpu.h"
#include "device/records.h"
#include "device/strip.h"

// ---- Offsets ----

typedef struct {
  int64_t total;
  bool bad;
} count_report;

typedef struct {
  view counts;
  int64_t count;
  int64_t *offsets; // of each group, then the total
  chain chain;
  count_report *report;
} offset_arguments;

typedef struct {
  strip strips[TEAM_WARPS];
  chain_memory chain;
} offset_shared;

INLINE void offset_tiles(sluice_team *team, offset_arguments a, offset_shared *shared, int size) {
  int capacity = STRIP_BYTES / size, group_lanes = WARP * REPEAT_GROUP / capacity;
  char *counts = shared->strips[this_warp()].bytes;
  a.counts.size = (uint8_t)size;
  for (int64_t tile; draw_tile(a.chain, &shared->chain, &tile);) {
    int64_t first = (tile * TEAM_WARPS + this_warp()) * capacity;
    int count = items_from(first, a.count, capacity);
    fetch_strip(counts, a.counts, first, count);
    await_strip();
    pad_strip(counts, count, 0, size);

    // Summed apart, the halves cannot wrap, and a negative count looks like a huge one.
    int group = this_lane() / group_lanes, member = this_lane() % group_lanes;
    const vector *mine = (const vector *)(counts + group * REPEAT_GROUP * size) + member;
    uint64_t low = 0, high = 0;
    UNROLL()
    for (int v = 0; v < STRIP_BYTES / WARP / (int)sizeof(vector); v++)
      for (int i = 0; i < (int)sizeof(vector) / size; i++) {
        uint64_t item =
            extend(vector_item(mine[v * group_lanes], i, size), size, a.counts.is_signed);
        low += (uint32_t)item, high += item >> 32;
      }
    high = sum_lanes(high, group_lanes, 8);
    uint64_t sum = (high << 32) + sum_lanes(low, group_lanes, 8);

    int64_t in_tile, before = sluice_team_scan(team, member == 0 ? (int64_t)sum : 0, &in_tile);
    uint64_t end = tile_prefix(a.chain, &shared->chain, tile, (uint64_t)in_tile, SUM_U64) +
                   (uint64_t)before + sum;
    int64_t index = first / REPEAT_GROUP + group;
    if (member != 0 || group * REPEAT_GROUP >= count) continue;
    if (high > INT32_MAX || (sum | end) > INT64_MAX) a.report->bad = true;
    int64_t *offsets = in_global(a.offsets);
    if (index == 0) offsets[0] = 0;
    offsets[index + 1] = (int64_t)end;
    if ((index + 1) * REPEAT_GROUP >= a.count) a.report->total = (int64_t)end;
  }
}
KERNEL(offsets_4, offset_tiles, 4, offset_arguments, offset_shared, TEAMS_PER_SM)
KERNEL(offsets_8, offset_tiles, 8, offset_arguments, offset_shared, TEAMS_PER_SM)

// ---- Expansion ----

typedef struct {
  view in, counts, values, sources, ranks; // `in` and `values` in words of a record
  int64_t count, room, record_words;
  const int64_t *offsets;
  int64_t groups, work;
  int share;
} expand_arguments;

// The part of one group's output that falls to one warp. Positions count from `origin`, a multiple
// of 32, so that rows of 32 outputs are aligned.
typedef struct {
  int64_t origin, first_item;
  int begin, end;
  int64_t head_start; // copies of the first run that lie before `begin`
} piece;

typedef struct {
  _Alignas(vector) char values[REPEAT_GROUP * 8];
  uint32_t heads[REPEAT_SHARE / WARP + 4]; // a bit at each position where a run begins
  uint32_t runs[REPEAT_GROUP];             // position * REPEAT_GROUP + item, of each such run
} expand_strip;

typedef struct {
  expand_strip strips[TEAM_WARPS];
} expand_shared;

// The last group whose work begins at or before `work`. The lanes probe 32 places at once.
INLINE int64_t find_group(const int64_t *offsets, int64_t groups, int64_t work) {
  int64_t low = 0;
  for (int64_t span = groups; span > 1;) {
    span = (span + WARP - 1) / WARP;
    int64_t probe = low + this_lane() * span;
    bool reached = probe < groups && offsets[probe] <= work - probe * REPEAT_GROUP;
    low += (count_bits(ballot(reached)) - 1) * span;
  }
  return low;
}

INLINE void list_runs(expand_strip *s, piece *p, expand_arguments a, int64_t group_offset,
                      int size) {
  enum { PER_LANE = REPEAT_GROUP / WARP };
  int count = items_from(p->first_item, a.count, REPEAT_GROUP), first = this_lane() * PER_LANE;
  cursor c = cursor_at(a.counts, p->first_item);
  uint64_t counts[PER_LANE], sum = 0;
  UNROLL()
  for (int i = 0; i < PER_LANE; i++)
    counts[i] = first + i < count ? load_bits(cursor_item(c, first + i, size), size) : 0;
  for (int r = this_lane(); r * WARP < p->end + 3 * WARP; r += WARP) s->heads[r] = 0;
  for (int i = 0; i < PER_LANE; i++) sum += counts[i];

  // Positions are cut to the piece, so a run outside it has no length.
  int64_t at = group_offset - p->origin +
               (int64_t)(sluice_warp_scan(UINT32_MAX, this_lane(), sum, true) - sum),
          lead = 0;
  int bounds[PER_LANE + 1], runs = 0;
  UNROLL()
  for (int i = 0; i <= PER_LANE; i++) {
    bounds[i] = (int)max64(min64(at, p->end), p->begin);
    if (at <= p->begin) lead = p->begin - at;
    if (i > 0) runs += bounds[i] > bounds[i - 1];
    if (i < PER_LANE) at += (int64_t)counts[i];
  }
  if (a.ranks.data)
    p->head_start = (int64_t)shuffle((uint64_t)lead, __builtin_ctz(ballot(runs)), 8);
  int run = scan_lanes(runs) - runs;
  sync_warp();
  UNROLL()
  for (int i = 0; i < PER_LANE; i++) {
    if (bounds[i + 1] == bounds[i]) continue;
    ATOMIC_OR(&s->heads[(unsigned)bounds[i] / WARP], 1u << (unsigned)bounds[i] % WARP);
    s->runs[run++] = (uint32_t)(bounds[i] * REPEAT_GROUP + first + i);
  }
}

// The run that covers this lane's position in a row. *passed counts the runs of earlier rows.
INLINE uint32_t run_in_row(const expand_strip *s, int row, int lane, int *passed) {
  uint32_t heads = s->heads[row];
  int run = *passed + count_bits(heads & ((2u << lane) - 1)) - 1;
  *passed += count_bits(heads);
  return s->runs[max32(run, 0)];
}

typedef enum { VALUES, SOURCES, RANKS } output;

INLINE void write_rows(cursor to, const expand_strip *s, piece p, output what, int base, int size) {
  int passed = 0, lane = this_lane();
  for (int first = 0; first * WARP < p.end; first += 4) {
    UNROLL()
    for (int row = first; row < first + 4; row++) {
      uint32_t run = run_in_row(s, row, lane, &passed);
      int k = row * WARP + lane, item = run % REPEAT_GROUP, start = (int)(run / REPEAT_GROUP);
      int64_t index =
          what == SOURCES ? p.first_item + item : k - start + (start == p.begin ? p.head_start : 0);
      uint64_t bits =
          what == VALUES ? load_bits(s->values + item * size, size) : (uint64_t)(index + base);
      if ((unsigned)(k - p.begin) < (unsigned)(p.end - p.begin))
        store_bits(cursor_item(to, k, size), size, bits);
    }
  }
}

INLINE void write_piece(view to, const expand_strip *s, piece p, output what) {
  cursor c = cursor_at(to, p.origin);
  if (what == VALUES && is_unbroken(c, p.end))
    WITH_SIZE(to.size, write_rows, unbroken(c), s, p, what, to.base);
  else
    WITH_SIZE(to.size, write_rows, c, s, p, what, to.base);
}

INLINE void write_records(expand_arguments a, const expand_strip *s, piece p) {
  int passed = 0, lane = this_lane();
  for (int row = 0; row * WARP < p.end; row++) {
    int64_t item = p.first_item + run_in_row(s, row, lane, &passed) % REPEAT_GROUP;
    int k = row * WARP + lane;
    char *to = address_of(a.values, (p.origin + k) * a.record_words);
    move_records(k >= p.begin && k < p.end ? to : NULL, address_of(a.in, item * a.record_words),
                 (record_shape){a.record_words, a.in.size});
  }
}

// Group g's work is REPEAT_GROUP units for reading it, and then one for each of its outputs.
INLINE void expand_shares(sluice_team *team, expand_arguments a, expand_shared *shared, int size) {
  (void)team;
  expand_strip *s = &shared->strips[this_warp()];
  const int64_t *offsets = in_global(a.offsets);
  for (int64_t work = warp_in_grid() * a.share; work < a.work; work += grid_warps() * a.share) {
    int64_t first_group = find_group(offsets, a.groups, work);
    uint64_t nearby = (uint64_t)offsets[min64(first_group + this_lane(), a.groups)];
    for (int i = 0;; i++) {
      int64_t group = first_group + i, from = work - (group + 1) * REPEAT_GROUP;
      int64_t offset = (int64_t)shuffle(nearby, i, 8), limit = min64(from + a.share, a.room);
      if (group == a.groups || offset >= limit) break;
      int64_t begin = max64(offset, from), end = min64((int64_t)shuffle(nearby, i + 1, 8), limit);
      if (begin >= end) continue;

      int64_t origin = begin & -WARP;
      piece p = {origin, group * REPEAT_GROUP, (int)(begin - origin), (int)(end - origin), 0};
      bool moves_words = a.values.data && a.record_words == 1;
      fetch_strip(s->values, a.in, p.first_item,
                  moves_words ? items_from(p.first_item, a.count, REPEAT_GROUP) : 0);
      list_runs(s, &p, a, offset, size);
      await_strip();
      if (moves_words)
        write_piece(a.values, s, p, VALUES);
      else if (a.values.data)
        write_records(a, s, p);
      if (a.sources.data) write_piece(a.sources, s, p, SOURCES);
      if (a.ranks.data) write_piece(a.ranks, s, p, RANKS);
    }
  }
}
KERNEL(expand_4, expand_shares, 4, expand_arguments, expand_shared, 4)
KERNEL(expand_8, expand_shares, 8, expand_arguments, expand_shared, 4)

static void expand(gpu *g, const repeat_job *job, const int64_t *offsets, int64_t room) {
  int word = is_wanted(&job->values) ? common_word(&job->in, &job->values) : 1;
  expand_arguments a = {.in = view_of(as_words(job->in, word)),
                        .counts = view_of(job->counts),
                        .values = view_of(as_words(job->values, word)),
                        .sources = view_of(job->sources),
                        .ranks = view_of(job->ranks),
                        .count = job->counts.count,
                        .room = room,
                        .record_words = job->values.item_size / word,
                        .offsets = offsets,
                        .groups = ceil_div(job->counts.count, REPEAT_GROUP)};
  a.work = room + a.groups * REPEAT_GROUP;
  // Equal rounds for all warps, in shares that keep rows aligned.
  int teams = teams_for(g, ceil_div(a.work, TEAM_WARPS * REPEAT_GROUP), 4);
  int64_t per_warp = ceil_div(a.work, teams * TEAM_WARPS);
  a.share = (int)round_up(ceil_div(per_warp, ceil_div(per_warp, knob[5])), WARP);
  (a.counts.size == 4 ? expand_4 : expand_8)(g->shown.device, teams, &a);
}

sluice_status gpu_repeat(backend *b, const repeat_job *job, int64_t *total) {
  gpu *g = gpu_of(b);
  offset_arguments a = {
      .counts = view_of(job->counts), .count = job->counts.count, .report = g->mailbox};
  int64_t tiles = ceil_div(a.count * job->counts.item_size, TILE_BYTES);
  a.offsets =
      reserve(g, &g->work, (ceil_div(a.count, REPEAT_GROUP) + 1) * (int64_t)sizeof *a.offsets);
  if (!a.offsets || !begin_chain(g, tiles, &a.chain)) return SLUICE_NO_MEMORY;
  a.report->bad = false;
  (a.counts.size == 4 ? offsets_4 : offsets_8)(g->shown.device, teams_for(g, tiles, TEAMS_PER_SM),
                                               &a);
  if (a.report->bad) return SLUICE_BAD_ELEMENT;

  *total = a.report->total;
  int64_t room =
      min64(*total, max64(job->values.count, max64(job->sources.count, job->ranks.count)));
  if (room > 0) expand(g, job, a.offsets, room);
  return SLUICE_OK;
}
