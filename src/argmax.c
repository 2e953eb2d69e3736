// Argmax and argmin.
#include "call.h"
#include "keys.h"

static sluice_status find_best(sluice_context *context, const char *name, sluice_array in,
                               unsigned ranking, winner wins, sluice_best *best) {
  argmax_job job = {.in = in};
  operand operands[] = {OPERAND("in", &job.in, NUMBERS, READ)};
  call c = CALL(context, name, operands);
  TRY(check_operands(&c));
  TRY(check_ranking(&c, ranking));
  if (!best) return fail(context, SLUICE_BAD_ARGUMENT, "`best` is null; pass its address");
  TRY(place_operands(&c));

  *best = (sluice_best){.index = in.base - 1};
  if (in.count == 0) return SLUICE_OK;
  job.ranking = make_key_ranking(in.type, ranking, wins);
  argmax_result result;
  if (c.backend->ops->argmax(c.backend, &job, &result) != SLUICE_OK) return fail_no_memory(&c);
  if (rank_of(job.ranking, result.bits, (int)in.item_size) >= job.ranking.floor)
    *best = (sluice_best){result.index + in.base, number_from_bits(in.type, result.bits)};
  return SLUICE_OK;
}

sluice_status sluice_argmax(sluice_context *context, sluice_array in, unsigned ranking,
                            sluice_best *best) {
  return find_best(context, __func__, in, ranking, HIGHEST_WINS, best);
}

sluice_status sluice_argmin(sluice_context *context, sluice_array in, unsigned ranking,
                            sluice_best *best) {
  return find_best(context, __func__, in, ranking, LOWEST_WINS, best);
}
