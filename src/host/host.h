// What the front sees of the host back end.
#pragma once

#include "common/backend.h"
#include "openmp.h"

#define INSTRUCTION_SETS "portable, neon, avx2 or avx512"

// Opens the widest instruction set that the processor has, or none wider than `widest` if that is
// not null, and names it in *instruction_set.
// SLUICE_BAD_ARGUMENT means that `widest` names no instruction set.
sluice_status host_open(backend **host, thread_wish threads, const char *widest,
                        const char **instruction_set);
