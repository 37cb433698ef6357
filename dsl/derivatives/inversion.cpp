// Each index of a target gives an equation `index(axes) == wanted`. It is solved by undoing its operations from the
// outside in. Where several points have one index, the solution gets a new axis over that *window* of points. A
// solution may lie outside its axis, so it is masked, and the reads that use it become lenient.
#include "derivatives/inversion.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

/// The most points at an edge that get a term each.
constexpr std::int64_t widest_border = 4;
/// A larger factor may be meant to overflow.
constexpr std::int64_t largest_factor = std::int64_t{1} << 24;

bool is_apply(const Value& value, Op op) { return value.node().kind == Kind::apply && value.node().op == op; }

/// An index without the checks and the conversions around it, which do not change its value.
Value bare(Value index) {
  const auto is_index_type = [](const Value& value) { return is_one_of(value.type(), Type::i32, Type::i64); };
  while (true) {
    const Node& node = index.node();
    if (node.kind == Kind::check) {
      index = node.operands[1];
    } else if (is_apply(index, Op::cast) && is_index_type(index) && is_index_type(node.operands[0])) {
      index = node.operands[0];
    } else {
      return index;
    }
  }
}

Scalar wide(const Value& integer) { return Scalar(integer).as(Type::i64); }

/// A term that is partly solved.
struct Piece {
  Term term;
  Fields unknowns; ///< The indices that are still to be solved for.
};
using Pieces = std::vector<Piece>;
using Solution = std::optional<Pieces>;

/// A sum of expressions that use unknowns, and of an offset that uses none.
struct Sum {
  struct Summand {
    Value value;
    bool is_negative;
  };
  std::vector<Summand> summands;
  std::optional<Scalar> offset;
};

class Solver {
public:
  Solver(Context& context, OpenAxis point) : context_(context), facts_(context.facts), point_(std::move(point)) {}

  Solution solve(Piece piece, const Value& given, const Scalar& wanted) {
    const Value index = bare(given);
    if (!context_.uses(index, piece.unknowns)) return masked(std::move(piece), wide(index).equals(wanted));
    if (const std::optional<OpenAxis> axis = axis_of(piece, index))
      return may_be_skewed(piece, axis->extent) ? Solution() : bound(std::move(piece), index, wanted);
    if (index.node().kind != Kind::apply || !is_one_of(index.type(), Type::i32, Type::i64)) return std::nullopt;
    switch (index.node().op) {
    case Op::add:
    case Op::subtract:
    case Op::negate: return solve_sum(piece, sum_of(piece, index), wanted);
    case Op::multiply: return solve_product(std::move(piece), index, wanted);
    case Op::bit_xor: return solve_toggle(std::move(piece), index.node().operands, wanted);
    case Op::divide: return solve_quotient(std::move(piece), index.node().operands, wanted);
    case Op::min:
    case Op::max: return solve_clamp(piece, index.node(), wanted);
    case Op::modulo:
    case Op::wrap: return solve_wrap(std::move(piece), index, wanted);
    case Op::mirror: return solve_mirror(piece, index, wanted);
    default: return std::nullopt;
    }
  }

private:
  static Pieces masked(Piece piece, const Scalar& test) {
    piece.term.mask.push_back({.test = test});
    return {std::move(piece)};
  }

  /// The unknown axis that `index` is.
  static std::optional<OpenAxis> axis_of(const Piece& piece, const Value& index) {
    const auto is_index = [&](const Value& each) { return is_same(each, index); };
    if (std::ranges::none_of(piece.unknowns, is_index)) return std::nullopt;
    return *std::ranges::find_if(piece.term.axes, is_index, &OpenAxis::index);
  }

  /// Whether an extent varies with the unknowns in another way than that of a triangle or a band. Visiting all rows for
  /// each element might then take far more work than the function did.
  bool may_be_skewed(const Piece& piece, const Value& extent) {
    const auto is_plain = [](const Value& part) {
      const Node& node = part.node();
      return node.kind == Kind::variable ||
             (node.kind == Kind::apply && is_one_of(node.op, Op::add, Op::subtract, Op::min, Op::max, Op::cast));
    };
    return !std::ranges::all_of(
        post_order({extent}, [&](const Value& part) { return context_.uses(part, piece.unknowns); }), is_plain);
  }

  static Scalar new_window(Piece& piece, const Value& extent) {
    piece.term.axes = axes_over({extent}) + piece.term.axes;
    return piece.term.axes[0].index;
  }

  /// Gives an axis a value. With `within`, that value is known to be below that extent.
  Pieces bound(Piece piece, const Value& index, const Scalar& value, std::optional<Value> within = {}) {
    const Value extent = axis_of(piece, index)->extent;
    if (is_same(value, point_.index)) within = point_.extent;
    const Match match = within ? facts_.match(extent, *within) : Match::unknown;
    Copier copy = match == Match::exact ? context_.substitution({index}, {value})
                                        : with_lenient_reads(context_, {index}, {value});
    std::erase_if(piece.term.axes, [&](const OpenAxis& axis) { return is_same(axis.index, index); });
    Piece solved{.term = copied(piece.term, copy), .unknowns = {}};
    if (match == Match::unknown) solved.term.mask = Guard{{.test = value.apply(Op::inside, extent)}} + solved.term.mask;
    for (const Value& unknown : piece.unknowns) {
      if (!is_same(unknown, index)) solved.unknowns.add(unknown);
    }
    return {std::move(solved)};
  }

  Sum sum_of(const Piece& piece, const Value& index) {
    Sum sum;
    for (std::vector<Sum::Summand> waiting{{index, false}}; !waiting.empty();) {
      const Value next = bare(waiting.back().value);
      const bool is_negative = waiting.back().is_negative;
      waiting.pop_back();
      const Fields& operands = next.node().operands;
      if (!context_.uses(next, piece.unknowns)) {
        const Scalar more = is_negative ? -wide(next) : wide(next);
        sum.offset = sum.offset ? *sum.offset + more : more;
      } else if (is_apply(next, Op::add) || is_apply(next, Op::subtract)) {
        waiting.push_back({operands[1], is_negative != is_apply(next, Op::subtract)});
        waiting.push_back({operands[0], is_negative});
      } else if (is_apply(next, Op::negate)) {
        waiting.push_back({operands[0], !is_negative});
      } else {
        sum.summands.push_back({next, is_negative});
      }
    }
    return sum;
  }

  /// A product as its unknown factor and the other.
  std::optional<std::pair<Value, Scalar>> factors_of(const Piece& piece, const Value& product) {
    if (!is_apply(product, Op::multiply)) return std::nullopt;
    const Fields& factors = product.node().operands;
    const std::size_t unknown = context_.uses(factors[0], piece.unknowns) ? 0 : 1;
    if (context_.uses(factors[1 - unknown], piece.unknowns)) return std::nullopt;
    return std::pair(factors[unknown], wide(factors[1 - unknown]));
  }

  bool is_positive(const Value& factor) {
    const std::int64_t number = facts_.number(factor).value_or(0);
    return number > 0 && number <= largest_factor;
  }

  Solution solve_sum(const Piece& piece, const Sum& sum, const Scalar& given) {
    const Scalar wanted = sum.offset ? given - *sum.offset : given;
    const auto& [first, is_first_negative] = sum.summands[0];
    const Scalar directed = is_first_negative ? -wanted : wanted;
    if (sum.summands.size() == 1) return solve(piece, first, directed);
    if (sum.summands.size() > 2) return std::nullopt;
    const Value& second = sum.summands[1].value;
    const bool is_difference = is_first_negative != sum.summands[1].is_negative;
    if (axis_of(piece, first) && axis_of(piece, second) && !is_same(first, second))
      return solve_convolution(piece, *axis_of(piece, first), *axis_of(piece, second), is_difference, directed);
    if (is_difference) return std::nullopt;
    return axis_of(piece, second) ? solve_blocks(piece, first, second, directed)
                                  : solve_blocks(piece, second, first, directed);
  }

  // u + v == p, or u - v == p. The window is as long as the shorter axis.
  Solution solve_convolution(Piece piece, const OpenAxis& u, const OpenAxis& v, bool is_difference, const Scalar& p) {
    if (context_.dependencies.any_uses({u.extent, v.extent}, piece.unknowns)) return std::nullopt;
    const Scalar runs_over_u = Scalar(u.extent) < v.extent;
    const bool runs_over_v = facts_.number(runs_over_u) == 0;
    Scalar v_value = new_window(piece, runs_over_v ? Scalar(v.extent) : Scalar(u.extent).min(v.extent));
    if (!runs_over_v) v_value = v_value + select(runs_over_u, is_difference ? -p : p - u.extent + 1, p.like(0));
    piece = bound(std::move(piece), v.index, v_value, runs_over_v ? std::optional(v.extent) : std::nullopt)[0];
    return bound(std::move(piece), u.index, is_difference ? p + v_value : p - v_value);
  }

  // x * c + v == p, so v is p mod c, plus a multiple of c if its extent exceeds c.
  Solution solve_blocks(Piece piece, const Value& product, const Value& within, const Scalar& p) {
    const auto factors = factors_of(piece, product);
    const std::optional<OpenAxis> v = axis_of(piece, within);
    if (!factors || !v || context_.uses(product, {within}) || context_.uses(v->extent, piece.unknowns))
      return std::nullopt;
    const auto& [x, factor] = *factors;
    const bool fills_block = facts_.match(factor, v->extent) == Match::exact;
    if (!fills_block && !is_positive(factor)) return std::nullopt;
    const Scalar c = factor.max(1);
    Scalar v_value = p.apply(Op::wrap, c);
    Scalar x_value = (p - v_value) / c;
    if (!fills_block && facts_.number(c < v->extent) != 0) {
      const Scalar w = new_window(piece, (c - 1 + v->extent) / c);
      v_value = v_value + (w * c);
      x_value = x_value - w;
    }
    return solve(bound(std::move(piece), within, v_value, fills_block ? std::optional<Value>(c) : std::nullopt)[0], x,
                 x_value);
  }

  Solution solve_product(Piece piece, const Value& product, const Scalar& p) {
    const auto factors = factors_of(piece, product);
    if (!factors || !is_positive(factors->second)) return std::nullopt;
    const auto& [x, c] = *factors;
    return solve(masked(std::move(piece), p.apply(Op::modulo, c).equals(0))[0], x, p / c);
  }

  // x ^ c == p, so x == p ^ c.
  Solution solve_toggle(Piece piece, const Fields& operands, const Scalar& p) {
    const std::size_t unknown = context_.uses(operands[0], piece.unknowns) ? 0 : 1;
    if (context_.uses(operands[1 - unknown], piece.unknowns)) return std::nullopt;
    return solve(std::move(piece), operands[unknown], p.apply(Op::bit_xor, wide(operands[1 - unknown])));
  }

  // u / c == p for the c points from p * c on.
  Solution solve_quotient(Piece piece, const Fields& operands, const Scalar& p) {
    const Value u = bare(operands[0]);
    if (!axis_of(piece, u) || !is_positive(operands[1])) return std::nullopt;
    const Scalar w = new_window(piece, wide(operands[1]));
    return bound(std::move(piece), u, (p * wide(operands[1])) + w);
  }

  /// An index of the form `u + shift`, where the extent of `u` is known.
  struct Shifted {
    OpenAxis axis;
    Scalar shift;
  };

  std::optional<Shifted> shifted(const Piece& piece, const Fields& operands) {
    const Sum sum = sum_of(piece, operands[0]);
    if (sum.summands.size() != 1 || sum.summands[0].is_negative) return std::nullopt;
    const std::optional<OpenAxis> axis = axis_of(piece, sum.summands[0].value);
    if (!axis || context_.dependencies.any_uses({axis->extent, operands[1]}, piece.unknowns)) return std::nullopt;
    return Shifted{.axis = *axis, .shift = sum.offset.value_or(index_constant(0))};
  }

  /// `limit - extent`, for a limit such as `extent - 1`.
  std::optional<std::int64_t> excess(const Value& limit, const Value& extent) {
    if (const std::optional<std::int64_t> known = facts_.number(wide(limit) - extent)) return known;
    const Value plain = bare(limit);
    const Fields& operands = plain.node().operands;
    if (!is_apply(plain, Op::subtract) || facts_.match(bare(operands[0]), extent) == Match::unknown)
      return std::nullopt;
    return facts_.number(-wide(operands[1]));
  }

  // The few points that a clamp moves all land on its limit. They are at constant distances from it, so the adjoint of
  // a stencil is again one.
  Solution solve_clamp(const Piece& piece, const Node& clamp, const Scalar& p) {
    const std::optional<Shifted> inner = shifted(piece, clamp.operands);
    if (!inner) return std::nullopt;
    const auto& [u, shift] = *inner;
    const bool is_low = clamp.op == Op::max;
    const Scalar limit = wide(clamp.operands[1]);
    const std::optional<std::int64_t> k = facts_.number(shift);
    const std::optional<std::int64_t> edge = is_low ? facts_.number(limit) : excess(limit, u.extent);
    if (!k || !edge || std::abs(*k) > widest_border || std::abs(*edge) > widest_border) return std::nullopt;
    const bool is_edge_of_array =
        is_same(p, point_.index) && (is_low ? *edge == 0 : excess(limit, point_.extent) == -1);
    const Scalar is_free = is_low ? limit.apply(Op::less_equal, p) : p.apply(Op::less_equal, limit);
    Pieces pieces = bound(is_edge_of_array ? piece : masked(piece, is_free)[0], u.index, p - *k);
    for (std::int64_t w = 0; w < (is_low ? *edge - *k : *k - *edge - 1); ++w)
      pieces.push_back(bound(masked(piece, p.equals(limit))[0], u.index, p + (is_low ? w - *edge : -*edge - 1 - w))[0]);
    return pieces;
  }

  // (u + shift) mod n == p. On an axis of n points this is a rotation.
  Solution solve_wrap(Piece piece, const Value& index, const Scalar& p) {
    const std::optional<Shifted> inner = shifted(piece, index.node().operands);
    const Scalar n = wide(bare(index.node().operands[1]));
    if (!inner || !facts_.is_nonnegative(n)) return std::nullopt;
    const auto& [u, shift] = *inner;
    const bool is_total =
        index.node().op == Op::wrap && is_same(p, point_.index) && facts_.match(n, point_.extent) != Match::unknown;
    if (!is_total) piece = masked(std::move(piece), wide(index).equals(p))[0];
    const Scalar first = (p - shift).apply(Op::wrap, n);
    if (facts_.match(u.extent, n) != Match::unknown) return bound(std::move(piece), u.index, first, n);
    const Scalar turns = (n - 1 + u.extent).max(0) / n.max(1);
    const bool fills_array = facts_.match(n, point_.extent) != Match::unknown;
    const Scalar w = new_window(piece, fills_array ? turns : select(p.apply(Op::inside, n), turns, p.like(0)));
    return bound(std::move(piece), u.index, first + (w * n));
  }

  // Only the points within `shift` of one end are reflected.
  Solution solve_mirror(const Piece& piece, const Value& index, const Scalar& p) {
    const std::optional<Shifted> inner = shifted(piece, index.node().operands);
    const std::optional<std::int64_t> k = inner ? facts_.number(inner->shift) : std::nullopt;
    if (!k || std::abs(*k) > widest_border) return std::nullopt;
    const auto& [u, extent] = inner->axis;
    if (facts_.match(extent, index.node().operands[1]) == Match::unknown) return std::nullopt;
    Pieces pieces = bound(masked(piece, p.apply(Op::inside, extent))[0], u, p - *k);
    for (std::int64_t w = 0; w < std::abs(*k); ++w)
      pieces.push_back(
          bound(masked(piece, wide(index).equals(p))[0], u, *k < 0 ? index_constant(w) : Scalar(extent) - (w + 1))[0]);
    return pieces;
  }

  Context& context_;
  Facts& facts_;
  OpenAxis point_;
};

/// Solves the equations of the axes in `open`, each as soon as that is possible.
Solution solved(Context& context, const Piece& piece, const OpenAxes& at, const std::vector<std::size_t>& open) {
  if (open.empty()) return Pieces{piece};
  for (const std::size_t axis : open) {
    const Solution first = Solver(context, at[axis]).solve(piece, piece.term.target[axis], at[axis].index);
    if (!first) continue;
    std::vector<std::size_t> others = open;
    std::erase(others, axis);
    Pieces all;
    for (const Piece& each : *first) {
      const Solution rest = solved(context, each, at, others);
      if (!rest) return std::nullopt;
      all.insert(all.end(), rest->begin(), rest->end());
    }
    return all;
  }
  return std::nullopt;
}

} // namespace

std::optional<Terms> inverted(Context& context, const Term& term, const OpenAxes& at) {
  std::vector<std::size_t> open;
  while (open.size() < at.size()) open.push_back(open.size());
  const Solution pieces = solved(context, {.term = term, .unknowns = indices_of(term.axes)}, at, open);
  if (!pieces) return std::nullopt;
  Terms terms;
  for (const Piece& piece : *pieces) {
    Term& rest = terms.emplace_back(piece.term);
    rest.target = rest.target.from(at.size());
    rest.whole.reset();
    const auto uses_axes = [&](const Condition& each) { return context.uses(each.test, indices_of(rest.axes)); };
    const auto inner = std::ranges::find_if(rest.mask, uses_axes);
    rest.guard.insert(rest.guard.end(), rest.mask.begin(), inner);
    rest.mask.erase(rest.mask.begin(), inner);
  }
  return terms;
}

std::optional<Pin> pin_in(Context& context, const Guard& mask, const OpenAxes& axes, const Fields& target) {
  const Fields indices = indices_of(axes);
  for (const auto& [test, holds] : is_box(context, axes) ? mask : Guard{}) {
    for (std::size_t k = 0; k < 2 && is_apply(test, holds ? Op::equal : Op::not_equal); ++k) {
      Pin pin{.index = test.node().operands[k], .value = test.node().operands[1 - k]};
      const auto is_index = [&](const Value& index) { return is_same(index, pin.index); };
      if (std::ranges::any_of(indices, is_index) && !context.uses(pin.value, indices) &&
          !context.dependencies.any_uses(target, {pin.index}))
        return pin;
    }
  }
  return std::nullopt;
}

Term pinned(Context& context, const Term& term, const Pin& pin) {
  Solver solver(context, axes_over({index_constant(0)})[0]);
  return solver.solve({.term = term, .unknowns = {pin.index}}, pin.index, pin.value).value()[0].term;
}

Terms without_choices(Context& context, const Term& term) {
  constexpr std::size_t most_terms = 32;
  Terms done;
  for (Terms waiting{term}; !waiting.empty();) {
    const Term next = waiting.back();
    waiting.pop_back();
    const auto is_choice = [&](const Value& given) {
      const Value index = bare(given);
      return (index.node().kind == Kind::cond || is_apply(index, Op::select) || is_apply(index, Op::min) ||
              is_apply(index, Op::max)) &&
             context.uses(index, indices_of(next.axes));
    };
    const auto* const found = std::ranges::find_if(next.target, is_choice);
    if (found == next.target.end() || done.size() + waiting.size() >= most_terms) {
      done.push_back(next);
      continue;
    }
    const Value choice = bare(*found);
    Fields parts = choice.node().operands;
    if (parts.size() == 2)
      parts = Fields{is_apply(choice, Op::min) ? Scalar(parts[0]) < parts[1] : Scalar(parts[0]) > parts[1]} + parts;
    for (const bool holds : {false, true}) {
      Term& side = waiting.emplace_back(next);
      side.mask.push_back({.test = parts[0], .holds = holds});
      side.target[static_cast<std::size_t>(found - next.target.begin())] = wide(parts[holds ? 1 : 2]);
    }
  }
  return done;
}

} // namespace espalier::detail::derivatives
