// Bounds the sizes of a program's values, and so its work, by running it on extents in place of arrays.
#include "random/program.hpp"

#include <algorithm>
#include <array>

namespace random_programs {
namespace {

using Sized = std::map<Id, Extents>;

double count_of(const Extents& extents, std::size_t axes) {
  double count = 1;
  for (std::size_t axis = 0; axis < axes; ++axis) count *= std::max(extents[axis], 1.0);
  return count;
}

/// Increases the bounds on the last axes to at least those of `other`.
void widen(Extents& bounds, const Extents& other) {
  for (std::size_t k = 1; k <= std::min(bounds.size(), other.size()); ++k)
    bounds[bounds.size() - k] = std::max(bounds[bounds.size() - k], other[other.size() - k]);
}

std::size_t rank_of(const Type* type) { return static_cast<std::size_t>(type->rank); }

/// The axes of `over` along which a function is called.
std::size_t outer_axes(const Hole& function, const Extents& over) {
  return over.size() - rank_of(*std::ranges::max_element(function.parameters, {}, rank_of));
}

class Estimator {
public:
  explicit Estimator(const Program& program) : program_(program) {}

  /// `repeats` is how often the function around the node runs.
  Extents size_of(Id id, Sized& known, double repeats) {
    if (const auto found = known.find(id); found != known.end()) return found->second;
    const Node& node = program_[id];
    if (node.kind == Node::Kind::number) return {static_cast<double>(node.number)};
    const auto& [type, holes, weight, text, make, traits] = *node.production;
    std::array<Extents, 4> operands;
    for (std::size_t k = 0; k < holes.size(); ++k) {
      if (!holes[k].is_function()) operands.at(k) = size_of(node.operands[k], known, repeats);
    }
    Extents over = traits.over != nullptr ? std::apply(traits.over, operands) : operands[0];
    const bool is_loop = std::ranges::count(holes, Role::step, &Hole::role) > 0;
    for (int steps = is_loop ? 3 : 1; steps > 0; --steps) {
      for (std::size_t k = 0; k < holes.size(); ++k) {
        if (!holes[k].is_function()) continue;
        const double calls = holes[k].role == Role::each ? count_of(over, outer_axes(holes[k], over)) : 1;
        operands.at(k) = call(program_[node.operands[k]], over, known, repeats * calls);
        if (is_loop) widen(over, operands.at(k));
      }
    }
    const Extents result = is_loop                  ? over
                           : traits.size != nullptr ? std::apply(traits.size, operands)
                                                    : usual_size(*node.production, over, operands);
    work += repeats * (count_of(result, result.size()) + (traits.is_instant ? 1 : count_of(over, over.size())));
    return known[id] = result;
  }

  double work = 0;

private:
  Extents call(const Node& function, const Extents& over, Sized known, double repeats) {
    for (std::size_t k = 0; k + 1 < function.operands.size(); ++k) {
      const Id parameter = function.operands[k];
      known[parameter].assign(over.end() - program_[parameter].type->rank, over.end());
    }
    return size_of(function.operands.back(), known, repeats);
  }

  static Extents usual_size(const Production& production, const Extents& over, const std::array<Extents, 4>& operands) {
    Extents largest(rank_of(production.type));
    const bool chooses = std::ranges::count(production.holes, Role::side, &Hole::role) > 0;
    for (std::size_t k = 0; k < production.holes.size(); ++k) {
      const Hole& hole = production.holes[k];
      if (hole.role == Role::each && outer_axes(hole, over) + operands.at(k).size() == largest.size()) {
        Extents mapped(over.begin(), over.begin() + static_cast<std::ptrdiff_t>(outer_axes(hole, over)));
        mapped.insert(mapped.end(), operands.at(k).begin(), operands.at(k).end());
        return mapped;
      }
      if (chooses ? hole.is_deeper() : hole.role != Role::number) widen(largest, operands.at(k));
    }
    return largest;
  }

  const Program& program_;
};

} // namespace

Estimate estimate(const Program& program, const std::vector<Extents>& inputs) {
  Sized known;
  for (Id id = 0; id < inputs.size(); ++id) known[id] = inputs[id];
  Estimator estimator(program);
  const Extents result = estimator.size_of(program.result, known, 1);
  return {.result = result, .work = estimator.work};
}

} // namespace random_programs
