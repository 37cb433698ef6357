// Faults, which are failures carried as values. An operation that fails gives a harmless result, and its fault travels
// beside that result until it is certain to matter.
#pragma once

#include "failure.hpp"
#include "ir/builder.hpp"

#include <functional>
#include <unordered_set>

namespace espalier::detail {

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
  /// Gives the indices of the row that a failure of an entry names, if it names one.
  using RowIndices = std::function<std::optional<Ids>(std::uint32_t entry)>;

  Faults(Builder builder, std::vector<FailureSite>& sites, RowIndices row_indices)
      : builder_(builder), sites_(&sites), row_indices_(std::move(row_indices)) {}

  /// A fault that is set where `failed` holds. Its details are two lists of scalars of any type.
  Fault when(Id failed, std::uint32_t entry, Reason reason, const Ids& details, const Ids& more = {});
  /// Gives `a` where that is set, and `b` elsewhere.
  Fault first(const Fault& a, const Fault& b);
  Fault select(Id condition, const Fault& a, const Fault& b);
  Fault only_if(Id condition, Fault fault);
  /// Gives `value`, but ends the run if the fault is set.
  Id raise(const Fault& fault, Id value);
  /// Gives `value`, and prints the message of `line` where that is set.
  Id print(const Fault& line, Id value);
  /// The fault at the first position of a space where it is set.
  Fault first_in(const Ids& indices, const Fault& fault, Id guard, Id needed);
  /// Adds fields to a fold, scan or scatter that carry its operator's fault along with its results.
  void carry_through(Operation& operation, const Fault& fault);
  /// The fields of a fault that is not set, with as many words as `model` has.
  Ids none_like(const Fault& model);

private:
  Id word_of(Id detail);
  Id any_plan_flag_in(Id flag);

  Builder builder_;
  std::unordered_set<Id> flags_; ///< Those of the faults that others have been made from.
  std::vector<FailureSite>* sites_;
  RowIndices row_indices_;
};

} // namespace ir
} // namespace espalier::detail
