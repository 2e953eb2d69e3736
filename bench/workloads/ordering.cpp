// sort, bin and search.
#include "workload.h"

namespace bench {
namespace {

// Whether `order` lists every position once, by key and then by position.
bool is_stable_order(const sluice_array &order, const Source &keys) {
  return for_all(order.count, [=](int64_t j) {
    uint64_t at = integer_at(order, j), before = j ? integer_at(order, j - 1) : 0;
    return at < uint64_t(order.count) && (!j || std::pair(keys.word(int64_t(before)), before) <
                                                    std::pair(keys.word(int64_t(at)), at));
  });
}

// The values are the keys' positions, so that the output shows whether the sort was stable.
void add_values(Row &row, const Source &keys) {
  row.control = row.input(row.numbers(Shape::MULTIPLES, keys.type, 1));
  row.indices = row.judged(keys.type, row.n);
  row.judge = [&row, keys](int64_t, bool) {
    sluice_array sorted = row.on_host(row.out), order = row.on_host(row.indices);
    return is_stable_order(order, keys) && for_all(row.n, [=](int64_t j) {
             return integer_at(sorted, j) == keys.word(int64_t(integer_at(order, j)));
           });
  };
}

const Names SORTS = {"16-bit", "32-bit", "keys", "skewed", "rising"};

void sort(Row &row, size_t which) {
  constexpr sluice_type TYPES[] = {SLUICE_U8, SLUICE_U16, SLUICE_U32, SLUICE_U64};
  const struct {
    Shape shape;
    int bits;
    double parameter;
  } cases[] = {{Shape::BITS, 16, 16},
               {Shape::BITS, 32, 32},
               {Shape::BITS, int(8 * row.form.size), double(8 * row.form.size)},
               {Shape::SKEWED, 24, 1 << 24},
               {Shape::QUOTIENTS, 32, 3}};
  bool pairs = SORTS[which] != "keys";
  if (pairs && row.form.size < 4) return;
  row.key_bits = cases[which].bits;
  Source keys = row.numbers(cases[which].shape, TYPES[__builtin_ctzll(row.form.size)],
                            cases[which].parameter);
  row.in = row.input(keys);
  row.out = row.judged(keys.type, row.n);
  if (pairs)
    add_values(row, keys);
  else
    row.judge = [&row, all = digest_of(row.n, [=](int64_t i) { return keys.word(i); })](int64_t,
                                                                                        bool) {
      sluice_array sorted = row.on_host(row.out);
      auto key = [=](int64_t j) { return integer_at(sorted, j); };
      return digest_of(row.n, key).sum == all.sum &&
             for_all(row.n - 1, [=](int64_t j) { return key(j) <= key(j + 1); });
    };
  row.call = [&row] {
    row.require(sluice_sort(row.context, row.in, row.control, SLUICE_ASCENDING, row.out,
                            row.indices, SLUICE_NONE));
    return 0;
  };
}

// The number of bins, or of sorted items to search.
const Names TABLES = {"2^8", "2^20"};
constexpr int TABLE_BITS[] = {8, 20};

bool too_narrow(const Row &row, size_t which) { return 8 * row.form.size <= TABLE_BITS[which]; }

void bin(Row &row, size_t which) {
  if (too_narrow(row, which)) return;
  row.key_bits = TABLE_BITS[which];
  Source keys = row.integers(Shape::BITS, row.key_bits);
  row.in = row.input(keys);
  row.out = row.judged(row.index_type(), (1 << row.key_bits) + 1);
  row.indices = row.judged(row.index_type(), row.n);
  row.judge = [&row, keys](int64_t, bool) {
    sluice_array offsets = row.on_host(row.out), order = row.on_host(row.indices);
    auto key = [=](int64_t j) { return int64_t(keys.word(int64_t(integer_at(order, j)))); };
    return is_stable_order(order, keys) && for_all(offsets.count, [=, n = row.n](int64_t b) {
             auto start = int64_t(integer_at(offsets, b));
             return start >= 0 && start <= n && (start == 0 || key(start - 1) < b) &&
                    (start == n || key(start) >= b);
           });
  };
  row.call = [&row] {
    row.require(sluice_bin(row.context, row.in, row.out, row.indices));
    return 0;
  };
}

// `in` is the queries.
void search(Row &row, size_t which) {
  if (too_narrow(row, which)) return;
  int64_t length = 1 << TABLE_BITS[which];
  Source sorted = row.integers(Shape::JITTERED);
  Source queries = row.integers(Shape::BELOW, double(4 * length));
  row.in = row.input(queries);
  row.control = row.input(sorted, length);
  row.out = row.output(SLUICE_I32, row.n);
  row.expect(row.out, digest_of(row.n, [=](int64_t i) {
               uint32_t query = queries.below(i);
               return query / 4 + (sorted.value(query / 4) < query);
             }));
  row.call = [&row] {
    row.require(sluice_search(row.context, row.control, row.in, SLUICE_LEFT, row.out));
    return 0;
  };
}

const Operations operations = {
    supporting("sort", SORTS, 3, sort, Takes::ANY_NUMBERS),
    supporting("bin", TABLES, 2, bin, Takes::ANY_NUMBERS),
    supporting("search", TABLES, 2, search, Takes::ANY_NUMBERS),
};

} // namespace
} // namespace bench
