// A warp takes one block of a fold over ragged rows, 32 rows at a time. Each thread folds its own row if that is short,
// and the warp folds the long ones together, with neighboring threads on neighboring elements.
#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/skeletons.hpp"
#include "codegen/row_blocks.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

using gpu::warp_size;

class Segmented {
public:
  Segmented(const Context& context, const Team& warp)
      : context_(context), builder_(context.builder), emitter_(context.emitter), warp_(warp),
        block_(emitter_, warp.number(), context.frame.header(gpu::word::steps)),
        folds_(monoids_of(emitter_, ir::Code::fold)) {}

  void emit() {
    builder_.for_range(block_.first_row(), block_.end_row(), warp_size, [&](Lanes first) { fold_rows(first); });
  }

  void finish() {
    builder_.when(block_.ends_long_row(), [&] {
      const Emitter::Scope scope(emitter_);
      emitter_.bind(context_.kernel.indices[0], block_.first_row());
      context_.failures.at(FailureOrder::totals, block_.first_row());
      const Lanes run =
          divide(builder_, builder_.plus(block_.parts(), warp_size - 1), builder_.integer(warp_size)).first;
      const Lanes begin = builder_.times(warp_.lane(), run);
      const Totals totals = empty_totals(builder_, folds_);
      builder_.for_range(begin, builder_.apply(Op::min, builder_.plus(begin, run), block_.parts()), 1, [&](Lanes part) {
        for (std::size_t k = 0; k < folds_.size(); ++k)
          folds_[k].add(totals[k], folds_[k].load_partials(block_.place_of_part(part), 1));
      });
      std::vector<Total> whole;
      for (std::size_t k = 0; k < folds_.size(); ++k) whole.push_back(across_warp(k, get(builder_, totals[k])));
      context_.failures.at(FailureOrder::after_folds, block_.first_row());
      builder_.when(warp_.is_last(), [&] { block_.publish(folds_, whole); });
    });
  }

private:
  /// Gives every thread the total of all threads of the warp.
  [[nodiscard]] Total across_warp(std::size_t fold, const Total& own) const {
    if (context_.kernel.traits.loops) context_.failures.report();
    Total total = warp_.scan_warp(operator_of(folds_[fold]), own);
    for (Lanes& field : total) field = from_lane(builder_, field, builder_.integer(warp_size - 1));
    return total;
  }

  void take_element(Lanes row, Lanes position, const Totals& totals) const {
    const Emitter::Scope scope(emitter_);
    context_.failures.at(FailureOrder::elements, builder_.plus(row, position));
    emitter_.bind(context_.kernel.indices[1], position);
    for (std::size_t k = 0; k < folds_.size(); ++k) folds_[k].advance(totals[k]);
  }

  void fold_rows(Lanes first) {
    const Lanes row = builder_.plus(first, warp_.lane());
    const Lanes has_row = builder_.less(row, block_.end_row());
    const Variable begin = builder_.variable(builder_.integer(0));
    const Variable end = builder_.variable(builder_.integer(0));
    const auto is_long = [&] {
      return builder_.less(builder_.plus(builder_.get(begin), warp_size), builder_.get(end));
    };
    const Totals totals = empty_totals(builder_, folds_);
    builder_.when(has_row, [&] {
      const Emitter::Scope scope(emitter_);
      context_.failures.at(FailureOrder::elements, row);
      const auto [from, to] = block_.enter(row);
      builder_.set(begin, from);
      builder_.set(end, to);
      builder_.for_range(from, builder_.select(is_long(), from, to), 1,
                         [&](Lanes position) { take_element(row, position, totals); });
    });

    const Variable left = builder_.variable(ballot(builder_, is_long()));
    builder_.loop([&] { return builder_.convert(builder_.get(left), Type::boolean); },
                  [&] {
                    const Lanes bits = builder_.get(left);
                    const Lanes owner = builder_.convert(builder_.apply(Op::trailing_zeros, bits), Type::i64);
                    builder_.set(
                        left, builder_.apply(Op::bit_and, bits, builder_.minus(bits, builder_.constant(Type::u32, 1))));
                    const Lanes from = from_lane(builder_, builder_.get(begin), owner);
                    fold_together(builder_.plus(first, owner), from, from_lane(builder_, builder_.get(end), owner),
                                  builder_.equal(owner, warp_.lane()), totals);
                  });

    builder_.when(has_row, [&] {
      const Emitter::Scope scope(emitter_);
      context_.failures.at(FailureOrder::after_folds, row);
      emitter_.bind(context_.kernel.indices[0], row);
      block_.deliver(row, folds_, values_of(builder_, totals));
    });
  }

  /// Where order matters, the warp combines each step.
  void fold_together(Lanes row, Lanes begin, Lanes end, Lanes is_owner, const Totals& results) const {
    const Emitter::Scope scope(emitter_);
    emitter_.bind(context_.kernel.indices[0], row);
    const auto commutes = [&](std::size_t k) { return folds_[k].operation().combiner().is_commutative; };
    const Totals totals = empty_totals(builder_, folds_);
    builder_.for_range(begin, end, warp_size, [&](Lanes first) {
      const Lanes position = builder_.plus(first, warp_.lane());
      Totals own = empty_totals(builder_, folds_);
      for (std::size_t k = 0; k < folds_.size(); ++k) own[k] = commutes(k) ? totals[k] : own[k];
      builder_.when(builder_.less(position, end), [&] { take_element(row, position, own); });
      context_.failures.at(FailureOrder::totals, row);
      for (std::size_t k = 0; k < folds_.size(); ++k) {
        if (!commutes(k)) folds_[k].add(totals[k], across_warp(k, get(builder_, own[k])));
      }
    });
    context_.failures.at(FailureOrder::totals, row);
    for (std::size_t k = 0; k < folds_.size(); ++k) {
      const Total total = commutes(k) ? across_warp(k, get(builder_, totals[k])) : get(builder_, totals[k]);
      set(builder_, results[k], select(builder_, is_owner, total, get(builder_, results[k])));
    }
  }

  const Context& context_;
  Builder& builder_;
  Emitter& emitter_;
  const Team& warp_;
  RowBlock block_;
  std::vector<Monoid> folds_;
};

void on_own_block(const Context& context, void (Segmented::*work)()) {
  const Team warp(context.builder, warp_size);
  context.builder.when(context.builder.less(warp.number(), context.frame.header(frame::blocks)), [&] {
    const Emitter::Scope scope(context.emitter);
    Segmented segmented(context, warp);
    (segmented.*work)();
  });
}

} // namespace

void emit_segmented(const Context& context) { on_own_block(context, &Segmented::emit); }

void emit_segmented_finish(const Context& context) { on_own_block(context, &Segmented::finish); }

} // namespace espalier::detail::codegen::nvptx
