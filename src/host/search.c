// Search: a batch of queries takes each step of a binary search together, so that no step branches
// and the reads of a step overlap.
#include "host/fetch.h"
#include "host/ops.h"
#include "host/team.h"
#include "host/writer.h"

enum {
  BATCH_QUERIES = BLOCK_BYTES / 8,
  BATCHES_PER_CHUNK = 4,
  SHARED_LINES = CACHED_BYTES / LINE_BYTES / 4
};

// The answer is one of the `choices` positions from `first` on.
typedef struct {
  int64_t first, choices;
} bracket;

// How many choices a step rules out. A little under half, since probes a power of two apart would
// compete for the same few places in each cache.
INLINE int64_t stride_for(int64_t choices) { return choices / 2 - choices / 128; }

// Takes the steps on which the lowest and the highest query agree, once for all. That is most of
// them if the queries come in order.
INLINE bracket common_bracket(const search_job *job, uint64_t lowest, uint64_t highest, int size) {
  bracket all = {0, job->sorted.count + 1};
  while (all.choices > 1) {
    int64_t stride = stride_for(all.choices);
    uint64_t bits = load_bits(item_address(&job->sorted, all.first + stride - 1), size);
    uint64_t probe = rank_of(job->order, bits, size);
    bool all_pass = job->side == SLUICE_LEFT ? probe < lowest : probe <= lowest;
    bool some_pass = job->side == SLUICE_LEFT ? probe < highest : probe <= highest;
    if (all_pass != some_pass) break;
    all = (bracket){all.first + (all_pass ? stride : 0), all.choices - stride};
  }
  return all;
}

// Replaces queries by their ranks, and returns the bracket of them all.
INLINE bracket rank_queries(const search_job *job, char *queries, int64_t count, int size) {
  vector_map map = splat_map(job->order.map, size);
  vec ceiling = splat_key(job->order.ceiling, size);
  vec highest = splat_key(0, size), inverse_lowest = highest;
  for (int64_t i = count; i % lanes_of(size); i++)
    store_bits(queries + i * size, size, load_bits(queries, size));
  for (int64_t i = 0; i < count; i += lanes_of(size)) {
    vec ranks = capped(keys_of(&map, load_vector(queries + i * size), size), ceiling, size);
    store_vector(queries + i * size, ranks);
    highest = maximum(highest, ranks, size);
    inverse_lowest = maximum(inverse_lowest, ~ranks, size);
  }
  return common_bracket(job, highest_key(inverse_lowest, size) ^ all_bits(size),
                        highest_key(highest, size), size);
}

// Moves on by `stride` each position whose probe comes before its answer.
INLINE void take_step(const search_job *job, char *positions, const char *probes, const char *ranks,
                      int64_t count, int64_t stride, int size, int position_size) {
  vector_map map = splat_map(job->order.map, size);
  vec ceiling = splat_key(job->order.ceiling, size);
  vec strides = splat((uint64_t)stride, position_size);
  bool left = job->side == SLUICE_LEFT;
  for (int64_t i = 0; i < count; i += lanes_of(size)) {
    vec probe = keys_of(&map, load_vector(probes + i * size), size);
    vec query = load_vector(ranks + i * size);
    vec passed =
        left ? greater(query, probe, size) : ~greater(capped(probe, ceiling, size), query, size);
    uint64_t bits = greater_bits((vec){0}, passed, size);
    UNROLLED
    for (int64_t lane = 0; lane < lanes_of(size); lane += lanes_of(position_size)) {
      if (size != position_size)
        passed = subtract((vec){0}, ones_where(bits >> lane, position_size), position_size);
      char *at = positions + (i + lane) * position_size;
      store_vector(at, add(load_vector(at), passed & strides, position_size));
    }
  }
}

INLINE void search_batch(const search_job *job, char *positions, int64_t first, int64_t count,
                         int size, int position_size) {
  block ranks, probes;
  gather_bytes(ranks.bytes, &job->queries, first * size, count * size);
  bracket all = rank_queries(job, ranks.bytes, count, size);
  int64_t padded = round_up(count, lanes_of(size));
  memset(probes.bytes + count * size, 0, (size_t)((padded - count) * size));
  for (int64_t i = 0; i < padded; i += lanes_of(position_size))
    store_vector(positions + i * position_size, splat((uint64_t)all.first, position_size));
  bool is_large = job->sorted.count * size > CACHED_BYTES && all.choices * size > NEARBY_BYTES;
  for (int64_t choices = all.choices, stride; choices > 1; choices -= stride) {
    stride = stride_for(choices);
    // All searches share the lines of the first steps, and the last steps stay within a line.
    bool far =
        is_large && job->sorted.count / choices > SHARED_LINES && choices * size > LINE_BYTES / 2;
    fetch_items(probes.bytes, &job->sorted,
                &(item_list){positions, position_size, stride - 1, count},
                far ? ITEMS_SCATTERED : ITEMS_CACHED);
    take_step(job, positions, probes.bytes, ranks.bytes, count, stride, size, position_size);
  }
}

// Positions are kept in lanes no narrower than the items, and of 4 bytes if they can be.
static int search_any_batch(const search_job *job, char *positions, int64_t first, int64_t count) {
  if (job->sorted.item_size == 4 && job->sorted.count < UINT32_MAX) {
    search_batch(job, positions, first, count, 4, 4);
    return 4;
  }
  switch (job->sorted.item_size) {
  case 1: search_batch(job, positions, first, count, 1, 8); break;
  case 2: search_batch(job, positions, first, count, 2, 8); break;
  case 4: search_batch(job, positions, first, count, 4, 8); break;
  default: search_batch(job, positions, first, count, 8, 8); break;
  }
  return 8;
}

INLINE void store_positions(char *restrict to, int64_t to_size, const char *restrict from,
                            int from_size, int64_t count, int base) {
  for (int64_t i = 0; i < count; i++)
    store_bits(to + i * to_size, to_size,
               load_bits(from + i * from_size, from_size) + (uint64_t)base);
}

static void search_chunk(void *context, chunk part) {
  const search_job *job = context;
  int64_t out_size = job->positions.item_size;
  block positions;
  writer out;
  open_writer(&out, &job->positions, part.first, part.count,
              mode_for(&job->positions, job->positions.count));
  for (int64_t done = 0; done < part.count; done += BATCH_QUERIES) {
    int64_t count = min64(BATCH_QUERIES, part.count - done);
    int size = search_any_batch(job, positions.bytes, part.first + done, count);
    store_positions(cursor_of(&out), out_size, positions.bytes, size, count, job->positions.base);
    advance_by(&out, count * out_size);
  }
  close_writer(&out);
}

sluice_status host_search(backend *host, const search_job *job) {
  int64_t count = job->queries.count;
  int64_t steps = 64 - __builtin_clzll((uint64_t)job->sorted.count + 1);
  // A step takes about as long as moving 16 bytes.
  split parts =
      split_work(count, BATCHES_PER_CHUNK * BATCH_QUERIES, threads_for(host, count, 16 * steps));
  visit_chunks(&parts, search_chunk, (void *)job);
  return SLUICE_OK;
}
