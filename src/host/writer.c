#include "host/writer.h"

static int64_t bytes_into_line(const char *address) {
  return (int64_t)((uintptr_t)address % LINE_BYTES);
}

static void stream_bytes(char *to, const char *from, int64_t bytes, stretch *ahead) {
  int64_t done = min64(bytes, -bytes_into_line(to) & (LINE_BYTES - 1));
  copy_bytes(to, from, done);
  stretch wanted = *ahead;
  for (; done + LINE_BYTES <= bytes; done += LINE_BYTES) {
    if (wanted.bytes >= LINE_BYTES) {
      __builtin_prefetch(wanted.start, 0, 2);
      wanted = (stretch){wanted.start + LINE_BYTES, wanted.bytes - LINE_BYTES};
    }
    UNROLLED
    for (int at = 0; at < LINE_BYTES; at += VECTOR_BYTES)
      stream_vector(to + done + at, load_vector(from + done + at));
  }
  *ahead = wanted;
  copy_bytes(to + done, from + done, bytes - done);
}

// Moves the buffer's first bytes to the array.
static void drain(writer *out, int64_t bytes) {
  bytes = min64(bytes, out->end - out->offset);
  if (out->streaming) {
    for (int64_t done = 0; done < bytes;) {
      stretch row = stretch_at(out->array, out->offset + done);
      int64_t piece = min64(row.bytes, bytes - done);
      stream_bytes(row.start, out->buffer + done, piece, &out->ahead);
      done += piece;
    }
  } else if (bytes) {
    scatter_bytes(out->array, out->offset, out->buffer, bytes);
  }
  out->offset += bytes;
}

void flush_writer(writer *out) {
  // The start of a line waits for the rest of it.
  int64_t held = 0;
  if (out->streaming && room_of(out) > 0)
    held = bytes_into_line(stretch_at(out->array, out->offset + out->filled).start);
  drain(out, out->filled - held);
  if (held) memcpy(out->buffer, cursor_of(out) - held, LINE_BYTES);
  out->filled = held;
}

void close_writer(writer *out) {
  drain(out, out->filled);
  if (out->streaming) finish_streaming();
}

void write_items(writer *out, const sluice_array *from, int64_t first, int64_t count) {
  int64_t end = (first + count) * from->item_size;
  for (int64_t offset = first * from->item_size; offset < end; offset += BLOCK_BYTES) {
    int64_t bytes = min64(BLOCK_BYTES, end - offset);
    gather_bytes(cursor_of(out), from, offset, bytes);
    advance_by(out, bytes);
  }
}
