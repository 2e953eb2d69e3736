// sluice-bench: runs the chosen rows, each for Sluice and for every peer that has its form.
#include "driver.h"
#include <algorithm>
#include <memory>
#include <omp.h>

namespace bench {
namespace {

constexpr int64_t FEW_ITEMS = 1 << 20; // up to which a SMALL peer may win

using Context = std::unique_ptr<sluice_context, decltype(&sluice_close)>;

// Null if a GPU was asked for and there is none.
Context open(sluice_backend backend) {
  sluice_options options{};
  options.backend = backend;
  options.choose_device = backend == SLUICE_ON_GPU; // device 0, which the peers use too
  sluice_context *context = nullptr;
  return {sluice_open(&context, &options) == SLUICE_OK ? context : nullptr, sluice_close};
}

bool wanted(const Names &names, const std::string &name) {
  return names.empty() || has(names, name);
}

bool suits(const Form &form, const Operation &operation, sluice_place place) {
  unsigned layouts = operation.layouts | CONTIGUOUS | PITCHED;
  if (place == SLUICE_DEVICE) layouts |= STAGED;
  return (form.layout & layouts) && (operation.takes_records || !form.records) &&
         form.size >= operation.narrowest;
}

std::vector<int64_t> sizes_of(const Operation &operation, const Options &options,
                              sluice_place place) {
  if (!options.sizes.empty()) return options.sizes;
  if (!operation.sizes.empty()) return operation.sizes;
  if (place == SLUICE_DEVICE) return {1 << 16, 1 << 20, 1 << 24, 1 << 28};
  return {1 << 16, 1 << 24, 1 << 26};
}

std::vector<Timing> measure_peers(Row &row, const Options &options, sluice_place place) {
  std::vector<Timing> timings;
  if (std::max(row.n, row.out.count) > INT32_MAX) return timings;
  unsigned usual = row.n <= FEW_ITEMS || omp_get_max_threads() == 1 ? USUAL | SMALL : USUAL;
  for (const Peer &peer : peers_on(place)) {
    bool chosen = has(options.peers, "all") || has(options.peers, peer.name) ||
                  (has(options.peers, "usual") && (peer.traits & usual));
    auto call = peer.for_type.find(row.in.type);
    if (chosen && peer.operation == row.operation && (peer.layouts & row.form.layout) &&
        call != peer.for_type.end())
      timings.push_back(measure(
          row, peer.name, [&] { return call->second(row); }, !(peer.traits & LOOSE),
          options.seconds));
  }
  return timings;
}

void run_rows(Site &site, const Operation &operation, const Form &form, const Options &options,
              const Floor &floor, Report &report) {
  for (int64_t n : sizes_of(operation, options, site.place))
    for (size_t which = 0; which < operation.cases.size(); which++) {
      const std::string &name = operation.cases[which];
      if (!name.empty() && !wanted(options.cases, name)) continue;
      Row row(site, operation.name, form, n, options.seed);
      operation.build(row, which);
      if (!row.call) continue; // the case has no such form
      Timing own = measure(row, "Sluice", row.call, row.strict, options.seconds);
      report.add(row, name, floor.seconds(row), own, measure_peers(row, options, site.place));
    }
}

Names load_peers(const Options &options, sluice_place place) {
  Names notes =
      load_modules(place, options.peers != Names{"usual"} && options.peers != Names{"none"});
  Names known = {"all", "usual", "none"};
  for (const Peer &peer : peers_on(place)) known.push_back(peer.name);
  for (const std::string &name : options.peers)
    if (!has(known, name)) notes.push_back("Absent: no peer here is named " + name);
  return notes;
}

bool run(Options options) {
  if (options.threads) omp_set_num_threads(options.threads);
  // The context comes before the peers: it changes how the process waits for the GPU, for all.
  Context context = open(options.backend == SLUICE_ON_HOST ? SLUICE_ON_HOST : SLUICE_ON_GPU);
  if (!context && options.backend == SLUICE_AUTO) context = open(SLUICE_ON_HOST);
  if (!context) throw std::runtime_error(sluice_last_error(nullptr).message);
  Site site{context.get(), sluice_describe(context.get()).gpu ? SLUICE_DEVICE : SLUICE_HOST};
  bool gpu = site.place == SLUICE_DEVICE;
  if (options.seconds == 0) options.seconds = gpu ? 0.01 : 0.025;

  Report report(options.csv);
  Names notes = load_peers(options, site.place);
  Floor floor(site, options.seconds, gpu && wanted(options.forms, "staged"));
  Report::begin(site, options.seed, floor, notes);

  for (const Form &form : FORMS)
    for (const Operation &operation : all_operations())
      if (wanted(options.forms, form.name) && wanted(options.operations, operation.name) &&
          suits(form, operation, site.place))
        run_rows(site, operation, form, options, floor, report);
  return report.end();
}

} // namespace
} // namespace bench

// Exits with 1 if any output was wrong, and with 2 if the run could not be made.
int main(int argc, char **argv) {
  try {
    std::optional<bench::Options> options = bench::parse_options(argc, argv);
    return options && !bench::run(*options) ? 1 : 0;
  } catch (const std::exception &error) {
    fprintf(stderr, "sluice-bench: %s\n", error.what());
    return 2;
  }
}
