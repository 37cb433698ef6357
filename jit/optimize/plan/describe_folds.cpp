// Works out what a kernel with one fold along an axis can skip, and whether it can run as a contraction.
#include "ir/rewrite.hpp"
#include "optimize/plan/kernels.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr std::int64_t costliest_repeated_operand = 8;

/// Conditions that all hold at each position that can change the fold's result.
std::vector<Outcome> conditions_of(const Program& program, const Operation& fold) {
  std::vector<Outcome> pending{{.condition = fold.keep}};
  Id element = fold.elements[0];
  while (const auto check = program[element].match<Raise>()) element = check->value;
  if (const std::optional<Select> choice = program[element].select(); choice && fold.elements.size() == 1) {
    if (adds_nothing(program, fold, 0, choice->if_false)) pending.push_back({choice->condition, true});
    if (adds_nothing(program, fold, 0, choice->if_true)) pending.push_back({choice->condition, false});
  }
  std::vector<Outcome> conditions;
  while (!pending.empty()) {
    const auto [condition, value] = pending.back();
    pending.pop_back();
    if (const std::optional<Id> opposite = program[condition].unary(Op::bit_not)) {
      pending.push_back({*opposite, !value});
    } else if (const auto pair = program[condition].binary(value ? Op::bit_and : Op::bit_or)) {
      pending.insert(pending.end(), {{pair->left, value}, {pair->right, value}});
    } else if (program.varies(condition) && !program.may_raise(condition) && !program.holds_kernel_loop(condition)) {
      conditions.push_back({condition, value});
    }
  }
  return conditions;
}

/// Narrows the range by a condition that compares `index` with a function of the outer indices.
void narrow_by_comparison(Builder builder, WantedRange& range, Outcome wanted, Id index) {
  const Program& program = builder.program();
  const std::optional<Binary> test = program[wanted.condition].binary();
  if (!test || !is_one_of(test->op, Op::less, Op::less_equal) || (test->left != index && test->right != index)) return;
  const bool is_left = test->left == index;
  const Id other = is_left ? test->right : test->left;
  if (program.uses(other, index)) return;
  const Id clamped = builder.lesser(builder.at_least(other, -1), program.extent_of(index));
  const Id edge = builder.plus(clamped, builder.integer((test->op == Op::less) == is_left ? 0 : 1));
  if (is_left == wanted.value) {
    range.end = builder.lesser(range.end, edge);
  } else {
    range.begin = builder.apply(Op::max, {range.begin, edge});
  }
}

std::optional<WantedRange> wanted_range(Kernel& kernel, const Operation& fold) {
  Builder builder(kernel.program);
  const Ids inner = indices_on(kernel.indices, ~kernel.traits.outer_axes);
  const std::vector<Outcome> conditions = conditions_of(kernel.program, fold);
  if (conditions.empty()) return std::nullopt;
  const WantedRange whole{.begin = builder.integer(0), .end = builder.product(kernel.program.extents(inner))};
  WantedRange range = whole;
  for (const Outcome& wanted : conditions) {
    if (!kernel.program.uses_any(wanted.condition, inner)) {
      range.end = wanted.value ? builder.select(wanted.condition, range.end, whole.begin)
                               : builder.select(wanted.condition, whole.begin, range.end);
    } else if (inner.size() == 1) {
      narrow_by_comparison(builder, range, wanted, inner[0]);
    }
  }
  return range.begin != whole.begin || range.end != whole.end ? std::optional(range) : std::nullopt;
}

ContractionTraits traits_of(const Kernel& kernel, const Operation& fold, const Contraction& parts) {
  const Program& program = kernel.program;
  ContractionTraits traits{.row_operands = static_cast<int>(parts.rows.operands.size()),
                           .column_operands = static_cast<int>(parts.columns.operands.size()),
                           .totals = static_cast<int>(fold.elements.size()),
                           .is_masked = kernel.wanted.has_value()};
  for (std::size_t axis = 0; axis < kernel.indices.size(); ++axis) {
    traits.row_axes |= to_bits(std::ranges::count(parts.rows.indices, kernel.indices[axis])) << axis;
    traits.column_axes |= to_bits(std::ranges::count(parts.columns.indices, kernel.indices[axis])) << axis;
  }
  const Ids operands = join(parts.rows.operands, parts.columns.operands);
  for (const Id value : join(operands, fold.elements))
    traits.element_bytes = std::max(traits.element_bytes, size_of(program[value].type));
  std::int64_t cost = 0;
  visit(program, operands, [&](Id id) {
    if (program.varies(id) && program[id].type != Type::i64) cost += cost_of(program, id);
    return program.varies(id);
  });
  traits.has_costly_operands = cost > costliest_repeated_operand;
  return traits;
}

} // namespace

void describe_only_fold(Kernel& kernel) {
  auto* fused = std::get_if<form::Fused>(&kernel.traits.form);
  const std::optional<std::size_t> member = only_fold(kernel);
  if (fused == nullptr || !member || kernel.traits.outer_axes == 0 || fused->recurs) return;
  const Operation& fold = kernel.members[*member].operation;
  if (std::ranges::none_of(body_of(fold), [&](Id id) { return kernel.program.prints_itself(id); }))
    kernel.wanted = wanted_range(kernel, fold);
  if (const std::optional<Contraction> parts = contraction_of(kernel))
    fused->contraction = traits_of(kernel, fold, *parts);
}

} // namespace espalier::detail::ir
