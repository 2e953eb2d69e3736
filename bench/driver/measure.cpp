// Timing: medians of wall-clock times, and the floor that they are held against.
#include "driver.h"
#include <algorithm>
#include <chrono>
#include <numeric>
#include <omp.h>
#include <thread>

namespace bench {
namespace {

constexpr size_t FEWEST_RUNS = 7, MOST_RUNS = 201;
constexpr double PATIENCE = 3; // budgets after which fewer runs will do

template <class Work> double seconds_of(Work work) {
  double start = now();
  work();
  return now() - start;
}

// What sample() returns in about `budget` seconds.
template <class Sample> Times sampled(double budget, Sample sample) {
  // Idle workers spin, on cores that the next contestant needs. OpenMP's can be told to sleep, and
  // TBB's soon do so by themselves.
  omp_pause_resource_all(omp_pause_soft);
  std::this_thread::sleep_for(std::chrono::milliseconds(1));

  std::vector<double> times;
  double start = now();
  do times.push_back(sample());
  while (times.size() < MOST_RUNS &&
         now() - start < (times.size() < FEWEST_RUNS ? PATIENCE * budget : budget));
  std::sort(times.begin(), times.end());
  return {times[(times.size() - 1) / 2],
          std::accumulate(times.begin(), times.end(), 0.0) / double(times.size())};
}

} // namespace

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// The first call touches the pages and grows the scratch. It is verified, and so is a last one,
// which finds whatever state the timed calls left behind. A slow contestant is spared the last,
// and on the host, where nothing is loaded lazily, the first is its time if no scratch grew.
Timing measure(Row &row, const std::string &name, const std::function<Answer()> &call, bool strict,
               double budget) {
  auto run = [&](bool checked) {
    row.checked = checked;
    if (checked) row.poison_outputs();
    row.restore_inputs();
    Answer answer;
    double seconds = seconds_of([&] { answer = call(); });
    if (checked && !row.verify(answer.value, strict)) throw std::runtime_error("wrong output");
    return answer.seconds > 0 ? answer.seconds : seconds;
  };
  try {
    size_t scratch = row.scratch_bytes();
    double seconds = run(true);
    if (seconds > PATIENCE * budget && row.runs_on_host() && row.scratch_bytes() == scratch)
      return {{seconds, seconds}, name, ""};
    Times times = sampled(budget, [&] { return run(false); });
    if (times.median < budget) run(true);
    return {times, name, ""};
  } catch (const std::exception &error) {
    return {{}, name, error.what()};
  }
}

Floor::Floor(Site &site, double budget, bool staging) {
  Machine &machine = machine_of(site.place);
  Buffers &buffers = site.place == SLUICE_HOST ? site.host : site.device;
  size_t bytes = site.place == SLUICE_HOST ? 512 << 20 : 1 << 30; // well beyond the caches
  char *from = buffers.get<char>(0, bytes);
  char *to = buffers.get<char>(1, bytes);
  machine.generate(sluice_numbers(from, int64_t(bytes / 4), SLUICE_F32, site.place),
                   {Shape::UNIFORM, SLUICE_F32, 4, 0, 0});

  auto time = [&](auto work) {
    work();
    return sampled(budget, [&] { return seconds_of(work); }).median;
  };
  launch = time([&] { machine.launch(); });
  auto rate = [&](size_t moved, auto work) { return double(moved) / (time(work) - launch); };
  read = rate(bytes, [&] { machine.read(from, bytes); });
  copy = rate(2 * bytes, [&] { machine.copy(to, from, bytes); });
  fill = rate(bytes, [&] { machine.fill(to, bytes); });
  if (staging) upload = rate(bytes / 16, [&] { machine.upload(to, bytes / 16); });
}

double Floor::seconds(const Row &row) const {
  // The bus carries both directions at once.
  if (row.form.is(STAGED)) return launch + std::max(row.bytes_read, row.bytes_written) / upload;
  double copied = std::min(row.bytes_read, row.bytes_written);
  return launch + 2 * copied / copy + (row.bytes_read - copied) / read +
         (row.bytes_written - copied) / fill;
}

} // namespace bench
