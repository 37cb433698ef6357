#include "codegen/rows.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::codegen {
namespace {

constexpr std::int64_t most_empty_rows_walked = 16;

constexpr std::int64_t prefetched_rows = 8;

/// Sorts out the loads of `work` that follow from a row's number alone, and those that also need the position.
RowLoads loads_for_row(const ir::Program& program, const ir::Ids& work, ir::Id row_of) {
  std::set<ir::Id> needed;
  ir::visit(program, work, [&](ir::Id id) { return needed.insert(id).second; });
  std::set<ir::Id> of_row{row_of};
  std::set<ir::Id> of_element{program[row_of].as<ir::RowOf>().position};
  const auto is_of_row = [&](ir::Id id) { return of_row.contains(id); };
  const auto is_known = [&](ir::Id id) { return is_of_row(id) || !program.varies(id); };
  const auto is_known_for_element = [&](ir::Id id) { return is_known(id) || of_element.contains(id); };
  RowLoads loads;
  for (const ir::Id id : needed) {
    const ir::Instruction& instruction = program[id];
    if (!program.varies(id)) continue;
    if (const auto raise = instruction.match<ir::Raise>(); raise && is_known_for_element(raise->value)) {
      of_element.insert(id);
      loads.checks.push_back(id);
    }
    if (!is_one_of(instruction.code, ir::Code::apply, ir::Code::load)) continue;
    const std::optional<ir::Load> load = instruction.match<ir::Load>();
    if (std::ranges::all_of(instruction.operands, is_known)) {
      of_row.insert(id);
      if (load) loads.of_row.push_back(id);
    } else if (!load && std::ranges::all_of(instruction.operands, is_known_for_element)) {
      of_element.insert(id);
    } else if (load && of_element.contains(load->position) && program[load->array].is<ir::Input>()) {
      loads.of_elements.push_back(id);
    }
  }
  return loads;
}

/// Whether the position of `load` depends on one of `row_loads`.
bool follows(const ir::Program& program, ir::Id load, const ir::Ids& row_loads) {
  bool found = false;
  ir::visit(program, {program[load].as<ir::Load>().position}, [&](ir::Id id) {
    found = found || std::ranges::count(row_loads, id) > 0;
    return !found;
  });
  return found;
}

} // namespace

Lanes find_row(Builder& builder, Pointer offsets, Lanes first, Lanes count, Lanes position) {
  const Variable row = builder.variable(first, position.count);
  const Variable left = builder.variable(count);
  builder.loop([&] { return builder.less(builder.integer(1), builder.get(left)); },
               [&] {
                 const Lanes half = builder.apply(Op::shift_right, builder.get(left), builder.integer(1));
                 const Lanes middle = builder.plus(builder.get(row), half);
                 const Lanes start = middle.is_vector() ? builder.gather(offsets, middle, builder.boolean(true))
                                                        : builder.load(offsets, middle);
                 builder.set(row, builder.select(builder.less(position, start), builder.get(row), middle));
                 builder.set(left, builder.minus(builder.get(left), half));
               });
  return builder.get(row);
}

Lanes follow_row(Builder& builder, Pointer offsets, Lanes count, Lanes position, Lanes active) {
  const Variable current = builder.lasting_variable();
  const Variable rows = builder.variable(builder.get(current), position.count);
  const Lanes counts = position.is_vector() ? active : builder.any(active);
  const auto is_before = [&](Lanes row) { return builder.less(position, builder.load(offsets, row)); };
  const auto some_reach = [&](Lanes row) {
    return builder.any(builder.both(counts, builder.apply(Op::bit_not, is_before(row))));
  };
  builder.block([&](const Builder::Block& escape) {
    builder.when(builder.less(builder.get(current), count), [&] {
      const Lanes farthest =
          builder.apply(Op::min, builder.plus(builder.get(current), position.count + most_empty_rows_walked), count);
      const Lanes has_jumped = builder.apply(
          Op::bit_or, builder.any(builder.both(counts, is_before(builder.get(current)))), some_reach(farthest));
      builder.when(builder.apply(Op::bit_not, has_jumped), [&] {
        builder.loop([&] { return some_reach(builder.plus(builder.get(current), 1)); },
                     [&] {
                       const Lanes row = builder.plus(builder.get(current), 1);
                       builder.set(current, row);
                       builder.set(rows, builder.select(is_before(row), builder.get(rows), row));
                     });
        escape();
      });
    });
    builder.set(rows, find_row(builder, offsets, builder.integer(0), count, position));
    builder.set(current, builder.lane(builder.get(rows), builder.integer(0)));
  });
  return builder.get(rows);
}

ir::Ids walked_rows_in(const ir::Kernel& kernel, const ir::Ids& work) {
  ir::Ids found;
  ir::visit(kernel.program, kernel.walked_rows.empty() ? ir::Ids{} : work, [&](ir::Id id) {
    if (std::ranges::count(kernel.walked_rows, id) > 0) found.push_back(id);
    return true;
  });
  return found;
}

RowCursors::RowCursors(Emitter& emitter, const ir::Ids& work, Lanes begin)
    : emitter_(emitter), builder_(emitter.builder()) {
  const ir::Program& program = emitter.frame().program();
  for (const ir::Id row_of : walked_rows_in(emitter.frame().kernel(), work)) {
    const auto search = program[row_of].as<ir::RowOf>();
    const Pointer offsets = emitter.frame().input(program[search.offsets]);
    const Lanes rows = emitter(search.rows);
    const Lanes row = find_row(builder_, offsets, builder_.integer(0), rows, begin);
    cursors_.push_back(
        {.row_of = row_of,
         .start_load = std::nullopt,
         .loads = loads_for_row(program, work, row_of),
         .offsets = offsets,
         .rows = rows,
         .row = builder_.variable(row),
         .start = builder_.variable(builder_.load(offsets, row)),
         .end = builder_.variable(builder_.load(offsets, builder_.apply(Op::min, builder_.plus(row, 1), rows)))});
    for (ir::Id id = row_of; id < program.size(); ++id) {
      if (program[id] == encode(ir::Load{.array = search.offsets, .position = row_of}, Type::i64))
        cursors_.back().start_load = id;
    }
    RowLoads& loads = cursors_.back().loads;
    std::erase(loads.of_row, cursors_.back().start_load);
    std::erase_if(loads.of_elements, [&](ir::Id load) { return !follows(program, load, loads.of_row); });
  }
}

void RowCursors::bind(const Cursor& cursor, Lanes row, Lanes start) const {
  emitter_.bind(cursor.row_of, row);
  if (cursor.start_load) emitter_.bind(*cursor.start_load, start);
}

/// Advances to the next row, or over a long run of empty ones.
void RowCursors::step(const Cursor& cursor) const {
  const Lanes start = builder_.get(cursor.end);
  const Lanes row = builder_.plus(builder_.get(cursor.row), 1);
  const Lanes ahead = builder_.apply(Op::min, builder_.plus(row, most_empty_rows_walked), cursor.rows);
  builder_.set(cursor.start, start);
  builder_.set(cursor.row, row);
  builder_.rarely(builder_.equal(builder_.load(cursor.offsets, ahead), start), [&] {
    builder_.set(cursor.row, find_row(builder_, cursor.offsets, row, builder_.minus(cursor.rows, row), start));
  });
  builder_.set(cursor.end, builder_.load(cursor.offsets, builder_.plus(builder_.get(cursor.row), 1)));
}

std::vector<Lanes> RowCursors::load_for_row(const Cursor& cursor) const {
  const Emitter::Scope scope(emitter_, builder_.boolean(true));
  emitter_.narrow_to(1);
  bind(cursor, builder_.get(cursor.row), builder_.get(cursor.start));
  return emitter_(cursor.loads.of_row);
}

/// Gathered rows start anywhere in memory, and the branch that ends each keeps the processor from running ahead.
void RowCursors::prefetch_later_row(const Cursor& cursor) const {
  if (cursor.loads.of_elements.empty()) return;
  const ir::Program& program = emitter_.frame().program();
  const Lanes row =
      builder_.apply(Op::min, builder_.plus(builder_.get(cursor.row), prefetched_rows), builder_.plus(cursor.rows, -1));
  const Lanes start = builder_.load(cursor.offsets, row);
  builder_.when(builder_.less(start, builder_.load(cursor.offsets, builder_.plus(row, 1))), [&] {
    Emitter ahead(emitter_.frame(), 1);
    ahead.stop_prefetching();
    ahead.bind(program[cursor.row_of].as<ir::RowOf>().position, start);
    ahead.bind(cursor.row_of, row);
    for (const ir::Id id : cursor.loads.checks) ahead.bind(id, ahead(program[id].as<ir::Raise>().value));
    for (const ir::Id id : cursor.loads.of_elements) {
      const auto load = program[id].as<ir::Load>();
      builder_.prefetch(ahead.frame().input(program[load.array]), ahead(load.position), 1, 0);
    }
  });
}

void RowCursors::cross_rows(const Cursor& cursor, Lanes first, Lanes last) const {
  const int lanes = emitter_.lanes();
  const Lanes each = builder_.plus(first, builder_.lane_numbers(lanes));
  const Variable rows = builder_.variable(builder_.get(cursor.row), lanes);
  const Variable starts = builder_.variable(builder_.get(cursor.start), lanes);
  std::vector<Variable> loaded;
  for (const Lanes value : load_for_row(cursor)) loaded.push_back(builder_.variable(value, lanes));
  const auto enter_next_row = [&] {
    step(cursor);
    prefetch_later_row(cursor);
    const Lanes is_earlier = builder_.less(each, builder_.get(cursor.start));
    const auto blend = [&](Variable all, Lanes value) {
      builder_.set(all, builder_.select(is_earlier, builder_.get(all), value));
    };
    blend(rows, builder_.get(cursor.row));
    blend(starts, builder_.get(cursor.start));
    // The loads may be safe only for a row that has elements.
    builder_.when(builder_.less(builder_.get(cursor.start), builder_.get(cursor.end)), [&] {
      for (std::size_t k = 0; const Lanes value : load_for_row(cursor)) blend(loaded[k++], value);
    });
  };
  builder_.loop([&] { return builder_.apply(Op::less_equal, builder_.get(cursor.end), last); }, enter_next_row);
  bind(cursor, builder_.get(rows), builder_.get(starts));
  for (std::size_t k = 0; k < loaded.size(); ++k) emitter_.bind(cursor.loads.of_row[k], builder_.get(loaded[k]));
}

void RowCursors::visit(const Stride& stride, const std::function<void()>& body) const {
  if (cursors_.empty()) {
    body();
    return;
  }
  const Lanes last =
      builder_.plus(builder_.plus(stride.position, stride.leftover.value_or(builder_.integer(emitter_.lanes()))), -1);
  Lanes is_within = builder_.boolean(!stride.leftover);
  for (const Cursor& cursor : stride.leftover ? std::span<const Cursor>{} : cursors_)
    is_within = builder_.both(is_within, builder_.less(last, builder_.get(cursor.end)));
  const auto within = [&] {
    const Emitter::Scope scope(emitter_);
    for (const Cursor& cursor : cursors_) bind(cursor, builder_.get(cursor.row), builder_.get(cursor.start));
    body();
  };
  builder_.when(is_within, within, [&] {
    const Emitter::Scope scope(emitter_);
    for (const Cursor& cursor : cursors_) cross_rows(cursor, stride.position, last);
    body();
  });
}

} // namespace espalier::detail::codegen
