// A module of PTX, read and ready to run.
#pragma once

#include "../launch.hpp"
#include "opcode.hpp"

#include <map>

namespace simulator::ptx {

/// The number of a register. Each constant and each address of a symbol has one too.
using Slot = std::size_t;

/// A thread's local memory and a module's tables lie at these addresses, far from shared and global memory.
inline constexpr Address local_memory = Address{1} << 40U, table_memory = Address{1} << 41U;

struct Operand {
  std::vector<Slot> slots = {}; ///< One, or the members of a list in braces or parentheses.
  Address offset = 0;           ///< It is added to an address in brackets.
  std::string label = {};       ///< Set instead of `slots` for a label or a function.
};

struct Statement {
  Opcode opcode;
  std::vector<Operand> operands = {};
  std::optional<Slot> predicate = std::nullopt;
  bool runs_if = true; ///< The value of the predicate.
};

struct Function {
  bool is_kernel = false;
  std::vector<Statement> statements = {};
  std::map<std::string, std::size_t> labels = {};
  std::vector<Bits> registers = {}; ///< Their first values.
  /// The size of each parameter and local array, by the slot that holds its offset in the function's frame.
  std::map<Slot, std::size_t> in_frame = {};
  std::size_t frame_bytes = 0;
  std::vector<Slot> parameters = {}, results = {};
};

/// Every function has these special registers in its first slots.
inline constexpr Slot thread_slot = 0, block_slot = 1, earlier_lanes_slot = 2;

struct Module {
  std::map<std::string, Function> functions;
  std::vector<SharedArray> shared;
  std::vector<std::byte> tables;
};

/// Raises `std::runtime_error`.
Module read_module(std::string_view text);

} // namespace simulator::ptx
