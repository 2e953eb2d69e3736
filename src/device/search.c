// Binary search, with a few queries for each thread, which all take the same steps. The first steps
// go down a tree of ranks in team-shared memory, whose levels lie together as in a heap.
#include "device/gpu.h"

typedef struct {
  view sorted, queries, positions; // without queries, the i-th has the rank i << shift
  line_ranking order;
  int64_t sorted_count, count;
  int64_t spacing; // of the tree's items
  int64_t share;   // of the queries, which a team takes in order
  int levels, shift;
  bool right;
} search_arguments;

typedef struct {
  _Alignas(uint64_t) char nodes[SEARCH_TREE_BYTES];
} search_tree;

enum { BATCH = QUERIES_IN_FLIGHT, SEARCH_TILE = BATCH * TEAM_THREADS };

INLINE int node_size(int size) { return max32(size, 4); }

// The ceiling would change no comparison with a query that is not past all items.
INLINE uint64_t rank_at(search_arguments a, int64_t i, int size) {
  return line_key(a.order.line, load_bits(address_of(a.sorted, i), size), size);
}

// No query passes a node that lies beyond the array.
INLINE void plant_tree(search_arguments a, search_tree *tree, int size) {
  for (int first = this_thread(); first < 1 << a.levels; first += BATCH * TEAM_THREADS) {
    uint64_t ranks[BATCH];
    UNROLL()
    for (int i = 0; i < BATCH; i++) {
      int node = max32(first + i * TEAM_THREADS, 1), depth = last_bit((uint32_t)node);
      int64_t item =
          ((2 * node + 1 - (2 << depth)) << max32(a.levels - 1 - depth, 0)) * a.spacing - 1;
      ranks[i] =
          depth < a.levels && item < a.sorted_count ? rank_at(a, item, size) : all_bits(size);
    }
    UNROLL()
    for (int i = 0; i < BATCH; i++)
      store_bits(tree->nodes + (first + i * TEAM_THREADS) * node_size(size), node_size(size),
                 ranks[i]);
  }
  sluice_team_barrier();
}

// How many items rank below each query.
INLINE void count_below(search_arguments a, const search_tree *tree, const uint64_t *queries,
                        int64_t *below, int size) {
  int nodes[BATCH];
  for (int i = 0; i < BATCH; i++) nodes[i] = 1;
  for (int level = 0; level < a.levels; level++) {
    UNROLL()
    for (int i = 0; i < BATCH; i++) {
      uint64_t rank = load_bits(tree->nodes + nodes[i] * node_size(size), node_size(size));
      nodes[i] = 2 * nodes[i] + key_above(queries[i], rank, size);
    }
  }
  UNROLL()
  for (int i = 0; i < BATCH; i++)
    below[i] = min64((nodes[i] - (1 << a.levels)) * a.spacing, a.sorted_count + 1 - a.spacing);
  for (int64_t span = a.spacing; span > 1; span -= span >> 1) {
    uint64_t ranks[BATCH];
    UNROLL()
    for (int i = 0; i < BATCH; i++) ranks[i] = rank_at(a, below[i] + (span >> 1) - 1, size);
    UNROLL()
    for (int i = 0; i < BATCH; i++)
      below[i] += key_above(queries[i], ranks[i], size) ? span >> 1 : 0;
  }
}

INLINE void search_tile(search_arguments a, const search_tree *tree, int64_t first, int size) {
  int left = items_from(first, a.count, SEARCH_TILE);
  uint64_t queries[BATCH];
  int64_t below[BATCH];
  bool past_all[BATCH];
  if (a.queries.data) load_spaced(queries, BATCH, WARP, a.queries, first, left, size);
  UNROLL()
  for (int i = 0; i < BATCH; i++) {
    uint64_t rank = a.queries.data ? line_rank(a.order, queries[i], size)
                                   : (uint64_t)(first + i * WARP) << a.shift;
    past_all[i] = rank > (a.order.ceiling & all_bits(size)) - a.right;
    queries[i] = rank + a.right;
  }
  count_below(a, tree, queries, below, size);
  // Rising queries will next want the items that lie as far ahead as a team's have just reached.
  int64_t reach = TEAM_WARPS * (below[BATCH - 1] - below[0]) * BATCH / (BATCH - 1);
  if (!ballot((uint64_t)reach >= NEARBY)) {
    int64_t ahead = below[0] + reach + this_lane() * (reach / (TEAM_WARPS * WARP));
    if (ahead < a.sorted_count) prefetch_to_l2(address_of(a.sorted, ahead));
  }
  UNROLL()
  for (int i = 0; i < BATCH; i++)
    if (i * WARP < left)
      WITH_INDEX_SIZE(a.positions.size, store_index, address_of(a.positions, first + i * WARP),
                      (past_all[i] ? a.sorted_count : below[i]) + a.positions.base);
}

INLINE void search_tiles(search_arguments a, const search_tree *tree, int size) {
  int64_t share = a.share;
  for (int64_t begin = this_team() * share; begin < a.count; begin += grid_teams() * share)
    for (int64_t first = begin + this_warp() * BATCH * WARP; first < min64(begin + share, a.count);
         first += SEARCH_TILE) {
      if (a.queries.data) prefetch_strip(a.queries, first + SEARCH_TILE, a.count, BATCH * WARP);
      search_tile(a, tree, first + this_lane(), size);
    }
}

INLINE void search_queries(sluice_team *team, search_arguments a, search_tree *tree, int size) {
  a.sorted.size = a.queries.size = (uint8_t)size;
  plant_tree(a, tree, size);
  if (a.sorted.width | a.queries.width | a.positions.width) {
    search_tiles(a, tree, size);
    return;
  }
  a.sorted.width = a.queries.width = a.positions.width = 0; // as constants
  search_tiles(a, tree, size);
}
KERNEL_FOR_EACH_SIZE(search_kernels, search_queries, search_arguments, search_tree,
                     STREAMING_TEAMS_PER_SM)

static void search(gpu *g, const search_job *job, int shift) {
  int size = (int)job->sorted.item_size;
  int64_t count = job->positions.count, items = job->sorted.count;
  int teams = teams_for(g, ceil_div(count, SEARCH_TILE), STREAMING_TEAMS_PER_SM);
  // A tree costs a team as much as one probe for each of as many queries.
  int64_t nodes = min64(SEARCH_TREE_BYTES / node_size(size), max64(count / teams, SEARCH_TILE));
  int levels = min32(bit_length((uint64_t)items), bit_length((uint64_t)nodes) - 1);
  search_kernels(size)(
      g->shown.device, teams,
      &(search_arguments){view_of(job->sorted), view_of(job->queries), view_of(job->positions),
                          line_ranking_of(job->order, size), items, count, (items >> levels) + 1,
                          round_up(ceil_div(count, teams), SEARCH_TILE), levels, shift,
                          job->side == SLUICE_RIGHT});
}

sluice_status gpu_search(backend *b, const search_job *job) {
  search(gpu_of(b), job, 0);
  return SLUICE_OK;
}

void find_bounds(gpu *g, const sluice_array *indices, int shift, const sluice_array *bounds) {
  search(g, &(search_job){.sorted = *indices, .order = index_order(indices), .positions = *bounds},
         shift);
}
