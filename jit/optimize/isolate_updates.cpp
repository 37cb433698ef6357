// Keeps scatters into a loop's state in place. A scatter can reuse the memory of its destination only if nothing reads
// the old array during or after it. Fusion would break that by inlining reads of the old state into the scatter's
// kernel or a later one, so this pass stores those reads first.
//
//   v[p[i]] = v[q[i]]   becomes   t[i] = v[q[i]] (stored);  v[p[i]] = t[i] (in place)
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

#include <unordered_set>

namespace espalier::detail::ir {
namespace {

class Isolator {
public:
  explicit Isolator(Program& program) : program_(program), builder_(program) {
    visit(program, program.roots(), [&](Id id) {
      if (program[id].code != Code::scatter) return program.needs_work(id);
      for (const Id destination : arrays_of(program[id].as<Operation>())) {
        if (!program.varies(destination) && !program.free_variables(destination).empty())
          overwritten_.insert(destination);
      }
      return true;
    });
  }

  [[nodiscard]] bool has_work() const { return !overwritten_.empty(); }

  Id after(Id old, Instruction instruction) {
    if (instruction.code != Code::generate && instruction.code != Code::scatter)
      return builder_.add(std::move(instruction));
    const Operation original = program_[old].as<Operation>();
    Operation operation = instruction.as<Operation>();
    if (operation.code() == Code::generate) {
      if (reads_overwritten(original, original.elements[0], true)) operation.as<Generate>().storage = Storage::stored;
    } else if (overwritten_.contains(arrays_of(original)[0])) {
      Scatter& scatter = operation.as<Scatter>();
      scatter.in_place = true;
      const auto isolate = [&](Id before, Id& value) {
        if (!reads_overwritten(original, before, false)) return;
        value =
            builder_.read(builder_.generate(operation.indices, value, operation.guard, {.storage = Storage::stored}),
                          operation.indices);
      };
      isolate(original.keep, operation.keep);
      for (std::size_t k = 0; k < operation.elements.size(); ++k) isolate(original.elements[k], operation.elements[k]);
      for (std::size_t k = 0; k < scatter.target.size(); ++k)
        isolate(original.as<Scatter>().target[k], scatter.target[k]);
    }
    return builder_.add(operation);
  }

private:
  /// Whether `value` reads an array that a scatter overwrites. Storing a `Generate` that is as large as the state costs
  /// as much as copying the state, so `unless_as_large` leaves that case to fusion.
  [[nodiscard]] bool reads_overwritten(const Operation& operation, Id value, bool unless_as_large) const {
    bool found = false;
    visit(program_, {value}, [&](Id id) {
      if (!program_.uses_any(id, operation.indices) && (!program_.varies(id) || operation.indices.empty()))
        return false;
      if (const auto read = program_[id].match<Read>(); read && overwritten_.contains(read->array))
        found = found || !unless_as_large || program_.shape(read->array) != program_.extents(operation.indices);
      return true;
    });
    return found;
  }

  Program& program_;
  Builder builder_;
  std::unordered_set<Id> overwritten_;
};

} // namespace

void isolate_updates(Program& program) {
  Isolator isolator(program);
  if (!isolator.has_work()) return;
  rewrite_work(program, [&](Id old, Instruction instruction) { return isolator.after(old, std::move(instruction)); });
}

} // namespace espalier::detail::ir
