// A message past 2 GB, which MPI cannot count in an int. It needs two ranks, and 10 GB for them.
#include "world.h"

enum { WORDS = 64, ITEMS = 9 << 19 };

// All of rank 0's records go to rank 1, which has none. Each has its number in its first and last
// word.
WORLD_TEST(migrate_and_sort_send_more_than_2_gb) {
  if (world.size < 2) skip_because("This needs two ranks.");
  EACH_CASE(sorts, 2) {
    context = open_context((sluice_options){0});
    int64_t count = world.rank == 0 ? ITEMS : 0, room = world.rank == 1 ? ITEMS : 0;
    int64_t *words = sluice_alloc(context, (count + room) * 8 * WORDS);
    int64_t *numbers = temporary(ITEMS * 8);
    assert_non_null(words);
    for (int64_t i = 0; i < count; i++) numbers[i] = i;
    sluice_array ends[2];
    for (int end = 0; end < 2; end++) {
      ends[end] = sluice_rows(sluice_device(words + end * (WORDS - 1), count), 1, 8 * WORDS);
      assert_false(sluice_copy(context, sluice_host(numbers, count), ends[end]));
    }
    sluice_array in[] = {ends[0], sluice_records(words, count, 8 * WORDS, SLUICE_DEVICE)},
                 out[] = {SLUICE_NONE, sluice_records(words, room, 8 * WORDS, SLUICE_DEVICE)};
    sluice_direction down = SLUICE_DESCENDING;
    expect_global(sorts ? sluice_global_sort(context, world, 1, 2, in, &down, room, out, NULL)
                        : sluice_global_migrate(context, world, use(filled(SLUICE_I8, count, 1)), 1,
                                                in + 1, out + 1, NULL),
                  SLUICE_OK, -1, 0);
    for (int end = 0; end < 2; end++) {
      ends[end].count = room;
      assert_false(sluice_copy(context, ends[end], sluice_host(numbers, room)));
      for (int64_t i = 0; i < room; i++) expect_equal(numbers[i], sorts ? ITEMS - 1 - i : i);
    }
    sluice_free(context, words);
  }
}
