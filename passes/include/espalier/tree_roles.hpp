// The roles, which say what a node means to the passes. The comment on each role says what the node's `value` is. A
// name is a small number, as from `Symbols`.
//
// The passes test ranges of roles, so their order matters: the leaves are `integer` to `variable`, the nodes with names
// are `variable` to `binder`, and the blocks come last.
#pragma once

#include <cstdint>

namespace espalier::tree::role {

/// Anything else. It may have effects and run its children any number of times, so nothing moves out of it.
inline constexpr std::uint8_t other = 0;
inline constexpr std::uint8_t integer = 1;    ///< A leaf whose value is the number.
inline constexpr std::uint8_t boolean = 2;    ///< A leaf whose value is 0 or 1.
inline constexpr std::uint8_t constant = 3;   ///< A leaf for any other literal. It counts as true.
inline constexpr std::uint8_t variable = 4;   ///< A leaf whose value is its name.
inline constexpr std::uint8_t assignment = 5; ///< Its value is a name, and its one child is what is assigned.
/// Its value is a name. In a function it is a parameter, and a leaf. In a block or as a root, its one child is the
/// initial value.
inline constexpr std::uint8_t binder = 6;
inline constexpr std::uint8_t function = 7;   ///< Its children are its parameters, then its body.
inline constexpr std::uint8_t condition = 8;  ///< Its children are a test and two branches.
inline constexpr std::uint8_t call = 9;       ///< Its children are what is called, then the arguments.
inline constexpr std::uint8_t operation = 10; ///< Its value is an operator's name. Its children are the operands.
// A block runs its binders and expressions in order. It has the value of its last child, which must not be a binder.
inline constexpr std::uint8_t block = 11; ///< Each name is in scope after its binder.
/// The binders come first, and their names are in scope after the last binder.
inline constexpr std::uint8_t parallel_block = 12;
inline constexpr std::uint8_t recursive_block = 13; ///< The binders' names are in scope throughout the block.

} // namespace espalier::tree::role
