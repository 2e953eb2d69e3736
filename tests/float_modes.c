// The caller's rounding and flush-to-zero modes change no result, and are left as they were.
#include "harness/harness.h"
#include <fenv.h>

#ifdef __SSE2__
#include <xmmintrin.h>

enum { FLUSH_BITS = 0x8040, EXCEPTION_FLAGS = 0x3F }; // flush-to-zero and denormals-are-zero

static unsigned current_mode(void) { return _mm_getcsr() & ~EXCEPTION_FLAGS; }
static void flush_subnormals(void) { _mm_setcsr(_mm_getcsr() | FLUSH_BITS); }
#else
static unsigned current_mode(void) { return (unsigned)fegetround(); }
static void flush_subnormals(void) {}
#endif

typedef struct {
  operand *kept, *sums;
  sluice_best best;
  sluice_number total;
  int failures;
} results;

static results room_for_results(const operand *in, sluice_type sum_type) {
  results r = {.kept = filled(in->array.type, in->count, 0), .sums = blank(sum_type, in->count)};
  use(r.kept);
  use(r.sums);
  return r;
}

// Asserts nothing, so that a failure cannot leave the mode changed.
static void compute(sluice_array in, sluice_test test, results *r) {
  r->failures += sluice_select(context, in, test, r->kept->array, SLUICE_NONE, NULL) != SLUICE_OK;
  r->failures += sluice_scan(context, in, SLUICE_INCLUSIVE, r->sums->array, &r->total) != SLUICE_OK;
  r->failures += sluice_argmax(context, in, 0, &r->best) != SLUICE_OK;
}

static void expect_same_items(operand *actual, operand *expected) {
  fetch(expected);
  memcpy(actual->items, expected->items, (size_t)(actual->count * actual->array.item_size));
}

TEST(results_are_those_of_the_default_mode) {
  const int roundings[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  RANDOM_CASES(48) {
    operand *in = blank(any_float_type(), one_in(8) ? 300000 : 1 + below(9000));
    double subnormal = in->array.type == SLUICE_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    double unit = one_in(3) ? 0.1 : subnormal;
    for (int64_t i = 0; i < in->count; i++) set_value(in, i, (double)(below(2001) - 1000) * unit);
    sluice_test test = sluice_if(below(6), 3 * unit);
    sluice_type sum_type = one_in(3) ? SLUICE_F64 : in->array.type;
    results usual = room_for_results(in, sum_type);
    results unusual = room_for_results(in, sum_type);
    compute(use(in), test, &usual);

    fenv_t saved;
    fegetenv(&saved);
    fesetround(roundings[turn % 4]);
    if (turn % 4 == 0 || one_in(2)) flush_subnormals();
    unsigned before = current_mode();
    compute(use(in), test, &unusual);
    unsigned after = current_mode();
    fesetenv(&saved);

    expect_equal(after, before);
    expect_equal(usual.failures + unusual.failures, 0);
    expect_equal(unusual.best.index, usual.best.index);
    expect_equal(unusual.best.value.f, usual.best.value.f);
    expect_equal(unusual.total.f, usual.total.f);
    expect_same_items(unusual.kept, usual.kept);
    expect_same_items(unusual.sums, usual.sums);
  }
}
