// Opening and closing a context, and what it reports.
#include "host/host.h"
#include "platform/devices.h"
#include "platform/environment.h"
#include "runtime/call.h"
#include "runtime/loops.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Holds the report of a call that has no context to leave it in: of sluice_open, or of one whose
// context is null or in use.
static _Thread_local sluice_context opening;
static _Thread_local const sluice_context *found_in_use;

sluice_status fail(sluice_context *context, sluice_status status, const char *format, ...) {
  char *message = context->last.message;
  size_t used = (size_t)snprintf(message, MESSAGE_BYTES, "%s: ", context->call_name);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message + used, MESSAGE_BYTES - used, format, arguments);
  va_end(arguments);
  return context->last.error.status = status;
}

bool claim(sluice_context *context) {
  const void *self = (const void *)&found_in_use, *user = NULL;
  if (!context) return false;
  bool is_ours = atomic_compare_exchange_strong_explicit(
                     &context->user, &user, self, memory_order_acquire, memory_order_relaxed) ||
                 user == self;
  found_in_use = is_ours ? NULL : context;
  if (is_ours) context->depth++;
  return is_ours;
}

void await_turn(sluice_context *context) {
  while (!claim(context)) sched_yield();
}

void leave(sluice_context *context) {
  if (--context->depth == 0) atomic_store_explicit(&context->user, NULL, memory_order_release);
}

sluice_status enter(sluice_context *context, const char *call_name) {
  if (claim(context)) {
    begin_report(context, call_name);
    return SLUICE_OK;
  }
  // If sluice_open has failed, its report is the cause of a null context.
  if (!context && opening.last.error.status && strcmp(opening.call_name, "sluice_open") == 0)
    return SLUICE_BAD_ARGUMENT;
  begin_report(&opening, call_name);
  fail(&opening, SLUICE_BAD_ARGUMENT, "%s",
       context
           ? "another thread is in a call on this context; give each thread a context of its own"
           : "the context is null; open one with sluice_open");
  return SLUICE_BAD_ARGUMENT;
}

static sluice_status complete_options(sluice_options *options, const vocabulary *words) {
  if ((unsigned)options->backend > SLUICE_ON_GPU || options->threads < 0 ||
      (options->choose_device && options->device < 0))
    return fail(&opening, SLUICE_BAD_ARGUMENT, "backend, threads or device is out of range; %s",
                words->default_options);
  for (int i = 0; i < COUNT_OF(options->reserved); i++)
    if (options->reserved[i])
      return fail(&opening, SLUICE_BAD_ARGUMENT,
                  "an option is set that version " SLUICE_VERSION
                  " does not know; start the options from {0}, or upgrade");

  const char *wish = options->backend == SLUICE_AUTO ? setting("SLUICE_BACKEND") : NULL;
  if (wish && strcmp(wish, "host") == 0)
    options->backend = SLUICE_ON_HOST;
  else if (wish && strcmp(wish, "gpu") == 0)
    options->backend = SLUICE_ON_GPU;
  else if (wish && strcmp(wish, "auto") != 0)
    return fail(&opening, SLUICE_BAD_ARGUMENT, "SLUICE_BACKEND is \"%s\"; use auto, host or gpu",
                wish);

  if (!options->choose_device && options->backend != SLUICE_ON_HOST)
    options->device = openmp_device();
  return SLUICE_OK;
}

// A number that the user gave stands. The runtime's own default counts the affinity mask.
static thread_wish wish_of(const sluice_options *options) {
  bool is_given = options->threads || setting("OMP_NUM_THREADS");
  return (thread_wish){options->threads, is_given ? INT_MAX : granted_processors()};
}

static sluice_status open_backends(sluice_context *context) {
  const char *widest = setting("SLUICE_ISA");
  sluice_status status =
      host_open(&context->host, context->threads, widest, &context->instruction_set);
  if (status == SLUICE_BAD_ARGUMENT)
    return fail(&opening, status, "SLUICE_ISA is \"%s\"; use " INSTRUCTION_SETS, widest);
  if (status != SLUICE_OK) return fail(&opening, status, "out of host memory");
  return context->options.backend == SLUICE_ON_GPU ? require_home(context, &opening) : SLUICE_OK;
}

sluice_status sluice_open_with_words(sluice_context **context, const sluice_options *options,
                                     const vocabulary *words) {
  begin_report(&opening, "sluice_open");
  if (!context) return fail(&opening, SLUICE_BAD_ARGUMENT, "`context` is null; pass its address");
  *context = NULL;
  sluice_options complete = options ? *options : (sluice_options){0};
  TRY(complete_options(&complete, words));

  const char *launch = setting("SLUICE_LAUNCH");
  bool by_openmp = launch && strcmp(launch, "openmp") == 0;
  if (launch && !by_openmp && strcmp(launch, "stream") != 0)
    return fail(&opening, SLUICE_BAD_ARGUMENT, "SLUICE_LAUNCH is \"%s\"; use stream or openmp",
                launch);

  sluice_context *opened = calloc(1, sizeof *opened);
  if (!opened) return fail(&opening, SLUICE_NO_MEMORY, "out of host memory");
  opened->options = complete;
  opened->words = words;
  opened->logs = setting("SLUICE_LOG") && strcmp(setting("SLUICE_LOG"), "0") != 0;
  opened->device = -1;
  opened->by_openmp = by_openmp;
  // The program may start CUDA at any time, and its pinned arrays then look like any others.
  opened->driver = driver_load();
  opened->threads = wish_of(&complete);
  begin_report(opened, opening.call_name);
  sluice_status status = open_backends(opened);
  if (status == SLUICE_OK)
    *context = opened;
  else
    sluice_close(opened);
  return status;
}

sluice_status sluice_open(sluice_context **context, const sluice_options *options) {
  return sluice_open_with_words(context, options, &c_words);
}

void sluice_close(sluice_context *context) {
  if (!context) return;
  settle(context);
  context->queue.is_open = false;
  release_queue(&context->queue);
  release_loops(context, true);
  if (context->host) context->host->close(context->host);
  for (gpu_backend *gpu = open_gpus(context), *next; gpu; gpu = next) {
    next = gpu->next;
    gpu->base.close(&gpu->base);
  }
  free(context);
}

sluice_error sluice_last_error(const sluice_context *context) {
  if (!opening.call_name) begin_report(&opening, "sluice_open");
  const failure *last = context && context != found_in_use ? &context->last : &opening.last;
  sluice_error error = last->error;
  error.message = last->message;
  return error;
}

sluice_backend sluice_ran_on(const sluice_context *context) {
  return context ? context->ran_on : SLUICE_AUTO;
}

sluice_info sluice_describe(sluice_context *context) {
  sluice_info info = {SLUICE_VERSION, .instruction_set = "", .why_no_gpu = "the context is null"};
  if (!context) return info;
  await_turn(context);
  const gpu_backend *home = find_home(context);
  info.instruction_set = context->instruction_set;
  info.threads = size_teams(context->threads);
  info.gpus = context->gpu_count;
  info.gpu = home ? context->gpu_name : NULL;
  info.why_no_gpu = home ? NULL : context->no_gpu.message;
  info.launcher = home ? home->launcher : NULL;
  leave(context);
  return info;
}

int sluice_device_number(sluice_context *context) {
  if (!context) return openmp_host_device();
  await_turn(context);
  const gpu_backend *home = find_home(context);
  if (home && context->device < 0)
    context->device = device_of_ordinal(context->driver, RTLD_DEFAULT, home->ordinal);
  int device = !home ? openmp_host_device() : context->device < 0 ? home->ordinal : context->device;
  leave(context);
  return device;
}
