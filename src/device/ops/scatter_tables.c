// A team sums a part's updates in its table and adds it to the bins. A part of more than a slice
// has several teams, and the last of them finishes from the sum of their tables.
#include "device/ops/scatter_read.h"
#include "device/ops/scatter_write.h"

// The helpers come first, since theirs are the longest tasks.
INLINE task task_for(table_arguments a, uint32_t helpers, uint32_t ticket) {
  if (a.stage == AFTER_BATCHES) return (task){ticket, 0, 1, ticket};
  if (!a.is_partitioned) return (task){0, ticket, a.tickets.tiles, 0};
  partition d = a.partitioned;
  task_name name = ticket < helpers ? ((const helper_list *)in_global(d.helpers))->names[ticket]
                                    : (task_name){ticket - helpers, 0};
  part_total total = ((const part_total *)in_global(d.totals))[name.part];
  return (task){
      name.part, name.member,
      (uint32_t)quotient((int64_t)total.updates + d.slice - 1, d.slice, d.slice_reciprocal),
      a.stage == ONE_BATCH ? name.part : total.table};
}

INLINE void run_task(sluice_team *team, table_arguments a, table_shared *s, task t, addend kind) {
  if (t.teams == 1 && a.kind_of_bins != LIMB_BINS && !a.names.data)
    prefetch_strip(a.bins, t.part * a.table_bins + this_warp() * (a.table_bins / TEAM_WARPS),
                   a.bin_count, a.table_bins / TEAM_WARPS);
  if (team->thread == 0) s->used_digits = 0;
  adder to = {accumulator_at(a, s->table, 0), a.is_signed, .hot_slot = NO_SLOT};
  if (a.is_partitioned)
    add_partitioned(team, &to, a, s, t, kind);
  else if (a.stage == ALL_UPDATES && kind == ADD_ONES && !a.skips_none) // which a test would slow
    add_slice(&to, a, s, t, false, kind);
  else if (a.stage == ALL_UPDATES)
    add_slice(&to, a, s, t, a.skips_none, kind);
  flush_hot(&to, kind);
  sluice_team_barrier();
  if ((t.teams > 1 || a.stage == ONE_BATCH) && !merge_table(team, a, s, t, kind)) return;
  if (a.is_partitioned && team->thread == 0) a.partitioned.totals[t.part] = (part_total){0};
  if (a.stage == ONE_BATCH) return;
  if (t.teams > 1 || a.stage == AFTER_BATCHES) take_merged(team, a, s, t, kind);
  if (s->bad)
    stop(a.call, SLUICE_BAD_ELEMENT);
  else if (a.kind_of_bins == LIMB_BINS)
    export_table(a, s->table, t.part * a.table_bins, kind);
  else
    empty_table(a, s, t.part * a.table_bins, kind);
}

INLINE void run_tasks(sluice_team *team, table_arguments a, table_shared *s, addend kind) {
  a.merged = in_global(a.merged);
  if (kind == ADD_DOUBLES && a.found_range)
    a.range = *(const table_range *)in_global(a.found_range);
  if (kind == ADD_FLOATS) a.range = whole_float_range();
  for (int i = team->thread; i < accumulator_words(a.range, kind) * a.table_bins; i += TEAM_THREADS)
    s->table[i] = 0;
  if (team->thread == 0)
    s->bad = 0, s->helpers = a.is_partitioned ? a.partitioned.helpers->count : 0;
  share_count(&s->count, a.count);
  // The links have a tile for each part, and for the most helpers that there can be.
  EACH_TILE(ticket, team, a.tickets, &s->ticket,
            a.is_partitioned ? a.partitioned.parts + s->helpers : a.tickets.tiles) {
    task t = task_for(a, s->helpers, (uint32_t)ticket);
    if (t.teams)
      run_task(team, a, s, t, kind);
    else
      sluice_team_barrier();
  }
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

static void run_tables(gpu *g, const updates *u, table_arguments *a, int64_t tasks) {
  static __typeof__(&tables_of_ones) const kernels[] = {[ADD_ONES] = tables_of_ones,
                                                        [ADD_INTEGERS] = tables_of_integers,
                                                        [ADD_FLOATS] = tables_of_floats,
                                                        [ADD_DOUBLES] = tables_of_doubles};
  a->tickets = take_links(g, tasks, 0);
  kernels[addend_of(&u->values)](g, teams_for(g, tasks, HEAVY_TEAMS_PER_SM), a);
}

// A batch is large enough to pay for its launches and for merging its tables.
static int64_t batch_for(const updates *u, int teams) {
  int64_t count = u->indices.count;
  if (part_count(u) == 1 || group_count(u) > 1) return count;
  int64_t most = max64((int64_t)teams * ROUND_UPDATES, u->bin_count * BATCH_UPDATES_PER_BIN);
  return ceil_div(count, ceil_div(count, most));
}

void add_by_tables(gpu *g, const updates *u, bool undo) {
  int teams = teams_for(g, INT64_MAX, HEAVY_TEAMS_PER_SM);
  int64_t count = u->indices.count, parts = part_count(u), batch = batch_for(u, teams),
          slice = slice_for(batch, parts, teams);
  int64_t tables = batch < count ? parts : min64(parts, ceil_div(count, slice));
  table_arguments a = {.values = view_of(u->values),
                       .indices = view_of(u->indices),
                       .slice = slice,
                       .bins = view_of(u->bins),
                       .names = view_of(u->names),
                       .count = count_of(&u->indices),
                       .bin_count = u->bin_count,
                       .range = u->range,
                       .found_range = u->found_range,
                       .limbs = u->exported,
                       .bin_limbs = (int)(u->bins.item_size / 8),
                       .merged = take(g, ZEROS, tables * (int64_t)sizeof *a.merged),
                       .table_bins = (uint16_t)(parts == 1 ? u->bin_count : 1 << u->part_bits),
                       .group_bits = (uint8_t)u->group_bits,
                       .value_size = (uint8_t)u->values.item_size,
                       .kind_of_bins = u->exported.count        ? LIMB_BINS
                                       : is_float(u->bins.type) ? FLOAT_BINS
                                                                : INTEGER_BINS,
                       .stage = batch < count ? ONE_BATCH : ALL_UPDATES,
                       .is_partitioned = parts > 1,
                       .is_signed = is_signed_integer(u->values.type),
                       .skips_none = u->indices.skips_none,
                       .undo = undo};
  if (!a.is_partitioned) {
    run_tables(g, u, &a, ceil_div(count, slice));
    return;
  }

  g->call.needs_counts |= batch < count && u->indices.pending;
  a.partitioned = (partition){.totals = take(g, ZEROS, parts * (int64_t)sizeof(part_total)),
                              .slice = slice,
                              .slice_reciprocal = reciprocal_of(slice),
                              .parts = (uint32_t)parts};
  pool_marks before = g->call.taken;
  for (int64_t first = 0; first < count; first += batch, g->call.taken = before) {
    int64_t length = min64(batch, count - first);
    if (batch < count) a.count = length;
    partition_updates(g, u, first, length, &a.partitioned);
    run_tables(g, u, &a, parts + length / slice);
  }
  if (batch == count) return;
  a.stage = AFTER_BATCHES, a.is_partitioned = false;
  run_tables(g, u, &a, parts);
}
