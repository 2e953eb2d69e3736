#include "host/fetch.h"

INLINE const char *listed_item(const sluice_array *from, const item_list *list, int64_t i) {
  int64_t number = number_at(list, i);
  // One field of an array of structs needs no division.
  if (from->width == 1) return (const char *)from->data + number * from->pitch;
  return item_address(from, number);
}

INLINE void prefetch_item(const char *item, int64_t size) {
  prefetch_line(item);
  if (size > 8) prefetch_line(item + size - 1);
}

INLINE void copy_item(char *to, const char *from, int64_t size) {
  if (__builtin_constant_p(size))
    memcpy(to, from, (size_t)size);
  else
    copy_bytes(to, from, size);
}

// This and the next return how many items they have fetched.
INLINE int64_t fetch_scattered(char *to, const sluice_array *from, const item_list *list) {
  int64_t size = from->item_size, i = 0;
  for (int64_t ahead = 0; ahead < min64(SCATTERED_AHEAD, list->count); ahead++)
    prefetch_item(listed_item(from, list, ahead), size);
#pragma GCC unroll 4
  for (; i < list->count - SCATTERED_AHEAD; i++) {
    prefetch_item(listed_item(from, list, i + SCATTERED_AHEAD), size);
    copy_item(to + i * size, listed_item(from, list, i), size);
  }
  return i;
}

INLINE int64_t fetch_nearby(char *to, const sluice_array *from, const item_list *list,
                            bool in_order) {
  enum { GROUP = 8 };
  int64_t size = from->item_size, i = 0;
  for (; i + GROUP <= list->count; i += GROUP) {
    prefetch_beyond(list->numbers + i * list->size + BLOCK_BYTES); // for the check of a later list
    if (in_order) prefetch_beyond(listed_item(from, list, i));
    UNROLLED
    for (int64_t j = 0; j < GROUP; j++)
      copy_item(to + (i + j) * size, listed_item(from, list, i + j), size);
  }
  return i;
}

// The arguments are copies, which stores cannot alias, and whose constant members fold away.
INLINE void fetch_from(char *to, sluice_array from, item_list list, item_spread spread) {
  int64_t size = from.item_size, i = 0;
  if (spread == ITEMS_SCATTERED)
    i = fetch_scattered(to, &from, &list);
  else if (__builtin_constant_p(size) && is_contiguous(&from))
    i = fetch_nearby(to, &from, &list, spread == ITEMS_IN_ORDER);
  for (; i < list.count; i++) copy_item(to + i * size, listed_item(&from, &list, i), size);
}

INLINE void fetch_sized(char *to, sluice_array from, item_list list, item_spread spread,
                        int64_t size) {
  from.item_size = size;
  if (!is_contiguous(&from))
    fetch_from(to, from, list, spread);
  else if (list.size == 4)
    fetch_from(to, from, (item_list){list.numbers, 4, list.shift, list.count}, spread);
  else
    fetch_from(to, from, (item_list){list.numbers, 8, list.shift, list.count}, spread);
}

void fetch_items(char *to, const sluice_array *from, const item_list *list, item_spread spread) {
  switch (from->item_size) {
  case 1: fetch_sized(to, *from, *list, spread, 1); break;
  case 2: fetch_sized(to, *from, *list, spread, 2); break;
  case 4: fetch_sized(to, *from, *list, spread, 4); break;
  case 8: fetch_sized(to, *from, *list, spread, 8); break;
  default: fetch_sized(to, *from, *list, spread, from->item_size); break;
  }
}
