// Finds where the ranks' sorted lists have to be cut, so that exactly so many of all their rows
// come before each cut. Only counts and the extremes of keys cross the network.
#pragma once

#include "global/collective.h"

enum { SPLITTER_WORDS = 16 }; // for each splitter, of the most that a collective takes

// The rows before `first` come before the cut on this rank, and those from `end` on after it. Those
// in between are its candidates. All but these two are the same on every rank.
typedef struct {
  int64_t first, end;
  int64_t wanted;     // of all ranks' candidates, how many come before the cut; fewer than all
  uint64_t low, high; // bounds on the ranks of their current key
} splitter;

// On the host. Each splitter's candidates are in stable order of the keys.
typedef struct {
  int count;
  sluice_array columns[SLUICE_MAX_COLUMNS];
  key_ranking orders[SLUICE_MAX_COLUMNS];
} sorted_keys;

// Leaves each cut at its splitter's `first`. `words` has room for one more than the splitters'.
// Equal rows are in order of rank.
sluice_status find_splitters(collective *, sluice_status own, const sorted_keys *, splitter *,
                             int64_t count, int64_t *words);

// The first row of a range of contiguous keys that ranks above that. All such rows come last in it.
int64_t first_above(const sluice_array *keys, key_ranking order, int64_t first, int64_t end,
                    uint64_t rank);
