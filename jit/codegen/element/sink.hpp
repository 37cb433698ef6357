// What an operation inside one element does with each of its positions, given the loops that visit them in order.
#pragma once

#include "codegen/element/element.hpp"
#include "codegen/monoid.hpp"

namespace espalier::detail::codegen {

class Sink {
public:
  /// Emits what has to happen even if the pass is skipped.
  Sink(Element& element, const ElementStep& step, ir::Id id);
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  [[nodiscard]] const ir::InnerPass& pass() const { return pass_; }
  [[nodiscard]] const ir::Operation& operation() const { return member_.operation; }
  /// Whether it keeps a long sum in two parts, and so must `settle` now and then.
  [[nodiscard]] bool settles() const { return !earlier_.empty(); }
  /// False once no later element can change the result. It is empty if that cannot happen.
  [[nodiscard]] std::optional<Lanes> is_undecided() const;

  // These come in pairs, from the outside in: around the whole pass, each total, and each run of vectors.
  void begin();
  void end();
  void begin_total();
  void end_total();
  void begin_vectors();
  void end_vectors();

  /// Takes the current position, or a vector of them, where `keep` holds.
  void take(Lanes keep);
  void settle() const;
  [[nodiscard]] std::vector<Emitter::Value> results() const;

private:
  [[nodiscard]] Pointer array(std::size_t field) const;
  [[nodiscard]] Total recent() const;
  [[nodiscard]] Total with_earlier(const Total& total) const;
  [[nodiscard]] Total combine(const Total& left, const Total& right, Lanes keep) const;
  void store(const Total& fields) const;
  void fold(Lanes keep);
  void find_fault(Lanes keep);
  void scan();
  void filter(Lanes keep);
  void scatter(Lanes keep);
  void add_rounding_errors(std::size_t field, Pointer errors);

  /// The position and the rounding error of each update of a long floating-point scatter.
  struct ErrorLog {
    Lanes is_kept;
    Variable positions;
    std::map<std::size_t, Variable> errors; ///< By field.
  };

  Element& element_;
  Emitter& emitter_;
  Builder& builder_;
  ir::Id id_;
  ir::InnerPass pass_;
  ir::Member member_;
  std::optional<Monoid> monoid_;
  std::vector<Variable> addresses_;   ///< Of the arrays that it makes.
  std::vector<Pointer> destinations_; ///< Those of a scatter, which a loop around it can see to be its own buffers.
  std::vector<Variable> recent_, earlier_;
  std::vector<Variable> lanes_; ///< During a run of vectors, the total of each lane.
  Variable count_;              ///< The elements that a filter has kept, or the entries in the log.
  bool extends_in_place_;
  std::optional<ErrorLog> log_;
};

} // namespace espalier::detail::codegen
