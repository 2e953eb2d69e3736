// Scatter-add, and which way a list of updates takes. They are summed in tables if those fit the
// cache, for all the bins or for a window of them that gets most updates. Updates that are few for
// their bins go there directly, or are hashed if they have to be summed first. Else a radix pass
// splits the updates by bin, and each bucket is treated the same way.
//
// Updates that are nearly in order need none of that: see scatter_sorted.c.
//
// A pass needs buffers as long as its list. So if the updates are many for their bins, and tables
// alone will not do, they are taken in rounds, whose exact sums collect in one table of totals. The
// bins get those at the end, and so are still rounded once.
//
// Integer bins wrap. If any has, the step that wrote the bins runs again and subtracts.
#include "host/ops.h"
#include "host/ops/scatter.h"
#include "host/simd/processor.h"

// Looks for adjacent bins that get most of the updates, and are few enough for tables.
static bool find_window(const entry_list *list, const workspace *space, cell_kind kind, int hits,
                        digit *window) {
  int64_t cells = min64(TABLE_BYTES / 4 / cell_size(kind), list->count / space->threads / 8);
  digit crowd = find_crowd(list, hits);
  if (crowd.greatest - crowd.least > (uint64_t)cells) return false;
  *window = keys_around(crowd, (uint64_t)cells, whole_key(list));
  return true;
}

// Whether cells for all the bins would take longer than hashing.
static bool is_sparse(const entry_list *list, cell_kind kind) {
  return span_of(list) > list->count &&
         span_of(list) > SPARSE_LIMBS_PER_UPDATE * list->count / kind.format.count;
}

// Whether so many updates a bin pay for each thread to clear and merge a table of all the bins.
static bool fills_tables(const entry_list *list, cell_kind kind, int threads, int updates) {
  return table_bytes(kind, span_of(list)) <= SMALL_TABLE_BYTES ||
         span_of(list) * threads * updates <= list->count;
}

// A team makes a radix pass if it cannot fill its tables, but a few threads make do with them.
static bool suits_tables(const entry_list *list, cell_kind kind, int threads) {
  return fits_table(kind, span_of(list)) && !is_sparse(list, kind) &&
         (threads < RADIX_PASS_THREADS || is_for_one_thread(list, threads) ||
          fills_tables(list, kind, threads, 1));
}

// Whether a window could still beat tables that suit.
static bool has_idle_bins(const entry_list *list, cell_kind kind, int threads) {
  return list->count > WINDOW_ENTRIES && !fills_tables(list, kind, threads, BUSY_UPDATES_PER_BIN);
}

// Whether one thread is done with scattered updates before a team could have made a pass.
static bool stays_alone(const entry_list *list, int threads) {
  return is_for_one_thread(list, threads) ||
         (threads < RADIX_PASS_THREADS && span_of(list) <= NEAR_CACHE_BYTES / 8);
}

// Whether to add the updates one at a time, like a plain loop.
static bool goes_directly(const scatter_work *work, const entry_list *list, int threads) {
  if (work->totals || work->exported.count ||
      !(work->kind.float_size || is_integer(work->bins->type)))
    return false;
  if (list->count <= DIRECT_ENTRIES) return true;
  return stays_alone(list, threads) && list->count / DIRECT_UPDATES_PER_BIN < span_of(list);
}

static list_visitor add_list;
static void add_updates(scatter_work *work, const entry_list *list, const workspace *space,
                        bool may_spill);

// Returns whether tables would serve, for all the bins or else for a window of them.
static bool try_tables(scatter_work *work, const entry_list *list, const workspace *space,
                       cell_kind *kind, bool for_all, bool may_spill) {
  if (!for_all && !may_spill) return false;
  kind->format = guess_format(*kind, list, list->count);
  // Tables in the totals' own format are quicker to merge, which is worth a few more limbs.
  if (work->totals && work->totals->kind.format.count <= kind->format.count * 3 / 2)
    *kind = work->totals->kind;
  int64_t spilled;
  do {
    bool has_all = for_all && suits_tables(list, *kind, space->threads);
    digit window = whole_key(list);
    bool has_window =
        may_spill && (!has_all || has_idle_bins(list, *kind, space->threads)) &&
        find_window(list, space, *kind, has_all ? SURE_WINDOW_HITS : WINDOW_HITS, &window);
    if (!has_all && !has_window) return false;
    spilled = add_through_tables(work, list, space, kind, window);
  } while (spilled == MISFIT);
  entry_list strays = part_of(*list, 0, spilled);
  strays.buffer = other_buffer(space, list);
  add_updates(work, &strays, space, false);
  return true;
}

static void add_updates(scatter_work *work, const entry_list *list, const workspace *space,
                        bool may_spill) {
  if (list->count == 0) return;
  cell_kind kind = work->kind;
  bool is_direct = goes_directly(work, list, space->threads);
  if (try_tables(work, list, space, &kind, !is_direct && !is_sparse(list, kind), may_spill)) return;
  if (is_direct && add_directly(work, list)) return;
  if (list->count <= HASHED_ENTRIES && stays_alone(list, space->threads) &&
      add_by_hashing(work, list, space))
    return;
  int64_t buckets = is_sparse(list, kind) ? list->count / BUCKET_ENTRIES
                                          : span_of(list) * cell_size(kind) / BUCKET_TABLE_BYTES;
  if (!radix_pass(list, digit_for_buckets(list, buckets, space), space, add_list, work))
    work->has_bad_index = true;
}

static void add_list(void *work, const entry_list *list, const workspace *space) {
  add_updates(work, list, space, list->count > WINDOW_ENTRIES);
}

static cell_kind kind_of(const scatter_add_job *job, int word_size) {
  sluice_type values = job->values.type;
  if (is_float(values))
    return (cell_kind){.addends = word_size == 4 ? SLUICE_F32 : SLUICE_F64,
                       .float_size =
                           job->any_order ? (int)max64(word_size, job->bins.item_size) : 0};
  if (!is_integer(values)) return (cell_kind){.addends = SLUICE_UNUSED};
  if (is_signed_integer(values))
    return (cell_kind){.addends = word_size == 4 ? SLUICE_I32 : SLUICE_I64};
  return (cell_kind){.addends = word_size == 4 ? SLUICE_U32 : SLUICE_U64};
}

// Cells for `count` addends within a range. A spare bit in each limb lets tables be merged into
// them as well, since a bin gets only a few pieces of those in each round.
static cell_kind cells_for(cell_kind kind, bit_range range, int64_t count) {
  kind.format = format_for(range, 2 * count);
  return kind;
}

// No table for so many addends has larger cells, even in a guessed format.
static cell_kind widest_cells(cell_kind kind, int64_t count) {
  if (!notes_specials(kind)) return cells_for(kind, (bit_range){0, 64, false}, count);
  int size = size_of_type(kind.addends);
  bit_range widest = {least_exponent(size) - 64, exponent_limit(size) + 8, false};
  return cells_for(kind, widest, count);
}

// The most that a table of so many cells takes, if it passes fits_table().
static int64_t table_room(cell_kind widest, int64_t cells) {
  return min64(table_bytes(widest, min64(cells, TABLE_BYTES)),
               table_bytes(widest, 0) + TABLE_BYTES);
}

static workspace_needs needs_of_tables(const entry_list *all, cell_kind widest, int threads) {
  return (workspace_needs){threads,
                           (int64_t)sizeof(table_header) + table_room(widest, span_of(all)),
                           .makes_passes = false};
}

// For lists of up to `count` updates, whichever way they take.
static workspace_needs needs_of_any_way(const entry_list *all, int64_t count, cell_kind widest,
                                        int threads) {
  int64_t cells = SPARSE_LIMBS_PER_UPDATE * count;
  return (workspace_needs){
      threads, hashing_bytes(min64(count, HASHED_ENTRIES)) + table_room(widest, cells),
      count * all->source->entry_size,
      .makes_passes = threads > 1 || count > HASHED_ENTRIES || !fits_table(widest, count)};
}

static sluice_status add_at_once(backend *host, scatter_work *work, const entry_list *all,
                                 int threads, int64_t *overflowed) {
  cell_kind widest = widest_cells(work->kind, all->count);
  bool needs_only_tables = suits_tables(all, widest, threads) &&
                           !has_idle_bins(all, widest, threads) &&
                           !goes_directly(work, all, threads);
  workspace_needs needs = needs_only_tables ? needs_of_tables(all, widest, threads)
                                            : needs_of_any_way(all, all->count, widest, threads);
  void *memory = reserve(host, SCRATCH, workspace_bytes(&needs));
  if (!memory) return SLUICE_NO_MEMORY;
  workspace space = lay_out_workspace(&needs, memory);
  do add_list(work, all, &space);
  while (must_undo(work, overflowed));
  return SLUICE_OK;
}

static int64_t round_length(const entry_list *all, int threads) {
  return max64((int64_t)threads * ROUND_UPDATES_PER_THREAD,
               min64(span_of(all), all->count) * ROUND_UPDATES_PER_BIN);
}

static void clear_bytes(void *bytes, chunk part) {
  memset((char *)bytes + part.first, 0, (size_t)part.count);
}

static sluice_status add_in_rounds(backend *host, scatter_work *work, const entry_list *all,
                                   int threads, int64_t *overflowed) {
  entry_source source = *all->source;
  result found = {.range = {0, has_payloads(&source) ? 8 * source.word_size : 1, false}};
  if (notes_specials(work->kind))
    TRY(host->ops->range(host, &(range_job){source.payloads}, &found));
  bit_range range = found.range;
  table totals = {cells_for(work->kind, range, all->count), span_of(all), NULL};
  int64_t length = round_length(all, threads), bytes = table_bytes(totals.kind, totals.count);
  workspace_needs needs =
      needs_of_any_way(all, length, widest_cells(work->kind, all->count), threads);
  totals.cells = reserve(host, SCRATCH, bytes + workspace_bytes(&needs));
  if (!totals.cells) return SLUICE_NO_MEMORY;
  workspace space = lay_out_workspace(&needs, totals.cells + bytes);
  split parts = split_items(host, bytes, 1, 1);
  visit_chunks(&parts, clear_bytes, totals.cells);

  work->totals = &totals;
  for (; source.skipped < all->count && !work->has_bad_index; source.skipped += length) {
    entry_list updates = {&source, .count = min64(length, all->count - source.skipped),
                          .highest = all->highest};
    add_list(work, &updates, &space);
  }
  work->totals = NULL;
  if (work->has_bad_index) return SLUICE_OK;
  do add_table_to_bins(host, work, &totals);
  while (must_undo(work, overflowed));
  return SLUICE_OK;
}

// Fails only for want of memory. `work` tells of the other failures.
static sluice_status add_with_scratch(backend *host, scatter_work *work, const entry_list *all,
                                      int64_t *overflowed) {
  int threads = threads_for(host, all->count, ENTRY_TRAFFIC);
  if (add_nearly_sorted(host, work, all, threads, overflowed)) return SLUICE_OK;
  if (all->count <= round_length(all, threads))
    return add_at_once(host, work, all, threads, overflowed);

  // Whether tables of all the bins fit the cache depends on the addends, so they have to be tried.
  workspace_needs needs = needs_of_tables(all, widest_cells(work->kind, all->count), threads);
  void *memory = reserve(host, SCRATCH, workspace_bytes(&needs));
  if (!memory) return SLUICE_NO_MEMORY;
  workspace space = lay_out_workspace(&needs, memory);
  do {
    cell_kind kind = work->kind;
    if (!try_tables(work, all, &space, &kind, true, false))
      return add_in_rounds(host, work, all, threads, overflowed);
  } while (must_undo(work, overflowed));
  return SLUICE_OK;
}

// Copies the updates that have a bin, so that no way of adding has to know of "none".
static sluice_status add_skipping_none(backend *host, scatter_add_job job, result *r) {
  job.indices.skips_none = false;
  select_job has_bin = {job.indices, job.indices,
                        .test = index_test(&job.indices, 0, all_bits(job.indices.item_size) - 1)};
  result kept;
  host->ops->select(host, &has_bin, &kept);
  if (kept.count == 0) return SLUICE_OK;
  if (kept.count == job.indices.count) return host->ops->scatter_add(host, &job, r);

  int64_t room = round_up(kept.count, LINE_BYTES);
  char *spare = reserve(host, OUTER_SCRATCH, room * (job.indices.item_size + job.values.item_size));
  if (!spare) return SLUICE_NO_MEMORY;
  sluice_array *columns[] = {&job.indices, &job.values};
  for (int i = 0; i < 1 + is_wanted(&job.values); i++) {
    sluice_array *column = columns[i];
    has_bin.items = *column;
    column->data = spare, column->count = kept.count, column->width = column->pitch = 0;
    has_bin.values = *column;
    host->ops->select(host, &has_bin, &kept);
    spare += room * column->item_size;
  }
  return host->ops->scatter_add(host, &job, r);
}

sluice_status PER_SET(host_scatter_add)(backend *host, const scatter_add_job *job, result *r) {
  if (job->indices.skips_none) return add_skipping_none(host, *job, r);
  entry_source source;
  entry_list all = list_of_indices(&source, &job->indices, job->bins.count,
                                   is_wanted(&job->values) ? job->values.item_size : 0);
  source.payloads = job->values;
  scatter_work work = {&job->bins, job->format, kind_of(job, source.word_size),
                       .overflowed = INT64_MAX};
  work.kind.format.count = 1; // until a list knows better
  float_mode saved = enter_default_float_mode();
  bool needs_no_scratch =
      all.count <= DIRECT_ENTRIES && goes_directly(&work, &all, 1) && add_directly(&work, &all);
  sluice_status status =
      needs_no_scratch ? SLUICE_OK : add_with_scratch(host, &work, &all, &r->position);
  restore_float_mode(saved);
  return work.has_bad_index ? SLUICE_BAD_ELEMENT : work.undo ? SLUICE_OVERFLOW : status;
}
