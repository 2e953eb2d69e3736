// Steps of a particle-in-cell code: move the particles, drop those that leave the box, order the
// rest by cell, and deposit their charge on a grid with ghost cells. Only counts leave the device.
#include "support.h"

#include <math.h>

enum { PARTICLES = 200000, STEPS = 3, COLUMNS = 6, CORNERS = 4 };
enum { NX = 96, NY = 64, CELLS = NX * NY, PITCH = NX + 2, PADDED_CELLS = PITCH * (NY + 2) };

typedef struct {
  int64_t count;
  float *x, *y, *vx, *vy, *charge;
  int64_t *id;
} particles;

typedef struct {
  sluice_array of[COLUMNS];
} columns;

static columns columns_of(particles p) {
  return (columns){{sluice_device(p.x, p.count), sluice_device(p.y, p.count),
                    sluice_device(p.vx, p.count), sluice_device(p.vy, p.count),
                    sluice_device(p.charge, p.count), sluice_device(p.id, p.count)}};
}

static particles room_for(int64_t n) {
  return (particles){n,
                     ON_DEVICE(float, n),
                     ON_DEVICE(float, n),
                     ON_DEVICE(float, n),
                     ON_DEVICE(float, n),
                     ON_DEVICE(float, n),
                     ON_DEVICE(int64_t, n)};
}

static int cell_at(float x, float y) { return (int)y * NX + (int)x; }

static void load(particles p) {
#pragma omp target teams distribute parallel for device(device) firstprivate(p)
  for (int64_t i = 0; i < p.count; i++) {
    p.x[i] = NX * uniform(i, 0), p.vx[i] = 8 * uniform(i, 1) - 4;
    p.y[i] = NY * uniform(i, 2), p.vy[i] = 8 * uniform(i, 3) - 4;
    p.charge[i] = uniform(i, 4), p.id[i] = i;
  }
}

// Returns how many stay in the box.
static int64_t move(particles p, bool *inside) {
#pragma omp target teams distribute parallel for device(device) firstprivate(p)                    \
    is_device_ptr(inside)
  for (int64_t i = 0; i < p.count; i++) {
    float x = p.x[i] += 0.3f * p.vx[i], y = p.y[i] += 0.3f * p.vy[i];
    inside[i] = x >= 0 && x < NX && y >= 0 && y < NY;
  }
  columns all = columns_of(p);
  int64_t kept;
  check(sluice_compact_columns(context, COLUMNS, all.of, sluice_device(inside, p.count), all.of,
                               SLUICE_NONE, &kept));
  return kept;
}

// Afterwards cell c has the particles from starts[c] up to starts[c + 1].
static void order_by_cell(particles p, particles ordered, int *cells, int *order, int *starts) {
#pragma omp target teams distribute parallel for device(device) firstprivate(p) is_device_ptr(cells)
  for (int64_t i = 0; i < p.count; i++) cells[i] = cell_at(p.x[i], p.y[i]);
  check(sluice_bin(context, sluice_device(cells, p.count), sluice_device(starts, CELLS + 1),
                   sluice_device(order, p.count)));
  check(sluice_gather_columns(context, COLUMNS, columns_of(p).of, sluice_device(order, p.count),
                              columns_of(ordered).of));
}

// Each particle shares its charge among the four nearest cell centres, ghosts included.
static void deposit(particles p, float *shares, int *targets, double *grid) {
  check(sluice_fill(context, sluice_number_of(0), sluice_device(grid, PADDED_CELLS)));
#pragma omp target teams distribute parallel for device(device) firstprivate(p)                    \
    is_device_ptr(shares, targets)
  for (int64_t update = 0; update < CORNERS * p.count; update++) {
    int64_t i = update / CORNERS;
    float x = p.x[i] + 0.5f, y = p.y[i] + 0.5f;
    int column = (int)x + (int)(update & 1), row = (int)y + (int)(update >> 1 & 1);
    shares[update] = p.charge[i] * (1 - fabsf(x - (float)column)) * (1 - fabsf(y - (float)row));
    targets[update] = row * PITCH + column;
  }
  check(sluice_scatter_add(context, sluice_device(shares, CORNERS * p.count),
                           sluice_device(targets, CORNERS * p.count), SLUICE_REPRODUCIBLE,
                           sluice_device(grid, PADDED_CELLS)));
}

static double sum_of(sluice_array array) {
  sluice_number total;
  check(sluice_sum(context, array, &total));
  return total.f;
}

// Each particle is in its cell and has its own charge still, and the grid has the charge of all.
static void verify(particles p, const int *starts, const double *grid) {
  int wrong = 0;
#pragma omp target teams distribute parallel for device(device) firstprivate(p)                    \
    is_device_ptr(starts) reduction(+ : wrong)
  for (int64_t i = 0; i < p.count; i++) {
    int cell = cell_at(p.x[i], p.y[i]);
    wrong += i < starts[cell] || i >= starts[cell + 1] || p.charge[i] != uniform(p.id[i], 4);
  }
  if (wrong) fail("%d particles are out of place", wrong);
  double ratio =
      sum_of(sluice_device(grid, PADDED_CELLS)) / sum_of(sluice_device(p.charge, p.count));
  if (!(fabs(ratio - 1) < 1e-6)) fail("the grid has %.9f of the charge", ratio);
}

int main(void) {
  open_sluice();
  particles p = room_for(PARTICLES), spare = room_for(PARTICLES);
  bool *inside = ON_DEVICE(bool, PARTICLES);
  int *cells = ON_DEVICE(int, PARTICLES), *order = ON_DEVICE(int, PARTICLES);
  int *starts = ON_DEVICE(int, CELLS + 1), *targets = ON_DEVICE(int, CORNERS *PARTICLES);
  float *shares = ON_DEVICE(float, CORNERS *PARTICLES);
  double *grid = ON_DEVICE(double, PADDED_CELLS);
  sluice_array interior =
      sluice_rows(sluice_device(grid + PITCH + 1, CELLS), NX, PITCH * sizeof *grid);

  load(p);
  for (int step = 1; step <= STEPS; step++) {
    p.count = spare.count = move(p, inside);
    order_by_cell(p, spare, cells, order, starts);
    particles ordered = spare;
    spare = p, p = ordered;
    deposit(p, shares, targets, grid);
    verify(p, starts, grid);
    printf("Step %d     %" PRId64 " particles, charge %.17g within the walls\n", step, p.count,
           sum_of(interior));
  }
  print_checksum(COLUMNS, columns_of(p).of);
  print_checksum(
      2, (sluice_array[]){sluice_device(starts, CELLS + 1), sluice_device(grid, PADDED_CELLS)});
  close_sluice();
}
