#include "self_check.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_ITEMS = 1 << 19, BINS = 1000, BEST = 20 };

typedef struct {
  sluice_context *context;
  int32_t count;
  int32_t *keys, *wanted, *found; // on the host
  int32_t *in, *out;              // on the device
} check;

static sluice_array input(const check *c) { return sluice_device(c->in, c->count); }

static bool out_is_wanted(const check *c, int64_t count) {
  return !sluice_copy(c->context, sluice_device(c->out, count), sluice_host(c->found, count)) &&
         memcmp(c->found, c->wanted, (size_t)count * sizeof *c->found) == 0;
}

static bool selects(const check *c) {
  int64_t count = 0, kept;
  for (int32_t i = 0; i < c->count; i++)
    if (c->keys[i] > BINS / 2) c->wanted[count++] = i;
  return !sluice_select(c->context, input(c), sluice_if(SLUICE_GT, BINS / 2), SLUICE_NONE,
                        sluice_device(c->out, c->count), &kept) &&
         kept == count && out_is_wanted(c, count);
}

static bool scans(const check *c) {
  for (int32_t i = 0, sum = 0; i < c->count; i++) c->wanted[i] = sum += c->keys[i];
  return !sluice_scan(c->context, input(c), SLUICE_INCLUSIVE, sluice_device(c->out, c->count),
                      NULL) &&
         out_is_wanted(c, c->count);
}

static bool finds_the_best(const check *c) {
  int count = 0;
  for (int32_t key = BINS - 1; count < BEST; key--)
    for (int32_t i = 0; i < c->count && count < BEST; i++)
      if (c->keys[i] == key) c->wanted[count++] = i;
  sluice_best best;
  return !sluice_argmax(c->context, input(c), 0, &best) && best.index == c->wanted[0] &&
         !sluice_top_k(c->context, input(c), BEST, 0, SLUICE_NONE, sluice_device(c->out, BEST),
                       NULL) &&
         out_is_wanted(c, BEST);
}

// Repeating each key as often as it was counted sorts them.
static bool counts_repeats_and_sorts(const check *c) {
  int32_t counts[BINS] = {0}, count = 0;
  for (int32_t i = 0; i < c->count; i++) counts[c->keys[i]]++;
  for (int32_t key = 0; key < BINS; key++)
    for (; counts[key] > 0; counts[key]--) c->wanted[count++] = key;
  sluice_array bins = sluice_host(counts, BINS), out = sluice_device(c->out, count);
  return !sluice_scatter_add(c->context, SLUICE_NONE, input(c), SLUICE_REPRODUCIBLE, bins) &&
         !sluice_repeat(c->context, SLUICE_NONE, bins, SLUICE_NONE, out, SLUICE_NONE, NULL) &&
         out_is_wanted(c, count) && !sluice_fill(c->context, sluice_number_of(0), out) &&
         !sluice_sort(c->context, input(c), SLUICE_NONE, SLUICE_ASCENDING, out, SLUICE_NONE,
                      SLUICE_NONE) &&
         out_is_wanted(c, count);
}

static const char *check_once(check *c, uint64_t *random) {
  c->count = MOST_ITEMS - (int32_t)(*random >> 48);
  for (int32_t i = 0; i < c->count; i++) {
    *random = *random * 6364136223846793005u + 1;
    c->keys[i] = (int32_t)((*random >> 32) % BINS);
  }
  if (!sluice_copy(c->context, sluice_host(c->keys, c->count), input(c)) && selects(c) &&
      scans(c) && finds_the_best(c) && counts_repeats_and_sorts(c))
    return NULL;
  sluice_error error = sluice_last_error(c->context);
  return error.status ? error.message : "a result is wrong; do not use this machine or this build";
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

const char *self_check(sluice_context *context, double seconds, int *rounds) {
  static int32_t keys[MOST_ITEMS], wanted[MOST_ITEMS], found[MOST_ITEMS];
  int32_t *device = sluice_alloc(context, 2 * sizeof keys);
  if (!device) return sluice_last_error(context).message;
  check c = {context, 0, keys, wanted, found, device, device + MOST_ITEMS};
  const char *problem = NULL;
  uint64_t random = 1;
  double end = seconds_now() + seconds;
  *rounds = 0;
  do problem = check_once(&c, &random), ++*rounds;
  while (!problem && seconds_now() < end);
  sluice_free(context, device);
  return problem;
}
