// sluice-bench-mpi [summaries | moves [ITEMS...]]: the global calls, beside what a program would
// otherwise write.
#include "race.h"
#include "ranks.h"

sluice_context *context;
sluice_group group;

static void require(bool success, const char *otherwise) {
  if (success) return;
  fprintf(stderr, "sluice-bench-mpi: %s\n", otherwise);
  MPI_Abort(MPI_COMM_WORLD, 2);
  exit(2);
}

void check(sluice_status status) {
  if (status != SLUICE_OK) require(false, sluice_last_error(context).message);
}

sluice_array room(sluice_type type, int64_t count, sluice_place place) {
  sluice_array array = sluice_numbers(NULL, count, type, place);
  int64_t bytes = count * array.item_size;
  array.data = place == SLUICE_HOST ? malloc(bytes) : sluice_alloc(context, bytes);
  require(array.data, "out of memory");
  return array;
}

void give_back(sluice_array array) {
  if (array.place == SLUICE_HOST)
    free(array.data);
  else
    sluice_free(context, array.data);
}

// The sum of those times is the clock that all ranks agree on.
void time_ways(int ways, void (*prepare)(void), double (*run)(int), double *microseconds) {
  race *r = race_open(ways, 0.05);
  double elapsed = 0;
  for (int way; (way = race_next(r, elapsed)) >= 0;) {
    if (prepare) prepare();
    MPI_Barrier(MPI_COMM_WORLD);
    double start = wall_clock();
    run(way);
    double seconds = wall_clock() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    elapsed += seconds;
  }
  race_times times[MOST_WAYS];
  race_close(r, times);
  for (int way = 0; way < ways; way++) microseconds[way] = times[way].median * 1e6;
}

bool holds_on_all(bool claim) {
  int holds = claim;
  MPI_Allreduce(MPI_IN_PLACE, &holds, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  return holds;
}

static const struct {
  const char *name, *heading;
  bool (*time)(int64_t items);
  int64_t sizes[3];
} parts[] = {{"summaries",
              "Median, us  n a rank    global     local     usual   ratio",
              time_summaries,
              {1 << 8, 1 << 16, 1 << 24}},
             {"moves",
              "Median, us                n a rank    global      peer   ratio  fastest peer",
              time_moves,
              {10000, 100000, 1000000}}};

int main(int argc, char **argv) {
  int support;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &support);
  check(sluice_open(&context, NULL));
  group = sluice_mpi(MPI_COMM_WORLD);
  srandom(group.rank + 1);

  sluice_info info = sluice_describe(context);
  if (group.rank == 0)
    printf("%d ranks of %d threads, with arrays on %s\n", group.size, info.threads,
           info.gpu ? info.gpu : "the host");
  bool right = true, has_run = false;
  for (size_t p = 0; p < sizeof parts / sizeof *parts; p++) {
    if (argc > 1 && strcmp(argv[1], parts[p].name) != 0) continue;
    if (group.rank == 0) puts(parts[p].heading);
    for (int i = 0; i < (argc > 2 ? argc - 2 : 3); i++) {
      int64_t items = argc > 2 ? strtoll(argv[2 + i], NULL, 10) : parts[p].sizes[i];
      require(items >= 256 && items <= 1 << 28, "give each rank from 256 to 2^28 items");
      right &= parts[p].time(items);
    }
    has_run = true;
  }
  require(has_run, "the arguments are [summaries | moves [ITEMS...]]");
  sluice_close(context);
  MPI_Finalize();
  return !right;
}
