// Argmax. Each thread tracks its best vector, and looks inside it only when a strip improves on
// it. The host picks among the teams' winners, which is quicker than a last team doing so.
#include "device/gpu.h"
#include "device/strip.h"

typedef struct {
  view in;
  key_ranking ranking;
  int64_t count;
  argmax_result *winners; // of each team
} argmax_arguments;

typedef struct {
  strip strips[TEAM_WARPS];
} argmax_shared;

INLINE uint64_t rank_vector(key_ranking ranking, vector v, int size) {
  uint64_t best = 0;
  for (int i = 0; i < (int)sizeof v / size; i++) {
    uint64_t key = key_of(ranking.map, vector_item(v, i, size), size);
    if (key_above(key, best, size)) best = key;
  }
  return key_above(best, ranking.ceiling, size) ? ranking.ceiling & all_bits(size) : best;
}

INLINE void argmax_strips(sluice_team *team, argmax_arguments a, argmax_shared *shared, int size) {
  int capacity = STRIP_BYTES / size;
  char *items = shared->strips[this_warp()].bytes;
  a.in.size = (uint8_t)size;
  sluice_team_slot best = {.value = 0, .index = -1};
  uint64_t best_bits = 0;
  for (int64_t first = warp_in_grid() * capacity; first < a.count;
       first += grid_warps() * capacity) {
    int count = items_from(first, a.count, capacity);
    fetch_strip(items, a.in, first, count);
    await_strip();
    pad_strip(items, count, load_bits(items, size), size); // a later copy never wins

    int lane = this_lane(), improved = best.index < 0 ? lane : -1;
    UNROLL()
    for (int row = 0; row < STRIP_BYTES / (int)sizeof(vector); row += WARP) {
      uint64_t rank = rank_vector(a.ranking, ((const vector *)items)[row + lane], size);
      if (key_above(rank, best.value, size)) best.value = rank, improved = row + lane;
    }
    if (improved < 0) continue;
    int k = improved * (int)sizeof(vector) / size;
    while (rank_of(a.ranking, best_bits = load_bits(items + k * size, size), size) != best.value)
      k++;
    best.index = first + k;
  }
  if (sluice_team_best_slot(team, best).index == best.index && best.index >= 0)
    *(vector *)in_global(a.winners + this_team()) =
        (vector_items){.pairs = {(uint64_t)best.index, best_bits}}.whole;
}
KERNEL(argmax_1, argmax_strips, 1, argmax_arguments, argmax_shared, 4)
KERNEL(argmax_2, argmax_strips, 2, argmax_arguments, argmax_shared, 4)
KERNEL(argmax_4, argmax_strips, 4, argmax_arguments, argmax_shared, TEAMS_PER_SM)
KERNEL(argmax_8, argmax_strips, 8, argmax_arguments, argmax_shared, 4)

sluice_status gpu_argmax(backend *b, const argmax_job *job, argmax_result *result) {
  gpu *g = gpu_of(b);
  argmax_arguments a = {view_of(job->in), job->ranking, job->in.count, g->mailbox};
  int size = a.in.size, teams = teams_for(g, ceil_div(a.count * size, TILE_BYTES), knob[4]);
  (size == 1   ? argmax_1
   : size == 2 ? argmax_2
   : size == 4 ? argmax_4
               : argmax_8)(g->shown.device, teams, &a);

  sluice_team_slot best = {.value = 0, .index = -1};
  for (int team = 0; team < teams; team++) {
    argmax_result winner = a.winners[team];
    sluice_team_slot slot = {rank_of(a.ranking, winner.bits, size), winner.index};
    if (sluice_slot_beats(slot, best)) best = slot, *result = winner;
  }
  return SLUICE_OK;
}
