// What each thread does with a job, and the places where it can run: a GPU, a host `parallel`
// region, or in a build of its own the fibers that stand in for a GPU's warps.
#include "harness/harness.h"
#include "job.h"

typedef struct {
  sluice_team_scratch team;
  sluice_queue_scratch queue;
  sluice_scored best[MOST_LISTED];
} shared_memory;

SLUICE_INLINE void make_call(sluice_team *team, job *j, primitive call, exchange *mine) {
  if (call == SCAN) {
    mine->result = sluice_team_scan(team, mine->value, &mine->shared_result);
  } else if (call == COMPACT) {
    int count;
    mine->result = sluice_team_compact(team, mine->value != 0, &count);
    mine->shared_result = count;
  } else if (call == APPEND) {
    sluice_slots slots = sluice_team_append(team, (int)mine->value, &j->length, j->capacity);
    mine->result = slots.first;
    mine->shared_result = slots.end;
  } else {
    sluice_scored winner = sluice_team_argmax(team, mine->score, mine->value);
    mine->result = winner.id;
    mine->shared_result = (int64_t)sluice_bits_of_double(winner.score);
  }
}

SLUICE_INLINE void fill_queue(sluice_team *team, job *j, int number, shared_memory *shared, int q) {
  queue_job *wanted = &j->queues[q];
  sluice_queue queue;
  sluice_queue_begin(&queue, team, &shared->queue, shared->best, wanted->k);
  int steps = j->steps / QUEUES;
  for (int first = 0; first < steps; first += OFFERS_PER_QUESTION) {
    int count = (int)min64(OFFERS_PER_QUESTION, steps - first);
    const exchange *mine = exchanges_of(j, number, q * steps + first) + team->thread;
    double bound = NAN;
    for (int i = 0; i < count; i++)
      if (isnan(bound) || mine[i * j->threads].score > bound) bound = mine[i * j->threads].score;
    if (wanted->asks_first && !sluice_queue_wants(&queue, bound)) continue;
    for (int i = 0; i < count; i++)
      sluice_queue_offer(&queue, mine[i * j->threads].score, mine[i * j->threads].value);
  }
  int found = sluice_queue_finish(&queue);
  if (team->thread == team->threads - 1) wanted->found[number] = found;
  for (int i = team->threads - 1 - team->thread; i < wanted->k; i += team->threads)
    wanted->best[number][i] = shared->best[i];
}

SLUICE_INLINE void work(sluice_team *team, job *j, int number, shared_memory *shared) {
  if (number == 0 && team->thread == 0) {
    j->granted_threads = team->threads;
    j->ran_on_host = omp_is_initial_device();
  }
  if (team->threads != j->threads) return;
  if (j->offers) {
    for (int q = 0; q < QUEUES; q++) fill_queue(team, j, number, shared, q);
  } else {
    for (int step = 0; step < j->steps; step++)
      make_call(team, j, j->calls[step], exchanges_of(j, number, step) + team->thread);
  }
}

static int64_t job_bytes(int threads, int steps) {
  return (int64_t)(sizeof(job) + sizeof(exchange) * TEAMS * (size_t)threads * (size_t)steps);
}

#ifdef ON_FIBERS

static const int sizes[] = {TEAM_THREADS};

static void fiber(void *memory, const uint64_t *words) {
  shared_memory *shared = memory;
  sluice_team team = sluice_team_join(&shared->team);
  work(&team, (job *)words[0], current_fiber.team, shared);
}

static void launch(job *j) {
  run_fibers(TEAMS, sizeof(shared_memory), fiber, (const uint64_t[]){(uintptr_t)j});
}

#else

static const int sizes[] = {1, 2, 7, 31, 32, 33, 100, 256, 1000, 1024};

#if WITH_OFFLOAD
// The bound leaves each of 1024 threads its share of the registers.
#define ANY_TEAM_SIZE ompx_attribute(__attribute__((launch_bounds(1024))))

static void launch_whole_teams(char *block, int64_t bytes, int threads, int device) {
#pragma omp target teams distribute device(device) thread_limit(threads) map(block[0 : bytes])     \
    ANY_TEAM_SIZE
  for (int number = 0; number < TEAMS; number++) {
    shared_memory shared;
#pragma omp parallel
    {
      sluice_team team = sluice_team_join(&shared.team);
      work(&team, (job *)block, number, &shared);
    }
  }
}

// With fewer teams than turns, a team enters the region again and finds its scratch used.
static void launch_with_idle_threads(char *block, int64_t bytes, int threads, int launched,
                                     int device) {
#pragma omp target teams distribute device(device) num_teams(TEAMS - 1) thread_limit(launched)     \
    map(block[0 : bytes]) ANY_TEAM_SIZE
  for (int number = 0; number < TEAMS; number++) {
    shared_memory shared;
#pragma omp parallel num_threads(threads)
    {
      sluice_team team = sluice_team_join(&shared.team);
      work(&team, (job *)block, number, &shared);
    }
  }
}
#endif

static void launch(job *j) {
  int threads = j->threads;
#if WITH_OFFLOAD
  int device = sluice_device_number(porter());
  if (device != omp_get_initial_device()) {
    int64_t bytes = job_bytes(threads, j->steps);
    if (j->idle_threads)
      launch_with_idle_threads((char *)j, bytes, threads, threads + j->idle_threads, device);
    else
      launch_whole_teams((char *)j, bytes, threads, device);
    return;
  }
#endif
  for (int number = 0; number < TEAMS; number++) {
    shared_memory shared;
    memset(&shared, 0xA5, sizeof shared);
#pragma omp parallel num_threads(threads)
    {
      sluice_team team = sluice_team_join(&shared.team);
      work(&team, j, number, &shared);
    }
  }
}

#endif

static bool on_host_threads(void) { return SLUICE_LANES == 1 && !targets_gpu(); }

int team_sizes(bool crowds) {
  int count = COUNT_OF(sizes);
  while (!crowds && on_host_threads() && sizes[count - 1] > 33) count--;
  return count;
}

int team_size(int i, bool crowds) { return sizes[i % team_sizes(crowds)]; }

int affordable_calls(int threads) {
  return on_host_threads() ? (int)min64(MOST_CALLS, 1 + 200 / threads) : MOST_CALLS;
}

job *new_job(int threads, int steps) {
  job *j = temporary(job_bytes(threads, steps));
  memset(j, 0, (size_t)job_bytes(threads, steps));
  j->threads = threads;
  j->steps = steps;
  return j;
}

void leave_threads_idle(job *j, int kind) {
  enum { WARP = 32, MOST_THREADS = 1024 };
  const int idle[IDLE_KINDS] = {1, WARP - j->threads % WARP, MOST_THREADS};
  j->idle_threads = (int)min64(idle[kind], MOST_THREADS - j->threads);
}

void run(job *j) {
  launch(j);
  expect_equal(j->granted_threads, j->threads);
  if (targets_gpu()) expect(!j->ran_on_host, "the teams ran on the host");
}
