// Run lengths.
#include "runtime/call.h"

enum { IN, VALUES, COUNTS, OFFSETS };

static sluice_status plan_runs(call *c) {
  int64_t count = array_at(c, IN).count;
  sluice_array *offsets = &c->operands[OFFSETS].array;
  c->operands[COUNTS].array.base = 0;
  TRY(check_same_type(c, VALUES, IN));
  TRY(check_holds_index(c, COUNTS, count));
  TRY(check_holds_index(c, OFFSETS, count));
  bool has_end = offsets->count > 0; // the offset that closes the last run
  offsets->count -= has_end;
  share_room(c, count);
  offsets->count += has_end;
  c->ends_on_host = is_wanted(offsets) && !has_end;
  return check_room_in_place(c);
}

static sluice_status submit_runs(backend *b, const void *work, result *r) {
  const call *c = work;
  run_lengths_job job = {array_at(c, IN), c->room, array_at(c, VALUES), array_at(c, COUNTS),
                         .offsets = array_at(c, OFFSETS)};
  if (job.offsets.count == 0) job.offsets = SLUICE_NONE;
  if (job.in.count > 0) return b->ops->run_lengths(b, &job, r);
  return job.offsets.count
             ? b->ops->fill(b, &(fill_job){job.offsets, (uint64_t)job.offsets.base}, r)
             : SLUICE_OK;
}

static sluice_status finish_runs(call *c) {
  int64_t runs = c->result.count;
  deliver(c, VALUES, runs);
  deliver(c, COUNTS, runs);
  deliver(c, OFFSETS, runs + 1);
  give_count(c, runs);
  operand offsets = c->operands[OFFSETS];
  offsets.array = offsets.given; // before it was cut to the room of the others
  if (offsets.array.pending) TRY(resolve_first(c, &offsets));
  if (is_wanted(&offsets.array)) TRY(check_room(c, offsets.array.count, runs + 1));
  return check_room(c, c->room, runs);
}

sluice_status sluice_run_lengths(sluice_context *context, sluice_array in, sluice_array values,
                                 sluice_array counts, sluice_array offsets, int64_t *runs) {
  static const procedure encoding = {plan_runs, submit_runs, .finish = finish_runs};
  operand operands[] = {[IN] = OPERAND("in", in, NUMBERS, READ | LEADS),
                        [VALUES] =
                            IN_PLACE_OPERAND("values", values, NUMBERS, WRITTEN | OPTIONAL, IN),
                        [COUNTS] = OPERAND("counts", counts, INDICES, WRITTEN | OPTIONAL),
                        [OFFSETS] = OPERAND("offsets", offsets, INDICES, WRITTEN | OPTIONAL)};
  return make_call(&(call){CALL(context, __func__, &encoding, operands), ANSWER(runs, runs)});
}
