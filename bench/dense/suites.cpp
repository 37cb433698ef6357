// Groups the dense programs into suites, each with its targets.
#include "against_twin.hpp"

#include <algorithm>

std::vector<Suite> dense_suites() {
  std::vector<Workload> others = further_problems();
  std::ranges::copy(further_idiomatic_programs(), std::back_inserter(others));
  return {{"Dense, first attempt", first_attempts(), {.must = 0.9, .aim = 0.6}, {.must = 2, .aim = 1}},
          {"Dense, idiomatic", idiomatic_programs(), {.must = 0.7, .aim = 0.5}, {.must = 1.25, .aim = 1}},
          {"Dense, further", others, {}, {}}};
}
