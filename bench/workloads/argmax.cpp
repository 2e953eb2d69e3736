// argmax: uniform items. The largest occurs more than once in a long input, and the first wins.
#include "workload.h"

namespace bench {
namespace {

void argmax(Row &row, size_t rising) {
  if (rising && row.form.size < 4) return;
  Source source = row.values(rising ? Shape::RISING : Shape::UNIFORM);
  row.in = row.input(source);
  auto winners = over_parts(
      row.n, [=](int, int64_t begin, int64_t end) { return first_largest(source, begin, end); });
  for (int64_t winner : winners)
    if (source.value(winner) > source.value(row.answer)) row.answer = winner;

  row.call = [&row] {
    sluice_best best;
    row.require(sluice_argmax(row.context, row.in, 0, &best));
    return best.index;
  };
}

const Operations operations = {{"argmax", {"", "rising"}, 1, argmax, Takes::ANY_NUMBERS}};

} // namespace
} // namespace bench
