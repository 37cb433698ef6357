#include "optimize/elaborate/contexts.hpp"

#include "node_parts.hpp"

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

Choice choice_of(const CondParts& cond, bool side, Scope scope, bool skips) {
  return {.entry = cond.condition.entry, .output = cond.condition.output, .side = side, .scope = scope, .skips = skips};
}

} // namespace

bool has_guard(const Node& node) {
  return is_array_operation(node.kind) || node.error == ErrorClass::none ||
         (node.kind == Kind::cond && node.outputs[0].rank != scalar_rank);
}

Contexts::Contexts(const Listing& listing, const Scopes& scopes, const std::set<std::uint32_t>& lone)
    : listing_(listing), scopes_(scopes), host_(listing.entries().size()), unconditional_(host_.size()),
      strict_(host_.size()), captures_rows_(host_.size()), plain_(host_.size()), works_(host_.size()),
      costly_(host_.size()), loops_(host_.size()), filters_(host_.size()), guarded_until_(host_.size()),
      needs_(host_.size()), reaches_(host_.size()) {
  const auto count = static_cast<std::uint32_t>(host_.size());
  for (std::uint32_t entry = 0; entry < count; ++entry) survey(entry);
  for (const Reference result : listing.results()) {
    unconditional_[result.entry] = plain_[result.entry] = strict_[result.entry] = true;
    add_alternative(needs_[result.entry], {});
    add_alternative(reaches_[result.entry], {});
  }
  for (std::uint32_t entry = count; entry-- > 0;) {
    host_[entry] = listing.node(entry).kind == Kind::loop && is_host(scopes[entry]) && !lone.contains(entry);
    if (unconditional_[entry]) pass_on_certainty(entry);
  }
  for (std::uint32_t entry = 0; entry < count; ++entry) find_last_guard(entry);
  for (std::uint32_t entry = count; entry-- > 0;) {
    narrow_to_scope(entry);
    pass_on(entry);
  }
  for (std::uint32_t entry = count; entry-- > 0;) {
    if (costly_[entry]) trace_reach(entry);
  }
}

void Contexts::survey(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  works_[entry] = has_guard(node);
  costly_[entry] = is_costly(node.kind);
  loops_[entry] = node.kind == Kind::loop;
  filters_[entry] = node.kind == Kind::filter;
  const auto use = [&](Reference used, Scope from) {
    if (filters_[used.entry]) filters_[entry] = true;
    if (works_[used.entry]) works_[entry] = true;
    if (costly_[used.entry]) costly_[entry] = true;
    if (loops_[used.entry]) loops_[entry] = true;
    if (listing_.signature(used).nesting == 0) return;
    for (Scope scope = from; scope < scopes_[used.entry]; scope = scopes_[scope]) captures_rows_[scope] = true;
  };
  for (const Reference operand : listing_.operands(entry)) use(operand, scopes_[entry]);
  for (const Reference result : listing_.body(entry)) use(result, entry);
}

void Contexts::pass_on_certainty(std::uint32_t entry) {
  const auto use = [&](Reference used, Scope from, bool is_plain) {
    unconditional_[used.entry] = true;
    if (is_plain) plain_[used.entry] = true;
    if (strict_[entry] && scopes_[used.entry] == from) strict_[used.entry] = true;
  };
  const Kind kind = listing_.node(entry).kind;
  if (kind == Kind::cond) {
    use(CondParts(listing_, entry).condition, scopes_[entry], plain_[entry]);
  } else {
    for (const Reference operand : listing_.operands(entry)) use(operand, scopes_[entry], plain_[entry]);
  }
  // The body of a loop inside an element function also runs for elements that have finished.
  if (kind == Kind::loop && !host_[entry]) return;
  for (const Reference result : listing_.body(entry)) use(result, entry, plain_[entry] && !is_hidden_from_plan(entry));
}

/// Whether only a kernel, and not the Plan, can tell that a loop takes no step or that a map has no element. That is so
/// for a loop inside a function, and for a map that may fuse with a filter. In all other cases, `skip_unread` skips the
/// hoisted kernels.
bool Contexts::is_hidden_from_plan(Scope scope) const {
  if (listing_.node(scope).kind == Kind::loop) return !host_[scope];
  return std::ranges::any_of(listing_.operands(scope),
                             [&](Reference operand) { return bool{filters_[operand.entry]}; });
}

/// Whether the guard of an entry may depend on a condition. The guard of a hoisted loop even depends on whether the map
/// that it came from is empty.
bool Contexts::may_wait(std::uint32_t entry) const {
  return !strict_[entry] && (!plain_[entry] || listing_.node(entry).kind == Kind::loop);
}

void Contexts::find_last_guard(std::uint32_t entry) {
  const Node& node = listing_.node(entry);
  const bool is_variable = node.kind == Kind::variable;
  std::uint32_t& until = guarded_until_[entry];
  for (const auto references : {listing_.operands(is_variable ? scopes_[entry] : entry), listing_.body(entry)}) {
    for (const Reference used : references) until = std::max(until, guarded_until_[used.entry]);
  }
  if (is_variable ? waits_for_reach(scopes_[entry]) : has_guard(node) && may_wait(entry)) until = entry + 1;
}

// A guard is translated after its conditions, so a condition that depends on the same or a later guard might close a
// cycle.
bool Contexts::may_depend_on(std::uint32_t condition, std::uint32_t entry) const {
  return guarded_until_[condition] > entry;
}

Scope Contexts::host_scope(std::uint32_t entry) const {
  Scope scope = scopes_[entry];
  while (!is_host(scope)) scope = scopes_[scope];
  return scope;
}

void Contexts::narrow_to_scope(std::uint32_t entry) {
  Need narrowed;
  for (Choices& choices : needs_[entry]) {
    std::erase_if(choices, [&](const Choice& choice) {
      return may_depend_on(choice.entry, entry) || !scopes_.encloses(scopes_[choice.entry], scopes_[entry]);
    });
    for (Choice& choice : choices) choice.skips = choice.skips && scopes_.encloses(choice.scope, scopes_[entry]);
    std::ranges::sort(choices);
    add_alternative(narrowed, std::move(choices));
  }
  needs_[entry] = std::move(narrowed);
}

void Contexts::pass_on(std::uint32_t entry) {
  const auto use = [&](Reference used, const std::optional<Choice>& choice) {
    if (works_[used.entry]) extend(needs_[used.entry], needs_[entry], choice);
  };
  if (listing_.node(entry).kind == Kind::cond) {
    const CondParts parts(listing_, entry);
    const bool skips = is_host(scopes_[entry]);
    use(parts.condition, std::nullopt);
    use(parts.if_true, choice_of(parts, true, scopes_[entry], skips));
    use(parts.if_false, choice_of(parts, false, scopes_[entry], skips));
  } else {
    for (const Reference operand : listing_.operands(entry)) use(operand, std::nullopt);
  }
  for (const Reference result : listing_.body(entry)) use(result, std::nullopt);
}

std::vector<std::uint32_t> Contexts::prerequisites(const Choice& choice, std::uint32_t entry) const {
  std::vector<std::uint32_t> entries;
  const auto add_guard_of = [&](std::uint32_t guarded) {
    for (const Choices& choices : needs_[guarded]) {
      for (const Choice& each : choices) entries.push_back(each.entry);
    }
  };
  if (!choice.enters) {
    entries.push_back(choice.entry);
  } else if (listing_.node(choice.entry).kind == Kind::loop) {
    entries.push_back(LoopParts(listing_, choice.entry).test.entry);
  }
  const Scope first = choice.enters ? choice.entry : scopes_[choice.entry];
  for (Scope scope = first; !scopes_.encloses(scope, host_scope(entry)); scope = scopes_[scope]) {
    if (scope == first && !choice.enters) add_guard_of(choice.entry);
    entries.push_back(listing_.variables(scope)[0].entry);
    add_guard_of(scope);
  }
  return entries;
}

void Contexts::trace_reach(std::uint32_t entry) {
  // The reach of a costly entry decides its extents, so the variables of its function depend on that reach too.
  const bool opens_early = waits_for_reach(entry) && !listing_.variables(entry).empty();
  const std::uint32_t first = opens_early ? listing_.variables(entry)[0].entry : entry;
  const auto is_circular = [&](const Choice& choice) {
    return std::ranges::any_of(prerequisites(choice, entry),
                               [&](std::uint32_t other) { return may_depend_on(other, first); });
  };
  Need& reach = reaches_[entry];
  for (Choices& choices : std::exchange(reach, {})) {
    std::erase_if(choices, is_circular);
    add_alternative(reach, std::move(choices));
  }
  const Kind kind = listing_.node(entry).kind;
  const auto use = [&](Reference used, const std::optional<Choice>& choice) {
    if (costly_[used.entry]) extend(reaches_[used.entry], reach, choice);
  };
  if (kind == Kind::cond) {
    const CondParts parts(listing_, entry);
    use(parts.condition, std::nullopt);
    use(parts.if_true, choice_of(parts, true, scopes_[entry], /*skips=*/false));
    use(parts.if_false, choice_of(parts, false, scopes_[entry], /*skips=*/false));
  } else {
    for (const Reference operand : listing_.operands(entry)) use(operand, std::nullopt);
  }
  for (std::size_t k = 0; const Reference result : listing_.body(entry)) {
    const bool always_runs = listing_.variables(entry).empty() || (kind == Kind::loop && k++ == 0);
    const bool is_certain = always_runs || !(is_hidden_from_plan(entry) || loops_[result.entry]);
    use(result, is_certain ? std::nullopt : std::optional(Choice{.entry = entry, .enters = true}));
  }
}

} // namespace espalier::detail
