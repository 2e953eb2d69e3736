#include "host/layout.h"

INLINE void copy_rows_of(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                         int64_t rows, int64_t row_bytes) {
#pragma GCC unroll 4
  for (int64_t row = 0; row < rows; row++)
    memcpy(to + row * to_pitch, from + row * from_pitch, (size_t)row_bytes);
}

// The constant cases are the fields of structs.
static void copy_rows(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                      int64_t rows, int64_t row_bytes) {
  switch (row_bytes) {
  case 1: copy_rows_of(to, to_pitch, from, from_pitch, rows, 1); break;
  case 2: copy_rows_of(to, to_pitch, from, from_pitch, rows, 2); break;
  case 4: copy_rows_of(to, to_pitch, from, from_pitch, rows, 4); break;
  case 8: copy_rows_of(to, to_pitch, from, from_pitch, rows, 8); break;
  default:
    for (int64_t row = 0; row < rows; row++)
      copy_bytes(to + row * to_pitch, from + row * from_pitch, row_bytes);
  }
}

// The rest of a range whose first `head` bytes end a row: whole rows, then a tail.
typedef struct {
  char *start;
  int64_t rows, row_bytes, tail;
} later_rows;

static later_rows rows_after(const sluice_array *array, stretch head, int64_t bytes) {
  int64_t row_bytes = array->width * array->item_size;
  int64_t rest = bytes - head.bytes;
  return (later_rows){head.start + (head.bytes - row_bytes + array->pitch), rest / row_bytes,
                      row_bytes, rest % row_bytes};
}

void gather_bytes(char *to, const sluice_array *from, int64_t offset, int64_t bytes) {
  stretch head = stretch_at(from, offset);
  memcpy(to, head.start, (size_t)min64(bytes, head.bytes));
  if (bytes <= head.bytes) return;
  later_rows rest = rows_after(from, head, bytes);
  copy_rows(to + head.bytes, rest.row_bytes, rest.start, from->pitch, rest.rows, rest.row_bytes);
  if (rest.tail)
    memcpy(to + bytes - rest.tail, rest.start + rest.rows * from->pitch, (size_t)rest.tail);
}

void scatter_bytes(const sluice_array *to, int64_t offset, const char *from, int64_t bytes) {
  stretch head = stretch_at(to, offset);
  memcpy(head.start, from, (size_t)min64(bytes, head.bytes));
  if (bytes <= head.bytes) return;
  later_rows rest = rows_after(to, head, bytes);
  copy_rows(rest.start, to->pitch, from + head.bytes, rest.row_bytes, rest.rows, rest.row_bytes);
  if (rest.tail)
    memcpy(rest.start + rest.rows * to->pitch, from + bytes - rest.tail, (size_t)rest.tail);
}
