// Numbers as NumPy shows them: those of one array share a notation and a width, so that they line up.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <span>
#include <string>

namespace espalier::detail {

class NumberFormat {
public:
  /// Chooses a format that suits all `values`. With `has_sign`, a positive number gets a `+`.
  NumberFormat(Type type, std::span<const Bits> values, bool has_sign = false);

  std::string operator()(Bits value) const;

private:
  template <class T> void fit_floating(std::span<const Bits> values);
  template <class T> [[nodiscard]] std::string floating(T value) const;

  Type type_;
  bool has_sign_;
  bool is_scientific_ = false;
  std::size_t whole_ = 0, fraction_ = 0, exponent_ = 2; ///< The widths of the parts.
};

/// A number by itself, with all its digits.
std::string lone_number(Type type, Bits value);
std::string lone_complex(Type type, Bits real, Bits imaginary);

} // namespace espalier::detail
