#include "host/blocks/prefixes.h"

enum {
  PREFIX_BITS = 31,
  // Floats so many binades below the largest are tiny. They share a prefix if no more than one of
  // so many keys is.
  KEPT_BINADES = 15,
  KEYS_PER_TINY = 32,
  // So many bits that all keys agree on are worth cutting out.
  LEAST_CUT_BITS = 4,
};

// Floats of both signs, or with zeros, have a wide range of tiny magnitudes that few keys are in.
// Gives all of those one prefix, and the others the bits that this saves.
static void merge_tiny(const entry_list *list, digit d, uint32_t *prefixes, prefix_range *range) {
  const entry_source *source = list->source;
  int size = (int)source->keys.item_size;
  uint64_t zero = key_of(source->order.map, 0, size);
  if (!source->order.map.flip || zero < d.least || zero > d.greatest) return;
  int64_t middle = (int64_t)((zero - d.least) >> d.shift), last = range->greatest;
  int64_t tiny = max64(middle, last - middle) -
                 (int64_t)((uint64_t)KEPT_BINADES << fraction_width(size) >> d.shift);
  if (tiny <= 0) return;
  uint32_t low = (uint32_t)max64(0, middle - tiny), high = (uint32_t)min64(last, middle + tiny);
  uint32_t count = (uint32_t)list->count, inside = 0;
  for (uint32_t i = 0; i < count; i++) inside += prefixes[i] - low <= high - low;
  if (inside > count / KEYS_PER_TINY || high - low == range->greatest) return;
  for (uint32_t i = 0; i < count; i++)
    prefixes[i] =
        (prefixes[i] < low ? prefixes[i] : low) + (prefixes[i] > high ? prefixes[i] - high : 0);
  *range = (prefix_range){range->greatest - (high - low), .is_exact = false};
}

// The longest run of zeros between a word's ones, as a mask.
static uint64_t widest_gap(uint64_t bits) {
  uint64_t starts = ~bits & -bits & UINT64_MAX >> __builtin_clzll(bits), run = 1;
  for (; starts & starts >> 1; starts &= starts >> 1) run = run << 1 | 1;
  return run * (starts & -starts);
}

// Keys such as row << 32 | column have two fields, with a gap between them that would waste their
// prefixes. Joins all of the upper field to as much of the lower as fits.
static prefix_range join_fields(const entry_list *list, digit upper, uint64_t lower_bits,
                                uint32_t *prefixes) {
  entry_source field = *list->source;
  field.key_mask = lower_bits;
  int room = PREFIX_BITS - bit_length((uint64_t)values_of(upper) - 1);
  digit lower = leading_digit(0, lower_bits, room);
  int width = bit_length(lower_bits) - lower.shift;
  find_digits(list, upper, prefixes);
  for (int64_t done = 0; done < list->count; done += BATCH, prefixes += BATCH) {
    entry_list batch = part_of(*list, done, BATCH);
    batch.source = &field;
    alignas(LINE_BYTES) uint32_t digits[BATCH];
    find_digits(&batch, lower, digits);
    for (int64_t i = 0, count = batch.count; i < count; i++)
      prefixes[i] = prefixes[i] << width | digits[i];
  }
  return (prefix_range){(uint32_t)(values_of(upper) << width) - 1,
                        .is_exact = lower.shift <= __builtin_ctzll(lower_bits)};
}

prefix_range find_prefixes(const entry_list *list, int useful_bits, uint32_t *prefixes) {
  key_survey keys = survey_keys(list);
  if (keys.least >= keys.greatest) return (prefix_range){0, .is_exact = true};
  uint64_t varying = keys.any ^ keys.all;
  int agreed_bits = __builtin_ctzll(varying);
  bool is_long = bit_length((keys.greatest - keys.least) >> agreed_bits) > useful_bits;
  if (is_long && !list->source->order.map.flip) {
    uint64_t gap = widest_gap(varying);
    int shift = bit_length(gap);
    digit upper = {keys.least >> shift << shift, keys.greatest, .shift = shift};
    if (__builtin_popcountll(gap) >= LEAST_CUT_BITS &&
        bit_length((upper.greatest - upper.least) >> shift) < min64(useful_bits, PREFIX_BITS))
      return join_fields(list, upper, varying & (gap - 1), prefixes);
  }
  digit d = leading_digit(keys.least, keys.greatest, PREFIX_BITS);
  d.shift = (int)max64(d.shift, agreed_bits);
  prefix_range range = {(uint32_t)(values_of(d) - 1), .is_exact = d.shift == agreed_bits};
  find_digits(list, d, prefixes);
  if (is_long) merge_tiny(list, d, prefixes, &range);
  return range;
}
