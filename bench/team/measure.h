// Timing, and the place where the kernels run.
#pragma once

#include "race.h"
#include <math.h>
#include <sluice/sluice.h>
#include <sluice/team.h>
#include <stdio.h>

enum { TEAM_THREADS = 256 };
static const double BUDGET = 0.03; // seconds for each form

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define TEAMS(...)                                                                                 \
  PRAGMA(omp target teams distribute thread_limit(TEAM_THREADS) device(device) __VA_ARGS__)

extern sluice_context *context;
extern int device;
extern bool on_gpu;

// Ends the program with the context's message.
void require(bool success);

void *device_memory(int64_t bytes);
void free_device_memory(void *memory);
void copy_home(void *to, const void *from, int64_t bytes);

// Marks a result that is wrong, and makes the program fail.
const char *verdict(bool right);

SLUICE_INLINE uint32_t mix(uint32_t bits) {
  bits *= 0x9E3779B1;
  bits = (bits ^ bits >> 15) * 0x85EBCA6B;
  return (bits ^ bits >> 13) * 0xC2B2AE35;
}

void bench_append(void);
void bench_queue(void);
void bench_ordered_append(void);
void bench_dot(void);
