// Scatter. Each thread owns a range of the output, and takes the values for it in their order. It
// reads only those pieces of the indices that reach into its range, so ordered ones are read once.
#include "host/blocks/entries.h"
#include "host/blocks/fetch.h"
#include "host/blocks/mask.h"
#include "host/blocks/team.h"
#include "host/ops.h"

enum { MOST_PIECES = 256 };

typedef struct {
  const scatter_job *job;
  entry_list keys; // the indices minus their base, or if they skip "none" one more than that
  split pieces;
  key_survey seen[MOST_PIECES];
  uint64_t least; // of all keys but "none"
} scatter_ranges;

static void survey_piece(void *context, chunk piece) {
  scatter_ranges *work = context;
  entry_list keys = part_of(work->keys, piece.first, piece.count);
  work->seen[piece.index] = survey_keys(&keys);
}

// Copies, which stores cannot alias, and whose constant members fold away.
typedef struct {
  sluice_array values, out;
  item_list indices;
  int64_t first; // of the values
  key_ranking ranking;
  bool ranks;
} scatter_batch;

INLINE void keep_value(const scatter_batch *b, int64_t i) {
  int64_t size = b->out.item_size;
  const char *value = item_address(&b->values, b->first + i);
  char *held = item_address(&b->out, number_at(&b->indices, i));
  if (!b->ranks) {
    copy_bytes(held, value, size);
    return;
  }
  // Whether a value wins is hard to predict, so the winner is stored either way.
  key_map map = {b->ranking.map.flip, 0, b->ranking.map.invert, b->ranking.map.bias};
  uint64_t bits = load_bits(value, size), old = load_bits(held, size),
           rank = key_of(map, bits, (int)size);
  if (rank < b->ranking.floor) return;
  uint64_t wins = -(uint64_t)key_above(rank, key_of(map, old, (int)size), (int)size);
  __asm__("" : "+r"(wins)); // or the optimiser makes a branch of it again
  store_bits(held, size, old ^ ((old ^ bits) & wins));
}

// Null for `marks` means all.
INLINE void keep_marked(scatter_batch b, const uint64_t *marks) {
  if (!marks) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < b.indices.count; i++) keep_value(&b, i);
    return;
  }
  for (int64_t word = 0; word < b.indices.count; word += WORD_ITEMS)
    for (uint64_t left = *marks++; left; left &= left - 1)
      keep_value(&b, word + __builtin_ctzll(left));
}

INLINE void keep_numbers(scatter_batch b, const uint64_t *marks, bool ranks, int size) {
  b.values.item_size = b.out.item_size = size;
  b.values.width = b.out.width = 0;
  b.ranks = ranks;
  if (b.indices.size == 4) {
    keep_marked(b, marks);
  } else {
    b.indices.size = 8;
    keep_marked(b, marks);
  }
}

static void keep_batch(const scatter_batch *b, const uint64_t *marks) {
  int64_t size = is_contiguous(&b->values) && is_contiguous(&b->out) ? b->out.item_size : 0;
  if (size == 4)
    b->ranks ? keep_numbers(*b, marks, true, 4) : keep_numbers(*b, marks, false, 4);
  else if (size == 8)
    b->ranks ? keep_numbers(*b, marks, true, 8) : keep_numbers(*b, marks, false, 8);
  else
    keep_marked(*b, marks);
}

// Of a piece, the values whose indices pass a test, or for null all.
static void keep_piece(const scatter_job *job, chunk piece, const key_test *is_own) {
  const sluice_array *indices = &job->indices;
  int size = (int)max64(indices->item_size, 4);
  scatter_batch b = {job->values, job->out,     {.size = size, -indices->base},
                     piece.first, job->ranking, .ranks = job->collision != SLUICE_KEEP_LAST};
  for (; b.first < piece.first + piece.count; b.first += BATCH) {
    int64_t count = b.indices.count = min64(BATCH, piece.first + piece.count - b.first);
    uint64_t marks[BATCH / WORD_ITEMS];
    int64_t own = is_own ? fill_mask(marks, indices, is_own, b.first, count) : count;
    block_pair spare;
    b.indices.numbers = read_widened(indices, b.first, count, size, 1, &spare);
    keep_batch(&b, own < count ? marks : NULL);
  }
}

static void keep_range(void *context, chunk range) {
  const scatter_ranges *work = context;
  const sluice_array *indices = &work->job->indices;
  uint64_t first = work->least + (uint64_t)range.first, last = first + (uint64_t)range.count - 1;
  key_test is_own = index_test(indices, first - indices->skips_none, last - indices->skips_none);
  for (int64_t i = 0; i < work->pieces.chunk_count; i++) {
    key_survey seen = work->seen[i];
    if (seen.greatest < first || seen.least > last) continue;
    keep_piece(work->job, chunk_at(&work->pieces, i),
               seen.least < first || seen.greatest > last ? &is_own : NULL);
  }
}

sluice_status PER_SET(host_scatter)(backend *host, const scatter_job *job, result *r) {
  (void)r;
  int64_t count = job->indices.count;
  uint64_t skips = job->indices.skips_none;
  int threads = threads_for(host, count, traffic_of(&job->values) + ITEM_TRAFFIC);
  entry_source source;
  scatter_ranges work; // most of whose surveys are never used, and so not cleared
  work.job = job;
  work.keys = list_of_indices(&source, &job->indices, job->out.count, 8); // so that none is cut
  source.order.map.bias += skips;
  work.pieces = split_work(
      count, threads == 1 ? count : round_up(ceil_div(count, MOST_PIECES), BATCH), threads);
  visit_chunks(&work.pieces, survey_piece, &work);

  key_survey all = no_keys();
  for (int64_t i = 0; i < work.pieces.chunk_count; i++) all = merge_surveys(all, work.seen[i]);
  if (all.greatest > work.keys.highest + skips) return SLUICE_BAD_ELEMENT;
  if (all.greatest < skips) return SLUICE_OK;
  work.least = all.least > skips ? all.least : skips;
  int64_t span = (int64_t)(all.greatest - work.least) + 1;
  split ranges = split_work(span, round_up(ceil_div(span, threads), LINE_BYTES), threads);
  visit_chunks(&ranges, keep_range, &work);
  return SLUICE_OK;
}
