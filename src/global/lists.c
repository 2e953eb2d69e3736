// Global select and repeat: each rank makes its own list, and learns where that lies in the whole.
#include "global/meeting.h"

static bool has_list(sluice_status status) {
  return status == SLUICE_OK || status == SLUICE_TOO_SMALL;
}

static int64_t room_in(const sluice_array *output) {
  return is_wanted(output) ? output->count : INT64_MAX;
}

// Shares the outcome, and makes the `positions` that were written global.
static sluice_status join_lists(meeting *m, sluice_status own, int128 first, int64_t count,
                                int64_t room, const operand *positions, sluice_share *share) {
  int64_t total = (int64_t)(first + count);
  sluice_status status = agree(m, at_global_position(m, own), &total, 1);
  if (!has_list(status)) return status;
  if (share) *share = (sluice_share){count, (int64_t)first, total};
  if (status == SLUICE_TOO_SMALL) m->c.context->error.needed = count;

  sluice_array *written = positions->array;
  written->count = min64(min64(written->count, room), count);
  if (written->count > 0 && m->items.first > 0) {
    locate_again(m->c.context, written);
    backend *owner = backend_at(m->c.context, written);
    owner->ops->shift(owner, written, m->items.first);
  }
  return status;
}

sluice_status sluice_global_select(sluice_context *context, sluice_group group, sluice_array in,
                                   sluice_test test, sluice_array values, sluice_array indices,
                                   sluice_share *share) {
  MEETING m;
  TRY(call_meeting(&m, context, group, __func__));
  sluice_status own = REHEARSE(&m, sluice_select(context, in, test, values, indices, NULL));
  // Counting first grows the scratch, so that no rank runs out after another has lost its input.
  if (own == SLUICE_OK && values.data == in.data)
    own = sluice_select(context, in, test, SLUICE_NONE, SLUICE_NONE, NULL);
  operand positions = OPERAND("indices", &indices, INDICES, WRITTEN);
  TRY(open_meeting(&m, own, in.count, (terms){{in.type}}, &positions));

  int64_t kept = 0;
  own = sluice_select(context, in, test, values, indices, &kept);
  int128 first = kept;
  TRY(add_up(&m, SLUICE_SUM_OF_EARLIER, &first));
  return join_lists(&m, own, first, kept, room_in(&values), &positions, share);
}

sluice_status sluice_global_repeat(sluice_context *context, sluice_group group, sluice_array in,
                                   sluice_array counts, sluice_array values, sluice_array sources,
                                   sluice_array ranks, sluice_share *share) {
  MEETING m;
  TRY(call_meeting(&m, context, group, __func__));
  sluice_status own =
      REHEARSE(&m, sluice_repeat(context, in, counts, values, sources, ranks, NULL));
  operand positions = OPERAND("sources", &sources, INDICES, WRITTEN);
  TRY(open_meeting(&m, own, counts.count, (terms){{0}}, &positions));

  int64_t total = 0;
  own = sluice_repeat(context, in, counts, values, sources, ranks, &total);
  int128 first = total;
  TRY(add_up(&m, SLUICE_SUM_OF_EARLIER, &first));
  if (has_list(own) && first + total > INT64_MAX) {
    locate_again(context, &counts);
    own = fail_on_count(&m.c, &counts, first);
  }
  return join_lists(&m, own, first, total, min64(room_in(&values), room_in(&ranks)), &positions,
                    share);
}
