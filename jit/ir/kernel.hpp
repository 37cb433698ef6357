// A kernel, as code generators see it: operations side by side over one space, in a Program of their own. It holds
// no address and no number of the program that it came from, so equal kernels share their machine code.
#pragma once

#include "ir/branches.hpp"
#include "ir/contraction.hpp"
#include "ir/operators.hpp"
#include "kernel_code.hpp"
#include "kernel_interface.hpp"

namespace espalier::detail::ir {

enum class Phase : std::uint8_t {
  early, ///< The member needs no result of this kernel.
  late,  ///< It needs the value of a scan at its own position.
  final, ///< It runs once for each row, on the results of the folds.
};

inline constexpr int not_stored = -1;

struct Member {
  Operation operation; ///< The destination of a scatter is its output.
  Phase phase = Phase::early;
  std::vector<int> outputs; ///< The output of each field, or `not_stored`.
  // These two are set in a tiled pipeline.
  std::size_t tile_stage = 0;
  std::optional<std::size_t> buffer = std::nullopt; ///< The tile's buffer that it writes to in place of an output.
};

/// Maps each value and position that the members compute to a simpler form of it.
using InteriorForms = std::map<Id, Id>;

/// A box of a kernel's space in which no test for an edge is needed.
struct Interior {
  Ids begin, end;      ///< These are empty if the kernel has no interior.
  InteriorForms forms; ///< The forms that hold inside the box.
  /// The forms of the next few rows, in terms of this row's indices. They are set if computing those rows together
  /// saves many loads.
  std::vector<InteriorForms> rows_below = {};
  /// Forms that keep their tests on the last axis, and so hold for whole rows. They are set only if all members are
  /// maps.
  InteriorForms whole_rows = {};

  explicit operator bool() const { return !begin.empty(); }
};

/// The inner positions at which the fold of a kernel can take in anything, as functions of the outer indices. The fold
/// still tests each position, so a skeleton may skip as much or as little of the rest as suits it.
struct WantedRange {
  Id begin = 0, end = 0;
};

struct Kernel {
  Program program; ///< `parameter` and `input` instructions number the kernel's own arguments.
  Ids indices;
  Ids variables; ///< The variables that the kernel itself binds. See `ClusterLaunch`.
  std::vector<Member> members;
  /// A kernel without members runs this kernel loop or `PerElement`, and has an output for each of its results.
  std::optional<Id> loop;
  /// Costly values of the early phase that the late phase needs again.
  Ids kept_for_late;
  /// The `RowOf` instructions whose position is the kernel's only index. A walk follows them without searching.
  Ids walked_rows;
  /// Loads that are contiguous along `TransposedLoads::axis`.
  Ids transposed_loads;
  /// A tiled pipeline has an interior for each stage, and any other kernel has one.
  std::vector<Interior> interiors{1};
  std::optional<WantedRange> wanted;
  Branches branches; ///< If the kernel has an interior, these apply only inside it.
  int scalars = 0, inputs = 0, outputs = 0;
  KernelTraits traits;
  bool is_specialized = false;
};

/// Makes those scalars constants. The kernel still takes them all, and gives the same bits.
void specialize(Kernel& kernel, const Pins& pins);

/// Whether the members that only store may visit a position twice. They may not if the kernel prints.
bool may_repeat_stores(const Kernel& kernel);
/// Whether all members may visit a position twice, which holds for maps and for idempotent folds.
bool is_repeatable(const Kernel& kernel);
bool only_stores(const Kernel& kernel);

/// The number of the member that is the kernel's only fold, if all others run after it.
std::optional<std::size_t> only_fold(const Kernel& kernel);
/// The parts of a kernel that is a contraction.
std::optional<Contraction> contraction_of(const Kernel& kernel);
/// Whether adding `value` to a field of a fold cannot change its result.
bool adds_nothing(const Program& program, const Operation& fold, std::size_t field, Id value);

/// Whether `root` needs the value of a scan or fold of the same kernel.
bool uses_member_value(const Program& program, Id root);

/// Gives the index if this is a lookup in a table of bytes by a byte. Such a load has no guard, which proves that the
/// table has all 256 entries.
std::optional<Id> byte_table_index(const Program& program, const Instruction& load);

/// Estimates the machine instructions for one instruction, not counting its operands.
std::int64_t cost_of(const Program& program, Id id);

} // namespace espalier::detail::ir
