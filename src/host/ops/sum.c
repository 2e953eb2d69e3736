// Sum, dot product, and the sums of users' loops. Each block is summed exactly in vectors, and the
// result goes into limbs that hold any sum.
#include "host/blocks/limbs.h"
#include "host/blocks/team.h"
#include "host/ops.h"
#include "host/simd/processor.h"

enum { TOTAL_WIDTH = 32, TOTAL_LIMBS = SLUICE_DOUBLE_DIGITS };
static const limb_format total_format = {-1074, TOTAL_WIDTH, TOTAL_LIMBS};

enum { MOST_ADDENDS = BLOCK_BYTES / 4 }; // whose digits are added in vectors

typedef struct {
  alignas(LINE_BYTES) int128 integer;
  uint32_t specials;
  limb_format guess;                        // for the next block, unless it has no limbs
  int64_t blocks, next_plain_try;           // the number added so far, and a later such number
  int64_t limbs[TOTAL_LIMBS + SPARE_LIMBS]; // which threads that add integers do without
} total;

// ---- Integers ----

// Adds up fields of `bits` bits, from 16 to 64.
INLINE uint64_t sum_of_fields(vec fields, int bits) {
  if (bits <= 16) fields = (fields & 0x0000FFFF0000FFFF) + (fields >> 16 & 0x0000FFFF0000FFFF);
  if (bits <= 32) fields = (fields & UINT32_MAX) + (fields >> 32);
  return sum_of_lanes(fields, 8);
}

_Static_assert(BLOCK_BYTES / VECTOR_BYTES <= 256, "a block's bytes sum in fields of 16 bits");

// Each pair of fields in `all` wraps into the next, which `odd` is there to put right.
typedef struct {
  vec all, odd;
} field_sums;

INLINE void add_fields(field_sums *sums, const char *items, vec biases, int size) {
  vec v = load_vector(items) ^ biases;
  sums->all += v;
  sums->odd += size == 1 ? (vec)((vec_u16)v >> 8) : size == 2 ? (vec)((vec_u32)v >> 16) : v >> 32;
}

// Makes the items unsigned, and sums the even and the odd ones, or the halves of 64-bit ones, in
// fields of twice their width.
INLINE void add_integers(total *sum, const char *items, int64_t count, int size, bool is_signed) {
  int bits = 8 * (int)min64(size, 4);
  uint64_t bias = is_signed ? top_bit(size) : 0;
  vec biases = splat(bias, size);
  field_sums first = {0}, second = {0}; // two, since an addition may take two cycles
  int64_t at = 0;
#pragma GCC unroll 2
  for (; at + 2 * VECTOR_BYTES <= count * size; at += 2 * VECTOR_BYTES) {
    prefetch_beyond(items + at);
    if (VECTOR_BYTES == LINE_BYTES) prefetch_beyond(items + at + LINE_BYTES);
    add_fields(&first, items + at, biases, size);
    add_fields(&second, items + at + VECTOR_BYTES, biases, size);
  }
  if (at < count * size) add_fields(&first, items + at, biases, size);
  vec odd = first.odd + second.odd, even = first.all + second.all - (odd << bits);
  sum->integer += sum_of_fields(even, 2 * bits) +
                  ((int128)sum_of_fields(odd, 2 * bits) << (size == 8 ? 32 : 0)) -
                  (int128)bias * (uint64_t)count;
}

// ---- Floats ----

// With no instruction for a maximum, checking the magnitudes takes longer than peeling.
#ifdef SET_PORTABLE
enum { TRIES_PLAINLY = false };
#else
enum { TRIES_PLAINLY = true };
#endif

// Adds a block of floats as doubles, if their magnitudes are so alike that no sum can round.
INLINE bool try_to_add_plainly(total *sum, const char *items, int64_t count) {
  enum { PARTS = LINE_BYTES / 4 / (VECTOR_BYTES / 8) };
  vec_f64 parts[PARTS] = {0};
  vec largest = {0}, least = splat(top_bit(4), 4); // as 2^31 less it, so that zeros lose
  for (const char *line = items; line < items + count * 4; line += LINE_BYTES) {
    prefetch_beyond(line);
    UNROLLED
    for (int64_t i = 0; i < PARTS; i++) parts[i] += load_doubles(line + i * lanes_of(8) * 4, 4);
    UNROLLED
    for (int64_t at = 0; at < LINE_BYTES; at += VECTOR_BYTES) {
      vec magnitudes = load_vector(line + at) & splat(top_bit(4) - 1, 4);
      largest = maximum(largest, magnitudes, 4);
      least = maximum(least, subtract(splat(top_bit(4), 4), magnitudes, 4), 4);
    }
  }
  uint64_t high = highest_key(largest, 4) - top_bit(4), low = -highest_key(least, 4) & all_bits(4);
  int spare_bits = fraction_width(8) - fraction_width(4) - __builtin_ctz(BLOCK_BYTES / 4);
  if (!is_finite(high, 4) || high - low > (uint64_t)spare_bits << fraction_width(4)) return false;
  for (int64_t i = 1; i < PARTS; i++) parts[0] += parts[i];
  double all = 0;
  for (int64_t lane = 0; lane < lanes_of(8); lane++) all += parts[0][lane];
  add_exactly(sum->limbs, total_format, parts_of(load_bits((const char *)&all, 8), 8),
              fraction_width(8) + 1);
  return true;
}

// A block's digits for one limb or two, each plus its anchor.
typedef struct {
  vec upper, lower;
  bool is_whole; // no item was too large for the upper limb, and nothing is left of any
} peeled;

// Peels `limbs` limbs from `limb` down. What is left goes to `rests` unless that is null.
INLINE peeled peel_block(const char *items, int64_t count, int size, limb_format format, int limb,
                         int limbs, double *rests) {
  vec upper = {0}, upper_anchor = splat(anchor_of(format, limb), 8), moved = {0};
  vec lower = {0}, lower_anchor = splat(anchor_of(format, limb - limbs + 1), 8), left = {0};
  for (int64_t line = 0; line < count * size; line += LINE_BYTES) {
    prefetch_beyond(items + line);
    UNROLLED
    for (int64_t at = line; at < line + LINE_BYTES; at += lanes_of(8) * size) {
      vec_f64 rest = load_doubles(items + at, size);
      vec anchored = peel(&rest, upper_anchor);
      upper += anchored;
      moved |= anchored ^ upper_anchor;
      if (limbs == 2) lower += peel(&rest, lower_anchor);
      left |= (vec)rest;
      if (rests) store_vector(rests + at / size, (vec)rest);
    }
  }
  return (peeled){upper, lower, !union_of_lanes(moved >> 52 | left << 1, 8)};
}

static void add_digits(total *sum, vec anchored, limb_format format, int limb, int64_t count) {
  uint64_t digits = sum_of_lanes(anchored, 8) - (uint64_t)count * anchor_of(format, limb);
  add_exactly(sum->limbs, total_format,
              (float_parts){(int64_t)digits, exponent_of_limb(format, limb)}, 63);
}

// For a format of one limb or two.
INLINE peeled peel_all(const char *items, int64_t count, int size, limb_format format) {
  return format.count == 1 ? peel_block(items, count, size, format, 0, 1, NULL)
                           : peel_block(items, count, size, format, 1, 2, NULL);
}

INLINE void add_peeled(total *sum, const peeled *digits, limb_format format, int64_t count) {
  add_digits(sum, digits->upper, format, format.count - 1, count);
  if (format.count == 2) add_digits(sum, digits->lower, format, 0, count);
}

// Adds a block if it fits such a format.
INLINE bool try_to_add(total *sum, const char *items, int64_t count, int size, limb_format format) {
  peeled digits = peel_all(items, count, size, format);
  if (digits.is_whole) add_peeled(sum, &digits, format, count);
  return digits.is_whole;
}

// The format has an even number of limbs.
INLINE void add_in_rounds(total *sum, const char *items, int64_t count, int size,
                          limb_format format) {
  alignas(LINE_BYTES) double rests[BLOCK_BYTES / 4];
  for (int limb = format.count - 1; limb > 0; limb -= 2) {
    peeled digits = limb == format.count - 1
                        ? peel_block(items, count, size, format, limb, 2, rests)
                        : peel_block((const char *)rests, count, 8, format, limb, 2, rests);
    add_digits(sum, digits.upper, format, limb, count);
    add_digits(sum, digits.lower, format, limb - 1, count);
  }
}

INLINE void add_one_by_one(total *sum, const char *items, int64_t count, int size) {
  for (int64_t i = 0; i < count; i++)
    add_exactly(sum->limbs, total_format, parts_of(load_bits(items + i * size, size), size),
                fraction_width(size) + 1);
}

// Infinities and NaNs have the greatest bits of their sign, so two items speak for the block.
INLINE void note_specials(total *sum, const char *items, int64_t count, int size) {
  vec positive = {0}, negated = {0};
  for (int64_t at = 0; at < count * size; at += VECTOR_BYTES) {
    prefetch_beyond(items + at);
    vec v = load_vector(items + at);
    positive = maximum(positive, v, size);
    negated = maximum(negated, v ^ splat(top_bit(size), size), size);
  }
  uint64_t ends[] = {highest_key(positive, size) ^ top_bit(size), highest_key(negated, size)};
  for (int i = 0; i < 2; i++)
    if (!is_finite(ends[i], size)) sum->specials |= special_of(ends[i], size);
}

// Peeling first tries the limbs that suited the block before, which saves finding the range.
INLINE void add_floats_of(total *sum, const char *items, int64_t count, int size) {
  if (sum->specials) { // finite items no longer change the result
    note_specials(sum, items, count, size);
    return;
  }
  if (size == 4 && TRIES_PLAINLY && sum->blocks >= sum->next_plain_try) {
    if (try_to_add_plainly(sum, items, count)) return;
    sum->next_plain_try = sum->blocks + PEELED_AFTER_FAILURE;
  }
  if (sum->guess.count && try_to_add(sum, items, count, size, sum->guess)) return;
  bit_range range = range_of_floats(items, count, size);
  if (range.has_specials) {
    note_specials(sum, items, count, size);
    return;
  }
  limb_format format = format_for(range, MOST_ADDENDS);
  sum->guess = with_slack_shared(format, range);
  if (format.count > 2 || !can_peel(sum->guess)) sum->guess.count = 0;

  format.count += format.count % 2;
  if (can_peel(format) && format.count <= PEELED_LIMBS_PER_LANE * lanes_of(8))
    add_in_rounds(sum, items, count, size, format);
  else
    add_one_by_one(sum, items, count, size);
}

// Leaves room in every limb for 2^30 more digits, which is a chunk's for each of many threads. The
// digits are signed, so that those above a negative sum stay zero.
static void carry_limbs(total *sum) {
  for (int limb = 0; limb + 1 < TOTAL_LIMBS; limb++) {
    sum->limbs[limb + 1] += sluice_carry_out(0, sum->limbs[limb]);
    sum->limbs[limb] = (int32_t)sum->limbs[limb];
  }
}

// The items are whole lines.
INLINE const char *multiply_block(const char *items, const char *factors, int64_t count, int size,
                                  block *products) {
  for (int64_t at = 0; at < count * size; at += VECTOR_BYTES) {
    if (at % LINE_BYTES == 0) prefetch_beyond(items + at), prefetch_beyond(factors + at);
    vec a = load_vector(items + at), b = load_vector(factors + at);
    store_vector(products->bytes + at,
                 size == 4 ? (vec)((vec_f32)a * (vec_f32)b) : (vec)((vec_f64)a * (vec_f64)b));
  }
  return products->bytes;
}

// ---- Both ----

static void add_items(total *sum, const sum_job *job, int64_t first, int64_t end) {
  const sluice_array *in = &job->in;
  int64_t size = in->item_size, granule = LINE_BYTES / size, block_items = BLOCK_BYTES / size;
  block spare, spare_factors;
  for (int64_t length; first < end; first += length) {
    length = block_length(in, first, min64(block_items, end - first), granule);
    const char *items = read_block(in, first, length, size, granule, &spare);
    int64_t padded = length + (-length & (granule - 1));
    if (is_wanted(&job->factors)) {
      const char *factors = read_block(&job->factors, first, length, size, granule, &spare_factors);
      items = size == 4 ? multiply_block(items, factors, padded, 4, &spare)
                        : multiply_block(items, factors, padded, 8, &spare);
    }
    bool is_signed = is_signed_integer(in->type);
    switch (in->type) {
    case SLUICE_F32: add_floats_of(sum, items, padded, 4); break;
    case SLUICE_F64: add_floats_of(sum, items, padded, 8); break;
    case SLUICE_I8:
    case SLUICE_U8: add_integers(sum, items, padded, 1, is_signed); break;
    case SLUICE_I16:
    case SLUICE_U16: add_integers(sum, items, padded, 2, is_signed); break;
    case SLUICE_I32:
    case SLUICE_U32: add_integers(sum, items, padded, 4, is_signed); break;
    default: add_integers(sum, items, padded, 8, is_signed); break;
    }
    sum->blocks++;
  }
}

typedef struct {
  const sum_job *job;
  split parts;
  total *totals; // of each thread, since exact sums do not depend on who adds what
} sum_work;

static void sum_chunk(void *context, chunk part) {
  const sum_work *work = context;
  total *sum = &work->totals[own_thread(&work->parts)];
  if (sum->blocks && is_float(work->job->in.type)) carry_limbs(sum);
  add_items(sum, work->job, part.first, part.first + part.count);
}

static void merge_totals(total *sum, const total *more, sluice_type type) {
  sum->integer += more->integer;
  sum->specials |= more->specials;
  for (int limb = 0; is_float(type) && limb < TOTAL_LIMBS; limb++)
    sum->limbs[limb] += more->limbs[limb];
}

// Adds the items to a total of zero.
static sluice_status add_all(backend *host, const sum_job *job, total *sum) {
  const sluice_array *in = &job->in;
  int size = (int)in->item_size;
  // Adding floats exactly takes longer than reading them.
  int64_t traffic = traffic_of(in) + (in->type == SLUICE_F64   ? ITEM_TRAFFIC
                                      : in->type == SLUICE_F32 ? ITEM_TRAFFIC / 4
                                                               : 0);
  if (is_wanted(&job->factors)) traffic += traffic_of(&job->factors);
  split parts = split_items(host, in->count, size, traffic);
  total *totals = sum;
  if (parts.threads > 1) {
    totals = reserve(host, SCRATCH, parts.threads * (int64_t)sizeof *sum);
    if (!totals) return SLUICE_NO_MEMORY;
    size_t bytes = is_float(in->type) ? sizeof *sum : offsetof(total, limbs);
    for (int i = 0; i < parts.threads; i++) memset(&totals[i], 0, bytes);
  }
  float_mode saved = enter_default_float_mode();
  visit_chunks(&parts, sum_chunk, &(sum_work){job, parts, totals});
  restore_float_mode(saved);
  for (int i = 0; totals != sum && i < parts.threads; i++) merge_totals(sum, &totals[i], in->type);
  return SLUICE_OK;
}

sluice_status PER_SET(host_sum)(backend *host, const sum_job *job, result *r) {
  int size = (int)job->in.item_size;
  total sum = {0};
  TRY(add_all(host, job, &sum));
  if (!is_float(job->in.type)) {
    r->low = (uint64_t)sum.integer, r->high = (uint64_t)(sum.integer >> 64);
  } else if (is_wanted(&job->limbs)) {
    export_limbs(job->limbs.data, job->format, sum.limbs, total_format);
    export_specials(job->limbs.data, job->format, sum.specials);
  } else {
    r->low =
        sum.specials ? special_sum(sum.specials, size) : round_limbs(sum.limbs, total_format, size);
  }
  return SLUICE_OK;
}

// ---- A thread of a user's loop ----

// Its values come in batches that are so short that the processor goes on loading the user's next
// items while it adds one. So the digits of a batch that fits the guess stay in vectors, and any
// other batch waits until there is a block.
typedef struct {
  total sum;
  peeled digits;
  int64_t peeled_count, waiting_count;
  block waiting;
} running_total;

_Static_assert(sizeof(running_total) <= sizeof(sluice_running_total) &&
                   alignof(running_total) <= alignof(sluice_running_total),
               "a user's thread has room for its total");
_Static_assert(SLUICE_BATCH_LINE * 8 % LINE_BYTES == 0 && SLUICE_BATCH_VALUES * 8 <= BLOCK_BYTES,
               "a batch is whole lines of a block");

static void add_vectors(running_total *r) {
  enum { BLOCKS_BETWEEN_CARRIES = 1 << 16 };
  if (r->peeled_count) add_peeled(&r->sum, &r->digits, r->sum.guess, r->peeled_count);
  r->digits = (peeled){0}, r->peeled_count = 0;
  if (++r->sum.blocks % BLOCKS_BETWEEN_CARRIES == 0) carry_limbs(&r->sum);
}

// This may change the guess.
static void add_waiting(running_total *r) {
  add_vectors(r);
  sum_job job = {.in = sluice_numbers(&r->waiting, r->waiting_count, SLUICE_F64, SLUICE_HOST)};
  add_items(&r->sum, &job, 0, r->waiting_count);
  carry_limbs(&r->sum);
  r->waiting_count = 0;
}

INLINE bool try_batch(running_total *r, const double *values, int64_t count) {
  if (!r->sum.guess.count) return false;
  peeled digits = peel_all((const char *)values, count, 8, r->sum.guess);
  if (!digits.is_whole) return false;
  if (r->peeled_count + count > MOST_ADDENDS) add_vectors(r);
  r->digits.upper += digits.upper, r->digits.lower += digits.lower;
  r->peeled_count += count;
  return true;
}

void host_add_values(sluice_running_total *running, const double *values, int64_t count,
                     int64_t *finished) {
  running_total *r = (running_total *)running;
  float_mode saved = enter_default_float_mode();
  count = round_up(count, SLUICE_BATCH_LINE);
  if (!try_batch(r, values, count)) {
    if ((r->waiting_count + count) * 8 > BLOCK_BYTES) add_waiting(r);
    memcpy(r->waiting.bytes + r->waiting_count * 8, values, (size_t)count * 8);
    r->waiting_count += count;
  }
  if (finished) add_waiting(r);
  restore_float_mode(saved);
  if (!finished) return;
  for (int limb = 0; limb < TOTAL_LIMBS; limb++)
    sluice_merge_word(finished, limb, r->sum.limbs[limb]);
  sluice_merge_word(finished, TOTAL_LIMBS, r->sum.specials);
}
