// What a node means to the passes, and what its `value` is. A name is a small number, as from `Symbols`.
//
// The passes test ranges of these: leaves are `integer` to `variable`, names `variable` to `binder`, and blocks come
// last.
#pragma once

#include <cstdint>

namespace espalier::tree::role {

/// Anything else. It may have effects and run its children any number of times, so nothing moves out of it.
inline constexpr std::uint8_t other = 0;
inline constexpr std::uint8_t integer = 1;    ///< A leaf: the number.
inline constexpr std::uint8_t boolean = 2;    ///< A leaf: 0 or 1.
inline constexpr std::uint8_t constant = 3;   ///< A leaf: any other literal that counts as true.
inline constexpr std::uint8_t variable = 4;   ///< A leaf: its name.
inline constexpr std::uint8_t assignment = 5; ///< A name. Its one child is the new value.
/// A name. In a function it is a parameter, and a leaf. In a block or as a root, its one child is the first value.
inline constexpr std::uint8_t binder = 6;
inline constexpr std::uint8_t function = 7;   ///< Its children are its parameters, then its body.
inline constexpr std::uint8_t condition = 8;  ///< Its children are a test and two branches.
inline constexpr std::uint8_t call = 9;       ///< Its children are what is called, then the arguments.
inline constexpr std::uint8_t operation = 10; ///< An operator's name. Its children are the operands.
// A block runs its binders and expressions in order, and has the value of the last, which is no binder.
inline constexpr std::uint8_t block = 11; ///< A binder's name is known after it.
/// The binders come first, and their names are known after the last.
inline constexpr std::uint8_t parallel_block = 12;
inline constexpr std::uint8_t recursive_block = 13; ///< The binders' names are known throughout.

} // namespace espalier::tree::role
