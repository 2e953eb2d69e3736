// A map from keys to buckets that never falls, and is fitted to a sample so that the buckets fill
// about evenly. It is linear within each of some equal cells of the sample's range.
#pragma once

#include "host/blocks/entries.h"

#define fit_spline PER_SET(fit_spline)
#define find_buckets PER_SET(find_buckets)

// Enough to give each binade of doubles a cell.
enum { MOST_CELL_BITS = 12 };

typedef struct {
  digit prefix;
  int cell_bits, bucket_bits;
  uint32_t slope; // if one straight line will do. Else it is 0, and the cells count
  // The height at which each cell starts, and below that by how much it rises, in 16 bits each.
  alignas(LINE_BYTES) uint32_t cells[(1 << MOST_CELL_BITS) + LINE_BYTES / 4];
} spline;

// Needs a word of `spare` for every fourth entry. Returns whether the sampled keys differ.
bool fit_spline(spline *map, const entry_list *list, int bucket_bits, char *spare);

// For at most a BATCH of entries. Clobbers the rest of the last vector's buckets.
void find_buckets(const spline *map, const entry_list *batch, uint32_t *buckets);
