// Scatter, which keeps one of the values that share an index.
#include "core/keys.h"
#include "runtime/call.h"

enum { VALUES, INDICES_IN, OUT };

static sluice_collision collision_of(const call *c) {
  return *(const sluice_collision *)c->options;
}

static sluice_status plan_scatter(call *c) {
  TRY(check_choice(c, "collision", collision_of(c), SLUICE_KEEP_MAX));
  TRY(check_same_count(c, VALUES, INDICES_IN));
  c->ends_on_host = array_at(c, OUT).count == 0;
  return check_same_type(c, OUT, VALUES);
}

static sluice_status submit_scatter(backend *b, const void *work, result *r) {
  const call *c = work;
  scatter_job job = {array_at(c, VALUES), array_at(c, INDICES_IN), array_at(c, OUT),
                     .collision = collision_of(c)};
  if (job.collision != SLUICE_KEEP_LAST)
    job.ranking = make_strict_ranking(
        job.out.type, job.collision == SLUICE_KEEP_MIN ? LOWEST_WINS : HIGHEST_WINS);
  if (job.indices.count == 0) return SLUICE_OK;
  return job.out.count ? b->ops->scatter(b, &job, r) : SLUICE_BAD_ELEMENT;
}

static sluice_status finish_scatter(call *c) {
  if (c->result.status != SLUICE_OK) return fail_on_index(c, INDICES_IN, array_at(c, OUT).count);
  deliver(c, OUT, INT64_MAX);
  return SLUICE_OK;
}

sluice_status sluice_scatter(sluice_context *context, sluice_array values, sluice_array indices,
                             sluice_collision collision, sluice_array out) {
  static const procedure scattering = {plan_scatter, submit_scatter, .finish = finish_scatter};
  item_kind kind = collision == SLUICE_KEEP_LAST ? ANY_ITEMS : NUMBERS;
  operand operands[] = {[VALUES] = OPERAND("values", values, kind, READ),
                        [INDICES_IN] =
                            OPERAND("indices", indices, INTEGERS, READ | POSITIONS | SKIPS),
                        [OUT] = OPERAND("out", out, kind, READ | WRITTEN)};
  return make_call(&(call){CALL(context, __func__, &scattering, operands), OPTIONS(collision)});
}
