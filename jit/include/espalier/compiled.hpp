// A function that was traced and compiled once, and is called on data.
#pragma once

#include <espalier/detail/call.hpp>

namespace espalier {
namespace detail {
template <class F, class Out, class... P>
auto compile_as(const std::shared_ptr<EngineState>& engine, F function, std::function<Out(P...)>* signature);
struct ExportAccess;
} // namespace detail

/// Any number of threads may call a compiled function at once. It keeps its engine's resources alive.
template <class Output, class... Parameters> class Compiled {
public:
  /// Takes C++ scalars, ranges, views, `Tensor`s and arrays. Contiguous ranges and views are not copied.
  template <class... X> detail::value_t<Output> operator()(const X&... arguments) const {
    static_assert(sizeof...(X) == sizeof...(Parameters),
                  "espalier: a compiled function takes one argument per parameter");
    detail::Call call(function_);
    (detail::add_argument<Parameters>(call, arguments), ...);
    if constexpr (detail::holds_partial_struct<Output>()) {
      return detail::collect<Output>(call.run_and_note_struct_order(detail::struct_columns<Output>));
    } else {
      return detail::collect<Output>(call.run());
    }
  }

  /// Writes the result to `out`, which must have the result's size and may also be an argument. For several results,
  /// `out` is a `std::tuple`, as from `std::tie`, with a range for each array and a variable for each number.
  template <class Out, class... X> void into(Out&& out, const X&... arguments) const {
    static_assert(sizeof...(X) == sizeof...(Parameters),
                  "espalier: into takes the destination, then one argument per parameter");
    detail::Call call(function_);
    detail::add_destination<Output>(call, out);
    (detail::add_argument<Parameters>(call, arguments), ...);
    std::size_t next = 0;
    detail::assign_numbers<Output>(out, call.run_into_destination(), next);
  }

  /// Describes what a call with these arguments runs.
  template <class... X> [[nodiscard]] Report explain(const X&... arguments) const {
    static_assert(sizeof...(X) == sizeof...(Parameters), "espalier: explain takes one argument per parameter");
    detail::Call call(function_);
    (detail::add_argument<Parameters>(call, arguments), ...);
    return call.explain();
  }

private:
  template <class F, class Out, class... P>
  friend auto detail::compile_as(const std::shared_ptr<detail::EngineState>&, F, std::function<Out(P...)>*);
  friend struct detail::ExportAccess;
  explicit Compiled(const detail::Function& function) : function_(function) {}

  detail::Function function_;
};

namespace detail {

template <class F, class Out, class... P>
auto compile_as(const std::shared_ptr<EngineState>& engine, F function, std::function<Out(P...)>* /*signature*/) {
  const auto trace = [function](const Fields& fields) mutable {
    return outputs_of(call_on<std::decay_t<P>...>(function, fields));
  };
  return Compiled<staged_t<Out>, std::decay_t<P>...>(Function(engine, {parameter_for<std::decay_t<P>>()...}, trace));
}

} // namespace detail
} // namespace espalier
