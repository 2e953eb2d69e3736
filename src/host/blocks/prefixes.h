// Shortens keys to prefixes of at most 31 bits, which never fall where the keys rise, and whose
// leading bits tell as many of the keys apart as is cheap.
#pragma once

#include "host/blocks/entries.h"

#define find_prefixes PER_SET(find_prefixes)

typedef struct {
  uint32_t greatest; // none is above it, and it is 0 only if all keys are equal
  bool is_exact;     // prefixes tie only if keys do
} prefix_range;

// For a list in a buffer. Works harder where the prefixes would have more than `useful_bits`.
prefix_range find_prefixes(const entry_list *list, int useful_bits, uint32_t *prefixes);
