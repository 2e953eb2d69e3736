// Integer scans: sum a chunk, learn the sum of those before it, then scan it from cache.
//
// Sums wrap in lanes as wide as the input and the output. Each step is checked on its own, which
// finds the first overflow exactly, since the sum before that one is right.
#include "host/convert.h"
#include "host/ops.h"
#include "host/scan.h"

#include <stdatomic.h>

typedef struct {
  const scan_job *job;
  int lane_size;
  atomic_bool overflowed;
} scan_work;

INLINE uint64_t sum_chunk_of(const sluice_array *in, chunk part, int size) {
  vec sums = {0};
  block_pair spare;
  for (int64_t done = 0, length; done < part.count; done += length) {
    length = block_length(in, part.first + done, min64(BLOCK_BYTES / size, part.count - done),
                          lanes_of(size));
    const char *items = read_widened(in, part.first + done, length, size, lanes_of(size), &spare);
#pragma GCC unroll 4
    for (int64_t i = 0; i < length; i += lanes_of(size)) {
      prefetch_beyond(items + i * size);
      sums = add(sums, load_vector(items + i * size), size);
    }
  }
  return sum_of_lanes(sums, size);
}

static summary sum_chunk(void *context, chunk part, void *notes) {
  (void)notes;
  const scan_work *work = context;
  const sluice_array *in = &work->job->in;
  return (summary){{work->lane_size == 4 ? sum_chunk_of(in, part, 4) : sum_chunk_of(in, part, 8)}};
}

// Finds the steps at which sums wrap around the range of a lane.
typedef struct {
  vec to_signed; // the top bit if sums are unsigned
  vec sign;      // the top bit if items are signed
  vec wrapped;   // in its top bit
} wrap_watch;

INLINE wrap_watch start_watch(const scan_job *job, int size) {
  return (wrap_watch){
      .to_signed = splat(is_signed_integer(job->out.type) ? 0 : top_bit(size), size),
      .sign = splat(is_signed_integer(job->in.type) ? top_bit(size) : 0, size),
  };
}

// Unless it wraps, a step goes down exactly when its item is negative.
INLINE void watch_step(wrap_watch *watch, vec items, vec sums, int size) {
  vec after = sums ^ watch->to_signed;
  vec went_down = greater(subtract(after, items, size), after, size);
  watch->wrapped |= went_down ^ (items & watch->sign);
}

// Whether sums fit an output that is narrower than their lanes.
INLINE bool all_fit(const char *sums, int64_t length, const sluice_array *out, int size) {
  vec lift = splat(is_signed_integer(out->type) ? top_bit(out->item_size) : 0, size);
  vec heights = {0};
  for (int64_t i = 0; i < length; i += lanes_of(size))
    heights |= add(load_vector(sums + i * size), lift, size);
  return union_of_lanes(heights, size) <= all_bits(out->item_size);
}

INLINE uint64_t scan_chunk_of(scan_work *work, writer *out, chunk part, uint64_t sum, int size) {
  const scan_job *job = work->job;
  int out_size = (int)job->out.item_size;
  wrap_watch watch = start_watch(job, size);
  bool fits = true;
  vec carry = splat(sum, size);
  block_pair spare;
  block wide_sums;
  for (int64_t done = 0, length; done < part.count; done += length) {
    length = block_length(&job->in, part.first + done, min64(BLOCK_BYTES / size, part.count - done),
                          lanes_of(size));
    const char *from =
        read_widened(&job->in, part.first + done, length, size, lanes_of(size), &spare);
    char *place = place_for_sums(out, job->kind, lane_at(carry, 0, size), out_size);
    char *to = out_size == size ? place : wide_sums.bytes;
#pragma GCC unroll 2
    for (int64_t i = 0; i < length; i += lanes_of(size)) {
      prefetch_beyond(from + i * size);
      vec items = load_vector(from + i * size);
      vec local = scan_lanes(items, INTEGERS, size);
      vec sums = add(carry, local, size);
      carry = add(carry, splat_last(local, size), size);
      store_vector(to + i * size, sums);
      watch_step(&watch, items, sums, size);
    }
    if (out_size != size) {
      fits &= all_fit(to, length, &job->out, size);
      narrow_integers(place, out_size, to, size, length);
    }
    advance_by(out, length * out_size);
  }
  if (!fits || union_of_lanes(watch.wrapped, size) & top_bit(size))
    atomic_store_explicit(&work->overflowed, true, memory_order_relaxed);
  return lane_at(carry, 0, size);
}

// Returns the sum after the chunk.
static uint64_t scan_chunk(scan_work *work, chunk part, uint64_t sum, chunk next) {
  writer out;
  open_scan_writer(&out, work->job, part, next);
  sum = work->lane_size == 4 ? scan_chunk_of(work, &out, part, sum, 4)
                             : scan_chunk_of(work, &out, part, sum, 8);
  close_writer(&out);
  return sum;
}

static void finish_chunk(void *work, chunk part, uint64_t sum, void *notes, chunk next) {
  (void)notes;
  scan_chunk(work, part, sum, next);
}

sluice_status host_scan_integers(backend *host, const scan_job *job, scan_result *result) {
  int64_t in_size = job->in.item_size;
  int64_t out_size = job->out.item_size;
  scan_work work = {.job = job, .lane_size = max64(in_size, out_size) == 8 ? 8 : 4};

  // The last item stays out of the checked sums: whether its own must fit is the front's to say.
  int64_t last = job->in.count - 1;
  uint64_t last_item = load_bits(item_address(&job->in, last), in_size);
  uint64_t sum = (uint64_t)job->start;
  int threads = threads_for(host, last, in_size + out_size);
  if (threads == 1) {
    sum = scan_chunk(&work, (chunk){.count = last}, sum, (chunk){0});
  } else {
    split parts = split_work(last, items_per_chunk(work.lane_size), threads);
    relay_plan plan = {sum_chunk, add_first_word, finish_chunk, .in_place = scans_in_place(job)};
    sluice_status status = relay_chunks(host, &parts, &plan, &work, &sum);
    if (status != SLUICE_OK) return status;
  }

  bool is_signed = is_signed_integer(job->in.type);
  uint64_t total = sum + (is_signed ? (uint64_t)sign_extend(last_item, in_size) : last_item);
  store_sum(&job->out, last, job->kind == SLUICE_INCLUSIVE ? total : sum);
  if (job->kind == SLUICE_OFFSETS) store_sum(&job->out, last + 1, total);
  *result = (scan_result){
      .overflowed = atomic_load_explicit(&work.overflowed, memory_order_relaxed),
      .before_last = sum & all_bits(out_size),
      .last_item = last_item,
  };
  return SLUICE_OK;
}
