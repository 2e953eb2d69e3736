// What the parts of the tables' kernel share.
#pragma once

#include "device/ops/scatter.h"

typedef struct {
  int32_t words[TABLE_WORDS];
  int32_t bad;
  uint32_t arrivals;
} merged_table;

// Updates that are many for their bins come in batches, which bounds the partition's scratch. Each
// part then has a merged table, which takes the sums of every batch, and a last launch empties.
typedef enum { ALL_UPDATES, ONE_BATCH, AFTER_BATCHES } table_stage;

typedef enum { INTEGER_BINS, FLOAT_BINS, LIMB_BINS } bin_kind;

typedef struct {
  launch_header call;
  union {
    struct { // of a single part
      view values, indices;
      int64_t slice;
    };
    partition partitioned;
  };
  view bins, names;
  int64_t count, bin_count;
  table_range range;
  const table_range *found_range;
  limb_format limbs;
  int bin_limbs;
  tile_links tickets;
  merged_table *merged;
  uint16_t table_bins;
  uint8_t group_bits, value_size, kind_of_bins, stage;
  bool is_partitioned : 1, is_signed : 1, skips_none : 1;
  bool undo : 1; // subtract, after an overflow
} table_arguments;

typedef struct {
  uint16_t begin, end;
} run;

typedef struct {
  _Alignas(vector) int32_t table[TABLE_WORDS];
  run runs[TEAM_THREADS];
  int packets_before[TEAM_THREADS];
  int32_t bad;
  uint32_t used_digits, helpers;
  int64_t count;
  ticket_memory ticket;
} table_shared;

typedef struct {
  int64_t part;
  uint32_t member, teams, table; // `teams` is 0 if the part has no updates
} task;

INLINE accumulator accumulator_at(table_arguments a, int32_t *table, int slot) {
  return (accumulator){table + slot, a.table_bins, a.range};
}
