// particle_in_cell.c over MPI, with the same results to the bit on any number of ranks. Each rank
// owns a stretch of the cells. Particles arrive there in their order in the whole, so binning them
// leaves the whole in the order that one process would have.
#include "particles.h"

#include <sluice/mpi.h>

static sluice_group world;

static void find_owners(particles p, int *owners) {
  int ranks = world.size;
#pragma omp target teams distribute parallel for device(device) firstprivate(p)                    \
    is_device_ptr(owners)
  for (int64_t i = 0; i < p.count; i++) owners[i] = p.cell[i] < 0 ? -1 : p.cell[i] * ranks / CELLS;
}

// Moves the particles in place, each with its cell, and returns how many all ranks have.
static int64_t migrate(particles *p, const int *owners) {
  sluice_array in[COLUMNS + 1] = {[COLUMNS] = sluice_device(p->cell, p->count)}, out[COLUMNS + 1];
  for (int c = 0; c < COLUMNS; c++) in[c] = columns_of(*p).of[c];
  for (int c = 0; c <= COLUMNS; c++) out[c] = in[c], out[c].count = PARTICLES;
  sluice_share share;
  check(sluice_global_migrate(context, world, sluice_device(owners, p->count), COLUMNS + 1, in, out,
                              &share));
  p->count = share.count;
  return share.total;
}

// Every rank gets the whole grid.
static charges deposit(particles p, float *shares, int *targets, double *grid) {
  share_charges(p, shares, targets);
  sluice_array padded = sluice_device(grid, PADDED_CELLS);
  charges total;
  check(sluice_fill(context, sluice_number_of(0), padded));
  check(sluice_global_scatter_add(context, world, sluice_device(shares, CORNERS * p.count),
                                  sluice_device(targets, CORNERS * p.count), padded));
  check(sluice_global_sum(context, world, sluice_device(p.charge, p.count), &total.of_particles));
  check(sluice_sum(context, padded, &total.on_grid));
  check(sluice_sum(context, interior_of(grid), &total.within_walls));
  return total;
}

int main(int argc, char **argv) {
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
  world = sluice_mpi(MPI_COMM_WORLD);
  if (world.rank > 0 && !freopen("/dev/null", "w", stdout)) fail("cannot silence this rank");
  open_sluice();
  particles p = room_for(PARTICLES), spare = room_for(PARTICLES);
  int *starts = ON_DEVICE(int, CELLS + 1), *owners = ON_DEVICE(int, PARTICLES);
  int *targets = ON_DEVICE(int, CORNERS *PARTICLES);
  float *shares = ON_DEVICE(float, CORNERS *PARTICLES);
  double *grid = ON_DEVICE(double, PADDED_CELLS);

  int64_t first = (int64_t)PARTICLES * world.rank / world.size;
  p.count = (int64_t)PARTICLES * (world.rank + 1) / world.size - first;
  load(p, first);
  for (int step = 1; step <= STEPS; step++) {
    move(p);
    find_owners(p, owners);
    int64_t count = migrate(&p, owners);
    spare.count = PARTICLES;
    particles regrouped = spare;
    regrouped.count = regroup(p, spare, starts);
    spare = p, p = regrouped;
    charges total = deposit(p, shares, targets, grid);
    verify(p, starts, total);
    print_step(step, count, total);
  }

  // The first rank collects the particles for their checksum.
  check(sluice_fill(context, sluice_number_of(0), sluice_device(owners, p.count)));
  migrate(&p, owners);
  print_state(p, grid);
  close_sluice();
  MPI_Finalize();
}
