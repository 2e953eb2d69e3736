// What a test needs: seeded cases, operands that remember what they should hold, and expectations.
//
//   TEST(copy_keeps_every_item) {
//     RANDOM_CASES(100) {
//       operand *from = random_items(any_size());
//       operand *to = blank_like(from, from->count);
//       expect_ok(sluice_copy(context, use(from), use(to)));
//       for (int64_t i = 0; i < from->count; i++) copy_item(from, i, to, i);
//     }
//   }
//
// use() gives the library a copy of an operand, in a random place and layout, among guard bytes.
// The test then does to the operand's own items what the library should have done to the copy, and
// when the case ends the harness compares the two, guards included, for every operand.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "deferring.h"

#include <cmocka.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <sluice/global.h>
#include <sluice/sluice.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }

// ---- Tests and cases (main.c) ----

// Defines a test. Its group is the name of its file.
#define TEST(name)                                                                                 \
  static void name(void);                                                                          \
  __attribute__((constructor)) static void add_##name(void) { add_test(__FILE__, #name, name); }   \
  static void name(void)

// Loops whose every turn is a case, with a seed, a context and operands of its own. Do not nest.
#define EACH_CASE(i, count) for (int(i) = -1; next_case(&(i), count);)
#define RANDOM_CASES(count) EACH_CASE(turn, scaled(count))
// Every row of a table, several times over so that it meets several layouts and thread counts.
#define EACH_ROW(row, table)                                                                       \
  EACH_CASE(turn, COUNT_OF(table) * scaled(8))                                                     \
  for (__typeof__ (&(table)[0])(row) = &(table)[turn % COUNT_OF(table)]; (row); (row) = NULL)

void add_test(const char *file, const char *name, void (*body)(void));
bool next_case(int *i, int count);
int scaled(int count); // by SLUICE_TEST_EFFORT, and at least 1
_Noreturn void skip_because(const char *reason);

// ---- Other processes (child.c) ----

// Runs this case again in a new process, with its environment changed by a list such as "A=1 B=",
// in which B is removed. True in that process; in this one it waits, and fails if that one does.
bool in_new_process(const char *changes);
bool in_new_process_on_one_core(const char *changes);
bool is_child(void);
void run_again(const char *changes); // as in_new_process() does, but also from such a process

// Runs other tests, briefly, in such a process.
void expect_tests_pass(const char *pattern, const char *changes);

// ---- Contexts and expectations (target.c) ----

extern sluice_context *context; // under test; each case has one of 1 to 16 threads, or of 64

enum { THREAD_COUNTS = 4 };
sluice_context *context_number(int i); // below THREAD_COUNTS
sluice_context *host_context(void);    // on the host whatever the target
sluice_context *porter(void); // moves operands, so that `context` sees only the test's calls
sluice_context *open_context(sluice_options options); // closed when the case ends
sluice_group lone_rank(void);                         // a group that needs no MPI
bool is_set(const char *variable, const char *value);
bool targets_gpu(void); // every call has to run on a GPU or the emulator
bool has_emulator(void);
static inline bool on_real_gpu(void) { return targets_gpu() && !has_emulator(); }

// Skips the test unless it has that. A child process leaves this to its parent.
typedef enum { HOST_BACK_END, ANY_GPU, REAL_GPU, EMULATED_GPU } need;
void require(need what);

#define expect(condition, ...) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))
#define expect_equal(actual, expected) check_equal(actual, expected, #actual, __FILE__, __LINE__)
#define expect_words(text, words) check_words(text, words, __FILE__, __LINE__)

// These check a call's status against the whole of the context's last error, and where it ran.
#define expect_error(call, status, position, needed)                                               \
  check_call(call, (sluice_error){status, position, needed, .message = NULL}, __FILE__, __LINE__)
#define expect_ok(call) expect_error(call, SLUICE_OK, -1, 0)
#define expect_fit(call, needed, room)                                                             \
  expect_error(call, (needed) > (room) ? SLUICE_TOO_SMALL : SLUICE_OK, -1,                         \
               (needed) > (room) ? (needed) : 0)

// Holds any number of any type exactly.
typedef long double exact;
// Holds any integer and any sum of them, and is much faster.
typedef __int128 wide;

__attribute__((format(printf, 3, 4))) _Noreturn void fail_at(const char *file, int line,
                                                             const char *format, ...);
void check_equal(exact actual, exact expected, const char *what, const char *file, int line);
void check_words(const char *text, const char *words, const char *file, int line);
void check_call(sluice_status status, sluice_error expected, const char *file, int line);

// ---- Operands (operand.c); null stands for SLUICE_NONE ----

typedef struct operand {
  int64_t count;
  char *items;              // contiguous: what the library's copy should hold
  sluice_array array;       // that copy; a test may change its place, rows and base before use()
  int64_t unspecified_tail; // how many of its last items may hold anything
  int64_t alignment;        // of its copy's items
  struct {
    struct operand *records; // whose copy holds its own, or null
    int64_t offset;
  } field;
  struct {
    char *start;
    int64_t lead, bytes;
    uint8_t guard;
  } block;
} operand;

typedef struct {
  const char *name;
  int size;
  exact lowest, highest; // finite
} type_facts;

extern const type_facts facts[SLUICE_F64 + 1];
static inline bool is_float(sluice_type type) { return type >= SLUICE_F32; }

// A short list of numbers, for tables.
typedef struct {
  int count;
  exact values[12];
} list;
#define LIST(...)                                                                                  \
  {                                                                                                \
    COUNT_OF(((exact[]){__VA_ARGS__})), { __VA_ARGS__ }                                            \
  }
#define NOTHING {0, {0}}

operand *blank(sluice_type type, int64_t count);
operand *blank_records(int64_t item_size, int64_t count);
operand *blank_like(const operand *model, int64_t count);
operand *listed(sluice_type type, list numbers);
operand *filled(sluice_type type, int64_t count, exact value);
operand *contiguous(operand *op);
operand *placed(operand *op, sluice_place place);

// Records that hold those items among random bytes. use() then gives each as a field of theirs.
operand *records_of(operand *const *fields, int count);

// Some of an operand's own items, for a reference to read or write. It is not for use().
static inline operand slice_of(const operand *op, int64_t first, int64_t count) {
  return (operand){count, op->items + first * op->array.item_size, .array = op->array};
}
operand snapshot_of(const operand *op); // likewise, of the items that it has now

sluice_array use(operand *op);
sluice_array use_scrap(operand *op); // for the output of a call that fails: it may hold anything
void fetch(operand *op);             // sets its items to those of the library's copy
void *temporary(int64_t bytes);      // lasts until the case ends
void verify_operands(void);          // now, as well as when the case ends
void discard_operands(void);         // unverified

static inline char *item(const operand *op, int64_t i) {
  return op->items + i * op->array.item_size;
}
static inline void copy_item(const operand *from, int64_t i, operand *to, int64_t j) {
  memmove(item(to, j), item(from, i), (size_t)from->array.item_size);
}
exact value_at(const operand *op, int64_t i);
void set_value(operand *op, int64_t i, exact value);
double float_at(const operand *op, int64_t i);
void set_float(operand *op, int64_t i, double value); // NaN becomes the canonical one
wide integer_at(const operand *op, int64_t i);
void set_integer(operand *op, int64_t i, wide value);  // modulo the range of its type
void set_values(operand *op, list numbers);            // from the first item on
void set_index(operand *op, int64_t i, int64_t index); // counted from its base; null is ignored
int64_t index_at(const operand *op, int64_t i);        // likewise
bool holds(sluice_type type, wide value);
exact value_of(sluice_number number);
int64_t room_of(const operand *op); // without limit if null

// ---- Random inputs (random.c) ----

#define ONE_OF(...) ((int64_t[]){__VA_ARGS__}[below(COUNT_OF(((int64_t[]){__VA_ARGS__})))])

uint64_t random_bits(void);
int64_t below(int64_t limit);
bool one_in(int64_t n);
double any_density(void); // from none to all
bool chance(double probability);

int64_t largest_size(void);
int64_t sortable_size(void);      // smaller, and more so at low effort, where sorting is slow
int64_t any_size(void);           // favours the edges of vectors, tiles and threads' shares
int64_t any_room(int64_t needed); // exact, spare, short or zero
sluice_type any_type(void);
sluice_type any_integer_type(void);
sluice_type any_float_type(void);
exact edge_value(sluice_type type); // an extreme, a zero, a power of two, NaN or the like

operand *with_random_bytes(operand *op);
operand *random_numbers(sluice_type type, int64_t count);
operand *random_items(int64_t count); // numbers or records; fewer if the records are large
operand *any_indices(int64_t count);  // blank, of any width and base
operand *any_base(operand *op);
operand *maybe(operand *op); // sometimes null
operand *random_flags(int64_t count);

// ---- Inputs of known shapes (shapes.c) ----

typedef enum {
  SCATTERED,
  CLUSTERED, // in a narrow range, so that the keys share their high digits
  RISING,
  FALLING,
  ALL_EQUAL,
  FEW_VALUES,
  MOSTLY_NAN, // for integers, mostly one value
  SPIKED,     // an extreme in every so many items, which misleads a regular sample
  // The keys that real codes sort.
  NORMAL,
  LOG_NORMAL,
  MORTON,         // codes of points in a few clusters
  ROW_AND_COLUMN, // of a banded matrix, packed into one key
  NEARLY_SORTED,
  HEAVY_HITTERS, // a few values that are each very common, among distinct ones
  ALL_SHAPES,
} key_shape;
enum { KEY_SHAPES = NORMAL }; // those before the real ones

operand *shaped_keys(sluice_type type, int64_t count, key_shape shape);
operand *any_keys(sluice_type type, int64_t count); // of those shapes, or random_numbers()
// Puts zeros of both signs and NaNs of many payloads among floats. They tie, but can be told apart.
operand *with_twins(operand *keys);

typedef enum { EVEN, ONE_BIN, HOT_BINS, SKEWED, IN_ORDER, IN_REVERSE, SPREADS } spread;

// Sets every item to an index below `bins`.
operand *spread_over(operand *indices, int64_t bins, spread how);
// Turns some into "none", if they have one, and marks them as skipping it.
operand *dropping(operand *indices);
// Puts one or two indices outside `bins`, and returns the position of the first, from 0.
int64_t spoil_indices(operand *indices, int64_t bins);

typedef enum {
  WHOLE,      // small integers, which add exactly in any order
  NARROW,     // a few binades, anywhere in the type's range
  MODERATE,   // 2^-30 to 2^30
  FULL_RANGE, // every finite exponent
  OUTLIERS,   // NARROW, with a few of FULL_RANGE
  SUBNORMAL,
  NEAR_OVERFLOW,
  NOT_FINITE, // MODERATE, with a few infinities and NaNs
  FLOAT_RANGES,
} float_range;

operand *ranged_floats(sluice_type type, int64_t count, float_range range);
operand *lopsided_floats(void); // 2^20 of f32, which plain loops add badly in either direction
operand *integers_within(sluice_type type, int64_t count, int bits); // of either sign if it has one

// ---- Segments (segments.c) ----

// Segment s is from bounds[s] up to bounds[s + 1]. The library gets `offsets`, or segments of
// `every` items, or with neither the rows of its input.
typedef struct {
  int64_t count, *bounds;
  operand *offsets;
  int64_t every;
} segments;

typedef enum {
  UP_TO_2,
  ABOUT_8,
  ABOUT_50,
  ABOUT_1000,
  ABOUT_A_TILE, // around the most that one team sorts
  TENS_OF_THOUSANDS,
  POWERS_OF_2, // and their neighbours
  MOSTLY_EMPTY,
  LONG_TAILED,
  LENGTH_MIXES,
} length_mix;

sluice_array use_offsets(segments all);
segments with_offsets(segments all);
segments of_lengths(const int64_t *lengths, int64_t count);

// These two may leave out items at either end.
segments any_segments(int64_t items);
segments mixed_segments(int64_t items, length_mix mix);
int64_t items_for(length_mix mix); // enough for several segments, and several tiles

// The last of these may be cut short.
segments evenly(int64_t items, int64_t length);
segments as_rows(operand *in, int64_t width);

segments any_segmentation(int64_t items); // any of those but rows
segments any_segments_or_rows(operand *in);

// Makes one offset step down or leave the items, and returns its position, base included.
int64_t spoil_offsets(segments all, int64_t items);

// ---- References that several groups share (plain.c) ----

typedef struct {
  int64_t count, *at;
} positions;

positions shuffled(int64_t count);

// The positions of the first `most` items in a stable order.
typedef enum { NAN_FIRST, NAN_LAST, NAN_LEFT_OUT } nan_place;
positions plain_order(const operand *keys, sluice_direction direction, bool by_abs, nan_place nans,
                      int64_t most);

// Writes the items at those positions, and the positions, as far as both have room. Null is
// ignored, and `values` may be `in`.
void plain_pick(const operand *in, positions picked, operand *values, operand *indices);

// A new operand of the items at those positions.
operand *picked_from(const operand *in, positions picked);

// Bin b's items are at members[starts[b]] up to members[starts[b + 1]]. "None" is in no bin.
typedef struct {
  int64_t *starts, *members;
} groups;
groups plain_groups(const operand *keys, int64_t bins);

// MPFR's exact sum of the floats at some positions, rounded once to `type`. Zero is +0. Null for
// `at` means the first `count`.
double exact_sum(const operand *in, const int64_t *at, int64_t count, sluice_type type);

// The nearest value of a float type.
static inline double rounded(double x, sluice_type type) {
  return type == SLUICE_F32 ? (float)x : x;
}
static inline double unit_roundoff(sluice_type type) {
  return type == SLUICE_F32 ? 0x1p-24 : 0x1p-53;
}

// ---- Tables (tables.c) ----

typedef struct {
  int columns;
  operand *in[SLUICE_MAX_COLUMNS], *out[SLUICE_MAX_COLUMNS];
  sluice_array from[SLUICE_MAX_COLUMNS], to[SLUICE_MAX_COLUMNS];
} table;

table any_table(int columns, int64_t count);
table any_small_table(void);
void keep_some_in_place(table *t);

// Gives room to the columns that have no output yet, and returns the least.
int64_t use_table(table *t, int64_t room);
void scrap_outputs(table *t); // those that are not in place

// Writes those rows and their positions, as far as there is room.
void pick_rows(table *t, positions rows, int64_t room, operand *indices);
