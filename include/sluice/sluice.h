// Sluice: data-parallel primitives that give the same bits on an NVIDIA GPU and on host threads.
//
// A call has finished when it returns, unless it is deferred, and comes after the caller's earlier
// work on CUDA's default stream. It returns a status; sluice_last_error() explains a failure. A
// failed call leaves its inputs, in-place arrays included, as they were. An output's count is its
// capacity, and nothing is written past it, nor past the size that a successful call reports.
#ifndef SLUICE_SLUICE_H
#define SLUICE_SLUICE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#define SLUICE_VERSION "0.2.0"

#ifdef __GNUC__
#define SLUICE_API __attribute__((visibility("default")))
#define SLUICE_CALL SLUICE_API __attribute__((warn_unused_result))
#else
#define SLUICE_API
#define SLUICE_CALL
#endif

// Describing memory does not read it, so GCC need not warn that an output is uninitialised.
#if defined(__GNUC__) && __GNUC__ >= 11
#define SLUICE_DESCRIBES SLUICE_API __attribute__((access(none, 1)))
#else
#define SLUICE_DESCRIBES SLUICE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  SLUICE_OK,
  SLUICE_BAD_ARGUMENT, // wrong type or size, null pointer, forbidden overlap
  SLUICE_BAD_ELEMENT,  // an item that the call cannot take, such as a negative count
  SLUICE_OVERFLOW,     // an integer result does not fit its type
  SLUICE_TOO_SMALL,    // an output is too short; the size needed is reported
  SLUICE_NO_MEMORY,
  SLUICE_NO_DEVICE,  // the call needs a GPU that the context cannot use
  SLUICE_NO_NETWORK, // the ranks of a global call could not reach each other
} sluice_status;

// ---- Arrays and numbers ----

typedef enum {
  SLUICE_UNUSED, // the type of SLUICE_NONE
  SLUICE_RECORD, // any item_size; moved, never compared or added
  SLUICE_I8,
  SLUICE_U8, // and bool
  SLUICE_I16,
  SLUICE_U16,
  SLUICE_I32,
  SLUICE_U32,
  SLUICE_I64,
  SLUICE_U64,
  SLUICE_F32,
  SLUICE_F64,
  SLUICE_BOOL, // only for sluice_numbers, which makes it SLUICE_U8 with `is_bool`
} sluice_type;

typedef enum { SLUICE_HOST, SLUICE_DEVICE } sluice_place;

// Describes memory that the caller owns. Make one with the macros and functions below.
typedef struct {
  void *data;
  int64_t count; // items; of an output, its capacity
  int64_t item_size;
  int64_t width, pitch; // rows of `width` items, `pitch` bytes apart; 0 and 0 if contiguous
  int base;             // of indices and offsets: 0, or 1 for Fortran. "None" is base - 1
  sluice_type type;
  sluice_place place;
  bool is_bool; // the integers are truth values, so no sum, index or count may be stored in them
  // What the functions that make or mark an array tell the call that gets it; else zeros.
  bool skips_none, is_every;
  int64_t pending;
  const struct sluice_mapper *mapper;
  ptrdiff_t shift;
} sluice_array;

// An integer fills `f` too, rounded. A float leaves `i` zero.
typedef struct {
  sluice_type type;
  union {
    int64_t i;
    uint64_t u; // for SLUICE_U64
  };
  double f;
} sluice_number;

// Arrays of numbers, typed by the pointer: `void *` does not compile, and structs go through
// sluice_records. Ordinary memory:
#define sluice_host(pointer, count)                                                                \
  sluice_numbers(pointer, count, SLUICE_TYPE_OF(*(pointer)), SLUICE_HOST)
// Memory from sluice_alloc, omp_target_alloc or cudaMalloc:
#define sluice_device(pointer, count)                                                              \
  sluice_numbers(pointer, count, SLUICE_TYPE_OF(*(pointer)), SLUICE_DEVICE)
// Host memory under `omp target data`: its copy on the default device, else its copy on any other,
// else itself. A call refuses an array that is mapped only in part.
#define sluice_mapped(pointer, count) sluice_resolve_mapped(sluice_host(pointer, count))

// An array that is not wanted. An empty array is not this: it has a type, and no room.
#ifdef __cplusplus
#define SLUICE_NONE (sluice_array{})
#else
#define SLUICE_NONE ((sluice_array){0})
#endif

SLUICE_DESCRIBES sluice_array sluice_numbers(const void *data, int64_t count, sluice_type type,
                                             sluice_place place);
SLUICE_DESCRIBES sluice_array sluice_records(const void *data, int64_t count, int64_t item_size,
                                             sluice_place place);

// The same items laid out in rows of `width`, `pitch` bytes apart. Counts and indices skip the
// padding. One field of an array of structs is rows of 1 with the struct's size as the pitch.
SLUICE_API sluice_array sluice_rows(sluice_array array, int64_t width, int64_t pitch);

// Indices, or the keys of a bin, that may be "none" (base - 1). Those items are left out, where
// they would be an error. Unsigned indices that count from 0 have no "none", and are refused.
SLUICE_API sluice_array sluice_skipping_none(sluice_array indices);

// Offsets that need no memory: segments of one length, of which the last may be short.
SLUICE_API sluice_array sluice_every(int64_t length);

// The sluice_number that holds a C number exactly.
#define sluice_number_of(value) SLUICE_NUMBER_MAKER(value)(value)

SLUICE_API sluice_number sluice_i64(int64_t value);
SLUICE_API sluice_number sluice_u64(uint64_t value);
SLUICE_API sluice_number sluice_f32(float value);
SLUICE_API sluice_number sluice_f64(double value);

// ---- Context: used by one thread at a time; owns scratch memory and the last error ----

typedef struct sluice_context sluice_context;

typedef enum {
  SLUICE_AUTO,    // on the GPU if any of a call's arrays is there, else on host threads
  SLUICE_ON_HOST, // never opens a GPU
  SLUICE_ON_GPU,  // requires a GPU, and stages host arrays to it
} sluice_backend;

// Zero means the default in every member.
typedef struct {
  sluice_backend backend; // SLUICE_AUTO defers to SLUICE_BACKEND=host or gpu in the environment
  int threads;            // the most host threads that a call uses; default OpenMP's, within quotas
  bool choose_device;     // use OpenMP device `device`, not the default or this rank's share
  int device;
  // In a program that offloads with Clang, Sluice returns the GPU to CUDA's default way of waiting,
  // which takes about 19 microseconds off each of the program's regions. This leaves the blocking
  // way that LLVM's runtime chose, under which a long call of Sluice's frees its core too.
  bool keep_blocking_sync;
  int64_t reserved[8]; // room for later options; leave it zero
} sluice_options;

typedef struct {
  sluice_status status;
  int64_t position;    // the first bad item, from its array's base unless the call says; else -1
  int64_t needed;      // with SLUICE_TOO_SMALL, the capacity that would do; else 0
  const char *message; // the cause and the cure; valid until the context's next call
  int64_t call;        // from sluice_wait, which of the deferred calls failed, from 1; else 0
} sluice_error;

typedef struct {
  const char *version;         // of the library that is loaded
  const char *instruction_set; // of the host back end: "avx512", "avx2", "neon" or "portable"
  int threads;
  int gpus;               // that the driver shows this process
  const char *gpu;        // the name of its own, or null if it has none
  const char *why_no_gpu; // the cause and the cure, or null if it has one
  const char *launcher;   // of its kernels: "stream" or "openmp", or null without a GPU
  int64_t reserved[3];
} sluice_info;

// `options` may be null. On failure *context is null, and sluice_last_error(NULL) says why.
SLUICE_CALL sluice_status sluice_open(sluice_context **context, const sluice_options *options);
SLUICE_API void sluice_close(sluice_context *context);

// The outcome of the context's last call. For null, that of this thread's last sluice_open, or of a
// later call that it made with a null context.
SLUICE_API sluice_error sluice_last_error(const sluice_context *context);

// Where the last call ran: SLUICE_ON_HOST or SLUICE_ON_GPU, or SLUICE_AUTO before the first.
SLUICE_API sluice_backend sluice_ran_on(const sluice_context *context);

// What the context runs on. The strings last as long as it does. Like the next three functions and
// any call with a device array, this opens the GPU if there is a GPU to use.
SLUICE_API sluice_info sluice_describe(sluice_context *context);

// The OpenMP device that holds sluice_alloc's memory, for the caller's own device() clauses.
// Under a launcher it may be the rank's GPU, and not the default device.
SLUICE_API int sluice_device_number(sluice_context *context);

// Memory on the GPU if the context has one, else on the host, aligned to 16 bytes or more: either
// way it is "device" memory. Null means failure. Free it through the same context, before closing.
SLUICE_CALL void *sluice_alloc(sluice_context *context, int64_t bytes);
SLUICE_API void sluice_free(sluice_context *context, void *memory);

// The bytes that the context keeps between calls, on the host and the GPU, and their release.
SLUICE_API int64_t sluice_scratch_bytes(const sluice_context *context);
SLUICE_API void sluice_release_scratch(sluice_context *context);

// ---- Deferred calls ----

// From here until sluice_wait, a call checks its arguments, queues its work and returns, so a chain
// of calls waits for the GPU only once. The rules are the same on host threads:
// - Results such as *kept, and failures that depend on the data, appear only at sluice_wait. Their
//   variables, and all arrays but inputs on the host, have to last until then.
// - After a failure the later calls change nothing. sluice_wait reports it, and its call.
// - A call returns a failure itself only for bad arguments, and not if it has an array from
//   sluice_first. sluice_wait reports those too.
// - Wait before your own code touches the arrays.
SLUICE_CALL sluice_status sluice_defer(sluice_context *context);
SLUICE_CALL sluice_status sluice_wait(sluice_context *context);

// The first *count items of an array. That is the result of the latest deferred call that writes
// `count`, or if there is none, what `count` holds now. A call refuses the array if it has fewer.
// It can be used until the next sluice_defer or sluice_release_scratch after its wait.
SLUICE_API sluice_array sluice_first(sluice_context *context, sluice_array array,
                                     const int64_t *count);
// One more than that, as the offsets of *count segments are.
SLUICE_API sluice_array sluice_first_offsets(sluice_context *context, sluice_array array,
                                             const int64_t *count);

// ---- Copying and filling ----

// Copies items of one type between any two places and layouts.
SLUICE_CALL sluice_status sluice_copy(sluice_context *context, sluice_array from, sluice_array to);

// Sets every item to `value`, as in sluice_number_of(0). Floats round it; integers have to hold it.
SLUICE_CALL sluice_status sluice_fill(sluice_context *context, sluice_number value,
                                      sluice_array out);

// out[i] = out.base + i
SLUICE_CALL sluice_status sluice_iota(sluice_context *context, sluice_array out);

// ---- Compaction ----

typedef enum { SLUICE_LT, SLUICE_LE, SLUICE_EQ, SLUICE_NE, SLUICE_GE, SLUICE_GT } sluice_compare;

// The comparison is mathematically exact for any two types. NaN passes only SLUICE_NE.
typedef struct {
  sluice_compare compare;
  bool by_abs;
  sluice_number threshold;
} sluice_test;

// x compare threshold
#define sluice_if(compare, threshold) SLUICE_TEST(compare, false, threshold, #threshold)
// |x| compare threshold
#define sluice_if_abs(compare, threshold) SLUICE_TEST(compare, true, threshold, #threshold)

SLUICE_API sluice_test sluice_test_of(sluice_compare compare, bool by_abs, sluice_number threshold);

// Keeps the items that pass the test, in order: their values, their indices, both or neither.
// *kept, if not null, is how many pass, also when the status is SLUICE_TOO_SMALL; the outputs then
// hold as many as fit the shorter one. `values` may be `in` if every output has room for all of it.
SLUICE_CALL sluice_status sluice_select(sluice_context *context, sluice_array in, sluice_test test,
                                        sluice_array values, sluice_array indices, int64_t *kept);

// flags[i] = 1 where in[i] passes the test, else 0. Flags are of any integer type, or bool.
SLUICE_CALL sluice_status sluice_mark(sluice_context *context, sluice_array in, sluice_test test,
                                      sluice_array flags, int64_t *kept);

// Like sluice_select, for the items whose flag is not zero. Takes records too, and
// SLUICE_NONE for `in` if `values` is.
SLUICE_CALL sluice_status sluice_compact(sluice_context *context, sluice_array in,
                                         sluice_array flags, sluice_array values,
                                         sluice_array indices, int64_t *kept);

enum { SLUICE_MAX_COLUMNS = 64 };

// Compacts in[c] into values[c] for each of `columns` arrays of one count and any types. All are
// checked before any is written. Each may be in place, and `flags` may be one of them.
SLUICE_CALL sluice_status sluice_compact_columns(sluice_context *context, int columns,
                                                 const sluice_array *in, sluice_array flags,
                                                 const sluice_array *values, sluice_array indices,
                                                 int64_t *kept);

// The inverse of repeat: the first item of each run of equal neighbours, its count, and the runs'
// offsets, of which there is one more. Any output may be SLUICE_NONE. Each NaN is a run of its own.
// *runs, if not null, is their number, also when the status is SLUICE_TOO_SMALL. The error's
// `needed` is then *runs + 1 if `offsets` is too short, else *runs. `values` may be `in`, which
// makes this `unique`, if every output has room for as many runs as there are items.
SLUICE_CALL sluice_status sluice_run_lengths(sluice_context *context, sluice_array in,
                                             sluice_array values, sluice_array counts,
                                             sluice_array offsets, int64_t *runs);

// ---- Scans and reductions ----

typedef enum {
  SLUICE_EXCLUSIVE, // out[i] = in[0] + ... + in[i - 1]
  SLUICE_INCLUSIVE, // out[i] = in[0] + ... + in[i]
  SLUICE_OFFSETS,   // n + 1 exclusive sums from out.base: the layout of CSR and of segments
} sluice_scan_kind;

// Integers scan exactly into any integer type, or fail with SLUICE_OVERFLOW at the first item that
// makes a reported sum too large. Floats scan into their own type or double, in one fixed order.
// `out` may be `in`. *total, if not null, gets the sum of all items on success: a 64-bit integer
// as signed as `out`, or the last inclusive float.
SLUICE_CALL sluice_status sluice_scan(sluice_context *context, sluice_array in,
                                      sluice_scan_kind kind, sluice_array out,
                                      sluice_number *total);

// The exact sum, so the same in any order: a 64-bit integer as signed as `in`, or SLUICE_OVERFLOW;
// or for floats rounded once, to nearest, to the type of `in`.
SLUICE_CALL sluice_status sluice_sum(sluice_context *context, sluice_array in,
                                     sluice_number *total);

// The sum of x[i] * y[i], for floats of one type and count. Each product is rounded to that type,
// and the products are then summed as sluice_sum would.
SLUICE_CALL sluice_status sluice_dot(sluice_context *context, sluice_array x, sluice_array y,
                                     sluice_number *total);

// Bits of `ranking`. By default items rank by value, -0 equals +0, and NaN is skipped.
enum { SLUICE_BY_ABS = 1, SLUICE_NAN_WINS = 2 };

typedef struct {
  int64_t index;       // counted from in.base; in.base - 1 if no item qualifies
  sluice_number value; // the item itself, with its sign; of type SLUICE_UNUSED if there is none
} sluice_best;

// The largest or smallest item. Ties go to the lowest index.
SLUICE_CALL sluice_status sluice_argmax(sluice_context *context, sluice_array in, unsigned ranking,
                                        sluice_best *best);
SLUICE_CALL sluice_status sluice_argmin(sluice_context *context, sluice_array in, unsigned ranking,
                                        sluice_best *best);

// The k largest or smallest items, best first, with ties in order of index. *found, if not null, is
// k, or the number of items that qualify if that is less. Either output may be SLUICE_NONE.
SLUICE_CALL sluice_status sluice_top_k(sluice_context *context, sluice_array in, int64_t k,
                                       unsigned ranking, sluice_array values, sluice_array indices,
                                       int64_t *found);
SLUICE_CALL sluice_status sluice_bottom_k(sluice_context *context, sluice_array in, int64_t k,
                                          unsigned ranking, sluice_array values,
                                          sluice_array indices, int64_t *found);

// The same for each segment. Those are the items from offsets[s] up to offsets[s + 1], or with
// SLUICE_NONE for `offsets` the rows of an array made by sluice_rows. Segment s gets values[s * k]
// onwards, and indices into `in` likewise. found[s] says how many; the indices after those are
// "none" and the values zero. Any output may be SLUICE_NONE.
SLUICE_CALL sluice_status sluice_top_k_segments(sluice_context *context, sluice_array in,
                                                sluice_array offsets, int64_t k, unsigned ranking,
                                                sluice_array values, sluice_array indices,
                                                sluice_array found);
SLUICE_CALL sluice_status sluice_bottom_k_segments(sluice_context *context, sluice_array in,
                                                   sluice_array offsets, int64_t k,
                                                   unsigned ranking, sluice_array values,
                                                   sluice_array indices, sluice_array found);

// out[s] is the item that an ascending sort would put at floor(fraction * (n - 1)) among the n of
// segment s that are not NaN: with 0.5 the median, and with 0.99 a threshold that keeps the top 1%.
// `ranking` is 0 or SLUICE_BY_ABS. A segment with no such item gets `empty`.
SLUICE_CALL sluice_status sluice_quantile_segments(sluice_context *context, sluice_array in,
                                                   sluice_array offsets, double fraction,
                                                   unsigned ranking, sluice_number empty,
                                                   sluice_array out);

typedef enum { SLUICE_SUM, SLUICE_MIN, SLUICE_MAX, SLUICE_ARGMIN, SLUICE_ARGMAX } sluice_reduction;

// out[s] reduces the items from offsets[s] up to offsets[s + 1], or with SLUICE_NONE for `offsets`
// row s of an array made by sluice_rows. Sums take the types that a scan does, and `ranking` 0.
// Floats add in one fixed order that depends only on the segment's length. The arg forms give
// indices into `in`. A segment with no item that qualifies gets `empty`, as in sluice_number_of(0).
// With SLUICE_OVERFLOW the position is the first such segment, counted from offsets.base.
SLUICE_CALL sluice_status sluice_reduce_segments(sluice_context *context, sluice_array in,
                                                 sluice_array offsets, sluice_reduction reduction,
                                                 unsigned ranking, sluice_number empty,
                                                 sluice_array out);

// Reduces `in` over each run of neighbours that are equal in all `columns` of the keys, with the
// bits that sluice_reduce_segments gives. run_keys[c] gets each run's first key, and `run_keys` may
// be null. Any output may be SLUICE_NONE, and so may `in` if `out` is. A run of nothing but skipped
// NaNs gets NaN, or as an index "none". *runs, if not null, is their number, also when the status
// is SLUICE_TOO_SMALL. With SLUICE_OVERFLOW the position is the first such run, counted from
// out.base.
SLUICE_CALL sluice_status sluice_reduce_runs(sluice_context *context, int columns,
                                             const sluice_array *keys, sluice_array in,
                                             sluice_reduction reduction, unsigned ranking,
                                             const sluice_array *run_keys, sluice_array out,
                                             int64_t *runs);

// An exclusive or inclusive sluice_scan of integers that starts again in each segment. `out` may be
// `in`, and its items outside all segments stay as they are.
SLUICE_CALL sluice_status sluice_scan_segments(sluice_context *context, sluice_array in,
                                               sluice_array offsets, sluice_scan_kind kind,
                                               sluice_array out);

// out[i] is the segment of `out` that holds item i, counted from out.base: the row numbers of a CSR
// matrix's entries. Items outside all segments stay as they are.
SLUICE_CALL sluice_status sluice_segment_ids(sluice_context *context, sluice_array offsets,
                                             sluice_array out);

// ---- Ordering ----

typedef enum { SLUICE_ASCENDING, SLUICE_DESCENDING } sluice_direction;

// A stable sort, with NaN last in either direction: sorted_keys[j] = keys[permutation[j]], and the
// same for the values, which may be records. Any output may be SLUICE_NONE, and so may `values` if
// `sorted_values` is. The keys, the values or both may be sorted in place, and the keys may be a
// field of records that are.
SLUICE_CALL sluice_status sluice_sort(sluice_context *context, sluice_array keys,
                                      sluice_array values, sluice_direction direction,
                                      sluice_array sorted_keys, sluice_array sorted_values,
                                      sluice_array permutation);

// Sorts a table by its first `keys` columns, of which the first is the most significant. Null for
// `directions` means that all ascend. Each out[c] may be in[c], or SLUICE_NONE. With `offsets`,
// each segment is sorted by itself, the permutation counts in the whole table, and the outputs'
// items outside all segments stay as they are.
SLUICE_CALL sluice_status sluice_sort_columns(sluice_context *context, int keys, int columns,
                                              const sluice_array *in,
                                              const sluice_direction *directions,
                                              sluice_array offsets, const sluice_array *out,
                                              sluice_array permutation);

// Groups integer keys, counted from keys.base, into offsets.count - 1 bins: bin b's items are
// permutation[offsets[b]] up to permutation[offsets[b + 1]], in order. `permutation` is optional.
SLUICE_CALL sluice_status sluice_bin(sluice_context *context, sluice_array keys,
                                     sluice_array offsets, sluice_array permutation);

// The same, but it also moves in[c] to out[c] in that order; with few bins, a stable partition.
// Each may be in place, and `keys` may be one of them or a field of one. *kept, if not null, is how
// many items have a bin, which is all unless the keys are from sluice_skipping_none.
SLUICE_CALL sluice_status sluice_bin_columns(sluice_context *context, sluice_array keys,
                                             int columns, const sluice_array *in,
                                             const sluice_array *out, sluice_array offsets,
                                             sluice_array permutation, int64_t *kept);

typedef enum {
  SLUICE_LEFT,  // the first item that is not below the query
  SLUICE_RIGHT, // the first item that is above it
} sluice_side;

// Finds each query's position in an array of the same type that is in sluice_sort's ascending
// order. Past the last item is the position sorted.count. The order is not checked.
SLUICE_CALL sluice_status sluice_search(sluice_context *context, sluice_array sorted,
                                        sluice_array queries, sluice_side side,
                                        sluice_array positions);

// ---- Expansion and scattering ----

// Repeats in[i] counts[i] times, in order: output j is copy number ranks[j] of in[sources[j]]. Any
// output may be SLUICE_NONE, and so may `in` if `values` is. *total, if not null, is the sum of the
// counts, also when the status is SLUICE_TOO_SMALL.
SLUICE_CALL sluice_status sluice_repeat(sluice_context *context, sluice_array in,
                                        sluice_array counts, sluice_array values,
                                        sluice_array sources, sluice_array ranks, int64_t *total);

// out[i] = in[indices[i]], for indices of any integer type. One out of range is SLUICE_BAD_ELEMENT.
// Where an index is skipped as "none", out[i] stays as it is.
SLUICE_CALL sluice_status sluice_gather(sluice_context *context, sluice_array in,
                                        sluice_array indices, sluice_array out);

// Gathers in[c] into out[c] for each of `columns` arrays of one count and any types.
SLUICE_CALL sluice_status sluice_gather_columns(sluice_context *context, int columns,
                                                const sluice_array *in, sluice_array indices,
                                                const sluice_array *out);

typedef enum { SLUICE_KEEP_LAST, SLUICE_KEEP_MIN, SLUICE_KEEP_MAX } sluice_collision;

// out[indices[i]] = values[i], for indices of any integer type. Where they repeat, the last value
// stays, as in a plain loop, or else the minimum or maximum. Those take only numbers, include what
// `out` held, skip NaN and put -0 below +0. Nothing changes if an index is out of range
// (SLUICE_BAD_ELEMENT).
SLUICE_CALL sluice_status sluice_scatter(sluice_context *context, sluice_array values,
                                         sluice_array indices, sluice_collision collision,
                                         sluice_array out);

typedef enum {
  SLUICE_REPRODUCIBLE, // a bin's updates are summed exactly, rounded once, and added to it
  SLUICE_ANY_ORDER,    // floats may round after each update, and subnormals may count as zero
} sluice_summation;

// bins[indices[i]] += values[i], or += 1 with SLUICE_NONE for `values`. Values and bins take the
// types that a scan does, and indices any integer type. No bin changes if an index is out of range
// (SLUICE_BAD_ELEMENT), or if an integer bin would not hold its result (SLUICE_OVERFLOW). The
// position is then the first such bin, counted from indices.base.
SLUICE_CALL sluice_status sluice_scatter_add(sluice_context *context, sluice_array values,
                                             sluice_array indices, sluice_summation summation,
                                             sluice_array bins);

// ---- How sluice_mapped asks the caller's own OpenMP runtime, which made the mapping ----

struct sluice_mapper {
  void *(*address_on)(const void *address, int device); // null if it is not mapped there
  int (*devices)(void), (*default_device)(void);
  bool opens_on_demand; // asking about a device opens it
};
SLUICE_API sluice_array sluice_find_mapped(sluice_array array, const struct sluice_mapper *mapper);

#ifdef _OPENMP
// Only omp_target_is_present is exact. For an address that is not mapped, use_device_ptr ends a
// program of GCC's, and in one of Clang's may point before a mapping that begins later.
#if !defined(__clang__)
#define SLUICE_IS_PRESENT(address, device) omp_target_is_present(address, device)
#define SLUICE_OPENS_ON_DEMAND true
#elif defined(__ELF__) // where Clang's runtime has that function only if the program offloads
static int sluice_is_present(const void *, int) __attribute__((weakref("omp_target_is_present")));
#define SLUICE_IS_PRESENT(address, device) (sluice_is_present && sluice_is_present(address, device))
#define SLUICE_OPENS_ON_DEMAND false
#else
#define SLUICE_IS_PRESENT(address, device) false
#define SLUICE_OPENS_ON_DEMAND false
#endif

static inline void *sluice_address_on(const void *address, int on) {
  char *start = (char *)address;
  void *resolved = NULL;
  if (SLUICE_IS_PRESENT(address, on)) {
#pragma omp target data device(on) use_device_ptr(start)
    resolved = start;
  }
  return resolved == address ? NULL : resolved;
}
#endif

static inline sluice_array sluice_resolve_mapped(sluice_array array) {
#ifdef _OPENMP
  static const struct sluice_mapper mapper = {sluice_address_on, omp_get_num_devices,
                                              omp_get_default_device, SLUICE_OPENS_ON_DEMAND};
  array = sluice_find_mapped(array, &mapper);
#endif
  return array;
}

#ifdef __cplusplus
}
#endif

// ---- How the macros above learn a type ----

#define SLUICE_EACH_NUMBER_TYPE(X)                                                                 \
  X(bool, SLUICE_BOOL, sluice_i64)                                                                 \
  X(char, CHAR_MIN < 0 ? SLUICE_I8 : SLUICE_U8, sluice_i64)                                        \
  X(signed char, SLUICE_I8, sluice_i64)                                                            \
  X(unsigned char, SLUICE_U8, sluice_i64)                                                          \
  X(short, SLUICE_I16, sluice_i64)                                                                 \
  X(unsigned short, SLUICE_U16, sluice_i64)                                                        \
  X(int, SLUICE_I32, sluice_i64)                                                                   \
  X(unsigned, SLUICE_U32, sluice_i64)                                                              \
  X(long, sizeof(long) == 8 ? SLUICE_I64 : SLUICE_I32, sluice_i64)                                 \
  X(unsigned long, sizeof(long) == 8 ? SLUICE_U64 : SLUICE_U32, sluice_u64)                        \
  X(long long, SLUICE_I64, sluice_i64)                                                             \
  X(unsigned long long, SLUICE_U64, sluice_u64)                                                    \
  X(float, SLUICE_F32, sluice_f32)                                                                 \
  X(double, SLUICE_F64, sluice_f64)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are type names
#ifdef __cplusplus
#define SLUICE_OVERLOADS(c_type, type, maker)                                                      \
  constexpr sluice_type sluice_type_behind(const volatile c_type *) { return type; }               \
  inline sluice_number sluice_make_number(c_type value) { return maker(value); }
extern "C++" {
SLUICE_EACH_NUMBER_TYPE(SLUICE_OVERLOADS)
}
#define SLUICE_TYPE_OF(item) sluice_type_behind(static_cast<decltype(&(item))>(nullptr))
#define SLUICE_NUMBER_MAKER(value) sluice_make_number
#else
#define SLUICE_TYPE_CASE(c_type, type, maker) , c_type : (type)
#define SLUICE_MAKER_CASE(c_type, type, maker) , c_type : (maker)
#define SLUICE_TYPE_OF(item) _Generic((item)SLUICE_EACH_NUMBER_TYPE(SLUICE_TYPE_CASE))
#define SLUICE_NUMBER_MAKER(value) _Generic((value)SLUICE_EACH_NUMBER_TYPE(SLUICE_MAKER_CASE))
#endif
// NOLINTEND(bugprone-macro-parentheses)

// A test with its arguments swapped does not compile. C++ sees that by itself. In C the comparisons
// are plain ints, so only a float in their place, or the threshold's spelling, gives it away.
#if defined(__GNUC__) && !defined(__cplusplus) && !defined(__NVCOMPILER)
#define SLUICE_CHECK_ORDER(compare, spelling)                                                      \
  (void)__extension__ sizeof(struct {                                                              \
    _Static_assert(_Generic((compare), float: 0, double: 0, default: 1) &&                         \
                       (sizeof(spelling) != sizeof "SLUICE_GT" ||                                  \
                        __builtin_strncmp(spelling, "SLUICE_", 7) != 0 ||                          \
                        __builtin_strcmp(spelling, "SLUICE_OK") == 0),                             \
                   "the comparison goes first, as in sluice_if(SLUICE_GT, 0.5)");                  \
    char unused;                                                                                   \
  })
#else
#define SLUICE_CHECK_ORDER(compare, spelling) (void)0
#endif
#define SLUICE_TEST(compare, by_abs, threshold, spelling)                                          \
  (SLUICE_CHECK_ORDER(compare, spelling),                                                          \
   sluice_test_of(compare, by_abs, sluice_number_of(threshold)))

#endif
