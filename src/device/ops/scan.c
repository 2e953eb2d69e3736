// Prefix sums, in the order of core/scan_order.h: a warp scans a strip, a lane holds a vector of
// each row. Integers take the same route in 32 or 64 bits, wrapping.
#include "device/ops/scan.h"
#include "core/scan_order.h"

_Static_assert(SCAN_ROW_BYTES == WARP * sizeof(vector) && SCAN_STRIP_BYTES == (int)STRIP_BYTES &&
                   SCAN_TILE_BYTES == (int)TILE_BYTES,
               "the kernel's shape is the order of summation");

typedef struct {
  launch_header call;
  view in, out;
  int64_t count;
  tile_links links;
  uint64_t start; // of an integer scan
  sluice_scan_kind kind;
} scan_arguments;

typedef struct {
  strip strips[TEAM_WARPS];
  ticket_memory ticket;
  look_back_memory look_back;
  uint64_t last_item;
  int64_t count;
} scan_shared;

INLINE sums add_carry(uint64_t carry, sums s, sum_kind kind) {
  for (int i = 0; i < lane_items(kind); i++) s.at[i] = add(carry, s.at[i], kind);
  return s;
}

// Leaves `row_carry + sum_in_row` in the strip, and returns the last of them.
INLINE uint64_t scan_strip(char *items, sum_kind kind) {
  int last = lane_items(kind) - 1, lane = this_lane();
  uint64_t row_carry = 0;
  UNROLL(4)
  for (int row = 0; row < SCAN_ROWS_PER_STRIP; row++) {
    sums s = load_sums(items, row * WARP + lane, kind);
    for (int half = 1; half <= last; half *= 2)
      for (int i = 0; i <= last; i++)
        if (i & half) s.at[i] = add(s.at[(i & -half) - 1], s.at[i], kind);
    UNROLL()
    for (int half = 1; half < WARP; half *= 2) {
      uint64_t left = shuffle(s.at[last], (lane & -half) - 1, sum_size(kind));
      s = add_carry(lane & half ? left : 0, s, kind);
    }
    uint64_t row_sum = shuffle(s.at[last], WARP - 1, sum_size(kind));
    store_sums(items, row * WARP + lane, add_carry(row_carry, s, kind), kind);
    row_carry = add(row_carry, row_sum, kind);
  }
  return row_carry;
}

INLINE uint64_t canonical(uint64_t sum, sum_kind kind) {
  return sum_is_float(kind) ? canonical_float(sum, sum_size(kind)) : sum;
}

// Turns the strip into final sums. Returns whether an integer one overflowed.
INLINE bool finish_strip(char *items, uint64_t tile_carry, uint64_t strip_carry, scan_arguments a,
                         sum_kind kind) {
  int last = lane_items(kind) - 1, size = sum_size(kind), lane = this_lane();
  uint64_t overflow = 0, row_end = canonical(add(tile_carry, strip_carry, kind), kind);
  UNROLL(2)
  for (int row = 0; row < SCAN_ROWS_PER_STRIP; row++) {
    sums through = load_sums(items, row * WARP + lane, kind), before;
    through = add_carry(tile_carry, add_carry(strip_carry, through, kind), kind);
    for (int i = 0; i <= last; i++) through.at[i] = canonical(through.at[i], kind);
    // The last lane hands the first the end of the row before.
    before.at[0] = shuffle(lane == WARP - 1 ? row_end : through.at[last], lane - 1, size);
    row_end = through.at[last];
    for (int i = 0; i < last; i++) before.at[i + 1] = through.at[i];
    if (!sum_is_float(kind))
      for (int i = 0; i <= last; i++)
        overflow |= overflow_bits(before.at[i], through.at[i], a.in, a.out, size);
    store_sums(items, row * WARP + lane, a.kind == SLUICE_INCLUSIVE ? through : before, kind);
  }
  return overflow != 0;
}

INLINE uint64_t fold_strips(const sluice_team_slot *strips, int count, sum_kind kind) {
  uint64_t sum = 0;
  UNROLL()
  for (int i = 0; i < TEAM_WARPS; i++) sum = add(sum, i < count ? strips[i].value : 0, kind);
  return sum;
}

// This warp's part of a tile.
typedef struct {
  char *items;
  int64_t first;
  int count;
  bool is_last;
} scan_part;

INLINE scan_part part_of(scan_shared *shared, int64_t tile, sum_kind kind) {
  int capacity = STRIP_BYTES / sum_size(kind), warp = this_warp();
  int64_t first = (tile * TEAM_WARPS + warp) * capacity;
  return (scan_part){shared->strips[warp].bytes, first, items_from(first, shared->count, capacity),
                     (uint64_t)(shared->count - 1 - first) < (uint64_t)capacity};
}

// The last integer stays out of the scan, and so out of the overflow check.
INLINE void read_part(scan_arguments a, scan_shared *shared, scan_part p, sum_kind kind) {
  int size = sum_size(kind);
  stream_strip(p.items, a.in, p.first, shared->count, STRIP_BYTES / size);
  await_strip();
  if ((int)a.in.size < size) widen_strip(p.items, a.in, p.count, kind);
  if (p.is_last && !sum_is_float(kind)) {
    p.count--;
    if (this_lane() == 0) shared->last_item = load_bits(p.items + p.count * size, size);
  }
  pad_strip(p.items, p.count, 0, size);
}

// Reports the sum of all that was scanned, and writes the output that the strips lack.
INLINE void finish_scan(scan_arguments a, const scan_shared *shared, uint64_t sum, sum_kind kind) {
  uint64_t last_item = sum_is_float(kind) ? 0 : shared->last_item;
  result *r = result_of(a.call);
  r->low = sum, r->high = last_item;
  if (!sum_is_float(kind)) {
    // The host decides whether a last sum that does not fit is a failure.
    int128 last = integer_in(a.out, sum) + integer_in(a.in, last_item), total = last - a.start;
    r->count = (int64_t)total;
    if (!sum_fits(last, a.out) || !sum_fits(total, a.out)) end_early(a.call, STOPPED);
  }
  if (a.kind != SLUICE_EXCLUSIVE)
    store_bits(address_of(a.out, shared->count - (a.kind == SLUICE_INCLUSIVE)), a.out.size,
               sum + last_item);
}

INLINE void scan_tiles(sluice_team *team, scan_arguments a, scan_shared *shared, sum_kind kind) {
  share_count(&shared->count, a.count);
  EACH_TILE(tile, team, a.links, &shared->ticket,
            ceil_div(shared->count, TILE_BYTES / sum_size(kind))) {
    scan_part p = part_of(shared, tile, kind);
    read_part(a, shared, p, kind);
    const sluice_team_slot *strips =
        sluice_team_share(team, 0, (sluice_team_slot){.value = scan_strip(p.items, kind)});
    uint64_t tile_sum = fold_strips(strips, TEAM_WARPS, kind);
    uint64_t tile_carry = tile_prefix(a.links, &shared->look_back, tile, tile_sum, kind);
    if (!sum_is_float(kind)) tile_carry = add(tile_carry, a.start, kind);

    p = part_of(shared, tile, kind); // cheaper than registers held across the look-back
    if (finish_strip(p.items, tile_carry, fold_strips(strips, this_warp(), kind), a, kind))
      stop(a.call, SLUICE_OVERFLOW);
    store_strip(a.out, p.first, p.items, sum_size(kind),
                p.count - (p.is_last && a.kind == SLUICE_INCLUSIVE));
    if (p.is_last && this_lane() == 0)
      finish_scan(a, shared, canonical(add(tile_carry, tile_sum, kind), kind), kind);
  }
}

INLINE void scan_alike(sluice_team *team, scan_arguments a, scan_shared *shared, sum_kind kind) {
  a.in.size = a.out.size = (uint8_t)sum_size(kind);
  scan_tiles(team, a, shared, kind);
}
KERNEL(scan_u32, scan_alike, SUM_U32, scan_arguments, scan_shared, TEAMS_PER_SM)
KERNEL(scan_u64, scan_alike, SUM_U64, scan_arguments, scan_shared, TEAMS_PER_SM)
KERNEL(scan_f32, scan_alike, SUM_F32, scan_arguments, scan_shared, TEAMS_PER_SM)
KERNEL(scan_f64, scan_alike, SUM_F64, scan_arguments, scan_shared, TEAMS_PER_SM)
KERNEL(scan_as_u32, scan_tiles, SUM_U32, scan_arguments, scan_shared, ROOMY_TEAMS_PER_SM)
KERNEL(scan_as_u64, scan_tiles, SUM_U64, scan_arguments, scan_shared, ROOMY_TEAMS_PER_SM)
KERNEL(scan_as_f64, scan_tiles, SUM_F64, scan_arguments, scan_shared, ROOMY_TEAMS_PER_SM)

void gpu_scan(gpu *g, const scan_job *job, result *r) {
  int size = job->in.item_size == 8 || job->out.item_size == 8 ? 8 : 4;
  int64_t tiles = ceil_div(job->in.count, TILE_BYTES / size);
  scan_arguments a = {.in = view_of(job->in),
                      .out = view_of(job->out),
                      .count = count_of(&job->in),
                      .links = take_links(g, tiles, 2 * tiles),
                      .kind = job->kind,
                      .start = (uint64_t)job->start};

  static __typeof__(&scan_u32)
      const kernels[2][2][2] = {// by float, by size, by conversion
                                {{scan_u32, scan_as_u32}, {scan_u64, scan_as_u64}},
                                {{scan_f32, scan_f32}, {scan_f64, scan_as_f64}}};
  bool converts = (int)a.in.size != size || (int)a.out.size != size;
  kernels[is_float(job->out.type)][size == 8][converts](
      g, teams_for(g, tiles, converts ? ROOMY_TEAMS_PER_SM : TEAMS_PER_SM), &a);
}
