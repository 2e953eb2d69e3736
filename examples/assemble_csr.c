// Assembles a sparse matrix: from (row, column, value) entries in any order to compressed rows,
// with duplicates summed. The matrix is the stiffness of springs between nodes, of which every
// seventh has no spring, and so an empty row.
#include "support.h"

#include <math.h>

enum { NODES = 7 * 3000, SPRINGS = 100000, ENTRIES = 4 * SPRINGS };

typedef struct {
  int row, column;
  double value;
} entry;

typedef struct {
  int64_t nonzeros;
  int *row_starts, *columns;
  double *values;
} csr_matrix;

// A spring from a to b adds its stiffness at (a, a) and (b, b), and takes it from the other two.
static entry entry_at(int i) {
  int spring = i / 4, group = 7 * (int)((float)NODES / 7 * uniform(spring, 0));
  int a = group + 1 + (int)(6 * uniform(spring, 1));
  int b = (group + 8 + (int)(6 * uniform(spring, 2))) % NODES;
  int row = i & 1 ? a : b, column = i & 2 ? a : b;
  double stiffness = 1 / (0.001 + uniform(spring, 3));
  return (entry){row, column, row == column ? stiffness : -stiffness};
}

static csr_matrix assemble(void) {
  int *rows = ON_DEVICE(int, ENTRIES), *columns = ON_DEVICE(int, ENTRIES);
  double *terms = ON_DEVICE(double, ENTRIES);
#pragma omp target teams distribute parallel for device(device) is_device_ptr(rows, columns, terms)
  for (int i = 0; i < ENTRIES; i++) {
    entry e = entry_at(i);
    rows[i] = e.row, columns[i] = e.column, terms[i] = e.value;
  }

  // The three calls share one wait, so the outputs need room for as many nonzeros as there could
  // be.
  csr_matrix a = {0, ON_DEVICE(int, NODES + 1), ON_DEVICE(int, ENTRIES),
                  ON_DEVICE(double, ENTRIES)};
  sluice_array entries[] = {sluice_device(rows, ENTRIES), sluice_device(columns, ENTRIES),
                            sluice_device(terms, ENTRIES)};
  int *nonzero_rows = ON_DEVICE(int, ENTRIES);
  sluice_array places[] = {sluice_device(nonzero_rows, ENTRIES), sluice_device(a.columns, ENTRIES)};
  check(sluice_defer(context));
  // Once the entries are sorted by row and column, each run that agrees in both is one nonzero.
  check(sluice_sort_columns(context, 2, 3, entries, NULL, SLUICE_NONE, entries, SLUICE_NONE));
  check(sluice_reduce_runs(context, 2, entries, entries[2], SLUICE_SUM, 0, places,
                           sluice_device(a.values, ENTRIES), &a.nonzeros));
  // The nonzeros are in order already, so binning them by row needs only the offsets.
  check(sluice_bin(context, sluice_first(context, places[0], &a.nonzeros),
                   sluice_device(a.row_starts, NODES + 1), SLUICE_NONE));
  check(sluice_wait(context));
  return a;
}

// For Jacobi's method. Each nonzero learns its row, and goes there if it is on the diagonal.
static sluice_array find_diagonal(csr_matrix a) {
  int *rows = ON_DEVICE(int, a.nonzeros);
  double *diagonal = ON_DEVICE(double, NODES);
  sluice_array targets = sluice_device(rows, a.nonzeros), out = sluice_device(diagonal, NODES);
  check(sluice_segment_ids(context, sluice_device(a.row_starts, NODES + 1), targets));
#pragma omp target teams distribute parallel for device(device) firstprivate(a) is_device_ptr(rows)
  for (int64_t i = 0; i < a.nonzeros; i++)
    if (rows[i] != a.columns[i]) rows[i] = -1;
  check(sluice_fill(context, sluice_number_of(0), out));
  check(sluice_scatter(context, sluice_device(a.values, a.nonzeros), sluice_skipping_none(targets),
                       SLUICE_KEEP_LAST, out));
  return out;
}

// Columns rise along each row, and the matrix times a vector is what the entries give, as is its
// diagonal. Returns the number of empty rows.
static int verify(const sluice_array arrays[3], sluice_array diagonal) {
  int *starts = fetch(arrays[0]), *columns = fetch(arrays[1]), empty = 0;
  double *values = fetch(arrays[2]), *residual = host_memory(NODES * sizeof *residual),
         *unexplained = fetch(diagonal);
  for (int i = 0; i < ENTRIES; i++) {
    entry e = entry_at(i);
    residual[e.row] += e.value * uniform(e.column, 4);
    if (e.row == e.column) unexplained[e.row] -= e.value;
  }
  for (int row = 0; row < NODES; row++) {
    for (int i = starts[row]; i < starts[row + 1]; i++) {
      if (i > starts[row] && columns[i] <= columns[i - 1]) fail("row %d is out of order", row);
      residual[row] -= values[i] * uniform(columns[i], 4);
    }
    if (!(fabs(residual[row]) < 1e-9)) fail("row %d is wrong by %g", row, residual[row]);
    if (!(fabs(unexplained[row]) < 1e-9)) fail("row %d has the wrong diagonal", row);
    empty += starts[row] == starts[row + 1];
  }
  free(unexplained), free(residual), free(values), free(columns), free(starts);
  return empty;
}

int main(void) {
  open_sluice();
  csr_matrix a = assemble();
  sluice_array arrays[] = {sluice_device(a.row_starts, NODES + 1),
                           sluice_device(a.columns, a.nonzeros),
                           sluice_device(a.values, a.nonzeros)};
  printf("Nonzeros   %" PRId64 " from %d entries\n", a.nonzeros, ENTRIES);
  printf("Rows       %d, of which %d are empty\n", NODES, verify(arrays, find_diagonal(a)));
  print_checksum(3, arrays);
  close_sluice();
}
