// Says which way each piece of nested work runs, and why.
#include "engine/purpose.hpp"
#include "report/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

const char* reason_for(ir::Cause cause) {
  switch (cause) {
  case ir::Cause::requested: return "the option nested_work asks for that";
  case ir::Cause::loop: return "a loop in the function holds or makes arrays";
  case ir::Cause::uneven_loops: return "the function has ragged work inside other work";
  case ir::Cause::early_exit: return "a search in a row can then stop at its first hit";
  case ir::Cause::temporary: return "the function stores an array that is not its result";
  case ir::Cause::in_operator: break;
  }
  return "an operator makes arrays from its operands";
}

const char* reason_to_flatten(const Options& options) {
  if (options.nested_work == NestedWork::flatten) return "the option nested_work asks for that";
  if (options.nested_work != NestedWork::automatic) return "its rows have no inner work that can run apart";
  if (!options.fuse) return "the option fuse is off";
  return options.ranks ? "ranks can then share the rows" : "each operation is then one pass over all rows";
}

std::optional<ir::Cause> cause_in(const ir::Kernel& kernel) {
  for (ir::Id id = 0; id < kernel.program.size(); ++id) {
    if (const auto each = kernel.program[id].match<ir::PerElement>()) return each->cause;
  }
  return std::nullopt;
}

std::string huge_rows_in(const Explanation& explanation) {
  bool may_exist = false;
  bool are_possible = false;
  for (const Step& any : explanation.lowered.plan.steps) {
    const auto* launch = std::get_if<step::Launch>(&any);
    if (launch == nullptr || !launch->is_for_huge_rows) continue;
    are_possible = true;
    may_exist = may_exist || explanation.scalars[launch->guard] != Bits{0};
  }
  if (!are_possible) return "";
  if (explanation.engine->options.nested_work == NestedWork::alternate) return "threads share every other row";
  const ir::NestingPolicy policy = purpose_of(explanation.engine->options).nesting;
  return fmt::format("threads share a row instead if it has {} positions and 1/{} of all the work; {}",
                     policy.least_parallel, policy.shares,
                     explanation.has_huge_rows ? "these rows do"
                     : may_exist               ? "their lengths decide that"
                                               : "none of these does");
}

} // namespace

std::vector<std::string> nested_work_in(const Explanation& explanation) {
  std::map<ir::Cause, std::vector<std::string>> per_element;
  std::vector<std::string> flattened;
  for (const step::Launch* launch : explanation.launches) {
    const ir::Kernel& kernel = explanation.kernel_of(*launch);
    const std::string name = fmt::format("kernel{}", launch->kernel);
    if (const std::optional<ir::Cause> cause = cause_in(kernel)) per_element[*cause].push_back(name);
    const auto is_lifted = [](const ir::Member& member) { return member.operation.is_lifted; };
    if (!launch->is_for_huge_rows && (std::ranges::any_of(kernel.members, is_lifted) || sorts_each_row(kernel.traits)))
      flattened.push_back(name);
  }
  std::vector<std::string> sentences;
  for (const auto& [cause, names] : per_element)
    sentences.push_back(
        fmt::format("{}: one element at a time, because {}", fmt::join(names, ", "), reason_for(cause)));
  if (std::string huge = huge_rows_in(explanation); !huge.empty()) sentences.push_back(std::move(huge));
  if (!flattened.empty())
    sentences.push_back(fmt::format("{}: flattened, because {}", fmt::join(flattened, ", "),
                                    reason_to_flatten(explanation.engine->options)));
  return sentences;
}

} // namespace espalier::detail
