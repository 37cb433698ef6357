#include "optimize/elaborate/faults.hpp"

#include "ir/rewrite.hpp"
#include "ir/rows.hpp"
#include "optimize/nesting/space.hpp"

#include <algorithm>

namespace espalier::detail::ir {

Id Faults::word_of(Id detail) {
  const Type type = builder_[detail].type;
  if (is_floating(type)) detail = builder_.cast(detail, integer_type(size_of(type), false), Op::bit_cast);
  return builder_.cast(detail, Type::i64);
}

Fault Faults::when(Id failed, std::uint32_t entry, Reason reason, const Ids& details, const Ids& more) {
  if (failed == Program::no) return {};

  Fault fault{.flag = failed, .words = {builder_.integer(std::ssize(*sites_))}};
  sites_->push_back(
      {.entry = entry, .reason = reason, .details = details.size() + more.size(), .split = details.size()});
  for (const Id detail : join(details, more)) fault.words.push_back(word_of(detail));
  std::optional<Ids> row = reason == Reason::speculation ? std::nullopt : row_indices_(entry);
  if (!row) return fault;
  // What fails for all rows fails for the first, and may still be checked once.
  const Ids extents = builder_.program().extents(*row);
  std::ranges::replace_if(*row, [&](Id index) { return !builder_.program().uses(failed, index); }, builder_.integer(0));
  fault.words.push_back(builder_.position(*row, extents));
  sites_->back().has_row = true;
  return fault;
}

Fault Faults::select(Id condition, const Fault& a, const Fault& b) {
  flags_.insert({a.flag, b.flag});
  Fault chosen{.flag = builder_.select(condition, a.flag, b.flag),
               .words = a.words.size() > b.words.size() ? a.words : b.words};
  for (std::size_t k = 0; k < std::min(a.words.size(), b.words.size()); ++k)
    chosen.words[k] = builder_.select(condition, a.words[k], b.words[k]);
  return chosen ? chosen : Fault{};
}

Fault Faults::first(const Fault& a, const Fault& b) {
  if (!a) return b;
  flags_.insert({a.flag, b.flag});
  const Id flag = builder_.either(a.flag, b.flag);
  if (flag == a.flag) return a;
  return {.flag = flag, .words = select(a.flag, a, b).words};
}

Fault Faults::only_if(Id condition, Fault fault) {
  flags_.insert(fault.flag);
  if (fault) fault.flag = builder_.both(condition, fault.flag);
  return fault ? fault : Fault{};
}

Id Faults::raise(const Fault& fault, Id value) {
  return builder_.add(builder_[value].type, Raise{.flag = fault.flag, .value = value, .words = fault.words});
}

Id Faults::print(const Fault& line, Id value) {
  return builder_.add(builder_[value].type,
                      Raise{.flag = line.flag, .value = value, .words = line.words, .only_prints = true});
}

Ids Faults::none_like(const Fault& model) { return join({Program::no}, Ids(model.words.size(), builder_.integer(0))); }

/// A condition that holds if `flag` does at any position. It is made of the flags in it that the Plan computes.
Id Faults::any_plan_flag_in(Id flag) {
  const Program& program = builder_.program();
  const auto before = [&](Id id) {
    if (id == Program::no || (flags_.contains(id) && !program.varies(id))) return Verdict::replace(id);
    if (program[id].is(Op::bit_and) || program[id].is(Op::bit_or)) return Verdict{};
    if (!program[id].is(Op::select)) return Verdict::replace(Program::yes);
    const Ids sides = program[id].as<Apply>().operands;
    return Verdict::redirect(builder_.either(sides[1], sides[2]));
  };
  return Rewriter(program, before, simplifying(builder_))(flag);
}

Fault Faults::first_in(const Ids& indices, const Fault& fault, Id guard, Id needed) {
  const Program& program = builder_.program();
  Ids fields = fault.fields();
  // If the flag is the same at all positions, no search is needed: the details are those of the first position.
  if (!program.uses_any(fault.flag, indices)) {
    const Id has_first = builder_.none_empty(program.extents(indices));
    const Ids words = values_at(builder_, fault.words, indices, Ids(indices.size(), builder_.integer(0)), has_first);
    return only_if(has_first, {.flag = fault.flag, .words = words});
  }
  Combiner earliest{.left = builder_.variables(fields), .right = builder_.variables(fields)};
  earliest.combined = first(Fault::from(earliest.left), Fault::from(earliest.right)).fields();
  // Often the flag is that of one check, at those positions that use its value. The search then waits for that check.
  const auto is_outermost = [&](Id id) { return program.varies_only_with(id, indices); };
  const bool is_one_search =
      std::ranges::all_of(join(join(fields, program.extents(indices)), Ids{needed}), is_outermost);
  const Id is_possible = is_one_search ? any_plan_flag_in(fault.flag) : Program::yes;
  const Operation search{.guard = builder_.both(guard, is_possible),
                         .indices = indices,
                         .elements = fields,
                         .kind = Fold{.init = none_like(fault), .combiner = earliest, .finds_fault = true}};
  const Id found = builder_.add(needed_if(builder_, search, needed));
  for (std::size_t k = 0; k < fields.size(); ++k)
    fields[k] = builder_.scalar_result(found, k, builder_[fields[k]].type);
  return only_if(is_possible, Fault::from(fields));
}

void Faults::carry_through(Operation& operation, const Fault& fault) {
  const Ids none = none_like(fault);
  const Ids left = builder_.variables(none);
  const Ids right = builder_.variables(none);
  Combiner combiner = operation.combiner();
  combiner.left = join(combiner.left, left);
  combiner.right = join(combiner.right, right);
  combiner.combined = join(combiner.combined, first(first(Fault::from(left), Fault::from(right)), fault).fields());
  operation.set_combiner(std::move(combiner));
  operation.elements = join(operation.elements, none);
  if (!operation.init().empty()) operation.set_init(join(operation.init(), none));
  if (!operation.is<Scatter>()) return;
  Ids& destination = operation.as<Scatter>().destination;
  for (const Id field : none)
    destination.push_back(
        builder_.generate(builder_.indices(builder_.program().shape(destination[0])), field, operation.guard));
}

} // namespace espalier::detail::ir
