// The peers in CUB of loops.c. Each waits for its result, which its kernel writes to host memory.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Points as three columns of floats or doubles, and room for the indices of all.
typedef struct {
  void *x, *y, *z;
  int count, size;
  double reach; // squared, from the origin
  int *list;
} point_set;

#pragma GCC visibility push(default)

// DeviceSelect::If, of the three columns zipped with an index, or of an index alone.
int64_t cub_select_zipped(const point_set *);
int64_t cub_select_indices(const point_set *);

// DeviceReduce::TransformReduce.
double cub_dot(const double *x, const double *y, int count);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
