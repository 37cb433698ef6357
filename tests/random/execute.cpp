#include "random/execute.hpp"

#include "ranks/support.hpp"

#ifdef ESPALIER_TEST_MPI
#include <espalier/mpi.hpp>
#endif

#include <cstring>
#include <typeinfo>

namespace random_programs {
namespace {

using Numbers = std::vector<std::int64_t>;

/// The positions of the inputs in a data set.
enum Position : std::uint8_t { at_n, at_u, at_v, at_m, at_r, at_s, at_p };

std::vector<int> values_of(const Input& input) {
  std::vector<int> values;
  for (const std::vector<int>& row : input.rows) values.insert(values.end(), row.begin(), row.end());
  return values;
}

std::vector<Point> points_of(const Input& input) {
  std::vector<Point> points;
  for (const int x : input.rows[0]) points.push_back({x, static_cast<std::int16_t>(x * x % 7)});
  return points;
}

Numbers shape_of(const DataSet& data, Position at) {
  return at == at_m ? Numbers{std::ssize(data[at].rows), data[at].width} : Numbers{std::ssize(data[at].rows[0])};
}

Numbers strides_of(const Numbers& shape, Layout layout) {
  const std::int64_t width = shape.back();
  Numbers both{width, 1};
  if (layout == Layout::column_major) both = {1, shape.size() == 2 ? shape[0] : 3};
  if (layout == Layout::gaps) both = {(2 * width) + 1, 2};
  if (layout == Layout::backward) both = {-width, -1};
  if (layout == Layout::repeating) both = {0, 1};
  return {both.end() - std::ssize(shape), both.end()};
}

/// Memory in which an input lies as a layout says.
class Viewed {
public:
  Viewed(const DataSet& data, Position at, Layout layout)
      : shape_(shape_of(data, at)), strides_(strides_of(shape_, layout)) {
    const std::vector<int> values = values_of(data[at]);
    memory_.assign((6 * values.size()) + 2, -12345);
    first_ = reinterpret_cast<char*>(&memory_[3 * values.size()]) + (layout == Layout::unaligned ? 1 : 0);
    for (std::int64_t k = 0; const int value : values) {
      const std::int64_t place = (k / shape_.back() * strides_[0]) + (k % shape_.back() * strides_.back());
      std::memcpy(first_ + (place * std::int64_t{sizeof value}), &value, sizeof value);
      ++k;
    }
  }

  [[nodiscard]] es::View<const int> view() const { return {reinterpret_cast<const int*>(first_), shape_, strides_}; }

private:
  Numbers shape_, strides_;
  std::vector<int> memory_;
  char* first_;
};

es::Array<int> regular(const DataSet& data, Position at) { return es::use(values_of(data[at]), shape_of(data, at)); }

es::Tensor<Vec> ragged(const Input& input) {
  static const es::Engine plain({.target = es::Target::interpreter});
  return plain.run(es::use(input.rows));
}

template <class T, int R> void record_whole(Outcome& outcome, const es::Tensor<T, R>& tensor) {
  if constexpr (std::is_integral_v<T>) {
    outcome.parts.emplace_back("shape", tensor.shape());
    outcome.parts.emplace_back("values", Numbers(tensor.begin(), tensor.end()));
  } else if constexpr (requires { tensor.offsets(); }) {
    const es::Tensor<std::int64_t, 1> offsets = tensor.offsets();
    outcome.parts.emplace_back("offsets", Numbers(offsets.begin(), offsets.end()));
    record_whole(outcome, tensor.values());
  } else {
    record_whole(outcome, tensor.template field<0>());
    record_whole(outcome, tensor.template field<1>());
  }
}

template <class T> void record(Outcome& outcome, const es::Engine& engine, const T& value) {
  if constexpr (std::is_same_v<T, int>) {
    outcome.parts.emplace_back("value", Numbers{value});
  } else if constexpr (std::is_same_v<T, Point>) {
    outcome.parts.emplace_back("members", Numbers{value.x, value.y});
  } else if constexpr (requires { value.shape(); }) {
#ifdef ESPALIER_TEST_MPI
    if (engine.options().ranks) return record_whole(outcome, es::mpi::collect(engine, value));
#endif
    record_whole(outcome, value);
  } else {
    std::apply([&](const auto&... members) { (record(outcome, engine, members), ...); }, value);
  }
}

template <class F> Outcome outcome_of(const F& function, const es::Engine& engine, const DataSet& data, Layout layout) {
  const int n = data[at_n].rows[0][0];
  const es::Array<int> v = placed_for(engine, regular(data, at_v));
  const es::Tensor<Vec> r = ragged(data[at_r]);
  const es::Tensor<Vec> s = ragged(data[at_s]);
  const std::vector<Point> points = points_of(data[at_p]);
  Outcome outcome;
  try {
    if (layout == Layout::packed) {
      const es::Array<int> u = placed_for(engine, regular(data, at_u));
      const es::Array<int> m = placed_for(engine, regular(data, at_m));
      record(outcome, engine, function(n, u, v, m, r, s, es::use(points)));
    } else {
      const Viewed u(data, at_u, layout);
      const Viewed m(data, at_m, layout);
      record(outcome, engine, function(n, u.view(), v, m.view(), r, s, points));
    }
  } catch (const std::exception& error) {
    return {.error = typeid(error).name(), .message = error.what(), .parts = {}};
  }
  return outcome;
}

template <class Result> Executable executable_of(const Program& program, const es::Engine& engine) {
  // Since the rank of `m` is left open, the function is traced at its first call, and a kernel that never runs is never
  // compiled.
  const auto body = [&program](Int n, Vec u, Vec v, es::Array<int> m, Rows r, Rows s, Dots p) {
    return std::any_cast<Result>(build(program, {n, u, v, m.as_rank<2>(), r, s, p}));
  };
  const auto run = [engine, function = engine.compile(body)](const DataSet& data, Layout layout) {
    return outcome_of(function, engine, data, layout);
  };
  const auto explain = [engine, body](const DataSet& data) {
    // The value is read from an array, because a literal would be folded into the program, and a parameter would not.
    const Int n = es::use(data[at_n].rows[0])[0];
    return engine.explain(body(n, es::use(data[at_u].rows[0]), es::use(data[at_v].rows[0]), regular(data, at_m),
                               es::use(data[at_r].rows), es::use(data[at_s].rows), es::use(points_of(data[at_p]))));
  };
  return {run, explain};
}

/// A long list is cut short. The seed gives all of it.
template <class List, class F> std::string braced(const List& list, const F& show) {
  constexpr std::size_t most_shown = 100;
  std::string text;
  for (std::size_t k = 0; k < std::min(list.size(), most_shown); ++k) text += (k > 0 ? ", " : "") + show(list[k]);
  if (list.size() > most_shown) text += " /* and " + std::to_string(list.size() - most_shown) + " more */";
  return "{" + text + "}";
}

template <class T> std::string listed(const std::vector<T>& list) {
  return braced(list, [](T value) { return std::to_string(value); });
}

} // namespace

Executable executable(const Program& program, const es::Engine& engine) {
  Executable made;
  for_each_result_type([&]<class T>(std::type_identity<T>, int /*weight*/) {
    if (program[program.result].type == &type_of<T>) made = executable_of<T>(program, engine);
  });
  return made;
}

std::string print(const DataSet& data, Layout layout) {
  const auto flat = [&](Position at) {
    const Numbers shape = shape_of(data, at);
    const std::string note = layout == Layout::packed || at == at_v ? ""
                             : layout == Layout::unaligned
                                 ? " /* as an unaligned view */"
                                 : " /* as a view with the strides " + listed(strides_of(shape, layout)) + " */";
    const std::string values = "std::vector<int>" + listed(values_of(data[at]));
    return (at == at_m ? "es::use(" + values + ", " + listed(shape) + ")" : values) + note;
  };
  const auto nested = [&](Position at) { return "std::vector<std::vector<int>>" + braced(data[at].rows, listed<int>); };
  const std::string points = "std::vector<Point>" + braced(points_of(data[at_p]), [](Point point) {
                               return listed(Numbers{point.x, point.y});
                             });
  return std::to_string(data[at_n].rows[0][0]) + ",\n  /*u=*/" + flat(at_u) + ",\n  /*v=*/" + flat(at_v) +
         ",\n  /*m=*/" + flat(at_m) + ",\n  /*r=*/" + nested(at_r) + ",\n  /*s=*/" + nested(at_s) + ",\n  /*p=*/" +
         (layout == Layout::packed ? "es::use(" + points + ")" : points);
}

} // namespace random_programs
