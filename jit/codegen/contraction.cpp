#include "codegen/contraction.hpp"

#include "codegen/walk.hpp"
#include "ir/access_map.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::codegen {

ContractionStep::ContractionStep(Emitter& emitter)
    : emitter_(emitter), builder_(emitter.builder()), program_(emitter.frame().program()),
      parts_(contraction_of(emitter.frame().kernel()).value()),
      monoid_(emitter, only_fold(emitter.frame().kernel()).value()),
      masks_steps_(program_.uses_any(monoid_.operation().keep, parts_.summed)) {}

std::vector<Type> ContractionStep::types_of(const ir::Ids& values) const {
  std::vector<Type> types;
  for (const ir::Id value : values) types.push_back(program_[value].type);
  return types;
}

bool ContractionStep::lies_along_summed(const ir::ContractionSide& side, bool by_default) const {
  const ir::Ids space{side.indices.back(), parts_.summed.back()};
  int votes = 0;
  ir::visit(program_, side.operands, [&](ir::Id id) {
    if (const auto load = program_[id].match<ir::Load>(); load && program_.uses_all(id, space)) {
      const ir::AffineIndex position = affine_index(program_, load->position, space);
      votes += static_cast<int>(position.is_contiguous_along(1)) - static_cast<int>(position.is_contiguous_along(0));
    }
    return program_.varies(id);
  });
  return votes == 0 ? by_default : votes > 0;
}

void ContractionStep::hoist() {
  emitter_.hoist(monoid_.operation().elements,
                 ir::join(ir::join(parts_.summed, parts_.rows.indices), parts_.columns.indices));
}

std::vector<Lanes> ContractionStep::operands(const ir::ContractionSide& side, LaneRange others) {
  Lanes may_fail = builder_.boolean(false);
  for (const ir::Outcome& symptom : side.symptoms) {
    const Lanes condition = emitter_(symptom.condition);
    may_fail = builder_.apply(Op::bit_or, may_fail, symptom.value ? condition : builder_.apply(Op::bit_not, condition));
  }
  if (!side.symptoms.empty()) {
    builder_.rarely(builder_.any(builder_.both(emitter_.mask(), may_fail)), [&] {
      builder_.for_range(others.begin, others.end, 1, [&](Lanes other) {
        const Emitter::Scope scope(emitter_);
        bind_position(emitter_, (&side == &parts_.rows ? parts_.columns : parts_.rows).indices, other);
        emitter_(parts_.checks);
      });
    });
  }
  return emitter_(side.operands);
}

bool ContractionStep::has_identity() const { return has_identities(program_, monoid_.operation()); }

Total ContractionStep::identity() const {
  Total total = monoid_.identity();
  total.resize(monoid_.operation().elements.size());
  return total;
}

Total ContractionStep::product(const std::vector<Lanes>& row, const std::vector<Lanes>& column, const Total& earlier) {
  const Emitter::Scope scope(emitter_);
  const ir::Operation& fold = monoid_.operation();
  for (std::size_t k = 0; k < row.size(); ++k) emitter_.bind(parts_.rows.operands[k], row[k]);
  for (std::size_t k = 0; k < column.size(); ++k) emitter_.bind(parts_.columns.operands[k], column[k]);
  for (const ir::Id check : parts_.checks) emitter_.bind(check, emitter_(program_[check].as<ir::Raise>().value));
  if (earlier.empty()) return emitter_(fold.elements);
  Total later = combine(earlier, emitter_(fold.elements));
  for (std::size_t field = 0; field < later.size(); ++field) {
    if (adds_floats_plainly(program_, fold, field)) later[field] = add_to(earlier[field], field, fold.elements[field]);
  }
  return masks_steps_ ? select(builder_, emitter_(fold.keep), later, earlier) : later;
}

bool ContractionStep::is_tropical() const {
  const ir::Operation& fold = monoid_.operation();
  const std::optional<ir::Binary> sum = program_[fold.elements[0]].binary(Op::add);
  const ir::Ids operands = ir::join(parts_.rows.operands, parts_.columns.operands);
  return builder_.target().x86 && fold.elements.size() == 1 && !masks_steps_ && sum &&
         is_floating(program_[sum->left].type) && is_one_of(simple_operator(program_, fold, 0), Op::min, Op::max) &&
         std::ranges::is_permutation(operands, ir::Ids{sum->left, sum->right});
}

// Infinities of both signs would add up to a NaN. That of the identity is the common one, so the other counts as
// unusual.
Lanes ContractionStep::is_unusual(Lanes operand) {
  const Lanes opposite = builder_.apply(Op::negate, identity()[0]);
  const Lanes is_usual =
      builder_.both(builder_.equal(operand, operand), builder_.apply(Op::not_equal, operand, opposite));
  const Type bits = integer_type(size_of(operand.type), false);
  const Lanes is_minus_zero =
      builder_.equal(builder_.reinterpret(operand, bits), builder_.constant(bits, Bits{1} << (width_of(bits) - 1)));
  return builder_.apply(Op::bit_or, builder_.apply(Op::bit_not, is_usual), is_minus_zero);
}

Total ContractionStep::usual_product(Lanes row, Lanes column, Lanes earlier) {
  const Lanes sum = builder_.plus(row, column);
  const bool is_least = simple_operator(program_, monoid_.operation(), 0) == Op::min;
  return {builder_.select(is_least ? builder_.less(earlier, sum) : builder_.less(sum, earlier), earlier, sum)};
}

// The multiplication of the two sides is fused with the addition, also where it is on one side of a `select`.
Lanes ContractionStep::add_to(Lanes sum, std::size_t field, ir::Id term) {
  const ir::Instruction& instruction = program_[term];
  if (adds_nothing(program_, monoid_.operation(), field, term)) return sum;
  if (program_.uses_any(term, parts_.rows.indices) && program_.uses_any(term, parts_.columns.indices)) {
    if (const auto check = instruction.match<ir::Raise>()) return add_to(sum, field, check->value);
    if (const std::optional<ir::Select> choice = instruction.select()) {
      const Lanes chosen = add_to(sum, field, choice->if_true);
      return builder_.select(emitter_(choice->condition), chosen, add_to(sum, field, choice->if_false));
    }
    if (const auto factors = instruction.binary(Op::multiply); factors && builder_.target().has_fma())
      return builder_.apply(Op::fma, emitter_(factors->left), emitter_(factors->right), sum);
  }
  return builder_.plus(sum, emitter_(term));
}

Total ContractionStep::combine(const Total& left, const Total& right) {
  const Lanes yes = builder_.boolean(true);
  Total total = monoid_.combine(monoid_.lift(left, yes), monoid_.lift(right, yes));
  total.resize(left.size());
  return total;
}

Total ContractionStep::lift(const Total& total) {
  return monoid_.lift(total, masks_steps_ ? builder_.boolean(true) : emitter_(monoid_.operation().keep));
}

} // namespace espalier::detail::codegen
