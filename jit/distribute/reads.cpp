// Handles reads whose first index does not follow the distributed axis. A transposed read takes its elements from a
// remote transpose of the array. For any other, the ranks first compute the positions, and then do a remote gather.
#include "distribute/distributor.hpp"
#include "distribute/motion.hpp"
#include "ir/bounds.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// Whether the Plan can evaluate a scalar once it is quiet. It can launch other kernels, but cannot search for a row.
bool suits_plan(const Program& program, Id scalar) {
  bool searches = false;
  visit(program, {scalar}, [&](Id id) {
    searches = searches || program[id].is<RowOf>();
    return program.holds_kernel_loop(id) && !is_work(program[id].code);
  });
  return !program.varies(scalar) && !searches;
}

/// A condition that the Plan can evaluate, and that is false only if the read never happens. An exchange takes the
/// whole array, so it needs this as a guard: the kernel that makes the array may have been skipped.
Id may_happen(Builder builder, const Read& read) {
  const Program& program = builder.program();
  Id condition = Program::yes;
  visit(program, {read.guard}, [&](Id part) {
    if (!suits_plan(program, part)) return program[part].is(Op::bit_and);
    condition = builder.both(condition, part);
    return false;
  });
  for (const Id at : read.indices) {
    for (const Id variable : program.free_variables(at)) {
      if (program[variable].is<Index>() && suits_plan(program, program.extent_of(variable)))
        condition = builder.both(condition, builder.none_empty({program.extent_of(variable)}));
    }
  }
  return quiet(builder)(condition);
}

} // namespace

void Distributor::exchange_reads(EditableCluster& editable) {
  const auto before = [&](Id id) {
    return program_.uses_any(id, editable.cluster.indices) ? Verdict{} : Verdict::replace(id);
  };
  Rewriter rewriter(program_, before, [&](Id, Instruction instruction) {
    const auto read = instruction.match<Read>();
    const bool may_be_remote = read && !read->indices.empty() && !program_.varies(read->array);
    const std::optional<Id> value = may_be_remote ? exchanged(editable, *read) : std::nullopt;
    return value ? *value : program_.intern(std::move(instruction));
  });
  for (Operation& operation : editable.operations) operation = rewriter.body_of(operation);
}

std::optional<Id> Distributor::exchanged(const EditableCluster& editable, const Read& read) {
  const Ids& at = read.indices;
  const std::span cut = std::span(editable.cluster.indices).first(editable.is_segmented() ? 2 : 1);
  const auto moves = [&](Id value, Motion motion) {
    return std::ranges::any_of(cut, [&](Id index) { return motion_of(program_, value, index) == motion; });
  };
  if (moves(at[0], Motion::follows) ||
      (at.size() == 1 && is_inside(program_, at[0], builder_.integer(sharing_.largest_table))))
    return std::nullopt;
  for (std::size_t axis = 1; axis < at.size() && program_.varies(at[0]); ++axis) {
    if (moves(at[axis], Motion::follows)) return through_remote_transpose(editable, read, axis);
  }
  const bool is_alike_on_all =
      !moves(at[0], Motion::far) && std::ranges::none_of(at, [&](Id value) { return program_.uses_any(value, cut); });
  return is_alike_on_all ? std::nullopt : through_remote_gather(editable, read);
}

Id Distributor::through_remote_transpose(const EditableCluster& editable, const Read& read, std::size_t axis) {
  Ids shape = program_.shape(read.array);
  Ids at = read.indices;
  const Id transpose =
      builder_.add(LibraryCall{.guard = builder_.both(editable.guard, may_happen(builder_, read)),
                               .kind = RemoteTranspose{.array = read.array,
                                                       .rows = builder_.product(std::span(shape).first(axis)),
                                                       .columns = shape[axis],
                                                       .block = builder_.product(std::span(shape).subspan(axis + 1))},
                               .count = builder_.product(shape)});
  for (Ids* list : {&shape, &at}) {
    const auto place = list->begin() + static_cast<std::ptrdiff_t>(axis);
    std::rotate(list->begin(), place, place + 1);
  }
  return builder_.read(builder_.array_result(transpose, 0, program_[read.array].type, shape), at, read.guard);
}

// A table that is small enough is read directly, and each rank gets a copy of it.
std::optional<Id> Distributor::through_remote_gather(const EditableCluster& editable, const Read& read) {
  const Id array = read.array;
  const Id guard = read.guard;
  const Ids& at = read.indices;
  const Ids shape = program_.shape(array);
  Id position = builder_.position(at, shape);
  Ids used;
  std::ranges::copy_if(editable.cluster.indices, std::back_inserter(used),
                       [&](Id index) { return program_.uses(position, index); });
  if (used.empty() || !program_.varies_only_with(position, used) || (editable.is_segmented() && used.size() > 1))
    return std::nullopt;
  if (program_.varies_only_with(guard, used)) position = builder_.select(guard, position, builder_.integer(-1));
  Id is_large = is_larger(std::span(shape).subspan(program_.varies(at[0]) ? 0 : 1), sharing_.largest_table);
  is_large = builder_.both(is_large, may_happen(builder_, read));
  if (program_.holds_kernel_loop(position))
    is_large = builder_.both(is_large, builder_.none_empty(program_.extents(editable.cluster.indices)));
  if (is_large == Program::no) return std::nullopt;
  const Id gather = builder_.add(
      LibraryCall{.guard = builder_.both(editable.guard, is_large),
                  .kind = RemoteGather{.positions = stored(editable, used, position, is_large), .array = array},
                  .count = builder_.product(program_.extents(used))});
  return builder_.select(
      is_large,
      builder_.read(builder_.array_result(gather, 0, program_[read.array].type, program_.extents(used)), used,
                    is_large),
      builder_.read(array, at, builder_.both(guard, builder_.negation(is_large))));
}

} // namespace espalier::detail::ir
