// The leading digits are multiplied by the first 64 bits of the power of ten, as in the method of Eisel and Lemire.
// That product is a little too small, by a known margin. Unless the midpoint between two floating-point numbers lies
// within that margin, it decides the result. Otherwise, for about one `double` in 200, the decimal is compared with
// that midpoint exactly, in long integers.
#include "derived/decimal.hpp"

#include <bit>

namespace espalier::detail::derived {
namespace {

// With a larger power of ten, or a smaller one, any 19 digits overflow or underflow.
constexpr std::int64_t farthest_power = 400;
// A midpoint between two doubles has at most 768 significant digits, so later digits only matter if they are not all 0.
constexpr std::int64_t most_exact_digits = 800;

/// For each power of ten, its first 64 bits, rounded down. The powers of five are computed exactly, times 2^1280.
const Buffer& powers_of_ten() {
  static const auto* const table = new Buffer([] {
    constexpr std::size_t point = 40;
    Buffer memory = Buffer::allocate((2 * farthest_power) + 1, sizeof(Bits));
    for (const std::int64_t step : {1, -1}) {
      std::vector<std::uint32_t> limbs(2 * point);
      limbs[point] = 1;
      for (std::int64_t power = 0; std::abs(power) <= farthest_power; power += step) {
        std::size_t top = limbs.size() - 1;
        while (limbs[top] == 0) --top;
        const int shift = std::countl_zero(limbs[top]);
        reinterpret_cast<Bits*>(memory.data())[power + farthest_power] =
            (((Bits{limbs[top]} << 32U) | limbs[top - 1]) << shift) | ((Bits{limbs[top - 2]} << shift) >> 32U);
        Bits carry = 0;
        for (std::size_t k = 0; k < limbs.size(); ++k) {
          std::uint32_t& limb = limbs[step > 0 ? k : limbs.size() - 1 - k];
          const Bits wide = step > 0 ? (Bits{limb} * 5) + carry : (carry << 32U) | limb;
          limb = static_cast<std::uint32_t>(step > 0 ? wide : wide / 5);
          carry = step > 0 ? wide >> 32U : wide % 5;
        }
      }
    }
    return memory;
  }());
  return *table;
}

Scalar upper_product(const Scalar& a, const Scalar& b) {
  constexpr Bits low = 0xffffffff;
  const Scalar middle = ((a >> 32) * (b & low)) + (((a & low) * (b & low)) >> 32);
  return ((a >> 32) * (b >> 32)) + (middle >> 32) + (((middle & low) + ((a & low) * (b >> 32))) >> 32);
}

/// Unsigned integers of a fixed number of 32-bit limbs, the lowest first.
class LongIntegers {
public:
  LongIntegers(Scalar limbs, Site site) : limbs_(std::move(limbs)), site_(site) {}

  /// Starts from 0, and in each step multiplies by a factor and adds a term. `step` gives those two for its number.
  [[nodiscard]] Value build(const Scalar& steps, Tracer step) const {
    const auto multiply_and_add = [&](const Fields& outer) {
      const Fields operands = step({outer[1]});
      const auto next_limb = [&](const Fields& state) {
        const Scalar wide = (Scalar(read_leniently({state[0]}, state[2])[0]).as(Type::u64) * operands[0]) + state[1];
        const auto write = [&](const Fields&) { return Fields{truth_constant(true), state[2], wide.as(Type::u32)}; };
        return graph::overwrite_part({state[0]}, {}, write, site_) + Fields{wide >> 32};
      };
      return counted_loop(limbs_, {outer[0], operands[1]}, {1, 1}, next_limb, site_).slice(0, 1);
    };
    return counted_loop(steps, fill({limbs_}, {graph::constant(Type::u32, 0)}, site_), {1}, multiply_and_add, site_)[0];
  }

  /// -1, 0 or 1, as `a` is less than, equal to or greater than `b`.
  [[nodiscard]] Scalar compare(const Value& a, const Value& b) const {
    const auto step = [&](const Fields& state) {
      const Fields both = read_leniently({a}, state[1]) + read_leniently({b}, state[1]);
      return Fields{select(Scalar(both[0]).equals(both[1]), state[0],
                           select(Scalar(both[0]) < both[1], index_constant(-1), index_constant(1)))};
    };
    return counted_loop(limbs_, {index_constant(0)}, {1}, step, site_)[0];
  }

private:
  Scalar limbs_;
  Site site_;
};

/// The steps that multiply a long integer by 5^fives * 2^twos.
struct Scaling {
  Scalar fives, twos;

  [[nodiscard]] Scalar steps() const { return fives + ((twos + 30) / 31); }
  [[nodiscard]] Scalar factor(const Scalar& step) const {
    const Scalar shift = (twos - ((step - fives) * 31)).max(0).min(31).as(Type::u64);
    return select(step < fives, shift.like(5), shift.like(1) << shift);
  }
  [[nodiscard]] Scalar bits() const { return (fives * 3) + twos; }
};

/// Gives the part of the text up to its last digit that can matter, the power of ten of that digit, and whether any
/// later digit is not 0.
Fields exact_part(const Decimal& number, const Scalar& length, Site site) {
  // The state is the significant digits so far, and the three results.
  const auto step = [&](const Fields& state) {
    const Scalar byte = read_leniently({number.text}, state[4])[0];
    const Scalar is_digit = ~byte.equals('.');
    const Scalar is_nonzero = is_digit & ~byte.equals('0');
    const Scalar is_kept = Scalar(state[0]) < most_exact_digits;
    return Fields{Scalar(state[0]) + (is_nonzero | (is_digit & (Scalar(state[0]) > 0))).as(Type::i64),
                  Scalar(state[1]) + is_kept.as(Type::i64), Scalar(state[2]) + (is_digit & ~is_kept).as(Type::i64),
                  Scalar(state[3]) | (is_nonzero & ~is_kept)};
  };
  return counted_loop(length, {index_constant(0), index_constant(0), number.last_exponent, truth_constant(false)},
                      {1, 1, 1, 1}, step, site)
      .from(1);
}

/// Compares the number with `odd` * 2^power, if that `is_needed`.
Scalar compare_exactly(const Decimal& number, const Scalar& odd, const Scalar& power, const Scalar& is_needed,
                       Site site) {
  const auto if_needed = [&](const Scalar& count) { return select(is_needed, count, count.like(0)); };
  const Fields part = exact_part(number, if_needed(graph::extent(number.text, 0)), site);
  const Scalar length = part[0];
  const Scalar tens = part[1];
  const Scaling of_digits{.fives = tens.max(0), .twos = (tens - power).max(0)};
  const Scaling of_midpoint{.fives = (-tens).max(0), .twos = (power - tens).max(0)};
  // The two are nearly equal, so the size of the midpoint serves for both.
  const LongIntegers integers(if_needed((of_midpoint.bits() / 32) + 4), site);
  const auto digit_step = [&](const Fields& at) {
    const Scalar byte = Scalar(read_leniently({number.text}, at[0])[0]).as(Type::u64);
    const Scalar is_digit = (Scalar(at[0]) < length) & ~byte.equals('.');
    const Scalar factor = select(Scalar(at[0]) < length, select(is_digit, byte.like(10), byte.like(1)),
                                 of_digits.factor(Scalar(at[0]) - length));
    return Fields{factor, select(is_digit, byte - '0', byte.like(0))};
  };
  const auto midpoint_step = [&](const Fields& at) {
    const Scalar k = at[0];
    const Scalar half = select(k.equals(0), odd >> 28, odd & 0xfffffff);
    return Fields{select(k < 2, odd.like(1 << 28), of_midpoint.factor(k - 2)), select(k < 2, half, odd.like(0))};
  };
  const Scalar order = integers.compare(integers.build(if_needed(length + of_digits.steps()), digit_step),
                                        integers.build(if_needed(of_midpoint.steps() + 2), midpoint_step));
  return select(order.equals(0), Scalar(part[2]).as(Type::i64), order);
}

} // namespace

Scalar nearest_bits(const Decimal& number, Type type, Site site) {
  const std::int64_t precision = type == Type::f64 ? 53 : 24;
  const std::int64_t lowest_power = type == Type::f64 ? -1074 : -149;
  const Scalar tens = number.exponent.max(-farthest_power).min(farthest_power);
  const Value table =
      graph::input({.type = Type::u64, .buffer = powers_of_ten(), .shape = {(2 * farthest_power) + 1}}, site);
  const Scalar zeros = number.leading.apply(Op::leading_zeros);
  // The number is at least `product` * 2^power. 217706 / 2^16 is log2(10).
  const Scalar product = upper_product(number.leading << zeros, read_leniently({table}, tens + farthest_power)[0]) >> 1;
  const Scalar power = ((tens * 217706) >> 16) + 2 - zeros.as(Type::i64);
  const Scalar margin = select(number.is_truncated, product.like(10), product.like(2));

  const Scalar unit = (power + (64 - precision) - product.apply(Op::leading_zeros).as(Type::i64)).max(lowest_power);
  const Scalar dropped = (unit - power).min(65).as(Type::u64);
  const Scalar below = product >> dropped;
  const Scalar rest = product - (below << dropped);
  const Scalar half = select(dropped > 64, ~rest.like(0), rest.like(1) << (dropped - 1));
  const Scalar is_zero = number.leading.equals(0);
  const Scalar is_close = ~is_zero & ~(rest > half) & ~(rest + margin < half) & tens.equals(number.exponent);
  const Scalar order = compare_exactly(number, (below * 2) + 1, unit - 1, is_close, site);
  const Scalar rounds_up = select(is_close, (order > 0) | (order.equals(0) & (below & 1).equals(1)), rest > half);
  const Scalar bits = ((unit - lowest_power).as(Type::u64) << (precision - 1)) + below + rounds_up.as(Type::u64);
  return select(is_zero, bits.like(0), bits);
}

} // namespace espalier::detail::derived
