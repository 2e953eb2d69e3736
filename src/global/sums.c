// Global sum and scatter-add. Each rank leaves its sums exact, in limbs with room for all ranks'.
// Those are added as integers, in whatever order the network likes, and only then rounded.
#include "global/sums.h"
#include "calls/sum.h"
#include "host/host.h"

// The limbs for sums of the collective's items. With specials, one more counts those.
static limb_format format_for_all(const collective *co, bit_range range) {
  int width = SHARED_LIMB_BITS - bit_length((uint64_t)co->group.size);
  if (range.top <= range.bottom) return (limb_format){0, width, 1};
  int bits = range.top - range.bottom + bit_length((uint64_t)co->most_items) +
             bit_length((uint64_t)co->group.size - 1);
  return (limb_format){range.bottom, width, 1 + (int)ceil_div(max64(0, bits - 62), width)};
}

// The sums of all ranks, in host memory.
typedef struct {
  int64_t *limbs;
  limb_format format;
  int stride;
} exact_sums;

// An infinity or NaN decides its bin, whatever else was added.
static void apply_specials(exact_sums sums, const sluice_array *bins) {
  int size = (int)bins->item_size;
  for (int64_t i = 0; i < bins->count; i++) {
    int64_t *limbs = sums.limbs + i * sums.stride;
    uint32_t saw = specials_counted(limbs[sums.format.count]);
    if (!saw) continue;
    uint64_t old = load_bits(item_address(bins, i), size);
    if (!is_finite(old, size)) saw |= special_of(old, size);
    store_bits(item_address(bins, i), size, special_sum(saw, size));
    memset(limbs, 0, (size_t)sums.stride * sizeof *limbs);
  }
}

// Returns the first integer bin that wraps, or -1.
static int64_t add_to_host_bins(collective *co, exact_sums sums, const sluice_array *bins) {
  if (sums.stride > sums.format.count) apply_specials(sums, bins);
  sums.format.count = sums.stride;
  backend *host = co->c.context->host;
  return host->ops->add_limbs(host, sums.limbs, sums.format, bins);
}

// ---- Steps on a rank's own items, whose results stay as the back end gives them ----

enum { ITEMS, LIMBS };

typedef struct {
  limb_format format;
  result *result;
} step_options;

static sluice_status plan_step(call *c) {
  need_room(c, array_at(c, LIMBS).count);
  return SLUICE_OK;
}

static sluice_status finish_step(call *c) {
  *((step_options *)c->options)->result = c->result;
  return finish_outputs(c);
}

static sluice_status submit_sum(backend *b, const void *work, result *r) {
  const call *c = work;
  return b->ops->sum(b,
                     &(sum_job){array_at(c, ITEMS), array_at(c, LIMBS),
                                .format = ((step_options *)c->options)->format},
                     r);
}

static sluice_status submit_range(backend *b, const void *work, result *r) {
  return b->ops->range(b, &(range_job){array_at(work, ITEMS)}, r);
}

// With no items, the result stays as it is.
static sluice_status take_step(collective *co, submitter *submit, sluice_array items,
                               exact_sums sum, result *r) {
  if (items.count == 0) return SLUICE_OK;
  procedure step = {plan_step, submit, .finish = finish_step};
  step_options options = {sum.format, r};
  operand operands[] = {
      [ITEMS] = OPERAND("in", items, NUMBERS, READ),
      [LIMBS] = OPERAND("limbs", sum.limbs ? sluice_host(sum.limbs, sum.stride) : SLUICE_NONE,
                        NUMBERS, READ | WRITTEN | OPTIONAL)};
  return make_call(&(call){CALL(co->c.context, co->c.name, &step, operands), OPTIONS(options)});
}

// ---- Sum ----

sluice_status sum_own_integers(collective *co, sluice_array in, int128 *sum) {
  result r = {0};
  TRY(take_step(co, submit_sum, in, (exact_sums){0}, &r));
  *sum = integer_of(&r);
  return SLUICE_OK;
}

static sluice_status sum_floats(collective *co, sluice_array in, sluice_number *total) {
  enum { MOST_LIMBS = (1074 + 1024 + 96) / (SHARED_LIMB_BITS - 31) + 1 };
  int size = (int)in.item_size;
  limb_format format =
      format_for_all(co, (bit_range){least_exponent(size), exponent_limit(size), true});
  exact_sums sum = {(int64_t[MOST_LIMBS]){0}, format, format.count + 1};
  TRY(agree(co, take_step(co, submit_sum, in, sum, &(result){0}), NULL, 0));
  TRY(combine(co, SLUICE_SUM_OF_ALL, sum.limbs, sum.stride));
  uint64_t bits = 0;
  sluice_array bin = sluice_numbers(&bits, 1, in.type, SLUICE_HOST);
  add_to_host_bins(co, sum, &bin);
  *total = number_from_bits(in.type, bits);
  return SLUICE_OK;
}

sluice_status sluice_global_sum(sluice_context *context, sluice_group group, sluice_array in,
                                sluice_number *total) {
  COLLECTIVE co;
  TRY(begin_collective(&co, context, group, __func__));
  LEARN_COUNTS(&co, &in);
  sluice_status own = PLAN(&co, sluice_sum(context, in, total));
  TRY(match_calls(&co, own, in.count, (terms){.common = {in.type}}));
  if (is_float(in.type)) return sum_floats(&co, in, total);
  int128 sum = 0;
  TRY(agree(&co, sum_own_integers(&co, in, &sum), NULL, 0));
  TRY(add_up(&co, SLUICE_SUM_OF_ALL, &sum));
  return total_of_integers(&co.c, sum, in.type, total);
}

// ---- Scatter-add ----

static sluice_status find_own_range(collective *co, sluice_array values, bit_range *range) {
  *range = (bit_range){0, is_wanted(&values) ? 8 * (int)values.item_size : 1, false};
  if (!is_float(values.type)) return SLUICE_OK;
  result r = {.range = only_zeros()};
  sluice_status status = take_step(co, submit_range, values, (exact_sums){0}, &r);
  *range = r.range;
  return status;
}

static sluice_status agree_on_limbs(collective *co, sluice_array values, exact_sums *sums) {
  bit_range range;
  sluice_status own = find_own_range(co, values, &range);
  int64_t highest[] = {-range.bottom, range.top, range.has_specials};
  TRY(agree(co, own, highest, COUNT_OF(highest)));
  range = (bit_range){(int)-highest[0], (int)highest[1], highest[2]};
  sums->format = format_for_all(co, range);
  sums->stride = sums->format.count + range.has_specials;
  return SLUICE_OK;
}

// Leaves room after the limbs for a copy of the bins.
static sluice_status scatter_own(collective *co, scatter_add_job job, exact_sums *sums) {
  int64_t cell_bytes = sums->stride * (int64_t)sizeof *sums->limbs, count = job.bins.count, bytes;
  if (!__builtin_mul_overflow(count + 1, cell_bytes + job.bins.item_size, &bytes))
    sums->limbs = reserve(co->c.context->host, FRONT_SCRATCH, bytes);
  if (!sums->limbs) {
    fail_no_memory(co->c.context, co->c.context->host);
    return SLUICE_NO_MEMORY;
  }
  memset(sums->limbs, 0, (size_t)(count * cell_bytes));
  job.bins = sluice_records(sums->limbs, count, cell_bytes, SLUICE_HOST);
  job.format = sums->format;
  return scatter_add(co->c.context, co->c.name, job, SLUICE_REPRODUCIBLE);
}

sluice_status sluice_global_scatter_add(sluice_context *context, sluice_group group,
                                        sluice_array values, sluice_array indices,
                                        sluice_array bins) {
  COLLECTIVE co;
  TRY(begin_collective(&co, context, group, __func__));
  LEARN_COUNTS(&co, &values, &indices, &bins);
  sluice_status own =
      PLAN(&co, sluice_scatter_add(context, values, indices, SLUICE_REPRODUCIBLE, bins));
  TRY(match_calls(&co, own, indices.count,
                  (terms){.common = {values.type, bins.type, bins.count}}));
  exact_sums sums = {0};
  TRY(agree_on_limbs(&co, values, &sums));
  own = scatter_own(&co, (scatter_add_job){.values = values, .indices = indices, .bins = bins},
                    &sums);
  TRY(agree_on_items(&co, own, NULL, 0));
  TRY(combine(&co, SLUICE_SUM_OF_ALL, sums.limbs, bins.count * sums.stride));

  // Ranks may start from different bins, and none changes its own until all know that they fit.
  sluice_array results =
      sluice_numbers(sums.limbs + bins.count * sums.stride, bins.count, bins.type, SLUICE_HOST);
  locate_again(context, &bins);
  transfer(context, bins, results, 0, bins.count);
  int64_t wrapped = add_to_host_bins(&co, sums, &results);
  if (wrapped >= 0) own = fail_on_sum(&co.c, "bin", wrapped + indices.base, bins.type);
  if (is_integer(bins.type)) TRY(agree(&co, own, NULL, 0));
  transfer(context, results, bins, 0, bins.count);
  return bins.place == SLUICE_DEVICE ? check_gpu(context, context->gpu) : SLUICE_OK;
}
