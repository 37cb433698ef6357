// The data behind a `Report`, and the functions that present it.
#pragma once

#include "engine/engine_state.hpp"
#include "ranks/preview.hpp"
#include "report/user_graph.hpp"

namespace espalier::detail {

struct Explanation {
  std::shared_ptr<EngineState> engine;
  Lowered lowered;
  UserGraph graph;
  Target target = Target::cpu;
  std::string reason;
  std::size_t inputs = 0;
  std::vector<std::optional<Bits>> scalars;
  std::vector<const step::Launch*> launches; ///< The launches that the report shows. They point into `lowered`.
  std::map<Slot, std::string> buffer_names;
  int temporaries = 0;
  bool has_huge_rows = false; ///< The extents alone show that some rows are too large for one thread.
  std::vector<ranks::Exchange> exchanges;

  [[nodiscard]] const ir::Kernel& kernel_of(const step::Launch& launch) const {
    return *lowered.kernels[launch.kernel].kernel;
  }
};

/// `constants` are those of the program that runs. The caches keep too little of that program to explain it, but the
/// optimizer makes the same one again from them.
std::shared_ptr<const Explanation> explanation_of(std::shared_ptr<EngineState> engine, const Listing& listing,
                                                  const Arguments& arguments, const Constants& constants);
/// A copy in whose kernels each scalar with a known value is a constant.
std::shared_ptr<const Explanation> with_specialized_kernels(const Explanation& explanation);

/// Whether the report shows a launch. A Plan for ranks has several ways to run some kernels, of which the sizes choose
/// one. The kernels for huge rows are shown only if some are known to run.
bool is_shown(const Explanation& explanation, const step::Launch& launch);
/// The value of an extent. One that only a run can tell is assumed to be large.
std::int64_t likely_value(const Explanation& explanation, Slot extent);
std::vector<std::int64_t> likely_extents(const Explanation& explanation, const step::Launch& launch);

/// A line for each launch, and for each other step that moves an array.
std::string text_of(const Explanation& explanation);
std::string llvm_ir_of(const Explanation& explanation);
std::string assembly_of(const Explanation& explanation);
/// As in "fold over [1000]".
std::string work_of(const Explanation& explanation, const step::Launch& launch);
/// What the ranks of the engine would exchange. Raises `DistributionError` for a program that they would refuse.
std::vector<ranks::Exchange> exchanges_in(const Explanation& explanation, const Arguments& arguments);
std::string describe(const Explanation& explanation, const ranks::Exchange& exchange);
/// The user's graph in the DOT language of Graphviz.
std::string picture_of(const Explanation& explanation);
/// A sentence for each way in which nested work runs, with the reason.
std::vector<std::string> nested_work_in(const Explanation& explanation);
/// A sentence for each pair of the user's operations that are not fused.
std::vector<std::string> separations_in(const Explanation& explanation);

} // namespace espalier::detail
