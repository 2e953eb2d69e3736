// The sample sort's first split of a whole array. One team would keep the GPU waiting, so all read
// the sample, and each finds the places of a few of its items by counting.
#include "device/blocks/sample_sort.h"

enum {
  MOST_SAMPLES = DIGIT_VALUES * OVERSAMPLING,
  WARP_SAMPLES = 2,
  TEAM_SAMPLES = WARP_SAMPLES * TEAM_WARPS
};

typedef struct {
  uint64_t ranks[MOST_SAMPLES];
} split_shared;

INLINE void read_sample(level_arguments a, split_shared *shared, split s, int size) {
  a.from.keys.size = (uint8_t)size;
  for (uint32_t first = (uint32_t)this_thread(); first < round_up(s.samples, TEAM_THREADS);
       first += LOADS_IN_FLIGHT * TEAM_THREADS) {
    uint64_t keys[LOADS_IN_FLIGHT];
    UNROLL()
    for (uint32_t i = 0; i < LOADS_IN_FLIGHT; i++)
      keys[i] = load_bits(
          address_of(a.from.keys, sample_position(s, (uint32_t)lower_key(first + i * TEAM_THREADS,
                                                                         s.samples - 1, 4))),
          size);
    UNROLL()
    for (uint32_t i = 0, sample = first; i < LOADS_IN_FLIGHT; i++, sample += TEAM_THREADS)
      shared->ranks[sample] =
          line_rank(a.order, keys[i], size) | (sample < s.samples ? 0 : all_bits(size));
  }
}

// Unrolled, and with no test at the end, since the highest rank pads the sample.
#define EACH_SAMPLE(other, samples)                                                                \
  for (uint32_t start = (uint32_t)this_lane(); start < (samples); start += TEAM_THREADS)           \
  UNROLL() for (uint32_t(other) = start, row = 0; row < TEAM_WARPS; row++, (other) += WARP)

// To the next rank up among the other samples. Those below wrap around to be far away.
INLINE uint64_t gap_above(const split_shared *shared, split s, uint32_t sample, int size) {
  uint64_t own = shared->ranks[sample], gap = all_bits(size);
  EACH_SAMPLE(other, s.samples)
  gap = lower_key(gap, (shared->ranks[other] - own) | -(uint64_t)(other == sample), size);
  return lowest_in_warp(gap, size);
}

// In order, the samples are shared evenly among the buckets, and the first of each is a splitter.
INLINE void place_samples(level_arguments a, const split_shared *shared, split s, uint32_t first,
                          int size) {
  uint64_t own[WARP_SAMPLES];
  uint32_t before[WARP_SAMPLES] = {0};
  for (uint32_t i = 0; i < WARP_SAMPLES; i++) own[i] = shared->ranks[first + i];
  EACH_SAMPLE(other, s.samples) {
    for (uint32_t i = 0; i < WARP_SAMPLES; i++)
      before[i] += (uint32_t)pair_below(shared->ranks[other], other, own[i], first + i, size);
  }
  int each = last_bit(s.samples) - last_bit(s.buckets); // as a power of two
  UNROLL(1)
  for (uint32_t sample = first; sample < first + WARP_SAMPLES; sample++) {
    uint32_t place = sum_in_warp(sample == first ? before[0] : before[1]);
    if (place >> each << each != place) continue;
    uint64_t gap = gap_above(shared, s, sample, size);
    if (this_lane() == 0) write_bucket(a, s, place >> each, sample, shared->ranks[sample], gap);
  }
}

// By one warp.
INLINE int count_varying_digits(const split_shared *shared, split s) {
  uint64_t varying = 0;
  for (uint32_t i = (uint32_t)this_lane(); i < s.samples; i += WARP)
    varying |= shared->ranks[i] ^ shared->ranks[0];
  int digits = 0;
  for (int digit = 0; digit < MOST_DIGITS; digit++)
    digits += ballot(varying >> digit * DIGIT_BITS & (DIGIT_VALUES - 1)) != 0;
  return digits;
}

INLINE void split_array(sluice_team *team, level_arguments a, split_shared *shared, int size) {
  split s = plan_split(a, 0, (uint32_t)a.count, MOST_SAMPLES);
  read_sample(a, shared, s, size);
  uint32_t thread = (uint32_t)(this_team() * TEAM_THREADS + this_thread());
  for (uint32_t tile = thread; tile < s.tiles; tile += (uint32_t)grid_teams() * TEAM_THREADS)
    tiles_of(a.tables)[tile] = task_for(a, s, tile);
  if (thread <= MOST_LEVELS)
    *counts_at(a.tables, (int)thread) =
        thread ? (level_counts){0} : (level_counts){.tiles = s.tiles, .buckets = s.buckets};
  sluice_team_barrier();
  for (uint32_t first = (uint32_t)warp_in_grid() * WARP_SAMPLES; first < s.samples;
       first += (uint32_t)grid_teams() * TEAM_SAMPLES)
    place_samples(a, shared, s, first, size);
  if (warp_in_grid() == 0 && a.count >= STALLING_SORT_ITEMS &&
      count_varying_digits(shared, s) <= FEW_DIGITS)
    end_early(a.call, STALLED);
}
KERNEL(split_4, split_array, 4, level_arguments, split_shared, STREAMING_TEAMS_PER_SM)
KERNEL(split_8, split_array, 8, level_arguments, split_shared, STREAMING_TEAMS_PER_SM)

void split_whole(gpu *g, const level_arguments *a, int64_t count) {
  split s = plan_split(*a, 0, (uint32_t)count, MOST_SAMPLES);
  (a->from.keys.size == 8 ? split_8 : split_4)(g, teams_for(g, s.samples / TEAM_SAMPLES, 1), a);
}
