#include "host/blocks/spline.h"
#include "host/blocks/sampling.h"
#include "host/radix_tuning.h"
#include "host/simd/prefix.h"

enum {
  PREFIX_BITS = MOST_CELL_BITS + 16,
  // A sample has one of so many keys, within these limits, in runs that share a line.
  KEYS_PER_SAMPLED = 512,
  LEAST_SAMPLED = 256,
  MOST_SAMPLED = 32 << 10,
  SAMPLED_RUN = 4,
  // So many keys are imagined to be spread evenly, which evens out the luck of a small sample.
  IMAGINED_KEYS = 128,
};
_Static_assert(4 * LEAST_SAMPLED <= UNSHARED_ENTRIES, "any list that is split has enough keys");

static entry_list take_sample(const entry_list *list, entry_source *words, char *to) {
  *words = *list->source;
  int size = words->entry_size = words->word_size;
  int64_t count = min64(MOST_SAMPLED, max64(LEAST_SAMPLED, list->count / KEYS_PER_SAMPLED));
  sampling runs = {count / SAMPLED_RUN, list->count / count};
  for (int64_t i = 0; i < runs.count; i++) {
    entry_list run = part_of(*list, sampled_index(runs, i) * SAMPLED_RUN, SAMPLED_RUN);
    block_pair spare;
    copy_bytes(to + i * SAMPLED_RUN * size, read_key_bits(&run, &spare), SAMPLED_RUN * size);
  }
  return (entry_list){words, to, .count = runs.count * SAMPLED_RUN};
}

// How far prefixes move up to fill a word.
static int headroom(digit prefix) { return 32 - bit_length((uint64_t)values_of(prefix) - 1); }

// Counts the sample's keys in each cell of a range, and returns the most that one has.
static uint32_t count_hits(spline *map, const entry_list *sample, uint64_t least,
                           uint64_t greatest) {
  map->prefix = leading_digit(least, greatest, PREFIX_BITS);
  map->prefix.clamps = true;
  memset(map->cells, 0, sizeof(uint32_t) << map->cell_bits);
  uint32_t most = 0;
  int up = headroom(map->prefix), down = 32 - map->cell_bits;
  for (int64_t done = 0; done < sample->count; done += BATCH) {
    entry_list batch = part_of(*sample, done, BATCH);
    alignas(LINE_BYTES) uint32_t prefixes[BATCH];
    find_digits(&batch, map->prefix, prefixes);
    for (int64_t i = 0; i < batch.count; i++)
      most = (uint32_t)max64(most, ++map->cells[(2 * prefixes[i] + 1) << (up - 1) >> down]);
  }
  return most;
}

// Finds the slope of one straight line, if the buckets of that would get no more hits than chance
// explains. The cells have running sums of the hits.
static uint32_t slope_of_line(const spline *map, uint32_t hits) {
  uint32_t last = (uint32_t)(values_of(map->prefix) << headroom(map->prefix)) - 1, most = 0;
  uint32_t used = (last >> (32 - map->cell_bits)) + 1, width = (used >> map->bucket_bits) + 1;
  for (const uint32_t *cell = map->cells; cell + width <= map->cells + used; cell++)
    most = cell[width] - *cell > most ? cell[width] - *cell : most;
  int64_t mean = (int64_t)hits * width / used + 1;
  return most + mean <= 2 * with_margin(mean) ? UINT32_MAX / ((last >> 16) + 1) : 0;
}

static void hits_to_heights(spline *map, uint32_t hits) {
  uint32_t *cells = map->cells, count = 1U << map->cell_bits;
  counts_to_places(cells, count);
  cells[count] = hits;
  map->slope = slope_of_line(map, hits);
  if (map->slope) return;
  uint32_t of_hit = UINT32_MAX / (hits + IMAGINED_KEYS), of_cell = of_hit * IMAGINED_KEYS / count;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t start = (cells[i] * of_hit + i * of_cell) >> 16;
    uint32_t end = (cells[i + 1] * of_hit + (i + 1) * of_cell) >> 16;
    cells[i] = start << 16 | (end - start);
  }
}

bool fit_spline(spline *map, const entry_list *list, int bucket_bits, char *spare) {
  entry_source words;
  entry_list sample = take_sample(list, &words, spare);
  key_survey keys = survey_keys(&sample);
  map->bucket_bits = bucket_bits;
  // Every thread has to fetch the cells that are in use, which for floats are few.
  map->cell_bits = words.order.map.flip
                       ? MOST_CELL_BITS
                       : (int)min64(MOST_CELL_BITS, bit_length((uint64_t)sample.count) + 1);
  if (keys.least == keys.greatest ||
      count_hits(map, &sample, keys.least, keys.greatest) > sample.count / 2) {
    // A few far keys would waste the other cells.
    digit crowd = find_crowd(&sample, CROWD_HITS);
    uint64_t width = crowd.greatest - crowd.least;
    digit near =
        keys_around(crowd, width + (width >> 63 ? 0 : width + 1) + !width, whole_key(list));
    count_hits(map, &sample, near.least, near.greatest);
  }
  hits_to_heights(map, (uint32_t)sample.count);
  return keys.least < keys.greatest;
}

void find_buckets(const spline *map, const entry_list *batch, uint32_t *buckets) {
  store_vector(buckets + ((batch->count - 1) & -lanes_of(4)), (vec){0});
  find_digits(batch, map->prefix, buckets);
  int up = headroom(map->prefix), cell_bits = map->cell_bits, down = 32 - map->bucket_bits;
  uint32_t slope = map->slope;
  for (int64_t i = 0, count = batch->count; i < count; i += lanes_of(4)) {
    // The middle of the prefix's range, so that a value which fills a cell has a bucket to itself.
    vec_u32 x = (vec_u32)load_vector(buckets + i) << up | 1U << (up - 1);
    vec_u32 height = (x >> 16) * slope;
    if (!slope) {
      vec_u32 cell = look_up_words(map->cells, x >> (32 - cell_bits));
      height = (cell & 0xFFFF0000) + (cell & 0xFFFF) * (x << cell_bits >> 16);
    }
    store_vector(buckets + i, (vec)(height >> down));
  }
}
