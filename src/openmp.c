// Two runtimes in one process bind and spin against each other. So regions start through GCC's
// entry point, which LLVM's runtime has too, and the loader picks the one that the program links.
#include "openmp.h"

#include <omp.h>
#include <pthread.h>
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define HAS_HAD_THREADS (!__libc_single_threaded)
#else
#define HAS_HAD_THREADS true
#endif

// What GCC compiles `omp parallel` to.
void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);

// LLVM's default versions of these symbols are its own, which GCC's runtime would not match.
#if defined(__ELF__) && defined(KMP_VERSION_MAJOR)
__asm__(".symver GOMP_parallel, GOMP_parallel@GOMP_4.0\n"
        ".symver omp_get_thread_num, omp_get_thread_num@OMP_1.0\n"
        ".symver omp_get_max_threads, omp_get_max_threads@OMP_1.0\n"
        ".symver omp_get_default_device, omp_get_default_device@OMP_4.0\n"
        ".symver omp_get_initial_device, omp_get_initial_device@OMP_4.5");
#endif

static _Thread_local unsigned team_size;

// After a fork, GCC's runtime would wait for threads that only the parent has.
static bool lost_threads;
static void note_fork(void) { lost_threads |= HAS_HAD_THREADS; }
__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, note_fork);
}

int openmp_threads(void) { return lost_threads ? 1 : omp_get_max_threads(); }
int openmp_device(void) { return omp_get_default_device(); }
int openmp_host_device(void) { return omp_get_initial_device(); }
int team_member(void) { return omp_get_thread_num(); }
void size_teams(int threads) { team_size = (unsigned)threads; }

typedef struct {
  int members;
  team_task *task;
  void *work;
} region;

static void take_part(void *data) {
  const region *r = data;
  int member = team_member();
  if (member < r->members) r->task(r->work, member);
}

void run_team(int members, team_task *task, void *work) {
  if (members == 1)
    task(work, 0);
  else
    GOMP_parallel(take_part, &(region){members, task, work}, lost_threads ? 1 : team_size, 0);
}
