#include "host/host.h"
#include "host/tuning.h"

#include <stdlib.h>
#include <string.h>

extern const backend_ops host_ops_portable, host_ops_neon, host_ops_avx2, host_ops_avx512;

// Each returns its set's table, or null if this build or this processor lacks the set.
static const backend_ops *find_portable(void) { return &host_ops_portable; }

static const backend_ops *find_neon(void) {
#ifdef HAVE_NEON // as every 64-bit Arm processor does
  return &host_ops_neon;
#else
  return NULL;
#endif
}

static const backend_ops *find_avx2(void) {
#ifdef HAVE_X86_SETS
  __builtin_cpu_init(); // a context may be opened from a constructor
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt"))
    return &host_ops_avx2;
#endif
  return NULL;
}

static const backend_ops *find_avx512(void) {
#ifdef HAVE_X86_SETS
  if (find_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    return &host_ops_avx512;
#endif
  return NULL;
}

// Widest first.
static const struct {
  const char *name;
  const backend_ops *(*find)(void);
} sets[] = {
    {"avx512", find_avx512}, {"avx2", find_avx2}, {"neon", find_neon}, {"portable", find_portable}};

static void release(backend *host, allocation *held) {
  free(held->memory);
  host->scratch_bytes -= held->bytes;
  *held = (allocation){0};
}

static void release_scratch(backend *host) {
  for (int layer = 0; layer < SCRATCH_LAYERS; layer++)
    release(host, &((host_state *)host)->scratch[layer]);
}

void *reserve(backend *host, scratch_layer layer, int64_t bytes) {
  allocation *held = &((host_state *)host)->scratch[layer];
  if (bytes <= held->bytes) return held->memory;
  release(host, held);
  bytes = round_up(bytes, LINE_BYTES);
  held->memory = aligned_alloc(LINE_BYTES, (size_t)bytes);
  if (held->memory) held->bytes = bytes;
  host->scratch_bytes += held->bytes;
  return held->memory;
}

static void close_host(backend *host) {
  release_scratch(host);
  free(host);
}

sluice_status host_open(backend **host, thread_wish threads, const char *widest,
                        const char **instruction_set) {
  *host = NULL;
  int set = 0;
  while (widest && strcmp(widest, sets[set].name) != 0)
    if (++set == COUNT_OF(sets)) return SLUICE_BAD_ARGUMENT;
  while (set < COUNT_OF(sets) - 1 && !sets[set].find()) set++;

  host_state *state = malloc(sizeof *state);
  if (!state) return SLUICE_NO_MEMORY;
  *state = (host_state){
      .base = {.ops = sets[set].find(), .release_scratch = release_scratch, .close = close_host},
      .threads = threads,
  };
  *host = &state->base;
  *instruction_set = sets[set].name;
  return SLUICE_OK;
}
