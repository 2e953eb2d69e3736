// The winner known to all. One kernel scales each row of a table by the row's peak, which all the
// team's threads learn. In the next every thread of the device learns the peak of the whole table,
// and no team waits for another.
#include "support.h"

#include <sluice/team.h>

enum { ROWS = 300, COLUMNS = 5003, CELLS = ROWS * COLUMNS };

static float height_at(int64_t cell) { return uniform(cell, 0) * (1 + uniform(cell / COLUMNS, 1)); }

static void scale_rows(float *table, sluice_scored *row_peaks) {
#pragma omp target teams distribute device(device) is_device_ptr(table, row_peaks)
  for (int row = 0; row < ROWS; row++) {
    sluice_team_scratch scratch;
#pragma omp parallel
    {
      sluice_team team = sluice_team_join(&scratch);
      int first = row * COLUMNS + team.thread, end = (row + 1) * COLUMNS;
      sluice_scored mine = sluice_no_entry();
      for (int cell = first; cell < end; cell += team.threads) {
        sluice_scored here = {height_at(cell), cell};
        if (sluice_beats(here, mine)) mine = here;
      }
      sluice_scored peak = sluice_team_argmax(&team, mine.score, mine.id);
      for (int cell = first; cell < end; cell += team.threads)
        table[cell] = height_at(cell) / (float)peak.score;
      if (team.thread == 0) row_peaks[row] = peak;
    }
  }
}

// Every team ranks the rows' peaks for itself, which is quicker than another kernel would be.
static void measure_from_summit(const sluice_scored *row_peaks, int *distances) {
#pragma omp target teams distribute device(device) is_device_ptr(row_peaks, distances)
  for (int row = 0; row < ROWS; row++) {
    sluice_team_scratch scratch;
#pragma omp parallel
    {
      sluice_team team = sluice_team_join(&scratch);
      sluice_scored mine = sluice_no_entry();
      for (int i = team.thread; i < ROWS; i += team.threads)
        if (sluice_beats(row_peaks[i], mine)) mine = row_peaks[i];
      int summit = (int)sluice_team_argmax(&team, mine.score, mine.id).id;
      for (int column = team.thread; column < COLUMNS; column += team.threads)
        distances[row * COLUMNS + column] =
            abs(row - summit / COLUMNS) + abs(column - summit % COLUMNS);
    }
  }
}

// Returns the summit, found by a plain loop.
static int verify(sluice_array table, sluice_array distances) {
  float *scaled = fetch(table), peaks[ROWS] = {0};
  int *distance = fetch(distances), summit = 0;
  for (int cell = 0; cell < CELLS; cell++) {
    if (height_at(cell) > peaks[cell / COLUMNS]) peaks[cell / COLUMNS] = height_at(cell);
    if (height_at(cell) > height_at(summit)) summit = cell;
  }
  for (int cell = 0; cell < CELLS; cell++) {
    int row = cell / COLUMNS, column = cell % COLUMNS;
    if (scaled[cell] != height_at(cell) / peaks[row]) fail("cell %d has the wrong scale", cell);
    if (distance[cell] != abs(row - summit / COLUMNS) + abs(column - summit % COLUMNS))
      fail("cell %d has the wrong summit", cell);
  }
  free(distance);
  free(scaled);
  return summit;
}

int main(void) {
  open_sluice();
  float *table = ON_DEVICE(float, CELLS);
  int *distances = ON_DEVICE(int, CELLS);
  sluice_scored *row_peaks = ON_DEVICE(sluice_scored, ROWS);
  scale_rows(table, row_peaks);
  measure_from_summit(row_peaks, distances);

  sluice_array results[] = {sluice_device(table, CELLS), sluice_device(distances, CELLS)};
  int summit = verify(results[0], results[1]);
  printf("Summit     row %d, column %d\n", summit / COLUMNS, summit % COLUMNS);
  print_checksum(2, results);
  close_sluice();
}
