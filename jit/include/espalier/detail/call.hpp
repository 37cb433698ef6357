// A call of a compiled function: how its arguments and destinations lose their C++ types.
#pragma once

#include <espalier/detail/partial_structs.hpp>
#include <espalier/detail/results.hpp>
#include <espalier/report.hpp>

#include <memory>

namespace espalier::detail {

struct CallLists;
struct EngineState;
struct ExportedObject;
class FunctionState;

/// One parameter of a compiled function.
struct Parameter {
  const char* layout;
  int rank;        ///< `no_rank` for a scalar.
  Nesting nesting; ///< 0 if the rows' rank is dynamic, so that each argument brings its own nesting.
};

/// A compiled function without its types.
class Function {
public:
  /// `trace` takes the parameters' fields and gives the outputs. It runs now, or for parameters whose rank is known
  /// only at run time, once for each rank that arrives.
  Function(const std::shared_ptr<EngineState>& engine, std::initializer_list<Parameter> parameters,
           std::function<Fields(const Fields&)> trace);
  /// Loads a function that was exported, if its types still have the `signature` that they had then.
  Function(const ExportedObject& object, std::initializer_list<Parameter> parameters, const std::string& signature);
  Function(const Function& other);
  Function& operator=(const Function& other);
  ~Function();

  [[nodiscard]] FunctionState& state() const { return *state_; }

private:
  std::shared_ptr<FunctionState> state_;
};

/// One call. It collects the arguments in order, in lists that it reuses from earlier calls to avoid allocating.
class Call {
public:
  explicit Call(const Function& function);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // An argument is added in one of three ways: field by field and then `end_argument`, as a table, or as an array.
  /// Raises `ArithmeticError` for an integer that does not fit.
  void add_scalar(Type to, Type from, Bits bits);
  void add_vector(Type type, Buffer memory, std::int64_t size, std::size_t element_bytes);
  void end_argument(int rank, Nesting nesting = 1);
  void add_table(const Table& table);
  /// An array that comes straight from `use` or `borrow` is used in place. Any other array is computed first.
  void add_array(const Fields& array);
  [[nodiscard]] Table compute(const Fields& outputs) const;

  void add_destination(Type type, Buffer memory, std::int64_t size, std::size_t element_bytes);
  void add_destination(const Table& view);
  /// Skips the fields of a scalar result, which has no destination in memory and stays in the results.
  void skip_results(std::size_t fields);

  // These note that the argument or destination that was added last holds a struct with undeclared members. The struct
  // starts `fields_from_end` fields before the end.
  void mark_argument(const PartialType& type, std::size_t fields_from_end);
  void mark_destination(const PartialType& type, std::size_t fields_from_end, AssignStruct assign);

  [[nodiscard]] Report explain();
  /// Runs the call. The caller may move from the results.
  [[nodiscard]] Table& run();
  /// The same for results that hold structs with undeclared members, whose columns `find_structs` gives.
  [[nodiscard]] Table& run_and_note_struct_order(std::vector<StructColumns> (*find_structs)(const Table&));
  [[nodiscard]] const Table& run_into_destination();

private:
  FunctionState& function_;
  CallLists* lists_;
};

template <class T, class X> void add_scalar_argument(Call& call, const X& x) {
  if constexpr (is_tuple<T>) {
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      (add_scalar_argument<std::tuple_element_t<K, T>>(call, std::get<K>(x)), ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (Struct<T>) {
    read_struct(x, [&](Type type, Bits bits) { call.add_scalar(type, type, bits); });
  } else if constexpr (is_complex<T>) {
    add_scalar_argument<real_t<T>>(call, std::real(x));
    add_scalar_argument<real_t<T>>(call, std::imag(x));
  } else {
    call.add_scalar(type_of<T>(), type_of<X>(), to_bits(x));
  }
}

template <class P> constexpr Parameter parameter_for() {
  static_assert(
      Expression<P>,
      "espalier: a compiled function's parameters are es::Exp<T>, es::Vector<T>, es::Matrix<T> or es::Array<T, R>");
  return {layout_of<element_t<P>>(), rank_of<P>, has_fixed_levels<element_t<P>> ? nesting_of<element_t<P>> : 0};
}

template <class P, class X> void add_argument(Call& call, const X& x) {
  using T = element_t<P>;
  if constexpr (is_exp<P>) {
    static_assert(is_literal<X>, "espalier: this parameter takes a C++ number; for an expression, pass es::run(e)");
    static_assert(std::is_same_v<meet_t<P, X>, T>, "espalier: this argument does not fit the parameter's type");
    add_scalar_argument<T>(call, x);
    call.end_argument(no_rank);
  } else if constexpr (is_array<X> || Data<const X&>) {
    using Given = typename std::conditional_t<is_array<X>, std::type_identity<X>, InputOf<X>>::type;
    static_assert(
        admits<T, element_t<Given>>,
        "espalier: this argument has another element type than the parameter; write es::cast<T>(es::borrow(data))");
    static_assert(ranks_agree(rank_of<Given>, rank_of<P>),
                  "espalier: this argument has another rank than the parameter; write es::borrow(data, {h, w})");
    if constexpr (is_array<X> && !is_array<T>) {
      call.add_array(fields_of(x));
    } else if constexpr (is_array<X>) {
      const Fields outputs = outputs_of(x);
      Table results = call.compute(outputs);
      if constexpr (holds_partial_struct<X>()) note_struct_order(results, struct_columns<X>(results), outputs);
      call.add_table(table_of(collect<X>(results)));
    } else if constexpr (is_tensor<X>) {
      call.add_table(table_of(x));
    } else if constexpr (Viewable<X>) {
      call.add_table(viewed(x, {"call", {}}));
    } else if constexpr (InPlace<const X&> || is_device_span<X>) {
      elements_of(x).visit_fields([&](auto... field) { call.add_vector(std::move(field)...); });
      call.end_argument(1);
    } else {
      call.add_table(copy_of(x));
    }
  } else {
    static_assert(never<X>, "espalier: this parameter takes a range, a View, a Tensor or an Array");
  }
  for_each_partial_struct<leaf_t<T>>([&]<class S>(std::type_identity<S>, std::size_t first) {
    call.mark_argument(partial_type<S>(), field_count<T> - first);
  });
}

template <class Out>
concept Writable = (InPlace<Out> && std::ranges::output_range<Out, std::ranges::range_value_t<Out>>) ||
                   (is_device_span<std::remove_const_t<Out>> && requires(Out& out) { *out.data = {}; }) ||
                   requires(Out& out) { *viewer_t<Out>::view(out).data = {}; };

template <class X, class Out> void add_destination(Call& call, Out& out) {
  if constexpr (is_tuple<X>) {
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      (add_destination<std::tuple_element_t<K, X>>(call, std::get<K>(out)), ...);
    }(std::make_index_sequence<std::tuple_size_v<X>>{});
  } else if constexpr (is_exp<X>) {
    static_assert(Number<Out> && std::is_same_v<Out, element_t<X>>,
                  "espalier: into writes a number to a variable of its type, such as std::int64_t for an es::Index; "
                  "for any other scalar, call the function");
    call.skip_results(field_count<X>);
  } else {
    static_assert(Writable<Out>,
                  "espalier: into writes to a contiguous range, a View or a DeviceSpan that is not const");
    static_assert(std::is_same_v<range_element_t<Out>, element_t<X>>,
                  "espalier: into needs a destination of the result's element type; for rows, write es::concat(rows)");
    if constexpr (Viewable<Out>) {
      call.add_destination(viewed(out, {"into", {}}));
    } else {
      elements_of(out).visit_fields([&](auto... field) { call.add_destination(std::move(field)...); });
    }
    for_each_partial_struct<element_t<X>>([&]<class S>(std::type_identity<S>, std::size_t first) {
      call.mark_destination(partial_type<S>(), field_count<X> - first, assignment_of<S>());
    });
  }
}

template <class X, class Out> void assign_numbers(Out& out, const Table& results, std::size_t& next) {
  if constexpr (is_tuple<X>) {
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      (assign_numbers<std::tuple_element_t<K, X>>(std::get<K>(out), results, next), ...);
    }(std::make_index_sequence<std::tuple_size_v<X>>{});
  } else if constexpr (std::is_same_v<X, Exp<Out>>) {
    out = Result<X>::collect(results, next);
  } else {
    next += field_count<X>;
  }
}

} // namespace espalier::detail
