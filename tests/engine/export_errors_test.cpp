// What `export_function` refuses. tests/export/ runs what it accepts.
#include "support/configurations.hpp"

#include <filesystem>

namespace {
namespace export_errors {

struct Hidden {
  int count;
};
ESPALIER_STRUCT(Hidden, count);

TEST_CASE("export_function names what it cannot export, and writes nothing then" * doctest::skip(tests_ranks())) {
  const es::Engine engine;
  const std::filesystem::path folder = engine.cache_usage().folder + "-exported";
  const auto twice = engine.compile([](es::Vector<int> v, es::Exp<int> k) { return v * k; });
  const auto refuses = [&](const auto& function, const std::string& name, const es::ExportOptions& options,
                           const std::string& text) {
    const std::string problem =
        problem_with_error<es::Error>([&] { es::export_function(function, name, folder, options); }, text);
    CHECK_MESSAGE(problem.empty(), text, ": ", problem);
    CHECK(!std::filesystem::exists(folder));
  };
  for (const char* name : {"", "two words", "2x", "../up", "int", "f; int g"})
    refuses(twice, name, {}, "cannot be the name");
  refuses(twice, "f", {.instruction_sets = {"avx2"}}, "the instruction set \"avx2\" is not one of");
  refuses(twice, "f", {.gpu = 8}, "gpu is 8");
  refuses(twice, "f", {.instruction_sets = {"x86-64"}, .gpu = 80}, "has no instruction_sets");
  refuses(twice, "f", {.shapes = {{{3}}}}, "has 1 shapes, but the function has 2 parameters");
  refuses(twice, "f", {.shapes = {{{3, 3}, {}}}}, "[3, 3], which does not fit parameter 1");
  refuses(twice, "f", {.shapes = {{{3}, {1}}}}, "[1], which does not fit parameter 2");
  refuses(twice, "f", {.includes = {"a.hpp\"\nint g;"}}, "must be the name of a file");
  refuses(engine.compile([](es::Array<int> a) { return a + 1; }), "f", {}, "ranks of the parameters are not known");
  refuses(engine.compile([](es::Vector<Hidden> v) { return v; }), "f", {}, "no other file can name the type");
  CHECK_THROWS_AS(es::export_function(twice, "f", "/dev/null/folder"), es::FileError);
}

} // namespace export_errors
} // namespace
