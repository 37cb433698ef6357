// An instruction as a Program stores it. Code that knows the kind works with a struct of named fields, through `as`,
// `match` and `encode`. Code that treats all kinds alike, such as a walk or a rewrite, sees only the list of operands.
#pragma once

#include "ir/kinds.hpp"
#include "ir/per_element.hpp"

#include <string>

namespace espalier::detail::ir {

inline constexpr int no_rank = -1;

/// An `Apply` that has two operands.
struct Binary {
  Op op;
  Id left, right;
};

/// An `Apply` of `Op::select`.
struct Select {
  Id condition, if_true, if_false;
};

struct Instruction {
  Code code = Code::constant;
  Type type = Type::boolean;   ///< That of the value, or of its elements.
  int rank = no_rank;          ///< Set if the value is an array.
  Ids operands = {};           ///< All fields that are instructions, in the order of their declaration.
  std::string attributes = {}; ///< The bytes of all other fields, and the lengths of the lists.
  bool operator==(const Instruction&) const = default;

  template <class Kind> [[nodiscard]] bool is() const {
    if constexpr (requires { Kind::category; }) {
      return category_of(code) == Kind::category;
    } else {
      return code == Kind::code;
    }
  }
  /// Throws `std::logic_error` if the instruction is of another kind.
  template <class Kind> [[nodiscard]] Kind as() const;
  template <class Kind> [[nodiscard]] std::optional<Kind> match() const {
    return is<Kind>() ? std::optional(as<Kind>()) : std::nullopt;
  }
  /// An instruction of the same type with these fields.
  template <class Kind> [[nodiscard]] Instruction with(const Kind& fields) const;
  /// The same instruction with one field changed.
  template <class Kind, class Field>
  [[nodiscard]] Instruction with(Field Kind::* field, std::type_identity_t<Field> value) const {
    Kind fields = as<Kind>();
    fields.*field = std::move(value);
    return with(fields);
  }

  // These match an `Apply`, and are empty for any other instruction.
  [[nodiscard]] std::optional<Op> op() const {
    return is<Apply>() ? std::optional(static_cast<Op>(attributes[0])) : std::nullopt;
  }
  [[nodiscard]] bool is(Op wanted) const { return op() == wanted; }
  [[nodiscard]] std::optional<Id> unary(Op wanted) const;
  [[nodiscard]] std::optional<Binary> binary() const;
  [[nodiscard]] std::optional<Binary> binary(Op wanted) const { return is(wanted) ? binary() : std::nullopt; }
  [[nodiscard]] std::optional<Select> select() const;
};

/// Only a kind that has one value needs a type. A `Generate` gets that of its element from the Program.
template <class Kind> Instruction encode(const Kind& fields, Type type = Type::boolean);

template <class Kind> Instruction Instruction::with(const Kind& fields) const { return encode(fields, type); }

/// Whether an instruction that was read from a file has exactly the fields of its kind.
bool is_well_encoded(const Instruction& instruction);

/// The variables that an instruction gives values to.
Ids bound_by(const Instruction& instruction);

/// The guard of an operation, a library call, a loop or a `PerElement`.
Id guard_of(const Instruction& work);

// These are false for an instruction of any other kind.
bool is_view(const Instruction& instruction);
bool is_stored(const Instruction& instruction);
bool is_in_place(const Instruction& instruction);
bool unravels(const Instruction& instruction);
bool marks_huge_rows(const Instruction& instruction);
bool has_role(const Instruction& instruction, VariableRole role);
/// Whether the instruction is an extent or a count by its kind alone, and so is never negative.
bool is_size(const Instruction& instruction);

/// Calls `visit` with a `std::type_identity` of the struct that holds the fields of instructions with this code.
template <class Visit> void with_kind(Code code, const Visit& visit) {
  const Instruction probe{.code = code};
  [&]<class... Kind>(std::type_identity<std::tuple<Kind...>>) {
    ((probe.is<Kind>() ? visit(std::type_identity<Kind>{}) : void()), ...);
  }(std::type_identity<
      std::tuple<Constant, Literal, Parameter, Input, Index, Variable, Apply, Read, Load, Raise, RowLength,
                 FlatPosition, RowOf, Result, SelectArray, Reshape, Slice, Operation, LibraryCall, Loop, PerElement,
                 InnerPass, InnerCall, InnerLoop, Lambda, Call, ClusterLaunch, MemberValue, Launch>>{});
}

} // namespace espalier::detail::ir
