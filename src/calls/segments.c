// Segments, and their reductions.
#include "calls/segments.h"
#include "core/keys.h"

#include <inttypes.h>

segmentation segments_of(const call *c, int in, int offsets) {
  sluice_array given = array_at(c, offsets);
  if (is_wanted(&given)) return (segmentation){max64(given.count - 1, 0), .offsets = given};
  int64_t length = given.is_every ? given.width : c->operands[in].given.width;
  return (segmentation){length ? ceil_div(array_at(c, in).count, length) : 0, .length = length};
}

sluice_status check_segments(call *c, int in, int offsets) {
  segmentation s = segments_of(c, in, offsets);
  if (array_at(c, in).count == 0 || s.offsets.count > 0 || s.length > 0) return SLUICE_OK;
  return REFUSE(c, "there are no `offsets`; pass one more than there are segments, or %s",
                WORDS(c)->by_rows);
}

sluice_status check_segments_to_order(call *c, int in, int offsets) {
  if (max64(array_at(c, in).count, segments_of(c, in, offsets).count) <= MOST_ORDERED)
    return check_segments(c, in, offsets);
  return REFUSE(c, "there are more than %d items or segments; work in smaller pieces",
                MOST_ORDERED);
}

typedef struct {
  int128 least, most;
} offset_bounds;

static bool is_next_offset(void *state, int128 *offset) { // NOLINT(readability-non-const-parameter)
  offset_bounds *bounds = state;
  bool good = *offset >= bounds->least && *offset <= bounds->most;
  bounds->least = *offset;
  return good;
}

sluice_status fail_on_offset(call *c, const sluice_array *offsets, int64_t items) {
  int base = offsets->base;
  offset_bounds bounds = {base, base + items};
  int64_t bad = walk_integers(c->context, offsets, is_next_offset, &bounds);
  if (bad == offsets->count) return SLUICE_OK;
  c->context->last.error.position = bad + base;
  return fail(c->context, SLUICE_BAD_ELEMENT,
              "offset %" PRId64
              " steps down or is out of range; make them rise from %d to at most %" PRId64,
              bad + base, base, base + items);
}

sluice_status report_offsets(call *c, int in, int offsets) {
  sluice_array given = array_at(c, offsets);
  if (given.count == 0 || (c->result.status == SLUICE_OK && !c->ends_on_host)) return SLUICE_OK;
  return fail_on_offset(c, &given, array_at(c, in).count);
}

// ---- Reductions ----

static segment_result result_for(sluice_reduction reduction) {
  if (reduction == SLUICE_SUM) return SEGMENT_SUM;
  return kind_of_results(reduction) == INDICES ? SEGMENT_BEST_INDEX : SEGMENT_BEST_ITEM;
}

sluice_status check_reduction(call *c, int in, int out, sluice_reduction reduction,
                              unsigned ranking) {
  TRY(check_choice(c, "reduction", reduction, SLUICE_ARGMAX));
  TRY(check_ranking(c, ranking));
  segment_result kind = result_for(reduction);
  if (kind == SEGMENT_BEST_ITEM) return check_same_type(c, out, in);
  if (kind == SEGMENT_BEST_INDEX) return check_holds_index(c, out, array_at(c, in).count - 1);
  if (ranking) return REFUSE(c, "a sum ranks nothing; %s", WORDS(c)->no_ranking);
  return is_wanted(&c->operands[out].array) ? check_sum_type(c, out, in) : SLUICE_OK;
}

segments_job reduction_job(sluice_array in, sluice_array out, sluice_reduction reduction,
                           unsigned ranking) {
  segments_job job = {in, .result = result_for(reduction), .out = out};
  bool lowest = reduction == SLUICE_MIN || reduction == SLUICE_ARGMIN;
  if (job.result != SEGMENT_SUM)
    job.ranking = make_key_ranking(in.type, ranking, lowest ? LOWEST_WINS : HIGHEST_WINS);
  return job;
}

enum { IN, OFFSETS, OUT };

typedef struct {
  sluice_reduction reduction;
  unsigned ranking;
  sluice_number empty;
  uint64_t empty_bits;
} segment_options;

static sluice_status plan_segments(call *c) {
  segment_options *options = c->options;
  TRY(check_reduction(c, IN, OUT, options->reduction, options->ranking));
  TRY(check_segments(c, IN, OFFSETS));
  TRY(check_number(c, "empty", options->empty, OUT, &options->empty_bits));
  need_room(c, segments_of(c, IN, OFFSETS).count);
  c->ends_on_host = c->room == 0;
  return SLUICE_OK;
}

static segments_job job_of(const call *c) {
  const segment_options *options = c->options;
  segmentation segments = segments_of(c, IN, OFFSETS);
  segments_job job =
      reduction_job(array_at(c, IN), array_at(c, OUT), options->reduction, options->ranking);
  job.offsets = segments.offsets, job.length = segments.length, job.empty = options->empty_bits;
  job.offsets.count = min64(job.offsets.count, c->room + 1);
  return job;
}

static sluice_status submit_segments(backend *b, const void *work, result *r) {
  segments_job job = job_of(work);
  return job.out.count ? b->ops->segments(b, &job, r) : SLUICE_OK;
}

// A bad offset comes before an overflow, whichever the back end met first.
static sluice_status finish_segments(call *c) {
  segments_job job = job_of(c);
  if (job.offsets.count > 0 && (c->result.status != SLUICE_OK || c->room == 0))
    TRY(fail_on_offset(c, &job.offsets, job.in.count));
  if (c->result.status == SLUICE_OVERFLOW)
    return fail_on_sum(c, "segment", c->result.position + array_at(c, OFFSETS).base, job.out.type);
  return finish_outputs(c);
}

sluice_status sluice_reduce_segments(sluice_context *context, sluice_array in, sluice_array offsets,
                                     sluice_reduction reduction, unsigned ranking,
                                     sluice_number empty, sluice_array out) {
  static const procedure reducing = {plan_segments, submit_segments, .finish = finish_segments};
  segment_options options = {reduction, ranking, .empty = empty};
  operand operands[] = {[IN] = OPERAND("in", in, NUMBERS, READ),
                        [OFFSETS] = OFFSETS_OPERAND(LEADS | BOUNDS),
                        [OUT] = OPERAND("out", out, kind_of_results(reduction), WRITTEN)};
  return make_call(&(call){CALL(context, __func__, &reducing, operands), OPTIONS(options)});
}
