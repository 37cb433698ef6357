#include "random/trial.hpp"

#include "support/configurations.hpp"

#include <numeric>

namespace random_programs {
namespace {

/// Keeps the interpreter's share of a program's time small. The simulated GPU is slower still.
constexpr double work_on_cpu = 1'000'000, work_on_gpu = most_work_on_one_element;

// A program blows up if it passes one of these. Unlike time, they do not depend on what else the machine does.
int most_kernels(const Program& program) { return 40 + (25 * count_operations(program)); }
double most_bytes(double work) { return 16e6 + (400 * work); }
double most_launches(double work) { return 5000 + (10 * work); }

/// With this `specialize_after`, an engine runs quick code wherever it can, and never replaces that in the background.
constexpr double never = 1e9;

Setup setup_of(const std::string& name, es::Options options, const char* cpu = nullptr,
               Splits splits = Splits::with_tables) {
  options.disk_cache = false;
  // An engine specializes at once or never, since the code that runs would otherwise depend on timing.
  options.specialize = options.specialize_after == 0 || options.specialize_after == never;
  return {.name = name, .options = options, .cpu = cpu, .splits = static_cast<int>(splits)};
}

std::vector<Setup> setups_over_ranks() {
  return {setup_of("with tables", {.threads = 1}),
          setup_of("without tables, for AVX2", {.threads = 3}, "x86-64-v3"),
          setup_of("unfused", {.threads = 2, .fuse = false}, nullptr, Splits::some),
          setup_of("specialized", {.threads = 2, .specialize_after = 0}, nullptr, Splits::some),
          setup_of("both ways", {.threads = 2, .nested_work = es::NestedWork::alternate}),
          setup_of("tightly", {.threads = 1}, nullptr, Splits::tightly)};
}

/// The default options are listed most often, because most users have those.
std::vector<Setup> setups_of_one_process() {
  const es::Target device = tested_gpu == Gpu::none ? es::Target::cpu : es::Target::cuda;
  const std::string on = tested_gpu == Gpu::none ? "CPU" : "GPU";
  const std::vector<Setup> others{setup_of("fused for SSE2", {.threads = 2}, "x86-64"),
                                  setup_of(on, {.target = device}),
                                  setup_of("unfused", {.threads = 2, .fuse = false}),
                                  setup_of("specialized", {.threads = 2, .specialize_after = 0}),
                                  setup_of(on + ", unfused", {.target = device, .fuse = false}),
                                  setup_of("fused for AVX2", {.threads = 3}, "x86-64-v3"),
                                  setup_of(on + ", specialized", {.target = device, .specialize_after = 0})};
  const std::vector<Setup> forced{
      setup_of("flattened", {.threads = 2, .nested_work = es::NestedWork::flatten}),
      setup_of("per element", {.threads = 2, .nested_work = es::NestedWork::per_element}),
      setup_of("both ways", {.threads = 2, .nested_work = es::NestedWork::alternate}),
      setup_of(on + ", per element", {.target = device, .nested_work = es::NestedWork::per_element}),
      setup_of(on + ", both ways", {.target = device, .nested_work = es::NestedWork::alternate})};
  std::vector<Setup> all;
  for (int threads = 1; const Setup& other : others) {
    all.push_back(other);
    all.push_back(forced[static_cast<std::size_t>(threads) % forced.size()]);
    all.push_back(forced[static_cast<std::size_t>(threads + 1) % 3]);
    for (const int count : {threads++, 1, 2})
      all.push_back(setup_of("fused, threads: " + std::to_string(count), {.threads = count}));
    all.push_back(setup_of("quick code, threads: " + std::to_string(1 + (threads % 2)),
                           {.threads = 1 + (threads % 2), .specialize_after = never}));
  }
  return all;
}

/// An engine is kept, so that equal kernels of different programs compile once.
std::optional<es::Engine>& kept_engine(const Setup& setup) {
  static auto* const engines = new std::map<std::string, std::optional<es::Engine>>;
  std::optional<es::Engine>& engine = (*engines)[setup.name];
  if (!engine) {
    engine = setup.cpu != nullptr ? engine_for_cpu(setup.cpu, setup.options)
                                  : tested_engine(setup.options, static_cast<Splits>(setup.splits));
  }
  return engine;
}

std::string shown_outcome(const Outcome& outcome, const Outcome& other) {
  std::string text = outcome.message.substr(0, 300);
  for (std::size_t k = 0; k < outcome.parts.size(); ++k) {
    const auto& [name, numbers] = outcome.parts[k];
    auto first = k < other.parts.size() ? std::ranges::mismatch(numbers, other.parts[k].second).in1 : numbers.begin();
    if (first == numbers.end() || first - numbers.begin() < 20) first = numbers.begin();
    text += name + (first == numbers.begin() ? "" : " from " + std::to_string(first - numbers.begin()) + " on") + " [";
    for (auto at = first; at != numbers.end() && at - first < 30; ++at)
      text += (at == first ? "" : " ") + std::to_string(*at);
    text += numbers.end() - first > 30 ? " ...] " : "] ";
  }
  return text;
}

/// Whether the last part of a result has more values than the estimate allows, so that a production's sizes are wrong.
bool exceeds(const Outcome& outcome, const Extents& bounds) {
  const double most = std::accumulate(bounds.begin(), bounds.end(), 1.0,
                                      [](double count, double extent) { return count * std::max(extent, 1.0); });
  return !bounds.empty() && !outcome.parts.empty() && static_cast<double>(outcome.parts.back().second.size()) > most;
}

class Trial {
public:
  explicit Trial(const Case& tested)
      : tested_(tested), setup_(setups()[tested.setup]), engine_(*kept_engine(setup_)),
        reference_(executable(tested.program, interpreter())), compiled_(executable(tested.program, engine_)) {}

  Verdict run() {
    count_kernels();
    for (const DataSet& data : tested_.data) {
      if (is_open()) compare(data);
    }
    return verdict_;
  }

private:
  static const es::Engine& interpreter() {
    static const es::Engine engine({.target = es::Target::interpreter});
    return engine;
  }

  /// A false refusal on one data set must not hide a wrong result on another.
  [[nodiscard]] bool is_open() const { return verdict_.failure.empty() || verdict_.failure == "refusal"; }

  void fail(const char* kind, const std::string& details) {
    if (!is_open() || verdict_.failure == kind) return;
    verdict_.failure = kind;
    verdict_.details = details;
  }

  void count_kernels() {
    if (tests_ranks()) return;
    try {
      const int kernels = compiled_.explain(tested_.data.back()).kernels();
      if (kernels > most_kernels(tested_.program)) fail("kernels", "It has " + std::to_string(kernels) + " kernels.");
    } catch (const std::exception& error) {
      fail("refusal", std::string("It has no plan: ") + error.what());
    }
  }

  void compare(const DataSet& data) {
    const Estimate expected = estimate(tested_.program, extents_of(data));
    const Outcome wanted = reference_.run(data, tested_.layout);
    const Production* last = tested_.program[tested_.program.result].production;
    if (!wanted.error.empty() && (last == nullptr || !last->traits.may_raise))
      return fail("interpreter", "The interpreter raises: " + wanted.message);
    if (exceeds(wanted, expected.result)) return fail("grammar", "The result is larger than its productions say.");
    verdict_.raising += wanted.error.empty() ? 0 : 1;
    // An engine that specializes at once runs the program again, with that code.
    for (int runs = setup_.options.specialize_after == 0 ? 2 : 1; runs > 0; --runs) {
      const es::Stats before = engine_.stats();
      const Outcome outcome = compiled_.run(data, tested_.layout);
      engine_.wait_idle();
      if (outcome.message.ends_with("and small_size allows 64")) {
        ++verdict_.refusals;
        return;
      }
      ++verdict_.comparisons;
      if (outcome != wanted) {
        fail(wanted.error.empty() && !outcome.error.empty() ? "refusal" : "wrong",
             "wanted: " + shown_outcome(wanted, outcome) + "\n// got:    " + shown_outcome(outcome, wanted));
      }
      if (!tests_ranks()) weigh(before, engine_.stats(), expected.work);
    }
  }

  void weigh(const es::Stats& before, const es::Stats& after, double work) {
    const auto fail_with = [&](const char* kind, std::size_t count) {
      fail(kind, "It took " + std::to_string(count) + " " + kind + " for work on at most " +
                     std::to_string(std::lround(work)) + " elements.");
    };
    if (static_cast<double>(after.launches - before.launches) > most_launches(work))
      fail_with("launches", after.launches - before.launches);
    if (after.peak_bytes == before.peak_bytes || static_cast<double>(after.peak_bytes) <= most_bytes(work)) return;
    fail_with("bytes", after.peak_bytes);
    kept_engine(setup_).reset(); // Its peak would hide the next one.
  }

  const Case& tested_;
  const Setup& setup_;
  es::Engine engine_;
  Executable reference_, compiled_;
  Verdict verdict_;
};

} // namespace

const std::vector<Setup>& setups() {
  static const std::vector<Setup> all = tests_ranks() ? setups_over_ranks() : setups_of_one_process();
  return all;
}

Case case_for(unsigned seed) {
  Case made{.seed = seed, .program = generate(seed), .data = {}, .setup = seed % setups().size()};
  const es::Options& options = setups()[made.setup].options;
  made.data = data_sets_for(made.program, seed, options.target == es::Target::cuda ? work_on_gpu : work_on_cpu);
  // Specialization compiles, and must be waited for, once for each data set, so there are few.
  if (options.specialize_after == 0 && made.data.size() > 2)
    made.data = {made.data[seed % (made.data.size() - 1)], made.data.back()};
  Dice dice(seed ^ 0x55555555U);
  if (dice.percent(12)) made.layout = static_cast<Layout>(dice.between(1, layout_count - 1));
  return made;
}

Verdict judge(const Case& tested) { return Trial(tested).run(); }

} // namespace random_programs
