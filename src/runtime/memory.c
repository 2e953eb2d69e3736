// Device memory and scratch.
#include "runtime/call.h"
#include "runtime/loops.h"

#include <inttypes.h>
#include <stdlib.h>

static void *allocate(sluice_context *context, int64_t bytes) {
  if (bytes < 0) {
    fail(context, SLUICE_BAD_ARGUMENT, "`bytes` is %" PRId64 "; pass 0 or more", bytes);
    return NULL;
  }
  // Zero bytes get a block too, so that null always means failure.
  enum { ALIGNMENT = 64 };
  int64_t whole = round_up(min64(max64(bytes, 1), INT64_MAX / 2), ALIGNMENT);
  gpu_backend *gpu = find_home(context);
  if (gpu) gpu->revive(gpu);
  void *memory = gpu ? gpu->alloc(gpu, whole) : aligned_alloc(ALIGNMENT, (size_t)whole);
  if (!memory && (!gpu || check_gpu(context, gpu) == SLUICE_OK))
    fail(context, SLUICE_NO_MEMORY,
         "no room for %" PRId64 " bytes in %s memory; free some, or ask for less", bytes,
         gpu ? "GPU" : "host");
  return memory;
}

void *sluice_alloc(sluice_context *context, int64_t bytes) {
  if (enter(context, __func__) != SLUICE_OK) return NULL;
  void *memory = allocate(context, bytes);
  leave(context);
  return memory;
}

void sluice_free(sluice_context *context, void *memory) {
  if (!context || !memory) return;
  await_turn(context);
  settle(context);
  gpu_backend *gpu = find_home(context);
  if (gpu)
    gpu->free(gpu, memory);
  else if (!context->home || driver_owner(context->driver, memory) != OWNER_LOST)
    free(memory);
  leave(context);
}

int64_t sluice_scratch_bytes(const sluice_context *context) {
  if (!context) return 0;
  int64_t bytes = context->host->scratch_bytes + queue_bytes(&context->queue) + loop_bytes(context);
  for (const gpu_backend *gpu = context->gpus; gpu; gpu = gpu->next)
    bytes += gpu->base.scratch_bytes;
  return bytes;
}

void sluice_release_scratch(sluice_context *context) {
  if (!context) return;
  await_turn(context);
  settle(context);
  release_queue(&context->queue);
  release_loops(context, false);
  context->host->release_scratch(context->host);
  for (gpu_backend *gpu = open_gpus(context); gpu; gpu = gpu->next)
    gpu->base.release_scratch(&gpu->base);
  leave(context);
}
