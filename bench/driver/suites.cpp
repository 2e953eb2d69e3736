// The compact tables. The everyday suite has the calls that a simulation makes, on its types and at
// its sizes, and the sorting suite has every form of sort on the keys that such codes bring.
#include "driver.h"
#include <algorithm>
#include <utility>

namespace bench {
namespace {

struct Line {
  const char *label, *operation, *which_case, *form;
};

const std::vector<Line> EVERYDAY = {
    {"Select, normal doubles", "select", "normal", "8-byte"},
    {"Scan, small counts", "scan", "counts", "4-byte"},
    {"Argmax, doubles", "argmax", "normal", "8-byte"},
    {"Sum, doubles", "sum", "normal", "8-byte"},
    {"Top 100, floats", "top-k", "normal", "4-byte"},
    {"Repeat, doubles, counts near 1", "repeat", "near-1", "8-byte"},
    {"Sort floats, with permutation", "sort", "normal", "4-byte+indices"},
    {"Sort doubles", "sort", "normal", "8-byte"},
    {"Sort codes, with permutation", "sort", "codes", "8-byte+indices"},
    {"Bin particles into cells", "bin", "cells", "4-byte"},
    {"Scatter-add into cells, exact", "scatter", "cells", "8-byte"},
    {"Scatter-add, in any order", "scatter-any", "cells", "8-byte"},
    {"Gather by the permutation", "gather", "cells", "8-byte"},
    {"Maximum of each cell", "seg-max", "cells", "8-byte"},
};

// The small calls around those, which are below the mean.
const std::vector<Line> SUPPORTING = {
    {"Scatter by the permutation", "assign", "cells", "8-byte"},
    {"Scatter, maximum into cells", "assign-max", "cells", "4-byte"},
    {"Sum runs of 20 doubles", "reduce-runs", "20", "8-byte"},
    {"Scan within each cell", "seg-scan", "cells", "4-byte"},
    {"Each particle's cell", "seg-ids", "cells", "4-byte"},
    {"Iota", "iota", "", "4-byte"},
};

// It is below the mean too, on the GPU alone, and has a size of its own.
constexpr Line CHAIN = {"25 deferred calls", "chain", "25", "8-byte"};
constexpr int64_t CHAIN_ITEMS = 10'000;

const std::vector<Line> SORTING = {
    {"Normal doubles", "sort", "normal", "8-byte"},
    {"Normal doubles, pairs", "sort", "normal", "8-byte+pairs"},
    {"Log-normal doubles", "sort", "log-normal", "8-byte"},
    {"Log-normal doubles, pairs", "sort", "log-normal", "8-byte+pairs"},
    {"Morton codes, 63 bits", "sort", "morton", "8-byte"},
    {"Morton codes, 63 bits, indices", "sort", "morton", "8-byte+indices"},
    {"Row << 32 | column", "sort", "entries", "8-byte"},
    {"Row << 32 | column, pairs", "sort", "entries", "8-byte+pairs"},
    {"Nearly sorted, 64 bits", "sort", "nearly", "8-byte"},
    {"Nearly sorted, 64 bits, pairs", "sort", "nearly", "8-byte+pairs"},
    {"Few values, 64 bits", "sort", "few", "8-byte"},
    {"Few values, 64 bits, pairs", "sort", "few", "8-byte+pairs"},
    {"Normal floats", "sort", "normal", "4-byte"},
    {"Normal floats, pairs", "sort", "normal", "4-byte+pairs"},
    {"Log-normal floats", "sort", "log-normal", "4-byte"},
    {"Log-normal floats, pairs", "sort", "log-normal", "4-byte+pairs"},
    {"Morton codes, 30 bits", "sort", "morton", "4-byte"},
    {"Morton codes, 30 bits, indices", "sort", "morton", "4-byte+indices"},
    {"Row and column, packed", "sort", "packed", "8-byte"},
    {"Row and column, packed, pairs", "sort", "packed", "8-byte+pairs"},
    {"Nearly sorted, 32 bits", "sort", "nearly", "4-byte"},
    {"Nearly sorted, 32 bits, pairs", "sort", "nearly", "4-byte+pairs"},
    {"Few values, 32 bits", "sort", "few", "4-byte"},
    {"Few values, 32 bits, pairs", "sort", "few", "4-byte+pairs"},
    {"Normal doubles, in place", "sort", "normal", "8-byte+in-place"},
    {"Morton, 63 bits, pairs in place", "sort", "morton", "8-byte+pairs+in-place"},
    {"Normal floats, pairs in place", "sort", "normal", "4-byte+pairs+in-place"},
    {"Sort 5 columns by two keys", "sort-columns", "2-keys", "8-byte"},
    {"Bin, nearly sorted", "bin", "cells", "4-byte"},
    {"The same, 5 columns in place", "bin-columns", "cells", "8-byte+in-place"},
    {"Partition floats in two", "partition", "50%", "4-byte"},
    {"Partition doubles in two", "partition", "50%", "8-byte"},
    {"Unique, 64 bits, in place", "unique", "3", "8-byte+in-place"},
    {"Segments of 8, floats", "seg-sort", "normal-8", "4-byte"},
    {"Segments of 8, 32-bit pairs", "seg-sort", "uniform-8", "4-byte+pairs"},
    {"Segments of 8, 64-bit keys", "seg-sort", "uniform-8", "8-byte"},
    {"Segments of 8, double pairs", "seg-sort", "normal-8", "8-byte+pairs"},
    {"Segments of 50, floats", "seg-sort", "normal-50", "4-byte"},
    {"Segments of 50, 32-bit pairs", "seg-sort", "uniform-50", "4-byte+pairs"},
    {"Segments of 50, 64-bit keys", "seg-sort", "uniform-50", "8-byte"},
    {"Segments of 50, double pairs", "seg-sort", "normal-50", "8-byte+pairs"},
    {"Segments of 1,000, floats", "seg-sort", "normal-1000", "4-byte"},
    {"Segments of 1,000, 32-bit pairs", "seg-sort", "uniform-1000", "4-byte+pairs"},
    {"Segments of 1,000, 64-bit keys", "seg-sort", "uniform-1000", "8-byte"},
    {"Segments of 1,000, double pairs", "seg-sort", "normal-1000", "8-byte+pairs"},
    {"Skewed segments, floats", "seg-sort", "normal-skewed", "4-byte"},
    {"Skewed segments, 32-bit pairs", "seg-sort", "uniform-skewed", "4-byte+pairs"},
    {"Skewed segments, 64-bit keys", "seg-sort", "uniform-skewed", "8-byte"},
    {"Skewed segments, double pairs", "seg-sort", "normal-skewed", "8-byte+pairs"},
    {"Top 16 of rows of 1e3", "row-top-k", "16-of-1e3", "4-byte"},
    {"Top 16 of rows of 1e4", "row-top-k", "16-of-1e4", "4-byte"},
    {"Top 16 of rows of 1e5", "row-top-k", "16-of-1e5", "4-byte"},
    {"Top 16 of rows of 1e6", "row-top-k", "16-of-1e6", "4-byte"},
    {"Top 256 of rows of 1e3", "row-top-k", "256-of-1e3", "4-byte"},
    {"Top 256 of rows of 1e4", "row-top-k", "256-of-1e4", "4-byte"},
    {"Top 256 of rows of 1e5", "row-top-k", "256-of-1e5", "4-byte"},
    {"Top 256 of rows of 1e6", "row-top-k", "256-of-1e6", "4-byte"},
    {"Medians of segments of 50", "seg-median", "50", "4-byte"},
    {"Medians of segments of 1,000", "seg-median", "1000", "4-byte"},
};

constexpr int LABEL_WIDTH = 32;
constexpr const char *HEADING = "Times the fastest peer's speed";

int64_t size_near(int64_t nominal, const Options &options) {
  return llrint(varied(double(nominal), 1.25, options.seed.value_or(0)));
}

std::vector<int64_t> sizes_of(const Session &session, std::vector<int64_t> sizes) {
  if (!session.options.sizes.empty()) sizes = session.options.sizes;
  for (int64_t &n : sizes) n = size_near(n, session.options);
  return sizes;
}

bool is_chosen(const Line &line, const Options &options) {
  auto admits = [](const Names &names, const char *name) {
    return names.empty() || has(names, name);
  };
  Names forms;
  for (const Form &form : options.forms) forms.push_back(form.name);
  return admits(options.operations, line.operation) && admits(options.cases, line.which_case) &&
         admits(forms, line.form);
}

Choice choice_of(const Line &line, int64_t n) {
  const Operation &operation =
      *std::find_if(all_operations().begin(), all_operations().end(),
                    [&](const Operation &known) { return !strcmp(known.name, line.operation); });
  const Names &cases = operation.cases;
  size_t which = std::find(cases.begin(), cases.end(), line.which_case) - cases.begin();
  return {operation, which, forms_in(line.form).front(), n};
}

// Prints ratios as they come, and keeps the times for the end.
class Ratios {
public:
  Ratios(Session &session, const Floor &floor, Report &report, bool is_everyday)
      : session(session), floor(floor), report(report), is_everyday(is_everyday) {}

  void print_heading(const char *label, const std::vector<int64_t> &sizes) const {
    printf("\n%-*s", LABEL_WIDTH, label);
    for (int64_t n : sizes) printf(" %9s", size_name(n).c_str());
    puts(is_everyday ? "" : "   % of the floor");
  }

  // Returns the ratios, with NaN where there is none.
  std::vector<double> run(const Line &line, const std::vector<int64_t> &sizes) {
    std::vector<double> ratios;
    std::string shares = "  ";
    times += format("%-*s", LABEL_WIDTH, line.label);
    for (int64_t n : sizes) {
      Choice choice = choice_of(line, n);
      // A launch's cost wanders by microseconds, so rows that are little else take longer to
      // settle.
      bool launch_bound = is_everyday && session.site.place == SLUICE_DEVICE && n < 1 << 18;
      // A row that does not exist at this size has no contestants.
      Outcome outcome = session.run(choice, floor, launch_bound ? 5 : 1).value_or(Outcome{});
      bool exists = !outcome.own.name.empty();
      if (exists) complaints += report.record(choice, outcome, is_everyday ? line.label : "");
      shares += exists && outcome.own.failure.empty()
                    ? format(" %4.0f", 100 * outcome.floor / outcome.own.median)
                    : "    -";
      const Timing *peer = outcome.fastest_peer();
      ratios.push_back(outcome.ratio());
      times += peer ? format(" %7s %7s %-14s", microseconds(outcome.own.median).c_str(),
                             microseconds(peer->median).c_str(), peer->name.c_str())
                    : format(" %7s %7s %-14s", "-", "-", "");
    }
    times.erase(times.find_last_not_of(' ') + 1) += '\n';
    print(line.label, ratios, is_everyday ? "" : shares);
    return ratios;
  }

  void print(const char *label, const std::vector<double> &ratios, const std::string &rest = "") {
    printf("%-*s", LABEL_WIDTH, label);
    for (double ratio : ratios) std::isnan(ratio) ? printf(" %9s", "-") : printf(" %9.2f", ratio);
    puts((rest + std::exchange(complaints, "")).c_str());
    fflush(nullptr);
  }

  void print_times() const {
    printf("\nMedian microseconds at each size: Sluice, then the fastest peer\n%s", times.c_str());
  }

private:
  Session &session;
  const Floor &floor;
  Report &report;
  bool is_everyday;
  std::string times, complaints;
};

} // namespace

void everyday(Session &session, const Floor &floor, Report &report) {
  std::vector<int64_t> sizes = sizes_of(
      session, {session.site.place == SLUICE_DEVICE ? 5000 : 3000, 100'000, 2'000'000, 50'000'000});
  Ratios table(session, floor, report, true);
  table.print_heading(HEADING, sizes);
  std::vector<double> means(sizes.size(), 1);
  int lines = 0;
  for (const Line &line : EVERYDAY) {
    if (!is_chosen(line, session.options)) continue;
    std::vector<double> ratios = table.run(line, sizes);
    for (size_t k = 0; k < sizes.size(); k++) means[k] *= ratios[k];
    lines++;
  }
  for (double &mean : means) mean = std::pow(mean, 1.0 / lines);
  if (lines) table.print(format("Geometric mean of %d", lines).c_str(), means);
  for (const Line &line : SUPPORTING)
    if (is_chosen(line, session.options)) table.run(line, sizes);
  if (session.site.place == SLUICE_DEVICE && is_chosen(CHAIN, session.options)) {
    int64_t n = size_near(CHAIN_ITEMS, session.options);
    table.print_heading("", {n});
    table.run(CHAIN, {n});
  }
  table.print_times();
}

void sorting(Session &session, const Floor &floor, Report &report) {
  std::vector<int64_t> sizes = sizes_of(session, {100'000, 2'000'000, 50'000'000});
  Ratios table(session, floor, report, false);
  table.print_heading(HEADING, sizes);
  for (const Line &line : SORTING)
    if (is_chosen(line, session.options)) table.run(line, sizes);
  table.print_times();
}

} // namespace bench
