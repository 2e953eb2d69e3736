// What the loops of loop.h and the library tell each other. It is not a stable interface.
//
// A copy to or from the GPU would take as long as a short loop. So a region gets all that it needs
// in one integer, leaves its memory on the device ready for the next, and writes its results
// straight to host memory.
#ifndef SLUICE_LOOP_STATE_H
#define SLUICE_LOOP_STATE_H

#include <sluice/exact.h>

enum {
  SLUICE_MOST_SUMS = 16,
  SLUICE_SUM_WORDS = SLUICE_DOUBLE_DIGITS + 1, // the last has the SLUICE_SAW_ bits

  SLUICE_LOOP_THREADS = 256,
  // The most items of a tile that one thread takes. A short loop has smaller tiles, so that all
  // threads get some, but then no more than SLUICE_SMALL_TILES.
  SLUICE_GPU_TILE_ROWS = 32,
  SLUICE_HOST_TILE_ROWS = 8192,
  SLUICE_SMALL_TILES = 4096,

  // The most that a host thread gathers for the library to add, and to how many it pads them.
  SLUICE_BATCH_VALUES = 512,
  SLUICE_BATCH_LINE = 8,
  SLUICE_RUNNING_TOTAL_WORDS = 640,
};

typedef enum {
  SLUICE_NO_FAULT,
  SLUICE_FAULT_REPEATED, // more than one loop used the handle
  SLUICE_FAULT_KIND,     // the handle of a list was used for sums, or the reverse
  SLUICE_FAULT_ITEMS,    // they are negative, or more than the links are for
  SLUICE_FAULT_CAPACITY, // it is negative
  SLUICE_FAULT_COUNT,    // an item's is negative or above INT32_MAX
  SLUICE_FAULT_TOO_MANY, // the outputs do not fit a link
} sluice_fault;

// Adds a word of one sum to that of another, which many threads may do at once. The digits are
// signed and of 32 bits, so that nothing has to be carried.
SLUICE_INLINE void sluice_merge_word(int64_t *sum, int word, int64_t amount) {
  if (!amount) return;
  if (word < SLUICE_DOUBLE_DIGITS)
    __atomic_fetch_add(sum + word, amount, __ATOMIC_RELAXED);
  else
    __atomic_fetch_or(sum + word, amount, __ATOMIC_RELAXED);
}

// In host memory. It starts as zeros.
typedef struct {
  uint32_t fault;
  uint32_t epoch;                  // of the loop that has written its results
  int64_t items, length, capacity; // of a list
  int64_t sum_count;
  uint32_t host_tickets;
  int64_t sums[SLUICE_MOST_SUMS][SLUICE_SUM_WORDS]; // in the units of an accumulator's digits
} sluice_loop_report;

// A host thread's sum, which starts as zeros and which only the library reads.
typedef struct {
  __attribute__((aligned(64))) int64_t words[SLUICE_RUNNING_TOTAL_WORDS];
} sluice_running_total;

// Adds a batch to the total, and then that to `sum`, unless that is null.
typedef void sluice_host_adder(sluice_running_total *, const double *values, int64_t count,
                               int64_t *sum);

// Where the loop runs. The links of the look-back follow it.
typedef struct {
  sluice_loop_report *report;
  sluice_host_adder *add_on_host;
  int64_t sums[SLUICE_MOST_SUMS][SLUICE_SUM_WORDS];
  uint32_t last_epoch; // that a loop has run with
  uint32_t counter;    // of a GPU's tickets, or of its teams that have finished adding
} sluice_loop_state;

// The address of a state, which is aligned to 256 bytes, with an epoch above it and these below.
typedef uint64_t sluice_handle;
enum {
  SLUICE_HANDLE_LINKS = 63, // their number is 2 to this power
  SLUICE_HANDLE_SUMS = 64,
  SLUICE_HANDLE_ON_GPU = 128,
  SLUICE_STATE_ALIGNMENT = 256,
  SLUICE_EPOCH_SHIFT = 48,
};

SLUICE_INLINE uint16_t sluice_epoch_of(sluice_handle handle) {
  return (uint16_t)(handle >> SLUICE_EPOCH_SHIFT);
}

SLUICE_INLINE sluice_loop_state *sluice_state_of(sluice_handle handle) {
  uintptr_t address = handle & ((UINT64_C(1) << SLUICE_EPOCH_SHIFT) - SLUICE_STATE_ALIGNMENT);
#ifdef __NVPTX__ // for the cheaper kind of load and store
  return (sluice_loop_state *)(__attribute__((address_space(1))) sluice_loop_state *)address;
#else
  return (sluice_loop_state *)address;
#endif
}

#endif
