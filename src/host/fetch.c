#include "host/fetch.h"

INLINE const char *listed_item(const sluice_array *from, const item_list *list, int64_t i) {
  int64_t number = (int64_t)load_bits(list->numbers + i * list->size, list->size) + list->shift;
  // One field of an array of structs needs no division.
  if (from->width == 1) return (const char *)from->data + number * from->pitch;
  return item_address(from, number);
}

INLINE void prefetch_item(const char *item, int64_t size) {
  prefetch_line(item);
  if (size > 8) prefetch_line(item + size - 1);
}

// The arguments are copies, which stores cannot alias, and whose constant members fold away.
INLINE void fetch_from(char *to, sluice_array from, item_list list, bool far) {
  int64_t size = from.item_size, i = 0;
  if (far) {
    for (int64_t ahead = 0; ahead < min64(SCATTERED_AHEAD, list.count); ahead++)
      prefetch_item(listed_item(&from, &list, ahead), size);
#pragma GCC unroll 4
    for (; i < list.count - SCATTERED_AHEAD; i++) {
      prefetch_item(listed_item(&from, &list, i + SCATTERED_AHEAD), size);
      copy_bytes(to + i * size, listed_item(&from, &list, i), size);
    }
  }
#pragma GCC unroll 4
  for (; i < list.count; i++) copy_bytes(to + i * size, listed_item(&from, &list, i), size);
}

INLINE void fetch_sized(char *to, sluice_array from, item_list list, bool far, int64_t size) {
  from.item_size = size;
  if (!is_contiguous(&from))
    fetch_from(to, from, list, far);
  else if (list.size == 4)
    fetch_from(to, from, (item_list){list.numbers, 4, list.shift, list.count}, far);
  else
    fetch_from(to, from, (item_list){list.numbers, 8, list.shift, list.count}, far);
}

void fetch_items(char *to, const sluice_array *from, const item_list *list, bool far) {
  switch (from->item_size) {
  case 1: fetch_sized(to, *from, *list, far, 1); break;
  case 2: fetch_sized(to, *from, *list, far, 2); break;
  case 4: fetch_sized(to, *from, *list, far, 4); break;
  case 8: fetch_sized(to, *from, *list, far, 8); break;
  default: fetch_sized(to, *from, *list, far, from->item_size); break;
  }
}
