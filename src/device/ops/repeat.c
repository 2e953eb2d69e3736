// Repeat. A first launch checks the counts and stores the offset of each group of them.
#include "device/ops/repeat.h"

typedef struct {
  launch_header call;
  view counts;
  int64_t count, room;
  counted_groups *groups;
  tile_links links;
  int warps; // of the second launch
  int row;   // outputs that are worth keeping together
} offset_arguments;

typedef struct {
  strip strips[TEAM_WARPS];
  ticket_memory ticket;
  look_back_memory look_back;
} offset_shared;

// Equal rounds for all warps, in shares that keep rows aligned.
INLINE expansion plan_expansion(offset_arguments a, int64_t total) {
  int64_t outputs = min64(total, a.room), work = outputs + round_up(a.count, REPEAT_GROUP);
  int64_t per_warp = ceil_div(work, a.warps),
          share = round_up(ceil_div(per_warp, ceil_div(per_warp, REPEAT_SHARE)), a.row);
  return (expansion){outputs, (uint32_t)ceil_div(work, share), (uint32_t)share};
}

INLINE void offset_tiles(sluice_team *team, offset_arguments a, offset_shared *shared, int size) {
  int capacity = STRIP_BYTES / size, group_lanes = WARP * REPEAT_GROUP / capacity;
  a.counts.size = (uint8_t)size;
  EACH_TILE(tile, team, a.links, &shared->ticket, ceil_div(a.count, TEAM_WARPS * capacity)) {
    char *counts = shared->strips[this_warp()].bytes;
    int64_t first = (tile * TEAM_WARPS + this_warp()) * capacity;
    int count = items_from(first, a.count, capacity);
    stream_strip(counts, a.counts, first, a.count, capacity);
    await_strip();
    pad_strip(counts, count, 0, size);

    // Summed apart, the halves cannot wrap, and a negative count looks like a huge one.
    int group = this_lane() / group_lanes, member = this_lane() % group_lanes;
    const vector *mine = (const vector *)(counts + group * REPEAT_GROUP * size) + member;
    uint64_t low = 0, high = 0;
    UNROLL(2)
    for (int v = 0; v < STRIP_BYTES / WARP / (int)sizeof(vector); v++)
      for (int i = 0; i < (int)sizeof(vector) / size; i++) {
        uint64_t item =
            extend(vector_item(mine[v * group_lanes], i, size), size, a.counts.is_signed);
        low += (uint32_t)item, high += item >> 32;
      }
    high = sum_lanes(high, group_lanes, 8);
    uint64_t sum = (high << 32) + sum_lanes(low, group_lanes, 8);

    int64_t in_tile, before = sluice_team_scan(team, member == 0 ? (int64_t)sum : 0, &in_tile);
    uint64_t end = tile_prefix(a.links, &shared->look_back, tile, (uint64_t)in_tile, SUM_U64) +
                   (uint64_t)before + sum;
    int64_t index = first / REPEAT_GROUP + group;
    if (member != 0 || group * REPEAT_GROUP >= count) continue;
    if (high > INT32_MAX || (sum | end) > INT64_MAX) stop(a.call, SLUICE_BAD_ELEMENT);
    counted_groups *groups = in_global(a.groups);
    int64_t *offsets = groups->offsets;
    if (index == 0) offsets[0] = 0;
    offsets[index + 1] = (int64_t)end;
    if ((index + 1) * REPEAT_GROUP < a.count) continue;
    result_of(a.call)->count = (int64_t)end;
    groups->plan = plan_expansion(a, (int64_t)(end & INT64_MAX));
  }
}
KERNEL(offsets_4, offset_tiles, 4, offset_arguments, offset_shared, ROOMY_TEAMS_PER_SM)
KERNEL(offsets_8, offset_tiles, 8, offset_arguments, offset_shared, ROOMY_TEAMS_PER_SM)

void gpu_repeat(gpu *g, const repeat_job *job, result *r) {
  int64_t room = max64(job->values.count, max64(job->sources.count, job->ranks.count)),
          groups = ceil_div(job->counts.count, REPEAT_GROUP),
          tiles = ceil_div(job->counts.count * job->counts.item_size, TILE_BYTES);
  int64_t words = ceil_div(max64(job->values.item_size, 1), 8); // a large record is work for a warp
  int expanders = teams_for(g, ceil_div(groups + ceil_div(room * words, REPEAT_GROUP), TEAM_WARPS),
                            STREAMING_TEAMS_PER_SM);
  offset_arguments a = {
      .counts = view_of(job->counts),
      .count = count_of(&job->counts),
      .room = room,
      .groups = take(g, SCRATCH,
                     (int64_t)sizeof *a.groups + (groups + 1) * (int64_t)sizeof *a.groups->offsets),
      .links = take_links(g, tiles, 2 * tiles),
      .warps = expanders * TEAM_WARPS,
      .row = words < WARP ? WARP : 1};
  (a.counts.size == 4 ? offsets_4 : offsets_8)(g, teams_for(g, tiles, ROOMY_TEAMS_PER_SM), &a);
  if (room > 0) expand_counts(g, job, a.groups, expanders);
}
