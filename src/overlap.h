// Whether two checked arrays share memory.
#pragma once

#include "common/array.h"

// Exact: two fields of one array of structs do not overlap, nor do two halves of a grid.
bool arrays_overlap(const sluice_array *a, const sluice_array *b);

// Whether item i of one is item i of the other, for every i that both have.
bool same_layout(const sluice_array *a, const sluice_array *b);
