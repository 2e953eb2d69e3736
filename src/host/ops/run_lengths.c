// Run lengths: select the items that start a run. Their indices are the offsets, and the gaps
// between those are the counts.
#include "core/overlap.h"
#include "host/blocks/layout.h"
#include "host/ops.h"
#include "host/ops/select.h"

// Which of a word's items differ from the one before. Zeros are equal, and a NaN differs from all.
INLINE uint64_t starts_in_word(const char *items, bool floats, int size) {
  const vec sign = splat(top_bit(size), size);
  word_marks starts = {0};
  UNROLLED
  for (int64_t lane = 0; lane < WORD_ITEMS; lane += lanes_of(size)) {
    const char *at = items + lane * size;
    if (lane * size % LINE_BYTES == 0) prefetch_beyond(at);
    vec own = load_vector(at), difference = own ^ load_vector(at - size);
    if (floats) {
      vec magnitude = own & ~sign;
      difference &= greater(magnitude, (vec){0}, size) | ~sign;
      difference |= greater(magnitude, splat(infinity_bits(size), size), size);
    }
    mark_greater(&starts, lane, difference ^ sign, sign, size);
  }
  return marked_bits(&starts, size);
}

// Like read_block, with the item before the first in front, if there is one.
INLINE const char *read_after_neighbour(const sluice_array *in, int64_t first, int64_t length,
                                        int size, char *spare) {
  int64_t neighbours = first > 0;
  int64_t offset = (first - neighbours) * size, bytes = (length + neighbours) * size;
  stretch row = stretch_at(in, offset);
  if (neighbours && length % WORD_ITEMS == 0 && bytes <= row.bytes) return row.start + size;
  char *items = spare + LINE_BYTES;
  store_bits(items - size, size, 0);
  gather_bytes(items - neighbours * size, in, offset, bytes);
  memset(items + length * size, 0, (size_t)((-length & (WORD_ITEMS - 1)) * size));
  return items;
}

INLINE int64_t mark_starts_of(uint64_t *words, const sluice_array *in, int64_t first, int64_t count,
                              bool floats, int size) {
  alignas(LINE_BYTES) char spare[LINE_BYTES + BLOCK_BYTES];
  uint64_t forced = first == 0;
  int64_t starts = 0;
  for (int64_t done = 0, length; done < count; done += length) {
    length = block_length(in, first + done, min64(BLOCK_BYTES / size, count - done), WORD_ITEMS);
    const char *items = read_after_neighbour(in, first + done, length, size, spare);
    for (int64_t i = 0; i < length; i += WORD_ITEMS) {
      *words |= starts_in_word(items + i * size, floats, size) | forced;
      forced = 0;
      starts += __builtin_popcountll(*words++);
    }
  }
  return starts - clear_padding(words - 1, count);
}

// Adds a column's starts to those in the words, and counts them all.
static int64_t mark_column(uint64_t *words, const sluice_array *in, int64_t first, int64_t count) {
  if (in->type == SLUICE_F32) return mark_starts_of(words, in, first, count, true, 4);
  if (in->type == SLUICE_F64) return mark_starts_of(words, in, first, count, true, 8);
  switch (in->item_size) {
  case 1: return mark_starts_of(words, in, first, count, false, 1);
  case 2: return mark_starts_of(words, in, first, count, false, 2);
  case 4: return mark_starts_of(words, in, first, count, false, 4);
  default: return mark_starts_of(words, in, first, count, false, 8);
  }
}

static int64_t mark_starts(uint64_t *words, const void *rule, int64_t first, int64_t count) {
  const run_lengths_job *job = rule;
  memset(words, 0, ((size_t)count + WORD_ITEMS - 1) / WORD_ITEMS * sizeof *words);
  for (int i = 0; i < job->other_count; i++) mark_column(words, &job->others[i], first, count);
  return mark_column(words, &job->in, first, count);
}

static void store_if_room(const sluice_array *out, int64_t i, int64_t value) {
  if (i < out->count) store_bits(item_address(out, i), out->item_size, (uint64_t)value);
}

sluice_status PER_SET(host_run_lengths)(backend *host, const run_lengths_job *job, result *r) {
  selection starts = {mark_starts,
                      job,
                      &job->in,
                      &job->in,
                      &job->values,
                      &job->offsets,
                      .gaps = &job->counts,
                      .in_place = is_in_place(&job->in, &job->values),
                      .reads_neighbour = true};
  selected kept = select_by_rule(host, &starts);
  store_if_room(&job->counts, kept.count - 1, job->in.count - kept.last);
  store_if_room(&job->offsets, kept.count, job->in.count + job->offsets.base);
  r->count = kept.count;
  return SLUICE_OK;
}
