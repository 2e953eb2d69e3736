// Opening a device, and its memory. Nothing here maps memory: a failed map would abort.
#include "device/gpu.h"

#include <stdlib.h>

static void *device_alloc(gpu_backend *shown, int64_t bytes) {
  if (shown->has_room && !shown->has_room(shown->asker, bytes)) return NULL;
  return omp_target_alloc((size_t)bytes, shown->device);
}

static void device_free(gpu_backend *shown, void *memory) {
  omp_target_free(memory, shown->device);
}

static void release(gpu *g, buffer *b) {
  device_free(&g->shown, b->data);
  g->shown.base.scratch_bytes -= b->bytes;
  *b = (buffer){0};
}

void *reserve(gpu *g, buffer_name name, int64_t bytes) {
  buffer *b = &g->buffers[name];
  if (b->data && bytes <= b->bytes) return b->data;
  release(g, b);
  bytes =
      round_up(bytes + bytes / 16 + 1, 64 << 10); // so that a slowly growing input seldom allocates
  b->data = device_alloc(&g->shown, bytes);
  if (!b->data) return NULL;
  g->shown.base.scratch_bytes += b->bytes = bytes;
  if (name == LINKS || name == ZEROS) gpu_clear(g, b->data, bytes);
  return b->data;
}

static int64_t padded_bytes(const sluice_array *array) {
  return round_up(array->count * array->item_size, 256);
}

bool reserve_arrays(gpu *g, buffer_name name, sluice_array *const arrays[], int count) {
  int64_t bytes = 0;
  for (int i = 0; i < count; i++) bytes += padded_bytes(arrays[i]);
  char *next = reserve(g, name, bytes);
  for (int i = 0; next && i < count; i++) {
    arrays[i]->data = next;
    next += padded_bytes(arrays[i]);
  }
  return next;
}

static void *reserve_staging(gpu_backend *shown, int64_t bytes) {
  return reserve(gpu_of(&shown->base), STAGING, bytes);
}

bool begin_chain(gpu *g, int64_t tiles, int64_t links, chain *c) {
  enum { TICKET_BYTES = 256 }; // a line apart from the links
  char *memory = reserve(g, LINKS, TICKET_BYTES + links * (int64_t)sizeof *c->links);
  if (!memory) return false;
  if (g->epoch == LAST_EPOCH) {
    gpu_clear(g, memory, g->buffers[LINKS].bytes);
    g->epoch = 0;
  }
  *c = (chain){(uint64_t *)(memory + TICKET_BYTES), (uint32_t)tiles, ++g->epoch, false};
  return true;
}

static void release_scratch(backend *b) {
  for (int name = 0; name < BUFFER_COUNT; name++) release(gpu_of(b), &gpu_of(b)->buffers[name]);
}

static void close_gpu(backend *b) {
  gpu *g = gpu_of(b);
  release_scratch(b);
  device_free(&g->shown, g->shown.landmark);
  if (g->mailbox) free_pinned(g->mailbox, g->shown.device);
  free(g);
}

// ---- Proof that kernels run, with the teams that they need ----

typedef struct {
  int threads, teams;
} grid_shape;

typedef struct {
  grid_shape *shape;
} probe_arguments;

INLINE void report_shape(sluice_team *team, probe_arguments a, no_shared *shared, int variant) {
  if (team->thread == 0 && this_team() == 0) *a.shape = (grid_shape){team_threads(), grid_teams()};
}
KERNEL(probe_kernel, report_shape, 0, probe_arguments, no_shared, 2)

static verdict prepare(gpu *g) {
  g->shown.landmark = device_alloc(&g->shown, 1);
  g->mailbox = alloc_pinned(MAILBOX_BYTES + 2 * BOUNCE_BYTES, g->shown.device);
  if (!g->shown.landmark || !g->mailbox)
    return (verdict){SLUICE_NO_MEMORY, "is out of memory; free some, or choose another device"};
  g->shown.bounce = (char *)g->mailbox + MAILBOX_BYTES;

  grid_shape *shape = g->mailbox;
  *shape = (grid_shape){0};
  probe_kernel(g->shown.device, MOST_TEAMS, &(probe_arguments){shape});
  if (shape->teams == 0)
    return (verdict){SLUICE_NO_DEVICE, "runs no kernels; check OMP_TARGET_OFFLOAD"};
  if (shape->threads != TEAM_THREADS)
    return (verdict){
        SLUICE_NO_DEVICE,
        "gives teams of fewer than 256 threads; raise or unset OMP_TEAMS_THREAD_LIMIT"};
  g->most_teams = shape->teams;
  return (verdict){SLUICE_OK, NULL};
}

__attribute__((visibility("default"))) module_open sluice_offload_open;

verdict sluice_offload_open(gpu_backend **opened, int device) {
  static const backend_ops ops = {.copy = gpu_copy,
                                  .fill = gpu_fill,
                                  .select = gpu_select,
                                  .mark = gpu_mark,
                                  .scan = gpu_scan,
                                  .argmax = gpu_argmax,
                                  .repeat = gpu_repeat,
                                  .top_k = gpu_top_k,
                                  .sum = gpu_sum,
                                  .scatter_add = gpu_scatter_add,
                                  .reduce_segments = gpu_reduce_segments,
                                  .gather = gpu_gather,
                                  .sort = gpu_sort,
                                  .bin = gpu_bin,
                                  .search = gpu_search,
                                  .run_lengths = gpu_run_lengths,
                                  .shift = gpu_shift,
                                  .find_range = gpu_find_range,
                                  .sum_into_limbs = gpu_sum_into_limbs};
  if (omp_get_num_devices() == 0)
    return (verdict){
        SLUICE_NO_DEVICE,
        "is not seen by the OpenMP runtime; check that the kernels were built with CUDA 12"};
  if (device < 0 || device >= omp_get_num_devices())
    return (verdict){SLUICE_NO_DEVICE,
                     "is not a GPU; check OMP_DEFAULT_DEVICE and the context's options"};
  gpu *g = calloc(1, sizeof *g);
  if (!g) return (verdict){SLUICE_NO_MEMORY, "cannot open without host memory; free some"};
  g->shown =
      (gpu_backend){.base = {.ops = &ops, .release_scratch = release_scratch, .close = close_gpu},
                    .device = device,
                    .multiprocessors = 1,
                    .alloc = device_alloc,
                    .free = device_free,
                    .staging = reserve_staging};
  verdict outcome = prepare(g);
  if (outcome.status != SLUICE_OK)
    close_gpu(&g->shown.base);
  else
    *opened = &g->shown;
  return outcome;
}
