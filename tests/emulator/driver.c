// A mock of the NVIDIA driver's calls that the front makes, set up by the environment.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int setting(const char *name, int otherwise) {
  const char *value = getenv(name);
  return value ? (int)strtol(value, NULL, 10) : otherwise;
}

int cuInit(unsigned flags) {
  enum { CUDA_ERROR_NOT_INITIALIZED = 3, CUDA_ERROR_NO_DEVICE = 100 };
  static _Atomic pid_t starter;
  if (starter && starter != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  starter = getpid();
  return setting("MOCK_GPU_COUNT", 1) && !flags ? 0 : CUDA_ERROR_NO_DEVICE;
}

int cuDeviceGetCount(int *count) {
  *count = setting("MOCK_GPU_COUNT", 1);
  return 0;
}

int cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDeviceGetName(char *name, int room, int device) {
  snprintf(name, (size_t)room, "Emulated GPU");
  return device < 0;
}

// Eight multiprocessors hold more teams than one step of a look-back covers.
int cuDeviceGetAttribute(int *value, int attribute, int device) {
  enum { MAJOR = 75, MINOR = 76 };
  int capability = setting("MOCK_GPU_CAPABILITY", 90);
  *value = attribute == MAJOR ? capability / 10 : attribute == MINOR ? capability % 10 : 8;
  return device < 0;
}

int cuDevicePrimaryCtxSetFlags_v2(int device, unsigned flags) { return device < 0 || flags; }

static int fails(const char *function) {
  const char *failing = getenv("MOCK_GPU_FAILS");
  return failing && strcmp(failing, function) == 0;
}

// Below zero, these would take away a context of the caller's.
static _Thread_local int retained, pushed;

int cuDevicePrimaryCtxRetain(void **context, int device) {
  if (device < 0 || fails(__func__)) return 1;
  *context = context;
  retained++;
  return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  if (--retained < 0) abort();
  return device < 0;
}

int cuCtxPushCurrent_v2(void *context) {
  if (!context || fails(__func__)) return 1;
  pushed++;
  return 0;
}

int cuCtxPopCurrent_v2(void **context) {
  if (--pushed < 0) abort();
  return !context;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
  *free_bytes = *total = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  return 0;
}

// A copy takes place only once it is awaited, so that a missing wait shows.
static _Thread_local struct {
  void *to;
  const void *from;
  size_t bytes;
} pending;

int cuStreamSynchronize(void *stream) {
  int error = !stream || fails(__func__);
  if (pending.bytes && !error) memcpy(pending.to, pending.from, pending.bytes);
  pending.bytes = 0;
  return error;
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream) {
  if (!pushed || fails(__func__)) return 1;
  cuStreamSynchronize(stream);
  pending.to = to, pending.from = from, pending.bytes = bytes;
  return 0;
}

// It cannot tell one address from another, so it calls all of them managed, or all one GPU's.
int cuPointerGetAttributes(unsigned count, const int *attributes, void **values,
                           const void *pointer) {
  enum { MEMORY_TYPE = 2, IS_MANAGED = 8, DEVICE_MEMORY = 2 };
  for (unsigned i = 0; i < count; i++)
    *(int *)values[i] = attributes[i] == MEMORY_TYPE  ? DEVICE_MEMORY
                        : attributes[i] == IS_MANAGED ? !setting("MOCK_GPU_OWNS_ALL", 0)
                                                      : setting("MOCK_GPU_OWNER", 0);
  return !pointer;
}
