// Makes the nodes that convert between flat and nested arrays, and those that work on keys.
#include "derived/scalar.hpp"

#include <stdexcept>

namespace espalier::detail::graph {
namespace {

/// Finishes a node that arranges the elements of `vector` in rows.
Fields rows_of(std::unique_ptr<Node> made, const Fields& vector) {
  for (const Value& field : vector)
    made->outputs.push_back({.type = field.type(), .rank = field.rank() + 1, .nesting = (field.nesting() | 1U) << 1U});
  return finish(std::move(made));
}

} // namespace

Fields nest(const Fields& array, std::uint64_t nesting) {
  if (nesting == 0) return array;
  Fields nested;
  for (const Value& field : array) {
    Signature signature = signature_of(field);
    signature.nesting |= nesting;
    nested.add(single(node(Kind::nest, {field}), signature));
  }
  return nested;
}

Fields stack(const Fields& nested, Site site) {
  Fields stacked;
  for (const Value& field : nested) {
    Signature signature = signature_of(field);
    signature.nesting &= signature.nesting - 1;
    stacked.add(field.is_nested() ? single(node(Kind::stack, {field}, site), signature) : field);
  }
  return stacked;
}

Fields concat(const Fields& nested, Bounds bounds, Site site) {
  Fields joined;
  for (const Value& field : nested) {
    const Signature element = signature_of(field).inner().inner();
    auto made = node(Kind::concat, {field}, site);
    made->bounds = bounds;
    joined.add(single(std::move(made), {.type = field.type(),
                                        .rank = 1 + std::max(element.rank, 0),
                                        .nesting = element.rank > 0 ? (element.nesting | 1U) << 1U : 0}));
  }
  return joined;
}

// Rows of rank 0 have no level: each is one scalar.
Fields concat(const Fields& nested, Site site) {
  if (nested[0].is_nested()) return concat(nested, Bounds::checked, site);
  return reshape(nested, {derived::size(nested[0])}, site);
}

Value offsets(const Value& nested, Bounds bounds, Site site) {
  auto made = node(Kind::offsets, {nested}, site);
  made->bounds = bounds;
  return single(std::move(made), {.type = Type::i64, .rank = 1});
}

Value offsets(const Value& nested, Site site) {
  if (nested.is_nested()) return offsets(nested, Bounds::checked, site);
  return derived::iota({Scalar(derived::size(nested)) + 1}, Type::i64, site)[0];
}

Fields split(const Fields& vector, const Value& offsets, Bounds bounds, Site site) {
  auto made = node(Kind::split, Fields{offsets} + vector, site);
  made->bounds = bounds;
  return rows_of(std::move(made), vector);
}

Fields group(const Fields& vector, const Value& numbers, const Value& count, Site site) {
  return rows_of(node(Kind::group, Fields{count, numbers} + vector, site), vector);
}

Fields sort(const Value& keys, int bits, const Fields& payload, bool carries, Site site) {
  if (carries && is_floating(keys.type()))
    throw std::logic_error("espalier: internal error: floating keys carry something");
  auto made = node(Kind::sort, Fields{keys} + payload, site);
  made->axis = bits;
  made->outputs = {signature_of(keys)};
  if (carries) made->outputs.push_back({.type = payload.empty() ? Type::i64 : payload[0].type(), .rank = 1});
  return finish(std::move(made));
}

Value nearest(const Value& keys, Op op, bool from_right, Site site) {
  auto made = node(Kind::nearest, {keys}, site);
  made->op = op;
  made->from_right = from_right;
  return single(std::move(made), {.type = Type::i64, .rank = 1});
}

Fields dictionary_encode(const Value& keys, Site site) {
  auto made = node(Kind::dictionary_encode, {keys}, site);
  made->outputs = {{.type = Type::u32, .rank = 1}, {.type = Type::i64, .rank = 1}};
  return finish(std::move(made));
}

} // namespace espalier::detail::graph
