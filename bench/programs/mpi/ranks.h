// What the parts of sluice-bench-mpi share.
#pragma once

#include <sluice/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern sluice_context *context;
extern sluice_group group;

void check(sluice_status);

// "Device" memory is on the GPU if the context has one, which SLUICE_BACKEND=host prevents.
sluice_array room(sluice_type, int64_t count, sluice_place);
void give_back(sluice_array);

// Races some ways, and gives the medians of the slowest rank's microseconds. `prepare` may be null,
// and is not timed.
enum { MOST_WAYS = 4 };
void time_ways(int ways, void (*prepare)(void), double (*run)(int way), double *microseconds);

bool holds_on_all(bool claim);

// Each prints its rows for so many items a rank, and returns whether their results were right.
bool time_summaries(int64_t items);
bool time_moves(int64_t items);
