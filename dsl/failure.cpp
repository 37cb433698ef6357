#include "failure.hpp"

#include "floating_mode.hpp"
#include "listing.hpp"
#include "speculation_failed.hpp"

#include <espalier/error.hpp>

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <mutex>

namespace espalier::detail {
namespace {

std::vector<std::int64_t> integers(std::span<const Bits> words) { return {words.begin(), words.end()}; }
std::string list(std::span<const Bits> words) { return fmt::format("[{}]", fmt::join(integers(words), ", ")); }

std::string fill_in(std::string_view format, const Fields& details, std::span<const Bits> values) {
  const DefaultFloatingMode mode;
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (std::size_t k = 0; k < details.size(); ++k) {
    with_type(details[k].type(), [&]<class T>(T) { arguments.push_back(from_bits<T>(values[k])); });
  }
  return fmt::vformat(format, arguments);
}

std::string bad_shape(std::span<const Bits> extents) {
  for (const std::int64_t extent : integers(extents)) {
    if (extent < 0) return fmt::format("the extent {} in the shape {} is negative", extent, list(extents));
  }
  return fmt::format("the shape {} has too many elements: their count overflows 64 bits", list(extents));
}

std::string outside(std::span<const Bits> indices, std::span<const Bits> extents) {
  if (indices.size() != 1) return fmt::format("index {} is outside an array of shape {}", list(indices), list(extents));
  return fmt::format("index {} is outside an array of {} element{}", from_bits<std::int64_t>(indices[0]), extents[0],
                     extents[0] == 1 ? "" : "s");
}

bool has_line(Site site) { return site.location.line() != 0 || site.stored_place != nullptr; }

/// The entries that depend on `failed`, in the listing's order, starting with `failed` itself.
std::vector<std::uint32_t> readers_of(const Listing& listing, std::uint32_t failed) {
  std::vector<std::uint32_t> readers{failed};
  const auto is_reached = [&](Reference value) { return std::ranges::binary_search(readers, value.entry); };
  for (std::uint32_t entry = failed + 1; entry < listing.entries().size(); ++entry) {
    if (std::ranges::any_of(listing.operands(entry), is_reached) ||
        std::ranges::any_of(listing.body(entry), is_reached))
      readers.push_back(entry);
  }
  return readers;
}

/// For each entry, the nearest node that has a source line: the entry itself, or else one that it is computed from. It
/// is null if there is none.
std::vector<const Node*> sources_with_lines(const Listing& listing) {
  std::vector<const Node*> sources(listing.entries().size());
  for (std::uint32_t entry = 0; entry < sources.size(); ++entry) {
    if (has_line(listing.node(entry).site)) sources[entry] = &listing.node(entry);
    for (const Reference operand : listing.operands(entry)) {
      if (sources[entry] == nullptr) sources[entry] = sources[operand.entry];
    }
  }
  return sources;
}

/// An overloaded operator cannot learn its caller's line. So the message names it together with the next operation that
/// uses its result, or failing that, with an operation that it takes an operand from.
std::string operator_in_context(const Listing& listing, std::uint32_t failed, std::string_view name) {
  const std::vector<std::uint32_t> readers = readers_of(listing, failed);
  const auto beside = [&](std::string_view relation, Site site) {
    return fmt::format("{} {} {} at {}", name.empty() ? "a number" : name, relation, site.operation, place_of(site));
  };
  for (const std::uint32_t reader : readers) {
    const Node& node = listing.node(reader);
    if (has_line(node.site)) return beside("for", node.site);
    if (name.empty()) name = node.site.operation;
  }
  const std::vector<const Node*> sources = sources_with_lines(listing);
  for (const std::uint32_t reader : readers) {
    if (sources[reader] != nullptr) return beside("of", sources[reader]->site);
  }
  return std::string(name.empty() ? "a number" : name);
}

/// The operation that a failure is blamed on. One node may stand for all the operators of a statement.
Site culprit_in(const Node& node, Reason reason, std::span<const Bits> details) {
  return reason == Reason::operands_differ && !node.joined_by.empty() ? node.joined_by.at(details[0]) : node.site;
}

std::string differing_operands(const Node& node, std::span<const Bits> first, std::span<const Bits> second) {
  const auto could_stretch = [](Bits a, Bits b) { return a == b || a == 1 || b == 1; };
  const bool looks_broadcast =
      node.from_operator && first.size() > 1 && std::ranges::equal(first, second, could_stretch);
  return fmt::format("the shapes {} and {} differ{}", list(first), list(second),
                     looks_broadcast ? "; only an axis from es::new_axis or es::keep_axis stretches" : "");
}

} // namespace

std::string place_of(Site site) {
  if (site.stored_place != nullptr) return site.stored_place;
  if (site.location.line() == 0) return "";
  const std::string_view path = site.location.file_name();
  return fmt::format("{}:{}", path.substr(path.rfind('/') + 1), site.location.line());
}

std::string describe(Site site, std::string_view problem) {
  const std::string place = place_of(site);
  return fmt::format("{}{}{}: {}", place, place.empty() ? "" : ": ", site.operation, problem);
}

void raise_check(const Node& check, Site site, std::span<const Bits> details, const std::string& ending) {
  const std::string message = describe(site, fill_in(check.format, check.operands.from(2), details) + ending);
  if (check.error == ErrorClass::shape) throw ShapeError(message);
  if (check.error == ErrorClass::arithmetic) throw ArithmeticError(message);
  if (check.error == ErrorClass::bounds) throw BoundsError(message);
  if (check.error == ErrorClass::format) throw FormatError(message);
  throw CheckError(message);
}

void raise_failure(const Listing& listing, std::uint32_t entry, Reason reason, std::span<const Bits> details,
                   std::size_t split, std::optional<Bits> row) {
  const Node& node = listing.node(entry);
  const Site culprit = culprit_in(node, reason, details);
  const std::string name =
      has_line(culprit) ? culprit.operation : operator_in_context(listing, entry, culprit.operation);
  const std::string place = row ? fmt::format(" (in row {})", *row) : "";
  const Site site{.operation = name.c_str(), .location = culprit.location, .stored_place = culprit.stored_place};
  const auto first = details.first(split);
  const auto second = details.subspan(split);
  const auto say = [&](const std::string& problem) { return describe(site, problem + place); };
  switch (reason) {
  case Reason::bad_shape: throw ShapeError(say(bad_shape(details)));
  case Reason::shapes_differ:
    throw ShapeError(say(fmt::format("the shapes {} and {} differ", list(first), list(second))));
  case Reason::operands_differ: throw ShapeError(say(differing_operands(node, first.subspan(1), second)));
  case Reason::sizes_differ:
    throw ShapeError(
        say(fmt::format("the shapes {} and {} hold different numbers of elements", list(first), list(second))));
  case Reason::rows_differ:
    throw ShapeError(say(fmt::format("row {} has the shape {}, but the first has {}", details[0], list(second),
                                     list(first.subspan(1)))));
  case Reason::bad_row: {
    const std::vector<std::int64_t> at = integers(details);
    throw ShapeError(say(fmt::format("row {} runs from offset {} to {}, which is not a range within the {} values",
                                     at[0], at[1], at[2], at[3])));
  }
  case Reason::no_offsets: throw ShapeError(say("there are no offsets, but there must be one more than rows"));
  case Reason::no_rows: throw ShapeError(say(fmt::format("there are no rows for the {} values", details[0])));
  case Reason::outside: throw BoundsError(say(outside(first, second)));
  case Reason::empty:
    throw ShapeError(say(fmt::format("there is no element to return from the empty shape {}", list(details))));
  case Reason::zero_divisor:
    throw ArithmeticError(say(fill_in("integer division of {} by zero", node.operands.slice(0, 1), details)));
  case Reason::speculation: throw SpeculationFailed();
  case Reason::check: break;
  }
  raise_check(node, site, details, place);
}

void print_message(const Node& check, std::span<const Bits> details) {
  const std::string text = fill_in(check.format, check.operands.from(2), details);
  print_line(check.prints_site ? place_of(check.site) + ": " + text : text);
}

void print_line(const std::string& text) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::cout << text + '\n' << std::flush;
}

std::string list_format(std::size_t count, std::string_view brackets) {
  return fmt::format("{}{}{}", brackets[0], fmt::join(std::vector<std::string_view>(count, "{}"), ", "), brackets[1]);
}

void validate_format(std::string_view format, const Fields& details, Site site) {
  try {
    fill_in(format, details, std::vector<Bits>(details.size()));
  } catch (const fmt::format_error& error) {
    throw FormatError(describe(
        site, fmt::format("the message \"{}\" cannot show {} values: {}", format, details.size(), error.what())));
  }
}

void validate_rank(std::int64_t rank, Site site) {
  if (rank > largest_rank)
    throw ShapeError(describe(site, fmt::format("rank {} is above the limit of {}", rank, largest_rank)));
}

std::int64_t checked_size(const std::vector<std::int64_t>& shape, Site site) {
  const std::vector<Bits> extents(shape.begin(), shape.end());
  std::int64_t bound = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bound, std::max<std::int64_t>(extent, 1), &bound)) {
      throw ShapeError(describe(site, bad_shape(extents)));
    }
  }
  validate_rank(std::ssize(shape), site);
  return std::ranges::count(shape, 0) > 0 ? 0 : bound;
}

void validate_shape(const std::vector<std::int64_t>& shape, std::int64_t size, Site site) {
  const std::int64_t count = checked_size(shape, site);
  if (count != size) {
    throw ShapeError(describe(site, fmt::format("the shape [{}] needs {} elements, but the data has {}",
                                                fmt::join(shape, ", "), count, size)));
  }
}

} // namespace espalier::detail
