// Each array inside an element function becomes a `generate`: a view of a lifted array, or a sequential loop per
// element. Each read of one is replaced by its element, so that none is left.
#include "ir/rewrite.hpp"
#include "optimize/batch.hpp"
#include "optimize/passes.hpp"
#include "optimize/sequential.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

class Flattener {
public:
  explicit Flattener(Program& program) : program_(program), builder_(program) {}

  Id after(Instruction instruction) {
    const Id id = builder_.add(std::move(instruction));
    if (!program_.varies(id)) return id;
    switch (program_[id].code) {
    case Code::read: return element_of(id);
    case Code::generate: return generate(id);
    case Code::get: return is_operation(program_[program_[id].operands[0]].code) ? result(id) : id;
    case Code::loop: {
      Loop loop = loop_of(program_[id]);
      loop.code = Code::sequence;
      return builder_.add(loop);
    }
    default: return id;
    }
  }

private:
  /// A fold or a map that is two functions deep would need an array with the axes of both, which can be far larger
  /// than any of the user's. There, the outer functions give enough parallelism.
  [[nodiscard]] std::optional<Ids> batch_for(Id id) const {
    const Operation operation = operation_of(program_[id]);
    const std::optional<Ids> batch = batch_of(program_, id);
    if (!batch || operation.code == Code::filter || operation.marks.view) return std::nullopt;
    const Ids extents = join(program_.extents(operation.indices),
                             operation.destination.empty() ? Ids{} : program_.shape(operation.destination[0]));
    if (std::ranges::any_of(extents, [&](Id extent) { return program_.varies(extent); }) ||
        batch->size() + extents.size() > largest_rank) {
      return std::nullopt;
    }
    const bool is_deep = program_.region_of(batch->front()) != program_.region_of(batch->back());
    const bool needs_memory = operation.code == Code::scan || operation.code == Code::scatter || operation.marks.stored;
    return is_deep && !needs_memory ? std::nullopt : batch;
  }

  Id element_of(Id id) {
    const Instruction& read = program_[id];
    if (program_[read.operands[0]].code != Code::generate || !program_.varies(read.operands[0])) return id;
    const Operation array = operation_of(program_[read.operands[0]]);
    return substitution(builder_, array.indices, {read.operands.begin() + 2, read.operands.end()},
                        read.operands[1])(array.elements[0]);
  }

  Id generate(Id id) {
    const std::optional<Ids> batch = batch_for(id);
    return batch ? at_batch(builder_, builder_.add(with_batch(id, *batch)), *batch, false) : id;
  }

  Operation with_batch(Id id, const Ids& batch) {
    Operation operation = operation_of(program_[id]);
    operation.marks.lifted = true;
    operation.indices = join(batch, operation.indices);
    if (operation.code == Code::fold || operation.code == Code::scan) {
      operation.outer_axes = ((operation.outer_axes + 1) << batch.size()) - 1;
    } else if (operation.code == Code::scatter) {
      operation.target = join(batch, operation.target);
      for (Id& destination : operation.destination) {
        const Ids inner = builder_.indices(program_.shape(destination));
        destination = builder_.generate(join(batch, inner), read_inner(destination, inner), operation.guard);
      }
    }
    return operation;
  }

  Id read_inner(Id array, const Ids& indices) { return element_of(builder_.read(array, indices)); }

  Id result(Id id) {
    const Instruction& get = program_[id];
    const Id source = get.operands[0];
    if (!program_.varies(source)) return id;
    const auto [place, added] = results_.try_emplace(source);
    if (added) place->second = results_of(source, program_.shape(id), get.rank == no_rank);
    return place->second[get.number];
  }

  Ids results_of(Id source, const Ids& shape, bool are_scalars) {
    Operation operation = operation_of(program_[source]);
    Ids results;
    if (const std::optional<Ids> batch = batch_for(source)) {
      const Id lifted = builder_.add(with_batch(source, *batch));
      for (const Id element : operation.elements) {
        const Id array = builder_.array_result(lifted, results.size(), program_[element].type,
                                               join(program_.extents(*batch), shape));
        results.push_back(at_batch(builder_, array, *batch, are_scalars));
      }
      return results;
    }
    const Ids indices = builder_.indices(shape);
    for (const Id destination : operation.destination) operation.init.push_back(read_inner(destination, indices));
    for (const Id element : sequential_elements(builder_, operation, indices)) {
      results.push_back(are_scalars ? element : builder_.generate(indices, element, operation.guard, {.view = true}));
    }
    return results;
  }

  Program& program_;
  Builder builder_;
  std::unordered_map<Id, Ids> results_;
};

} // namespace

void flatten_nesting(Program& program) {
  Flattener flattener(program);
  rewrite_roots(program, {program, [&](Id id) { return program.needs_work(id) ? Verdict{} : Verdict::replace(id); },
                          [&](Id, Instruction instruction) { return flattener.after(std::move(instruction)); }});
}

} // namespace espalier::detail::ir
