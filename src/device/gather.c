// Gather.
#include "device/gpu.h"
#include "device/records.h"

typedef struct {
  view in, indices, out; // `in` and `out` in words of a record
  int64_t count, record_words;
  uint64_t limit;
  bool *bad;
} gather_arguments;

enum { GATHER_BATCH = 4 };

// The position that an index names, or -1 past the end or if it is bad.
INLINE int64_t read_index(gather_arguments a, int64_t i) {
  if (i >= a.count) return -1;
  uint64_t index =
      WITH_INDEX_SIZE(a.indices.size, load_bits, address_of(a.indices, i)) - a.indices.base;
  if (index < a.limit) return (int64_t)index;
  *a.bad = true;
  return -1;
}

INLINE void gather_words(sluice_team *team, gather_arguments a, no_shared *shared, int size) {
  a.in.size = a.out.size = (uint8_t)size;
  for (int64_t first = warp_in_grid() * WARP * GATHER_BATCH + this_lane(); first < a.count;
       first += grid_warps() * WARP * GATHER_BATCH) {
    int64_t sources[GATHER_BATCH];
    uint64_t items[GATHER_BATCH];
    UNROLL()
    for (int i = 0; i < GATHER_BATCH; i++) sources[i] = read_index(a, first + i * WARP);
    UNROLL()
    for (int i = 0; i < GATHER_BATCH; i++)
      items[i] = sources[i] < 0 ? 0 : load_bits(address_of(a.in, sources[i]), size);
    UNROLL()
    for (int i = 0; i < GATHER_BATCH; i++)
      if (sources[i] >= 0) store_bits(address_of(a.out, first + i * WARP), size, items[i]);
  }
}
KERNEL_FOR_EACH_SIZE(gather_kernels, gather_words, gather_arguments, no_shared,
                     STREAMING_TEAMS_PER_SM)

INLINE void gather_records(sluice_team *team, gather_arguments a, no_shared *shared, int variant) {
  for (int64_t first = warp_in_grid() * WARP; first < a.count; first += grid_warps() * WARP) {
    int64_t i = first + this_lane(), source = read_index(a, i);
    move_records(source < 0 ? NULL : address_of(a.out, i * a.record_words),
                 address_of(a.in, max64(source, 0) * a.record_words),
                 (record_shape){a.record_words, a.in.size});
  }
}
KERNEL(gather_records_kernel, gather_records, 0, gather_arguments, no_shared,
       STREAMING_TEAMS_PER_SM)

sluice_status gpu_gather(backend *b, const gather_job *job) {
  gpu *g = gpu_of(b);
  int word = common_word(&job->in, &job->out);
  gather_arguments a = {.in = view_of(as_words(job->in, word)),
                        .indices = view_of(job->indices),
                        .out = view_of(as_words(job->out, word)),
                        .count = job->out.count,
                        .record_words = job->in.item_size / word,
                        .limit = index_limit(&job->indices, job->in.count),
                        .bad = g->mailbox};
  *a.bad = false;
  (a.record_words == 1 ? gather_kernels(word) : gather_records_kernel)(
      g->shown.device, teams_for(g, ceil_div(a.count, TEAM_THREADS), STREAMING_TEAMS_PER_SM), &a);
  return *a.bad ? SLUICE_BAD_ELEMENT : SLUICE_OK;
}
