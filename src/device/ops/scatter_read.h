// Reading a task's updates into the team's table.
#pragma once

#include "device/ops/scatter_batch.h"
#include "device/ops/scatter_tables.h"

// Calls function(..., size) with the values' size as a constant.
#define WITH_VALUE_SIZE(a, kind, function, ...)                                                    \
  WITH_SIZE(adds_floats(kind) ? float_size(kind) : (a).value_size, function, __VA_ARGS__)

// ---- Updates as the caller has them ----

INLINE void load_values(batch *b, table_arguments a, int64_t first, int left, addend kind,
                        int size) {
  load_spaced(b->values, BATCH, WARP, a.values, first, left, size);
  UNROLL()
  for (int i = 0; i < BATCH && kind == ADD_INTEGERS; i++)
    b->values[i] = extend(b->values[i], size, a.is_signed);
}

// Returns whether all indices lie in the table, or are skipped.
INLINE bool load_slots(batch *b, table_arguments a, int64_t first, int left, bool skips_none,
                       addend kind, int size) {
  uint64_t indices[BATCH];
  load_spaced(indices, BATCH, WARP, a.indices, first, left, size);
  bool good = true;
  UNROLL()
  for (int i = 0; i < BATCH; i++) {
    bool inside = key_above(a.table_bins, indices[i] - a.indices.base, size);
    b->slots[i] = inside ? (int)(indices[i] - a.indices.base) : 0;
    if (kind == ADD_ONES) b->values[i] = i * WARP < left;
    good &= inside || i * WARP >= left;
  }
  if (!skips_none) return good;
  good = true;
  UNROLL()
  for (int i = 0; i < BATCH; i++) {
    if (i * WARP >= left || key_above(a.table_bins, indices[i] - a.indices.base, size)) continue;
    good &= is_none(indices[i] - a.indices.base, size);
    b->values[i] = 0;
  }
  return good;
}

INLINE void add_slice(adder *to, table_arguments a, table_shared *s, task t, bool skips_none,
                      addend kind) {
  int64_t begin = t.member * a.slice, end = min64(begin + a.slice, s->count);
  for (int64_t row = begin + this_warp() * BATCH * WARP; row < end; row += BATCH * TEAM_THREADS) {
    int lane = this_lane(), left = items_from(row, end, BATCH * WARP) - lane;
    batch b;
    if (kind != ADD_ONES) WITH_VALUE_SIZE(a, kind, load_values, &b, a, row + lane, left, kind);
    if (!WITH_SIZE(a.indices.size, load_slots, &b, a, row + lane, left, skips_none, kind))
      ATOMIC_OR(&s->bad, 1);
    prefetch_strip(a.indices, row + BATCH * TEAM_THREADS, end, BATCH * WARP);
    if (kind != ADD_ONES) prefetch_strip(a.values, row + BATCH * TEAM_THREADS, end, BATCH * WARP);
    add_batch(to, &b, kind);
  }
}

// ---- Updates that were partitioned ----

_Static_assert((int)PACKET == BATCH, "a packet is a batch");

// The updates from `first` on. Those of its run have a bit in `wanted`.
typedef struct {
  int64_t first;
  uint32_t wanted;
} packet;

// The team's runs lie `step` updates apart, from `origin` on.
INLINE packet find_packet(const table_shared *s, int number, int64_t origin, int64_t step) {
  int which = 0;
  UNROLL()
  for (int half = TEAM_THREADS / 2; half > 0; half /= 2)
    if (s->packets_before[which + half] <= number) which += half;
  run r = s->runs[which];
  int first = (r.begin / PACKET + number - s->packets_before[which]) * PACKET;
  uint32_t before_end = (1u << max32(min32(r.end - first, PACKET), 0)) - 1;
  return (packet){origin + which * step + first, before_end & -(1u << max32(r.begin - first, 0))};
}

INLINE void load_packet(uint64_t *items, const void *from, packet p, int size) {
  const char *mine = in_global((const char *)from + p.first * size);
  vector_items vectors[PACKET * 8 / sizeof(vector)] = {0};
  if (p.wanted && size == 1) vectors[0].pairs[0] = load_bits(mine, PACKET);
  UNROLL()
  for (int v = 0; v < size / 2; v++)
    if (p.wanted) vectors[v].whole = ((const vector *)mine)[v];
  UNROLL()
  for (int i = 0; i < PACKET; i++)
    items[i] = vector_item(vectors[i * size / 16].whole, i % (16 / size), size);
}

INLINE void load_partitioned_values(batch *b, table_arguments a, packet p, addend kind, int size) {
  if (kind != ADD_ONES) load_packet(b->values, a.partitioned.values, p, size);
  UNROLL()
  for (int i = 0; i < PACKET; i++) {
    uint64_t value =
        kind == ADD_ONES ? 1 : extend(b->values[i], size, kind == ADD_INTEGERS && a.is_signed);
    b->values[i] = p.wanted >> i & 1 ? value : 0;
  }
}

// The threads take the runs' packets in turn, so that short runs and long ones keep all busy.
INLINE void add_runs(adder *to, table_arguments a, const table_shared *s, int packets,
                     int64_t origin, int64_t step, addend kind) {
  packet next = find_packet(s, this_thread(), origin, step);
  for (int row = this_warp() * WARP; row < packets; row += TEAM_THREADS) {
    uint64_t slots[PACKET];
    batch b;
    load_packet(slots, a.partitioned.slots, next, sizeof *a.partitioned.slots);
    WITH_VALUE_SIZE(a, kind, load_partitioned_values, &b, a, next, kind);
    next = find_packet(s, row + TEAM_THREADS + this_lane(), origin, step);
    if (next.wanted) prefetch_to_l2(a.partitioned.slots + next.first);
    if (next.wanted && kind != ADD_ONES)
      prefetch_to_l2(a.partitioned.values + next.first * a.value_size);
    UNROLL()
    for (int i = 0; i < PACKET; i++) b.slots[i] = (int)slots[i];
    add_batch(to, &b, kind);
  }
}

// A part's teams take its group's tiles in turn, since sorted updates fill only a few neighbours.
INLINE void add_partitioned(sluice_team *team, adder *to, table_arguments a, table_shared *s,
                            task t, addend kind) {
  group_extent extent =
      WITH_VALUE_SIZE(a, kind, extent_of, a.partitioned, t.part >> a.group_bits, s->count);
  const uint16_t *starts =
      (const uint16_t *)in_global(a.partitioned.starts) + (t.part & ((1 << a.group_bits) - 1));
  uint32_t end = (uint32_t)(extent.first_tile + extent.tiles);
  int capacity = partition_capacity(adds_floats(kind) ? float_size(kind) : a.value_size);
  for (uint32_t first = (uint32_t)extent.first_tile + t.member; first < end;
       first += TEAM_THREADS * t.teams) {
    int thread = this_thread();
    uint32_t tile = first + (uint32_t)thread * t.teams;
    const uint16_t *mine = starts + (int64_t)tile * (a.partitioned.runs + 1);
    run r = tile < end ? (run){mine[0], mine[1]} : (run){0, 0};
    int packets = r.begin < r.end ? (r.end + PACKET - 1) / PACKET - r.begin / PACKET : 0,
        through = scan_lanes(packets);
    int64_t all;
    through += (int)sluice_team_scan_warps(team, (uint64_t)through, &all);
    if (all == 0) continue;
    s->runs[thread] = r, s->packets_before[thread] = through - packets;
    sluice_team_barrier();
    add_runs(to, a, s, (int)all, (int64_t)first * capacity, (int64_t)t.teams * capacity, kind);
  }
}
