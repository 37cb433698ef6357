// Groups the irregular programs into suites, each with its targets.
#include "against_twin.hpp"

std::vector<Suite> irregular_suites(std::size_t side) {
  using namespace irregular;
  Problems all;
  for (const auto problems_of : {event_problems, graph_problems, text_problems, table_problems}) {
    const Problems some = problems_of(std::size_t{4096} * 4096 / (side * side));
    std::ranges::copy(some.first_attempts, std::back_inserter(all.first_attempts));
    std::ranges::copy(some.further, std::back_inserter(all.further));
  }
  return {{"Irregular, first attempt", all.first_attempts, {.must = 1, .aim = 0.6}, {.must = 2, .aim = 1}},
          {"Irregular, further", all.further, {}, {}}};
}
