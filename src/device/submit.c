// A call's life on the GPU: plan, submit, wait. device/call.h has the kernels' side of it.
#include "device/driver.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>

void launch(gpu *g, kernel_region *region, int teams, const void *arguments, size_t bytes) {
  current_call *call = &g->call;
  call->launched++;
  if (call->is_planning) return;
  launch_header header = {.state = g->state};
  if (call->of) {
    header.room = (uint64_t)min64(call->of->room, ANY_ROOM) & ANY_ROOM;
    header.slot = (uint64_t)call->of->slot & SLOT_MASK;
    header.parity = g->parity;
    header.follows = call->of->follows || call->launched > 1;
    header.is_last = call->launched == call->launches;
    g->parity ^= true;
  }
  uint64_t words[ARGUMENT_WORDS] = {0};
  memcpy(words, arguments, bytes);
  memcpy(words, &header, sizeof header);
  region((intptr_t)g, teams, words);
}

// Grows the pools to what the plan has taken. Those of a call in flight have to stay. A call that
// waits for that comes back with its true counts, so the pools also try to grow to what its bounds
// wanted, or the same chain would wait there every time.
static bool has_room(gpu *g, bool may_grow) {
  bool fits = true;
  for (pool_name name = SCRATCH; name < POOL_COUNT; name++) {
    pool *p = &g->pools[name];
    if (!may_grow) p->missed = max64(p->missed, p->wanted);
    if (may_grow && p->missed > p->wanted) grow(g, name, p->missed);
    fits = fits && (p->wanted <= p->bytes || (may_grow && grow(g, name, p->wanted)));
  }
  return fits;
}

static void clean(gpu *g) {
  clear(g, g->state, offsetof(call_state, reports));
  clear(g, g->pools[ZEROS].data, g->pools[ZEROS].bytes);
  g->is_dirty = g->base.error;
}

bool submit_call(gpu_backend *b, const submission *s, result *r) {
  gpu *g = gpu_of(&b->base);
  for (pool *p = g->pools; p < g->pools + POOL_COUNT; p++) p->wanted = 0;
  g->submissions++;
  g->call = (current_call){.of = s, .is_planning = true};
  result trial = *r;
  s->submit(&b->base, s->work, &trial);
  int64_t launches = g->call.launched;
  // With no launch, nothing would stop the later calls if a pending count is out of range.
  g->call.needs_counts |= s->is_pending && launches == 0;
  bool fits = !g->call.needs_counts && has_room(g, !s->follows);

  // A call that launches nothing has reported already.
  for (int i = 0; i < RESULT_WORDS; i++)
    atomic_store_explicit(&g->reports[s->slot].words[i], fits && launches ? 0 : REPORTED,
                          memory_order_relaxed);
  if (fits && !s->only_plans) {
    if (g->is_dirty) clean(g);
    g->call = (current_call){.of = s, .launches = launches};
    r->status = s->submit(&b->base, s->work, r);
  } else if (!fits && !s->follows) {
    *r = (result){.status = SLUICE_NO_MEMORY};
  }
  g->call = (current_call){0};
  return fits || !s->follows;
}

void drain(gpu_backend *b) { DRIVE(gpu_of(&b->base), cuStreamSynchronize(CU_STREAM_LEGACY)); }

// Every word is read each time, so that both cache lines are fetched together.
static bool read_report(const report *from, uint32_t *to) {
  uint64_t all = REPORTED;
  for (int i = 0; i < RESULT_WORDS; i++) {
    uint64_t word = atomic_load_explicit(&from->words[i], memory_order_acquire);
    all &= word, to[i] = (uint32_t)word;
  }
  return all;
}

static int64_t nanoseconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

// Polling hears of a short call's end microseconds before the driver would. A long call is left to
// the driver, which waits in the way that the program has chosen, and notices a fault.
void await_call(gpu_backend *b, int slot, result *r) {
  enum { CUDA_ERROR_UNKNOWN = 999 };
  gpu *g = gpu_of(&b->base);
  uint32_t words[RESULT_WORDS] = {0};
  bool has_ended = read_report(&g->reports[slot], words);
  for (int64_t end = has_ended ? 0 : nanoseconds_now() + POLLING_NS;
       !b->error && !has_ended && nanoseconds_now() < end;)
    for (int i = 0; i < 64 && !has_ended; i++) has_ended = read_report(&g->reports[slot], words);
  if (!has_ended) drain(b);
  if (!has_ended && !b->error && !read_report(&g->reports[slot], words))
    b->error = CUDA_ERROR_UNKNOWN;

  result foreseen = *r; // by an operation that knew how its launches would end
  memcpy(r, words, sizeof words);
  if (r->status == SLUICE_OVERFLOW) r->position = ~r->position;
  if (r->ending != RAN_THROUGH || b->error) {
    drain(b); // the later launches report too, and their slots are about to be used again
    g->is_dirty = true;
  } else if (foreseen.ending != RAN_THROUGH || foreseen.status != SLUICE_OK) {
    *r = foreseen;
  }
}
