#include "interpreter/machine.hpp"

#include "interpreter/arithmetic.hpp"
#include "interpreter/interpreter.hpp"

#include <cstring>

namespace espalier::detail {
namespace {

// Functions that read each other's results can chain without limit, which would overflow the stack. Beyond this depth,
// evaluation throws `Postponed`. The scope that owns the entry catches it, computes the entry, and then restarts the
// work that needed it.
constexpr int deepest_recursion = 32;
struct Postponed {
  std::uint32_t entry;
};

/// Counts a level of nesting for as long as it lives.
class Descent {
public:
  explicit Descent(int& depth) : depth_(++depth) {}
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { --depth_; }

private:
  int& depth_;
};

} // namespace

Machine::Machine(const Listing& listing, const Arguments& arguments, Pool& pool, const ProgressCallback& callback)
    : listing_(listing), arguments_(arguments), pool_(pool), callback_(callback), scopes_(listing),
      values_(listing.entries().size(), Values(1)), computed_in_(values_.size()), epochs_(values_.size()),
      positions_(values_.size()) {}

std::uint64_t Machine::epoch_of(std::uint32_t entry) const {
  return scopes_[entry] == top_scope ? 1 : epochs_[scopes_[entry]];
}

bool Machine::ready(std::uint32_t entry) const {
  return computed_in_[entry] == epoch_of(entry) || listing_.node(entry).kind == Kind::variable;
}

Datum& Machine::bind(Scope scope, Reference variable) {
  epochs_[scope] = ++clock_;
  Datum& value = values_[variable.entry][0];
  value.type = listing_.signature(variable).type;
  return value;
}

std::optional<std::uint32_t> Machine::missing_operand(std::uint32_t entry) const {
  std::span<const Reference> needed = listing_.operands(entry);
  const Kind kind = listing_.node(entry).kind;
  if ((kind == Kind::cond || kind == Kind::check) && ready(needed[0].entry)) {
    const bool holds = (*this)[needed[0]].bits != 0;
    if (holds || kind == Kind::cond) {
      needed = needed.subspan(holds ? 1 : 2, 1);
    } else if (!rehearsing() && listing_.node(entry).error != ErrorClass::none) {
      needed = needed.subspan(2);
    }
  }
  for (const Reference operand : needed) {
    if (!ready(operand.entry)) return operand.entry;
  }
  return std::nullopt;
}

const Datum& Machine::evaluate(Reference value, Scope scope) {
  const Descent descent(depth_);
  const std::size_t base = pending_.size();
  if (!ready(value.entry)) pending_.push_back(value.entry);
  while (pending_.size() > base) {
    const std::size_t height = pending_.size();
    const std::uint32_t entry = pending_.back();
    if (const auto operand = missing_operand(entry)) {
      pending_.push_back(*operand);
      continue;
    }
    if (depth_ > deepest_recursion && scopes_[entry] != scope && !listing_.body(entry).empty()) throw Postponed{entry};
    try {
      compute(entry);
      computed_in_[entry] = epoch_of(entry);
      if (rehearsing()) rehearsed_.push_back(entry);
      pending_.pop_back();
    } catch (const Postponed& postponed) {
      if (scopes_[postponed.entry] != scope) throw;
      pending_.resize(height);
      pending_.push_back(postponed.entry);
    }
  }
  return (*this)[value];
}

Values Machine::rehearse(Scope scope) {
  const Descent descent(rehearsals_);
  Values rows;
  for (const Reference field : listing_.body(scope)) {
    rows.push_back(listing_.signature(field).rank > 0 ? evaluate(field, scope) : Datum{});
  }
  // An enclosing rehearsal may still be gathering operands, so only the outermost one discards the values.
  if (rehearsals_ > 1) return rows;
  for (const std::uint32_t entry : std::exchange(rehearsed_, {})) computed_in_[entry] = 0;
  return rows;
}

void Machine::fail(std::uint32_t entry, Reason reason, const Extents& first, const Extents& second) const {
  if (rehearsing()) return;
  std::vector<Bits> details(first.begin(), first.end());
  details.insert(details.end(), second.begin(), second.end());
  const Node& node = listing_.node(entry);
  const std::optional<Scope> rows = scopes_.rows_around(entry);
  if (node.error != ErrorClass::none)
    raise_failure(listing_, entry, reason, details, first.size(),
                  rows ? std::optional(positions_[*rows]) : std::nullopt);
  print_message(node, details);
}

void Machine::note_progress(std::uint32_t loop, const Progress& progress) {
  if (scopes_[loop] == top_scope) progress_ = progress;
  if (callback_ && progress.steps > 0) report_progress(callback_, progress_);
}

Datum Machine::allocate(Type type, Extents shape, int step) {
  Column column{.type = type, .bits = 0, .buffer = {}, .shape = std::move(shape), .step = step};
  column.buffer =
      pool_.allocate(column.size(), static_cast<std::size_t>(size_of(type)) * static_cast<std::size_t>(step));
  if (rehearsing()) std::memset(column.buffer.data(), 0, column.buffer.bytes());
  return column;
}

Datum Machine::leaf(const Entry& entry) {
  const Node& node = *entry.node;
  Datum column;
  column.type = node.outputs[0].type;
  if (node.kind != Kind::input) {
    column.bits = node.kind == Kind::constant ? node.bits : arguments_.scalars[entry.scalar_slot];
    return column;
  }
  const auto extents = std::span(arguments_.scalars).subspan(entry.scalar_slot, node.data->shape.size());
  column.shape.assign(extents.begin(), extents.end());
  const Buffer& given = column.buffer = arguments_.buffers[entry.buffer_slot];
  if (node.data->step == 1) return column;
  Datum dense = allocate(column.type, column.shape);
  for (std::int64_t k = 0; k < dense.size(); ++k) {
    store_bits(dense.type, dense.buffer.data(), k, load_bits(dense.type, given.data(), k * node.data->step));
  }
  return dense;
}

Bits Machine::apply(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  const auto operands = listing_.operands(entry);
  const auto bits = [&](std::size_t k) { return k < operands.size() ? (*this)[operands[k]].bits : 0; };
  const Type type = listing_.signature(operands[0]).type;
  if ((node.op == Op::divide || node.op == Op::modulo) && is_integer(type) && bits(1) == 0) {
    fail(entry, Reason::zero_divisor, {from_bits<std::int64_t>(bits(0))});
    return 0;
  }
  return interpret_operation(node.op, node.outputs[0].type, type, bits(0), bits(1), bits(2));
}

std::optional<std::int64_t> Machine::locate(std::uint32_t entry) {
  const auto operands = listing_.operands(entry);
  const Datum& array = (*this)[operands[0]];
  Bits position = 0;
  bool inside = true;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    const Bits index = (*this)[operands[axis + 1]].bits;
    inside = inside && index < to_bits(array.shape[axis]);
    position = (position * to_bits(array.shape[axis])) + index;
  }
  if (inside) return from_bits<std::int64_t>(position);
  if (listing_.node(entry).bounds != Bounds::lenient) {
    Extents indices;
    for (const Reference index : operands.subspan(1)) indices.push_back(from_bits<std::int64_t>((*this)[index].bits));
    fail(entry, Reason::outside, indices, array.shape);
  }
  return std::nullopt;
}

Datum Machine::row(std::uint32_t entry) {
  return (*(*this)[listing_.operands(entry)[0]].rows)[to_bits(locate(entry).value_or(0))];
}

void Machine::compute(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  const auto operands = listing_.operands(entry);
  Datum& result = values_[entry][0];
  result.type = node.outputs[0].type;
  switch (node.kind) {
  case Kind::constant:
  case Kind::literal:
  case Kind::argument:
  case Kind::input: result = leaf(listing_.entries()[entry]); break;
  case Kind::apply: result.bits = apply(entry); break;
  case Kind::read: {
    const std::optional<std::int64_t> position = locate(entry);
    result.bits = position ? (*this)[operands[0]].get(*position) : 0;
    break;
  }
  case Kind::row: result = row(entry); break;
  case Kind::extent: result.bits = to_bits((*this)[operands[0]].shape[static_cast<std::size_t>(node.axis)]); break;
  case Kind::cond: result = (*this)[operands[(*this)[operands[0]].bits != 0 ? 1 : 2]]; break;
  case Kind::materialize: result = (*this)[operands[0]]; break;
  case Kind::check:
    if ((*this)[operands[0]].bits == 0) {
      Extents details;
      for (const Reference detail : operands.subspan(2))
        details.push_back(from_bits<std::int64_t>((*this)[detail].bits));
      fail(entry, Reason::check, details);
    }
    result = (*this)[operands[1]];
    break;
  default:
    values_[entry] = changes_nesting(node.kind) || works_on_keys(node.kind) ? run_nested_operation(*this, entry)
                                                                            : run_array_operation(*this, entry);
  }
}

std::vector<Column> interpret(const Listing& listing, const Arguments& arguments, Pool& pool,
                              const ProgressCallback& progress) {
  Machine machine(listing, arguments, pool, progress);
  std::vector<Column> results;
  for (const Reference result : listing.results()) {
    Column& column = results.emplace_back(machine.evaluate(result, top_scope));
    if (listing.signature(result).rank == scalar_rank || !column.buffer.borrowed()) continue;
    Datum copy = machine.allocate(column.type, column.shape);
    if (copy.size() > 0) std::memcpy(copy.buffer.data(), column.buffer.data(), copy.buffer.bytes());
    column = std::move(copy);
  }
  return results;
}

} // namespace espalier::detail
