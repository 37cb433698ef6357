// Compares the compiled configurations with the interpreter on random programs. ESPALIER_TEST_SEEDS="first,count"
// chooses other programs than the usual ones.
#include "random/soak.hpp"
#include "random/trial.hpp"
#include "support/configurations.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

using namespace random_programs;

namespace {

constexpr unsigned usual_count = 70;

std::pair<unsigned, unsigned> chosen_seeds() {
  unsigned first = 0;
  unsigned count = usual_count;
  if (const char* seeds = std::getenv("ESPALIER_TEST_SEEDS")) {
    char comma = 0;
    std::istringstream(seeds) >> first >> comma >> count;
  }
  return {first, count};
}

using Productions = std::set<const Production*>;

Productions productions_below(const Program& program, Id root) {
  Productions found;
  for (const Id id : reached_from(program, root)) found.insert(program[id].production);
  found.erase(nullptr);
  return found;
}

/// The productions that use a parameter, and so run inside its function.
Productions productions_inside(const Program& program) {
  Productions found;
  for (const auto& [id, parameters] : free_parameters(program)) {
    if (!parameters.empty()) found.insert(program[id].production);
  }
  return found;
}

/// Adds the counts of a case to `totals`.
void check_case(const Case& tested, Verdict& totals) {
  INFO("seed ", tested.seed, " in ", setups()[tested.setup].name);
  const Verdict verdict = judge(tested);
  CHECK_MESSAGE(verdict.failure.empty(), "\n", shrunk_report(tested, verdict, judge));
  totals.comparisons += verdict.comparisons;
  totals.raising += verdict.raising;
  totals.refusals += verdict.refusals;
}

/// A short list of seeds from `first` on whose programs together have all the productions that are `missing`.
std::vector<unsigned> seeds_with(Productions missing, unsigned first) {
  std::map<unsigned, Productions> candidates;
  for (unsigned seed = first; seed < first + 4000; ++seed) {
    const Program program = generate(seed);
    candidates[seed] = productions_below(program, program.result);
  }
  std::vector<unsigned> seeds;
  for (;;) {
    for (auto& [seed, has] : candidates)
      std::erase_if(has, [&](const Production* each) { return !missing.contains(each); });
    const auto best = std::ranges::max_element(candidates, {}, [](const auto& each) { return each.second.size(); });
    if (best->second.empty()) return seeds;
    seeds.push_back(best->first);
    for (const Production* each : best->second) missing.erase(each);
  }
}

} // namespace

TEST_CASE("random programs agree with the interpreter in each configuration by turns" * doctest::skip(tests_ranks())) {
  const auto [first, count] = chosen_seeds();
  Productions missing;
  for (const Production& each : grammar().productions) missing.insert(&each);
  Verdict totals;
  const auto check_seed = [&](unsigned seed) {
    const Case tested = case_for(seed);
    check_case(tested, totals);
    for (const Production* each : productions_below(tested.program, tested.program.result)) missing.erase(each);
  };
  for (unsigned seed = first; seed < first + count; ++seed) check_seed(seed);
  // A program that raises shows little else, so those must be few.
  CHECK(totals.raising <= std::max(totals.comparisons / 5, 8));
  if (count < usual_count) return;
  // A full run goes on with programs that have the productions which it has not seen.
  for (const unsigned seed : seeds_with(missing, first + count)) check_seed(seed);
  for (const Production* each : missing) FAIL_CHECK("no program has ", each->text);
}

TEST_CASE("ranks agree with the interpreter" * doctest::skip(!tests_ranks())) {
  const auto [first, count] = chosen_seeds();
  Verdict roomy;
  Verdict tight;
  for (unsigned seed = first; seed < first + count; ++seed) {
    Case tested = case_for(seed);
    tested.setup = seed % (setups().size() - 1);
    check_case(tested, roomy);
    tested.setup = setups().size() - 1;
    check_case(tested, tight);
  }
  MESSAGE(tight.refusals, " of ", tight.refusals + tight.comparisons,
          " runs are refused when next to nothing is small");
  CHECK(roomy.refusals == 0);
  CHECK(tight.refusals <= 3 * tight.comparisons);
}

TEST_CASE("random programs have the stated sizes and depths, and every operation inside a function" *
          doctest::skip(tests_ranks())) {
  std::set<int> sizes;
  std::set<int> depths;
  Productions missing;
  for (const Production& each : grammar().productions) {
    if (each.is_operation() && !each.traits.may_raise) missing.insert(&each);
  }
  // A short run, as under the sanitizers, has no time to wait for the rare ones.
  if (chosen_seeds().second < usual_count) missing.clear();
  for (unsigned seed = 0; seed < 300 || ((!missing.empty() || !sizes.contains(30)) && seed < 50'000); ++seed) {
    const Program program = generate(seed);
    REQUIRE(is_well_scoped(program));
    sizes.insert({count_live_operations(program), count_operations(program)});
    depths.insert(depth_of(program));
    for (const Production* each : productions_inside(program)) missing.erase(each);
  }
  CHECK(*sizes.begin() == 8);
  CHECK(*sizes.rbegin() == 30);
  CHECK(depths == std::set{2, 3, 4});
  for (const Production* each : missing)
    FAIL_CHECK("no function has ", each->text, " of the type ", std::string(each->type->name));
}

TEST_CASE("a failing program shrinks to the operation that fails" * doctest::skip(tests_ranks())) {
  // This judge stands in for a library whose `es::sort` of a vector is wrong.
  const Judge dislikes_sorts = [](const Case& tested) {
    const auto is_sort = [](const Production* each) {
      return each->text == "es::sort(a)" && each->type == &type_of<Vec>;
    };
    const bool fails = std::ranges::any_of(productions_below(tested.program, tested.program.result), is_sort);
    return Verdict{.failure = fails ? "wrong" : "", .details = ""};
  };
  Case failing;
  for (unsigned seed = 0; seed < 1000 && (failing.data.empty() || dislikes_sorts(failing).failure.empty()); ++seed)
    failing = case_for(seed);
  const std::string report = shrunk_report(failing, dislikes_sorts(failing), dislikes_sorts);
  CHECK_MESSAGE(report.find("{\n  const Vec t1 = es::sort(u);\n  return t1;\n}") != std::string::npos, report);
}

TEST_CASE("every fusible pair of operations fuses" * doctest::skip(tests_ranks())) {
  const Vec v = es::use(random_ints(100, -9, 9));
  const auto is_even = [](const Int& x) { return x % 2 == 0; };
  const std::map<std::string, Vec> producers{{"map", es::map(v, [](const Int& x) { return x * x; })},
                                             {"zip_with", es::zip_with(v, es::reverse(v), std::minus{})},
                                             {"reverse", es::reverse(v)},
                                             {"rotate", es::rotate(v, 3)},
                                             {"slice", es::slice(v, 2, 90)},
                                             {"reshape", es::flatten(es::reshape(v, {50, 2}))},
                                             {"gather", es::gather_or(v, v + 1, 1)},
                                             {"scan", es::scan(v, std::plus{})},
                                             {"filter", es::filter(v, is_even)}};
  for (const auto& producer : producers) {
    const auto& [name, a] = producer;
    INFO(producer.first);
    CHECK(es::explain(a + 1).kernels() == 1);
    CHECK(es::explain(es::fold(a, 3, std::plus{})).kernels() == 1);
    CHECK(es::explain(es::scatter_if(es::use(Ints(7, 1)), a, a + 1, a >= 0 && a < 7, std::plus{})).kernels() == 1);
    // A block receives only one prefix from the blocks before it, so a scan does not fuse with another scan or a
    // filter.
    if (name != "scan" && name != "filter") CHECK(es::explain(es::scan(a, std::plus{})).kernels() == 1);
    if (name != "scan") CHECK(es::explain(es::filter(a, is_even)).kernels() == 1);
  }
}

// `tests/random/soak.sh` runs this.
TEST_CASE("soak" * doctest::skip()) {
  const auto [first, count] = chosen_seeds();
  CHECK(soak(first, count) == 0);
}
