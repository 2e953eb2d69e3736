// Writes consecutive items to any array.
//
// Kernels store whole vectors at the cursor, in a buffer that stays in cache, and then say how many
// bytes they meant. The writer drops what passes its end, skips padding, and streams large outputs
// to memory in whole lines, which saves reading those lines first.
#pragma once

#include "host/layout.h"
#include "host/vector.h"

#define flush_writer PER_SET(flush_writer)
#define close_writer PER_SET(close_writer)
#define write_items PER_SET(write_items)

enum {
  FLUSH_BYTES = BLOCK_BYTES / 4,
  // What may be stored from the cursor on: a block, with an item before it or a vector after it.
  CURSOR_ROOM = BLOCK_BYTES + LINE_BYTES,
};

typedef struct {
  alignas(
      LINE_BYTES) char buffer[FLUSH_BYTES + CURSOR_ROOM + LINE_BYTES]; // flushes copy whole lines
  int64_t filled;
  const sluice_array *array;
  int64_t offset, end; // in the array, of the buffer's first byte and of the limit
  bool streaming;
  stretch ahead; // input to prefetch
} writer;

// Whether an output of about `count` items should bypass the cache.
INLINE bool should_stream(const sluice_array *array, int64_t count) {
  return min64(count, array->count) * array->item_size >= STREAMING_BYTES &&
         (is_contiguous(array) || array->width * array->item_size >= STREAMING_ROW_BYTES);
}

// Writes at most `count` items from `first` on, and none past the array's room.
INLINE void open_writer(writer *out, const sluice_array *array, int64_t first, int64_t count,
                        bool streaming) {
  out->filled = 0;
  out->array = array;
  out->offset = min64(first, array->count) * array->item_size;
  out->end = min64(first + count, array->count) * array->item_size;
  out->streaming = streaming;
  out->ahead = (stretch){0};
}

// Has the writer prefetch a line of these items for each line that it streams, so that memory is
// read and written at once.
INLINE void read_ahead(writer *out, const sluice_array *in, int64_t first, int64_t count) {
  if (!count) return;
  char *start = item_address(in, first);
  out->ahead = (stretch){start, item_address(in, first + count - 1) - start};
}

void flush_writer(writer *out);
void close_writer(writer *out);

INLINE char *cursor_of(writer *out) { return out->buffer + out->filled; }

// How many more bytes would reach the array.
INLINE int64_t room_of(const writer *out) { return out->end - out->offset - out->filled; }

INLINE void advance_to(writer *out, const char *cursor) {
  out->filled = cursor - out->buffer;
  if (out->filled >= FLUSH_BYTES) flush_writer(out);
}

INLINE void advance_by(writer *out, int64_t bytes) { advance_to(out, cursor_of(out) + bytes); }

// Appends items of an array. In place, they must not lie before the writer's position.
void write_items(writer *out, const sluice_array *from, int64_t first, int64_t count);

// Appends one record of any size.
INLINE void write_record(writer *out, const char *record, int64_t size) {
  for (; size > BLOCK_BYTES; record += BLOCK_BYTES, size -= BLOCK_BYTES) {
    memcpy(cursor_of(out), record, BLOCK_BYTES);
    advance_by(out, BLOCK_BYTES);
  }
  copy_bytes(cursor_of(out), record, size);
  advance_by(out, size);
}
