#include "optimize/plan/planner.hpp"

#include "ir/order.hpp"
#include "ir/rewrite.hpp"
#include "optimize/counted_loop.hpp"

#include <algorithm>
#include <ranges>
#include <stdexcept>

namespace espalier::detail::ir {
namespace {

bool needs_huge_rows(const Program& program, Id guard) {
  bool needs = false;
  visit(program, {guard}, [&](Id id) {
    needs = needs || marks_huge_rows(program[id]);
    return program[id].is(Op::bit_and);
  });
  return needs;
}

class Planner {
public:
  Planner(const Program& program, const std::vector<KernelUse>& kernels, std::size_t inputs)
      : program_(program), kernels_(kernels) {
    plan_.buffers = inputs;
    plan_.scalars = {0}; // Slot 0 stands for the operands that an operation does not have.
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
    while (const auto choice = program_[result].match<SelectArray>()) result = choice->if_true;
    const std::optional<Id> launch = program_.source_of(result, Code::launch);
    return launch ? kernels_[program_[*launch].as<Launch>().kernel].outputs[program_[result].as<Result>().number].parts
                  : 1;
  }

  void emit(const Ids& roots) {
    const auto overwrites = [&](Id id) {
      Ids arrays = program_[id].code == Code::launch ? program_[id].as<Launch>().sources : Ids{};
      for (std::size_t k = 0; k < arrays.size(); ++k) {
        if (const auto reshaped = program_[arrays[k]].match<Reshape>()) arrays.push_back(reshaped->array);
      }
      return arrays;
    };
    const Ids order =
        order_instructions(program_, roots, [&](Id other) { return slots_.contains(other); }, overwrites).order;
    const std::unordered_map<Id, Id> loops = loops_that_alone_need(roots, order);
    for (const Id id : order) {
      if (loops.at(id) == Program::no || !program_.needs_work(id)) define(id, slot_for(id));
    }
  }

  /// Maps each instruction of `order` to the host loop whose step alone needs it, or else to `Program::no`. Such work
  /// is put off until the first step. A counted loop does not need this, because `skip_unread` can tell whether it
  /// takes a step.
  [[nodiscard]] std::unordered_map<Id, Id> loops_that_alone_need(const Ids& roots, const Ids& order) const {
    std::unordered_map<Id, Id> loops;
    const auto need = [&](const Ids& values, Id loop) {
      for (const Id value : values) {
        if (Id& known = loops.try_emplace(value, loop).first->second; known != loop) known = Program::no;
      }
    };
    need(roots, Program::no);
    for (const Id id : order | std::views::reverse) {
      if (loops.at(id) != Program::no || program_[id].code != Code::host_loop ||
          count_of(program_, program_[id].as<Loop>())) {
        need(prerequisites(program_, id), loops.at(id));
        continue;
      }
      const Loop loop = program_[id].as<Loop>();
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
    const Type type = instruction.type;
    switch (instruction.code) {
    case Code::host_loop: return loop(instruction.as<Loop>());
    case Code::launch: return launch(instruction.as<Launch>());
    case Code::constant: return new_scalar(instruction.as<Constant>().bits);
    case Code::parameter:
      return plan_.parameters.emplace_back(new_scalar(), static_cast<Slot>(instruction.as<Parameter>().slot)).first;
    case Code::input: return static_cast<Slot>(instruction.as<Input>().slot);
    case Code::reshape: return slots_.at(instruction.as<Reshape>().array);
    case Code::slice: {
      const auto slice = instruction.as<Slice>();
      return add(step::Slice{
          .result = new_buffer(), .source = slots_.at(slice.vector), .first = slots_.at(slice.start), .type = type});
    }
    case Code::result: {
      const auto result = instruction.as<Result>();
      return results_[slots_.at(result.source)][result.number];
    }
    case Code::apply: {
      const auto apply = instruction.as<Apply>();
      step::Compute step{.result = new_scalar(),
                         .op = apply.op,
                         .type = type,
                         .operand_type = program_[apply.operands.front()].type,
                         .operands = {}};
      std::ranges::copy(slots(apply.operands), step.operands.begin());
      return add(step);
    }
    case Code::load: {
      const auto load = instruction.as<Load>();
      return add(step::Load{.result = new_scalar(),
                            .type = type,
                            .buffer = slots_.at(load.array),
                            .position = slots_.at(load.position),
                            .guard = slots_.at(load.guard)});
    }
    case Code::select_array: {
      const auto choice = instruction.as<SelectArray>();
      return add(step::SelectArray{.result = new_buffer(),
                                   .condition = slots_.at(choice.condition),
                                   .if_true = slots_.at(choice.if_true),
                                   .if_false = slots_.at(choice.if_false),
                                   .is_for_huge_rows = needs_huge_rows(program_, choice.condition)});
    }
    case Code::raise: {
      const auto raise = instruction.as<Raise>();
      plan_.steps.emplace_back(
          step::Raise{.flag = slots_.at(raise.flag), .words = slots(raise.words), .only_prints = raise.only_prints});
      return slots_.at(raise.value);
    }
    default: throw std::logic_error("espalier: internal error: an operation has no kernel");
    }
  }

  Slot add(const auto& step) {
    plan_.steps.emplace_back(step);
    return step.result;
  }

  /// Remembers the slots of a kernel's or a loop's results, and gives the number under which a `Result` finds them.
  Slot record(std::vector<Slot> results) {
    results_.push_back(std::move(results));
    return static_cast<Slot>(results_.size() - 1);
  }

  Slot launch(const Launch& arguments) {
    const std::size_t kernel = arguments.kernel;
    step::Launch step{.kernel = kernel,
                      .guard = slots_.at(arguments.guard),
                      .extents = slots(arguments.extents),
                      .scalars = slots(arguments.scalars),
                      .inputs = slots(arguments.inputs),
                      .outputs = kernels_[kernel].outputs};
    step.is_for_huge_rows = needs_huge_rows(program_, arguments.guard);
    step.split = kernels_[kernel].split;
    if (step.split) step.split->measures = slots(arguments.measures);
    std::vector<Slot> results;
    for (std::size_t source = 0; step::Output & output : step.outputs) {
      results.push_back(output.buffer = new_buffer());
      if (output.size == step::Output::Size::counted) output.count = slots_.at(arguments.counts[source++]);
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

  /// Emits a step and assigns its results. The details of a fault take most of the arithmetic in a step with many
  /// checks, so that is skipped unless the fault's flag, which is the field before them, is set.
  void advance(const Loop& loop) {
    const auto is_fault = [&](Id field) { return has_role(program_[field], VariableRole::fault); };
    const auto flag = std::ranges::find_if(loop.state, is_fault);
    const bool has_details = flag != loop.state.end() && program_[*flag].type == Type::boolean &&
                             std::all_of(flag + 1, loop.state.end(), [&](Id field) {
                               return is_fault(field) && program_[field].type == Type::i64;
                             });
    if (!has_details) {
      emit(loop.next);
      assign(loop.state, loop.next);
      return;
    }
    const auto count = flag + 1 - loop.state.begin();
    const Ids always(loop.next.begin(), loop.next.begin() + count);
    const Ids details(loop.next.begin() + count, loop.next.end());
    Ids roots = always;
    visit(program_, details, [&](Id id) {
      const auto load = program_[id].match<Load>();
      const bool is_of_fold = load && program_[load->array].rank == 0;
      const bool can_wait = (program_[id].is<Apply>() || is_of_fold) && !slots_.contains(id);
      if (!can_wait) roots.push_back(id);
      return can_wait;
    });
    emit(roots);
    const std::size_t skip = jump_unless(always.back());
    emit(details);
    assign({flag + 1, loop.state.end()}, details);
    std::get<step::Jump>(plan_.steps[skip]).target = plan_.steps.size();
    assign({loop.state.begin(), flag + 1}, always);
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
    advance(loop);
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
  std::optional<step::Report> report_; ///< It is set while the steps of a loop are emitted.
  std::vector<std::vector<Slot>> results_;
};

} // namespace

Plan make_plan(const Program& program, const std::vector<KernelUse>& kernels, std::size_t inputs) {
  return Planner(program, kernels, inputs).run();
}

} // namespace espalier::detail::ir
