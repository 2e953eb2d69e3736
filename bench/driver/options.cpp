// The command line.
#include "driver.h"
#include <algorithm>
#include <charconv>
#include <sstream>

namespace bench {

bool has(const Names &names, const std::string &name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

namespace {

Names split(const std::string &list, char separator) {
  Names names;
  std::istringstream stream(list);
  for (std::string name; std::getline(stream, name, separator);) names.push_back(name);
  return names;
}

const std::vector<Form> FORM_WORDS = {
    {"1-byte", 1},
    {"2-byte", 2},
    {"4-byte", 4},
    {"8-byte", 8},
    {"3-byte", 3},
    {"12-byte", 12},
    {"64-byte", 64},
    {"8192-byte", 8192},
    {"indices", 0, INDEXED},
    {"pairs", 0, PAIRS},
    {"pitched", 0, PITCHED},
    {"strided", 0, PITCHED | STRIDED},
    {"unaligned", 0, UNALIGNED},
    {"in-place", 0, IN_PLACE},
    {"staged", 0, STAGED},
};

constexpr const char *WIDE =
    "4-byte,1-byte,2-byte,8-byte,indices,pitched,strided,unaligned,in-place,12-byte,staged";

constexpr const char *USAGE = R"(Usage: sluice-bench [options]
Times Sluice's calls beside their peers and the memory floor, and verifies every output.

  --gpu, --host   where to run (default: the GPU if there is one)
  --everyday      only the first table: 14 calls as simulations make them, at 5e3 (on the host
                  3e3), 1e5, 2e6 and 5e7 items. The next four options narrow it
  --headlines     only the second table, which is also the one that they choose from by default
  --sorting       only a table of sorts, partitions and rankings of segments, at 1e5, 2e6 and 5e7
                  items. The next four options narrow it too
  --ops LIST      of %s (default: all)
  --cases LIST    of %s (default: the usual ones)
  --sizes LIST    numbers of items, such as 1000,5e7,2^24 (default: 2^16,2^20,2^24,2^28 on the GPU,
                  2^16,2^24,2^26 on the host, 2^16,2^24 for repeat, 2^16,2^26 from sum on)
  --forms LIST    of forms such as 8-byte+pitched+indices (default: 4-byte), from the words
                  %s
  --wide          the forms %s
  --sweep SECONDS draw rows at random for this long, and rank them by distance from the goal. With
                  --host, vary the threads and SLUICE_ISA too, unless they are set
  --crowded       time host calls with too many threads and with busy neighbours, instead of peers
  --peers WHICH   usual (default: the likely winners), all, none, or names
  --threads N     host threads for every contestant (default: OpenMP's)
  --seed N        of the inputs (default: 0, or for a sweep a fresh one). Any but 0 also varies
                  the everyday sizes and the parameters of the everyday inputs
  --ms N          time spent on each contestant in each row (default: 30, but 20 with --sorting, 5
                  in a sweep and 500 with --crowded)
  --scratch       also show the scratch that Sluice needs for each row alone
  --csv FILE      also write every timing to a file
)";

std::string listed(const Names &names) {
  std::string list;
  for (const std::string &name : names) list += (list.empty() ? "" : ",") + name;
  return list;
}

Names chosen(const std::string &list, const Names &known, char separator = ',') {
  Names names = split(list, separator);
  for (const std::string &name : names)
    if (!has(known, name)) throw std::runtime_error(name + " is not one of " + listed(known));
  return names;
}

// Takes 1000, 1e3 or 2^10.
int64_t number(const std::string &text, int64_t least, int64_t most) {
  bool power = text.rfind("2^", 0) == 0;
  long double value = -1;
  const char *end = text.data() + text.size();
  bool whole = std::from_chars(text.data() + (power ? 2 : 0), end, value).ptr == end;
  if (power) value = std::exp2(value);
  if (whole && value == std::floor(value) && value >= least && value <= most) return int64_t(value);
  throw std::runtime_error(text + " is not a number from " + std::to_string(least) + " to " +
                           std::to_string(most));
}

std::vector<int64_t> sizes_in(const std::string &list) {
  std::vector<int64_t> sizes;
  for (const std::string &size : split(list, ','))
    sizes.push_back(number(size, 1, int64_t{1} << 40));
  return sizes;
}

Names form_words() {
  Names words;
  for (const Form &word : FORM_WORDS) words.push_back(word.name);
  return words;
}

// What the lists of the command line may name.
struct Choices {
  Choices() {
    for (const Operation &operation : all_operations()) {
      operations.emplace_back(operation.name);
      for (const std::string &name : operation.cases)
        if (!name.empty() && !has(cases, name)) cases.push_back(name);
    }
  }
  Names operations, cases;
};

// Refuses options that do not go together, and fills in which tables run.
void choose_tables(Options &options) {
  if (options.crowded && (options.sweep > 0 || options.backend == SLUICE_ON_GPU ||
                          options.shows_scratch || !options.csv.empty()))
    throw std::runtime_error("--crowded does not go with --sweep, --gpu, --scratch or --csv");
  bool names_table = options.everyday || options.sorting || options.headlines;
  if (names_table && (options.crowded || options.sweep > 0))
    throw std::runtime_error(
        "--everyday, --sorting and --headlines do not go with --sweep or --crowded");
  if (!names_table) {
    options.headlines = true;
    options.everyday = options.operations.empty() && options.cases.empty() &&
                       options.forms.empty() && options.sizes.empty();
  }
}

} // namespace

std::vector<Form> forms_in(const std::string &list) {
  std::vector<Form> forms;
  for (const std::string &name : split(list, ',')) {
    Form form{name};
    for (const std::string &word : chosen(name, form_words(), '+')) {
      const Form &meaning = *std::find_if(FORM_WORDS.begin(), FORM_WORDS.end(),
                                          [&](const Form &known) { return known.name == word; });
      form.size = meaning.layout ? form.size : meaning.size;
      form.layout |= meaning.layout;
    }
    forms.push_back(form);
  }
  return forms;
}

std::optional<Options> parse_options(int argc, char **argv) {
  const auto [operations, cases] = Choices();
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
    else if (flag == "--everyday") options.everyday = true;
    else if (flag == "--sorting") options.sorting = true;
    else if (flag == "--headlines") options.headlines = true;
    else if (flag == "--ops") options.operations = chosen(value(), operations);
    else if (flag == "--cases") options.cases = chosen(value(), cases);
    else if (flag == "--forms") options.forms = forms_in(value());
    else if (flag == "--wide") options.forms = forms_in(WIDE);
    else if (flag == "--sweep") options.sweep = double(number(value(), 1, 1000000));
    else if (flag == "--crowded") options.crowded = true;
    else if (flag == "--scratch") options.shows_scratch = true;
    else if (flag == "--peers") options.peers = split(value(), ',');
    else if (flag == "--threads") options.threads = int(number(value(), 1, 4096));
    else if (flag == "--seed") options.seed = number(value(), 0, INT64_MAX);
    else if (flag == "--ms") options.seconds = double(number(value(), 1, 1000000)) / 1000;
    else if (flag == "--csv") options.csv = value();
    else if (flag == "--sizes") options.sizes = sizes_in(value());
    else if (flag != "--help") throw std::runtime_error("unknown option " + flag + "; see --help");
    // clang-format on
    else {
      printf(USAGE, listed(operations).c_str(), listed(cases).c_str(), listed(form_words()).c_str(),
             WIDE);
      return {};
    }
  }
  choose_tables(options);
  return options;
}

} // namespace bench
