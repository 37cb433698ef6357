// Refuses an operator that is proved not to be associative.
//
// One triple whose two groupings differ is no proof, because an operator need only be associative on the values that it
// meets: `min(a + b, 255)` is associative on nonnegative numbers. But a smooth formula, one without branches, behaves
// alike everywhere: if its two groupings differ at one triple, they differ at almost all, whatever the data. So only
// smooth formulas are tested, on a few ranges of numbers, and any other operator is trusted.
//
// A member of a tuple is tried only if it reads no other member. Members that read each other can rely on an invariant,
// such as that one interval ends where the next begins.
#include "derived/scalar.hpp"
#include "floating_mode.hpp"
#include "interpreter/arithmetic.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

namespace espalier::detail::derived {
namespace {

/// An integer, or a floating number as a `double` with a bound on the rounding error that its own type would have.
struct Estimate {
  Bits bits = 0;
  double error = 0;

  [[nodiscard]] double real() const { return from_bits<double>(bits); }
};

/// The fields of one number: a complex one has two.
using Parts = std::array<Estimate, 2>;

Type trial_type(Type type) { return is_floating(type) ? Type::f64 : type; }

Estimate rounded(Type type, double value, double earlier_error = 0) {
  const double epsilon =
      type == Type::f32 ? double{std::numeric_limits<float>::epsilon()} : std::numeric_limits<double>::epsilon();
  return {.bits = to_bits(value), .error = earlier_error + (epsilon * std::abs(value))};
}

/// The estimate for a number in the user's formula. A whole number is exact, which matters as the exponent of a
/// negative base.
Estimate written(Type type, double value) {
  return value == std::trunc(value) ? Estimate{.bits = to_bits(value)} : rounded(type, value);
}

/// Evaluates one operation. The error of a floating result is the most that it changes when each operand changes by its
/// own error.
Estimate estimate(const Node& node, const std::array<Estimate, 3>& operands) {
  const Type type = node.outputs[0].type;
  const Type operand_type = trial_type(node.operands[0].type());
  const Op op = node.kind == Kind::cond ? Op::select : node.op;
  const auto at = [&](Bits a, Bits b, Bits c) {
    return interpret_operation(op, trial_type(type), operand_type, a, b, c);
  };
  const Estimate exact{.bits = at(operands[0].bits, operands[1].bits, operands[2].bits)};
  if (!is_floating(type)) return exact;
  double error = 0;
  for (unsigned corner = 0; corner < 1U << node.operands.size() && is_floating(operand_type); ++corner) {
    const auto moved = [&](unsigned k) {
      return to_bits(operands[k].real() + ((corner >> k) % 2 == 0 ? operands[k].error : -operands[k].error));
    };
    const double change = std::abs(from_bits<double>(at(moved(0), moved(1), moved(2))) - exact.real());
    error = std::isnan(change) ? std::numeric_limits<double>::infinity() : std::max(error, change);
  }
  return rounded(type, exact.real(), error);
}

/// Whether `node` is free of branches and jumps, when it is part of an operator on numbers of the type `element`.
bool is_smooth(const Node& node, Type element) {
  const Type type = node.outputs[0].type;
  // All triples of bools are tested, so branches do no harm there.
  if (element == Type::boolean) return type == Type::boolean;
  if (node.kind != Kind::apply || is_floating(type) != is_floating(element)) return false;
  switch (node.op) {
  case Op::add:
  case Op::subtract:
  case Op::multiply:
  case Op::negate:
  case Op::bit_not:
  case Op::shift_left:
  case Op::fma: return true;
  case Op::cast: return is_floating(type) || size_of(type) >= size_of(element);
  case Op::divide:
  case Op::sqrt: return is_floating(type);
  // These functions are piecewise: they are inverses of periodic functions, or they jump.
  case Op::asin:
  case Op::acos:
  case Op::atan:
  case Op::atan2:
  case Op::fmod:
  case Op::remainder:
  case Op::nextafter: return false;
  default: return is_math(node.op);
  }
}

/// What an operator computes for one number, as steps that can be evaluated while the program is built.
class Formula {
public:
  /// `left`, `right` and `result` are the fields of that number. Returns nothing unless the result is computed from the
  /// operands by smooth arithmetic, with no other inputs than constants.
  static std::optional<Formula> of(const Fields& left, const Fields& right, const Fields& result) {
    Formula formula(left[0].type(), left.size());
    for (const Value& variable : left + right) formula.steps_.push_back({.node = &variable.node(), .varies = true});
    for (const Value& field : result) {
      if (!formula.add_result(field.node())) return std::nullopt;
    }
    return formula;
  }

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] std::size_t fields() const { return fields_; }
  /// The constant by which the result is reduced with `%`, or 0 if there is none.
  [[nodiscard]] Bits modulus() const { return modulus_; }

  Parts operator()(const Parts& left, const Parts& right) {
    for (std::size_t k = 0; k < fields_; ++k) {
      steps_[k].value = left[k];
      steps_[fields_ + k].value = right[k];
    }
    for (Step& step : steps_) {
      if (step.varies && step.node->kind != Kind::variable) step.value = evaluate(step);
    }
    Parts result;
    for (std::size_t k = 0; k < fields_; ++k) result[k] = steps_[results_[k]].value;
    return result;
  }

private:
  struct Step {
    const Node* node = nullptr;
    bool varies = false; ///< Whether the step depends on the operator's operands.
    std::array<std::size_t, 3> operands = {};
    Estimate value = {};
  };

  /// A longer operator is trusted, which bounds the time that it adds to building a program.
  static constexpr std::size_t most_steps = 128;

  Formula(Type type, std::size_t fields) : type_(type), fields_(fields) {}

  [[nodiscard]] std::size_t position_of(const Node& node) const {
    return static_cast<std::size_t>(std::ranges::find(steps_, &node, &Step::node) - steps_.begin());
  }

  [[nodiscard]] Estimate evaluate(const Step& step) const {
    std::array<Estimate, 3> operands;
    for (std::size_t k = 0; k < step.node->operands.size(); ++k) operands[k] = steps_[step.operands[k]].value;
    return estimate(*step.node, operands);
  }

  /// The last operation may be a remainder by a constant, because a polynomial modulo a constant has no branches
  /// either.
  bool add_result(const Node& root) {
    if (root.kind == Kind::apply && root.op == Op::modulo) {
      if (!add(root.operands[0].node()) || !add(root.operands[1].node())) return false;
      const Step step = step_for(root);
      const Step& divisor = steps_[step.operands[1]];
      if (divisor.varies || from_bits<std::int64_t>(divisor.value.bits) <= 0) return false;
      modulus_ = divisor.value.bits;
      steps_.push_back(step);
      steps_.back().value = evaluate(step);
    }
    if (!add(root)) return false;
    results_.push_back(position_of(root));
    return true;
  }

  bool add(const Node& root) {
    std::vector<const Node*> pending{&root};
    while (!pending.empty()) {
      const Node& node = *pending.back();
      if (position_of(node) < steps_.size()) {
        pending.pop_back();
        continue;
      }
      if (steps_.size() + pending.size() > most_steps || !is_evaluable(node)) return false;
      const auto is_new = [&](const Value& operand) { return position_of(operand.node()) == steps_.size(); };
      if (const Value* operand = std::ranges::find_if(node.operands, is_new); operand != node.operands.end()) {
        pending.push_back(&operand->node());
      } else if (!add_step(step_for(node))) {
        return false;
      }
    }
    return true;
  }

  static bool is_evaluable(const Node& node) {
    return node.kind == Kind::constant || node.kind == Kind::literal || node.kind == Kind::cond ||
           (node.kind == Kind::apply && node.op != Op::bit_cast);
  }

  [[nodiscard]] Step step_for(const Node& node) const {
    Step step{.node = &node};
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      step.operands[k] = position_of(node.operands[k].node());
      step.varies = step.varies || steps_[step.operands[k]].varies;
    }
    return step;
  }

  bool add_step(Step step) {
    const Node& node = *step.node;
    const Type type = node.outputs[0].type;
    if (step.varies) {
      if (!is_smooth(node, type_) || (node.op == Op::shift_left && steps_[step.operands[1]].varies)) return false;
    } else if (node.operands.empty()) {
      step.value = type == Type::f32   ? written(type, double{from_bits<float>(node.bits)})
                   : type == Type::f64 ? written(type, from_bits<double>(node.bits))
                                       : Estimate{.bits = node.bits};
    } else {
      // The trial computes in `double`. A step from floating numbers to an integer or a choice could come out
      // differently in the user's own precision, so such a formula is not tested.
      const bool jumps = is_floating(type) && !is_smooth(node, type);
      const bool leaves_reals = is_floating(node.operands[0].type()) && !is_floating(type);
      const bool divides = node.op == Op::divide || node.op == Op::modulo;
      if (jumps || leaves_reals || (divides && steps_[step.operands[1]].value.bits == 0)) return false;
      step.value = evaluate(step);
    }
    steps_.push_back(step);
    return true;
  }

  Type type_;
  std::size_t fields_;
  Bits modulus_ = 0;
  std::vector<Step> steps_; ///< The operands' fields come first.
  std::vector<std::size_t> results_;
};

/// How the two groupings of a triple compare. They are `undefined` outside the operator's domain, as at 1 / 0.
enum class Groupings : std::uint8_t { agree, undefined, differ };

struct Trial {
  std::array<Parts, 3> operands = {};
  Parts left_first = {}, right_first = {};
  Groupings outcome = Groupings::agree;
};

Groupings compare_groupings(const Formula& formula, const Estimate& a, const Estimate& b) {
  if (!is_floating(formula.type())) {
    // A remainder has the sign of its dividend, so one residue has a negative and a positive form.
    const bool is_same =
        a.bits == b.bits || a.bits - b.bits == formula.modulus() || b.bits - a.bits == formula.modulus();
    return is_same ? Groupings::agree : Groupings::differ;
  }
  if (!std::isfinite(a.real()) || !std::isfinite(b.real())) return Groupings::undefined;
  // The second term allows for constants that were written with six digits, and for a tiny term that guards a divisor.
  const double tolerance = (4 * (a.error + b.error)) + (1e-5 * std::abs(a.real()));
  return std::abs(a.real() - b.real()) > tolerance ? Groupings::differ : Groupings::agree;
}

/// Two numbers that stand for a range, each as its real and its imaginary part.
using Samples = std::array<std::array<double, 2>, 2>;

// The values 0 and 1 are a range of their own, because a formula can be associative on just those, as `(a - b) * (a -
// b)` is. The other ranges lie between the points at which roots and logarithms usually cut a formula into pieces. A
// tiny number exposes a term that rounding would hide beside larger ones, as in `total + x / 1e9`.
constexpr Samples flag_samples{{{0, 0}, {1, 0}}};
constexpr std::array integer_samples{flag_samples, Samples{{{2, 0}, {3, 0}}}, Samples{{{-2, 0}, {-3, 0}}}};
constexpr std::array floating_samples{flag_samples, Samples{{{2, 1}, {0x1p-30, 0}}}, Samples{{{-2, 1}, {-0x1p-30, 0}}},
                                      Samples{{{0.375, -0.5}, {0x1p-30, 0}}}};

/// Tests all eight triples of the two samples, and returns the one with the worst outcome.
Trial worst_trial(Formula& formula, const Samples& samples) {
  std::array<Parts, 2> numbers;
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    const auto [real, imaginary] = samples[k];
    const Bits integer = to_bits(static_cast<std::int64_t>(real));
    numbers[k][0].bits = is_floating(formula.type())
                             ? to_bits(real)
                             : interpret_operation(Op::cast, formula.type(), Type::i64, integer, 0, 0);
    numbers[k][1].bits = to_bits(imaginary);
  }
  Trial worst;
  for (std::size_t triple = 0; triple < 8 && worst.outcome != Groupings::differ; ++triple) {
    Trial trial{.operands = {numbers[triple / 4], numbers[triple / 2 % 2], numbers[triple % 2]}};
    const auto& [a, b, c] = trial.operands;
    trial.left_first = formula(formula(a, b), c);
    trial.right_first = formula(a, formula(b, c));
    for (std::size_t k = 0; k < formula.fields(); ++k)
      trial.outcome = std::max(trial.outcome, compare_groupings(formula, trial.left_first[k], trial.right_first[k]));
    if (trial.outcome > worst.outcome) worst = trial;
  }
  return worst;
}

/// Returns a triple whose groupings differ, unless the operator is associative on one of the ranges.
std::optional<Trial> counterexample(Formula& formula) {
  std::span<const Samples> ranges = floating_samples;
  if (is_integer(formula.type())) ranges = integer_samples;
  if (formula.type() == Type::boolean) ranges = ranges.first(1);
  std::optional<Trial> found;
  for (const Samples& samples : ranges) {
    const Trial trial = worst_trial(formula, samples);
    if (trial.outcome == Groupings::agree) return std::nullopt;
    if (trial.outcome == Groupings::differ && !found) found = trial;
  }
  return found;
}

std::string text_of(const Formula& formula, const Parts& number) {
  if (formula.fields() == 2) return fmt::format("({:g}{:+g}i)", number[0].real(), number[1].real());
  if (is_floating(formula.type())) return fmt::format("{:g}", number[0].real());
  return with_type(formula.type(), [&]<class T>(T) { return fmt::format("{}", from_bits<T>(number[0].bits)); });
}

/// Nearly all operators are a plain sum or product, which needs no trial.
bool is_sum_or_product(const Value& left, const Value& right, const Node& result) {
  return result.kind == Kind::apply && (result.op == Op::add || result.op == Op::multiply) &&
         &result.operands[0].node() == &left.node() && &result.operands[1].node() == &right.node();
}

} // namespace

void require_associative(const Fields& operands, const Fields& result, Domain domain, Site site) {
  const std::size_t width = domain.form == Domain::Form::complex ? 2 : 1;
  for (std::size_t first = 0; first < result.size(); first += width) {
    const std::size_t right = result.size() + first;
    if (is_sum_or_product(operands[first], operands[right], result[first].node()) && width == 1) continue;
    const DefaultFloatingMode mode; // The trials may well divide by zero.
    std::optional<Formula> formula =
        Formula::of(operands.slice(first, width), operands.slice(right, width), result.slice(first, width));
    const std::optional<Trial> trial = formula ? counterexample(*formula) : std::nullopt;
    if (!trial) continue;
    const auto text = [&](const Parts& number) { return text_of(*formula, number); };
    throw Error(describe(
        site,
        fmt::format(
            "the operator is not associative{0}: op(op({1}, {2}), {3}) is {4}, but op({1}, op({2}, {3})) is {5}. "
            "It also joins partial results, so do the work on each element in a map before it, as in "
            "es::sum(x * x), or write es::iterate for steps that must run in order",
            result.size() > width ? fmt::format(" in field {}", first) : "", text(trial->operands[0]),
            text(trial->operands[1]), text(trial->operands[2]), text(trial->left_first), text(trial->right_first))));
  }
}

} // namespace espalier::detail::derived
