// Reads items from scattered places, many at once.
#pragma once

#include "host/layout.h"
#include "host/vector.h"

#define fetch_items PER_SET(fetch_items)

// Item i is number `shift` + numbers[i] of its array. The numbers are unsigned, of 4 or 8 bytes.
typedef struct {
  const char *numbers;
  int64_t size, shift, count;
} item_list;

// Puts the listed items side by side. `far` says that they are unlikely to be in a near cache.
void fetch_items(char *to, const sluice_array *from, const item_list *list, bool far);
