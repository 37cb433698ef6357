#include "codegen/nvptx/columns.hpp"

#include "codegen/nvptx/primitives.hpp"

namespace espalier::detail::codegen::nvptx {

ColumnMemory::ColumnMemory(const Context& context)
    : context_(context),
      run_(std::get<gpu::Along>(context.schedule).steps * std::get<gpu::Along>(context.schedule).lanes) {}

Pointer ColumnMemory::column(Type type, int per_thread) {
  Builder& builder = context_.builder;
  const int elements = gpu::block_threads * per_thread;
  const int bytes = gpu::scratch_bytes(context_.kernel.traits.scans(), run_);
  if (bytes <= gpu::most_shared_scratch) return shared_array(builder, type, elements);
  const Lanes own = builder.plus(context_.frame.header(frame::scratch),
                                 builder.times(thread_block_number(builder), builder.integer(bytes)));
  return builder.pointer(builder.plus(own, std::exchange(used_bytes_, used_bytes_ + (elements * size_of(type)))), type);
}

Columns::Columns(const Context& context, const Team& team, ColumnMemory& memory)
    : context_(context), builder_(context.builder), emitter_(context.emitter), team_(team), run_(memory.run()),
      monoids_(monoids_of(emitter_, ir::Code::scan)) {
  const auto column_for = [&](ir::Id id) { return memory.column(context.kernel.program[id].type, run_); };
  for (const ir::Id kept : context.kernel.kept_for_late) kept_for_late_.emplace_back(kept, column_for(kept));
  for (const Monoid& monoid : monoids_) {
    std::vector<Pointer> items;
    std::vector<Pointer> prefixes;
    for (const ir::Id field : monoid.operation().elements) items.push_back(column_for(field));
    for (const Lanes field : monoid.identity()) prefixes.push_back(memory.column(field.type, 1));
    scans_.push_back({.monoid = &monoid, .items = items, .prefixes = {builder_, prefixes}});
  }
}

void Columns::fill(Lanes slot) const {
  const auto store = [&](Pointer column, ir::Id id) {
    builder_.store(column, slot, builder_.broadcast(emitter_(id), emitter_.lanes()));
  };
  for (const auto& [kept, column] : kept_for_late_) store(column, kept);
  for (const Scan& scan : scans_) {
    for (std::size_t k = 0; k < scan.items.size(); ++k) store(scan.items[k], scan.monoid->operation().elements[k]);
  }
}

void Columns::walk_run(const std::vector<Pointer>& columns, Lanes count, const Visit& visit) const {
  const int lanes = emitter_.lanes();
  const auto vector_number = [&](Lanes thread, Lanes step) {
    return builder_.plus(builder_.times(thread, builder_.integer(std::get<gpu::Along>(context_.schedule).steps)), step);
  };
  builder_.for_range(
      builder_.integer(0), builder_.integer(std::get<gpu::Along>(context_.schedule).steps), 1, [&](Lanes step) {
        const Lanes slot = builder_.times(vector_number(team_.thread(), step), builder_.integer(lanes));
        const Lanes left = builder_.convert(
            builder_.minus(count, builder_.times(vector_number(team_.rank(), step), builder_.integer(lanes))),
            Type::i32);
        std::vector<Lanes> vectors;
        for (const Pointer column : columns) vectors.push_back(builder_.load(column, slot, lanes));
        std::vector<std::vector<Lanes>> results(columns.size());
        for (int lane = 0; lane < lanes; ++lane) {
          const std::vector<Lanes> fields =
              visit(lane_of(builder_, vectors, lane), builder_.less(builder_.constant(Type::i32, to_bits(lane)), left));
          for (std::size_t k = 0; k < columns.size(); ++k) results[k].push_back(fields[k]);
        }
        for (std::size_t k = 0; k < columns.size(); ++k)
          builder_.store(columns[k], slot, builder_.vector_of(results[k]));
      });
}

void Columns::scan_runs(const Scan& scan, Lanes count, LookBack* look_back) const {
  const Monoid& monoid = *scan.monoid;
  const Operator op = operator_of(monoid);
  const std::vector<Variable> running = variables_for(builder_, op.identity);
  walk_run(scan.items, count, [&](const std::vector<Lanes>& fields, Lanes exists) {
    const Total before = get(builder_, running);
    const Total after = monoid.combine(before, monoid.lift(fields, exists));
    set(builder_, running, after);
    return monoid.operation().init().empty() ? after : before;
  });
  const Team::Scanned runs = team_.scan(op, get(builder_, running));
  Total prefix = monoid.initial();
  if (look_back != nullptr) prefix = monoid.combine(prefix, look_back->exchange(op, runs.all));
  scan.prefixes.store(team_.thread(), monoid.combine(prefix, runs.before));
}

void Columns::scan(Lanes count, LookBack* look_back) const {
  const Emitter::Scope scope(emitter_);
  barrier(builder_);
  for (const Scan& each : scans_) scan_runs(each, count, look_back);

  barrier(builder_);
}

std::pair<Lanes, Lanes> Columns::owner_of(Lanes slot) const {
  const Lanes owner = builder_.convert(
      builder_.apply(Op::divide, builder_.convert(slot, Type::u32), builder_.constant(Type::u32, to_bits(run_))),
      Type::i64);
  return {owner, builder_.minus(slot, builder_.times(owner, builder_.integer(run_)))};
}

void Columns::publish(Lanes slot) const {
  const int lanes = emitter_.lanes();
  for (const auto& [kept, column] : kept_for_late_) emitter_.bind(kept, builder_.load(column, slot, lanes));
  const auto [owner, place] = owner_of(slot);
  for (const Scan& scan : scans_) {
    const Monoid& monoid = *scan.monoid;
    std::vector<Lanes> own;
    for (const Pointer column : scan.items) own.push_back(builder_.load(column, slot, lanes));
    const Lanes has_own = monoid.operation().init().empty()
                              ? builder_.boolean(true)
                              : builder_.less(builder_.integer(0), builder_.plus(place, builder_.lane_numbers(lanes)));
    monoid.publish(monoid.combine(scan.prefixes.load(owner), monoid.lift(own, has_own)));
  }
}

} // namespace espalier::detail::codegen::nvptx
