// A quantile of each segment. Short segments are sorted whole, and those that fit the first-level
// cache are partitioned. A longer one is sifted until it is short, each time by two ranks that a
// sample puts on either side of the answer.
#include "host/blocks/leaf.h"
#include "host/blocks/quicksort.h"
#include "host/blocks/segmentation.h"
#include "host/blocks/sift.h"
#include "host/ops.h"
#include "host/simd/processor.h"

typedef struct {
  const quantile_job *job;
  sifter sifter;
} quantile_work;

enum { NO_PLACE = -1 };

// A null item means that the segment has no answer.
INLINE void write_answer(const quantile_job *job, int64_t segment, const char *item) {
  int64_t size = job->in.item_size;
  store_bits(item_address(&job->out, segment), size, item ? load_bits(item, size) : job->empty);
}

static void pick_from_short(const quantile_job *job, const sifter *s, segment_batch batch,
                            const workspace *space) {
  entry_source items = s->items;
  int size = items.entry_size = items.word_size = (int)max64(4, job->in.item_size);
  entry_list all = {&items, .count = items_in(batch), .highest = items.key_mask};
  entry_list sorted = sort_short_segments(&all, batch.bounds, batch.count, space);
  for (int64_t i = 0; i < batch.count; i++) {
    const char *own = entries_of(&sorted) + (batch.bounds[i] - batch.bounds[0]) * size;
    int64_t count = batch.bounds[i + 1] - batch.bounds[i];
    while (count > 0 &&
           key_at(items.order, items.key_mask, own + (count - 1) * size, size) > s->last)
      count--;
    write_answer(job, batch.first + i,
                 count ? own + quantile_place(job->fraction, count) * size : NULL);
  }
}

// Where a word is, after so many others that equal it, or NO_PLACE.
static int64_t find_word(const uint32_t *words, int64_t count, ranked_word wanted) {
  vec word = splat((uint32_t)wanted.word, 4);
  for (int64_t i = 0; i < count; i += lanes_of(4)) {
    vec v = load_vector(words + i);
    uint64_t equal = ~(greater_bits(v, word, 4) | greater_bits(word, v, 4)) &
                     ((UINT64_C(1) << min64(lanes_of(4), count - i)) - 1);
    for (; equal; equal &= equal - 1)
      if (wanted.ties_before-- == 0) return i + __builtin_ctzll(equal);
  }
  return NO_PLACE;
}

// Selects by the leading word of each rank. Returns the answer's position in the list, or NO_PLACE
// if those words do not settle it, or if there may be NaNs.
static int64_t select_item(const sifter *s, const entry_list *list, double fraction,
                           const workspace *space) {
  int64_t count = list->count, room = round_up(count, LINE_BYTES) + LINE_BYTES;
  int shift = s->items.keys.item_size == 8 ? 32 : 0;
  uint32_t *words = (uint32_t *)space->local_memory;
  find_digits(list, (digit){top_bit(4) << shift, UINT64_MAX, .shift = shift}, words);
  word_list copy = {words + room, words + 2 * room, count, INT32_MAX, INT32_MIN};
  for (int64_t i = 0; i < count; i++) {
    int32_t word = (int32_t)(copy.words[i] = words[i]);
    copy.least = word < copy.least ? word : copy.least;
    copy.greatest = word > copy.greatest ? word : copy.greatest;
  }
  if (s->last < s->items.key_mask && ((uint32_t)copy.greatest ^ top_bit(4)) >= s->last >> shift)
    return NO_PLACE;
  ranked_word found = select_word(copy, quantile_place(fraction, count));
  if (shift && find_word(words, count, (ranked_word){found.word, 1}) != NO_PLACE) return NO_PLACE;
  return find_word(words, count, found);
}

// The ranks that in all likelihood enclose a fraction's place.
static sieve sieve_around(const sifter *s, const entry_list *list, double fraction,
                          const workspace *space) {
  sampling plan = sampling_for(list->count);
  sorted_sample sample = sample_ranks(s, list, plan, space);
  sieve range = {.low = list->lowest, .high = list->highest};
  int64_t count = plan.count;
  while (count > 0 && rank_at(sample, count - 1) > s->last) count--;
  if (count == 0) return range;
  int64_t place = quantile_place(fraction, count), variance = place * (count - place) / count;
  int64_t margin = with_margin(variance) - variance;
  if (place - margin >= 0) range.low = rank_at(sample, place - margin);
  if (place + margin < count) range.high = rank_at(sample, place + margin);
  return range;
}

// Leaves a list that is short or all ties, and returns the answer's place in it. Where ties keep a
// sample from dropping much, the next round halves the range of ranks, which bounds their number.
static int64_t narrow(const sifter *s, entry_list *list, double fraction, const workspace *space) {
  int64_t place = NO_PLACE;
  bool halves = false;
  do {
    sieve range = {.low = list->lowest, .high = list->lowest + (list->highest - list->lowest) / 2};
    if (!halves) range = sieve_around(s, list, fraction, space);
    sifted tally = sift(s, list, range, space);
    if (tally.left_out == list->count) return NO_PLACE;
    if (place == NO_PLACE) place = quantile_place(fraction, list->count - tally.left_out);
    if (place < tally.below || place >= tally.below + tally.within) {
      range = place < tally.below ? (sieve){.low = list->lowest, .high = range.low - 1}
                                  : (sieve){.low = range.high + 1, .high = list->highest};
      tally = sift(s, list, range, space);
    }
    halves = !halves && tally.within > list->count - list->count / 4;
    *list = collect_sifted(s, list, range, space);
    place -= tally.below;
    fraction = (double)place / (double)list->count;
  } while (list->count > WHOLE_SAMPLE && list->lowest < list->highest);
  return place;
}

// Returns the answer's position in the input, or NO_PLACE.
static int64_t pick_from_long(const sifter *s, int64_t count, double fraction,
                              const workspace *space) {
  entry_list list = items_to_sift(s, count);
  int64_t place = count <= SELECTED_ENTRIES ? select_item(s, &list, fraction, space) : NO_PLACE;
  if (place != NO_PLACE) return first_item(&list) + place;
  place = narrow(s, &list, fraction, space);
  if (place == NO_PLACE) return NO_PLACE;
  if (list.lowest < list.highest) list = sort_leaf(&list, space);
  return (int64_t)word_of(&list, place, 1);
}

static void pick_from_batch(const void *context, segment_batch batch, const workspace *space) {
  const quantile_job *job = ((const quantile_work *)context)->job;
  sifter s = ((const quantile_work *)context)->sifter;
  s.items.skipped = batch.bounds[0];
  if (batch.count > 1 || items_in(batch) <= SORTED_QUANTILE_ENTRIES) {
    pick_from_short(job, &s, batch, space);
    return;
  }
  int64_t position = pick_from_long(&s, items_in(batch), job->fraction, space);
  write_answer(job, batch.first, position == NO_PLACE ? NULL : item_address(&job->in, position));
}

sluice_status PER_SET(host_quantile)(backend *host, const quantile_job *job, result *r) {
  (void)r;
  quantile_work work = {job, make_sifter(&job->in, job->order, false, 0)};
  segment_tour tour = {&job->segments,
                       job->in.count,
                       work.sifter.ranked.entry_size,
                       .needs_both_buffers = true,
                       .item_traffic = ITEM_TRAFFIC,
                       .segment_steps = 1,
                       .most_short = SORTED_QUANTILE_ENTRIES,
                       .least_shared = SHARED_PICK_ENTRIES,
                       .leeway = PICK_LEEWAY,
                       .visit = pick_from_batch,
                       .work = &work};
  float_mode saved = enter_default_float_mode();
  sluice_status status = visit_segments(host, &tour);
  restore_float_mode(saved);
  return status;
}
