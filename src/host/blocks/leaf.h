// Stable sorts by one thread in its cache. They use leaf_bytes() of the first thread's local
// memory, and clobber the list's range of a buffer. The sorted entries are in one or the other.
#pragma once

#include "host/blocks/radix.h"

#define leaf_bytes PER_SET(leaf_bytes)
#define sort_leaf PER_SET(sort_leaf)
#define sort_short_segments PER_SET(sort_short_segments)

// The most entries of segments that are sorted together, and of one such segment.
enum { SHORT_BATCH = 4 << 10, SHORT_SEGMENT = VECTOR_BYTES * VECTOR_BYTES };

int64_t leaf_bytes(int64_t count, int entry_size);

// For at most LEAF_ENTRIES.
entry_list sort_leaf(const entry_list *list, const workspace *space);

// Segment s is the list's entries from bounds[s] - bounds[0] on.
entry_list sort_short_segments(const entry_list *list, const int64_t *bounds, int64_t segments,
                               const workspace *space);
