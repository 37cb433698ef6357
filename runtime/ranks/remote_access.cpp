// Remote gathers and remote scatters. Both send each position to the rank that owns it.
#include "evaluate.hpp"
#include "floating_sum.hpp"
#include "ranks/all_to_all.hpp"

namespace espalier::detail::ranks {
namespace {

/// This rank's positions, and the ranks that they go to.
struct Requests {
  Buffer positions;
  Deal deal;
  Cuts arrived; ///< How many positions each rank receives.
  std::optional<Dictionary> dictionary =
      std::nullopt; ///< Encodes the original positions, if equal ones are sent only once.
};

Requests requests_for(const Context& context, const Buffer& positions, std::int64_t count, const Cuts& owners) {
  Buffer receivers = context.pool.allocate(count, sizeof(std::int64_t));
  std::ranges::transform(span_of<const std::int64_t>(positions, count), span_of<std::int64_t>(receivers, count).begin(),
                         [&](std::int64_t position) {
                           return position >= 0 && position < owners.total() ? owners.owner_of(position)
                                                                             : Deal::nowhere;
                         });
  const Deal deal(context, std::move(receivers), count);
  return {.positions = positions, .deal = deal, .arrived = context.group.cuts_for(deal.received())};
}

// If many positions fall into one rank's part, that rank would receive them all. In that case, each rank sends each
// distinct position only once.
Requests balanced_requests(const Context& context, const Buffer& positions, std::int64_t count, const Cuts& owners) {
  if (Requests all = requests_for(context, positions, count, owners); !is_crowded(all.arrived, context.group.sharing()))
    return all;
  const Dictionary dictionary = encoded_locally(context, Type::u64, positions, count);
  const Buffer distinct = gathered(context, positions, sizeof(std::int64_t),
                                   span_of<const std::int64_t>(dictionary.firsts, dictionary.count), {0, count});
  Requests fewer = requests_for(context, distinct, dictionary.count, owners);
  fewer.dictionary = dictionary;
  return fewer;
}

void refuse_collecting(const AllToAll& job, const Cuts& held, const Cuts& arrived) {
  const double allowed = largest_share * static_cast<double>(held.total());
  for (int rank = 0; rank < held.ranks(); ++rank) {
    const std::int64_t beyond_small = arrived[rank].size() - job.context.group.sharing().small_size;
    if (beyond_small > held[rank].size() && static_cast<double>(beyond_small) > allowed)
      throw Refusal{.kernel = job.call.launch.kernel, .origin = std::nullopt, .elements = arrived[rank].size()};
  }
}

/// Decodes: gives for each original position the element that was gathered for its code.
Buffer repeated(const Context& context, const Buffer& elements, int size, const Dictionary& dictionary,
                std::int64_t count) {
  Buffer result = context.pool.allocate(count, to_bits(size));
  with_word(size, [&]<class T>(T) {
    const std::span from = span_of<const T>(elements, dictionary.count);
    std::ranges::transform(span_of<const std::uint32_t>(dictionary.codes, count), span_of<T>(result, count).begin(),
                           [&](std::uint32_t code) { return from[code]; });
  });
  return result;
}

/// The sum of the floating values of each code. There may be any number of them, so they are added at twice the
/// precision.
Buffer sums_by_code(const Context& context, const Buffer& values, Type type, const Dictionary& dictionary,
                    std::int64_t count) {
  Pooled<WideSum> sums(to_bits(dictionary.count), &context.pool);
  for (std::int64_t k = 0; const std::uint32_t code : span_of<const std::uint32_t>(dictionary.codes, count)) {
    const Bits value = load_bits(type, values.data(), k++);
    sums[code].add(type == Type::f32 ? from_bits<float>(value) : from_bits<double>(value));
  }
  Buffer totals = context.pool.allocate(dictionary.count, to_bits(detail::size_of(type)));
  for (std::int64_t code = 0; const WideSum& sum : sums) {
    store_bits(type, totals.data(), code, type == Type::f32 ? to_bits(-0.F) : to_bits(-0.));
    sum.add_to(type, totals.data(), code++);
  }
  return totals;
}

/// The total of the values of each code. Without an operator, that is the last value.
Buffer totals_by_code(const Context& context, const Buffer& values, Type type, std::optional<Op> op,
                      const Dictionary& dictionary, std::int64_t count) {
  if (op == Op::add && is_floating(type)) return sums_by_code(context, values, type, dictionary, count);
  const std::span firsts = span_of<const std::int64_t>(dictionary.firsts, dictionary.count);
  const std::span codes = span_of<const std::uint32_t>(dictionary.codes, count);
  Buffer totals = context.pool.allocate(dictionary.count, to_bits(detail::size_of(type)));
  for (std::int64_t k = 0; const std::uint32_t code : codes) {
    Bits value = load_bits(type, values.data(), k);
    if (firsts[code] != k++ && op) value = evaluate(*op, type, type, load_bits(type, totals.data(), code), value);
    store_bits(type, totals.data(), code, value);
  }
  return totals;
}

} // namespace

void remote_gather(const AllToAll& job) {
  const Context& context = job.context;
  const int size = job.element_bytes(1);
  const Cuts cuts = job.division.elements_of(0);
  const std::int64_t count = cuts[context.group.rank()].size();
  const Buffer wanted = job.part(0, cuts);
  const Buffer& array = job.input(1);
  // A field of a struct ends before its last row does.
  const std::int64_t length = std::min(job.division.length_of(1), static_cast<std::int64_t>(array.bytes()) / size);
  const Layout& layout = job.division.layout(1);
  if (!layout) {
    job.give(0, cuts, gathered(context, array, size, span_of<const std::int64_t>(wanted, count), {0, length}));
    return;
  }
  const Cuts owners = layout->in_rows(length, size);
  const auto [positions, deal, arrived, dictionary] = balanced_requests(context, wanted, count, owners);
  refuse_collecting(job, cuts, arrived);
  Buffer elements = deal.forth(positions, sizeof(std::int64_t));
  elements = gathered(context, own_part(array), size, span_of<const std::int64_t>(elements, deal.received()),
                      owners[context.group.rank()]);
  elements = deal.back(elements, size);
  job.give(0, cuts, dictionary ? repeated(context, elements, size, *dictionary, count) : elements);
}

void remote_scatter(const AllToAll& job) {
  const Context& context = job.context;
  const step::Launch& launch = job.call.launch;
  const std::size_t fields = launch.inputs.size() - 1;
  const Cuts cuts = job.division.elements_of(0);
  const std::int64_t count = cuts[context.group.rank()].size();
  const auto [positions, deal, arrived, dictionary] = (launch.scalars.empty() ? requests_for : balanced_requests)(
      context, job.part(0, cuts), count, job.division.elements_of(fields));
  refuse_collecting(job, cuts, arrived);
  job.give(0, arrived, deal.forth(positions, sizeof(std::int64_t)));
  for (std::size_t k = 1; k < fields; ++k) {
    Buffer values = job.part(k, cuts);
    if (dictionary) {
      const std::int64_t op = job.call.integer(k - 1);
      values = totals_by_code(context, values, launch.outputs[k].type,
                              op < 0 ? std::nullopt : std::optional(static_cast<Op>(op)), *dictionary, count);
    }
    job.give(k, arrived, deal.forth(values, job.element_bytes(k)));
  }
  job.give_count(fields, arrived.total());
}

} // namespace espalier::detail::ranks
