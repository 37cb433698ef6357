// The name of a PTX instruction, such as `ld.global.nc.v4.f32`, taken apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace simulator::ptx {

using Bits = std::uint64_t;

struct Type {
  char kind = 'b'; ///< It is `b`, `u`, `s`, `f`, or `p` for a predicate.
  unsigned bits = 64;

  /// Cuts a value to this type, and extends it to 64 bits again as the type's sign demands.
  [[nodiscard]] Bits fit(Bits value) const {
    const unsigned rest = 64 - bits;
    return kind == 's' ? static_cast<Bits>(static_cast<std::int64_t>(value << rest) >> rest) : (value << rest) >> rest;
  }
};

/// Whoever gives an instruction its meaning takes each modifier that it has understood. Any that is left over makes
/// the instruction unknown.
class Opcode {
public:
  explicit Opcode(std::string text);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// These count from the first type in the name.
  [[nodiscard]] Type type(std::size_t number = 0) const;
  [[nodiscard]] bool is_floating() const { return !types_.empty() && types_[0].kind == 'f'; }

  bool take(std::string_view modifier);
  /// Takes one of several modifiers, and gives its place among them.
  std::optional<std::size_t> take_one_of(std::initializer_list<std::string_view> modifiers);

  // These raise `std::runtime_error`.
  [[noreturn]] void refuse() const;
  void require(bool holds) const;
  void require_all_taken() const { require(modifiers_.empty()); }

private:
  std::string text_, name_;
  std::vector<Type> types_;
  std::vector<std::string> modifiers_;
};

} // namespace simulator::ptx
