#define DEFERS_BY_ITSELF
#include "ledger.h"
#include "runner.h"

#include <unistd.h>

bool defers_calls(void) {
  static _Atomic int known;
  if (!known) known = 1 + is_set("SLUICE_TEST_DEFER", "1");
  return known == 2;
}

// The chain around one call. It has dice of its own, so that the test's cases stay the same.
static _Thread_local struct {
  sluice_context *context; // or null if the call is not deferred
  uint64_t dice;
  int most_counts, counts;
  int64_t wanted[3];
  sluice_number made[3];
} chain;

static unsigned roll(unsigned sides) {
  chain.dice = chain.dice * 6364136223846793005u + 1442695040888963407u;
  return (unsigned)(chain.dice >> 33) % sides;
}

static void begin_chain(sluice_context *c, int64_t count) {
  chain.context = defers_calls() && !is_porter(c) && sluice_defer(c) == SLUICE_OK ? c : NULL;
  chain.dice = (uint64_t)count + (uint64_t)running.case_number;
  chain.most_counts = (int)roll(COUNT_OF(chain.wanted) + 1), chain.counts = 0;
}

// The same items, as the first of an array that claims to be longer. No call may touch the others.
static sluice_array later(sluice_array array) {
  if (!chain.context || array.place != SLUICE_DEVICE || array.count < 1 ||
      array.count > INT32_MAX / 4)
    return array;
  int i = 0;
  while (i < chain.counts && (uint64_t)(array.count - chain.wanted[i]) > 1) i++;
  if (i == chain.most_counts) return array;
  if (i == chain.counts) {
    chain.wanted[chain.counts++] = array.count;
    if (sluice_sum(chain.context, sluice_host(&chain.wanted[i], 1), &chain.made[i])) abort();
  }
  bool has_one_more = array.count > chain.wanted[i];
  array.count += chain.wanted[i] % 3 * (chain.wanted[i] / 2 + 1);
  return (has_one_more ? sluice_first_offsets : sluice_first)(chain.context, array,
                                                              &chain.made[i].i);
}

static const sluice_array *all_later(sluice_array *copies, const sluice_array *arrays, int count) {
  if (!arrays || count < 1 || count > SLUICE_MAX_COLUMNS) return arrays;
  for (int i = 0; i < count; i++) copies[i] = later(arrays[i]);
  return copies;
}

// For a count that may make the call wait, so that most chains do without.
static sluice_array seldom_later(sluice_array array) {
  return chain.most_counts > 2 ? later(array) : array;
}

// It needs the porter, which is the first thread's, and memory, which a ledger may refuse.
static bool may_add_witness(void) {
  return chain.context == context && targets_gpu() && !is_child() && gettid() == running.process &&
         !has_open_ledger() && sluice_ran_on(context) == SLUICE_ON_GPU;
}

static sluice_status end_chain(sluice_status queued) {
  if (!chain.context) return queued;
  static int64_t *witness, last_seen;
  bool has_witness = may_add_witness();
  if (has_witness && !witness) {
    witness = sluice_alloc(porter(), sizeof *witness);
    if (sluice_fill(porter(), sluice_i64(0), sluice_device(witness, 1))) abort();
  }
  if (has_witness &&
      sluice_fill(chain.context, sluice_i64(last_seen + 1), sluice_device(witness, 1)))
    abort();
  sluice_status status = sluice_wait(chain.context);
  if (queued != SLUICE_OK && status != SLUICE_NO_MEMORY) expect_equal(status, queued);
  if (!has_witness) return status;

  expect_equal(sluice_last_error(chain.context).call, status ? chain.counts + 1 : 0);
  int64_t expected = last_seen + (status == SLUICE_OK);
  if (sluice_copy(porter(), sluice_device(witness, 1), sluice_host(&last_seen, 1))) abort();
  expect(last_seen == expected, "the call after this one %s", status ? "ran" : "did not run");
  return status;
}

// The first array gets its count first, since the others' often follow it.
#define DEFERRED(name, lead, ...)                                                                  \
  begin_chain(c, (lead).count);                                                                    \
  (lead) = later(lead);                                                                            \
  return end_chain(sluice_##name(c, __VA_ARGS__))

typedef sluice_array array;

sluice_status deferred_copy(sluice_context *c, array from, array to) {
  DEFERRED(copy, from, from, later(to));
}
sluice_status deferred_fill(sluice_context *c, sluice_number value, array out) {
  DEFERRED(fill, out, value, out);
}

sluice_status deferred_select(sluice_context *c, array in, sluice_test test, array values,
                              array indices, int64_t *kept) {
  DEFERRED(select, in, in, test, later(values), later(indices), kept);
}

sluice_status deferred_mark(sluice_context *c, array in, sluice_test test, array flags,
                            int64_t *kept) {
  DEFERRED(mark, in, in, test, later(flags), kept);
}

sluice_status deferred_compact(sluice_context *c, array in, array flags, array values,
                               array indices, int64_t *kept) {
  DEFERRED(compact, flags, later(in), flags, later(values), later(indices), kept);
}

sluice_status deferred_compact_columns(sluice_context *c, int columns, const array *in, array flags,
                                       const array *values, array indices, int64_t *kept) {
  array copies[2][SLUICE_MAX_COLUMNS];
  DEFERRED(compact_columns, flags, columns, all_later(copies[0], in, columns), flags,
           all_later(copies[1], values, columns), later(indices), kept);
}

sluice_status deferred_run_lengths(sluice_context *c, array in, array values, array counts,
                                   array offsets, int64_t *runs) {
  DEFERRED(run_lengths, in, in, later(values), later(counts), later(offsets), runs);
}

sluice_status deferred_scan(sluice_context *c, array in, sluice_scan_kind kind, array out,
                            sluice_number *total) {
  DEFERRED(scan, in, in, kind, later(out), total);
}

sluice_status deferred_sum(sluice_context *c, array in, sluice_number *total) {
  DEFERRED(sum, in, in, total);
}

sluice_status deferred_dot(sluice_context *c, array x, array y, sluice_number *total) {
  DEFERRED(dot, x, x, later(y), total);
}

sluice_status deferred_argmax(sluice_context *c, array in, unsigned ranking, sluice_best *best) {
  DEFERRED(argmax, in, in, ranking, best);
}

sluice_status deferred_argmin(sluice_context *c, array in, unsigned ranking, sluice_best *best) {
  DEFERRED(argmin, in, in, ranking, best);
}

sluice_status deferred_top_k(sluice_context *c, array in, int64_t k, unsigned ranking, array values,
                             array indices, int64_t *found) {
  DEFERRED(top_k, in, in, k, ranking, values, indices, found);
}

sluice_status deferred_bottom_k(sluice_context *c, array in, int64_t k, unsigned ranking,
                                array values, array indices, int64_t *found) {
  DEFERRED(bottom_k, in, in, k, ranking, later(values), later(indices), found);
}

sluice_status deferred_top_k_segments(sluice_context *c, array in, array offsets, int64_t k,
                                      unsigned ranking, array values, array indices, array found) {
  DEFERRED(top_k_segments, in, in, seldom_later(offsets), k, ranking, values, indices, found);
}

sluice_status deferred_bottom_k_segments(sluice_context *c, array in, array offsets, int64_t k,
                                         unsigned ranking, array values, array indices,
                                         array found) {
  DEFERRED(bottom_k_segments, in, in, seldom_later(offsets), k, ranking, later(values),
           later(indices), later(found));
}

sluice_status deferred_quantile_segments(sluice_context *c, array in, array offsets,
                                         double fraction, unsigned ranking, sluice_number empty,
                                         array out) {
  DEFERRED(quantile_segments, in, in, seldom_later(offsets), fraction, ranking, empty,
           seldom_later(out));
}

sluice_status deferred_reduce_segments(sluice_context *c, array in, array offsets,
                                       sluice_reduction reduction, unsigned ranking,
                                       sluice_number empty, array out) {
  DEFERRED(reduce_segments, out, later(in), later(offsets), reduction, ranking, empty, out);
}

sluice_status deferred_sort(sluice_context *c, array keys, array values, sluice_direction direction,
                            array sorted_keys, array sorted_values, array permutation) {
  DEFERRED(sort, keys, keys, later(values), direction, later(sorted_keys), later(sorted_values),
           later(permutation));
}

sluice_status deferred_sort_columns(sluice_context *c, int keys, int columns, const array *in,
                                    const sluice_direction *directions, array offsets,
                                    const array *out, array permutation) {
  array copies[2][SLUICE_MAX_COLUMNS], first = in && columns > 0 ? in[0] : SLUICE_NONE;
  DEFERRED(sort_columns, first, keys, columns, all_later(copies[0], in, columns), directions,
           seldom_later(offsets), all_later(copies[1], out, columns), later(permutation));
}

sluice_status deferred_bin(sluice_context *c, array keys, array offsets, array permutation) {
  DEFERRED(bin, keys, keys, seldom_later(offsets), later(permutation));
}

sluice_status deferred_bin_columns(sluice_context *c, array keys, int columns, const array *in,
                                   const array *out, array offsets, array permutation,
                                   int64_t *kept) {
  array copies[2][SLUICE_MAX_COLUMNS];
  DEFERRED(bin_columns, keys, keys, columns, all_later(copies[0], in, columns),
           all_later(copies[1], out, columns), seldom_later(offsets), later(permutation), kept);
}

sluice_status deferred_search(sluice_context *c, array sorted, array queries, sluice_side side,
                              array positions) {
  DEFERRED(search, queries, later(sorted), queries, side, later(positions));
}

sluice_status deferred_repeat(sluice_context *c, array in, array counts, array values,
                              array sources, array ranks, int64_t *total) {
  DEFERRED(repeat, counts, later(in), counts, values, sources, seldom_later(ranks), total);
}

sluice_status deferred_gather(sluice_context *c, array in, array indices, array out) {
  DEFERRED(gather, indices, later(in), indices, later(out));
}

sluice_status deferred_gather_columns(sluice_context *c, int columns, const array *in,
                                      array indices, const array *out) {
  array copies[2][SLUICE_MAX_COLUMNS];
  DEFERRED(gather_columns, indices, columns, all_later(copies[0], in, columns), indices,
           all_later(copies[1], out, columns));
}

sluice_status deferred_scatter_add(sluice_context *c, array values, array indices,
                                   sluice_summation summation, array bins) {
  DEFERRED(scatter_add, indices, later(values), indices, summation, seldom_later(bins));
}

sluice_status deferred_scatter(sluice_context *c, array values, array indices,
                               sluice_collision collision, array out) {
  DEFERRED(scatter, indices, later(values), indices, collision, seldom_later(out));
}

sluice_status deferred_reduce_runs(sluice_context *c, int columns, const array *keys, array in,
                                   sluice_reduction reduction, unsigned ranking,
                                   const array *run_keys, array out, int64_t *runs) {
  array copies[2][SLUICE_MAX_COLUMNS], first = keys && columns > 0 ? keys[0] : SLUICE_NONE;
  DEFERRED(reduce_runs, first, columns, all_later(copies[0], keys, columns), later(in), reduction,
           ranking, all_later(copies[1], run_keys, columns), later(out), runs);
}

sluice_status deferred_scan_segments(sluice_context *c, array in, array offsets,
                                     sluice_scan_kind kind, array out) {
  DEFERRED(scan_segments, in, in, later(offsets), kind, later(out));
}

sluice_status deferred_segment_ids(sluice_context *c, array offsets, array out) {
  DEFERRED(segment_ids, out, later(offsets), out);
}

sluice_status deferred_iota(sluice_context *c, array out) { DEFERRED(iota, out, out); }
