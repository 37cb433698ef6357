#include "optimize/per_element/huge_rows.hpp"

#include "optimize/per_element/inner_maps.hpp"

namespace espalier::detail::ir {

HugeRowWork::HugeRowWork(Builder builder, const Nest& nest, const Space& rows, const HugeRows& huge)
    : builder_(builder), program_(builder.program()), nest_(nest), rows_(rows), in_turn_(huge.in_turn) {
  const Id marked = builder_.program().intern(
      encode(Apply{.op = Op::bit_and, .finds_huge_rows = true, .operands = {huge.may_exist, huge.may_exist}}));
  const Id guard = builder_.both(nest.guard, marked);
  Operation list{.guard = guard,
                 .keep = Spaces(builder_, nest.guard).flat(rows, huge.is_huge),
                 .indices = {rows.index},
                 .elements = {builder_.integer(1)}};
  list.kind = Fold{.init = {builder_.integer(0)}, .combiner = builder_.combiner(Op::add, Type::i64)};
  count_ = builder_.count_result(builder_.add(list), 0);
  list.elements = {rows.index};
  list.kind = Filter{};
  list_ = builder_.array_result(builder_.add(list), 0, Type::i64, {count_});
  any_ = program_.varies(huge.is_huge) ? builder_.both(guard, builder_.less(builder_.integer(0), count_)) : guard;
  if (in_turn_) return;
  index_ = builder_.indices({count_})[0];
  const auto after = [this](Id, Instruction instruction) {
    const auto narrow = [&]<class Kind>(Id Kind::* guard_field) {
      if (const auto work = instruction.match<Kind>())
        instruction = instruction.with(guard_field, builder_.both(*work.*guard_field, any_));
    };
    narrow(&Operation::guard);
    narrow(&LibraryCall::guard);
    narrow(&Loop::guard);
    return builder_.add(std::move(instruction));
  };
  // The steps of a loop need the guard too, even where they depend only on its state.
  const auto before = [this, at = replacing(program_, nest.batch, batch_at(index_))](Id id) {
    return nest_.owns(program_, id) && !program_.uses_any(id, nest_.batch) ? Verdict{} : at(id);
  };
  at_index_.emplace(program_, before, after);
}

Ids HugeRowWork::fill_in(const std::vector<ExitLayout>& layouts, const Ids& outputs) {
  Ids all = in_turn_ ? in_turn(layouts, outputs) : outputs;
  for (std::size_t k = 0; k < all.size(); ++k)
    all[k] = builder_.select_array(any_, in_turn_ ? all[k] : flattened(layouts[k], outputs[k]), outputs[k],
                                   layouts[k].shape);
  return all;
}

Ids HugeRowWork::batch_at(Id place, Id guard) {
  return values_at(builder_, rows_.values, {rows_.index}, {builder_.read(list_, {place}, guard)});
}

// The loop's state is a place in the list, and then the outputs.
Ids HugeRowWork::in_turn(const std::vector<ExitLayout>& layouts, const Ids& outputs) {
  const Bits numbers = builder_.program().new_region();
  const Id place = builder_.add(Type::i64, Variable{.number = numbers, .is_host = true});
  Loop loop{.guard = any_,
            .enter = any_,
            .test = builder_.less(place, count_),
            .init = join({builder_.integer(0)}, outputs),
            .state = {place},
            .next = {builder_.plus(place, builder_.integer(1))}};
  // The extents and the targets may depend on the same loops as the elements, so all are rewritten together.
  Ids parts;
  for (const ExitLayout& layout : layouts) {
    const Ids own = builder_.indices(
        builder_.select(layout.needed, program_.extents(layout.own), Ids(layout.own.size(), builder_.integer(0))));
    parts.push_back(program_[layout.exit].rank == no_rank ? layout.exit : builder_.read(layout.exit, own));
    parts = join(join(std::move(parts), own), values_at(builder_, layout.at, layout.own, own));
  }
  parts = merge_chosen_versions(builder_, nest_, parts);
  OneRow row(builder_, nest_, parts);
  parts = row.at(batch_at(place, any_), any_)(parts);
  auto next_part = parts.begin();
  const auto take = [&](std::size_t count) {
    const auto first = std::exchange(next_part, next_part + static_cast<std::ptrdiff_t>(count));
    return Ids(first, next_part);
  };
  for (const ExitLayout& layout : layouts) {
    const Type type = program_[layout.exit].type;
    const Id output = builder_.add(
        type,
        Variable{.number = numbers + loop.state.size(), .is_host = true, .is_array = true, .shape = layout.shape});
    loop.state.push_back(output);
    const Ids elements = take(1);
    const Ids own = take(layout.own.size());
    const Ids target = take(layout.at.size());
    const Operation scatter{.guard = any_,
                            .keep = builder_.all_inside(target, layout.shape),
                            .indices = own,
                            .elements = elements,
                            .kind = Scatter{.destination = {output}, .target = target}};
    loop.next.push_back(builder_.array_result(builder_.add(scatter), 0, type, layout.shape));
  }
  const Id whole = builder_.add(loop);
  Ids all;
  for (const ExitLayout& layout : layouts)
    all.push_back(builder_.array_result(whole, all.size() + 1, program_[layout.exit].type, layout.shape));
  return all;
}

Id HugeRowWork::flattened(const ExitLayout& layout, Id output) {
  Rewriter& at_index = at_index_.value();
  const bool is_scalar = program_[layout.exit].rank == no_rank;
  Spaces spaces(builder_, any_);
  Space space = spaces.over({index_});
  const Ids own = at_index(layout.own);
  if (!is_scalar) space = spaces.extend(space, own, at_index(layout.needed));
  const Id exit = at_index(layout.exit);
  const Ids target = values_at(builder_, at_index(layout.at), space.indices, space.values);
  const Operation scatter{.guard = any_,
                          .keep = builder_.all_inside(target, layout.shape),
                          .indices = {space.index},
                          .elements = {spaces.flat(space, is_scalar ? exit : builder_.read(exit, own))},
                          .kind = Scatter{.destination = {output}, .target = target},
                          .is_lifted = true};
  return builder_.array_result(builder_.add(scatter), 0, program_[output].type, layout.shape);
}

} // namespace espalier::detail::ir
