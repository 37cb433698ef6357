// This is unroll-and-jam. Equal instructions are one instruction, so once the positions of neighboring rows are in the
// same normal form, the rows share their loads and whatever is computed from those.
#include "optimize/grids/row_forms.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t rows_together = 2;
// With fewer loads, memory bandwidth is the limit anyway. With more, too many values must stay live for the later row.
constexpr std::size_t fewest_loads_of_a_row = 8;
constexpr std::size_t most_loads_of_a_row = 32;

/// The loads that move along a row. Gives none if anything can fail or print, since that must happen in the order of
/// the rows.
Ids vector_loads(const Program& program, const std::vector<InteriorForms>& rows, Id last_index) {
  Ids roots;
  for (const InteriorForms& forms : rows) {
    for (const auto& [general, form] : forms) roots.push_back(form);
  }
  Ids loads;
  bool raises = false;
  visit(program, roots, [&](Id id) {
    raises = raises || program.raises_itself(id) || program.prints_itself(id);
    if (!program.uses(id, last_index) || program[id].code == Code::index) return false;
    if (program[id].code == Code::load) loads.push_back(id);
    return true;
  });
  return raises ? Ids{} : loads;
}

} // namespace

Id by_rows(Builder builder, Id position, const Ids& indices) {
  const Program& program = builder.program();
  if (program.raises_itself(position)) return position;
  Polynomial shared = expand(program, position);
  Polynomial own;
  for (const auto& [factors, coefficient] : shared) {
    if (std::ranges::any_of(factors, [&](Id factor) { return program.uses(factor, indices.back()); }))
      own.emplace(factors, coefficient);
  }
  shared = add_scaled(shared, own, -1);
  const auto constant = shared.extract(Ids{});
  return builder.plus(builder.plus(value_of(builder, shared), value_of(builder, own)),
                      builder.constant(Type::i64, constant ? constant.mapped() : 0));
}

std::vector<InteriorForms> forms_below(Builder builder, const InteriorForms& forms, const Ids& positions,
                                       const Ids& indices) {
  const Program& program = builder.program();
  if (indices.size() < 2) return {};
  std::vector<InteriorForms> rows{forms};
  const std::size_t alone = vector_loads(program, rows, indices.back()).size();
  if (alone < fewest_loads_of_a_row || alone > most_loads_of_a_row) return {};
  const Id row = indices[indices.size() - 2];
  const auto after = [&](Id, Instruction instruction) {
    if (const auto load = instruction.match<Load>())
      instruction = instruction.with(&Load::position, by_rows(builder, load->position, indices));
    return builder.add(std::move(instruction));
  };
  while (rows.size() < rows_together) {
    Rewriter moved(program, replacing(program, {row}, {builder.plus(row, builder.integer(std::ssize(rows)))}), after);
    InteriorForms& below = rows.emplace_back();
    for (const auto& [general, form] : forms) below[general] = moved(form);
    for (const Id position : positions) below[position] = by_rows(builder, below[position], indices);
  }
  if (4 * vector_loads(program, rows, indices.back()).size() > 3 * rows_together * alone) return {};
  return {rows.begin() + 1, rows.end()};
}

} // namespace espalier::detail::ir
