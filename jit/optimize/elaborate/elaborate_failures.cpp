// Decides where a failure is raised: before the run, inside the kernel that finds it, or at the end of the run, after
// it has been carried there as a fault.
#include "optimize/elaborate/elaborator.hpp"

#include <algorithm>

namespace espalier::detail::ir {

/// Whether work that consists of `parts` runs only if the result needs `entry`. That is not so if the work is hoisted,
/// and an instruction is hoisted out of each function and step whose variables it does not use.
bool Elaborator::runs_only_when_needed(std::uint32_t entry, const Ids& parts) const {
  if (!contexts_.is_strict(entry)) return false;
  const auto is_used = [&](Id variable) {
    return std::ranges::any_of(parts, [&](Id part) { return program_.uses(part, variable); });
  };
  for (Scope scope = scopes_[entry]; scope != top_scope; scope = scopes_[scope]) {
    const Region& region = regions_.at(scope);
    const bool is_inside = listing_.node(scope).kind == Kind::loop ? std::ranges::any_of(region.state, is_used)
                                                                   : std::ranges::all_of(region.indices, is_used);
    if (!is_inside) return false;
  }
  return true;
}

/// The fault that a kernel which computes `parts` may raise as soon as it finds `fault`. Gives nothing if the fault has
/// to be carried as a value.
std::optional<Fault> Elaborator::raised_in_kernel(std::uint32_t entry, const Fault& fault, const Ids& parts) {
  if (!contexts_.is_unconditional(entry)) return std::nullopt;
  if (!fault || runs_only_when_needed(entry, join({fault.flag}, parts))) return fault;
  if (speculation_ != Speculation::hoisted_work_succeeds || prints_) return std::nullopt;
  return faults_.when(fault.flag, entry, Reason::speculation, {});
}

/// A fault that is the same for all elements would cost each step of a loop inside a function a test, wherever the step
/// uses the faulty value. So on speculation, the outermost such loop tests it once, before it starts. This takes such
/// faults off the operands of `entry`, and gives the operands as they were.
std::vector<std::pair<Reference, Translated>> Elaborator::assume_operands_succeed(std::uint32_t entry) {
  std::optional<Scope> loop;
  for (Scope scope = scopes_[entry]; !contexts_.is_host(scope); scope = scopes_[scope]) {
    if (listing_.node(scope).kind == Kind::loop) loop = scope;
  }
  if (!loop || speculation_ != Speculation::hoisted_work_succeeds || prints_) return {};
  std::vector<std::pair<Reference, Translated>> originals;
  for (const Reference operand : listing_.operands(entry)) {
    Translated& value = values_[operand.entry][operand.output];
    if (!value.fault || program_.varies(value.fault.flag) || !scopes_.encloses(scopes_[operand.entry], scopes_[*loop]))
      continue;
    originals.emplace_back(operand, value);
    Id& assumed = regions_.at(*loop).assumed_fault;
    assumed = builder_.either(assumed, value.fault.flag);
    value.fault = value.shape_fault = value.rows_fault = {};
  }
  return originals;
}

/// Checks `fault` before anything else runs, if it needs no kernel and no `cond` can hide it. Returns whether it did.
bool Elaborator::raise_before_run(std::uint32_t entry, const Fault& fault) {
  const auto is_early = [&](Id id) { return program_.is_early(id); };
  if (!contexts_.is_unconditional(entry) || !std::ranges::all_of(fault.fields(), is_early)) return false;
  const bool is_certain = runs_only_when_needed(entry, {});
  if (!is_certain && speculation_ != Speculation::hoisted_work_succeeds) return false;
  program_.checks.push_back(
      faults_.raise(is_certain ? fault : faults_.when(fault.flag, entry, Reason::speculation, {}), Program::no));
  return true;
}

// A fault that differs between positions is raised inside the kernel if that is allowed. Otherwise a fold searches for
// its first occurrence, which becomes the fault of the whole array.
Id Elaborator::raise_or_carry(std::uint32_t entry, const Ids& indices, Id value, const Fault& element_fault,
                              Fault& array_fault) {
  if (!element_fault || element_fault.flag == array_fault.flag) return value;
  const auto varies = [&](Id field) { return program_.uses_any(field, indices); };
  if (std::ranges::any_of(element_fault.fields(), varies)) {
    if (const std::optional<Fault> raised = raised_in_kernel(entry, element_fault, join({value}, indices)))
      return faults_.raise(*raised, value);
  }
  array_fault = faults_.first(array_fault, first_in(entry, indices, element_fault));
  return value;
}

} // namespace espalier::detail::ir
