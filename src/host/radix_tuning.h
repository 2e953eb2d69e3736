// The sizes that sort, bin and scatter-add are tuned by. None of them changes a result.
#pragma once

#include "host/simd/vector.h"
#include "host/tuning.h"

enum {
  // A radix pass makes at most 2^this buckets, and collects so many bytes for each before it
  // writes.
  MOST_DIGIT_BITS = 11,
  TRAY_BYTES = 256,
  // Each stripe of a pass has counts of its own. Threads share lines unless a stripe has so many
  // entries for each bucket, and where it has plenty, several stripes a thread even out the work.
  FEW_PER_BUCKET = 16,
  PLENTY_PER_BUCKET = 256,
  STRIPES_PER_THREAD = 4,
  // A team does not win back the cost of a pass with no more entries than this. Where one thread
  // would keep to its cache without a pass, neither does a team of fewer threads than this.
  UNSHARED_ENTRIES = 4 << 10,
  RADIX_PASS_THREADS = 4,
  // The most entries that are sorted in cache, and how many a radix pass aims to leave in a bucket.
  LEAF_ENTRIES = 48 << 10,
  BUCKET_ENTRIES = 8 << 10,
  // A sort's pass aims for buckets of so many entries, and so many for each thread. It joins short
  // ones into leaves of about so many entries.
  SORTED_BUCKET_ENTRIES = 4 << 10,
  BUCKETS_PER_THREAD = 16,
  JOINED_ENTRIES = 1600,
  // Its chunks have so many bytes for each bucket. A thread holds at most so many bytes of notes on
  // where those start, and longer lists take a radix pass.
  PIECE_BYTES = 256,
  PIECE_NOTES_BYTES = (300 << 10) / CACHE_SHRINKAGE,
  // Quicksort takes so many words. More are first split by a digit of at most so many bits, as are
  // so many tags, which would else tie too often.
  QUICKSORT_WORDS = VECTOR_BYTES == 64   ? LEAF_ENTRIES
                    : VECTOR_BYTES == 32 ? 2 << 10
                                         : 256,
  LEAF_DIGIT_BITS = 12,
  UNSPLIT_TAGS = 6 << 10,
  // The longest run of tied tags whose entries are sorted by exchanging neighbours.
  EXCHANGED_RUN = 8,
  // A segment's quantile is found by sorting up to so many items, and by quickselect up to so many.
  SORTED_QUANTILE_ENTRIES = 160,
  SELECTED_ENTRIES = 8 << 10,
  // One thread takes a segment that exceeds its share of all by no more than this, or by the share.
  SPARE_SHARE_ENTRIES = (256 << 10) / CACHE_SHRINKAGE,
  // But a team takes those over this fraction of a share, if they are no more than that of threads.
  UNEVEN_SHARE = 3,
  // Picking from a segment is quick, and its samples are one thread's work, so it takes more.
  PICK_LEEWAY = 4,
  // A team pays for sorting a segment of so many items, and for picking from one of so many.
  SHARED_SORT_ENTRIES = 16 << 10,
  SHARED_PICK_ENTRIES = (128 << 10) / CACHE_SHRINKAGE,
  // The entries that pay for one more thread to sift them.
  SIFTED_SHARE_ENTRIES = (16 << 10) / CACHE_SHRINKAGE,
  // A sort's passes are fitted to a sample, unless they are nested deeper than this. Where a few
  // keys lie far off, they are fitted to the crowd that has so many of SAMPLE_KEYS.
  SAMPLED_PASSES = 3,
  CROWD_HITS = 56,
  // A counting sort takes so many keys if a radix pass could do its work, and else so many keys and
  // bins together, of which so many may be bins.
  COUNTED_ENTRIES = 32 << 10,
  COUNTED_WORDS = 1 << 20,
  COUNTED_BINS = 512 << 10,
  // Keys are nearly sorted if a sample of them rises so often. They are then counted in pages, by a
  // thread for each so many.
  SORTED_RISES = 46,
  PAGED_ENTRIES = 4 << 10,
  // The traffic that takes as long as an entry or an update does, in each of a team's passes.
  ENTRY_TRAFFIC = 2 * ITEM_TRAFFIC,

  // The largest table that scatter-add sums in, and the size that a radix pass aims for.
  TABLE_BYTES = 2 << 20,
  BUCKET_TABLE_BYTES = 128 << 10,
  // A round of a long scatter-add has so many updates for each bin, or for each thread if that is
  // more. This bounds the scratch, and each round pays for merging a table of all the bins.
  ROUND_UPDATES_PER_BIN = 8,
  ROUND_UPDATES_PER_THREAD = (128 << 10) / CACHE_SHRINKAGE,
  // Updates that are nearly in order are cut into parts with about so many bins each. At most one
  // of
  // so many in a part may be for others' bins.
  PART_BINS = (32 << 10) / CACHE_SHRINKAGE,
  UPDATES_PER_STRAY = 3,
  // A table's limbs are guessed from the first addends: one for so many, and at most so many.
  GUESSED_SHARE = 128,
  MOST_GUESSED = 8 << 10,
  // So many bytes of tables are soon cleared and merged, even by one thread.
  SMALL_TABLE_BYTES = 32 << 10,
  // Hashing is quicker than a table of all the bins that has more limbs than this for each update.
  SPARSE_LIMBS_PER_UPDATE = 8,
  // The most updates that are hashed at once, and the least slots for each.
  HASHED_ENTRIES = 32 << 10,
  SLOTS_PER_UPDATE = 8,
  // Integers, and floats in any order, go straight to their bins if they are so few in all, or for
  // each bin.
  DIRECT_ENTRIES = 512,
  DIRECT_UPDATES_PER_BIN = 2,
  // A window of bins gets a table if it has so many hits in a sample of the updates, which is
  // worth taking from more than so many.
  WINDOW_HITS = 44,
  WINDOW_ENTRIES = 8 << 10,
  // It takes more hits to displace tables of all the bins, and none does if they are so busy.
  SURE_WINDOW_HITS = 61,
  BUSY_UPDATES_PER_BIN = 4,
  // In each batch, so many cells are tried, and are hot if a sample has so many of their updates.
  HOT_CANDIDATES = 6,
  HOT_SAMPLE = 64,
  HOT_MATCHES = 8,
};
