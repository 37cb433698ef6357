// Finds the interior of a grid: the box in which every test of an index against an edge has a known outcome. The tests
// are boundary rules, bounds checks and the user's own comparisons. Each one narrows the box, and is replaced inside it
// by its outcome, so the kernel's main loop has none.
//
//   a[max(i - 1, 0)] + a[min(i + 1, n - 1)]   becomes   a[i - 1] + a[i + 1] for 1 <= i < n - 1
#include "ir/access_map.hpp"
#include "ir/bounds.hpp"
#include "ir/rewrite.hpp"
#include "optimize/grids/row_forms.hpp"
#include "optimize/plan/kernels.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::ir {
namespace {

constexpr std::int64_t largest_scale = 1024;
constexpr std::int64_t largest_shift = INT32_MAX;
// A comparison with a position farther than this from both ends is about a place inside the grid, such as a source, so
// it stays.
constexpr std::int64_t widest_edge = 16;

bool moves_index_inside(Op op) { return is_one_of(op, Op::min, Op::max, Op::wrap, Op::mirror); }
bool may_test_edge(Op op) { return is_comparison(op) || op == Op::inside || moves_index_inside(op); }

/// Which tests are replaced.
enum class Tests : std::uint8_t {
  all,
  outer, ///< All but those on the last axis.
  /// All but those that only choose which row is read. They cost little, and the rows on the grid's surface then need
  /// not take the slow path of the edges.
  within_rows,
};

class InteriorFinder {
public:
  InteriorFinder(Builder builder, const Ids& indices, Tests tests)
      : builder_(builder), program_(builder.program()), indices_(indices), tests_(tests),
        interior_{.begin = Ids(indices.size(), builder.integer(0)), .end = program_.extents(indices), .forms = {}} {}

  Interior run(const Ids& roots, const Ids& positions) {
    const auto before = [this](Id id) {
      const bool moves = program_.uses_any(id, indices_) && program_[id].code != Code::index;
      return moves ? Verdict{} : Verdict::replace(id);
    };
    Rewriter rewriter(program_, before, [this](Id, Instruction instruction) { return after(std::move(instruction)); });
    for (const Id root : roots) interior_.forms[root] = rewriter(root);
    for (const Id position : positions) interior_.forms[position] = by_rows(builder_, rewriter(position), indices_);
    return interior_;
  }

  [[nodiscard]] bool has_edges() const { return has_edges_; }

private:
  /// A value of the form `scale * index + shift`.
  struct Line {
    Id value = 0;
    std::size_t axis = 0;
    std::int64_t scale = 1;
    std::optional<std::int64_t> shift; ///< It is set only if the shift is a constant.
  };

  [[nodiscard]] std::optional<Line> line_of(Id value) const {
    const AffineIndex index = affine_index(program_, value, indices_);
    const std::optional<std::size_t> axis = index.is_affine() ? index.only_axis() : std::nullopt;
    const std::int64_t scale = axis ? index.constant_stride(*axis).value_or(0) : 0;
    if (scale < 1 || scale > largest_scale) return std::nullopt;
    std::optional<std::int64_t> shift = constant_of(index.offset);
    if (shift && (*shift > largest_shift || *shift < -largest_shift)) shift.reset();
    return Line{.value = value, .axis = *axis, .scale = scale, .shift = shift};
  }

  /// The first index at which the line reaches `bound`. An overflow makes it negative, which leaves no interior.
  Id reaching(const Line& line, Id bound) {
    const Id shift = builder_.integer(*line.shift);
    const Id distance = builder_.minus(builder_.apply(Op::max, {bound, shift}), shift);
    return builder_.apply(Op::divide,
                          {builder_.plus(distance, builder_.integer(line.scale - 1)), builder_.integer(line.scale)});
  }

  void begin_at(std::size_t axis, Id index) {
    interior_.begin[axis] = builder_.apply(Op::max, {interior_.begin[axis], index});
  }
  void end_at(std::size_t axis, Id index) {
    if (ends_.emplace(axis, index).second) interior_.end[axis] = builder_.lesser(interior_.end[axis], index);
  }

  [[nodiscard]] bool is_low_edge(const Line& line, Id bound) const {
    const std::optional<Bits> constant = program_.constant_value(bound);
    const std::optional<Bits> extent = program_.constant_value(program_.extent_of(indices_[line.axis]));
    const std::int64_t widest = extent ? std::min(from_bits<std::int64_t>(*extent) / 2, widest_edge) : widest_edge;
    return constant && from_bits<std::int64_t>(*constant) <= widest;
  }

  [[nodiscard]] bool is_high_edge(const Line& line, Id bound) {
    const Id extent = builder_.times(program_.extent_of(indices_[line.axis]), builder_.integer(line.scale));
    return usual_shortfall(program_, bound, extent).value_or(INT64_MAX) <= widest_edge;
  }

  /// Narrows the box to the inner side of `bound`, and returns whether the line is below `bound` there. For a low edge,
  /// the line stays at or above `bound + above`. For a high edge, it stays below `bound + below`.
  bool narrow_to_edge(const Line& line, Id bound, std::int64_t above, std::int64_t below) {
    const bool is_low = is_low_edge(line, bound);
    const Id edge = reaching(line, builder_.plus(bound, builder_.integer(is_low ? above : below)));
    is_low ? begin_at(line.axis, edge) : end_at(line.axis, edge);
    return !is_low;
  }

  void keep_within(const Line& line, Id extent) {
    if (line.shift) {
      begin_at(line.axis, reaching(line, builder_.integer(0)));
      end_at(line.axis, reaching(line, extent));
      return;
    }
    const Id shift = normalize(builder_, builder_.minus(line.value, indices_[line.axis]));
    begin_at(line.axis, builder_.apply(Op::negate, {shift}));
    end_at(line.axis, builder_.minus(extent, shift));
  }

  std::optional<Id> outcome_in_interior(Op op, const Line& line, Id bound, bool is_left) {
    const auto truth = [](bool holds) { return holds ? Program::yes : Program::no; };
    if (op == Op::wrap || op == Op::mirror) {
      if (!is_left || (!line.shift && line.scale != 1)) return std::nullopt;
      keep_within(line, bound);
      return line.value;
    }
    if (!line.shift || (is_comparison(op) && !is_low_edge(line, bound) && !is_high_edge(line, bound)))
      return std::nullopt;
    switch (op) {
    case Op::inside:
      if (!is_left) return std::nullopt;
      if (is_low_edge(line, bound)) return truth(narrow_to_edge(line, bound, 0, 0));
      keep_within(line, bound);
      return Program::yes;
    case Op::less:
    case Op::less_equal: {
      const int past = (op == Op::less) == is_left ? 0 : 1;
      return truth(narrow_to_edge(line, bound, past, past) == is_left);
    }
    case Op::equal:
    case Op::not_equal: narrow_to_edge(line, bound, 1, 0); return truth(op == Op::not_equal);
    case Op::min: return narrow_to_edge(line, bound, 0, 1) ? line.value : bound;
    case Op::max:
      if (!is_low_edge(line, bound)) return std::nullopt;
      narrow_to_edge(line, bound, 0, 0);
      return line.value;
    default: return std::nullopt;
    }
  }

  [[nodiscard]] bool replaces(Op op, std::size_t axis) const {
    if (axis + 1 == indices_.size()) return tests_ != Tests::outer;
    return tests_ != Tests::within_rows || !moves_index_inside(op);
  }

  Id after(Instruction instruction) {
    // A choice between the data of two arrays, as in a concatenation, is as costly as a stencil's edge.
    if (const std::optional<Select> choice = instruction.select(); choice && program_.constant_value(choice->condition))
      has_edges_ |= is_floating(instruction.type) || program_[choice->if_true].is<Load>();
    if (const auto load = instruction.match<Load>())
      return builder_.add(instruction.with(&Load::position, by_rows(builder_, load->position, indices_)));
    const std::optional<Binary> test = instruction.binary();
    if (!test || program_[test->left].type != Type::i64) return builder_.add(std::move(instruction));
    for (const bool is_left : {true, false}) {
      const auto [value, bound] = is_left ? std::pair(test->left, test->right) : std::pair(test->right, test->left);
      if (!may_test_edge(test->op) || program_.uses_any(bound, indices_) || program_.raises_itself(bound) ||
          program_.raises_itself(value))
        continue;
      const std::optional<Line> line = line_of(value);
      if (const std::optional<Id> outcome = line && replaces(test->op, line->axis)
                                                ? outcome_in_interior(test->op, *line, bound, is_left)
                                                : std::nullopt) {
        has_edges_ |= line->shift != 0 && !is_comparison(test->op);
        return *outcome;
      }
    }
    return builder_.add(std::move(instruction));
  }

  Builder builder_;
  const Program& program_;
  const Ids& indices_;
  Tests tests_;
  Interior interior_;
  std::set<std::pair<std::size_t, Id>> ends_;
  bool has_edges_ = false;
};

/// Whether a member's rows can be split anywhere without changing how floating-point results are associated.
bool can_be_cut(const Program& program, const Member& member) {
  const Operation& operation = member.operation;
  bool loops = false;
  visit(program, body_of(operation), [&](Id id) {
    loops |= is_sequential(program[id].code) || program[id].code == Code::row_of;
    return !loops && program.holds_kernel_loop(id);
  });
  return !loops && operation.code() != Code::scan && operation.code() != Code::filter &&
         !depends_on_rows(program, member);
}

} // namespace

Interior find_interior(Builder builder, const LoweredCluster& cluster, std::size_t stage) {
  if (cluster.indices.empty() || cluster.outer_axes != 0) return {};
  Ids roots;
  Ids positions;
  bool only_maps = true;
  for (const Member& member : cluster.members) {
    if (member.tile_stage != stage) continue;
    if (!can_be_cut(builder.program(), member)) return {};
    only_maps = only_maps && member.operation.code() == Code::generate;
    roots = join(std::move(roots), body_of(member.operation));
    positions = join(std::move(positions), positions_of(member.operation));
  }
  const std::size_t rank = cluster.indices.size();
  // Maps share loads between rows, and let lanes span several rows, for which the rows must be evenly spaced.
  InteriorFinder finder(builder, cluster.indices, only_maps ? Tests::all : Tests::within_rows);
  Interior interior = finder.run(roots, positions);
  if (!finder.has_edges()) return {};
  if (!only_maps || rank == 1) return interior;
  interior.rows_below = forms_below(builder, interior.forms, positions, cluster.indices);
  // A test that stays can hide another one, so these forms are valid in at least the box that was found above.
  interior.whole_rows = InteriorFinder(builder, cluster.indices, Tests::outer).run(roots, positions).forms;
  return interior;
}

} // namespace espalier::detail::ir
