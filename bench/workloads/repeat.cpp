// repeat: n items with 32-bit counts, from even to as skewed as can be.
#include "workload.h"

namespace bench {
namespace {

const Names COUNTS = {"ones", "0-8", "zipf", "giant"};
constexpr Shape SHAPES[] = {Shape::ONES, Shape::UP_TO_8, Shape::ZIPF, Shape::GIANT};

void repeat(Row &row, size_t shape) {
  // The giant count is 8 n for as long as that fits 32 bits.
  Source counts = row.numbers(SHAPES[shape], SLUICE_I32, std::min(double(row.n), 0x1p28 - 1));
  row.in = row.input(row.values());
  row.control = row.input(counts);
  row.expect_copies(row.values(), -1, [=](int64_t i) { return int64_t(counts.value(i)); });
  row.call = [&row] {
    int64_t total = 0;
    row.require(
        sluice_repeat(row.context, row.in, row.control, row.out, row.indices, SLUICE_NONE, &total));
    return total;
  };
}

const Operations operations = {
    {"repeat", COUNTS, 4, repeat, Takes::RECORDS, INDEXED, {1 << 16, 1 << 24}, 14}};

} // namespace
} // namespace bench
