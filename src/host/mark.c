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

INLINE int64_t write_flags(writer *out, const mark_job *job, chunk part, int size) {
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
  split parts = split_work(count, items_per_chunk(size),
                           threads_for(host, count, size + job->flags.item_size));
  visit_chunks(&parts, mark_chunk, &work);
  *kept = atomic_load_explicit(&work.kept, memory_order_relaxed);
  return SLUICE_OK;
}
