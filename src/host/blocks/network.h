// A sorting network for signed words of 4 bytes.
#pragma once

#include "host/simd/vector.h"

#define sort_tile PER_SET(sort_tile)
#define sort_strips PER_SET(sort_strips)

// What the registers sort at once.
enum { TILE_ROWS = 16, TILE_WORDS = TILE_ROWS * VECTOR_BYTES / 4 };

// Sorts the first `count` words of a tile into another, which may be the same.
void sort_tile(uint32_t *sorted, const uint32_t *words, int64_t count);

// A tile can instead sort some shorter lists, each into a strip of its own.
enum { STRIP_WORDS = 4 * TILE_ROWS, TILE_STRIPS = TILE_WORDS / STRIP_WORDS };

typedef struct {
  uint32_t first, count;
} strip;

// Reads STRIP_WORDS from the start of each list.
void sort_strips(uint32_t *sorted, const uint32_t *words, const strip strips[TILE_STRIPS]);
