// The steps between a Fortran call and the C one: describe its arguments, run it, and report.
//
// After a failure every step does nothing, and the call's context is null, which makes the library
// do nothing either. So a call is written straight through, with no checks between its steps.
#pragma once

#include "platform/driver.h"
#include "runtime/words.h"
#include "section.h"

#include <sluice/global.h>
#include <string.h>

enum { MESSAGE_BYTES = 512, MOST_ARRAYS = 2 * SLUICE_MAX_COLUMNS + 3 };

// Contiguous memory in place of a section that is not rows. It is kept for later calls.
typedef struct {
  section section;
  bool written;
  void *memory;
  int64_t bytes;
  sluice_place place;
} stand_in;

// What sluice_first returns. The descriptor is a copy, since the compiler's own ends with that
// call.
typedef struct {
  uint64_t mark;
  CFI_CDESC_T(CFI_MAX_RANK) array;
  const void *count; // an integer variable, or null for the whole array
  int32_t count_size;
  bool plus_one, is_faulty;
} prefix;

// One that the current call was given.
typedef struct {
  prefix prefix;
  const char *name;
  const int64_t *pending; // where the library will leave its count, or null once it is cut
} open_prefix;

typedef enum { COUNT, FIRST, WHOLE, TOTAL, INDEX, VALUE, SUBSCRIPT } result_part;

typedef struct {
  const char *name;
  void *address;
  sluice_type type;
  result_part part;
  int64_t step, extent; // of a subscript's dimension
} variable;

// What the library gives a call, and the variables that it is for.
typedef struct {
  sluice_share list; // these three have a negative count or index, or no type, until then
  sluice_best best;
  sluice_number total;
  int variable_count;
  variable variables[2 + CFI_MAX_RANK];
} outcome;

#define EACH_VARIABLE(v, r)                                                                        \
  for (const variable *(v) = (r)->variables; (v) < (r)->variables + (r)->variable_count; (v)++)

typedef struct deferred_call deferred_call;

// The calls since sluice_defer.
typedef struct {
  bool is_open;
  bool may_overflow; // the latest may have a result too large for its variable, so none can follow
  int64_t calls;
  int64_t
      queued_from; // the number of the first call in the library's queue, or 0 if that is closed
  deferred_call *first, *last, *next; // the last of which is being made
  uintptr_t lowest, highest;          // of their variables' addresses, which saves most searches
  sluice_error error;                 // the first, whose message is this:
  char message[MESSAGE_BYTES];
} chain;

// What a Fortran sluice_context points to.
typedef struct {
  sluice_context *context;
  int64_t position, needed, call; // of the last call's error
  sluice_backend ran_on;
  const cuda_driver *driver; // loaded but not started, since the program may yet take up a GPU
  chain chain;
  stand_in stand_ins[MOST_ARRAYS];
  open_prefix prefixes[MOST_ARRAYS];
} session;

typedef struct {
  const char *name;
  session *session;
  sluice_context *context;
  const sluice_group *group; // of a global call, until all its ranks know of a failure
  sluice_status status;
  bool is_deferred;
  int stand_ins, prefixes;
  int column;       // whose arrays are being described, counted from 1; else 0
  outcome *results; // its own, or those that the chain keeps
  outcome own_results;
  char message[MESSAGE_BYTES];
} call;

// Too little room still leaves results, so any other failure outranks it.
static inline bool is_grave(sluice_status status) {
  return status != SLUICE_OK && status != SLUICE_TOO_SMALL;
}

// Declares a function that sluice.f90 binds to, and starts its definition.
#define ENTRY(result, name, ...)                                                                   \
  SLUICE_API result sluice_fortran_##name(__VA_ARGS__);                                            \
  result sluice_fortran_##name(__VA_ARGS__)

// The arguments that every call ends with.
#define CONTEXT_STAT_ERRMSG session *const *context, int *stat, argument errmsg

// ---- session.c ----

// Starts a call on a context, or for null on the thread's own.
void begin(call *, const char *name, session *const *context);

// Starts one that works on arrays, and so can be deferred. `group` may be null.
void begin_work(call *, const char *name, session *const *context, const sluice_group *group);

// ---- ranks.c ----

// If a rank has failed, makes all fail alike. True if the call goes on as a global one. This comes
// before the library's call, which has to be made by all ranks or by none.
bool meet(call *);

// Meets, and returns whether each claim holds on some rank.
bool both_hold(call *, bool claim, bool other_claim);

// ---- words.c ----

extern const vocabulary fortran_words;

// ---- report.c ----

// A message is the name of its call, a colon, and this.
static inline const char *cause_in(const char *message) { return strchr(message, ':') + 2; }

__attribute__((cold, format(printf, 3, 4))) void refuse(call *, sluice_status, const char *format,
                                                        ...);

// Takes over the library's failure.
__attribute__((cold)) void adopt_error(call *, sluice_error);

// Takes the status of one of the library's calls.
void check(call *, sluice_status);

// The same for one that does the work, and so ends alike on all ranks. False if it failed gravely.
bool has_results(call *, sluice_status);

// Does that, and brings the outputs out of their stand-ins.
bool run(call *, sluice_status);

// Stores the results and sets `stat` and `errmsg`, or stops the program if the call failed and
// there is no `stat`. A deferred call leaves all that to the wait.
void finish(call *, int *stat, argument errmsg);

// Assigns to a character variable, if it is present.
void put_text(argument, const char *text);

// ---- arrays.c ----

typedef enum { READ, WRITTEN } array_use;

// SLUICE_NONE if the array is absent.
sluice_array array_of(call *, const char *name, argument, array_use);

// The same, but with a `dim` other than 0 each slice along that dimension is one record.
sluice_array slices_of(call *, const char *name, argument, int64_t dim, array_use);

// The same for an argument that is not optional, so that an empty output needs no address.
sluice_array items_of(call *, const char *name, argument, int64_t dim, array_use);

// Describes an input if it is several planes, which a call may take one by one to save a copy.
bool is_planes(call *, const char *name, argument, section *);

// The offsets of segments, which are given as an array or by `every`, or else SLUICE_NONE.
sluice_array offsets_of(call *, argument offsets, argument every);

// An input whose rows lie along its first dimension.
sluice_array first_dimension_as_rows(call *, const char *name, argument);

sluice_array stand_in_array(const stand_in *);
void free_stand_in(session *, stand_in *);

// ---- shapes.c ----
//
// These come after the arrays have been described, and let absent ones pass.

typedef struct {
  const char *name;
  argument array;
} named;

#define NAMED(array) ((named){#array, array})

// The cures for taking an array of rank 2 or more as a list of slices, with and without `dim`.
#define PASS_DIM "pass dim= to move whole slices, such as dim=2 for those of x(3, n)"
#define CALL_ON_SECTIONS "make a call for each section, such as x(1, :), to work along a dimension"

// An output has to have its input's type, and its shape too in all dimensions but a given `dim`.
void expect_same_type(call *, named out, named in);
void expect_same_items(call *, named out, named in, int64_t dim);

// A list such as a mask has to have an item for each item or slice of `in`.
void expect_one_each(call *, named list, named in, int64_t dim, const char *cure);

// An output of rank 2 or more that its results would not fill was meant for other results: for the
// slices that `indices` name, or for those of a call along one dimension of `in`.
void expect_gathered(call *, named out, argument indices);
void expect_results(call *, named out, argument in, shape results);

// One of rank 2 or more that gets `k` results for each segment has to have those as its rows.
void expect_k_rows(call *, named out, int64_t k);

// ---- moves.c ----

typedef enum { COMPACTS, GATHERS, REORDERS } movement;

typedef struct {
  int count;
  argument steering; // the array that says which items move
  sluice_array in[SLUICE_MAX_COLUMNS], out[SLUICE_MAX_COLUMNS];
} column_list;

// With no `steering` array, that is the first column.
void list_columns(call *, column_list *, argument columns, movement, named steering);

// `descending` is one logical for all keys, or one for each.
void get_directions(call *, argument descending, int64_t keys, sluice_direction *);

// ---- scalars.c ----

// Whether the call goes on, and with this argument, which has to be of one of two CFI_types.
bool is_scalar(call *, const char *name, argument, int family, int or_family);

// An absent argument is 0, or false.
sluice_number get_number(call *, const char *name, argument);
int64_t get_integer(call *, const char *name, argument);
int get_int(call *, const char *name, argument); // cut to the range from -1 to INT_MAX
bool get_logical(call *, const char *name, argument);
unsigned get_ranking(call *, argument by_abs, argument nan_wins);

// Negative if it could be no array's dimension. The array that it is used on refuses that.
int64_t get_dim(argument);

// ---- results.c ----

void clear_results(outcome *);

bool expect_to_hold(call *, sluice_status otherwise, const char *name, sluice_type, int64_t value);

// These name the variable for a result, or refuse one that cannot take it before anything has
// changed: an integer up to `most`, or a number that comes of items of `type`. Absent ones pass.
void want_integer(call *, const char *name, argument, result_part, int64_t most);
void want_number(call *, const char *name, argument, result_part, sluice_type type);
void want_location(call *, argument location, argument in);
void want_share(call *, sluice_share *);

// Whether a result up to `most` could pass the library, and yet be too large for its variable.
bool may_not_hold(const outcome *, int128 most);

// Fails with SLUICE_OVERFLOW if one is.
void check_results(call *, const outcome *);

// These store those that the library gave, and that fit.
bool store_result(const outcome *, const variable *, void *to);
void store_results(const outcome *);

// ---- chain.c ----

// The start and the end of a call while calls are deferred.
void join_chain(call *);
void leave_in_chain(call *);

// Finishes the calls before this one, which then runs to its end unless one of them has failed.
void catch_up(call *);

// Says how large a call's results can be, where want_integer could not.
void limit_results(call *, int128 most);

// Where a queued call will leave a count for the variable at that address, or null.
const int64_t *queued_count(const call *, const void *address);

// What a variable would hold if no call had been deferred. That may take catching up.
uint64_t latest_bits(call *, const void *address, int64_t size);

// Refuses an array that holds the variable for such a result, which it would use too early.
void expect_no_results_in(call *, const char *name, const section *);

// Forgets results that were not waited for.
void drop_chain(chain *);

// ---- prefix.c ----

// A copy of a prefix, or a prefix that is all of an array.
prefix as_prefix(argument);

// A prefix's array: cut to its count, or whole while that is pending.
argument array_in(call *, const char *name, const prefix *);

// That of an argument that is a prefix, else the argument.
argument unwrap(call *, const char *name, argument);

// A call starts so with each of its arrays. A prefix is a scalar, so most need no closer look.
#define UNWRAP(c, a) ((a) = (a) && (a)->rank == 0 ? unwrap(c, #a, a) : (a))

// The prefix behind such an array if its count is pending, or for null any that is.
const open_prefix *pending_prefix(const call *, argument);

// Cuts those, once the call has caught up.
void cut_prefixes(call *);
