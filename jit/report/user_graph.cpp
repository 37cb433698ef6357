#include "report/user_graph.hpp"

#include "failure.hpp"

#include <ranges>

namespace espalier::detail {
namespace {

// A chain of scalars over more arrays than this shows only some of them, and so takes linear time.
constexpr std::size_t most_sources = 256;

} // namespace

std::string UserGraph::Call::text() const {
  return name + (!place.empty() ? " at " + place : place_of_reader.empty() ? "" : " for " + place_of_reader);
}

UserGraph::UserGraph(const Listing& listing)
    : scopes_(listing), reads_(listing.entries().size()), by_entry_(listing.entries().size()) {
  for (const Entry& entry : listing.entries()) passes_.push_back(entry.node->pass);
  find_calls(listing);
  connect_calls(listing);
  for (const Call& call : calls_ | std::views::reverse) {
    for (const std::size_t read : call.reads) {
      const std::string& place = call.place.empty() ? call.place_of_reader : call.place;
      if (!place.empty()) calls_[read].place_of_reader = place;
    }
  }
}

std::string_view UserGraph::pass_of(const ir::Origins& origins) const {
  std::optional<ir::Origin> latest;
  for (const ir::Origin origin : origins) {
    if (origin < passes_.size() && passes_[origin] != nullptr) latest = std::max(latest.value_or(0), origin);
  }
  return latest ? passes_[*latest] : "";
}

void UserGraph::find_calls(const Listing& listing) {
  std::map<std::tuple<std::string_view, std::string_view, std::uint32_t, std::uint32_t>, std::size_t> known;
  for (std::uint32_t entry = 0; entry < by_entry_.size(); ++entry) {
    const Node& node = listing.node(entry);
    const bool is_array = node.outputs[0].rank != scalar_rank && node.kind != Kind::variable;
    if ((!is_array_operation(node.kind) && !is_array) || *node.site.operation == '\0') continue;
    const std::source_location at = node.site.location;
    const auto [found, is_new] = known.try_emplace(
        {node.site.operation, at.file_name(), at.line(), at.line() == 0 ? entry : at.column()}, calls_.size());
    if (is_new)
      calls_.push_back({.name = node.is_parameter ? "parameter" : node.site.operation, .place = place_of(node.site)});
    calls_[found->second].is_input |= node.kind == Kind::input;
    calls_[found->second].is_loop |= node.kind == Kind::loop;
    calls_[found->second].is_filter |= node.kind == Kind::filter;
    calls_[found->second].is_fold |= node.kind == Kind::fold;
    calls_[found->second].arranges |= node.kind == Kind::split || works_on_keys(node.kind);
    by_entry_[entry] = found->second;
  }
}

void UserGraph::connect_calls(const Listing& listing) {
  std::vector<Entries> sources(by_entry_.size());
  for (std::uint32_t entry = 0; entry < by_entry_.size(); ++entry) {
    const Kind kind = listing.node(entry).kind;
    Entries& own = sources[entry];
    const auto include = [&](std::span<const Reference> used) {
      for (const Reference value : used) {
        if (own.size() < most_sources || by_entry_[entry])
          own.insert(sources[value.entry].begin(), sources[value.entry].end());
      }
    };
    if (kind == Kind::extent) continue;
    const std::uint32_t owner = kind == Kind::variable ? (*scopes_)[entry] : entry;
    if (owner != entry && by_entry_[owner] && listing.node(owner).kind == Kind::loop) {
      own = {owner};
      continue;
    }
    include(listing.operands(owner));
    include(listing.body(entry));
    if (const std::optional<std::size_t> call = by_entry_[entry]) {
      for (const ir::Origin read : own) {
        if (by_entry_[read] != call) calls_[*call].reads.insert(*by_entry_[read]);
      }
      reads_[entry] = std::exchange(own, {entry});
    }
  }
  for (const Reference result : listing.results()) results_.push_back(sources[result.entry]);
}

std::optional<std::size_t> UserGraph::call_of(ir::Origin origin) const {
  return origin < by_entry_.size() ? by_entry_[origin] : std::nullopt;
}

std::set<std::size_t> UserGraph::calls_of(const ir::Origins& origins) const {
  std::set<std::size_t> calls;
  for (const ir::Origin origin : origins) {
    if (const std::optional<std::size_t> call = call_of(origin)) calls.insert(*call);
  }
  return calls;
}

bool UserGraph::is_inside(ir::Origin entry, ir::Origin owner) const {
  return scopes_->encloses(owner, (*scopes_)[entry]);
}

} // namespace espalier::detail
