#include "ir/contraction.hpp"

#include "ir/kernel.hpp"
#include "ir/rewrite.hpp"
#include "node.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

// Each operand takes a register and a packed copy, and the joint work is repeated for each row of a register tile.
constexpr std::size_t most_operands = 4, most_totals = 4;
constexpr std::int64_t costliest_joint_work = 96;
constexpr int deepest_fault = 16;

class ContractionSplitter {
public:
  ContractionSplitter(const Program& program, const Operation& fold, ContractionAxes axes)
      : program_(program), fold_(fold), parts_{.batch = indices_on(fold.outer_indices(), ~(axes.rows | axes.columns)),
                                               .summed = fold.inner_indices(),
                                               .rows = {.indices = indices_on(fold.outer_indices(), axes.rows)},
                                               .columns = {.indices = indices_on(fold.outer_indices(), axes.columns)}} {
  }

  std::optional<Contraction> run() {
    const bool masks_steps = program_.uses_any(fold_.keep, parts_.summed);
    bool is_possible = fold_.elements.size() <= most_totals && has_plain_operator() &&
                       (fold_.keep == Program::yes || has_identities(program_, fold_));
    is_possible = is_possible && add_parts(join(masks_steps ? Ids{fold_.keep} : Ids{}, fold_.elements));
    // The flag and the details of a check are not needed unless it fails, so only its value is followed.
    for (std::size_t k = 0; is_possible && k < parts_.checks.size(); ++k) is_possible = follow_check(parts_.checks[k]);
    std::ranges::sort(parts_.checks);
    return is_possible && parts_.cost <= costliest_joint_work ? std::optional(parts_) : std::nullopt;
  }

private:
  [[nodiscard]] bool is_joint(Id id) const {
    return program_.uses_any(id, parts_.rows.indices) && program_.uses_any(id, parts_.columns.indices);
  }
  ContractionSide& side_of(Id id) {
    return program_.uses_any(id, parts_.columns.indices) ? parts_.columns : parts_.rows;
  }

  /// The operator also runs on the padding of a tile, so it must be plain arithmetic on its own operands.
  bool has_plain_operator() {
    const Ids variables = join(fold_.combiner().left, fold_.combiner().right);
    bool is_plain = true;
    visit(program_, fold_.combiner().combined, [&](Id id) {
      is_plain = is_plain && !program_.uses_any(id, fold_.indices) && !program_.raises_itself(id);
      if (!program_.uses_any(id, variables) || program_[id].is<Variable>()) return false;
      is_plain = is_plain && program_[id].is<Apply>();
      parts_.cost += cost_of(program_, id);
      return is_plain;
    });
    return is_plain;
  }

  bool add_operand(Id id) {
    Ids& operands = side_of(id).operands;
    const bool moves = program_.uses_any(id, join(join(parts_.summed, parts_.rows.indices), parts_.columns.indices));
    if (moves && std::ranges::count(operands, id) == 0) operands.push_back(id);
    return operands.size() <= most_operands;
  }

  bool add_joint(Id id) {
    if (program_[id].is<Raise>() && std::ranges::count(parts_.checks, id) == 0) parts_.checks.push_back(id);
    parts_.cost += cost_of(program_, id);
    return program_[id].is<Apply>() || program_[id].is<Raise>();
  }

  bool add_parts(const Ids& roots) {
    bool is_possible = true;
    visit(program_, roots, [&](Id id) {
      is_possible = is_possible && !program_.prints_itself(id) && (is_joint(id) ? add_joint(id) : add_operand(id));
      return is_possible && is_joint(id) && !program_[id].is<Raise>();
    });
    return is_possible;
  }

  bool follow_check(Id check) {
    const auto raise = program_[check].as<Raise>();
    std::vector<Outcome> symptoms;
    if (!find_symptoms({.condition = raise.flag}, symptoms, deepest_fault)) return false;
    for (const Outcome& symptom : symptoms) side_of(symptom.condition).symptoms.push_back(symptom);
    return add_parts({raise.value});
  }

  [[nodiscard]] bool tests_bounds(Id condition) const {
    bool tests = false;
    visit(program_, {condition}, [&](Id id) {
      tests = tests || (program_[id].is(Op::inside) && program_.uses_any(id, parts_.summed));
      return !tests && program_[id].is<Apply>() && program_[id].type == Type::boolean;
    });
    return tests;
  }

  /// Adds conditions on single sides, of which one holds wherever `wanted` does.
  bool find_symptoms(Outcome wanted, std::vector<Outcome>& symptoms, int depth) const {
    if (!is_joint(wanted.condition)) {
      symptoms.push_back(wanted);
      return true;
    }
    const Instruction& instruction = program_[wanted.condition];
    const auto find = [&](Id part, bool value) {
      return depth > 0 && find_symptoms({.condition = part, .value = value}, symptoms, depth - 1);
    };
    if (const std::optional<Id> opposite = instruction.unary(Op::bit_not)) return find(*opposite, !wanted.value);
    if (const std::optional<Select> choice = instruction.select())
      return find(choice->if_true, wanted.value) && find(choice->if_false, wanted.value);
    const std::optional<Binary> pair = instruction.binary();
    if (!pair || !is_one_of(pair->op, Op::bit_and, Op::bit_or)) return false;
    if ((pair->op == Op::bit_or) == wanted.value)
      return find(pair->left, wanted.value) && find(pair->right, wanted.value);
    // Both must hold, so either would do. The bounds check is the one that rarely does.
    const Id rare = tests_bounds(pair->left) ? pair->left : pair->right;
    return tests_bounds(rare) && find(rare, wanted.value);
  }

  const Program& program_;
  const Operation& fold_;
  Contraction parts_;
};

bool may_be_product(const Operation& fold) {
  return fold.is<Fold>() && fold.outer_indices().size() > 1 && !fold.is_segmented() && !fold.finds_fault() &&
         !fold.is_recurrence();
}

} // namespace

std::optional<ContractionAxes> contraction_axes(const Program& program, const Operation& fold) {
  if (!may_be_product(fold)) return std::nullopt;
  const Ids outer = fold.outer_indices();
  const Ids summed = fold.inner_indices();
  // The axes that some read of each side uses. The reads that use the last axis make up the second side.
  std::array<std::uint64_t, 2> used{};
  visit(program, fold.elements, [&](Id id) {
    if (!program.uses_any(id, summed)) return false;
    if (!program[id].is<Read>()) return !program[id].is<Index>();
    for (std::size_t axis = 0; axis < outer.size(); ++axis)
      used.at(to_bits(program.uses(id, outer.back()))) |= to_bits(program.uses(id, outer[axis])) << axis;
    return false;
  });
  const std::uint64_t all = (std::uint64_t{1} << outer.size()) - 1;
  const ContractionAxes axes{.rows = all & ~used[1], .columns = used[1] & ~used[0]};
  const bool has_sides = (axes.rows & used[0]) != 0 && axes.columns != 0;
  return has_sides && split_contraction(program, fold, axes) ? std::optional(axes) : std::nullopt;
}

bool is_contraction_over(const Program& program, Operation fold, const Ids& batch) {
  const auto varies = [&](Id extent) { return program.varies(extent); };
  fold.indices = join(batch, fold.indices);
  if (!fold.is<Fold>() || fold.indices.size() > largest_rank || program.varies(fold.needed) ||
      std::ranges::any_of(program.extents(fold.indices), varies))
    return false;
  fold.set_outer_axes(((fold.outer_axes() + 1) << batch.size()) - 1);
  return contraction_axes(program, fold).has_value();
}

Operation with_plain_guards(Builder builder, const Operation& fold) {
  const Program& program = builder.program();
  const auto before = [&](Id id) {
    return program.varies(id) && !program[id].is<Index>() && program[id].rank == no_rank && !is_work(program[id].code)
               ? Verdict{}
               : Verdict::replace(id);
  };
  const auto after = [&](Id, Instruction instruction) {
    const auto read = instruction.match<Read>();
    if (!read || program.varies(read->array) || !program.varies(read->guard) || program.raises_itself(read->guard))
      return builder.add(std::move(instruction));
    Id guard = builder.all_inside(read->indices, program.shape(read->array));
    visit(program, {read->guard}, [&](Id part) {
      if (!program.varies(part)) guard = builder.both(guard, part);
      return program.varies(part) && program[part].is(Op::bit_and);
    });
    return builder.read(read->array, read->indices, guard);
  };
  return Rewriter(program, before, after).body_of(fold);
}

std::optional<Contraction> split_contraction(const Program& program, const Operation& fold, ContractionAxes axes) {
  return ContractionSplitter(program, fold, axes).run();
}

bool is_product(const Program& program, Id id) {
  if (program[id].code != Code::fold || program.varies(id)) return false;
  const Operation fold = program[id].as<Operation>();
  const Ids outer = fold.outer_indices();
  bool is = may_be_product(fold);
  visit(program, join(fold.elements, totals_of(fold)), [&](Id part) {
    if (!is || !program.varies(part)) return false;
    is = !program.prints_itself(part) && (program[part].code != Code::read || !program.uses_all(part, outer));
    return true;
  });
  return is;
}

} // namespace espalier::detail::ir
