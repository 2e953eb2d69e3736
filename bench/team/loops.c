// The loops of loop.h, each timed until its result is on the host.
#include "cub.h"
#include "measure.h"

#include <sluice/loop.h>

static const int counts[] = {1000000, 3000000, 10000000, 30000000, 100000000};
enum { SIZES = sizeof counts / sizeof *counts, MOST_FORMS = 4 };

// From -1 to 1, with all the bits of a double.
SLUICE_INLINE double coordinate(int i, uint32_t axis) {
  uint64_t bits = (uint64_t)mix(mix((uint32_t)i) + axis) << 32 | mix((uint32_t)i * 3 + axis);
  return (double)(int64_t)bits * 0x1p-63;
}

static void *random_column(int count, int size, uint32_t axis) {
  void *column = device_memory((int64_t)count * size);
#pragma omp target teams distribute parallel for device(device) is_device_ptr(column)
  for (int i = 0; i < count; i++) {
    if (size == 4)
      ((float *)column)[i] = (float)coordinate(i, axis);
    else
      ((double *)column)[i] = coordinate(i, axis);
  }
  return column;
}

// ---- Listing the points that are near the origin ----

#define IS_NEAR(i) (x[i] * x[i] + y[i] * y[i] + z[i] * z[i] < reach)

static bool *flags;

// A region takes scalars with its launch, and would need a copy for a struct.
#define UNPACK(type, p)                                                                            \
  const type *x = (p)->x, *y = (p)->y, *z = (p)->z, reach = (type)(p)->reach;                      \
  int count = (p)->count, *list __attribute__((unused)) = (p)->list

#define LISTING_FORMS(type)                                                                        \
  static int64_t append_##type##s(const point_set *p) {                                            \
    UNPACK(type, p);                                                                               \
    sluice_list near;                                                                              \
    int64_t length;                                                                                \
    require(sluice_begin_list(context, count, &near) == SLUICE_OK);                                \
    PRAGMA(omp target teams SLUICE_TEAMS(context, count) is_device_ptr(x, y, z, list))             \
    PRAGMA(omp parallel)                                                                           \
    SLUICE_APPEND_IF(near, i, count, IS_NEAR(i), slot, count) list[slot] = (int)i;                 \
    require(sluice_end_list(context, near, &length) == SLUICE_OK);                                 \
    return length;                                                                                 \
  }                                                                                                \
  static void flag_##type##s(const point_set *p, bool *to) {                                       \
    UNPACK(type, p);                                                                               \
    PRAGMA(omp target teams distribute parallel for device(device) is_device_ptr(x, y, z, to))     \
    for (int i = 0; i < count; i++) to[i] = IS_NEAR(i);                                            \
  }                                                                                                \
  static int64_t list_##type##s_in_two_passes(const point_set *p) {                                \
    UNPACK(type, p);                                                                               \
    int starts[1 + TEAM_THREADS] = {0}, length = 0;                                                \
    PRAGMA(omp parallel num_threads(host_threads)) {                                               \
      int thread = omp_get_thread_num(), own = 0, slot = 0;                                        \
      PRAGMA(omp for simd schedule(static) nowait)                                                 \
      for (int i = 0; i < count; i++) own += IS_NEAR(i);                                           \
      starts[thread + 1] = own;                                                                    \
      PRAGMA(omp barrier)                                                                          \
      for (int t = 0; t <= thread; t++) slot += starts[t];                                         \
      if (thread + 1 == omp_get_num_threads()) length = slot + own;                                \
      int end = slot + own;                                                                        \
      PRAGMA(omp for schedule(static) nowait)                                                      \
      for (int i = 0; i < count; i++)                                                              \
        if (slot < end) list[slot] = i, slot += IS_NEAR(i);                                        \
    }                                                                                              \
    return length;                                                                                 \
  }
static int host_threads;
LISTING_FORMS(float)
LISTING_FORMS(double)

static int64_t append(const point_set *p) {
  return (p->size == 4 ? append_floats : append_doubles)(p);
}

static int64_t flag_and_compact(const point_set *p) {
  (p->size == 4 ? flag_floats : flag_doubles)(p, flags);
  int64_t length;
  require(sluice_compact(context, SLUICE_NONE, sluice_device(flags, p->count), SLUICE_NONE,
                         sluice_device(p->list, p->count), &length) == SLUICE_OK);
  return length;
}

static int64_t two_passes(const point_set *p) {
  return (p->size == 4 ? list_floats_in_two_passes : list_doubles_in_two_passes)(p);
}

// Depends on the order of the list, which it then spoils for the next form.
static uint64_t take_fingerprint(int *list, int64_t length) {
  uint64_t sum = (uint64_t)length;
#pragma omp target teams distribute parallel for device(device) is_device_ptr(list)                \
    reduction(+ : sum)
  for (int64_t i = 0; i < length; i++)
    sum += (uint64_t)mix((uint32_t)i) * (uint32_t)list[i], list[i] = 0;
  return sum;
}

typedef int64_t listing(const point_set *);

static void race_listings(const point_set *p) {
  listing *forms[MOST_FORMS] = {append, flag_and_compact, two_passes};
  int count = on_gpu ? 2 : 3;
#if WITH_CUB
  if (on_gpu) forms[count++] = cub_select_zipped, forms[count++] = cub_select_indices;
#endif
  int64_t length = append(p);
  uint64_t expected = take_fingerprint(p->list, length);
  bool right = true;
  for (int f = 1; f < count; f++) right &= take_fingerprint(p->list, forms[f](p)) == expected;
  race *r = race_open(count, BUDGET);
  for (int f; (f = race_next(r, wall_clock())) >= 0;) forms[f](p);
  race_times times[MOST_FORMS];
  race_close(r, times);
  printf("%-7s %10d %5.0f%% %9.1f", p->size == 4 ? "floats" : "doubles", p->count,
         100.0 * (double)length / p->count, 1e6 * times[0].median);
  for (int f = 1; f < count; f++) printf(" %12.2f", times[f].median / times[0].median);
  printf("%s\n", verdict(right));
}

void bench_ordered_append(void) {
  host_threads = omp_get_max_threads() < TEAM_THREADS ? omp_get_max_threads() : TEAM_THREADS;
  printf(
      "\nOrdered append by a distance test; its us, and how many times as long the others take\n");
  printf("%-7s %10s %6s %9s %12s %12s %12s\n", "columns", "items", "near", "append", "flags first",
         on_gpu ? "CUB, zipped" : "two passes", on_gpu ? "CUB, indices" : "");
  for (int size = 4; size <= 8; size *= 2) {
    int most = counts[SIZES - 1];
    point_set p = {random_column(most, size, 0), random_column(most, size, 1),
                   random_column(most, size, 2), .size = size,
                   .list = device_memory(most * (int64_t)sizeof *p.list)};
    flags = device_memory(most);
    for (int s = on_gpu ? 0 : 2; s < SIZES; s += on_gpu ? 1 : 2) {
      p.count = counts[s];
      p.reach = 0.07, race_listings(&p);
      p.reach = 0.97, race_listings(&p);
    }
    void *memory[] = {p.x, p.y, p.z, p.list, flags};
    for (int m = 0; m < 5; m++) free_device_memory(memory[m]);
  }
}

// ---- The dot product ----

static double dot_by_loop(const double *x, const double *y, int count) {
  sluice_sums sums;
  double total = 0;
  require(sluice_begin_sums(context, &sums) == SLUICE_OK);
#pragma omp target teams SLUICE_TEAMS(context, count) is_device_ptr(x, y)
#pragma omp parallel
  SLUICE_SUM_OVER(sums, i, count, sum, 1) sluice_add(sum, x[i] * y[i]);
  require(sluice_end_sums(context, sums, sluice_host(&total, 1)) == SLUICE_OK);
  return total;
}

static double dot_by_call(const double *x, const double *y, int count) {
  sluice_number total;
  require(sluice_dot(context, sluice_device(x, count), sluice_device(y, count), &total) ==
          SLUICE_OK);
  return total.f;
}

static double dot_by_reduction(const double *x, const double *y, int count) {
  double total = 0;
  if (on_gpu) {
#pragma omp target teams distribute parallel for device(device) is_device_ptr(x, y)                \
    reduction(+ : total)
    for (int i = 0; i < count; i++) total += x[i] * y[i];
  } else {
#pragma omp parallel for simd reduction(+ : total)
    for (int i = 0; i < count; i++) total += x[i] * y[i];
  }
  return total;
}

typedef double dot_product(const double *x, const double *y, int count);

static void race_dots(const double *x, const double *y, int items) {
  dot_product *forms[MOST_FORMS] = {dot_by_loop, dot_by_call, dot_by_reduction};
  int count = 3;
#if WITH_CUB
  if (on_gpu) forms[count++] = cub_dot;
#endif
  double totals[MOST_FORMS] = {0};
  race *r = race_open(count, BUDGET);
  for (int f; (f = race_next(r, wall_clock())) >= 0;) totals[f] = forms[f](x, y, items);
  race_times times[MOST_FORMS];
  race_close(r, times);
  bool right = totals[0] == totals[1];
  double peer =
      times[count - 1].median < times[2].median ? times[count - 1].median : times[2].median;
  printf("%10d %10.2f %10.2f", items, peer / times[0].median, peer / times[1].median);
  for (int f = 0; f < count; f++) {
    printf(" %12.1f", 1e6 * times[f].median);
    right &= fabs(totals[f] - totals[0]) < 1e-12 * items;
  }
  printf("%s\n", verdict(right));
}

void bench_dot(void) {
  printf("\nExact dot product of doubles; speed over that of the faster peer, and then us\n");
  printf("%10s %10s %10s %12s %12s %12s %12s\n", "items", "loop", "call", "SLUICE_SUM_OVER",
         "sluice_dot", "reduction(+)", on_gpu ? "CUB" : "");
  double *x = random_column(counts[SIZES - 1], 8, 0), *y = random_column(counts[SIZES - 1], 8, 1);
  for (int s = on_gpu ? 0 : 2; s < SIZES; s++) race_dots(x, y, counts[s]);
  free_device_memory(y);
  free_device_memory(x);
}
