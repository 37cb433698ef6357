// What several passes need to know about a program, and the edit that they share.
#pragma once

#include <espalier/detail/pass.hpp>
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

/// A program's forest, with tables by node and by variable.
struct Analysis : Forest {
  explicit Analysis(const Program& program);

  Roles parent_role; ///< By node: its parent's role, or `other` for a root.
  Nodes variable;    ///< By node: the variable that it names, or -1.

  Nodes binder;      ///< By variable: the node that binds it, or -1.
  Marks is_local;    ///< By variable: whether its binder is below the top level.
  Marks is_assigned; ///< By variable: whether it is assigned, or defined twice.
};

/// Gives `program` with depths that raise unless all of its columns have one length, which walks rely on.
Program fitted(const Program& program, const std::string& operation);

/// For each variable, the node that binds it, or -1.
Nodes binders_of_variables(const Program& program);

/// For each variable, whether it is assigned, or defined by two of the `roots`.
Marks assigned_variables(const Program& program, const Nodes& roots);

/// Gives `syntax` with roles that raise for a node whose position, children or name do not suit its role.
/// `forest` is that of its depths.
Syntax checked_syntax(const Syntax& syntax, const Forest& forest, const std::string& operation,
                      std::source_location at);

/// Raises `CheckError` if an operator's name is negative, or is that of another.
void require_distinct_operators(const Language& language);

/// The position of each name among the language's operators, or -1.
Nodes operators_named(const Values& names, const Language& language);

/// Tests `property` of the operator at each position in `operators`. A position of -1 gives false.
Marks operator_has(const Nodes& operators, const Language& language,
                   const std::function<bool(const Operator&)>& property);

/// The program with only the nodes that `keep` marks.
Program keeping(const Program& program, const Marks& keep);

} // namespace espalier::tree
