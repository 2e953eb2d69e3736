// sort, bin, gather and search, on random keys.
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

void sort(Row &row, size_t which) {
  bool pairs = which < 2;
  row.key_bits = pairs ? 16 << which : int(8 * row.form.size);
  Source keys =
      row.numbers(Shape::BITS, row.form.size == 4 ? SLUICE_U32 : SLUICE_U64, row.key_bits);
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
const std::vector<std::string> TABLES = {"2^8", "2^20"};
constexpr int TABLE_BITS[] = {8, 20};

void bin(Row &row, size_t which) {
  row.key_bits = TABLE_BITS[which];
  Source keys = row.integers(Shape::BITS, row.key_bits);
  sluice_type index_type = row.n > INT32_MAX ? SLUICE_I64 : SLUICE_I32;
  row.in = row.input(keys);
  row.out = row.judged(index_type, (1 << row.key_bits) + 1);
  row.indices = row.judged(index_type, row.n);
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

void gather(Row &row, size_t /*which_case*/) {
  Source values = row.values();
  Source indices = row.numbers(Shape::BELOW, SLUICE_I32, std::min(double(row.n), 0x1p31));
  row.in = row.input(values);
  row.control = row.input(indices);
  row.out = row.output(values.type, row.n);
  row.expect(row.out, digest_of(row.n, [=](int64_t i) { return values.word(indices.below(i)); }));
  row.call = [&row] {
    row.require(sluice_gather(row.context, row.in, row.control, row.out));
    return 0;
  };
}

// `in` is the queries.
void search(Row &row, size_t which) {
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
    supporting("sort", {"16-bit", "32-bit", "keys"}, sort),
    supporting("bin", TABLES, bin),
    supporting("gather", {""}, gather),
    supporting("search", TABLES, search),
};

} // namespace
} // namespace bench
