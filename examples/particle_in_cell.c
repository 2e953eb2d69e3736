// Steps of a particle-in-cell code: move the particles, drop those that leave the box, order the
// rest by cell, and deposit their charge on a grid with ghost cells. Only counts leave the device.
// The calls between two of the program's own loops are deferred, so that they share one wait.
#include "particle_in_cell/particles.h"

static charges deposit(particles p, float *shares, int *targets, double *grid) {
  share_charges(p, shares, targets);
  sluice_array padded = sluice_device(grid, PADDED_CELLS);
  charges total;
  check(sluice_defer(context));
  check(sluice_fill(context, sluice_number_of(0), padded));
  check(sluice_scatter_add(context, sluice_device(shares, CORNERS * p.count),
                           sluice_device(targets, CORNERS * p.count), SLUICE_REPRODUCIBLE, padded));
  check(sluice_sum(context, sluice_device(p.charge, p.count), &total.of_particles));
  check(sluice_sum(context, padded, &total.on_grid));
  check(sluice_sum(context, interior_of(grid), &total.within_walls));
  check(sluice_wait(context));
  return total;
}

int main(void) {
  open_sluice();
  particles p = room_for(PARTICLES), spare = room_for(PARTICLES);
  int *starts = ON_DEVICE(int, CELLS + 1), *targets = ON_DEVICE(int, CORNERS *PARTICLES);
  float *shares = ON_DEVICE(float, CORNERS *PARTICLES);
  double *grid = ON_DEVICE(double, PADDED_CELLS);

  load(p, 0);
  for (int step = 1; step <= STEPS; step++) {
    move(p);
    particles regrouped = spare;
    regrouped.count = regroup(p, spare, starts);
    spare = p, p = regrouped;
    charges total = deposit(p, shares, targets, grid);
    verify(p, starts, total);
    print_step(step, p.count, total);
  }
  print_state(p, grid);
  close_sluice();
}
