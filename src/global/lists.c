// Global select and repeat: each rank makes its own list, and learns where that lies in the whole.
#include "global/collective.h"

#include <inttypes.h>

typedef struct {
  const char *name;
  sluice_array positions; // the output that names items of the input
  int64_t first_item;     // of this rank's input
  int64_t count, room;
  int128 first;
} list;

static bool has_list(sluice_status status) {
  return status == SLUICE_OK || status == SLUICE_TOO_SMALL;
}

static int64_t room_in(const sluice_array *output) {
  return is_wanted(output) ? output->count : INT64_MAX;
}

static sluice_status check_positions(collective *co, const list *l) {
  return check_holds_position(co, l->name, l->positions,
                              co->items ? l->first_item + co->items - 1 : -1);
}

static sluice_status place_list(collective *co, list *l) {
  l->first = l->count;
  return add_up(co, SLUICE_SUM_OF_EARLIER, &l->first);
}

// Shares the outcome, and makes the positions that were written global.
static sluice_status join_lists(collective *co, sluice_status own, const list *l,
                                sluice_share *share) {
  int64_t total = (int64_t)(l->first + l->count);
  sluice_status status = agree_on_items(co, own, &total, 1);
  if (!has_list(status)) return status;
  if (share) *share = (sluice_share){l->count, (int64_t)l->first, total};
  if (status == SLUICE_TOO_SMALL) co->c.context->last.error.needed = l->count;

  shift_job job = {l->positions, l->first_item};
  job.indices.count = min64(job.indices.count, min64(l->room, l->count));
  if (job.indices.count > 0 && job.amount > 0) {
    sluice_context *context = co->c.context;
    locate_again(context, &job.indices);
    TRY(run_shift(context, backend_at(context, &job.indices), &job, &(result){0}));
  }
  return status;
}

// Counts what would be kept. The plan has got the scratch, so after this the rank cannot fail.
static sluice_status try_select(collective *co, sluice_array in, sluice_test test,
                                sluice_array values, sluice_array indices, int64_t room) {
  int64_t kept = 0;
  values.count = indices.count = 0;
  sluice_status own = sluice_select(co->c.context, in, test, values, indices, &kept);
  if (!has_list(own)) return own;
  if (kept <= room) return SLUICE_OK;
  co->c.context->last.error.needed = 0;
  return fail(co->c.context, SLUICE_BAD_ARGUMENT,
              "running out of room would lose the items of a rank that works in place; give each "
              "output room for %" PRId64,
              kept);
}

sluice_status sluice_global_select(sluice_context *context, sluice_group group, sluice_array in,
                                   sluice_test test, sluice_array values, sluice_array indices,
                                   sluice_share *share) {
  COLLECTIVE co;
  TRY(begin_collective(&co, context, group, __func__));
  LEARN_COUNTS(&co, &in, &values, &indices);
  sluice_status own = PLAN(&co, sluice_select(context, in, test, values, indices, NULL));
  TRY(match_calls(&co, own, in.count,
                  (terms){{in.type}, .in_place = in.count > 0 && values.data == in.data}));
  list l = {"indices", indices, .room = min64(room_in(&values), room_in(&indices))};
  TRY(find_first_item(&co, &l.first_item));
  own = check_positions(&co, &l);
  if (co.any_in_place) {
    if (own == SLUICE_OK) own = try_select(&co, in, test, values, indices, l.room);
    TRY(agree(&co, own, NULL, 0));
  }
  if (own == SLUICE_OK) own = sluice_select(context, in, test, values, indices, &l.count);
  TRY(place_list(&co, &l));
  return join_lists(&co, own, &l, share);
}

sluice_status sluice_global_repeat(sluice_context *context, sluice_group group, sluice_array in,
                                   sluice_array counts, sluice_array values, sluice_array sources,
                                   sluice_array ranks, sluice_share *share) {
  COLLECTIVE co;
  TRY(begin_collective(&co, context, group, __func__));
  LEARN_COUNTS(&co, &in, &counts, &values, &sources, &ranks);
  sluice_status own = PLAN(&co, sluice_repeat(context, in, counts, values, sources, ranks, NULL));
  TRY(match_calls(&co, own, counts.count, (terms){.in_place = false}));
  list l = {"sources", sources, .room = min64(room_in(&values), room_in(&ranks))};
  TRY(find_first_item(&co, &l.first_item));
  own = check_positions(&co, &l);
  if (own == SLUICE_OK) own = sluice_repeat(context, in, counts, values, sources, ranks, &l.count);
  TRY(place_list(&co, &l));
  // With the earlier ranks' counts, the first bad one may be another.
  if (own == SLUICE_BAD_ELEMENT || own == SLUICE_OVERFLOW ||
      (has_list(own) && l.first + l.count > INT64_MAX)) {
    locate_again(context, &counts);
    own = fail_on_count(&co.c, &counts, l.first);
  }
  return join_lists(&co, own, &l, share);
}
