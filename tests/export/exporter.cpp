// For export_test.py. Exports a group of functions to a folder, prints what they give when they are compiled, and
// writes calls.inc, whose statements print the same for the exported ones.
//
// ESPALIER_EXPORT_TO names the folder. ESPALIER_CPU limits the instruction sets to one, and ESPALIER_TARGET=cuda
// chooses a GPU.
#include "export/calls.hpp"
#include "random/data.hpp"
#include "support/kernel_kinds.hpp"

#include <espalier/tree.hpp>

#include <cstdlib>
#include <filesystem>

namespace {
namespace exporter {

using Floats = es::Matrix<float>;

int function_count = 0;

std::filesystem::path folder() {
  const char* path = std::getenv("ESPALIER_EXPORT_TO");
  REQUIRE(path != nullptr);
  return path;
}

/// `caller` names a function of calls.hpp, and `more` is the text of its other arguments.
void add(const auto& function, const std::string& caller, es::ExportOptions options = {},
         const std::string& more = "") {
  const std::string name = "function_" + std::to_string(function_count++);
  options.includes = {"random/types.hpp"};
  if (es::default_engine().options().target == es::Target::cuda) {
    options.gpu = 75;
  } else if (const char* set = std::getenv("ESPALIER_CPU")) {
    options.instruction_sets = {set};
  }
  es::export_function(function, name, folder(), options);
  std::ofstream(folder() / "headers.inc", std::ios::app) << "#include \"" << name << ".hpp\"\n";
  std::ofstream(folder() / "calls.inc", std::ios::app) << "calls::" << caller << '(' << name << more << ");\n";
}

void add_on_matrices(const auto& traced, const es::ExportOptions& options = {}) {
  const auto function = es::compile(traced);
  calls::on_matrices(function);
  add(function, "on_matrices", options);
}

TEST_CASE("kinds") {
  for (const KernelKind& kind : kernel_kinds()) {
    const auto function = es::compile([&] { return kind.program; });
    CHECK(function().to_vector() == kind.wanted);
    calls::without_arguments(function);
    add(function, "without_arguments");
  }
}

TEST_CASE("schedules") {
  add_on_matrices([](Floats m) { return es::take(es::sum(m * m, es::Axis{0}), 50); },
                  {.shapes = {{{es::any_extent, 3}}, {{70, 66}}}});
  add_on_matrices([](Floats m) { return es::take(es::sum(es::exp(m) * es::sin(m), es::Axis{1}), 50); });
  add_on_matrices([](Floats m) { return es::take(es::flatten(es::materialize(es::transpose(m))), 50); });
  add_on_matrices([](Floats m) { return es::take(es::reverse(es::sort(es::scan(es::flatten(m), std::plus{}))), 50); });
  add_on_matrices([](Floats m) {
    const Floats some = es::take(m, 20, es::Axis{1});
    return es::matmul(es::transpose(some), some);
  });
}

TEST_CASE("arguments") {
  const auto shifted = es::compile([](Floats m) { return m + es::cast<float>(es::iota(m.extent(1))); });
  add(shifted, "on_layouts");
  calls::on_layouts(shifted);
  add(shifted, "on_layouts");
  calls::on_layouts(shifted);

  const auto mixed =
      es::compile([](random_programs::Dots dots, es::Vector<std::complex<double>> z, random_programs::Dot one) {
        return std::tuple{es::concat(dots, es::fill(1, one)), z * z, one};
      });
  add(mixed, "on_structs");
  calls::on_structs(mixed);

  const auto any_rank = es::compile([](es::Array<float> a) { return es::cos(a) + es::sum(a); });
  calls::on_ranks(any_rank);
  add(any_rank, "on_ranks");

  const auto table = es::use({10, 20, 30});
  const auto failing = es::compile([&](es::Vector<int> positions, es::Exp<int> divisor) {
    const auto found = es::map(positions, [&](const es::Exp<int>& at) {
      return es::print_if(at == 1, table[es::check(at >= 0, at, "position {} is negative", at)], "one") +
             es::sum(table / divisor);
    });
    return std::tuple{found, es::index_of(found, found), found + es::take(table, 3)};
  });
  calls::on_positions(failing);
  add(failing, "on_positions");
  // The sum is hoisted, but must fail only if there are positions.
  const auto hoisted = es::compile([&](es::Vector<int> positions, es::Exp<int> divisor) {
    return es::map(positions, [&](const es::Exp<int>& at) { return at + es::sum(table / divisor); });
  });
  calls::on_positions(hoisted);
  add(hoisted, "on_positions");
}

TEST_CASE("derivatives and trees") {
  add_on_matrices([](Floats m) {
    return es::grad(es::take(es::flatten(m), 40), [](const es::Vector<float>& v) {
      return es::sum(es::iterate(3, v, [](const es::Vector<float>& u) { return es::tanh(u * es::rotate(u, 1)); }));
    });
  });
  const auto pass = es::compile([](es::Vector<int> marks, es::Exp<int> level) {
    const es::tree::Nodes depth = es::use({0, 1, 2, 2, 1, 2});
    const auto marked = es::gather_or(marks, es::iota(6), 0) == level;
    return std::tuple{es::tree::splice(depth, marked).depth, es::tree::subtree_sizes(depth)};
  });
  calls::on_positions(pass);
  add(pass, "on_positions");
}

TEST_CASE("sweeps of short and of long rows") {
  add_on_matrices([](Floats m) {
    return es::sum(es::sweep(m, es::boundary::clamp, [](auto at) { return 0.5F * (at(-1, 0) + at(0, -1)); }));
  });
}

void write_data_sets(const std::vector<random_programs::DataSet>& sets, const std::filesystem::path& path) {
  std::ofstream file(path);
  for (const random_programs::DataSet& data : sets) {
    for (const auto& [rows, width] : data) {
      file << width << ' ' << rows.size() << '\n';
      for (const std::vector<int>& row : rows) {
        file << row.size();
        for (const int value : row) file << ' ' << value;
        file << '\n';
      }
    }
  }
}

TEST_CASE("random") {
  using namespace random_programs;
  unsigned first = 0;
  unsigned count = 6;
  if (const char* seeds = std::getenv("ESPALIER_TEST_SEEDS")) {
    char comma = 0;
    std::istringstream(seeds) >> first >> comma >> count;
  }
  for (unsigned seed = first; seed < first + count; ++seed) {
    const Program program = generate(seed);
    const std::string path = folder() / (std::to_string(seed) + ".txt");
    write_data_sets(data_sets_for(program, seed, 100'000), path);
    for_each_result_type([&]<class T>(std::type_identity<T>, int /*weight*/) {
      if (program[program.result].type != &type_of<T>) return;
      const auto function = es::compile([&](Int n, Vec u, Vec v, es::Array<int> m, Rows r, Rows s, Dots p) {
        return std::any_cast<T>(build(program, {n, u, v, m.as_rank<2>(), r, s, p}));
      });
      calls::on_data_sets(function, path);
      add(function, "on_data_sets", {}, ", \"" + std::to_string(seed) + ".txt\"");
    });
  }
}

} // namespace exporter
} // namespace
