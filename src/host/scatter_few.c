// Exact scatter-add where most bins get no update: the updates are sorted, and only their bins get
// cells.
#include "host/fetch.h"
#include "host/leaf.h"
#include "host/scatter.h"

INLINE int64_t number_keys(const char *keys, int64_t count, int64_t base, uint32_t *cells,
                           int64_t *bins, int size) {
  int64_t last = -1, previous = -1;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) {
    int64_t bin = (int64_t)load_bits(keys + i * size, size) - base;
    last += bin != previous;
    bins[last] = previous = bin;
    cells[i] = (uint32_t)last;
  }
  return last + 1;
}

// Numbers the distinct bins of a batch of sorted entries, and lists them. Returns how many they
// are.
static int64_t number_bins(const pile *sorted, uint32_t *cells, int64_t *bins) {
  block_pair spare;
  const char *keys = read_keys(sorted, &spare);
  int64_t base = sorted->source->keys.base;
  return sorted->source->word_size == 4 ? number_keys(keys, sorted->count, base, cells, bins, 4)
                                        : number_keys(keys, sorted->count, base, cells, bins, 8);
}

// `bins` is a copy, which stores cannot alias.
INLINE void put_back(sluice_array bins, const int64_t *list, const char *items, int64_t count,
                     int64_t size) {
  bins.item_size = size;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++)
    store_bits(item_address(&bins, list[i]), size, load_bits(items + i * size, size));
}

static void add_to_listed_bins(scatter_work *work, const table *sums, const int64_t *list,
                               int64_t count) {
  if (work->exported.count) {
    for (int64_t i = 0; i < count; i++) export_cell(work, sums, i, list[i]);
    return;
  }
  const sluice_array *bins = work->bins;
  int64_t size = bins->item_size;
  block items;
  fetch_items(items.bytes, bins, &(item_list){(const char *)list, 8, 0, count}, anywhere_in(bins));
  int64_t wrapped = add_cells_to_bins(sums, 0, count, items.bytes, bins, work->undo);
  switch (size) {
  case 4: put_back(*bins, list, items.bytes, count, 4); break;
  case 8: put_back(*bins, list, items.bytes, count, 8); break;
  default: put_back(*bins, list, items.bytes, count, size); break;
  }
  if (wrapped < count) note_overflow(work, list[wrapped]);
}

// The first batch of sorted entries, less a bin that goes on after it; or else all of its one bin.
static pile leading_bins(const pile *sorted) {
  int64_t end = min64(BATCH, sorted->count);
  if (end == sorted->count) return *sorted;
  uint64_t next = index_at(sorted, end);
  if (index_at(sorted, 0) == next)
    while (end < sorted->count && index_at(sorted, end) == next) end++;
  else
    while (index_at(sorted, end - 1) == next) end--;
  return part_of(*sorted, 0, end);
}

static void add_sorted(scatter_work *work, const pile *sorted, char *memory) {
  table sums = {work->kind, 0, memory};
  sums.kind.format = format_for(range_of_pile(work->kind, sorted), sorted->count);
  int64_t bins[BATCH];
  for (int64_t done = 0; done < sorted->count; done += BATCH) {
    pile batch = part_of(*sorted, done, BATCH);
    block_pair spare;
    alignas(LINE_BYTES) uint32_t cells[BATCH];
    sums.count = number_bins(&batch, cells, bins);
    if (!done) clear_cells(&sums);
    update_batch updates = {cells, read_addends(&batch, &spare), batch.count,
                            .ahead = look_beyond(&batch, true)};
    updates.range = range_of_addends(sums.kind, updates.addends, batch.count);
    add_to_table(&sums, &updates);
  }
  add_to_listed_bins(work, &sums, bins, sums.count);
}

void add_by_sorting(scatter_work *work, const pile *p, const crew *team) {
  rank_survey ranks = survey_ranks(p);
  if (ranks.greatest > p->highest) {
    work->has_bad_index = true;
    return;
  }
  pile sorted = sort_leaf(p, ranks, team);
  char *memory = team->desks + leaf_bytes(p->count, p->source->entry_size);
  while (sorted.count) {
    pile whole_bins = leading_bins(&sorted);
    add_sorted(work, &whole_bins, memory);
    sorted = part_of(sorted, whole_bins.count, sorted.count);
  }
}
