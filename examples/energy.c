// Conjugate gradients: the shape of least energy of a loaded membrane. Every step depends on sums,
// so one bit of difference would grow. These are exact, and so the same on any teams and threads.
#include "support.h"

#include <math.h>
#include <sluice/loop.h>

enum { SIDE = 48, NODES = SIDE * SIDE, MOST_STEPS = 1000 };
static const double TOLERANCE = 1e-20; // of the squared residual, over that at the start

// The membrane's force on a node. Its edge is held at 0.
static double stiffness(const double *u, int64_t i) {
  int64_t row = i / SIDE, column = i % SIDE;
  return 4 * u[i] - (row > 0 ? u[i - SIDE] : 0) - (row < SIDE - 1 ? u[i + SIDE] : 0) -
         (column > 0 ? u[i - 1] : 0) - (column < SIDE - 1 ? u[i + 1] : 0);
}

// Sets the forces along a direction, and returns the curvature of the energy along it.
static double apply_stiffness(const double *direction, double *force) {
  double curvature = 0;
  sluice_sums sums;
  check(sluice_begin_sums(context, &sums));
#pragma omp target teams SLUICE_TEAMS(context, NODES) is_device_ptr(direction, force)
#pragma omp parallel
  SLUICE_SUM_OVER(sums, i, NODES, sum, 1) {
    force[i] = stiffness(direction, i);
    sluice_add(sum, direction[i] * force[i]);
  }
  check(sluice_end_sums(context, sums, sluice_host(&curvature, 1)));
  return curvature;
}

enum { RESIDUAL, ENERGY, SUMS };

static void take_step(double step, const double *direction, const double *force, const double *load,
                      double *u, double *residual, double totals[SUMS]) {
  sluice_sums sums;
  check(sluice_begin_sums(context, &sums));
#pragma omp target teams SLUICE_TEAMS(context, NODES)                                              \
    is_device_ptr(direction, force, load, u, residual)
#pragma omp parallel
  SLUICE_SUM_OVER(sums, i, NODES, sum, SUMS) {
    u[i] += step * direction[i];
    residual[i] -= step * force[i];
    sluice_add(&sum[RESIDUAL], residual[i] * residual[i]);
    sluice_add(&sum[ENERGY], -0.5 * u[i] * (load[i] + residual[i]));
  }
  check(sluice_end_sums(context, sums, sluice_host(totals, SUMS)));
}

static double dot(const double *x, const double *y) {
  sluice_number total;
  check(sluice_dot(context, sluice_device(x, NODES), sluice_device(y, NODES), &total));
  return total.f;
}

// The forces balance the load, and the energy is then half of the load's work.
static void verify(const double *u, const double *load, double energy) {
  double *shape = fetch(sluice_device(u, NODES));
  for (int i = 0; i < NODES; i++)
    if (!(fabs(stiffness(shape, i) - uniform(i, 0)) < 1e-8)) fail("node %d is not at rest", i);
  if (!(fabs(1 + 0.5 * dot(u, load) / energy) < 1e-9)) fail("the energy is wrong");
  free(shape);
}

int main(void) {
  open_sluice();
  double *load = ON_DEVICE(double, NODES), *u = ON_DEVICE(double, NODES);
  double *residual = ON_DEVICE(double, NODES), *direction = ON_DEVICE(double, NODES);
  double *force = ON_DEVICE(double, NODES);
#pragma omp target teams distribute parallel for device(device)                                    \
    is_device_ptr(load, u, residual, direction)
  for (int i = 0; i < NODES; i++) u[i] = 0, direction[i] = residual[i] = load[i] = uniform(i, 0);

  double first = dot(residual, residual), totals[SUMS] = {[RESIDUAL] = first};
  int steps = 0;
  for (; totals[RESIDUAL] > TOLERANCE * first; steps++) {
    if (steps == MOST_STEPS) fail("no convergence in %d steps", steps);
    double before = totals[RESIDUAL];
    take_step(before / apply_stiffness(direction, force), direction, force, load, u, residual,
              totals);
    double kept = totals[RESIDUAL] / before;
#pragma omp target teams distribute parallel for device(device) is_device_ptr(residual, direction)
    for (int i = 0; i < NODES; i++) direction[i] = residual[i] + kept * direction[i];
  }

  if (dot(residual, residual) != totals[RESIDUAL]) fail("the loop's sum is not sluice_dot's");
  verify(u, load, totals[ENERGY]);
  printf("Steps      %d\nResidual   %a\nEnergy     %.17g\n", steps, totals[RESIDUAL],
         totals[ENERGY]);
  print_checksum(1, (sluice_array[]){sluice_device(u, NODES)});
  close_sluice();
}
