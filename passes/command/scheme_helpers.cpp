#include "scheme_helpers.hpp"

#include <espalier/tree_passes.hpp>
#include <fmt/format.h>

namespace espalier::tree::command {
namespace {

std::string numbered(char letter, std::int32_t count) {
  std::string words;
  for (std::int32_t k = 1; k <= count; ++k) words += fmt::format(" {}{}", letter, k);
  return words;
}

/// The standards have no boxes. Like every definition here, these read the system's functions before the program can
/// replace them.
std::optional<std::string_view> box_of_vectors(std::string_view name) {
  if (name == "box") return "vector";
  if (name == "unbox") return "(let ((get vector-ref)) (lambda (cell) (get cell 0)))";
  if (name == "set-box!") return "(let ((put vector-set!)) (lambda (cell value) (put cell 0 value)))";
  return std::nullopt;
}

} // namespace

Helpers::Helpers(const Compiled& program, const Expanded& expanded)
    : program_(program), expanded_(expanded), function_of_(program.names.size(), -1), is_global_(program.names.size()) {
  const auto size = static_cast<std::int32_t>(program.depth.size());
  for (std::int32_t root = 0; root < size; root = program.end[root]) {
    if (program.role[root] == role::binder && program.role[root + 1] == role::function)
      function_of_[program.value[root]] = root + 1;
  }

  for (std::int32_t node = 0; node < size; ++node) {
    const std::int64_t value = program.value[node];
    if (program.role[node] == role::operation) names_.try_emplace(use_at(node));
    if ((program.role[node] == role::binder || program.role[node] == role::assignment) && program.names[value] == value)
      is_global_[value] = true;
  }
}

void Helpers::define_all(const Spellings& spellings) {
  texts_ = spellings.made_up;
  std::set<std::string_view> wanted;
  std::set<std::string_view> taken;
  for (const auto& entry : names_) wanted.insert(spelling(expanded_.symbols[entry.first.name]));
  for (std::size_t variable = 0; variable < is_global_.size(); ++variable) {
    if (is_global_[variable] && wanted.contains(spellings.of_variable[variable]))
      taken.insert(spellings.of_variable[variable]);
  }
  for (auto& [use, spelled] : names_) spelled = define(use, taken.contains(spelling(expanded_.symbols[use.name])));
}

Helpers::Use Helpers::use_at(std::int32_t node) const {
  Use use{.name = program_.value[node]};
  if (use.name != scheme_language().partial) return use;
  for (std::int32_t operand = program_.end[node + 1]; operand < program_.end[node]; operand = program_.end[operand])
    ++use.given;
  const std::int32_t function = function_of_.at(static_cast<std::size_t>(program_.value[node + 1]));
  use.has_rest = program_.value[function] == has_rest_parameter;
  use.left = -use.given - (use.has_rest ? 1 : 0);
  for (std::int32_t child = function + 1; program_.role[child] == role::binder; ++child) ++use.left;
  return use;
}

// A helper gets another name if the program defines its usual one.
std::string_view Helpers::define(const Use& use, bool is_taken) {
  const std::string own(spelling(expanded_.symbols[use.name]));
  const bool is_partial = use.name == scheme_language().partial;
  std::string name = is_partial ? fmt::format("{}-{}-{}{}", own, use.given, use.left, use.has_rest ? "+" : "") : own;
  const std::optional<std::string_view> box = expanded_.dialect == Dialect::chez ? std::nullopt : box_of_vectors(own);
  if (is_taken && !is_partial) name.insert(0, "%");
  while ((is_taken || is_partial) && expanded_.symbols.find(name)) name.insert(0, "%");
  const std::string given = numbered('a', use.given);
  const std::string left = numbered('x', use.left);
  if (is_partial && use.has_rest) {
    definitions_ += fmt::format("(define {} (let ((apply apply)) (lambda (f{}) (lambda {} (apply f{}{} more)))))", name,
                                given, use.left > 0 ? "(" + left + " . more)" : "more", given, left);
  } else if (is_partial) {
    definitions_ += fmt::format("(define ({0} f{1}) (lambda ({2}) (f{1}{2})))", name, given, left);
  } else if (box || is_taken) {
    definitions_ += fmt::format("(define {} {})", name, box.value_or(own));
  }
  return texts_->emplace_back(std::move(name));
}

} // namespace espalier::tree::command
