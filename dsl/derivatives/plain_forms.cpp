#include "derivatives/plain_forms.hpp"

#include "derivatives/prepare.hpp"
#include "derivatives/rules.hpp"
#include "derived/folds.hpp"
#include "derived/rearrange.hpp"

#include <algorithm>

namespace espalier::detail::derivatives {
namespace {

using Positions = std::vector<std::size_t>;

/// The smallest sets of fields that an operator keeps apart.
std::vector<Positions> independent_fields(Context& context, const Node& node) {
  const std::size_t fields = node.outputs.size();
  const auto reads = [&](std::size_t k, std::size_t other) {
    return context.uses(node.body[k], {node.variables[other], node.variables[fields + other]});
  };
  std::vector<Positions> sets;
  std::vector<bool> is_placed(fields);
  for (std::size_t first = 0; first < fields; ++first) {
    if (is_placed[first]) continue;
    Positions& set = sets.emplace_back(Positions{first});
    for (std::size_t next = 0; next < set.size(); ++next) {
      is_placed[first] = true;
      for (std::size_t other = 0; other < fields; ++other) {
        if (is_placed[other] || !(reads(set[next], other) || reads(other, set[next]))) continue;
        is_placed[other] = true;
        set.push_back(other);
      }
    }
  }
  return sets;
}

/// The array with `init` before its first element on `axis`, or after its last. For a scan, it loses one at the other
/// end.
Fields with_init(const Node& node, const Fields& arrays, const Fields& init, std::size_t axis) {
  Fields shape = graph::shape(arrays[0]);
  const Scalar length = shape[axis];
  if (node.kind == Kind::fold) shape[axis] = length + 1;
  const auto element = [&](Fields at) {
    const Scalar source = at[axis] = Scalar(at[axis]) + (node.from_right ? 1 : -1);
    return select_fields(source.apply(Op::inside, length), graph::read(arrays, at, Bounds::lenient), init);
  };
  return graph::generate(shape, element, node.site);
}

Fields fold_of_fields(Context& context, const Node& node, const Positions& set, bool is_active) {
  const std::size_t fields = node.outputs.size();
  Fields arrays = fields_at(node.operands, set);
  Fields init = node.operands.size() > fields ? fields_at(node.operands.from(fields), set) : Fields{};
  const Op op = set.size() == 1 ? primitive_operator(node, set[0]).value_or(Op::select) : Op::select;
  if (is_active && node.kind == Kind::fold && is_one_of(op, Op::min, Op::max))
    return {derived::first_extreme(arrays[0], init.empty() ? init : init + Fields{index_constant(-1)}, op, node.axis,
                                   node.site)[0]};
  if (is_active && op != Op::add) {
    if (node.axis == every_axis && arrays[0].rank() != 1)
      arrays = graph::reshape(arrays, {derived::size(arrays[0])}, node.site);
    if (!init.empty())
      arrays = with_init(node, arrays, std::exchange(init, {}), static_cast<std::size_t>(std::max(node.axis, 0)));
  }
  const Fields variables = fields_at(node.variables, set) + fields_at(node.variables.from(fields), set);
  const auto combine = [&](const Fields& both) {
    return context.substitution(variables, both)(fields_at(node.body, set));
  };
  const Combiner combiner{.function = combine, .commutative = node.commutative};
  return node.kind == Kind::fold ? graph::fold(arrays, init, combiner, node.axis, node.site)
                                 : graph::scan(arrays, init, combiner, node.axis, node.from_right, node.site);
}

/// The parts of a scatter, for any position of its space.
class Updates {
public:
  struct Update {
    Scalar mask;
    Fields target, values;
  };

  Updates(Context& context, const Node& node)
      : context_(context), node_(node), parts_(node), destination_(node.operands.slice(0, parts_.fields)),
        space_(node.operands.from(parts_.fields)), shape_(graph::shape(destination_[0])) {}

  /// The indices of each update, if there are known to be few. The other forms take a pass over the destination.
  std::optional<std::vector<Fields>> few_positions() {
    constexpr std::int64_t most_updates = 8;
    std::vector<Fields> all{{}};
    for (const Value& extent : space_) {
      const std::int64_t length = context_.facts.number(extent).value_or(0);
      if (length < 1 || length > most_updates / std::ssize(all)) return std::nullopt;
      for (const Fields& at : std::exchange(all, {})) {
        for (std::int64_t k = 0; k < length; ++k) all.push_back(at + Fields{index_constant(k)});
      }
    }
    return all;
  }

  /// Makes one update after another, each with its operator applied beforehand.
  Fields one_by_one(const std::vector<Fields>& positions) {
    Fields arrays = after(space_, destination_);
    for (const Fields& at : positions) {
      const auto update = [&](const Fields&) {
        const auto [mask, target, values] = (*this)(at);
        return Fields{mask} + target +
               (parts_.combines ? combined(graph::read(arrays, target, Bounds::lenient) + values) : values);
      };
      arrays = graph::scatter(arrays, {}, update, nullptr, node_.site);
    }
    return arrays;
  }

  /// Of the updates of each element that are `eligible`, writes only the first, or with `direction` -1 the last.
  Fields one_each(int direction, const std::function<Scalar(const Update&)>& eligible) {
    const auto bid = [&](const Fields& at) {
      const Update update = (*this)(at);
      const Scalar position = row_major_position(at, space_) * direction;
      return Fields{update.mask} + update.target + Fields{select(eligible(update), position, position.like(INT64_MAX))};
    };
    const auto lesser = [](const Fields& both) { return Fields{Scalar(both[0]).min(both[1])}; };
    const Combiner op{.function = lesser, .commutative = true};
    const Fields winners =
        graph::scatter(derived::fill(shape_, {index_constant(INT64_MAX)}, node_.site), space_, bid, &op, node_.site);
    const auto write = [&](const Fields& at) {
      const auto [mask, target, values] = (*this)(at);
      const Scalar wins =
          is_inside(target, shape_) &
          (row_major_position(at, space_) * direction).equals(graph::read(winners, target, Bounds::lenient)[0]);
      return Fields{truth_of({{.test = mask}, {.test = wins}})} + target + values;
    };
    return graph::overwrite_part(destination_, space_, write, node_.site);
  }

  /// The destination comes before all updates, so it wins a tie.
  Fields first_extremes() {
    const auto are_same = [](const Scalar& a, const Scalar& b) { return a.equals(b) | (a.is_nan() & b.is_nan()); };
    return one_each(1, [&](const Update& update) {
      const Scalar best = graph::read(outputs_of(node_), update.target, Bounds::lenient)[0];
      return are_same(best, update.values[0]) &
             ~are_same(best, graph::read(destination_, update.target, Bounds::lenient)[0]);
    });
  }

  /// Sorts the updates by their targets, and folds those of each.
  Fields as_folds(const std::vector<bool>& active) {
    const Site site = node_.site;
    const Scalar size = derived::size(destination_[0]);
    const auto keyed = [&](const Fields& at) {
      const auto [mask, target, values] = (*this)(at);
      const Fields key =
          after(graph::read(destination_, target, Bounds::checked, site), {row_major_position(target, shape_)});
      return graph::cond(mask, key + values,
                         Fields{size} + with_each(values, [](const Scalar& value) { return value.like(0); }), site);
    };
    const Fields table = graph::generate(space_, keyed, site);
    const Fields updates = graph::reshape(table, {derived::size(table[0])}, site);
    const Fields sorted = derived::at_positions(
        updates.from(1), derived::grade({updates[0]}, derived::Direction::ascending, site)[0], site);
    const Value starts = graph::scan(derived::histogram(updates[0], size + 1, site), {index_constant(0)},
                                     integer_addition(), 0, false, site)[0];
    const Fields rows = graph::split(sorted, starts, Bounds::checked, site);
    const auto combine = [&](const Fields& both) { return combined(both); };
    const auto element = [&](const Fields& at) {
      const Fields row = graph::read(rows, {row_major_position(at, shape_)}, Bounds::trusted);
      const Fields total =
          graph::fold(row, graph::read(destination_, at, Bounds::trusted), {.function = combine}, 0, site);
      return plain_fold(context_, total[0].node(), active);
    };
    return graph::generate(shape_, element, site);
  }

private:
  Update operator()(const Fields& at) {
    const Fields all = context_.substitution(node_.variables.slice(0, at.size()),
                                             at)(node_.body.slice(0, parts_.first_value + parts_.fields));
    return {.mask = all[0], .target = all.slice(1, parts_.first_value - 1), .values = all.from(parts_.first_value)};
  }

  Fields combined(const Fields& both) {
    return context_.substitution(node_.variables.from(space_.size()),
                                 both)(node_.body.from(parts_.first_value + parts_.fields));
  }

  Context& context_;
  const Node& node_;
  ScatterParts parts_;
  Fields destination_, space_, shape_;
};

} // namespace

Fields plain_fold(Context& context, const Node& node, const std::vector<bool>& active) {
  Fields outputs = outputs_of(node);
  if (node.op != Op::add) return outputs;
  for (const Positions& set : independent_fields(context, node)) {
    const Fields own =
        fold_of_fields(context, node, set, std::ranges::any_of(set, [&](std::size_t k) { return active[k]; }));
    for (std::size_t k = 0; k < set.size(); ++k) outputs[set[k]] = own[k];
  }
  return outputs;
}

Fields plain_scatter(Context& context, const Node& node, const std::vector<bool>& active) {
  const ScatterParts parts(node);
  Updates updates(context, node);
  const std::optional<std::vector<Fields>> few = updates.few_positions();
  if (!parts.combines) {
    const Fields target = node.body.slice(1, parts.first_value - 1);
    const auto is_in_target = [&](const Value& index) {
      return std::ranges::any_of(target, [&](const Value& each) { return is_same(each, index); });
    };
    if (node.bounds != Bounds::checked || std::ranges::all_of(node.variables, is_in_target)) return outputs_of(node);
    return few ? updates.one_by_one(*few) : updates.one_each(-1, [](const auto&) { return truth_constant(true); });
  }
  bool adds = true;
  for (std::size_t k = 0; k < parts.fields; ++k) adds = adds && (!active[k] || primitive_operator(node, k) == Op::add);
  if (adds) return outputs_of(node);
  if (few) return updates.one_by_one(*few);
  return parts.fields == 1 && is_one_of(primitive_operator(node, 0), Op::min, Op::max) ? updates.first_extremes()
                                                                                       : updates.as_folds(active);
}

Fields sort_as_gather(const Node& node) {
  const Value& keys = node.operands[0];
  if (is_floating(keys.type()))
    return derived::at_positions({keys}, derived::grade({keys}, derived::Direction::ascending, node.site)[0],
                                 node.site);
  const Fields sorted = graph::sort(keys, node.axis, {}, /*carries=*/true, node.site);
  return node.operands.size() == 1
             ? outputs_of(node)
             : Fields{sorted[0]} + derived::at_positions({node.operands[1]}, sorted[1], node.site);
}

} // namespace espalier::detail::derivatives
