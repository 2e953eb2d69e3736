// Questions about a checked sluice_array, whose `width` is 0 whenever its items are contiguous.
#pragma once

#include "core/key.h"
#include <sluice/sluice.h>

INLINE bool is_number(sluice_type type) { return type >= SLUICE_I8 && type <= SLUICE_F64; }
INLINE bool is_integer(sluice_type type) { return type >= SLUICE_I8 && type <= SLUICE_U64; }
INLINE bool is_float(sluice_type type) { return type == SLUICE_F32 || type == SLUICE_F64; }
INLINE bool is_signed_integer(sluice_type type) {
  return type == SLUICE_I8 || type == SLUICE_I16 || type == SLUICE_I32 || type == SLUICE_I64;
}

INLINE int size_of_type(sluice_type type) {
  switch (type) {
  case SLUICE_I8:
  case SLUICE_U8: return 1;
  case SLUICE_I16:
  case SLUICE_U16: return 2;
  case SLUICE_I32:
  case SLUICE_U32:
  case SLUICE_F32: return 4;
  case SLUICE_I64:
  case SLUICE_U64:
  case SLUICE_F64: return 8;
  default: return 0;
  }
}

INLINE bool is_wanted(const sluice_array *array) { return array->type != SLUICE_UNUSED; }
INLINE bool is_contiguous(const sluice_array *array) { return array->width == 0; }

// In a back end's job, `pending` says that an array's count is only a bound. Its true count is that
// of the queued call in some slot, or one more.
INLINE int64_t pending_on(int64_t slot, bool plus_one) { return 2 * (slot + 1) + plus_one; }
INLINE int64_t pending_slot(int64_t pending) { return pending / 2 - 1; }
INLINE int pending_extra(int64_t pending) { return (int)(pending & 1); }

INLINE char *item_address(const sluice_array *array, int64_t i) {
  char *data = array->data;
  if (is_contiguous(array)) return data + i * array->item_size;
  return data + i / array->width * array->pitch + i % array->width * array->item_size;
}

// Indices minus their base, as unsigned numbers of their own size, are valid below this.
INLINE uint64_t index_limit(const sluice_array *indices, int64_t count) {
  uint64_t highest = all_bits(indices->item_size) >> is_signed_integer(indices->type);
  return (uint64_t)count - 1 > highest - (uint64_t)indices->base
             ? highest - (uint64_t)indices->base + 1
             : (uint64_t)count;
}

// Whether an index of `size` bytes, minus its base, is "none".
INLINE bool is_none(uint64_t index, int64_t size) { return !(~index & all_bits(size)); }

// Passes the indices that, minus their base, are from `first` to `last`.
INLINE key_test index_test(const sluice_array *indices, uint64_t first, uint64_t last) {
  return (key_test){.map.bias = -(first + (uint64_t)indices->base), .last = last - first};
}

// The type of positions or counts from 0 to `highest`, with no memory.
INLINE sluice_array index_type(int64_t highest) {
  bool wide = highest > UINT32_MAX;
  return (sluice_array){.item_size = wide ? 8 : 4, .type = wide ? SLUICE_I64 : SLUICE_U32};
}

// Ranks indices as themselves minus their base.
INLINE key_ranking index_order(const sluice_array *indices) {
  return (key_ranking){.map.bias = -(uint64_t)indices->base,
                       .ceiling = all_bits(indices->item_size)};
}

// The widest word, up to 8 bytes, in which items can move from one array to the other.
INLINE int common_word(const sluice_array *a, const sluice_array *b) {
  uint64_t bits =
      (uintptr_t)a->data | (uintptr_t)b->data | (uint64_t)(a->item_size | a->pitch | b->pitch | 8);
  return (int)(bits & -bits);
}

INLINE bool moves_as_words(const sluice_array *from, const sluice_array *to) {
  return common_word(from, to) == from->item_size;
}

// The same memory as items of `word` bytes, which has to divide the item's size.
INLINE sluice_array as_words(sluice_array array, int64_t word) {
  int64_t per_item = array.item_size / word;
  array.count *= per_item;
  array.width *= per_item;
  array.item_size = word;
  return array;
}
