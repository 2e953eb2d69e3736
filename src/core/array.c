// The constructors of arrays, numbers and tests. The calls that take them do the checking.
#include "core/array.h"
#include "core/number.h"

sluice_array sluice_numbers(const void *data, int64_t count, sluice_type type, sluice_place place) {
  bool is_bool = type == SLUICE_BOOL;
  if (is_bool) type = SLUICE_U8;
  sluice_array array = sluice_records(data, count, size_of_type(type), place);
  array.type = type;
  array.is_bool = is_bool;
  return array;
}

sluice_array sluice_records(const void *data, int64_t count, int64_t item_size,
                            sluice_place place) {
  return (sluice_array){.data = (void *)data,
                        .count = count,
                        .item_size = item_size,
                        .type = SLUICE_RECORD,
                        .place = place};
}

sluice_array sluice_rows(sluice_array array, int64_t width, int64_t pitch) {
  array.width = width;
  array.pitch = pitch;
  return array;
}

sluice_array sluice_skipping_none(sluice_array indices) {
  indices.skips_none = true;
  return indices;
}

sluice_array sluice_every(int64_t length) {
  return (sluice_array){.width = length, .is_every = true};
}

sluice_number sluice_i64(int64_t value) { return number_from_bits(SLUICE_I64, (uint64_t)value); }
sluice_number sluice_u64(uint64_t value) { return number_from_bits(SLUICE_U64, value); }
sluice_number sluice_f32(float value) { return number_from_bits(SLUICE_F32, bits_of_float(value)); }
sluice_number sluice_f64(double value) { return (sluice_number){.type = SLUICE_F64, .f = value}; }

sluice_test sluice_test_of(sluice_compare compare, bool by_abs, sluice_number threshold) {
  return (sluice_test){.compare = compare, .by_abs = by_abs, .threshold = threshold};
}
