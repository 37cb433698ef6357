#include "text/number_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace espalier::detail {
namespace {

constexpr std::size_t most_decimals = 8;

struct Decimal {
  std::string whole, fraction;
  int exponent = 0;
};

Decimal split_decimal(std::string_view text) {
  const std::size_t mark = std::min(text.find('e'), text.size());
  const std::size_t point = std::min(text.find('.'), mark);
  Decimal parts{.whole = std::string(text.substr(0, point)),
                .fraction = point < mark ? std::string(text.substr(point + 1, mark - point - 1)) : "",
                .exponent = mark < text.size() ? std::stoi(std::string(text.substr(mark + 1))) : 0};
  parts.fraction.erase(parts.fraction.find_last_not_of('0') + 1);
  return parts;
}

/// The fewest digits that identify a magnitude among its neighbors, rounded to at most `most_decimals` after the point.
template <class T> Decimal decimal_of(T magnitude, bool is_scientific) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.data(), text.data() + text.size(), magnitude, std::chars_format::scientific).ptr;
  Decimal parts = split_decimal({text.data(), end});
  if (!is_scientific) {
    std::string digits = parts.whole + parts.fraction;
    digits.insert(0, to_bits(std::max(-parts.exponent, 0)), '0');
    const std::size_t point = to_bits(std::max(parts.exponent, 0) + 1);
    digits.resize(std::max(digits.size(), point), '0');
    parts = {.whole = digits.substr(0, point), .fraction = digits.substr(point)};
  }
  if (parts.fraction.size() <= most_decimals) return parts;
  return split_decimal(is_scientific ? fmt::format("{:.{}e}", magnitude, most_decimals)
                                     : fmt::format("{:.{}f}", magnitude, most_decimals));
}

template <class T> std::string sign_of(T value, bool has_sign) {
  return std::signbit(value) && !std::isnan(value) ? "-" : has_sign ? "+" : "";
}

std::string shortest_text(Type type, Bits value) {
  if (type == Type::boolean) return value != 0 ? "True" : "False";
  return with_type(type, [&]<class T>(T) {
    const T number = from_bits<T>(value);
    // The nearest `float` to 0.0001 is below it.
    if constexpr (std::is_same_v<T, float>) {
      if (std::abs(number) == 1e-4F) return fmt::format("{:.0e}", number);
    }
    return std::isnan(number) ? "nan" : fmt::format("{}", +number);
  });
}

} // namespace

NumberFormat::NumberFormat(Type type, std::span<const Bits> values, bool has_sign) : type_(type), has_sign_(has_sign) {
  if (type == Type::f32) fit_floating<float>(values);
  if (type == Type::f64) fit_floating<double>(values);
  if (is_floating(type)) return;
  whole_ = type == Type::boolean ? shortest_text(type, 0).size() : 0;
  for (const Bits value : values) whole_ = std::max(whole_, shortest_text(type, value).size());
}

template <class T> void NumberFormat::fit_floating(std::span<const Bits> values) {
  T least = std::numeric_limits<T>::infinity();
  T most = 0;
  for (const Bits bits : values) {
    const T magnitude = std::abs(from_bits<T>(bits));
    if (!std::isfinite(magnitude) || magnitude == 0) continue;
    least = std::min(least, magnitude);
    most = std::max(most, magnitude);
  }
  is_scientific_ = most >= 1e8 || least < 1e-4 || most / least > 1000;
  std::size_t widest_word = 0;
  for (const Bits bits : values) {
    const T value = from_bits<T>(bits);
    const std::size_t sign = sign_of(value, has_sign_).size();
    if (!std::isfinite(value)) {
      widest_word = std::max(widest_word, sign + 3);
      continue;
    }
    const Decimal parts = decimal_of(std::abs(value), is_scientific_);
    whole_ = std::max(whole_, sign + parts.whole.size());
    fraction_ = std::max(fraction_, parts.fraction.size());
    exponent_ = std::max(exponent_, std::to_string(std::abs(parts.exponent)).size());
  }
  const std::size_t rest = 1 + fraction_ + (is_scientific_ ? 2 + exponent_ : 0);
  whole_ = std::max(whole_ + rest, widest_word) - rest;
}

template <class T> std::string NumberFormat::floating(T value) const {
  const std::string sign = sign_of(value, has_sign_);
  if (!std::isfinite(value)) {
    return fmt::format("{:>{}}", sign + (std::isnan(value) ? "nan" : "inf"),
                       whole_ + 1 + fraction_ + (is_scientific_ ? 2 + exponent_ : 0));
  }
  const Decimal parts = is_scientific_ ? split_decimal(fmt::format("{:.{}e}", std::abs(value), fraction_))
                                       : decimal_of(std::abs(value), false);
  const std::string filler(fraction_ - parts.fraction.size(), is_scientific_ ? '0' : ' ');
  return fmt::format("{:>{}}.{}{}{}", sign + parts.whole, whole_, parts.fraction, filler,
                     is_scientific_ ? fmt::format("e{:+0{}}", parts.exponent, exponent_ + 1) : "");
}

std::string NumberFormat::operator()(Bits value) const {
  if (type_ == Type::f32) return floating(from_bits<float>(value));
  if (type_ == Type::f64) return floating(from_bits<double>(value));
  return fmt::format("{:>{}}", shortest_text(type_, value), whole_);
}

std::string lone_number(Type type, Bits value) {
  const std::string text = shortest_text(type, value);
  return is_floating(type) && text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string lone_complex(Type type, Bits real, Bits imaginary) {
  const std::string second = shortest_text(type, imaginary) + 'j';
  return real == 0 ? second : fmt::format("({}{}{})", shortest_text(type, real), second[0] == '-' ? "" : "+", second);
}

} // namespace espalier::detail
