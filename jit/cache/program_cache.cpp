#include "cache/program_cache.hpp"

#include "engine/purpose.hpp"

#include <algorithm>
#include <cmath>

namespace espalier::detail {
namespace {

constexpr std::size_t most_programs = 256;
constexpr int generations_with_constants = 2;
constexpr std::int64_t largest_likely_offset = 16;

bool fits(const CompiledProgram* program, const Listing& listing, std::span<const Bits> scalars) {
  return program != nullptr && std::ranges::all_of(listing.literal_slots(), [&](Slot slot) {
           return program->constants[slot].value_or(scalars[slot]) == scalars[slot];
         });
}

void forget_those_that_differ(Constants& constants, const Constants& other) {
  for (std::size_t slot = 0; slot < constants.size(); ++slot) {
    if (constants[slot] != other[slot]) constants[slot].reset();
  }
}

Constants literal_values(const Listing& listing, std::span<const Bits> scalars) {
  Constants values(scalars.size());
  for (const Slot slot : listing.literal_slots()) values[slot] = scalars[slot];
  return values;
}

} // namespace

ProgramCache::ProgramCache(const Options& options, CodeCache& code, Speculation speculation)
    : options_(options), speculation_(speculation),
      home_{.code = code,

            .specialize_after = options.specialize ? std::optional(options.specialize_after) : std::nullopt} {}

std::shared_ptr<ProgramCache::Entry> ProgramCache::entry_for(const Digest& digest) {
  std::shared_ptr<Entry> evicted; // Declared first, so that its code is freed after the lock is released.
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_digest_.find(digest); found != by_digest_.end()) {
    by_last_use_.splice(by_last_use_.begin(), by_last_use_, found->second);
    return by_last_use_.front();
  }
  if (by_digest_.size() >= most_programs) {
    evicted = std::move(by_last_use_.back());
    by_digest_.erase(evicted->digest);
    by_last_use_.pop_back();
  }
  by_last_use_.emplace_front(std::make_shared<Entry>())->digest = digest;
  by_digest_.emplace(digest, by_last_use_.begin());
  return by_last_use_.front();
}

std::shared_ptr<ProgramCache::Entry> ProgramCache::known_entry(const Digest& digest) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_digest_.find(digest);
  return found != by_digest_.end() ? *found->second : nullptr;
}

std::shared_ptr<CompiledProgram> ProgramCache::find_or_compile(const Listing& listing, std::span<const Bits> scalars) {
  const std::shared_ptr<Entry> entry = entry_for(digest_of(listing.structure()));
  if (const std::scoped_lock lock(entry->mutex); fits(entry->program.get(), listing, scalars)) return entry->program;
  const ForkGuard guard;
  const std::scoped_lock lock(entry->mutex);
  if (!fits(entry->program.get(), listing, scalars)) {
    entry->program = next_program(*entry, listing, scalars);
    ++entry->generation;
  }
  return entry->program;
}

Constants ProgramCache::constants_of_next_run(const Listing& listing, std::span<const Bits> scalars) {
  const Digest digest = digest_of(listing.structure());
  std::shared_ptr<Entry> entry = known_entry(digest);
  if (!entry) {
    entry = std::make_shared<Entry>();
    entry->digest = digest;
  }
  const ForkGuard guard;
  const std::scoped_lock lock(entry->mutex);
  return fits(entry->program.get(), listing, scalars) ? entry->program->constants
                                                      : successor_of(*entry, listing, scalars).constants;
}

std::shared_ptr<CompiledProgram> ProgramCache::without_constants(const Listing& listing,
                                                                 std::span<const Bits> scalars) {
  const std::shared_ptr<Entry> entry = entry_for(digest_of(listing.structure()));
  const ForkGuard guard;
  const std::scoped_lock lock(entry->mutex);
  if (entry->generation <= generations_with_constants) {
    entry->generation = generations_with_constants;
    entry->program = next_program(*entry, listing, scalars);
    ++entry->generation;
  }
  return entry->program;
}

// An entry's first program compiles in every literal as a constant, the second only those that have not varied, and the
// third none. A literal that differs from that of the program on the disk has varied too. Ranks ignore the disk for
// this, since their disks may differ.
ProgramCache::Successor ProgramCache::successor_of(const Entry& entry, const Listing& listing,
                                                   std::span<const Bits> scalars) {
  Constants constants =
      entry.generation < generations_with_constants ? literal_values(listing, scalars) : Constants(scalars.size());
  if (entry.program) forget_those_that_differ(constants, entry.program->constants);
  const Digest key = home_.code.disk.is_on() ? disk_key(entry, listing, constants) : Digest{};
  if (std::shared_ptr<CompiledProgram> stored = load(key);
      stored && stored->constants.size() == constants.size() && (!options_.ranks || stored->constants == constants)) {
    if (fits(stored.get(), listing, scalars)) return {.constants = stored->constants, .key = key, .stored = stored};
    forget_those_that_differ(constants, stored->constants);
  }
  return {.constants = std::move(constants), .key = key, .stored = nullptr};
}

std::shared_ptr<CompiledProgram> ProgramCache::next_program(const Entry& entry, const Listing& listing,
                                                            std::span<const Bits> scalars) {
  Successor next = successor_of(entry, listing, scalars);
  if (next.stored) return ++disk_hits, next.stored;
  const CompileSteps::Recording recording(home_.code.steps);
  Lowered lowered =
      home_.code.stopwatch.time([&] { return lower(listing, next.constants, purpose_of(options_, speculation_)); });
  ++compilations;
  StoredProgram stored = stored_form(std::move(lowered), std::move(next.constants));
  save(next.key, stored);
  return std::make_shared<CompiledProgram>(home_, std::move(stored));
}

void ProgramCache::save(const Digest& key, const StoredProgram& program) {
  try {
    if (home_.code.disk.is_on()) home_.code.disk.write(EntryKind::program, key, bytes_of(program));
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the next process compiles it again.
  }
}

// The value of a small integer literal is part of the key. It may be a stencil's offset, and if that became a parameter
// because one process used another value, every later process would lose its halo and its tiles.
Digest ProgramCache::disk_key(const Entry& entry, const Listing& listing, const Constants& constants) {
  const Digest platform = home_.code.platform();
  std::vector<Bits> words{platform[0],
                          platform[1],
                          entry.digest[0],
                          entry.digest[1],
                          to_bits(entry.generation),
                          static_cast<Bits>(speculation_)};
  for (const detail::Entry& each : listing.entries()) {
    if (each.node->kind != Kind::literal || !is_integer(each.node->outputs[0].type)) continue;
    const std::optional<Bits>& value = constants[each.scalar_slot];
    const auto is_small = [&]<class T>(T) {
      return std::abs(static_cast<double>(from_bits<T>(*value))) <= largest_likely_offset;
    };
    if (value && with_type(each.node->outputs[0].type, is_small)) words.insert(words.end(), {each.scalar_slot, *value});
  }
  return digest_of(words);
}

std::shared_ptr<CompiledProgram> ProgramCache::load(const Digest& key) {
  try {
    const std::optional<std::string> bytes =
        home_.code.disk.is_on() ? home_.code.disk.read(EntryKind::program, key) : std::nullopt;
    return bytes ? std::make_shared<CompiledProgram>(home_, program_from(*bytes)) : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

} // namespace espalier::detail
