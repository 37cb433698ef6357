// What several passes need to know about a program, and the edit that they share.
#pragma once

#include <espalier/tree_passes.hpp>

namespace espalier::tree {

using Marks = Vector<bool>;
using Roles = Vector<std::uint8_t>;
using Values = Vector<std::int64_t>;
using Role = Exp<std::uint8_t>;
inline constexpr auto as_nodes = cast<std::int32_t>;

template <class X, class... More> auto is_any(const X& roles, More... wanted) { return ((roles == wanted) | ...); }
template <class X> auto is_atom(const X& roles) { return (roles >= role::integer) & (roles <= role::variable); }
template <class X> auto is_block(const X& roles) { return roles >= role::block; }
template <class X> auto is_use(const X& roles) { return is_any(roles, role::variable, role::assignment); }
template <class X> auto has_name(const X& roles) { return is_use(roles) | (roles == role::binder); }

/// A program's shape, and tables by the numbers of its variables.
struct Analysis : Forest {
  explicit Analysis(const Program& program);

  Roles parent_role; ///< `other` for a root.
  Nodes variable;    ///< Of each node that names one. Otherwise -1.

  Nodes binder; ///< -1 if it has none.
  Marks is_local;
  Marks is_assigned; ///< Or defined twice.
};

/// The position of each name among the language's operators, or -1.
Nodes operators_named(const Values& names, const Language& language);

/// A property of the operator at each position, and false at -1.
Marks operator_has(const Nodes& operators, const Language& language,
                   const std::function<bool(const Operator&)>& property);

/// The nodes that are marked to be kept.
Program keeping(const Program& program, const Marks& keep);

} // namespace espalier::tree
