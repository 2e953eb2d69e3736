// The calls that give each item of a segment a result: scans, segment ids and iota.
#include "calls/segments.h"
#include "core/overlap.h"

enum { ITEMS, OFFSETS, OUT }; // where `out` is the only array of items, it comes first

// What lies outside the segments has to come back from a GPU as it was.
#define OUT_USE (is_wanted(&offsets) ? READ | WRITTEN : WRITTEN)

// Offsets that get no job are checked on the host.
static sluice_status plan_items(call *c) {
  TRY(check_segments(c, ITEMS, OFFSETS));
  need_room(c, array_at(c, ITEMS).count);
  c->ends_on_host = c->needed == 0;
  return SLUICE_OK;
}

static bool has_job(const call *c) { return c->room > 0 && c->room == c->needed; }

// A bad offset comes before an overflow, whichever the back end met first.
static sluice_status finish_items(call *c) {
  TRY(report_offsets(c, ITEMS, OFFSETS));
  if (c->result.status == SLUICE_OVERFLOW)
    return fail_on_sum(c, "item", c->result.position + array_at(c, ITEMS).base,
                       array_at(c, OUT).type);
  TRY(check_room(c, c->room, c->needed));
  return finish_outputs(c);
}

// ---- Scans ----

static sluice_scan_kind kind_of(const call *c) { return *(const sluice_scan_kind *)c->options; }

static sluice_status plan_scan(call *c) {
  if ((unsigned)kind_of(c) > SLUICE_INCLUSIVE)
    return REFUSE(c, "`kind` is %d; use SLUICE_EXCLUSIVE or SLUICE_INCLUSIVE", (int)kind_of(c));
  TRY(check_sum_type(c, OUT, ITEMS));
  TRY(plan_items(c));
  return check_room_in_place(c);
}

// An exclusive scan loses each segment's last item, so one in place could not be undone.
static sluice_status submit_scan(backend *b, const void *work, result *r) {
  const call *c = work;
  if (!has_job(c)) return SLUICE_OK;
  scan_segments_job job = {array_at(c, ITEMS), segments_of(c, ITEMS, OFFSETS), kind_of(c),
                           array_at(c, OUT), .only_checks = true};
  if (is_in_place(&job.in, &job.out)) TRY(b->ops->scan_segments(b, &job, r));
  job.only_checks = false;
  return b->ops->scan_segments(b, &job, r);
}

sluice_status sluice_scan_segments(sluice_context *context, sluice_array in, sluice_array offsets,
                                   sluice_scan_kind kind, sluice_array out) {
  static const procedure scanning = {plan_scan, submit_scan, .finish = finish_items};
  operand operands[] = {[ITEMS] = OPERAND("in", in, INTEGERS, READ | LEADS),
                        [OFFSETS] = OFFSETS_OPERAND(0),
                        [OUT] = IN_PLACE_OPERAND("out", out, INTEGERS, OUT_USE, ITEMS)};
  return make_call(&(call){CALL(context, __func__, &scanning, operands), OPTIONS(kind)});
}

// ---- Segment ids ----

static sluice_status plan_ids(call *c) {
  TRY(check_holds_index(c, ITEMS, segments_of(c, ITEMS, OFFSETS).count - 1));
  return plan_items(c);
}

static sluice_status submit_ids(backend *b, const void *work, result *r) {
  const call *c = work;
  segment_ids_job job = {segments_of(c, ITEMS, OFFSETS), array_at(c, ITEMS)};
  return has_job(c) ? b->ops->segment_ids(b, &job, r) : SLUICE_OK;
}

static sluice_status number_items(sluice_context *context, const char *name, sluice_array offsets,
                                  sluice_array out) {
  static const procedure numbering = {plan_ids, submit_ids, .finish = finish_items};
  operand operands[] = {
      [ITEMS] = OPERAND("out", out, INDICES, OUT_USE | LEADS), [OFFSETS] = OFFSETS_OPERAND(0)};
  return make_call(&(call){CALL(context, name, &numbering, operands)});
}

sluice_status sluice_segment_ids(sluice_context *context, sluice_array offsets, sluice_array out) {
  return number_items(context, __func__, offsets, out);
}

sluice_status sluice_iota(sluice_context *context, sluice_array out) {
  return number_items(context, __func__, sluice_every(1), out);
}
