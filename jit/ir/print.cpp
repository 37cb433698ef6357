#include "ir/print.hpp"

#include "ir/rewrite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace espalier::detail::ir {
namespace {

std::string list(std::span<const Id> ids) { return ids.empty() ? "" : fmt::format("%{}", fmt::join(ids, " %")); }

} // namespace

std::string print(const Instruction& instruction) {
  constexpr std::array names{"constant", "literal",  "parameter", "input",    "index",   "variable", "apply",
                             "read",     "load",     "raise",     "length",   "place",   "segment",  "get",
                             "pick",     "reshape",  "window",    "generate", "fold",    "scan",     "filter",
                             "scatter",  "sort",     "nearest",   "classify", "fetch",   "route",    "turn",
                             "loop",     "sequence", "lambda",    "at",       "cluster", "partial",  "kernel"};
  static_assert(names.size() == static_cast<std::size_t>(Code::kernel) + 1);
  std::string text =
      instruction.code == Code::apply
          ? name_of(instruction.op)
          : fmt::format("{}<{:#x}>", names.at(static_cast<std::size_t>(instruction.code)), instruction.number);
  std::span<const Id> rest = instruction.operands;
  std::string groups;
  for (std::size_t k = instruction.groups.size(); k-- > 0;) {
    groups.insert(0, fmt::format(" ({})", list(rest.last(instruction.groups[k]))));
    rest = rest.first(rest.size() - instruction.groups[k]);
  }
  text += fmt::format(" {}{}", list(rest), groups);
  if (instruction.code <= Code::generate) text += fmt::format(" : {}", name_of(instruction.type));
  return instruction.rank == no_rank ? text : fmt::format("{}, rank {}", text, instruction.rank);
}

std::string print(const Program& program) {
  Ids reached;
  visit(program, join(program.checks, program.roots()), [&](Id id) {
    reached.push_back(id);
    return true;
  });
  std::ranges::sort(reached);
  std::string text;
  for (const Id id : reached) text += fmt::format("%{} = {}\n", id, print(program[id]));
  return text + fmt::format("checks {}\nfaults {}\nresults {}\n", list(program.checks), list(program.faults),
                            list(program.results));
}

} // namespace espalier::detail::ir
