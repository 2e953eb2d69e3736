// Adds a table's cells to their bins. Plain loops, most of which compilers vectorize.
#include "host/table.h"

// ---- Floats ----

// One limb or two, quickly. Their leading bits, made odd if any others are set, convert to the
// float that common/exact.h rounds to. Scaling cannot round again, as a sum that turns out
// subnormal is a multiple of the least one.
INLINE void round_short_sums(char *restrict sums, const int64_t *limbs, int64_t count,
                             limb_format format, int limb_count, int size) {
  double unit = double_from_bits(round_magnitude(1, format.exponent, false, 8));
  for (int64_t i = 0; i < count; i++) {
    int64_t leading = limbs[i * limb_count], scale = 1;
    if (limb_count == 2) {
      int128 sum = leading + (int128)limbs[2 * i + 1] * (INT64_C(1) << format.width);
      int64_t excess = (int64_t)(sum >> 61);
      int dropped = 63 - __builtin_clzll((uint64_t)(excess ^ excess >> 63) | 1);
      scale <<= dropped;
      leading = (int64_t)(sum >> dropped) | (((int64_t)sum & (scale - 1)) != 0);
    }
    double sum = (size == 4 ? (float)leading : (double)leading) * (double)scale * unit;
    store_bits(sums + i * size, size, size == 4 ? bits_of_float((float)sum) : bits_of_double(sum));
  }
}

// Returns the cells as floats of `size` bytes.
INLINE const char *round_cells(const table *t, int64_t first, int64_t count, int size, char *sums) {
  const char *cells = t->cells + first * cell_size(t->kind);
  if (t->kind.float_size == size) return cells;
  if (t->kind.float_size) {
    for (int64_t i = 0; i < count; i++)
      store_bits(sums + 4 * i, 4,
                 bits_of_float((float)double_from_bits(load_bits(cells + 8 * i, 8))));
    return sums;
  }

  limb_format format = t->kind.format;
  const int64_t *limbs = (const int64_t *)cells;
  if (format.count == 1)
    round_short_sums(sums, limbs, count, format, 1, size);
  else if (format.count == 2)
    round_short_sums(sums, limbs, count, format, 2, size);
  else
    for (int64_t i = 0; i < count; i++)
      store_bits(sums + i * size, size, round_limbs(limbs + i * format.count, format, size));

  if (!notes_specials(t->kind)) return sums;
  const uint8_t *specials = specials_of(t) + first;
  uint8_t any = 0;
  for (int64_t i = 0; i < count; i++) any |= specials[i];
  for (int64_t i = 0; any && i < count; i++)
    if (specials[i]) store_bits(sums + i * size, size, special_sum(specials[i], size));
  return sums;
}

INLINE vec add_unless_zero(vec bins, vec sums, int size) {
  vec magnitude = splat(top_bit(size) - 1, size), results = add_floats(bins, sums, size);
  vec is_nan = greater(results & magnitude, splat(infinity_bits(size), size), size);
  results = blend(is_nan, splat(canonical_nan(size), size), results);
  return blend(greater(sums & magnitude, (vec){0}, size), results, bins);
}

INLINE void add_to_floats(const table *t, int64_t first, int64_t count, char *bins, int size) {
  block spare;
  const char *sums = round_cells(t, first, count, size, spare.bytes);
  int64_t at = 0, bytes = count * size;
  for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES) {
    prefetch_beyond(bins + at);
    store_vector(bins + at, add_unless_zero(load_vector(bins + at), load_vector(sums + at), size));
  }
  size_t rest = (size_t)bytes % VECTOR_BYTES;
  if (!rest) return;
  vec last_bins = {0}, last_sums = {0};
  memcpy(&last_bins, bins + at, rest);
  memcpy(&last_sums, sums + at, rest);
  last_bins = add_unless_zero(last_bins, last_sums, size);
  memcpy(bins + at, &last_bins, rest);
}

// ---- Integers ----

// Of 128 bits each.
typedef struct {
  uint64_t low[BATCH], high[BATCH];
} long_integers;

// Adds every `stride`-th limb, times 2^shift.
INLINE void add_limbs(long_integers *restrict sums, const int64_t *limbs, int64_t stride,
                      int64_t count, int shift, bool undo) {
  for (int64_t i = 0; i < count; i++) {
    int64_t limb = undo ? -limbs[i * stride] : limbs[i * stride];
    uint64_t low = shift < 64 ? (uint64_t)limb << shift : 0;
    uint64_t high =
        shift < 64 ? (uint64_t)(limb >> 1 >> (63 - shift)) : (uint64_t)limb << (shift - 64);
    sums->low[i] += low;
    sums->high[i] += high + (sums->low[i] < low);
  }
}

static int64_t add_to_integers(const table *t, int64_t first, int64_t count, char *bins,
                               sluice_type type, int size, bool undo) {
  long_integers sums;
  for (int64_t at = 0; at < count * size; at += LINE_BYTES) prefetch_beyond(bins + at);
  if (size == 8)
    memcpy(sums.low, bins, (size_t)count * 8);
  else
    widen_numbers((char *)sums.low, 8, bins, type, count);
  // With this added, the sums that fit are from 0 to all_bits().
  uint64_t bias = is_signed_integer(type) ? top_bit(size) : 0, excess = ~all_bits(size);
  for (int64_t i = 0; i < count; i++) sums.low[i] += bias, sums.high[i] = 0;

  limb_format format = t->kind.format;
  const int64_t *limbs = (const int64_t *)t->cells + first * format.count;
  if (format.count == 1 && !undo)
    add_limbs(&sums, limbs, 1, count, 0, false);
  else
    for (int limb = 0; limb < format.count; limb++)
      add_limbs(&sums, limbs + limb, format.count, count, limb * format.width, undo);

  uint64_t any = 0;
  for (int64_t i = 0; i < count; i++) {
    any |= sums.high[i] |= sums.low[i] & excess;
    sums.low[i] -= bias;
  }
  if (size == 8)
    memcpy(bins, sums.low, (size_t)count * 8);
  else
    narrow_integers(bins, size, (const char *)sums.low, 8, count);
  for (int64_t i = 0; any && i < count; i++)
    if (sums.high[i]) return i;
  return count;
}

int64_t add_cells_to_bins(const table *t, int64_t first, int64_t count, char *items,
                          const sluice_array *bins, bool undo) {
  if (is_integer(bins->type))
    return add_to_integers(t, first, count, items, bins->type, (int)bins->item_size, undo);
  if (bins->item_size == 4)
    add_to_floats(t, first, count, items, 4);
  else
    add_to_floats(t, first, count, items, 8);
  return count;
}
