// gather, assign (sluice_scatter) and iota, and copy and fill, whose only peer is the floor.
#include "workload.h"

namespace bench {
namespace {

// Makes the indices the permutation that bins the particles, and returns it in host memory.
sluice_array order_of_cells(Row &row, const Source &cells) {
  row.control = row.input(cells);
  auto room = [&](size_t slot, int64_t count) {
    return sluice_numbers(row.scratch->get<int>(slot, count), count, SLUICE_I32, row.place());
  };
  sluice_array order = room(0, row.n);
  row.require(sluice_bin(row.context, row.control, room(1, int64_t(cells.most) + 1), order));
  row.require(sluice_copy(row.context, order, row.control));
  return row.on_host(row.control);
}

void gather(Row &row, size_t which) {
  constexpr Shape SHAPES[] = {Shape::BELOW, Shape::SKEWED, Shape::QUOTIENTS};
  bool by_cells = which == std::size(SHAPES);
  if (by_cells && row.n > INT32_MAX) return;
  Source values = row.values();
  row.in = row.input(values);
  row.out = row.output(values.type, row.n);
  auto expect = [&](auto index) {
    row.expect(row.out,
               digest_of(row.n, [=](int64_t i) { return values.word(int64_t(index(i))); }));
  };
  if (by_cells) {
    expect([order = order_of_cells(row, row.cells(SLUICE_I32))](int64_t i) {
      return integer_at(order, i);
    });
  } else {
    Source indices =
        row.numbers(SHAPES[which], SLUICE_I32, which < 2 ? std::min(double(row.n), 0x1p31) : 3);
    row.control = row.input(indices);
    expect([=](int64_t i) { return indices.value(i); });
  }
  row.call = [&row] {
    row.require(sluice_gather(row.context, row.in, row.control, row.out));
    return 0;
  };
}

// The indices are in the row already, and `out` starts as ones. Of an old word and a new, the one
// that stays is keep(old, new).
template <class Keep>
void assign_with(Row &row, const Source &values, sluice_array indices, sluice_collision collision,
                 Keep keep) {
  auto *words = row.reference<uint64_t>(row.out.count);
  std::fill_n(words, row.out.count, encode(1, values.type, values.size));
  for (int64_t i = 0; i < row.n; i++) {
    uint64_t &word = words[items<int>(indices)[i]];
    word = keep(word, values.word(i));
  }
  row.expect(row.out, digest_of(row.out.count, [=](int64_t i) { return words[i]; }));
  row.call = [&row, collision] {
    row.require(sluice_scatter(row.context, row.in, row.control, collision, row.out));
    return 0;
  };
}

// No index repeats, or a plain kernel would have no one answer.
void assign(Row &row, size_t which) {
  enum : uint8_t { CELLS, RANDOM, RISING };
  if (row.n > INT32_MAX / 2) return;
  Source values = row.values(), cells = row.cells(SLUICE_I32);
  if (which == RANDOM) cells.shape = Shape::BELOW, cells.parameter = cells.most;
  row.in = row.input(values);
  if (which == RISING) row.control = row.input(row.numbers(Shape::MULTIPLES, SLUICE_I32, 2));
  sluice_array indices = which == RISING ? row.on_host(row.control) : order_of_cells(row, cells);
  row.out = which == RISING ? row.updated(row.values(Shape::ONES), 2 * row.n)
                            : row.output(values.type, row.n);
  assign_with(row, values, indices, SLUICE_KEEP_LAST, [](uint64_t, uint64_t word) { return word; });
}

// Of integers, for which a GPU has an atomic.
void assign_max(Row &row, size_t /*which_case*/) {
  if (row.n > INT32_MAX) return;
  Source values = row.integers(Shape::BITS, 31), cells = row.cells(SLUICE_I32);
  row.in = row.input(values);
  row.control = row.input(cells);
  row.out = row.updated(row.integers(Shape::ONES), int64_t(cells.most));
  assign_with(row, values, row.on_host(row.control), SLUICE_KEEP_MAX,
              [](uint64_t old, uint64_t word) { return std::max(old, word); });
}

void iota(Row &row, size_t /*which_case*/) {
  if (row.form.is(PITCHED) || row.n > INT32_MAX) return;
  row.in = row.out =
      row.output(row.integers(Shape::ONES).type, row.n); // peers go by the type of `in`
  row.expect(row.out, digest_of(row.n, [](int64_t i) { return i; }));
  row.call = [&row] {
    row.require(sluice_iota(row.context, row.out));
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
    supporting("gather", {"", "skewed", "rising", "cells"}, 1, gather, Takes::RECORDS),
    supporting("assign", {"cells", "random", "rising"}, 0, assign, Takes::WIDE_NUMBERS),
    supporting("assign-max", {"cells"}, 0, assign_max, Takes::WIDE_NUMBERS),
    supporting("iota", {""}, 0, iota, Takes::WIDE_NUMBERS),
    supporting("copy", {""}, 1, copy, Takes::RECORDS),
    supporting("fill", {""}, 1, fill, Takes::ANY_NUMBERS),
};

} // namespace
} // namespace bench
