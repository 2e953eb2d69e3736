// Gather: check a block of indices, then fetch its items.
#include "host/fetch.h"
#include "host/mask.h"
#include "host/ops.h"
#include "host/team.h"
#include "host/writer.h"

#include <stdatomic.h>

typedef struct {
  const gather_job *job;
  key_test in_range;
  bool is_large;
  atomic_bool met_bad_index;
} gather_work;

// In a large array, judged by three of the items.
static item_spread spread_of(const item_list *list, int64_t item_size) {
  int64_t a = number_at(list, 0), b = number_at(list, list->count / 2),
          c = number_at(list, list->count - 1);
  int64_t span = max64(a, max64(b, c)) - min64(a, min64(b, c));
  if (span * item_size > NEARBY_BYTES) return ITEMS_SCATTERED;
  return a <= b && b <= c ? ITEMS_IN_ORDER : ITEMS_CACHED;
}

static void gather_chunk(void *context, chunk part) {
  gather_work *work = context;
  const gather_job *job = work->job;
  int64_t size = job->in.item_size, index_size = job->indices.item_size;
  int64_t most = index_size == 4 ? LIST_ITEMS : LIST_ITEMS / 2;
  uint64_t mask[LIST_ITEMS / WORD_ITEMS];
  block spare;
  writer out;
  open_writer(&out, &job->out, part.first, part.count,
              freely_if_possible(mode_for(&job->out, job->out.count), &job->out));
  for (int64_t done = 0; done < part.count; done += most) {
    int64_t length = min64(most, part.count - done);
    const char *numbers =
        read_block(&job->indices, part.first + done, length, index_size, 1, &spare);
    sluice_array indices = {.data = (void *)numbers, .item_size = index_size};
    if (fill_mask(mask, &indices, &work->in_range, 0, length) < length) {
      atomic_store_explicit(&work->met_bad_index, true, memory_order_relaxed);
      break;
    }
    item_list list = {numbers, index_size, -job->indices.base, length};
    write_listed(&out, &job->in, &list, work->is_large ? spread_of(&list, size) : ITEMS_CACHED);
  }
  close_writer(&out);
}

sluice_status host_gather(backend *host, const gather_job *job) {
  int64_t size = job->in.item_size, index_size = job->indices.item_size;
  uint64_t base = (uint64_t)job->indices.base;
  uint64_t last_held = (all_bits(index_size) >> is_signed_integer(job->indices.type)) - base;
  uint64_t last = (uint64_t)job->in.count - 1;
  gather_work work = {
      .job = job,
      .in_range = {.map.bias = -base, .last = last < last_held ? last : last_held},
      .is_large = job->in.count * size > NEAR_CACHE_BYTES,
  };
  int64_t fetched = job->in.count * size > CACHED_BYTES ? max64(size, LINE_BYTES) : size;
  int64_t traffic = traffic_of(&job->indices) + fetched + traffic_of(&job->out) + ITEM_TRAFFIC;
  split parts = split_items(host, job->indices.count, traffic / 4 + size, traffic);
  visit_chunks(&parts, gather_chunk, &work);
  return atomic_load_explicit(&work.met_bad_index, memory_order_relaxed) ? SLUICE_BAD_ELEMENT
                                                                         : SLUICE_OK;
}
