// Gather, of one array or many. The indices follow the columns among the operands.
#include "calls/columns.h"

static int columns_of(const call *c) { return c->operand_count / 2; }

static sluice_status plan_gather(call *c) {
  TRY(check_columns(c, columns_of(c)));
  sluice_array *indices = &c->operands[c->operand_count - 1].array;
  need_room(c, indices->count);
  c->ends_on_host = array_at(c, 0).count == 0;
  return SLUICE_OK;
}

static sluice_status submit_gather(backend *b, const void *work, result *r) {
  const call *c = work;
  gather_job job = {.indices = array_at(c, c->operand_count - 1)};
  job.indices.count = c->room;
  if (c->room > 0 && array_at(c, 0).count == 0) return SLUICE_BAD_ELEMENT;
  column_walk walk;
  begin_columns(&walk, c, columns_of(c), ALL_COLUMNS, &job.indices);
  while (walk.done < columns_of(c) && c->room > 0) {
    job.joined = next_columns(&walk, &job.in, &job.out);
    TRY(b->ops->gather(b, &job, r));
  }
  return SLUICE_OK;
}

static sluice_status finish_gather(call *c) {
  if (c->result.status != SLUICE_OK)
    TRY(fail_on_index(c, c->operand_count - 1, array_at(c, 0).count));
  return finish_outputs(c);
}

static const procedure gathering = {plan_gather, submit_gather, .finish = finish_gather};

#define INDICES_OPERAND OPERAND("indices", indices, INTEGERS, READ | POSITIONS | LEADS | SKIPS)

// The outputs of skipped indices have to come back from a GPU as they were.
#define OUT_OPERAND(array)                                                                         \
  OPERAND("out", array, ANY_ITEMS, indices.skips_none ? READ | WRITTEN : WRITTEN)

sluice_status sluice_gather(sluice_context *context, sluice_array in, sluice_array indices,
                            sluice_array out) {
  operand operands[] = {OPERAND("in", in, ANY_ITEMS, READ), OUT_OPERAND(out), INDICES_OPERAND};
  return make_call(&(call){CALL(context, __func__, &gathering, operands)});
}

sluice_status sluice_gather_columns(sluice_context *context, int columns, const sluice_array *in,
                                    sluice_array indices, const sluice_array *out) {
  operand operands[MOST_OPERANDS];
  call c = {context, __func__, &gathering, .operands = operands};
  list_columns(&c, columns, in, out, &(operand)OUT_OPERAND({0}));
  operands[c.operand_count++] = (operand)INDICES_OPERAND;
  return make_call(&c);
}
