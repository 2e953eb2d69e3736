// Select, mark and compact.
#include "call.h"
#include "keys.h"

#include <inttypes.h>

static sluice_status check_test(call *c, sluice_test test) {
  if ((unsigned)test.compare <= SLUICE_GT && is_number(test.threshold.type)) return SLUICE_OK;
  return fail(c->context, SLUICE_BAD_ARGUMENT,
              "the test has a bad comparison or threshold; make it with sluice_if");
}

// The operands of select, and of compact.
enum { IN, VALUES, INDICES_OUT, FLAGS };

static sluice_status place_selection(call *c, int64_t *room) {
  int64_t count = c->operands[IN].array->count;
  TRY(check_same_type(c, &c->operands[VALUES], &c->operands[IN]));
  TRY(check_holds_index(c, &c->operands[INDICES_OUT], count - 1));
  *room = share_room(c, count);
  if (c->in_place && *room < count)
    return fail(
        c->context, SLUICE_BAD_ARGUMENT,
        "in place, running out of room would lose items; give each output room for %" PRId64,
        count);
  return place_operands(c);
}

static sluice_status run_selection(call *c, select_job *job, int64_t room, int64_t *kept) {
  int64_t count = 0;
  job->in_place = c->in_place;
  if (job->tested.count > 0 && c->backend->ops->select(c->backend, job, &count) != SLUICE_OK)
    return fail_no_memory(c);
  deliver_all(c, count);
  if (kept) *kept = count;
  return check_room(c, room, count);
}

sluice_status sluice_select(sluice_context *context, sluice_array in, sluice_test test,
                            sluice_array values, sluice_array indices, int64_t *kept) {
  select_job job = {.items = in, .values = values, .indices = indices};
  operand operands[] = {
      [IN] = OPERAND("in", &job.items, NUMBERS, READ),
      [VALUES] = OPERAND("values", &job.values, NUMBERS, WRITTEN | OPTIONAL | IN_PLACE),
      [INDICES_OUT] = OPERAND("indices", &job.indices, INDICES, WRITTEN | OPTIONAL)};
  call c = CALL(context, __func__, operands);
  int64_t room;
  TRY(check_operands(&c));
  TRY(check_test(&c, test));
  TRY(place_selection(&c, &room));
  job.tested = job.items;
  job.test = make_key_test(in.type, test);
  return run_selection(&c, &job, room, kept);
}

sluice_status sluice_compact(sluice_context *context, sluice_array in, sluice_array flags,
                             sluice_array values, sluice_array indices, int64_t *kept) {

  select_job job = {
      .tested = flags, .items = in, .test = not_zero(), .values = values, .indices = indices};
  operand operands[] = {
      [IN] = OPERAND("in", &job.items, ANY_ITEMS, READ),
      [VALUES] = OPERAND("values", &job.values, ANY_ITEMS, WRITTEN | OPTIONAL | IN_PLACE),
      [INDICES_OUT] = OPERAND("indices", &job.indices, INDICES, WRITTEN | OPTIONAL),
      [FLAGS] = OPERAND("flags", &job.tested, INTEGERS, READ)};
  call c = CALL(context, __func__, operands);
  int64_t room;
  TRY(check_operands(&c));
  TRY(check_same_count(&c, &operands[FLAGS], &operands[IN]));
  TRY(place_selection(&c, &room));
  return run_selection(&c, &job, room, kept);
}

sluice_status sluice_mark(sluice_context *context, sluice_array in, sluice_test test,
                          sluice_array flags, int64_t *kept) {
  operand operands[] = {OPERAND("in", &in, NUMBERS, READ),
                        OPERAND("flags", &flags, INTEGERS, WRITTEN | OPTIONAL)};
  call c = CALL(context, __func__, operands);
  TRY(check_operands(&c));
  TRY(check_test(&c, test));
  int64_t room = share_room(&c, in.count), count = 0;
  TRY(place_operands(&c));

  const backend_ops *ops = c.backend->ops;
  mark_job mark = {.tested = in, .test = make_key_test(in.type, test), .flags = flags};
  mark.tested.count = flags.count;
  if (flags.count > 0 && ops->mark(c.backend, &mark, &count) != SLUICE_OK)
    return fail_no_memory(&c);
  deliver_all(&c, room);
  if (flags.count < in.count) { // items without a flag still count
    select_job tally = {.tested = in, .items = in, .test = mark.test};
    if (ops->select(c.backend, &tally, &count) != SLUICE_OK) return fail_no_memory(&c);
  }
  if (kept) *kept = count;
  return check_room(&c, room, in.count);
}
