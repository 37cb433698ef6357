// Makes the nodes of the graph.
#include "evaluate.hpp"
#include "failure.hpp"
#include "floating_mode.hpp"
#include "node.hpp"

#include <espalier/detail/pass.hpp>
#include <espalier/error.hpp>

#include <fmt/format.h>

#include <limits>

namespace espalier::detail {
namespace {

thread_local const char* current_pass = nullptr;

} // namespace

InPass::InPass(const char* name) : outer_(current_pass) {
  if (outer_ == nullptr) current_pass = name;
}

InPass::~InPass() { current_pass = outer_; }

} // namespace espalier::detail

namespace espalier::detail::graph {
namespace {

Value number(Kind kind, Type type, Bits bits) {
  auto made = node(kind, {});
  made->bits = bits;
  return single(std::move(made), {.type = type});
}

bool fits(Type to, Type from, Bits bits) {
  const bool negative = is_signed(from) && from_bits<std::int64_t>(bits) < 0;
  const int digits = to == Type::boolean ? 1 : width_of(to) - (is_signed(to) ? 1 : 0);
  return (!negative || is_signed(to)) && static_cast<int>(std::bit_width(negative ? ~bits : bits)) <= digits;
}

Fields index_variables(std::size_t count) {
  Fields indices;
  for (std::size_t k = 0; k < count; ++k) indices.add(variable({.type = Type::i64}));
  return indices;
}

/// The variables of a binary operator: the fields of its left operand, then those of its right operand.
Fields operator_variables(const Fields& array) {
  Fields variables;
  for (const Value& field : array + array) variables.add(variable({.type = field.type()}));
  return variables;
}

/// Finishes a node whose body gives an element or a row at each position of `rank` axes.
Fields stacked(std::unique_ptr<Node> made, int rank) {
  made->body = as_row(made->body, made->site);
  for (const Value& field : made->body) {
    const std::uint64_t nesting = field.rank() > 0 && rank <= largest_rank ? (field.nesting() | 1U) << rank : 0;
    made->outputs.push_back({.type = field.type(), .rank = rank + std::max(field.rank(), 0), .nesting = nesting});
  }
  return finish(std::move(made));
}

std::unique_ptr<Node> combining(Kind kind, const Fields& array, const Fields& init, Combiner op, int axis, Site site) {
  auto made = node(kind, array + init, site);
  made->axis = axis;
  made->commutative = op.commutative;
  made->stretching = array[0].node().stretching;
  made->variables = operator_variables(array);
  made->body = op.function(made->variables);
  for (const Value& field : array) made->outputs.push_back(signature_of(field));
  return made;
}

std::unique_ptr<Node> folding(const Fields& array, const Fields& init, Combiner op, int axis, Site site) {
  auto made = combining(Kind::fold, array, init, op, array[0].rank() == 1 ? every_axis : axis, site);
  for (Signature& output : made->outputs) output.rank = made->axis == every_axis ? scalar_rank : output.rank - 1;
  const std::uint64_t before = made->axis == every_axis ? 0 : (std::uint64_t{1} << axis) - 1;
  made->stretching = made->axis == every_axis ? 0 : (made->stretching & before) | (made->stretching >> 1U & ~before);
  return made;
}

std::unique_ptr<Node> scattering(const Fields& destination, const Fields& space, Tracer update, Site site) {
  auto made = node(Kind::scatter, destination + space, site);
  made->variables = index_variables(space.size());
  made->body = update(made->variables);
  for (const Value& field : destination) made->outputs.push_back(signature_of(field));
  return made;
}

/// Finishes a node that gives the elements of `value`, and so keeps the axes that stretch.
Value passing_on(std::unique_ptr<Node> made, const Value& value) {
  made->stretching = value.node().stretching;
  return single(std::move(made), signature_of(value));
}

} // namespace

Signature signature_of(const Value& value) { return value.node().outputs[value.output()]; }

Value single(std::unique_ptr<Node> made, Signature signature) {
  made->outputs = {signature};
  return finish(std::move(made))[0];
}

std::unique_ptr<Node> node(Kind kind, Fields operands, Site site) {
  // A literal that does not fit its type has no line of its own, so its error is reported at the operation that uses
  // it.
  for (std::size_t k = 0; k < operands.size() && site.location.line() != 0; ++k) {
    const Node& misfit = operands[k].node();
    if (misfit.error != ErrorClass::arithmetic || misfit.site.location.line() != 0) continue;
    operands[k] =
        require(misfit.operands[0], misfit.operands[1], misfit.error, misfit.format, misfit.operands.from(2), site);
  }
  auto made = std::make_unique<Node>();
  made->kind = kind;
  made->operands = std::move(operands);
  made->site = site;
  made->pass = current_pass;
  return made;
}

Fields finish(std::unique_ptr<Node> node) {
  for (const Signature& output : node->outputs) validate_rank(output.rank, node->site);
  if (node->outputs.empty()) throw Error(describe(node->site, "an operand was moved from, or a tuple is empty"));
  Fields outputs;
  Node* shared = node.release();
  for (std::uint32_t k = 0; k < shared->outputs.size(); ++k) outputs.add({shared, k});
  return outputs;
}

Value constant(Type type, Bits bits) { return number(Kind::constant, type, bits); }
Value variable(Signature signature) { return single(node(Kind::variable, {}), signature); }

std::optional<Bits> convert_literal(Type to, Type from, Bits bits) {
  if (!is_floating(to)) return fits(to, from, bits) ? std::optional(bits) : std::nullopt;
  if (to == from) return bits;
  const DefaultFloatingMode mode;
  return evaluate(Op::cast, to, from, bits);
}

Value literal(Type to, Type from, Bits bits) {
  if (const std::optional<Bits> converted = convert_literal(to, from, bits))
    return number(Kind::literal, to, *converted);
  return require(constant(Type::boolean, 0), constant(to, 0), ErrorClass::arithmetic,
                 fmt::format("{{}} does not fit {}, the type of the expression that it meets", name_of(to)),
                 {number(Kind::literal, from, bits)}, {});
}

Value wide_literal(Type from, Bits bits) {
  return literal(convert_literal(Type::i64, from, bits) ? Type::i64 : Type::u64, from, bits);
}

Value input(Column column, Site site) {
  auto made = node(Kind::input, {}, site);
  const Signature signature{.type = column.type, .rank = static_cast<int>(column.shape.size())};
  made->data = std::make_unique<Column>(std::move(column));
  return single(std::move(made), signature);
}

Value argument(const Column& model, bool is_array) {
  auto made = node(is_array ? Kind::input : Kind::argument, {}, {.operation = "call", .location = {}});
  made->is_parameter = true;
  made->data = std::make_unique<Column>(model);
  return single(std::move(made),
                {.type = model.type, .rank = is_array ? static_cast<int>(model.shape.size()) : scalar_rank});
}

Value apply(Op op, const Fields& operands, Site site) {
  auto made = node(Kind::apply, operands, site);
  made->op = op;
  return single(std::move(made),
                {.type = is_predicate(op) ? Type::boolean : operands[op == Op::select ? 1 : 0].type()});
}

Value convert(const Value& scalar, Type type) {
  if (scalar.type() == type) return scalar;
  auto made = node(Kind::apply, {scalar});
  made->op = Op::cast;
  return single(std::move(made), {.type = type});
}

Value to_count(const Value& integer) {
  Value count = convert(integer, Type::i64);
  if (integer.type() != Type::u64) return count;
  return require(apply(Op::less_equal, {constant(Type::i64, 0), count}), count, ErrorClass::arithmetic,
                 "{} does not fit int64_t, the type of extents and counts", {integer}, {});
}

Value bit_cast(const Value& scalar, Type type) {
  auto made = node(Kind::apply, {scalar});
  made->op = Op::bit_cast;
  return single(std::move(made), {.type = type});
}

Value extent(const Value& array, int axis) {
  auto made = node(Kind::extent, {array});
  made->axis = axis;
  return single(std::move(made), {.type = Type::i64});
}

Fields shape(const Value& array) {
  Fields extents;
  for (int axis = 0; axis < array.outer_rank(); ++axis) extents.add(extent(array, axis));
  return extents;
}

BroadcastShape broadcast_shape(const Value& array) {
  BroadcastShape axes;
  for (int axis = 0; axis < array.outer_rank(); ++axis)
    axes.push_back({.extent = extent(array, axis), .stretches = (array.node().stretching >> axis & 1U) != 0});
  return axes;
}

Fields extents_in(const BroadcastShape& shape) {
  Fields extents;
  for (const BroadcastAxis& axis : shape) extents.add(axis.extent);
  return extents;
}

Fields read(const Fields& array, const Fields& indices, Bounds bounds, Site site) {
  Fields elements;
  for (const Value& field : array) {
    if (std::cmp_less(indices.size(), field.outer_rank())) {
      const auto element = [&](const Fields& rest) { return read({field}, indices + rest, bounds, site); };
      elements.append(generate(shape(field).from(indices.size()), element, site));
      continue;
    }
    auto made = node(field.is_nested() ? Kind::row : Kind::read, Fields{field} + indices, site);
    made->bounds = bounds;
    elements.add(single(std::move(made), signature_of(field).inner()));
  }
  return elements;
}

Fields subscript(const Fields& array, const Fields& indices, Site site) {
  return read(array, indices, Bounds::checked, site);
}

Fields as_row(const Fields& array, Site site) {
  Fields row;
  for (const Value& field : array) {
    if (field.outer_rank() != 0) {
      row.add(field);
    } else if (field.is_nested()) {
      throw ShapeError(describe(site, "a row of rank 0 cannot hold rows; write row() for the one that it holds"));
    } else {
      const Node& maker = field.node();
      row.add(maker.kind == Kind::generate ? maker.body[field.output()] : read({field}, {}, Bounds::trusted, site)[0]);
    }
  }
  return row;
}

Fields generate(const Fields& shape, Tracer body, Site site) {
  auto made = node(Kind::generate, shape, site);
  made->variables = index_variables(shape.size());
  made->body = body(made->variables);
  return stacked(std::move(made), static_cast<int>(shape.size()));
}

Fields generate_as(const BroadcastShape& shape, Bounds bounds, Tracer body, Site site) {
  validate_rank(std::ssize(shape), site);
  auto made = node(Kind::generate, extents_in(shape), site);
  made->bounds = bounds;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    made->stretching |= std::uint64_t{shape[axis].stretches} << axis;
  made->variables = index_variables(shape.size());
  made->body = body(made->variables);
  return stacked(std::move(made), static_cast<int>(shape.size()));
}

Fields zip_with(const Fields& arrays, int rank, Tracer body, Site site) {
  auto made = node(Kind::zip_with, arrays, site);
  made->axis = rank;
  made->stretching = arrays[0].node().stretching;
  for (const Value& array : arrays) made->stretching &= array.node().stretching;
  // While the body is traced, a variable for a group has the grouped vector as its operand, which bounds its length.
  std::vector<Node*> groups;
  for (const Value& array : arrays) {
    auto row = node(Kind::variable, {});
    if (array.node().kind == Kind::group) groups.emplace_back(row.get())->operands = {array.node().operands[1]};
    made->variables.add(single(std::move(row), signature_of(array).inner()));
  }
  made->body = body(made->variables);
  for (Node* group : groups) group->operands = {};
  return stacked(std::move(made), rank);
}

Fields fold(const Fields& array, const Fields& init, Combiner op, int axis, Site site) {
  return finish(folding(array, init, op, axis, site));
}

Fields first_extreme(const Fields& array, const Fields& init, Op extreme, Tracer better, int axis, Site site) {
  auto made = folding(array, init, {.function = better, .commutative = true}, axis, site);
  made->op = extreme;
  return finish(std::move(made));
}

Fields scan(const Fields& array, const Fields& init, Combiner op, int axis, bool from_right, Site site) {
  auto made = combining(Kind::scan, array, init, op, axis, site);
  made->from_right = from_right;
  return finish(std::move(made));
}

Fields filter(const Fields& vector, const Value& mask, Site site) {
  auto made = node(Kind::filter, Fields{mask} + vector, site);
  for (const Value& field : vector) made->outputs.push_back(signature_of(field));
  return finish(std::move(made));
}

Fields scatter(const Fields& destination, const Fields& space, Tracer update, const Combiner* op, Site site) {
  auto made = scattering(destination, space, update, site);
  if (op != nullptr) {
    const Fields operands = operator_variables(destination);
    made->variables.append(operands);
    made->body.append(op->function(operands));
  }
  return finish(std::move(made));
}

Fields overwrite_part(const Fields& destination, const Fields& space, Tracer update, Site site, Bounds bounds) {
  auto made = scattering(destination, space, update, site);
  made->bounds = bounds;
  return finish(std::move(made));
}

Fields cond(const Value& condition, const Fields& if_true, const Fields& if_false, Site site) {
  Fields chosen;
  for (std::size_t k = 0; k < if_true.size(); ++k) {
    require_ranks(if_false[k], if_true[k], site);
    auto made = node(Kind::cond, {condition, if_true[k], if_false[k]}, site);
    made->stretching = if_true[k].node().stretching & if_false[k].node().stretching;
    chosen.add(single(std::move(made), signature_of(if_true[k])));
  }
  return chosen;
}

Fields loop(const Fields& state, Tracer test, Tracer step, Site site) {
  auto made = node(Kind::loop, state, site);
  for (const Value& field : state) {
    made->variables.add(variable(signature_of(field)));
    made->outputs.push_back(signature_of(field));
  }
  made->body = test(made->variables);
  made->body.append(step(made->variables));
  for (std::size_t k = 0; k < state.size(); ++k) require_rank(made->body[k + 1].rank(), state[k].rank(), site);
  return finish(std::move(made));
}

Value require(const Value& condition, const Value& value, ErrorClass error, std::string format, const Fields& details,
              Site site) {
  auto made = node(Kind::check, Fields{condition, value} + details, site);
  made->error = error;
  made->format = std::move(format);
  return passing_on(std::move(made), value);
}

Value differentiated_as(const Value& value, const Fields& stand_in) {
  auto made = node(Kind::check, {constant(Type::boolean, 1), value});
  made->stand_in = stand_in;
  return passing_on(std::move(made), value);
}

Fields with_rule(const Fields& values, std::unique_ptr<Node> rule) {
  rule->stand_in = values;
  for (const Value& value : values) rule->outputs.push_back(signature_of(value));
  Fields marked;
  for (const Value& output : finish(std::move(rule))) marked.add(differentiated_as(values[marked.size()], {output}));
  return marked;
}

Fields check(const Value& condition, const Fields& value, std::string_view format, const Fields& details, Site site) {
  validate_format(format, details, site);
  Fields checked;
  for (const Value& field : value) {
    checked.add(require(condition, field, ErrorClass::check, std::string(format), details, site));
  }
  return checked;
}

// The value is one of the check's details. That puts the check in the scope of the function that computes the value, so
// a line is printed each time that function runs.
Fields print(const Value& condition, const Fields& value, std::optional<std::string_view> format, const Fields& details,
             Site site) {
  const std::string text = format ? std::string(*format) : value.size() == 1 ? "{}" : list_format(value.size(), "()");
  validate_format(text, details + value, site);
  auto made =
      node(Kind::check, Fields{apply(Op::bit_not, {condition}), constant(Type::boolean, 1)} + details + value, site);
  made->error = ErrorClass::none;
  made->format = text;
  made->prints_site = !format;
  const Value printed = single(std::move(made), {.type = Type::boolean});
  Fields same;
  for (const Value& field : value) same.add(apply(Op::select, {printed, field, field}));
  return same;
}

Fields same_shape(const Fields& a, const Fields& b, Site site) {
  const std::string format = fmt::format("the shapes {} and {} differ", list_format(a.size()), list_format(b.size()));
  Value equal = constant(Type::boolean, to_bits(a.size() == b.size()));
  for (std::size_t k = 0; k < std::min(a.size(), b.size()); ++k) {
    equal = apply(Op::bit_and, {equal, apply(Op::equal, {a[k], b[k]})});
  }
  if (a.empty()) require_rank(static_cast<int>(b.size()), 0, site);
  Fields checked;
  for (const Value& extent : a) checked.add(require(equal, extent, ErrorClass::shape, format, a + b, site));
  return checked;
}

Fields reshape(const Fields& array, const Fields& shape, Site site) {
  Fields reshaped;
  for (const Value& field : array) {
    reshaped.add(single(node(Kind::reshape, Fields{field} + shape, site),
                        {.type = field.type(), .rank = static_cast<int>(shape.size())}));
  }
  return reshaped;
}

Fields materialize(const Fields& array, Site site) {
  Fields stored;
  for (const Value& field : array) {
    stored.add(field.is_array() ? passing_on(node(Kind::materialize, {field}, site), field) : field);
  }
  return stored;
}

Value interleave(const Value& real, const Value& imaginary) {
  return single(node(Kind::interleave, {real, imaginary}), signature_of(real));
}

int resolve_axis(int axis, int rank, Site site) {
  if (axis < -rank || axis >= rank) {
    throw ShapeError(describe(site, fmt::format("an array of rank {} has no axis {}", rank, axis)));
  }
  return axis < 0 ? axis + rank : axis;
}

void require_first_axis(const Value& array, Site site) { resolve_axis(0, array.outer_rank(), site); }

void require_leading_axes(const Value& array, std::size_t count, Site site) {
  require_first_axis(array, site);
  if (std::cmp_greater(count, array.outer_rank())) {
    throw ShapeError(describe(
        site, fmt::format("a tuple of {} indices does not fit an array of rank {}", count, array.outer_rank())));
  }
}

void require_rank(int actual, int wanted, Site site) {
  if (actual != wanted) {
    throw ShapeError(describe(site, fmt::format("an array has rank {} where rank {} is needed", actual, wanted)));
  }
}

void require_ranks(const Value& actual, const Value& wanted, Site site) {
  const auto axes = [](const Signature& level) { return std::max(level.outer_rank(), 0); };
  Signature given = signature_of(actual);
  Signature needed = signature_of(wanted);
  require_rank(axes(given), axes(needed), site);
  while (given.nesting != 0 || needed.nesting != 0) {
    given = given.inner();
    needed = needed.inner();
    if (axes(given) != axes(needed)) {
      throw ShapeError(
          describe(site, fmt::format("a row has rank {} where rank {} is needed", axes(given), axes(needed))));
    }
  }
}

} // namespace espalier::detail::graph
