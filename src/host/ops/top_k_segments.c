// Top-k of each segment. Short segments are sorted whole. A longer one is first sifted, by cuts
// that about k of its items make.
#include "host/blocks/leaf.h"
#include "host/blocks/segmentation.h"
#include "host/blocks/sift.h"
#include "host/blocks/writer.h"
#include "host/ops/sort.h"

typedef struct {
  const top_k_segments_job *job;
  sifter sifter;
} top_k_work;

static void write_copies(const sluice_array *array, int64_t first, int64_t count, uint64_t bits) {
  if (!is_wanted(array)) return;
  int64_t size = array->item_size;
  vec copies = splat(bits, (int)size);
  writer out;
  open_writer(&out, array, first, count, WRITE_DIRECTLY);
  for (int64_t left = count * size; left > 0; left -= VECTOR_BYTES) {
    store_vector(cursor_of(&out), copies);
    advance_by(&out, min64(left, VECTOR_BYTES));
  }
  close_writer(&out);
}

// Records how many a segment has, and fills its other places.
INLINE void close_segment(const top_k_segments_job *job, int64_t segment, int64_t found) {
  if (is_wanted(&job->found))
    store_bits(item_address(&job->found, segment), job->found.item_size, (uint64_t)found);
  if (found == job->k) return;
  int64_t first = segment * job->k + found;
  write_copies(&job->values, first, job->k - found, 0);
  write_copies(&job->indices, first, job->k - found, (uint64_t)job->indices.base - 1);
}

// For `count` entries, from a segment's first place on.
static sort_outputs outputs_at(const top_k_segments_job *job, int64_t segment, int64_t count) {
  sort_outputs to = {.payloads = job->indices,
                     .values = job->in,
                     .gathered = job->values,
                     .first = segment * job->k,
                     .wanted = count,
                     .is_piecemeal = true};
  to.payloads.count = min64(to.payloads.count, to.first + count);
  to.gathered.count = min64(to.gathered.count, to.first + count);
  return to;
}

// The best entries of neighbouring segments are moved together, and written as one list, which ends
// at a segment that has fewer than k.
static void pick_from_short(const top_k_segments_job *job, const sifter *s, segment_batch batch,
                            const workspace *space) {
  entry_list all = rank_all(s, items_in(batch), space);
  entry_list sorted = sort_short_segments(&all, batch.bounds, batch.count, space);
  entry_list best = part_of(sorted, 0, 0);
  int64_t size = s->ranked.entry_size, unwritten = batch.first;
  for (int64_t i = 0; i < batch.count; i++) {
    int64_t first = batch.bounds[i] - batch.bounds[0];
    int64_t found = min64(job->k, batch.bounds[i + 1] - batch.bounds[i]);
    while (found > 0 && word_of(&sorted, first + found - 1, 0) > s->last) found--;
    copy_bytes(entries_of(&best) + best.count * size, entries_of(&sorted) + first * size,
               found * size);
    best.count += found;
    close_segment(job, batch.first + i, found);
    if (found == job->k && i + 1 < batch.count) continue;
    sort_outputs to = outputs_at(job, unwritten, best.count);
    if (best.count) write_sorted(&to, 0, &best);
    unwritten = batch.first + i + 1, best.count = 0;
  }
}

// Drops entries for as long as that promises to drop a quarter of them. A sample that misleads is
// asked again for a far lower cut.
static entry_list narrow(const sifter *s, entry_list list, int64_t k, const workspace *space) {
  for (int64_t before = INT64_MAX; !list.buffer || list.count > WHOLE_SAMPLE;) {
    sampling plan = sampling_for(list.count);
    int64_t place = safe_place(plan, k), last_place = plan.count - plan.count / 4;
    if (list.buffer && (place > last_place || list.count >= before - before / 4)) break;
    sieve cut = {.enough = k};
    do {
      cut.high = list.highest;
      if (place <= last_place) {
        uint64_t rank = rank_at(sample_ranks(s, &list, plan, space), place - 1);
        if (rank < cut.high) cut.high = rank;
      }
      place *= 8;
    } while (sift(s, &list, cut, space).within < k && cut.high < list.highest);
    before = list.count;
    list = collect_sifted(s, &list, cut, space);
  }
  return list;
}

static void pick_from_long(const top_k_segments_job *job, const sifter *s, segment_batch batch,
                           const workspace *space) {
  entry_list list =
      narrow(s, items_to_sift(s, items_in(batch)), min64(job->k, items_in(batch)), space);
  int64_t found = min64(job->k, list.count);
  sort_outputs to = outputs_at(job, batch.first, found);
  if (list.count <= SHORT_SEGMENT) {
    entry_list best = part_of(sort_leaf(&list, space), 0, found);
    write_sorted(&to, 0, &best);
  } else {
    sort_list(&to, &list, space);
  }
  close_segment(job, batch.first, found);
}

static void pick_from_batch(const void *context, segment_batch batch, const workspace *space) {
  const top_k_work *work = context;
  sifter s = work->sifter;
  s.items.skipped = batch.bounds[0];
  if (batch.count == 1 && items_in(batch) > WHOLE_SAMPLE)
    pick_from_long(work->job, &s, batch, space);
  else
    pick_from_short(work->job, &s, batch, space);
}

sluice_status PER_SET(host_top_k_segments)(backend *host, const top_k_segments_job *job,
                                           result *r) {
  (void)r;
  top_k_work work = {job, make_sifter(&job->in, job->ranking, true, job->indices.base)};
  bool has_places = is_wanted(&job->values) || is_wanted(&job->indices);
  segment_tour tour = {&job->segments,
                       job->in.count,
                       work.sifter.ranked.entry_size,
                       .needs_both_buffers = true,
                       .item_traffic = ITEM_TRAFFIC,
                       .segment_steps = has_places ? job->k : 1,
                       .most_short = WHOLE_SAMPLE,
                       .least_shared = SHARED_PICK_ENTRIES,
                       .leeway = PICK_LEEWAY,
                       .visit = pick_from_batch,
                       .work = &work};
  return visit_segments(host, &tour);
}
