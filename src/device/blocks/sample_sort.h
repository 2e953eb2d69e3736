// A stable sample sort, of an array or of each of its segments, in about three passes.
//
// Two kernels take turns. One gives a team each segment. If that fits a tile, the team sorts it and
// writes it to the outputs. Otherwise the team sorts a sample of it, and picks splitters that cut
// it into up to 256 buckets. The other kernel gives a team each tile of those long segments, to be
// put in the order of its buckets and written to a spare array, at the place that the tile has. A
// bucket is then a run from each tile of its segment, and is itself a segment of the next level.
//
// So no tile waits for another, and no pass only counts. A splitter has a position as well as a
// rank, which makes the buckets even whatever the keys, and also when many are equal.
#pragma once

#include "device/blocks/gathered_tile.h"
#include "device/blocks/radix.h"

// Positions have 32 bits. They count in the order of the level in hand, and sources in the array
// that it reads.
typedef struct {
  _Alignas(8) uint32_t begin;
  uint32_t source;
} run;

typedef struct {
  _Alignas(vector) uint32_t begin; // of the segment that it is part of
  uint32_t tiles;
  uint32_t starts;   // where the starts of its runs are, each within its tile. Their ends follow
  uint32_t gap_bits; // the bit length of the gap from `rank` to a slightly higher sample
  uint64_t rank;     // of the splitter before it
  uint64_t position; // wider than need be, so that no byte of a bucket is left unwritten
} bucket;

typedef struct {
  _Alignas(vector) uint32_t begin;
  uint32_t count, first_bucket, buckets;
  uint32_t first_run, end_run; // none at the first level, whose items lie together
  uint32_t starts, stride;     // where the start of its first run goes, and how far on each next
} tile_task;

// What one level's splits have made, and how many of its segments teams have drawn.
typedef struct {
  uint32_t tiles, buckets, runs;
  uint32_t drawn;
} level_counts;

// The caller's segments are taken a window at a time.
typedef struct {
  _Alignas(vector) uint32_t segment; // the first that begins in the window or after it
  uint32_t offset, earlier_offset;   // of that segment, and of the one before
} window_start;

enum { MOST_LEVELS = 4, TILE_BOUNDS = DIGIT_VALUES + 4 }; // of its runs, aligned as a run is

// The tables lie together, since a kernel's arguments have no room for a pointer to each.
typedef struct {
  level_counts *counts;
  uint32_t most_tiles, most_buckets;
} sort_tables;

enum { COUNTS_BYTES = 256 };
_Static_assert((MOST_LEVELS + 1) * sizeof(level_counts) <= COUNTS_BYTES, "the counts fit");

INLINE level_counts *counts_at(sort_tables t, int level) { return in_global(t.counts + level); }
INLINE tile_task *tiles_of(sort_tables t) { return in_global((char *)t.counts + COUNTS_BYTES); }
// A launch reads one level's buckets while it writes the next one's.
INLINE bucket *buckets_at(sort_tables t, int level) {
  return (bucket *)(tiles_of(t) + t.most_tiles) + (size_t)(level % 2) * t.most_buckets;
}
INLINE uint16_t *bounds_of(sort_tables t) {
  return (uint16_t *)(buckets_at(t, 1) + t.most_buckets);
}
INLINE run *runs_of(sort_tables t) {
  return (run *)(bounds_of(t) + (size_t)t.most_tiles * TILE_BOUNDS);
}

typedef struct {
  launch_header call;
  int64_t count;
  pair_views from, to;
  line_ranking order;
  sort_tables tables;
  const window_start *window_starts; // one more than there are windows, and then the offsets
  uint32_t windows;
  uint32_t room;
  uint16_t tile_items;
  uint8_t level, levels;
} level_arguments;

INLINE tile_ranking ranking_of(level_arguments a) {
  return (tile_ranking){a.order, 32 - 8 * a.from.keys.size};
}

INLINE uint32_t *offsets_after(const window_start *starts, uint32_t windows) {
  return in_global(starts + windows + 1);
}

// ---- Splitting a long segment ----

typedef struct {
  uint32_t begin, count;
  uint32_t buckets, tiles, samples;
  uint32_t first_bucket, first_tile; // among those of the level
} split;

// Where one level is not enough, two share the work: the first makes 5/4 of the root of the buckets
// that are wanted, since it is the less even. But if 256 buckets would do for nearly all, as with a
// third more than that in a short array, it makes those, and the next level has only the overflow.
INLINE split plan_split(level_arguments a, uint32_t begin, uint32_t count, uint32_t most_samples) {
  bool is_last = a.level + 1 == a.levels, is_short = a.count <= SHORT_SORT_ITEMS;
  uint32_t wanted = 1 + (is_short                               ? count / SHORT_BUCKET_ITEMS
                         : is_last || a.count < LONG_SORT_ITEMS ? count / LAST_BUCKET_ITEMS
                                                                : count / BUCKET_ITEMS);
  uint32_t root = 1u << (last_bit(wanted) + 1) / 2; // after one step of Heron's, near enough
  if (!is_last && wanted > (a.count < LONG_SORT_ITEMS ? DIGIT_VALUES * 4 / 3 : DIGIT_VALUES))
    wanted = (root + (wanted >> last_bit(root))) * 5 / 8;
  uint32_t buckets = (uint32_t)lower_key(wanted, DIGIT_VALUES, 4);
  return (split){begin, count, buckets, (count - 1) / a.tile_items + 1,
                 .samples = (uint32_t)lower_key(buckets * (is_short  ? OVERSAMPLING / 2
                                                           : a.level ? 2 * OVERSAMPLING
                                                                     : OVERSAMPLING),
                                                most_samples, 4)};
}

INLINE uint32_t sample_position(split s, uint32_t sample) {
  return s.begin + place_of_sample(sample, s.samples, s.count);
}

INLINE void write_bucket(level_arguments a, split s, uint32_t number, uint32_t sample,
                         uint64_t rank, uint64_t gap) {
  buckets_at(a.tables, a.level)[s.first_bucket + number] =
      (bucket){s.begin,
               s.tiles,
               s.first_tile * TILE_BOUNDS + number * s.tiles,
               (uint32_t)bit_length(gap),
               rank,
               sample_position(s, sample)};
}

// It has no runs yet.
INLINE tile_task task_for(level_arguments a, split s, uint32_t tile) {
  uint32_t first = tile * a.tile_items;
  return (tile_task){
      s.begin + first, (uint32_t)lower_key(s.count - first, a.tile_items, 4), s.first_bucket,
      s.buckets,       .starts = s.first_tile * TILE_BOUNDS + tile,           .stride = s.tiles};
}

// ---- The launches ----

// Checks and copies the offsets before anything moves, and cuts the segments into windows.
void open_windows(gpu *, level_arguments *, segmentation, int64_t count);

// Splits a whole array. It may stall the call instead, if radix passes would be faster.
void split_whole(gpu *, const level_arguments *, int64_t count);

void partition_tiles(gpu *, const level_arguments *);

// Takes up to MOST_ORDERED keys. The outputs may be the inputs. Without segments, the keys have 4
// or 8 bytes.
void sample_sort(gpu *, const sluice_array *keys, key_ranking, segmentation,
                 sluice_array sorted_keys, payload);
