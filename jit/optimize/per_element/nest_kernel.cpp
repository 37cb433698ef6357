#include "optimize/per_element/nest_kernel.hpp"

#include "ir/rewrite.hpp"
#include "node.hpp"
#include "optimize/nesting/space.hpp"
#include "optimize/per_element/lower_nest.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

class NestKernel {
public:
  NestKernel(Builder builder, const Nest& nest)
      : builder_(builder), program_(builder.program()), nest_(nest), spaces_(builder, nest.guard),
        rows_(spaces_.over(nest.batch)) {}

  void run(const Ids& exits, Cause cause, const HugeRows& huge, std::unordered_map<Id, Id>& replacements) {
    std::vector<ExitLayout> layouts;
    for (const Id exit : exits) layouts.push_back(layout_of(exit));
    const Id kernel = add_kernel(layouts, cause, huge);
    std::size_t next_scalar = 0;
    auto next_array = to_bits(std::ranges::count_if(exits, [&](Id exit) { return is_scalar(exit); }));
    Ids outputs;
    for (const ExitLayout& layout : layouts)
      outputs.push_back(builder_.array_result(kernel, is_scalar(layout.exit) ? next_scalar++ : next_array++,
                                              program_[layout.exit].type, layout.shape));
    if (huge.is_huge != Program::no) {
      if (!huge_work_) huge_work_.emplace(builder_, nest_, rows_, huge);
      outputs = huge_work_->fill_in(layouts, outputs);
    }
    for (std::size_t k = 0; const ExitLayout& layout : layouts) {
      const Id element = builder_.read(outputs[k++], layout.at, layout.space.exists);
      replacements[layout.exit] = is_scalar(layout.exit) ? element : builder_.view(layout.own, element);
    }
  }

private:
  [[nodiscard]] bool is_scalar(Id exit) const { return program_[exit].rank == no_rank; }
  [[nodiscard]] bool is_regular(const Ids& indices) const {
    return std::ranges::none_of(program_.extents(indices), [&](Id extent) { return program_.varies(extent); });
  }

  ExitLayout layout_of(Id exit) {
    ExitLayout layout{.exit = exit, .own = builder_.indices(program_.shape(exit)), .space = rows_};
    if (!is_scalar(exit)) {
      layout.needed = need_for(program_, exit);
      layout.space = spaces_.extend(rows_, layout.own, is_regular(layout.own) ? Program::yes : layout.needed);
    }
    const Ids all = join(nest_.batch, layout.own);
    const bool has_axes = is_regular(all) && all.size() <= largest_rank;
    layout.shape = has_axes ? program_.extents(all) : Ids{layout.space.count};
    layout.at = has_axes ? all : Ids{layout.space.position};
    return layout;
  }

  // The lengths of a ragged output come from an earlier kernel. Garbage may differ between the two, so an element
  // writes its row only if that has the length that the output has room for.
  Id writer_for(const ExitLayout& layout) {
    const Ids extents = program_.extents(layout.own);
    const Id start = builder_.read(layout.space.offsets, {rows_.position});
    const Id end = builder_.read(layout.space.offsets, {builder_.plus(rows_.position, builder_.integer(1))});
    const Id size = builder_.product(extents);
    const Id fits = layout.space.length ? Program::yes : builder_.equal(size, builder_.minus(end, start));
    return builder_.add(
        Operation{.guard = nest_.guard,
                  .needed = builder_.both(layout.needed, fits),
                  .indices = layout.own,
                  .elements = {builder_.read(layout.exit, layout.own)},
                  .kind = Generate{.storage = Storage::stored},
                  .output_position = builder_.plus(layout.space.length ? builder_.times(rows_.position, size) : start,
                                                   builder_.position(layout.own, extents))});
  }

  Id add_kernel(const std::vector<ExitLayout>& layouts, Cause cause, const HugeRows& huge) {
    Ids values;
    Ids writers;
    Ids sizes;
    for (const ExitLayout& layout : layouts) {
      is_scalar(layout.exit) ? values.push_back(layout.exit) : writers.push_back(writer_for(layout));
      if (!is_scalar(layout.exit)) sizes.push_back(layout.space.count);
    }
    PerElement each = lower_nest(builder_, nest_, values, writers);
    each.enter = builder_.negation(huge.is_huge);
    each.skips_any = huge.may_exist;
    each.indices = {rows_.index};
    each.variables = nest_.batch;
    each.bindings = rows_.values;
    bind_checked_values(each);
    each.sizes = sizes;
    each.cause = cause;
    return builder_.add(each);
  }

  /// An expression is not simplified if that could drop a check, and the lengths of rows usually hold one. So they are
  /// computed first, and the work sees only variables.
  void bind_checked_values(PerElement& each) {
    const Bits numbers = builder_.program().new_region();
    const auto is_from_outside = [&](Id id) {
      const auto is_outside_read = [&](Id part) {
        const auto read = program_[part].match<Read>();
        const auto is_plain = [&](Id operand) {
          return program_.varies_only_with(operand, nest_.batch) && !program_.holds_kernel_loop(operand);
        };
        return read && !program_.varies(read->array) && is_plain(read->guard) &&
               std::ranges::all_of(read->indices, is_plain);
      };
      const auto row = program_[id].match<RowLength>();
      return row ? is_outside_read(row->start) && is_outside_read(row->end) : is_outside_read(id);
    };
    const auto before = [&](Id id) {
      if (!nest_.owns(program_, id) || !program_.may_raise(id) || std::ranges::count(nest_.batch, id) > 0)
        return Verdict::replace(id);
      if (!is_from_outside(id)) return Verdict{};
      const VariableRole role = is_size(program_[id]) ? VariableRole::extent : VariableRole::value;
      each.bindings.push_back(id);
      return Verdict::replace(each.variables.emplace_back(
          builder_.add(program_[id].type, Variable{.number = numbers + each.variables.size(), .role = role})));
    };
    Rewriter bound(program_, before, simplifying(builder_));
    each.values = bound(each.values);
    each.rows = bound(each.rows);
  }

  Builder builder_;
  const Program& program_;
  const Nest& nest_;
  Spaces spaces_;
  Space rows_;
  std::optional<HugeRowWork> huge_work_;
};

} // namespace

std::unordered_map<Id, Id> run_nest(Builder builder, const Nest& nest, const std::vector<Ids>& kernels, Cause cause,
                                    const HugeRows& huge) {
  NestKernel maker(builder, nest);
  std::unordered_map<Id, Id> replacements;
  for (const Ids& exits : kernels) maker.run(exits, cause, huge, replacements);
  return replacements;
}

} // namespace espalier::detail::ir
