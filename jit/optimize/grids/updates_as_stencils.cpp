// Turns a loop that updates the insides of its grids, as NumPy programs do, into a loop of stencils. Such an update
// cannot run in place, because it reads its neighbors, so as a scatter it would be stored and then copied. As a stencil
// it is one pass, and can be tiled in time.
//
//   a[1 + i] = a[i] + a[2 + i] for i < n - 2   becomes   a'[i] = 1 <= i < n - 1 ? a[i - 1] + a[i + 1] : a[i]
#include "ir/bounds.hpp"
#include "ir/halo.hpp"
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr std::int64_t widest_rim = 16;
constexpr int most_inlined_parts = 64;

/// The maps that give the results of a scatter. On each axis, its target must be a constant, or else cover all but a
/// rim.
std::optional<Ids> as_stencils(Builder builder, const Operation& scatter) {
  const Program& program = builder.program();
  const Ids shape = program.shape(arrays_of(scatter)[0]);
  if (!scatter.combiner().combined.empty()) return std::nullopt;
  const Ids point = builder.indices(shape);
  Ids within;
  Id is_written = Program::yes;
  for (std::size_t axis = 0; const Id target : positions_of(scatter)) {
    const Id index = point[axis];
    const Id extent = shape[axis++];
    if (!program.varies(target) && program.free_variables(target).empty()) {
      is_written = builder.both(is_written, builder.equal(index, target));
      continue;
    }
    if (within.size() == scatter.indices.size()) return std::nullopt;
    const Id own = scatter.indices[within.size()];
    const Id shift = normalize(builder, builder.minus(target, own));
    if (!program.constant_value(shift) ||
        usual_shortfall(program, program.extent_of(own), extent).value_or(INT64_MAX) > widest_rim)
      return std::nullopt;
    within.push_back(normalize(builder, builder.minus(index, shift)));
    is_written = builder.both(is_written, builder.apply(Op::inside, {within.back(), program.extent_of(own)}));
  }
  const auto is_part = [&](Id read) {
    const Id array = program[read].as<Read>().array;
    return program.shape(array) != shape && !program.free_variables(array).empty();
  };
  const std::optional<Ids> values = with_maps_inlined(builder, scatter.elements, is_part, most_inlined_parts);
  if (!values || within.size() < scatter.indices.size()) return std::nullopt;
  is_written = builder.both(is_written, substitution(builder, scatter.indices, within, is_written)(scatter.keep));
  Rewriter at_point(program, replacing(program, scatter.indices, within),
                    [&](Id, Instruction each) { return add_normalized(builder, std::move(each), is_written); });
  Ids maps;
  for (const Id value : *values) {
    const Id old = builder.read(arrays_of(scatter)[maps.size()], point);
    maps.push_back(builder.generate(point, builder.select(is_written, at_point(value), old), scatter.guard));
  }
  return maps;
}

class StencilLoop {
public:
  StencilLoop(Builder builder, const Loop& loop) : builder_(builder), program_(builder.program()), loop_(loop) {}

  /// Gives the loop with stencils in place of its scatters, if then it has no other work.
  std::optional<Loop> run() {
    const auto before = [&](Id id) {
      return is_possible_ && program_.uses_any(id, loop_.state) ? Verdict{} : Verdict::replace(id);
    };
    Loop loop = loop_;
    loop.next = Rewriter(program_, before, [this](Id, Instruction each) { return after(std::move(each)); })(loop_.next);
    return is_possible_ && reads_neighbors_ ? std::optional(loop) : std::nullopt;
  }

private:
  Id after(Instruction instruction) {
    const auto result = instruction.match<Result>();
    if (result && maps_.contains(result->source)) return maps_.at(result->source)[result->number];
    const Id id = builder_.add(std::move(instruction));
    const Instruction& added = program_[id];
    is_possible_ = is_possible_ &&
                   (is_scalar_code(added.code) || added.is<Generate>() || (added.is<Scatter>() && add_stencils(id)));
    return id;
  }

  /// Every read of the state must be near its point, or the loop could not be tiled.
  bool add_stencils(Id scatter) {
    const std::optional<Ids> maps = as_stencils(builder_, program_[scatter].as<Operation>());
    bool is_local = maps.has_value();
    for (const Id map : maps.value_or(Ids{})) {
      const auto stencil = program_[map].match<Operation>();
      visit(program_, stencil ? stencil->elements : Ids{}, [&](Id id) {
        const auto read = program_[id].match<Read>();
        if (read && program_.uses_any(read->array, loop_.state)) {
          const std::optional<Halo> halo = halo_of(program_, id, stencil->indices);
          is_local = is_local && halo;
          reads_neighbors_ = reads_neighbors_ || (halo && halo->widest() > 0);
        }
        return program_.varies(id);
      });
    }
    if (is_local) maps_[scatter] = *maps;
    return is_local;
  }

  Builder builder_;
  const Program& program_;
  const Loop& loop_;
  std::unordered_map<Id, Ids> maps_;
  bool is_possible_ = true, reads_neighbors_ = false;
};

} // namespace

void updates_as_stencils(Program& program) {
  Builder builder(program);
  rewrite_work(program, [&](Id, Instruction instruction) {
    const std::optional<Loop> loop = instruction.code == Code::host_loop ? instruction.match<Loop>() : std::nullopt;
    const std::optional<Loop> stencils = loop ? StencilLoop(builder, *loop).run() : std::nullopt;
    return stencils ? builder.add(*stencils) : builder.add(std::move(instruction));
  });
}

} // namespace espalier::detail::ir
