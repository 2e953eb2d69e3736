// Each global call that moves no items, beside the local call on the same items, and beside that
// call followed by the collectives that a program would usually write.
#include "ranks.h"

enum { K = 32, BINS = 4096 };

enum { GLOBAL, LOCAL, USUAL, WAYS };

static sluice_array reals, keys, counts, values, sums, bins, best_values, best_indices;

// ---- The rows. Each returns a number on which the global and usual ways have to agree. ----

static double summary_of(sluice_share share) { return (double)(3 * share.first + share.total); }

static sluice_share share_of(int64_t count, int how) {
  sluice_share share = {count, 0, count};
  if (how == LOCAL) return share;
  MPI_Exscan(&count, &share.first, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(&count, &share.total, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  if (group.rank == 0) share.first = 0;
  return share;
}

static double select_half(int how) {
  sluice_test test = sluice_if(SLUICE_GT, 0);
  sluice_share share;
  if (how == GLOBAL)
    check(sluice_global_select(context, group, reals, test, values, SLUICE_NONE, &share));
  else
    check(sluice_select(context, reals, test, values, SLUICE_NONE, &share.count));
  return summary_of(how == GLOBAL ? share : share_of(share.count, how));
}

static double repeat(int how) {
  sluice_array none = SLUICE_NONE;
  sluice_share share;
  if (how == GLOBAL)
    check(sluice_global_repeat(context, group, reals, counts, values, none, none, &share));
  else
    check(sluice_repeat(context, reals, counts, values, none, none, &share.count));
  return summary_of(how == GLOBAL ? share : share_of(share.count, how));
}

// The usual way is spared adding the earlier ranks' sum to its items.
static double scan(int how) {
  sluice_number total;
  if (how == GLOBAL)
    check(sluice_global_scan(context, group, counts, SLUICE_EXCLUSIVE, sums, &total));
  else
    check(sluice_scan(context, counts, SLUICE_EXCLUSIVE, sums, &total));
  return (double)(how == USUAL ? share_of(total.i, how).total : total.i);
}

static double sum(int how) {
  sluice_number total;
  check(how == GLOBAL ? sluice_global_sum(context, group, reals, &total)
                      : sluice_sum(context, reals, &total));
  float all = (float)total.f;
  if (how == USUAL) MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  return all;
}

static double argmax(int how) {
  sluice_best best;
  check(how == GLOBAL ? sluice_global_argmax(context, group, reals, 0, &best)
                      : sluice_argmax(context, reals, 0, &best));
  if (how != USUAL) return (double)best.index;
  struct {
    float value;
    int index;
  } own = {(float)best.value.f, (int)(group.rank * reals.count + best.index)};
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_FLOAT_INT, MPI_MAXLOC, MPI_COMM_WORLD);
  return own.index;
}

// The outputs are on the host, and have room for every rank's.
static double top_k(int how) {
  int64_t *indices = best_indices.data;
  if (how == GLOBAL)
    check(sluice_global_top_k(context, group, reals, K, 0, best_values, best_indices, NULL));
  else
    check(sluice_top_k(context, reals, K, 0, best_values, best_indices, NULL));
  if (how != USUAL) return (double)indices[K - 1];

  float leaders[K];
  int64_t places[K];
  memcpy(leaders, best_values.data, sizeof leaders);
  for (int j = 0; j < K; j++) places[j] = group.rank * reals.count + indices[j];
  MPI_Allgather(leaders, K, MPI_FLOAT, best_values.data, K, MPI_FLOAT, MPI_COMM_WORLD);
  MPI_Allgather(places, K, MPI_INT64_T, indices, K, MPI_INT64_T, MPI_COMM_WORLD);
  check(sluice_top_k(context, best_values, K, 0, sluice_host(leaders, K), sluice_host(places, K),
                     NULL));
  return (double)indices[places[K - 1]];
}

// Every way starts from empty bins and ends with them on the host, where any MPI can reach them.
static double scatter_add(int how) {
  static float home[BINS];
  check(sluice_fill(context, sluice_number_of(0), bins));
  check(how == GLOBAL
            ? sluice_global_scatter_add(context, group, reals, keys, bins)
            : sluice_scatter_add(context, reals, keys,
                                 how == USUAL ? SLUICE_ANY_ORDER : SLUICE_REPRODUCIBLE, bins));
  check(sluice_copy(context, bins, sluice_host(home, BINS)));
  if (how == USUAL) MPI_Allreduce(MPI_IN_PLACE, home, BINS, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  return home[0] + 3.0 * home[BINS - 1];
}

static const struct {
  const char *name;
  double (*run)(int how);
} rows[] = {{"select", select_half}, {"repeat", repeat}, {"scan", scan},          {"sum", sum},
            {"argmax", argmax},      {"top-k", top_k},   {"scatter", scatter_add}};

// ---- Timing ----

// Of `choices` integers in a row, or for floats of sixteenths around 0, whose sums are exact.
static sluice_array drawn(sluice_type type, int64_t count, int choices) {
  sluice_array home = room(type, count, SLUICE_HOST), array = room(type, count, SLUICE_DEVICE);
  for (int64_t i = 0; i < count; i++) {
    int draw = (int)(random() % choices), other = (int)(random() % choices);
    if (type == SLUICE_F32)
      ((float *)home.data)[i] = (float)(draw - other) / 16;
    else
      ((int *)home.data)[i] = draw;
  }
  check(sluice_copy(context, home, array));
  give_back(home);
  return array;
}

bool time_summaries(int64_t n) {
  reals = drawn(SLUICE_F32, n, 256), keys = drawn(SLUICE_I32, n, BINS);
  counts = drawn(SLUICE_I32, n, 3), values = room(SLUICE_F32, 2 * n, SLUICE_DEVICE);
  sums = room(SLUICE_I64, n, SLUICE_DEVICE), bins = room(SLUICE_F32, BINS, SLUICE_DEVICE);
  best_values = room(SLUICE_F32, K * group.size, SLUICE_HOST);
  best_indices = room(SLUICE_I64, K * group.size, SLUICE_HOST);
  bool all_right = true;
  for (size_t r = 0; r < sizeof rows / sizeof *rows; r++) {
    double answers[WAYS], times[WAYS];
    for (int how = 0; how < WAYS; how++) answers[how] = rows[r].run(how);
    time_ways(WAYS, NULL, rows[r].run, times);
    bool right = holds_on_all(answers[GLOBAL] == answers[USUAL]);
    all_right &= right;
    if (group.rank == 0)
      printf("%-10s %9lld %9.2f %9.2f %9.2f %6.2fx%s\n", rows[r].name, (long long)n, times[GLOBAL],
             times[LOCAL], times[USUAL], times[USUAL] / times[GLOBAL], right ? "" : "  WRONG");
  }
  sluice_array arrays[] = {reals, keys, counts, values, sums, bins, best_values, best_indices};
  for (size_t a = 0; a < sizeof arrays / sizeof *arrays; a++) give_back(arrays[a]);
  return all_right;
}
