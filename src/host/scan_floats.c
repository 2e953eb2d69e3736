// Float scans, in the order of common/scan_order.h: total a chunk's tiles, learn the carry of those
// before them, then scan the tiles from cache. A carry is held in every lane of a vector.
#include "common/scan_order.h"
#include "host/convert.h"
#include "host/ops.h"
#include "host/processor.h"
#include "host/scan.h"

enum {
  ROW_VECTORS = SCAN_ROW_BYTES / VECTOR_BYTES,
  ROW_LEVELS = VECTOR_BYTES == 64   ? 3
               : VECTOR_BYTES == 32 ? 4
                                    : 5, // of the tree over them
  CHUNK_TILES = CHUNK_BYTES / SCAN_TILE_BYTES,
};
_Static_assert(1 << ROW_LEVELS == ROW_VECTORS, "the tree spans a row");
_Static_assert(SCAN_STRIP_BYTES <= (int)BLOCK_BYTES, "a strip is read as one block");
_Static_assert(CHUNK_TILES >= 1 && CHUNK_TILES <= (int)SUMMARY_WORDS, "a word for each tile");

INLINE vec make_nans_canonical(vec v, int size) {
  // NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself
  vec is_nan = size == 4 ? (vec)((vec_f32)v != (vec_f32)v) : (vec)((vec_f64)v != (vec_f64)v);
  return blend(is_nan, splat(canonical_nan(size), size), v);
}

INLINE uint64_t reported_bits(vec carry, int size) {
  return lane_at(make_nans_canonical(carry, size), 0, size);
}

// A row's last sum is that of a balanced tree, which is cheaper to take alone.
INLINE vec total_of_row(const char *row, int size) {
  vec sums[ROW_VECTORS];
  UNROLLED
  for (int64_t i = 0; i < ROW_VECTORS; i++) {
    prefetch_beyond(row + i * VECTOR_BYTES);
    sums[i] = load_vector(row + i * VECTOR_BYTES);
  }
  UNROLLED
  for (int level = 1; level <= ROW_LEVELS; level++) {
    UNROLLED
    for (int64_t i = 0; i < ROW_VECTORS >> level; i++)
      sums[i] = add_float_pairs(sums[2 * i], sums[2 * i + 1], size);
  }
  return splat_last(scan_lanes(sums[0], FLOATS, size), size);
}

INLINE summary total_tiles_of(const sluice_array *in, chunk part, int size) {
  summary totals = {{0}};
  block_pair spare;
  for (int64_t done = 0; done < part.count; done += SCAN_STRIP_BYTES / size) {
    int64_t length = min64(SCAN_STRIP_BYTES / size, part.count - done);
    const char *strip =
        read_widened(in, part.first + done, length, size, SCAN_ROW_BYTES / size, &spare);
    vec row_carry = {0};
    for (int64_t at = 0; at < length * size; at += SCAN_ROW_BYTES)
      row_carry = add_floats(row_carry, total_of_row(strip + at, size), size);
    uint64_t *total = &totals.words[done * size / SCAN_TILE_BYTES];
    *total = lane_at(add_floats(splat(*total, size), row_carry, size), 0, size);
  }
  return totals;
}

typedef struct {
  const scan_job *job;
  int size; // of the sums
} scan_work;

static summary total_tiles(void *context, chunk part, void *notes) {
  (void)notes;
  const scan_work *work = context;
  const sluice_array *in = &work->job->in;
  return work->size == 4 ? total_tiles_of(in, part, 4) : total_tiles_of(in, part, 8);
}

static uint64_t add_tile_totals(const void *context, uint64_t carry, const summary *next) {
  const scan_work *work = context;
  for (int tile = 0; tile < CHUNK_TILES; tile++) {
    uint64_t total = next->words[tile];
    carry = work->size == 4 ? bits_of_float(float_from_bits(carry) + float_from_bits(total))
                            : bits_of_double(double_from_bits(carry) + double_from_bits(total));
  }
  return carry;
}

typedef struct {
  vec tile, strip, row;
} carries;

// Continues the tree across the row's vectors, holding only the last sum of one left half a level.
INLINE void scan_row(char *to, const char *row, carries *carry, int size) {
  vec left[ROW_LEVELS + 1] = {{0}};
  UNROLLED
  for (int64_t i = 0; i < ROW_VECTORS; i++) {
    prefetch_beyond(row + i * VECTOR_BYTES);
    vec sums = scan_lanes(load_vector(row + i * VECTOR_BYTES), FLOATS, size);
    int ends_left_half_at = __builtin_ctzll(~(uint64_t)i);
    UNROLLED
    for (int level = 0; level <= ROW_LEVELS; level++) {
      if (i >> level & 1) sums = add_floats(left[level], sums, size);
      if (level == ends_left_half_at) left[level] = splat_last(sums, size);
    }
    sums = add_floats(carry->row, sums, size);
    sums = add_floats(carry->strip, sums, size);
    sums = add_floats(carry->tile, sums, size);
    store_vector(to + i * VECTOR_BYTES, make_nans_canonical(sums, size));
  }
  carry->row = add_floats(carry->row, left[ROW_LEVELS], size);
}

INLINE uint64_t scan_tiles_of(const scan_job *job, writer *out, chunk part, uint64_t sum,
                              int size) {
  carries carry = {.tile = splat(sum, size)};
  vec last_sum = carry.tile;
  block_pair spare;
  for (int64_t done = 0; done < part.count; done += SCAN_STRIP_BYTES / size) {
    if (done * size % SCAN_TILE_BYTES == 0) carry = (carries){.tile = last_sum};
    int64_t length = min64(SCAN_STRIP_BYTES / size, part.count - done);
    const char *strip =
        read_widened(&job->in, part.first + done, length, size, SCAN_ROW_BYTES / size, &spare);
    char *to = place_for_sums(out, job->kind, reported_bits(last_sum, size), size);
    carry.row = (vec){0};
    for (int64_t at = 0; at < length * size; at += SCAN_ROW_BYTES)
      scan_row(to + at, strip + at, &carry, size);
    carry.strip = add_floats(carry.strip, carry.row, size);
    last_sum = add_floats(carry.tile, carry.strip, size);
    advance_by(out, length * size);
  }
  return lane_at(last_sum, 0, size);
}

// Returns the sum after the chunk.
static uint64_t scan_tiles(const scan_work *work, chunk part, uint64_t sum, chunk next) {
  writer out;
  open_scan_writer(&out, work->job, part, next);
  sum = work->size == 4 ? scan_tiles_of(work->job, &out, part, sum, 4)
                        : scan_tiles_of(work->job, &out, part, sum, 8);
  close_writer(&out);
  return sum;
}

static void finish_chunk(void *work, chunk part, uint64_t sum, void *notes, chunk next) {
  (void)notes;
  scan_tiles(work, part, sum, next);
}

sluice_status host_scan_floats(backend *host, const scan_job *job, scan_result *result) {
  int64_t count = job->in.count;
  scan_work work = {job, (int)job->out.item_size};
  uint64_t sum = 0;
  int threads = threads_for(host, count, job->in.item_size + work.size);
  if (threads == 1) {
    float_mode saved = enter_default_float_mode();
    sum = scan_tiles(&work, (chunk){.count = count}, sum, (chunk){0});
    restore_float_mode(saved);
  } else {
    split parts = split_work(count, items_per_chunk(work.size), threads);
    relay_plan plan = {total_tiles, add_tile_totals, finish_chunk, .in_place = scans_in_place(job)};
    sluice_status status = relay_chunks(host, &parts, &plan, &work, &sum);
    if (status != SLUICE_OK) return status;
  }

  if ((sum & ~top_bit(work.size)) > infinity_bits(work.size)) sum = canonical_nan(work.size);
  if (job->kind == SLUICE_OFFSETS) store_sum(&job->out, count, sum);
  *result = (scan_result){.float_total = sum};
  return SLUICE_OK;
}
