// What a report knows.
#pragma once

#include "engine_state.hpp"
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
  std::vector<const step::Launch*> launches;
  std::map<Slot, std::string> buffer_names;
  int temporaries = 0;
  std::vector<ranks::Exchange> exchanges;
};

/// As in "fold over [1000]".
std::string work_of(const Explanation& explanation, const step::Launch& launch);
/// For an engine over ranks. Raises `DistributionError` for a program that they would refuse.
std::vector<ranks::Exchange> exchanges_in(const Explanation& explanation, const Arguments& arguments);
std::string describe(const Explanation& explanation, const ranks::Exchange& exchange);
/// For Graphviz.
std::string picture_of(const Explanation& explanation);
/// A sentence for each pair of the user's operations that are apart.
std::vector<std::string> separations_in(const Explanation& explanation);

} // namespace espalier::detail
