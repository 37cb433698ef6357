// Skips costly work on one side of a `cond` inside a function, when no element chooses that side. It does the same for
// work in a loop inside a function, and for work in a function that is fused with a filter.
//
// A kernel computes both sides of such a `cond`, so a guard cannot skip the work: the kernel would read an array that
// does not exist. Instead, the work is cut off by making its operands empty. It then takes no memory and no time. Every
// read of its results is out of bounds, which is harmless, just as it is after a shape check has failed.
#include "optimize/elaborate/elaborator.hpp"
#include "optimize/nesting/batch.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

// Work on smaller arrays always runs. That is cheaper than finding out whether it is needed, and constant extents stay
// constants.
constexpr std::int64_t largest_uncut_size = 4096;
// After an allocation has failed, larger work is assumed to be unneeded until a result turns out to depend on it.
constexpr std::int64_t largest_expected_size = std::int64_t{1} << 30;

} // namespace

/// Whether every path from the result to the entry passes through a choice, and some path passes through one that a
/// guard cannot express.
bool Elaborator::is_only_chosen_inside(std::uint32_t entry) const {
  if (!contexts_.waits_for_reach(entry)) return false;
  const auto is_beyond_guards = [&](const Choice& choice) {
    // A choice outside the host loop around the entry cuts off that loop as a whole.
    if (!scopes_.encloses(contexts_.host_scope(entry), choice.enters ? choice.entry : choice.scope)) return false;
    if (choice.enters) {
      if (scopes_.encloses(choice.entry, scopes_[entry])) return false;
      return listing_.node(choice.entry).kind == Kind::loop ? !contexts_.is_host(choice.entry)
                                                            : count_of_filter(choice.entry).has_value();
    }
    return !contexts_.is_host(choice.scope) || !scopes_.encloses(choice.scope, scopes_[entry]);
  };
  bool some = false;
  for (const auto& choices : contexts_.reach(entry)) {
    const bool is_beyond = std::ranges::any_of(choices, is_beyond_guards);
    if (!is_beyond && std::ranges::all_of(choices, &Choice::enters)) return false;
    some = some || is_beyond;
  }
  return some;
}

// Work that depends on an element is not cut off in three cases:
// - Its extents vary, or are those of an input. Then `needed` already leaves out the elements that do not choose it.
// - It is a fold to a scalar or a single update, which allocates nothing.
// - It works on the state of a loop around it, which is allocated anyway.
bool Elaborator::is_worth_cutting(std::uint32_t entry, References arrays) const {
  if (arrays.empty()) return false;
  if (std::ranges::any_of(arrays, [&](Reference array) { return !(*this)[array].outer.empty(); })) return false;
  if (contexts_.is_host(scopes_[entry])) return true;
  const Node& node = listing_.node(entry);
  if ((node.kind == Kind::fold && node.axis == every_axis) ||
      (node.kind == Kind::scatter && node.operands.size() == node.outputs.size()))
    return false;
  bool has_computed_extent = false;
  for (const Id array : ids(arrays)) {
    if (!batch_of(program_, array)) return false;
    for (const Id extent : shape_of(array)) {
      if (program_.varies(extent)) return false;
      has_computed_extent = has_computed_extent || !is_size(program_[extent]);
    }
  }
  return has_computed_extent;
}

Cutoff& Elaborator::cutoff_of(std::uint32_t entry) {
  const auto [place, added] = cutoffs_.try_emplace(entry);
  Cutoff& cutoff = place->second;
  if (!added) return cutoff;
  std::vector<Reference> arrays;
  for (const Reference operand : listing_.operands(entry)) {
    if (listing_.signature(operand).rank > 0 && std::ranges::count(arrays, operand) == 0) arrays.push_back(operand);
  }
  if (!is_worth_cutting(entry, arrays)) return cutoff;

  Id size = builder_.integer(0);
  bool is_data = true;
  for (const Id array : ids(arrays)) {
    const Ids shape = shape_of(array);
    size = size == builder_.integer(0) ? builder_.product(shape)
                                       : builder_.apply(Op::max, {size, builder_.product(shape)});
    is_data = is_data && (program_[array].code == Code::variable || (shape.size() == 1 && is_size(program_[shape[0]])));
  }
  if (!is_data && !prints_) {
    // The site tells the engine that another form of the program may need less memory.
    const Fault too_large =
        faults_.when(builder_.less(builder_.integer(largest_expected_size), size), entry, Reason::speculation, {});
    if (speculation_ == Speculation::vast_work_is_unneeded) cutoff.deferral = too_large;
  }
  cutoff.is_kept = builder_.both(is_chosen(entry, arrays, size), builder_.negation(cutoff.deferral.flag));
  if (cutoff.is_kept == Program::yes) return cutoff;
  for (const Reference array : arrays) cutoff.operands.emplace_back(array, emptied(entry, (*this)[array], cutoff));
  return cutoff;
}

/// Builds a condition that is false only if no element chooses the entry. `size` is that of its largest operand.
Id Elaborator::is_chosen(std::uint32_t entry, References arrays, Id size) {
  const auto is_cut_already = [&](Id array) {
    const auto earlier = cut_extents_.find(shape_of(array)[0]);
    return earlier != cut_extents_.end() && earlier->second == contexts_.reach(entry);
  };
  if (!is_only_chosen_inside(entry) || std::ranges::all_of(ids(arrays), is_cut_already)) return Program::yes;
  // Searching the elements takes a pass over them. If the work is itself a single, shorter pass, it simply runs.
  const Kind kind = listing_.node(entry).kind;
  const bool is_one_pass = kind != Kind::loop && !works_on_keys(kind) && contexts_.is_host(scopes_[entry]);
  const Id is_small = builder_.apply(Op::less_equal, {size, builder_.integer(largest_uncut_size)});
  const Search search{.target = contexts_.host_scope(entry),
                      .guard = kind == Kind::loop ? Program::yes : builder_.negation(is_small),
                      .size = is_one_pass ? std::optional(size) : std::nullopt};
  return builder_.either(is_small, is_reached(entry, search));
}

Translated Elaborator::emptied(std::uint32_t entry, Translated array, Cutoff& cutoff) {
  const Ids whole = shape_of(array.id);
  const Ids extents = builder_.select(cutoff.is_kept, whole, Ids(whole.size(), builder_.integer(0)));
  for (std::size_t axis = 0; axis < whole.size(); ++axis) cutoff.whole_extents.emplace(extents[axis], whole[axis]);
  const Ids indices = builder_.indices(extents);
  array.id = builder_.view(indices, builder_.read(array.id, indices));
  array.fault = faults_.first(array.fault, cutoff.deferral);
  if (!contexts_.is_host(scopes_[entry])) return array;
  cut_extents_.emplace(extents[0], contexts_.reach(entry));
  const Fault unreached = faults_.when(builder_.negation(cutoff.is_kept), entry, Reason::speculation, {});
  array.shape_fault = faults_.first(array.shape_fault, unreached);
  array.fault = faults_.first(array.fault, unreached);
  return array;
}

void Elaborator::swap_operands(Cutoff& cutoff) {
  for (auto& [operand, other] : cutoff.operands) std::swap(values_[operand.entry][operand.output], other);
}

// Inside a function, emptied extents would make the rows of a `cond` ragged. Work there already allows for arrays that
// hold garbage where an element does not need them, so the results get their original shapes back.
void Elaborator::restore_extents(std::uint32_t entry, const Cutoff& cutoff) {
  if (cutoff.operands.empty() || contexts_.is_host(scopes_[entry])) return;
  for (Translated& result : values_[entry]) {
    Ids extents = shape_of(result.id);
    for (Id& extent : extents) {
      if (const auto whole = cutoff.whole_extents.find(extent); whole != cutoff.whole_extents.end())
        extent = whole->second;
    }
    if (extents == shape_of(result.id)) continue;
    const Ids indices = builder_.indices(extents);
    result.id = builder_.view(indices, builder_.read(result.id, indices, cutoff.is_kept));
  }
}

} // namespace espalier::detail::ir
