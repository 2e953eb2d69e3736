// What the scans of integers, floats and segments share.
#pragma once

#include "host/blocks/convert.h"
#include "host/blocks/look_back.h"
#include "host/blocks/writer.h"
#include "host/simd/prefix.h"

INLINE bool scans_in_place(const scan_job *job) { return job->in.data == job->out.data; }

INLINE void open_scan_writer(writer *out, const scan_job *job, chunk part, chunk next) {
  // In place, the lines are in cache already.
  write_mode mode = scans_in_place(job) ? WRITE_EXACTLY : mode_for(&job->out, job->in.count);
  open_writer(out, &job->out, part.first, part.count, mode);
  read_ahead(out, &job->in, next.first, next.count);
}

// Where a block's inclusive sums go. An exclusive scan is those sums one place later, after the
// sum of all that came before; the last of them is left out when the writer advances.
INLINE char *place_for_sums(writer *out, sluice_scan_kind kind, uint64_t sum_before, int64_t size) {
  if (kind == SLUICE_INCLUSIVE) return cursor_of(out);
  store_bits(cursor_of(out), size, sum_before);
  return cursor_of(out) + size;
}

INLINE void store_sum(const sluice_array *out, int64_t i, uint64_t sum) {
  store_bits(item_address(out, i), out->item_size, sum);
}

// ---- Integers, which wrap in lanes as wide as the input and the output ----

INLINE int lane_size_of(const scan_job *job) {
  return max64(job->in.item_size, job->out.item_size) == 8 ? 8 : 4;
}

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

// Whether each sum is right and fits the output, given that the one before the first is and does.
INLINE bool steps_fit(const scan_job *job, const char *items, const char *sums, int64_t length,
                      int size) {
  int64_t out_size = job->out.item_size;
  vec lift = splat(is_signed_integer(job->out.type) ? top_bit(out_size) : 0, size);
  vec sign = splat(is_signed_integer(job->in.type) ? top_bit(size) : 0, size);
  vec wrapped = {0}; // in its top bit
  vec heights = {0}; // the union of the sums' distances from the output's lowest value
  for (int64_t i = 0; i < length; i += lanes_of(size)) {
    vec step = load_vector(items + i * size);
    vec height = add(load_vector(sums + i * size), lift, size);
    vec as_signed = height ^ splat(top_bit(size), size);
    // Unless it wraps, a step goes down exactly when its item is negative.
    wrapped |= greater(subtract(as_signed, step, size), as_signed, size) ^ (step & sign);
    heights |= height;
  }
  return !(union_of_lanes(wrapped, size) & top_bit(size)) &&
         union_of_lanes(heights, size) <= all_bits(out_size);
}

// The usual block, of counts far from the limit, needs no look at its steps. `item_bits` is the
// union of its items' bits, so no less than any of them.
INLINE bool surely_fits(const sluice_array *out, uint64_t sum_before, uint64_t item_bits,
                        int size) {
  uint64_t highest = all_bits(out->item_size) >> is_signed_integer(out->type);
  uint64_t headroom = (highest - sum_before) & all_bits(size);
  return item_bits <= headroom / (uint64_t)(BLOCK_BYTES / size);
}
