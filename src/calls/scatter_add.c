// Scatter-add.
#include "calls/sum.h"

enum { VALUES, INDICES_IN, BINS };

typedef struct {
  sluice_summation summation;
  limb_format format;
} scatter_options;

static sluice_status plan_scatter_add(call *c) {
  const scatter_options *options = c->options;
  TRY(check_choice(c, "summation", options->summation, SLUICE_ANY_ORDER));
  TRY(check_same_count(c, VALUES, INDICES_IN));
  if (!options->format.count) TRY(check_sum_type(c, BINS, VALUES));
  c->ends_on_host = array_at(c, BINS).count == 0;
  return SLUICE_OK;
}

static sluice_status submit_scatter_add(backend *b, const void *work, result *r) {
  const call *c = work;
  const scatter_options *options = c->options;
  scatter_add_job job = {array_at(c, VALUES), array_at(c, INDICES_IN), array_at(c, BINS),
                         options->summation == SLUICE_ANY_ORDER, options->format};
  if (job.indices.count == 0) return SLUICE_OK;
  return job.bins.count ? b->ops->scatter_add(b, &job, r) : SLUICE_BAD_ELEMENT;
}

static sluice_status finish_scatter_add(call *c) {
  sluice_array bins = array_at(c, BINS), indices = array_at(c, INDICES_IN);
  if (c->result.status == SLUICE_OVERFLOW)
    return fail_on_sum(c, "bin", c->result.position + indices.base, bins.type);
  if (c->result.status != SLUICE_OK) return fail_on_index(c, INDICES_IN, bins.count);
  deliver(c, BINS, indices.count ? bins.count : 0);
  return SLUICE_OK;
}

sluice_status scatter_add(sluice_context *context, const char *name, scatter_add_job job,
                          sluice_summation summation) {
  static const procedure adding = {plan_scatter_add, submit_scatter_add,
                                   .finish = finish_scatter_add};
  scatter_options options = {summation, job.format};
  operand operands[] = {
      [VALUES] = OPERAND("values", job.values, NUMBERS, READ | OPTIONAL),
      [INDICES_IN] = OPERAND("indices", job.indices, INTEGERS, READ | POSITIONS | SKIPS),
      [BINS] = OPERAND("bins", job.bins, job.format.count ? ANY_ITEMS : NUMBERS, READ | WRITTEN)};
  return make_call(&(call){CALL(context, name, &adding, operands), OPTIONS(options)});
}

sluice_status sluice_scatter_add(sluice_context *context, sluice_array values, sluice_array indices,
                                 sluice_summation summation, sluice_array bins) {
  scatter_add_job job = {.values = values, .indices = indices, .bins = bins};
  return scatter_add(context, __func__, job, summation);
}
