#include "optimize/fusion/inlining.hpp"

#include "ir/kernel.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

// Storing an element and loading it again takes about as long as this many vector instructions.
constexpr std::int64_t cost_of_memory = 24;
// A repeated read hits the cache, so it is far cheaper than that.
constexpr std::int64_t cost_of_cached_load = 4;
constexpr std::int64_t cost_of_gather = 4;
constexpr std::int64_t costliest_packed_element = 64;
constexpr std::int64_t largest_cost = 1 << 20;
constexpr std::size_t most_copies = 32;
constexpr std::size_t most_copies_of_lifted = 4;

} // namespace

bool is_cheaper_than_memory(std::int64_t cost, const Reading& reading) {
  if (reading.repeatedly) return cost <= cost_of_cached_load;
  if (reading.is_packed && cost > costliest_packed_element) return false;
  return (static_cast<std::int64_t>(reading.in_kernels) - 1) * cost <= cost_of_memory;
}

InliningPolicy::InliningPolicy(const Program& program, const Ids& operations) : program_(program) {
  visit(program, operations, [&](Id id) {
    if (const auto read = program[id].match<Read>()) ++reads_[read->array];
    return program.needs_work(id);
  });
  for (const Id id : operations) {
    if (program[id].code == Code::generate) costs_.emplace(id, measure(id));
  }
}

// Index arithmetic and the details of failures cost next to nothing, so they are left out.
InliningPolicy::Cost InliningPolicy::measure(Id generate) const {
  const Operation operation = program_[generate].as<Operation>();
  Cost cost;
  std::int64_t producers = 0;
  Ids values = operation.elements;
  Ids indices;
  for (const bool in_index : {false, true}) {
    visit(program_, in_index ? Ids(indices) : values, [&](Id id) {
      const Instruction& instruction = program_[id];
      if (!program_.varies(id) || instruction.code == Code::index) return false;
      const std::int64_t own = cost_of(program_, id);
      if (!in_index || (own > 1 && !unravels(instruction))) cost.own += own;
      const auto read = instruction.match<Read>();
      if (!read) return true;
      if (in_index) cost.own += cost_of_gather;
      if (const auto found = costs_.find(read->array); found != costs_.end())
        producers +=
            std::min(found->second.with_producers, reads_.at(found->first) > 1 ? cost_of_cached_load : largest_cost);
      if (!in_index) indices = join(std::move(indices), join({read->guard}, read->indices));
      return in_index;
    });
  }
  cost.with_producers = operation.is_stored() ? 0 : std::min(cost.own + producers, largest_cost);
  return cost;
}

bool InliningPolicy::inlines(Id generate, const Reading& reading) const {
  const Cost& cost = costs_.at(generate);
  if (reading.in_kernels > most_copies || reading.singly > most_copies) return false;
  if (cost.own == 0 || reading.in_kernels == 0) return true;
  // A lifted array has the outer axes too, and may be too large to store.
  if (!reading.repeatedly && program_[generate].as<Operation>().is_lifted &&
      reading.in_kernels <= most_copies_of_lifted && cost.own <= cost_of_memory)
    return true;
  return is_cheaper_than_memory(cost.with_producers, reading);
}

} // namespace espalier::detail::ir
