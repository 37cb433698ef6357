// Gathers and scatters between ranks. Both send each position to the rank that has it. See `Form`.
#include "evaluate.hpp"
#include "floating_sum.hpp"
#include "ranks/routine.hpp"

namespace espalier::detail::ranks {
namespace {

/// Where this rank's positions go.
struct Errands {
  Buffer positions;
  Deal deal;
  Cuts arrived;                                  ///< What each rank gets.
  std::optional<Classes> classes = std::nullopt; ///< Of the positions that were given, if equal ones go as one.
};

Errands errands_for(const Context& context, const Buffer& positions, std::int64_t count, const Cuts& owners) {
  Buffer receivers = context.pool.allocate(count, sizeof(std::int64_t));
  std::ranges::transform(span_of<const std::int64_t>(positions, count), span_of<std::int64_t>(receivers, count).begin(),
                         [&](std::int64_t position) {
                           return position >= 0 && position < owners.total() ? owners.owner_of(position)
                                                                             : Deal::nowhere;
                         });
  const Deal deal(context, std::move(receivers), count);
  return {.positions = positions, .deal = deal, .arrived = context.group.cuts_for(deal.received())};
}

// Positions that crowd into one part would bring its rank an element for each. So then each rank names a place once.
Errands spread_errands(const Context& context, const Buffer& positions, std::int64_t count, const Cuts& owners) {
  if (Errands all = errands_for(context, positions, count, owners); !is_crowded(all.arrived, context.group.sharing()))
    return all;
  const Classes classes = classified(context, Type::u64, positions, count);
  const Buffer distinct = gathered(context, positions, sizeof(std::int64_t),
                                   span_of<const std::int64_t>(classes.firsts, classes.count), {0, count});
  Errands fewer = errands_for(context, distinct, classes.count, owners);
  fewer.classes = classes;
  return fewer;
}

void refuse_collecting(const Routine& routine, const Cuts& held, const Cuts& arrived) {
  const double allowed = largest_share * static_cast<double>(held.total());
  for (int rank = 0; rank < held.ranks(); ++rank) {
    const std::int64_t beyond_small = arrived[rank].size() - routine.context.group.sharing().small_size;
    if (beyond_small > held[rank].size() && static_cast<double>(beyond_small) > allowed)
      throw Refusal{.kernel = routine.call.launch.kernel, .origin = std::nullopt, .elements = arrived[rank].size()};
  }
}

/// The element of each key's class.
Buffer repeated(const Context& context, const Buffer& elements, int size, const Classes& classes, std::int64_t count) {
  Buffer result = context.pool.allocate(count, to_bits(size));
  with_word(size, [&]<class T>(T) {
    const std::span from = span_of<const T>(elements, classes.count);
    std::ranges::transform(span_of<const std::uint32_t>(classes.numbers, count), span_of<T>(result, count).begin(),
                           [&](std::uint32_t number) { return from[number]; });
  });
  return result;
}

/// The sum of each class's floating values. A class may hold any number of them, so it is added at twice the precision.
Buffer sums_by_class(const Context& context, const Buffer& values, Type type, const Classes& classes,
                     std::int64_t count) {
  Pooled<WideSum> sums(to_bits(classes.count), &context.pool);
  for (std::int64_t k = 0; const std::uint32_t number : span_of<const std::uint32_t>(classes.numbers, count)) {
    const Bits value = load_bits(type, values.data(), k++);
    sums[number].add(type == Type::f32 ? from_bits<float>(value) : from_bits<double>(value));
  }
  Buffer totals = context.pool.allocate(classes.count, to_bits(detail::size_of(type)));
  for (std::int64_t number = 0; const WideSum& sum : sums) {
    store_bits(type, totals.data(), number, type == Type::f32 ? to_bits(-0.F) : to_bits(-0.));
    sum.add_to(type, totals.data(), number++);
  }
  return totals;
}

/// The total of each class's values. Without an operator, that is the last.
Buffer totals_by_class(const Context& context, const Buffer& values, Type type, std::optional<Op> op,
                       const Classes& classes, std::int64_t count) {
  if (op == Op::add && is_floating(type)) return sums_by_class(context, values, type, classes, count);
  const std::span firsts = span_of<const std::int64_t>(classes.firsts, classes.count);
  const std::span numbers = span_of<const std::uint32_t>(classes.numbers, count);
  Buffer totals = context.pool.allocate(classes.count, to_bits(detail::size_of(type)));
  for (std::int64_t k = 0; const std::uint32_t number : numbers) {
    Bits value = load_bits(type, values.data(), k);
    if (firsts[number] != k++ && op) value = evaluate(*op, type, type, load_bits(type, totals.data(), number), value);
    store_bits(type, totals.data(), number, value);
  }
  return totals;
}

} // namespace

void fetch(const Routine& routine) {
  const Context& context = routine.context;
  const int size = routine.element_bytes(1);
  const Cuts cuts = routine.division.elements_of(0);
  const std::int64_t count = cuts[context.group.rank()].size();
  const Buffer wanted = routine.part(0, cuts);
  const Buffer& array = routine.input(1);
  // A field of a struct ends before its last row does.
  const std::int64_t length = std::min(routine.division.length_of(1), static_cast<std::int64_t>(array.bytes()) / size);
  const Layout& layout = routine.division.layout(1);
  if (!layout) {
    routine.give(0, cuts, gathered(context, array, size, span_of<const std::int64_t>(wanted, count), {0, length}));
    return;
  }
  const Cuts owners = layout->in_rows(length, size);
  const auto [positions, deal, arrived, classes] = spread_errands(context, wanted, count, owners);
  refuse_collecting(routine, cuts, arrived);
  Buffer elements = deal.forth(positions, sizeof(std::int64_t));
  elements = gathered(context, own_part(array), size, span_of<const std::int64_t>(elements, deal.received()),
                      owners[context.group.rank()]);
  elements = deal.back(elements, size);
  routine.give(0, cuts, classes ? repeated(context, elements, size, *classes, count) : elements);
}

void route(const Routine& routine) {
  const Context& context = routine.context;
  const step::Launch& launch = routine.call.launch;
  const std::size_t fields = launch.inputs.size() - 1;
  const Cuts cuts = routine.division.elements_of(0);
  const std::int64_t count = cuts[context.group.rank()].size();
  const auto [positions, deal, arrived, classes] = (launch.scalars.empty() ? errands_for : spread_errands)(
      context, routine.part(0, cuts), count, routine.division.elements_of(fields));
  refuse_collecting(routine, cuts, arrived);
  routine.give(0, arrived, deal.forth(positions, sizeof(std::int64_t)));
  for (std::size_t k = 1; k < fields; ++k) {
    Buffer values = routine.part(k, cuts);
    if (classes) {
      const std::int64_t op = routine.call.integer(k - 1);
      values = totals_by_class(context, values, launch.outputs[k].type,
                               op < 0 ? std::nullopt : std::optional(static_cast<Op>(op)), *classes, count);
    }
    routine.give(k, arrived, deal.forth(values, routine.element_bytes(k)));
  }
  routine.give_count(fields, arrived.total());
}

} // namespace espalier::detail::ranks
