// Compares the compiled configurations with the interpreter on random programs. ESPALIER_TEST_SEEDS="first,count"
// chooses other programs than the usual ones.
#include "random/generator.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>
#include <typeinfo>

namespace {

using Program = std::vector<es::Array<int>>;
using Length = Program (Generator::*)();

Tape tape_for(unsigned seed) {
  std::mt19937 random(seed);
  Tape tape(600);
  std::ranges::generate(tape, random);
  return tape;
}

/// A program, as each engine gets it anew.
struct Case {
  Tape tape;
  Length length = &Generator::program;

  Program write(Generator& generator) const { return (generator.*length)(); }
  [[nodiscard]] Program program(const es::Engine* engine = nullptr) const {
    Generator generator(tape, engine);
    return write(generator);
  }
};

struct Outcome {
  std::string error;
  std::string message;
  std::vector<std::pair<Longs, Ints>> results;

  /// An empty result's other extents can depend on elements that do not exist.
  bool operator==(const Outcome& other) const {
    return error == other.error && std::ranges::equal(results, other.results, [](const auto& a, const auto& b) {
             return a.second == b.second && (a.first == b.first || a.second.empty());
           });
  }
};

std::vector<es::Tensor<int>> results_of(const es::Engine& engine, const Program& program) {
  if (program.size() == 1) return {engine.run(program[0])};
  const auto [a, b, c] = engine.run(program[0], program[1], program[2]);
  return {a, b, c};
}

Outcome outcome_of(const es::Engine& engine, const Program& program) {
  Outcome outcome;
  try {
    for (const es::Tensor<int>& result : results_of(engine, program))
      outcome.results.emplace_back(result.shape(), collected(engine, result).to_vector());
  } catch (const std::exception& error) {
    outcome.error = typeid(error).name();
    outcome.message = error.what();
  }
  return outcome;
}

Outcome interpreted(const Program& program) { return outcome_of(every_configuration()[0].engine, program); }

/// An engine that specializes at once runs the program again, with that code.
bool agrees(const es::Engine& engine, const Case& tested, const Outcome& wanted, unsigned* refusals = nullptr) {
  const Program program = tested.program(&engine);
  const Outcome outcome = outcome_of(engine, program);
  if (outcome.message.ends_with("and small_size allows 64")) return refusals == nullptr || ++*refusals > 0;
  if (outcome != wanted) return false;
  if (engine.options().specialize_after > 0) return true;
  engine.wait_idle();
  return outcome_of(engine, program) == wanted;
}

Case shrink(Case failing, const es::Engine& engine) {
  const auto still_fails = [&](const Tape& tape) {
    const Case candidate{.tape = tape, .length = failing.length};
    return !agrees(engine, candidate, interpreted(candidate.program()));
  };
  Tape& tape = failing.tape;
  for (std::size_t span = 32; span > 0; span /= 2) {
    Generator generator(tape);
    failing.write(generator);
    tape.resize(std::min(tape.size(), generator.used()));
    for (std::size_t first = 0; first + span <= tape.size(); first += span) {
      Tape cut = tape;
      cut.erase(cut.begin() + static_cast<std::ptrdiff_t>(first),
                cut.begin() + static_cast<std::ptrdiff_t>(first + span));
      Tape zeroed = tape;
      std::fill_n(zeroed.begin() + static_cast<std::ptrdiff_t>(first), span, 0);
      if (still_fails(cut)) {
        tape = cut;
      } else if (zeroed != tape && still_fails(zeroed)) {
        tape = zeroed;
      }
    }
  }
  return failing;
}

std::string describe_failure(const Case& failing, const es::Engine& engine) {
  const Case shrunk = shrink(failing, engine);
  Generator generator(shrunk.tape, &engine);
  const Program program = shrunk.write(generator);
  std::ostringstream text;
  text << "shrinks to" << generator.log();
  for (const Outcome& outcome : {interpreted(shrunk.program()), outcome_of(engine, program)}) {
    text << '\n' << outcome.message.substr(0, 200);
    for (const auto& [shape, values] : outcome.results) text << es::run(es::take(es::use(values), 20)) << ' ';
  }
  try {
    const es::Report report =
        program.size() == 1 ? engine.explain(program[0]) : engine.explain(program[0], program[1], program[2]);
    text << '\n' << report.text();
  } catch (const std::exception& error) {
    text << "\nit has no plan: " << error.what();
  }
  return text.str();
}

/// Three with other options, seven with 1 to 7 threads, and three for a GPU if one is tested.
std::vector<Configuration> many_configurations() {
  std::vector<Configuration> all{
      {"fused for SSE2", engine_for_cpu("x86-64", {.threads = 2})}, every_configuration()[3], every_configuration()[4]};
  for (int threads = 1; threads <= 7; ++threads)
    all.push_back({"fused, threads: " + std::to_string(threads),
                   es::Engine({.threads = threads, .specialize_after = threads % 2 == 0 ? 0.0 : 1.0})});
  if (tested_gpu == Gpu::none) return all;
  all.push_back({"GPU", es::Engine({.target = es::Target::cuda})});
  all.push_back({"GPU, specialized", es::Engine({.target = es::Target::cuda, .specialize_after = 0})});
  all.push_back({"GPU, unfused", es::Engine({.target = es::Target::cuda, .fuse = false})});
  return all;
}

std::pair<unsigned, unsigned> chosen_seeds() {
  unsigned first = 0;
  unsigned count = 80;
  if (const char* seeds = std::getenv("ESPALIER_TEST_SEEDS")) {
    char comma = 0;
    std::istringstream(seeds) >> first >> comma >> count;
  }
  return {first, count};
}

/// A program that raises shows little else, so those must be few. A handful of programs may be unlucky.
unsigned most_raising(unsigned count) { return std::max(count / 5, 3U); }

} // namespace

TEST_CASE("ranks agree with the interpreter" * doctest::skip(!tests_ranks())) {
  const auto [first, count] = chosen_seeds();
  const std::vector<Configuration> configurations{
      {"with tables", tested_engine({.threads = 1}, Splits::with_tables)},
      {"without tables, for AVX2", every_configuration()[4].engine},
      {"unfused", every_configuration()[3].engine},
      {"specialized", tested_engine({.threads = 2, .specialize_after = 0}, Splits::some)},
      {"tightly", tested_engine({.threads = 1}, Splits::tightly)}};
  unsigned refusals = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed ", seed);
    const Outcome wanted = interpreted(Generator(tape_for(seed)).program());
    on_each({configurations[seed % 4], configurations.back()}, [&](const es::Engine& engine) {
      CHECK_MESSAGE(agrees(engine, {tape_for(seed)}, wanted, &refusals), describe_failure({tape_for(seed)}, engine));
    });
  }
  MESSAGE(refusals, " of ", count, " programs are refused when next to nothing is small");
  CHECK(refusals * 4 <= count * 3);
}

TEST_CASE("long programs agree with the interpreter in three configurations each" * doctest::skip(tests_ranks())) {
  const auto [first, count] = chosen_seeds();
  const std::vector<Configuration> configurations = many_configurations();
  std::set<std::pair<Step, bool>> steps;
  unsigned raising = 0;
  // A full run goes on with the programs that have a step which it has not seen.
  const std::size_t wanted_steps = count >= 80 ? 2 * static_cast<std::size_t>(Step::count) : 0;
  for (unsigned seed = first; seed < first + (steps.size() < wanted_steps ? 10 * count : count); ++seed) {
    INFO("seed ", seed);
    Generator generator(tape_for(seed));
    const Program program = generator.program();
    if (seed >= first + count && std::ranges::includes(steps, generator.steps())) continue;
    steps.insert(generator.steps().begin(), generator.steps().end());
    const Outcome wanted = interpreted(program);
    raising += wanted.error.empty() ? 0 : 1;
    std::vector chosen{configurations[seed % 3], configurations[3 + (seed % 7)]};
    if (tested_gpu != Gpu::none) chosen.push_back(configurations[10 + (seed % 8 < 3 ? seed % 8 : 0)]);
    on_each(chosen, [&](const es::Engine& engine) {
      CHECK_MESSAGE(agrees(engine, {tape_for(seed)}, wanted), describe_failure({tape_for(seed)}, engine));
    });
  }
  CHECK(raising <= most_raising(count));
  CHECK(steps.size() >= wanted_steps);
}

TEST_CASE("short programs agree with the interpreter in each configuration by turns" * doctest::skip(tests_ranks())) {
  const auto [first, count] = chosen_seeds();
  const std::vector<Configuration> configurations = many_configurations();
  unsigned raising = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed ", seed);
    const Case tested{.tape = tape_for(seed),
                      .length = seed % 4 == 0 ? &Generator::inner_program : &Generator::short_program};
    const Outcome wanted = interpreted(tested.program());
    raising += wanted.error.empty() ? 0 : 1;
    on_each({configurations[seed % configurations.size()]}, [&](const es::Engine& engine) {
      CHECK_MESSAGE(agrees(engine, tested, wanted), describe_failure(tested, engine));
    });
  }
  CHECK(raising <= most_raising(count));
}

TEST_CASE("every fusible pair of operations fuses" * doctest::skip(tests_ranks())) {
  for (const Step producer : {Step::map, Step::zip_with, Step::reverse, Step::rotate, Step::slice, Step::reshape,
                              Step::gather, Step::scan, Step::filter}) {
    for (const Step consumer : {Step::map, Step::fold, Step::scan, Step::filter, Step::scatter}) {
      // A block learns only one prefix.
      if (producer >= Step::scan && (consumer == Step::scan || (producer == Step::scan && consumer == Step::filter)))
        continue;
      bool fused = false;
      for (unsigned seed = 0; seed < 40 && !fused; ++seed) {
        const es::Array<int> result = Generator(tape_for(seed)).pair(producer, consumer);
        fused = (consumer == Step::fold ? es::explain(result[0]) : es::explain(result)).kernels() == 1;
      }
      CHECK_MESSAGE(fused, static_cast<int>(producer), " into ", static_cast<int>(consumer));
    }
  }
}
