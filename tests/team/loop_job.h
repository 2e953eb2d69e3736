// The loops of loop.h on teams of any shape, wherever the context under test runs its regions.
#pragma once

#include <sluice/loop.h>

enum { SUMS = 3 };

typedef struct {
  int teams, threads;
  int idle_threads; // a GPU launches so many more, which a num_threads clause leaves out
} shape;

// One region runs a loop for each of these handles that is not 0, with no barrier between them.
typedef struct {
  sluice_list tested, counted;
  sluice_sums sums;
  int64_t items, capacity;
  const int64_t *counts;  // an item passes the test if its count is not 0
  int64_t *kept, *owners; // the item of each slot of the two lists, if not null
  int64_t *firsts, *ends; // of each counted item's slots, if not null
  int32_t *visits;        // how often each item's test or count has been evaluated, if not null
  const double *values;   // the sums are of these, of the odd ones negated, and of each twice
} loop_job;

shape any_shape(void);
void run_loops(loop_job job, shape on);
