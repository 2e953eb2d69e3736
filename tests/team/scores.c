// Scores to rank, and their ranking by plain comparisons.
#include "harness/harness.h"
#include "job.h"

static double score_at(int64_t i, int kind) {
  static const double edges[] = {NAN,     -NAN,     0.0,      -0.0,         INFINITY,     -INFINITY,
                                 DBL_MAX, -DBL_MAX, -DBL_MIN, DBL_TRUE_MIN, FLT_TRUE_MIN, 1};
  switch (kind % SCORE_KINDS) {
  case 0: return (double)(int64_t)random_bits();
  case 1: return (double)i;
  case 2: return (double)-i;
  case 3: return 5;
  case 4: return edges[below(COUNT_OF(edges))];
  case 5: return one_in(2) ? 0.0 : -0.0;
  case 6: return 1 + (double)below(1000) * DBL_EPSILON; // all round to one float
  case 7: return one_in(300) ? -INFINITY : NAN;
  default: return NAN;
  }
}

void fill_scores(exchange *exchanges, int64_t count, int kind) {
  int64_t spread = ONE_OF(0, 0, 3, INT64_MAX); // with 3, whole entries repeat
  int64_t step = ONE_OF(1, -1);
  for (int64_t i = 0; i < count; i++) {
    exchanges[i].score = score_at(i, kind);
    // Which of two zeros with one id goes first is not defined.
    bool in_turn = spread == 0 || exchanges[i].score == 0;
    exchanges[i].value = in_turn ? count + step * i : below(spread);
  }
}

static int best_first(const void *left, const void *right) {
  const sluice_scored *a = left, *b = right;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return (a->id > b->id) - (a->id < b->id);
}

int64_t rank_plainly(const exchange *exchanges, int64_t count, sluice_scored *ranked) {
  int64_t left = 0;
  for (const exchange *e = exchanges; e < exchanges + count; e++)
    if (!isnan(e->score)) ranked[left++] = (sluice_scored){e->score, e->value};
  qsort(ranked, (size_t)left, sizeof *ranked, best_first);
  return left;
}

void expect_entry(sluice_scored actual, sluice_scored expected) {
  expect_equal(actual.id, expected.id);
  expect_equal(actual.score, expected.score);
  if (expected.score == 0) expect_equal(!signbit(actual.score), !signbit(expected.score));
}
