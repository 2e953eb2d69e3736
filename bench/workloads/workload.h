// What an operation's file uses to describe its rows: the arrays, the right answer and the call.
#pragma once

#include "bench.h"
#include <functional>

namespace bench {

// The size and layout of a row's items.
struct Form {
  std::string name;
  int64_t size;
  Layout layout;
  bool records = false;
};

// Where rows run, and the memory that they reuse.
struct Site {
  sluice_context *context;
  sluice_place place;
  Buffers host{context, SLUICE_HOST}, device{context, SLUICE_DEVICE}, scratch{context, place};
};

// One line of the table. Its inputs and expected outputs add up the bytes that must move.
class Row : public Job {
public:
  Row(Site &site, const char *operation, const Form &form, int64_t n, uint64_t seed);

  // Items of the form's size: records, small integers or floats.
  Source values(Shape shape = Shape::UNIFORM) const;
  Source numbers(Shape shape, sluice_type type, double parameter = 0) const;

  // These make arrays in the form's layout. In place, the first output is the first input.
  sluice_array input(const Source &source);
  sluice_array output(sluice_type type, int64_t capacity);

  void expect(sluice_array array, const Digest &digest);
  // Makes `out`, and `indices` if the form has them, and expects each item of `source` and its
  // position there times(i) times, and the total as the answer. Capacity -1 is an exact fit.
  template <class Times> void expect_copies(const Source &source, int64_t capacity, Times times);

  // Throws the context's message unless a call succeeded.
  void require(sluice_status status) const;

  void poison_outputs() const;
  void restore_inputs() const;
  bool verify(int64_t given, bool ordered) const;

  sluice_context *const context;
  const Form form;
  const uint64_t seed;
  int64_t answer = 0;
  double bytes_read = 0, bytes_written = 0;
  std::function<Answer()> call; // Sluice's

private:
  sluice_array allocate(sluice_array array, bool pitched);

  Site &site;
  std::vector<std::pair<sluice_array, Source>> inputs;
  std::vector<sluice_array> outputs;
  std::vector<std::pair<sluice_array, Digest>> expected;
};

struct Operation {
  const char *name;
  std::vector<std::string> cases;
  void (*build)(Row &row, size_t which_case);
  unsigned layouts; // those beyond CONTIGUOUS, PITCHED and STAGED, which suit every operation
  bool takes_records;
  std::vector<int64_t> sizes; // empty if the default sizes suit it
};

// A constant of this type enters its operations. The table has them in the order of linking.
struct Operations {
  Operations(std::initializer_list<Operation> operations);
};

// ---- References, made on host threads from the sources alone ----

constexpr int PARTS = 256;

// The results of work(part, begin, end) for consecutive parts of [0, n).
template <class Work> auto over_parts(int64_t n, Work work) {
  std::vector<decltype(work(0, n, n))> results(PARTS);
#pragma omp parallel for schedule(dynamic) firstprivate(work)
  for (int part = 0; part < PARTS; part++)
    results[part] = work(part, n * part / PARTS, n * (part + 1) / PARTS);
  return results;
}

inline Digest joined(const std::vector<Digest> &parts) {
  Digest whole;
  for (const Digest &part : parts) whole.join(part);
  return whole;
}

// The digest of word(i), times(i) times over, for each i below n.
template <class Word, class Times> Digest digest_of(int64_t n, Word word, Times times) {
  return joined(over_parts(n, [=](int, int64_t begin, int64_t end) {
    Digest digest;
    for (int64_t i = begin; i < end; i++) digest.append(word(i), times(i));
    return digest;
  }));
}

template <class Times>
void Row::expect_copies(const Source &source, int64_t capacity, Times times) {
  Digest copies = digest_of(n, [=](int64_t i) { return source.word(i); }, times);
  answer = int64_t(copies.count);
  out = output(source.type, capacity < 0 ? answer : capacity);
  expect(out, copies);
  if (form.layout != INDEXED) return;
  indices = output(n > INT32_MAX ? SLUICE_I64 : SLUICE_I32, out.count);
  expect(indices, digest_of(n, [](int64_t i) { return i; }, times));
}

} // namespace bench
