// Times team.h and loop.h against what their users would otherwise write, on the GPU if there is
// one. Arguments choose among the parts.
#include "measure.h"

#include <stdlib.h>
#include <string.h>

sluice_context *context;
int device;
bool on_gpu;

static bool all_right = true;

void require(bool success) {
  if (success) return;
  fprintf(stderr, "sluice-bench-team: %s\n", sluice_last_error(context).message);
  exit(EXIT_FAILURE);
}

void *device_memory(int64_t bytes) {
  void *memory = sluice_alloc(context, bytes);
  require(memory);
  return memory;
}

void free_device_memory(void *memory) { sluice_free(context, memory); }

void copy_home(void *to, const void *from, int64_t bytes) {
  require(sluice_copy(context, sluice_device((const char *)from, bytes),
                      sluice_host((char *)to, bytes)) == SLUICE_OK);
}

const char *verdict(bool right) {
  all_right &= right;
  return right ? "" : "  WRONG";
}

static const struct {
  const char *name;
  void (*run)(void);
} parts[] = {{"append", bench_append},
             {"queue", bench_queue},
             {"ordered", bench_ordered_append},
             {"dot", bench_dot}};
enum { PARTS = sizeof parts / sizeof *parts };

int main(int argc, char **argv) {
  bool chosen[PARTS] = {0};
  for (int i = 1; i < argc; i++) {
    int part = 0;
    while (part < PARTS && strcmp(argv[i], parts[part].name) != 0) part++;
    if (part == PARTS) {
      fputs("Usage: sluice-bench-team [append] [queue] [ordered] [dot]\n", stderr);
      return EXIT_FAILURE;
    }
    chosen[part] = true;
  }
  require(sluice_open(&context, NULL) == SLUICE_OK);
  const char *gpu = sluice_describe(context).gpu;
  device = sluice_device_number(context);
  on_gpu = gpu;
  setvbuf(stdout, NULL, _IOLBF, 0);
  printf("On %s. Each time is a median.\n", gpu ? gpu : "the host");
  for (int part = 0; part < PARTS; part++)
    if (argc == 1 || chosen[part]) parts[part].run();
  sluice_close(context);
  return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
