// A drill for every call and every way of using scratch, for tests of what surrounds a call: other
// threads, other processes, a lack of memory. A drill is right if it gives the bits that an
// undisturbed host context gave. Any thread may call run_drill() and run_drills().
#pragma once

#include "harness.h"

typedef enum {
  COPY,
  FILL,
  SELECT,
  MARK,
  COMPACT,
  RUN_LENGTHS,
  SCAN_INTEGERS,
  SCAN_FLOATS,
  SUM,
  ARGMAX,
  ARGMIN,
  TOP_FEW,
  BOTTOM_HALF,
  TOP_OF_SEGMENTS,
  MEDIANS,
  SEGMENT_SUMS,
  SEGMENT_ARGMAX,
  RUN_SUMS,
  SCAN_SEGMENTS,
  SEGMENT_IDS,
  SORT_PAIRS,
  SORT_RECORDS,
  SORT_SEGMENTS,
  BIN,
  BIN_COUNTS,
  PARTITION,
  SEARCH,
  REPEAT,
  GATHER,
  GATHER_COLUMNS,
  // The outputs of these hold the caller's data too, and a failure has to leave them alone.
  SELECT_IN_PLACE,
  COLUMNS_IN_PLACE,
  SCAN_IN_PLACE,
  UNIQUE,
  SORT_IN_PLACE,
  TWO_KEYS_IN_PLACE,
  BIN_IN_PLACE,
  SCATTER_LAST,
  SCATTER_MAX,
  ADD_SKIPPING_NONE,
  COUNT_INTO_FEW_BINS,
  ADD_FLOATS,
  ADD_DOUBLES,
  DRILLS
} drill;

// All of a drill's arrays lie in one block, the inputs first.
typedef struct {
  int64_t count, input_bytes, bytes;
  char *block;              // before any drill
  uint64_t digests[DRILLS]; // of the block and the reported numbers after each
} drill_plan;

// Random inputs of `count` items, at least 64, that last until the case ends.
const drill_plan *plan_drills(int64_t count);

// Enough items for every drill to take several host threads, or several tiles and radix passes.
int64_t drill_size(void);

typedef struct {
  const drill_plan *plan;
  sluice_context *context;
  sluice_array block;
  char *image; // of the block, on the host
  int encores; // more calls before the check, of a drill that leaves its inputs alone
  int64_t calls;
  sluice_status status;
  char message[512];
  uint64_t digest;
} station;

// The context and the memory last until close_station().
station open_station(const drill_plan *plan, int threads, sluice_place place);
void close_station(station *s);

// True if the drill succeeds with the right bits. It leaves its status and message in the station.
bool run_drill(station *s, drill which);

// Runs them all from `first` on, and around. Returns the first that is not right, or DRILLS.
drill run_drills(station *s, drill first);
void expect_drills_right(station *s);

// Some calls can do without their scratch. The others have to leave the caller's data as it was.
void expect_right_or_no_memory(station *s, drill which);
