// A team sums a whole part in its table and adds it to the bins. A part longer than a slice is
// shared out by position instead, and the last of its teams finishes from the sum of their tables.
#include "device/accumulate.h"

typedef struct {
  int32_t words[TABLE_WORDS];
  int32_t bad;
  uint32_t arrivals;
} merged_table;

typedef struct {
  uint64_t first_overflow; // its complement, so that zero is none
  uint32_t arrivals;
  merged_table tables[];
} accumulate_totals;

typedef struct {
  int64_t overflowed; // or -1
  bool bad;
} accumulate_report;

typedef struct {
  view values, indices, bins, names;
  const int64_t *bounds; // of the parts, if there are several
  int64_t count, bin_count, slice;
  uint64_t slice_reciprocal;
  table_range range;
  chain tickets;
  accumulate_totals *totals;
  accumulate_report *report;
  uint32_t slices, parts;
  uint16_t table_bins;
  uint8_t table_bits;
  bool undo; // subtract, after an overflow
} accumulate_arguments;

// What the bins are, for the kernels that do not round.
typedef struct {
  limb_format format;
  int stride;
} limb_bins;

typedef struct {
  int32_t table[TABLE_WORDS];
  int32_t bad;
  ticket_memory ticket;
} accumulate_shared;

// ---- Into the table ----

enum { BATCH = LOADS_IN_FLIGHT, NO_SLOT = -1 };

INLINE column column_at(accumulate_arguments a, int32_t *table, int slot) {
  return (column){table + slot, a.table_bins, a.range};
}

// A warp's batch is BATCH rows, of which a lane has the first `rows`.
INLINE void load_batch(uint64_t *items, view from, int64_t first, int rows, int size) {
  from.size = (uint8_t)size;
  const char *mine = in_global(from.data + first * size);
  if (from.width == 0 && rows == BATCH) {
    UNROLL()
    for (int i = 0; i < BATCH; i++) items[i] = load_bits(mine + i * WARP * size, size);
    return;
  }
  cursor c = cursor_at(from, first);
  UNROLL()
  for (int i = 0; i < BATCH; i++)
    items[i] = i < rows ? load_bits(cursor_item(c, i * WARP, size), size) : 0;
}

INLINE void load_values(uint64_t *values, view from, int64_t first, int rows, addend kind) {
  if (adds_floats(kind)) load_batch(values, from, first, rows, float_size(kind));
  if (kind == ADD_INTEGERS) WITH_SIZE(from.size, load_batch, values, from, first, rows);
  UNROLL()
  for (int i = 0; i < BATCH && !adds_floats(kind); i++)
    values[i] = kind == ADD_ONES ? 1 : extend(values[i], from.size, from.is_signed);
}

// Returns whether all indices lie in the table.
INLINE bool load_slots(int *slots, accumulate_arguments a, int64_t first, int rows,
                       int64_t first_bin, int size) {
  uint64_t indices[BATCH], origin = (uint64_t)first_bin + a.indices.base;
  load_batch(indices, a.indices, first, rows, size);
  bool good = true;
  UNROLL()
  for (int i = 0; i < BATCH; i++) {
    bool inside = key_above(a.table_bins, indices[i] - origin, size);
    slots[i] = inside && i < rows ? (int)(indices[i] - origin) : NO_SLOT;
    good &= inside || i >= rows;
  }
  return good;
}

// Atomic adds to one word take turns, so a warp keeps its commonest bin in registers.
typedef struct {
  int slot;
  partial sum;
} hot_bin;

// Takes the hot bin's updates out of the batch.
INLINE void add_hot(accumulate_arguments a, int32_t *table, hot_bin *hot, int *slots,
                    const uint64_t *values, int turn, addend kind) {
  int rival = (int)shuffle((uint32_t)slots[0], turn, 4),
      rivals = count_bits(ballot(slots[0] == rival));
  if (rivals >= HOT_LANES && rivals > 2 * count_bits(ballot(slots[0] == hot->slot))) {
    if (hot->slot != NO_SLOT) flush_partial(column_at(a, table, hot->slot), &hot->sum, kind);
    hot->slot = rival;
  }
  if (hot->slot == NO_SLOT) return;
  partial tried = hot->sum;
  bool exact = true;
  UNROLL()
  for (int i = 0; i < BATCH; i++)
    exact &=
        add_to_partial(&tried, slots[i] == hot->slot ? values[i] : 0, a.values.is_signed, kind);
  if (!exact) {
    flush_partial(column_at(a, table, hot->slot), &hot->sum, kind);
    return;
  }
  hot->sum = tried;
  UNROLL()
  for (int i = 0; i < BATCH; i++) slots[i] = slots[i] == hot->slot ? NO_SLOT : slots[i];
}

INLINE void add_batch(accumulate_arguments a, int32_t *table, const int *slots,
                      const uint64_t *values, addend kind) {
  uint64_t largest = 0;
  for (int i = 0; i < BATCH; i++) largest = higher_key(largest, values[i] & (top_bit(4) - 1), 4);
  if (kind == ADD_FLOATS && is_finite(largest, 4)) {
    add_finite_floats(table, a.table_bins, a.range, slots, values, BATCH);
    return;
  }
  UNROLL()
  for (int i = 0; i < BATCH; i++) {
    if (slots[i] == NO_SLOT) continue;
    if (kind == ADD_ONES && a.range.digits == 1)
      ATOMIC_ADD(table + slots[i], 1); // the GPU merges these within a warp by itself
    else
      add_item(column_at(a, table, slots[i]), values[i], a.values.is_signed, kind);
  }
}

INLINE void add_updates(accumulate_arguments a, accumulate_shared *s, int64_t part, int64_t begin,
                        int64_t end, addend kind) {
  hot_bin hot = {NO_SLOT, {0}};
  int turn = 0;
  for (int64_t row = begin + this_warp() * BATCH * WARP; row < end; row += BATCH * TEAM_THREADS) {
    int lane = this_lane(), rows = (items_from(row, end, BATCH * WARP) - lane + WARP - 1) / WARP,
        slots[BATCH];
    uint64_t values[BATCH] = {0};
    load_values(values, a.values, row + lane, rows, kind);
    if (!WITH_INDEX_SIZE(a.indices.size, load_slots, slots, a, row + lane, rows,
                         part << a.table_bits))
      ATOMIC_OR(&s->bad, 1);
    prefetch_strip(a.indices, row + BATCH * TEAM_THREADS, end, BATCH * WARP);
    if (kind != ADD_ONES) prefetch_strip(a.values, row + BATCH * TEAM_THREADS, end, BATCH * WARP);
    if (kind != ADD_ONES) add_hot(a, s->table, &hot, slots, values, turn++, kind);
    add_batch(a, s->table, slots, values, kind);
  }
  if (hot.slot != NO_SLOT) flush_partial(column_at(a, s->table, hot.slot), &hot.sum, kind);
}

// ---- Out of the table ----

// Leaves the table zero, or if this team is the part's last fills it with the sum of all.
INLINE bool merge_table(sluice_team *team, accumulate_arguments a, accumulate_shared *s,
                        merged_table *merged, uint32_t teams, addend kind) {
  int words = column_words(a.range, kind);
  for (int slot = team->thread; slot < a.table_bins; slot += TEAM_THREADS)
    for (int word = 0; word < words; word++) {
      int32_t *mine = &s->table[word * a.table_bins + slot];
      merge_word(column_at(a, merged->words, slot), word, *mine);
      *mine = 0;
    }
  if (team->thread == 0 && s->bad) ATOMIC_OR(&merged->bad, 1);
  if (!arrives_last(team, &merged->arrivals, teams)) return false;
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

INLINE int64_t bin_named(accumulate_arguments a, int64_t index) {
  return a.names.data
             ? (int64_t)(WITH_INDEX_SIZE(a.names.size, load_bits, address_of(a.names, index)) -
                         a.names.base)
             : index;
}

// Whether a digit is zero in all of this warp's columns. Most of a float's range is.
INLINE bool is_blank(accumulate_arguments a, const int32_t *table, int digit) {
  int32_t any = 0;
  UNROLL(4)
  for (int slot = this_thread(); slot < a.table_bins; slot += TEAM_THREADS)
    any |= table[digit * a.table_bins + slot];
  return !ballot(any);
}

// Integer bins wrap, so that an overflow can be undone.
INLINE void empty_table(accumulate_arguments a, int32_t *table, int64_t first_bin, bool float_bins,
                        addend kind) {
  int first = 0, last = a.range.digits - 1;
  while (adds_floats(kind) && first < last && is_blank(a, table, first)) first++;
  while (adds_floats(kind) && first < last && is_blank(a, table, last)) last--;
  for (int slot = this_thread(); slot < a.table_bins; slot += TEAM_THREADS) {
    column c = column_at(a, table, slot);
    int128 sum = adds_floats(kind)
                     ? (int128)WITH_INDEX_SIZE(a.bins.size, take_float, c, first, last)
                     : take_integer(c);
    if (sum == 0) continue;
    int64_t index = bin_named(a, first_bin + slot);
    char *bin = address_of(a.bins, index);
    if (float_bins) {
      uint64_t bits =
          kind == ADD_ONES ? round_magnitude((uint64_t)sum, 0, false, a.bins.size) : (uint64_t)sum;
      WITH_INDEX_SIZE(a.bins.size, add_to_float_bin, bin, bits);
      continue;
    }
    uint64_t old = extend(load_bits(bin, a.bins.size), a.bins.size, a.bins.is_signed);
    sum = (a.bins.is_signed ? (int128)(int64_t)old : (int128)old) + (a.undo ? -sum : sum);
    store_bits(bin, a.bins.size, (uint64_t)sum);
    if (!sum_fits(sum, a.bins)) ATOMIC_MAX(&a.totals->first_overflow, ~(uint64_t)index);
  }
}

INLINE void export_table(accumulate_arguments a, int32_t *table, int64_t first_bin, limb_bins limbs,
                         addend kind) {
  for (int slot = this_thread(); slot < a.table_bins && first_bin + slot < a.bin_count;
       slot += TEAM_THREADS)
    export_column(column_at(a, table, slot), kind,
                  (int64_t *)in_global(a.bins.data) + bin_named(a, first_bin + slot) * limbs.stride,
                  limbs.format);
}

// ---- Sharing out the work ----

typedef enum { INTEGER_BINS, FLOAT_BINS, LIMB_BINS } bin_kind;

typedef struct {
  int64_t part, begin, end;
  int64_t first_slice; // of its part
  uint32_t teams;      // that share its part
} task;

INLINE int64_t part_at(accumulate_arguments a, int64_t position) {
  return (int64_t)((WITH_INDEX_SIZE(a.indices.size, load_bits, address_of(a.indices, position)) -
                    a.indices.base) >>
                   a.table_bits);
}

// A slice meets at most two long parts, one at each end, and so makes two tasks. Then each short
// part makes one. A task with nothing to do is empty.
INLINE task task_for(accumulate_arguments a, int64_t ticket) {
  int64_t begin = ticket * a.slice, end = min64(begin + a.slice, a.count);
  if (!a.bounds) return (task){0, begin, end, 0, a.slices};
  const int64_t *bounds = in_global(a.bounds);
  if (ticket >= 2 * (int64_t)a.slices) {
    int64_t part = ticket - 2 * (int64_t)a.slices;
    begin = bounds[part], end = bounds[part + 1];
    return (task){part, begin, end - begin > a.slice ? begin : end, 0, 1};
  }
  begin = ticket / 2 * a.slice, end = min64(begin + a.slice, a.count);
  int64_t part = part_at(a, ticket % 2 ? end - 1 : begin), part_begin = bounds[part],
          part_end = bounds[part + 1];
  if (part_end - part_begin <= a.slice || (ticket % 2 && part_begin <= begin)) return (task){0};
  int64_t first = quotient(part_begin, a.slice, a.slice_reciprocal),
          last = quotient(part_end - 1, a.slice, a.slice_reciprocal);
  return (task){part, max64(begin, part_begin), min64(end, part_end), first,
                (uint32_t)(last + 1 - first)};
}

INLINE void accumulate_tasks(sluice_team *team, accumulate_arguments a, accumulate_shared *s,
                             limb_bins limbs, addend kind, bin_kind bins) {
  accumulate_totals *totals = a.totals = in_global(a.totals);
  if (kind == ADD_FLOATS) a.range = whole_float_range();
  for (int i = team->thread; i < column_words(a.range, kind) * a.table_bins; i += TEAM_THREADS)
    s->table[i] = 0;
  if (team->thread == 0) s->bad = 0;
  for (int64_t ticket; draw_tile(team, a.tickets, &s->ticket, &ticket);) {
    task t = task_for(a, ticket);
    if (bins != LIMB_BINS && t.teams == 1 && t.begin < t.end && !a.names.data)
      prefetch_strip(a.bins, (t.part << a.table_bits) + this_warp() * (a.table_bins / TEAM_WARPS),
                     a.bin_count, a.table_bins / TEAM_WARPS);
    add_updates(a, s, t.part, t.begin, t.end, kind);
    sluice_team_barrier();
    if (t.begin == t.end) continue;
    merged_table *merged = &totals->tables[a.parts <= a.slices ? t.part : t.first_slice];
    if (t.teams > 1 && !merge_table(team, a, s, merged, t.teams, kind)) continue;
    if (s->bad)
      a.report->bad = true;
    else if (bins == LIMB_BINS)
      export_table(a, s->table, t.part << a.table_bits, limbs, kind);
    else
      empty_table(a, s->table, t.part << a.table_bits, bins == FLOAT_BINS, kind);
  }
  if (bins == INTEGER_BINS && arrives_last(team, &totals->arrivals, (uint32_t)grid_teams()) &&
      team->thread == 0)
    a.report->overflowed = (int64_t)~ATOMIC_TAKE(&totals->first_overflow);
}

// The variant is the kind of addend, and whether the bins are floats.
INLINE void into_numbers(sluice_team *team, accumulate_arguments a, accumulate_shared *s,
                         int variant) {
  accumulate_tasks(team, a, s, (limb_bins){0}, (addend)(variant / 2), (bin_kind)(variant % 2));
}
#define ACCUMULATE_KERNEL(name, kind, float_bins)                                                  \
  KERNEL(name, into_numbers, 2 * (kind) + (float_bins), accumulate_arguments, accumulate_shared,   \
         HEAVY_TEAMS_PER_SM)
ACCUMULATE_KERNEL(count_into_integers, ADD_ONES, false)
ACCUMULATE_KERNEL(count_into_floats, ADD_ONES, true)
ACCUMULATE_KERNEL(accumulate_integers, ADD_INTEGERS, false)
ACCUMULATE_KERNEL(accumulate_floats, ADD_FLOATS, true)
ACCUMULATE_KERNEL(accumulate_doubles, ADD_DOUBLES, true)

typedef struct {
  accumulate_arguments accumulate;
  limb_bins limbs;
} export_arguments;

INLINE void into_limbs(sluice_team *team, export_arguments a, accumulate_shared *s, addend kind) {
  accumulate_tasks(team, a.accumulate, s, a.limbs, kind, LIMB_BINS);
}
#define EXPORT_KERNEL(name, kind)                                                                  \
  KERNEL(name, into_limbs, kind, export_arguments, accumulate_shared, HEAVY_TEAMS_PER_SM)
EXPORT_KERNEL(export_counts, ADD_ONES)
EXPORT_KERNEL(export_integers, ADD_INTEGERS)
EXPORT_KERNEL(export_floats, ADD_FLOATS)
EXPORT_KERNEL(export_doubles, ADD_DOUBLES)

// The tables of kernels are in the order of `addend`.
static void launch(gpu *g, int teams, const grouped_updates *u, const accumulate_arguments *a) {
  __typeof__(&export_floats) exports[] = {export_counts, export_integers, export_floats,
                                          export_doubles};
  __typeof__(&accumulate_floats) adds[] = {
      is_float(u->bins.type) ? count_into_floats : count_into_integers, accumulate_integers,
      accumulate_floats, accumulate_doubles};
  if (u->exported.count)
    exports[addend_of(&u->values)](
        g->shown.device, teams,
        &(export_arguments){*a, {u->exported, (int)(u->bins.item_size / 8)}});
  else
    adds[addend_of(&u->values)](g->shown.device, teams, a);
}

sluice_status accumulate(gpu *g, const grouped_updates *u, int64_t *overflowed) {
  bool single = u->bin_count <= table_capacity(u->range, &u->values);
  int64_t count = u->indices.count, parts = single ? 1 : ((u->bin_count - 1) >> u->table_bits) + 1;
  int teams = teams_for(g, INT64_MAX, HEAVY_TEAMS_PER_SM);
  int64_t slice =
      round_up(max64(ceil_div(count, (single ? 1 : 2) * teams), single ? 1 : TABLE_SLICE),
               BATCH * TEAM_THREADS);
  int64_t slices = ceil_div(count, slice), tasks = single ? slices : 2 * slices + parts;
  accumulate_arguments a = {
      .values = view_of(u->values),
      .indices = view_of(u->indices),
      .bins = view_of(u->bins),
      .names = view_of(u->names),
      .count = count,
      .bin_count = u->bin_count,
      .slice = slice,
      .slice_reciprocal = reciprocal_of(slice),
      .range = u->range,
      .totals =
          reserve(g, ZEROS,
                  (int64_t)sizeof *a.totals + min64(parts, slices) * (int64_t)sizeof(merged_table)),
      .report = g->mailbox,
      .slices = (uint32_t)slices,
      .parts = (uint32_t)parts,
      .table_bins = (uint16_t)(single ? u->bin_count : 1 << u->table_bits),
      .table_bits = (uint8_t)u->table_bits};
  sluice_array bounds = index_array(parts + 1, INT64_MAX);
  if (!a.totals || !reserve_arrays(g, WORK, (sluice_array *[]){&bounds}, 1) ||
      !begin_chain(g, tasks, 0, &a.tickets))
    return SLUICE_NO_MEMORY;
  if (!single) {
    find_bounds(g, &u->indices, u->table_bits, &bounds);
    a.bounds = bounds.data;
  }

  *a.report = (accumulate_report){.overflowed = -1};
  launch(g, (int)min64(teams, tasks), u, &a);
  if (a.report->bad) return SLUICE_BAD_ELEMENT;
  if (a.report->overflowed < 0) return SLUICE_OK;
  *overflowed = a.report->overflowed;
  a.undo = true;
  launch(g, (int)min64(teams, tasks), u, &a);
  return SLUICE_OVERFLOW;
}
