// The sums that do not depend on the order of their items: sum and scatter-add.
#include "call.h"

sluice_status sluice_sum(sluice_context *context, sluice_array in, sluice_number *total) {
  operand operands[] = {OPERAND("in", &in, NUMBERS, READ)};
  LOGGED_CALL c = CALL(context, __func__, operands);
  TRY(check_operands(&c));
  if (!total) return fail(context, SLUICE_BAD_ARGUMENT, "`total` is null; pass its address");
  TRY(place_operands(&c));

  sum_result sum = {0};
  if (in.count > 0 && c.backend->ops->sum(c.backend, &in, &sum) != SLUICE_OK)
    return fail_no_memory(&c);
  sluice_type type = is_float(in.type) ? in.type : total_type(in.type);
  if (is_integer(type) && sum.high != (uint64_t)(integer_from_bits(type, sum.low) >> 64))
    return fail(context, SLUICE_OVERFLOW,
                "the sum does not fit %s; add the items in parts, or as floats", type_name(type));
  *total = number_from_bits(type, sum.low);
  return SLUICE_OK;
}

sluice_status sluice_scatter_add(sluice_context *context, sluice_array values, sluice_array indices,
                                 sluice_summation summation, sluice_array bins) {
  scatter_add_job job = {values, indices, bins, .any_order = summation == SLUICE_ANY_ORDER};
  enum { VALUES, INDICES_IN, BINS };
  operand operands[] = {[VALUES] = OPERAND("values", &job.values, NUMBERS, READ | OPTIONAL),
                        [INDICES_IN] = OPERAND("indices", &job.indices, INDICES, READ),
                        [BINS] = OPERAND("bins", &job.bins, NUMBERS, READ | WRITTEN)};
  LOGGED_CALL c = CALL(context, __func__, operands);
  TRY(check_operands(&c));
  TRY(check_choice(&c, "summation", summation, SLUICE_ANY_ORDER));
  TRY(check_same_count(&c, &operands[VALUES], &operands[INDICES_IN]));
  TRY(check_sum_type(&c, &operands[BINS], &operands[VALUES]));
  TRY(place_operands(&c));
  if (indices.count == 0) return SLUICE_OK;

  int64_t bin = 0;
  sluice_status status =
      bins.count ? c.backend->ops->scatter_add(c.backend, &job, &bin) : SLUICE_BAD_ELEMENT;
  if (status == SLUICE_OVERFLOW) return fail_on_sum(&c, "bin", bin + indices.base, bins.type);
  if (status != SLUICE_OK) return fail_on_index(&c, status, &operands[INDICES_IN], bins.count);
  deliver_all(&c, bins.count);
  return SLUICE_OK;
}
