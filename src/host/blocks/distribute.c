// Each chunk of the list is put in the order of its buckets, by itself and in cache, so threads
// share no counts and no lines. A leaf is a few neighbouring buckets, and the thread that sorts it
// first gathers its piece of every chunk. Buckets too large for that are gathered in a buffer.
#include "host/blocks/distribute.h"
#include "host/simd/processor.h"

// Where a bucket starts in its chunk. Each chunk has a row of these, which ends with its length.
typedef uint16_t piece_start;

enum {
  MOST_CHUNK_ENTRIES = (1 << 16) - LINE_BYTES,
  // An entry's place is fetched while so many before it are moved.
  PLACES_AHEAD = 16,
  // A thread has room for a leaf of so many shares of the list, and at least so many entries.
  LEAF_SHARES = 4,
  LEAST_LEAF_ROOM = 16 << 10,
};

// A thread's local memory has a leaf's, then its gathered entries, and then rows.
static int64_t rows_offset(int64_t count, int entry_size, int threads) {
  int64_t room = max64(LEAST_LEAF_ROOM, LEAF_SHARES * count / threads);
  int64_t leaf = round_up(min64(min64(count, LEAF_ENTRIES), room), LINE_BYTES);
  return leaf_bytes(leaf, entry_size) + leaf * entry_size;
}

static int64_t rows_bytes(int64_t count, int entry_size) {
  return min64(PIECE_NOTES_BYTES, count * entry_size / (PIECE_BYTES / 8) + BLOCK_BYTES);
}

int64_t local_sort_bytes(int64_t count, int entry_size, int threads) {
  if (count <= (threads > 1 ? UNSHARED_ENTRIES : LEAF_ENTRIES))
    return leaf_bytes(count, entry_size);
  return rows_offset(count, entry_size, threads) + rows_bytes(count, entry_size);
}

typedef struct {
  const entry_list *list;
  const spline *map;
  const workspace *space;
  list_visitor *visit;
  void *work;
  int64_t buckets;
  split chunks, tasks;
  int64_t rows_offset, row_length, rows_per_thread;
  int64_t largest_leaf;
  char *pieces;          // the buffer of ordered chunks
  int64_t *bounds;       // of the buckets, from the list's first entry on
  const uint16_t *large; // the buckets that exceed the largest leaf
} pass_state;

static piece_start *row_of(const pass_state *pass, int64_t chunk_index) {
  uint32_t index = (uint32_t)chunk_index, rows = (uint32_t)pass->rows_per_thread;
  return (piece_start *)(local_memory_of(pass->space, index / rows) + pass->rows_offset) +
         index % rows * pass->row_length;
}

// ---- Ordering a chunk ----

// Whether the next few entries have one bucket, as most do if the keys are nearly in order. They
// would have to wait for each other's counts.
INLINE bool is_steady(const uint16_t *buckets) {
  _Static_assert(LOOK_EVERY == 8, "two words of buckets");
  uint64_t first = load_bits(buckets, 8), second = load_bits(buckets + 4, 8);
  return ((first ^ second) | (first ^ (first << 16 | first >> 48))) == 0;
}

// Meanwhile fetches as much of the buffer that is about to be written out of order.
static void count_batch(uint32_t *counts, const entry_list *batch, const uint16_t *buckets,
                        const char *buffer) {
  lookahead ahead = look_beyond(batch, false);
  int64_t i = 0, count = batch->count, size = batch->source->entry_size;
  for (; i + LOOK_EVERY <= count; i += LOOK_EVERY) {
    prefetch_beyond((const char *)(ahead.keys + (uintptr_t)(i * ahead.key_size)));
    prefetch_to_write(buffer + i * size);
    if (size * LOOK_EVERY > LINE_BYTES) prefetch_to_write(buffer + i * size + LINE_BYTES);
    if (is_steady(buckets + i)) {
      counts[buckets[i]] += LOOK_EVERY;
      continue;
    }
    UNROLLED
    for (int k = 0; k < LOOK_EVERY; k++) counts[buckets[i + k]]++;
  }
  for (; i < count; i++) counts[buckets[i]]++;
}

INLINE void scatter_entries(char *restrict to, uint32_t *restrict places, const entry_list *batch,
                            const uint16_t *buckets, const char *entries, size_t size) {
  lookahead ahead = look_beyond(batch, true);
  size_t i = 0, count = (size_t)batch->count;
  for (; i + LOOK_EVERY <= count; i += LOOK_EVERY) {
    look_ahead(ahead, (int64_t)i);
    if (is_steady(buckets + i)) {
      memcpy(to + places[buckets[i]] * size, entries + i * size, LOOK_EVERY * size);
      places[buckets[i]] += LOOK_EVERY;
      continue;
    }
    UNROLLED
    for (size_t k = i; k < i + LOOK_EVERY; k++) {
      __builtin_prefetch(to + places[buckets[k + PLACES_AHEAD]] * size);
      memcpy(to + places[buckets[k]]++ * size, entries + k * size, size);
    }
  }
  for (; i < count; i++) memcpy(to + places[buckets[i]]++ * size, entries + i * size, size);
}

static void scatter_batch(char *to, uint32_t *places, const entry_list *batch,
                          const uint16_t *buckets) {
  block_pair spare;
  const char *entries = read_entries(batch, &spare);
  switch (batch->source->entry_size) {
  case 4: scatter_entries(to, places, batch, buckets, entries, 4); break;
  case 8: scatter_entries(to, places, batch, buckets, entries, 8); break;
  default: scatter_entries(to, places, batch, buckets, entries, 16); break;
  }
}

static void order_chunk(void *context, chunk part) {
  const pass_state *pass = context;
  entry_list own = part_of(*pass->list, part.first, part.count);
  int64_t size = own.source->entry_size, bucket_count = pass->buckets;
  char *ordered = pass->pieces + own.first * size;
  uint16_t *buckets = (uint16_t *)local_memory_of(pass->space, own_thread(&pass->chunks));
  memset(buckets + own.count, 0, PLACES_AHEAD * sizeof *buckets);
  alignas(LINE_BYTES) uint32_t places[MOST_BUCKETS], found[BATCH];
  memset(places, 0, (size_t)bucket_count * sizeof *places);
  for (int64_t done = 0; done < own.count; done += BATCH) {
    entry_list batch = part_of(own, done, BATCH);
    find_buckets(pass->map, &batch, found);
    for (int64_t i = 0, count = batch.count; i < count; i++) buckets[done + i] = (uint16_t)found[i];
    count_batch(places, &batch, buckets + done, ordered + done * size);
  }
  counts_to_places(places, bucket_count);
  piece_start *row = row_of(pass, part.index);
  for (int64_t i = 0; i < bucket_count; i++) row[i] = (piece_start)places[i];
  row[bucket_count] = (piece_start)own.count;
  for (int64_t done = 0; done < own.count; done += BATCH) {
    entry_list batch = part_of(own, done, BATCH);
    scatter_batch(ordered, places, &batch, buckets + done);
  }
}

static void find_bounds(const pass_state *pass) {
  int64_t *bounds = pass->bounds, count = pass->buckets + 1;
  memset(bounds, 0, (size_t)count * sizeof *bounds);
  for (int64_t c = 0; c < pass->chunks.chunk_count; c++) {
    const piece_start *row = row_of(pass, c);
    for (int64_t i = 0; i < count; i++) bounds[i] += row[i];
  }
}

// ---- Gathering buckets ----

typedef struct {
  int64_t first, end;
} bucket_range;

static stretch piece_of(const pass_state *pass, bucket_range range, int64_t chunk_index) {
  const piece_start *row = row_of(pass, chunk_index);
  int64_t size = pass->list->source->entry_size;
  int64_t first = pass->list->first + chunk_index * pass->chunks.chunk_items;
  return (stretch){pass->pieces + (first + row[range.first]) * size,
                   (row[range.end] - row[range.first]) * size};
}

// Pieces are short and far apart, so all of a round's are fetched before any is copied.
static void gather_pieces(char *to, const pass_state *pass, bucket_range range, chunk chunks) {
  enum { ROUND = 64 };
  for (int64_t done = 0; done < chunks.count; done += ROUND) {
    stretch pieces[ROUND];
    int64_t count = min64(ROUND, chunks.count - done);
    for (int64_t i = 0; i < count; i++) pieces[i] = piece_of(pass, range, chunks.first + done + i);
    for (const stretch *piece = pieces; piece < pieces + count; piece++)
      for (int64_t at = -bytes_into_line(piece->start); at < min64(piece->bytes, BLOCK_BYTES);
           at += LINE_BYTES)
        prefetch_line(piece->start + at);
    for (int64_t i = 0; i < count; to += pieces[i++].bytes)
      memcpy(to, pieces[i].start, (size_t)pieces[i].bytes);
  }
}

// In the buffer that the pieces are not in.
static entry_list list_of(const pass_state *pass, bucket_range range) {
  entry_list list = part_of(*pass->list, pass->bounds[range.first],
                            pass->bounds[range.end] - pass->bounds[range.first]);
  list.buffer = pass->pieces;
  list.buffer = other_buffer(pass->space, &list);
  return list;
}

// The first bucket whose middle is at or after a place.
static int64_t bucket_from(const pass_state *pass, int64_t place) {
  int64_t low = 0;
  for (int64_t step = pass->buckets / 2; step > 0; step /= 2)
    low += pass->bounds[low + step - 1] + pass->bounds[low + step] < 2 * place ? step : 0;
  return low + (pass->bounds[low] + pass->bounds[low + 1] < 2 * place);
}

// A leaf has the buckets whose middles lie in one task's places. So a large bucket is alone in it.
static void visit_leaf(void *context, chunk task) {
  const pass_state *pass = context;
  bucket_range range = {bucket_from(pass, task.first), bucket_from(pass, task.first + task.count)};
  entry_list leaf = list_of(pass, range);
  if (leaf.count == 0 || leaf.count > pass->largest_leaf) return;
  workspace alone = part_for_thread(pass->space, own_thread(&pass->tasks));
  int size = leaf.source->entry_size;
  char *gathered = alone.local_memory + leaf_bytes(leaf.count, size);
  gather_pieces(gathered, pass, range, (chunk){.count = pass->chunks.chunk_count});
  leaf.buffer = (char *)((uintptr_t)gathered - (uintptr_t)(leaf.first * size));
  pass->visit(pass->work, &leaf, &alone);
}

// ---- Large buckets ----

static bucket_range large_range(const pass_state *pass, int64_t i) {
  return (bucket_range){pass->large[i], pass->large[i] + 1};
}

static void gather_large(void *context, chunk chunks) {
  const pass_state *pass = context;
  for (int64_t i = 0; i < pass->tasks.count; i++) {
    bucket_range range = large_range(pass, i);
    entry_list bucket = list_of(pass, range);
    char *to = entries_of(&bucket);
    for (int64_t c = 0; c < chunks.first; c++) to += piece_of(pass, range, c).bytes;
    gather_pieces(to, pass, range, chunks);
  }
}

static bool needs_team(const pass_state *pass, const entry_list *bucket) {
  return bucket->count > pass->list->count / pass->space->threads;
}

static void visit_large_alone(void *context, chunk task) {
  const pass_state *pass = context;
  entry_list bucket = list_of(pass, large_range(pass, task.index));
  workspace alone = part_for_thread(pass->space, own_thread(&pass->tasks));
  if (!needs_team(pass, &bucket)) pass->visit(pass->work, &bucket, &alone);
}

// Each becomes a task.
static void visit_large(pass_state pass) {
  uint16_t large[MOST_BUCKETS];
  int64_t count = 0;
  for (int64_t i = 0; i < pass.buckets; i++)
    if (pass.bounds[i + 1] - pass.bounds[i] > pass.largest_leaf) large[count++] = (uint16_t)i;
  if (count == 0) return;
  pass.large = large, pass.tasks = split_work(count, 1, pass.space->threads);
  split shares = split_work(pass.chunks.chunk_count, pass.rows_per_thread, pass.space->threads);
  visit_chunks(&shares, gather_large, &pass);
  visit_chunks(&pass.tasks, visit_large_alone, &pass);
  for (int64_t i = 0; i < count; i++) {
    entry_list bucket = list_of(&pass, large_range(&pass, i));
    if (needs_team(&pass, &bucket)) pass.visit(pass.work, &bucket, pass.space);
  }
}

void distribute(const entry_list *list, const spline *map, const workspace *space,
                list_visitor *visit, void *work) {
  int size = list->source->entry_size, threads = space->threads;
  int64_t count = list->count, buckets = INT64_C(1) << map->bucket_bits;
  int64_t most = min64(MOST_CHUNK_ENTRIES, max64(CHUNK_BYTES, buckets * PIECE_BYTES) / size);
  workspace inner = inside_pass(space, buckets);
  pass_state pass = {list,
                     map,
                     &inner,
                     visit,
                     work,
                     buckets,
                     .chunks = split_evenly(count, most, LINE_BYTES, threads),
                     .tasks = split_evenly(count, JOINED_ENTRIES, 1, threads),
                     .rows_offset = rows_offset(count, size, threads),
                     .row_length = buckets + LINE_BYTES / (int64_t)sizeof(piece_start),
                     .largest_leaf =
                         min64(LEAF_ENTRIES, max64(2 * count / threads, 4 * JOINED_ENTRIES)),
                     .pieces = other_buffer(space, list),
                     .bounds = stacked_bounds(space)};
  pass.rows_per_thread = ceil_div(pass.chunks.chunk_count, threads);
  int64_t starts = pass.rows_per_thread * pass.row_length;
  // Buckets that mostly exceed a leaf are better moved straight to their places.
  if (count / buckets > LEAF_ENTRIES * 3 / 4 ||
      starts * (int64_t)sizeof(piece_start) > rows_bytes(count, size)) {
    radix_pass_by_spline(list, map, space, visit, work);
    return;
  }
  visit_chunks(&pass.chunks, order_chunk, &pass);
  find_bounds(&pass);
  visit_chunks(&pass.tasks, visit_leaf, &pass);
  visit_large(pass);
}
