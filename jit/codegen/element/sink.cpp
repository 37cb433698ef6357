#include "codegen/element/sink.hpp"

#include "codegen/floating_sums.hpp"

namespace espalier::detail::codegen {

using ir::Code;

Sink::Sink(Element& element, const ElementStep& step, ir::Id id)
    : element_(element), emitter_(element.emitter), builder_(element.builder), id_(id),
      pass_(element.program[id].as<ir::InnerPass>()), member_{.operation = pass_.work, .outputs = {}},
      count_(builder_.variable(builder_.integer(0))),
      extends_in_place_(pass_.extended && !step.overwritten.empty() && element.grow) {
  const ir::Operation& work = operation();
  if (is_one_of(work.code(), Code::fold, Code::scan)) {
    monoid_.emplace(emitter_, member_);
    recent_ = variables_for(builder_, pass_.outer_loops == 0 ? monoid_->initial() : monoid_->identity());
    if (!work.is_recurrence() && monoid_->adds_floats() && is_plain_arithmetic(element.program, work.combiner()))
      earlier_ = variables_for(builder_, monoid_->identity());
  }
  if (work.is<ir::Fold>() && pass_.outer_loops == 0) return;
  for (std::size_t field = 0; field < work.elements.size(); ++field) {
    if (work.is<ir::Scatter>()) {
      destinations_.push_back(element.writable(step, arrays_of(work)[field], emitter_(pass_.size)));
    } else {
      const Pointer start = element.arena.nothing(element.program[work.elements[field]].type);
      addresses_.push_back(builder_.variable(address_of(builder_, start)));
    }
  }
}

Pointer Sink::array(std::size_t field) const {
  if (!destinations_.empty()) return destinations_[field];
  return builder_.pointer(builder_.get(addresses_[field]), element_.program[operation().elements[field]].type);
}

void Sink::begin() {
  for (std::size_t field = 0; field < addresses_.size(); ++field) {
    const Type type = array(field).type;
    const Pointer start = pass_.output        ? emitter_.frame().output(static_cast<int>(*pass_.output), type)
                          : extends_in_place_ ? element_.grow(pass_.field, element_.array(pass_.extended.value()),
                                                              emitter_(pass_.kept), emitter_(pass_.size))
                                              : element_.allocate(id_, field, type, emitter_(pass_.size));
    if (pass_.extended && !extends_in_place_)
      copy_elements(builder_, start, element_.array(*pass_.extended), emitter_(pass_.kept));
    builder_.set(addresses_[field], address_of(builder_, start));
  }
  const Lanes updates = emitter_(pass_.updates);
  const Lanes is_long = builder_.less(builder_.integer(longest_plain_sum), updates);
  if (Builder::known(is_long) == 0) return;
  const auto column = [&](Type type) {
    return builder_.variable(
        address_of(builder_, element_.arena.allocate(type, builder_.select(is_long, updates, builder_.integer(0)))));
  };
  log_ = {.is_kept = is_long, .positions = column(Type::i64), .errors = {}};
  for (std::size_t field = 0; field < destinations_.size(); ++field) {
    if (adds_floats_plainly(element_.program, operation(), field))
      log_->errors.emplace(field, column(array(field).type));
  }
}

void Sink::end() {
  if (!log_) return;
  builder_.rarely(log_->is_kept, [&] {
    for (const auto& [field, errors] : log_->errors)
      add_rounding_errors(field, builder_.pointer(builder_.get(errors), array(field).type));
  });
}

// The table of errors is only cleared where the scatter wrote, so that the time does not depend on its size.
void Sink::add_rounding_errors(std::size_t field, Pointer errors) {
  const Arena::Mark mark = element_.arena.mark();
  const Pointer table = element_.arena.allocate(Type::f64, emitter_(pass_.size));
  const Pointer positions = builder_.pointer(builder_.get(log_.value().positions), Type::i64);
  const Lanes none = builder_.constant(Type::f64, to_bits(-0.0));
  const auto for_each_update = [&](const std::function<void(Lanes k, Lanes at)>& body) {
    builder_.for_range(builder_.integer(0), builder_.get(count_), 1,
                       [&](Lanes k) { body(k, builder_.load(positions, k)); });
  };
  for_each_update([&](Lanes, Lanes at) { builder_.store(table, at, none); });
  for_each_update([&](Lanes k, Lanes at) {
    builder_.store(table, at,
                   builder_.plus(builder_.load(table, at), builder_.convert(builder_.load(errors, k), Type::f64)));
  });
  for_each_update([&](Lanes, Lanes at) {
    const Lanes sum = builder_.convert(builder_.load(array(field), at), Type::f64);
    builder_.store(array(field), at, builder_.convert(builder_.plus(sum, builder_.load(table, at)), errors.type));
    builder_.store(table, at, none);
  });
  element_.arena.release(mark);
}

void Sink::begin_total() {
  if (!monoid_ || pass_.outer_loops == 0) return;
  element_.prepare(operation().init());
  set(builder_, recent_, monoid_->initial());
  if (settles()) set(builder_, earlier_, monoid_->identity());
}

void Sink::end_total() {
  if (!operation().is<ir::Fold>()) return;
  if (settles()) set(builder_, recent_, with_earlier(recent()));
  if (pass_.outer_loops != 0) store(recent());
}

void Sink::begin_vectors() {
  if (operation().is<ir::Fold>() && !operation().finds_fault())
    lanes_ = variables_for(builder_, monoid_.value().identity(), emitter_.lanes());
}

void Sink::end_vectors() {
  if (lanes_.empty()) return;
  Total total = get(builder_, std::exchange(lanes_, {}));
  for (int half = emitter_.lanes() / 2; half > 0; half /= 2) {
    Total opposite = total;
    for (Lanes& field : opposite)
      field = builder_.shuffle(field, field, emitter_.lanes(), [half](int lane) { return lane ^ half; });
    total = monoid_.value().combine(total, opposite);
  }
  set(builder_, recent_, monoid_.value().combine(recent(), lane_of(builder_, total, 0)));
}

/// A total that starts from an initial value is never empty, so its flag is a constant.
Total Sink::recent() const {
  Total total = get(builder_, recent_);
  if (!monoid_.value().has_identity() && !operation().init().empty() && !settles())
    total.back() = builder_.boolean(true);
  return total;
}

Total Sink::with_earlier(const Total& total) const {
  return settles() ? monoid_.value().combine(get(builder_, earlier_), total) : total;
}

void Sink::settle() const { monoid_.value().settle(earlier_, recent_); }

std::optional<Lanes> Sink::is_undecided() const {
  const std::optional<bool> decisive =
      deciding_value(element_.program, operation(), ir::join(pass_.indices, pass_.positions));
  if (!decisive) return std::nullopt;
  const auto is_open = [&](Lanes total) {
    return builder_.all(*decisive ? builder_.apply(Op::bit_not, total) : total);
  };
  return builder_.both(is_open(recent()[0]),
                       lanes_.empty() ? builder_.boolean(true) : is_open(builder_.get(lanes_[0])));
}

void Sink::store(const Total& fields) const {
  const Position at = emitter_.position(operation().output_position.value());
  for (std::size_t field = 0; field < addresses_.size(); ++field)
    emitter_.store(array(field), at, fields[field], builder_.boolean(false));
}

void Sink::take(Lanes keep) {
  keep = builder_.both(emitter_.mask(), keep);
  switch (operation().code()) {
  case Code::generate: store(emitter_(operation().elements)); break;
  case Code::fold: operation().finds_fault() ? find_fault(keep) : fold(keep); break;
  case Code::scan: scan(); break;
  case Code::filter: filter(keep); break;
  default: scatter(keep);
  }
}

/// Applies the operator if `keep` holds. Unlike `Monoid::combine`, this lets the operator have array work of its own.
Total Sink::combine(const Total& left, const Total& right, Lanes keep) const {
  const ir::Combiner& combiner = operation().combiner();
  const std::vector<Variable> result = variables_for(builder_, right);
  builder_.when(keep, [&] {
    const Emitter::Scope scope(emitter_);
    for (std::size_t field = 0; field < combiner.left.size(); ++field) {
      emitter_.bind(combiner.left[field], left[field]);
      emitter_.bind(combiner.right[field], right[field]);
    }
    element_.prepare(combiner.combined);
    set(builder_, {result.begin(), result.begin() + std::ssize(combiner.left)}, emitter_(combiner.combined));
  });
  return get(builder_, result);
}

void Sink::fold(Lanes keep) {
  const Monoid& monoid = monoid_.value();
  const ir::Operation& work = operation();
  if (!lanes_.empty()) {
    const Total element = monoid.lift(emitter_(work.elements), keep);
    const Emitter::Scope scope(emitter_, builder_.boolean(true));
    monoid.add(lanes_, element);
    return;
  }
  const Total before = recent();
  if (work.is_recurrence()) {
    const Emitter::Scope scope(emitter_);
    for (std::size_t field = 0; field < before.size(); ++field)
      emitter_.bind(work.combiner().left[field], before[field]);
    element_.prepare(work.elements);
    set(builder_, recent_, select(builder_, keep, emitter_(work.elements), before));
  } else if (monoid.has_identity() && work.combiner().extreme) {
    set(builder_, recent_, select(builder_, monoid.beats(before[0]), emitter_(work.elements), before));
  } else if (monoid.has_identity()) {
    set(builder_, recent_, monoid.combine(before, monoid.lift(emitter_(work.elements), keep)));
  } else {
    const Total element = monoid.lift(emitter_(work.elements), builder_.boolean(true));
    const bool is_harmless = is_plain_arithmetic(element_.program, work.combiner());
    const Lanes applies = is_harmless ? before.back() : builder_.both(keep, before.back());
    set(builder_, recent_, select(builder_, keep, combine(before, element, applies), before));
  }
}

void Sink::find_fault(Lanes keep) {
  const Lanes failed = builder_.both(keep, emitter_(operation().elements[0]));
  builder_.rarely(builder_.any(failed), [&] {
    const Emitter::Scope scope(emitter_);
    Total first = emitter_(operation().elements);
    for (Lanes& field : first)
      field = builder_.lane(field, builder_.apply(Op::trailing_zeros, builder_.mask_bits(failed)));
    const Total before = recent();
    set(builder_, recent_, select(builder_, before[0], before, monoid_.value().lift(first, builder_.boolean(true))));
  });
}

void Sink::scan() {
  const Monoid& monoid = monoid_.value();
  const bool is_exclusive = !operation().init().empty();
  const Total before = recent();
  const int lanes = emitter_.lanes();
  if (lanes == 1) {
    fold(builder_.boolean(true));
    store(with_earlier(is_exclusive ? before : recent()));
    return;
  }
  Total totals = monoid.element();
  for (Lanes& field : totals) field = builder_.broadcast(field, lanes);
  {
    const Emitter::Scope scope(emitter_, builder_.boolean(true));
    totals = monoid.scan_lanes(totals);
    set(builder_, recent_, monoid.combine(before, lane_of(builder_, totals, lanes - 1)));
    for (std::size_t k = 0; k < totals.size() && is_exclusive; ++k)
      totals[k] = builder_.shuffle(totals[k], monoid.identity()[k], lanes,
                                   [&](int lane) { return lane == 0 ? lanes : lane - 1; });
    totals = with_earlier(monoid.combine(before, totals));
  }
  store(totals);
}

void Sink::filter(Lanes keep) {
  const int lanes = emitter_.lanes();
  const Lanes value = builder_.broadcast(emitter_(operation().elements[0]), lanes);
  const Lanes count = builder_.get(count_);
  keep = builder_.broadcast(keep, lanes);
  lanes == 1 ? builder_.store(array(0), count, value) : builder_.store_compressed(array(0), count, value, keep);
  builder_.set(count_, builder_.plus(count, builder_.apply(Op::popcount, builder_.mask_bits(keep))));
}

void Sink::scatter(Lanes keep) {
  const Lanes at = emitter_(positions_of(operation())[0]);
  const Total terms = emitter_(operation().elements);
  builder_.when(keep, [&] {
    Total old;
    for (std::size_t field = 0; field < operation().combiner().left.size(); ++field)
      old.push_back(builder_.load(array(field), at));
    const Total values = old.empty() ? terms : combine(old, terms, builder_.boolean(true));
    for (std::size_t field = 0; field < values.size(); ++field) builder_.store(array(field), at, values[field]);
    if (!log_) return;
    builder_.when(log_->is_kept, [&] {
      const Lanes entry = builder_.get(count_);
      builder_.store(builder_.pointer(builder_.get(log_->positions), Type::i64), entry, at);
      for (const auto& [field, errors] : log_->errors)
        builder_.store(builder_.pointer(builder_.get(errors), terms[field].type), entry,
                       rounding_error(builder_, old[field], terms[field]));
      builder_.set(count_, builder_.plus(entry, 1));
    });
  });
}

std::vector<Emitter::Value> Sink::results() const {
  std::vector<Emitter::Value> values;
  for (std::size_t field = 0; field < operation().elements.size(); ++field)
    values.push_back(addresses_.empty() && destinations_.empty()
                         ? Emitter::Value{.scalar = builder_.get(recent_[field])}
                         : Emitter::Value{.array = array(field)});
  return values;
}

} // namespace espalier::detail::codegen
