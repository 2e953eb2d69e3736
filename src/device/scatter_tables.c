// A team sums a part's updates in its table and adds it to the bins. A part of more than a slice
// has several teams, and the last of them finishes from the sum of their tables.
#include "device/scatter.h"
#include "device/scatter_batch.h"

typedef struct {
  int32_t words[TABLE_WORDS];
  int32_t bad;
  uint32_t arrivals;
} merged_table;

// All zero between calls. The parts' totals follow the tables.
typedef struct {
  uint64_t first_overflow; // its complement, so that zero is none
  uint32_t arrivals;
  deal_counters dealing;
  merged_table tables[];
} table_totals;

typedef struct {
  int64_t overflowed; // or -1
  bool bad;
} table_report;

typedef enum { INTEGER_BINS, FLOAT_BINS, LIMB_BINS } bin_kind;

typedef struct {
  union {
    struct { // of a single part
      view values, indices;
      int64_t slice;
    };
    deal dealt;
  };
  view bins, names;
  int64_t count, bin_count;
  table_range range;
  limb_format limbs;
  int bin_limbs;
  chain tickets;
  table_totals *totals;
  table_report *report;
  uint16_t table_bins;
  uint8_t group_bits, value_size, kind_of_bins;
  bool is_dealt, is_signed;
  bool undo; // subtract, after an overflow
} table_arguments;

typedef struct {
  uint16_t begin, end;
} run;

typedef struct {
  _Alignas(vector) int32_t table[TABLE_WORDS];
  run runs[TEAM_THREADS];
  int packets_before[TEAM_THREADS];
  int32_t bad;
  uint32_t used_digits;
  ticket_memory ticket;
} table_shared;

typedef struct {
  int64_t part;
  uint32_t member, teams, table; // `teams` is 0 if the part has no updates
} task;

INLINE column column_at(table_arguments a, int32_t *table, int slot) {
  return (column){table + slot, a.table_bins, a.range};
}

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

// Returns whether all indices lie in the table.
INLINE bool load_slots(batch *b, table_arguments a, int64_t first, int left, addend kind,
                       int size) {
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
  return good;
}

INLINE void add_slice(adder *to, table_arguments a, table_shared *s, task t, addend kind) {
  int64_t begin = t.member * a.slice, end = min64(begin + a.slice, a.count);
  for (int64_t row = begin + this_warp() * BATCH * WARP; row < end; row += BATCH * TEAM_THREADS) {
    int lane = this_lane(), left = items_from(row, end, BATCH * WARP) - lane;
    batch b;
    if (kind != ADD_ONES) WITH_VALUE_SIZE(a, kind, load_values, &b, a, row + lane, left, kind);
    if (!WITH_INDEX_SIZE(a.indices.size, load_slots, &b, a, row + lane, left, kind))
      ATOMIC_OR(&s->bad, 1);
    prefetch_strip(a.indices, row + BATCH * TEAM_THREADS, end, BATCH * WARP);
    if (kind != ADD_ONES) prefetch_strip(a.values, row + BATCH * TEAM_THREADS, end, BATCH * WARP);
    add_batch(to, &b, kind);
  }
}

// ---- Updates that were dealt ----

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

INLINE void load_dealt_values(batch *b, table_arguments a, packet p, addend kind, int size) {
  if (kind != ADD_ONES) load_packet(b->values, a.dealt.values, p, size);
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
    load_packet(slots, a.dealt.slots, next, sizeof *a.dealt.slots);
    WITH_VALUE_SIZE(a, kind, load_dealt_values, &b, a, next, kind);
    next = find_packet(s, row + TEAM_THREADS + this_lane(), origin, step);
    if (next.wanted) prefetch_to_l2(a.dealt.slots + next.first);
    if (next.wanted && kind != ADD_ONES) prefetch_to_l2(a.dealt.values + next.first * a.value_size);
    UNROLL()
    for (int i = 0; i < PACKET; i++) b.slots[i] = (int)slots[i];
    add_batch(to, &b, kind);
  }
}

// A part's teams take its group's tiles in turn, since sorted updates fill only a few neighbours.
INLINE void add_dealt(sluice_team *team, adder *to, table_arguments a, table_shared *s, task t,
                      addend kind) {
  group_extent extent =
      WITH_VALUE_SIZE(a, kind, extent_of, a.dealt, t.part >> a.group_bits, a.count);
  const uint16_t *starts =
      (const uint16_t *)in_global(a.dealt.starts) + (t.part & ((1 << a.group_bits) - 1));
  uint32_t end = (uint32_t)(extent.first_tile + extent.tiles);
  int capacity = deal_capacity(adds_floats(kind) ? float_size(kind) : a.value_size);
  for (uint32_t first = (uint32_t)extent.first_tile + t.member; first < end;
       first += TEAM_THREADS * t.teams) {
    int thread = this_thread();
    uint32_t tile = first + (uint32_t)thread * t.teams;
    const uint16_t *mine = starts + (int64_t)tile * (a.dealt.runs + 1);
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

// ---- Out of the table ----

enum { MERGED_COLUMNS = 4 };

// Moves a few columns of the table into those of another, with their atomics under way together.
INLINE void merge_columns(table_arguments a, int32_t *into, int32_t *table, int first,
                          addend kind) {
  int64_t carries[MERGED_COLUMNS] = {0};
  for (int word = 0; word < column_words(a.range, kind); word++) {
    int32_t old[MERGED_COLUMNS];
    UNROLL()
    for (int i = 0; i < MERGED_COLUMNS; i++) {
      int slot = first + i * TEAM_THREADS, at = word * a.table_bins + slot;
      int32_t mine = 0;
      if (slot < a.table_bins) mine = table[at], table[at] = 0;
      bool is_digit = word < a.range.digits;
      if (!is_digit && mine) ATOMIC_OR(into + at, mine);
      carries[i] = is_digit ? carries[i] + mine : 0;
      old[i] = (int32_t)carries[i] ? ATOMIC_ADD(into + at, (int32_t)carries[i]) : 0;
    }
    UNROLL()
    for (int i = 0; i < MERGED_COLUMNS; i++) carries[i] = carry_out(old[i], carries[i]);
  }
}

// Leaves the table zero, or if this team is the part's last fills it with the sum of all.
INLINE bool merge_table(sluice_team *team, table_arguments a, table_shared *s, task t,
                        addend kind) {
  merged_table *merged = &a.totals->tables[t.table];
  int words = column_words(a.range, kind);
  for (int first = team->thread; first < a.table_bins; first += MERGED_COLUMNS * TEAM_THREADS)
    merge_columns(a, merged->words, s->table, first, kind);
  if (team->thread == 0 && s->bad) ATOMIC_OR(&merged->bad, 1);
  if (!arrives_last(team, &merged->arrivals, t.teams)) return false;
  UNROLL(8)
  for (int i = team->thread; i < words * a.table_bins; i += TEAM_THREADS)
    s->table[i] = ATOMIC_TAKE(&merged->words[i]);
  if (team->thread == 0) s->bad = ATOMIC_TAKE(&merged->bad);
  sluice_team_barrier();
  return true;
}

INLINE void add_to_float_bin(char *bin, uint64_t sum, int size) {
  store_bits(bin, size,
             canonical_float(add(load_bits(bin, size), sum, size == 4 ? SUM_F32 : SUM_F64), size));
}

INLINE int64_t bin_named(table_arguments a, int64_t index) {
  return a.names.data ? (int64_t)load_index(a.names, index) : index;
}

// A bit for each digit that may not be zero in some column. Most of a float's range is blank.
INLINE uint32_t find_used_digits(table_arguments a, table_shared *s) {
  enum { PER_VECTOR = sizeof(vector) / sizeof *s->table };
  _Static_assert(TABLE_WORDS / (FLOAT_DIGITS + 1) <= PER_VECTOR * TEAM_THREADS,
                 "a thread scans one vector of each digit");
  if (a.table_bins % PER_VECTOR) return (1u << a.range.digits) - 1;
  uint32_t used = 0;
  if (this_thread() < a.table_bins / PER_VECTOR) {
    UNROLL()
    for (int digit = 0; digit < a.range.digits; digit++) {
      vector v = ((const vector *)(s->table + digit * a.table_bins))[this_thread()];
      used |= v[0] | v[1] | v[2] | v[3] ? 1u << digit : 0;
    }
  }
  ATOMIC_OR(&s->used_digits, used);
  sluice_team_barrier();
  return s->used_digits;
}

// Integer bins wrap, so that an overflow can be undone.
INLINE void empty_table(table_arguments a, table_shared *s, int64_t first_bin, addend kind) {
  int32_t *table = s->table;
  int first = 0, last = a.range.digits - 1;
  if (kind == ADD_FLOATS) {
    uint32_t used = find_used_digits(a, s);
    first = used ? __builtin_ctz(used) : 0, last = last_bit(used | 1);
  }
  for (int slot = this_thread(); slot < a.table_bins; slot += TEAM_THREADS) {
    column c = column_at(a, table, slot);
    int128 sum = adds_floats(kind)
                     ? (int128)WITH_INDEX_SIZE(a.bins.size, take_float, c, first, last)
                     : take_integer(c);
    if (sum == 0) continue;
    int64_t index = bin_named(a, first_bin + slot);
    char *bin = address_of(a.bins, index);
    if (adds_floats(kind) || (kind == ADD_ONES && a.kind_of_bins == FLOAT_BINS)) {
      uint64_t bits =
          kind == ADD_ONES ? round_magnitude((uint64_t)sum, 0, false, a.bins.size) : (uint64_t)sum;
      WITH_INDEX_SIZE(a.bins.size, add_to_float_bin, bin, bits);
      continue;
    }
    sum = integer_in(a.bins, load_bits(bin, a.bins.size)) + (a.undo ? -sum : sum);
    store_bits(bin, a.bins.size, (uint64_t)sum);
    if (!sum_fits(sum, a.bins)) ATOMIC_MAX(&a.totals->first_overflow, ~(uint64_t)index);
  }
}

INLINE void export_table(table_arguments a, int32_t *table, int64_t first_bin, addend kind) {
  for (int slot = this_thread(); slot < a.table_bins && first_bin + slot < a.bin_count;
       slot += TEAM_THREADS)
    export_column(column_at(a, table, slot), kind,
                  (int64_t *)in_global(a.bins.data) + bin_named(a, first_bin + slot) * a.bin_limbs,
                  a.limbs);
}

// ---- Sharing out the work ----

// The helpers come first, since theirs are the longest tasks.
INLINE task task_for(table_arguments a, uint32_t ticket) {
  if (!a.is_dealt) return (task){0, ticket, a.tickets.tiles, 0};
  deal d = a.dealt;
  task_name name = ticket < d.helper_count ? ((const task_name *)in_global(d.helpers))[ticket]
                                           : (task_name){ticket - d.helper_count, 0};
  part_total total = ((const part_total *)in_global(d.totals))[name.part];
  return (task){
      name.part, name.member,
      (uint32_t)quotient((int64_t)total.updates + d.slice - 1, d.slice, d.slice_reciprocal),
      total.table};
}

INLINE void run_task(sluice_team *team, table_arguments a, table_shared *s, task t, addend kind) {
  if (t.teams == 1 && a.kind_of_bins != LIMB_BINS && !a.names.data)
    prefetch_strip(a.bins, t.part * a.table_bins + this_warp() * (a.table_bins / TEAM_WARPS),
                   a.bin_count, a.table_bins / TEAM_WARPS);
  if (team->thread == 0) s->used_digits = 0;
  adder to = {column_at(a, s->table, 0), a.is_signed, .hot_slot = NO_SLOT};
  if (a.is_dealt)
    add_dealt(team, &to, a, s, t, kind);
  else
    add_slice(&to, a, s, t, kind);
  flush_hot(&to, kind);
  sluice_team_barrier();
  if (t.teams > 1 && !merge_table(team, a, s, t, kind)) return;
  if (a.is_dealt && team->thread == 0) a.dealt.totals[t.part] = (part_total){0};
  if (s->bad)
    a.report->bad = true;
  else if (a.kind_of_bins == LIMB_BINS)
    export_table(a, s->table, t.part * a.table_bins, kind);
  else
    empty_table(a, s, t.part * a.table_bins, kind);
}

INLINE void run_tasks(sluice_team *team, table_arguments a, table_shared *s, addend kind) {
  a.totals = in_global(a.totals);
  if (kind == ADD_FLOATS) a.range = whole_float_range();
  for (int i = team->thread; i < column_words(a.range, kind) * a.table_bins; i += TEAM_THREADS)
    s->table[i] = 0;
  if (team->thread == 0) s->bad = 0;
  for (int64_t ticket; draw_tile(team, a.tickets, &s->ticket, &ticket);) {
    task t = task_for(a, (uint32_t)ticket);
    if (t.teams)
      run_task(team, a, s, t, kind);
    else
      sluice_team_barrier();
  }
  if (a.kind_of_bins == INTEGER_BINS &&
      arrives_last(team, &a.totals->arrivals, (uint32_t)grid_teams()) && team->thread == 0)
    a.report->overflowed = (int64_t)~ATOMIC_TAKE(&a.totals->first_overflow);
}
KERNEL(tables_of_ones, run_tasks, ADD_ONES, table_arguments, table_shared, HEAVY_TEAMS_PER_SM)
KERNEL(tables_of_integers, run_tasks, ADD_INTEGERS, table_arguments, table_shared,
       HEAVY_TEAMS_PER_SM)
KERNEL(tables_of_floats, run_tasks, ADD_FLOATS, table_arguments, table_shared, HEAVY_TEAMS_PER_SM)
KERNEL(tables_of_doubles, run_tasks, ADD_DOUBLES, table_arguments, table_shared, HEAVY_TEAMS_PER_SM)

// Each part may end in a short slice, so the slices leave room for those in whole rounds of tasks.
static int64_t slice_for(int64_t count, int64_t parts, int teams) {
  if (parts == 1) return round_up(ceil_div(count, teams), BATCH * TEAM_THREADS);
  int64_t tasks = teams * min64(1 + count / teams / ROUND_UPDATES, TABLE_ROUNDS);
  return max64(ceil_div(count, tasks - min64(parts, tasks / 3)), TABLE_SLICE);
}

static sluice_status add_or_undo(gpu *g, const updates *u, bool undo) {
  int teams = teams_for(g, INT64_MAX, HEAVY_TEAMS_PER_SM);
  int64_t count = u->indices.count, parts = part_count(u), slice = slice_for(count, parts, teams);
  int64_t tasks = ceil_div(count, slice), tables = min64(parts, tasks);
  table_arguments a = {.values = view_of(u->values),
                       .indices = view_of(u->indices),
                       .slice = slice,
                       .bins = view_of(u->bins),
                       .names = view_of(u->names),
                       .count = count,
                       .bin_count = u->bin_count,
                       .range = u->range,
                       .limbs = u->exported,
                       .bin_limbs = (int)(u->bins.item_size / 8),
                       .totals = reserve(g, ZEROS,
                                         (int64_t)sizeof *a.totals +
                                             tables * (int64_t)sizeof(merged_table) +
                                             parts * (int64_t)sizeof(part_total)),
                       .report = g->mailbox,
                       .table_bins = (uint16_t)(parts == 1 ? u->bin_count : 1 << u->part_bits),
                       .group_bits = (uint8_t)u->group_bits,
                       .value_size = (uint8_t)u->values.item_size,
                       .kind_of_bins = u->exported.count        ? LIMB_BINS
                                       : is_float(u->bins.type) ? FLOAT_BINS
                                                                : INTEGER_BINS,
                       .is_dealt = parts > 1,
                       .is_signed = is_signed_integer(u->values.type),
                       .undo = undo};
  if (!a.totals || !begin_chain(g, tasks, 0, &a.tickets)) return SLUICE_NO_MEMORY;
  if (a.is_dealt) {
    a.dealt = (deal){.totals = (part_total *)&a.totals->tables[tables],
                     .slice = slice,
                     .slice_reciprocal = reciprocal_of(slice)};
    TRY(deal_updates(g, u, &a.totals->dealing, &a.dealt));
    a.tickets.tiles = a.dealt.helper_count + (uint32_t)parts;
  }

  static __typeof__(&tables_of_ones) const kernels[] = {[ADD_ONES] = tables_of_ones,
                                                        [ADD_INTEGERS] = tables_of_integers,
                                                        [ADD_FLOATS] = tables_of_floats,
                                                        [ADD_DOUBLES] = tables_of_doubles};
  *a.report = (table_report){.overflowed = -1};
  kernels[addend_of(&u->values)](g->shown.device, (int)min64(teams, a.tickets.tiles), &a);
  return a.report->bad ? SLUICE_BAD_ELEMENT : SLUICE_OK;
}

sluice_status accumulate(gpu *g, const updates *u, int64_t *overflowed) {
  TRY(add_or_undo(g, u, false));
  int64_t first_overflow = ((const table_report *)g->mailbox)->overflowed;
  if (first_overflow < 0) return SLUICE_OK;
  *overflowed = first_overflow;
  add_or_undo(g, u, true); // cannot fail, with the same scratch and indices
  return SLUICE_OVERFLOW;
}
