// What integer and float scans share. Both work in lanes of 4 or 8 bytes.
#pragma once

#include "host/team.h"
#include "host/writer.h"

typedef enum { INTEGERS, FLOATS } arithmetic;

// The last item of the left half of each run of 2 * `half` words, in every lane of that run.
INLINE vec last_of_left_halves(vec v, uint32_t half, int size) {
  vec_u32 word = (vec_u32)lane_numbers(4);
  uint32_t item_words = (uint32_t)size / 4;
  vec_u32 run_start = word & ~(2 * half - 1);
  return permute_words(v, run_start + (half - item_words) + (word & (item_words - 1)));
}

INLINE vec splat_last(vec v, int size) { return last_of_left_halves(v, VECTOR_BYTES / 4, size); }

// Inclusive sums by Sklansky's tree.
INLINE vec scan_lanes(vec v, arithmetic kind, int size) {
  UNROLLED
  for (int level = size / 8; 4 << level < VECTOR_BYTES; level++) {
    uint32_t half = 1U << level;
    vec in_right_half = (vec)(((vec_u32)lane_numbers(4) & half) != 0);
    vec left = last_of_left_halves(v, half, size) & in_right_half;
    v = kind == FLOATS ? add_floats(left, v, size) : add(left, v, size);
  }
  return v;
}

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
