#include "derivatives/facts.hpp"

#include "evaluate.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

constexpr std::size_t most_equals = 32;

/// The first word of a key says what kind of value the rest describes.
enum KeyKind : std::uint8_t { number_key, value_key, extent_key, operation_key, read_key };

std::int64_t address_in_key(const Value& value) { return std::bit_cast<std::intptr_t>(&value.node()); }

bool has_identity(const std::vector<int>& identities, int wanted) { return std::ranges::count(identities, wanted) > 0; }

void add_identities(std::vector<int>& identities, const std::vector<int>& more) {
  for (const int each : more) {
    if (identities.size() < most_equals && !has_identity(identities, each)) identities.push_back(each);
  }
}

} // namespace

Match Facts::match(const Value& a, const Value& b) {
  const Known& first = known_of(a);
  const Known& second = known_of(b);
  if (first.identity == second.identity) return Match::exact;
  const auto is_shared = [&](int identity) { return has_identity(second.equals, identity); };
  return std::ranges::any_of(first.equals, is_shared) ? Match::if_valid : Match::unknown;
}

std::optional<std::int64_t> Facts::number_if_valid(const Value& extent) {
  for (const int identity : known_of(extent).equals) {
    if (numbers_.contains(identity)) return numbers_.at(identity);
  }
  return std::nullopt;
}

Value Facts::agreed(const Value& a, const Value& b) {
  if (match(a, b) == Match::exact) return a;
  const Scalar lesser = Scalar(a).min(b);
  editable(Value(lesser).node()).bounds = Bounds::trusted;
  return lesser;
}

int Facts::interned(std::vector<std::int64_t> key) {
  return identities_.try_emplace(std::move(key), static_cast<int>(identities_.size())).first->second;
}

const Facts::Known& Facts::known_of(const Value& scalar) {
  constexpr int deepest_search = 200;
  if (const auto found = known_.find(scalar); found != known_.end()) return found->second;
  Known known = ++depth_ > deepest_search || is_floating(scalar.type()) ? Known{} : deduce(scalar);
  --depth_;
  if (known.identity < 0) known.identity = interned({value_key, address_in_key(scalar), scalar.output()});
  known.equals.insert(known.equals.begin(), known.identity);
  return known_.emplace(scalar, std::move(known)).first->second;
}

Facts::Known Facts::deduce(const Value& scalar) {
  const Node& node = scalar.node();
  switch (node.kind) {
  case Kind::constant:
  case Kind::literal: return of_number(from_bits<std::int64_t>(node.bits));
  case Kind::extent: return of_extent(node.operands[0], node.axis);
  case Kind::check: return of_check(node);
  case Kind::cond: return of_choice(node);
  case Kind::apply: return node.op == Op::select ? of_choice(node) : of_operation(node);
  case Kind::read: {
    std::vector<std::int64_t> key{read_key, address_in_key(node.operands[0]), node.operands[0].output()};
    for (const Value& index : node.operands.from(1)) key.push_back(identity(index));
    return {.identity = interned(std::move(key))};
  }
  default: return {};
  }
}

Facts::Known Facts::of_number(std::int64_t number) {
  numbers_.emplace(interned({number_key, number}), number);
  return {.identity = interned({number_key, number}), .number = number, .is_nonnegative = number >= 0};
}

Facts::Known Facts::of_equal_ones(const Fields& extents) {
  const auto is_first = [&](const Value& other) { return identity(other) == identity(extents[0]); };
  Known known = std::ranges::all_of(extents, is_first) ? known_of(extents[0]) : Known{.is_nonnegative = true};
  for (const Value& each : extents) add_identities(known.equals, known_of(each).equals);
  return known;
}

Facts::Known Facts::of_extent(const Value& array, int axis) {
  const Node& node = array.node();
  const Value simpler = extent(array, axis);
  Known known;
  if (simpler.node().kind != Kind::extent || !is_same(simpler.node().operands[0], array)) {
    known = known_of(simpler);
  } else if (node.kind == Kind::input && !node.is_parameter) {
    known = of_number(node.data->shape[static_cast<std::size_t>(axis)]);
  } else if (node.kind == Kind::zip_with) {
    known = of_equal_ones(with_each(node.operands, [&](const Value& operand) { return extent(operand, axis); }));
  } else if (node.kind == Kind::reshape) {
    known.equals = known_of(node.operands[1 + static_cast<std::size_t>(axis)]).equals;
  } else if (node.kind == Kind::row) {
    std::vector<std::int64_t> key{extent_key, address_in_key(node.operands[0]), node.operands[0].output(), axis};
    for (const Value& index : node.operands.from(1)) key.push_back(identity(index));
    known.identity = interned(std::move(key));
  }
  if (known.identity < 0) known.identity = interned({extent_key, address_in_key(array), array.output(), axis});
  known.is_nonnegative = true;
  return known;
}

Facts::Known Facts::of_operation(const Node& node) {
  const Fields& operands = node.operands;
  const Type type = node.outputs[0].type;
  if (is_floating(operands[0].type())) return {};
  if (node.bounds == Bounds::trusted) return of_equal_ones(operands);
  const Known& a = known_of(operands[0]);
  const Known& b = known_of(operands[operands.size() - 1]);
  if (a.number && b.number)
    return of_number(
        from_bits<std::int64_t>(evaluate(node.op, type, operands[0].type(), to_bits(*a.number), to_bits(*b.number))));
  if (node.op == Op::equal && a.identity == b.identity) return of_number(1);
  if (is_one_of(node.op, Op::max, Op::min) && a.identity == b.identity) return a;
  if (is_one_of(node.op, Op::add, Op::subtract) && b.number == 0) return a;
  if (node.op == Op::max && b.number == 0 && a.is_nonnegative) return a;
  Known known{.identity =
                  interned({operation_key, static_cast<int>(node.op), static_cast<int>(type), a.identity, b.identity})};
  if (node.op == Op::max) known.is_nonnegative = a.is_nonnegative || b.is_nonnegative;
  if (is_one_of(node.op, Op::min, Op::divide)) known.is_nonnegative = a.is_nonnegative && b.is_nonnegative;
  if (node.op == Op::max && b.number == 0) known.equals = a.equals;
  return known;
}

Facts::Known Facts::of_check(const Node& node) {
  const Known& value = known_of(node.operands[1]);
  if (number(node.operands[0]) == 1) return value;
  Known known{.is_nonnegative = value.is_nonnegative, .equals = value.equals};
  const auto is_logic = [](const Value& test) {
    return test.node().kind == Kind::apply && test.node().op == Op::bit_and;
  };
  for (std::vector<Value> tests{node.operands[0]}; node.error == ErrorClass::shape && !tests.empty();) {
    const Value test = tests.back();
    tests.pop_back();
    const Fields& sides = test.node().operands;
    if (is_logic(test)) tests.insert(tests.end(), sides.begin(), sides.end());
    if (test.node().kind != Kind::apply || test.node().op != Op::equal) continue;
    for (const std::size_t k : {0U, 1U}) {
      if (match(sides[k], node.operands[1]) != Match::unknown)
        add_identities(known.equals, known_of(sides[1 - k]).equals);
    }
  }
  return known;
}

Facts::Known Facts::of_choice(const Node& node) {
  if (const std::optional<std::int64_t> holds = number(node.operands[0]))
    return known_of(node.operands[*holds != 0 ? 1 : 2]);
  const Known& if_true = known_of(node.operands[1]);
  const Known& if_false = known_of(node.operands[2]);
  Known known{.is_nonnegative = if_true.is_nonnegative && if_false.is_nonnegative};
  if (if_true.identity == if_false.identity) known = if_true;
  known.equals = if_true.equals;
  std::erase_if(known.equals, [&](int identity) { return !has_identity(if_false.equals, identity); });
  return known;
}

} // namespace espalier::detail::derivatives
