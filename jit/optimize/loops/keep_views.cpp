// If each step of a loop only takes a slice of one of its arrays, the loop carries where that slice starts, and not the
// elements. A binary search by `take` and `drop` then copies nothing.
//
//   while ...: v = drop(v, n)   becomes   while ...: start = start + n,   with first[start + i] in place of v[i]
#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int most_slices = 32;

/// Finds where an array starts within one array of a loop's state.
class SliceFinder {
public:
  SliceFinder(Builder builder, Id state) : builder_(builder), program_(builder.program()), state_(state) {}

  std::optional<Ids> start_of(Id array) {
    const Instruction& instruction = program_[array];
    if (array == state_) return Ids(to_bits(instruction.rank), builder_.integer(0));
    if (--budget_ < 0 || instruction.rank != program_[state_].rank) return std::nullopt;
    if (const auto choice = instruction.match<SelectArray>())
      return chosen(choice->condition, start_of(choice->if_true), start_of(choice->if_false));
    if (!instruction.is<Generate>() || is_stored(instruction)) return std::nullopt;
    const auto map = instruction.as<Operation>();
    return start_of(map.elements[0], map.indices);
  }

private:
  std::optional<Ids> chosen(Id condition, const std::optional<Ids>& a, const std::optional<Ids>& b) {
    return a && b ? std::optional(builder_.select(condition, *a, *b)) : std::nullopt;
  }

  std::optional<Ids> start_of(Id element, const Ids& indices) {
    if (const std::optional<Select> choice = program_[element].select();
        choice && !program_.uses_any(choice->condition, indices) && --budget_ >= 0)
      return chosen(choice->condition, start_of(choice->if_true, indices), start_of(choice->if_false, indices));
    const auto read = program_[element].match<Read>();
    std::optional<Ids> start = read && !program_.uses_any(read->guard, indices) ? start_of(read->array) : std::nullopt;
    for (std::size_t axis = 0; start && axis < indices.size(); ++axis) {
      const Id shift = normalize(builder_, builder_.minus(read->indices[axis], indices[axis]));
      if (program_.uses_any(shift, indices)) return std::nullopt;
      (*start)[axis] = builder_.plus((*start)[axis], shift);
    }
    return start;
  }

  Builder builder_;
  const Program& program_;
  Id state_;
  int budget_ = most_slices;
};

/// A loop whose slices have become offsets. A dummy scalar takes the place of each, so that the fields keep their
/// numbers.
class ViewLoop {
public:
  ViewLoop(Builder builder, const Loop& loop)
      : builder_(builder), program_(builder.program()), original_(loop), loop_(loop) {
    Ids arrays;
    Ids views;
    for (std::size_t k = 0; k < loop.state.size(); ++k) {
      if (program_[loop.state[k]].rank == no_rank || (program_.is_host(loop.state[k]) && loop.next[k] == loop.state[k]))
        continue;
      const std::optional<Ids> shifts = SliceFinder(builder, loop.state[k]).start_of(loop.next[k]);
      if (!shifts) continue;
      arrays.push_back(loop.state[k]);
      views.push_back(view(k, add_offsets(k, *shifts), program_.shape(loop.state[k])));
    }
    if (arrays.empty()) return;
    Rewriter viewing = substitution(builder, arrays, views);
    loop_.test = viewing(loop_.test);
    loop_.next = viewing(loop_.next);
    whole_ = builder.add(loop_);
  }

  std::optional<Id> result(Type type, Result result) {
    if (!whole_) return std::nullopt;
    result.source = *whole_;
    if (!offsets_.contains(result.number)) return builder_.add(type, result);
    Ids start;
    for (const std::optional<std::size_t> field : offsets_.at(result.number))
      start.push_back(field ? builder_.scalar_result(*whole_, *field, Type::i64) : builder_.integer(0));
    return view(result.number, start, result.shape);
  }

private:
  Ids add_offsets(std::size_t field, const Ids& shifts) {
    const Id zero = builder_.integer(0);
    const Id array = loop_.state[field];
    loop_.init[field] = loop_.next[field] = Program::no;
    loop_.state[field] = builder_.variable_like(Program::no, program_.number_of(array), program_.is_host(array));
    std::vector<std::optional<std::size_t>>& fields = offsets_[field];
    Ids start;
    for (const Id shift : shifts) {
      fields.push_back(shift == zero ? std::nullopt : std::optional(loop_.state.size()));
      if (shift != zero) {
        loop_.state.push_back(builder_.variable_like(zero, program_.number_of(loop_.state[0]) + loop_.state.size(),
                                                     program_.is_host(array)));
        loop_.init.push_back(zero);
        loop_.next.push_back(builder_.plus(loop_.state.back(), shift));
      }
      start.push_back(shift == zero ? zero : loop_.state.back());
    }
    return start;
  }

  // A step that has failed, or that its element does not need, may leave any start. So the reads test their bounds.
  Id view(std::size_t field, const Ids& start, const Ids& shape) {
    const Id first = original_.init[field];
    if (original_.next[field] == original_.state[field] && shape == program_.shape(first)) return first;
    const Ids indices = builder_.indices(shape);
    Ids at;
    for (std::size_t axis = 0; axis < indices.size(); ++axis) at.push_back(builder_.plus(indices[axis], start[axis]));
    return builder_.generate(indices, builder_.read(first, at, builder_.all_inside(at, program_.shape(first))),
                             original_.guard, {.storage = Storage::view});
  }

  Builder builder_;
  const Program& program_;
  Loop original_, loop_;
  /// For each slice and each of its axes, the field that holds its start, unless that is always 0.
  std::map<std::size_t, std::vector<std::optional<std::size_t>>> offsets_;
  std::optional<Id> whole_;
};

} // namespace

void keep_views(Program& program) {
  Builder builder(program);
  std::unordered_map<Id, ViewLoop> loops;
  rewrite_work(program, [&](Id, Instruction instruction) {
    const auto result = instruction.match<Result>();
    const auto loop = result ? program[result->source].match<Loop>() : std::nullopt;
    const std::optional<Id> viewed =
        loop ? loops.try_emplace(result->source, builder, *loop).first->second.result(instruction.type, *result)
             : std::nullopt;
    return viewed ? *viewed : builder.add(std::move(instruction));
  });
}

} // namespace espalier::detail::ir
