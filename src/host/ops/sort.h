// The parts of host_sort, for callers that hold something in the scratch memory themselves.
#pragma once

#include "host/blocks/radix.h"
#include "host/ops.h"

#define sort_bytes PER_SET(sort_bytes)
#define sort_within PER_SET(sort_within)
#define write_sorted PER_SET(write_sorted)
#define sort_list PER_SET(sort_list)
#define sort_by_counting PER_SET(sort_by_counting)

// The working memory for a job. It is enough for any with the same types and no more items, and
// does not depend on where the arrays are.
int64_t sort_bytes(const backend *host, const sort_job *job);

// Takes sort_bytes() of memory, and reserves no scratch.
void sort_within(const backend *host, const sort_job *job, void *memory);

// Outputs that are not wanted have no room.
typedef struct {
  sluice_array keys, payloads;
  sluice_array values, gathered; // if the payloads are positions: gathered[j] = values[payloads[j]]
  int64_t first;                 // where entry 0 goes
  int64_t wanted;                // how many of the first entries matter
  bool is_piecemeal;             // too little is written at once to stream it
} sort_outputs;

// The entries take the places from `place` on.
void write_sorted(const sort_outputs *to, int64_t place, const entry_list *sorted);

// Sorts a list into the sort_outputs that are its `work`.
list_visitor sort_list;

// Does a job of keys alone that have few values. Returns false, having written nothing, for any
// other, or if scratch is short.
bool sort_by_counting(backend *host, const sort_job *job);
