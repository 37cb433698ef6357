#include "calls/undeclared_members.hpp"

#include "strides.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr const char* structs_move =
    "may put structs at other positions, as a sort, a filter or a gather does, which would separate them from";
constexpr const char* structs_change_places = "comes from other structs than the destination's, and cannot bring along";

/// The source that stands for the destination's own structs.
constexpr std::size_t own_structs = 0;
/// The source for values that have no undeclared members to bring, such as the elements of a `Tensor`.
constexpr std::size_t bare_values = 1;
/// The source for other structs in the caller's memory that a graph has borrowed. Their C++ type is not known, so they
/// cannot be copied.
constexpr std::size_t borrowed_structs = 2;
/// Each source from here on is an argument in the caller's memory.
constexpr std::size_t first_other_structs = 3;

/// Whether the column lies at the same places in the same structs as `to`, which is the column of their first field.
bool lies_in_structs(const Column& column, const Column& to, const PartialType& type) {
  const auto step_bytes = [](const Column& plain) { return plain.step * size_of(plain.type); };
  const bool is_alike = column.strides.empty() && to.strides.empty()
                            ? column.size() == to.size() && (to.size() <= 1 || step_bytes(column) == step_bytes(to))
                            : column.shape == to.shape && strides_of(column) == strides_of(to);
  return is_alike && column.buffer.address() - (to.buffer.address() - type.first_offset) < type.bytes;
}

/// Whether these fields are members of C++ objects, laid out as those of the destination are, and not separate arrays.
bool are_struct_members(std::span<const Column> fields, std::span<const Column> destination, const PartialType& type) {
  if (fields[0].strides.empty() && std::cmp_less(fields[0].step * size_of(fields[0].type), type.bytes)) return false;
  const auto offset_in = [](std::span<const Column> all) {
    return [all](const Column& field) { return field.buffer.address() - all[0].buffer.address(); };
  };
  return std::ranges::equal(fields, destination, {}, offset_in(fields), offset_in(destination));
}

/// Gives a provenance for each column of the results. A complex result has two columns.
std::vector<Provenance> trace_columns(const Listing& listing, std::span<const TracedInput> inputs) {
  const std::vector<Provenance> results = trace_elements(listing, inputs);
  std::vector<Provenance> columns;
  for (std::size_t k = 0; k < results.size(); ++k)
    columns.insert(columns.end(), listing.node(listing.results()[k].entry).kind == Kind::interleave ? 2 : 1,
                   results[k]);
  return columns;
}

bool is_moved(const Column& column) { return column.struct_order == StructOrder::moved; }

bool is_captured(const Node& node) { return node.data && !node.is_parameter && !node.data->has_gaps; }

/// The structs with undeclared members that a graph holds itself.
std::vector<TracedInput> captured_structs(const Listing& listing) {
  std::vector<TracedInput> inputs;
  for (std::uint32_t entry = 0; entry < listing.entries().size(); ++entry) {
    const Node& node = listing.node(entry);
    if (is_captured(node) && node.data->struct_order != StructOrder::none)
      inputs.push_back({.entry = entry, .source = is_moved(*node.data) ? std::nullopt : std::optional(bare_values)});
  }
  return inputs;
}

/// The sources of the results of a run. A `Tensor` does not remember the strides that it was read with, so a view that
/// is out of order counts as a move.
std::vector<TracedInput> sources_of_tensor(const Listing& listing) {
  std::vector<TracedInput> inputs = captured_structs(listing);
  for (TracedInput& input : inputs) {
    if (is_out_of_order(*listing.node(input.entry).data)) input.source.reset();
  }
  return inputs;
}

/// The inputs that a graph has captured, as opposed to its parameters, sorted by whether they overlap the destination.
struct CapturedInputs {
  CapturedInputs(const Listing& listing, const Column& to, const PartialType& type)
      : elsewhere(captured_structs(listing)) {
    for (TracedInput& input : elsewhere) {
      const Column& column = *listing.node(input.entry).data;
      const bool has_same_size =
          !column.strides.empty() || std::cmp_equal(column.step * size_of(column.type), type.bytes);
      if (input.source && column.buffer.borrowed() && has_same_size) input.source = borrowed_structs;
    }
    for (std::uint32_t entry = 0; entry < listing.entries().size(); ++entry) {
      const Node& node = listing.node(entry);
      if (!is_captured(node)) continue;
      if (lies_in_structs(*node.data, to, type)) {
        in_destination.push_back({.entry = entry, .source = own_structs});
      } else if (overlap(node.data->buffer, to.buffer)) {
        in_destination.push_back({.entry = entry, .source = std::nullopt});
      }
    }
  }

  /// The inputs in the destination, and the structs that an earlier program has moved.
  [[nodiscard]] std::vector<TracedInput> always_traced() const {
    std::vector<TracedInput> inputs = in_destination;
    std::ranges::copy_if(elsewhere, std::back_inserter(inputs), [](const TracedInput& input) { return !input.source; });
    return inputs;
  }

  std::vector<TracedInput> in_destination;
  std::vector<TracedInput> elsewhere; ///< These are traced only if a result comes from nothing else.
};

bool is_any_traced(std::span<const Provenance> fields) { return std::ranges::any_of(fields, &Provenance::is_traced); }

/// The sources of which the result is an update, position by position. For that, some field must come from the source's
/// struct at the same position. If another field may come only from other structs, as when a particle takes its
/// leader's speed, then some field must depend on nothing but that struct.
std::vector<std::size_t> updated_sources(std::span<const Provenance> fields) {
  std::vector<std::size_t> pure;
  std::vector<std::size_t> in_all;
  for (const Provenance& field : fields) {
    for (const std::size_t source : field.sources) {
      const auto has_it = [&](const Provenance& other) {
        return !other.is_traced || std::ranges::count(other.sources, source) > 0;
      };
      if (field.is_pure) pure.push_back(source);
      if (std::ranges::all_of(fields, has_it)) in_all.push_back(source);
    }
  }
  std::vector<std::size_t>& sources = in_all.empty() || std::ranges::count(pure, own_structs) > 0 ? pure : in_all;
  std::ranges::sort(sources);
  sources.erase(std::ranges::unique(sources).begin(), sources.end());
  return sources;
}

bool moves_structs(std::span<const Provenance> fields) {
  return is_any_traced(fields) && updated_sources(fields).empty();
}

void add_argument_inputs(std::vector<TracedInput>& inputs, const UndeclaredMembers::CallData& call, std::size_t first,
                         const PartialType& type, std::optional<std::size_t> source) {
  for (const Entry* entry : call.bindings.subspan(first, type.fields)) {
    if (entry != nullptr) inputs.push_back({static_cast<std::uint32_t>(entry - call.listing.entries().data()), source});
  }
}

/// The source that a computed argument stands for. It is empty if the computation moves structs.
std::optional<std::size_t> source_of_computed(const Fields& fields, const Column& to, const PartialType& type) {
  const Listing listing(fields);
  const CapturedInputs captured(listing, to, type);
  std::vector<Provenance> found = trace_elements(listing, captured.always_traced());
  if (!is_any_traced(found)) found = trace_elements(listing, captured.elsewhere);
  if (!is_any_traced(found)) return bare_values;
  const std::vector<std::size_t> sources = updated_sources(found);
  if (sources.empty()) return std::nullopt;
  return sources.front() == own_structs ? own_structs : sources.back();
}

/// Gives the address of the struct at each row-major position.
auto struct_addresses(const Column& column, const PartialType& type) {
  return [&column, first = column.buffer.data() + origin_of(column) - type.first_offset,
          strides = strides_of(column)](std::int64_t position) {
    std::byte* address = first;
    for (std::size_t axis = strides.size(); axis-- > 1; position /= column.shape[axis])
      address += position % column.shape[axis] * strides[axis];
    return strides.empty() ? address : address + (position * strides[0]);
  };
}

} // namespace

void set_struct_order(Table& results, std::span<const StructColumns> structs, std::span<const Provenance> columns) {
  // An inner struct comes after the struct around it, so its own order overrides that one's for its fields.
  for (const auto& [first, count] : structs) {
    const StructOrder order = moves_structs(columns.subspan(first, count)) ? StructOrder::moved : StructOrder::kept;
    for (Column& column : std::span(results.columns()).subspan(first, count)) column.struct_order = order;
  }
}

void note_struct_order(Table& results, std::span<const StructColumns> structs, const Fields& outputs) {
  const Listing listing(outputs);
  set_struct_order(results, structs, trace_columns(listing, sources_of_tensor(listing)));
}

/// The arguments that hold structs of one destination's type.
struct UndeclaredMembers::Sources {
  std::vector<TracedInput> inputs;
  std::vector<const Column*> others; ///< The first field of each source from `first_other_structs` on.
  bool has_destination = false;
};

void UndeclaredMembers::add_destination(const PartialType& type, std::size_t first_field, AssignStruct assign) {
  destinations_.push_back({.type = &type, .first_field = first_field, .assign = assign});
}

void UndeclaredMembers::add_argument(const PartialType& type, std::size_t first_field) {
  arguments_.push_back({.type = &type, .first_field = first_field});
}

void UndeclaredMembers::add_computed(const Fields& array, std::size_t first_field) {
  computed_.emplace_back(array, first_field);
}

void UndeclaredMembers::clear() {
  destinations_.clear();
  arguments_.clear();
  computed_.clear();
  copies_.clear();
  kept_.clear();
  problem_ = nullptr;
}

const std::vector<Provenance>& UndeclaredMembers::analyze(const Listing& listing,
                                                          const std::vector<TracedInput>& inputs) {
  for (const Analysis& known : analyses_) {
    if (known.listing == &listing && known.inputs == inputs) return known.columns;
  }
  analyses_.push_back({.listing = &listing, .inputs = inputs, .columns = trace_columns(listing, inputs)});
  return analyses_.back().columns;
}

std::optional<Fields> UndeclaredMembers::computed_struct(std::size_t first_field, const PartialType& type) const {
  for (const auto& [array, start] : computed_) {
    if (first_field - start < array.size()) return array.slice(first_field - start, type.fields);
  }
  return std::nullopt;
}

const std::vector<Provenance>& UndeclaredMembers::trace_results(const CallData& call) {
  std::vector<TracedInput> inputs = sources_of_tensor(call.listing);
  for (const auto& [type, first, assign] : arguments_) {
    const std::span columns = call.arguments.subspan(first, type->fields);
    bool has_moved = std::ranges::all_of(columns, is_moved) || is_out_of_order(columns.front());
    if (const std::optional<Fields> fields = computed_struct(first, *type)) {
      const Listing listing(*fields);
      has_moved = moves_structs(trace_elements(listing, sources_of_tensor(listing)));
    }
    add_argument_inputs(inputs, call, first, *type, has_moved ? std::nullopt : std::optional(bare_values));
  }
  return analyze(call.listing, inputs);
}

UndeclaredMembers::Sources UndeclaredMembers::sources_of(const CallData& call, const Part& part,
                                                         const Column& to) const {
  const PartialType& type = *part.type;
  Sources sources;
  const auto source_of = [&](std::size_t first) -> std::optional<std::size_t> {
    if (const std::optional<Fields> array = computed_struct(first, type)) return source_of_computed(*array, to, type);
    const std::span fields = call.arguments.subspan(first, type.fields);
    if (std::ranges::all_of(fields, is_moved)) return std::nullopt;
    const bool is_scalar = fields[0].buffer.bytes() == 0;
    if (is_scalar || !are_struct_members(fields, call.destination.subspan(part.first_field, type.fields), type))
      return bare_values;
    if (lies_in_structs(fields[0], to, type)) return own_structs;
    if (fields[0].size() != to.size()) return std::nullopt;
    const auto is_same = [&](const Column* other) { return lies_in_structs(fields[0], *other, type); };
    const auto number = to_bits(std::ranges::find_if(sources.others, is_same) - sources.others.begin());
    if (number == sources.others.size()) sources.others.push_back(&fields[0]);
    return first_other_structs + number;
  };
  for (const Part& argument : arguments_) {
    if (argument.type != &type) continue;
    const std::optional<std::size_t> source = source_of(argument.first_field);
    sources.has_destination |= source == own_structs;
    add_argument_inputs(sources.inputs, call, argument.first_field, type, source);
  }
  return sources;
}

void UndeclaredMembers::plan_struct(const CallData& call, const Part& part) {
  const PartialType& type = *part.type;
  Column to = call.destination[part.first_field];
  if (to.size() == 0) return;
  if (std::ranges::count(call.transposed, part.first_field) > 0) {
    to.strides = strides_of(to);
    std::ranges::reverse(to.shape);
    std::ranges::reverse(to.strides);
  }
  Sources sources = sources_of(call, part, to);
  const CapturedInputs captured(call.listing, to, type);
  std::ranges::copy(captured.always_traced(), std::back_inserter(sources.inputs));
  const auto fields_from = [&](const std::vector<TracedInput>& inputs) {
    return std::span(analyze(call.listing, inputs)).subspan(part.first_field, type.fields);
  };
  std::span fields = fields_from(sources.inputs);
  if (!is_any_traced(fields)) fields = fields_from(captured.elsewhere);
  const std::vector<std::size_t> updated = updated_sources(fields);
  const auto others = std::ranges::count_if(updated, [](std::size_t source) { return source >= first_other_structs; });
  if (moves_structs(fields)) {
    problem_ = structs_move;
  } else if (!updated.empty() && updated[0] == own_structs) {
    kept_.push_back(std::move(to));
  } else if (std::ranges::count(updated, borrowed_structs) > 0) {
    problem_ = structs_change_places;
  } else if (others > 0) {
    const Column& from = *sources.others[updated.back() - first_other_structs];
    // A destination that the call also reads holds the caller's data, which a copy would destroy.
    const bool is_read = sources.has_destination || !captured.in_destination.empty();
    if (others > 1 || is_read || part.assign == nullptr || to.buffer.on_device() || from.buffer.on_device())
      problem_ = structs_change_places;
    copies_.push_back({.part = part, .to = std::move(to), .from = from});
  }
}

void UndeclaredMembers::plan(const CallData& call) {
  for (const Part& part : destinations_) plan_struct(call, part);
  for (const Copy& copy : copies_) {
    const auto is_overwritten = [&](const Column& column) { return overlap(column.buffer, copy.to.buffer); };
    const auto is_replaced = [&](const Column& column) { return lies_in_structs(column, copy.to, *copy.part.type); };
    if (std::ranges::any_of(copies_, is_overwritten, &Copy::from) || std::ranges::any_of(kept_, is_replaced))
      problem_ = structs_change_places;
  }
}

void UndeclaredMembers::settle() const {
  if (problem_ != nullptr) {
    throw Error(fmt::format("into: the result {} the members that ESPALIER_STRUCT leaves out; declare every member, or "
                            "compute positions, as with es::grade, and move the structs in C++",
                            problem_));
  }
  for (const auto& [part, to, from] : copies_) {
    const auto target = struct_addresses(to, *part.type);
    const auto source = struct_addresses(from, *part.type);
    for (std::int64_t k = 0, count = to.size(); k < count; ++k) part.assign(target(k), source(k));
  }
}

} // namespace espalier::detail
