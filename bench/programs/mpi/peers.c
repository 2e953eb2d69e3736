#include "peers.h"

typedef struct {
  double key;
  int64_t id;
  float others[FLOATS];
} particle;

// A sample sort's shares are then within about a tenth of even.
enum { SAMPLES = 256 };

static bool on_gpu;
static table sending, arrived, host_sending, host_arrived;
static sluice_array buckets, struct_memory;
static particle *structs_out, *structs_in;
static double *samples;
static int *counts, *starts, *counts_in, *starts_in, *cursors;

table table_of(int64_t count, sluice_place place) {
  table t;
  for (int c = 0; c < COLUMNS; c++)
    t.of[c] = room(c == 0 ? SLUICE_F64 : c == 1 ? SLUICE_I64 : SLUICE_F32, count, place);
  return t;
}

table first_of(table t, int64_t count) {
  for (int c = 0; c < COLUMNS; c++) t.of[c].count = count;
  return t;
}

void give_table_back(table t) {
  for (int c = 0; c < COLUMNS; c++) give_back(t.of[c]);
}

void open_peers(int64_t count) {
  on_gpu = sluice_describe(context).gpu;
  sending = table_of(count, SLUICE_DEVICE), arrived = table_of(count, SLUICE_DEVICE);
  host_sending = table_of(count, SLUICE_HOST), host_arrived = table_of(count, SLUICE_HOST);
  buckets = room(SLUICE_I32, count, SLUICE_DEVICE);
  struct_memory = room(SLUICE_U8, 2 * count * (int64_t)sizeof(particle), SLUICE_HOST);
  structs_out = struct_memory.data, structs_in = structs_out + count;
  samples = room(SLUICE_F64, SAMPLES * group.size, SLUICE_HOST).data;
  int each = group.size + 1;
  counts = room(SLUICE_I32, 5 * each, SLUICE_HOST).data;
  starts = counts + each, counts_in = starts + each, starts_in = counts_in + each;
  cursors = starts_in + each;
}

void close_peers(void) {
  give_table_back(sending), give_table_back(arrived);
  give_table_back(host_sending), give_table_back(host_arrived);
  give_back(buckets), give_back(struct_memory);
  free(samples), free(counts);
}

// ---- MPI ----

static void add_up(const int *lengths, int *offsets) {
  offsets[0] = 0;
  for (int r = 0; r < group.size; r++) offsets[r + 1] = offsets[r] + lengths[r];
}

// The items that stay have their place among those that arrive, and MPI does not copy them.
static int exchange_counts(void) {
  MPI_Alltoall(counts, 1, MPI_INT, counts_in, 1, MPI_INT, MPI_COMM_WORLD);
  add_up(counts_in, starts_in);
  int staying = counts[group.rank];
  counts[group.rank] = counts_in[group.rank] = 0;
  return staying;
}

static void exchange_column(sluice_array from, sluice_array to) {
  MPI_Datatype type = from.item_size == 8 ? MPI_INT64_T : MPI_INT32_T;
  MPI_Alltoallv(from.data, counts, starts, type, to.data, counts_in, starts_in, type,
                MPI_COMM_WORLD);
}

// ---- Loops ----

typedef struct {
  double *key;
  int64_t *id;
  float *others[FLOATS];
} pointers;

static pointers pointers_of(const table *t) {
  pointers p = {t->of[0].data, .id = t->of[1].data};
  for (int f = 0; f < FLOATS; f++) p.others[f] = t->of[2 + f].data;
  return p;
}

static inline particle load(pointers from, int64_t i) {
  particle p = {from.key[i], .id = from.id[i]};
  for (int f = 0; f < FLOATS; f++) p.others[f] = from.others[f][i];
  return p;
}

static inline void store(pointers to, int64_t i, particle p) {
  to.key[i] = p.key, to.id[i] = p.id;
  for (int f = 0; f < FLOATS; f++) to.others[f][i] = p.others[f];
}

// Adding to one count again and again would wait for each sum, so a rank's own is what is left.
static void count_leavers(const task *t) {
  const int *to = t->destinations.data, self = group.rank;
  int64_t count = t->destinations.count;
  memset(counts, 0, group.size * sizeof *counts);
  for (int64_t i = 0; i < count; i++)
    if (to[i] != self) counts[to[i]]++;
  add_up(counts, starts);
  memcpy(cursors, starts, group.size * sizeof *cursors);
}

int64_t pack_columns(const task *t) {
  const int *to = t->destinations.data, self = group.rank;
  int64_t count = t->destinations.count;
  count_leavers(t);
  counts[self] = (int)count - starts[group.size];
  exchange_counts();
  pointers in = pointers_of(&t->in), out = pointers_of(&t->out), sent = pointers_of(&sending);
  for (int64_t i = 0, kept = starts_in[self]; i < count; i++) {
    if (to[i] == self)
      store(out, kept++, load(in, i));
    else
      store(sent, cursors[to[i]]++, load(in, i));
  }
  for (int c = 0; c < COLUMNS; c++) exchange_column(sending.of[c], t->out.of[c]);
  return starts_in[group.size];
}

int64_t pack_structs(const task *t) {
  static MPI_Datatype type;
  static bool has_type;
  if (!has_type) MPI_Type_contiguous(sizeof(particle), MPI_BYTE, &type), MPI_Type_commit(&type);
  has_type = true;
  const int *to = t->destinations.data, self = group.rank;
  int64_t count = t->destinations.count, kept = 0;
  count_leavers(t);
  exchange_counts();
  pointers in = pointers_of(&t->in), out = pointers_of(&t->out);
  for (int64_t i = 0; i < count; i++) {
    if (to[i] == self)
      store(out, kept++, load(in, i));
    else
      structs_out[cursors[to[i]]++] = load(in, i);
  }
  MPI_Alltoallv(structs_out, counts, starts, type, structs_in, counts_in, starts_in, type,
                MPI_COMM_WORLD);
  for (int i = 0; i < starts_in[group.size]; i++) store(out, kept++, structs_in[i]);
  return kept;
}

// ---- Local calls ----

static void copy_part(sluice_array from, int64_t first, sluice_array to, int64_t place,
                      int64_t count) {
  from.data = (char *)from.data + first * from.item_size;
  to.data = (char *)to.data + place * to.item_size;
  from.count = to.count = count;
  if (count > 0) check(sluice_copy(context, from, to));
}

static void copy_others(sluice_array from, sluice_array to, const int *offsets) {
  int after = offsets[group.rank + 1];
  copy_part(from, 0, to, 0, offsets[group.rank]);
  copy_part(from, after, to, after, offsets[group.size] - after);
}

// Sends what `starts` divides among the ranks.
static int64_t send_table(int columns, const table *to) {
  for (int r = 0; r < group.size; r++) counts[r] = starts[r + 1] - starts[r];
  int staying = exchange_counts();
  for (int c = 0; c < columns; c++) {
    if (on_gpu) copy_others(sending.of[c], host_sending.of[c], starts);
    exchange_column((on_gpu ? host_sending : sending).of[c], (on_gpu ? host_arrived : *to).of[c]);
    if (on_gpu) copy_others(host_arrived.of[c], to->of[c], starts_in);
  }
  check(sluice_defer(context));
  for (int c = 0; c < columns; c++)
    copy_part(sending.of[c], starts[group.rank], to->of[c], starts_in[group.rank], staying);
  check(sluice_wait(context));
  return starts_in[group.size];
}

static void bin(const task *t, sluice_array destinations) {
  check(sluice_bin_columns(context, destinations, t->columns, t->in.of, sending.of,
                           sluice_host(starts, group.size + 1), SLUICE_NONE, NULL));
}

int64_t bin_and_send(const task *t) {
  bin(t, t->destinations);
  return send_table(t->columns, &t->out);
}

// From evenly spaced keys of every rank.
static sluice_array choose_splitters(sluice_array keys) {
  int64_t step = keys.count / SAMPLES;
  keys.data = (double *)keys.data + step / 2, keys.count = SAMPLES;
  check(sluice_copy(context, sluice_rows(keys, 1, step * (int64_t)sizeof(double)),
                    sluice_host(samples + group.rank * SAMPLES, SAMPLES)));
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DOUBLE, samples, SAMPLES, MPI_DOUBLE, MPI_COMM_WORLD);
  sluice_array all = sluice_host(samples, SAMPLES * group.size), none = SLUICE_NONE;
  check(sluice_sort(context, all, none, SLUICE_ASCENDING, all, none, none));
  for (int r = 1; r < group.size; r++) samples[r - 1] = samples[r * SAMPLES];
  return sluice_host(samples, group.size - 1);
}

static void sort(int columns, table from, table to) {
  check(sluice_sort_columns(context, 1, columns, from.of, NULL, SLUICE_NONE, to.of, SLUICE_NONE));
}

static int64_t send_and_sort(const task *t) {
  int64_t count = send_table(t->columns, &arrived);
  sort(t->columns, first_of(arrived, count), t->out);
  return count;
}

int64_t split_then_sort(const task *t) {
  sluice_array keys = t->in.of[0], ranks = buckets;
  ranks.count = keys.count;
  check(sluice_search(context, choose_splitters(keys), keys, SLUICE_RIGHT, ranks));
  bin(t, ranks);
  return send_and_sort(t);
}

int64_t sort_twice(const task *t) {
  sort(t->columns, t->in, sending);
  sluice_array keys = first_of(sending, t->in.of[0].count).of[0];
  check(sluice_search(context, keys, choose_splitters(keys), SLUICE_LEFT,
                      sluice_host(starts + 1, group.size - 1)));
  starts[0] = 0, starts[group.size] = (int)keys.count;
  return send_and_sort(t);
}
