// The arguments and outputs of a routine, whose kernel holds none of the user's code.
#include "optimize/plan/kernels.hpp"

namespace espalier::detail::ir {

KernelUse describe_routine(const Program& program, const Operation& routine) {
  using Size = step::Output::Size;
  auto kernel = std::make_shared<Kernel>();
  KernelUse use{.kernel = kernel,
                .arguments = {.guard = routine.guard, .extents = {routine.target[0]}, .inputs = routine.destination},
                .outputs = {},
                .is_array = {true, true, false}};
  const auto add_output = [&](Type type, Size size) {
    use.outputs.emplace_back().type = type;
    use.outputs.back().size = size;
  };
  KernelTraits& traits = kernel->traits;
  traits.rank = 1;
  traits.cost = 32;
  if (routine.code == Code::fetch) traits.form = form::RemoteGather{};
  if (routine.code == Code::route) traits.form = form::RemoteScatter{};
  if (routine.code == Code::turn) traits.form = form::RemoteTranspose{};
  if (is_exchange(traits)) {
    const bool routes = routine.code == Code::route;
    const std::span arrays(routine.destination);
    for (const Id array : routes ? arrays.first(arrays.size() - 1) : arrays.last(1))
      add_output(program[array].type, Size::found);
    use.is_array.assign(use.outputs.size(), true);
    use.is_array.push_back(false);
    if (routes) add_output(Type::i64, Size::rows);
    use.arguments.scalars.assign(routine.target.begin() + 1, routine.target.end());
    return use;
  }
  const Type key = program[routine.destination[0]].type;
  if (routine.code == Code::nearest) {
    add_output(routine.marks.narrow ? Type::i32 : Type::i64, Size::space);
    traits.form = form::Nearest{.type = key,
                                .payload_bytes = size_of(use.outputs[0].type),
                                .from_right = routine.marks.from_right,
                                .or_equal = routine.marks.or_equal};
    return use;
  }
  if (routine.code == Code::classify) {
    traits.form = form::DictionaryEncode{.type = key};
    add_output(Type::u32, Size::space);
    add_output(Type::i64, Size::found);
    add_output(Type::i64, Size::rows);
    return use;
  }
  for (const Id array : routine.destination) add_output(program[array].type, Size::space);
  if (routine.marks.positions) add_output(Type::i64, Size::space);
  traits.form = form::Sort{.type = key,
                           .payload_bytes = use.outputs.size() > 1 ? size_of(use.outputs[1].type) : 0,
                           .positions = routine.marks.positions,
                           .per_row = !routine.bounds.empty()};
  use.arguments.scalars = {routine.target[1]};
  if (routine.bounds.empty()) return use;
  use.arguments.scalars.push_back(routine.bounds[0]);
  use.arguments.inputs.push_back(routine.bounds[1]);
  return use;
}

} // namespace espalier::detail::ir
