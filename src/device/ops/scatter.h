// The steps of scatter-add. The bins are cut into parts that each fit a team's table of exact sums.
// If there are several, radix passes bring the updates of each group of parts together, and a
// partition orders each tile by part, so that a part's updates are one run in each tile of its
// group.
#pragma once

#include "device/blocks/table.h"
#include "device/gpu.h"

typedef struct {
  sluice_array values, indices, bins;
  sluice_array names; // if wanted, index i stands for the bin whose index is names[i]
  int64_t bin_count;
  table_range range;
  const table_range
      *found_range;          // if not null, the kernels take this one, which has no more digits
  int part_bits, group_bits; // a part has 2^part_bits bins, and a group 2^group_bits parts
  limb_format exported;      // what the bins are, if it has any limbs
} updates;

// How many bins fit a team's table.
static inline int table_capacity(const updates *u) {
  return TABLE_WORDS / accumulator_words(u->range, addend_of(&u->values));
}

static inline int64_t part_count(const updates *u) {
  return u->bin_count <= table_capacity(u) ? 1 : ((u->bin_count - 1) >> u->part_bits) + 1;
}

static inline int64_t group_count(const updates *u) {
  return ((part_count(u) - 1) >> u->group_bits) + 1;
}

INLINE void add_to_float_bin(char *bin, uint64_t sum, int size) {
  store_bits(bin, size,
             canonical_float(add(load_bits(bin, size), sum, size == 4 ? SUM_F32 : SUM_F64), size));
}

// ---- What a partition leaves ----

// A part is shared by a team for each slice of its updates.
typedef struct {
  uint64_t updates;
  uint32_t table; // where its teams merge theirs, if it has several
} part_total;

typedef struct {
  uint32_t part, member;
} task_name;

// The teams that parts have beyond their first.
typedef struct {
  uint32_t count;
  task_name names[];
} helper_list;

typedef struct {
  char *values;          // of each tile, by part
  uint16_t *slots;       // their bins within those parts
  uint16_t *starts;      // for each tile, where each of its runs starts and the last one ends
  const int64_t *bounds; // where each group's updates begin, if there are several
  part_total *totals;    // zeros, which the parts' last teams leave zero again
  helper_list *helpers;
  int64_t slice;
  uint64_t slice_reciprocal;
  uint32_t parts;
  uint16_t runs; // in a tile
} partition;

// Zero between launches.
typedef struct {
  uint32_t helpers, tables;
} partition_counters;

// Tiles are read in aligned packets, of which a thread takes one at a time.
enum { PACKET = 8 };

INLINE int partition_rows(int value_size) {
  return value_size == 8 ? PARTITION_ITEMS * 2 / 3 : PARTITION_ITEMS;
}
INLINE int partition_capacity(int value_size) { return partition_rows(value_size) * TEAM_THREADS; }

// The updates and tiles of a group. No tile holds two groups, so each may leave one unused.
typedef struct {
  int64_t begin, end, first_tile, tiles;
} group_extent;

INLINE group_extent extent_of(partition d, int64_t group, int64_t count, int value_size) {
  const int64_t *bounds = in_global(d.bounds);
  int64_t begin = d.bounds ? bounds[group] : 0, end = d.bounds ? bounds[group + 1] : count;
  return (group_extent){begin, end, begin / partition_capacity(value_size) + group,
                        ceil_div(end - begin, partition_capacity(value_size))};
}

// ---- The steps ----

// Leaves the range of some floats in the result. Doubles whose range is `for_tables` stall the call
// if it has too many digits.
void find_range(gpu *, const sluice_array *floats, table_range *for_tables, int most_digits);

// For floats, and under 2^31 updates and bins. It stalls the call, with no bin changed, if the
// values span too wide a range, or if the indices lie far apart.
void add_by_pages(gpu *, const updates *);

// The next two wrap an integer bin that leaves its range, and stall the call so that it can `undo`.

// Adds each update to its bin by an atomic. A bin may leave its range only on the way to its sum.
void add_directly(gpu *, const updates *, bool undo);

// Sums the updates, which are in groups already, in tables, and adds those to the bins.
void add_by_tables(gpu *, const updates *, bool undo);

// Partitions `count` updates from `first` on. Fills in a partition that has its `totals` and
// `slice`.
void partition_updates(gpu *, const updates *, int64_t first, int64_t count, partition *);
