// Scatter-add of many updates. They are summed in tables that fit the cache, one for each thread,
// and then the sums are added to the bins.
#include "host/ops.h"
#include "host/ops/scatter.h"
#include "host/simd/processor.h"

// From the first addends, which saves reading the list twice. Where those show finer bits than a
// few of them do, the bottom will go on sinking, by about a bit each time that their number
// doubles.
limb_format guess_format(cell_kind kind, const entry_list *list, int64_t addends) {
  enum { HEADROOM = 3 };
  entry_list first =
      part_of(*list, 0, max64(BATCH, min64(list->count / GUESSED_SHARE, MOST_GUESSED)));
  bit_range range = range_of_list(kind, &first);
  if (!notes_specials(kind) || first.count == list->count || range.top <= range.bottom)
    return format_for(range, addends);
  entry_list few = part_of(first, 0, first.count / 32);
  if (range.bottom < range_of_list(kind, &few).bottom - 1)
    range.bottom -= bit_length((uint64_t)(list->count / first.count));
  range.top += HEADROOM;
  return with_slack_shared(format_for(range, addends), range);
}

typedef struct {
  scatter_work *work;
  const entry_list *list;
  const workspace *space;
  cell_kind kind;
  digit window;            // the bins that have cells
  split shares;            // of the updates
  _Atomic bool has_misfit; // the format does not hold some addend
  _Atomic int64_t spilled; // updates outside the window, which are put in the other buffer
} table_work;

static table_header *header_at(const table_work *tables, int thread) {
  return (table_header *)local_memory_of(tables->space, thread);
}

static table table_after(const table_work *tables, table_header *header) {
  return (table){tables->kind, values_of(tables->window), (char *)(header + 1)};
}

// Lists the updates outside the window, and sends them to the cell that is ignored.
INLINE int64_t keep_strays(char *kept, const char *entries, uint32_t *cells, int64_t count,
                           digit window, uint64_t base, int word_size, int64_t size) {
  char *end = kept;
  for (int64_t i = 0; i < count; i++) {
    uint64_t key = load_bits(entries + i * size, word_size) - base;
    bool is_stray = key - window.least > window.greatest - window.least;
    memmove(end, entries + i * size, (size_t)size);
    end += is_stray * size;
    cells[i] ^= (cells[i] ^ (uint32_t)values_of(window)) & -(uint32_t)is_stray;
  }
  return (end - kept) / size;
}

static void spill_strays(table_work *tables, const entry_list *batch, uint32_t *cells) {
  alignas(LINE_BYTES) char kept[BATCH * 16];
  if (!batch->buffer) pack_entries(batch, kept);
  const char *entries = batch->buffer ? entries_of(batch) : kept;
  int64_t size = batch->source->entry_size, count = batch->count;
  int word_size = batch->source->word_size;
  uint64_t base = (uint64_t)batch->source->keys.base;
  digit window = tables->window;
  entry_list strays = {.source = batch->source, .buffer = kept};
  switch (size) {
  case 4: strays.count = keep_strays(kept, entries, cells, count, window, base, 4, 4); break;
  case 8:
    strays.count = keep_strays(kept, entries, cells, count, window, base, word_size, 8);
    break;
  default: strays.count = keep_strays(kept, entries, cells, count, window, base, 8, 16); break;
  }
  if (survey_keys(&strays).greatest > batch->highest) {
    tables->work->has_bad_index = true;
    return;
  }
  int64_t place = tables->list->first + atomic_fetch_add(&tables->spilled, strays.count);
  memcpy(other_buffer(tables->space, batch) + place * size, kept, (size_t)(strays.count * size));
}

static void fill_table(void *context, chunk part) {
  table_work *tables = context;
  table_header *header = header_at(tables, own_thread(&tables->shares));
  table own = table_after(tables, header);
  if (!header->is_used) clear_cells(&own);
  header->is_used = true;

  entry_list share = part_of(*tables->list, part.first, part.count);
  for (int64_t done = 0; done < share.count; done += BATCH) {
    if (tables->work->has_bad_index || tables->has_misfit) return;
    entry_list batch = part_of(share, done, BATCH);
    alignas(LINE_BYTES) uint32_t cells[BATCH];
    if (!find_digits(&batch, tables->window, cells)) spill_strays(tables, &batch, cells);
    if (!sum_batch(&own, &batch, cells)) tables->has_misfit = true;
  }
}

static void widen_range(void *context, chunk part) {
  const table_work *tables = context;
  table_header *header = header_at(tables, own_thread(&tables->shares));
  entry_list share = part_of(*tables->list, part.first, part.count);
  header->range = merge_ranges(header->range, range_of_list(tables->kind, &share));
}

void add_to_adjacent_bins(scatter_work *work, const table *sums, int64_t first, int64_t count,
                          int64_t first_bin) {
  if (work->totals) {
    merge_cells(work->totals, first_bin, sums, first, count);
    return;
  }
  if (work->exported.count) {
    for (int64_t i = 0; i < count; i++) export_cell(work, sums, first + i, first_bin + i);
    return;
  }
  const sluice_array *bins = work->bins;
  int64_t offset = first_bin * bins->item_size, bytes = count * bins->item_size;
  stretch row = stretch_at(bins, offset);
  block spare;
  char *items = bytes <= row.bytes ? row.start : spare.bytes;
  if (items == spare.bytes) gather_bytes(items, bins, offset, bytes);
  int64_t wrapped = add_cells_to_bins(sums, first, count, items, bins, work->undo);
  if (items == spare.bytes) scatter_bytes(bins, offset, items, bytes);
  if (wrapped < count) note_overflow(work, first_bin + wrapped);
}

static void empty_cells(void *context, chunk part) {
  const table_work *tables = context;
  int thread = 0;
  while (!header_at(tables, thread)->is_used) thread++;
  table sums = table_after(tables, header_at(tables, thread));
  while (++thread < tables->shares.threads) {
    table more = table_after(tables, header_at(tables, thread));
    if (header_at(tables, thread)->is_used)
      merge_cells(&sums, part.first, &more, part.first, part.count);
  }
  add_to_adjacent_bins(tables->work, &sums, part.first, part.count,
                       (int64_t)tables->window.least + part.first);
}

int64_t add_through_tables(scatter_work *work, const entry_list *list, const workspace *space,
                           cell_kind *kind, digit window) {
  int64_t cells = values_of(window);
  int threads = (int)max64(1, min64(space->threads, list->count / cells));
  table_work tables = {
      work,  list,   space,
      *kind, window, .shares = split_evenly(list->count, items_per_chunk(8), BATCH, threads)};
  for (int thread = 0; thread < tables.shares.threads; thread++)
    *header_at(&tables, thread) = (table_header){.range = only_zeros()};
  visit_chunks(&tables.shares, fill_table, &tables);
  if (work->has_bad_index) return 0;
  if (tables.has_misfit) {
    visit_chunks(&tables.shares, widen_range, &tables);
    bit_range range = only_zeros();
    for (int thread = 0; thread < tables.shares.threads; thread++)
      range = merge_ranges(range, header_at(&tables, thread)->range);
    kind->format = format_for(range, list->count);
    return MISFIT;
  }

  int64_t traffic = tables.shares.threads * table_bytes(*kind, cells);
  split parts =
      split_evenly(cells, BATCH, LINE_BYTES, traffic > SMALL_TABLE_BYTES ? space->threads : 1);
  visit_chunks(&parts, empty_cells, &tables);
  return tables.spilled;
}

// ---- Sums that are already in one table ----

typedef struct {
  scatter_work *work;
  const table *sums;
} finished_table;

static void add_finished_cells(void *context, chunk part) {
  const finished_table *all = context;
  add_to_adjacent_bins(all->work, all->sums, part.first, part.count, part.first);
}

void add_table_to_bins(backend *host, scatter_work *work, const table *sums) {
  int threads = threads_for(host, sums->count, 4 * cell_size(sums->kind));
  split parts = split_work(sums->count, BATCH, threads);
  visit_chunks(&parts, add_finished_cells, &(finished_table){work, sums});
}

int64_t host_add_limbs(backend *host, const int64_t *limbs, limb_format format,
                       const sluice_array *bins) {
  scatter_work work = {bins, .overflowed = INT64_MAX};
  float_mode saved = enter_default_float_mode();
  add_table_to_bins(host, &work, &(table){{.format = format}, bins->count, (char *)limbs});
  restore_float_mode(saved);
  return work.overflowed == INT64_MAX ? -1 : work.overflowed;
}
