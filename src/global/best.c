// The best item, and the best k, of all ranks. Ties go to the lowest rank, and so the lowest index.
#include "core/keys.h"
#include "global/collective.h"
#include "host/host.h"

static sluice_status find_best(sluice_context *context, sluice_group group, const char *name,
                               sluice_array in, unsigned ranking, winner wins, sluice_best *best) {
  COLLECTIVE co;
  TRY(begin_collective(&co, context, group, name));
  LEARN_COUNTS(&co, &in);
  __typeof__(&sluice_argmax) find = wins == HIGHEST_WINS ? sluice_argmax : sluice_argmin;
  sluice_best own = {0};
  sluice_status status = PLAN(&co, find(context, in, ranking, best));
  TRY(match_calls(&co, status, in.count, (terms){.common = {in.type, ranking, in.base}}));

  status = find(context, in, ranking, &own);
  uint64_t bits = 0;
  bool has_one = own.value.type && convert_number(own.value, in.type, &bits);
  uint64_t key = rank_of(make_key_ranking(in.type, ranking, wins), bits, (int)in.item_size);
  int64_t mine = (int64_t)((has_one ? key : 0) ^ top_bit(8)), highest = mine;
  TRY(agree(&co, status, &highest, 1));
  int holder;
  int64_t before;
  TRY(hear_first(&co, has_one && mine == highest, &own, sizeof own, &holder));
  TRY(count_items_before(&co, holder, &before));
  *best = (sluice_best){own.index + before, own.value};
  return SLUICE_OK;
}

sluice_status sluice_global_argmax(sluice_context *context, sluice_group group, sluice_array in,
                                   unsigned ranking, sluice_best *best) {
  return find_best(context, group, __func__, in, ranking, HIGHEST_WINS, best);
}

sluice_status sluice_global_argmin(sluice_context *context, sluice_group group, sluice_array in,
                                   unsigned ranking, sluice_best *best) {
  return find_best(context, group, __func__, in, ranking, LOWEST_WINS, best);
}

// ---- The best k ----

// A word each, so that a sum over the ranks gathers them.
typedef struct {
  int64_t bits, index;
} candidate;

typedef struct {
  candidate *own, *chosen; // this rank's, best first, and the winners of all
  int64_t *order;
  int64_t count; // of `own`
} shortlist;

static sluice_array field_of(int64_t *first, int64_t count, sluice_type type) {
  return sluice_rows(sluice_numbers(first, count, type, SLUICE_HOST), 1, sizeof(candidate));
}

static sluice_status make_shortlist(collective *co, int64_t k, shortlist *list) {
  list->own = reserve(co->c.context->host, FRONT_SCRATCH,
                      k * (int64_t)(2 * sizeof(candidate) + sizeof *list->order) + 1);
  if (!list->own) return fail_no_memory(co->c.context, co->c.context->host);
  list->chosen = memset(list->own, 0, 2 * (size_t)k * sizeof(candidate));
  list->chosen += k;
  list->order = (int64_t *)(list->chosen + k);
  return SLUICE_OK;
}

// Finds the k-th key a byte at a time, from counts alone, and cuts the rank's list to its winners.
// Lowers *k to the number of candidates.
static sluice_status keep_winners(collective *co, shortlist *list, key_ranking order, int size,
                                  int64_t *k) {
  enum { DIGITS = 256 };
  int64_t sure = 0, tied = list->count, wanted = *k; // those that win, and then those that may
  for (int shift = 8 * size - 8; shift >= 0; shift -= 8) {
    int64_t own[DIGITS] = {0}, all[DIGITS];
    for (const candidate *c = list->own + sure; c < list->own + sure + tied; c++)
      own[rank_of(order, (uint64_t)c->bits, size) >> shift & (DIGITS - 1)]++;
    TRY(combine(co, SLUICE_SUM_OF_ALL, memcpy(all, own, sizeof own), DIGITS));
    int digit = DIGITS - 1;
    for (; digit > 0 && all[digit] < wanted; digit--) wanted -= all[digit], sure += own[digit];
    tied = own[digit];
    if (all[digit] > wanted) continue;
    *k -= wanted - all[digit];
    list->count = sure + tied;
    return SLUICE_OK;
  }
  int64_t earlier = tied;
  TRY(combine(co, SLUICE_SUM_OF_EARLIER, &earlier, 1));
  list->count = sure + min64(tied, max64(0, wanted - earlier));
  return SLUICE_OK;
}

static sluice_status gather_winners(collective *co, shortlist *list, int64_t k) {
  int64_t before[] = {list->count, co->items};
  TRY(combine(co, SLUICE_SUM_OF_EARLIER, before, COUNT_OF(before)));
  for (int64_t i = 0; i < list->count; i++)
    list->chosen[before[0] + i] = (candidate){list->own[i].bits, list->own[i].index + before[1]};
  return combine(co, SLUICE_SUM_OF_ALL, &list->chosen->bits, 2 * k);
}

static sluice_status find_best_k(sluice_context *context, sluice_group group, const char *name,
                                 top_k_job job, int64_t k, unsigned ranking, winner wins,
                                 int64_t *found) {
  COLLECTIVE co;
  TRY(begin_collective(&co, context, group, name));
  LEARN_COUNTS(&co, &job.in, &job.values, &job.indices);
  __typeof__(&sluice_top_k) find = wins == HIGHEST_WINS ? sluice_top_k : sluice_bottom_k;
  sluice_type type = job.in.type;
  sluice_status own = PLAN(&co, find(context, job.in, k, ranking, job.values, job.indices, NULL));
  TRY(match_calls(&co, own, job.in.count, (terms){.common = {type, ranking, k}}));

  int64_t total;
  TRY(count_items_before(&co, group.size, &total));
  k = min64(k, total);
  shortlist list = {0};
  own = check_holds_position(&co, "indices", job.indices, total - 1);
  if (own == SLUICE_OK) own = make_shortlist(&co, k, &list);
  if (own == SLUICE_OK)
    own = find(context, job.in, k, ranking, field_of(&list.own->bits, k, type),
               field_of(&list.own->index, k, SLUICE_I64), &list.count);
  sluice_backend ran_on = context->ran_on;
  TRY(agree(&co, own, NULL, 0));
  TRY(keep_winners(&co, &list, make_key_ranking(type, ranking, wins), (int)job.in.item_size, &k));
  TRY(gather_winners(&co, &list, k));

  // Equal winners are in order of index, so ranking them once more leaves ties right.
  int64_t room = is_wanted(&job.indices) ? min64(k, job.indices.count) : k;
  own = find(context, field_of(&list.chosen->bits, k, type), k, ranking, job.values,
             sluice_host(list.order, room), NULL);
  if (is_wanted(&job.values)) room = min64(room, job.values.count);
  if (is_wanted(&job.indices) && (own == SLUICE_OK || own == SLUICE_TOO_SMALL)) {
    for (int64_t i = 0; i < room; i++)
      list.own[i].index = list.chosen[list.order[i]].index + job.indices.base;
    own = sluice_copy(context, field_of(&list.own->index, room, job.indices.type), job.indices);
    if (own == SLUICE_OK) own = check_room(&co.c, room, k);
  }
  context->ran_on = ran_on;
  sluice_status status = agree(&co, own, NULL, 0);
  if (status == SLUICE_TOO_SMALL) context->last.error.needed = k;
  if (found && (status == SLUICE_OK || status == SLUICE_TOO_SMALL)) *found = k;
  return status;
}

sluice_status sluice_global_top_k(sluice_context *context, sluice_group group, sluice_array in,
                                  int64_t k, unsigned ranking, sluice_array values,
                                  sluice_array indices, int64_t *found) {
  top_k_job job = {.in = in, .values = values, .indices = indices};
  return find_best_k(context, group, __func__, job, k, ranking, HIGHEST_WINS, found);
}

sluice_status sluice_global_bottom_k(sluice_context *context, sluice_group group, sluice_array in,
                                     int64_t k, unsigned ranking, sluice_array values,
                                     sluice_array indices, int64_t *found) {
  top_k_job job = {.in = in, .values = values, .indices = indices};
  return find_best_k(context, group, __func__, job, k, ranking, LOWEST_WINS, found);
}
