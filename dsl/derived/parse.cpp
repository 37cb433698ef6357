// Reads a number from a row of bytes, in the syntax of `std::from_chars`.
#include "derived/decimal.hpp"

#include <cmath>
#include <limits>

namespace espalier::detail::derived {
namespace {

constexpr Bits ten_to_the_18 = 1'000'000'000'000'000'000;
// An exponent stops growing here. No text is so long that its digits could make up for that.
constexpr std::int64_t largest_exponent = std::int64_t{1} << 50;

Bits packed(std::string_view word) {
  Bits bits = 0;
  for (const char letter : word) bits = (bits << 8U) | static_cast<unsigned char>(letter);
  return bits;
}

class NumberReader {
public:
  NumberReader(const Value& text, Type type, Site site)
      : text_(convert_each_to({.type = Type::u8}, {text}, site)[0]), type_(type), site_(site),
        length_(graph::extent(text, 0)),
        is_negative_(is_signed(type) || is_floating(type) ? byte_at(index_constant(0)).equals('-')
                                                          : truth_constant(false)),
        start_(is_negative_.as(Type::i64)) {}

  [[nodiscard]] Value integer() const {
    // The state is the position, the magnitude, and whether that has overflowed.
    const Fields last =
        over_digits({start_, graph::constant(Type::u64, 0), truth_constant(false)}, [](const Fields& state) {
          const Scalar next = (Scalar(state[1]) * 10) + state[3];
          return Fields{next, Scalar(state[2]) | (Scalar(state[1]) > ~Bits{0} / 10) | (next < state[3])};
        });
    const Scalar magnitude = last[1];
    const Scalar largest =
        magnitude.like(~Bits{0} >> (64 - width_of(type_) + (is_signed(type_) ? 1 : 0))) + is_negative_.as(Type::u64);
    return checked(select(is_negative_, -magnitude, magnitude).as(type_), Scalar(last[0]) > start_, last[0],
                   ~Scalar(last[2]) & ~(magnitude > largest));
  }

  [[nodiscard]] Value floating() const {
    const Fields digits = significand();
    const Scalar end = digits[0];
    const Scalar has_digits = end - start_ > (Scalar(digits[3]) > -1).as(Type::i64);
    const Fields exponent = exponent_at(end);
    const Scalar after_point = select(Scalar(digits[3]) < 0, end.like(0), end - digits[3] - 1);
    const Scalar last_exponent = Scalar(exponent[1]) - after_point;
    const Decimal number{.leading = digits[1],
                         .exponent = last_exponent + digits[2],
                         .is_truncated = Scalar(digits[2]) > 0,
                         .text = slice({text_}, start_, end, 0, site_)[0],
                         .last_exponent = last_exponent};
    const Scalar bits = nearest_bits(number, type_, site_);
    const Bits infinity = type_ == Type::f64 ? to_bits(HUGE_VAL) : to_bits(HUGE_VALF);
    const Bits nan = type_ == Type::f64 ? to_bits(std::numeric_limits<double>::quiet_NaN())
                                        : to_bits(std::numeric_limits<float>::quiet_NaN());
    const Fields word = special_word(~has_digits);
    const Scalar is_word = Scalar(word[0]) | word[1];
    const Scalar magnitude = select(has_digits, bits, select(word[0], bits.like(infinity), bits.like(nan)));
    const Scalar with_sign = magnitude | (is_negative_.as(Type::u64) << (width_of(type_) - 1));
    const Scalar fits = ~has_digits | ((bits < infinity) & (number.leading.equals(0) | ~bits.equals(0)));
    return checked(with_sign.as(integer_type(size_of(type_), false)).bits_as(type_), has_digits | is_word,
                   select(has_digits, exponent[0], select(is_word, length_, end)), fits);
  }

private:
  /// Beyond the end, it is 0.
  [[nodiscard]] Scalar byte_at(const Scalar& position) const {
    const Scalar byte = read_leniently({text_}, position)[0];
    return select(position < length_, byte, byte.like(0));
  }
  static Scalar is_digit(const Scalar& byte) { return byte - '0' < 10; }
  static Scalar lower_case(const Scalar& letter) { return letter | 0x20; }

  /// Loops over a run of digits. The state begins with the position. `step` gets the digit after the state, and gives
  /// the other fields.
  [[nodiscard]] Fields over_digits(const Fields& first, Tracer step) const {
    const auto test = [&](const Fields& state) { return Fields{is_digit(byte_at(state[0]))}; };
    const auto next = [&](const Fields& state) {
      return Fields{Scalar(state[0]) + 1} + step(state + Fields{(byte_at(state[0]) - '0').as(Type::u64)});
    };
    return graph::loop(first, test, next, site_);
  }

  /// Gives where the digits end, the first 19 significant ones, the number of later ones, and the point's position or
  /// -1.
  [[nodiscard]] Fields significand() const {
    const auto test = [&](const Fields& state) {
      const Scalar byte = byte_at(state[0]);
      return Fields{is_digit(byte) | (byte.equals('.') & (Scalar(state[3]) < 0))};
    };
    const auto step = [&](const Fields& state) {
      const Scalar byte = byte_at(state[0]);
      const Scalar is_point = byte.equals('.');
      const Scalar has_room = Scalar(state[1]) < ten_to_the_18;
      return Fields{Scalar(state[0]) + 1,
                    select(has_room & ~is_point, (Scalar(state[1]) * 10) + (byte - '0').as(Type::u64), state[1]),
                    Scalar(state[2]) + (~has_room & ~is_point).as(Type::i64), select(is_point, state[0], state[3])};
    };
    return graph::loop({start_, graph::constant(Type::u64, 0), index_constant(0), index_constant(-1)}, test, step,
                       site_);
  }

  /// Gives where the number ends, and its exponent, which is 0 unless a whole one follows.
  [[nodiscard]] Fields exponent_at(const Scalar& position) const {
    const Scalar sign = byte_at(position + 1);
    const Scalar first = position + 1 + (sign.equals('-') | sign.equals('+')).as(Type::i64);
    const Scalar exists = lower_case(byte_at(position)).equals('e') & is_digit(byte_at(first));
    const Fields last = over_digits({select(exists, first, position), index_constant(0)}, [](const Fields& state) {
      return Fields{((Scalar(state[1]) * 10) + Scalar(state[2]).as(Type::i64)).min(largest_exponent)};
    });
    return {last[0], select(sign.equals('-'), -Scalar(last[1]), last[1])};
  }

  /// Whether the text after the sign spells infinity, and whether it spells NaN. A NaN may have a name in parentheses.
  [[nodiscard]] Fields special_word(const Scalar& is_needed) const {
    const Scalar length = select(is_needed, length_ - start_, length_.like(0));
    // The state is the last eight letters, the first three, and whether those between the parentheses are allowed.
    const auto step = [&](const Fields& state) {
      const Scalar k = state[3];
      const Scalar byte = byte_at(start_ + k);
      const Scalar letters = (Scalar(state[0]) << 8) | lower_case(byte).as(Type::u64);
      const Scalar is_name = is_digit(byte) | (lower_case(byte) - 'a' < 26) | byte.equals('_');
      const Scalar is_allowed =
          select(k.equals(3), byte.equals('(') & (length > 4), select(k.equals(length - 1), byte.equals(')'), is_name));
      return Fields{letters, select(k < 3, letters, state[1]), Scalar(state[2]) & ((k < 3) | is_allowed)};
    };
    const Value none = graph::constant(Type::u64, 0);
    const Fields last = counted_loop(length, {none, none, truth_constant(true)}, {1, 1, 1}, step, site_);
    const Scalar all = last[0];
    return {(all.equals(packed("inf")) | all.equals(packed("infinity"))) & (length < 9),
            Scalar(last[1]).equals(packed("nan")) & last[2]};
  }

  [[nodiscard]] Value checked(const Value& number, const Scalar& is_complete, const Scalar& end,
                              const Scalar& fits) const {
    const std::string name = name_of(type_);
    const Value fitted = graph::require(fits, number, ErrorClass::format, "the number does not fit " + name, {}, site_);
    const Value whole =
        graph::require(is_complete, fitted, ErrorClass::format, "the text has no digits to read as " + name, {}, site_);
    return graph::require(end.equals(length_), whole, ErrorClass::format,
                          "the byte {:#04x} at position {} cannot be read as a part of one " + name,
                          {byte_at(end), end}, site_);
  }

  Value text_;
  Type type_;
  Site site_;
  Scalar length_, is_negative_, start_;
};

} // namespace

Value parse(const Value& text, Type type, Site site) {
  const NumberReader reader(text, type, site);
  return is_floating(type) ? reader.floating() : reader.integer();
}

} // namespace espalier::detail::derived
