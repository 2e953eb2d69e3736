// The whole interface between the front and a back end.
//
// The front has checked every job: its input is not empty, and its arrays are where the back end
// runs and overlap only as stated here. Numbers are aligned to their size; records may not be. An
// output that is not wanted is SLUICE_NONE, and the others have one count, their common room, which
// may be 0. A back end fails with SLUICE_NO_MEMORY only before it has written anything. When it
// meets a bad item it says so but not where: the front finds the place.
#pragma once

#include "common/array.h"
#include "common/key.h"

// Keeps items[i] where tested[i] passes. `items` is `tested`; or it is of any type and as long,
// and the test is not_zero().
typedef struct {
  sluice_array tested, items;
  key_test test;
  sluice_array values, indices;
  bool in_place; // `values` is `items`, which may also be `tested`
} select_job;

// `flags` is as long as `tested`.
typedef struct {
  sluice_array tested;
  key_test test;
  sluice_array flags;
} mark_job;

// `out` has room for every sum, and may be `in`. Integer sums begin at `start` and are written
// modulo the output's range even when they overflow, so that the front can undo them.
typedef struct {
  sluice_array in, out;
  sluice_scan_kind kind;
  int start;
} scan_job;

// Whether the last integer sum has to fit depends on who reports it, so that is the front's to say.
typedef struct {
  bool overflowed;      // an integer sum before the last does not fit `out`
  uint64_t before_last; // integers: the sum before the last item, in the bits of `out`
  uint64_t last_item;   // integers: that item, in the bits of `in`
  uint64_t float_total; // floats: the last inclusive sum, in the bits of `out`
} scan_result;

typedef struct {
  sluice_array in;
  key_ranking ranking;
} argmax_job;

// The first item of the highest rank, even if that is below the ranking's floor.
typedef struct {
  int64_t index;
  uint64_t bits;
} argmax_result;

// `counts` are of 32 or 64 bits. `in` is wanted if `values` is. The back end returns
// SLUICE_BAD_ELEMENT, with nothing written, if a count is negative or their sum passes INT64_MAX.
typedef struct {
  sluice_array in, counts;
  sluice_array values, sources, ranks;
} repeat_job;

typedef struct backend backend;

typedef struct {
  // Copies `count` items of one size, from from[from_first] on to to[to_first] on.
  void (*copy)(backend *, const sluice_array *from, int64_t from_first, const sluice_array *to,
               int64_t to_first, int64_t count);
  sluice_status (*select)(backend *, const select_job *, int64_t *kept);
  sluice_status (*mark)(backend *, const mark_job *, int64_t *kept);
  sluice_status (*scan)(backend *, const scan_job *, scan_result *);
  sluice_status (*argmax)(backend *, const argmax_job *, argmax_result *);
  sluice_status (*repeat)(backend *, const repeat_job *, int64_t *total);
} backend_ops;

// The first member of each back end's own state.
struct backend {
  const backend_ops *ops;
  int64_t scratch_bytes;
  void (*release_scratch)(backend *);
  void (*close)(backend *);
};
