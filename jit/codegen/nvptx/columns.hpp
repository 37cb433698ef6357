// The scans and filters of one block. Memory is read and written with neighboring threads on neighboring vectors, but
// a scan is cheapest where each thread has a run of its own, so elements pass through columns in shared memory.
#pragma once

#include "codegen/nvptx/look_back.hpp"

namespace espalier::detail::codegen::nvptx {

class Columns {
public:
  Columns(const Context& context, const Team& team);

  /// Leaves the elements at the current position in the columns. `slot` counts within the thread block.
  void fill(Lanes slot) const;
  /// Scans the `count` elements that the team has left. Every thread of the thread block must reach it.
  void scan(Lanes count, LookBack* look_back) const;
  /// Writes one element of each filter to its place, if it is kept.
  void copy_kept(Lanes slot) const;
  /// Makes the scans' values at the current position known to later members, and stores them.
  void publish(Lanes slot) const;

  [[nodiscard]] bool has_scans() const { return !scans_.empty(); }
  [[nodiscard]] bool has_filters() const { return !filters_.empty(); }

private:
  struct Scan {
    const Monoid* monoid;
    std::vector<Pointer> items; ///< The elements, then their totals within each thread's run.
    TotalArray prefixes;        ///< What comes before each run.
  };
  struct Filter {
    const ir::Member* member;
    Pointer elements;
    /// First whether an element is kept, and later also its number among the kept ones of its run, from 1.
    Pointer ranks;
    Pointer offsets;
  };
  /// Takes an element's fields and whether it exists, and gives what replaces it.
  using Visit = std::function<std::vector<Lanes>(const std::vector<Lanes>&, Lanes)>;

  Pointer column(Type type, int per_thread);
  void walk_run(const std::vector<Pointer>& columns, Lanes count, const Visit& visit) const;
  void scan_runs(const Scan& scan, Lanes count, LookBack* look_back) const;
  void count_runs(const Filter& filter, Lanes count, LookBack* look_back) const;
  /// The thread whose run holds `slot`, and the place in that run.
  [[nodiscard]] std::pair<Lanes, Lanes> owner_of(Lanes slot) const;

  const Context& context_;
  Builder& builder_;
  Emitter& emitter_;
  const Team& team_;
  int run_; ///< Elements per thread.
  int used_bytes_ = 0;
  std::vector<Monoid> monoids_;
  std::vector<Scan> scans_;
  std::vector<Filter> filters_;
  std::vector<std::pair<ir::Id, Pointer>> kept_for_late_;
};

} // namespace espalier::detail::codegen::nvptx
