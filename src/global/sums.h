#pragma once

#include "global/collective.h"

// The exact sum of this rank's integers.
sluice_status sum_own_integers(collective *, sluice_array in, int128 *sum);
