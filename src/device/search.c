// Binary search, a thread for each query. Every search takes the same steps, without a branch.
#include "device/gpu.h"

typedef struct {
  view sorted, queries, positions; // without queries, the i-th has the rank i << shift
  line_ranking order;
  int64_t sorted_count, count;
  int shift;
  bool right;
} search_arguments;

// How many items rank below `query`.
INLINE int64_t count_below(search_arguments a, uint64_t query, int size) {
  int64_t low = 0, span = a.sorted_count + 1;
  for (int64_t near = a.sorted.width ? 1 : INT32_MAX / size; span > near; span -= span >> 1)
    if (key_above(
            query,
            line_rank(a.order, load_bits(address_of(a.sorted, low + (span >> 1) - 1), size), size),
            size))
      low += span >> 1;

  // The same steps in 32 bits.
  const char *items = in_global(a.sorted.data + (low - 1) * size);
  uint32_t passed = 0;
  for (uint32_t rest = (uint32_t)span; rest > 1; rest -= rest >> 1) {
    uint32_t probe = passed + (rest >> 1);
    if (key_above(
            query,
            line_rank(a.order, load_bits(items + (uint64_t)probe * (unsigned)size, size), size),
            size))
      passed = probe;
  }
  return low + passed;
}

INLINE void search_queries(sluice_team *team, search_arguments a, no_shared *shared, int size) {
  a.sorted.size = a.queries.size = (uint8_t)size;
  for (int64_t i = warp_in_grid() * WARP + this_lane(); i < a.count; i += grid_warps() * WARP) {
    if (a.queries.data && i + grid_warps() * WARP < a.count)
      prefetch_to_l2(address_of(a.queries, i + grid_warps() * WARP));
    uint64_t query = a.queries.data
                         ? line_rank(a.order, load_bits(address_of(a.queries, i), size), size)
                         : (uint64_t)i << a.shift;
    bool past_all = query > all_bits(size) - a.right;
    int64_t position = past_all ? a.sorted_count : count_below(a, query + a.right, size);
    WITH_INDEX_SIZE(a.positions.size, store_index, address_of(a.positions, i),
                    position + a.positions.base);
  }
}
KERNEL_FOR_EACH_SIZE(search_kernels, search_queries, search_arguments, no_shared,
                     LIGHT_TEAMS_PER_SM)

static void search(gpu *g, const search_job *job, int shift) {
  int size = (int)job->sorted.item_size;
  search_arguments a = {view_of(job->sorted),
                        view_of(job->queries),
                        view_of(job->positions),
                        line_ranking_of(job->order, size),
                        job->sorted.count,
                        job->positions.count,
                        shift,
                        job->side == SLUICE_RIGHT};
  search_kernels(size)(g->shown.device,
                       teams_for(g, ceil_div(a.count, TEAM_THREADS), LIGHT_TEAMS_PER_SM), &a);
}

sluice_status gpu_search(backend *b, const search_job *job) {
  search(gpu_of(b), job, 0);
  return SLUICE_OK;
}

void find_bounds(gpu *g, const sluice_array *indices, int shift, const sluice_array *bounds) {
  search(g, &(search_job){.sorted = *indices, .order = index_order(indices), .positions = *bounds},
         shift);
}
