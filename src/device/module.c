// Opening and closing a GPU.
#include "device/driver.h"

#include <stdlib.h>
#include <string.h>

// ---- Proof that kernels run, with the teams that they need ----

typedef struct {
  launch_header call;
  int64_t count;
} probe_arguments;

INLINE void report_shape(sluice_team *team, probe_arguments a, no_shared *shared, int variant) {
  if (team->thread != 0 || this_team() != 0) return;
  result_of(a.call)->count = grid_teams();
  result_of(a.call)->low = (uint64_t)team_threads();
  result_of(a.call)->high = GPU_ARCH;
}
KERNEL(probe_kernel, report_shape, 0, probe_arguments, no_shared, 2)

static sluice_status submit_probe(backend *b, const void *unused, result *r) {
  gpu *g = gpu_of(b);
  probe_kernel(g, g->most_teams, &(probe_arguments){0});
  return SLUICE_OK;
}

static verdict probe(gpu *g) {
  result shape = {0};
  g->most_teams =
      (int)min64(g->request.most_teams ? g->request.most_teams : MOST_TEAMS, MOST_TEAMS);
  g->is_dirty = true;
  submit_call(&g->base, &(submission){submit_probe, .room = INT64_MAX}, &shape);
  await_call(&g->base, 0, &shape);
  if (shape.low == TEAM_THREADS) {
    g->most_teams = (int)shape.count;
    g->starts_early = shape.high >= EARLY_START_ARCH;
    return (verdict){0};
  }
  return (verdict){
      SLUICE_NO_DEVICE,
      g->openmp_device < 0 || shape.count == 0
          ? "runs no kernels; check nvidia-smi, and restart after a kernel's fault"
          : "gives teams of fewer than 256 threads; raise or unset OMP_TEAMS_THREAD_LIMIT",
      g->base.error};
}

// ---- What a back end holds of its GPU ----

// The driver never gives two allocations one number. It is 0 for memory that is gone.
static uint64_t number_of(const void *memory) {
  uint64_t number = 0;
  cuPointerGetAttributes(1, (const int[]){CU_POINTER_ATTRIBUTE_BUFFER_ID}, (void *[]){&number},
                         memory);
  return number;
}

// The program may have reset the GPU, or be exiting.
static bool is_alive(const gpu *g) { return g->state && number_of(g->state) == g->state_id; }

static void let_go(gpu *g) {
  if (is_alive(g)) {
    g->base.error = 0;
    release_pools(g);
    if (g->base.bounce) DRIVE(g, cuMemFreeHost(g->base.bounce));
    device_free(&g->base, g->state);
  }
  for (pool *p = g->pools; p < g->pools + POOL_COUNT; p++) *p = (pool){0};
  g->base.base.scratch_bytes = 0;
  g->base.bounce = NULL, g->state = NULL;
}

// The primary context is never released, since opening it again would take a good part of a second.
static verdict take_hold(gpu *g) {
  gpu_backend *b = &g->base;
  b->error = cuDevicePrimaryCtxRetain(&b->context, b->ordinal);
  if (b->error == CUDA_ERROR_DEVICE_UNAVAILABLE)
    return (verdict){
        SLUICE_NO_DEVICE,
        "is held by another process, or closed to all; give each process a GPU of its own",
        b->error};
  if (!b->error && g->request.resets_flags) cuDevicePrimaryCtxSetFlags_v2(b->ordinal, 0);
  DRIVE(g, cuMemAlloc_v2((void **)&g->state, sizeof *g->state));
  g->state_id = number_of(g->state);
  DRIVE(g, cuMemAllocHost_v2((void **)&b->bounce, 2 * BOUNCE_BYTES + TRAY_BYTES +
                                                      QUEUE_SLOTS * sizeof *g->reports +
                                                      MOST_OPEN_LOOPS * sizeof *b->loop_reports));
  if (b->error)
    return (verdict){SLUICE_NO_DEVICE,
                     "does not open; check nvidia-smi, and restart after a kernel's fault",
                     b->error};
  b->tray = b->bounce + 2 * BOUNCE_BYTES;
  g->reports = (report *)(b->tray + TRAY_BYTES);
  b->loop_reports = (sluice_loop_report *)(g->reports + QUEUE_SLOTS), b->life++;
  memset((void *)g->reports, 0, QUEUE_SLOTS * sizeof *g->reports);
  memcpy(b->tray, (void *)&g->reports, sizeof(report *));
  DRIVE(g, cuMemcpyAsync((void *)&g->state->reports, b->tray, sizeof(report *), CU_STREAM_LEGACY));

  // This comes first in any case, since LLVM's runtime would abort if the driver refused the
  // kernels.
  verdict outcome = use_stream(g);
  if (outcome.status || (!g->request.by_openmp && !probe(g).status)) return outcome;
  b->error = 0;
  outcome = use_openmp(g);
  return outcome.status ? outcome : probe(g);
}

static void revive(gpu_backend *b) {
  gpu *g = gpu_of(&b->base);
  if (is_alive(g)) return;
  let_go(g);
  if (g->openmp_device >= 0) { // LLVM's runtime does not outlive a reset
    b->error = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return;
  }
  verdict outcome = take_hold(g);
  if (outcome.status == SLUICE_OK) return;
  let_go(g);
  b->error = outcome.error ? outcome.error : CUDA_ERROR_NO_DEVICE;
}

static void free_memory(gpu_backend *b, void *memory) {
  if (is_alive(gpu_of(&b->base))) device_free(b, memory);
  b->error = 0;
}

static void *staging(gpu_backend *b, int64_t bytes, bool may_grow) {
  pool *p = &gpu_of(&b->base)->pools[STAGING];
  return bytes <= p->bytes || (may_grow && grow(gpu_of(&b->base), STAGING, bytes)) ? p->data : NULL;
}

static void start_copy(gpu_backend *b, void *to, const void *from, int64_t bytes) {
  DRIVE(gpu_of(&b->base), cuMemcpyAsync(to, from, (size_t)bytes, CU_STREAM_LEGACY));
}

static void release_scratch(backend *b) {
  memset(gpu_of(b)->wrong_guesses, 0, sizeof gpu_of(b)->wrong_guesses);
  gpu *g = gpu_of(b);
  (is_alive(g) ? release_pools : let_go)(g);
  g->base.error = 0;
}

static void close_gpu(backend *b) {
  let_go(gpu_of(b));
  free(b);
}

// ---- The table ----

#define ADAPTER(name)                                                                              \
  static sluice_status submit_##name(backend *b, const name##_job *job, result *r) {               \
    pool_marks before = gpu_of(b)->call.taken;                                                     \
    gpu_##name(gpu_of(b), job, r);                                                                 \
    gpu_of(b)->call.taken = before;                                                                \
    return r->status;                                                                              \
  }
EACH_OPERATION(ADAPTER)

static void *spare(backend *b, int64_t bytes) { return take(gpu_of(b), SCRATCH, bytes); }

#define MEMBER(name) .name = submit_##name,
static const backend_ops ops = {.copy = gpu_copy, .spare = spare, EACH_OPERATION(MEMBER)};

__attribute__((visibility("default"))) module_open sluice_offload_open;

verdict sluice_offload_open(gpu_backend **opened, const gpu_request *request) {
  gpu *g = calloc(1, sizeof *g + (size_t)kernel_count() * sizeof *g->functions);
  if (!g) return (verdict){SLUICE_NO_MEMORY, "cannot open without host memory; free some", 0};
  g->request = *request;
  g->base = (gpu_backend){.base = {&ops, .release_scratch = release_scratch, .close = close_gpu},
                          .ordinal = request->ordinal,
                          .revive = revive,
                          .alloc = device_alloc,
                          .free = free_memory,
                          .staging = staging,
                          .start_copy = start_copy,
                          .submit = submit_call,
                          .await = await_call,
                          .drain = drain};
  verdict outcome = take_hold(g);
  if (outcome.error == CUDA_ERROR_OUT_OF_MEMORY)
    outcome =
        (verdict){SLUICE_NO_MEMORY, "is out of memory; free some, or choose another device", 0};
  if (outcome.status == SLUICE_OK)
    *opened = &g->base;
  else
    close_gpu(&g->base.base);
  return outcome;
}
