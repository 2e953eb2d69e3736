#pragma once

#include <sluice/sluice.h>

// Compares calls on device memory with plain loops, on new inputs until the time is up. Returns
// null, or what went wrong.
const char *self_check(sluice_context *, double seconds, int *rounds);
