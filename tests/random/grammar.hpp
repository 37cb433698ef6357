// The typed grammar that random programs grow from. Its productions are the tables in `rules/`.
//
// Every production gives an exact result for any operands, so all configurations must agree with the interpreter. One
// that holds a partial operation also holds its guard.
#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace random_programs {

struct Type {
  const char* name; ///< Its alias in `types.hpp`.
  int rank;         ///< Includes the axes of rows. A tuple of arrays has the highest rank of its members.
};

/// An upper bound on a value's extent on each axis. For a C++ number, this holds the number itself.
using Extents = std::vector<double>;
using Values = std::vector<std::any>;
using Function = std::function<std::any(const Values&)>;

/// What a production does with an operand. `rules/notation.hpp` explains each.
enum class Role : std::uint8_t { value, side, number, each, once, step };

/// The place of an operand in a production.
struct Hole {
  Role role = Role::value;
  const Type* type = nullptr; ///< For a function, that of its result. A number has none.
  std::vector<const Type*> parameters = {};
  int low = 0, high = 0; ///< The range of a number.

  [[nodiscard]] bool is_function() const { return role == Role::each || role == Role::once || role == Role::step; }
  [[nodiscard]] bool is_deeper() const { return is_function() || role == Role::side; }
};

/// Takes the extents of the operands. Those of a function are those of its result.
using SizeRule = Extents (*)(const Extents&, const Extents&, const Extents&, const Extents&);

struct Traits {
  /// The result's extents. By default a map has those of `over` and then of its function, and any other production the
  /// largest of its operands' last axes.
  SizeRule size = nullptr;
  /// The array that the production walks, and whose elements its functions get. By default it is the first operand.
  SizeRule over = nullptr;
  bool is_instant = false;  ///< It does not walk that array, as `head` does not.
  bool reads_values = true; ///< Otherwise the work on its operands does not count toward the size of a program.
  bool may_raise = false; ///< Such a production is only used as the last operation, whose failure is certain to raise.
};

struct Production {
  const Type* type;
  std::vector<Hole> holes;
  int weight;       ///< How often it is chosen among those of its type.
  std::string text; ///< Its C++, in which `a` to `d` are the operands.
  std::any (*build)(const Values& operands);
  Traits traits;

  /// Constants, operators and tuples of operands do not count as operations.
  [[nodiscard]] bool is_operation() const;
  [[nodiscard]] bool is_constant() const;
};

struct Variable {
  const char* name;
  const Type* type;
};

struct Grammar {
  std::vector<Production> productions;
  std::vector<const Type*> types;   ///< Those of the productions, each once.
  std::vector<Variable> inputs;     ///< The parameters of every program.
  std::vector<const Type*> results; ///< The types that a program may give, each as often as it is to be chosen.
};

const Grammar& grammar();

} // namespace random_programs
