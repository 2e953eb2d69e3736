// The operations of one instruction set, as common/backend.h describes them.
#pragma once

#include "common/backend.h"
#include "host/vector.h"

#define host_copy PER_SET(host_copy)
#define host_select PER_SET(host_select)
#define host_mark PER_SET(host_mark)
#define host_scan_integers PER_SET(host_scan_integers)
#define host_scan_floats PER_SET(host_scan_floats)
#define host_argmax PER_SET(host_argmax)
#define host_repeat PER_SET(host_repeat)

void host_copy(backend *host, const sluice_array *from, int64_t from_first, const sluice_array *to,
               int64_t to_first, int64_t count);
sluice_status host_select(backend *host, const select_job *job, int64_t *kept);
sluice_status host_mark(backend *host, const mark_job *job, int64_t *kept);
sluice_status host_scan_integers(backend *host, const scan_job *job, scan_result *result);
sluice_status host_scan_floats(backend *host, const scan_job *job, scan_result *result);
sluice_status host_argmax(backend *host, const argmax_job *job, argmax_result *result);
sluice_status host_repeat(backend *host, const repeat_job *job, int64_t *total);
