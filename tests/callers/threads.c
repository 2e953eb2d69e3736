// Sluice's work has to run on all the threads of its caller's OpenMP runtime, where they are bound,
// and on no others. Prints how many threads that is. Run it with OMP_WAIT_POLICY=passive, so that
// a thread's CPU time is work.
#include <dirent.h>
#include <omp.h>
#include <sched.h>
#include <sluice/sluice.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ITEMS_A_THREAD = 1 << 21, MOST_THREADS = 1024 };
enum { ENOUGH_MILLISECONDS = 50, PATIENCE_MILLISECONDS = 3000 };

typedef struct {
  int64_t milliseconds;
  cpu_set_t cores;
} thread_state;

static void require(bool holds, const char *failure) {
  if (holds) return;
  fprintf(stderr, "%s\n", failure);
  exit(EXIT_FAILURE);
}

static int64_t milliseconds_on(clockid_t clock) {
  struct timespec used;
  clock_gettime(clock, &used);
  return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

static void survey(thread_state *states, int threads) {
#pragma omp parallel num_threads(threads)
  {
    thread_state *own = &states[omp_get_thread_num()];
    own->milliseconds = milliseconds_on(CLOCK_THREAD_CPUTIME_ID);
    sched_getaffinity(0, sizeof own->cores, &own->cores);
  }
}

static int threads_in_process(void) {
  DIR *tasks = opendir("/proc/self/task");
  require(tasks, "There is no /proc/self/task.");
  int count = 0;
  for (struct dirent *entry; (entry = readdir(tasks));) count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

int main(void) {
  sluice_context *context;
  require(sluice_open(&context, &(sluice_options){.backend = SLUICE_ON_HOST}) == SLUICE_OK,
          "The context does not open.");
  int threads = sluice_describe(context).threads;
  int64_t count = (int64_t)threads * ITEMS_A_THREAD;
  float *items = calloc((size_t)count, sizeof *items);
  require(items && threads > 0 && threads <= MOST_THREADS, "The number of threads is impossible.");

  static thread_state before[MOST_THREADS], after[MOST_THREADS];
  survey(before, threads);
  for (int busy = 0; busy < threads;) {
    require(milliseconds_on(CLOCK_PROCESS_CPUTIME_ID) < (int64_t)threads * PATIENCE_MILLISECONDS,
            "One of the caller's threads gets none of Sluice's work.");
    for (int i = 0; i < 10; i++)
      require(sluice_sum(context, sluice_host(items, count), &(sluice_number){0}) == SLUICE_OK,
              "The sum failed.");
    require(threads_in_process() == threads, "Sluice has a pool of threads of its own.");
    survey(after, threads);
    while (busy < threads &&
           after[busy].milliseconds - before[busy].milliseconds >= ENOUGH_MILLISECONDS)
      busy++;
  }

  cpu_set_t all = {0};
  for (int i = 0; i < threads; i++) {
    require(CPU_EQUAL(&before[i].cores, &after[i].cores), "Sluice moved one of the threads.");
    CPU_OR(&all, &all, &after[i].cores);
  }
  require(CPU_COUNT(&all) >= threads, "The threads have fewer cores than one each.");
  printf("%d\n", threads);
  free(items);
  sluice_close(context);
}
