// gather, and copy and fill, whose only peer is the floor.
#include "workload.h"

namespace bench {
namespace {

void gather(Row &row, size_t which) {
  constexpr Shape SHAPES[] = {Shape::BELOW, Shape::SKEWED, Shape::QUOTIENTS};
  Source values = row.values();
  Source indices =
      row.numbers(SHAPES[which], SLUICE_I32, which < 2 ? std::min(double(row.n), 0x1p31) : 3);
  row.in = row.input(values);
  row.control = row.input(indices);
  row.out = row.output(values.type, row.n);
  row.expect(row.out,
             digest_of(row.n, [=](int64_t i) { return values.word(int64_t(indices.value(i))); }));
  row.call = [&row] {
    row.require(sluice_gather(row.context, row.in, row.control, row.out));
    return 0;
  };
}

void copy(Row &row, size_t /*which_case*/) {
  row.in = row.input(row.values());
  row.out = row.output(row.in.type, row.n);
  row.expect(row.out,
             digest_of(row.n, [values = row.values()](int64_t i) { return values.word(i); }));
  row.call = [&row] {
    row.require(sluice_copy(row.context, row.in, row.out));
    return 0;
  };
}

void fill(Row &row, size_t /*which_case*/) {
  if (row.form.is(PITCHED)) return;
  Source ones = row.values(Shape::ONES);
  Digest digest;
  digest.append(ones.word(0), row.n);
  row.out = row.output(ones.type, row.n);
  row.expect(row.out, digest);
  row.call = [&row] {
    row.require(sluice_fill(row.context, sluice_i64(1), row.out));
    return 0;
  };
}

const Operations operations = {
    supporting("gather", {"", "skewed", "rising"}, 1, gather, Takes::RECORDS),
    supporting("copy", {""}, 1, copy, Takes::RECORDS),
    supporting("fill", {""}, 1, fill, Takes::ANY_NUMBERS),
};

} // namespace
} // namespace bench
