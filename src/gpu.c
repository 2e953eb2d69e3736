// Finding a context's GPU. Loading the offload module maps the whole LLVM runtime and opens every
// GPU, and that runtime aborts on what it dislikes, so all that can be checked is checked first.
#include "context.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

__attribute__((format(printf, 2, 3))) static bool no_gpu(sluice_context *context,
                                                         const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context->why_no_gpu, sizeof context->why_no_gpu, format, arguments);
  va_end(arguments);
  return false;
}

static bool gpu_is_allowed(sluice_context *context) {
  if (context->options.backend == SLUICE_ON_HOST)
    return no_gpu(context, "the context is held to the host by SLUICE_ON_HOST or SLUICE_BACKEND");
  const char *offload = getenv("OMP_TARGET_OFFLOAD");
  if (offload && strcasecmp(offload, "disabled") == 0)
    return no_gpu(context, "OMP_TARGET_OFFLOAD is disabled; unset it");
  if (!WITH_OFFLOAD)
    return no_gpu(context, "this build has no GPU support; build with Clang 19 and CUDA 12");
  return true;
}

// Machine code runs on later GPUs of the same major version.
static bool has_kernels_for(int capability) {
  static const int built[] = {GPU_ARCHITECTURES};
  for (int i = 0; i < COUNT_OF(built); i++)
    if (built[i] / 10 == capability / 10 && built[i] <= capability) return true;
  return false;
}

static bool driver_has_gpu(sluice_context *context) {
  cuda_driver *driver = &context->driver;
  if (!driver_load(driver))
    return no_gpu(context, "there is no NVIDIA driver (libcuda.so.1); run on a machine with one");
  int count = 0, error = driver->init(0);
  if (error || driver->device_count(&count) || count == 0)
    return no_gpu(context,
                  "the NVIDIA driver finds no device (CUDA status %d); check nvidia-smi and "
                  "CUDA_VISIBLE_DEVICES",
                  error);
  for (int ordinal = 0; ordinal < count; ordinal++)
    if (has_kernels_for(driver_capability(driver, ordinal))) return true;
  return no_gpu(context,
                "this build has no kernels for the GPU's architecture, sm_%d; add it to "
                "SLUICE_GPU_ARCHITECTURES",
                driver_capability(driver, 0));
}

static bool open_module(sluice_context *context) {
  void *module = dlopen("libsluice-offload.so." SLUICE_VERSION, RTLD_NOW);
  module_open *open_gpu = NULL;
  if (!module || !bind_function(module, MODULE_OPEN, (void *)&open_gpu))
    return no_gpu(context,
                  "the offload module does not load (%s); keep it beside libsluice, with LLVM's "
                  "offload runtime installed",
                  dlerror());

  const char *problem = open_gpu(&context->gpu, context->options.device);
  return !problem || no_gpu(context, "device %d %s", context->options.device, problem);
}

static void introduce_to_driver(sluice_context *context) {
  const cuda_driver *driver = &context->driver;
  context->gpu_ordinal = (int)max64(driver_owner(driver, context->gpu->landmark), 0);
  context->gpu->multiprocessors = driver_multiprocessors(driver, context->gpu_ordinal);
  int device = 0;
  driver->device_at(&device, context->gpu_ordinal);
  driver->device_name(context->gpu_name, sizeof context->gpu_name, device);
  if (!context->options.keep_blocking_sync) driver->set_primary_context_flags(device, 0);
}

gpu_backend *find_gpu(sluice_context *context) {
  if (!context->gpu_sought) {
    context->gpu_sought = true;
    if (gpu_is_allowed(context) && driver_has_gpu(context) && open_module(context))
      introduce_to_driver(context);
  }
  return context->gpu;
}
