// Turns the caller's tests and rankings into the keys of common/key.h.
#pragma once

#include "common/key.h"
#include <sluice/sluice.h>

key_test make_key_test(sluice_type type, sluice_test test);

typedef enum { HIGHEST_WINS, LOWEST_WINS } winner;

key_ranking make_key_ranking(sluice_type type, unsigned ranking, winner wins);
