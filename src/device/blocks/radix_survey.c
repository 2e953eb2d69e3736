// One read of the keys finds where each value of each digit starts in that digit's pass.
#include "device/blocks/radix.h"

typedef struct {
  launch_header call;
  view keys;
  line_ranking order;
  int64_t count;
  uint64_t highest, flip;
  int low_bit, digits, width;
  bool skips_none, in_place;
  uint64_t (*totals)[DIGIT_VALUES], *dropped;
  radix_schedule *schedule;
  const bool *is_done;
} survey_arguments;

typedef struct {
  strip strips[TEAM_WARPS];
  uint32_t counts[MOST_DIGITS][DIGIT_VALUES];
} survey_shared;

_Static_assert((int)DIGIT_VALUES == TEAM_THREADS, "a thread looks after each value of a digit");

INLINE void count_digits(survey_arguments a, survey_shared *shared, uint64_t rank, int size) {
  rank ^= a.flip;
  UNROLL()
  for (int digit = 0; digit < size; digit++) {
    uint32_t value = bits_from(rank, a.low_bit + digit * a.width, size) & ((1u << a.width) - 1);
    if (digit < a.digits) ATOMIC_ADD(&shared->counts[digit][value], 1);
  }
}

INLINE void count_strips(survey_arguments a, survey_shared *shared, int64_t begin, int64_t end,
                         bool skips_none, int size) {
  int capacity = items_per_strip(size), per_vector = (int)sizeof(vector) / size;
  char *items = shared->strips[this_warp()].bytes;
  uint64_t highest = 0;
  uint32_t dropped = 0;
  for (strip_walk w = walk_from(begin, capacity); read_next_strip(&w, items, a.keys, end);) {
    for (int k = this_lane() * per_vector; k < w.count; k += WARP * per_vector) {
      vector v = *(const vector *)(items + k * size);
      UNROLL()
      for (int i = 0; i < per_vector; i++) {
        if (k + i >= w.count) continue;
        uint64_t rank = line_rank(a.order, vector_item(v, i, size), size);
        if (skips_none && rank == all_bits(size))
          dropped++;
        else
          highest = higher_key(highest, rank, size);
        count_digits(a, shared, rank, size);
      }
    }
  }
  if (highest > a.highest) stop(a.call, SLUICE_BAD_ELEMENT);
  if (!skips_none) return;
  uint64_t in_warp = sum_in_warp(dropped);
  if (this_lane() == 0 && in_warp) ATOMIC_ADD((uint64_t *)in_global(a.dropped), in_warp);
}

INLINE void survey_keys(sluice_team *team, survey_arguments a, survey_shared *shared, int size) {
  if (is_set(a.is_done)) return;
  a.keys.size = (uint8_t)size;
  int value = team->thread;
  uint64_t(*totals)[DIGIT_VALUES] = in_global(a.totals);
  int64_t stretch = (int64_t)grid_teams() << 31; // over which a team's counts cannot wrap
  for (int64_t begin = 0; begin < a.count; begin += stretch) {
    for (int digit = 0; digit < size; digit++) shared->counts[digit][value] = 0;
    sluice_team_barrier();
    int64_t end = min64(begin + stretch, a.count);
    if (a.skips_none)
      count_strips(a, shared, begin, end, true, size);
    else
      count_strips(a, shared, begin, end, false, size);
    sluice_team_barrier();
    for (int digit = 0; digit < a.digits; digit++)
      if (shared->counts[digit][value])
        ATOMIC_ADD(&totals[digit][value], shared->counts[digit][value]);
  }
}

INLINE void write_schedule(sluice_team *team, survey_arguments a, survey_shared *shared, int size) {
  uint64_t(*totals)[DIGIT_VALUES] = in_global(a.totals), counts[MOST_DIGITS];
  radix_schedule *schedule = in_global(a.schedule);
  int value = team->thread;
  if (is_set(a.is_done)) {
    schedule->needed = 0;
    return;
  }
  UNROLL()
  for (int digit = 0; digit < size; digit++) counts[digit] = ATOMIC_TAKE(&totals[digit][value]);
  uint32_t needed = 0;
  bool is_diverse = false;
  UNROLL()
  for (int digit = 0; digit < size; digit++) {
    // The same scan counts the values that occur, in bits that no count of keys reaches.
    int64_t total, occurs = (int64_t)(counts[digit] > 0) << LINK_BITS;
    int64_t before = sluice_team_scan(team, (int64_t)counts[digit] + occurs, &total);
    schedule->starts[digit][value] = before & (int64_t)all_bits(LINK_BITS / 8);
    needed |= (uint32_t)(total >> LINK_BITS > 1) << digit;
    is_diverse |= total >> LINK_BITS > 2 * WARP;
  }
  if (value > 0) return;
  if (!needed) needed = 1; // the last pass also delivers
  if (a.in_place && count_bits(needed) == 1) needed |= needed == 1 ? 2 : 1;
  schedule->needed = needed, schedule->is_diverse = is_diverse;
  schedule->dropped = a.skips_none ? (int64_t)ATOMIC_TAKE((uint64_t *)in_global(a.dropped)) : 0;
}
KERNEL_THEN_FOR_EACH_SIZE(survey_kernels, survey_keys, write_schedule, survey_arguments,
                          survey_shared, STREAMING_TEAMS_PER_SM)

const radix_schedule *radix_survey(gpu *g, const radix_plan *plan) {
  int size = (int)plan->keys.item_size;
  survey_arguments a = {.keys = view_of(plan->keys),
                        .order = line_ranking_of(plan->order, size),
                        .count = count_of(&plan->keys),
                        .highest = plan->highest,
                        .flip = plan->descending ? UINT64_MAX : 0,
                        .low_bit = plan->low_bit,
                        .digits = digit_count(plan),
                        .width = digit_width(plan),
                        .totals = take(g, ZEROS, MOST_DIGITS * sizeof *a.totals),
                        .dropped = take(g, ZEROS, sizeof *a.dropped),
                        .is_done = plan->is_done,
                        .in_place = plan->in_place,
                        .skips_none = plan->keys.skips_none,
                        .schedule = take(g, SCRATCH, sizeof *a.schedule)};
  survey_kernels(size)(
      g, teams_for(g, ceil_div(plan->keys.count * size, TILE_BYTES), STREAMING_TEAMS_PER_SM), &a);
  return a.schedule;
}
