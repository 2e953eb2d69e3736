#include "host/blocks/sift.h"
#include "host/blocks/leaf.h"
#include "host/blocks/pack.h"

sifter make_sifter(const sluice_array *in, key_ranking ranking, bool highest_first, int base) {
  int size = (int)max64(in->item_size, position_size(in->count));
  uint64_t all = all_bits(in->item_size);
  bool nans_win = is_float(in->type) && !ranking.floor;
  sifter s = {
      .items = {as_integers(*in), ranking, all, .payloads.base = base, .word_size = size, 2 * size},
      .invert = highest_first ? all : 0,
      .last = highest_first ? all - ranking.floor : ranking.ceiling - nans_win};
  s.ranked = (entry_source){.keys = as_integers((sluice_array){.item_size = size}),
                            .order.ceiling = UINT64_MAX,
                            .key_mask = all_bits(size),
                            .payloads.base = base,
                            .word_size = size,
                            2 * size};
  return s;
}

// ---- A block of entries ----

typedef struct {
  block ranks;
  uint64_t kept[BLOCK_BYTES / 4 / WORD_ITEMS];
} block_marks;

INLINE int64_t count_marked(const word_marks *marks, uint64_t valid, int size) {
  return __builtin_popcountll(marked_bits(marks, size) & valid);
}

// Ranks a block that is padded to whole words of the mask, and marks those that are kept.
INLINE sifted mark_block(block_marks *restrict to, const sifter *s, const entry_list *part,
                         const char *words, sieve range, bool counts, int size) {
  const entry_source *source = part->source;
  vector_map map = splat_map(source->order.map, size);
  vec top = splat(top_bit(size), size), mask = splat(source->key_mask, size) | top;
  vec narrow = source->key_mask < all_bits(size) ? top : (vec){0};
  vec ceiling = splat_key(source->order.ceiling, size);
  vec invert = splat(part->buffer ? 0 : s->invert, size), last = splat_key(s->last, size);
  vec low = splat_key(range.low, size), high = splat_key(range.high, size);
  sifted tally = {0};
  for (int64_t i = 0, count = part->count; i < count; i += WORD_ITEMS) {
    word_marks below = {0}, above = {0}, left_out = {0};
    UNROLLED
    for (int64_t lane = 0; lane < WORD_ITEMS; lane += lanes_of(size)) {
      const char *at = words + (i + lane) * size;
      if (lane * size % LINE_BYTES == 0) prefetch_beyond(at);
      vec keys = (keys_of(&map, load_vector(at), size) & mask) | narrow;
      vec ranks = (size == 4 ? lesser_words(keys, ceiling) : capped(keys, ceiling, size)) ^ invert;
      store_vector(to->ranks.bytes + (i + lane) * size, ranks);
      mark_greater(&above, lane, ranks, high, size);
      if (!counts) continue;
      mark_greater(&below, lane, low, ranks, size);
      mark_greater(&left_out, lane, ranks, last, size);
    }
    uint64_t valid = UINT64_MAX >> max64(0, i + WORD_ITEMS - count);
    uint64_t kept = valid & ~marked_bits(&above, size);
    if (counts) {
      kept &= ~marked_bits(&below, size);
      tally.below += count_marked(&below, valid, size);
      tally.left_out += count_marked(&left_out, valid, size);
    }
    to->kept[i / WORD_ITEMS] = kept;
    tally.within += __builtin_popcountll(kept);
  }
  return tally;
}

INLINE void make_entry(char *entry, const block_marks *marks, int64_t i, int64_t first, int size) {
  store_bits(entry, size, load_bits(marks->ranks.bytes + i * size, size) ^ top_bit(size));
  store_bits(entry + size, size, (uint64_t)(first + i));
}

INLINE void move_marked(char *restrict to, const block_marks *marks, const entry_list *part,
                        int64_t kept, int size) {
  int64_t first = first_item(part) + part->source->payloads.base;
  if (kept == part->count && !part->buffer) {
    for (int64_t i = 0; i < kept; i++) make_entry(to + 2 * i * size, marks, i, first, size);
    return;
  }
  uint32_t listed[(BLOCK_BYTES + VECTOR_BYTES) / 4];
  writer out;
  open_writer(&out, &(sluice_array){listed, kept, .item_size = 4}, 0, kept, WRITE_FREELY);
  pack_indices(&out, marks->kept, 0, part->count);
  if (!part->buffer) {
    for (int64_t i = 0; i < kept; i++) make_entry(to + 2 * i * size, marks, listed[i], first, size);
    return;
  }
  const char *entries = entries_of(part);
  for (int64_t i = 0; i < kept; i++)
    memcpy(to + 2 * i * size, entries + 2 * (int64_t)listed[i] * size, 2 * (size_t)size);
}

INLINE const char *read_padded(const entry_list *part, block_pair *spare, int size) {
  if (!part->buffer)
    return read_widened(&part->source->keys, first_item(part), part->count, size, WORD_ITEMS,
                        spare);
  memset(spare->widened.bytes + (round_up(part->count, WORD_ITEMS) - WORD_ITEMS) * size, 0,
         WORD_ITEMS * (size_t)size);
  return read_key_bits(part, spare);
}

static sifted add_tallies(sifted a, sifted b) {
  return (sifted){a.below + b.below, a.within + b.within, a.left_out + b.left_out};
}

INLINE sifted sift_words(char *to, const sifter *s, const entry_list *list, sieve range, int size) {
  sifted all = {0};
  uint64_t cut = range.high;
  for (int64_t done = 0, length; done < list->count; done += length) {
    if (range.enough && all.within >= range.enough) {
      if (cut == 0) break;
      range.high = cut - 1;
    }
    length = min64(BLOCK_BYTES / size, list->count - done);
    if (!list->buffer)
      length = block_length(&list->source->keys, first_item(list) + done, length, WORD_ITEMS);
    entry_list part = part_of(*list, done, length);
    block_pair spare;
    block_marks marks;
    const char *words = read_padded(&part, &spare, size);
    sifted tally = range.enough ? mark_block(&marks, s, &part, words, range, false, size)
                                : mark_block(&marks, s, &part, words, range, true, size);
    if (tally.within) move_marked(to + 2 * all.within * size, &marks, &part, tally.within, size);
    all = add_tallies(all, tally);
  }
  return all;
}

static sifted sift_alone(char *to, const sifter *s, const entry_list *list, sieve range) {
  return s->items.word_size == 4 ? sift_words(to, s, list, range, 4)
                                 : sift_words(to, s, list, range, 8);
}

entry_list rank_all(const sifter *s, int64_t count, const workspace *space) {
  entry_list items = items_to_sift(s, count);
  sieve all = {.high = s->ranked.key_mask, .enough = INT64_MAX};
  sift_alone(space->buffers[0], s, &items, all);
  return (entry_list){&s->ranked, space->buffers[0], .count = count, .highest = all.high};
}

// ---- A list, in a share for each thread ----

typedef struct {
  const sifter *sifter;
  const entry_list *list;
  sieve range;
  const workspace *space;
} sift_work;

// A share's, at the start of a thread's local memory.
typedef struct {
  sifted tally;
  int64_t kept_before;
} share_notes;

static share_notes *notes_of(const workspace *space, int64_t share) {
  return (share_notes *)local_memory_of(space, share);
}

static split shares_of(const entry_list *list, const workspace *space) {
  int64_t threads = min64(space->threads, 1 + list->count / SIFTED_SHARE_ENTRIES);
  return split_work(list->count, round_up(ceil_div(list->count, threads), WORD_ITEMS),
                    (int)threads);
}

static char *set_aside(const sift_work *work, chunk share) {
  return work->space->buffers[1] + share.first * work->list->source->entry_size;
}

static void sift_share(void *context, chunk share) {
  const sift_work *work = context;
  entry_list own = part_of(*work->list, share.first, share.count);
  notes_of(work->space, share.index)->tally =
      sift_alone(set_aside(work, share), work->sifter, &own, work->range);
}

sifted sift(const sifter *s, const entry_list *list, sieve range, const workspace *space) {
  split shares = shares_of(list, space);
  visit_chunks(&shares, sift_share, &(sift_work){s, list, range, space});
  sifted all = {0};
  for (int64_t i = 0; i < shares.chunk_count; i++) {
    notes_of(space, i)->kept_before = all.within;
    all = add_tallies(all, notes_of(space, i)->tally);
  }
  return all;
}

static void collect_share(void *context, chunk share) {
  const sift_work *work = context;
  const share_notes *notes = notes_of(work->space, share.index);
  int64_t size = work->list->source->entry_size;
  memcpy(work->space->buffers[0] + notes->kept_before * size, set_aside(work, share),
         (size_t)(notes->tally.within * size));
}

entry_list collect_sifted(const sifter *s, const entry_list *list, sieve range,
                          const workspace *space) {
  split shares = shares_of(list, space);
  const share_notes *last = notes_of(space, shares.chunk_count - 1);
  int64_t count = last->kept_before + last->tally.within;
  if (count <= UNSHARED_ENTRIES) shares.threads = 1;
  visit_chunks(&shares, collect_share, &(sift_work){s, list, range, space});
  return (entry_list){&s->ranked, space->buffers[0], 0, count, range.low, range.high};
}

// ---- Samples ----

INLINE void sample_items(char *restrict ranks, const sifter *s, const entry_list *list,
                         sampling plan, int item_size) {
  sluice_array items = s->items.keys;
  items.item_size = item_size;
  for (int64_t i = 0, first = first_item(list), size = s->items.word_size; i < plan.count; i++) {
    uint64_t bits = load_bits(item_address(&items, first + sampled_index(plan, i)), item_size);
    store_bits(ranks + i * size, size, rank_of(s->items.order, bits, item_size) ^ s->invert);
  }
}

sorted_sample sample_ranks(const sifter *s, const entry_list *list, sampling plan,
                           const workspace *space) {
  entry_source words = s->ranked;
  int size = words.entry_size = words.word_size;
  char *ranks = space->buffers[1];
  if (list->buffer)
    for (int64_t i = 0; i < plan.count; i++)
      store_bits(ranks + i * size, size, word_of(list, sampled_index(plan, i), 0));
  else if (s->items.keys.item_size == 4)
    sample_items(ranks, s, list, plan, 4);
  else
    sample_items(ranks, s, list, plan, (int)s->items.keys.item_size);
  entry_list sorted = sort_leaf(
      &(entry_list){&words, ranks, .count = plan.count, .highest = words.key_mask}, space);
  return (sorted_sample){entries_of(&sorted), size};
}
