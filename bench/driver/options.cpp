// The command line.
#include "driver.h"
#include <algorithm>
#include <charconv>
#include <sstream>

namespace bench {

const std::vector<Form> FORMS = {
    {"4-byte", 4, PLAIN},
    {"1-byte", 1, PLAIN},
    {"2-byte", 2, PLAIN},
    {"8-byte", 8, PLAIN},
    {"indices", 4, INDEXED},
    {"pitched", 4, PITCHED},
    {"unaligned", 4, UNALIGNED},
    {"in-place", 4, IN_PLACE},
    {"records", sizeof(Record), PLAIN, true},
    {"staged", 4, STAGED},
};

bool has(const Names &names, const std::string &name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

namespace {

constexpr const char *USAGE = R"(Usage: sluice-bench [options]
Times Sluice's calls beside their peers and the memory floor, and verifies every output.

  --gpu, --host   where to run (default: the GPU if there is one)
  --ops LIST      of %s (default: all)
  --cases LIST    of %s (default: all)
  --sizes LIST    numbers of items, such as 1000,2^24 (default: 2^16,2^20,2^24,2^28 on the GPU,
                  2^16,2^24,2^26 on the host, 2^16,2^24 for repeat, 2^16,2^26 from sum on)
  --forms LIST    of %s
                  (default: 4-byte)
  --wide          all the forms
  --peers WHICH   all (default), usual (the usual fastest), none, or a list of names
  --threads N     host threads for every contestant (default: OpenMP's)
  --seed N        of the inputs (default: 0)
  --ms N          time spent on each contestant in each row (default: 10 on the GPU, else 25)
  --csv FILE      also write every timing to a file
)";

Names split(const std::string &list) {
  Names names;
  std::istringstream stream(list);
  for (std::string name; std::getline(stream, name, ',');) names.push_back(name);
  return names;
}

std::string listed(const Names &names) {
  std::string list;
  for (const std::string &name : names) list += (list.empty() ? "" : ",") + name;
  return list;
}

Names chosen(const std::string &list, const Names &known) {
  Names names = split(list);
  for (const std::string &name : names)
    if (!has(known, name)) throw std::runtime_error(name + " is not one of " + listed(known));
  return names;
}

// Takes 1000 or 2^10.
int64_t number(const std::string &text, int64_t least, int64_t most) {
  bool power = text.rfind("2^", 0) == 0;
  int64_t value = -1;
  const char *end = text.data() + text.size();
  bool whole = std::from_chars(text.data() + (power ? 2 : 0), end, value).ptr == end;
  if (power) value = value >= 0 && value < 63 ? int64_t{1} << value : -1;
  if (whole && value >= least && value <= most) return value;
  throw std::runtime_error(text + " is not a number from " + std::to_string(least) + " to " +
                           std::to_string(most));
}

std::vector<int64_t> sizes_in(const std::string &list) {
  std::vector<int64_t> sizes;
  for (const std::string &size : split(list)) sizes.push_back(number(size, 1, int64_t{1} << 40));
  return sizes;
}

// What the lists of the command line may name.
struct Choices {
  Choices() {
    for (const Operation &operation : all_operations()) {
      operations.emplace_back(operation.name);
      for (const std::string &name : operation.cases)
        if (!name.empty() && !has(cases, name)) cases.push_back(name);
    }
    for (const Form &form : FORMS) forms.push_back(form.name);
  }
  Names operations, cases, forms;
};

} // namespace

std::optional<Options> parse_options(int argc, char **argv) {
  const auto [operations, cases, forms] = Choices();
  Options options;
  for (int i = 1; i < argc; i++) {
    std::string flag = argv[i];
    auto value = [&]() -> std::string {
      if (++i == argc) throw std::runtime_error(flag + " needs a value");
      return argv[i];
    };
    // clang-format off
    if (flag == "--gpu") options.backend = SLUICE_ON_GPU;
    else if (flag == "--host") options.backend = SLUICE_ON_HOST;
    else if (flag == "--ops") options.operations = chosen(value(), operations);
    else if (flag == "--cases") options.cases = chosen(value(), cases);
    else if (flag == "--forms") options.forms = chosen(value(), forms);
    else if (flag == "--wide") options.forms.clear();
    else if (flag == "--peers") options.peers = split(value());
    else if (flag == "--threads") options.threads = int(number(value(), 1, 4096));
    else if (flag == "--seed") options.seed = number(value(), 0, INT64_MAX);
    else if (flag == "--ms") options.seconds = double(number(value(), 1, 1000000)) / 1000;
    else if (flag == "--csv") options.csv = value();
    else if (flag == "--sizes") options.sizes = sizes_in(value());
    else if (flag != "--help") throw std::runtime_error("unknown option " + flag + "; see --help");
    // clang-format on
    else {
      printf(USAGE, listed(operations).c_str(), listed(cases).c_str(), listed(forms).c_str());
      return {};
    }
  }
  return options;
}

} // namespace bench
