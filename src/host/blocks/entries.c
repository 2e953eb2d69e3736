// Plain loops, which compilers vectorize well.
#include "host/blocks/entries.h"
#include "host/radix_tuning.h"

entry_list list_of_indices(entry_source *source, const sluice_array *indices, int64_t limit,
                           int64_t payload_size) {
  uint64_t base = (uint64_t)indices->base, highest = index_limit(indices, limit) - 1;
  int word_size = highest + base >= UINT32_MAX || payload_size > 4 ? 8 : 4;
  *source = (entry_source){.order = {.map.bias = -base, .ceiling = UINT64_MAX},
                           .key_mask = UINT64_MAX,
                           .word_size = word_size,
                           .entry_size = payload_size ? 2 * word_size : word_size};
  source->keys = *indices; // apart, or Clang copies it twice and stalls
  return (entry_list){.source = source, .count = indices->count, .highest = highest};
}

// The low bytes of a word that decide its key. A word may be wider for its payload's sake.
static int key_size(const entry_source *source) {
  return source->keys.item_size <= 4 ? 4 : source->word_size;
}

// In words of `size` bytes.
static const char *read_source_bits(const entry_list *batch, int size, block_pair *spare) {
  const sluice_array *source = &batch->source->keys;
  if (source->item_size <= size)
    return read_widened(source, first_item(batch), batch->count, size, 1, spare);
  const any64 *keys =
      (const any64 *)read_block(source, first_item(batch), batch->count, 8, 1, &spare->original);
  any32 *words = (any32 *)spare->widened.bytes;
  for (int64_t i = 0, count = batch->count; i < count; i++)
    words[i] = (uint32_t)keys[i] | (keys[i] >> 32 ? UINT32_MAX : 0);
  return spare->widened.bytes;
}

const char *read_key_bits(const entry_list *batch, block_pair *spare) {
  if (!batch->buffer) return read_source_bits(batch, batch->source->word_size, spare);
  unpack_words(batch, 0, spare->widened.bytes);
  return spare->widened.bytes;
}

// Integers need less of a ranking than floats do, and the rest then folds away.
static bool is_linear(key_ranking order, uint64_t mask) {
  return !order.map.flip && !order.map.step && order.ceiling >= mask;
}

INLINE key_ranking linear_part(key_ranking order) {
  return (key_ranking){{.invert = order.map.invert, .bias = order.map.bias}, 0, UINT64_MAX};
}

// Some entries' words, and what to find out about their keys: the digits if `digits` is not null,
// and else a survey.
typedef struct {
  const char *words;
  int64_t count;
  uint64_t mask;
  digit d;
  uint32_t *digits;
} key_query;

INLINE key_survey survey_run(key_query q, key_ranking order, int size, int stride) {
  key_survey seen = no_keys();
  uint32_t least = UINT32_MAX, greatest = 0, any = 0, all = UINT32_MAX;
  for (int64_t i = 0; i < q.count; i++) {
    uint64_t key = key_at(order, q.mask, q.words + i * stride, size);
    uint32_t narrow = (uint32_t)key;
    seen = merge_surveys(seen, (key_survey){key, key, key, key});
    least = narrow < least ? narrow : least;
    greatest = narrow > greatest ? narrow : greatest;
    any |= narrow, all &= narrow;
  }
  return size == 8 ? seen : (key_survey){least, greatest, any, all};
}

// Returns zero if every key has a digit.
INLINE uint64_t digits_of_keys(key_query q, key_ranking order, int size, int stride, bool clamps) {
  uint32_t *restrict digits = q.digits, narrow_most = 0;
  uint64_t reach = q.d.greatest - q.d.least, strays = 0;
  if (clamps && q.d.greatest < order.ceiling) order.ceiling = q.d.greatest;
  for (int64_t i = 0; i < q.count; i++) {
    uint64_t key = key_at(order, q.mask, q.words + i * stride, size), above = key - q.d.least;
    uint32_t narrow = (uint32_t)key - (uint32_t)q.d.least;
    if (clamps && key_above(q.d.least, key, size)) above = narrow = 0;
    digits[i] = size == 8 ? (uint32_t)(above >> q.d.shift) : narrow >> q.d.shift;
    strays -= above > reach;
    narrow_most = narrow > narrow_most ? narrow : narrow_most;
  }
  return clamps ? 0 : size == 8 ? strays : narrow_most > reach;
}

INLINE key_survey answer_for(const key_query *q, key_ranking order, int size, int stride) {
  if (!q->digits) return survey_run(*q, order, size, stride);
  return (key_survey){.any = q->d.clamps ? digits_of_keys(*q, order, size, stride, true)
                                         : digits_of_keys(*q, order, size, stride, false)};
}

INLINE key_survey answer_in(const key_query *q, key_ranking order, int size, int stride) {
  if (size == 8) return stride == 8 ? answer_for(q, order, 8, 8) : answer_for(q, order, 8, 16);
  if (stride == 16) return answer_for(q, order, 4, 16);
  return stride == 4 ? answer_for(q, order, 4, 4) : answer_for(q, order, 4, 8);
}

static key_survey examine_keys(const entry_list *list, digit d, uint32_t *digits) {
  const entry_source *source = list->source;
  int size = key_size(source), stride = list->buffer ? source->entry_size : size;
  key_survey seen = no_keys();
  block_pair spare;
  key_query q = {.mask = source->key_mask, .d = d};
  for (int64_t done = 0; done < list->count; done += q.count) {
    entry_list run = part_of(*list, done, list->buffer ? list->count : BATCH);
    q.words = list->buffer ? entries_of(&run) : read_source_bits(&run, size, &spare);
    q.count = run.count;
    q.digits = digits ? digits + done : NULL;
    seen = merge_surveys(seen, is_linear(source->order, q.mask)
                                   ? answer_in(&q, linear_part(source->order), size, stride)
                                   : answer_in(&q, source->order, size, stride));
  }
  return seen;
}

key_survey survey_keys(const entry_list *list) { return examine_keys(list, (digit){0}, NULL); }

bool find_digits(const entry_list *list, digit d, uint32_t *digits) {
  return !examine_keys(list, d, digits).any;
}

digit find_crowd(const entry_list *list, int hits) {
  const entry_source *source = list->source;
  const sluice_array *items = &source->keys;
  uint64_t keys[SAMPLE_KEYS], sorted[SAMPLE_KEYS];
  for (int64_t i = 0, step = list->count / SAMPLE_KEYS; i < SAMPLE_KEYS; i++) {
    int64_t at = i * step + (i * i * 37 % 128) * step / 128; // or regular keys could all look alike
    const char *address = list->buffer ? entries_of(list) + at * source->entry_size
                                       : item_address(items, first_item(list) + at);
    int64_t size = min64(items->item_size, key_size(source));
    uint64_t word = load_bits(address, size);
    if (is_signed_integer(items->type)) word = (uint64_t)sign_extend(word, size);
    keys[i] = key_at(source->order, source->key_mask, (const char *)&word, key_size(source));
  }
  uint8_t ties[SAMPLE_KEYS] = {0};
  for (int64_t i = 0; i < SAMPLE_KEYS; i++) {
    int64_t lower = 0;
    for (int64_t j = 0; j < SAMPLE_KEYS; j++) lower += keys[j] < keys[i];
    sorted[lower + ties[lower]++] = keys[i];
  }
  digit crowd = {.greatest = UINT64_MAX};
  for (int i = 0; i + hits <= SAMPLE_KEYS; i++)
    if (sorted[i + hits - 1] - sorted[i] < crowd.greatest - crowd.least)
      crowd = (digit){.least = sorted[i], sorted[i + hits - 1]};
  return crowd;
}

bool looks_sorted(const entry_list *list) {
  const sluice_array *keys = &list->source->keys;
  int64_t step = list->count / SAMPLE_KEYS, rises = 0;
  for (int64_t i = 1; i < SAMPLE_KEYS; i++)
    rises += load_bits(item_address(keys, i * step), keys->item_size) >
             load_bits(item_address(keys, (i - 1) * step), keys->item_size);
  return rises >= SORTED_RISES;
}

INLINE void unzip(char *restrict words, const char *restrict entries, int64_t count, int size) {
  for (int64_t i = 0; i < count; i++)
    store_bits(words + i * size, size, load_bits(entries + 2 * i * size, size));
}

void unpack_words(const entry_list *list, int word, char *words) {
  int size = list->source->word_size;
  const char *entries = entries_of(list) + word * size;
  if (!has_payloads(list->source))
    memcpy(words, entries, (size_t)(list->count * size));
  else if (size == 4)
    unzip(words, entries, list->count, 4);
  else
    unzip(words, entries, list->count, 8);
}

INLINE void count_up(char *words, int64_t first, int64_t count, int size) {
  for (int64_t i = 0; i < count; i++) store_bits(words + i * size, size, (uint64_t)(first + i));
}

const char *read_payloads(const entry_list *batch, block_pair *spare) {
  const entry_source *source = batch->source;
  if (batch->buffer)
    unpack_words(batch, 1, spare->widened.bytes);
  else if (is_wanted(&source->payloads))
    return read_widened(&source->payloads, first_item(batch), batch->count, source->word_size, 1,
                        spare);
  else if (source->word_size == 4)
    count_up(spare->widened.bytes, first_item(batch) + source->payloads.base, batch->count, 4);
  else
    count_up(spare->widened.bytes, first_item(batch) + source->payloads.base, batch->count, 8);
  return spare->widened.bytes;
}

INLINE void zip(char *restrict entries, const char *keys, const char *payloads, int64_t count,
                int size) {
  for (int64_t i = 0; i < count; i++) {
    store_bits(entries + 2 * i * size, size, load_bits(keys + i * size, size));
    store_bits(entries + (2 * i + 1) * size, size, load_bits(payloads + i * size, size));
  }
}

void pack_entries(const entry_list *batch, char *entries) {
  block_pair spare_keys, spare_payloads;
  const char *keys = read_key_bits(batch, &spare_keys);
  if (!has_payloads(batch->source))
    memcpy(entries, keys, (size_t)(batch->count * batch->source->word_size));
  else if (batch->source->word_size == 4)
    zip(entries, keys, read_payloads(batch, &spare_payloads), batch->count, 4);
  else
    zip(entries, keys, read_payloads(batch, &spare_payloads), batch->count, 8);
}
