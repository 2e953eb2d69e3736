// Threads take equal slices of a path that has steps for each segment and each item. A segment
// belongs to the slice that has its middle.
#include "host/blocks/segmentation.h"
#include "host/blocks/distribute.h"
#include "host/blocks/offsets.h"

#include <stdatomic.h>

enum { BOUNDS_AT_ONCE = BATCH - 1, SLICES_PER_THREAD = 32 };

typedef struct {
  const segment_tour *tour;
  int64_t first_item, item_count;
  int64_t most_alone; // a longer segment gets a team
  atomic_bool met_bad_offset;
  _Atomic int64_t longest, longest_alone, shared_count; // the last of segments that get a team
  split slices;
  workspace space;
  int64_t own_entries; // of the buffers for each thread, or 0 if segments use their own range
} tour_state;

static int64_t bound_at(const segment_tour *tour, int64_t segment) {
  return segment_bound(&tour->segments->offsets, tour->segments->length, tour->items, segment);
}

// The bounds of at most BOUNDS_AT_ONCE segments. Bad offsets may give any number.
static void read_bounds(const segment_tour *tour, int64_t first, int64_t count,
                        int64_t *restrict bounds) {
  const sluice_array *offsets = &tour->segments->offsets;
  if (!is_wanted(offsets)) {
    int64_t length = tour->segments->length, items = tour->items;
    for (int64_t i = 0; i <= count; i++) bounds[i] = min64((first + i) * length, items);
    return;
  }
  block_pair spare;
  const any64 *given = (const any64 *)read_widened(offsets, first, count + 1, 8, 1, &spare);
  uint64_t base = (uint64_t)offsets->base;
  for (int64_t i = 0; i <= count; i++) bounds[i] = (int64_t)(given[i] - base);
}

static void raise_to(_Atomic int64_t *most, int64_t value) {
  int64_t seen = atomic_load_explicit(most, memory_order_relaxed);
  while (seen < value && !atomic_compare_exchange_weak(most, &seen, value)) continue;
}

// Offsets rise if none lies beyond the items, as unsigned, and no length does.
static void survey_segments(void *context, chunk part) {
  tour_state *state = context;
  uint64_t longest = 0, longest_alone = 0, furthest = 0, most_alone = (uint64_t)state->most_alone;
  int64_t shared = 0;
  for (int64_t done = 0; done < part.count; done += BOUNDS_AT_ONCE) {
    int64_t bounds[BOUNDS_AT_ONCE + 1], count = min64(BOUNDS_AT_ONCE, part.count - done);
    read_bounds(state->tour, part.first + done, count, bounds);
    for (int64_t i = 0; i < count; i++) {
      uint64_t end = (uint64_t)bounds[i + 1], length = end - (uint64_t)bounds[i];
      uint64_t alone = length <= most_alone ? length : 0;
      shared += length > most_alone;
      furthest = end > furthest ? end : furthest;
      longest = length > longest ? length : longest;
      longest_alone = alone > longest_alone ? alone : longest_alone;
    }
  }
  uint64_t items = (uint64_t)state->tour->items;
  if (furthest > items || longest > items) state->met_bad_offset = true;
  if (shared) state->shared_count += shared;
  raise_to(&state->longest, (int64_t)longest);
  raise_to(&state->longest_alone, (int64_t)longest_alone);
}

// The first segment whose middle is at or after a step of the path.
static int64_t segment_from(const tour_state *state, int64_t step) {
  const segment_tour *tour = state->tour;
  int64_t low = 0, high = tour->segments->count;
  if (step == 0 || step == state->slices.count) return step ? high : low;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    int64_t item = (bound_at(tour, middle) + bound_at(tour, middle + 1)) / 2;
    if (item - state->first_item + middle * tour->segment_steps < step)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// How many of some segments make the first batch.
static int64_t batch_length(const int64_t *bounds, int64_t count, int64_t most_short) {
  int64_t taken = 0;
  while (taken < count && bounds[taken + 1] - bounds[taken] <= most_short &&
         bounds[taken + 1] - bounds[0] <= SHORT_BATCH)
    taken++;
  return max64(taken, 1);
}

static void visit_alone(const tour_state *state, segment_batch batch) {
  int thread = own_thread(&state->slices);
  int64_t entry =
      state->own_entries ? thread * state->own_entries : batch.bounds[0] - state->first_item;
  workspace alone = part_for_thread(&state->space, thread);
  for (int i = 0; i < 2; i++) alone.buffers[i] += entry * state->tour->entry_size;
  state->tour->visit(state->tour->work, batch, &alone);
}

static void visit_slice(void *context, chunk slice) {
  const tour_state *state = context;
  int64_t end = segment_from(state, slice.first + slice.count);
  for (int64_t first = segment_from(state, slice.first), done; first < end; first += done) {
    int64_t bounds[BOUNDS_AT_ONCE + 1], count = min64(BOUNDS_AT_ONCE, end - first);
    read_bounds(state->tour, first, count, bounds);
    for (done = 0; done < count;) {
      segment_batch batch = {first + done,
                             batch_length(bounds + done, count - done, state->tour->most_short),
                             bounds + done};
      if (done > 0 && done + batch.count == count && first + count < end) break; // it may go on
      if (items_in(batch) <= state->most_alone) visit_alone(state, batch);
      done += batch.count;
    }
  }
}

// Each such segment covers a multiple of `most_alone` on the path, on one side of its middle.
static void visit_with_teams(const backend *host, const tour_state *state) {
  const segment_tour *tour = state->tour;
  int64_t segment = 0;
  for (int64_t step = 0; step < state->slices.count; step += state->most_alone) {
    int64_t after = segment_from(state, step);
    for (segment = max64(segment, after - 1); segment <= min64(after, tour->segments->count - 1);
         segment++) {
      int64_t bounds[] = {bound_at(tour, segment), bound_at(tour, segment + 1)};
      segment_batch batch = {segment, 1, bounds};
      if (items_in(batch) <= state->most_alone) continue;
      workspace team = state->space;
      team.threads =
          (int)min64(team.threads, threads_for(host, items_in(batch), tour->item_traffic));
      tour->visit(tour->work, batch, &team);
    }
  }
}

static bool survey_all(const backend *host, tour_state *state) {
  const segmentation *segments = state->tour->segments;
  // Without offsets, the last two segments have all the lengths that there are.
  int64_t few = min64(segments->count, 2);
  split parts = split_items(host, segments->count, 8, traffic_of(&segments->offsets) + 4);
  if (is_wanted(&segments->offsets))
    visit_chunks(&parts, survey_segments, state);
  else
    survey_segments(state, (chunk){.first = segments->count - few, few});
  return !state->met_bad_offset;
}

// Threads reuse a part of the buffers each, which stays in their cache, if that takes less memory.
static bool reserve_workspace(backend *host, tour_state *state, int threads) {
  const segment_tour *tour = state->tour;
  int64_t longest = state->longest, batch = min64(SHORT_BATCH, state->item_count);
  state->own_entries = round_up(max64(state->longest_alone, batch), LINE_BYTES);
  int64_t entries = max64(longest, threads * state->own_entries);
  if (entries > state->item_count) entries = state->item_count, state->own_entries = 0;
  int64_t local_bytes = local_sort_bytes(max64(state->longest_alone, batch), tour->entry_size, 1);
  if (longest > state->most_alone)
    local_bytes = max64(local_bytes, local_sort_bytes(longest, tour->entry_size, threads));
  workspace_needs needs = {threads, local_bytes, entries * tour->entry_size,
                           .makes_passes = longest > min64(LEAF_ENTRIES, state->most_alone),
                           .has_both_buffers = tour->needs_both_buffers};
  void *memory = reserve(host, SCRATCH, workspace_bytes(&needs));
  if (memory) state->space = lay_out_workspace(&needs, memory);
  return memory;
}

sluice_status visit_segments(backend *host, const segment_tour *tour) {
  int64_t first = bound_at(tour, 0), end = bound_at(tour, tour->segments->count);
  if (first < 0 || end < first || end > tour->items) return SLUICE_BAD_ELEMENT;
  int64_t steps = end - first + tour->segments->count * tour->segment_steps;
  int threads = threads_for(host, steps, tour->item_traffic);
  int64_t share = ceil_div(steps, threads);
  int64_t least_shared = max64(tour->least_shared, SHORT_BATCH);
  int64_t spared = max64(share + tour->leeway * min64(share, SPARE_SHARE_ENTRIES), least_shared);
  // A few long segments would hold the others up, but many keep all threads busy.
  bool may_be_uneven = threads > 1 && is_wanted(&tour->segments->offsets);
  tour_state state = {
      tour, first, end - first,
      .most_alone = may_be_uneven ? max64(share / UNEVEN_SHARE, least_shared) : spared,
      .slices = threads == 1 ? split_work(steps, steps, 1)
                             : split_evenly(steps, max64(SHORT_BATCH, share / SLICES_PER_THREAD), 1,
                                            threads)};
  if (!survey_all(host, &state)) return SLUICE_BAD_ELEMENT;
  if (state.shared_count > threads / UNEVEN_SHARE && state.most_alone < spared) {
    state.most_alone = spared;
    survey_all(host, &state);
  }
  if (!reserve_workspace(host, &state, threads)) return SLUICE_NO_MEMORY;
  if (tour->segments->count > 1 || state.longest <= state.most_alone)
    visit_chunks(&state.slices, visit_slice, &state);
  if (state.longest > state.most_alone) visit_with_teams(host, &state);
  return SLUICE_OK;
}
