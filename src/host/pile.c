// Plain loops, which compilers vectorize well.
#include "host/pile.h"

pile pile_of_indices(entry_source *source, const sluice_array *indices, int64_t limit,
                     int64_t load_size) {
  uint64_t base = (uint64_t)indices->base;
  uint64_t largest = all_bits(indices->item_size) >> is_signed_integer(indices->type);
  uint64_t highest = (uint64_t)limit - 1 < largest - base ? (uint64_t)limit - 1 : largest - base;
  int word_size = highest + base >= UINT32_MAX || load_size > 4 ? 8 : 4;
  *source = (entry_source){.keys = *indices,
                           .order = {.map.bias = -base, .ceiling = UINT64_MAX},
                           .rank_mask = UINT64_MAX,
                           .word_size = word_size,
                           .entry_size = load_size ? 2 * word_size : word_size};
  return (pile){.source = source, .count = indices->count, .highest = highest};
}

static const char *read_keys(const pile *batch, block_pair *spare) {
  const entry_source *source = batch->source;
  if (source->keys.item_size <= source->word_size)
    return read_widened(&source->keys, batch->first, batch->count, source->word_size, 1, spare);
  const any64 *keys =
      (const any64 *)read_block(&source->keys, batch->first, batch->count, 8, 1, &spare->original);
  any32 *words = (any32 *)spare->widened.bytes;
  for (int64_t i = 0, count = batch->count; i < count; i++)
    words[i] = (uint32_t)keys[i] | (keys[i] >> 32 ? UINT32_MAX : 0);
  return spare->widened.bytes;
}

// The keys of a batch, wherever they lie.
typedef struct {
  const char *first;
  int stride;
} key_row;

static key_row find_keys(const pile *batch, block_pair *spare) {
  if (batch->buffer) return (key_row){entries_of(batch), batch->source->entry_size};
  return (key_row){read_keys(batch, spare), batch->source->word_size};
}

INLINE rank_survey survey_keys(const entry_source *source, const char *keys, int64_t count,
                               int size, int stride) {
  key_ranking order = source->order;
  uint64_t mask = source->rank_mask;
  if (size == 8) {
    rank_survey seen = no_ranks();
    for (int64_t i = 0; i < count; i++) {
      uint64_t rank = rank_at(order, mask, keys + i * stride, 8);
      seen = merge_surveys(seen, (rank_survey){rank, rank, rank, rank});
    }
    return seen;
  }
  uint32_t least = UINT32_MAX, greatest = 0, any = 0, all = UINT32_MAX;
  for (int64_t i = 0; i < count; i++) {
    uint32_t rank = (uint32_t)rank_at(order, mask, keys + i * stride, 4);
    least = rank < least ? rank : least;
    greatest = rank > greatest ? rank : greatest;
    any |= rank, all &= rank;
  }
  return (rank_survey){least, greatest, any, all};
}

static rank_survey survey_row(const entry_source *source, key_row keys, int64_t count) {
  if (source->word_size == 4)
    return keys.stride == 4 ? survey_keys(source, keys.first, count, 4, 4)
                            : survey_keys(source, keys.first, count, 4, 8);
  return keys.stride == 8 ? survey_keys(source, keys.first, count, 8, 8)
                          : survey_keys(source, keys.first, count, 8, 16);
}

rank_survey survey_ranks(const pile *p) {
  rank_survey seen = no_ranks();
  block_pair spare;
  for (int64_t done = 0; done < p->count; done += BATCH) {
    pile batch = part_of(*p, done, BATCH);
    seen = merge_surveys(seen, survey_row(p->source, find_keys(&batch, &spare), batch.count));
  }
  return seen;
}

INLINE bool digits_of_keys(const entry_source *source, const char *keys, int64_t count, digit d,
                           uint32_t *restrict digits, int size, int stride) {
  key_ranking order = source->order;
  uint64_t mask = source->rank_mask, span = d.greatest - d.least;
  uint32_t none = (uint32_t)values_of(d), strays = 0;
  for (int64_t i = 0; i < count; i++) {
    uint64_t rank = rank_at(order, mask, keys + i * stride, size), above = rank - d.least;
    uint32_t narrow = (uint32_t)rank - (uint32_t)d.least;
    bool is_stray = size == 8 ? above > span : narrow > (uint32_t)span;
    digits[i] = is_stray ? none : size == 8 ? (uint32_t)(above >> d.shift) : narrow >> d.shift;
    strays |= is_stray ? UINT32_MAX : 0;
  }
  return !strays;
}

static bool digits_of_row(const entry_source *source, key_row keys, int64_t count, digit d,
                          uint32_t *digits) {
  if (source->word_size == 4)
    return keys.stride == 4 ? digits_of_keys(source, keys.first, count, d, digits, 4, 4)
                            : digits_of_keys(source, keys.first, count, d, digits, 4, 8);
  return keys.stride == 8 ? digits_of_keys(source, keys.first, count, d, digits, 8, 8)
                          : digits_of_keys(source, keys.first, count, d, digits, 8, 16);
}

bool find_digits(const pile *p, digit d, uint32_t *digits) {
  bool all_have_one = true;
  block_pair spare;
  for (int64_t done = 0; done < p->count; done += BATCH) {
    pile batch = part_of(*p, done, BATCH);
    all_have_one &=
        digits_of_row(p->source, find_keys(&batch, &spare), batch.count, d, digits + done);
  }
  return all_have_one;
}

INLINE void unzip(char *restrict words, const char *restrict entries, int64_t count, int size) {
  for (int64_t i = 0; i < count; i++)
    store_bits(words + i * size, size, load_bits(entries + 2 * i * size, size));
}

void unpack_words(const pile *p, int word, char *words) {
  int size = p->source->word_size;
  const char *entries = entries_of(p) + word * size;
  if (!has_loads(p->source))
    memcpy(words, entries, (size_t)(p->count * size));
  else if (size == 4)
    unzip(words, entries, p->count, 4);
  else
    unzip(words, entries, p->count, 8);
}

INLINE void count_up(char *words, int64_t first, int64_t count, int size) {
  for (int64_t i = 0; i < count; i++) store_bits(words + i * size, size, (uint64_t)(first + i));
}

const char *read_loads(const pile *batch, block_pair *spare) {
  const entry_source *source = batch->source;
  if (batch->buffer)
    unpack_words(batch, 1, spare->widened.bytes);
  else if (is_wanted(&source->loads))
    return read_widened(&source->loads, batch->first, batch->count, source->word_size, 1, spare);
  else if (source->word_size == 4)
    count_up(spare->widened.bytes, batch->first + source->loads.base, batch->count, 4);
  else
    count_up(spare->widened.bytes, batch->first + source->loads.base, batch->count, 8);
  return spare->widened.bytes;
}

INLINE void zip(char *restrict entries, const char *keys, const char *loads, int64_t count,
                int size) {
  for (int64_t i = 0; i < count; i++) {
    store_bits(entries + 2 * i * size, size, load_bits(keys + i * size, size));
    store_bits(entries + (2 * i + 1) * size, size, load_bits(loads + i * size, size));
  }
}

void pack_entries(const pile *batch, char *entries) {
  block_pair spare_keys, spare_loads;
  const char *keys = read_keys(batch, &spare_keys);
  if (!has_loads(batch->source))
    memcpy(entries, keys, (size_t)(batch->count * batch->source->word_size));
  else if (batch->source->word_size == 4)
    zip(entries, keys, read_loads(batch, &spare_loads), batch->count, 4);
  else
    zip(entries, keys, read_loads(batch, &spare_loads), batch->count, 8);
}
