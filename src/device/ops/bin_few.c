// Bin into a few bins, which is a stable partition. Each warp has one stretch of the items, and a
// team's stretches make a share. The first launch checks the keys, and marks and counts those of
// each bin. The second reads the marks instead of the keys, and needs no look-back.
#include "device/blocks/tile.h"
#include "device/ops/bin.h"

enum { STRETCH_STEP = VECTOR_ROW }; // so that even keys of one byte move as vectors

typedef struct {
  launch_header call;
  int64_t count;
  view keys, values, offsets;
  marked_outputs to;
  uint32_t *marks; // `mark_words` for each bin, but for one that has all other keys
  int64_t mark_words;
  int64_t *totals;                           // of each bin, in each share
  int64_t (*in_share)[TEAM_WARPS][FEW_BINS]; // the same before each stretch of a share
  uint64_t reciprocal;                       // of the number of shares
  int shares;
  uint8_t bins, marked_bins;
  bool skips_none, splits_plainly;
} few_arguments;

typedef struct {
  int64_t begin, end;
} stretch;

INLINE stretch stretch_in(few_arguments a, int share) {
  int64_t steps = quotient(ceil_div(a.count, TEAM_WARPS * STRETCH_STEP) + a.shares - 1, a.shares,
                           a.reciprocal),
          begin = (share * TEAM_WARPS + this_warp()) * steps * STRETCH_STEP;
  return (stretch){begin, min64(begin + steps * STRETCH_STEP, a.count)};
}

// This lane's word, of the strip that begins with item `first`.
INLINE uint32_t *marks_at(few_arguments a, int bin, int64_t first) {
  return (uint32_t *)in_global(a.marks) + bin * a.mark_words + (first >> 5) + this_lane();
}

// ---- Marking ----

typedef struct {
  strip strips[TEAM_WARPS];
  int64_t counts[TEAM_WARPS][FEW_BINS];
} mark_shared;

// Bytes are compared four at a time, or the launch would not keep up with memory.
INLINE uint32_t mark_equal(const char *keys, uint32_t key, int count, int size) {
  if (size > 1) return mark_range(keys, (uint64_t)(int32_t)key, 1, count, size);
  uint32_t marks = 0, lane = (uint32_t)this_lane();
  UNROLL()
  for (int step = row_vectors(1) - 1; step >= 0; step--) {
    vector unlike = row_vector(keys, (int)lane, step, 1) ^ (key & 0xFF) * 0x01010101;
    vector tops = ~(((unlike & 0x7F7F7F7F) + 0x7F7F7F7F) | unlike) & 0x80808080; // of zero bytes
    UNROLL()
    for (int i = 3; i >= 0; i--) marks = marks << 4 | tops[i] * 0x204081 >> 28;
  }
  return __builtin_rotateleft32(marks, lane * sizeof(vector)) & row_extent(count);
}

// Of up to 32 rows. Each lane gets the count of the bin that has its number.
INLINE int mark_rows(few_arguments a, const char *keys, int64_t first, int count, int size) {
  uint32_t extent = row_extent(count), valid = 0;
  if (a.skips_none) valid = mark_equal(keys, a.keys.base - 1u, count, size);
  int own = 0;
  UNROLL(1)
  for (int bin = 0; bin < a.bins; bin++) {
    uint32_t marks = mark_equal(keys, a.keys.base + (uint32_t)bin, count, size);
    if (extent && bin < a.marked_bins) *marks_at(a, bin, first) = marks;
    int in_bin = (int)sum_in_warp((uint32_t)count_bits(marks));
    if (this_lane() == bin) own = in_bin;
    valid |= marks;
  }
  if (valid != extent) stop(a.call, SLUICE_BAD_ELEMENT);
  return own;
}

INLINE int64_t mark_stretch(few_arguments a, char *keys, stretch s, int size) {
  int64_t own = 0;
  for (int64_t first = s.begin; first < s.end; first += items_per_strip(size)) {
    int count = items_from(first, s.end, items_per_strip(size));
    fetch_strip(keys, a.keys, first, count);
    await_strip();
    for (int k = 0; k < count; k += row_capacity(size))
      own += mark_rows(a, keys + k * size, first + k, min32(count - k, row_capacity(size)), size);
  }
  return own;
}

INLINE void mark_shares(sluice_team *team, few_arguments a, mark_shared *shared, int size) {
  a.keys.size = (uint8_t)size;
  for (int share = this_team(); share < a.shares; share += grid_teams()) {
    int64_t own = mark_stretch(a, shared->strips[this_warp()].bytes, stretch_in(a, share), size),
            before = 0;
    int warp = this_warp(), bin = this_lane();
    sluice_team_barrier();
    if (bin < a.bins) shared->counts[warp][bin] = own;
    sluice_team_barrier();
    if (bin >= a.bins) continue;
    for (int earlier = 0; earlier < warp; earlier++) before += shared->counts[earlier][bin];
    *(int64_t *)in_global(&a.in_share[share][warp][bin]) = before;
    if (warp == TEAM_WARPS - 1)
      *(int64_t *)in_global(&a.totals[bin * a.shares + share]) = before + own;
  }
}
KERNEL_FOR_EACH_SIZE(few_markers, mark_shares, few_arguments, mark_shared, STREAMING_TEAMS_PER_SM)

// ---- Moving ----

typedef struct {
  marked_tile own;
  int64_t in_all[FEW_BINS], before_share[FEW_BINS];
} move_shared;

// Each warp adds up the totals of the bin that has its number.
INLINE void add_totals(few_arguments a, move_shared *shared, int share) {
  int bin = this_warp();
  const int64_t *totals = in_global(a.totals + bin * a.shares);
  uint64_t all = 0, before = 0;
  UNROLL(LOADS_IN_FLIGHT)
  for (int i = this_lane(); i < (bin < a.bins ? a.shares : 0); i += WARP)
    all += (uint64_t)totals[i], before += i < share ? (uint64_t)totals[i] : 0;
  all = sum_lanes(all, WARP, 8), before = sum_lanes(before, WARP, 8);
  sluice_team_barrier();
  if (this_lane() == 0)
    shared->in_all[bin] = (int64_t)all, shared->before_share[bin] = (int64_t)before;
  sluice_team_barrier();
}

// Each lane gets the stretch's first slot in the bin that has its number.
INLINE int64_t find_slots(few_arguments a, move_shared *shared, int share) {
  int bin = this_lane();
  int64_t before = bin < a.bins ? *(int64_t *)in_global(&a.in_share[share][this_warp()][bin]) : 0,
          offset = 0;
  add_totals(a, shared, share);
  for (int earlier = 0; earlier < min32(bin, a.bins); earlier++) offset += shared->in_all[earlier];
  if (share == 0 && this_thread() <= a.bins) {
    WITH_INDEX_SIZE(a.offsets.size, store_index, address_of(a.offsets, bin),
                    offset + a.offsets.base);
    if (bin == a.bins) result_of(a.call)->count = offset;
  }
  return offset + shared->before_share[bin % FEW_BINS] + before;
}

// The next bin's marks are on their way while this one's items leave.
INLINE void move_strip(few_arguments a, marked_tile *tile, int64_t first, int count, int64_t *slots,
                       int size) {
  uint32_t left = row_extent(count), next = left && a.marked_bins ? *marks_at(a, 0, first) : left;
  await_strip();
  UNROLL(1)
  for (int bin = 0; bin < a.bins; bin++) {
    uint32_t marks = next;
    left &= ~marks;
    next = left && bin + 1 < a.marked_bins ? *marks_at(a, bin + 1, first) : left;
    int through = note_marks(tile, marks);
    sync_warp();
    emit_marked(a.to, tile, ballot(marks), first, (int64_t)shuffle((uint64_t)*slots, bin, 8), size);
    int moved = (int)shuffle((uint64_t)through, WARP - 1, 4);
    if (this_lane() == bin) *slots += moved;
    sync_warp();
  }
}

// With two bins that take all of a plain column, an item that is not in one is in the other, and
// one pass serves both.
INLINE void split_strip(few_arguments a, marked_tile *tile, int64_t first, int count,
                        int64_t *slots, int size) {
  int lane = this_lane(),
      marked = (int)shuffle(
          (uint64_t)note_marks(tile, row_extent(count) ? *marks_at(a, 0, first) : 0), WARP - 1, 4);
  char *low = in_global(a.to.values.data + (int64_t)shuffle((uint64_t)*slots, 0, 8) * size),
       *high = in_global(a.to.values.data + (int64_t)shuffle((uint64_t)*slots, 1, 8) * size);
  const char *items = tile->strips[this_warp()].bytes;
  const marked_row *rows = tile->rows[this_warp()];
  uint32_t own_bit = 1u << this_lane();
  await_strip();
  UNROLL(4)
  for (int k = lane; k < count; k += WARP) {
    marked_row row = rows[(unsigned)k / WARP];
    int before = row.before + count_bits(row.marks & (own_bit - 1));
    store_bits(row.marks & own_bit ? low + before * size : high + (k - before) * size, size,
               load_bits(items + k * size, size));
  }
  *slots += lane ? count - marked : marked;
  sync_warp();
}

INLINE void fetch_values(few_arguments a, marked_tile *tile, stretch s, int size) {
  if (a.values.data)
    fetch_strip(tile->strips[this_warp()].bytes, a.values, s.begin,
                items_from(s.begin, s.end, row_capacity(size)));
}

INLINE void move_shares(sluice_team *team, few_arguments a, move_shared *shared, int size) {
  a.values.size = (uint8_t)size;
  for (int share = this_team(); share < a.shares; share += grid_teams()) {
    stretch s = stretch_in(a, share);
    fetch_values(a, &shared->own, s, size);
    int64_t slots = find_slots(a, shared, share);
    if (a.to.room == 0) return;
    while (s.begin < s.end) {
      int count = items_from(s.begin, s.end, row_capacity(size));
      if (a.splits_plainly)
        split_strip(a, &shared->own, s.begin, count, &slots, size);
      else
        move_strip(a, &shared->own, s.begin, count, &slots, size);
      s.begin += row_capacity(size);
      fetch_values(a, &shared->own, s, size);
    }
  }
}
KERNEL_FOR_EACH_SIZE(few_movers, move_shares, few_arguments, move_shared, STREAMING_TEAMS_PER_SM)

void bin_few(gpu *g, const bin_job *job) {
  int64_t count = job->keys.count, bins = job->offsets.count - 1, room = job->out.count;
  bool carries = room > 0 && is_wanted(&job->values);
  int shares = teams_for(g, ceil_div(count, TEAM_WARPS * STRETCH_STEP), STREAMING_TEAMS_PER_SM);
  few_arguments a = {.count = count_of(&job->keys),
                     .keys = view_of(job->keys),
                     .values = view_of(carries ? job->values : SLUICE_NONE),
                     .offsets = view_of(job->offsets),
                     .to.room = room,
                     .mark_words = round_up(ceil_div(count, WARP), WARP),
                     .totals = take(g, SCRATCH, bins * shares * (int64_t)sizeof *a.totals),
                     .in_share = take(g, SCRATCH, shares * (int64_t)sizeof *a.in_share),
                     .reciprocal = reciprocal_of(shares),
                     .shares = shares,
                     .bins = (uint8_t)bins,
                     .marked_bins = (uint8_t)(room ? bins - !job->keys.skips_none : 0),
                     .skips_none = job->keys.skips_none,
                     .splits_plainly = carries && bins == 2 && !job->keys.skips_none &&
                                       room >= count && is_contiguous(&job->out)};
  a.marks = take(g, SCRATCH, a.marked_bins * a.mark_words * (int64_t)sizeof *a.marks);
  *(carries ? &a.to.values : &a.to.indices) = view_of(job->out);
  few_markers(a.keys.size)(g, shares, &a);
  few_movers(carries ? a.values.size : 4)(g, room ? shares : 1, &a);
}
