// Limits the memory of nested work. An element function that scans, sorts or updates an array of its own needs room for
// the arrays of all elements at once. If that is more than any of the user's arrays holds, a host loop takes the
// elements a chunk at a time.
//
//   r[i] = f(i) for all i   becomes   for each chunk: r[begin + k] = f(begin + k) for all k in the chunk
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

#include <algorithm>
#include <map>

namespace espalier::detail::ir {
namespace {

constexpr std::int64_t chunk_elements = std::int64_t{1} << 22;

class Chunker {
public:
  Chunker(Builder builder, Id index, Ids users)
      : builder_(builder), program_(builder.program()), index_(index), users_(std::move(users)) {}

  /// Builds the loop over chunks. For each user of the index that needs it, gives a replacement that reads the loop's
  /// results.
  std::map<Id, Operation> run() {
    std::erase_if(users_, [&](Id user) { return !survey(user); });
    if (users_.empty() || !are_side_by_side()) return {};
    const Id guard = program_[users_[0]].as<Operation>().guard;
    const Id rows = program_.extent_of(index_);
    const Bits numbers = program_.new_region();
    const Id begin = builder_.add(Type::i64, Variable{.number = numbers, .is_host = true});
    const Id step = builder_.at_least(builder_.apply(Op::divide, {builder_.integer(chunk_elements), size_}), 1);
    const Id count = builder_.lesser(step, builder_.minus(rows, begin));
    const Id own = builder_.indices({count})[0];
    Loop loop{.guard = guard,
              .enter = guard,
              .test = builder_.less(begin, rows),
              .init = {builder_.integer(0)},
              .state = {begin},
              .next = {builder_.plus(begin, count)}};

    // All users go through one substitution, so that the work that they share stays shared.
    Rewriter in_chunk = substitution(builder_, {index_}, {builder_.plus(begin, own)});
    for (const Id user : users_) {
      const Operation operation = program_[user].as<Operation>();
      for (const Id element : operation.elements) {
        const Ids shape = program_.extents(operation.indices);
        const Type type = program_[element].type;
        loop.init.push_back(builder_.generate(builder_.indices(shape), builder_.constant(type, 0), guard));
        loop.state.push_back(builder_.variable_like(loop.init.back(), numbers + loop.state.size(), /*is_host=*/true));
        Operation store{.guard = guard,
                        .indices = operation.indices,
                        .elements = {in_chunk(element)},
                        .kind = Scatter{.destination = {loop.state.back()}, .target = in_chunk(operation.indices)}};
        store.indices[0] = own;
        loop.next.push_back(builder_.array_result(builder_.add(store), 0, type, shape));
      }
    }
    return reading(builder_.add(loop));
  }

private:
  /// Whether the function of `user` makes inner arrays that, over all elements, are larger than any array that it
  /// reads.
  bool survey(Id user) {
    const Operation operation = program_[user].as<Operation>();
    std::vector<Ids> made;
    Ids read;
    visit(program_, operation.elements, [&](Id id) {
      const Instruction& instruction = program_[id];
      if (!program_.uses(id, index_)) return false;
      for (Ids& shape : shapes_made_by(instruction)) made.push_back(std::move(shape));
      const auto element = instruction.match<Read>();
      if (!element || program_.varies(element->array)) return true;
      for (const Id at : element->indices) {
        for (const Id variable : program_.free_variables(at)) {
          if (variable != index_ && program_[variable].code == Code::index)
            read.push_back(program_.extent_of(variable));
        }
      }
      return true;
    });
    bool is_large = false;
    for (const Ids& shape : made) {
      const auto is_given = [&](Id extent) { return program_.varies(extent) || std::ranges::count(read, extent) > 0; };
      if (shape.empty() || std::ranges::any_of(shape, is_given)) continue;
      const Ids others = program_.extents(std::span(operation.indices).subspan(1));
      // The result is just as large, so chunks would save nothing.
      if (!std::ranges::search(others, shape).empty()) continue;
      size_ = builder_.apply(Op::max, {size_, builder_.product(join(others, shape))});
      is_large = true;
    }
    return is_large;
  }

  [[nodiscard]] std::vector<Ids> shapes_made_by(const Instruction& instruction) const {
    std::vector<Ids> shapes;
    if (instruction.code == Code::host_loop) {
      for (const Id init : instruction.as<Loop>().init) shapes.push_back(program_.shape(init));
    } else if (const auto call = instruction.match<LibraryCall>()) {
      shapes.push_back(program_.shape(arrays_of(*call)[0]));
    } else if (properties_of(instruction.code).needs_memory || is_stored(instruction)) {
      const auto operation = instruction.as<Operation>();
      shapes.push_back(operation.is<Scatter>() ? program_.shape(arrays_of(operation)[0])
                                               : program_.extents(operation.indices));
    }
    return shapes;
  }

  /// Whether one loop can serve all users: they have the same guard, and none depends on another.
  [[nodiscard]] bool are_side_by_side() const {
    bool are = true;
    for (const Id user : users_) {
      are = are && guard_of(program_[user]) == guard_of(program_[users_[0]]);
      visit(program_, program_[user].operands, [&](Id id) {
        are = are && std::ranges::count(users_, id) == 0;
        return are && id >= users_[0];
      });
    }
    return are;
  }

  std::map<Id, Operation> reading(Id loop) {
    std::map<Id, Operation> readers;
    for (std::size_t field = 1; const Id user : users_) {
      Operation& reader = readers[user] = program_[user].as<Operation>();
      for (Id& element : reader.elements)
        element = builder_.read(
            builder_.array_result(loop, field++, program_[element].type, program_.extents(reader.indices)),
            reader.indices);
    }
    return readers;
  }

  Builder builder_;
  Program& program_;
  Id index_;
  Ids users_;
  Id size_ = builder_.integer(1); ///< The size of the largest inner array, for one position of the index.
};

} // namespace

void run_in_chunks(Program& program) {
  std::map<Id, Ids> users; // By their first index.
  visit(program, program.roots(), [&](Id id) {
    const Instruction& instruction = program[id];
    const bool walks_a_function = instruction.code == Code::generate ||
                                  (instruction.code == Code::fold && instruction.as<Operation>().finds_fault());
    if (walks_a_function && !program.varies(id) && !instruction.as<Operation>().indices.empty())
      users[instruction.as<Operation>().indices[0]].push_back(id);
    return program.needs_work(id);
  });
  Builder builder(program);
  std::unordered_map<Id, Id> chunked;
  for (auto& [index, each] : users) {
    std::ranges::sort(each);
    for (const auto& [user, reader] : Chunker(builder, index, each).run()) chunked[user] = builder.add(reader);
  }
  replace_all(program, chunked, simplifying(builder));
}

} // namespace espalier::detail::ir
