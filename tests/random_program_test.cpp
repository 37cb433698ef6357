// Compares the compiled configurations with the interpreter on random programs. ESPALIER_TEST_SEEDS="first,count"
// chooses other programs than the usual ones.
#include "random/generator.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>
#include <typeinfo>

namespace {

Tape tape_for(unsigned seed) {
  std::mt19937 random(seed);
  Tape tape(600);
  std::ranges::generate(tape, random);
  return tape;
}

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

Outcome outcome_of(const es::Engine& engine, const std::vector<es::Array<int>>& program) {
  Outcome outcome;
  try {
    const auto [a, b, c] = engine.run(program[0], program[1], program[2]);
    for (const es::Tensor<int>& result : {a, b, c})
      outcome.results.emplace_back(result.shape(), collected(engine, result).to_vector());
  } catch (const std::exception& error) {
    outcome.error = typeid(error).name();
    outcome.message = error.what();
  }
  return outcome;
}

const es::Engine& interpreter() { return every_configuration()[0].engine; }

/// An engine that specializes at once runs the program again, with that code.
bool agrees(const es::Engine& engine, const Tape& tape, const Outcome& wanted, unsigned* refusals = nullptr) {
  const std::vector<es::Array<int>> program = Generator(tape, &engine).program();
  const Outcome outcome = outcome_of(engine, program);
  if (outcome.message.ends_with("and small_size allows 64")) return refusals == nullptr || ++*refusals > 0;
  if (outcome != wanted) return false;
  if (engine.options().specialize_after > 0) return true;
  engine.wait_idle();
  return outcome_of(engine, program) == wanted;
}

Tape shrink(Tape tape, const es::Engine& engine) {
  const auto still_fails = [&](const Tape& candidate) {
    const std::vector<es::Array<int>> program = Generator(candidate).program();
    return !agrees(engine, candidate, outcome_of(interpreter(), program));
  };
  for (std::size_t span = 32; span > 0; span /= 2) {
    Generator generator(tape);
    generator.program();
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
  return tape;
}

std::string describe_failure(const Tape& tape, const es::Engine& engine) {
  const Tape shrunk = shrink(tape, engine);
  Generator generator(shrunk, &engine);
  const std::vector<es::Array<int>> program = generator.program();
  std::ostringstream text;
  text << "shrinks to" << generator.log();
  for (const Outcome& outcome : {outcome_of(interpreter(), Generator(shrunk).program()), outcome_of(engine, program)}) {
    text << '\n' << outcome.message.substr(0, 200);
    for (const auto& [shape, values] : outcome.results) text << es::run(es::take(es::use(values), 20)) << ' ';
  }
  text << '\n' << engine.explain(program[0], program[1], program[2]).text();
  return text.str();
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
    const Outcome wanted = outcome_of(interpreter(), Generator(tape_for(seed)).program());
    on_each({configurations[seed % 4], configurations.back()}, [&](const es::Engine& engine) {
      CHECK_MESSAGE(agrees(engine, tape_for(seed), wanted, &refusals), describe_failure(tape_for(seed), engine));
    });
  }
  MESSAGE(refusals, " of ", count, " programs are refused when next to nothing is small");
  CHECK(refusals * 4 <= count * 3);
}

TEST_CASE("every configuration agrees with the interpreter" * doctest::skip(tests_ranks())) {
  const auto [first, count] = chosen_seeds();
  std::vector<Configuration> configurations{
      {"fused for SSE2", engine_for_cpu("x86-64", {.threads = 2})}, every_configuration()[3], every_configuration()[4]};
  for (int threads = 1; threads <= 7; ++threads)
    configurations.push_back({"fused, threads: " + std::to_string(threads),
                              es::Engine({.threads = threads, .specialize_after = threads % 2 == 0 ? 0.0 : 1.0})});
  const std::vector<Configuration> gpus{
      {"GPU", es::Engine({.target = es::Target::cuda})},
      {"GPU, specialized", es::Engine({.target = es::Target::cuda, .specialize_after = 0})},
      {"GPU, unfused", es::Engine({.target = es::Target::cuda, .fuse = false})}};
  std::set<std::pair<Step, bool>> steps;
  unsigned raising = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed ", seed);
    Generator generator(tape_for(seed));
    const std::vector<es::Array<int>> program = generator.program();
    steps.insert(generator.steps().begin(), generator.steps().end());
    const Outcome wanted = outcome_of(interpreter(), program);
    raising += wanted.error.empty() ? 0 : 1;
    std::vector chosen{configurations[seed % 3], configurations[3 + (seed % 7)]};
    if (tested_gpu != Gpu::none) chosen.push_back(gpus[seed % 8 < 3 ? seed % 8 : 0]);
    on_each(chosen, [&](const es::Engine& engine) {
      CHECK_MESSAGE(agrees(engine, tape_for(seed), wanted), describe_failure(tape_for(seed), engine));
    });
  }
  CHECK(raising * 5 <= count);
  if (count >= 80) CHECK(steps.size() == 2 * static_cast<std::size_t>(Step::count));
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
