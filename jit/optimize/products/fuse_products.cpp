// Avoids storing a product that only folds read, where `run_products_in_chunks` cannot cut it up: on ranks, and if the
// folds do not read it by rows. Each element of the product becomes a kernel loop, which those folds can inline.
//
//   c = fold over k of a[i, k] * b[k, j];  max(c)   becomes   fold over (i, j) of (loop over k of a[i, k] * b[k, j])
#include "ir/contraction.hpp"
#include "ir/reuse.hpp"
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"
#include "optimize/per_element/lane_loops.hpp"

#include <set>

namespace espalier::detail::ir {

namespace {

/// The products whose elements are only read by folds, once each, either directly or through maps.
std::set<Id> folded_products(const Program& program) {
  if (std::ranges::none_of(all_work(program), [&](Id id) { return is_product(program, id); })) return {};
  struct Use {
    Id id;
    /// The map or fold that `id` is a part of, if its elements end up in a fold. Otherwise it is `Program::no`.
    Id reader;
    auto operator<=>(const Use&) const = default;
  };
  std::set<Use> seen;
  std::set<Id> folded;
  std::set<Id> stored;
  std::vector<Use> waiting;
  for (const Id root : program.roots()) waiting.push_back({root, Program::no});
  while (!waiting.empty()) {
    auto [id, reader] = waiting.back();
    waiting.pop_back();
    if (!program.needs_work(id) || !seen.insert({id, reader}).second) continue;
    const Instruction& instruction = program[id];
    if (is_product(program, id)) {
      (std::exchange(reader, Program::no) == Program::no ? stored : folded).insert(id);
    } else if (instruction.code == Code::fold) {
      reader = id;
    } else if (reader != Program::no && instruction.code == Code::read) {
      if (!reads_each_once(program, id, program[reader].as<Operation>().indices)) reader = Program::no;
    } else if (reader != Program::no && !is_scalar_code(instruction.code) && !instruction.is<Result>()) {
      reader = instruction.code == Code::generate && !is_stored(instruction) ? id : Program::no;
    }
    for (const Id operand : instruction.operands) waiting.push_back({operand, reader});
  }
  std::erase_if(folded, [&](Id id) { return stored.contains(id) || program[id].as<Operation>().as<Fold>().is_chunk; });
  return folded;
}

bool ends_with(const Ids& indices, Id last) { return !indices.empty() && indices.back() == last; }

/// Neighboring lanes will hold neighboring columns of the product, so its factors are stored with that axis last.
Operation with_columns_last(Builder builder, const Operation& product) {
  const Program& program = builder.program();
  const Ids axes = join(product.inner_indices(), Ids{product.outer_indices().back()});
  const auto before = [&](Id id) {
    if (!program.uses_any(id, product.indices) || program[id].code == Code::index) return Verdict::replace(id);
    if (!program[id].is<Read>() || !program.uses_all(id, axes) || !program.varies_only_with(id, axes) ||
        ends_with(program[id].as<Read>().indices, axes.back()))
      return Verdict{};
    const Ids own = builder.indices(program.extents(axes));
    return Verdict::replace(builder.read(
        builder.generate(own, substitution(builder, axes, own)(id), product.guard, {.storage = Storage::transposed}),
        axes));
  };
  return Rewriter(program, before, simplifying(builder)).body_of(product);
}

} // namespace

void fuse_products(Program& program) {
  Builder builder(program);
  const std::set<Id> products = folded_products(program);
  if (products.empty()) return;
  std::unordered_map<Id, Ids> loops;
  const auto after = [&](Id old, Instruction instruction) {
    const std::optional<Id> source = program.source_of(old);
    if (!source || !products.contains(*source)) return builder.add(std::move(instruction));
    const auto result = instruction.as<Result>();
    const auto product = program[result.source].as<Operation>();
    const auto [place, added] = loops.try_emplace(result.source);
    if (added) place->second = fold_in_lanes(builder, with_columns_last(builder, product), result);
    const auto view = program[place->second[result.number]].as<Operation>();
    return builder.generate(view.indices, view.elements[0], product.guard);
  };
  rewrite_work(program, after);
}

} // namespace espalier::detail::ir
