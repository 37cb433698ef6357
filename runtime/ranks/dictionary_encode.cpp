// Dictionary encoding across ranks. It uses the library kernel of one process before and after an exchange.
#include "cpu/library_kernels.hpp"
#include "ranks/all_to_all.hpp"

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

Dictionary encoded_locally(const Context& context, Type type, const Buffer& keys, std::int64_t count) {
  Dictionary dictionary{.codes = context.pool.allocate(count, sizeof(std::uint32_t)),
                        .firsts = context.pool.allocate(0, 1)};
  dictionary_encode_on_cpu({.type = type,
                            .count = count,
                            .keys = keys.address(),
                            .codes = dictionary.codes.address(),
                            .distinct_count = reinterpret_cast<std::uintptr_t>(&dictionary.count),
                            .firsts = dictionary.firsts},
                           context.pool, context.threads);
  return dictionary;
}

// Each rank sends its distinct keys to the rank that their hash names, where equal keys meet. Of those, the one from
// the lowest rank is the leader. Its rank gives it a code, which travels by the same way to the ranks that have the
// others.
void dictionary_encode_by_hash(const AllToAll& job) {
  const Context& context = job.context;
  const Type type = job.call.kernel.traits.as<form::DictionaryEncode>().type;
  const int size = detail::size_of(type);
  const Cuts cuts = job.division.elements_of(0);
  const Range own = cuts[context.group.rank()];
  const Buffer keys = job.part(0, cuts);
  const Dictionary here = encoded_locally(context, type, keys, own.size());
  const std::span firsts = span_of<std::int64_t>(here.firsts, here.count);
  const Buffer distinct = gathered(context, keys, size, firsts, {0, own.size()});
  const Deal deal = deal_by_hash(context, type, distinct, here.count);
  const Dictionary met = encoded_locally(context, type, deal.forth(distinct, size), deal.received());
  const std::span leaders = span_of<const std::int64_t>(met.firsts, met.count);

  const Buffer marks = context.pool.allocate(deal.received(), 1);
  std::ranges::fill(span_of<bool>(marks, deal.received()), false);
  for (const std::int64_t leader : leaders) span_of<bool>(marks, deal.received())[to_bits(leader)] = true;
  const Buffer leads = deal.back(marks, 1);
  const Cuts new_codes = context.group.cuts_for(std::ranges::count(span_of<const bool>(leads, here.count), true));
  require_encodable(new_codes.total());
  const Buffer proposed = context.pool.allocate(here.count, sizeof(std::uint32_t));
  for (std::size_t k = 0, kept = 0; k < firsts.size(); ++k) {
    span_of<std::uint32_t>(proposed, here.count)[k] =
        static_cast<std::uint32_t>(to_bits(new_codes[context.group.rank()].begin) + kept);
    if (span_of<const bool>(leads, here.count)[k]) firsts[kept++] = own.begin + firsts[k];
  }

  const Buffer arrived = deal.forth(proposed, sizeof(std::uint32_t));
  for (std::uint32_t& code : span_of<std::uint32_t>(met.codes, deal.received()))
    code = span_of<const std::uint32_t>(arrived, deal.received())[to_bits(leaders[code])];
  const Buffer settled = deal.back(met.codes, sizeof(std::uint32_t));
  const std::span final_codes = span_of<const std::uint32_t>(settled, here.count);
  for (std::uint32_t& code : span_of<std::uint32_t>(here.codes, own.size())) code = final_codes[code];
  job.give(0, cuts, here.codes);
  job.give(1, new_codes, here.firsts);
  job.give_count(2, new_codes.total());
}

} // namespace espalier::detail::ranks
