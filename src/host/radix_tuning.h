// The sizes that sort, bin, sum and scatter-add are tuned by. None of them changes a result.
#pragma once

#include "host/tuning.h"

enum {
  // A radix pass makes at most 2^this buckets, and collects so many bytes for each before it
  // writes.
  MOST_DIGIT_BITS = 11,
  TRAY_BYTES = 256,
  // Each stripe of a pass has counts of its own, and several a thread even out the work.
  STRIPES_PER_THREAD = 4,
  // The most entries that are sorted in cache, and how many a radix pass aims to leave in a bucket.
  LEAF_ENTRIES = 96 << 10,
  BUCKET_ENTRIES = 8 << 10,
  // The widest digit of a sort in cache, and the most entries that are sorted by insertion.
  LEAF_DIGIT_BITS = 11,
  INSERTION_ENTRIES = 16,
  // The longest run of keys that is sorted by exchanging neighbours.
  EXCHANGED_RUN = 24,
  // Floats crowd into a few exponents, so their first digit is longer by so many bits.
  CROWDED_BITS = 4,
  // A counting sort takes so many keys if a radix pass could do its work, and else so many keys and
  // bins together, of which so many may be bins.
  COUNTED_ENTRIES = 32 << 10,
  COUNTED_WORDS = 1 << 20,
  COUNTED_BINS = 512 << 10,
  // The memory traffic that takes as long as sorting an item, and as binning one.
  SORT_TRAFFIC = 32,
  BIN_TRAFFIC = 16,

  // The largest table that scatter-add sums in, and the size that a radix pass aims for.
  TABLE_BYTES = 2 << 20,
  BUCKET_TABLE_BYTES = 128 << 10,
  // With more bins than this, sorting the updates is quicker than going through a cell for each.
  SPARSE_BINS_PER_UPDATE = 16,
  // Integers, and floats in any order, go straight to their bins if they are so few in all, or for
  // each bin.
  DIRECT_ENTRIES = 512,
  DIRECT_UPDATES_PER_BIN = 2,
  // They are then fetched beforehand, if they take more than this.
  FAR_BYTES = (8 << 20) / CACHE_SHRINKAGE,
  // A window of bins gets a table if it has so many hits in a sample of the updates, which is
  // worth taking from more than so many.
  WINDOW_ENTRIES = 8 << 10,
  WINDOW_SAMPLE = 64,
  WINDOW_HITS = 44,
  // In each batch, so many cells are tried, and are hot if a sample has so many of their updates.
  HOT_CANDIDATES = 6,
  HOT_SAMPLE = 64,
  HOT_MATCHES = 8,
  // The memory traffic that takes as long as an update.
  SCATTER_TRAFFIC = 16,
};
