#include "optimize/plan/planner.hpp"

#include "ir/rewrite.hpp"
#include "ir/schedule.hpp"
#include "optimize/counted_loop.hpp"

#include <ranges>
#include <stdexcept>

namespace espalier::detail::ir {
namespace {

class Planner {
public:
  Planner(const Program& program, const std::vector<KernelUse>& kernels, std::size_t inputs)
      : program_(program), kernels_(kernels) {
    plan_.buffers = inputs;
    plan_.scalars = {0}; // The operand that an operation does not have.
    for (const KernelUse& use : kernels) plan_.kernels.push_back({.traits = use.kernel->traits, .code = nullptr});
  }

  Plan run() {
    emit(program_.checks);
    emit(program_.roots());
    for (const Id id : program_.results) {
      const Instruction& result = program_[id];
      plan_.results.push_back({.type = result.type,
                               .is_array = result.rank != no_rank,
                               .parts = parts_of(id),
                               .slot = slots_.at(id),
                               .extents = slots(program_.shape(id))});
    }
    return std::move(plan_);
  }

private:
  [[nodiscard]] int parts_of(Id result) const {
    while (program_[result].code == Code::pick) result = program_[result].operands[1];
    const Instruction& get = program_[result];
    const bool from_kernel = get.code == Code::get && program_[get.operands[0]].code == Code::kernel;
    return from_kernel ? kernels_[program_[get.operands[0]].number].outputs[get.number].parts : 1;
  }

  void emit(const Ids& roots) {
    const auto overwrites = [&](Id id) {
      return program_[id].code == Code::kernel ? kernels_[program_[id].number].arguments.sources : Ids{};
    };
    const Ids order = schedule(program_, roots, [&](Id other) { return slots_.contains(other); }, overwrites).order;
    const std::unordered_map<Id, Id> loops = only_stepping_loops(roots, order);
    for (const Id id : order) {
      if (loops.at(id) == Program::no || !program_.needs_work(id)) define(id, slot_for(id));
    }
  }

  /// Maps each of `order` to the `while_loop` whose step alone needs it, or else to `Program::no`. Such work waits for
  /// the first step. A counted loop needs none of this, because `skip_unread` can tell whether it takes a step.
  [[nodiscard]] std::unordered_map<Id, Id> only_stepping_loops(const Ids& roots, const Ids& order) const {
    std::unordered_map<Id, Id> loops;
    const auto need = [&](const Ids& values, Id loop) {
      for (const Id value : values) {
        if (Id& known = loops.try_emplace(value, loop).first->second; known != loop) known = Program::no;
      }
    };
    need(roots, Program::no);
    for (const Id id : order | std::views::reverse) {
      if (loops.at(id) != Program::no || program_[id].code != Code::loop || count_of(program_, loop_of(program_[id]))) {
        need(prerequisites(program_, id), loops.at(id));
        continue;
      }
      const Loop loop = loop_of(program_[id]);
      need(join(join({loop.guard, loop.enter}, loop.init), invariants(program_, {loop.test}, loop.state)), Program::no);
      need(invariants(program_, loop.next, loop.state), id);
    }
    return loops;
  }

  void define(Id id, Slot slot) {
    slots_[id] = slot;
    defined_.push_back(id);
  }

  [[nodiscard]] std::vector<Slot> slots(std::span<const Id> ids) const {
    std::vector<Slot> result;
    for (const Id id : ids) result.push_back(slots_.at(id));
    return result;
  }

  Slot new_scalar(Bits first_value = 0) {
    plan_.scalars.push_back(first_value);
    return static_cast<Slot>(plan_.scalars.size() - 1);
  }
  Slot new_buffer() { return static_cast<Slot>(plan_.buffers++); }

  /// Adds the step that computes `id`, if it needs one.
  Slot slot_for(Id id) {
    const Instruction& instruction = program_[id];
    if (instruction.code == Code::loop) return loop(loop_of(instruction));
    if (instruction.code == Code::kernel) return launch(instruction.number);
    std::vector<Slot> operands = slots(instruction.operands);
    switch (instruction.code) {
    case Code::constant: return new_scalar(instruction.number);
    case Code::parameter:
      return plan_.parameters.emplace_back(new_scalar(), static_cast<Slot>(instruction.number)).first;
    case Code::input: return static_cast<Slot>(instruction.number);
    case Code::reshape: return operands[0];
    case Code::window:
      return add(
          step::Window{.result = new_buffer(), .source = operands[0], .first = operands[1], .type = instruction.type});
    case Code::get: return results_[operands[0]][instruction.number];
    case Code::apply:
      operands.resize(3);
      return add(step::Compute{.result = new_scalar(),
                               .op = instruction.op,
                               .type = instruction.type,
                               .operand_type = program_[instruction.operands[0]].type,
                               .operands = {operands[0], operands[1], operands[2]}});
    case Code::load:
      return add(
          step::Load{.result = new_scalar(), .type = instruction.type, .buffer = operands[0], .position = operands[2]});
    case Code::pick:
      return add(step::Pick{
          .result = new_buffer(), .condition = operands[0], .if_true = operands[1], .if_false = operands[2]});
    case Code::raise:
      plan_.steps.emplace_back(step::Raise{.flag = operands[0],
                                           .words = {operands.begin() + 2, operands.end()},
                                           .only_prints = instruction.marks.prints});
      return operands[1];
    default: throw std::logic_error("espalier: internal error: an operation has no kernel");
    }
  }

  Slot add(const auto& step) {
    plan_.steps.emplace_back(step);
    return step.result;
  }

  /// The number under which `get` finds the slots of a kernel's or a loop's results.
  Slot record(std::vector<Slot> results) {
    results_.push_back(std::move(results));
    return static_cast<Slot>(results_.size() - 1);
  }

  Slot launch(std::size_t kernel) {
    const KernelArguments& arguments = kernels_[kernel].arguments;
    step::Launch step{.kernel = kernel,
                      .guard = slots_.at(arguments.guard),
                      .extents = slots(arguments.extents),
                      .scalars = slots(arguments.scalars),
                      .inputs = slots(arguments.inputs),
                      .outputs = kernels_[kernel].outputs};
    step.split = kernels_[kernel].split;
    if (step.split) step.split->measures = slots(arguments.measures);
    std::vector<Slot> results;
    for (std::size_t source = 0; step::Output & output : step.outputs) {
      results.push_back(output.buffer = new_buffer());
      if (output.size != step::Output::Size::source) continue;
      output.source = slots_.at(arguments.sources[source]);
      output.count = slots_.at(arguments.counts[source++]);
    }
    plan_.steps.emplace_back(std::move(step));
    return record(std::move(results));
  }

  void assign(const Ids& state, const Ids& values) {
    step::Assign step;
    for (std::size_t k = 0; k < state.size(); ++k) {
      (program_[state[k]].rank == no_rank ? step.scalars : step.buffers)
          .emplace_back(slots_.at(state[k]), slots_.at(values[k]));
    }
    plan_.steps.emplace_back(std::move(step));
  }

  std::size_t jump_unless(Id condition) {
    plan_.steps.emplace_back(step::Jump{.target = 0, .unless = slots_.at(condition)});
    return plan_.steps.size() - 1;
  }

  void set_flag(Slot flag, bool value) {
    plan_.steps.emplace_back(step::Assign{.scalars = {{flag, new_scalar(value ? 1 : 0)}}, .buffers = {}});
  }

  /// Emits `roots` so that they run only while `flag` is set, and clears it.
  void emit_once(const Ids& roots, Slot flag) {
    const std::size_t jump = plan_.steps.size();
    plan_.steps.emplace_back(step::Jump{.target = 0, .unless = flag, .skips_first_step_work = true});
    emit(roots);
    set_flag(flag, false);
    std::get<step::Jump>(plan_.steps[jump]).target = plan_.steps.size();
  }

  Slot loop(const Loop& loop) {
    const std::size_t outside = defined_.size();
    for (const Id variable : loop.state)
      define(variable, program_[variable].rank == no_rank ? new_scalar() : new_buffer());
    assign(loop.state, loop.init);
    Ids hoisted = invariants(program_, loop.next, loop.state);
    std::erase_if(hoisted, [&](Id id) { return slots_.contains(id); });
    const Slot is_first_step = hoisted.empty() ? 0 : new_scalar();
    if (!hoisted.empty()) set_flag(is_first_step, true);
    const std::size_t skip = jump_unless(loop.enter);
    emit({loop.test});
    const std::size_t exit = jump_unless(loop.test);
    if (!hoisted.empty()) emit_once(hoisted, is_first_step);
    const bool is_outermost = !report_;
    const std::optional<Count> count = count_of(program_, loop);
    if (is_outermost) {
      report_ = count ? step::Report{.steps = slots_.at(loop.state[count->field]), .limit = slots_.at(count->limit)}
                      : step::Report{.steps = new_scalar(), .limit = std::nullopt};
    }
    emit(loop.next);
    assign(loop.state, loop.next);
    if (is_outermost && !count) {
      add(step::Compute{.result = report_->steps,
                        .op = Op::add,
                        .type = Type::i64,
                        .operand_type = Type::i64,
                        .operands = {report_->steps, new_scalar(1), 0}});
    }
    plan_.steps.emplace_back(*report_);
    if (is_outermost) report_.reset();
    plan_.steps.emplace_back(step::Jump{.target = skip + 1, .unless = std::nullopt});
    for (const std::size_t jump : {skip, exit}) std::get<step::Jump>(plan_.steps[jump]).target = plan_.steps.size();
    const Slot results = record(slots(loop.state));
    for (; defined_.size() > outside; defined_.pop_back()) slots_.erase(defined_.back());
    return results;
  }

  const Program& program_;
  const std::vector<KernelUse>& kernels_;
  Plan plan_;
  std::unordered_map<Id, Slot> slots_;
  Ids defined_;
  std::optional<step::Report> report_; ///< Within a loop.
  std::vector<std::vector<Slot>> results_;
};

} // namespace

Plan make_plan(const Program& program, const std::vector<KernelUse>& kernels, std::size_t inputs) {
  return Planner(program, kernels, inputs).run();
}

} // namespace espalier::detail::ir
