// Moving records whose sources are scattered.
#pragma once

#include "device/kernel.h"

typedef struct {
  int64_t words; // in a record
  int word_size;
} record_shape;

// Each lane names one record's two addresses, or a null `to`. The warp copies them together, with
// neighbouring lanes on neighbouring words.
INLINE void move_records(char *to, const char *from, record_shape shape) {
  bool small = shape.words <= WARP;
  int words = small ? (int)shape.words : WARP + 1;
  int record = this_lane() / words, record_step = WARP / words, word_step = WARP % words;
  int64_t word = this_lane() % words;
  for (int64_t round = 0; round < shape.words; round++) {
    char *target = (char *)shuffle((uintptr_t)to, record, 8);
    const char *source = (const char *)shuffle((uintptr_t)from, record, 8);
    int64_t at = word * shape.word_size;
    if (target)
      store_bits(in_global(target + at), shape.word_size,
                 load_bits(in_global(source + at), shape.word_size));
    record += record_step, word += word_step;
    if (word >= shape.words) record++, word -= shape.words;
  }
}
