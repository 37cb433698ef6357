// One call of a compiled function: it binds the arguments to the slots of a trace, runs that, and delivers the results.
#include "calls/copy_results.hpp"
#include "calls/function_state.hpp"
#include "failure.hpp"
#include "floating_mode.hpp"
#include "gpu/memory.hpp"
#include "strides.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

void bind_field(Arguments& arguments, const Entry* entry, Column& column) {
  if (entry == nullptr) return;
  if (entry->node->kind == Kind::argument) {
    arguments.scalars[entry->scalar_slot] = column.bits;
    return;
  }
  std::ranges::copy(column.shape, arguments.scalars.begin() + entry->scalar_slot);
  arguments.buffers[entry->buffer_slot] = std::move(column.buffer);
}

Column row_major_copy(const Runner& runner, Column column, int step) {
  if (column.buffer.on_device() && column.buffer.borrowed()) column.buffer = runner.copy_to_host(column.buffer);
  Column copy{.type = column.type,
              .buffer = runner.resources.pool->allocate(column.size(), to_bits(step * size_of(column.type))),
              .shape = column.shape,
              .step = step};
  copy_strided(copy, column);
  return copy;
}

const Trace& bind_arguments(FunctionState& function, CallLists& lists) {
  return function.runner->before_run([&]() -> const Trace& { return find_trace_and_bind(function, lists); });
}

void run_trace(Runner& runner, const Trace& trace, CallLists& lists) {
  for (const auto& [field, arrangement] : lists.adaptation.fields) {
    if (arrangement.is_strided && runner.options.ranks) lists.workspace.views.push_back(lists.fields.all()[field]);
  }
  runner.run(trace.listing, trace.program.get(), lists.workspace, lists.results.columns());
}

void plan_undeclared_members(FunctionState& function, CallLists& lists) {
  function.runner->before_run([&] {
    const Trace& plain = function.trace_for(lists.ranks);
    lists.undeclared.plan({.listing = plain.listing,
                           .bindings = plain.bindings,
                           .arguments = lists.fields.all(),
                           .destination = lists.destination.all(),
                           .transposed = lists.adaptation.transposed_results});
  });
}

/// Checks that a result fits its destination. A destination that is a vector takes a result of any shape with its size.
void require_fit(const Column& result, const Column& destination, bool are_transposed) {
  if (destination.shape.size() == 1 ? result.size() == destination.size() : result.shape == destination.shape) return;
  const auto shown = [&](std::vector<std::int64_t> shape) {
    if (are_transposed) std::ranges::reverse(shape);
    return fmt::format("the shape [{}]", fmt::join(shape, ", "));
  };
  throw ShapeError(fmt::format("into: the result has {}, but the destination has {}", shown(result.shape),
                               destination.shape.size() == 1 ? fmt::format("{} elements", destination.size())
                                                             : shown(destination.shape)));
}

CallLists* take_lists(FunctionState& function) {
  for (std::atomic<CallLists*>& spare : function.spare_lists) {
    if (spare.load(std::memory_order_relaxed) == nullptr) continue;
    if (CallLists* lists = spare.exchange(nullptr)) return lists;
  }
  return new CallLists;
}

} // namespace

const Trace& find_trace_and_bind(FunctionState& function, CallLists& lists) {
  const Trace& plain = function.trace_for(lists.ranks);
  const std::span<Column> fields = lists.fields.all();
  auto& adapted = lists.adaptation.fields;
  for (std::size_t k = 0; k < fields.size(); ++k) {
    const Entry* entry = plain.bindings[k];
    if (entry == nullptr || entry->node->kind != Kind::input) continue;
    const derived::Arrangement arrangement = derived::arrangement_of(fields[k]);
    if (arrangement.is_strided || arrangement.step != entry->node->data->step) adapted.emplace_back(k, arrangement);
  }
  const Trace* found = lists.adaptation.empty() ? &plain : function.adapted(plain, lists.adaptation, fields);
  for (; found == nullptr && !adapted.empty(); adapted.pop_back()) {
    const std::size_t field = adapted.back().first;
    fields[field] = row_major_copy(*function.runner, fields[field], plain.bindings[field]->node->data->step);
  }
  const Trace& trace = found != nullptr ? *found : plain;
  Arguments& arguments = lists.workspace.arguments;
  arguments = trace.arguments;
  auto binding = trace.bindings.begin();
  auto next = adapted.begin();
  for (std::size_t k = 0; k < fields.size(); ++k) {
    const bool is_adapted = next != adapted.end() && next->first == k;
    if (is_adapted && next->second.is_strided) {
      for (Column& part : derived::arranged_parts(fields[k])) bind_field(arguments, *binding++, part);
    } else {
      bind_field(arguments, *binding++, fields[k]);
    }
    if (is_adapted) ++next;
  }
  return trace;
}

Call::Call(const Function& function) : function_(function.state()), lists_(take_lists(function_)) {}

Call::~Call() {
  lists_->ranks.clear();
  lists_->adaptation.fields.clear();
  lists_->adaptation.transposed_results.clear();
  lists_->fields.clear();
  lists_->destination.clear();
  lists_->direct.clear();
  lists_->undeclared.clear();
  lists_->workspace.arguments.buffers.clear();
  lists_->workspace.views.clear();
  for (Column& column : lists_->results.columns()) column.buffer = {};
  for (std::atomic<CallLists*>& spare : function_.spare_lists) {
    if (CallLists* none = nullptr; spare.compare_exchange_strong(none, lists_)) return;
  }
  delete lists_;
}

void Call::add_scalar(Type to, Type from, Bits bits) {
  if (to != from) {
    const std::optional<Bits> converted = graph::convert_literal(to, from, bits);
    if (!converted)
      function_.runner->before_run([&] {
        raise_check(graph::literal(to, from, bits).node(), {.operation = "call", .location = {}}, {&bits, 1});
      });
    bits = *converted;
  }
  lists_->fields.add().bits = bits;
}

void Call::add_vector(Type type, Buffer memory, std::int64_t size, std::size_t element_bytes) {
  set_vector(lists_->fields.add(), type, std::move(memory), size, element_bytes);
}

void Call::end_argument(int rank, Nesting nesting) {
  const int wanted = function_.parameters[lists_->ranks.size()].rank;
  if (wanted >= 0 && rank != wanted)
    function_.runner->before_run([&] { graph::require_rank(rank, wanted, {.operation = "call", .location = {}}); });
  lists_->ranks.emplace_back(rank, nesting);
}

void Call::add_table(const Table& table) {
  ReusedColumns& fields = lists_->fields;
  end_argument(static_cast<int>(table.shape().size()), table.nesting());
  if (!table.is_whole()) {
    for (const Column& part : table.parts()) fields.add() = part;
    return;
  }
  if (!table.levels().empty()) {
    for (const std::int64_t extent : table.shape()) fields.add().bits = to_bits(extent);
  }
  for (const Table::Level& level : table.levels()) {
    fields.add() = level.offsets;
    for (const Column& extent : level.extents) fields.add() = extent;
  }
  for (const Column& column : table.columns()) fields.add() = column;
}

void Call::add_array(const Fields& array) {
  const auto is_data = [](const Value& field) { return field.node().data && !field.node().is_parameter; };
  if (!std::ranges::all_of(array, is_data)) {
    lists_->undeclared.add_computed(array, lists_->fields.all().size());
    add_table(compute(array));
    return;
  }
  for (const Value& field : array) lists_->fields.add() = *field.node().data;
  end_argument(array[0].rank());
}

Table Call::compute(const Fields& outputs) const { return function_.runner->run(outputs, /*may_borrow=*/true); }

void Call::add_destination(Type type, Buffer memory, std::int64_t size, std::size_t element_bytes) {
  set_vector(lists_->destination.add(), type, std::move(memory), size, element_bytes);
}

void Call::add_destination(const Table& view) {
  for (const Column& column : view.columns()) {
    const std::size_t position = lists_->destination.all().size();
    Column& destination = lists_->destination.add() = column;
    if (function_.transposes_results && transpose_if_column_major(destination))
      lists_->adaptation.transposed_results.push_back(position);
  }
}

void Call::skip_results(std::size_t fields) {
  for (std::size_t k = 0; k < fields; ++k) lists_->destination.add() = {};
}

void Call::mark_argument(const PartialType& type, std::size_t fields_from_end) {
  lists_->undeclared.add_argument(type, lists_->fields.all().size() - fields_from_end);
}

void Call::mark_destination(const PartialType& type, std::size_t fields_from_end, AssignStruct assign) {
  lists_->undeclared.add_destination(type, lists_->destination.all().size() - fields_from_end, assign);
}

Table& Call::run() {
  run_trace(*function_.runner, bind_arguments(function_, *lists_), *lists_);
  return lists_->results;
}

Table& Call::run_and_note_struct_order(std::vector<StructColumns> (*find_structs)(const Table&)) {
  // The run takes the arguments over, so they are traced first.
  const std::vector<Provenance>& columns = function_.runner->before_run([&]() -> const std::vector<Provenance>& {
    const Trace& plain = function_.trace_for(lists_->ranks);
    return lists_->undeclared.trace_results({.listing = plain.listing,
                                             .bindings = plain.bindings,
                                             .arguments = lists_->fields.all(),
                                             .destination = {},
                                             .transposed = {}});
  });
  Table& results = run();
  set_struct_order(results, find_structs(results), columns);
  return results;
}

const Table& Call::run_into_destination() {
  const bool has_undeclared = !lists_->undeclared.empty();
  if (has_undeclared) plan_undeclared_members(function_, *lists_);
  const Trace& trace = bind_arguments(function_, *lists_);
  Arguments& bound = lists_->workspace.arguments;
  const std::span<const Column> wanted = lists_->destination.all();
  for (const Column& column : wanted) {
    if (column.buffer.on_device())
      gpu::require_known(gpu::Device::open(function_.runner->options.device), column.buffer);
  }
  const auto is_free = [&](const Column& column) {
    const auto overlaps = [&](const Buffer& other) { return overlap(column.buffer, other); };
    return column.step == 1 && column.strides.empty() && is_aligned(column) &&
           std::ranges::none_of(bound.buffers, overlaps) &&
           std::ranges::count_if(wanted, overlaps, &Column::buffer) <= 1;
  };
  if (!function_.runner->options.ranks && !has_undeclared && std::ranges::all_of(wanted, is_free))
    std::ranges::transform(wanted, std::back_inserter(lists_->direct), &Column::buffer);
  bound.destinations = lists_->direct;
  run_trace(*function_.runner, trace, *lists_);
  const std::vector<Column>& results = lists_->results.columns();
  for (std::size_t k = 0; k < results.size(); ++k)
    require_fit(results[k], wanted[k], std::ranges::count(lists_->adaptation.transposed_results, k) > 0);
  if (has_undeclared) lists_->undeclared.settle();
  copy_results(wanted, results, function_.runner->options);
  return lists_->results;
}

} // namespace espalier::detail
