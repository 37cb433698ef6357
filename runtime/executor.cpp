#include "executor.hpp"

#include "cpu/direct_call.hpp"
#include "evaluate.hpp"
#include "kernel_code.hpp"
#include "kernel_space.hpp"
#include "spare_buffers.hpp"
#include "threads.hpp"

#include <algorithm>
#include <chrono>

namespace espalier::detail {
namespace {

void set_first_scalars(std::vector<Bits>& scalars, const Plan& plan, std::span<const Bits> arguments) {
  scalars = plan.scalars;
  for (const auto& [slot, argument] : plan.parameters) scalars[slot] = arguments[argument];
}

// Most steps of a loop count, find positions and test flags, so those skip the general evaluator.
[[gnu::always_inline]] inline Bits computed(const step::Compute& step, const Bits* scalars) {
  const Bits a = scalars[step.operands[0]];
  const Bits b = scalars[step.operands[1]];
  const Bits c = scalars[step.operands[2]];
  const bool is_index = step.operand_type == Type::i64;
  switch (step.op) {
  case Op::select: return a != 0 ? b : c;
  case Op::bit_and: return a & b;
  case Op::bit_or: return a | b;
  case Op::inside: return to_bits(a < b);
  case Op::bit_not:
    if (step.type == Type::boolean) return a ^ 1U;
    break;
  case Op::add:
    if (is_index) return a + b;
    break;
  case Op::subtract:
    if (is_index) return a - b;
    break;
  case Op::multiply:
    if (is_index) return a * b;
    break;
  case Op::equal:
    if (is_index) return to_bits(a == b);
    break;
  case Op::less:
    if (is_index) return to_bits(from_bits<std::int64_t>(a) < from_bits<std::int64_t>(b));
    break;
  default: break;
  }
  return evaluate(step.op, step.type, step.operand_type, a, b, c);
}

class Executor {
public:
  Executor(const Plan& plan, Workspace& workspace, Backend& backend, Resources& resources, Watcher& watcher)
      : plan_(plan), backend_(backend), resources_(resources), watcher_(watcher), scalars_(workspace.scalars),
        buffers_(workspace.arguments.buffers), destinations_(workspace.arguments.destinations),
        may_borrow_(workspace.arguments.results_may_borrow()), words_(workspace.words), extents_(workspace.extents),
        counts_(workspace.counts), in_transit_(workspace.in_transit) {
    set_first_scalars(scalars_, plan, workspace.arguments.scalars);
    buffers_.resize(plan.buffers);
  }

  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor() { resources_.launches.fetch_add(launches_, std::memory_order_relaxed); }

  // A kernel that has failed unnoticed came before whatever goes wrong on the host.
  void run(std::vector<Column>& results) try {
    run_steps();
    std::size_t next = 0;
    for (const PlanResult& result : plan_.results) {
      results.resize(std::max<std::size_t>(results.size(), next + to_bits(result.parts)));
      collect(result, results[next++]);
      if (result.parts == 1) continue;
      Column& imaginary = results[next] = results[next - 1];
      imaginary.buffer = imaginary.buffer.from(to_bits(size_of(result.type)));
      ++next;
    }
    results.resize(next);
    backend_.finish();
  } catch (...) {
    backend_.raise_late_failure();
    throw;
  }

  // These come in long runs, which need no dispatch in between.
  void operator()(const step::Compute& first) {
    Bits* const scalars = scalars_.data();
    const Step* const steps = plan_.steps.data();
    const std::size_t end = plan_.steps.size();
    std::size_t next = next_;
    for (const step::Compute* step = &first; step != nullptr; ++next) {
      scalars[step->result] = computed(*step, scalars);
      step = next < end ? std::get_if<step::Compute>(&steps[next]) : nullptr;
    }
    next_ = next - 1;
  }

  void operator()(const step::Load& step) {
    const Buffer& buffer = buffers_[step.buffer];
    const bool inside = scalars_[step.guard] != 0 &&
                        scalars_[step.position] < buffer.bytes() / static_cast<std::size_t>(size_of(step.type));
    scalars_[step.result] = inside ? backend_.element(buffer, step.type, integer(step.position)) : 0;
  }

  void operator()(const step::Raise& step) {
    if (scalars_[step.flag] == 0) return;
    Failure failure;
    for (const Slot word : step.words) failure.words.push_back(scalars_[word]);
    if (!step.only_prints) throw std::move(failure);
    backend_.raise_late_failure();
    watcher_.print(failure.words);
  }

  void operator()(const step::SelectArray& step) {
    buffers_[step.result] = buffers_[scalars_[step.condition] != 0 ? step.if_true : step.if_false];
  }

  void operator()(const step::Slice& step) {
    buffers_[step.result] = buffers_[step.source].from(scalars_[step.first] * to_bits(size_of(step.type)));
  }

  void operator()(const step::Assign& step) {
    words_.clear();
    for (const auto& pair : step.scalars) words_.push_back(scalars_[pair.second]);
    for (std::size_t k = 0; k < words_.size(); ++k) scalars_[step.scalars[k].first] = words_[k];
    for (std::size_t k = 0; k < step.buffers.size(); ++k) {
      Buffer& source = buffers_[step.buffers[k].second];
      in_transit_.push_back(k < step.moves ? std::move(source) : source);
    }
    for (std::size_t k = 0; k < in_transit_.size(); ++k) buffers_[step.buffers[k].first] = std::move(in_transit_[k]);
    in_transit_.clear();
  }

  void operator()(const step::Jump& step) {
    if (!step.unless || scalars_[*step.unless] == 0) next_ = step.target;
  }

  void operator()(const step::Report& step) {
    backend_.end_step();
    if (!direct_calls_ && backend_.allows_direct_calls() && !watcher_.times_launches) {
      direct_calls_.emplace(plan_.kernels.size(), resources_.pool.get());
      spares_.emplace();
    }
    if (!resources_.progress) return;
    backend_.finish();
    report_progress(resources_.progress, {.steps = integer(step.steps),
                                          .limit = step.limit ? std::optional(integer(*step.limit)) : std::nullopt});
  }

  void operator()(const step::Release& step) {
    if (spares_) spares_->offer(buffers_[step.buffer]);
    buffers_[step.buffer] = {};
  }

  void operator()(const step::Launch& step) {
    if (scalars_[step.guard] == 0) return;
    ++launches_;
    if (direct_calls_ && call_directly(step)) return;
    const std::uint64_t shared_jobs = shared_job_count();
    launch_anew(step);
    has_shared_work_ = shared_job_count() != shared_jobs && backend_.memory() == Memory::host;
  }

private:
  using Size = step::Output::Size;

  bool call_directly(const step::Launch& step) {
    const PlanKernel& kernel = plan_.kernels[step.kernel];
    if (kernel.traits.loops && kernel.code->is_warming_up()) return false;
    std::optional<cpu::DirectCall>& call = direct_calls_.value()[step.kernel];
    if (!call) call.emplace(step, kernel, *resources_.pool);
    if (!call->serves(step) || !call->prepare(scalars_)) return false;
    Bits* word = call->addresses();
    for (const Slot input : step.inputs) *word++ = backend_.address_for_kernel(buffers_[input]);
    for (const step::Output& output : step.outputs) {
      buffers_[output.buffer] = memory_for(output, count_of(output, call->space()));
      *word = buffers_[output.buffer].address();
      word += 2;
    }
    call->run();
    return true;
  }

  void launch_anew(const step::Launch& step) {
    const PlanKernel& kernel = plan_.kernels[step.kernel];
    extents_.clear();
    for (const Slot extent : step.extents) extents_.push_back(integer(extent));
    const Space space = space_of(kernel.traits, extents_);

    words_.reserve(frame::first_argument + step.scalars.size() + step.inputs.size() + (2 * step.outputs.size()));
    words_.assign(frame::first_argument, 0);
    for (const Slot scalar : step.scalars) words_.push_back(scalars_[scalar]);
    const bool is_placed_here = !backend_.places_arrays();
    for (const Slot input : step.inputs)
      words_.push_back(is_placed_here ? backend_.address_for_kernel(buffers_[input]) : 0);
    counts_.clear();
    Buffer* found = nullptr;
    for (const step::Output& output : step.outputs) {
      counts_.push_back(count_of(output, space));
      const Buffer& buffer = buffers_[output.buffer] = is_placed_here ? memory_for(output, counts_.back()) : Buffer();
      words_.insert(words_.end(), {buffer.address(), 0});
      if (output.size == Size::found) found = &buffers_[output.buffer];
    }
    KernelCall call{.launch = step,
                    .kernel = kernel,
                    .extents = extents_,
                    .range = whole_range(kernel.traits, extents_),
                    .output_counts = counts_,
                    .frame = words_,
                    .found = found,
                    .scalars = scalars_,
                    .buffers = buffers_,
                    .vector_bytes = resources_.vector_bytes};
    call.may_be_quick =
        kernel.code->is_warming_up() && backend_.allows_direct_calls() && suits_quick_code(kernel.traits, extents_);
    if (call.may_be_quick && kernel.traits.loops && try_quick_code(call)) return;
    kernel.traits.line_words > 0 ? launch_and_print(call) : launch(call);
  }

  /// For a kernel with loops. If this gives false, the launch is as it was before, but no longer takes quick code.
  bool try_quick_code(KernelCall& call) {
    constexpr std::size_t most_saved_bytes = 1 << 17;
    std::vector<std::pair<Slot, std::vector<std::byte>>> saved;
    for (const step::Output& output : call.launch.outputs) {
      const Buffer& updated = buffers_[output.buffer];
      if (output.size != Size::source) continue;
      if (updated.bytes() > most_saved_bytes) return call.may_be_quick = false;
      saved.emplace_back(output.buffer, std::vector(updated.data(), updated.data() + updated.bytes()));
    }
    const std::vector<Bits> frame(call.frame.begin(), call.frame.end());
    try {
      call.kernel.traits.line_words > 0 ? launch_and_print(call) : launch(call);
      return true;
    } catch (const OutOfSteps&) {
      for (const auto& [slot, before] : saved) std::ranges::copy(before, buffers_[slot].data());
      std::ranges::copy(frame, call.frame.begin());
      return call.may_be_quick = false;
    }
  }

  [[nodiscard]] std::int64_t integer(Slot slot) const { return from_bits<std::int64_t>(scalars_[slot]); }

  template <class Kind> [[nodiscard]] bool is_next() const { return std::holds_alternative<Kind>(plan_.steps[next_]); }
  void take_step() { std::visit(*this, plan_.steps[next_++]); }

  /// Once a launch has used several threads, the remaining steps run with one team of threads, which saves starting an
  /// OpenMP region for each. That does not pay if only one launch is left.
  void run_steps() {
    while (next_ < plan_.steps.size()) {
      if (is_next<step::Launch>() && std::exchange(has_shared_work_, false) && may_launch_after_next() &&
          would_gather_team()) {
        with_team(usable_threads(resources_.threads), [this] { run_until_callback(); });
      } else {
        take_step();
      }
    }
  }

  [[nodiscard]] bool may_launch_after_next() const {
    return std::ranges::any_of(std::span(plan_.steps).subspan(next_ + 1), [](const Step& later) {
      return std::holds_alternative<step::Launch>(later) || std::holds_alternative<step::Jump>(later);
    });
  }

  /// The user's callback may have OpenMP regions of its own, or fork, so it must run outside the team's region.
  void run_until_callback() {
    while (next_ < plan_.steps.size() && !(resources_.progress && is_next<step::Report>())) take_step();
  }

  void launch(KernelCall& call) {
    if (!watcher_.times_launches) {
      backend_.launch(call);
      return;
    }
    double waited = 0;
    call.seconds_for_code = &waited;
    backend_.finish();
    const auto start = std::chrono::steady_clock::now();
    backend_.launch(call);
    backend_.finish();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    watcher_.note_launch(call, buffers_, taken.count() - waited);
  }

  void launch_and_print(KernelCall& call) {
    static constexpr Bits none = 0;
    const int width = call.kernel.traits.line_words;
    const Buffer lines = backend_.allocate(1 + (most_lines * width), sizeof(Bits));
    backend_.copy(lines, Buffer(&none, sizeof none), sizeof none);
    call.frame[frame::lines] = lines.address();
    const auto print = [&] {
      const auto count = from_bits<std::int64_t>(backend_.element(lines, Type::i64, 0));
      for (std::int64_t k = 0; k < std::min(count, most_lines); ++k)
        watcher_.print({reinterpret_cast<const Bits*>(lines.data()) + 1 + (k * width), to_bits(width)});
      if (count > most_lines) watcher_.note_lost_lines(count - most_lines);
    };
    try {
      launch(call);
    } catch (const Failure&) {
      print();
      throw;
    }
    print();
  }

  [[nodiscard]] std::int64_t count_of(const step::Output& output, const Space& space) const {
    if (output.size == Size::found) return 0;
    if (is_one_of(output.size, Size::source, Size::counted)) return integer(output.count);
    return output.size == Size::rows ? space.rows : space.rows * space.length;
  }

  Buffer memory_for(const step::Output& output, std::int64_t count) {
    const auto element = static_cast<std::size_t>(output.element_bytes());
    if (output.size == Size::source) {
      Buffer& source = buffers_[output.source];
      const auto held = static_cast<std::int64_t>(source.bytes() / element);
      // An array that grows gets twice the room, so that appending to it in a loop takes linear time.
      if (held < count) return copy_of(source, output.last_use ? std::max(count, 2 * held) : count, element);
      const bool is_whole = source.address() % 16 == 0; // A GPU updates a small element as part of its aligned word.
      return output.last_use && is_whole && source.unique() && source.memory() == backend_.memory()
                 ? std::move(source)
                 : copy_of(source, count, element);
    }
    for (std::size_t k = 0; k < destinations_.size() && output.size != Size::at_most; ++k) {
      const PlanResult& result = plan_.results[k];
      if (result.is_array && result.slot == output.buffer && count > 0 &&
          destinations_[k].memory() == backend_.memory() &&
          destinations_[k].bytes() / element == static_cast<std::size_t>(count)) {
        return destinations_[k];
      }
    }
    const bool is_small = spares_ && count > 0 && to_bits(count) <= SpareBuffers::largest / element;
    Buffer spare = is_small ? spares_->take(to_bits(count) * element) : Buffer();
    // With a little more room, the buffer still serves when the array has grown.
    return spare.bytes() != 0 ? std::move(spare) : backend_.allocate(is_small ? count + (count / 16) : count, element);
  }

  Buffer copy_of(const Buffer& source, std::int64_t count, std::size_t element) {
    Buffer copy = backend_.allocate(count, element);
    backend_.copy(copy, source, std::min(copy.bytes(), source.bytes()));
    return copy;
  }

  void collect(const PlanResult& result, Column& column) {
    column.type = result.type;
    column.step = result.parts;
    column.bits = result.is_array ? 0 : scalars_[result.slot];
    column.shape.clear();
    column.buffer = {};
    if (!result.is_array) return;
    for (const Slot extent : result.extents) column.shape.push_back(integer(extent));
    column.buffer = buffers_[result.slot];
    const auto element = static_cast<std::size_t>(size_of(result.type)) * static_cast<std::size_t>(result.parts);
    const std::size_t bytes = static_cast<std::size_t>(column.size()) * element;
    if (may_borrow_) return;
    if (needs_copy_as_result(column.buffer, bytes)) column.buffer = copy_of(column.buffer, column.size(), element);
    column.buffer = backend_.as_result(std::move(column.buffer), bytes);
  }

  const Plan& plan_;
  Backend& backend_;
  Resources& resources_;
  Watcher& watcher_;
  std::vector<Bits>& scalars_;
  std::vector<Buffer>& buffers_;
  std::span<const Buffer> destinations_;
  bool may_borrow_;
  std::size_t next_ = 0;
  std::vector<Bits>& words_;
  std::vector<std::int64_t>& extents_;
  std::vector<std::int64_t>& counts_;
  std::vector<Buffer>& in_transit_;
  std::size_t launches_ = 0;
  bool has_shared_work_ = false; ///< The last launch used several threads.
  /// One for each kernel, from the end of a loop's first step on, if the back end allows them.
  std::optional<Pooled<std::optional<cpu::DirectCall>>> direct_calls_;
  std::optional<SpareBuffers> spares_; ///< They begin with the direct calls.
};

} // namespace

void execute(const Plan& plan, Workspace& workspace, Backend& backend, Resources& resources, Watcher& watcher,
             std::vector<Column>& results) {
  Executor(plan, workspace, backend, resources, watcher).run(results);
}

std::vector<std::optional<Bits>> known_scalars(const Plan& plan, std::span<const Bits> arguments) {
  return known_scalars(plan, std::vector<std::optional<Bits>>(arguments.begin(), arguments.end()));
}

std::vector<std::optional<Bits>> known_scalars(const Plan& plan, std::span<const std::optional<Bits>> arguments) {
  std::vector<Bits> values = plan.scalars;
  std::vector<std::optional<Bits>> known(values.begin(), values.end());
  for (const auto& [slot, argument] : plan.parameters) values[slot] = (known[slot] = arguments[argument]).value_or(0);
  for (const Step& any : plan.steps) {
    if (const auto* load = std::get_if<step::Load>(&any)) known[load->result].reset();
    if (const auto* assign = std::get_if<step::Assign>(&any)) {
      for (const auto& pair : assign->scalars) known[pair.first].reset();
    }
  }
  for (const Step& any : plan.steps) {
    if (const auto* step = std::get_if<step::Compute>(&any)) {
      values[step->result] = computed(*step, values.data());
      const bool is_known =
          std::ranges::all_of(step->operands, [&](Slot operand) { return known[operand].has_value(); });
      known[step->result] = is_known ? std::optional(values[step->result]) : std::nullopt;
    }
  }
  return known;
}

} // namespace espalier::detail
