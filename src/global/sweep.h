// A lone host thread's way to pack a migration: one pass over all columns together, which puts the
// rows that leave into the outbox, and those that stay at their place in `to`.
#pragma once

#include "global/shuffle.h"

bool can_sweep(const shuffle *);

// For an order that lists all rows.
void sweep_lists(shuffle *);

// For few `leavers`, in rising order, with those destinations. The cuts count only them, and the
// order is free to hold a word for each.
void sweep_runs(shuffle *, sluice_array leavers, sluice_array destinations);
