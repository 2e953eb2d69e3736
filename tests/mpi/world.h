// Every rank draws the same whole input, and expects of its part what a local call makes of the
// whole. So a case draws all that the ranks share before divide(), after which their draws differ.
#pragma once

#include "harness/harness.h"
#include <sluice/mpi.h>

// A rank that fails a test ends the job, since the others would wait for it.
#define WORLD_TEST(name)                                                                           \
  static void name##_body(void);                                                                   \
  TEST(name) { run_on_world(name##_body); }                                                        \
  static void name##_body(void)

void run_on_world(void (*body)(void));
extern sluice_group world;

typedef struct {
  int64_t first, count;
} part;

// Each rank's part of so many items. Parts are often empty, and sometimes even.
const part *cut_up(int64_t count);
void draw_apart(void);
part divide(int64_t count); // does both, and gives this rank's

operand *part_of(const operand *whole, part own); // null for null
sluice_array items_of(const operand *op);         // for a local call on its own items

// The worst of the ranks' statuses, when each has so much room for so many results.
sluice_status status_for_room(int64_t needed, int64_t room);

// Expects a global call's status, and what its last error holds.
#define expect_global(call, status, position, needed)                                              \
  do {                                                                                             \
    sluice_status got = (call);                                                                    \
    expect(got == (status), "status %d: %s", got, sluice_last_error(context).message);             \
    check_report(status, position, needed);                                                        \
  } while (0)
void check_report(sluice_status, int64_t position, int64_t needed);
