// Segmented reductions. Threads take equal slices of a path that has a step for each segment and
// each item, so that no mix of lengths unbalances them. A segment, or a piece of a long one,
// belongs to the slice in which it begins. Long segments that leave their slice are joined at the
// end.
#include "host/segments.h"
#include "host/convert.h"
#include "host/ops.h"
#include "host/processor.h"
#include "host/team.h"
#include "host/writer.h"

enum {
  SLICES_PER_THREAD = 16,
  // The traffic that takes as long as starting and finishing a segment, and as ranking an item.
  SEGMENT_TRAFFIC = 6 * ITEM_TRAFFIC,
  RANKING_TRAFFIC = ITEM_TRAFFIC,
  // Long segments have at most one piece for so many items, which gives each a place for its own.
  ITEMS_PER_PARTIAL = SEGMENT_CHUNK / 2,
  NO_SEGMENT = -1,
};

typedef struct {
  bool met_bad_offset;
  int64_t overflowed; // the first segment that did, or INT64_MAX
  int64_t unjoined;   // the segment that leaves the slice, if it is long
} slice_report;

typedef struct {
  const segments_job *job;
  folder how;
  int64_t origin; // where the first segment begins
  split slices;
  partial *partials;
  slice_report *reports; // of each slice
} segments_work;

// Where a segment begins. An offset that is out of range gives something outside the input.
static int64_t bound_at(const segments_job *job, int64_t segment) {
  const sluice_array *offsets = &job->offsets;
  if (!is_wanted(offsets)) return min64(segment * job->length, job->in.count);
  uint64_t bits = load_bits(item_address(offsets, segment), offsets->item_size);
  if (is_signed_integer(offsets->type)) bits = (uint64_t)sign_extend(bits, offsets->item_size);
  return max64(-1, min64((int64_t)(bits - (uint64_t)offsets->base), job->in.count + 1));
}

// Reads the count + 1 bounds of some segments, and returns whether they rise within the input.
static bool read_bounds(const segments_job *job, int64_t first, int64_t count,
                        int64_t *restrict bounds) {
  if (!is_wanted(&job->offsets)) {
    for (int64_t i = 0; i < count; i++) bounds[i] = (first + i) * job->length;
    bounds[count] = bound_at(job, first + count);
    return true;
  }
  block_pair spare;
  const any64 *offsets = (const any64 *)read_widened(&job->offsets, first, count + 1, 8, 1, &spare);
  uint64_t base = (uint64_t)job->offsets.base;
  uint64_t signs = offsets[0] - base;
  bounds[0] = (int64_t)signs;
  for (int64_t i = 1; i <= count; i++) {
    bounds[i] = (int64_t)(offsets[i] - base);
    signs |= (offsets[i] - base) | (offsets[i] - offsets[i - 1]);
  }
  return !(signs & top_bit(8)) && bounds[count] <= job->in.count;
}

// The first segment that begins at or after a step of the path. Even among bad offsets, a later
// step never gives an earlier segment, so every offset is checked by some slice.
static int64_t segment_from(const segments_work *work, int64_t step) {
  int64_t low = 0, high = work->job->out.count;
  if (step == 0) return low;
  if (step == work->slices.count) return high;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (bound_at(work->job, middle) - work->origin + middle < step)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// Folds the pieces of a long segment that begin in a slice. Returns whether its last piece does.
static bool fold_pieces(const segments_work *work, chunk slice, int64_t segment,
                        const int64_t *bounds) {
  int64_t length = bounds[1] - bounds[0];
  int64_t skipped = slice.first - (bounds[0] - work->origin + segment);
  partial *pieces = work->partials + bounds[0] / ITEMS_PER_PARTIAL;
  int64_t at = round_up(max64(0, skipped), SEGMENT_CHUNK);
  for (; at < min64(length, skipped + slice.count); at += SEGMENT_CHUNK)
    pieces[at / SEGMENT_CHUNK] =
        fold_piece(&work->how, bounds[0] + at, min64(SEGMENT_CHUNK, length - at));
  return at >= length;
}

static bool join_segment(const segments_work *work, const int64_t *bounds, uint64_t *result) {
  return join_pieces(&work->how, work->partials + bounds[0] / ITEMS_PER_PARTIAL,
                     ceil_div(bounds[1] - bounds[0], SEGMENT_CHUNK), result);
}

// How many of `count` segments to fold together: those that end in reach, but at least one.
static int64_t segments_in_reach(const segments_job *job, const int64_t *bounds, int64_t count) {
  int64_t reach = bounds[0] + block_length(&job->in, bounds[0], SEGMENT_CHUNK, 1);
  if (bounds[count] <= reach) return count;
  int64_t found = 1;
  for (; count > 1; count -= count / 2) found += bounds[found + count / 2] <= reach ? count / 2 : 0;
  // Whole vectors of segments leave no lanes idle.
  return found < lanes_of(4) ? found : found & -lanes_of(4);
}

static void reduce_batch(const segments_work *work, chunk slice, int64_t first,
                         const int64_t *bounds, int64_t count, uint64_t *results) {
  if (bounds[0] == bounds[count]) {
    uint64_t empty = work->job->empty;
    for (int64_t i = 0; i < count; i++) results[i] = empty;
    return;
  }
  slice_report *report = &work->reports[slice.index];
  for (int64_t i = 0, taken; i < count; i += taken) {
    int64_t fitting = taken = 1;
    if (bounds[i + 1] - bounds[i] <= SEGMENT_CHUNK) {
      taken = segments_in_reach(work->job, bounds + i, count - i);
      fitting = fold_segments(&work->how, bounds + i, taken, results + i);
    } else if (fold_pieces(work, slice, first + i, bounds + i)) {
      fitting = join_segment(work, bounds + i, results + i);
    } else {
      results[i] = 0;
      report->unjoined = first + i;
    }
    if (fitting < taken) report->overflowed = min64(report->overflowed, first + i + fitting);
  }
}

static void reduce_slice(void *context, chunk slice) {
  const segments_work *work = context;
  const segments_job *job = work->job;
  slice_report *report = &work->reports[slice.index];
  *report = (slice_report){.overflowed = INT64_MAX, .unjoined = NO_SEGMENT};
  int64_t first = segment_from(work, slice.first),
          end = segment_from(work, slice.first + slice.count);
  alignas(LINE_BYTES) int64_t bounds[BATCH_SEGMENTS + 1];
  if (first > 0 && read_bounds(job, first - 1, 1, bounds) && bounds[1] - bounds[0] > SEGMENT_CHUNK)
    fold_pieces(work, slice, first - 1, bounds);

  int size = (int)job->out.item_size;
  alignas(LINE_BYTES) uint64_t results[BATCH_SEGMENTS + VECTOR_BYTES / 8];
  writer out;
  open_writer(&out, &job->out, first, end - first, mode_for(&job->out, job->out.count));
  for (; first < end; first += BATCH_SEGMENTS) {
    int64_t count = min64(BATCH_SEGMENTS, end - first);
    if (!read_bounds(job, first, count, bounds)) {
      report->met_bad_offset = true;
      break;
    }
    reduce_batch(work, slice, first, bounds, count,
                 size == 8 ? (uint64_t *)cursor_of(&out) : results);
    if (size < 8) narrow_integers(cursor_of(&out), size, (const char *)results, 8, count);
    advance_by(&out, count * size);
  }
  close_writer(&out);
}

static sluice_status conclude(const segments_work *work, int64_t *overflowed) {
  const segments_job *job = work->job;
  for (int64_t i = 0; i < work->slices.chunk_count; i++)
    if (work->reports[i].met_bad_offset) return SLUICE_BAD_ELEMENT;
  for (int64_t i = 0; i < work->slices.chunk_count; i++) {
    *overflowed = work->reports[i].overflowed;
    if (*overflowed != INT64_MAX) return SLUICE_OVERFLOW;
    int64_t segment = *overflowed = work->reports[i].unjoined;
    if (segment == NO_SEGMENT) continue;
    int64_t bounds[] = {bound_at(job, segment), bound_at(job, segment + 1)};
    uint64_t result;
    if (!join_segment(work, bounds, &result)) return SLUICE_OVERFLOW;
    store_bits(item_address(&job->out, segment), job->out.item_size, result);
  }
  return SLUICE_OK;
}

static split split_path(const backend *host, const segments_job *job, int64_t items) {
  int64_t segments = job->out.count, steps = items + segments;
  int64_t per_item = traffic_of(&job->in) + (job->result == SEGMENT_SUM ? 0 : RANKING_TRAFFIC);
  int threads = threads_for(host, items * per_item + segments * SEGMENT_TRAFFIC, 1);
  if (threads == 1) return split_work(steps, steps, 1);
  return split_evenly(steps, max64(SEGMENT_CHUNK, steps / threads / SLICES_PER_THREAD), 1, threads);
}

sluice_status host_reduce_segments(backend *host, const segments_job *job, int64_t *overflowed) {
  int64_t origin = bound_at(job, 0), end = bound_at(job, job->out.count);
  if (origin < 0 || end < origin || end > job->in.count) return SLUICE_BAD_ELEMENT;
  segments_work work = {job, make_folder(job), origin, split_path(host, job, end - origin), NULL,
                        NULL};
  int64_t partial_count = job->in.count / ITEMS_PER_PARTIAL + 1;
  work.partials =
      reserve_scratch(host, partial_count * (int64_t)sizeof(partial) +
                                work.slices.chunk_count * (int64_t)sizeof(slice_report));
  if (!work.partials) return SLUICE_NO_MEMORY;
  work.reports = (slice_report *)(work.partials + partial_count);

  float_mode saved = enter_default_float_mode();
  visit_chunks(&work.slices, reduce_slice, &work);
  sluice_status status = conclude(&work, overflowed);
  restore_float_mode(saved);
  return status;
}
