// The last step of scatter-add: exact sums in team-shared tables, added to the bins.
#pragma once

#include "device/gpu.h"
#include "device/table.h"

// The updates are grouped by index >> table_bits, into parts that each fit a table.
typedef struct {
  sluice_array values, indices, bins;
  sluice_array names; // if wanted, index i stands for the bin whose index is names[i]
  int64_t bin_count;
  table_range range;
  int table_bits;
  limb_format exported; // what the bins are, if it has any limbs
} grouped_updates;

// How many bins of that range fit a team's table.
static inline int table_capacity(table_range range, const sluice_array *values) {
  return TABLE_WORDS / column_words(range, addend_of(values));
}

table_range range_of_doubles(gpu *, const sluice_array *values);

// A single part has its indices checked here. Those of several must have been checked.
sluice_status accumulate(gpu *, const grouped_updates *, int64_t *overflowed);
