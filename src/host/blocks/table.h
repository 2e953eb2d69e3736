// The tables that scatter-add sums in, with a cell for each bin.
#pragma once

#include "host/blocks/entries.h"
#include "host/blocks/limbs.h"
#include "host/radix_tuning.h"

#define range_of_addends PER_SET(range_of_addends)
#define add_to_table PER_SET(add_to_table)
#define merge_cells PER_SET(merge_cells)
#define add_cells_to_bins PER_SET(add_cells_to_bins)

// What is added, and to what.
typedef struct {
  sluice_type addends; // as words, so of 4 or 8 bytes; SLUICE_UNUSED for ones
  int float_size;      // of the floats that cells are, or 0 if they are limbs
  limb_format format;  // of those
} cell_kind;

INLINE int64_t cell_size(cell_kind kind) {
  return kind.float_size ? kind.float_size : 8 * kind.format.count;
}

// Floats that are not finite are noted beside their limbs.
INLINE bool notes_specials(cell_kind kind) { return is_float(kind.addends) && !kind.float_size; }

// After `count` cells comes one that takes updates to be ignored, and then stand-ins for hot cells.
typedef struct {
  cell_kind kind;
  int64_t count;
  char *cells;
} table;

enum { STREAMS = 8, SPARE_CELLS = 1 + HOT_CANDIDATES * STREAMS + SPARE_LIMBS };

INLINE int64_t table_bytes(cell_kind kind, int64_t count) {
  return (count + SPARE_CELLS) * (cell_size(kind) + notes_specials(kind));
}

INLINE bool fits_table(cell_kind kind, int64_t count) {
  return count <= TABLE_BYTES && table_bytes(kind, count) <= table_bytes(kind, 0) + TABLE_BYTES;
}

INLINE uint8_t *specials_of(const table *t) {
  return (uint8_t *)t->cells + (t->count + SPARE_CELLS) * cell_size(t->kind);
}

INLINE void clear_cells(const table *t) {
  memset(t->cells, 0, (size_t)table_bytes(t->kind, t->count));
}

// At most a BATCH. Cells are numbered in a line-aligned buffer of that length, which is clobbered.
typedef struct {
  uint32_t *cells;
  const char *addends;
  int64_t count;
  lookahead ahead;
} update_batch;

// Ones, and addends for cells that are floats, have the range of 1.
bit_range range_of_addends(cell_kind kind, const char *addends, int64_t count);

// Returns false, having spoilt the table, if its format does not hold an addend.
bool add_to_table(const table *t, const update_batch *updates);

// Adds `count` cells of `more`, from `first` on, to those of `t` from `at` on. Their limbs may have
// different formats, if that of `t` holds the addends.
void merge_cells(const table *t, int64_t at, const table *more, int64_t first, int64_t count);

// Adds at most a BATCH of cells, from `first` on, to adjacent `items` of the bins' type. Integers
// wrap, and the first that does is returned, else `count`. To `undo` is to subtract them.
int64_t add_cells_to_bins(const table *t, int64_t first, int64_t count, char *items,
                          const sluice_array *bins, bool undo);
