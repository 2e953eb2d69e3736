// The state behind a sluice_context, and how a call reports its outcome.
#pragma once

#include "device/module.h"
#include "driver.h"

enum { MESSAGE_BYTES = 384 };

struct sluice_context {
  sluice_options options; // with the defaults filled in
  backend *host;
  const char *instruction_set;

  // The GPU is looked for when it is first wanted.
  bool gpu_sought;
  gpu_backend *gpu;
  int gpu_ordinal; // the driver's number for it
  cuda_driver driver;
  char gpu_name[128];
  char why_no_gpu[MESSAGE_BYTES];

  const char *call_name;
  sluice_backend ran_on;
  sluice_error error;
  char message[MESSAGE_BYTES];
};

// Starts a call's report as a success.
static inline void begin_report(sluice_context *context, const char *call_name) {
  context->call_name = call_name;
  context->error = (sluice_error){.position = -1, .message = ""};
}

// Records a failure of the current call, and returns `status`.
__attribute__((cold, format(printf, 3, 4))) sluice_status fail(sluice_context *context,
                                                               sluice_status status,
                                                               const char *format, ...);

// The context's GPU, or null with the reason in why_no_gpu.
gpu_backend *find_gpu(sluice_context *context);
