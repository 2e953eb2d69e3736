// The particles, the grid and the program's own loops, for one process or many.
#pragma once

#include "../support.h"

#include <math.h>

enum { PARTICLES = 200000, STEPS = 3, COLUMNS = 6, CORNERS = 4 };
enum { NX = 96, NY = 64, CELLS = NX * NY, PITCH = NX + 2, PADDED_CELLS = PITCH * (NY + 2) };

typedef struct {
  int64_t count;
  float *x, *y, *vx, *vy, *charge;
  int64_t *id;
  int *cell; // from move to regroup; -1 for those that have left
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
                     ON_DEVICE(int64_t, n),
                     ON_DEVICE(int, n)};
}

static int cell_at(float x, float y) { return (int)y * NX + (int)x; }

// Gives them the ids from `first` on.
static void load(particles p, int64_t first) {
#pragma omp target teams distribute parallel for device(device) firstprivate(p)
  for (int64_t i = 0; i < p.count; i++) {
    int64_t id = p.id[i] = first + i;
    p.x[i] = NX * uniform(id, 0), p.vx[i] = 8 * uniform(id, 1) - 4;
    p.y[i] = NY * uniform(id, 2), p.vy[i] = 8 * uniform(id, 3) - 4;
    p.charge[i] = uniform(id, 4);
  }
}

static void move(particles p) {
#pragma omp target teams distribute parallel for device(device) firstprivate(p)
  for (int64_t i = 0; i < p.count; i++) {
    float x = p.x[i] += 0.3f * p.vx[i], y = p.y[i] += 0.3f * p.vy[i];
    p.cell[i] = x >= 0 && x < NX && y >= 0 && y < NY ? cell_at(x, y) : -1;
  }
}

// Moves the particles that are inside to `to`, and returns how many. There cell c has those from
// starts[c] up to starts[c + 1]. In place it would need no second set, but copy each column once
// more.
static int64_t regroup(particles p, particles to, int *starts) {
  int64_t kept;
  check(sluice_bin_columns(context, sluice_skipping_none(sluice_device(p.cell, p.count)), COLUMNS,
                           columns_of(p).of, columns_of(to).of, sluice_device(starts, CELLS + 1),
                           SLUICE_NONE, &kept));
  return kept;
}

typedef struct {
  sluice_number of_particles, on_grid, within_walls;
} charges;

// Each particle shares its charge among the four nearest cell centres, ghosts included.
static void share_charges(particles p, float *shares, int *targets) {
#pragma omp target teams distribute parallel for device(device) firstprivate(p)                    \
    is_device_ptr(shares, targets)
  for (int64_t update = 0; update < CORNERS * p.count; update++) {
    int64_t i = update / CORNERS;
    float x = p.x[i] + 0.5f, y = p.y[i] + 0.5f;
    int column = (int)x + (int)(update & 1), row = (int)y + (int)(update >> 1 & 1);
    shares[update] = p.charge[i] * (1 - fabsf(x - (float)column)) * (1 - fabsf(y - (float)row));
    targets[update] = row * PITCH + column;
  }
}

static sluice_array interior_of(double *grid) {
  return sluice_rows(sluice_device(grid + PITCH + 1, CELLS), NX, PITCH * sizeof *grid);
}

// Each particle is in its cell and has its own charge still, and the grid has the charge of all.
static void verify(particles p, const int *starts, charges total) {
  int wrong = 0;
#pragma omp target teams distribute parallel for device(device) firstprivate(p)                    \
    is_device_ptr(starts) reduction(+ : wrong)
  for (int64_t i = 0; i < p.count; i++) {
    int cell = cell_at(p.x[i], p.y[i]);
    wrong += i < starts[cell] || i >= starts[cell + 1] || p.charge[i] != uniform(p.id[i], 4);
  }
  if (wrong) fail("%d particles are out of place", wrong);
  double ratio = total.on_grid.f / total.of_particles.f;
  if (!(fabs(ratio - 1) < 1e-6)) fail("the grid has %.9f of the charge", ratio);
}

static void print_step(int step, int64_t count, charges total) {
  printf("Step %d     %" PRId64 " particles, charge %.17g within the walls\n", step, count,
         total.within_walls.f);
}

static void print_state(particles p, double *grid) {
  print_checksum(COLUMNS, columns_of(p).of);
  print_checksum(1, (sluice_array[]){sluice_device(grid, PADDED_CELLS)});
}
