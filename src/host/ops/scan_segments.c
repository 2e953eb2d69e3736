// Scans within segments, and segment ids. Both mark where segments begin in a block of items, and
// then take the block in vectors, so that short segments cost no mispredicted branches.
#include "core/number.h"
#include "host/blocks/offsets.h"
#include "host/ops.h"
#include "host/ops/scan.h"

#include <stdatomic.h>

typedef struct {
  const segmentation *segments;
  scan_job scan; // of which segment ids use only `out`
  int64_t first; // of the items that have a segment, from which chunks count
  bool only_checks;
  atomic_bool met_bad_offset;
  _Atomic int64_t overflowed; // the first such item so far
} segments_work;

// ---- The segments ----

INLINE int64_t bound_at(const segments_work *work, int64_t segment) {
  const segmentation *s = work->segments;
  return segment_bound(&s->offsets, s->length, work->scan.out.count, segment);
}

static void check_offsets(void *context, chunk part) {
  enum { MOST = BLOCK_BYTES / 8 - 1 };
  segments_work *work = context;
  int64_t steps_down = 0;
  for (int64_t done = 0; done < part.count; done += MOST) {
    int64_t count = min64(MOST, part.count - done);
    block_pair spare;
    const any64 *offsets = (const any64 *)read_widened(&work->segments->offsets, part.first + done,
                                                       count + 1, 8, 1, &spare);
    for (int64_t i = 0; i < count; i++) steps_down |= offsets[i] > offsets[i + 1];
  }
  if (steps_down) work->met_bad_offset = true;
}

// Checks the offsets, and splits the items that have a segment.
static sluice_status split_segments(backend *host, segments_work *work, int64_t traffic,
                                    split *parts) {
  const segmentation *s = work->segments;
  int64_t first = work->first = bound_at(work, 0), end = bound_at(work, s->count);
  if (first < 0 || end < first || end > work->scan.out.count) return SLUICE_BAD_ELEMENT;
  if (is_wanted(&s->offsets) && s->count > 0) {
    split offsets = split_items(host, s->count, 8, traffic_of(&s->offsets));
    visit_chunks(&offsets, check_offsets, work);
  }
  int threads = threads_for(host, (end - first) * traffic + s->offsets.count * ITEM_TRAFFIC, 1);
  *parts = split_evenly(end - first, items_per_chunk(8), LINE_BYTES, first < end ? threads : 1);
  return work->met_bad_offset ? SLUICE_BAD_ELEMENT : SLUICE_OK;
}

// The first segment that begins at an item or after it.
static int64_t segment_from(const segments_work *work, int64_t item) {
  int64_t low = 0;
  for (int64_t high = work->segments->count; low < high;) {
    int64_t middle = low + (high - low) / 2;
    if (bound_at(work, middle) < item)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

INLINE void mark_start(char *mark, bool counts, int size) {
  store_bits(mark, size, counts ? load_bits(mark, size) + 1 : UINT64_MAX);
}

// Counts the segments that begin at each of `length` items, from segment *next on, which moves past
// them. Unless it `counts`, any number of them is all ones.
INLINE void mark_starts(char *restrict marks, const segments_work *work, int64_t *next,
                        int64_t first, int64_t length, bool counts, int size) {
  memset(marks, 0, (size_t)round_up(length * size, VECTOR_BYTES));
  const sluice_array *offsets = &work->segments->offsets;
  int64_t segment = *next;
  if (offsets->item_size == 4 && is_contiguous(offsets)) {
    const any32 *starts = offsets->data;
    for (int64_t k, origin = first + offsets->base; (k = starts[segment] - origin) < length;
         segment++)
      mark_start(marks + k * size, counts, size);
  }
  for (int64_t k; (k = bound_at(work, segment) - first) < length; segment++)
    mark_start(marks + k * size, counts, size);
  *next = segment;
}

// ---- Segment ids, which are the running count of the starts ----

INLINE void number_items(const segments_work *work, writer *out, chunk part, int size) {
  int64_t next = segment_from(work, part.first), end = part.first + part.count;
  vec carry = splat((uint64_t)(next - 1 + work->scan.out.base), size);
  for (int64_t first = part.first; first < end; first += BLOCK_BYTES / size) {
    int64_t length = min64(BLOCK_BYTES / size, end - first);
    block starts;
    mark_starts(starts.bytes, work, &next, first, length, true, size);
    char *to = cursor_of(out);
    for (int64_t at = 0; at < length * size; at += VECTOR_BYTES) {
      vec local = scan_lanes(load_vector(starts.bytes + at), INTEGERS, size);
      store_vector(to + at, add(carry, local, size));
      carry = add(carry, splat_last(local, size), size);
    }
    advance_by(out, length * size);
  }
}

// For segments of one item each.
INLINE void count_up(writer *out, chunk part, int size) {
  vec ids = add(splat((uint64_t)(part.first + out->array->base), size), lane_numbers(size), size);
  for (int64_t left = part.count * size; left > 0; left -= BLOCK_BYTES) {
    char *to = cursor_of(out);
    for (int64_t at = 0; at < min64(left, BLOCK_BYTES); at += VECTOR_BYTES) {
      store_vector(to + at, ids);
      ids = add(ids, splat((uint64_t)lanes_of(size), size), size);
    }
    advance_by(out, min64(left, BLOCK_BYTES));
  }
}

static void number_chunk(void *context, chunk part) {
  const segments_work *work = context;
  const sluice_array *ids = &work->scan.out;
  part.first += work->first;
  writer out;
  open_writer(&out, ids, part.first, part.count, mode_for(ids, ids->count));
  if (work->segments->length == 1)
    ids->item_size == 4 ? count_up(&out, part, 4) : count_up(&out, part, 8);
  else
    ids->item_size == 4 ? number_items(work, &out, part, 4) : number_items(work, &out, part, 8);
  close_writer(&out);
}

sluice_status PER_SET(host_segment_ids)(backend *host, const segment_ids_job *job, result *r) {
  (void)r;
  segments_work work = {&job->segments, .scan.out = job->out};
  split parts;
  TRY(split_segments(host, &work, traffic_of(&job->out), &parts));
  visit_chunks(&parts, number_chunk, &work);
  return SLUICE_OK;
}

// ---- Scans ----

// The words of a chunk's own sum, which is that of its last segment.
enum { LAST_SUM, HAS_START };

static own_sum sum_chunk(void *context, chunk part, void *notes) {
  (void)notes;
  const segments_work *work = context;
  int64_t first = work->first + part.first, end = first + part.count;
  int64_t start = bound_at(work, segment_from(work, end) - 1);
  chunk last = {.first = max64(first, start), end - max64(first, start)};
  const sluice_array *in = &work->scan.in;
  uint64_t sum =
      lane_size_of(&work->scan) == 4 ? sum_chunk_of(in, last, 4) : sum_chunk_of(in, last, 8);
  return (own_sum){{[LAST_SUM] = sum, [HAS_START] = start >= first}};
}

static uint64_t extend_sum(const void *work, uint64_t running_sum, const own_sum *next) {
  (void)work;
  return (next->words[HAS_START] ? 0 : running_sum) + next->words[LAST_SUM];
}

// As scan_lanes(), but no sum passes a start. Those before the first go on from `carry`.
INLINE vec scan_from_starts(vec sums, vec starts, vec carry, int size) {
  UNROLLED
  for (int level = size / 8; 4 << level < VECTOR_BYTES; level++) {
    uint32_t half = 1U << level;
    vec in_right_half = (vec)(((vec_u32)lane_numbers(4) & half) != 0);
    sums = add(sums, last_of_left_halves(sums, half, size) & in_right_half & ~starts, size);
    starts |= last_of_left_halves(starts, half, size) & in_right_half;
  }
  return add(sums, carry & ~starts, size);
}

// Looks for the first reported sum of a block that does not fit. `sum` is the one before the block.
static void find_overflow(segments_work *work, chunk items, uint64_t sum) {
  const scan_job *job = &work->scan;
  int128 exact = integer_from_bits(job->out.type, sum);
  int64_t next = segment_from(work, items.first), i = items.first;
  for (; i < min64(items.first + items.count, work->overflowed); i++) {
    for (; bound_at(work, next) == i; next++) exact = 0;
    exact +=
        integer_from_bits(job->in.type, load_bits(item_address(&job->in, i), job->in.item_size));
    if (fits(exact, job->out.type) ||
        (job->kind == SLUICE_EXCLUSIVE && bound_at(work, next) == i + 1))
      continue;
    int64_t earlier = work->overflowed;
    while (i < earlier && !atomic_compare_exchange_weak(&work->overflowed, &earlier, i)) continue;
  }
}

INLINE void scan_items(segments_work *work, writer *out, chunk part, uint64_t sum, int size) {
  const scan_job *job = &work->scan;
  int out_size = (int)job->out.item_size;
  int64_t next = segment_from(work, part.first), end = part.first + part.count;
  vec own_part = splat(job->kind == SLUICE_EXCLUSIVE ? UINT64_MAX : 0, size);
  for (int64_t first = part.first; first < end; first += BLOCK_BYTES / size) {
    int64_t length = min64(BLOCK_BYTES / size, end - first);
    block_pair spare;
    block sums, wide_results; // the sums take the place of the starts
    mark_starts(sums.bytes, work, &next, first, length, false, size);
    const char *from = read_widened(&job->in, first, length, size, lanes_of(size), &spare);
    char *to = out_size == size ? cursor_of(out) : wide_results.bytes;
    vec carry = splat(sum, size), seen = {0};
    for (int64_t at = 0; at < length * size; at += VECTOR_BYTES) {
      prefetch_beyond(from + at);
      vec items = load_vector(from + at);
      vec through = scan_from_starts(items, load_vector(sums.bytes + at), carry, size);
      store_vector(sums.bytes + at, through);
      store_vector(to + at, subtract(through, items & own_part, size));
      carry = splat_last(through, size);
      seen |= items;
    }
    uint64_t bits = union_of_lanes(seen, size);
    if (!(surely_fits(&job->out, sum, bits, size) && surely_fits(&job->out, 0, bits, size)) &&
        !steps_fit(job, from, sums.bytes, length, size))
      find_overflow(work, (chunk){.first = first, length}, sum);
    sum = lane_at(carry, 0, size);
    if (work->only_checks) continue;
    if (out_size != size) narrow_integers(cursor_of(out), out_size, to, size, length);
    advance_by(out, length * out_size);
  }
}

static void scan_chunk(void *context, chunk part, uint64_t sum, void *notes, chunk next) {
  (void)notes;
  segments_work *work = context;
  part.first += work->first, next.first += work->first;
  writer out;
  open_scan_writer(&out, &work->scan, part, next);
  if (lane_size_of(&work->scan) == 4)
    scan_items(work, &out, part, sum, 4);
  else
    scan_items(work, &out, part, sum, 8);
  close_writer(&out);
}

sluice_status PER_SET(host_scan_segments)(backend *host, const scan_segments_job *job, result *r) {
  segments_work work = {&job->segments,
                        {job->in, job->out, .kind = job->kind},
                        .only_checks = job->only_checks,
                        .overflowed = INT64_MAX};
  split parts;
  TRY(split_segments(host, &work, traffic_of(&job->in) + traffic_of(&job->out), &parts));
  look_back_plan plan = {sum_chunk, extend_sum, scan_chunk, .in_place = scans_in_place(&work.scan)};
  if (parts.threads == 1)
    scan_chunk(&work, (chunk){.count = parts.count}, 0, NULL, (chunk){0});
  else
    TRY(run_look_back(host, &parts, &plan, &work, &(uint64_t){0}));
  r->position = work.overflowed;
  return r->position == INT64_MAX ? SLUICE_OK : SLUICE_OVERFLOW;
}
