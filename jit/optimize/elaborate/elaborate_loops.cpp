// Translates loops. The state gets extra fields for the extents that change, and for a fault that ends the loop.
#include "optimize/elaborate/elaborator.hpp"

#include <algorithm>

namespace espalier::detail::ir {

/// Takes a result of a lone loop out of the function that `index` numbers.
Id Elaborator::of_only_element(std::uint32_t entry, Id index, Id value) {
  const Ids shape = program_.shape(value);
  const bool is_scalar = program_[value].rank == no_rank;
  const Ids inner = builder_.indices(shape);
  const Id all = builder_.generate(join({index}, inner), is_scalar ? value : builder_.read(value, inner), guard(entry));
  const Ids outer = builder_.indices(shape);
  const Id element = builder_.read(all, join({builder_.integer(0)}, outer), is_scalar ? guard(entry) : Program::yes);
  return is_scalar ? element : builder_.view(outer, element);
}

void Elaborator::open_loop(std::uint32_t entry) {
  const auto operands = listing_.operands(entry);
  const bool host = contexts_.is_host(entry);
  const VariableRole role = listing_.node(entry).sweeps ? VariableRole::swept_grid
                            : is_lone(entry)            ? VariableRole::lone_state
                                                        : VariableRole::value;
  if (is_lone(entry)) regions_[entry].indices = builder_.indices({builder_.integer(1)});
  const Bits numbers = program_.new_region();
  Ids& state = regions_[entry].state;
  state.resize(operands.size());
  regions_[entry].first = ids(operands);
  for (std::size_t field = 0; field < operands.size(); ++field) {
    const Id init = (*this)[operands[field]].id;
    Ids shape = shape_of(init);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!changing_.contains({entry, field, axis})) continue;
      regions_[entry].first.push_back(shape[axis]);
      shape[axis] = builder_.add(
          Type::i64, Variable{.number = numbers + state.size(), .is_host = host, .role = VariableRole::extent});
      state.push_back(shape[axis]);
    }
    state[field] = builder_.add(program_[init].type, Variable{.number = numbers + field,
                                                              .is_host = host,
                                                              .role = role,
                                                              .is_array = program_[init].rank != no_rank,
                                                              .shape = shape});
    values_[listing_.variables(entry)[field].entry].push_back({.id = state[field]});
  }
}

/// Gives `loop` the initial and next values of those extents of one array in its state that change between steps.
void Elaborator::add_extents(std::uint32_t entry, std::size_t field, Loop& loop) {
  const Ids first = shape_of(loop.init[field]);
  const Ids now = shape_of(loop.state[field]);
  const Ids then = shape_of(loop.next[field]);
  for (std::size_t axis = 0; axis < now.size(); ++axis) {
    if (now[axis] != first[axis]) {
      loop.init.push_back(first[axis]);
      loop.next.push_back(then[axis]);
    } else if (then[axis] != now[axis]) {
      changing_.insert({entry, field, axis});
    }
  }
}

Elaborator::Results Elaborator::loop(std::uint32_t entry) {
  const LoopParts parts(listing_, entry);
  const Fault before = faults_.first(fault_of(parts.init),
                                     faults_.when(regions_.at(entry).assumed_fault, entry, Reason::speculation, {}));
  const Translated& test = (*this)[parts.test];
  Loop loop{.guard = guard(entry),
            .enter = builder_.both(
                builder_.both(condition_of(entry, ConditionFor::loop), is_reached(entry, {.target = scopes_[entry]})),
                builder_.negation(before.flag)),
            .test = builder_.either(test.id, test.fault.flag),
            .init = ids(parts.init),
            .state = regions_.at(entry).state,
            .next = ids(parts.next)};
  const Fault inside = fault_of(listing_.body(entry));
  for (std::size_t field = 0; field < parts.init.size(); ++field) add_extents(entry, field, loop);
  const std::size_t first_fault_field = loop.state.size();
  if (inside) {
    const Bits numbers = program_.number_of(loop.state[0]);
    for (const Id field : inside.fields())
      loop.state.push_back(builder_.add(program_[field].type, Variable{.number = numbers + loop.state.size(),
                                                                       .is_host = contexts_.is_host(entry),
                                                                       .role = VariableRole::fault}));
    loop.init = join(loop.init, faults_.none_like(inside));
    loop.next = join(loop.next, inside.fields());
    loop.test = builder_.both(builder_.negation(loop.state[first_fault_field]), loop.test);
  }
  const Ids only_element = regions_.at(entry).indices;
  // This always holds. It keeps the loop from being hoisted out of its function.
  if (is_lone(entry)) loop.enter = builder_.both(loop.enter, builder_.equal(only_element[0], builder_.integer(0)));
  const auto outside = [&](Id value) {
    return is_lone(entry) ? of_only_element(entry, only_element[0], value) : value;
  };
  const Id whole = builder_.add(loop);
  Ids last = loop.state;
  for (std::size_t k = 0; k < last.size(); ++k) {
    if (program_[last[k]].rank == no_rank) last[k] = outside(builder_.scalar_result(whole, k, program_[last[k]].type));
  }
  const Fault fault = inside ? faults_.first(before, Fault::from(std::span(last).subspan(first_fault_field))) : before;
  Results results;
  for (std::size_t field = 0, next_extent = parts.init.size(); field < parts.init.size(); ++field) {
    Translated& result = results.emplace_back(last[field], fault, (*this)[parts.init[field]].shape_fault);
    if (program_[last[field]].rank == no_rank) continue;
    Ids shape = program_.shape(last[field]);
    for (Id& extent : shape) {
      if (next_extent == first_fault_field || extent != loop.state[next_extent]) continue;
      extent = last[next_extent++];
      result.shape_fault = fault;
    }
    result.id = outside(builder_.array_result(whole, field, program_[last[field]].type, shape));
  }
  return results;
}

} // namespace espalier::detail::ir
