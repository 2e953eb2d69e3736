// The shared counter: threads that find a hit append it to one list, without an atomic each.
#include "support.h"

#include <sluice/team.h>

enum { ITEMS = 10000019, PART = 1 << 15, AT_ONCE = 8 };

static bool is_hit(int item) { return item < ITEMS && uniform(item, 0) < 0.25f; }

// Lists the hits in no fixed order, as many as fit, and returns how many there are.
static int64_t list_hits(int *list, int64_t capacity) {
  int64_t length = 0;
#pragma omp target teams distribute thread_limit(256) device(device) is_device_ptr(list) map(length)
  for (int part = 0; part < ITEMS; part += PART) {
    sluice_team_scratch scratch;
#pragma omp parallel
    {
      sluice_team team = sluice_team_join(&scratch);
      // All threads take the same number of turns, even those that run out of items.
      for (int start = 0; start < PART; start += AT_ONCE * team.threads) {
        int first = start + team.thread;
        unsigned hits = 0;
        for (int i = 0, at = first; i < AT_ONCE; i++, at += team.threads)
          hits |= (unsigned)(at < PART && is_hit(part + at)) << i;
        sluice_slots slots = sluice_team_append(&team, __builtin_popcount(hits), &length, capacity);
        for (int64_t slot = slots.first; slot < slots.end; slot++, hits &= hits - 1)
          list[slot] = part + first + __builtin_ctz(hits) * team.threads;
      }
    }
  }
  return length;
}

static void verify(const int *list, int64_t length) {
  int *listed = fetch(sluice_device(list, length)), *times = host_memory(ITEMS * sizeof *times);
  for (int64_t i = 0; i < length; i++) times[listed[i]]++;
  for (int item = 0; item < ITEMS; item++)
    if (times[item] != is_hit(item)) fail("item %d is listed %d times", item, times[item]);
  free(times);
  free(listed);
}

int main(void) {
  open_sluice();
  // A list that proves too short is not overrun, and tells the length that it needed.
  enum { GUESS = 1000 };
  int *list = ON_DEVICE(int, GUESS);
  int64_t length = list_hits(list, GUESS);
  if (length > GUESS) {
    list = ON_DEVICE(int, length);
    length = list_hits(list, length);
  }
  verify(list, length);
  printf("Hits       %" PRId64 " of %d\n", length, ITEMS);
  close_sluice();
}
