#include "derived/arrangement.hpp"

#include "derived/scalar.hpp"
#include "strides.hpp"

namespace espalier::detail::derived {
namespace {

constexpr std::int64_t longest_short_stride = 8;

Scalar element_from_bytes(const Value& bytes, const Scalar& position, Type type, Site site) {
  const Type word = integer_type(size_of(type), false);
  Scalar bits = graph::constant(word, 0);
  for (int k = 0; k < size_of(type); ++k) {
    const int place = std::endian::native == std::endian::little ? k : size_of(type) - 1 - k;
    bits = bits | (Scalar(graph::read({bytes}, {position + k}, Bounds::trusted, site)[0]).as(word) << (8 * place));
  }
  return is_floating(type) ? bits.bits_as(type) : bits.as(type);
}

std::unique_ptr<Node> strided_node(const Column& column, const Fields& parts, Site site) {
  const Arrangement arrangement = arrangement_of(column);
  const std::size_t rank = column.shape.size();
  auto made = graph::node(Kind::generate, parts.slice(2, rank), site);
  Scalar position = parts[1];
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const bool is_short = std::cmp_equal(axis, arrangement.short_axis);
    made->variables.add(graph::variable({.type = Type::i64}));
    position = position + (Scalar(made->variables[axis]) *
                           (is_short ? index_constant(arrangement.short_stride) : Scalar(parts[2 + rank + axis])));
  }
  made->body = arrangement.in_bytes ? Fields{element_from_bytes(parts[0], position, column.type, site)}
                                    : graph::read({parts[0]}, {position}, Bounds::trusted, site);
  made->outputs = {{.type = column.type, .rank = static_cast<int>(rank)}};
  return made;
}

} // namespace

Arrangement arrangement_of(const Column& column) {
  const bool aligned = is_aligned(column);
  if ((aligned && column.strides.empty()) || column.size() == 0) return {.step = column.step};
  Arrangement arrangement{.is_strided = true, .in_bytes = !aligned};
  const std::vector<std::int64_t> strides = strides_of(column);
  std::int64_t shortest = longest_short_stride * size_of(column.type);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (strides[axis] == 0 || column.shape[axis] == 1 || std::abs(strides[axis]) > shortest) continue;
    shortest = std::abs(strides[axis]);
    arrangement.short_axis = static_cast<int>(axis);
    arrangement.short_stride = strides[axis] / (aligned ? size_of(column.type) : 1);
  }
  return arrangement;
}

std::vector<Column> arranged_parts(const Column& column) {
  const Arrangement arrangement = arrangement_of(column);
  if (!arrangement.is_strided) return {column};
  const Type type = arrangement.in_bytes ? Type::u8 : column.type;
  const std::int64_t unit = size_of(type);
  std::vector<Column> parts{{.type = type,
                             .bits = 0,
                             .buffer = column.buffer,
                             .shape = {static_cast<std::int64_t>(column.buffer.bytes()) / unit},
                             .has_gaps = true}};
  const auto add = [&](std::int64_t value) {
    parts.push_back({.type = Type::i64, .bits = to_bits(value), .buffer = {}, .shape = {}});
  };
  add(origin_of(column) / unit);
  for (const std::int64_t extent : column.shape) add(extent);
  for (const std::int64_t stride : strides_of(column)) add(stride / unit);
  return parts;
}

Value arranged(const Column& column, const Fields& parts, Site site) {
  return parts.size() == 1 ? parts[0] : graph::finish(strided_node(column, parts, site))[0];
}

Value arranged_input(const Column& column, Site site) {
  if (!arrangement_of(column).is_strided) return graph::input(column, site);
  Fields parts;
  for (const Column& part : arranged_parts(column))
    parts.add(parts.empty() ? graph::input(part, site) : graph::literal(part.type, part.type, part.bits));
  auto made = strided_node(column, parts, site);
  made->data = std::make_unique<Column>(column);
  return graph::finish(std::move(made))[0];
}

} // namespace espalier::detail::derived
