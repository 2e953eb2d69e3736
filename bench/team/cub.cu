#include "../peers/cuda/runtime.cuh"
#include "cub.h"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>

namespace {

using namespace bench;
using cuda::std::get;

// Runs call(scratch, bytes) to its end.
template <class Call> void run(Call call) {
  size_t bytes = 16 << 20;
  static void *scratch;
  if (!scratch) check(cudaMalloc(&scratch, bytes));
  check(call(scratch, bytes));
  finish();
}

template <class T> struct IsNear {
  explicit IsNear(const point_set &p)
      : x(static_cast<T *>(p.x)), y(static_cast<T *>(p.y)), z(static_cast<T *>(p.z)),
        reach(T(p.reach)) {}
  __device__ bool test(T a, T b, T c) const { return a * a + b * b + c * c < reach; }
  __device__ bool operator()(int i) const { return test(x[i], y[i], z[i]); }
  template <class Point> __device__ bool operator()(const Point &p) const {
    return test(get<0>(p), get<1>(p), get<2>(p));
  }
  const T *x, *y, *z;
  T reach;
};

struct IndexOf {
  template <class Point> __device__ int operator()(const Point &p) const { return get<3>(p); }
};

struct Product {
  template <class Pair> __device__ double operator()(const Pair &p) const {
    return get<0>(p) * get<1>(p);
  }
};

template <class In, class Out, class Test> int64_t select(In in, Out out, int count, Test test) {
  run([&](void *scratch, size_t &bytes) {
    return cub::DeviceSelect::If(scratch, bytes, in, out, pinned_answer(), count, test);
  });
  return *pinned_answer();
}

template <class T> int64_t select_zipped(const point_set &p) {
  IsNear<T> near(p);
  return select(thrust::make_zip_iterator(near.x, near.y, near.z, thrust::counting_iterator(0)),
                thrust::make_transform_output_iterator(p.list, IndexOf{}), p.count, near);
}

template <class T> int64_t select_indices(const point_set &p) {
  return select(thrust::counting_iterator(0), p.list, p.count, IsNear<T>(p));
}

} // namespace

int64_t cub_select_zipped(const point_set *p) {
  return p->size == 4 ? select_zipped<float>(*p) : select_zipped<double>(*p);
}

int64_t cub_select_indices(const point_set *p) {
  return p->size == 4 ? select_indices<float>(*p) : select_indices<double>(*p);
}

double cub_dot(const double *x, const double *y, int count) {
  auto *total = reinterpret_cast<double *>(pinned_answer());
  run([&](void *scratch, size_t &bytes) {
    return cub::DeviceReduce::TransformReduce(scratch, bytes, thrust::make_zip_iterator(x, y),
                                              total, count, cuda::std::plus<>{}, Product{}, 0.0);
  });
  return *total;
}
