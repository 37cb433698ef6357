#include "cache/program_cache.hpp"

#include <algorithm>

namespace espalier::detail {

std::vector<std::optional<Bits>> literal_values(const Listing& listing, std::span<const Bits> scalars) {
  std::vector<std::optional<Bits>> values(scalars.size());
  for (const Slot slot : listing.literal_slots()) values[slot] = scalars[slot];
  return values;
}

std::size_t ProgramCache::size() const {
  const std::scoped_lock lock(mutex_);
  return by_digest_.size();
}

std::shared_ptr<ProgramCache::Entry> ProgramCache::entry_for(const Digest& digest) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_digest_.find(digest); found != by_digest_.end()) {
    by_last_use_.splice(by_last_use_.begin(), by_last_use_, found->second);
    return by_last_use_.front();
  }
  if (by_digest_.size() >= capacity_) {
    by_digest_.erase(by_last_use_.back()->digest);
    by_last_use_.pop_back();
  }
  by_last_use_.emplace_front(std::make_shared<Entry>())->digest = digest;
  by_digest_.emplace(digest, by_last_use_.begin());
  return by_last_use_.front();
}

// The first compilation takes every literal as a constant, the second those that have not varied, and the third none.
std::shared_ptr<const CompiledProgram> ProgramCache::find_or_compile(const Listing& listing,
                                                                     std::span<const Bits> scalars) {
  const std::shared_ptr<Entry> entry = entry_for(digest_of(listing.structure()));
  const std::scoped_lock lock(entry->mutex);
  const auto has_changed = [&](Slot slot) {
    return entry->program->constants[slot].value_or(scalars[slot]) != scalars[slot];
  };
  if (entry->program && std::ranges::none_of(listing.literal_slots(), has_changed)) return entry->program;

  std::vector<std::optional<Bits>> constants =
      entry->program ? entry->program->constants : literal_values(listing, scalars);
  for (const Slot slot : listing.literal_slots()) {
    if (entry->compilations >= 2 || constants[slot] != scalars[slot]) constants[slot].reset();
  }
  Lowered lowered = kernels_.stopwatch().time([&] { return lower(listing, constants, purpose_); });
  for (std::size_t k = 0; k < lowered.kernels.size(); ++k)
    lowered.plan.kernels[k].code = kernels_.code_for(lowered.kernels[k].kernel);
  entry->program = std::make_shared<CompiledProgram>(CompiledProgram{
      .plan = std::move(lowered.plan), .sites = std::move(lowered.sites), .constants = std::move(constants)});
  ++entry->compilations;
  ++compilations_;
  return entry->program;
}

} // namespace espalier::detail
