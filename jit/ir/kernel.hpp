// A kernel, as code generators see it: operations side by side over one space, in a Program of their own. It holds
// no address and no number of the program that it came from, so equal kernels share their machine code.
#pragma once

#include "ir/branches.hpp"
#include "ir/operators.hpp"
#include "kernel_interface.hpp"

namespace espalier::detail::ir {

enum class Stage : std::uint8_t {
  early, ///< Needs no result of this kernel.
  late,  ///< Needs a scan's value at its position.
  final, ///< Runs once per row, on the results of the folds.
};

inline constexpr int not_stored = -1;

struct Member {
  Operation operation; ///< The destination of a scatter is its output.
  Stage stage = Stage::early;
  std::vector<int> outputs; ///< For each field.
  // These two are set in a tiled pipeline.
  std::size_t tile_stage = 0;
  std::optional<std::size_t> buffer = std::nullopt; ///< Where it is stored, in place of an output.
};

/// Another form for each value and position that the members compute.
using Forms = std::map<Id, Id>;

/// A box of a kernel's space in which no test for an edge is needed.
struct Interior {
  Ids begin, end; ///< Empty if there is none.
  Forms forms;    ///< As they are there.
  /// Those of the next few rows, by this row's indices, if computing them all together saves many loads.
  std::vector<Forms> rows_below = {};
  /// Forms that keep their tests on the last axis, and so hold for all of it. Empty unless the members are maps.
  Forms whole_rows = {};

  explicit operator bool() const { return !begin.empty(); }
};

struct Kernel {
  Program program; ///< `parameter` and `input` instructions number the kernel's own arguments.
  Ids indices;
  Ids variables; ///< Those that the kernel itself binds. See `ClusterLaunch`.
  std::vector<Member> members;
  /// In place of members: one loop, at each position, with an output for each field of its state.
  std::optional<Id> loop;
  /// Costly values of the early stage that the late stage needs again.
  Ids kept_for_late;
  /// The `segment` instructions of the kernel's one index, which a walk can follow without searching.
  Ids segments;
  /// Loads that are contiguous along `TransposedLoads::axis`.
  Ids transposed_loads;
  /// One, or one for each stage.
  std::vector<Interior> interiors{1};
  Branches branches; ///< Of the interior, if there is one.
  int scalars = 0, inputs = 0, outputs = 0;
  KernelTraits traits;
  bool is_specialized = false;
};

/// One of a kernel's scalars, with the value that is compiled in.
struct Pin {
  std::size_t scalar = 0;
  Bits value = 0;
  bool operator==(const Pin&) const = default;
};
using Pins = std::vector<Pin>;

/// Makes those scalars constants. The kernel still takes them all, and gives the same bits.
void specialize(Kernel& kernel, const Pins& pins);

/// Whether it changes nothing to visit a position twice, for the members that only store.
bool may_repeat_stores(const Kernel& kernel);
/// The same, for all members.
bool is_repeatable(const Kernel& kernel);
bool only_stores(const Kernel& kernel);

/// Whether `root` needs the value of a scan or fold of the same kernel.
bool uses_partial(const Program& program, Id root);

/// The index, if this loads a byte at a byte's position. Needing no guard, that is proved safe for all 256.
std::optional<Id> byte_table_index(const Program& program, const Instruction& load);

/// Rough machine instructions for one instruction, not counting its operands.
std::int64_t cost_of(const Program& program, Id id);

} // namespace espalier::detail::ir
