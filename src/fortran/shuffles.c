// The calls of sluice.f90 that move items between ranks.
#include "bridge.h"

// `kept` has to hold all that the outputs have room for, since the items have moved by the time
// that it is known.
static void want_kept(call *c, const column_list *list, argument kept, sluice_share *share) {
  int64_t room = -1;
  for (const sluice_array *out = list->out; out < list->out + list->count; out++)
    if (is_wanted(out)) room = room < 0 ? out->count : min64(room, out->count);
  want_integer(c, "kept", kept, COUNT, room);
  want_share(c, share);
}

ENTRY(void, global_migrate, argument columns, argument destinations, const sluice_group *group,
      argument kept, sluice_share *share, CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_global_migrate", context, group);
  UNWRAP(&c, destinations);
  sluice_array ranks = array_of(&c, "destinations", destinations, READ);
  column_list list;
  list_columns(&c, &list, columns, COMPACTS, NAMED(destinations));
  want_kept(&c, &list, kept, share);
  if (meet(&c))
    run(&c, sluice_global_migrate(c.context, *group, ranks, list.count, list.in, list.out,
                                  &c.results->list));
  finish(&c, stat, errmsg);
}

ENTRY(void, global_sort, argument columns, const sluice_group *group, argument keys,
      argument descending, argument wanted, argument kept, sluice_share *share,
      CONTEXT_STAT_ERRMSG) {
  call c;
  begin_work(&c, "sluice_global_sort", context, group);
  int key_count = is_present(keys) ? get_int(&c, "keys", keys) : 1;
  int64_t count = is_present(wanted) ? get_integer(&c, "wanted", wanted) : SLUICE_EVEN_SHARE;
  sluice_direction directions[SLUICE_MAX_COLUMNS] = {0};
  get_directions(&c, descending, key_count, directions);
  column_list list;
  list_columns(&c, &list, columns, COMPACTS, (named){0});
  want_kept(&c, &list, kept, share);
  if (meet(&c))
    run(&c, sluice_global_sort(c.context, *group, key_count, list.count, list.in, directions, count,
                               list.out, &c.results->list));
  finish(&c, stat, errmsg);
}
