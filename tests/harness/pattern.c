#include "pattern.h"
#include <pthread.h>

void write_pattern(sluice_array array, pattern p) {
  operand *start = blank(array.type, p.step ? p.period : 1);
  for (int64_t i = 0; i < start->count; i++) set_value(start, i, p.first + i * p.step);
  expect_ok(sluice_copy(context, use(start), array));
  for (int64_t done = start->count; done < array.count; done *= 2) {
    sluice_array to = part(array, done, done);
    expect_ok(sluice_copy(context, part(array, 0, to.count), to));
  }
}

// A loop without an exit, in the items' own type, becomes vector code.
#define DEFINE_IS_RAMP(name, type)                                                                 \
  static bool name(const void *items, int64_t count, int64_t first, int64_t step) {                \
    type differences = 0, expected = (type)first;                                                  \
    for (int64_t i = 0; i < count; i++, expected += (type)step)                                    \
      differences |= ((const type *)items)[i] ^ expected;                                          \
    return differences == 0;                                                                       \
  }
DEFINE_IS_RAMP(is_ramp_1, uint8_t)
DEFINE_IS_RAMP(is_ramp_4, uint32_t)
DEFINE_IS_RAMP(is_ramp_8, uint64_t)

// Whether a piece on the host holds the pattern's items from `first` on.
static bool follows(sluice_array piece, int64_t first, pattern p) {
  int64_t size = piece.item_size, phase = first % p.period;
  __auto_type is_ramp = size == 1 ? is_ramp_1 : size == 4 ? is_ramp_4 : is_ramp_8;
  for (int64_t i = 0, count; i < piece.count; i += count, phase = 0) {
    count = min64(p.period - phase, piece.count - i);
    if (!is_ramp((char *)piece.data + i * size, count, p.first + phase * p.step, p.step))
      return false;
  }
  return true;
}

// One thread takes in a fraction of what the bus carries, so several take turns at the pieces.
enum { READERS = 8, PIECE_BYTES = 4 << 20 };

typedef struct {
  sluice_context *context; // kept, since a context on a GPU is slow to open
  pthread_t thread;
  sluice_array array;
  pattern pattern;
  int64_t at; // its first piece; in the end its first wrong one, or past the array
  uint64_t items[PIECE_BYTES / sizeof(uint64_t)];
} reader;

static void *read_pieces(void *argument) {
  reader *r = argument;
  int64_t length = PIECE_BYTES / r->array.item_size;
  for (; r->at < r->array.count; r->at += READERS * length) {
    sluice_array from = part(r->array, r->at, length);
    sluice_array piece = sluice_numbers(r->items, from.count, from.type, SLUICE_HOST);
    if (sluice_copy(r->context, from, piece) != SLUICE_OK || !follows(piece, r->at, r->pattern))
      break;
  }
  return NULL;
}

void expect_pattern(sluice_array array, pattern p) {
  static reader readers[READERS];
  int64_t length = PIECE_BYTES / array.item_size, wrong = array.count;
  for (int i = 0; i < READERS; i++) {
    reader *r = &readers[i];
    if (!r->context)
      expect_equal(sluice_open(&r->context, &(sluice_options){.threads = 1}), SLUICE_OK);
    r->array = array;
    r->pattern = p;
    r->at = i * length;
    expect_equal(pthread_create(&r->thread, NULL, read_pieces, r), 0);
  }
  for (int i = 0; i < READERS; i++) pthread_join(readers[i].thread, NULL);
  for (const reader *r = readers; r < readers + READERS; r++) {
    sluice_error error = sluice_last_error(r->context);
    expect(error.status == SLUICE_OK, "%s", error.message);
    wrong = min64(wrong, r->at);
  }
  expect(wrong == array.count, "an item is wrong among the %" PRId64 " from %" PRId64, length,
         wrong);
}
