// What the front sees of the offload module, which holds the kernels and runs them on one GPU.
//
// All work goes to CUDA's default stream, in order. No function waits for it unless it says so.
#pragma once

#include "core/backend.h"

enum {
  QUEUE_SLOTS = 256,      // the most calls that may be in flight
  BOUNCE_BYTES = 4 << 20, // of each of the two buffers that a large transfer goes through
  TRAY_BYTES = 1 << 20,   // for the small host arrays of the calls in flight
  MOST_OPEN_LOOPS = 8,    // of sluice/loop.h, each with a report
};

// Gives a back end the jobs of one call.
typedef sluice_status submitter(backend *, const void *work, result *);

typedef struct {
  submitter *submit;
  const void *work;
  int slot;        // under which its result is awaited, and later calls find its count
  int64_t room;    // a greater count stops the calls that follow
  bool follows;    // other calls are in flight, and if one of them stops this one does nothing
  bool is_pending; // some of its counts are only bounds, which its kernels have to check
  bool only_plans; // it gets its scratch, and nothing is launched
} submission;

typedef struct gpu_backend gpu_backend;
struct gpu_backend {
  backend base;
  gpu_backend *next; // of the front's context
  int ordinal;
  void *context;                    // the driver's primary one
  char *bounce, *tray;              // pinned host memory
  sluice_loop_report *loop_reports; // pinned too
  int life; // counts from 1, and on when the program has reset the GPU, which frees all its memory
  const char *launcher;
  // The driver's first failure. Nothing more is done until the front has read and cleared it.
  int error;

  // Comes before any other use in a call, since the program may have reset the GPU.
  void (*revive)(gpu_backend *);
  void *(*alloc)(gpu_backend *, int64_t bytes);
  void (*free)(gpu_backend *, void *);

  // Scratch that no operation uses itself. It grows only if `may_grow`, and then loses its
  // contents.
  void *(*staging)(gpu_backend *, int64_t bytes, bool may_grow);
  void (*start_copy)(gpu_backend *, void *to, const void *from, int64_t bytes);

  // Goes through a call's jobs twice: to plan their launches and scratch, and then to launch them.
  // Returns false, with nothing launched, if the call has to wait for those that it follows.
  bool (*submit)(gpu_backend *, const submission *, result *);
  // Waits for a call and completes its result. If it ended early, so have all that follow it.
  void (*await)(gpu_backend *, int slot, result *);
  // Waits for everything.
  void (*drain)(gpu_backend *);
};

typedef struct {
  int ordinal, multiprocessors;
  int most_teams;     // or 0
  bool by_openmp;     // LLVM's runtime has to launch the kernels
  bool resets_flags;  // of the primary context, to CUDA's default
  const void *driver; // the front's cuda_driver
} gpu_request;

typedef struct {
  sluice_status status;
  const char *problem; // why the GPU cannot be used, and what to do
  int error;           // the driver's own word on that, or 0
} verdict;

// The module's only symbol.
typedef verdict module_open(gpu_backend **gpu, const gpu_request *);
#define MODULE_OPEN "sluice_offload_open"
