#include "ir/program.hpp"

#include <xxhash.h>

#include <algorithm>
#include <limits>

namespace espalier::detail::ir {
namespace {

constexpr Id vacant = std::numeric_limits<Id>::max();

std::uint32_t hash_of(const Instruction& instruction) {
  const Bits kind = (to_bits(static_cast<int>(instruction.code)) << 8U) | to_bits(static_cast<int>(instruction.type));
  const Bits seed = XXH3_64bits_withSeed(instruction.attributes.data(), instruction.attributes.size(), kind);
  return static_cast<std::uint32_t>(
      XXH3_64bits_withSeed(instruction.operands.data(), instruction.operands.size() * sizeof(Id), seed));
}

} // namespace

Program::Program() : table_(64, vacant) {
  intern_set({});
  intern(encode(Constant{.bits = 0}));
  intern(encode(Constant{.bits = 1}));
}

std::size_t Program::SetHash::operator()(const Ids& members) const {
  return XXH3_64bits(members.data(), members.size() * sizeof(Id));
}

std::size_t Program::place_of(const Instruction& instruction, std::uint32_t hash) const {
  std::size_t place = hash & (table_.size() - 1);
  for (; table_[place] != vacant; place = (place + 1) & (table_.size() - 1)) {
    const Entry& entry = entries_[table_[place]];
    if (entry.hash == hash && entry.instruction == instruction) break;
  }
  return place;
}

std::optional<Id> Program::find_simplest(const Instruction& instruction) const {
  const Id id = table_[place_of(instruction, hash_of(instruction))];
  return id != vacant && entries_[id].is_simplest ? std::optional(id) : std::nullopt;
}

Id Program::intern_simplest(Instruction instruction) {
  const Id id = intern(std::move(instruction));
  entries_[id].is_simplest = true;
  return id;
}

Id Program::intern(Instruction instruction) {
  if (instruction.is<Generate>()) instruction.type = (*this)[instruction.as<Operation>().elements[0]].type;
  const std::uint32_t hash = hash_of(instruction);
  const std::size_t place = place_of(instruction, hash);
  if (table_[place] != vacant) return table_[place];
  const Id id = table_[place] = size();
  entries_.push_back({.instruction = std::move(instruction), .hash = hash, .origin = origin_});
  derive_facts(id);
  if (2 * entries_.size() > table_.size()) grow_table();
  return id;
}

bool Program::can_append(const Instruction& instruction) const {
  return is_well_encoded(instruction) &&
         std::ranges::all_of(instruction.operands, [&](Id operand) { return operand < size(); });
}

void Program::append(Instruction instruction) {
  entries_.push_back({.instruction = std::move(instruction)});
  derive_facts(size() - 1);
}

void Program::make_constant(Id parameter, Bits value) {
  Instruction& instruction = entries_[parameter].instruction;
  instruction = instruction.with(Constant{.bits = value});
}

void Program::grow_table() {
  table_.assign(2 * table_.size(), vacant);
  for (Id id = 0; id < size(); ++id) {
    std::size_t place = entries_[id].hash & (table_.size() - 1);
    while (table_[place] != vacant) place = (place + 1) & (table_.size() - 1);
    table_[place] = id;
  }
}

void Program::derive_facts(Id id) {
  Entry& entry = entries_[id];
  const Code code = entry.instruction.code;
  entry.needs_work = is_work(code);
  entry.prints_itself = code == Code::raise && entry.instruction.as<Raise>().only_prints;
  entry.raises_itself = code == Code::raise && !entry.prints_itself;
  entry.may_raise = code == Code::raise || code == Code::launch;
  entry.holds_kernel_loop = is_sequential(code) || code == Code::row_of;
  for (const Id operand : entry.instruction.operands) {
    const Entry& used = entries_[operand];
    entry.needs_work |= used.needs_work;
    entry.may_raise |= used.may_raise;
    entry.raises_itself |= used.raises_itself;
    entry.prints_itself |= used.prints_itself;
    entry.holds_kernel_loop |= used.holds_kernel_loop;
    if (entry.free == 0) entry.free = used.free;
    if (used.free != entry.free && used.free != 0) entry.free = union_of(entry.free, used.free);
  }
  if (code == Code::index || code == Code::variable) entry.free = intern_set(join(sets_[entry.free].members, Ids{id}));
  if (const Ids bound = bound_by(entry.instruction); !bound.empty()) {
    Ids members = sets_[entry.free].members;
    std::erase_if(members, [&](Id variable) { return std::ranges::find(bound, variable) != bound.end(); });
    entry.free = intern_set(std::move(members));
  }
  if (is_work(code) && code != Code::member_value && !varies(id)) entry.raises_itself = entry.prints_itself = false;
}

std::uint32_t Program::union_of(std::uint32_t a, std::uint32_t b) {
  const Ids& first = sets_[a].members;
  const Ids& second = sets_[b].members;
  if (std::ranges::includes(first, second)) return a;
  if (std::ranges::includes(second, first)) return b;
  Ids members;
  members.reserve(first.size() + second.size());
  std::ranges::set_union(first, second, std::back_inserter(members));
  return intern_set(std::move(members));
}

std::uint32_t Program::intern_set(Ids members) {
  const auto [found, added] = set_numbers_.try_emplace(members, static_cast<std::uint32_t>(sets_.size()));
  if (added) {
    const bool varies = std::ranges::any_of(members, [&](Id variable) { return !is_host(variable); });
    sets_.push_back({.members = std::move(members), .varies = varies});
  }
  return found->second;
}

bool Program::uses(Id id, Id variable) const { return std::ranges::binary_search(free_variables(id), variable); }

bool Program::uses_any(Id id, std::span<const Id> variables) const {
  return !free_variables(id).empty() && std::ranges::any_of(variables, [&](Id variable) { return uses(id, variable); });
}

bool Program::uses_all(Id id, std::span<const Id> variables) const {
  return std::ranges::all_of(variables, [&](Id variable) { return uses(id, variable); });
}

bool Program::varies_only_with(Id id, std::span<const Id> variables) const {
  return std::ranges::all_of(free_variables(id), [&](Id variable) {
    return is_host(variable) || std::ranges::find(variables, variable) != variables.end();
  });
}

std::optional<Bits> Program::constant_value(Id id) const {
  return (*this)[id].code == Code::constant ? std::optional((*this)[id].as<Constant>().bits) : std::nullopt;
}

Ids Program::shape(Id array) const {
  const Instruction& instruction = (*this)[array];
  if (instruction.rank == no_rank) return {};
  if (instruction.is<Generate>()) return extents(instruction.as<Operation>().indices);
  // Every other kind of array declares its extents as its last operands.
  return {instruction.operands.end() - instruction.rank, instruction.operands.end()};
}

std::optional<Id> Program::source_of(Id id) const {
  return (*this)[id].is<Result>() ? std::optional((*this)[id].as<Result>().source) : std::nullopt;
}

std::optional<Id> Program::source_of(Id id, Code code) const {
  const std::optional<Id> source = source_of(id);
  return source && (*this)[*source].code == code ? source : std::nullopt;
}

Bits Program::number_of(Id variable) const {
  const Instruction& instruction = (*this)[variable];
  return instruction.is<Index>() ? instruction.as<Index>().number : instruction.as<Variable>().number;
}

bool Program::is_host(Id variable) const {
  return (*this)[variable].is<Variable>() && (*this)[variable].as<Variable>().is_host;
}

Ids Program::canonical(Ids extents) const {
  for (Id& extent : extents) {
    for (auto found = equal_extents.find(extent); found != equal_extents.end(); found = equal_extents.find(extent))
      extent = found->second;
  }
  return extents;
}

Ids Program::extents(std::span<const Id> indices) const {
  Ids result;
  for (const Id index : indices) result.push_back(extent_of(index));
  return result;
}

} // namespace espalier::detail::ir
