// The exact sum, and the dot product.
#include "calls/sum.h"

sluice_status total_of_integers(call *c, int128 sum, sluice_type of_items, sluice_number *total) {
  sluice_type type = total_type(of_items);
  if (!fits(sum, type))
    return fail(c->context, SLUICE_OVERFLOW,
                "the sum does not fit %s; add the items in parts, or as %s", WORDS(c)->type(type),
                WORDS(c)->floats);
  *total = number_from_bits(type, (uint64_t)sum);
  return SLUICE_OK;
}

static sluice_status plan_sum(call *c) {
  c->count_bound = array_at(c, 0).count ? INT64_MAX : 0;
  return c->answer.to ? SLUICE_OK : REFUSE(c, "`total` is null; pass its address");
}

static sluice_status submit_sum(backend *b, const void *work, result *r) {
  const call *c = work;
  sum_job job = {.in = array_at(c, 0)};
  if (c->operand_count > 1) job.factors = array_at(c, 1);
  return job.in.count ? b->ops->sum(b, &job, r) : SLUICE_OK;
}

static sluice_status finish_sum(call *c) {
  sluice_type type = array_at(c, 0).type;
  sluice_number total = {0};
  if (is_integer(type))
    TRY(total_of_integers(c, integer_of(&c->result), type, &total));
  else
    total = number_from_bits(type, c->result.low);
  give_number(c, total);
  return SLUICE_OK;
}

sluice_status sluice_sum(sluice_context *context, sluice_array in, sluice_number *total) {
  static const procedure summing = {plan_sum, submit_sum, .finish = finish_sum};
  operand operands[] = {OPERAND("in", in, NUMBERS, READ)};
  const int64_t *count = total && is_integer(in.type) ? &total->i : NULL;
  return make_call(&(call){CALL(context, __func__, &summing, operands), ANSWER(total, count)});
}

static sluice_status plan_dot(call *c) {
  sluice_type type = array_at(c, 0).type;
  if (!is_float(type))
    return REFUSE(c, "`x` has type %s; a dot product takes %s", WORDS(c)->type(type),
                  WORDS(c)->floats);
  TRY(check_same_type(c, 1, 0));
  TRY(check_same_count(c, 1, 0));
  return plan_sum(c);
}

sluice_status sluice_dot(sluice_context *context, sluice_array x, sluice_array y,
                         sluice_number *total) {
  static const procedure multiplying = {plan_dot, submit_sum, .finish = finish_sum};
  operand operands[] = {OPERAND("x", x, NUMBERS, READ), OPERAND("y", y, NUMBERS, READ)};
  return make_call(&(call){CALL(context, __func__, &multiplying, operands), ANSWER(total, NULL)});
}
