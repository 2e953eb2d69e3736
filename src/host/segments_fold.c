// Folds segments that are in cache together. Short ones go a lane each, so that their lengths cause
// no branches; longer ones go one at a time, across all lanes.
#include "host/convert.h"
#include "host/segments.h"

enum { PIECE_BYTES = 16, MOST_LANES = VECTOR_BYTES / 4 };

folder make_folder(const segments_job *job) {
  int size = (int)job->in.item_size;
  folder how = {job, FIND_BEST, size == 8 ? 8 : 4, job->ranking};
  if (job->result == SEGMENT_SUM) how.kind = is_float(job->in.type) ? ADD_FLOATS : ADD_INTEGERS;
  if (how.kind == ADD_FLOATS) how.lane_size = (int)job->out.item_size;
  if (size < 4) {
    key_map map = job->ranking.map;
    how.ranking.map =
        (key_map){(uint64_t)sign_extend(map.flip, size), (uint64_t)sign_extend(map.step, size),
                  (uint64_t)sign_extend(map.invert, size), top_bit(4)};
    how.ranking.ceiling = all_bits(4);
  }
  return how;
}

// ---- Reading ----

typedef struct {
  alignas(LINE_BYTES) char lanes[(SEGMENT_CHUNK + SEGMENT_LANES) * 8];
  block unwidened;
} window;

// Returns items in lanes of `size` bytes, after which `slack` more lanes may be read.
static const char *read_window(const sluice_array *in, int64_t first, int64_t count, int64_t slack,
                               int size, window *spare) {
  int64_t item_size = in->item_size;
  if (item_size == size && count) {
    stretch row = stretch_at(in, first * size);
    if (count + slack <= in->count - first && (count + slack) * size <= row.bytes) return row.start;
    gather_bytes(spare->lanes, in, first * size, count * size);
  } else {
    for (int64_t done = 0, length; done < count; done += length) {
      length = min64(BLOCK_BYTES / size, count - done);
      const char *items = read_block(in, first + done, length, item_size, 1, &spare->unwidened);
      for (int64_t at = 0; at < length * item_size; at += LINE_BYTES) prefetch_beyond(items + at);
      widen_numbers(spare->lanes + done * size, size, items, in->type, length);
    }
  }
  memset(spare->lanes + count * size, 0, SEGMENT_LANES * 8);
  return spare->lanes;
}

// Column c gets item c of the piece at each lane's start.
INLINE void load_columns(vec *columns, const char *items, const uint32_t *starts, int size) {
  int per_piece = PIECE_BYTES / size;
  vec rows[PIECE_BYTES / 4];
  UNROLLED
  for (int i = 0; i < per_piece; i++) rows[i] = load_pieces(items, starts + i, per_piece);
  UNROLLED
  for (int c = 0; c < per_piece; c++)
    columns[c] = size == 8 ? interleave(rows[0], rows[1], c, 8)
                           : interleave(interleave(rows[0], rows[1], c / 2, 4),
                                        interleave(rows[2], rows[3], c / 2, 4), c % 2, 8);
}

// ---- Folding ----

// In each lane: a float sum; or an integer sum that wraps, and the sum of the items' upper halves,
// which tells how often; or the best rank, and where in its segment it first came.
typedef struct {
  vec value, extra;
} fold;

typedef struct {
  vector_map map;
  vec ceiling;
  vec sign; // of an upper half, if the items are signed
} fold_constants;

INLINE fold_constants constants_of(const folder *how, int size) {
  bool is_signed = is_signed_integer(how->job->in.type);
  return (fold_constants){splat_map(how->ranking.map, size), splat_key(how->ranking.ceiling, size),
                          splat(is_signed ? UINT64_MAX : all_bits(size / 2), size)};
}

INLINE fold empty_fold(fold_kind kind, int size) {
  return (fold){.value = kind == FIND_BEST ? splat_key(0, size) : (vec){0}};
}

// Takes in the items of the `live` lanes, which are at `places` in their segments.
INLINE fold fold_in(fold so_far, vec items, vec live, vec places, const fold_constants *with,
                    fold_kind kind, int size) {
  if (kind == FIND_BEST) {
    vec ranks = capped(keys_of(&with->map, items, size), with->ceiling, size);
    vec better = greater(ranks, so_far.value, size) & live;
    return (fold){blend(better, ranks, so_far.value), blend(better, places, so_far.extra)};
  }
  items &= live;
  if (kind == ADD_FLOATS) return (fold){.value = add_floats(so_far.value, items, size)};
  vec upper = size == 4 ? (vec)((vec_i32)items >> 16) : (vec)((vec_i64)items >> 32);
  return (fold){add(so_far.value, items, size), add(so_far.extra, upper & with->sign, size)};
}

// Lane i folds the lengths[i] items from byte starts[i] on.
INLINE fold fold_side_by_side(const char *items, const uint32_t *starts, vec lengths,
                              const fold_constants *with, fold_kind kind, int size) {
  fold all = empty_fold(kind, size);
  vec places = {0};
  const char *ahead = items + starts[0];
  for (; greater_bits(lengths, places, size); items += PIECE_BYTES) {
    vec columns[PIECE_BYTES / 4];
    load_columns(columns, items, starts, size);
    UNROLLED
    for (int c = 0; c < PIECE_BYTES / size; c++, ahead += VECTOR_BYTES) {
      if (c * VECTOR_BYTES % LINE_BYTES == 0) prefetch_beyond(ahead);
      all = fold_in(all, columns[c], greater(lengths, places, size), places, with, kind, size);
      places = add(places, splat(1, size), size);
    }
  }
  return all;
}

INLINE fold merge(fold a, fold b, fold_kind kind, int size) {
  if (kind == ADD_FLOATS) return (fold){.value = add_floats(a.value, b.value, size)};
  if (kind == ADD_INTEGERS) return (fold){add(a.value, b.value, size), add(a.extra, b.extra, size)};
  vec b_wins = greater(b.value, a.value, size) |
               (~greater(a.value, b.value, size) & greater(a.extra, b.extra, size));
  return (fold){blend(b_wins, b.value, a.value), blend(b_wins, b.extra, a.extra)};
}

// Folds up to SEGMENT_CHUNK items into the first lane, in the order that float sums need.
INLINE fold fold_across(const char *items, int64_t count, const fold_constants *with,
                        fold_kind kind, int size) {
  int64_t lanes = lanes_of(size);
  int64_t vectors = kind == ADD_FLOATS ? SEGMENT_LANES / lanes : 2;
  fold parts[SEGMENT_LANES * 8 / VECTOR_BYTES];
  UNROLLED
  for (int64_t v = 0; v < vectors; v++) parts[v] = empty_fold(kind, size);
  vec places = lane_numbers(size);
  int64_t i = 0;
  for (; i + vectors * lanes <= count; i += vectors * lanes) {
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
      const char *at = items + (i + v * lanes) * size;
      if (v * VECTOR_BYTES % LINE_BYTES == 0) prefetch_beyond(at);
      parts[v] = fold_in(parts[v], load_vector(at), ~(vec){0}, places, with, kind, size);
      places = add(places, splat((uint64_t)lanes, size), size);
    }
  }
  if (i < count) {
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
      int64_t first = min64(i + v * lanes, count);
      if (v * VECTOR_BYTES % LINE_BYTES == 0) prefetch_beyond(items + first * size);
      vec last = load_first_words(items + first * size, (int32_t)((count - first) * size / 4));
      vec live =
          kind == FIND_BEST ? greater(splat((uint64_t)count, size), places, size) : ~(vec){0};
      parts[v] = fold_in(parts[v], last, live, places, with, kind, size);
      places = add(places, splat((uint64_t)lanes, size), size);
    }
  }
  UNROLLED
  for (int level = 1; level <= __builtin_ctzll((uint64_t)vectors); level++) {
    UNROLLED
    for (int64_t v = 0; v < vectors >> level; v++)
      parts[v] = merge(parts[v], parts[v + (vectors >> level)], kind, size);
  }
  fold all = parts[0];
  UNROLLED
  for (int level = 1; level <= __builtin_ctzll((uint64_t)lanes); level++) {
    vec_u32 partners = (vec_u32)lane_numbers(4) ^ (uint32_t)(MOST_LANES >> level);
    all = merge(all, (fold){permute_words(all.value, partners), permute_words(all.extra, partners)},
                kind, size);
  }
  return all;
}

// ---- Results ----

// The meaning of a fold's lane, for items from index `first` on.
INLINE partial partial_of(uint64_t value, uint64_t extra, int64_t first, fold_kind kind, int size) {
  if (kind == ADD_FLOATS) return (partial){.value = value};
  if (kind == FIND_BEST) return (partial){value ^ top_bit(size), first + (int64_t)extra};
  int64_t uppers = size == 4 ? (int32_t)extra : (int64_t)extra;
  uint64_t shifted = (uint64_t)uppers << 4 * size;
  uint64_t lowers = (value - shifted) & all_bits(size);
  if (size == 4) return (partial){shifted + lowers, (int64_t)(shifted + lowers) >> 63};
  return (partial){value, (uppers + (int64_t)(lowers >> 32)) >> 32};
}

// The integers that an output holds are those that `lift` brings to between 0 and `span`.
typedef struct {
  uint64_t lift, span;
} integer_range;

INLINE integer_range range_of(const sluice_array *out) {
  return (integer_range){is_signed_integer(out->type) ? top_bit(out->item_size) : 0,
                         all_bits(out->item_size)};
}

// Zero if the sum is in the range.
INLINE uint64_t excess(partial sum, integer_range range) {
  uint64_t lifted = sum.value + range.lift;
  return ((uint64_t)sum.extra + (lifted < range.lift)) | (lifted & ~range.span);
}

typedef struct {
  alignas(LINE_BYTES) char values[(BATCH_SEGMENTS + MOST_LANES) * 8];
  alignas(LINE_BYTES) char extras[(BATCH_SEGMENTS + MOST_LANES) * 8];
} batch_folds;

INLINE partial partial_at(const batch_folds *folds, const int64_t *bounds, int64_t i,
                          fold_kind kind, int size) {
  return partial_of(load_bits(folds->values + i * size, size),
                    load_bits(folds->extras + i * size, size), bounds[i], kind, size);
}

// Plain loops, which compilers vectorize well.
INLINE int64_t finish_batch(const folder *how, const batch_folds *folds, const char *items,
                            const int64_t *bounds, int64_t count, uint64_t *restrict results,
                            fold_kind kind, int size) {
  const segments_job *job = how->job;
  uint64_t empty = job->empty, floor = how->ranking.floor, excesses = 0;
  integer_range range = range_of(&job->out);
  if (kind == FIND_BEST && job->result == SEGMENT_BEST_ITEM) {
    for (int64_t i = 0; i < count; i++)
      results[i] = load_bits(
          items + (partial_at(folds, bounds, i, kind, size).extra - bounds[0]) * size, size);
  } else {
    int64_t base = job->out.base;
    for (int64_t i = 0; i < count; i++) {
      partial own = partial_at(folds, bounds, i, kind, size);
      if (kind == ADD_INTEGERS) excesses |= excess(own, range);
      results[i] = kind == FIND_BEST    ? (uint64_t)(own.extra + base)
                   : kind == ADD_FLOATS ? canonical_float(own.value, size)
                                        : own.value;
    }
  }
  for (int64_t i = 0; i < count; i++) {
    bool unranked = kind == FIND_BEST && partial_at(folds, bounds, i, kind, size).value < floor;
    results[i] = ((bounds[i] == bounds[i + 1]) | unranked) ? empty : results[i];
  }
  for (int64_t i = 0; excesses && i < count; i++)
    if (excess(partial_at(folds, bounds, i, kind, size), range)) return i;
  return count;
}

// ---- Batches and pieces ----

INLINE int64_t fold_segments_of(const folder *how, const int64_t *bounds, int64_t count,
                                uint64_t *results, fold_kind kind, int size) {
  window spare;
  int64_t first = bounds[0], span = bounds[count] - first;
  int64_t slack = count == 1 && span > SEGMENT_LANES ? 0 : SEGMENT_LANES;
  const char *items = read_window(&how->job->in, first, span, slack, size, &spare);

  uint32_t starts[BATCH_SEGMENTS + MOST_LANES]; // in bytes
  batch_folds folds;
  char *lengths = folds.extras; // until each group is folded
  for (int64_t i = 0; i < count; i++) {
    starts[i] = (uint32_t)((bounds[i] - first) * size);
    store_bits(lengths + i * size, size, (uint64_t)(bounds[i + 1] - bounds[i]));
  }
  store_vector(starts + count, (vec){0});
  store_vector(lengths + count * size, (vec){0});

  fold_constants with = constants_of(how, size);
  vec most = splat(SEGMENT_LANES, size);
  for (int64_t group = 0; group < count; group += lanes_of(size)) {
    vec own = load_vector(lengths + group * size);
    fold all = fold_side_by_side(items, starts + group, own & ~greater(own, most, size), &with,
                                 kind, size);
    store_vector(folds.values + group * size, all.value);
    store_vector(folds.extras + group * size, all.extra);
    for (uint64_t longer = greater_bits(own, most, size); longer; longer &= longer - 1) {
      int64_t i = group + __builtin_ctzll(longer);
      fold one = fold_across(items + starts[i], bounds[i + 1] - bounds[i], &with, kind, size);
      store_bits(folds.values + i * size, size, lane_at(one.value, 0, size));
      store_bits(folds.extras + i * size, size, lane_at(one.extra, 0, size));
    }
  }
  return finish_batch(how, &folds, items, bounds, count, results, kind, size);
}

#define FOR_KIND_AND_SIZE(how, function, ...)                                                      \
  ((how)->kind == ADD_FLOATS     ? FOR_SIZE(how, function, __VA_ARGS__, ADD_FLOATS)                \
   : (how)->kind == ADD_INTEGERS ? FOR_SIZE(how, function, __VA_ARGS__, ADD_INTEGERS)              \
                                 : FOR_SIZE(how, function, __VA_ARGS__, FIND_BEST))
#define FOR_SIZE(how, function, ...)                                                               \
  ((how)->lane_size == 4 ? function(how, __VA_ARGS__, 4) : function(how, __VA_ARGS__, 8))

int64_t fold_segments(const folder *how, const int64_t *bounds, int64_t count, uint64_t *results) {
  return FOR_KIND_AND_SIZE(how, fold_segments_of, bounds, count, results);
}

INLINE partial fold_piece_of(const folder *how, const char *items, int64_t first, int64_t count,
                             fold_kind kind, int size) {
  fold_constants with = constants_of(how, size);
  fold all = fold_across(items, count, &with, kind, size);
  return partial_of(lane_at(all.value, 0, size), lane_at(all.extra, 0, size), first, kind, size);
}

static partial fold_piece_from(const folder *how, const sluice_array *in, int64_t first,
                               int64_t count) {
  window spare;
  const char *items = read_window(in, first, count, 0, how->lane_size, &spare);
  return FOR_KIND_AND_SIZE(how, fold_piece_of, items, first, count);
}

partial fold_piece(const folder *how, int64_t first, int64_t count) {
  return fold_piece_from(how, &how->job->in, first, count);
}

// The pieces' sums are added as a segment of their own.
static uint64_t join_floats(const folder *how, partial *pieces, int64_t count) {
  int size = how->lane_size;
  sluice_array sums = {pieces, count, size, .width = 1, .pitch = sizeof *pieces};
  for (; count > SEGMENT_LANES; count = ceil_div(count, SEGMENT_CHUNK))
    for (int64_t i = 0; i < count; i += SEGMENT_CHUNK)
      pieces[i / SEGMENT_CHUNK] = fold_piece_from(how, &sums, i, min64(SEGMENT_CHUNK, count - i));
  vec sum = {0};
  for (int64_t i = 0; i < count; i++) sum = add_floats(sum, splat(pieces[i].value, size), size);
  return canonical_float(lane_at(sum, 0, size), size);
}

bool join_pieces(const folder *how, partial *pieces, int64_t count, uint64_t *result) {
  const segments_job *job = how->job;
  partial all = pieces[0];
  if (how->kind == ADD_FLOATS) {
    *result = join_floats(how, pieces, count);
    return true;
  }
  if (how->kind == ADD_INTEGERS) {
    for (int64_t i = 1; i < count; i++)
      all.extra += pieces[i].extra + __builtin_add_overflow(all.value, pieces[i].value, &all.value);
    *result = all.value;
    return !excess(all, range_of(&job->out));
  }
  for (int64_t i = 1; i < count; i++)
    if (pieces[i].value > all.value) all = pieces[i];
  *result = all.value < how->ranking.floor ? job->empty
            : job->result == SEGMENT_BEST_INDEX
                ? (uint64_t)(all.extra + job->out.base)
                : load_bits(item_address(&job->in, all.extra), job->in.item_size);
  return true;
}
