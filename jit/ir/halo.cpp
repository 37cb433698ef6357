#include "ir/halo.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int deepest_index = 24;
constexpr std::int64_t farthest_neighbor = INT32_MAX;

/// How far an index is from the current point. It has two parts: `inside` leads to some point within the grid, and an
/// offset between `lowest` and `highest` leads on from there, possibly out of the grid.
struct Distance {
  Margin inside;
  std::int64_t lowest = 0, highest = 0;
  bool is_cyclic = false;

  /// Widens the offset to include 0. Clamping an index into the grid can shorten its offset, but never lengthens it.
  [[nodiscard]] Distance including_start() const {
    return {inside, std::min<std::int64_t>(lowest, 0), std::max<std::int64_t>(highest, 0), is_cyclic};
  }
  [[nodiscard]] Margin whole() const {
    const Distance all = including_start();
    return {.before = inside.before - all.lowest, .after = inside.after + all.highest};
  }
};

class DistanceFinder {
public:
  DistanceFinder(const Program& program, Id index)
      : program_(program), index_(index), extent_(program.extent_of(index)) {}

  std::optional<Distance> find(Id value) {
    if (value == index_) return Distance{};
    const Instruction& instruction = program_[value];
    const std::optional<Select> choice = instruction.select();
    const std::optional<Binary> step = instruction.binary();
    if ((!choice && !step) || instruction.type != Type::i64 || ++steps_ > deepest_index) return std::nullopt;
    if (choice) return either(find(choice->if_true), find(choice->if_false));
    const bool is_first = program_.uses(step->left, index_);
    if (!is_first && !is_one_of(step->op, Op::add, Op::min, Op::max)) return std::nullopt;
    const std::optional<Distance> distance = find(is_first ? step->left : step->right);
    return distance ? continued(*distance, step->op, is_first ? step->right : step->left) : std::nullopt;
  }

private:
  static std::optional<Distance> either(const std::optional<Distance>& a, const std::optional<Distance>& b) {
    if (!a || !b || a->is_cyclic || b->is_cyclic) return std::nullopt;
    return Distance{
        .inside = {}, .lowest = std::min(a->lowest, b->lowest), .highest = std::max(a->highest, b->highest)};
  }

  [[nodiscard]] std::optional<Distance> continued(Distance distance, Op op, Id other) const {
    if (op == Op::wrap && other == extent_) return Distance{.inside = distance.whole(), .is_cyclic = true};
    if (op == Op::mirror && other == extent_) {
      distance.highest = std::max(-distance.lowest, distance.highest);
      distance.lowest = -distance.highest;
      return distance;
    }
    const std::optional<Bits> constant = program_.constant_value(other);
    if ((op == Op::max && constant == Bits{0}) || (op == Op::min && is_last_index(program_, other, extent_)))
      return distance.including_start();
    const auto offset = from_bits<std::int64_t>(constant.value_or(0));
    if (!constant || (op != Op::add && op != Op::subtract) || offset > farthest_neighbor || offset < -farthest_neighbor)
      return std::nullopt;
    distance.lowest += op == Op::add ? offset : -offset;
    distance.highest += op == Op::add ? offset : -offset;
    return distance;
  }

  const Program& program_;
  Id index_, extent_;
  int steps_ = 0;
};

} // namespace

void Halo::include(const Halo& other) {
  margins.resize(std::max(margins.size(), other.margins.size()));
  for (std::size_t axis = 0; const Margin& more : other.margins) {
    Margin& own = margins[axis++];
    own = {.before = std::max(own.before, more.before), .after = std::max(own.after, more.after)};
  }
  cyclic_axes |= other.cyclic_axes;
}

Halo Halo::beyond(const Halo& further) const {
  Halo sum{.margins = margins, .cyclic_axes = cyclic_axes | further.cyclic_axes};
  for (std::size_t axis = 0; axis < margins.size(); ++axis) {
    sum.margins[axis].before += further.margins[axis].before;
    sum.margins[axis].after += further.margins[axis].after;
  }
  return sum;
}

std::int64_t Halo::widest() const {
  std::int64_t most = 0;
  for (const Margin& margin : margins) most = std::max(most, margin.width());
  return most;
}

std::optional<Halo> halo_of(const Program& program, Id read, const Ids& indices) {
  const Ids at = program[read].as<Read>().indices;
  if (at.size() != indices.size()) return std::nullopt;
  Halo halo;
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    const std::optional<Distance> distance = DistanceFinder(program, indices[axis]).find(at[axis]);
    if (!distance) return std::nullopt;
    halo.margins.push_back(distance->whole());
    halo.cyclic_axes |= to_bits(distance->is_cyclic) << axis;
  }
  return halo;
}

Halo halo_of_all(const Program& program, const Ids& roots, const Ids& indices) {
  Halo all{.margins = Margins(indices.size())};
  visit(program, roots, [&](Id id) {
    if (!program.uses_any(id, indices) || program[id].code == Code::index) return false;
    if (program[id].code == Code::read) all.include(halo_of(program, id, indices).value_or(Halo{}));
    return true;
  });
  return all;
}

} // namespace espalier::detail::ir
