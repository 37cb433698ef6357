// Loops and conditions whose bodies assign C++ variables. They make the same graphs as `while_loop`, and suit code
// whose state depends on data that is known only as it is traced, such as the names in a rule.
#pragma once

#include <espalier/tree.hpp>

namespace espalier::tree {

using Truth = Exp<bool>;

/// Refers to a variable that a body assigns: a scalar or a vector of one field.
struct Assigned {
  template <class X>
  Assigned(X& variable)
      : get([&variable] { return detail::fields_of(variable)[0]; }),
        set([&variable](const detail::Value& value) { variable = X(detail::Trusted{}, {value}); }) {}

  std::function<detail::Value()> get;
  std::function<void(const detail::Value&)> set;
};

using State = std::vector<Assigned>;

State operator+(State first, const State& second);

/// `body` may assign only the variables of `state`, which hold their last values afterwards.
void repeat_while(const State& state, const std::function<Truth()>& test, const std::function<void()>& body);
/// Unlike `cond`, this always is a branch, and never copies an array.
void when(const Truth& condition, const State& state, const std::function<void()>& body);

} // namespace espalier::tree
