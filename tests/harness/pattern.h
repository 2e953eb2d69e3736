// Writing and checking arrays of unsigned integers that are too large for operands.
#pragma once

#include "harness.h"

// Item i is first + i % period * step.
typedef struct {
  int64_t first, step, period;
} pattern;

static inline pattern ramp(int64_t first, int64_t step) {
  return (pattern){first, step, INT64_MAX};
}
static inline pattern constant(int64_t value) { return ramp(value, 0); }

static inline sluice_array part(sluice_array array, int64_t first, int64_t count) {
  return sluice_numbers((char *)array.data + first * array.item_size,
                        min64(count, array.count - first), array.type, array.place);
}

void write_pattern(sluice_array array, pattern p); // a constant, or one of a short period
void expect_pattern(sluice_array array, pattern p);
