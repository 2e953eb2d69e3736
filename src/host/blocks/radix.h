// The stable radix pass, which moves entries into buckets by a digit and keeps their order in each.
#pragma once

#include "host/blocks/spline.h"
#include "host/blocks/team.h"
#include "host/radix_tuning.h"
#include "host/simd/prefix.h"

#define workspace_bytes PER_SET(workspace_bytes)
#define lay_out_workspace PER_SET(lay_out_workspace)
#define in_a_buffer PER_SET(in_a_buffer)
#define stacked_bounds PER_SET(stacked_bounds)
#define radix_pass PER_SET(radix_pass)
#define radix_pass_by_spline PER_SET(radix_pass_by_spline)
#define radix_pass_of_payloads PER_SET(radix_pass_of_payloads)

enum { MOST_BUCKETS = 1 << MOST_DIGIT_BITS };

// The threads of an operation, and their memory. They share the buffers, and each has `local_bytes`
// of local memory, which it may use as it likes between passes.
typedef struct {
  int threads;
  char *local_memory;
  int64_t local_bytes;
  char *buffers[2]; // passes go from one to the other, and entries stay within their list's range
  int depth;        // how many passes enclose its work
  int64_t stacked;  // the bucket bounds that they hold
} workspace;

// What a workspace is made for. One that `makes_passes` always has both buffers.
typedef struct {
  int threads;
  int64_t local_bytes, buffer_bytes;
  bool makes_passes, has_both_buffers;
} workspace_needs;

int64_t workspace_bytes(const workspace_needs *needs);
workspace lay_out_workspace(const workspace_needs *needs, void *memory);

INLINE char *local_memory_of(const workspace *space, int64_t thread) {
  return space->local_memory + thread * space->local_bytes;
}

INLINE workspace part_for_thread(const workspace *space, int thread) {
  workspace alone = *space;
  alone.threads = 1;
  alone.local_memory = local_memory_of(space, thread);
  return alone;
}

// The workspace of the buckets of a pass.
INLINE workspace inside_pass(const workspace *space, int64_t buckets) {
  workspace inner = *space;
  inner.depth++;
  inner.stacked += buckets + 1;
  return inner;
}

INLINE bool is_for_one_thread(const entry_list *list, int threads) {
  return threads == 1 || list->count <= UNSHARED_ENTRIES;
}

// The digit's length for about so many buckets: more if the team needs more to keep busy, and no
// more than a pass can make.
INLINE int bits_for_buckets(int64_t buckets, const workspace *space) {
  buckets = max64(buckets, space->threads * STRIPES_PER_THREAD);
  return (int)min64(MOST_DIGIT_BITS, bit_length((uint64_t)buckets - 1));
}

INLINE digit digit_for_buckets(const entry_list *list, int64_t buckets, const workspace *space) {
  return leading_digit(list->lowest, list->highest, bits_for_buckets(buckets, space));
}

// A pass keeps its buckets' bounds here, beyond the local memory that others may use.
int64_t *stacked_bounds(const workspace *space);

// The buffer that a list's entries are not in.
INLINE char *other_buffer(const workspace *space, const entry_list *list) {
  return space->buffers[list->buffer == space->buffers[0]];
}

// The same list, packed into a buffer if it is still in its source.
entry_list in_a_buffer(entry_list list, const workspace *space);

typedef void list_visitor(void *work, const entry_list *list, const workspace *space);

// Makes a pass and visits every bucket, empty or not: large ones with the whole team, and the
// others each with one of its threads. Returns false, having visited none, if a key has no digit.
bool radix_pass(const entry_list *list, digit d, const workspace *space, list_visitor *visit,
                void *work);

// The same with a spline's buckets, whose lists all have this one's range of keys.
void radix_pass_by_spline(const entry_list *list, const spline *map, const workspace *space,
                          list_visitor *visit, void *work);

// Sorts the payloads alone by key, into the list's range of a contiguous array, if that has any
// room. A bucket whose places are negative is dropped. Returns where the buckets start, or null if
// a key is not the list's.
const int64_t *radix_pass_of_payloads(const entry_list *list, const workspace *space,
                                      const sluice_array *to);
