// Reducing runs: their offsets are found as by run lengths, and make segments. `in` and `out`
// follow the key columns among the operands.
#include "calls/columns.h"
#include "calls/segments.h"

typedef struct {
  sluice_reduction reduction;
  unsigned ranking;
} run_options;

static int columns_of(const call *c) { return c->operand_count / 2 - 1; }
static int in_of(const call *c) { return c->operand_count - 2; }
static int out_of(const call *c) { return c->operand_count - 1; }

static sluice_status plan_runs(call *c) {
  const run_options *options = c->options;
  TRY(check_columns(c, columns_of(c)));
  TRY(check_same_count(c, in_of(c), 0));
  TRY(check_reduction(c, in_of(c), out_of(c), options->reduction, options->ranking));
  share_room(c, array_at(c, 0).count);
  return SLUICE_OK;
}

static sluice_status reduce_between(backend *b, const call *c, sluice_array offsets, result *r) {
  const run_options *options = c->options;
  segments_job job = reduction_job(array_at(c, in_of(c)), array_at(c, out_of(c)),
                                   options->reduction, options->ranking);
  job.offsets = offsets, job.out.count = offsets.count - 1;
  job.empty = is_float(job.out.type) ? canonical_nan(job.out.item_size)
                                     : ((uint64_t)job.out.base - 1) & all_bits(job.out.item_size);
  return b->ops->segments(b, &job, r);
}

static sluice_status submit_runs(backend *b, const void *work, result *r) {
  const call *c = work;
  int columns = columns_of(c);
  sluice_array others[SLUICE_MAX_COLUMNS];
  for (int i = 1; i < columns; i++) others[i - 1] = array_at(c, i);
  run_lengths_job job = {array_at(c, 0), c->room, array_at(c, columns), .others = others,
                         columns - 1};
  if (job.in.count == 0) return SLUICE_OK;
  column_set gathered = moved_columns(c, columns) & ~(column_set)1;
  bool reduces = array_at(c, out_of(c)).count > 0;
  if (!gathered && !reduces) return b->ops->run_lengths(b, &job, r);

  job.offsets = index_type(job.in.count);
  job.offsets.count = c->room + 1;
  job.offsets.data = b->ops->spare(b, job.offsets.count * job.offsets.item_size);
  if (!job.offsets.data) return SLUICE_NO_MEMORY;
  TRY(b->ops->run_lengths(b, &job, r));

  sluice_array starts = job.offsets;
  starts.count = r->pending ? c->room : min64(r->count, c->room), starts.pending = r->pending;
  permute_columns(b, c, columns, gathered, (gather_job){.indices = starts}, NULL, r);
  starts.count++, starts.pending += starts.pending != 0; // with the end of the last
  return reduces ? reduce_between(b, c, starts, r) : SLUICE_OK;
}

static sluice_status finish_runs(call *c) {
  if (c->result.status != SLUICE_OVERFLOW) return finish_outputs(c);
  sluice_array out = array_at(c, out_of(c));
  return fail_on_sum(c, "run", c->result.position + out.base, out.type);
}

sluice_status sluice_reduce_runs(sluice_context *context, int columns, const sluice_array *keys,
                                 sluice_array in, sluice_reduction reduction, unsigned ranking,
                                 const sluice_array *run_keys, sluice_array out, int64_t *runs) {
  static const procedure reducing = {plan_runs, submit_runs, .finish = finish_runs};
  static const sluice_array unwanted[SLUICE_MAX_COLUMNS];
  run_options options = {reduction, ranking};
  operand operands[MOST_OPERANDS];
  call c = {context, __func__, &reducing, operands, OPTIONS(options), ANSWER(runs, runs)};
  list_columns(&c, columns, keys, run_keys ? run_keys : unwanted,
               &(operand)OPERAND("run_keys", {0}, NUMBERS, WRITTEN | OPTIONAL));
  for (operand *key = operands; key < operands + c.operand_count / 2; key++)
    key->name = "keys", key->kind = NUMBERS, key->use |= LEADS;
  operands[c.operand_count++] =
      (operand)OPERAND("in", in, NUMBERS, is_wanted(&out) ? READ : READ | OPTIONAL);
  operands[c.operand_count++] =
      (operand)OPERAND("out", out, kind_of_results(reduction), WRITTEN | OPTIONAL);
  return make_call(&c);
}
