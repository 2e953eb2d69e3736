// The parts of the driver.
#pragma once

#include "workloads/workload.h"
#include <cstdio>
#include <filesystem>
#include <optional>

namespace bench {

// ---- options.cpp ----

using Names = std::vector<std::string>;

struct Options {
  sluice_backend backend = SLUICE_AUTO;
  Names operations, cases;    // empty for all
  Names forms = {"4-byte"};   // empty for all
  Names peers = {"all"};      // "all", "usual", "none" or names
  std::vector<int64_t> sizes; // empty for the defaults
  int threads = 0;
  uint64_t seed = 0;
  double seconds = 0; // for each contestant in each row; 0 for the default
  std::string csv;
};

extern const std::vector<Form> FORMS;

// Empty if there is nothing to run, as after --help.
std::optional<Options> parse_options(int argc, char **argv);
bool has(const Names &names, const std::string &name);

// ---- registry.cpp ----

std::vector<Operation> &all_operations();
std::vector<Peer> &peers_on(sluice_place place);
Machine &machine_of(sluice_place place);

// The folder of the modules and the NumPy script.
std::filesystem::path library_folder();
// Loads the machines and peers that a run in this place needs, and returns a note for each absence.
Names load_modules(sluice_place place, bool all_peers);

// ---- numpy.cpp ----

// Starts Python and enters NumPy as a peer. False if no Python with NumPy is found.
bool start_numpy();

// ---- measure.cpp ----

struct Timing {
  std::string name;
  double seconds = 0;
  std::string failure; // empty if the output was right
};

Timing measure(Row &row, const std::string &name, const std::function<Answer()> &call, bool strict,
               double budget);

// The time of a launch, and rates in bytes a second. A copy's bytes count twice.
struct Floor {
  Floor(Site &site, double budget, bool staging);
  double seconds(const Row &row) const;

  double launch, read, copy, fill, upload = 0;
};

// ---- report.cpp ----

class Report {
public:
  explicit Report(const std::string &csv_path);
  Report(const Report &) = delete;
  Report &operator=(const Report &) = delete;
  ~Report();

  static void begin(Site &site, uint64_t seed, const Floor &floor, const Names &notes);
  void add(const Row &row, const std::string &which_case, double floor, const Timing &own,
           std::vector<Timing> peers);
  // Returns whether every output was right.
  bool end() const;

private:
  FILE *csv = nullptr;
  int rows = 0, failures = 0;
};

} // namespace bench
