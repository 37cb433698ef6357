// Joins several lambdas into one visitor for `std::visit`.
#pragma once

namespace espalier::detail {

template <class... Cases> struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases> Overloaded(Cases...) -> Overloaded<Cases...>;

} // namespace espalier::detail
