// The exact sum and dot product. A thread adds its rows in registers while that loses nothing, and
// else item by item into its lane's accumulator of the team's table. The last team rounds the sum
// of all tables.
#include "device/blocks/table.h"
#include "device/gpu.h"

enum { MOST_WORDS = 72 }; // of an accumulator of doubles

typedef struct {
  launch_header call;
  view in, factors; // of a dot product
  int64_t count;
  table_range range;
  int32_t *total; // the accumulator of all teams
  int64_t *limbs; // if not null, where the sum goes unrounded
  limb_format format;
} sum_arguments;

typedef struct {
  strip strips[TEAM_WARPS];
  int32_t table[MOST_WORDS * WARP];
} sum_shared;

// For a dot product, the second half of a strip has the factors of the first.
INLINE int vectors_to_add(bool multiplies) {
  return STRIP_BYTES / VECTOR_ROW / (multiplies ? 2 : 1);
}

INLINE uint64_t addend_at(const vector *mine, int v, int i, bool multiplies, int size) {
  uint64_t item = vector_item(mine[v * WARP], i, size);
  if (!multiplies) return item;
  uint64_t factor = vector_item(mine[(v + vectors_to_add(true)) * WARP], i, size);
  return size == 4 ? bits_of_float(float_from_bits(item) * float_from_bits(factor))
                   : bits_of_double(double_from_bits(item) * double_from_bits(factor));
}

// Adds a lane's share of a strip in registers. False if that has lost anything.
INLINE bool add_strip(partial *sum, const vector *mine, bool is_signed, addend kind,
                      bool multiplies, int size) {
  bool exact = true;
  int32_t narrow = 0;
  int vectors = vectors_to_add(multiplies), per_vector = (int)sizeof(vector) / size;
  UNROLL(2)
  for (int v = 0; v < vectors; v++)
    for (int i = 0; i < per_vector; i++) {
      uint64_t item = extend(addend_at(mine, v, i, multiplies, size), size, is_signed);
      if (size < 4)
        narrow += (int32_t)item;
      else
        exact &= add_to_partial(sum, item, is_signed, kind);
    }
  if (size < 4) add_to_partial(sum, (uint64_t)narrow, true, kind);
  return exact;
}

// Notes the items that are not finite, and tells whether the warp has any. The sum no longer
// depends on the others then.
INLINE bool note_specials(accumulator own, const vector *mine, bool multiplies, int size) {
  uint32_t saw = 0;
  UNROLL(1)
  for (int v = 0; v < vectors_to_add(multiplies); v++) {
    UNROLL()
    for (int i = 0; i < (int)sizeof(vector) / size; i++) {
      uint64_t item = addend_at(mine, v, i, multiplies, size);
      saw |= is_finite(item, size) ? 0 : special_of(item, size);
    }
  }
  if (saw) add_float(own, special_sum(saw, size), size);
  return ballot(saw);
}

// The inner loops here have to be unrolled. For an item that is picked from a vector at run time,
// Clang 19 forgets that the address is team-shared, and the kernel faults.
INLINE void add_floats(accumulator own, partial *sum, const vector *mine, addend kind,
                       bool multiplies) {
  int size = float_size(kind);
  partial tried = *sum;
  bool is_exact = add_strip(&tried, mine, false, kind, multiplies, size);
  if (is_exact) *sum = tried;
  bool has_specials = ballot(!is_finite(bits_of_double(tried.high), 8)) &&
                      note_specials(own, mine, multiplies, size);
  if (is_exact || has_specials) return;
  flush_partial(own, sum, kind);
  UNROLL(1)
  for (int v = 0; v < vectors_to_add(multiplies); v++) {
    UNROLL()
    for (int i = 0; i < (int)sizeof(vector) / size; i++)
      add_float(own, addend_at(mine, v, i, multiplies, size), size);
  }
}

INLINE bool read_next_pairs(strip_walk *w, char *to, sum_arguments a) {
  w->first += grid_warps() * w->capacity;
  if (w->first >= a.count) return false;
  w->count = items_from(w->first, a.count, w->capacity);
  if (w->count < w->capacity) pad_strip(to, 0, 0, a.in.size);
  fetch_strip(to, a.in, w->first, w->count);
  fetch_strip(to + STRIP_BYTES / 2, a.factors, w->first, w->count);
  await_strip();
  return true;
}

INLINE void sum_strips(sluice_team *team, sum_arguments a, sum_shared *shared, addend kind,
                       bool multiplies, int size) {
  a.in.size = a.factors.size = (uint8_t)size;
  int capacity = items_per_strip(size) / (multiplies ? 2 : 1),
      words = accumulator_words(a.range, kind);
  char *items = shared->strips[this_warp()].bytes;
  for (int i = team->thread; i < words * WARP; i += TEAM_THREADS) shared->table[i] = 0;
  sluice_team_barrier();

  accumulator own = {shared->table + this_lane(), WARP, a.range};
  partial sum = {0};
  const vector *mine = (const vector *)items + this_lane();
  for (strip_walk w = walk_from(0, capacity);
       multiplies ? read_next_pairs(&w, items, a) : read_next_strip(&w, items, a.in, a.count);) {
    if (!multiplies) pad_strip(items, w.count, 0, size);
    if (adds_floats(kind))
      add_floats(own, &sum, mine, kind, multiplies);
    else
      add_strip(&sum, mine, a.in.is_signed, kind, false, size);
  }
  flush_partial(own, &sum, kind);
  sluice_team_barrier();

  int32_t *total = in_global(a.total);
  int word = team->thread;
  int64_t amount = 0;
  for (int lane = 0; lane < WARP && word < words; lane++) {
    int32_t part = shared->table[word * WARP + ((word + lane) & (WARP - 1))];
    amount = word < a.range.digits ? amount + part : amount | part;
  }
  if (word < a.range.digits)
    add_at((accumulator){total, 1, a.range}, word, amount);
  else if (amount)
    ATOMIC_OR(&total[word], (int32_t)amount);
}

// Most of a float's digits are zero, and the one thread that rounds skips those at either end.
INLINE void report_sum(sum_arguments a, sum_shared *shared, addend kind, int size) {
  if (this_warp() != 0) return;
  enum { ROWS = (MOST_WORDS + WARP - 1) / WARP };
  int32_t words[ROWS];
  int lane = this_lane(), first = MOST_WORDS, last = 0;
  UNROLL()
  for (int row = 0, at = lane; row < ROWS; row++, at += WARP)
    words[row] =
        at < accumulator_words(a.range, kind) ? ATOMIC_TAKE((int32_t *)in_global(a.total) + at) : 0;
  UNROLL()
  for (int row = 0; row < ROWS; row++) {
    shared->table[row * WARP + lane] = words[row];
    uint32_t used = ballot(words[row] && row * WARP + lane < a.range.digits);
    if (used)
      first = min32(first, row * WARP + __builtin_ctz(used)), last = row * WARP + last_bit(used);
  }
  sync_warp();
  if (lane != 0) return;

  accumulator sum = {shared->table, 1, a.range};
  result *r = result_of(a.call);
  if (adds_floats(kind) && a.limbs) {
    export_accumulator(sum, kind, in_global(a.limbs), a.format);
  } else if (adds_floats(kind)) {
    r->low = take_float(sum, first, last, size);
  } else {
    int128 total = take_integer(sum);
    r->count = (int64_t)(r->low = (uint64_t)total), r->high = (uint64_t)(total >> 64);
    a.in.size = sizeof r->low;
    if (!sum_fits(total, a.in)) end_early(a.call, STOPPED);
  }
}

INLINE void sum_integers(sluice_team *team, sum_arguments a, sum_shared *shared, int size) {
  sum_strips(team, a, shared, ADD_INTEGERS, false, size);
}
INLINE void report_integers(sluice_team *team, sum_arguments a, sum_shared *shared, int size) {
  report_sum(a, shared, ADD_INTEGERS, size);
}
KERNEL_THEN_FOR_EACH_SIZE(integer_sums, sum_integers, report_integers, sum_arguments, sum_shared,
                          STREAMING_TEAMS_PER_SM)

INLINE void sum_floats(sluice_team *team, sum_arguments a, sum_shared *shared, addend kind) {
  sum_strips(team, a, shared, kind, false, float_size(kind));
}
INLINE void sum_products(sluice_team *team, sum_arguments a, sum_shared *shared, addend kind) {
  sum_strips(team, a, shared, kind, true, float_size(kind));
}
INLINE void report_floats(sluice_team *team, sum_arguments a, sum_shared *shared, addend kind) {
  report_sum(a, shared, kind, float_size(kind));
}
KERNEL_THEN(sum_f32, sum_floats, report_floats, ADD_FLOATS, sum_arguments, sum_shared,
            STREAMING_TEAMS_PER_SM)
KERNEL_THEN(sum_f64, sum_floats, report_floats, ADD_DOUBLES, sum_arguments, sum_shared,
            STREAMING_TEAMS_PER_SM)
KERNEL_THEN(dot_f32, sum_products, report_floats, ADD_FLOATS, sum_arguments, sum_shared,
            STREAMING_TEAMS_PER_SM)
KERNEL_THEN(dot_f64, sum_products, report_floats, ADD_DOUBLES, sum_arguments, sum_shared,
            STREAMING_TEAMS_PER_SM)

void gpu_sum(gpu *g, const sum_job *job, result *r) {
  const sluice_array *in = &job->in;
  int size = (int)in->item_size;
  sum_arguments a = {.in = view_of(*in),
                     .factors = view_of(job->factors),
                     .count = count_of(in),
                     .range = whole_range(in, in->count),
                     .total = take(g, ZEROS, MOST_WORDS * sizeof *a.total),
                     .limbs = job->limbs.data,
                     .format = job->format};
  bool multiplies = is_wanted(&job->factors);
  __typeof__(&sum_f32) kernel = is_integer(in->type) ? integer_sums(size)
                                : size == 4          ? (multiplies ? dot_f32 : sum_f32)
                                                     : (multiplies ? dot_f64 : sum_f64);
  int64_t bytes = in->count * size * (multiplies ? 2 : 1);
  kernel(g, teams_for(g, ceil_div(bytes, TILE_BYTES), STREAMING_TEAMS_PER_SM), &a);
}
