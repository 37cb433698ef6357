#include "codegen/emitter.hpp"

#include "codegen/rows.hpp"
#include "codegen/total.hpp"
#include "ir/print.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::codegen {

using ir::Code;
using ir::Id;

namespace {

/// Software prefetch is for kernels that stream through memory on a CPU. A stencil over several axes is left out,
/// because it reads each row several times, and so are the forms that work within the cache.
bool may_prefetch(const Frame& frame) {
  const ir::Kernel& kernel = frame.kernel();
  return !frame.builder().target().is_gpu() && kernel.traits.is<form::Fused, form::SegmentedFold>() &&
         (kernel.indices.size() < 2 || !kernel.interiors[0]);
}

} // namespace

Emitter::Scope::Scope(Emitter& emitter)
    : emitter_(emitter), height_(emitter.history_.size()), mask_(emitter.mask_), streams_(emitter.streams_),
      lanes_(emitter.lanes_), prefetched_vectors_(emitter.prefetched_vectors_), forms_(emitter.forms_) {}

Emitter::Scope::~Scope() {
  for (; emitter_.history_.size() > height_; emitter_.history_.pop_back()) {
    auto& [id, shadowed] = emitter_.history_.back();
    emitter_.emitted_.erase(id);
    if (shadowed) emitter_.emitted_.emplace(id, std::move(*shadowed));
  }
  emitter_.mask_ = mask_;
  emitter_.streams_ = streams_;
  emitter_.lanes_ = lanes_;
  emitter_.prefetched_vectors_ = prefetched_vectors_;
  emitter_.forms_ = forms_;
}

Emitter::Emitter(const Frame& frame, int lanes)
    : frame_(frame), builder_(frame.builder()), program_(frame.program()), lanes_(lanes), mask_(builder_.boolean(true)),
      streams_(mask_), prefetched_vectors_(may_prefetch(frame) ? 1 : 0) {}

void Emitter::remember(Id id, Emitted value) {
  const auto [place, is_new] = emitted_.try_emplace(id);
  history_.emplace_back(id, is_new ? std::nullopt : std::optional(std::move(place->second)));
  place->second = std::move(value);
}

void Emitter::bind_results(Id work, const std::vector<Value>& results) {
  Emitted all;
  for (const Value& result : results)
    all.results.push_back({.position = {.lanes = result.scalar}, .array = result.array});
  remember(work, std::move(all));
}

void Emitter::bind_consecutive(Id index, Lanes first) {
  const Lanes each = builder_.plus(first, builder_.lane_numbers(lanes_));
  remember(index, {.position = lanes_ == 1 ? Position{.lanes = first}
                                           : Position{.lanes = each, .first = first, .stride = builder_.integer(1)}});
}

void Emitter::bind_pattern(Id index, Lanes first, Lanes pattern) {
  remember(index, {.position = {.lanes = builder_.plus(first, pattern), .first = first, .pattern = pattern}});
}

Position Emitter::position(Id id) {
  emit(form_of(id));
  return located(form_of(id));
}

std::vector<Lanes> Emitter::operator()(const ir::Ids& ids) {
  std::vector<Lanes> values;
  for (const Id id : ids) values.push_back((*this)(id));
  return values;
}

void Emitter::hoist(const ir::Ids& roots, const ir::Ids& later) {
  ir::Ids forms;
  for (const Id root : roots) forms.push_back(form_of(root));
  for (const Id id : ir::invariants(program_, forms, later)) {
    if (!program_.may_raise(id) && !program_.free_variables(id).empty() && !uses_member_value(program_, id)) emit(id);
  }
}

Id Emitter::form_of(Id id) const {
  if (forms_ == nullptr) return id;
  const auto found = forms_->find(id);
  return found == forms_->end() ? id : found->second;
}

const ir::Instruction& Emitter::with_branches(Id id) const {
  const auto& choices = frame_.kernel().branches.choices;
  const auto found =
      !takes_branches_ || builder_.target().is_gpu() || (frame_.kernel().interiors[0] && forms_ == nullptr)
          ? choices.end()
          : choices.find(id);
  return found == choices.end() ? program_[id] : found->second;
}

// The operands to emit first. A loop emits its own operands, and a failure's details are computed only when it happens.
ir::Ids Emitter::needed_before(Id id) const {
  if (id >= program_.size()) return frame_.kernel().branches.giving(id).before;
  const ir::Instruction& instruction = with_branches(id);
  if (is_work(instruction.code)) return {};
  const auto failure = instruction.match<ir::Raise>();
  return failure ? ir::Ids{failure->flag, failure->value} : instruction.operands;
}

const Emitter::Emitted& Emitter::emit(Id root) {
  std::vector<std::pair<Id, std::size_t>> stack{{root, 0}};
  while (!stack.empty()) {
    const auto [id, next] = stack.back();
    if (emitted_.contains(id)) {
      stack.pop_back();
    } else if (const ir::Ids needed = needed_before(id); next < needed.size()) {
      ++stack.back().second;
      stack.emplace_back(needed[next], 0);
    } else if (id >= program_.size()) {
      take(frame_.kernel().branches.giving(id));
    } else {
      remember(id, compute(id));
    }
  }
  return known(root);
}

void Emitter::take(const ir::Branch& branch) {
  std::vector<Variable> results;
  for (const Id value : branch.values)
    results.push_back(
        builder_.variable(builder_.constant(program_[value].type, 0), differs_by_lane(value, {}) ? lanes_ : 1));
  const Lanes condition = known(branch.condition).position.lanes;
  builder_.when(builder_.any(branch.side ? condition : builder_.apply(Op::bit_not, condition)), [&] {
    const Scope scope(*this);
    set(builder_, results, (*this)(branch.values));
  });
  for (Id result = branch.first_result; const Lanes value : get(builder_, results)) bind(result++, value);
}

Emitter::Emitted Emitter::compute(Id id) {
  const ir::Instruction& instruction = program_[id];
  const auto scalar = [](Lanes value) { return Emitted{.position = {.lanes = value}}; };
  switch (instruction.code) {
  case Code::constant: return scalar(builder_.constant(instruction.type, instruction.as<ir::Constant>().bits));
  case Code::parameter: return scalar(frame_.scalar(instruction));
  case Code::input: return {.array = frame_.input(instruction)};
  case Code::apply: return apply(with_branches(id));
  case Code::load: return scalar(load(instruction));
  case Code::row_of: return scalar(search(instruction.as<ir::RowOf>()));
  case Code::member_value: {
    const auto value = instruction.as<ir::MemberValue>();
    return scalar(member_values_.at({value.member, value.field}));
  }
  case Code::result: {
    const auto result = instruction.as<ir::Result>();
    return known(result.source).results[result.number];
  }
  case Code::raise: {
    const auto failure = instruction.as<ir::Raise>();
    failure.only_prints ? print(failure) : raise(failure);
    return {.position = located(failure.value)};
  }
  case Code::scatter: return update(instruction.as<ir::Operation>());
  case Code::per_element: return run_lane_by_lane(id);
  case Code::kernel_loop: {
    const ir::Loop loop = instruction.as<ir::Loop>();
    std::vector<Emitted> first;
    for (const Id init : loop.init) first.push_back(emit(init));
    return run_loop(loop, std::move(first));
  }
  default: throw std::logic_error("espalier: internal error: a kernel has no value for " + ir::print(instruction));
  }
}

Emitter::Emitted Emitter::apply(const ir::Instruction& instruction) {
  const auto step = instruction.as<ir::Apply>();
  if (const std::optional<Position> fixed = constant_lanes(step, instruction.type)) return {.position = *fixed};
  std::array<Lanes, 3> values{};
  std::ranges::transform(step.operands, values.begin(), [&](Id operand) { return known(operand).position.lanes; });
  const auto [a, b, c] = values;
  if (step.op == Op::cast)
    return {.position = {.lanes = builder_.convert(a, instruction.type),
                         .mostly_consecutive = stays_in_order(instruction)}};
  if (step.op == Op::bit_cast) return {.position = {.lanes = builder_.reinterpret(a, instruction.type)}};
  Emitted result{.position = {.lanes = builder_.apply(step.op, a, b, c)}};
  if (instruction.type == Type::i64 && result.position.lanes.is_vector() && instruction.binary())
    follow_lanes(*instruction.binary(), result);
  if (instruction.type == Type::i32) result.position.mostly_consecutive = stays_in_order(instruction);
  return result;
}

Lanes Emitter::search(const ir::RowOf& row) {
  const auto value = [&](Id id) { return known(id).position.lanes; };
  const Lanes rows = builder_.lane(value(row.rows), builder_.integer(0));
  const Lanes count = builder_.select(builder_.any(value(row.guard)), rows, builder_.integer(0));
  const Pointer offsets = known(row.offsets).array;
  // The successive positions of a GPU's thread are far apart.
  if (builder_.target().is_gpu()) return find_row(builder_, offsets, builder_.integer(0), count, value(row.position));
  return follow_row(builder_, offsets, count, value(row.position), builder_.both(mask_, value(row.guard)));
}

void Emitter::raise(const ir::Raise& failure) {
  const Lanes failed = builder_.both(mask_, known(failure.flag).position.lanes);
  builder_.rarely(builder_.any(failed), [&] {
    const Scope scope(*this);
    const Lanes lowest = builder_.apply(Op::trailing_zeros, builder_.mask_bits(failed));
    std::vector<Lanes> words;
    for (const Id word : failure.words) words.push_back(builder_.lane((*this)(word), lowest));
    frame_.failures().record(words, lowest);
  });
}

// A line that is the same in all lanes is printed once.
void Emitter::print(const ir::Raise& message) {
  const Lanes flag = known(message.flag).position.lanes;
  const Lanes prints = builder_.both(mask_, flag);
  builder_.rarely(builder_.any(prints), [&] {
    const Scope scope(*this);
    const std::vector<Lanes> words = (*this)(message.words);
    const bool varies = flag.is_vector() || std::ranges::any_of(words, &Lanes::is_vector);
    const Pointer lines = builder_.pointer(frame_.header(frame::lines), Type::i64);
    builder_.for_range(builder_.integer(0), builder_.integer(varies ? lanes_ : 1), 1, [&](Lanes lane) {
      builder_.when(varies ? builder_.lane(prints, lane) : builder_.boolean(true), [&] {
        const Lanes line = builder_.fetch_and(Op::add, lines, builder_.integer(0), builder_.integer(1));
        builder_.when(builder_.less(line, builder_.integer(most_lines)), [&] {
          const Lanes start = builder_.times(line, builder_.integer(frame_.kernel().traits.line_words));
          for (int k = 0; const Lanes word : words)
            builder_.store(lines, builder_.plus(start, ++k), builder_.lane(word, lane));
        });
      });
    });
  });
}

} // namespace espalier::detail::codegen
