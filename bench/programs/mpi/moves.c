// Migrate and sort, beside the fastest of the ways in peers.h.
#include "peers.h"

static int64_t migrate(const task *t) {
  sluice_share share;
  check(sluice_global_migrate(context, group, t->destinations, t->columns, t->in.of, t->out.of,
                              &share));
  return share.count;
}

static int64_t sort(const task *t) {
  sluice_share share;
  check(sluice_global_sort(context, group, 1, t->columns, t->in.of, NULL, SLUICE_EVEN_SHARE,
                           t->out.of, &share));
  return share.count;
}

typedef struct {
  const char *name;
  int64_t (*run)(const task *);
  bool needs_host, needs_two_tables;
} way;

// Those that need the host come last.
static const way migrations[MOST_WAYS] = {{"global", .run = migrate},
                                          {"bin and send", .run = bin_and_send},
                                          {"pack structs", pack_structs, .needs_host = true},
                                          {"pack columns", pack_columns, true, true}},
                 sorts[MOST_WAYS] = {{"global", .run = sort},
                                     {"split, then sort", .run = split_then_sort},
                                     {"sort twice", .run = sort_twice}};

// The items that do not go anywhere stay, but for 2% that go to the two neighbours.
static const struct row {
  const char *name;
  const way *ways;
  int columns;
  bool go_anywhere, in_place;
} rows[] = {{"migrate 2%", migrations, COLUMNS, false, false},
            {"migrate 2% in place", migrations, COLUMNS, false, true},
            {"migrate all", migrations, COLUMNS, true, false},
            {"migrate all in place", migrations, COLUMNS, true, true},
            {"sort pairs", sorts, 2, true, false},
            {"sort particles", sorts, COLUMNS, true, false},
            {"sort particles in place", sorts, COLUMNS, true, true},
            {"sort after 2% in place", sorts, COLUMNS, false, true}};

static const struct row *row;
static int64_t items;
static table drawn, own, other, home;
static sluice_array destinations;

static void copy_table(table from, table to) {
  for (int c = 0; c < row->columns; c++) check(sluice_copy(context, from.of[c], to.of[c]));
}

// An item's key is its destination and a fraction.
static void draw(void) {
  sluice_array ranks = room(SLUICE_I32, items, SLUICE_HOST);
  for (int64_t i = 0; i < items; i++) {
    int step = random() % 50 ? 0 : random() % 2 ? 1 : group.size - 1;
    int to = (int)((row->go_anywhere ? random() : group.rank + step) % group.size);
    ((int *)ranks.data)[i] = to;
    ((double *)home.of[0].data)[i] = to + (double)random() / 0x1p31;
    ((int64_t *)home.of[1].data)[i] = group.rank * items + i;
    for (int f = 0; f < FLOATS; f++) ((float *)home.of[2 + f].data)[i] = (float)i;
  }
  copy_table(first_of(home, items), drawn);
  check(sluice_copy(context, ranks, destinations));
  give_back(ranks);
}

static void restore(void) { copy_table(drawn, own); }

static table output_of(int w) {
  return row->in_place && !row->ways[w].needs_two_tables ? own : other;
}

static double run(int w) {
  return (double)row->ways[w].run(
      &(task){row->columns, first_of(own, items), output_of(w), destinations});
}

// Of which ids are on which rank, or for a sort at which place in the whole.
static uint64_t checksum_of(int w) {
  restore();
  int64_t count = (int64_t)run(w), first = 0;
  copy_table(first_of(output_of(w), count), home);
  MPI_Exscan(&count, &first, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  uint64_t sum = 0;
  for (int64_t i = 0; i < count; i++) {
    uint64_t place = row->ways == sorts ? (group.rank ? first : 0) + i : group.rank;
    sum += (place + 1) * (((uint64_t *)home.of[1].data)[i] + 1);
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

static bool time_row(void) {
  bool on_gpu = sluice_describe(context).gpu, right = true;
  draw();
  uint64_t checksum = checksum_of(0);
  int ways = 1, best = 1;
  for (; ways < MOST_WAYS && row->ways[ways].run && !(on_gpu && row->ways[ways].needs_host); ways++)
    right &= checksum_of(ways) == checksum;
  double times[MOST_WAYS];
  time_ways(ways, row->in_place ? restore : NULL, run, times);
  for (int w = 2; w < ways; w++) best = times[w] < times[best] ? w : best;
  if (group.rank == 0)
    printf("%-24s %9lld %9.1f %9.1f %6.2fx  %s%s\n", row->name, (long long)items, times[0],
           times[best], times[best] / times[0], row->ways[best].name, right ? "" : "  WRONG");
  fflush(stdout);
  return right;
}

bool time_moves(int64_t count) {
  items = count;
  int64_t most = 2 * items; // for a sample sort's uneven shares
  drawn = table_of(items, SLUICE_DEVICE), home = table_of(most, SLUICE_HOST);
  own = table_of(most, SLUICE_DEVICE), other = table_of(most, SLUICE_DEVICE);
  destinations = room(SLUICE_I32, items, SLUICE_DEVICE);
  open_peers(most);
  bool right = true;
  for (row = rows; row < rows + sizeof rows / sizeof *rows; row++) right &= time_row();
  close_peers();
  give_table_back(drawn), give_table_back(home), give_table_back(own), give_table_back(other);
  give_back(destinations);
  return right;
}
