// A neighbour list. One loop picks the atoms of a droplet from a box, and another lists those near
// each. Both append in the order of their items, so the lists are the same wherever they are made.
#include "support.h"

#include <sluice/loop.h>

enum { ATOMS = 20011, GUESS_PER_ATOM = 8 };
static const float RADIUS = 0.3f, CUTOFF = 0.05f;

typedef struct {
  float x, y, z;
} point;

static bool is_within(point a, point b, float distance) {
  float x = a.x - b.x, y = a.y - b.y, z = a.z - b.z;
  return x * x + y * y + z * z < distance * distance;
}

static point atom_at(int64_t i) { return (point){uniform(i, 0), uniform(i, 1), uniform(i, 2)}; }

static bool is_in_droplet(point atom) { return is_within(atom, (point){0.5f, 0.5f, 0.5f}, RADIUS); }

// Each atom has one output or none.
static int64_t pick_droplet(point *droplet) {
  int64_t count = 0;
  sluice_list list;
  check(sluice_begin_list(context, ATOMS, &list));
#pragma omp target teams SLUICE_TEAMS(context, ATOMS) is_device_ptr(droplet)
#pragma omp parallel
  SLUICE_APPEND_IF(list, i, ATOMS, is_in_droplet(atom_at(i)), slot, ATOMS)
    droplet[slot] = atom_at(i);
  check(sluice_end_list(context, list, &count));
  return count;
}

static bool are_neighbours(const point *atoms, int64_t i, int64_t j) {
  return i != j && is_within(atoms[i], atoms[j], CUTOFF);
}

static int count_neighbours(const point *atoms, int64_t n, int64_t i) {
  int count = 0;
  for (int64_t j = 0; j < n; j++) count += are_neighbours(atoms, i, j);
  return count;
}

// Each atom has any number. Those of atom i are from starts[i] up to starts[i + 1].
static sluice_status list_neighbours(const point *atoms, int64_t n, int64_t *starts,
                                     int *neighbours, int64_t capacity, int64_t *length) {
  sluice_list list;
  check(sluice_begin_list(context, n, &list));
#pragma omp target teams SLUICE_TEAMS(context, n) is_device_ptr(atoms, starts, neighbours)
#pragma omp parallel
  SLUICE_APPEND(list, i, n, count_neighbours(atoms, n, i), slots, capacity) {
    starts[i] = slots.first;
    if (i == n - 1) starts[n] = slots.end;
    for (int64_t j = 0, slot = slots.first; slot < slots.end; j++)
      if (are_neighbours(atoms, i, j)) neighbours[slot++] = (int)j;
  }
  return sluice_end_list(context, list, length);
}

// Plain loops on one thread find the same.
static void verify(int64_t n, sluice_array starts, sluice_array neighbours) {
  point *atoms = host_memory(ATOMS * sizeof *atoms);
  int64_t count = 0, slot = 0, *found_starts = fetch(starts);
  int *found = fetch(neighbours);
  for (int i = 0; i < ATOMS; i++)
    if (is_in_droplet(atom_at(i))) atoms[count++] = atom_at(i);
  if (count != n) fail("the droplet has %" PRId64 " atoms, not %" PRId64, n, count);
  for (int i = 0; i < n; i++) {
    if (found_starts[i] != slot) fail("atom %d starts at the wrong slot", i);
    for (int j = 0; j < n; j++) {
      if (!are_neighbours(atoms, i, j)) continue;
      if (slot == neighbours.count || found[slot] != j) fail("atom %d lacks neighbour %d", i, j);
      slot++;
    }
  }
  if (found_starts[n] != slot || neighbours.count != slot) fail("the list is too long");
  free(found);
  free(found_starts);
  free(atoms);
}

int main(void) {
  open_sluice();
  point *droplet = ON_DEVICE(point, ATOMS);
  int64_t n = pick_droplet(droplet), *starts = ON_DEVICE(int64_t, n + 1);

  // A list that proves too short is not overrun, and tells the length that it needed.
  int64_t length = GUESS_PER_ATOM * n;
  int *neighbours = ON_DEVICE(int, length);
  sluice_status status = list_neighbours(droplet, n, starts, neighbours, length, &length);
  if (status == SLUICE_TOO_SMALL) {
    neighbours = ON_DEVICE(int, length);
    status = list_neighbours(droplet, n, starts, neighbours, length, &length);
  }
  check(status);

  sluice_array results[] = {sluice_device(starts, n + 1), sluice_device(neighbours, length)};
  verify(n, results[0], results[1]);
  printf("Atoms      %" PRId64 " of %d\nNeighbours %" PRId64 "\n", n, ATOMS, length);
  print_checksum(2, results);
  close_sluice();
}
