#include "statements.hpp"

namespace espalier::tree {

State operator+(State first, const State& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void repeat_while(const State& state, const std::function<Truth()>& test, const std::function<void()>& body) {
  using detail::Fields;
  const auto values = [&] {
    Fields all;
    for (const Assigned& variable : state) all.add(variable.get());
    return all;
  };
  const auto assign = [&](const Fields& all) {
    for (std::size_t k = 0; k < state.size(); ++k) state[k].set(all[k]);
  };
  const auto holds = [&](const Fields& now) {
    assign(now);
    return Fields(detail::fields_of(test()));
  };
  const auto step = [&](const Fields& now) {
    assign(now);
    body();
    return values();
  };
  assign(detail::graph::loop(values(), holds, step, {"while_loop", std::source_location::current()}));
}

void when(const Truth& condition, const State& state, const std::function<void()>& body) {
  Truth is_due = condition;
  repeat_while(
      state + State{is_due}, [&] { return is_due; },
      [&] {
        body();
        is_due = false;
      });
}

} // namespace espalier::tree
