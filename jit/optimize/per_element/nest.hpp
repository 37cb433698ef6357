// A nest is the array work that the functions around it do for one of their elements.
#pragma once

#include "ir/builder.hpp"

#include <functional>

namespace espalier::detail::ir {

/// The numbers of the variables that one loop or pass binds differ only below this bit.
inline constexpr unsigned depth_shift = 16;

struct Nest {
  /// The indices of those functions, outermost first. For the work inside an operator, it is empty.
  Ids batch;
  Id guard = Program::yes; ///< The guard of its work.
  /// The region of the innermost host loop around it. Copies of a function in different loops have the same batch.
  Bits host_loop = 0;

  /// Whether `id` has to be computed anew for each element. Work that needs only some of the batch belongs to a
  /// smaller nest, and is shared by the elements of this one.
  [[nodiscard]] bool owns(const Program& program, Id id) const;
  /// Calls `enter` for each instruction beneath `roots` that it owns.
  void visit_owned(const Program& program, const Ids& roots, const std::function<void(Id)>& enter) const;

  /// Adds to `variables` those of `user` that change no more often: the batch, and the rest of each loop's state.
  [[nodiscard]] Ids with_rarer(const Program& program, Ids variables, Id user) const;
  /// Whether `a` is computed no more often than `b`.
  [[nodiscard]] bool is_as_rare(const Program& program, Id a, Id b) const;

  auto operator<=>(const Nest&) const = default;
};

bool has_array_state(const Program& program, const Loop& loop);
/// Whether a loop inside a function holds or makes arrays that cannot be computed an element at a time.
bool needs_memory(const Program& program, const Loop& loop);
/// Whether a loop inside a function has arrays in its state, or any array work in its steps.
bool has_array_work(const Program& program, const Loop& loop);
/// Whether a loop has arrays, and its steps change them only by scatters. Such a loop always runs one element at a
/// time, because stepping all elements together would copy their arrays in each step.
bool updates_in_place(const Program& program, const Loop& loop);
/// Whether one field of the state is such an array.
bool is_only_updated(const Program& program, const Loop& loop, std::size_t field);

/// The guard under which an array outside all functions exists, if it has just one.
std::optional<Id> guard_of_array(const Program& program, Id array);
/// The condition under which an element needs an array of its own. Where it is false, the extents may be garbage.
Id need_for(const Program& program, Id array);

} // namespace espalier::detail::ir
