#include "fibers.h"

#include "device/tuning.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>

#pragma omp begin declare target

// The stack's odd size spreads the fibers over the cache's sets.
enum { RESIDENT_TEAMS = 48, STACK_BYTES = (16 << 10) + 320, SHARED_BYTES = 48 << 10 };

typedef struct {
  void *stacks[WARP]; // where each lane stopped
  uint32_t values[2][WARP], votes[2];
  int turn;
  meeting purpose;
} warp;

typedef struct {
  warp warps[TEAM_WARPS];
  int number, at_barrier, exited;
  _Alignas(64) char shared[SHARED_BYTES];
  _Alignas(64) char stacks[TEAM_THREADS][STACK_BYTES];
} team;

fiber_place current_fiber;

static pthread_mutex_t one_grid = PTHREAD_MUTEX_INITIALIZER;
static team *pool, *current_team;
static void *scheduler;
static void (*kernel_thread)(void *, const uint64_t *);
static const uint64_t *kernel_words;
static uint64_t dice = 1;

enum { SAVED_REGISTERS = 6 };

// swapcontext would make a system call each time.
__attribute__((naked, noinline)) static void switch_stack(void **from, void *to) {
  __asm__("push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15;"
          "mov %rsp, (%rdi); mov %rsi, %rsp;"
          "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");
}

static warp *current_warp(void) { return &current_team->warps[current_fiber.thread / WARP]; }

const uint32_t *meet(meeting purpose, uint32_t value) {
  warp *w = current_warp();
  int lane = current_fiber.thread % WARP, turn = w->turn;
  if (lane == 0) w->purpose = purpose, w->votes[turn] = 0;
  if (w->purpose != purpose) abort(); // the lanes have diverged
  w->values[turn][lane] = value;
  w->votes[turn] |= (uint32_t)(value != 0) << lane;
  if (lane == WARP - 1) w->turn ^= 1;
  current_fiber.thread++;
  switch_stack(&w->stacks[lane], lane == WARP - 1 ? scheduler : w->stacks[lane + 1]);
  return w->values[turn];
}

uint32_t last_votes(void) { return current_warp()->votes[current_warp()->turn ^ 1]; }

static void fiber_main(void) {
  kernel_thread(current_team->shared, kernel_words);
  meet(MEET_AT_EXIT, 0);
}

static void start_team(team *t, int number, size_t shared_bytes) {
  t->number = number, t->at_barrier = t->exited = 0;
  memset(t->shared, 0xA5, shared_bytes);
  for (int thread = 0; thread < TEAM_THREADS; thread++) {
    void (**top)(void) = (void (**)(void))(t->stacks[thread] + STACK_BYTES);
    top[-2] = fiber_main;
    t->warps[thread / WARP].stacks[thread % WARP] = (void *)(top - 2 - SAVED_REGISTERS);
    t->warps[thread / WARP].purpose = MEET_IN_WARP;
  }
}

static unsigned roll(unsigned sides) {
  dice = dice * 6364136223846793005 + 1442695040888963407;
  return (unsigned)(dice >> 33) % sides;
}

// Runs a warp for a few meetings, or until it has to wait.
static void run_warp(team *t, int index) {
  warp *w = &t->warps[index];
  current_team = t;
  current_fiber.team = t->number, current_fiber.shared = t->shared;
  for (unsigned turns = 1 + roll(48); turns > 0 && w->purpose < MEET_IN_TEAM; turns--) {
    current_fiber.thread = index * WARP;
    switch_stack(&scheduler, w->stacks[0]);
    t->exited += w->purpose == MEET_AT_EXIT;
    t->at_barrier += w->purpose == MEET_IN_TEAM;
  }
  if (t->at_barrier > 0 && t->exited > 0) abort(); // a barrier that not all will reach
  if (t->at_barrier < TEAM_WARPS) return;
  t->at_barrier = 0;
  for (int i = 0; i < TEAM_WARPS; i++) t->warps[i].purpose = MEET_IN_WARP;
}

void run_fibers(int teams, size_t shared_bytes, void (*thread)(void *, const uint64_t *),
                const uint64_t *words) {
  pthread_mutex_lock(&one_grid);
  if (!pool) pool = aligned_alloc(64, RESIDENT_TEAMS * sizeof *pool);
  if (!pool || shared_bytes > SHARED_BYTES) abort();
  unsigned callers_mode = _mm_getcsr();
  _mm_setcsr(_MM_MASK_MASK); // a GPU has a floating-point mode of its own
  kernel_thread = thread, kernel_words = words, current_fiber.teams = teams;

  team *resident[RESIDENT_TEAMS];
  int running = 0, started = 0;
  for (; running < RESIDENT_TEAMS && running < teams; running++)
    start_team(resident[running] = &pool[running], started++, shared_bytes);
  while (running > 0) {
    team **t = &resident[roll((unsigned)running)];
    for (int i = 0; i < TEAM_WARPS; i++) run_warp(*t, (int)roll(TEAM_WARPS));
    if ((*t)->exited < TEAM_WARPS) continue;
    if (started < teams)
      start_team(*t, started++, shared_bytes);
    else
      *t = resident[--running];
  }
  _mm_setcsr(callers_mode);
  pthread_mutex_unlock(&one_grid);
}

#pragma omp end declare target
