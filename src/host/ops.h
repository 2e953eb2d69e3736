// The operations of one instruction set, as core/backend.h describes them.
#pragma once

#include "core/backend.h"
#include "host/simd/vector.h"

#define HOST_OPERATION(name)                                                                       \
  sluice_status PER_SET(host_##name)(backend *, const name##_job *, result *);
EACH_OPERATION(HOST_OPERATION)

#define host_copy PER_SET(host_copy)
#define host_scan_integers PER_SET(host_scan_integers)
#define host_scan_floats PER_SET(host_scan_floats)
#define host_add_limbs PER_SET(host_add_limbs)
#define host_add_values PER_SET(host_add_values)

void host_copy(backend *host, const sluice_array *from, int64_t from_first, const sluice_array *to,
               int64_t to_first, int64_t count);
sluice_status host_scan_integers(backend *host, const scan_job *job, result *r);
sluice_status host_scan_floats(backend *host, const scan_job *job, result *r);
int64_t host_add_limbs(backend *host, const int64_t *limbs, limb_format format,
                       const sluice_array *bins);
sluice_host_adder host_add_values;
