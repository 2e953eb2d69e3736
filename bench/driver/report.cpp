// The table on standard output, and the CSV file.
#include "driver.h"
#include <algorithm>
#include <cinttypes>

namespace bench {
namespace {

template <class... Arguments> std::string format(const char *pattern, Arguments... arguments) {
  char text[96];
  snprintf(text, sizeof text, pattern, arguments...);
  return text;
}

std::string microseconds(double seconds) {
  double time = seconds * 1e6;
  return format("%.*f", time < 10 ? 2 : int(time < 1000), time);
}

// Half the peer's time, or where memory forbids that, 90% of the floor but not behind the peer.
double goal(double floor, const Timing *peer) {
  return peer ? std::clamp(floor / 0.9, peer->median / 2, peer->median) : floor / 0.9;
}

} // namespace

std::string size_name(int64_t n) {
  return n < 1024 || n & (n - 1) ? std::to_string(n) : format("2^%d", __builtin_ctzll(n));
}

std::string label_of(const Row &row, const std::string &which_case) {
  std::string label = row.operation;
  if (!which_case.empty()) label += " " + which_case;
  return row.form.name == "4-byte" ? label : label + " " + row.form.name;
}

Report::Report(const std::string &csv_path) {
  if (csv_path.empty()) return;
  csv = fopen(csv_path.c_str(), "w");
  if (!csv) throw std::runtime_error("cannot write " + csv_path + ": " + strerror(errno));
  fputs("operation,case,form,n,contestant,microseconds,floor_microseconds,verified,machine,seed\n",
        csv);
  fflush(csv);
}

Report::~Report() {
  if (csv) fclose(csv);
}

void Report::begin(Site &site, uint64_t seed, const Floor &floor, const Names &notes) {
  sluice_info info = sluice_describe(site.context);
  machine = site.place == SLUICE_DEVICE
                ? info.gpu
                : format("%d host threads, %s", info.threads, info.instruction_set);
  printf("Sluice %s on %s, seed %" PRIu64 "\n", SLUICE_VERSION, machine.c_str(), seed);
  printf("Floor: launch %s us; read %.1f, copy %.1f, fill %.1f", microseconds(floor.launch).c_str(),
         floor.read / 1e9, floor.copy / 1e9, floor.fill / 1e9);
  if (floor.upload > 0) printf(", upload %.1f", floor.upload / 1e9);
  puts(" GB/s");
  for (const std::string &note : notes) puts(note.c_str());
  printf("%-24s %9s %7s %7s %4s %6s %6s %s\n", "Median, us", "n", "Sluice", "floor", "%", "ratio",
         "goal", "peers, fastest first");
}

Standing Report::add(const Row &row, const std::string &which_case, double floor, const Timing &own,
                     std::vector<Timing> peers) {
  std::sort(peers.begin(), peers.end(),
            [](const Timing &a, const Timing &b) { return a.median < b.median; });

  std::string others, complaints;
  auto record = [&](const Timing &timing) {
    bool right = timing.failure.empty();
    failures += !right;
    if (!right) complaints += " [" + timing.name + " FAILED: " + timing.failure + "]";
    if (csv)
      fprintf(csv, "%s,%s,%s,%" PRId64 ",%s,%.3f,%.3f,%d,\"%s\",%" PRIu64 "\n", row.operation,
              which_case.c_str(), row.form.name.c_str(), row.n, timing.name.c_str(),
              timing.median * 1e6, floor * 1e6, right, machine.c_str(), row.seed);
    return right;
  };
  bool timed = record(own);
  const Timing *fastest = nullptr;
  for (const Timing &peer : peers) {
    if (!record(peer)) continue;
    others += (fastest ? ", " : " ") + peer.name + " " + microseconds(peer.median);
    if (!fastest) fastest = &peer;
  }

  Standing standing{complaints.empty() ? own.median / goal(floor, fastest) : HUGE_VAL,
                    fastest != nullptr, ""};
  std::string time = timed ? microseconds(own.median) : "-";
  std::string share = timed ? format("%.0f%%", 100 * floor / own.median) : "-";
  std::string ratio = timed && fastest ? format("%.2fx", fastest->median / own.median) : "-";
  snprintf(standing.summary, sizeof standing.summary, "%8s %5s %6s %-14s", time.c_str(),
           share.c_str(), ratio.c_str(), fastest ? fastest->name.c_str() : "");
  printf("%-24s %9s %7s %7s %4s %6s %6.2f%s%s\n", label_of(row, which_case).c_str(),
         size_name(row.n).c_str(), time.c_str(), microseconds(floor).c_str(), share.c_str(),
         ratio.c_str(), standing.distance, others.c_str(), complaints.c_str());
  fflush(nullptr);
  rows++;
  return standing;
}

bool Report::end() const {
  if (failures)
    printf("%d rows, %d FAILED timings\n", rows, failures);
  else
    printf("%d rows, every output verified\n", rows);
  fflush(nullptr);
  return !failures;
}

} // namespace bench
