// Decides the order in which entries are translated, and translates scalars, conditionals and plain arrays.
#include "ir/rewrite.hpp"
#include "optimize/elaborate/elaborator.hpp"
#include "optimize/passes.hpp"

#include <algorithm>
#include <stdexcept>

namespace espalier::detail::ir {

// A loop inside a host loop is never lone, because it would copy the outer loop's arrays in each step. Nor is one whose
// shapes change, which would run twice.
Program elaborate(const Listing& listing, std::vector<FailureSite>& sites, Speculation speculation,
                  bool has_lone_loops) {
  const Scopes scopes(listing);
  std::set<std::uint32_t> lone;
  for (std::uint32_t entry = 0; has_lone_loops && entry < listing.entries().size(); ++entry) {
    if (listing.node(entry).sequential && scopes[entry] == top_scope) lone.insert(entry);
  }
  std::optional<Contexts> contexts;
  for (std::set<StateAxis> changing;;) {
    const std::size_t known = changing.size();
    if (!contexts) contexts.emplace(listing, scopes, lone);
    Program program;
    sites.clear();
    Elaborator(listing, scopes, *contexts, program, sites, changing, speculation).run();
    if (changing.size() == known) return program;
    for (const StateAxis& axis : changing) {
      if (lone.erase(std::get<0>(axis)) > 0) contexts.reset();
    }
  }
}

Elaborator::Elaborator(const Listing& listing, const Scopes& scopes, const Contexts& contexts, Program& program,
                       std::vector<FailureSite>& sites, std::set<StateAxis>& changing, Speculation speculation)
    : listing_(listing), scopes_(scopes), contexts_(contexts), program_(program), builder_(program),
      faults_(builder_, sites, [this](std::uint32_t entry) { return row_indices(entry); }), changing_(changing),
      speculation_(speculation),
      prints_(std::ranges::any_of(listing.entries(),
                                  [](const Entry& entry) { return entry.node->error == ErrorClass::none; })),
      values_(listing.entries().size()) {}

std::vector<std::uint32_t> Elaborator::dependencies(std::uint32_t entry) const {
  std::vector<std::uint32_t> entries;
  const bool is_variable = listing_.node(entry).kind == Kind::variable;
  const std::uint32_t owner = is_variable ? scopes_[entry] : entry;
  for (const Reference operand : listing_.operands(owner)) entries.push_back(operand.entry);
  if (contexts_.waits_for_reach(owner)) {
    for (const auto& choices : contexts_.reach(owner)) {
      for (const Choice& choice : choices)
        std::ranges::copy(contexts_.prerequisites(choice, owner), std::back_inserter(entries));
    }
  }
  if (!has_guard(listing_.node(entry))) return entries;
  for (const Reference variable : listing_.variables(entry)) entries.push_back(variable.entry);
  for (const Reference result : listing_.body(entry)) entries.push_back(result.entry);
  for (const auto& choices : contexts_.need(entry)) {
    for (const Choice& choice : choices) entries.push_back(choice.entry);
  }
  return entries;
}

// Entries are translated in the listing's order, except that a guard may need a condition that comes later.
void Elaborator::run() {
  std::vector<std::uint32_t> pending;
  for (std::uint32_t next = 0; next < values_.size(); ++next) {
    for (pending.push_back(next); !pending.empty();) {
      const std::uint32_t entry = pending.back();
      const std::size_t height = pending.size();
      if (!values_[entry].empty()) {
        pending.pop_back();
        continue;
      }
      std::ranges::copy_if(dependencies(entry), std::back_inserter(pending),
                           [&](std::uint32_t other) { return values_[other].empty(); });
      if (pending.size() == height) elaborate(entry);
    }
  }
  for (const Reference result : listing_.results()) {
    program_.faults.push_back(faults_.raise((*this)[result].fault, Program::no));
    program_.results.push_back((*this)[result].id);
  }
  replace_all(program_, merged_loops_, simplifying(builder_));
}

void Elaborator::elaborate(std::uint32_t entry) {
  const Kind kind = listing_.node(entry).kind;
  const Program::Attribution attribution(program_, is_array_operation(kind) ? entry : scopes_[entry]);
  const std::uint32_t owner = kind == Kind::variable ? scopes_[entry] : entry;
  Cutoff whole;
  Cutoff& cutoff = is_costly(listing_.node(owner).kind) && !contexts_.is_strict(owner) ? cutoff_of(owner) : whole;
  if (kind != Kind::variable) {
    for (auto& [operand, emptied] : cutoff.operands) guard_view(entry, emptied);
  }
  swap_operands(cutoff);
  if (kind == Kind::variable) {
    open(owner);
  } else {
    const auto originals = assume_operands_succeed(entry);
    values_[entry] = translate(entry);
    for (const auto& [operand, original] : originals) values_[operand.entry][operand.output] = original;
    restore_extents(entry, cutoff);
    for (Translated& result : values_[entry]) {
      store_long_extents(entry, result);
      guard_view(entry, result);
    }
  }
  swap_operands(cutoff);
}

// A view is usually inlined, but it gets a kernel if something takes it whole, as a loop or a `cond` does. That kernel
// must be skipped along with the kernels whose arrays it reads.
void Elaborator::guard_view(std::uint32_t entry, Translated& array) {
  if (!has_guard(listing_.node(entry)) || program_.varies(array.id) || !is_view(program_[array.id])) return;
  const Instruction& view = program_[array.id];
  array.id = builder_.add(view.with(&Operation::guard, builder_.both(guard_of(view), guard(entry))));
}

Elaborator::Results Elaborator::translate(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  const Type type = node.outputs[0].type;
  const Bits slot = listing_.entries()[entry].scalar_slot;
  if (!node.body.empty() && !regions_.contains(entry)) open(entry);
  switch (node.kind) {
  case Kind::constant: return {{.id = builder_.constant(type, node.bits)}};
  case Kind::literal: return {{.id = builder_.add(type, Literal{.slot = slot})}};
  case Kind::argument: return {{.id = builder_.add(type, Parameter{.slot = slot})}};
  case Kind::input: return {input(entry)};
  case Kind::apply: return {apply(entry)};
  case Kind::cond: return {cond(entry)};
  case Kind::check: return {check(entry)};
  case Kind::read: return {read(entry)};
  case Kind::extent: {
    const Translated& array = (*this)[only_operand(listing_, entry)];
    const Id extent = shape_of(array, to_bits(node.axis) + 1).back();
    valid_shapes_.insert({extent});
    return {{.id = extent, .fault = array.shape_fault}};
  }
  case Kind::generate:
  case Kind::zip_with: return map(entry);
  case Kind::fold:
  case Kind::scan: return combine(entry);
  case Kind::filter: return filter(entry);
  case Kind::scatter: return scatter(entry);
  case Kind::loop: return loop(entry);
  case Kind::reshape: return {reshape(entry)};
  case Kind::row: return {row(entry)};
  case Kind::nest: return {(*this)[only_operand(listing_, entry)]};
  case Kind::stack: return {stack(entry)};
  case Kind::concat: return {concat(entry)};
  case Kind::offsets: return {offsets(entry)};
  case Kind::split: return split(entry);
  case Kind::sort: return sort(entry);
  case Kind::nearest: return {nearest(entry)};
  case Kind::dictionary_encode: return dictionary_encode(entry);
  case Kind::group: return group(entry);
  default: return {store(entry)};
  }
}

std::optional<Ids> Elaborator::row_indices(std::uint32_t entry) const {
  const std::optional<Scope> rows =
      listing_.node(entry).error == ErrorClass::none ? std::nullopt : scopes_.rows_around(entry);
  return rows ? std::optional(regions_.at(*rows).indices) : std::nullopt;
}

Ids Elaborator::ids(References values) const {
  Ids result;
  for (const Reference value : values) result.push_back((*this)[value].id);
  return result;
}

Fault Elaborator::fault_of(References values) {
  Fault fault;
  for (const Reference value : values) fault = faults_.first(fault, (*this)[value].fault);
  return fault;
}

Id Elaborator::condition_of(std::uint32_t entry, ConditionFor purpose) {
  if (contexts_.need(entry).empty()) throw std::logic_error("espalier: internal error: an entry has no known need");
  Id any = Program::no;
  for (const auto& choices : contexts_.need(entry)) {
    Id all = Program::yes;
    for (const Choice& choice : choices) {
      const Translated& condition = values_[choice.entry][choice.output];
      if (purpose != ConditionFor::loop && choice.skips != (purpose == ConditionFor::kernel)) continue;
      all = builder_.both(all, choice.side ? condition.id : builder_.negation(condition.id));
      if (purpose != ConditionFor::kernel) all = builder_.both(all, builder_.negation(condition.fault.flag));
    }
    any = builder_.either(any, all);
  }
  return any;
}

Translated Elaborator::input(std::uint32_t entry) {
  const Entry& listed = listing_.entries()[entry];
  const Column& column = *listed.node->data;
  Ids shape;
  for (std::size_t axis = 0; axis < column.shape.size(); ++axis)
    shape.push_back(builder_.add(Type::i64, Parameter{.slot = listed.scalar_slot + axis, .is_extent = true}));
  valid_shapes_.insert(shape);
  const auto memory = [&](const Ids& extents) {
    return builder_.add(column.type, Input{.slot = listed.buffer_slot, .shape = extents});
  };
  if (column.step == 1) return {.id = memory(shape)};
  const Ids indices = builder_.indices(shape);
  const Id element =
      builder_.read(memory(join(shape, Ids{builder_.integer(column.step)})), join(indices, Ids{builder_.integer(0)}));
  return {.id = builder_.view(indices, element)};
}

Translated Elaborator::apply(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  const Type type = node.outputs[0].type;
  const Ids operands = ids(listing_.operands(entry));
  Fault fault = fault_of(listing_.operands(entry));

  if ((node.op == Op::divide || node.op == Op::modulo) && is_integer(type)) {
    const Id dividend = operands.front();
    const Id divisor = operands.back();
    fault = faults_.first(fault, faults_.when(builder_.equal(divisor, builder_.constant(type, 0)), entry,
                                              Reason::zero_divisor, {dividend}));
  }
  return {.id = builder_.add(type, Apply{.op = node.op, .operands = operands}), .fault = fault};
}

Translated Elaborator::read(std::uint32_t entry) {
  const Bounds bounds = listing_.node(entry).bounds;
  const SubscriptParts parts(listing_, entry);
  const Id array = (*this)[parts.array].id;
  const Ids indices = ids(parts.indices);
  const Id inside = bounds == Bounds::trusted ? Program::yes : builder_.all_inside(indices, shape_of(array));
  Fault fault = fault_of(listing_.operands(entry));
  if (bounds == Bounds::checked) {
    fault =
        faults_.first(fault, faults_.when(builder_.negation(inside), entry, Reason::outside, indices, shape_of(array)));
  }
  return {.id = builder_.read(array, indices, inside), .fault = fault};
}

Translated Elaborator::check(std::uint32_t entry) {
  const CheckParts parts(listing_, entry);
  const Translated& condition = (*this)[parts.condition];
  const Ids details = ids(parts.details);
  const Fault earlier =
      faults_.first(condition.fault, faults_.only_if(builder_.negation(condition.id), fault_of(parts.details)));
  if (listing_.node(entry).error == ErrorClass::none) {
    const Id prints = builder_.both(builder_.negation(builder_.either(condition.id, earlier.flag)),
                                    condition_of(entry, ConditionFor::loop));
    return {.id = faults_.print(faults_.when(prints, entry, Reason::check, details), (*this)[parts.value].id),
            .fault = earlier};
  }
  const Fault own =
      listing_.node(entry).error != ErrorClass::arithmetic
          ? require(entry, condition.id, earlier, Reason::check, details)
          : faults_.first(earlier, faults_.when(builder_.negation(condition.id), entry, Reason::check, details));
  Translated checked = (*this)[parts.value];
  checked.fault = faults_.first(own, checked.fault);
  return checked;
}

Translated Elaborator::cond(std::uint32_t entry) {
  const CondParts parts(listing_, entry);
  const Translated& condition = (*this)[parts.condition];
  const Translated& a = (*this)[parts.if_true];
  const Translated& b = (*this)[parts.if_false];
  const Fault fault = faults_.first(condition.fault, faults_.select(condition.id, a.fault, b.fault));
  if (program_[a.id].rank == no_rank) return {.id = builder_.select(condition.id, a.id, b.id), .fault = fault};

  const bool is_regular = a.outer.empty() && b.outer.empty();
  Translated chosen = is_regular ? Translated{.id = choose(entry, condition.id, a.id, b.id, true)}
                                 : choose_rows(entry, condition.id, a, b);
  chosen.fault = fault;
  chosen.shape_fault = faults_.select(condition.id, a.shape_fault, b.shape_fault);
  if (!is_regular || shape_of(a.id) != shape_of(b.id))
    chosen.shape_fault = faults_.first(condition.fault, chosen.shape_fault);
  chosen.rows_fault = faults_.select(condition.id, a.rows_fault, b.rows_fault);
  return chosen;
}

/// Chooses between two arrays, which are the whole sides of the `cond` if `is_whole`, and otherwise rows of them.
Id Elaborator::choose(std::uint32_t entry, Id condition, Id if_true, Id if_false, bool is_whole) {
  const bool is_host = is_whole && contexts_.is_host(scopes_[entry]);
  if (is_host || (is_whole && program_.varies(if_true) && program_.varies(if_false))) {
    if (const std::optional<Id> merged = merge_scatters(builder_,
                                                        {.condition = condition,
                                                         .if_true = if_true,
                                                         .if_false = if_false,
                                                         .guard = guard(entry),
                                                         .only_updates = !is_host},
                                                        merged_loops_))
      return *merged;
  }
  const Ids shape = builder_.select(condition, shape_of(if_true), shape_of(if_false));
  if (is_host) return builder_.select_array(condition, if_true, if_false, shape);
  const Ids indices = builder_.indices(shape);
  const Id chosen = builder_.read(if_true, indices, condition);
  const Id element = builder_.select(condition, chosen, builder_.read(if_false, indices, builder_.negation(condition)));
  return add(entry, {.guard = guard(entry), .indices = indices, .elements = {element}});
}

Translated Elaborator::reshape(std::uint32_t entry) {
  const ReshapeParts parts(listing_, entry);
  const Translated& array = (*this)[parts.array];
  const Ids before = shape_of(array.id);
  const Ids wanted = ids(parts.extents);
  const Id size = builder_.product(before);
  valid_shapes_.insert({size});
  const Fault earlier = checked_shape(entry, wanted, faults_.first(array.shape_fault, fault_of(parts.extents))).fault;
  const Id fits = builder_.equal(size, builder_.product(wanted));
  const CheckedShape shape = sanitized(wanted, require(entry, fits, earlier, Reason::sizes_differ, before, wanted));
  const Id reshaped =
      wanted.empty()
          ? builder_.generate({}, builder_.read(array.id, Ids(before.size(), builder_.integer(0)), fits), guard(entry))
          : builder_.reshape(array.id, shape.extents);
  return {.id = reshaped, .fault = faults_.first(shape.fault, array.fault), .shape_fault = shape.fault};
}

Translated Elaborator::store(std::uint32_t entry) {
  const References arrays = listing_.operands(entry);
  if (Translated rows = (*this)[arrays.front()]; !rows.outer.empty()) {
    const Ids inner = builder_.indices(shape_of(rows.id));
    rows.id = builder_.generate(inner, builder_.read(rows.id, inner), guard(entry), {.storage = Storage::stored});
    return rows;
  }
  const CheckedShape shape =
      common_shape(entry, arrays, static_cast<std::size_t>(listing_.signature(arrays.front()).rank));
  Operation copy{
      .guard = guard(entry), .indices = builder_.indices(shape.extents), .kind = Generate{.storage = Storage::stored}};
  for (const Id array : ids(arrays)) copy.elements.push_back(builder_.read(array, copy.indices));
  return {.id = add(entry, copy), .fault = fault_of(arrays), .shape_fault = shape.fault};
}

} // namespace espalier::detail::ir
