// Classifies across ranks, with the routine of one process around an exchange.
#include "cpu/routines.hpp"
#include "ranks/routine.hpp"

namespace espalier::detail::ranks {
namespace {

Deal deal_by_hash(const Context& context, Type type, const Buffer& keys, std::int64_t count) {
  Buffer receivers = context.pool.allocate(count, sizeof(std::int64_t));
  for (std::int64_t k = 0; std::int64_t& receiver : span_of<std::int64_t>(receivers, count)) {
    const Bits key = load_bits(type, keys.data(), k++);
    receiver = static_cast<std::int64_t>((((key ^ (key >> 32U)) * hash_factor) >> 32U) % to_bits(context.group.size()));
  }
  return {context, std::move(receivers), count};
}

} // namespace

Classes classified(const Context& context, Type type, const Buffer& keys, std::int64_t count) {
  Classes classes{.numbers = context.pool.allocate(count, sizeof(std::uint32_t)),
                  .firsts = context.pool.allocate(0, 1)};
  classify_on_cpu({.type = type,
                   .count = count,
                   .keys = keys.address(),
                   .numbers = classes.numbers.address(),
                   .classes = reinterpret_cast<std::uintptr_t>(&classes.count),
                   .firsts = classes.firsts},
                  context.pool, context.threads);
  return classes;
}

// Each rank's distinct keys meet their equals at the rank that their hash names. The first to arrive there is from the
// lowest rank, which numbers it, and the number goes back by the same way to the others.
void classify_by_hash(const Routine& routine) {
  const Context& context = routine.context;
  const Type type = routine.call.kernel.traits.keys.type;
  const int size = detail::size_of(type);
  const Cuts cuts = routine.division.elements_of(0);
  const Range own = cuts[context.group.rank()];
  const Buffer keys = routine.part(0, cuts);
  const Classes here = classified(context, type, keys, own.size());
  const std::span firsts = span_of<std::int64_t>(here.firsts, here.count);
  const Buffer distinct = gathered(context, keys, size, firsts, {0, own.size()});
  const Deal deal = deal_by_hash(context, type, distinct, here.count);
  const Classes met = classified(context, type, deal.forth(distinct, size), deal.received());
  const std::span leaders = span_of<const std::int64_t>(met.firsts, met.count);

  const Buffer marks = context.pool.allocate(deal.received(), 1);
  std::ranges::fill(span_of<bool>(marks, deal.received()), false);
  for (const std::int64_t leader : leaders) span_of<bool>(marks, deal.received())[to_bits(leader)] = true;
  const Buffer leads = deal.back(marks, 1);
  const Cuts numbered = context.group.cuts_for(std::ranges::count(span_of<const bool>(leads, here.count), true));
  require_numberable(numbered.total());
  const Buffer proposed = context.pool.allocate(here.count, sizeof(std::uint32_t));
  for (std::size_t k = 0, kept = 0; k < firsts.size(); ++k) {
    span_of<std::uint32_t>(proposed, here.count)[k] =
        static_cast<std::uint32_t>(to_bits(numbered[context.group.rank()].begin) + kept);
    if (span_of<const bool>(leads, here.count)[k]) firsts[kept++] = own.begin + firsts[k];
  }

  const Buffer arrived = deal.forth(proposed, sizeof(std::uint32_t));
  for (std::uint32_t& number : span_of<std::uint32_t>(met.numbers, deal.received()))
    number = span_of<const std::uint32_t>(arrived, deal.received())[to_bits(leaders[number])];
  const Buffer settled = deal.back(met.numbers, sizeof(std::uint32_t));
  const std::span final_numbers = span_of<const std::uint32_t>(settled, here.count);
  for (std::uint32_t& number : span_of<std::uint32_t>(here.numbers, own.size())) number = final_numbers[number];
  routine.give(0, cuts, here.numbers);
  routine.give(1, numbered, here.firsts);
  routine.give_count(2, numbered.total());
}

} // namespace espalier::detail::ranks
