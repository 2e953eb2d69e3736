// The state behind a sluice_context, and how a call reports its outcome.
#pragma once

#include "device/module.h"
#include "platform/driver.h"
#include "platform/openmp.h"
#include "runtime/queue.h"
#include "runtime/words.h"

#include <string.h>

typedef struct user_loop user_loop;

struct sluice_context {
  sluice_options options; // with the back end and the default device filled in
  const vocabulary *words;
  thread_wish threads;
  bool logs;
  bool by_openmp;  // SLUICE_LAUNCH=openmp
  bool only_plans; // calls succeed once they are checked and have their scratch, and do no work
  backend *host;
  const char *instruction_set;

  // The thread that is in a call, and how many calls deep.
  const void *_Atomic user;
  int depth;

  // A GPU is opened when it is first wanted. See gpu.c.
  const cuda_driver *driver;
  bool has_sought_driver, has_sought_home;
  int gpu_count;
  gpu_backend *gpus; // all that are open, as a list
  gpu_backend *home; // which takes the work and the memory that name no GPU themselves
  gpu_backend *gpu;  // of the latest call that ran on one
  int device;        // OpenMP's number for the home, or -1 until that is asked for
  char gpu_name[128];
  failure no_gpu; // why there is no home

  queue queue;
  user_loop *loops; // MOST_OPEN_LOOPS of them, or null: see loops.c

  const char *call_name;
  sluice_backend ran_on;
  failure last;
};

// Starts a call's report as a success.
static inline void begin_report(sluice_context *context, const char *call_name) {
  context->call_name = call_name;
  context->last.error = (sluice_error){.position = -1};
  context->last.message[0] = '\0';
}

// Takes the context for this thread until leave(). False if it is null or another thread has it.
bool claim(sluice_context *context);

// Does that, and begins the report. If it fails, the report is this thread's own.
sluice_status enter(sluice_context *context, const char *call_name);

// The same for a function that has no way to fail: it waits for the other thread.
void await_turn(sluice_context *context);

void leave(sluice_context *context);

// Records a failure of the current call, and returns `status`.
__attribute__((cold, format(printf, 3, 4))) sluice_status fail(sluice_context *context,
                                                               sluice_status status,
                                                               const char *format, ...);

// The last failure's message, without the name of its call.
static inline const char *cause_of(const sluice_context *context) {
  return context->last.error.status ? strchr(context->last.message, ' ') + 1 : "";
}

// ---- gpu.c ----

// Starts the driver if the context may use a GPU.
void seek_driver(sluice_context *context);

// The context's home GPU, or null with the reason in no_gpu.
gpu_backend *find_home(sluice_context *context);

// Finds it, or fails in the name of the reporter's call.
sluice_status require_home(sluice_context *context, sluice_context *reporter);

// The GPU with that ordinal, which becomes the home of a context that has yet to choose one. Null,
// with the reason in *why, if it cannot be used.
gpu_backend *find_gpu(sluice_context *context, int ordinal, failure *why);

// The context's open GPUs, unless it has lost them to a fork.
gpu_backend *open_gpus(const sluice_context *context);

// Reports and clears the driver's failure, if there has been one.
sluice_status check_gpu(sluice_context *context, gpu_backend *gpu);
