// Groups the dense programs into suites, each with its targets.
#include "against_twin.hpp"

std::vector<Suite> dense_suites() {
  return {{"Dense, first attempt", first_attempts(), {.must = 0.9, .aim = 0.6}, {.must = 2, .aim = 1}},
          {"Dense, further", further_problems(), {}, {}}};
}
