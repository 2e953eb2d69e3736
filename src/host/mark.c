// Mark: test a block into a mask, then spread its bits into flags.
#include "host/mask.h"
#include "host/ops.h"
#include "host/team.h"
#include "host/writer.h"

#include <stdatomic.h>

typedef struct {
  const mark_job *job;
  write_mode mode;
  _Atomic int64_t kept;
} mark_work;

// Flags as wide as the items go from lane to lane, with no mask between. The test is plain.
INLINE int64_t mark_lanes(writer *out, const sluice_array *tested, key_test test, chunk part,
                          int size) {
  const int64_t line_items = LINE_BYTES / size;
  vector_map map = splat_map(test.map, size);
  vec last = splat_key(test.last, size), one = splat(1, size),
      if_within = splat(!test.negate, size);
  int64_t beyond = 0;
  block spare;
  for (int64_t done = 0, length; done < part.count; done += length) {
    length = block_length(tested, part.first + done, min64(BLOCK_BYTES / size, part.count - done),
                          line_items);
    const char *items = read_block(tested, part.first + done, length, size, line_items, &spare);
    char *to = cursor_of(out);
    for (int64_t line = 0; line < length * size; line += LINE_BYTES) {
      prefetch_beyond(items + line);
      UNROLLED
      for (int64_t at = 0; at < LINE_BYTES; at += VECTOR_BYTES) {
        vec keys = tested_keys(map, load_vector(items + line + at), true, size);
        store_vector(to + line + at, (greater(keys, last, size) & one) ^ if_within);
        beyond += __builtin_popcountll(greater_bits(keys, last, size));
      }
    }
    advance_by(out, length * size);
  }
  if (key_of(test.map, 0, size) > test.last) beyond -= -part.count & (line_items - 1); // padding
  return test.negate ? beyond : part.count - beyond;
}

INLINE int64_t write_flags(writer *out, const mark_job *job, chunk part, int size) {
  key_test test = simplified(job->test, size);
  if (job->tested.item_size == size && is_plain(test.map, size))
    return mark_lanes(out, &job->tested, test, part, size);
  int64_t kept = 0;
  for (int64_t done = 0; done < part.count; done += BLOCK_BYTES / size) {
    int64_t length = min64(BLOCK_BYTES / size, part.count - done);
    uint64_t words[BLOCK_BYTES / WORD_ITEMS];
    kept += fill_mask(words, &job->tested, &job->test, part.first + done, length);
    char *to = cursor_of(out);
    for (int64_t i = 0; i < length; i += WORD_ITEMS) {
      uint64_t word = words[i / WORD_ITEMS];
      UNROLLED
      for (int64_t lane = 0; lane < WORD_ITEMS; lane += lanes_of(size))
        store_vector(to + (i + lane) * size, ones_where(word >> lane, size));
    }
    advance_by(out, length * size);
  }
  return kept;
}

static void mark_chunk(void *context, chunk part) {
  mark_work *work = context;
  const mark_job *job = work->job;
  writer out;
  open_writer(&out, &job->flags, part.first, part.count, work->mode);
  int64_t kept;
  switch (job->flags.item_size) {
  case 1: kept = write_flags(&out, job, part, 1); break;
  case 2: kept = write_flags(&out, job, part, 2); break;
  case 4: kept = write_flags(&out, job, part, 4); break;
  default: kept = write_flags(&out, job, part, 8); break;
  }
  close_writer(&out);
  atomic_fetch_add_explicit(&work->kept, kept, memory_order_relaxed);
}

sluice_status host_mark(backend *host, const mark_job *job, int64_t *kept) {
  int64_t count = job->tested.count;
  int64_t size = job->tested.item_size;
  mark_work work = {.job = job, .mode = mode_for(&job->flags, count)};
  split parts = split_items(host, count, size, traffic_of(&job->tested) + traffic_of(&job->flags));
  visit_chunks(&parts, mark_chunk, &work);
  *kept = atomic_load_explicit(&work.kept, memory_order_relaxed);
  return SLUICE_OK;
}
