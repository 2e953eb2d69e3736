// Lists of entries, which are what radix passes work on. An entry is a word of 4 or 8 bytes that
// gives its key, and perhaps a payload in a second such word. The first word keeps the item's own
// bits, and the key is worked out at each use, because different items may have the same key.
#pragma once

#include "host/blocks/convert.h"

#define list_of_indices PER_SET(list_of_indices)
#define survey_keys PER_SET(survey_keys)
#define find_digits PER_SET(find_digits)
#define find_crowd PER_SET(find_crowd)
#define looks_sorted PER_SET(looks_sorted)
#define read_key_bits PER_SET(read_key_bits)
#define read_payloads PER_SET(read_payloads)
#define pack_entries PER_SET(pack_entries)
#define unpack_words PER_SET(unpack_words)

// How many entries are read at once.
enum { BATCH = BLOCK_BYTES / 8 };

enum { SAMPLE_KEYS = 64 };

// The arrays that entries are made from.
typedef struct {
  sluice_array keys; // as integers. One whose value does not fit a word becomes all ones
  key_ranking order;
  uint64_t key_mask;
  sluice_array payloads; // if not wanted, any payloads count up from payloads.base
  int word_size, entry_size;
  int64_t skipped; // the items of both arrays that come before entry 0
} entry_source;

// The same bits, in a type whose sign survives widening.
static inline sluice_array as_integers(sluice_array array) {
  static const sluice_type by_size[] = {
      [1] = SLUICE_I8, [2] = SLUICE_I16, [4] = SLUICE_I32, [8] = SLUICE_I64};
  array.type = by_size[array.item_size];
  return array;
}

INLINE bool has_payloads(const entry_source *source) {
  return source->entry_size > source->word_size;
}

// Entries first to first + count - 1 of a buffer, or of the source if that is null. Their keys are
// from `lowest` to `highest`.
typedef struct {
  const entry_source *source;
  char *buffer;
  int64_t first, count;
  uint64_t lowest, highest;
} entry_list;

// Entries whose keys are the indices less their base, with payloads of `payload_size` bytes or
// none. The list's range of keys is that of the valid indices below `limit`. None is checked yet.
entry_list list_of_indices(entry_source *source, const sluice_array *indices, int64_t limit,
                           int64_t payload_size);

INLINE int64_t position_size(int64_t count) { return count < UINT32_MAX ? 4 : 8; }

// How many keys a list of indices may have.
INLINE int64_t span_of(const entry_list *list) {
  return (int64_t)(list->highest - list->lowest) + 1;
}

INLINE entry_list part_of(entry_list whole, int64_t first, int64_t count) {
  whole.first += first;
  whole.count = min64(count, whole.count - first);
  return whole;
}

// Where a list that is still in its source starts in the source's arrays.
INLINE int64_t first_item(const entry_list *list) { return list->source->skipped + list->first; }

INLINE char *entries_of(const entry_list *list) {
  return list->buffer + list->first * list->source->entry_size;
}

// The key of the entry at an address. Spelt out so that narrow words vectorize as such.
INLINE uint64_t key_at(key_ranking order, uint64_t mask, const char *word, int word_size) {
  if (word_size == 8) {
    uint64_t key = key_of(order.map, load_bits(word, 8), 8) & mask;
    return key < order.ceiling ? key : order.ceiling;
  }
  uint32_t bits = (uint32_t)load_bits(word, 4), negative = (uint32_t)((int32_t)bits >> 31);
  uint32_t key = bits ^ (negative & (uint32_t)order.map.flip) ^ (uint32_t)order.map.invert;
  key = (key + (negative & (uint32_t)order.map.step) + (uint32_t)order.map.bias) & (uint32_t)mask;
  return key < (uint32_t)order.ceiling ? key : (uint32_t)order.ceiling;
}

// Of some keys: the least, the greatest, and the bits that any has and that all have.
typedef struct {
  uint64_t least, greatest, any, all;
} key_survey;

INLINE key_survey no_keys(void) { return (key_survey){UINT64_MAX, 0, 0, UINT64_MAX}; }

INLINE key_survey merge_surveys(key_survey a, key_survey b) {
  return (key_survey){a.least < b.least ? a.least : b.least,
                      a.greatest > b.greatest ? a.greatest : b.greatest, a.any | b.any,
                      a.all & b.all};
}

key_survey survey_keys(const entry_list *list);

// The digit of a key from `least` to `greatest` is (key - least) >> shift.
typedef struct {
  uint64_t least, greatest;
  int shift;
  bool clamps; // other keys get its first or last value
} digit;

INLINE digit leading_digit(uint64_t least, uint64_t greatest, int bits) {
  return (digit){least, greatest, .shift = (int)max64(0, bit_length(greatest - least) - bits)};
}

INLINE digit whole_key(const entry_list *list) {
  return (digit){.least = list->lowest, list->highest};
}

INLINE int64_t values_of(digit d) { return (int64_t)((d.greatest - d.least) >> d.shift) + 1; }

// Returns whether all keys have a digit.
bool find_digits(const entry_list *list, digit d, uint32_t *digits);

// Whether a batch has one digit throughout, as most do if the keys are in order.
INLINE bool is_one_run(const uint32_t *digits, int64_t count) {
  if (digits[0] != digits[count - 1] || digits[0] != digits[count / 2]) return false;
  return memcmp(digits, digits + 1, (size_t)(count - 1) * sizeof *digits) == 0;
}

// Samples SAMPLE_KEYS keys from all over a list that has more, and returns their crowd: the
// narrowest range that holds `hits` of them.
digit find_crowd(const entry_list *list, int hits);

// Whether indices from all along a list mostly rise. It is in its source.
bool looks_sorted(const entry_list *list);

// The keys around a crowd that are at most `reach` apart, and within `bounds`.
INLINE digit keys_around(digit crowd, uint64_t reach, digit bounds) {
  if (reach >= bounds.greatest - bounds.least) return bounds;
  uint64_t middle = crowd.least + (crowd.greatest - crowd.least) / 2;
  uint64_t least = middle - bounds.least < reach / 2 ? bounds.least : middle - reach / 2;
  if (least > bounds.greatest - reach) least = bounds.greatest - reach;
  return (digit){.least = least, least + reach};
}

// The first words, or the payloads, of at most a BATCH of entries.
const char *read_key_bits(const entry_list *batch, block_pair *spare);
const char *read_payloads(const entry_list *batch, block_pair *spare);

// Makes the entries of at most a BATCH that is still in its source.
void pack_entries(const entry_list *batch, char *entries);

// The entries of at most a BATCH, wherever it is.
INLINE const char *read_entries(const entry_list *batch, block_pair *spare) {
  if (batch->buffer) return entries_of(batch);
  if (!has_payloads(batch->source)) return read_key_bits(batch, spare);
  pack_entries(batch, (char *)spare);
  return (const char *)spare;
}

// Copies the keys' bits (word 0) or the payloads (word 1) out of a buffer.
void unpack_words(const entry_list *list, int word, char *words);

// Prefetches the line that lies a fixed way beyond an entry, in each array that holds a part of it.
typedef struct {
  uintptr_t keys, payloads;
  int64_t key_size, payload_size;
} lookahead;

INLINE lookahead look_beyond(const entry_list *list, bool with_payloads) {
  const entry_source *source = list->source;
  if (list->buffer) {
    uintptr_t entries = (uintptr_t)entries_of(list);
    return (lookahead){entries, entries + LINE_BYTES, source->entry_size, source->entry_size};
  }
  const sluice_array *payloads =
      with_payloads && is_wanted(&source->payloads) ? &source->payloads : &source->keys;
  return (lookahead){(uintptr_t)item_address(&source->keys, first_item(list)),
                     (uintptr_t)item_address(payloads, first_item(list)), source->keys.item_size,
                     payloads->item_size};
}

// Scalar loops call this every LOOK_EVERY entries, so that memory is busy while they are.
enum { LOOK_EVERY = 8 };

// The next batch also comes into the first-level cache.
INLINE void look_ahead(lookahead ahead, int64_t entry) {
  uintptr_t key = ahead.keys + (uintptr_t)(entry * ahead.key_size);
  uintptr_t payload = ahead.payloads + (uintptr_t)(entry * ahead.payload_size);
  prefetch_beyond((const char *)key);
  prefetch_beyond((const char *)payload);
  __builtin_prefetch((const void *)(key + (uintptr_t)(BATCH * ahead.key_size)));
  __builtin_prefetch((const void *)(payload + (uintptr_t)(BATCH * ahead.payload_size)));
}

// For a loop that is quick enough to wait for memory. A fetch into the first-level cache would hold
// one of its few buffers for all that time.
INLINE void look_far_ahead(lookahead ahead, int64_t entry) {
  prefetch_line((const void *)(ahead.keys + (uintptr_t)(entry * ahead.key_size + PREFETCH_BYTES)));
  prefetch_line(
      (const void *)(ahead.payloads + (uintptr_t)(entry * ahead.payload_size + PREFETCH_BYTES)));
}
