// How the data of a call reaches the slots of a trace, and its results their destination.
#include "failure.hpp"
#include "function_state.hpp"
#include "gpu/memory.hpp"
#include "threads.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

void copy_elements(const Column& to, const Column& from, int threads) {
  const bool is_dense = to.step == 1 && from.step == 1;
  // A destination on the GPU holds numbers, so it is laid out as the result is.
  if (to.buffer.on_device() || (from.buffer.on_device() && is_dense)) {
    const std::int64_t scalars = std::max<std::int64_t>(((from.size() - 1) * from.step) + 1, 0);
    gpu::transfer(gpu::Device::open(), to.buffer, from.buffer, static_cast<std::size_t>(scalars * size_of(from.type)));
    gpu::Device::open().synchronize();
    return;
  }
  if (is_dense) {
    copy_bytes(to.buffer.data(), from.buffer.data(), static_cast<std::size_t>(from.size() * size_of(from.type)),
               threads);
    return;
  }
  const std::byte* source = from.buffer.data();
  for (std::int64_t k = 0, size = from.size(); k < size; ++k) {
    store_bits(to.type, to.buffer.data(), k * to.step, load_bits(from.type, source, k * from.step));
  }
}

bool overlap(const Buffer& a, const Buffer& b) {
  return a.address() < b.address() + b.bytes() && b.address() < a.address() + a.bytes();
}

/// For a range of tuples, whose fields the function expects one array each.
Buffer repacked(const Column& column, int step, const EngineState& engine) {
  Column copy{.type = column.type, .bits = 0, .buffer = {}, .shape = {}, .step = step};
  copy.buffer = engine.resources.pool->allocate(column.size(), to_bits(size_of(column.type) * step));
  copy_elements(copy, column, engine.options.threads);
  return copy.buffer;
}

const Trace& bind_arguments(FunctionState& function, CallLists& lists) {
  const Trace& trace = function.trace_for(lists.ranks);
  Arguments& arguments = lists.workspace.arguments;
  arguments = trace.arguments;
  auto binding = trace.bindings.begin();
  for (Column& column : lists.fields.all()) {
    const auto [entry, step] = *binding++;
    if (entry == nullptr) continue;
    if (entry->node->kind == Kind::argument) {
      arguments.scalars[entry->scalar_slot] = column.bits;
      continue;
    }
    std::ranges::copy(column.shape, arguments.scalars.begin() + entry->scalar_slot);
    arguments.buffers[entry->buffer_slot] =
        column.step == step ? std::move(column.buffer) : repacked(column, step, *function.engine);
  }
  return trace;
}

void set_vector(Column& column, Type type, Buffer&& memory, std::int64_t size, int step) {
  column.type = type;
  column.buffer = std::move(memory);
  column.shape.resize(1);
  column.shape[0] = size;
  column.step = step;
}

CallLists* take_lists(FunctionState& function) {
  for (std::atomic<CallLists*>& spare : function.spare_lists) {
    if (spare.load(std::memory_order_relaxed) == nullptr) continue;
    if (CallLists* lists = spare.exchange(nullptr)) return lists;
  }
  return new CallLists;
}

} // namespace

Call::Call(const Function& function) : function_(*function.state_), lists_(take_lists(function_)) {}

Call::~Call() {
  lists_->ranks.clear();
  lists_->fields.clear();
  lists_->destination.clear();
  lists_->direct.clear();
  lists_->workspace.arguments.buffers.clear();
  for (Column& column : lists_->results.columns()) column.buffer = {};
  for (std::atomic<CallLists*>& spare : function_.spare_lists) {
    if (CallLists* none = nullptr; spare.compare_exchange_strong(none, lists_)) return;
  }
  delete lists_;
}

void Call::add_scalar(Type to, Type from, Bits bits) {
  if (to != from) {
    const std::optional<Bits> converted = graph::convert_literal(to, from, bits);
    if (!converted) raise_failure(graph::literal(to, from, bits).node(), Reason::check, {&bits, 1});
    bits = *converted;
  }
  lists_->fields.add().bits = bits;
}

void Call::add_vector(Type type, Buffer memory, std::int64_t size, int step) {
  set_vector(lists_->fields.add(), type, std::move(memory), size, step);
}

void Call::end_argument(int rank, Nesting nesting) {
  const int wanted = function_.parameters[lists_->ranks.size()].rank;
  if (wanted >= 0 && rank != wanted) graph::require_rank(rank, wanted, {.operation = "call", .location = {}});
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
  const auto is_data = [](const Value& field) {
    return field.node().kind == Kind::input && !field.node().is_parameter;
  };
  if (!std::ranges::all_of(array, is_data)) {
    add_table(compute(array));
    return;
  }
  for (const Value& field : array) lists_->fields.add() = *field.node().data;
  end_argument(array[0].rank());
}

Table Call::compute(const Fields& outputs) const { return function_.engine->run(outputs, /*may_borrow=*/true); }

void Call::add_destination(Type type, Buffer memory, std::int64_t size, int step) {
  set_vector(lists_->destination.add(), type, std::move(memory), size, step);
}

Table& Call::run() {
  const Trace& trace = bind_arguments(function_, *lists_);
  function_.engine->run(trace.listing, trace.program.get(), lists_->workspace, lists_->results.columns());
  return lists_->results;
}

void Call::run_into_destination() {
  const Trace& trace = bind_arguments(function_, *lists_);
  Arguments& bound = lists_->workspace.arguments;
  const std::span<const Column> wanted = lists_->destination.all();
  for (const Column& column : wanted) {
    if (column.buffer.on_device()) gpu::require_known(gpu::Device::open(), column.buffer);
  }
  const auto is_free = [&](const Column& column) {
    const auto overlaps = [&](const Buffer& other) { return overlap(column.buffer, other); };
    return column.step == 1 && std::ranges::none_of(bound.buffers, overlaps) &&
           std::ranges::count_if(wanted, overlaps, &Column::buffer) <= 1;
  };
  if (std::ranges::all_of(wanted, is_free))
    std::ranges::transform(wanted, std::back_inserter(lists_->direct), &Column::buffer);
  bound.destinations = lists_->direct;
  std::vector<Column>& results = lists_->results.columns();
  function_.engine->run(trace.listing, trace.program.get(), lists_->workspace, results);
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (results[k].size() == wanted[k].size()) continue;
    throw ShapeError(fmt::format("into: the result has the shape [{}], but the destination has {} elements",
                                 fmt::join(results[k].shape, ", "), wanted[k].size()));
  }
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (results[k].buffer.address() != wanted[k].buffer.address())
      copy_elements(wanted[k], results[k], function_.engine->options.threads);
  }
}

} // namespace espalier::detail
