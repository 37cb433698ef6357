// Times the whole process of `espalier-tree` on large files. Its cache on the disk is warm.
#include "command.hpp"
#include "pipeline.hpp"
#include "startup.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <set>

namespace tree_command {
namespace {

namespace tree = es::tree;

constexpr int command_rounds = 5;

/// Repeats the test suite's Scheme programs. Each copy gets its own global names.
void write_scheme(const std::string& path, std::size_t bytes) {
  const auto source = tree::Source::load(SOURCE_FOLDER "/tests/trees/scheme/programs.scm");
  const tree::Document one = tree::read_sexp(source);
  std::set<std::string_view> globals;
  for (std::size_t node = 0; node + 3 < one.data.size(); ++node) {
    if (one.depth[node] == 0 && one.data[node + 1].text == "define")
      globals.insert(one.data[node + (one.data[node + 2].kind == tree::Kind::list ? 3 : 2)].text);
  }
  std::ofstream file(path);
  for (int copy = 0; std::cmp_less(std::streamoff{file.tellp()}, bytes); ++copy) {
    std::size_t written = 0;
    for (const tree::Datum& datum : one.data) {
      if (datum.kind != tree::Kind::symbol || !globals.contains(datum.text)) continue;
      const std::size_t end = datum.offset + datum.text.size();
      file << source.text().substr(written, end - written) << '.' << copy;
      written = end;
    }
    file << source.text().substr(written);
  }
}

/// A random tree with the members and the layout of Clang's syntax trees.
void write_syntax_tree(const std::string& path, std::size_t bytes) {
  constexpr std::array kinds{"FunctionDecl", "CompoundStmt", "CallExpr", "ImplicitCastExpr", "DeclRefExpr"};
  constexpr std::size_t deepest = 9;
  std::minstd_rand random(1); // NOLINT(cert-msc32-c, cert-msc51-cpp): every run must time the same file.
  std::ofstream file(path);
  std::size_t depth = 1;
  const auto line = [&](std::size_t deeper, const std::string& text) {
    file << '\n' << std::string((4 * depth) + (2 * deeper), ' ') << text;
  };
  const auto place = [&](std::size_t deeper, const char* name, const char* ending) {
    line(deeper, fmt::format(R"("{}": {{)", name));
    line(deeper + 1, fmt::format(R"("offset": {},)", random() % 100000));
    line(deeper + 1, fmt::format(R"("col": {},)", random() % 80));
    line(deeper + 1, fmt::format(R"("tokLen": {})", random() % 20));
    line(deeper, std::string("}") + ending);
  };
  file << '[';
  while (depth > 0) {
    line(0, "{");
    line(1, fmt::format(R"("id": "{:#x}",)", random()));
    line(1, fmt::format(R"("kind": "{}",)", kinds.at(random() % kinds.size())));
    place(1, "loc", ",");
    line(1, R"("range": {)");
    place(2, "begin", ",");
    place(2, "end", "");
    const bool is_full = std::cmp_greater(std::streamoff{file.tellp()}, bytes);
    if (!is_full && depth < deepest && random() % 2 == 0) {
      line(1, R"(}, "inner": [)");
      ++depth;
      continue;
    }
    line(1, "}");
    line(0, "}");
    for (; is_full ? depth > 0 : depth > 1 && random() % 2 == 0; --depth) file << (depth > 1 ? "]}" : "]");
    if (depth > 0) file << ',';
  }
}

std::string command_for(const TemporaryFolder& folder, const std::string& passes, const std::string& path) {
  const std::string command =
      fmt::format("ESPALIER_CACHE_DIR={} {} --passes {} {} > /dev/null", for_shell(folder.path + "/cache"),
                  for_shell(TREE_COMMAND), passes, for_shell(path));
  output_of(command);
  return command;
}

Comparison scheme_time(const Heading& heading) {
  const TemporaryFolder folder;
  const std::string path = folder.path + "/large.scm";
  write_scheme(path, 24'000'000);
  const std::string command = command_for(folder, "fold,flatten,lift", path);
  const auto source = tree::Source::load(path);
  const tree::command::Code code = tree::command::expand_scheme(tree::read_sexp(source), source).code;
  const es::Engine engine;
  const auto passes =
      engine.compile([](tree::Nodes depth, es::Vector<std::uint8_t> role, es::Vector<std::int64_t> value) {
        const tree::Program program = tree::command::apply_passes(
            tree::resolve({depth, role, value}, tree::command::scheme_language()), {"fold", "flatten", "lift"});
        return std::tuple{program.depth, program.role, program.value, program.source, program.names};
      });
  const Work alone = [&] { passes(code.depth, code.role, code.value); };
  settle(alone, engine);
  const std::vector<Timing> timings = interleave({[&] { output_of(command); }, alone}, command_rounds);
  return {heading, timings[0], timings[1]};
}

// A child's peak includes its parent's, so a small process must start it.
Comparison scheme_memory(const Heading& heading) {
  const TemporaryFolder folder;
  const std::string path = folder.path + "/large.scm";
  write_scheme(path, 24'000'000);
  const char* script = "import resource, subprocess, sys; subprocess.run(sys.argv[1], shell=True, check=True); "
                       "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)";
  const double peak = std::stod(output_of(
      fmt::format("python3 -c {} {}", for_shell(script), for_shell(command_for(folder, "fold,flatten,lift", path)))));
  return {
      heading, {.median = peak / 1e9}, Timing{.median = static_cast<double>(std::filesystem::file_size(path)) / 1e9}};
}

Comparison json_time(const Heading& heading) {
  const TemporaryFolder folder;
  const std::string path = folder.path + "/large.json";
  write_syntax_tree(path, 70'000'000);
  const std::string ours = command_for(folder, "remove:loc", path);
  const char* script = "import json, sys\n"
                       "def without(members):\n  members.pop('loc', None)\n  return members\n"
                       "sys.stdout.write(json.dumps(json.load(open(sys.argv[1]), object_hook=without)))";
  const std::string theirs = fmt::format("python3 -c {} {} > /dev/null", for_shell(script), for_shell(path));
  const std::vector<Timing> timings =
      interleave({[&] { output_of(ours); }, [&] { output_of(theirs); }}, command_rounds);
  return {heading, timings[0], timings[1]};
}

} // namespace
} // namespace tree_command

std::vector<SeparateRow> tree_command_costs() {
  return {{{"`espalier-tree` on 24 MB of Scheme, whole process", "its passes alone, warm", 3, 2},
           tree_command::scheme_time},
          {{"`espalier-tree` on 24 MB of Scheme, peak memory in MB", "the file's size in MB", 30, 15},
           tree_command::scheme_memory},
          {{"`espalier-tree` with `remove:loc` on 70 MB of JSON", "Python's `json` with a hook", 0.5, 0.25},
           tree_command::json_time}};
}
