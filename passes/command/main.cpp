// The command `espalier-tree`.
#include "pipeline.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <cstring>

namespace es = espalier;
using namespace espalier::tree::command;

namespace {

struct Arguments {
  Request request;
  std::string path, read, output = "source", target;
  bool no_fuse = false, explain = false, time = false;
};

const std::map<std::string, Format> formats{
    {"sexp", Format::sexp}, {"json", Format::json}, {"jsonl", Format::json}, {"scheme", Format::scheme}};
const std::map<std::string, Output> outputs{{"source", Output::source}, {"table", Output::table}, {"dot", Output::dot}};
const std::map<std::string, es::Target> targets{{"cpu", es::Target::cpu},
                                                {"cuda", es::Target::cuda},
                                                {"automatic", es::Target::automatic},
                                                {"interpreter", es::Target::interpreter}};

void describe(CLI::App& command, Arguments& arguments) {
  Request& request = arguments.request;
  command.add_option("FILE", arguments.path, "Scheme, S-expressions or JSON; - is the standard input")->required();
  command
      .add_option("--passes", request.passes,
                  "In order: fold, prune, flatten, lift for Scheme; or remove:KIND, splice:KIND, wrap:KIND, lift:KIND")
      ->delimiter(',')
      ->allow_extra_args(false);
  CLI::Option* rules =
      command.add_option("--rules", request.rules, "A file of rewrite rules, which apply before the passes")
          ->check(CLI::ExistingPath);
  command.add_option("--most-nodes", request.most_nodes, "How many nodes the rules may build")->needs(rules);
  command
      .add_option("--read", arguments.read,
                  "By default scheme for its passes, jsonl for a .jsonl file, json for any other that holds JSON, and "
                  "else sexp")
      ->check(CLI::IsMember(formats));
  command.add_option("--output", arguments.output, "By default source, or table with --columns")
      ->check(CLI::IsMember(outputs));
  command
      .add_option("--columns", request.columns,
                  "Of the table. By default parent and size, and with --mark also ancestor and group")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"parent", "size", "sibling", "coordinates", "ancestor", "group"}));
  command.add_option("--mark", request.mark,
                     "The KIND for ancestor and group: list, string and the like, the first symbol of a list, or a "
                     "JSON member's name");
  command.add_option("--target", arguments.target, "By default ESPALIER_TARGET, or cpu")->check(CLI::IsMember(targets));
  command.add_flag("--no-fuse", arguments.no_fuse, "Run each array operation as a kernel of its own");
  command.add_flag("--explain", arguments.explain, "Print the plan to the standard error");
  command.add_flag("--time", arguments.time, "Print where the time went to the standard error");
}

void complete(Arguments& arguments, bool has_output) {
  Request& request = arguments.request;
  const auto for_scheme = static_cast<std::size_t>(std::ranges::count_if(request.passes, is_scheme_pass));
  const std::string path = CLI::detail::to_lower(arguments.path);
  request.has_lines =
      arguments.read.empty() ? path.ends_with(".jsonl") || path.ends_with(".ndjson") : arguments.read == "jsonl";
  const bool is_json = path.ends_with(".json") || request.has_lines;
  request.format = !arguments.read.empty() ? formats.at(arguments.read)
                   : is_json               ? Format::json
                   : for_scheme > 0        ? Format::scheme
                                           : Format::sexp;
  request.may_be_json = arguments.read.empty() && !is_json;
  if (for_scheme != (request.format == Format::scheme ? request.passes.size() : 0))
    throw es::Error("fold, prune, flatten and lift are for Scheme, and the passes that take a KIND are for sexp and "
                    "json; they cannot be mixed");

  request.output =
      has_output || (request.columns.empty() && request.mark.empty()) ? outputs.at(arguments.output) : Output::table;
  if (request.output != Output::table && !request.columns.empty()) throw es::Error("--columns needs --output table");
  if (request.output == Output::source && !request.mark.empty()) throw es::Error("--mark needs --output table or dot");
  if (request.columns.empty()) {
    request.columns = {"parent", "size", "ancestor", "group"};
    if (request.mark.empty()) request.columns.resize(2);
  }
  for (const std::string& column : request.columns) {
    if (request.mark.empty() && (column == "ancestor" || column == "group"))
      throw es::Error("the column " + column + " needs --mark KIND");
  }
}

void run(const Arguments& arguments) {
  es::Options options = es::options_from_environment();
  if (!arguments.target.empty()) options.target = targets.at(arguments.target);
  if (arguments.no_fuse) options.fuse = false;
  const es::Engine engine(options);
  const auto [text, plan, times, missing_kinds] =
      transform(es::tree::Source::load(arguments.path), arguments.request, engine, arguments.explain);
  fmt::print(stderr, "{}{}", plan, options.profile ? engine.profile().text() : "");
  for (const std::string& kind : missing_kinds)
    fmt::print(stderr, "espalier-tree: warning: no node is of the kind {}\n", kind);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw es::Error(std::string("cannot write the output: ") + std::strerror(errno));
  if (arguments.time) {
    fmt::print(stderr, "read {:.1f} ms, compile {:.1f} ms, run {:.1f} ms, write {:.1f} ms\n", 1e3 * times.read,
               1e3 * times.compile, 1e3 * times.run, 1e3 * times.write);
  }
}

} // namespace

int main(int count, char** words) {
  Arguments arguments;
  CLI::App command("Runs compiler passes and structural queries on a tree, as one array program.", "espalier-tree");
  describe(command, arguments);
  CLI11_PARSE(command, count, words);
  try {
    complete(arguments, command.count("--output") > 0);
    run(arguments);
  } catch (const std::exception& error) {
    fmt::print(stderr, "espalier-tree: {}\n", error.what());
    return 1;
  }
}
