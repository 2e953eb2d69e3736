// Scatter-add: choosing how the updates reach the bins.
//
// - Few or sparse updates take an atomic each, if that gives the right bits.
// - Floats with a few updates for each bin go through pages, if their indices are nearly in order.
// - Bins that fit one table take one launch, and those of one group a partition before it.
// - More are grouped by the high bits of their index first, by radix passes.
// - Far more bins than updates are renumbered before that, by their place in a hash table.
#include "device/blocks/radix.h"
#include "device/ops/scatter.h"

// ---- Renumbering ----

typedef struct {
  launch_header call;
  view indices, numbers, names;
  int64_t count;
  uint64_t bin_count, places;
  tile_links table; // its links are the places, so it needs no clearing
  bool skips_none;
} renumber_arguments;

INLINE uint64_t claim_place(renumber_arguments a, uint64_t index) {
  uint64_t *table = in_global(a.table.words), claim = link_of(a.table, OWN_SUM, index);
  for (uint64_t place = multiply_high(scramble(index), a.places);;
       place = place + 1 < a.places ? place + 1 : 0) {
    uint64_t holder = load_relaxed(table + place);
    if (state_of_link(a.table, holder) == NO_SUM && ATOMIC_SWAP_IF(table + place, &holder, claim)) {
      WITH_INDEX_SIZE(a.names.size, store_index, address_of(a.names, (int64_t)place),
                      (int64_t)index);
      return place;
    }
    if (holder == claim) return place;
  }
}

// Claims of one place take turns, so a warp makes one for each of its bins.
INLINE void renumber_bins(sluice_team *team, renumber_arguments a, no_shared *shared, int variant) {
  for (int64_t row = warp_in_grid() * WARP; row < a.count; row += grid_warps() * WARP) {
    int64_t i = min64(row + this_lane(), a.count - 1);
    uint64_t index = load_index(a.indices, i), place = 0;
    int first = __builtin_ctz(WITH_INDEX_SIZE(a.indices.size, match_lanes, index));
    if (a.skips_none && is_none(index, a.indices.size))
      place = UINT64_MAX;
    else if (index >= a.bin_count)
      stop(a.call, SLUICE_BAD_ELEMENT);
    else if (first == this_lane())
      place = claim_place(a, index);
    place = shuffle(place, first, 8);
    if (i == row + this_lane())
      WITH_INDEX_SIZE(a.numbers.size, store_index, address_of(a.numbers, i), (int64_t)place);
  }
}
KERNEL(renumber_kernel, renumber_bins, 0, renumber_arguments, no_shared, LIGHT_TEAMS_PER_SM)

static void renumber(gpu *g, updates *u) {
  int64_t count = u->indices.count, places = count + count / 2 + 1;
  sluice_array numbers = take_indices(g, count, places << u->indices.skips_none),
               names = take_indices(g, places, u->bin_count);
  if (u->exported.count) // an export reads unclaimed ones too
    gpu_fill(g, &(fill_job){names, 0}, &(result){0});
  renumber_kernel(g, teams_for(g, ceil_div(count, TEAM_THREADS), LIGHT_TEAMS_PER_SM),
                  &(renumber_arguments){.indices = view_of(u->indices),
                                        .numbers = view_of(numbers),
                                        .names = view_of(names),
                                        .count = count_of(&u->indices),
                                        .bin_count = (uint64_t)u->bin_count,
                                        .places = (uint64_t)places,
                                        .table = take_links(g, 0, places),
                                        .skips_none = u->indices.skips_none});
  numbers.pending = u->indices.pending, numbers.skips_none = u->indices.skips_none;
  u->indices = numbers, u->names = names, u->bin_count = places;
}

// ---- Grouping ----

// Replaces the updates with grouped copies. One radix pass takes half of the bits that name a part,
// if it can, since short runs slow both it and the partition.
static void group(gpu *g, updates *u) {
  int bits = bit_length((uint64_t)part_count(u) - 1);
  u->group_bits = (int)min64(max64(bits / 2, bits - DIGIT_BITS), PARTITION_BITS);
  radix_plan plan = plan_index_sort(u->indices, u->bin_count);
  plan.low_bit = u->part_bits + u->group_bits;
  if (u->indices.skips_none) // which makes a last group of its own
    plan.end_bit = plan.low_bit + bit_length((uint64_t)group_count(u));
  sluice_array values = take_like(g, u->values, u->indices.count),
               indices = take_like(g, u->indices, u->indices.count);
  radix_sort(g, &plan, indices, (payload){u->values, values});
  u->values = values, u->indices = indices;
}

// ---- The choice ----

static bool atomics_suit(const scatter_add_job *job, const updates *u) {
  bool may_round = job->any_order && is_float(job->values.type),
       is_exact = is_integer(job->bins.type) && job->bins.item_size >= 4;
  int64_t count = u->indices.count,
          few = u->bin_count <= table_capacity(u) ? HOT_ATOMICS : DIRECT_ATOMICS;
  return !job->format.count && (may_round || is_exact) && count <= max64(few, u->bin_count / 2);
}

// Their scratch is 36 bytes a bin. A pending count goes without them, since a chain's scratch has
// to be planned for the route that it will keep to.
static bool pages_suit(const scatter_add_job *job, const updates *u) {
  int64_t count = u->indices.count;
  return is_float(job->values.type) && !job->format.count && !u->indices.pending &&
         count <= INT32_MAX && count <= u->bin_count * PAGED_UPDATES_PER_BIN &&
         u->bin_count <= max64(count / 2, min64(2 * count, DIRECT_ATOMICS / 4)) &&
         (count > ROUNDED_ATOMICS || !atomics_suit(job, u));
}

// The whole range of doubles would leave room for few bins, so the GPU finds the range of these.
// The launches are planned for as many digits as let one table hold all bins, or else for a
// float's.
static void narrow_range(gpu *g, updates *u, const result *stalled) {
  if (stalled->ending == STALLED) {
    u->range = range_of_doubles(stalled->range, u->values.count);
    return;
  }
  enum { USUAL_DIGITS = 4 };
  int in_one_table = (int)(TABLE_WORDS / u->bin_count) - 1;
  u->range.digits = in_one_table >= USUAL_DIGITS ? in_one_table : FLOAT_DIGITS;
  table_range *found = take(g, SCRATCH, sizeof *found);
  find_range(g, &u->values, found, u->range.digits);
  u->found_range = found;
}

static void add_by_parts(gpu *g, updates *u, bool undo) {
  u->part_bits = bit_length((uint64_t)table_capacity(u) / 2);
  // Past 2^31 bins, 32 bits may leave no group for "none".
  bool crowds_none = u->indices.skips_none && u->indices.item_size == 4 && u->bin_count >> 31;
  if (group_count(u) > 1 && (u->bin_count / SPARSE_BINS > u->indices.count || crowds_none))
    renumber(g, u);
  if (group_count(u) > 1) group(g, u);
  add_by_tables(g, u, undo);
}

// What an attempt has done to the bins, in case it stalls.
typedef enum { NOTHING, TRIED_PAGES, ADDED_DIRECTLY, TOOK_THAT_BACK, ADDED_BY_PARTS } attempt;

void gpu_scatter_add(gpu *g, const scatter_add_job *job, result *r) {
  updates u = {job->values,
               job->indices,
               job->bins,
               .bin_count = (int64_t)index_limit(&job->indices, job->bins.count),
               .range = whole_range(&job->values, job->indices.count),
               .group_bits = PARTITION_BITS,
               .exported = job->format};
  result last = *r;
  attempt done = (attempt)last.notes[0];
  bool is_first = done == NOTHING && last.ending != STALLED;
  if (done == TRIED_PAGES) last = (result){0}, note_wrong_guess(g, (uintptr_t)u.indices.data);
  if (is_first && pages_suit(job, &u) && may_guess(g, &u.indices)) {
    add_by_pages(g, &u);
    *r = (result){.notes = {TRIED_PAGES}};
  } else if ((is_first || done == TRIED_PAGES) && atomics_suit(job, &u)) {
    add_directly(g, &u, false);
    *r = (result){.notes = {ADDED_DIRECTLY}};
  } else if (done == ADDED_DIRECTLY) { // the tables can tell whether the final sums fit
    add_directly(g, &u, true);
    *r = (result){.ending = STALLED, .notes = {TOOK_THAT_BACK}};
  } else if (done == ADDED_BY_PARTS) {
    add_by_parts(g, &u, true);
    *r = (result){SLUICE_OVERFLOW, STOPPED, .position = last.position};
  } else {
    if (job->values.type == SLUICE_F64 && u.bin_count > table_capacity(&u))
      narrow_range(g, &u, &last);
    add_by_parts(g, &u, false);
    *r = (result){.notes = {is_integer(job->bins.type) ? ADDED_BY_PARTS : NOTHING}};
  }
}
