// Turns the caller's tests and rankings into the keys of core/key.h.
#pragma once

#include "core/key.h"
#include <sluice/sluice.h>

key_test make_key_test(sluice_type type, sluice_test test);

typedef enum { HIGHEST_WINS, LOWEST_WINS } winner;

key_ranking make_key_ranking(sluice_type type, unsigned ranking, winner wins);

// The same with NaN skipped and -0 below +0, so that only items with the same bits tie.
key_ranking make_strict_ranking(sluice_type type, winner wins);

// The order of sort and search, by rising rank, with NaN last.
static inline key_ranking make_key_order(sluice_type type, sluice_direction direction) {
  return make_key_ranking(type, SLUICE_NAN_WINS,
                          direction == SLUICE_ASCENDING ? HIGHEST_WINS : LOWEST_WINS);
}

// The bits of a number as a type. False if an integer type cannot hold it; floats round to nearest.
bool convert_number(sluice_number number, sluice_type type, uint64_t *bits);
