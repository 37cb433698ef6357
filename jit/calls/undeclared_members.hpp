// Keeps `into` from mixing one struct's declared members with another struct's undeclared members.
//
// A program sees only the declared members. If each result stays at the position of the struct that it comes from, the
// undeclared ones are already in the destination, or are copied there from the argument. Any other result is refused.
// A `Tensor` remembers whether the programs that made it have moved its structs, so that `into` can refuse it later.
#pragma once

#include "calls/trace_elements.hpp"

#include <espalier/detail/results.hpp>

namespace espalier::detail {

/// Marks the columns of each of `structs` as kept in order or moved, as the provenance of each column says.
void set_struct_order(Table& results, std::span<const StructColumns> structs, std::span<const Provenance> columns);

/// The structs with undeclared members in one call. It remembers its analyses for the next call.
class UndeclaredMembers {
public:
  /// The data of one call. `bindings` has the entry in `listing` for each field of the arguments, or null if it is
  /// unused.
  struct CallData {
    const Listing& listing;
    std::span<const Entry* const> bindings;
    std::span<const Column> arguments, destination;
    std::span<const std::size_t> transposed; ///< The columns of the destination whose axes have been reversed.
  };

  void add_destination(const PartialType& type, std::size_t first_field, AssignStruct assign);
  void add_argument(const PartialType& type, std::size_t first_field);
  /// Notes that the argument whose fields start at `first_field` is the result of the graph `array`.
  void add_computed(const Fields& array, std::size_t first_field);
  [[nodiscard]] bool empty() const { return destinations_.empty(); }
  void clear();

  /// Finds how each column of the results depends on such structs, for a call that has no destination.
  const std::vector<Provenance>& trace_results(const CallData& call);

  /// Decides what `settle` does. It needs the arguments before the run takes them over.
  void plan(const CallData& call);
  /// Raises `Error` if the results cannot be written. Otherwise it copies whole structs from the arguments to the
  /// destination where that is needed to bring the undeclared members along.
  void settle() const;

private:
  struct Part {
    const PartialType* type;
    std::size_t first_field;
    AssignStruct assign = nullptr;
  };
  /// A copy of whole structs. `to` and `from` are the columns of the structs' first field.
  struct Copy {
    Part part;
    Column to, from;
  };
  struct Analysis {
    const Listing* listing;
    std::vector<TracedInput> inputs;
    std::vector<Provenance> columns;
  };
  struct Sources;

  [[nodiscard]] std::optional<Fields> computed_struct(std::size_t first_field, const PartialType& type) const;
  void plan_struct(const CallData& call, const Part& part);
  [[nodiscard]] Sources sources_of(const CallData& call, const Part& part, const Column& to) const;
  const std::vector<Provenance>& analyze(const Listing& listing, const std::vector<TracedInput>& inputs);

  std::vector<Part> destinations_, arguments_;
  std::vector<std::pair<Fields, std::size_t>> computed_;
  std::vector<Copy> copies_;
  std::vector<Column> kept_; ///< The destinations whose undeclared members must stay as they are.
  const char* problem_ = nullptr;
  std::vector<Analysis> analyses_;
};

} // namespace espalier::detail
