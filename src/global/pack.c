// Packing a shuffle's rows with the back end's gathers.
#include "global/shuffle.h"

// Each run reads all through a column. So a host that has many takes them a piece each in turn,
// which come from about the same stretch of it, while that is in cache.
static int64_t rounds_for(const shuffle *s, const int64_t *starts, int64_t runs) {
  enum { STRETCH_BYTES = 512 << 10, LEAST_PIECE = 128, LEAST_THREADED_PIECE = 4096 };
  if (s->place == SLUICE_DEVICE) return 1;
  int64_t threads = size_teams(s->c.context->threads), filled = 0;
  for (int64_t i = 0; i < runs; i++) filled += starts[i] < starts[i + 1];
  int64_t bytes = s->co->items * widest_of(&s->c, ALL_COLUMNS >> (64 - s->columns));
  int64_t least = threads > 1 ? threads * LEAST_THREADED_PIECE : LEAST_PIECE;
  return filled < 2 ? 1 : min64(bytes / (threads * STRETCH_BYTES), starts[runs] / filled / least);
}

// Takes the rows that the order lists from `first` up to `end`. Their places in the outbox leave
// out those that stay.
static void pack_piece(backend *b, const shuffle *s, int c, sluice_array outbox, int64_t first,
                       int64_t end, bool keeps, result *r) {
  const int64_t *own = s->cuts + s->co->group.rank;
  int64_t bounds[] = {0, own[0], own[1], s->order.count}, places[] = {0, s->before, own[0]};
  for (int part = 0; part < COUNT_OF(places); part++) {
    int64_t from = max64(first, bounds[part]), count = min64(end, bounds[part + 1]) - from;
    if (count <= 0 || (part == 1 && !keeps)) continue;
    gather_job job = {
        input_of(s, c), slice(s->order, from, count),
        .out = slice(part == 1 ? s->to[c] : outbox, places[part] + from - bounds[part], count)};
    b->ops->gather(b, &job, r);
  }
}

void pack_rows(backend *b, const shuffle *s, const int64_t *starts, int64_t runs, bool keeps,
               result *r) {
  int64_t rounds = rounds_for(s, starts, runs);
  arena box = s->outbox;
  for (int c = 0; c < s->columns; c++) {
    sluice_array outbox = take_array(&box, input_of(s, c), s->leaving);
    if (rounds <= 1) pack_piece(b, s, c, outbox, 0, starts[runs], keeps, r);
    for (int64_t round = 0; rounds > 1 && round < rounds; round++)
      for (const int64_t *run = starts; run < starts + runs; run++) {
        int64_t piece = ceil_div(run[1] - run[0], rounds), first = run[0] + round * piece;
        pack_piece(b, s, c, outbox, first, min64(first + piece, run[1]), keeps, r);
      }
  }
}
