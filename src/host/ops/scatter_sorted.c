// Scatter-add of updates that are nearly in order. They are cut into parts, and so are the bins,
// such that most of a part's updates are for its own bins. A look at the indices copies out the
// others, the strays. One thread then sums a part and any strays that may be for it in one table.
#include "host/ops/scatter.h"

enum { MOST_PARTS = 1 << 10, CUT_SAMPLE = 5 };

typedef struct {
  alignas(LINE_BYTES) digit bins;
  entry_list strays;
} part_notes;

typedef struct {
  scatter_work *work;
  const entry_list *all;
  split parts;
  part_notes *notes;
  int64_t stray_room; // of each part
  char *tables;       // of TABLE_BYTES for each thread
  atomic_bool has_failed;
} sorted_work;

// The median of a few indices from a place on.
static int64_t typical_bin(const entry_list *all, int64_t place) {
  entry_list few = part_of(*all, place - CUT_SAMPLE, CUT_SAMPLE);
  uint32_t bins[CUT_SAMPLE], median = 0;
  find_digits(&few, whole_key(all), bins);
  for (int i = 0; i < CUT_SAMPLE; i++) {
    int lower = 0;
    for (int j = 0; j < CUT_SAMPLE; j++) lower += bins[j] < bins[i];
    if (lower <= CUT_SAMPLE / 2 && bins[i] > median) median = bins[i];
  }
  return median;
}

// Every part gets a bin at least.
static void cut_bins(const sorted_work *sorted, char *strays) {
  const entry_list *all = sorted->all;
  int64_t parts = sorted->parts.chunk_count, first = 0;
  for (int64_t p = 0; p < parts; p++) {
    int64_t end = span_of(all) - (parts - 1 - p);
    if (p + 1 < parts)
      end = min64(end, max64(first + 1, typical_bin(all, (p + 1) * sorted->parts.chunk_items)));
    sorted->notes[p] = (part_notes){{.least = (uint64_t)first, (uint64_t)end - 1},
                                    {all->source, strays, .first = p * sorted->stray_room}};
    first = end;
  }
}

// ---- Strays ----

// Takes the batch's cells, which pass the last if they are for other bins.
static void append_strays(entry_list *strays, const entry_list *batch, const uint32_t *cells,
                          uint32_t last) {
  uint32_t listed[BATCH + VECTOR_BYTES / 4], *end = listed;
  vec positions = lane_numbers(4), top = splat(top_bit(4), 4);
  for (int64_t i = 0; i < batch->count; i += lanes_of(4)) {
    uint64_t outside = greater_bits(load_vector(cells + i) ^ top, splat_key(last, 4), 4) &
                       ((UINT64_C(1) << min64(lanes_of(4), batch->count - i)) - 1);
    end = (uint32_t *)append_lanes((char *)end, positions, outside, 4);
    positions = add(positions, splat((uint64_t)lanes_of(4), 4), 4);
  }
  block_pair spare;
  const char *entries = read_entries(batch, &spare);
  int64_t size = batch->source->entry_size;
  char *to = entries_of(strays) + strays->count * size;
  for (const uint32_t *i = listed; i < end; i++, to += size)
    copy_bytes(to, entries + *i * size, size);
  strays->count += end - listed;
}

static void find_strays(void *context, chunk part) {
  sorted_work *sorted = context;
  part_notes *notes = &sorted->notes[part.index];
  entry_list own = part_of(*sorted->all, part.first, part.count);
  for (int64_t done = 0; done < own.count && !sorted->has_failed; done += BATCH) {
    entry_list batch = part_of(own, done, BATCH);
    lookahead ahead = look_beyond(&batch, false);
    prefetch_all_beyond((const char *)ahead.keys, batch.count * ahead.key_size);
    alignas(LINE_BYTES) uint32_t cells[BATCH];
    if (find_digits(&batch, notes->bins, cells)) continue;
    // A bad index might look good as a cell. Another route reports it.
    if (notes->strays.count + batch.count > sorted->stray_room ||
        survey_keys(&batch).greatest > batch.highest)
      sorted->has_failed = true;
    else
      append_strays(&notes->strays, &batch, cells, (uint32_t)values_of(notes->bins) - 1);
  }
  key_survey keys = survey_keys(&notes->strays);
  notes->strays.lowest = keys.least, notes->strays.highest = keys.greatest;
}

// The updates of part `from` that part `to` has to read.
static entry_list updates_for(const sorted_work *sorted, int64_t to, int64_t from) {
  chunk own = chunk_at(&sorted->parts, to);
  if (from == to) return part_of(*sorted->all, own.first, own.count);
  entry_list strays = sorted->notes[from].strays;
  digit bins = sorted->notes[to].bins;
  if (strays.lowest > bins.greatest || strays.highest < bins.least) strays.count = 0;
  return strays;
}

static int64_t count_updates_for(const sorted_work *sorted, int64_t to) {
  int64_t count = 0;
  for (int64_t from = 0; from < sorted->parts.chunk_count; from++)
    count += updates_for(sorted, to, from).count;
  return count;
}

// ---- Sums ----

// Sends updates outside a window to the cell that is ignored. Returns whether any is inside.
static bool find_cells(const entry_list *batch, digit window, uint32_t *cells) {
  if (find_digits(batch, window, cells)) return true;
  uint32_t ignored = (uint32_t)values_of(window), least = ignored;
  for (int64_t i = 0, count = batch->count; i < count; i++) {
    cells[i] = cells[i] < ignored ? cells[i] : ignored;
    least = cells[i] < least ? cells[i] : least;
  }
  return least < ignored;
}

// Returns whether the format holds all addends.
static bool fill_window(const sorted_work *sorted, int64_t part, const table *sums, digit window) {
  clear_cells(sums);
  for (int64_t from = 0; from < sorted->parts.chunk_count; from++) {
    entry_list list = updates_for(sorted, part, from);
    for (int64_t done = 0; done < list.count; done += BATCH) {
      entry_list batch = part_of(list, done, BATCH);
      alignas(LINE_BYTES) uint32_t cells[BATCH];
      if (find_cells(&batch, window, cells) && !sum_batch(sums, &batch, cells)) return false;
    }
  }
  return true;
}

static bit_range range_for(const sorted_work *sorted, int64_t part) {
  bit_range range = only_zeros();
  for (int64_t from = 0; from < sorted->parts.chunk_count; from++) {
    entry_list list = updates_for(sorted, part, from);
    range = merge_ranges(range, range_of_list(sorted->work->kind, &list));
  }
  return range;
}

// Reads the updates again for each window of bins, if their cells do not all fit the table.
static void add_part(void *context, chunk part) {
  const sorted_work *sorted = context;
  digit bins = sorted->notes[part.index].bins;
  entry_list own = updates_for(sorted, part.index, part.index);
  int64_t addends = count_updates_for(sorted, part.index);
  table sums = {sorted->work->kind,
                .cells = sorted->tables + (int64_t)own_thread(&sorted->parts) * TABLE_BYTES};
  sums.kind.format = guess_format(sums.kind, &own, addends);
  while (bins.least <= bins.greatest) {
    sums.count = min64(values_of(bins), TABLE_BYTES / (cell_size(sums.kind) + 1) - SPARE_CELLS);
    digit window = {.least = bins.least, bins.least + (uint64_t)sums.count - 1};
    if (!fill_window(sorted, part.index, &sums, window)) {
      sums.kind.format = format_for(range_for(sorted, part.index), addends);
      continue;
    }
    for (int64_t first = 0; first < sums.count; first += BATCH)
      add_to_adjacent_bins(sorted->work, &sums, first, min64(BATCH, sums.count - first),
                           (int64_t)window.least + first);
    bins.least = window.greatest + 1;
  }
}

static bool plan_parts(backend *host, sorted_work *sorted, int threads) {
  const entry_list *all = sorted->all;
  int64_t bins = span_of(all);
  int64_t parts = min64(MOST_PARTS, round_up(ceil_div(bins, PART_BINS), threads));
  sorted->parts =
      split_work(all->count, round_up(ceil_div(all->count, parts), LINE_BYTES), threads);
  // Scratch follows the bins, however many the updates are.
  int64_t most_strays = 4 * bins + (int64_t)threads * (32 << 10);
  sorted->stray_room = BATCH + min64(all->count / UPDATES_PER_STRAY, most_strays) / parts;
  int64_t notes_bytes = parts * (int64_t)sizeof(part_notes);
  int64_t tables_bytes = (int64_t)threads * TABLE_BYTES;
  char *memory =
      reserve(host, SCRATCH,
              notes_bytes + tables_bytes + parts * sorted->stray_room * all->source->entry_size);
  if (!memory) return false;
  sorted->notes = (part_notes *)memory, sorted->tables = memory + notes_bytes;
  cut_bins(sorted, sorted->tables + tables_bytes);
  return true;
}

bool add_nearly_sorted(backend *host, scatter_work *work, const entry_list *all, int threads,
                       int64_t *overflowed) {
  if (span_of(all) > min64(all->count, INT32_MAX)) return false;
  // Tables of all the bins save the look at the indices, and win if they are small or busy.
  int64_t bins = span_of(all), bytes = 16 * bins;
  bool are_idle = threads > 1 && bins * threads * BUSY_UPDATES_PER_BIN > all->count;
  if (bytes <= (are_idle ? SMALL_TABLE_BYTES : TABLE_BYTES) || !looks_sorted(all)) return false;
  sorted_work sorted = {work, .all = all};
  if (!plan_parts(host, &sorted, threads)) return false;
  visit_chunks(&sorted.parts, find_strays, &sorted);
  if (sorted.has_failed) return false;
  // Strays that are far apart are read by many parts.
  int64_t reads = 0;
  for (int64_t p = 0; p < sorted.parts.chunk_count; p++) reads += count_updates_for(&sorted, p);
  if (reads > 3 * all->count) return false;
  do visit_chunks(&sorted.parts, add_part, &sorted);
  while (must_undo(work, overflowed));
  return true;
}
