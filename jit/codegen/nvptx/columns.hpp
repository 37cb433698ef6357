// The scans of one block. Memory is read and written with neighboring threads on neighboring vectors, but a scan is
// cheapest where each thread has a run of its own, so elements pass through columns in shared memory.
#pragma once

#include "codegen/nvptx/look_back.hpp"

namespace espalier::detail::codegen::nvptx {

/// Hands out the scratch columns of a thread block, in shared memory if all of them fit there.
class ColumnMemory {
public:
  explicit ColumnMemory(const Context& context);

  /// The elements of a block that each thread has.
  [[nodiscard]] int run() const { return run_; }
  Pointer column(Type type, int per_thread);

private:
  const Context& context_;
  int run_;
  int used_bytes_ = 0;
};

class Columns {
public:
  Columns(const Context& context, const Team& team, ColumnMemory& memory);

  /// Leaves the elements at the current position in the columns. `slot` counts within the thread block.
  void fill(Lanes slot) const;
  /// Scans the `count` elements that the team has left. Every thread of the thread block must reach it.
  void scan(Lanes count, LookBack* look_back) const;
  /// Makes the scans' values at the current position known to later members, and stores them.
  void publish(Lanes slot) const;

  [[nodiscard]] bool has_scans() const { return !scans_.empty(); }

private:
  struct Scan {
    const Monoid* monoid;
    std::vector<Pointer> items; ///< The elements, then their totals within each thread's run.
    TotalArray prefixes;        ///< What comes before each run.
  };
  /// Takes an element's fields and whether it exists, and gives what replaces it.
  using Visit = std::function<std::vector<Lanes>(const std::vector<Lanes>&, Lanes)>;

  void walk_run(const std::vector<Pointer>& columns, Lanes count, const Visit& visit) const;
  void scan_runs(const Scan& scan, Lanes count, LookBack* look_back) const;

  /// The thread whose run holds `slot`, and the place in that run.
  [[nodiscard]] std::pair<Lanes, Lanes> owner_of(Lanes slot) const;

  const Context& context_;
  Builder& builder_;
  Emitter& emitter_;
  const Team& team_;
  int run_; ///< Elements per thread.
  std::vector<Monoid> monoids_;
  std::vector<Scan> scans_;

  std::vector<std::pair<ir::Id, Pointer>> kept_for_late_;
};

} // namespace espalier::detail::codegen::nvptx
