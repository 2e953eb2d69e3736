// Integer scans: sum a chunk, learn the sum of those before it, then scan it from cache.
//
// Sums wrap in lanes as wide as the input and the output. Each block is checked on its own, which
// finds the first overflow exactly, since the sum before that one is right.
#include "host/ops.h"
#include "host/ops/scan.h"

#include <stdatomic.h>

typedef struct {
  const scan_job *job;
  int lane_size;
  atomic_bool overflowed;
} scan_work;

static own_sum sum_chunk(void *context, chunk part, void *notes) {
  (void)notes;
  const scan_work *work = context;
  const sluice_array *in = &work->job->in;
  return (own_sum){{work->lane_size == 4 ? sum_chunk_of(in, part, 4) : sum_chunk_of(in, part, 8)}};
}

INLINE uint64_t scan_chunk_of(scan_work *work, writer *out, chunk part, uint64_t sum, int size) {
  const scan_job *job = work->job;
  int out_size = (int)job->out.item_size;
  block_pair spare;
  block wide_sums;
  for (int64_t done = 0, length; done < part.count; done += length) {
    length = block_length(&job->in, part.first + done, min64(BLOCK_BYTES / size, part.count - done),
                          lanes_of(size));
    const char *from =
        read_widened(&job->in, part.first + done, length, size, lanes_of(size), &spare);
    char *place = place_for_sums(out, job->kind, sum, out_size);
    char *to = out_size == size ? place : wide_sums.bytes;
    vec carry = splat(sum, size);
    vec seen = {0};
#pragma GCC unroll 2
    for (int64_t i = 0; i < length; i += lanes_of(size)) {
      prefetch_beyond(from + i * size);
      vec items = load_vector(from + i * size);
      vec local = scan_lanes(items, INTEGERS, size);
      store_vector(to + i * size, add(carry, local, size));
      carry = add(carry, splat_last(local, size), size);
      seen |= items;
    }
    if (!surely_fits(&job->out, sum, union_of_lanes(seen, size), size) &&
        !steps_fit(job, from, to, length, size))
      atomic_store_explicit(&work->overflowed, true, memory_order_relaxed);
    sum = lane_at(carry, 0, size);
    if (out_size != size) narrow_integers(place, out_size, to, size, length);
    advance_by(out, length * out_size);
  }
  return sum;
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

sluice_status host_scan_integers(backend *host, const scan_job *job, result *r) {
  int64_t in_size = job->in.item_size;
  int64_t out_size = job->out.item_size;
  scan_work work = {.job = job, .lane_size = lane_size_of(job)};

  // The last item stays out of the checked sums: whether its own must fit is the front's to say.
  int64_t last = job->in.count - 1;
  uint64_t last_item = load_bits(item_address(&job->in, last), in_size);
  uint64_t sum = (uint64_t)job->start;
  split parts =
      split_items(host, last, work.lane_size, traffic_of(&job->in) + traffic_of(&job->out));
  if (parts.threads == 1) {
    sum = scan_chunk(&work, (chunk){.count = last}, sum, (chunk){0});
  } else {
    look_back_plan plan = {sum_chunk, add_first_word, finish_chunk,
                           .in_place = scans_in_place(job)};
    TRY(run_look_back(host, &parts, &plan, &work, &sum));
  }

  bool is_signed = is_signed_integer(job->in.type);
  uint64_t total = sum + (is_signed ? (uint64_t)sign_extend(last_item, in_size) : last_item);
  store_sum(&job->out, last, job->kind == SLUICE_INCLUSIVE ? total : sum);
  if (job->kind == SLUICE_OFFSETS) store_sum(&job->out, last + 1, total);
  r->low = sum & all_bits(out_size), r->high = last_item;
  return atomic_load_explicit(&work.overflowed, memory_order_relaxed) ? SLUICE_OVERFLOW : SLUICE_OK;
}
