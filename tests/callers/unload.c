// A program with no OpenMP of its own loads the library, works and unloads it, several times, as a
// plug-in's host does. Usage: test-unload LIBRARY
#include <dlfcn.h>
#include <sluice/sluice.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define IMPORT(name) __typeof__(&(name)) name##_ = (__typeof__(&(name)))dlsym(library, #name)

enum { ITEMS = 1 << 19 };

static bool sums(void *library, sluice_array ones) {
  IMPORT(sluice_open);
  IMPORT(sluice_sum);
  IMPORT(sluice_close);
  sluice_context *context;
  sluice_number total;
  bool right = !sluice_open_(&context, &(sluice_options){.threads = 2}) &&
               !sluice_sum_(context, ones, &total) && total.i == ITEMS;
  sluice_close_(context);
  return right;
}

int main(int argc, char **argv) {
  static int32_t ones[ITEMS];
  for (int i = 0; i < ITEMS; i++) ones[i] = 1;
  for (int round = 0; round < 3; round++) {
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library || !sums(library, (sluice_array){ones, ITEMS, sizeof *ones, .type = SLUICE_I32}) ||
        dlclose(library)) {
      fprintf(stderr, "Round %d failed.\n", round);
      return EXIT_FAILURE;
    }
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL); // for idle threads to run on
  }
}
