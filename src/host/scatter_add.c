// Scatter-add. Updates are summed in tables that fit the cache, one for each thread, and then the
// sums are added to the bins. If there are too many bins for that, a table may still serve a window
// of them that gets most updates. Else a radix pass deals the updates by bin, and each bucket is
// treated the same way. Updates that are few for their bins are left to scatter_direct.c, or if
// they have to be summed first to scatter_few.c.
//
// Integer bins wrap. If any has, the whole job runs again and subtracts.
#include "host/leaf.h"
#include "host/ops.h"
#include "host/processor.h"
#include "host/scatter.h"

// ---- Choosing limbs ----

// From the first batch, which saves reading the pile twice. Where more addends show finer bits than
// a few do, the bottom will go on sinking, by about a bit each time that their number doubles.
static limb_format guess_format(cell_kind kind, const pile *p) {
  enum { FEW = 16, HEADROOM = 3 };
  pile few = part_of(*p, 0, FEW), more = part_of(*p, 0, BATCH);
  bit_range range = range_of_pile(kind, &more);
  if (!notes_specials(kind) || p->count <= BATCH || range.top <= range.bottom)
    return format_for(range, p->count);
  if (range.bottom < range_of_pile(kind, &few).bottom - 1)
    range.bottom -= bit_length((uint64_t)p->count / BATCH);
  range.top += HEADROOM;
  return with_slack_shared(format_for(range, p->count), range);
}

// ---- Many updates: a table for each thread ----

// The start of a thread's desk, before its cells.
typedef struct {
  alignas(LINE_BYTES) bool is_used;
  bit_range range; // of the addends that the thread has seen
} table_header;

typedef struct {
  scatter_work *work;
  const pile *p;
  const crew *team;
  cell_kind kind;
  digit window; // the bins that have cells
  int threads;
  _Atomic bool has_misfit; // the format does not hold some addend, so only ranges matter now
  _Atomic int64_t spilled; // updates outside the window, which are put in the other buffer
} table_work;

static table_header *header_at(const table_work *tables, int thread) {
  return (table_header *)(tables->team->desks + thread * tables->team->desk_bytes);
}

static table table_after(const table_work *tables, table_header *header) {
  return (table){tables->kind, values_of(tables->window), (char *)(header + 1)};
}

// Lists the updates outside the window, and sends them to the cell that is ignored.
INLINE int64_t keep_strays(char *kept, const char *entries, uint32_t *cells, int64_t count,
                           digit window, uint64_t base, int word_size, int64_t size) {
  char *end = kept;
  for (int64_t i = 0; i < count; i++) {
    uint64_t rank = load_bits(entries + i * size, word_size) - base;
    bool is_stray = rank - window.least > window.greatest - window.least;
    memmove(end, entries + i * size, (size_t)size);
    end += is_stray * size;
    cells[i] ^= (cells[i] ^ (uint32_t)values_of(window)) & -(uint32_t)is_stray;
  }
  return (end - kept) / size;
}

static void spill_strays(table_work *tables, const pile *batch, uint32_t *cells) {
  alignas(LINE_BYTES) char kept[BATCH * 16];
  if (!batch->buffer) pack_entries(batch, kept);
  const char *entries = batch->buffer ? entries_of(batch) : kept;
  int64_t size = batch->source->entry_size, count = batch->count;
  int word_size = batch->source->word_size;
  uint64_t base = (uint64_t)batch->source->keys.base;
  digit window = tables->window;
  pile strays = {.source = batch->source, .buffer = kept};
  switch (size) {
  case 4: strays.count = keep_strays(kept, entries, cells, count, window, base, 4, 4); break;
  case 8:
    strays.count = keep_strays(kept, entries, cells, count, window, base, word_size, 8);
    break;
  default: strays.count = keep_strays(kept, entries, cells, count, window, base, 8, 16); break;
  }
  if (survey_ranks(&strays).greatest > batch->highest) {
    tables->work->has_bad_index = true;
    return;
  }
  int64_t place = tables->p->first + atomic_fetch_add(&tables->spilled, strays.count);
  memcpy(other_buffer(tables->team, batch) + place * size, kept, (size_t)(strays.count * size));
}

static void fill_table(void *context, chunk part) {
  table_work *tables = context;
  table_header *header = (table_header *)own_desk(tables->team, tables->threads);
  table own = table_after(tables, header);
  if (!header->is_used) clear_cells(&own);
  header->is_used = true;

  pile share = part_of(*tables->p, part.first, part.count);
  for (int64_t done = 0; done < share.count && !tables->work->has_bad_index; done += BATCH) {
    pile batch = part_of(share, done, BATCH);
    block_pair spare;
    alignas(LINE_BYTES) uint32_t cells[BATCH];
    update_batch updates = {cells, read_addends(&batch, &spare), batch.count,
                            .ahead = look_beyond(&batch, true)};
    updates.range = range_of_addends(own.kind, updates.addends, batch.count);
    header->range = merge_ranges(header->range, updates.range);
    if (!holds(own.kind.format, updates.range) && !tables->has_misfit) tables->has_misfit = true;
    if (tables->has_misfit) continue;
    if (!find_digits(&batch, tables->window, cells)) spill_strays(tables, &batch, cells);
    add_to_table(&own, &updates);
  }
}

static void add_to_adjacent_bins(scatter_work *work, const table *sums, int64_t first,
                                 int64_t count, int64_t first_bin) {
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
  while (++thread < tables->threads) {
    table more = table_after(tables, header_at(tables, thread));
    if (header_at(tables, thread)->is_used) merge_cells(&sums, &more, part.first, part.count);
  }
  add_to_adjacent_bins(tables->work, &sums, part.first, part.count,
                       (int64_t)tables->window.least + part.first);
}

static pile_visitor add_pile;
static void add_updates(scatter_work *work, const pile *p, const crew *team, bool may_spill);

// Returns false, having changed no bin, if the format was too narrow. It is then put right.
static bool add_through_tables(scatter_work *work, const pile *p, const crew *team, cell_kind *kind,
                               digit window) {
  int64_t cells = values_of(window);
  int threads = (int)max64(1, min64(team->threads, p->count / cells));
  split parts = split_work(p->count, items_per_chunk(8), threads);
  table_work tables = {work, p, team, *kind, window, .threads = parts.threads};
  for (int thread = 0; thread < tables.threads; thread++)
    *header_at(&tables, thread) = (table_header){.range = only_zeros()};
  visit_chunks(&parts, fill_table, &tables);
  if (work->has_bad_index) return true;
  if (tables.has_misfit) {
    bit_range range = only_zeros();
    for (int thread = 0; thread < tables.threads; thread++)
      range = merge_ranges(range, header_at(&tables, thread)->range);
    kind->format = format_for(range, p->count);
    return false;
  }

  bool is_large = tables.threads * table_bytes(*kind, cells) > THREAD_BYTES;
  parts = split_work(cells, BATCH, is_large ? team->threads : 1);
  visit_chunks(&parts, empty_cells, &tables);
  pile strays = part_of(*p, 0, tables.spilled);
  strays.buffer = other_buffer(team, p);
  add_updates(work, &strays, team, false);
  return true;
}

// Looks for so many adjacent bins that get most of a sample of the updates.
static bool find_window(const pile *p, int64_t cells, digit *window) {
  uint64_t ranks[WINDOW_SAMPLE], width = (uint64_t)min64(cells, span_of(p));
  const sluice_array *keys = &p->source->keys;
  for (int64_t i = 0; i < WINDOW_SAMPLE; i++) {
    int64_t at = p->count / WINDOW_SAMPLE * i + i;
    ranks[i] = p->buffer ? index_at(p, at)
                         : load_bits(item_address(keys, p->first + at), keys->item_size) -
                               (uint64_t)keys->base;
  }
  int most = 0;
  for (int64_t i = 0; i < WINDOW_SAMPLE; i++) {
    uint64_t least = ranks[i] - p->lowest < width / 4 ? p->lowest : ranks[i] - width / 4;
    if (least > p->highest - (width - 1)) least = p->highest - (width - 1);
    int inside = 0;
    for (int64_t k = 0; k < WINDOW_SAMPLE; k++) inside += ranks[k] - least < width;
    if (inside > most) most = inside, *window = (digit){least, least + width - 1, 0};
  }
  return most >= WINDOW_HITS;
}

// ---- Choosing ----

// Whether cells for all the bins would take longer than sorting. More limbs are slower to round.
static bool is_sparse(const pile *p, cell_kind kind) {
  int64_t limbs = kind.format.count;
  return span_of(p) > p->count && span_of(p) * limbs * limbs > SPARSE_BINS_PER_UPDATE * p->count;
}

// Returns whether tables would serve, for all the bins or else for a window of them.
static bool try_tables(scatter_work *work, const pile *p, const crew *team, cell_kind *kind,
                       bool for_all, bool may_spill) {
  may_spill &= p->count > WINDOW_ENTRIES;
  if (!for_all && !may_spill) return false;
  kind->format = guess_format(*kind, p);
  digit window;
  do {
    int64_t room = TABLE_BYTES / (cell_size(*kind) + notes_specials(*kind));
    window = whole_rank(p);
    if (for_all && span_of(p) <= room && !is_sparse(p, *kind)) continue;
    int64_t cells = min64(room / 4, p->count / team->threads / 8);
    if (!may_spill || !find_window(p, max64(1, cells), &window)) return false;
  } while (!add_through_tables(work, p, team, kind, window));
  return true;
}

// Whether to add the updates one at a time, like a plain loop.
static bool goes_directly(const scatter_work *work, const pile *p, int threads) {
  if (work->exported.count || !(work->kind.float_size || is_integer(work->bins->type)))
    return false;
  if (p->count <= DIRECT_ENTRIES) return true;
  return (threads == 1 || p->count <= BUCKET_ENTRIES) &&
         p->count / DIRECT_UPDATES_PER_BIN < span_of(p);
}

static void add_updates(scatter_work *work, const pile *p, const crew *team, bool may_spill) {
  if (p->count == 0) return;
  cell_kind kind = work->kind;
  if (goes_directly(work, p, team->threads) &&
      (try_tables(work, p, team, &kind, false, may_spill) || add_directly(work, p)))
    return;
  if (try_tables(work, p, team, &kind, !is_sparse(p, kind), may_spill)) return;
  if (p->count <= (team->threads > 1 ? BUCKET_ENTRIES : LEAF_ENTRIES)) {
    add_by_sorting(work, p, team);
    return;
  }
  int64_t buckets = is_sparse(p, kind) ? p->count / BUCKET_ENTRIES
                                       : span_of(p) * cell_size(kind) / BUCKET_TABLE_BYTES;
  buckets = max64(buckets, team->threads * STRIPES_PER_THREAD);
  if (!deal_pile(p, digit_for_buckets(p, buckets), team, add_pile, work))
    work->has_bad_index = true;
}

static void add_pile(void *work, const pile *p, const crew *team) {
  add_updates(work, p, team, true);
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

// Enough for the widest format.
static crew_needs needs_of(const backend *host, const pile *all, const scatter_work *work) {
  cell_kind kind = work->kind;
  bit_range widest = {0, 64, false};
  if (notes_specials(kind)) {
    int size = size_of_type(kind.addends);
    widest = (bit_range){least_exponent(size) - 64, exponent_limit(size) + 8, false};
  }
  kind.format = format_for(widest, all->count);
  int64_t cells = min64(span_of(all), SPARSE_BINS_PER_UPDATE * (all->count + 1));
  int64_t dense = min64(table_bytes(kind, cells), table_bytes(kind, 0) + TABLE_BYTES);
  int threads = threads_for(host, all->count, SCATTER_TRAFFIC);
  // A window may serve even where a table of all the bins would.
  bool always_dense = !is_sparse(all, kind) && !goes_directly(work, all, threads) &&
                      table_bytes(kind, cells) <= TABLE_BYTES;
  int entry_size = all->source->entry_size;
  if (always_dense) return (crew_needs){threads, (int64_t)sizeof(table_header) + dense, 0, false};
  int64_t sparse = leaf_bytes(min64(all->count, LEAF_ENTRIES), entry_size) +
                   table_bytes(kind, min64(all->count, BATCH));
  return (crew_needs){threads, max64((int64_t)sizeof(table_header) + dense, sparse),
                      all->count * entry_size, .deals = threads > 1 || all->count > LEAF_ENTRIES};
}

static sluice_status add_with_crew(backend *host, scatter_work *work, const pile *all,
                                   int64_t *overflowed) {
  crew_needs needs = needs_of(host, all, work);
  void *memory = reserve_scratch(host, crew_bytes(&needs));
  if (!memory) return SLUICE_NO_MEMORY;
  crew team = seat_crew(&needs, memory);
  add_pile(work, all, &team);
  if (work->overflowed == INT64_MAX) return SLUICE_OK;
  *overflowed = work->overflowed;
  work->undo = true;
  add_pile(work, all, &team);
  return SLUICE_OVERFLOW;
}

sluice_status host_scatter_add(backend *host, const scatter_add_job *job, int64_t *overflowed) {
  entry_source source;
  pile all = pile_of_indices(&source, &job->indices, job->bins.count,
                             is_wanted(&job->values) ? job->values.item_size : 0);
  source.loads = job->values;
  scatter_work work = {&job->bins, job->format, kind_of(job, source.word_size),
                       .overflowed = INT64_MAX};
  work.kind.format.count = 1; // until a pile knows better
  float_mode saved = enter_default_float_mode();
  bool needs_no_crew =
      all.count <= DIRECT_ENTRIES && goes_directly(&work, &all, 1) && add_directly(&work, &all);
  sluice_status status = needs_no_crew ? SLUICE_OK : add_with_crew(host, &work, &all, overflowed);
  restore_float_mode(saved);
  return work.has_bad_index ? SLUICE_BAD_ELEMENT : status;
}

// ---- Sums that come as limbs ----

typedef struct {
  scatter_work work;
  table sums;
} limbs_work;

static void add_limbs_to_bins(void *context, chunk part) {
  limbs_work *limbs = context;
  add_to_adjacent_bins(&limbs->work, &limbs->sums, part.first, part.count, part.first);
}

int64_t host_add_limbs(backend *host, const int64_t *limbs, limb_format format,
                       const sluice_array *bins) {
  limbs_work all = {{bins, .overflowed = INT64_MAX},
                    {{.format = format}, bins->count, (char *)limbs}};
  split parts = split_work(bins->count, BATCH, threads_for(host, bins->count, 32 * format.count));
  float_mode saved = enter_default_float_mode();
  visit_chunks(&parts, add_limbs_to_bins, &all);
  restore_float_mode(saved);
  return all.work.overflowed == INT64_MAX ? -1 : all.work.overflowed;
}
