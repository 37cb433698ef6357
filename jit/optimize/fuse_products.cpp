// Avoids storing a matrix product that only folds read, since it can be far larger than its factors. Each element of
// the product becomes a kernel loop, which those folds can inline.
//
//   c = fold over k of a[i, k] * b[k, j];  max(c)   becomes   fold over (i, j) of (loop over k of a[i, k] * b[k, j])
#include "ir/reuse.hpp"
#include "ir/rewrite.hpp"
#include "optimize/nesting/sequential.hpp"
#include "optimize/passes.hpp"

#include <bit>
#include <set>

namespace espalier::detail::ir {

namespace {

/// Whether `id` is a fold that keeps several axes, and none of whose reads uses them all. Its result can then be larger
/// than any of its inputs.
bool is_product(const Program& program, Id id) {
  if (program[id].code != Code::fold || program.varies(id)) return false;
  const Operation fold = program[id].as<Operation>();
  const Ids outer = fold.outer_indices();
  bool is = outer.size() > 1 && !fold.is_segmented() && !fold.finds_fault();
  visit(program, join(body_of(fold), totals_of(fold)), [&](Id part) {
    if (!is || !program.varies(part)) return false;
    const Instruction& instruction = program[part];
    is = instruction.code != Code::raise && (instruction.code != Code::read || !program.uses_all(part, outer));
    return true;
  });
  return is;
}

/// The products whose elements are only read by folds, once each, either directly or through maps.
std::set<Id> folded_products(const Program& program) {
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
  std::erase_if(folded, [&](Id id) { return stored.contains(id); });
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
        builder.generate(own, substitution(builder, axes, own)(id), product.guard, {.storage = Storage::stored}),
        axes));
  };
  return Rewriter(program, before, simplifying(builder)).body_of(product);
}

/// Inlines the maps that a fold reads, so that `is_product` can see what its elements are made of.
Id with_maps_inlined(Builder builder, Operation fold) {
  const Program& program = builder.program();
  for (Id& element : fold.elements) {
    const auto read = program[element].match<Read>();
    if (read && read->guard == Program::yes && program[read->array].is<Generate>() && !is_stored(program[read->array]))
      element = inlined(builder, program[element]);
  }
  return builder.add(fold);
}

} // namespace

void fuse_products(Program& program) {
  Builder builder(program);
  const Ids faults = program.faults;
  const Ids results = program.results;
  bool has_products = false;
  rewrite_work(program, [&](Id, Instruction instruction) {
    const Id id = builder.add(std::move(instruction));
    if (program[id].code != Code::fold || std::popcount(program[id].as<Operation>().outer_axes()) < 2) return id;
    const Id plain = with_maps_inlined(builder, program[id].as<Operation>());
    has_products |= is_product(program, plain);
    return is_product(program, plain) ? plain : id;
  });
  const std::set<Id> products = has_products ? folded_products(program) : std::set<Id>{};
  if (products.empty()) {
    std::tie(program.faults, program.results) = std::tie(faults, results);
    return;
  }
  std::unordered_map<Id, Ids> loops;
  const auto after = [&](Id old, Instruction instruction) {
    const std::optional<Id> source = program.source_of(old);
    if (!source || !products.contains(*source)) return builder.add(std::move(instruction));
    const auto result = instruction.as<Result>();
    const auto product = program[result.source].as<Operation>();
    const auto [place, added] = loops.try_emplace(result.source);
    if (added) place->second = sequential_results(builder, with_columns_last(builder, product), result);
    const auto view = program[place->second[result.number]].as<Operation>();
    return builder.generate(view.indices, view.elements[0], product.guard);
  };
  rewrite_work(program, after);
}

} // namespace espalier::detail::ir
