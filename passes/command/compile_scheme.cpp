// Runs the passes on a Scheme program.
#include "run.hpp"

#include <fmt/format.h>

namespace espalier::tree::command {
namespace {

constexpr std::array<std::string_view, role::recursive_block + 1> role_names{
    "other",  "integer", "boolean", "constant",  "variable", "set!", "binder",
    "lambda", "if",      "call",    "operation", "let*",     "let",  "letrec"};

std::string constant_text(const Document& document, std::int64_t first) {
  Document part;
  append_subtree(part, 0, document, first);
  std::string text = write_sexp(part);
  text.pop_back();
  return text;
}

} // namespace

std::string compile_scheme(Run& run, const Expanded& expanded) {
  const Request& request = run.request();

  const auto mark = static_cast<std::size_t>(std::ranges::find(role_names, request.mark) - role_names.begin());
  if (!request.mark.empty() && mark == role_names.size())
    throw Error(
        fmt::format("--mark {}: the kinds of a Scheme program are {}", request.mark, fmt::join(role_names, ", ")));
  const Syntax syntax{borrow(expanded.code.depth), borrow(expanded.code.role), borrow(expanded.code.value)};
  const Program program = apply_passes(resolve(syntax, scheme_language()), request.passes);
  const auto [depths, roles, values, sources, names] =
      run.compute(program.depth, program.role == mark, program.role, program.value, program.source, program.names);
  const Compiled code{depths, roles, values, sources, names};
  if (request.output == Output::source) return unparse_scheme(code, expanded, run.threads());

  const Spellings spellings = spell_variables(code, expanded.symbols);
  const auto text_of = [&](std::uint8_t own, std::int64_t value) -> std::string {
    if (own == role::integer || own == role::boolean)
      return own == role::integer ? std::to_string(value) : value != 0 ? "#t" : "#f";
    if (own == role::constant || own == role::other)
      return value == unspecified ? "" : constant_text(expanded.data, value);
    if (own == role::operation) return std::string(spelling(expanded.symbols[value]));
    return own >= role::variable && own <= role::binder ? std::string(spellings.of_variable[value]) : "";
  };
  return run.view(code.depth, [&](std::size_t node) {
    return Label{role_names.at(code.role[node]), text_of(code.role[node], code.value[node])};
  });
}

} // namespace espalier::tree::command
