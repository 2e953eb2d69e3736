// The operations of a back end: a job for each, and the one record that holds any result.
//
// The front has checked every job: its input is not empty, and its arrays are where the back end
// runs and overlap only as stated here. Numbers are aligned to their size; records may not be. An
// output that is not wanted is SLUICE_NONE, and the others have one count, their common room, which
// may be 0. A back end fails with SLUICE_NO_MEMORY only before it has written anything. When it
// meets a bad item it says so but not where: the front finds the place.
//
// The host does a job at once. A GPU only submits it, and has the result later: see
// device/module.h.
#pragma once

#include "core/array.h"
#include "core/key.h"
#include "core/limbs.h"
#include <sluice/loop_state.h>

// How a GPU's call ended. After any but the first, the launches that follow do nothing.
typedef enum {
  RAN_THROUGH,
  STOPPED,    // the result is final, and may be a failure
  STALLED,    // a guess was wrong: the job has to be submitted again, with this result
  MISCOUNTED, // nothing was done, since a pending count was 0 or above its bound
} ending;

// It starts as zeros. Each job says which members it fills.
typedef struct {
  sluice_status status;
  ending ending;
  int64_t count, position;
  union {
    struct {
      uint64_t low, high;
    };
    bit_range range;
  };
  int64_t notes[2]; // what a stalled operation wants to remember; these stay on the host
  int64_t pending;  // and so does this, by which a GPU's later jobs of the call can name the count
} result;

typedef struct {
  sluice_array out;
  uint64_t bits;
} fill_job;

// Columns that a GPU moves in one launch. They are contiguous, aligned to their size of 1, 2, 4 or
// 8 bytes, and like the job's own arrays, which are the first, but for their addresses. The
// job's flags or indices are contiguous too.
enum { MOST_JOINED = 8 };
typedef struct {
  char *from, *to;
} column_pair;

typedef struct {
  int count;
  column_pair pairs[MOST_JOINED];
} joined_columns;

// Keeps items[i] where tested[i] passes. `items` is `tested`; or it is of any type and as long,
// and on a GPU the test is not_zero(). Once it has run, no job with the same `tested` can fail, in
// place or not, unless its items are larger than both these items and the tested ones. Gives the
// `count`.
typedef struct {
  sluice_array tested, items;
  key_test test;
  sluice_array values, indices;
  bool in_place;                // `values` is `items`, which may also be `tested`
  const joined_columns *joined; // or null
} select_job;

// `flags` is as long as `tested`. Gives the `count` of those that pass.
typedef struct {
  sluice_array tested;
  key_test test;
  sluice_array flags;
} mark_job;

// `out` has room for every sum, and may be `in`. Integer sums begin at `start` and are written
// modulo the output's range even when they overflow, so that the front can undo them.
//
// For floats, `low` is the last inclusive sum. For integers it is the sum before the last item, and
// `high` is that item, in the bits of `out` and of `in`. SLUICE_OVERFLOW means that a sum before
// the last does not fit. Whether the last has to fit depends on who reports it, which the front
// knows.
typedef struct {
  sluice_array in, out;
  int128 start;
  sluice_scan_kind kind;
} scan_job;

// Gives the `position` of the first item of the highest rank, even if that is below the ranking's
// floor, and its bits in `low`.
typedef struct {
  sluice_array in;
  key_ranking ranking;
} argmax_job;

// `counts` are of 32 or 64 bits. `in` is wanted if `values` is. The back end returns
// SLUICE_BAD_ELEMENT, with nothing written, if a count is negative or their sum passes INT64_MAX.
// That sum is the `count`.
typedef struct {
  sluice_array in, counts;
  sluice_array values, sources, ranks;
} repeat_job;

// The best items, best first: as many as the outputs' room, which is from 1 to in.count, or as
// reach the ranking's floor. Gives their `count`.
typedef struct {
  sluice_array in;
  key_ranking ranking;
  sluice_array values, indices;
} top_k_job;

// The exact sum of integers is `low` and `high`, in two's complement. That of floats is `low`, as
// core/exact.h rounds it to the input's type. If `limbs` is wanted, the floats' sum is instead
// added to those zeros unrounded, as core/limbs.h exports it.
typedef struct {
  sluice_array in, limbs;
  limb_format format;
  sluice_array factors; // if wanted, floats like `in`, and the rounded products are summed
} sum_job;

// Each float bin whose updates do not sum to exactly zero gets their sum, as core/exact.h rounds
// it to the bins' type, added to it; a NaN result is canonical. Other bins keep their bits.
// With `any_order` a bin may round after each update, and only bins with no update are sure to keep
// their bits. `bins` is not empty. With SLUICE_BAD_ELEMENT (an index) or SLUICE_OVERFLOW, no bin
// has changed. The `position` is the first bin that overflows.
//
// With a `format`, the bins are contiguous records of zeros, and get their sums unrounded, as
// core/limbs.h exports them. The format holds the values' range. The indices may skip "none".
typedef struct {
  sluice_array values, indices, bins; // no `values` means ones
  bool any_order;
  limb_format format;
} scatter_add_job;

// `out` is as long as `indices`, and `in` is not empty. SLUICE_BAD_ELEMENT for a bad index.
typedef struct {
  sluice_array in, indices, out;
  const joined_columns *joined; // or null, as it is if the indices skip "none"
  // If these good offsets are wanted, only the indices from the first up to the last are read, and
  // only their outputs written.
  sluice_array within;
} gather_job;

// `out` is not empty, and the indices may skip "none". Unless the last value is kept, a value
// replaces one of a lower rank if it reaches the ranking's floor. SLUICE_BAD_ELEMENT, with nothing
// written, for a bad index.
typedef struct {
  sluice_array values, indices, out;
  sluice_collision collision;
  key_ranking ranking;
} scatter_job;

// An array's segments. In a job that orders them, their number is never pending, and without
// offsets nor is the array's count.
// Offsets that step down or leave the array are SLUICE_BAD_ELEMENT, which a back end finds before
// it has changed anything in place.
enum { MOST_ORDERED = INT32_MAX }; // items, and segments: a GPU's positions have 32 bits
typedef struct {
  int64_t count;        // at least 1; but 0 in a sort of the array as a whole
  sluice_array offsets; // count + 1 of them, or SLUICE_NONE
  int64_t length;       // without offsets, of each segment; the last may be cut short
} segmentation;

// Sorts by rising rank. The outputs' room is from 1 to keys.count, and takes the first results.
//
// A job that has segments, or an output that is its input, has room for all, and its values if it
// has any are carried: see below. Its keys may then be a field of its values.
typedef struct {
  sluice_array keys, values; // `values` is wanted if `sorted_values` is
  key_ranking order;
  sluice_array sorted_keys, sorted_values, permutation;
  segmentation segments;
  bool is_leading_key; // of several, after the sorts by the later ones
} sort_job;

// One word can travel with each key. Any other values are gathered through the permutation.
INLINE bool carries_values(const sort_job *job) {
  return is_wanted(&job->sorted_values) && !is_wanted(&job->permutation) &&
         moves_as_words(&job->values, &job->sorted_values);
}

// There is at least one bin. `keys` may be empty, and `out` shorter than it. That gets the keys'
// positions in the order of their bins, or if `values` is wanted those, which move as words. It is
// never in place. Gives the `count` of keys that have a bin, past which nothing is written.
// SLUICE_BAD_ELEMENT, with nothing written to `out`, for a key that is outside the bins and not
// skipped.
typedef struct {
  sluice_array keys, offsets, out, values;
} bin_job;

// The best k of each segment, best first, as far as they reach the ranking's floor. Both k and the
// outputs' counts are what they need to be, and k is at least 1. `in` may be empty.
typedef struct {
  sluice_array in;
  segmentation segments;
  key_ranking ranking;
  int64_t k;
  sluice_array values, indices, found;
} top_k_segments_job;

// Picks from each segment the item at quantile_place() in the order of rising rank, among those
// that are not NaN, which alone have the order's ceiling if they are floats. `in` may be empty.
typedef struct {
  sluice_array in;
  segmentation segments;
  key_ranking order;
  double fraction;
  uint64_t empty; // in the bits of `out`
  sluice_array out;
} quantile_job;

// The product is rounded to nearest, as in the caller's own arithmetic, so 0.99 of 100 is 99. The
// host has to be in the default floating-point mode.
INLINE int64_t quantile_place(double fraction, int64_t count) {
  return (int64_t)(fraction * (double)(count - 1));
}

// `sorted` may be empty. `positions` is as long as `queries`.
typedef struct {
  sluice_array sorted, queries;
  key_ranking order;
  sluice_side side;
  sluice_array positions;
} search_job;

// Neighbours are equal as numbers, so the two zeros are and no NaN is. `offsets` has room for one
// more than the others, and gets the end of the last run that is written. Gives the `count` of
// runs, and as `pending` that of those which have room. `values` may be `in`, if there is room for
// all.
typedef struct {
  sluice_array in;
  int64_t room;
  sluice_array values, counts, offsets;
  const sluice_array *others; // more columns as long as `in`, a change in which also begins a run
  int other_count;
} run_lengths_job;

// Reduces the first out.count segments, at least one, of `in`, which may be empty or hold more.
// Float sums follow core/segment_order.h. SLUICE_BAD_ELEMENT if the offsets step down or leave
// the input. With SLUICE_OVERFLOW, the `position` is the first such segment.
typedef enum { SEGMENT_SUM, SEGMENT_BEST_ITEM, SEGMENT_BEST_INDEX } segment_result;
typedef struct {
  sluice_array in, offsets;
  int64_t length; // without `offsets`, of each segment; the last may be cut short
  segment_result result;
  key_ranking ranking;
  uint64_t empty; // in the bits of `out`
  sluice_array out;
} segments_job;

// Integers, in or out of place. `out` is as long as `in`, and may have been written when the
// job fails. With SLUICE_OVERFLOW, the `position` is the first item whose reported sum does not
// fit.
typedef struct {
  sluice_array in;
  segmentation segments;
  sluice_scan_kind kind;
  sluice_array out;
  bool only_checks; // it is in place, and fails as it otherwise would, but writes nothing
} scan_segments_job;

// `out` may have been written when the job fails.
typedef struct {
  segmentation segments;
  sluice_array out;
} segment_ids_job;

// Adds to each index.
typedef struct {
  sluice_array indices;
  int64_t amount;
} shift_job;

// Gives the `range` of the floats.
typedef struct {
  sluice_array floats;
} range_job;

// Each has a NAME_job, and a function in each back end.
// clang-format off
#define EACH_OPERATION(X) \
  X(fill) X(select) X(mark) X(scan) X(argmax) X(repeat) X(top_k) X(sum) X(scatter_add) X(gather) \
  X(sort) X(bin) X(search) X(run_lengths) X(segments) X(shift) X(range) X(top_k_segments) \
  X(quantile) X(scatter) X(scan_segments) X(segment_ids)
// clang-format on

#define TRY(step)                                                                                  \
  do {                                                                                             \
    sluice_status try_status = (step);                                                             \
    if (try_status != SLUICE_OK) return try_status;                                                \
  } while (0)

typedef struct backend backend;

typedef struct {
  // Copies `count` items of one size, from from[from_first] on to to[to_first] on. The host
  // takes a device array to be pinned memory.
  void (*copy)(backend *, const sluice_array *from, int64_t from_first, const sluice_array *to,
               int64_t to_first, int64_t count);
  // Scratch for the rest of the call, which no operation uses. A call asks once. Null is a failure.
  void *(*spare)(backend *, int64_t bytes);
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OPERATION_MEMBER(name) sluice_status (*name)(backend *, const name##_job *, result *);
  EACH_OPERATION(OPERATION_MEMBER)
  // The host's alone. Adds a sum to each bin as scatter-add does, but lets integers wrap, and
  // returns the first that does, or -1.
  int64_t (*add_limbs)(backend *, const int64_t *limbs, limb_format, const sluice_array *bins);
  sluice_host_adder *add_values; // the host's alone, for the threads of a user's loop
} backend_ops;

// The first member of each back end's own state.
struct backend {
  const backend_ops *ops;
  int64_t scratch_bytes;
  void (*release_scratch)(backend *);
  void (*close)(backend *);
};
