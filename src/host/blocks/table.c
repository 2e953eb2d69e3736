// Adds updates to tables. An update has to wait for the one before it in the same cell, so a batch
// is read as several streams, which parts runs, and each stream has its own stand-in for hot cells.
#include "host/blocks/table.h"

#include <stdlib.h>

enum { STREAM_LENGTH = BATCH / STREAMS, MOST_PLANES = 4, USUAL_PLANES = 3 };

bit_range range_of_addends(cell_kind kind, const char *addends, int64_t count) {
  if (kind.float_size || kind.addends == SLUICE_UNUSED) return (bit_range){0, 1, false};
  int size = size_of_type(kind.addends);
  if (is_float(kind.addends)) return range_of_floats(addends, count, size);
  if (size == 4) return (bit_range){0, 32, false};
  uint64_t magnitudes = 0, signs = kind.addends == SLUICE_I64 ? UINT64_MAX : 0;
  for (int64_t i = 0; i < count; i++) {
    uint64_t bits = load_bits(addends + 8 * i, 8), sign = (uint64_t)((int64_t)bits >> 63) & signs;
    magnitudes |= (bits ^ sign) - sign;
  }
  return (bit_range){0, bit_length(magnitudes | 1), false};
}

// ---- Cells ----

INLINE void add_word(char *to, const char *from, int float_size) {
  int size = float_size ? float_size : 8;
  uint64_t a = load_bits(to, size), b = load_bits(from, size);
  store_bits(to, size, float_size ? add_float_bits(a, b, size) : a + b);
}

INLINE void add_words(char *restrict to, const char *restrict from, int64_t bytes, int float_size) {
  for (int64_t at = 0; at < bytes; at += float_size ? float_size : 8)
    add_word(to + at, from + at, float_size);
}

// Adds each `own` limb to the two or three limbs of `format` that it overlaps. A piece has the same
// place in every cell, so the loop over the cells is the inner one and has no branch.
static void add_unlike_limbs(int64_t *restrict to, limb_format format, const int64_t *from,
                             limb_format own, int64_t count) {
  for (int source = 0; source < own.count; source++) {
    int place = exponent_of_limb(own, source) - format.exponent;
    int limb = (int)min64(max64(0, place) / format.width, format.count - 1);
    int below = limb * format.width - place; // the source's bits that lie below this limb
    for (bool is_last = below <= -64; !is_last; limb++, below += format.width) {
      is_last = limb + 1 == format.count || below + format.width >= 63;
      uint64_t mask = is_last ? UINT64_MAX : (UINT64_C(1) << format.width) - 1;
      int down = (int)min64(max64(0, below), 63), up = (int)max64(0, -below);
      for (int64_t i = 0; i < count; i++)
        ((any64 *)to)[i * format.count + limb] +=
            (uint64_t)(from[i * own.count + source] >> down) << up & mask;
    }
  }
}

void merge_cells(const table *t, int64_t at, const table *more, int64_t first, int64_t count) {
  int64_t size = cell_size(t->kind);
  char *to = t->cells + at * size;
  const char *from = more->cells + first * cell_size(more->kind);
  limb_format format = t->kind.format, own = more->kind.format;
  if (t->kind.float_size == 4)
    add_words(to, from, count * size, 4);
  else if (t->kind.float_size == 8)
    add_words(to, from, count * size, 8);
  else if (own.exponent == format.exponent && own.width == format.width &&
           own.count == format.count)
    add_words(to, from, count * size, 0);
  else
    add_unlike_limbs((int64_t *)to, format, (const int64_t *)from, own, count);
  if (!notes_specials(t->kind)) return;
  uint8_t *specials = specials_of(t) + at;
  const uint8_t *more_specials = specials_of(more) + first;
  for (int64_t i = 0; i < count; i++) specials[i] |= more_specials[i];
}

// ---- Hot cells ----

static bool is_hot(const uint32_t *cells, uint32_t cell) {
  vec matches = {0};
  UNROLLED
  for (int64_t i = 0; i < HOT_SAMPLE; i += lanes_of(4))
    matches = subtract(matches, (vec)((vec_u32)load_vector(cells + i) == cell), 4);
  return __builtin_popcountll(greater_bits(matches, (vec){0}, 4)) >= 3 &&
         sum_of_lanes(matches, 4) >= HOT_MATCHES;
}

// Sends the updates of the cells that look hot to stand-ins, and returns how many those cells are.
static int divert_hot_cells(const table *t, uint32_t *cells, uint32_t *hot) {
  int found = 0;
  for (int candidate = 1; candidate <= HOT_CANDIDATES; candidate++) {
    uint32_t cell = cells[BATCH - candidate * (BATCH / 2 / HOT_CANDIDATES)];
    if (cell > t->count || !is_hot(cells, cell)) continue;
    vec stand_in = splat((uint64_t)(t->count + 1 + found * STREAMS), 4);
    for (int64_t first = 0; first < BATCH; first += STREAM_LENGTH) {
      UNROLLED
      for (int64_t i = first; i < first + STREAM_LENGTH; i += lanes_of(4)) {
        vec own = load_vector(cells + i);
        store_vector(cells + i, blend((vec)((vec_u32)own == cell), stand_in, own));
      }
      stand_in = add(stand_in, splat(1, 4), 4);
    }
    hot[found++] = cell;
  }
  return found;
}

// ---- Adding ----

// The first two of several planes are interleaved, so that one load and one store serve both.
typedef uint64_t __attribute__((vector_size(16), may_alias, aligned(8))) pair;

// An update adds a word from each plane to adjacent words of its cell. Without planes it adds one.
INLINE void update_cell(char *cell, const char *addends, int64_t i, int planes, int float_size) {
  int64_t size = float_size ? float_size : 8;
  if (!planes) ++*(any64 *)cell;
  if (planes >= 2) *(pair *)cell += ((const pair *)addends)[i];
  UNROLLED
  for (int64_t plane = planes >= 2 ? 2 : 0; plane < planes; plane++)
    add_word(cell + plane * size, addends + (plane * BATCH + i) * size, float_size);
}

// The planes are for the words from `offset` on, in cells of `size` bytes.
INLINE void add_planes(const table *t, const update_batch *updates, const char *addends, int planes,
                       int float_size, int64_t offset, int64_t size) {
  char *cells = t->cells + offset;
  uint32_t *numbers = updates->cells, hot[HOT_CANDIDATES];
  if (updates->count < BATCH) {
#pragma GCC unroll 4
    for (int64_t i = 0, count = updates->count; i < count; i++)
      update_cell(cells + numbers[i] * size, addends, i, planes, float_size);
    return;
  }

  int hot_count = divert_hot_cells(t, numbers, hot);
  lookahead ahead = updates->ahead;
  for (int64_t step = 0; step < STREAM_LENGTH; step++) {
    look_far_ahead(ahead, step * STREAMS);
    UNROLLED
    for (int64_t i = step; i < step + BATCH; i += STREAM_LENGTH)
      update_cell(cells + numbers[i] * size, addends, i, planes, float_size);
  }

  char *stand_ins = t->cells + (t->count + 1) * size;
  for (int i = 0; i < hot_count; i++, stand_ins += STREAMS * size) {
    for (int stream = 0; stream < STREAMS; stream++)
      add_words(t->cells + hot[i] * size, stand_ins + stream * size, size, float_size);
    memset(stand_ins, 0, (size_t)(STREAMS * size));
  }
}

typedef struct {
  alignas(LINE_BYTES) int64_t digits[MOST_PLANES * BATCH];
  int64_t misses[BATCH]; // above 0 for a float that its digits do not add up to
} digit_planes;

INLINE int64_t *digit_at(digit_planes *cut, int64_t i, int plane, int planes) {
  return &cut->digits[planes >= 2 && plane < 2 ? 2 * i + plane : plane * BATCH + i];
}

INLINE void store_pairs(int64_t *to, vec firsts, vec seconds) {
  if (VECTOR_BYTES > 16) { // each piece of 16 bytes gets a lane of either half
    vec_u32 word = (vec_u32)lane_numbers(4);
    vec_u32 order = word / 4 * 2 + (word & 2) * (VECTOR_BYTES / 16) + word % 2;
    firsts = permute_words(firsts, order), seconds = permute_words(seconds, order);
  }
  store_vector(to, interleave(firsts, seconds, 0, 8));
  store_vector(to + lanes_of(8), interleave(firsts, seconds, 1, 8));
}

// Returns whether there are no misses.
INLINE bool cut_floats(digit_planes *to, const char *addends, int64_t count, int size,
                       limb_format format, int planes) {
  vec any = {0}, limit = splat(UINT64_C(1) << format.width, 8);
  for (int64_t i = 0; i < count; i += lanes_of(8)) {
    vec_f64 rest = load_doubles(addends + i * size, size);
    vec digits[MOST_PLANES];
    UNROLLED
    for (int limb = planes - 1; limb >= 0; limb--) {
      vec anchor = splat(anchor_of(format, limb), 8);
      digits[limb] = peel(&rest, anchor) - anchor;
      if (planes == 1 || limb >= 2) store_vector(&to->digits[limb * BATCH + i], digits[limb]);
    }
    if (planes >= 2) store_pairs(&to->digits[2 * i], digits[0], digits[1]);
    vec missed = (digits[planes - 1] + limit) >> (format.width + 1) | ((vec)rest & INT64_MAX);
    store_vector(&to->misses[i], missed);
    any |= missed;
  }
  return !union_of_lanes(any, 8);
}

// Only the highest digit has a sign.
INLINE void cut_integers(digit_planes *restrict to, const char *addends, int64_t count,
                         cell_kind kind, int planes) {
  block widened;
  if (size_of_type(kind.addends) == 4) {
    widen_numbers(widened.bytes, 8, addends, kind.addends, count);
    addends = widened.bytes;
  }
  for (int64_t i = 0; i < count; i++) {
    int64_t addend = (int64_t)load_bits(addends + 8 * i, 8);
    UNROLLED
    for (int limb = 0; limb < planes; limb++) {
      int shift = limb * kind.format.width;
      uint64_t mask = limb + 1 < planes                 ? (UINT64_C(1) << kind.format.width) - 1
                      : is_signed_integer(kind.addends) ? UINT64_MAX
                                                        : UINT64_MAX >> shift;
      *digit_at(to, i, limb, planes) = addend >> shift & (int64_t)mask;
    }
  }
}

// Returns false if the format does not hold the addend.
static bool add_one_float(const table *t, int64_t cell, uint64_t bits, int size) {
  if (!is_finite(bits, size)) {
    specials_of(t)[cell] |= (uint8_t)special_of(bits, size);
    return true;
  }
  limb_format format = t->kind.format;
  float_parts parts = parts_of(bits, size);
  uint64_t magnitude = (uint64_t)llabs(parts.digits);
  if (!magnitude) return true;
  if (!holds(format, (bit_range){parts.exponent + __builtin_ctzll(magnitude),
                                 parts.exponent + bit_length(magnitude), false}))
    return false;
  add_exactly((int64_t *)t->cells + cell * format.count, format, parts, fraction_width(size) + 1);
  return true;
}

// Adds the floats that have missed, and clears their digits.
static bool add_misses(table t, update_batch updates, digit_planes *cut, int planes) {
  int size = size_of_type(t.kind.addends);
  bool all_fit = true;
  for (int64_t first = 0; first < updates.count; first += 64) {
    uint64_t missed = 0;
    for (int64_t i = 0; i < 64 && first + i < updates.count; i += lanes_of(8))
      missed |= greater_bits(load_vector(&cut->misses[first + i]), (vec){0}, 8) << i;
    missed &= UINT64_MAX >> max64(0, first + 64 - updates.count);
    for (; missed; missed &= missed - 1) {
      int64_t i = first + __builtin_ctzll(missed);
      for (int plane = 0; plane < planes; plane++) *digit_at(cut, i, plane, planes) = 0;
      uint64_t bits = load_bits(updates.addends + i * size, size);
      all_fit &= add_one_float(&t, updates.cells[i], bits, size);
    }
  }
  return all_fit;
}

// Cuts each double for the three limbs from that of its last bit on, which the last plane names.
// Returns whether there are no misses.
static bool cut_anywhere(digit_planes *to, const char *doubles, int64_t count, limb_format format) {
  uint64_t width = (uint64_t)format.width, mask = (UINT64_C(1) << width) - 1;
  uint32_t reciprocal = (1U << 20) / (uint32_t)width + 1;
  // Three limbs that are narrower than this may not hold 53 bits.
  vec last_place = splat((uint64_t)(width < 26 ? -1 : format.count * format.width - 53), 8);
  vec zero = {0}, any = zero;
  for (int64_t i = 0; i < count; i += lanes_of(8)) {
    vec bits = load_first_words(doubles + 8 * i, 2 * (int32_t)(count - i));
    vec sign = greater(zero, bits, 8), magnitude = bits & INT64_MAX;
    vec scale = (magnitude >> 52) + greater(magnitude >> 52, zero, 8);
    vec above = scale + (uint64_t)(least_exponent(8) - format.exponent);
    vec place = maximum(above, zero, 8),
        below = -maximum(above - place, splat(-UINT64_C(63), 8), 8);
    vec whole = magnitude - (scale << 52), digits = whole >> below;
    vec is_beyond =
        greater(place, last_place, 8) | greater(magnitude, splat(infinity_bits(8) - 1, 8), 8);
    vec missed = (whole ^ digits << below) | is_beyond >> 1;
    place &= ~is_beyond;
    vec limb = (vec)((vec_u32)place * reciprocal) >> 20;
    vec shift = place - (vec)((vec_u32)limb * (uint32_t)width), rest = digits >> (width - shift);
    store_pairs(&to->digits[2 * i], ((digits << shift & mask) ^ sign) - sign,
                ((rest & mask) ^ sign) - sign);
    store_vector(&to->digits[2 * BATCH + i], (rest >> width ^ sign) - sign);
    store_vector(&to->digits[3 * BATCH + i], limb);
    store_vector(&to->misses[i], missed);
    any |= missed;
  }
  return !union_of_lanes(any, 8);
}

// For floats of any magnitudes.
static bool add_anywhere(const table *t, const update_batch *updates) {
  digit_planes cut;
  block widened;
  int64_t count = updates->count, limbs = t->kind.format.count;
  bool widens = t->kind.addends == SLUICE_F32;
  if (widens) widen_numbers(widened.bytes, 8, updates->addends, SLUICE_F32, count);
  if (!cut_anywhere(&cut, widens ? widened.bytes : updates->addends, count, t->kind.format) &&
      !add_misses(*t, *updates, &cut, USUAL_PLANES))
    return false;
  char *cells = t->cells;
  const uint32_t *numbers = updates->cells;
  lookahead ahead = updates->ahead;
  for (int64_t i = 0; i < count; i++) {
    if (i % LOOK_EVERY == 0) look_ahead(ahead, i);
    int64_t limb = numbers[i] * limbs + *digit_at(&cut, i, USUAL_PLANES, MOST_PLANES);
    update_cell(cells + 8 * limb, (const char *)&cut, i, USUAL_PLANES, 0);
  }
  return true;
}

// Cuts the addends for `planes` limbs from the `lowest` on, in cells of `limbs`.
INLINE bool add_digits(const table *t, const update_batch *updates, int planes, int lowest,
                       int limbs) {
  cell_kind kind = t->kind;
  limb_format own = {exponent_of_limb(kind.format, lowest), kind.format.width, planes};
  int64_t count = updates->count;
  digit_planes cut;
  block padded;
  const char *addends = updates->addends, *digits = (const char *)&cut;
  if (is_float(kind.addends) && !can_peel(own)) return add_anywhere(t, updates);
  if (is_float(kind.addends) && count % lanes_of(8)) {
    int64_t size = size_of_type(kind.addends);
    memset(padded.bytes + (count & -lanes_of(8)) * size, 0, VECTOR_BYTES);
    addends = memcpy(padded.bytes, addends, (size_t)(count * size));
  }
  bool is_cut = true;
  if (kind.addends == SLUICE_F32)
    is_cut = cut_floats(&cut, addends, count, 4, own, planes);
  else if (kind.addends == SLUICE_F64)
    is_cut = cut_floats(&cut, addends, count, 8, own, planes);
  else if (!holds(own, range_of_addends(kind, addends, count)))
    return false;
  else if (planes > 1)
    cut_integers(&cut, addends, count, kind, planes);
  else if (size_of_type(kind.addends) == 4)
    widen_numbers((char *)&cut, 8, addends, kind.addends, count);
  else
    digits = addends;
  if (!is_cut && !add_misses(*t, *updates, &cut, planes)) return false;
  add_planes(t, updates, digits, planes, 0, 8 * lowest, 8 * limbs);
  return true;
}

// A wide format is mostly due to a few floats. Returns the lowest of the limbs that the others
// need, judging by five of them, or -1 if most of those are far apart, or zeros.
static int find_usual_limbs(const table *t, const update_batch *updates) {
  enum { SAMPLED = 5, HEADROOM = 6 };
  limb_format format = t->kind.format;
  int size = size_of_type(t->kind.addends), tops[SAMPLED];
  for (int i = 0; i < SAMPLED; i++) {
    uint64_t bits = load_bits(updates->addends + updates->count * i / SAMPLED * size, size);
    int top = parts_of(bits, size).exponent + fraction_width(size) + HEADROOM, place = i;
    for (; place > 0 && tops[place - 1] > top; place--) tops[place] = tops[place - 1];
    tops[place] = top;
  }
  bool agree = false;
  for (int i = 0; i + 2 < SAMPLED; i++) agree |= tops[i + 2] - tops[i] <= format.width;
  if (!agree || tops[2] < format.exponent) return -1;
  int highest = (tops[2] - format.exponent) / format.width;
  return (int)max64(0, min64(highest + 1, format.count) - USUAL_PLANES);
}

static bool add_exact_addends(const table *t, const update_batch *updates) {
  int limbs = t->kind.format.count;
  switch (limbs) {
  case 1: return add_digits(t, updates, 1, 0, 1);
  case 2: return add_digits(t, updates, 2, 0, 2);
  case MOST_PLANES: return add_digits(t, updates, MOST_PLANES, 0, MOST_PLANES);
  default: break;
  }
  int lowest = limbs > USUAL_PLANES ? find_usual_limbs(t, updates) : 0;
  return lowest < 0 ? add_anywhere(t, updates)
                    : add_digits(t, updates, USUAL_PLANES, lowest, limbs);
}

bool add_to_table(const table *t, const update_batch *updates) {
  cell_kind kind = t->kind;
  if (kind.addends == SLUICE_UNUSED && is_one_run(updates->cells, updates->count)) {
    ((any64 *)t->cells)[updates->cells[0]] += (uint64_t)updates->count;
  } else if (kind.addends == SLUICE_UNUSED) {
    add_planes(t, updates, NULL, 0, 0, 0, 8);
  } else if (kind.float_size == 4) {
    add_planes(t, updates, updates->addends, 1, 4, 0, 4);
  } else if (kind.float_size == 8) {
    block widened;
    bool widens = kind.addends == SLUICE_F32;
    if (widens) widen_numbers(widened.bytes, 8, updates->addends, SLUICE_F32, updates->count);
    add_planes(t, updates, widens ? widened.bytes : updates->addends, 1, 8, 0, 8);
  } else {
    return add_exact_addends(t, updates);
  }
  return true;
}
