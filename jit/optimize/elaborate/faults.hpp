// Failures as values. An operation that fails gives a harmless result, and a fault that travels beside it until it is
// certain to matter.
#pragma once

#include "failure.hpp"
#include "ir/builder.hpp"

namespace espalier::detail {

/// What a site's number means. It names an entry, so that each call can report its own source position.
struct FailureSite {
  std::uint32_t entry = 0;
  Reason reason = Reason::check;
  std::size_t details = 0;
  std::size_t split = 0;
};

/// What a form of a program takes for granted. If that proves false, its run ends with `Reason::speculation`.
enum class Speculation : std::uint8_t {
  /// The usual form. Work that is hoisted out of a function or a step must not fail the program if there are no
  /// elements
  /// or no steps, but to carry its failures as values until that is known would cost kernels and proofs about shapes.
  hoisted_work_succeeds,
  /// Carries those failures as values.
  none,
  /// Does that too, and leaves out vast work whose need cannot be known beforehand. It runs after a `MemoryError`.
  vast_work_is_unneeded,
};

namespace ir {

struct Fault {
  Id flag = Program::no;
  Ids words = {}; ///< The site's number, then its details, each as an `int64_t`.

  explicit operator bool() const { return flag != Program::no; }
  [[nodiscard]] Ids fields() const { return join({flag}, words); }
  static Fault from(std::span<const Id> fields) {
    return {.flag = fields[0], .words = {fields.begin() + 1, fields.end()}};
  }
};

class Faults {
public:
  Faults(Builder builder, std::vector<FailureSite>& sites) : builder_(builder), sites_(&sites) {}

  /// A fault where `failed` holds. Its details are two lists of scalars of any type.
  Fault when(Id failed, std::uint32_t entry, Reason reason, const Ids& details, const Ids& more = {});
  /// `a` where it has failed, and otherwise `b`.
  Fault first(const Fault& a, const Fault& b);
  Fault select(Id condition, const Fault& a, const Fault& b);
  Fault only_if(Id condition, Fault fault);
  /// Gives `value`, or ends the run.
  Id raise(const Fault& fault, Id value);
  /// Gives `value`, and prints the message where `line` holds.
  Id print(const Fault& line, Id value);
  /// The fault of the first position of a space that has one.
  Fault first_in(const Ids& indices, const Fault& fault, Id guard, Id needed);
  /// Adds fields to a fold, scan or scatter that carry its operator's fault along with its results.
  void carry_through(Operation& operation, const Fault& fault);
  /// The fields of a fault that has not happened, as many as `model` has.
  Ids none_like(const Fault& model);

private:
  Id word_of(Id detail);

  Builder builder_;
  std::vector<FailureSite>* sites_;
};

} // namespace ir
} // namespace espalier::detail
