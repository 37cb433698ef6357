#include "ir/operations.hpp"

namespace espalier::detail::ir {
namespace {

/// The same field of a fold or a scan.
template <class Whole, class Field> auto& of_fold_or_scan(Whole& operation, Field Fold::* fold, Field Scan::* scan) {
  return operation.template is<Fold>() ? operation.template as<Fold>().*fold : operation.template as<Scan>().*scan;
}

} // namespace

Code Operation::code() const {
  return std::visit([](const auto& own) { return own.code; }, kind);
}

Code LibraryCall::code() const {
  return std::visit([](const auto& own) { return own.code; }, kind);
}

const Combiner& Operation::combiner() const {
  static const Combiner none;
  if (is<Fold>() || is<Scan>()) return of_fold_or_scan(*this, &Fold::combiner, &Scan::combiner);
  return is<Scatter>() ? as<Scatter>().combiner : none;
}

const Ids& Operation::init() const {
  static const Ids none;
  return is<Fold>() || is<Scan>() ? of_fold_or_scan(*this, &Fold::init, &Scan::init) : none;
}

std::uint64_t Operation::outer_axes() const {
  return is<Fold>() || is<Scan>() ? of_fold_or_scan(*this, &Fold::outer_axes, &Scan::outer_axes) : 0;
}

void Operation::set_combiner(Combiner combiner) {
  (is<Scatter>() ? as<Scatter>().combiner : of_fold_or_scan(*this, &Fold::combiner, &Scan::combiner)) =
      std::move(combiner);
}

void Operation::set_init(Ids init) { of_fold_or_scan(*this, &Fold::init, &Scan::init) = std::move(init); }

void Operation::set_outer_axes(std::uint64_t axes) {
  of_fold_or_scan(*this, &Fold::outer_axes, &Scan::outer_axes) = axes;
}

Ids Operation::outer_indices() const { return indices_on(indices, outer_axes()); }
Ids Operation::inner_indices() const { return indices_on(indices, ~outer_axes()); }

Ids indices_on(const Ids& indices, std::uint64_t axes) {
  Ids selected;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (((axes >> axis) & 1U) != 0) selected.push_back(indices[axis]);
  }
  return selected;
}

Ids positions_of(const Operation& operation) {
  if (operation.is<Scatter>()) return operation.as<Scatter>().target;
  return operation.output_position ? Ids{*operation.output_position} : Ids{};
}

Ids body_of(const Operation& operation) {
  Ids body = join(join({operation.keep}, operation.elements), positions_of(operation));
  if (!operation.is_segmented()) return body;
  const RowBounds row = *operation.as<Fold>().row;
  return join(std::move(body), Ids{row.begin, row.end});
}

Ids totals_of(const Operation& operation) {
  return join(join(operation.init(), operation.is<Scan>() ? operation.as<Scan>().prefix : Ids{}),
              operation.combiner().combined);
}

Ids arrays_of(const Operation& operation) {
  return operation.is<Scatter>() ? operation.as<Scatter>().destination : Ids{};
}

Ids arrays_of(const LibraryCall& call) {
  struct Arrays {
    Ids operator()(const Sort& sort) const {
      return join(join({sort.keys}, sort.payload), sort.rows ? Ids{sort.rows->offsets} : Ids{});
    }
    Ids operator()(const Nearest& search) const { return {search.keys}; }
    Ids operator()(const DictionaryEncode& encoding) const { return {encoding.keys}; }
    Ids operator()(const RemoteGather& gather) const { return {gather.positions, gather.array}; }
    Ids operator()(const RemoteScatter& scatter) const { return join(scatter.updates, Ids{scatter.destination}); }
    Ids operator()(const RemoteTranspose& transpose) const { return {transpose.array}; }
  };
  return std::visit(Arrays{}, call.kind);
}

} // namespace espalier::detail::ir
