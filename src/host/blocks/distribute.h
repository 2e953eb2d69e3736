// A sort's usual pass, which splits a list by a spline into leaves of about equal length.
#pragma once

#include "host/blocks/leaf.h"

#define local_sort_bytes PER_SET(local_sort_bytes)
#define distribute PER_SET(distribute)

// The local memory that each thread needs for a list's passes and leaves. It is also enough for a
// shorter list, with any team that pays for that.
int64_t local_sort_bytes(int64_t count, int entry_size, int threads);

INLINE int bucket_bits_for(int64_t count, int threads) {
  int64_t buckets = max64(count / SORTED_BUCKET_ENTRIES, (int64_t)threads * BUCKETS_PER_THREAD);
  return (int)min64(MOST_DIGIT_BITS, bit_length((uint64_t)buckets - 1));
}

// Visits lists that keep their entries' order, and together hold them all in rising ranges of keys.
// One that comes with a single thread and fits a leaf has to be sorted as such.
void distribute(const entry_list *list, const spline *map, const workspace *space,
                list_visitor *visit, void *work);
