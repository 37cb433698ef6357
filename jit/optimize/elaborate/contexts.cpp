#include "optimize/elaborate/contexts.hpp"

#include <algorithm>
#include <utility>

namespace espalier::detail {
namespace {

constexpr std::size_t most_alternatives = 16;
constexpr std::size_t most_choices = 32;

using Choices = std::vector<Choice>;

Choices intersection(const Choices& a, const Choices& b) {
  Choices shared;
  std::ranges::set_intersection(a, b, std::back_inserter(shared));
  return shared;
}

/// Whether two alternatives differ only in the side of one condition.
bool are_complements(const Choices& a, const Choices& b) {
  Choices apart;
  std::ranges::set_symmetric_difference(a, b, std::back_inserter(apart));
  return a.size() == b.size() && apart.size() == 2 && apart[0].entry == apart[1].entry &&
         apart[0].output == apart[1].output && apart[0].side != apart[1].side && apart[0].enters == apart[1].enters;
}

void add_alternative(Need& need, Choices choices) {
  for (std::size_t k = 0; k < need.size();) {
    if (std::ranges::includes(choices, need[k])) return;
    if (std::ranges::includes(need[k], choices) || are_complements(need[k], choices) ||
        need.size() >= most_alternatives) {
      choices = intersection(choices, need[k]);
      need.erase(need.begin() + static_cast<std::ptrdiff_t>(k));
      k = 0;
    } else {
      ++k;
    }
  }
  need.push_back(std::move(choices));
}

void extend(Need& need, const Need& from, const std::optional<Choice>& choice) {
  for (Choices choices : from) {
    if (choice && choices.size() < most_choices && !std::ranges::binary_search(choices, *choice))
      choices.insert(std::ranges::lower_bound(choices, *choice), *choice);
    add_alternative(need, std::move(choices));
  }
}

} // namespace

Contexts::Contexts(const Listing& listing, const Scopes& scopes)
    : host_(listing.entries().size()), unconditional_(host_.size()), works_(host_.size()), loops_(host_.size()),
      needs_(host_.size()), reaches_(host_.size()) {
  const auto count = static_cast<std::uint32_t>(host_.size());
  for (std::uint32_t entry = 0; entry < count; ++entry) {
    works_[entry] =
        listing.node(entry).kind >= Kind::generate || listing.node(entry).error == ErrorClass::none ||
        std::ranges::any_of(listing.operands(entry), [&](Reference operand) { return works_[operand.entry]; });
    const auto loops = [&](Reference used) { return loops_[used.entry]; };
    loops_[entry] = listing.node(entry).kind == Kind::loop || std::ranges::any_of(listing.operands(entry), loops) ||
                    std::ranges::any_of(listing.body(entry), loops);
  }
  for (const Reference result : listing.results()) {
    unconditional_[result.entry] = true;
    add_alternative(needs_[result.entry], {});
    add_alternative(reaches_[result.entry], {});
  }
  for (std::uint32_t entry = count; entry-- > 0;) {
    host_[entry] = listing.node(entry).kind == Kind::loop && is_host(scopes[entry]);
    if (loops_[entry]) trace_reach(entry, listing);
  }
  const std::vector<bool> doubtful = after_skipped_loops(listing, scopes);
  for (std::uint32_t entry = count; entry-- > 0;) {
    narrow_to_scope(entry, scopes);
    pass_on(entry, listing, scopes);
    // If a hoisted loop is not run, what is computed from its results means nothing, and so must not raise.
    if (doubtful[entry] && listing.node(entry).kind != Kind::loop && is_hoisted(entry, scopes))
      unconditional_[entry] = false;
  }
}

/// Whether only functions and steps that `entry` is outside of reach it.
bool Contexts::is_hoisted(std::uint32_t entry, const Scopes& scopes) const {
  const auto is_inner = [&](const Choice& choice) {
    return !scopes.encloses(choice.enters ? choice.entry : scopes[choice.entry], scopes[entry]);
  };
  return std::ranges::all_of(reaches_[entry],
                             [&](const Choices& choices) { return std::ranges::any_of(choices, is_inner); });
}

/// For each entry, whether it depends on a loop that may be skipped because it was hoisted.
std::vector<bool> Contexts::after_skipped_loops(const Listing& listing, const Scopes& scopes) const {
  std::vector<bool> depends(host_.size());
  const auto is_after = [&](Reference used) { return bool{depends[used.entry]}; };
  for (std::uint32_t entry = 0; entry < depends.size(); ++entry) {
    depends[entry] = loops_[entry] && ((listing.node(entry).kind == Kind::loop && is_hoisted(entry, scopes)) ||
                                       std::ranges::any_of(listing.operands(entry), is_after) ||
                                       std::ranges::any_of(listing.body(entry), is_after));
  }
  return depends;
}

// A condition that needs work and comes later in the listing might depend on this very entry.
void Contexts::narrow_to_scope(std::uint32_t entry, const Scopes& scopes) {
  Need narrowed;
  for (Choices& choices : needs_[entry]) {
    std::erase_if(choices, [&](const Choice& choice) {
      return (works_[choice.entry] && choice.entry >= entry) || !scopes.encloses(scopes[choice.entry], scopes[entry]);
    });
    for (Choice& choice : choices) choice.skips = choice.skips && scopes.encloses(choice.scope, scopes[entry]);
    std::ranges::sort(choices);
    add_alternative(narrowed, std::move(choices));
  }
  needs_[entry] = std::move(narrowed);
}

void Contexts::pass_on(std::uint32_t entry, const Listing& listing, const Scopes& scopes) {
  const auto use = [&](Reference used, bool certain, const std::optional<Choice>& choice) {
    if (certain && unconditional_[entry]) unconditional_[used.entry] = true;
    if (works_[used.entry]) extend(needs_[used.entry], needs_[entry], choice);
  };
  const Kind kind = listing.node(entry).kind;
  const auto operands = listing.operands(entry);
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (kind != Kind::cond || k == 0) {
      use(operands[k], true, std::nullopt);
      continue;
    }
    use(operands[k], false,
        Choice{.entry = operands[0].entry,
               .output = operands[0].output,
               .side = k == 1,
               .scope = scopes[entry],
               .skips = is_host(scopes[entry])});
  }
  // The body of a loop inside an element function also runs for elements that have finished.
  for (const Reference result : listing.body(entry)) use(result, kind != Kind::loop || host_[entry], std::nullopt);
}

void Contexts::trace_reach(std::uint32_t entry, const Listing& listing) {
  // What comes later in the listing might depend on this very entry.
  const auto comes_later = [&](const Choice& choice) {
    if (!choice.enters) return choice.entry >= entry;
    const bool is_loop = listing.node(choice.entry).kind == Kind::loop;
    return (is_loop ? listing.body(choice.entry)[0] : listing.variables(choice.entry)[0]).entry >= entry;
  };
  Need& reach = reaches_[entry];
  for (Choices& choices : std::exchange(reach, {})) {
    std::erase_if(choices, comes_later);
    add_alternative(reach, std::move(choices));
  }
  const Kind kind = listing.node(entry).kind;
  const auto use = [&](Reference used, bool is_certain, const Choice& choice) {
    if (loops_[used.entry]) extend(reaches_[used.entry], reach, is_certain ? std::nullopt : std::optional(choice));
  };
  const auto operands = listing.operands(entry);
  for (std::size_t k = 0; k < operands.size(); ++k) {
    use(operands[k], kind != Kind::cond || k == 0,
        {.entry = operands[0].entry, .output = operands[0].output, .side = k == 1});
  }
  for (std::size_t k = 0; const Reference result : listing.body(entry))
    use(result, listing.variables(entry).empty() || (kind == Kind::loop && k++ == 0), {.entry = entry, .enters = true});
}

} // namespace espalier::detail
