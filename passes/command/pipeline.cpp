#include "pipeline.hpp"

#include "read_document.hpp"
#include "run.hpp"

#include <map>

namespace espalier::tree::command {
namespace {

const std::map<std::string, Program (*)(const Program&)> scheme_passes{
    {"fold", [](const Program& program) { return fold_constants(program, scheme_language()); }},
    {"prune", [](const Program& program) { return prune_bindings(program, scheme_language()); }},
    {"flatten", flatten_expressions},
    {"lift", [](const Program& program) { return lift_functions(program, scheme_language()); }}};

} // namespace

bool is_scheme_pass(const std::string& name) {
  const std::size_t colon = name.find(':');
  if (colon == std::string::npos ? !scheme_passes.contains(name)
                                 : !is_edit(name.substr(0, colon)) || colon + 1 == name.size()) {
    throw Error("there is no pass \"" + name +
                "\"; Scheme has fold, prune, flatten and lift, and any file has remove:KIND, "
                "splice:KIND, wrap:KIND and lift:KIND");
  }
  return colon == std::string::npos;
}

Program apply_passes(Program program, const std::vector<std::string>& passes) {
  for (const std::string& pass : passes) program = scheme_passes.at(pass)(program);
  return program;
}

Outcome transform(const Source& source, Request request, const Engine& engine, bool explains) {
  Run run(request, engine, explains);
  Document document = read_document(source, request);
  if (!request.rules.empty()) document = rewrite_document(run, document, source);
  if (request.format != Format::scheme) return run.finish(edit_document(run, document));
  // The data are large, and the passes need their memory.
  const Expanded expanded = expand_scheme(document, source);
  document = {};
  return run.finish(compile_scheme(run, expanded));
}

} // namespace espalier::tree::command
