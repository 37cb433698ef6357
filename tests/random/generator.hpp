// Writes random, well-typed programs whose results are exact, so that all configurations must agree on them.
//
// Every decision is read from a tape of numbers, and 0 is always the simplest choice. So a failing program shrinks by
// cutting and zeroing its tape.
#pragma once

#include "configurations.hpp"

#include <set>

using Tape = std::vector<std::uint32_t>;
using Scalar = es::Exp<int>;
using Nested = es::Vector<es::Vector<int>>;

/// An array of the program, with an upper bound on its number of elements.
struct Sized {
  es::Array<int> array;
  std::int64_t bound = 0;
};

/// What a function may refer to, and how often it runs.
struct Environment {
  std::vector<Scalar> scalars;
  std::vector<Sized> arrays;
  std::int64_t repeats = 1;
  int depth = 0;
};

enum class Step : std::uint8_t {
  map,
  zip_with,
  reverse,
  rotate,
  slice,
  concat,
  transpose,
  replicate,
  reshape,
  gather, // Producers that fuse.
  fold,
  scan,
  filter,
  scatter,
  update,
  cond,
  loop,
  check,
  materialize,
  rows,
  stack,
  sort,
  nearest,
  key,
  ragged,
  stencil,
  count,
};

class Generator {
public:
  /// With an engine over ranks, most inputs are split.
  explicit Generator(Tape tape, const es::Engine* engine = nullptr) : tape_(std::move(tape)), engine_(engine) {}

  /// Three arrays that share work. Now and then, the first depends on something that may fail.
  std::vector<es::Array<int>> program();
  /// One array of a few steps, which compiles in a fraction of the time.
  std::vector<es::Array<int>> short_program() { return {array({}, 1 + pick(3)).array}; }
  /// The same inside a function, where some elements may skip the steps.
  std::vector<es::Array<int>> inner_program();
  /// One step applied to the result of another, on a vector.
  es::Array<int> pair(Step producer, Step consumer);

  /// The steps that were taken, for people.
  [[nodiscard]] const std::string& log() const { return log_; }
  [[nodiscard]] std::size_t used() const { return next_; }
  /// Each step, and whether it was inside a function.
  [[nodiscard]] const std::set<std::pair<Step, bool>>& steps() const { return steps_; }

private:
  int pick(int choices);
  template <class T> const T& pick(const std::vector<T>& choices) {
    return choices[static_cast<std::size_t>(pick(static_cast<int>(choices.size())))];
  }
  static Environment inside(Environment outer, std::int64_t repeats, const std::vector<Scalar>& parameters);

  [[nodiscard]] es::Array<int> placed(const es::Array<int>& input) const {
    return engine_ != nullptr ? placed_for(*engine_, input) : input;
  }

  // scalars.cpp
  Scalar scalar(const Environment& environment, int size);
  Scalar arithmetic(const Scalar& a, const Scalar& b);
  template <class T> Scalar arithmetic_in(const Scalar& a, const Scalar& b);
  Scalar guarded(const Environment& environment, const Scalar& a, const Scalar& b);
  Scalar summary(const Environment& environment);
  Scalar scalar_loop(const Environment& environment, const Scalar& a, const Scalar& b);
  es::Exp<bool> condition(const Environment& environment);
  std::function<Scalar(Scalar, Scalar)> associative(bool must_commute);

  // arrays.cpp
  es::Array<int> view(const Longs& shape);
  Sized source(const Environment& environment);
  Sized array(const Environment& environment, int steps);
  Sized apply(Step step, const Environment& environment, const Sized& input);
  es::Array<int> like(const Environment& environment, const Sized& model);
  Sized rearrange(Step step, const Environment& environment, const Sized& input);
  Sized combine(Step step, const Sized& input);
  Sized scatter(const Environment& environment, const Sized& input);
  Sized loop(const Environment& environment, const Sized& input);
  Sized nest(Step step, const Environment& environment, const Sized& input);

  Sized stencil(const Environment& environment, const Sized& input);

  // rows.cpp
  Sized sort(const Environment& environment, const Sized& input);
  Sized nearest(const Sized& input);
  Sized key(const Environment& environment, const Sized& input);
  es::Vector<int> fold_rows(const es::Matrix<int>& group, const Scalar& key);
  Sized ragged(const Environment& environment, const Sized& input);
  Nested cut(const es::Vector<int>& flat);
  Nested change_rows(const Environment& environment, const Nested& rows, std::int64_t bound);
  es::Vector<int> change_row(const Environment& environment, const es::Vector<int>& row, std::int64_t bound);
  es::Vector<int> row_loop(const Environment& environment, const es::Vector<int>& row);

  Tape tape_;
  const es::Engine* engine_;
  std::size_t next_ = 0;
  std::string log_;
  std::set<std::pair<Step, bool>> steps_;
};

/// The most evaluations of any function, which keeps the interpreter quick.
inline constexpr std::int64_t most_work = 40000;
