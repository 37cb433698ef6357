// Copies the work of a cluster or a loop into a kernel of its own, and describes that kernel for the runtime.
#include "ir/rewrite.hpp"
#include "optimize/plan/kernels.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace espalier::detail::ir {
namespace {

constexpr std::int64_t cheapest_kept_value = 8;

using Size = step::Output::Size;

Ids always_needed(const Kernel& kernel) {
  Ids roots;
  for (const Member& member : kernel.members) {
    Operation operation = member.operation;
    if (operation.finds_fault()) operation.elements.resize(1);
    roots = join(join(std::move(roots), body_of(operation)), totals_of(operation));
  }
  const Interior& interior = kernel.interiors[0];
  for (Id& root : roots) root = interior.forms.contains(root) ? interior.forms.at(root) : root;
  return roots;
}

void describe_instructions(const Program& program, KernelTraits& traits) {
  for (Id id = 0; id < program.size(); ++id) {
    const Instruction& instruction = program[id];
    traits.cost += cost_of(program, id);
    traits.math |= instruction.op() && is_math(*instruction.op());
    traits.loops |= is_sequential(instruction.code);
    traits.allocates |= instruction.is<PerElement>();
    if (traits.allocates) traits.failure_words = std::max(traits.failure_words, 1);
    if (const auto raise = instruction.match<Raise>()) {
      int& words = raise->only_prints ? traits.line_words : traits.failure_words;
      words = std::max(words, static_cast<int>(raise->words.size()));
    }
  }
}

class Extractor {
public:
  explicit Extractor(const Program& source)
      : source_(source), copy_(
                             source, [this](Id id) { return before(id); },
                             [this](Id, Instruction instruction) { return after(std::move(instruction)); }) {}

  Id operator()(Id id) { return copy_(id); }
  Ids operator()(const Ids& ids) { return copy_(ids); }
  Operation operator()(const Operation& operation) {
    Operation copy = copy_.body_of(operation);
    if (Combiner combiner = copy.combiner(); !combiner.combined.empty()) {
      combiner.left = copy_(combiner.left);
      combiner.right = copy_(combiner.right);
      copy.set_combiner(std::move(combiner));
    }
    // The rest belongs to the launch or to earlier passes, and would only tell equal kernels apart.
    copy.guard = Program::yes;
    copy.indices.clear();
    if (copy.is<Generate>()) copy.kind = Generate{};
    if (copy.is<Fold>()) copy.as<Fold>().is_chunk = false;
    if (copy.is<Scatter>())
      copy.kind = Scatter{.combiner = copy.combiner(),
                          .target = positions_of(copy),
                          .is_injective = operation.as<Scatter>().is_injective};
    return copy;
  }

  Kernel& kernel() { return *kernel_; }
  KernelUse& use() { return use_; }

  /// Sources are listed in the order of their outputs.
  void start_from(std::size_t output, Id source, Builder builder) {
    use_.outputs[output].size = Size::source;
    sources_[output] = {source, builder.product(source_.shape(source))};
  }

  void pass(Id argument) {
    (source_[argument].rank == no_rank ? use_.arguments.scalars : use_.arguments.inputs).push_back(argument);
  }

  KernelUse finish(const std::vector<Interior>& interiors = {}) {
    describe_instructions(kernel_->program, kernel_->traits);
    find_transposed_loads(*kernel_);
    kernel_->interiors.resize(std::max<std::size_t>(interiors.size(), 1));
    for (std::size_t stage = 0; const Interior& interior : interiors) {
      Interior& copy = kernel_->interiors[stage++] = {
          .begin = copy_(interior.begin), .end = copy_(interior.end), .forms = copy_of(interior.forms)};
      for (const InteriorForms& forms : interior.rows_below) copy.rows_below.push_back(copy_of(forms));
      copy.whole_rows = copy_of(interior.whole_rows);
    }
    for (const auto& [output, source] : sources_) {
      use_.arguments.sources.push_back(source.first);
      use_.arguments.counts.push_back(source.second);
    }
    kernel_->scalars = static_cast<int>(use_.arguments.scalars.size());
    kernel_->inputs = static_cast<int>(use_.arguments.inputs.size());
    kernel_->outputs = static_cast<int>(use_.outputs.size());
    // The stages of a tile run at different times, as do the sides of a contraction, so they could not share a branch.
    if (!kernel_->traits.is<form::TiledPipeline>() && !kernel_->traits.contraction())
      kernel_->branches = find_branches(kernel_->program, always_needed(*kernel_), kernel_->loop.has_value());
    use_.kernel = kernel_;
    return std::move(use_);
  }

private:
  InteriorForms copy_of(const InteriorForms& forms) {
    InteriorForms copy;
    for (const auto& [general, form] : forms) {
      const Id key = copy_(general);
      copy.emplace(key, copy_(form));
    }
    return copy;
  }

  Verdict before(Id id) {
    const Instruction& instruction = source_[id];
    if (instruction.code == Code::constant || instruction.code == Code::member_value || stays_in_kernel(source_, id))
      return {};
    const bool is_array = instruction.rank != no_rank;
    Ids& arguments = is_array ? use_.arguments.inputs : use_.arguments.scalars;
    arguments.push_back(id);
    const std::size_t slot = arguments.size() - 1;
    return Verdict::replace(kernel_->program.intern(is_array ? instruction.with(Input{.slot = slot})
                                                             : instruction.with(Parameter{.slot = slot})));
  }

  Id after(Instruction instruction) {
    if (instruction.is<Index>()) instruction = instruction.with(&Index::number, variables_++);
    if (instruction.is<Variable>()) instruction = instruction.with(&Variable::number, variables_++);
    return kernel_->program.intern(std::move(instruction));
  }

  const Program& source_;
  std::shared_ptr<Kernel> kernel_ = std::make_shared<Kernel>();
  KernelUse use_;
  Rewriter copy_;
  std::map<std::size_t, std::pair<Id, Id>> sources_;
  Bits variables_ = 0;
};

void describe_outputs(Extractor& extractor, const Member& member, const Ids& destination, Builder builder) {
  const Program& program = extractor.kernel().program;
  const Operation& operation = member.operation;
  for (std::size_t field = 0; field < member.outputs.size(); ++field) {
    if (member.outputs[field] == not_stored) continue;
    const auto number = static_cast<std::size_t>(member.outputs[field]);
    step::Output& output = extractor.use().outputs[number];
    output.type = program[operation.elements[field]].type;
    extractor.use().is_array[number] = operation.code() != Code::fold || operation.outer_axes() != 0;
    if (operation.code() == Code::generate) output.parts = static_cast<int>(operation.elements.size());
    if (operation.code() == Code::filter) output.size = Size::at_most;
    if (operation.code() == Code::fold || member.phase == Phase::final) output.size = Size::rows;
    if (operation.code() != Code::scatter) continue;
    extractor.start_from(number, destination[field], builder);
    const std::optional<Op> op = simple_operator(program, operation, field);
    if (has_identities(program, operation)) output.merge = op;
    if (op) output.identity = identity_of(*op, output.type);
    output.is_repeatable = operation.combiner().is_repeatable;
  }
}

bool needs_member_value(const Program& program, const Operation& operation) {
  return std::ranges::any_of(body_of(operation), [&](Id id) { return uses_member_value(program, id); });
}

Ids values_worth_keeping(const Kernel& kernel) {
  const Program& program = kernel.program;
  Ids early;
  Ids late;
  for (const Member& member : kernel.members) {
    Ids& roots = member.phase == Phase::late ? late : early;
    roots = join(std::move(roots), body_of(member.operation));
  }
  std::unordered_set<Id> known;
  visit(program, early, [&](Id id) { return known.insert(id).second && !is_sequential(program[id].code); });
  Ids kept;
  visit(program, late, [&](Id id) {
    if (!known.contains(id) || !program.uses_any(id, kernel.indices)) return program.uses_any(id, kernel.indices);
    std::int64_t cost = 0;
    visit(program, {id}, [&](Id part) { return (cost += cost_of(program, part)) < cheapest_kept_value; });
    if (cost >= cheapest_kept_value && !is_sequential(program[id].code)) kept.push_back(id);
    return false;
  });
  return kept;
}

void find_walked_rows(Kernel& kernel) {
  const Program& program = kernel.program;
  // A row that only the message of a failure needs is found when that happens.
  std::set<Id> needed;
  for (Ids pending = always_needed(kernel); !pending.empty();) {
    visit(program, std::exchange(pending, {}), [&](Id id) {
      const auto raise = program[id].match<Raise>();
      if (!needed.insert(id).second) return false;
      if (raise) pending.insert(pending.end(), {raise->flag, raise->value});
      return !raise;
    });
  }
  for (const Id id : kernel.indices.size() == 1 ? needed : std::set<Id>{}) {
    const auto search = program[id].match<RowOf>();
    if (search && search->position == kernel.indices[0] && search->guard == Program::yes &&
        !program.varies(search->rows) && kernel.traits.outer_axes == 0)
      kernel.walked_rows.push_back(id);
  }
}

/// Completes the form of a kernel that has members.
void describe_members(Kernel& kernel) {
  KernelTraits& traits = kernel.traits;
  form::Fused fused;
  bool is_segmented = false;
  for (const Member& member : kernel.members) {
    const Code code = member.operation.code();
    const auto fields = static_cast<int>(member.operation.elements.size());
    is_segmented |= member.operation.is_segmented();
    fused.folds.ordered |= code == Code::fold && !member.operation.combiner().is_commutative;
    fused.recurs |= member.operation.is_recurrence();
    fused.locks |= code == Code::scatter && fields > 1 && !member.operation.as<Scatter>().is_injective &&
                   !has_identities(kernel.program, member.operation);
    traits.cost += code == Code::generate || code == Code::fold ||
                           (code == Code::scatter && member.operation.as<Scatter>().is_injective)
                       ? 1
                       : 8;
    if (code == Code::fold) fused.folds.columns += fields + 1;
    if (code == Code::scan) fused.scans.columns += fields + 1;
    if (code == Code::scan || code == Code::filter) fused.scans.scratch_columns += fields;
  }
  fused.scans.scratch_columns += static_cast<int>(kernel.kept_for_late.size());
  if (kernel.members.size() == 1 && traits.outer_axes == 0)
    fused.folds.deciding_value = deciding_value(kernel.program, kernel.members[0].operation, kernel.indices);
  describe_for_gpu(kernel, fused);
  if (auto* pipeline = std::get_if<form::TiledPipeline>(&traits.form)) {
    pipeline->folds = fused.folds;
  } else if (is_segmented) {
    traits.form = form::SegmentedFold{.folds = fused.folds};
  } else if (!traits.is<form::Wavefront>()) {
    traits.form = fused;
  }
}

} // namespace

// A check stays in the kernel even if it does not vary, because it must not fail where the space is empty. So does a
// loop that stopped varying when an axis of extent 1 was merged away, because the Plan cannot run it.
bool stays_in_kernel(const Program& program, Id id) {
  return program.varies(id) ||
         (program[id].rank == no_rank && (program.raises_itself(id) || program.holds_kernel_loop(id)));
}

KernelUse extract_kernel(Builder builder, const LoweredCluster& cluster, int outputs) {
  Extractor extract(builder.program());
  Kernel& kernel = extract.kernel();
  KernelUse& use = extract.use();
  use.arguments.guard = cluster.members[0].operation.guard;
  use.arguments.extents = builder.program().extents(cluster.indices);
  use.outputs.resize(static_cast<std::size_t>(outputs));
  use.is_array.resize(use.outputs.size());
  for (const Id argument : cluster.arguments) extract.pass(argument);
  if (cluster.grid != nullptr) kernel.traits.form = cluster.grid->form;
  if (const auto* pipeline = kernel.traits.find<form::TiledPipeline>()) {
    const TileTraits& tiles = pipeline->tiles;
    for (std::size_t k = 0; k < tiles.state.size(); ++k) {
      use.outputs[k].type = tiles.buffers[tiles.state[k].new_buffer];
      use.is_array[k] = true;
    }
  }
  kernel.indices = extract(cluster.indices);
  kernel.variables = extract(cluster.variables);
  kernel.traits.rank = static_cast<int>(cluster.indices.size());
  kernel.traits.outer_axes = cluster.outer_axes;
  for (const Member& original : cluster.members) {
    Member& member = kernel.members.emplace_back(original);
    member.operation = extract(original.operation);
    if (member.phase == Phase::early && needs_member_value(kernel.program, member.operation))
      member.phase = Phase::late;
    describe_outputs(extract, member, arrays_of(original.operation), builder);
  }
  kernel.kept_for_late = values_worth_keeping(kernel);
  describe_members(kernel);
  describe_only_fold(kernel);
  find_walked_rows(kernel);
  return extract.finish(cluster.interiors);
}

KernelUse extract_kernel(Builder builder, Loop loop) {
  const Program& program = builder.program();
  Extractor extract(program);
  KernelUse& use = extract.use();
  use.arguments.guard = std::exchange(loop.guard, Program::yes);
  Kernel& kernel = extract.kernel();
  kernel.traits.form = form::KernelLoop{};
  for (Id& init : loop.init) {
    use.outputs.emplace_back().type = program[init].type;
    use.is_array.push_back(program[init].rank != no_rank);
    if (program[init].rank != no_rank)
      extract.start_from(use.outputs.size() - 1, std::exchange(init, Program::no), builder);
  }
  const Loop copy{.in_kernel = true,
                  .enter = extract(loop.enter),
                  .test = extract(loop.test),
                  .init = extract(loop.init),
                  .state = extract(loop.state),
                  .next = extract(loop.next)};
  kernel.loop = kernel.program.intern(encode(copy));
  return extract.finish();
}

KernelUse extract_kernel(Builder builder, PerElement each) {
  const Program& program = builder.program();
  Extractor extract(program);
  KernelUse& use = extract.use();
  use.arguments.guard = std::exchange(each.guard, Program::yes);
  use.arguments.extents = program.extents(each.indices);
  use.arguments.counts = std::exchange(each.sizes, {});
  for (const Id value : each.values) use.outputs.emplace_back().type = program[value].type;
  for (const Id row : each.rows) {
    step::Output& output = use.outputs.emplace_back();
    output.type = program[program[row].as<InnerPass>().work.elements[0]].type;
    output.size = Size::counted;
  }
  use.is_array.assign(use.outputs.size(), !each.indices.empty());
  Instruction copy = encode(each);
  copy.operands = extract(copy.operands);
  Kernel& kernel = extract.kernel();
  kernel.loop = kernel.program.intern(std::move(copy));
  kernel.indices = extract(each.indices);
  kernel.traits.rank = static_cast<int>(kernel.indices.size());
  kernel.traits.outer_axes = kernel.indices.size();
  kernel.traits.form = form::KernelLoop{};
  return extract.finish();
}

} // namespace espalier::detail::ir
