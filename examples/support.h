// What the examples have in common: a context, memory, random numbers and a checksum.
#pragma once

#include <sluice/sluice.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static sluice_context *context;
static int device; // for device() clauses: the GPU if the context has one, else the host

__attribute__((format(printf, 1, 2))) static inline _Noreturn void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("error: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(EXIT_FAILURE);
}

static inline void check(sluice_status status) {
  if (status != SLUICE_OK) fail("%s", sluice_last_error(context).message);
}

static inline void open_sluice(void) {
  sluice_status status = sluice_open(&context, NULL);
  if (status != SLUICE_OK) {
    fprintf(stderr, "error: %s\n", sluice_last_error(NULL).message);
    exit((int)status);
  }
  device = sluice_device_number(context);
}

// ---- Memory ----

static inline void *host_memory(int64_t bytes) {
  void *memory = calloc((size_t)bytes + 1, 1);
  if (!memory) fail("cannot allocate %" PRId64 " bytes", bytes);
  return memory;
}

enum { MOST_BLOCKS = 64 };
static void *blocks[MOST_BLOCKS];
static int block_count;

// On the GPU if there is one, else on the host. It lasts until close_sluice.
static inline void *device_memory(int64_t bytes) {
  if (block_count == MOST_BLOCKS) fail("more than %d blocks of device memory", MOST_BLOCKS);
  void *memory = sluice_alloc(context, bytes);
  if (!memory) fail("%s", sluice_last_error(context).message);
  return blocks[block_count++] = memory;
}
#define ON_DEVICE(type, count) ((type *)device_memory((int64_t)sizeof(type) * (count)))

// A copy in host memory, which the caller frees.
static inline void *fetch(sluice_array array) {
  void *items = host_memory(array.count * array.item_size);
  sluice_array copy = sluice_records(items, array.count, array.item_size, SLUICE_HOST);
  copy.type = array.type;
  check(sluice_copy(context, array, copy));
  return items;
}

// Says where the program ran.
static inline void close_sluice(void) {
  sluice_info info = sluice_describe(context);
  if (info.gpu)
    printf("Ran on the GPU: %s\n", info.gpu);
  else
    printf("Ran on the host: %d threads, %s\nNo GPU: %s\n", info.threads, info.instruction_set,
           info.why_no_gpu);
  while (block_count > 0) sluice_free(context, blocks[--block_count]);
  sluice_close(context);
}

// ---- Numbers ----

// From 0 up to 1. It depends on nothing but its arguments, so any thread can draw it, anywhere.
static inline float uniform(int64_t index, int stream) {
  uint64_t bits = ((uint64_t)index << 8 | (uint8_t)stream) * 0x9E3779B97F4A7C15 + 1;
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  return (float)(uint32_t)(bits >> 40) * 0x1p-24f;
}

// Prints the FNV-1a hash of the arrays' bytes.
static inline void print_checksum(int count, const sluice_array *arrays) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const sluice_array *array = arrays; array < arrays + count; array++) {
    unsigned char *bytes = fetch(*array);
    for (int64_t i = 0; i < array->count * array->item_size; i++)
      hash = (hash ^ bytes[i]) * 0x100000001b3;
    free(bytes);
  }
  printf("Checksum   %016" PRIx64 "\n", hash);
}
