// Gather: check a block of indices, then fetch its items.
#include "host/blocks/convert.h"
#include "host/blocks/fetch.h"
#include "host/blocks/mask.h"
#include "host/blocks/offsets.h"
#include "host/blocks/team.h"
#include "host/ops.h"

#include <stdatomic.h>

typedef struct {
  const gather_job *job;
  int64_t first; // of the indices that are read
  uint64_t last; // the highest index that is in range, less the base
  bool is_large;
  atomic_bool met_bad_index;
} gather_work;

INLINE bool leaves_range(const item_list *list, uint64_t last, int size) {
  vec shift = splat_key((uint64_t)list->shift, size), limit = splat_key(last, size);
  uint64_t beyond = 0;
  int64_t at = 0, bytes = list->count * size;
#pragma GCC unroll 2
  for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES) {
    prefetch_beyond(list->numbers + at);
    beyond |= greater_bits(add(load_vector(list->numbers + at), shift, size), limit, size);
  }
  vec rest = load_first_words(list->numbers + at, (int32_t)(bytes - at) / 4);
  uint64_t rest_lanes = (UINT64_C(1) << (bytes - at) / size) - 1;
  return beyond | (greater_bits(add(rest, shift, size), limit, size) & rest_lanes);
}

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
  int64_t size = job->in.item_size;
  part.first += work->first;
  // Narrow indices are widened with their sign, so that a negative one stays out of range.
  int index_size = (int)max64(4, job->indices.item_size);
  int64_t most = index_size == 4 ? LIST_ITEMS : LIST_ITEMS / 2;
  block_pair spare;
  writer out;
  open_writer(&out, &job->out, part.first, part.count,
              freely_if_possible(mode_for(&job->out, job->out.count), &job->out));
  for (int64_t done = 0; done < part.count; done += most) {
    int64_t length = min64(most, part.count - done);
    const char *numbers =
        read_widened(&job->indices, part.first + done, length, index_size, 1, &spare);
    item_list list = {numbers, index_size, -job->indices.base, length};
    if (index_size == 4 ? leaves_range(&list, work->last, 4) : leaves_range(&list, work->last, 8)) {
      atomic_store_explicit(&work->met_bad_index, true, memory_order_relaxed);
      break;
    }
    write_listed(&out, &job->in, &list, work->is_large ? spread_of(&list, size) : ITEMS_CACHED);
  }
  close_writer(&out);
}

// The arrays are copies, which stores cannot alias.
INLINE void gather_marked(sluice_array in, sluice_array out, item_list list, const uint64_t *marks,
                          int64_t first, int64_t size) {
  in.item_size = out.item_size = size;
  for (int64_t word = 0; word < list.count; word += WORD_ITEMS)
    for (uint64_t left = *marks++; left; left &= left - 1) {
      int64_t i = word + __builtin_ctzll(left);
      copy_bytes(item_address(&out, first + i), item_address(&in, number_at(&list, i)), size);
    }
}

// A writer would leave no gaps, so these items go straight to their places.
static void gather_skipping_none(void *context, chunk part) {
  enum { MOST = LIST_ITEMS / 2 };
  gather_work *work = context;
  const gather_job *job = work->job;
  const sluice_array *indices = &job->indices;
  key_test is_good = index_test(indices, 0, work->last),
           is_skipped = index_test(indices, UINT64_MAX, UINT64_MAX);
  for (int64_t first = part.first; first < part.first + part.count; first += MOST) {
    int64_t length = min64(MOST, part.first + part.count - first), size = job->in.item_size;
    uint64_t marks[MOST / WORD_ITEMS];
    int64_t skipped = fill_mask(marks, indices, &is_skipped, first, length);
    if (skipped + fill_mask(marks, indices, &is_good, first, length) < length) {
      atomic_store_explicit(&work->met_bad_index, true, memory_order_relaxed);
      return;
    }
    block_pair spare;
    item_list list = {read_widened(indices, first, length, 8, 1, &spare), 8, -indices->base,
                      length};
    if (size == 4)
      gather_marked(job->in, job->out, list, marks, first, 4);
    else if (size == 8)
      gather_marked(job->in, job->out, list, marks, first, 8);
    else
      gather_marked(job->in, job->out, list, marks, first, size);
  }
}

sluice_status PER_SET(host_gather)(backend *host, const gather_job *job, result *r) {
  (void)r;
  int64_t size = job->in.item_size, first = 0, end = job->indices.count;
  if (is_wanted(&job->within)) {
    first = segment_bound(&job->within, 0, end, 0);
    end = min64(end, segment_bound(&job->within, 0, end, job->within.count - 1));
    if (first >= end) return SLUICE_OK;
  }
  gather_work work = {
      .job = job,
      .first = first,
      .last = index_limit(&job->indices, job->in.count) - 1,
      .is_large = job->in.count * size > NEAR_CACHE_BYTES,
  };
  int64_t fetched = anywhere_in(&job->in) == ITEMS_SCATTERED ? max64(size, LINE_BYTES) : size;
  int64_t traffic = traffic_of(&job->indices) + fetched + traffic_of(&job->out) + ITEM_TRAFFIC;
  split parts = split_items(host, end - first, traffic / 4 + size, traffic);
  visit_chunks(&parts, job->indices.skips_none ? gather_skipping_none : gather_chunk, &work);
  return atomic_load_explicit(&work.met_bad_index, memory_order_relaxed) ? SLUICE_BAD_ELEMENT
                                                                         : SLUICE_OK;
}
