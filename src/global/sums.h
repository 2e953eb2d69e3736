#pragma once

#include "global/meeting.h"

// The exact sum of this rank's integers.
sluice_status sum_own_integers(meeting *, sluice_array in, int128 *sum);
