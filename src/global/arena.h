// Memory that is handed out in order. A copy of an arena hands out the same again.
#pragma once

#include "calls/columns.h"

typedef struct {
  uintptr_t next;
  sluice_place place;
} arena;

// Takes all that something needs: once to measure it, and once more from the memory.
typedef void layout(void *work, arena *);

static inline void *take_bytes(arena *from, int64_t bytes) {
  void *taken = (void *)from->next;
  from->next += (uintptr_t)spare_bytes(bytes, 1);
  return taken;
}

#define TAKE(from, type, count) ((type *)take_bytes(from, (count) * (int64_t)sizeof(type)))

// Contiguous items like the model's.
static inline sluice_array take_array(arena *from, sluice_array model, int64_t count) {
  return (sluice_array){take_bytes(from, count * model.item_size), count, model.item_size,
                        .type = model.type, .place = from->place};
}

// Some items of an array. If that has rows, `first` begins one.
static inline sluice_array slice(sluice_array array, int64_t first, int64_t count) {
  array.data = item_address(&array, first), array.count = count;
  return array;
}

// Counts that change a little from call to call then seldom make scratch grow.
static inline int64_t with_headroom(int64_t bytes) {
  return round_up(bytes + 1, INT64_C(1) << max64(bit_length((uint64_t)bytes) - 4, 0));
}
