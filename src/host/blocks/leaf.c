// Each entry gets a tag of 32 bits: its segment, as many leading bits of its key as fit, and its
// position. Tags are sorted in vectors, however wide the entries are, and the entries then move
// once. Those whose leading bits tie are put right by insertion, or if many are sorted again.
#include "host/blocks/leaf.h"
#include "host/blocks/prefixes.h"
#include "host/blocks/quicksort.h"

// Tags have this many of the lowest bits of a digit that has split them, so a tile can be filled
// from several of its buckets.
enum { LANES = VECTOR_BYTES / 4, SHARED_BITS = 4 };
_Static_assert(1 << LEAF_DIGIT_BITS <= SHORT_BATCH, "a digit's places fit the segments' numbers");

typedef struct {
  uint32_t first, count;
} run;

typedef struct {
  entry_list from, sorted;
  lookahead ahead; // from the end of the list, where the next is likely to begin
  prefix_range range;
  uint32_t *prefixes;
  uint32_t *numbers;     // of each entry's segment among those that are not empty, or places
  uint32_t *loose;       // the tags of some segments, before they are sorted
  uint32_t *tags;        // a group's, once they are
  run *unsettled, *last; // a stack of runs that are to be sorted again
} tag_sort;

// Tiles may reach beyond the entries, and split tags begin a tile late.
static int64_t padded(int64_t count) { return round_up(count, LINE_BYTES) + 2 * TILE_WORDS; }

int64_t leaf_bytes(int64_t count, int entry_size) {
  _Static_assert(sizeof(run) <= EXCHANGED_RUN, "runs take a byte for each entry");
  return padded(count) * (9 + entry_size) + 8 * padded(min64(count, SHORT_BATCH));
}

static tag_sort begin_sort(const entry_list *list, const workspace *space) {
  tag_sort sort = {in_a_buffer(*list, space), .sorted = *list};
  entry_list next = part_of(*list, list->count, 0);
  if (!list->buffer) sort.ahead = look_beyond(&next, true);
  int64_t words = padded(list->count), few = padded(min64(list->count, SHORT_BATCH));
  sort.prefixes = (uint32_t *)space->local_memory;
  sort.tags = sort.prefixes + words;
  sort.numbers = sort.tags + words;
  sort.loose = sort.numbers + few;
  sort.unsettled = sort.last = (run *)(sort.loose + few);
  sort.sorted.buffer = (char *)sort.unsettled + words, sort.sorted.first = 0;
  return sort;
}

// Until entries arrive in their sorted places, quicksort may use those.
static uint32_t *spare_at(const tag_sort *sort, int64_t first) {
  return (uint32_t *)(entries_of(&sort->sorted) + first * sort->from.source->entry_size);
}

// As many of the next list's entries come from memory while these are sorted.
static void fetch_ahead(const tag_sort *sort, int64_t first, int64_t count) {
  lookahead ahead = sort->ahead;
  for (int64_t i = first; ahead.keys && i < first + count; i += LOOK_EVERY) {
    prefetch_line((const void *)(ahead.keys + (uintptr_t)(i * ahead.key_size)));
    prefetch_line((const void *)(ahead.payloads + (uintptr_t)(i * ahead.payload_size)));
  }
}

// ---- A group of entries, whose tags are sorted together ----

typedef struct {
  int64_t first, count; // of the sorted entries
  int64_t origin;       // the entry at position 0
  int position_bits;
  bool is_exact;   // tags differ only in their positions if keys are equal
  uint32_t *loose; // the tags, and once those are sorted a list of ties
} group;

static int bits_for_positions(int64_t count) { return bit_length((uint64_t)count - 1); }

INLINE void move_by_tags(char *restrict to, const char *from, const uint32_t *tags, group g,
                         size_t size) {
  uint32_t mask = (1U << g.position_bits) - 1;
#pragma GCC unroll 8
  for (size_t i = 0; i < (size_t)g.count; i++)
    memcpy(to + i * size, from + (tags[i] & mask) * size, size);
}

// Lists the entries that tie with the one before, and returns the end of the list.
static uint32_t *list_ties(const uint32_t *tags, group g) {
  char *ties = (char *)g.loose;
  vec positions = add(lane_numbers(4), splat(1, 4), 4), one = splat(1, 4);
  for (int64_t i = 1; i < g.count; i += LANES) {
    vec_u32 differences = (vec_u32)(load_vector(tags + i) ^ load_vector(tags + i - 1));
    uint64_t tied = greater_bits(one, (vec)(differences >> g.position_bits), 4) &
                    ((UINT64_C(1) << min64(LANES, g.count - i)) - 1);
    ties = append_lanes(ties, positions, tied, 4);
    positions = add(positions, splat(LANES, 4), 4);
  }
  return (uint32_t *)ties;
}

// Moves runs that are too long for exchanges from a list of ties to the stack, and returns its end.
static uint32_t *put_off_long_runs(tag_sort *sort, group g, const uint32_t *end) {
  uint32_t *kept = g.loose;
  for (const uint32_t *tie = g.loose; tie < end;) {
    uint32_t count = EXCHANGED_RUN;
    if (end - tie < count || tie[count - 1] - *tie >= count) {
      *kept++ = *tie++;
      continue;
    }
    while (tie + count < end && tie[count] - *tie == count) count++;
    *sort->last++ = (run){(uint32_t)(sort->sorted.first + g.first) + *tie - 1, count + 1};
    tie += count;
  }
  return kept;
}

// A bubble sort of all runs at once, with no branch for any. Each round leaves a run's last entry
// in its place, and drops its last tie.
INLINE void settle_ties(tag_sort *sort, group g, char *entries, size_t size) {
  const entry_source *source = sort->from.source;
  key_ranking order = source->order;
  uint64_t mask = source->key_mask;
  int word_size = size == 8 ? source->word_size : size == 4 ? 4 : 8;
  for (uint32_t *end = put_off_long_runs(sort, g, list_ties(sort->tags, g)), *kept; end > g.loose;
       end = kept) {
    *end = 0, kept = g.loose;
    for (const uint32_t *tie = g.loose; tie < end; tie++) {
      char *pair = entries + (*tie - 1) * size;
      size_t falls =
          key_at(order, mask, pair, word_size) > key_at(order, mask, pair + size, word_size);
      alignas(8) char lower[16], higher[16];
      memcpy(lower, pair + falls * size, size), memcpy(higher, pair + !falls * size, size);
      memcpy(pair, lower, size), memcpy(pair + size, higher, size);
      bool goes_on = tie[1] == *tie + 1;
      *kept = *tie, kept += goes_on;
    }
  }
}

INLINE void move_group(tag_sort *sort, group g, int size) {
  char *sorted = entries_of(&sort->sorted) + g.first * size;
  move_by_tags(sorted, entries_of(&sort->from) + g.origin * size, sort->tags, g, (size_t)size);
  if (!g.is_exact) settle_ties(sort, g, sorted, (size_t)size);
}

// The tags have their top bit flipped. Before that, none had more than `reach` above its position.
static void sort_group(tag_sort *sort, group g, uint64_t reach) {
  fetch_ahead(sort, g.first, g.count);
  int32_t greatest = (int32_t)(((reach + 1) << g.position_bits) - 1 - top_bit(4));
  word_list tags = {g.loose, spare_at(sort, g.first), g.count, INT32_MIN, greatest};
  sort_words(sort->tags, tags, g.position_bits);
  switch (sort->from.source->entry_size) {
  case 4: move_group(sort, g, 4); break;
  case 8: move_group(sort, g, 8); break;
  default: move_group(sort, g, 16); break;
  }
}

// For neighbouring entries, which are of one segment if `numbers` is null.
static void sort_neighbours(tag_sort *sort, int64_t first, int64_t count, const uint32_t *numbers,
                            uint32_t *loose) {
  group g = {first, count, first, bits_for_positions(count), .loose = loose};
  uint32_t first_number = numbers ? numbers[0] : 0;
  uint32_t last_number = numbers ? numbers[count - 1] - first_number : 0;
  int bits = bit_length(sort->range.greatest);
  int kept = (int)min64(32 - g.position_bits - bit_length(last_number), bits);
  const uint32_t *prefixes = sort->prefixes + first;
  vec_u32 positions = (vec_u32)lane_numbers(4) + (uint32_t)top_bit(4);
  for (int64_t i = 0; i < count; i += LANES, positions += LANES) {
    vec_u32 key = (vec_u32)load_vector(prefixes + i) >> (bits - kept);
    if (numbers) key |= ((vec_u32)load_vector(numbers + i) - first_number) << kept;
    store_vector(loose + i, (vec)(key << g.position_bits ^ positions));
  }
  g.is_exact = sort->range.is_exact && kept == bits;
  sort_group(sort, g, ((uint64_t)last_number << bits | sort->range.greatest) >> (bits - kept));
}

// ---- One segment ----

// A counting sort of the tags by a leading digit, which they then need not hold.
static void sort_by_digit(tag_sort *sort, int digit_bits) {
  uint32_t count = (uint32_t)sort->from.count, *restrict ends = sort->numbers;
  uint32_t *prefixes = sort->prefixes, *restrict by_digit = sort->tags + TILE_WORDS;
  int bits = bit_length(sort->range.greatest), position_bits = bits_for_positions(count);
  int shift = (int)max64(0, bits - digit_bits);
  int kept = (int)min64(shift, 32 - position_bits - SHARED_BITS), dropped = shift - kept;
  uint32_t digits = (sort->range.greatest >> shift) + 1;
  memset(ends, 0, digits * sizeof *ends);
#pragma GCC unroll 4
  for (uint32_t i = 0; i < count; i++) ends[prefixes[i] >> shift]++;
  counts_to_places(ends, digits);
#pragma GCC unroll 4
  for (uint32_t i = 0; i < count; i++)
    by_digit[ends[prefixes[i] >> shift]++] = prefixes[i] >> dropped << position_bits | i;

  group g = {.position_bits = position_bits, sort->range.is_exact && !dropped, .loose = prefixes};
  for (uint32_t low = 0, end; low < digits; low = end, g.first += g.count) {
    uint32_t limit = (uint32_t)min64(digits, low + (1 << SHARED_BITS));
    for (end = low + 1; end < limit && ends[end] - g.first <= TILE_WORDS;) end++;
    g.count = ends[end - 1] - g.first;
    vec least = splat((low << kept << position_bits) + top_bit(4), 4);
    for (int64_t i = 0; i < g.count; i += LANES)
      store_vector(g.loose + i, subtract(load_vector(by_digit + g.first + i), least, 4));
    if (g.count) sort_group(sort, g, ((end - low) << kept) - 1);
  }
}

// Returns false, having moved nothing, if all keys are equal.
static bool sort_by_tags(tag_sort *sort) {
  int64_t count = sort->from.count;
  sort->range = find_prefixes(&sort->from, 32 - bits_for_positions(count), sort->prefixes);
  if (!sort->range.greatest) return false;
  if (count <= min64(UNSPLIT_TAGS, QUICKSORT_WORDS))
    sort_neighbours(sort, 0, count, NULL, sort->prefixes);
  else
    sort_by_digit(sort,
                  (int)min64(LEAF_DIGIT_BITS, bit_length((uint64_t)count / (TILE_WORDS / 8))));
  return true;
}

// Each run goes through its own range of the list's buffer, which is free by now.
static entry_list settle_runs(tag_sort *sort) {
  entry_list from = sort->from, sorted = sort->sorted;
  size_t size = (size_t)from.source->entry_size;
  sort->ahead.keys = 0;
  while (sort->last > sort->unsettled) {
    run ties = *--sort->last;
    sort->from = part_of(from, ties.first, ties.count);
    sort->sorted = part_of(sorted, ties.first, ties.count);
    memcpy(entries_of(&sort->from), entries_of(&sort->sorted), ties.count * size);
    vec after = load_vector(spare_at(sort, ties.count));
    sort_by_tags(sort);
    store_vector(spare_at(sort, ties.count), after);
  }
  return sorted;
}

// ---- Keys of 4 bytes that are alone in their entries, and need no tags ----

// Undoes keys_of, for all items but those that share their key with another.
INLINE vec items_of(const vector_map *map, vec keys) {
  vec unbiased = subtract(keys, map->bias, 4);
  vec negative = greater((vec){0}, unbiased ^ map->invert, 4);
  return subtract(unbiased, negative & map->step, 4) ^ map->invert ^ (negative & map->flip);
}

// Puts the keys in the place of prefixes. Returns false if one does not give its item back.
static bool find_bare_keys(const tag_sort *sort, word_list *keys) {
  const entry_source *source = sort->from.source;
  if (source->entry_size != 4 || source->keys.item_size != 4) return false;
  vector_map map = splat_map(source->order.map, 4);
  vec ceiling = splat_key(source->order.ceiling, 4), lost = {0};
  vec greatest = splat(top_bit(4), 4), least = ~greatest;
  const char *from = entries_of(&sort->from);
  uint32_t *words = sort->prefixes;
  for (int32_t i = 0, left = (int32_t)sort->from.count; left > 0; i += LANES, left -= LANES) {
    vec items = left >= LANES
                    ? load_vector(from + i * 4)
                    : blend(greater(splat((uint32_t)left, 4), lane_numbers(4), 4),
                            load_first_words(from + i * 4, left), splat(load_bits(from, 4), 4));
    vec found = lesser_words(keys_of(&map, items, 4), ceiling);
    lost |= items_of(&map, found) ^ items;
    least = lesser_words(least, found), greatest = maximum(greatest, found, 4);
    store_vector(words + i, found);
  }
  *keys = (word_list){words, spare_at(sort, 0), sort->from.count, least_word(least),
                      greatest_word(greatest)};
  return !union_of_lanes(lost, 4);
}

// From the sorted keys, which are in the place of tags.
static entry_list restore_items(const tag_sort *sort) {
  vector_map map = splat_map(sort->from.source->order.map, 4);
  const uint32_t *keys = sort->tags;
  uint32_t *items = spare_at(sort, 0);
  for (int64_t i = 0, count = sort->from.count; i < count; i += LANES)
    store_vector(items + i, items_of(&map, load_vector(keys + i)));
  return sort->sorted;
}

static void sort_in_strips(const tag_sort *sort, const strip *strips) {
  sort_strips(sort->loose, sort->prefixes, strips);
  for (int i = 0; i < TILE_STRIPS; i++)
    memcpy(sort->tags + strips[i].first, sort->loose + i * STRIP_WORDS, strips[i].count * 4UL);
}

static void sort_bare_segments(const tag_sort *sort, word_list all, const int64_t *bounds,
                               int64_t segments) {
  strip waiting[TILE_STRIPS] = {{0}};
  int filled = 0;
  for (int64_t s = 0; s < segments; s++) {
    int64_t first = bounds[s] - bounds[0], count = bounds[s + 1] - bounds[s];
    fetch_ahead(sort, first, count);
    if (count > STRIP_WORDS) {
      word_list own = {all.words + first, all.spare, count, all.least, all.greatest};
      vec after = load_vector(own.words + count);
      sort_words(sort->tags + first, own, 0);
      store_vector(own.words + count, after);
      continue;
    }
    waiting[filled++] = (strip){(uint32_t)first, (uint32_t)count};
    if (filled == TILE_STRIPS) sort_in_strips(sort, waiting), filled = 0;
  }
  if (filled) sort_in_strips(sort, waiting); // and some earlier ones again
}

// ---- The sorts ----

entry_list sort_leaf(const entry_list *list, const workspace *space) {
  tag_sort sort = begin_sort(list, space);
  if (list->lowest == list->highest) return sort.from;
  word_list keys;
  if (list->count <= QUICKSORT_WORDS && find_bare_keys(&sort, &keys)) {
    fetch_ahead(&sort, 0, list->count);
    sort_words(sort.tags, keys, 0);
    return restore_items(&sort);
  }
  return sort_by_tags(&sort) ? settle_runs(&sort) : sort.from;
}

static void number_segments(uint32_t *numbers, const int64_t *bounds, int64_t segments) {
  int64_t first = bounds[0], count = bounds[segments] - first;
  memset(numbers, 0, (size_t)(count + LANES) * sizeof *numbers);
  uint32_t *before = numbers - 1; // an empty first segment marks this
  for (int64_t s = 1; s < segments; s++) before[bounds[s] - first] = 1;
  counts_to_places(numbers, count);
}

entry_list sort_short_segments(const entry_list *list, const int64_t *bounds, int64_t segments,
                               const workspace *space) {
  if (segments == 1) return sort_leaf(list, space);
  tag_sort sort = begin_sort(list, space);
  word_list keys;
  if (list->count >= segments * STRIP_WORDS / 3 && find_bare_keys(&sort, &keys)) {
    sort_bare_segments(&sort, keys, bounds, segments);
    return restore_items(&sort);
  }
  sort.range = find_prefixes(&sort.from, 32 - bits_for_positions(SHORT_BATCH), sort.prefixes);
  if (!sort.range.greatest) return sort.from;
  number_segments(sort.numbers, bounds, segments);
  for (int64_t s = 0, end; s < segments; s = end) {
    for (end = s + 1; end < segments && bounds[end + 1] - bounds[s] <= TILE_WORDS;) end++;
    int64_t first = bounds[s] - bounds[0], count = bounds[end] - bounds[s];
    if (count) sort_neighbours(&sort, first, count, sort.numbers + first, sort.loose);
  }
  return settle_runs(&sort);
}
