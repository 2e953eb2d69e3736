// The sample sort's first step with segments, which checks their offsets and cuts them into windows
// of equal work.
#include "device/blocks/sample_sort.h"
#include "device/blocks/short_sort.h"

typedef struct {
  launch_header call;
  int64_t count, length;
  view given;
  window_start *starts;
  level_counts *counts;
  uint32_t segments, windows;
  int64_t window;
  uint64_t reciprocal; // of that
} windows_arguments;

enum { OFFSET_ROWS = 4, WARP_OFFSETS = OFFSET_ROWS * WARP, FEW_WINDOWS = 2 * WARP };

INLINE uint64_t given_offset(windows_arguments a, uint32_t i, int size) {
  if (!a.given.data) return (uint64_t)min64(i * a.length, a.count);
  return extend(load_bits(address_of(a.given, i), size), size, a.given.is_signed) - a.given.base;
}

// The window in which a segment begins.
INLINE uint32_t window_of(windows_arguments a, uint32_t segment, uint64_t offset) {
  return (uint32_t)quotient((int64_t)offset + SEGMENT_PADDING * (int64_t)segment, a.window,
                            a.reciprocal);
}

// A segment starts the windows after that of the one before it, up to its own. Each lane has one,
// and the warp helps with those that start many.
INLINE void start_windows(windows_arguments a, uint32_t segment, uint64_t earlier, uint64_t offset,
                          bool is_repeated) {
  if (ballot(offset > (uint64_t)a.count || offset < earlier)) {
    stop(a.call, SLUICE_BAD_ELEMENT);
    return;
  }
  offsets_after(a.starts, a.windows)[segment] = (uint32_t)offset;
  uint32_t first = segment ? window_of(a, segment - 1, earlier) + 1 : 0,
           last = segment < a.segments ? window_of(a, segment, offset) : a.windows;
  vector start = {segment, (uint32_t)offset, (uint32_t)earlier};
  bool has_many = !is_repeated && first + FEW_WINDOWS <= last;
  UNROLL(1)
  for (uint32_t window = first; window <= last && !has_many && !is_repeated; window++)
    *(vector *)in_global(a.starts + window) = start;
  for (uint32_t lanes = ballot(has_many); lanes; lanes &= lanes - 1) {
    int lane = __builtin_ctz(lanes);
    vector its = {0};
    for (int i = 0; i < 3; i++) its[i] = (uint32_t)shuffle(start[i], lane, 4);
    uint32_t end = (uint32_t)shuffle(last, lane, 4);
    UNROLL(1)
    for (uint32_t window = (uint32_t)shuffle(first, lane, 4) + (uint32_t)this_lane(); window <= end;
         window += WARP)
      *(vector *)in_global(a.starts + window) = its;
  }
}

// Lanes past the last offset repeat it.
INLINE void take_offsets(windows_arguments a, int size) {
  for (int64_t first = warp_in_grid() * WARP_OFFSETS; first <= a.segments;
       first += grid_warps() * WARP_OFFSETS) {
    uint32_t segments[OFFSET_ROWS];
    uint64_t earlier[OFFSET_ROWS], offsets[OFFSET_ROWS];
    UNROLL()
    for (int r = 0; r < OFFSET_ROWS; r++) {
      uint32_t i = segments[r] =
          (uint32_t)lower_key((uint32_t)first + (uint32_t)(r * WARP + this_lane()), a.segments, 4);
      earlier[r] = given_offset(a, i - (i > 0), size), offsets[r] = given_offset(a, i, size);
    }
    UNROLL()
    for (int r = 0; r < OFFSET_ROWS; r++)
      if (first + r * WARP <= a.segments)
        start_windows(a, segments[r], earlier[r], offsets[r],
                      first + r * WARP + this_lane() > a.segments);
  }
}

INLINE void find_windows(sluice_team *team, windows_arguments a, no_shared *shared, int variant) {
  if (this_team() == 0 && this_thread() < COUNTS_BYTES / 4)
    ((any32 *)in_global(a.counts))[this_thread()] = 0;
  WITH_INDEX_SIZE(a.given.size, take_offsets, a);
}
KERNEL(windows_kernel, find_windows, 0, windows_arguments, no_shared, STREAMING_TEAMS_PER_SM)

void open_windows(gpu *g, level_arguments *a, segmentation segments, int64_t count) {
  int64_t work = count + SEGMENT_PADDING * segments.count,
          window = min64(
              max64(ceil_div(work, teams_for(g, INT64_MAX, STREAMING_TEAMS_PER_SM)), TEAM_THREADS),
              SORT_WINDOW);
  a->windows = (uint32_t)ceil_div(work, window);
  window_start *starts = take(g, SCRATCH,
                              (a->windows + 1) * (int64_t)sizeof *starts +
                                  (segments.count + 1) * (int64_t)sizeof(uint32_t));
  a->window_starts = starts;
  windows_kernel(
      g,
      teams_for(g, ceil_div(segments.count + 1, TEAM_WARPS * WARP_OFFSETS), STREAMING_TEAMS_PER_SM),
      &(windows_arguments){.count = a->count,
                           segments.length,
                           view_of(segments.offsets),
                           starts,
                           a->tables.counts,
                           (uint32_t)segments.count,
                           a->windows,
                           window,
                           reciprocal_of(window)});
}
