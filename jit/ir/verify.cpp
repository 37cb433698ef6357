#include "ir/verify.hpp"

#include "ir/print.hpp"
#include "ir/rewrite.hpp"
#include "ir/verify_guards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace espalier::detail::ir {
namespace {

/// Says for each kind of instruction whether its operands have the right types and ranks.
class TypeChecker {
public:
  TypeChecker(const Program& program, const Instruction& instruction) : program_(program), type_(instruction.type) {}

  bool operator()(const Constant& /*constant*/) const { return true; }
  bool operator()(const Literal& /*literal*/) const { return true; }
  bool operator()(const Parameter& /*parameter*/) const { return true; }
  bool operator()(const Input& input) const { return integers(input.shape); }
  bool operator()(const Index& index) const { return type_ == Type::i64 && integers({index.extent}); }
  bool operator()(const Variable& variable) const { return integers(variable.shape); }
  bool operator()(const Apply& apply) const {
    const Ids& operands = apply.operands;
    if (std::ssize(operands) != properties_of(apply.op).operands) return false;
    if (apply.op == Op::select) return flags({operands.front()}) && are({operands.begin() + 1, operands.end()}, type_);
    const bool has_own_type = is_predicate(apply.op) || operands.size() == 1;
    return are(operands, has_own_type ? program_[operands.front()].type : type_);
  }
  bool operator()(const Read& read) const {
    return is_array(read.array, read.indices.size()) && flags({read.guard}) && integers(read.indices);
  }
  bool operator()(const Load& load) const {
    return program_[load.array].type == type_ && flags({load.guard}) && integers({load.position});
  }
  bool operator()(const Raise& raise) const {
    return flags({raise.flag}) && are({raise.value}, type_) && integers(raise.words);
  }
  bool operator()(const RowLength& row) const { return integers({row.start, row.end, row.total}); }
  bool operator()(const FlatPosition& place) const { return integers({place.start, place.within}); }
  bool operator()(const RowOf& search) const {
    return is_array(search.offsets, 1) && flags({search.guard}) && integers({search.rows, search.position});
  }
  bool operator()(const Result& result) const {
    const Instruction& source = program_[result.source];
    return is_work(source.code) && !source.is<Generate>() && integers(result.shape);
  }
  bool operator()(const SelectArray& choice) const {
    return flags({choice.condition}) && is_array(choice.if_true, choice.shape.size()) &&
           is_array(choice.if_false, choice.shape.size()) && integers(choice.shape);
  }
  bool operator()(const Reshape& reshape) const {
    return program_[reshape.array].type == type_ && integers(reshape.shape);
  }
  bool operator()(const Slice& slice) const {
    return is_array(slice.vector, 1) && integers({slice.start, slice.length});
  }
  bool operator()(const Operation& operation) const {
    const Combiner& combiner = operation.combiner();
    const auto fits = [&](const Ids& list) { return list.empty() || match(list, operation.elements); };
    return flags({operation.guard, operation.keep, operation.needed}) && are_indices(operation.indices) &&
           are_distinct(join(join(operation.indices, combiner.left), combiner.right)) &&
           integers(positions_of(operation)) && fits(operation.init()) && fits(combiner.left) && fits(combiner.right) &&
           fits(combiner.combined) &&
           (!operation.is<Scatter>() || arrays_of(operation).size() == operation.elements.size());
  }
  bool operator()(const LibraryCall& call) const { return flags({call.guard, call.needed}) && integers({call.count}); }
  bool operator()(const Loop& loop) const {
    return flags({loop.guard, loop.enter, loop.test}) && match(loop.init, loop.state) && match(loop.next, loop.state) &&
           are_distinct(loop.state);
  }
  bool operator()(const PerElement& each) const {
    return flags({each.guard, each.enter, each.skips_any}) && each.indices.size() <= 1 && are_indices(each.indices) &&
           match(each.variables, each.bindings) && each.rows.size() == each.sizes.size() && integers(each.sizes);
  }
  bool operator()(const InnerPass& pass) const {
    return are_indices(pass.indices) && flags(pass.keeps) && pass.keeps.size() == pass.indices.size() &&
           match(pass.indices, pass.positions) && integers({pass.size, pass.updates}) && (*this)(pass.work);
  }
  bool operator()(const InnerCall& inner) const { return (*this)(inner.call); }
  bool operator()(const InnerLoop& inner) const {
    return integers(join(inner.first_sizes, inner.next_sizes)) && (*this)(inner.loop);
  }
  bool operator()(const Lambda& lambda) const { return are({lambda.body}, type_) && are_indices(lambda.indices); }
  bool operator()(const Call& call) const {
    const auto lambda = program_[call.lambda].match<Lambda>();
    return lambda && lambda->indices.size() == call.arguments.size() && flags({call.guard}) && integers(call.arguments);
  }
  bool operator()(const ClusterLaunch& cluster) const {
    return std::ranges::all_of(cluster.members, [&](Id member) { return program_[member].is<Operation>(); });
  }
  bool operator()(const MemberValue& value) const { return integers({value.position}); }
  bool operator()(const Launch& launch) const {
    return flags({launch.guard}) && integers(join(launch.extents, launch.counts));
  }

private:
  [[nodiscard]] bool are(const Ids& ids, Type type) const {
    return std::ranges::all_of(ids, [&](Id id) { return program_[id].type == type && program_[id].rank == no_rank; });
  }
  [[nodiscard]] bool flags(const Ids& ids) const { return are(ids, Type::boolean); }
  [[nodiscard]] bool integers(const Ids& ids) const { return are(ids, Type::i64); }
  [[nodiscard]] bool is_array(Id id, std::size_t rank) const {
    return program_[id].type == type_ && std::cmp_equal(program_[id].rank, rank);
  }
  [[nodiscard]] bool are_indices(const Ids& ids) const {
    return std::ranges::all_of(ids, [&](Id id) { return program_[id].is<Index>(); });
  }
  static bool are_distinct(Ids variables) {
    std::ranges::sort(variables);
    return std::ranges::adjacent_find(variables) == variables.end();
  }
  [[nodiscard]] bool match(const Ids& a, const Ids& b) const {
    return std::ranges::equal(
        a, b, [&](Id x, Id y) { return program_[x].type == program_[y].type && program_[x].rank == program_[y].rank; });
  }

  const Program& program_;
  Type type_;
};

bool is_well_typed(const Program& program, const Instruction& instruction) {
  bool is_well = false;
  with_kind(instruction.code, [&]<class Kind>(std::type_identity<Kind>) {
    is_well = TypeChecker(program, instruction)(instruction.as<Kind>());
  });
  return is_well;
}

/// What is wrong with an instruction at this level, or null.
const char* problem_of(const Program& program, Id id, Level level) {
  const Instruction& instruction = program[id];
  const CodeProperties& properties = properties_of(instruction.code);
  if (level < properties.first || level > properties.last) return "is of a kind that this level does not allow";
  if (!is_well_typed(program, instruction)) return "is ill-typed";
  if (!is_array_work(instruction.code) && !instruction.is<Loop>() && !instruction.is<PerElement>()) return nullptr;
  if (program.varies(guard_of(instruction))) return "has a guard that differs between positions";
  const auto operation = instruction.match<Operation>();
  // Once a program is flat, the only work inside a function is sequential, or an update in a kernel loop.
  const bool is_inner_work =
      is_sequential(instruction.code) ||
      (operation && (operation->is_member || (operation->is<Scatter>() && operation->indices.empty())));
  if (level >= Level::flat && program.varies(id) && !is_inner_work) return "is still inside a function";
  if (operation && !program.varies(id) && operation->is_member != (level >= Level::clustered))
    return operation->is_member ? "is a member of a cluster before fusion" : "belongs to no cluster";
  return nullptr;
}

} // namespace

void verify(const Program& program, Level level, std::string_view pass) {
  const auto fail = [&](Id id, std::string_view problem) {
    throw std::logic_error(
        fmt::format("espalier: internal error: after {}, %{} {}\n{}", pass, id, problem, print(program)));
  };
  const Ids roots = join(program.checks, program.roots());
  for (const Id root : roots) {
    if (!program.free_variables(root).empty()) fail(root, "uses an unbound variable");
  }
  visit(program, roots, [&](Id id) {
    if (const char* problem = problem_of(program, id, level)) fail(id, problem);
    return true;
  });
  if (const std::optional<Id> skipped = level == Level::clustered ? find_unguarded_use(program) : std::nullopt)
    fail(*skipped, "may be skipped by its guard although its array is used");
}

} // namespace espalier::detail::ir
