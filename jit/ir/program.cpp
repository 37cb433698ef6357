#include "ir/program.hpp"

#include <xxhash.h>

#include <algorithm>
#include <limits>
#include <numeric>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t first_index = 3; // Among an operation's operands.
constexpr Id vacant = std::numeric_limits<Id>::max();

void pack(Instruction& instruction, std::initializer_list<const Ids*> lists) {
  for (const Ids* list : lists) {
    instruction.groups.push_back(static_cast<std::uint32_t>(list->size()));
    instruction.operands.insert(instruction.operands.end(), list->begin(), list->end());
  }
}

void unpack(const Instruction& instruction, std::size_t first, std::initializer_list<Ids*> lists) {
  for (std::size_t group = 0; Ids * list : lists) {
    const auto part = std::span(instruction.operands).subspan(first, instruction.groups[group++]);
    list->assign(part.begin(), part.end());
    first += part.size();
  }
}

std::uint32_t hash_of(const Instruction& instruction) {
  const Bits kind = (to_bits(static_cast<int>(instruction.code)) << 16U) |
                    (to_bits(static_cast<int>(instruction.op)) << 8U) | to_bits(static_cast<int>(instruction.type));
  const Bits seed = XXH3_64bits_withSeed(&instruction.number, sizeof(Bits), kind);
  return static_cast<std::uint32_t>(
      XXH3_64bits_withSeed(instruction.operands.data(), instruction.operands.size() * sizeof(Id), seed));
}

Ids select_indices(const Operation& operation, bool outer) {
  Ids selected;
  for (std::size_t axis = 0; axis < operation.indices.size(); ++axis) {
    if (operation.is_outer(axis) == outer) selected.push_back(operation.indices[axis]);
  }
  return selected;
}

/// A tile's maps bind its words, and the folds beside them read its buffers through the same ones.
Ids tile_words_of(const Program& program, const Instruction& cluster) {
  for (const Id member : cluster.operands) {
    if (program[member].code == Code::generate) return operation_of(program[member]).left;
  }
  return {};
}

} // namespace

Ids Operation::outer_indices() const { return select_indices(*this, true); }
Ids Operation::inner_indices() const { return select_indices(*this, false); }

Instruction encode(const Operation& operation) {
  Instruction instruction{.code = operation.code,
                          .marks = operation.marks,
                          .number = operation.outer_axes,
                          .operands = {operation.guard, operation.keep, operation.needed}};
  pack(instruction,
       {&operation.indices, &operation.elements, &operation.init, &operation.left, &operation.right,
        &operation.combined, &operation.destination, &operation.target, &operation.bounds, &operation.prefix});
  return instruction;
}

Operation operation_of(const Instruction& instruction) {
  Operation operation{.code = instruction.code,
                      .marks = instruction.marks,
                      .outer_axes = instruction.number,
                      .guard = instruction.operands[0],
                      .keep = instruction.operands[1],
                      .needed = instruction.operands[2]};
  unpack(instruction, first_index,
         {&operation.indices, &operation.elements, &operation.init, &operation.left, &operation.right,
          &operation.combined, &operation.destination, &operation.target, &operation.bounds, &operation.prefix});
  return operation;
}

Instruction encode(const Loop& loop) {
  Instruction instruction{.code = loop.code, .operands = {loop.guard, loop.enter, loop.test}};
  pack(instruction, {&loop.init, &loop.state, &loop.next, &loop.indices, &loop.extents});
  return instruction;
}

Loop loop_of(const Instruction& instruction) {
  Loop loop{.code = instruction.code,
            .guard = instruction.operands[0],
            .enter = instruction.operands[1],
            .test = instruction.operands[2]};
  unpack(instruction, 3, {&loop.init, &loop.state, &loop.next, &loop.indices, &loop.extents});
  return loop;
}

Ids body_of(const Operation& operation) {
  return join(join(join({operation.keep}, operation.elements), operation.target), operation.bounds);
}

Ids bound_by(const Instruction& instruction) {
  if (instruction.code == Code::lambda) return {instruction.operands.begin() + 1, instruction.operands.end()};
  if (is_loop(instruction.code)) {
    Loop loop = loop_of(instruction);
    return join(std::move(loop.state), loop.indices);
  }
  if (!is_operation(instruction.code)) return {};
  Operation operation = operation_of(instruction);
  return join(join(std::move(operation.indices), operation.left), operation.right);
}

Ids join(Ids first, std::span<const Id> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Program::Program() : table_(64, vacant) {
  intern_set({});
  intern({.number = 0});
  intern({.number = 1});
}

Id Program::intern(Instruction instruction) {
  if (instruction.code == Code::generate) {
    instruction.rank = static_cast<int>(instruction.groups[0]);
    instruction.type = (*this)[instruction.operands[first_index + instruction.groups[0]]].type;
  }
  const std::uint32_t hash = hash_of(instruction);
  std::size_t place = hash & (table_.size() - 1);
  for (; table_[place] != vacant; place = (place + 1) & (table_.size() - 1)) {
    const Entry& entry = entries_[table_[place]];
    if (entry.hash == hash && entry.instruction == instruction) return table_[place];
  }
  const Id id = table_[place] = size();
  entries_.push_back({.instruction = std::move(instruction), .hash = hash, .origin = origin_});
  derive_facts(id);
  if (2 * entries_.size() > table_.size()) grow_table();
  return id;
}

bool Program::can_append(const Instruction& instruction) const {
  if (std::ranges::any_of(instruction.operands, [&](Id operand) { return operand >= size(); })) return false;
  if (!is_loop(instruction.code) && !is_operation(instruction.code))
    return instruction.code != Code::lambda || !instruction.operands.empty();
  const Instruction model = is_loop(instruction.code) ? encode(Loop{}) : encode(Operation{});
  return instruction.groups.size() == model.groups.size() &&
         std::accumulate(instruction.groups.begin(), instruction.groups.end(), model.operands.size()) ==
             instruction.operands.size();
}

void Program::append(Instruction instruction) {
  entries_.push_back({.instruction = std::move(instruction)});
  derive_facts(size() - 1);
}

void Program::make_constant(Id parameter, Bits value) {
  Instruction& instruction = entries_[parameter].instruction;
  instruction = {.type = instruction.type, .number = value};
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
  entry.needs_work = code >= Code::generate;
  entry.raises_itself = code == Code::raise && !entry.instruction.marks.prints;
  entry.prints_itself = code == Code::raise && entry.instruction.marks.prints;
  entry.may_raise = code == Code::raise || code == Code::kernel;
  entry.holds_sequence = code == Code::sequence || code == Code::segment;
  Ids members;
  for (const Id operand : entry.instruction.operands) {
    const Entry& used = entries_[operand];
    entry.needs_work |= used.needs_work;
    entry.may_raise |= used.may_raise;
    entry.raises_itself |= used.raises_itself;
    entry.prints_itself |= used.prints_itself;
    entry.holds_sequence |= used.holds_sequence;
    if (entry.free == 0) entry.free = used.free;
    if (used.free != entry.free) members = join(std::move(members), sets_[used.free].members);
  }
  if (code == Code::index || code == Code::variable) members.push_back(id);
  const Ids bound = code == Code::cluster ? tile_words_of(*this, entry.instruction) : bound_by(entry.instruction);
  if (!members.empty() || !bound.empty()) {
    members = join(std::move(members), sets_[entry.free].members);
    std::erase_if(members, [&](Id variable) { return std::ranges::find(bound, variable) != bound.end(); });
    entry.free = intern_set(std::move(members));
  }
  if (code >= Code::generate && code != Code::partial && !varies(id)) entry.raises_itself = entry.prints_itself = false;
}

std::uint32_t Program::intern_set(Ids members) {
  std::ranges::sort(members);
  members.erase(std::unique(members.begin(), members.end()), members.end());
  const auto [found, added] = set_numbers_.try_emplace(members, static_cast<std::uint32_t>(sets_.size()));
  if (added) {
    const bool varies = std::ranges::any_of(members, [&](Id variable) { return !(*this)[variable].marks.host; });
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
    return (*this)[variable].marks.host || std::ranges::find(variables, variable) != variables.end();
  });
}

std::optional<Bits> Program::constant_value(Id id) const {
  return (*this)[id].code == Code::constant ? std::optional((*this)[id].number) : std::nullopt;
}

Ids Program::shape(Id array) const {
  const Instruction& instruction = (*this)[array];
  const auto rank = static_cast<std::size_t>(std::max(instruction.rank, 0));
  if (instruction.code == Code::generate) return extents(std::span(instruction.operands).subspan(first_index, rank));
  const auto last = std::span(instruction.operands).last(rank);
  return {last.begin(), last.end()};
}

Ids Program::extents(std::span<const Id> indices) const {
  Ids result;
  for (const Id index : indices) result.push_back((*this)[index].operands[0]);
  return result;
}

} // namespace espalier::detail::ir
