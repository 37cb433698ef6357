#include "ir/rewrite.hpp"

#include "ir/polynomial.hpp"
#include "ir/rows.hpp"

#include <algorithm>
#include <ranges>
#include <stdexcept>
#include <unordered_set>

namespace espalier::detail::ir {

Id Rewriter::operator()(Id root) {
  // An instruction is on the stack once to get its verdict, and then waits there until what it needs is done.
  enum class Stage : std::uint8_t { unseen, rebuilt, redirected };
  struct Visit {
    Id id;
    Stage stage = Stage::unseen;
    Id target = 0;
  };
  if (const Id* known = done_.find(root)) return *known;
  std::vector<Visit> stack;
  stack.reserve(32);
  stack.push_back({.id = root});
  IdMap redirected;
  while (!stack.empty()) {
    const Id id = stack.back().id;
    if (done_.find(id) != nullptr) {
      stack.pop_back();
      continue;
    }
    const Program::Attribution attribution(*source_, source_->origin_of(id));
    if (stack.back().stage == Stage::redirected) {
      done_.insert(id, *done_.find(stack.back().target));
    } else if (stack.back().stage == Stage::rebuilt) {
      Instruction instruction = (*source_)[id];
      for (Id& operand : instruction.operands) operand = *done_.find(operand);
      done_.insert(id, after_(id, std::move(instruction)));
    } else if (const Verdict verdict = before_ ? before_(id) : Verdict{}; verdict.action == Verdict::Action::replace) {
      done_.insert(id, verdict.id);
    } else if (verdict.action == Verdict::Action::redirect) {
      if (!redirected.insert(id))
        throw std::logic_error("espalier: internal error: an instruction is replaced by one that needs it");
      stack.back() = {.id = id, .stage = Stage::redirected, .target = verdict.id};
      stack.push_back({.id = verdict.id});
    } else {
      stack.back().stage = Stage::rebuilt;
      for (const Id operand : (*source_)[id].operands | std::views::reverse) {
        if (done_.find(operand) == nullptr) stack.emplace_back().id = operand;
      }
    }
  }
  return *done_.find(root);
}

Ids Rewriter::operator()(Ids roots) {
  for (Id& root : roots) root = (*this)(root);
  return roots;
}

Operation Rewriter::body_of(Operation operation) {
  const auto rewrite = [&](auto&... fields) { ((fields = (*this)(fields)), ...); };
  rewrite(operation.keep, operation.needed, operation.elements);
  if (auto* fold = std::get_if<Fold>(&operation.kind)) {
    rewrite(fold->init, fold->combiner.combined);
    if (fold->row) rewrite(fold->row->begin, fold->row->end);
  }
  if (auto* scan = std::get_if<Scan>(&operation.kind)) rewrite(scan->init, scan->combiner.combined, scan->prefix);
  if (auto* scatter = std::get_if<Scatter>(&operation.kind)) rewrite(scatter->combiner.combined, scatter->target);
  if (operation.output_position) rewrite(*operation.output_position);
  return operation;
}

Rewriter::Before only_work(const Program& program) {
  return [&program](Id id) { return program.needs_work(id) ? Verdict{} : Verdict::replace(id); };
}

Rewriter::Before replacing(const Program& program, const Ids& variables, const Ids& values) {
  return [&program, variables, values](Id id) {
    const auto found = std::ranges::find(variables, id);
    if (found != variables.end()) return Verdict::replace(values[static_cast<std::size_t>(found - variables.begin())]);
    return program.uses_any(id, variables) ? Verdict{} : Verdict::replace(id);
  };
}

Rewriter::After simplifying(Builder builder) {
  return [builder](Id, Instruction instruction) mutable { return builder.add(std::move(instruction)); };
}

Rewriter::After verbatim(Program& program) {
  return [&program](Id, Instruction instruction) { return program.intern(std::move(instruction)); };
}

void rewrite_roots(Program& program, Rewriter rewriter) {
  program.faults = rewriter(program.faults);
  program.results = rewriter(program.results);
}

void rewrite_work(Program& program, Rewriter::After after) {
  rewrite_roots(program, {program, only_work(program), std::move(after)});
}

void replace_all(Program& program, const std::unordered_map<Id, Id>& replacements, Rewriter::After after) {
  if (replacements.empty()) return;
  const auto before = [&](Id id) {
    const auto found = replacements.find(id);
    if (found != replacements.end() && found->second != id) return Verdict::redirect(found->second);
    return program.needs_work(id) ? Verdict{} : Verdict::replace(id);
  };
  rewrite_roots(program, {program, before, std::move(after)});
}

Id add_guarded(Builder& builder, Instruction instruction, Id guard) {
  if (guard == Program::yes) return builder.add(std::move(instruction));
  if (const auto operation = instruction.match<Operation>()) return builder.add(needed_if(builder, *operation, guard));
  if (const auto call = instruction.match<LibraryCall>()) return builder.add(needed_if(builder, *call, guard));
  const auto narrow = [&]<class Kind>(Id Kind::* condition) {
    if (const std::optional<Kind> fields = instruction.match<Kind>())
      instruction = instruction.with(condition, builder.both(*fields.*condition, guard));
  };
  narrow(&Read::guard);
  narrow(&Load::guard);
  narrow(&RowOf::guard);
  narrow(&Call::guard);
  narrow(&Raise::flag);
  narrow(&Loop::enter);
  narrow(&PerElement::enter);
  return builder.add(std::move(instruction));
}

Id add_normalized(Builder builder, Instruction instruction, Id guard) {
  const bool is_sum = instruction.type == Type::i64 && is_one_of(instruction.op(), Op::add, Op::subtract);
  const Id id = add_guarded(builder, std::move(instruction), guard);
  return is_sum ? normalize(builder, id) : id;
}

Rewriter substitution(Builder builder, const Ids& variables, const Ids& values, Id guard) {
  const Program& program = builder.program();
  return {program, replacing(program, variables, values), [builder, guard](Id, Instruction instruction) mutable {
            return add_guarded(builder, std::move(instruction), guard);
          }};
}

Id inlined(Builder builder, const Instruction& use) {
  if (const auto call = use.match<Call>()) {
    const auto function = builder[call->lambda].as<Lambda>();
    return substitution(builder, function.indices, call->arguments, call->guard)(function.body);
  }
  const auto read = use.as<Read>();
  const auto map = builder[read.array].as<Operation>();
  return substitution(builder, map.indices, read.indices, read.guard)(map.elements[0]);
}

std::optional<Ids> with_maps_inlined(Builder builder, const Ids& roots, const std::function<bool(Id read)>& is_wanted,
                                     int most) {
  const Program& program = builder.program();
  const auto before = [&](Id id) {
    if (!program.needs_work(id) || !is_scalar_code(program[id].code) || program[id].is<Index>() ||
        program[id].rank != no_rank)
      return Verdict::replace(id);
    const auto read = program[id].match<Read>();
    const bool inlines =
        read && program[read->array].is<Generate>() && !is_stored(program[read->array]) && is_wanted(id) && --most >= 0;
    return inlines ? Verdict::redirect(inlined(builder, program[id])) : Verdict{};
  };
  Ids values = Rewriter(program, before, simplifying(builder))(roots);
  return most >= 0 ? std::optional(std::move(values)) : std::nullopt;
}

void visit(const Program& program, const Ids& roots, const std::function<bool(Id)>& enter) {
  IdMap seen;
  Ids stack(roots.rbegin(), roots.rend());
  while (!stack.empty()) {
    const Id id = stack.back();
    stack.pop_back();
    if (seen.insert(id) && enter(id))
      stack.insert(stack.end(), program[id].operands.rbegin(), program[id].operands.rend());
  }
}

Ids all_work(const Program& program) {
  Ids all;
  visit(program, program.roots(), [&](Id id) {
    if (program.needs_work(id)) all.push_back(id);
    return program.needs_work(id);
  });
  std::ranges::sort(all);
  return all;
}

Ids invariants(const Program& program, const Ids& roots, const Ids& variables) {
  Ids found;
  std::unordered_set<Id> changing(variables.begin(), variables.end());
  visit(program, roots, [&](Id id) {
    if (std::ranges::none_of(program.free_variables(id), [&](Id variable) { return changing.contains(variable); })) {
      found.push_back(id);
      return false;
    }
    for (const Id variable : bound_by(program[id])) changing.insert(variable);
    return true;
  });
  return found;
}

} // namespace espalier::detail::ir
