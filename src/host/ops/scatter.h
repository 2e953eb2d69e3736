// What the parts of scatter-add share.
#pragma once

#include "host/blocks/radix.h"
#include "host/blocks/table.h"

#include <stdatomic.h>

#define guess_format PER_SET(guess_format)
#define add_to_adjacent_bins PER_SET(add_to_adjacent_bins)
#define add_nearly_sorted PER_SET(add_nearly_sorted)
#define add_through_tables PER_SET(add_through_tables)
#define add_table_to_bins PER_SET(add_table_to_bins)
#define hashing_bytes PER_SET(hashing_bytes)
#define add_by_hashing PER_SET(add_by_hashing)
#define add_directly PER_SET(add_directly)

typedef struct {
  const sluice_array *bins;
  limb_format exported; // what the bins are, if it has any limbs
  cell_kind kind;       // but for the format, which each list chooses
  const table *totals;  // if not null, these take all sums in place of the bins
  bool undo;
  _Atomic bool has_bad_index;
  _Atomic int64_t overflowed; // the first such bin so far
} scatter_work;

INLINE void note_overflow(scatter_work *work, int64_t bin) {
  int64_t first = work->overflowed;
  while (bin < first && !atomic_compare_exchange_weak(&work->overflowed, &first, bin)) {
  }
}

// Tells, after a step that wrote the bins, whether it has to run once more to take its sums back.
INLINE bool must_undo(scatter_work *work, int64_t *overflowed) {
  if (work->undo || work->overflowed == INT64_MAX) return false;
  *overflowed = work->overflowed;
  return work->undo = true;
}

// Those in a buffer were checked on their way there.
INLINE bool has_good_indices(scatter_work *work, const entry_list *list) {
  if (list->buffer || survey_keys(list).greatest <= list->highest) return true;
  work->has_bad_index = true;
  return false;
}

INLINE void export_cell(const scatter_work *work, const table *sums, int64_t cell, int64_t bin) {
  int64_t *limbs = (int64_t *)item_address(work->bins, bin);
  limb_format own = sums->kind.format;
  export_limbs(limbs, work->exported, (const int64_t *)sums->cells + cell * own.count, own);
  if (notes_specials(sums->kind)) export_specials(limbs, work->exported, specials_of(sums)[cell]);
}

INLINE const char *read_addends(const entry_list *batch, block_pair *spare) {
  return has_payloads(batch->source) ? read_payloads(batch, spare) : NULL;
}

static inline bit_range range_of_list(cell_kind kind, const entry_list *list) {
  bit_range range = only_zeros();
  for (int64_t done = 0; done < list->count; done += BATCH) {
    entry_list batch = part_of(*list, done, BATCH);
    block_pair spare;
    const char *addends = read_addends(&batch, &spare);
    if (addends && !list->buffer)
      prefetch_all_beyond(addends, batch.count * list->source->word_size);
    range = merge_ranges(range, range_of_addends(kind, addends, batch.count));
  }
  return range;
}

// A format for the sum of so many addends like the list's, which may not hold them all.
limb_format guess_format(cell_kind kind, const entry_list *list, int64_t addends);

INLINE bool sum_batch(const table *sums, const entry_list *batch, uint32_t *cells) {
  block_pair spare;
  return add_to_table(sums, &(update_batch){cells, read_addends(batch, &spare), batch->count,
                                            look_beyond(batch, true)});
}

// Adds at most a BATCH of cells, from `first` on, to the bins from `first_bin` on.
void add_to_adjacent_bins(scatter_work *work, const table *sums, int64_t first, int64_t count,
                          int64_t first_bin);

// The start of a thread's local memory, before its cells.
typedef struct {
  alignas(LINE_BYTES) bool is_used;
  bit_range range; // of the addends that the thread has seen
} table_header;

enum { MISFIT = -1 };

// Adds the updates of a window of bins. Puts the others at the start of the list's range of the
// other buffer, and returns how many they are. Or returns MISFIT, having changed no bin, if the
// format was too narrow, which is then put right.
int64_t add_through_tables(scatter_work *work, const entry_list *list, const workspace *space,
                           cell_kind *kind, digit window);

// Adds each cell of a table to the bin of the same number.
void add_table_to_bins(backend *host, scatter_work *work, const table *sums);

// Does a whole job, and takes it back if a bin overflows. Returns false, having changed no bin, if
// the updates are too few or too disordered, or scratch is short.
bool add_nearly_sorted(backend *host, scatter_work *work, const entry_list *all, int threads,
                       int64_t *overflowed);

// ---- For lists with fewer updates than bins, which one thread takes ----

// What so many updates need of a thread's local memory, before their table.
int64_t hashing_bytes(int64_t count);

// Takes at most HASHED_ENTRIES. Returns false, having changed no bin, if the cells could pass
// TABLE_BYTES.
bool add_by_hashing(scatter_work *work, const entry_list *list, const workspace *space);

// Rounds after each update, and does not export. Returns false, having changed no bin, if an
// integer would wrap on the way, since a later update may yet bring it back.
bool add_directly(scatter_work *work, const entry_list *list);
