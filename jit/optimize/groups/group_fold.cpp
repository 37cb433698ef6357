#include "optimize/groups/group_fold.hpp"

#include "ir/operators.hpp"
#include "ir/rewrite.hpp"
#include "node.hpp"
#include "optimize/compensate_sums.hpp"
#include "optimize/groups/fixed_point_sum.hpp"
#include "optimize/groups/group_members.hpp"
#include "optimize/nesting/batch.hpp"
#include "optimize/nesting/space.hpp"
#include "optimize/updates.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// The table has an axis for the groups, and one for each column. The columns are the fold's other indices, and the
/// indices of any function around it that walks the rows of the members.
class GroupFold {
public:
  GroupFold(Builder builder, Grouping& grouping, Id fold, Id member)
      : builder_(builder), program_(builder.program()), grouping_(grouping), fold_(program_[fold].as<Operation>()),
        init_(fold_.as<Fold>().init), combiner_(fold_.as<Fold>().combiner), member_(member),
        group_(group_of(program_, member)), around_(program_.free_variables(fold)) {
    std::erase_if(around_, [&](Id variable) { return variable == group_ || grouping.is_fixed(variable); });
    Ids inner = fold_.inner_indices();
    const auto own = inner.erase(std::ranges::find(inner, member_));
    leading_ = combiner_.is_commutative ? 0 : to_bits(own - inner.begin());
    columns_ = join(around_, fold_.outer_indices());
    kept_ = columns_.size();
    columns_ = join(columns_, inner);
  }

  Ids run(GroupFoldOptions options) {
    const bool scatters = is_exact() || (!options.may_run_in_order && !options.are_built && is_exact_in_fixed_point());
    if (!has_table() || (options.are_built && !columns_.empty()) || (!scatters && !options.may_run_in_order)) return {};
    const Allowed allowed{.position = options.may_run_in_order && !options.are_built, .work = !options.are_built};
    const std::optional<Ids> body =
        at_elements(builder_, grouping_, member_, join({fold_.keep}, fold_.elements), allowed);
    if (!body || !walks_rows(*body)) return {};
    const Ids own = builder_.indices(program_.extents(columns_));
    const Ids renamed = substitution(builder_, columns_, own)(*body);
    keep_ = builder_.both(grouping_.exists(), renamed[0]);
    elements_.assign(renamed.begin() + 1, renamed.end());
    combiner_.combined = values_at(builder_, combiner_.combined, columns_, own);
    columns_ = own;

    const Ids tables = scatters ? by_scatters() : by_runs();
    Ids results;
    for (const Id table : tables) results.push_back(result(table, program_[fold_.elements[results.size()]].type));
    return results;
  }

private:
  /// Whether all groups have the same columns.
  [[nodiscard]] bool has_table() const {
    const auto is_regular = [&](Id column) {
      return program_[column].code == Code::index &&
             std::ranges::all_of(program_.free_variables(program_.extent_of(column)),
                                 [&](Id variable) { return grouping_.is_fixed(variable); });
    };
    return grouping_.is_index(group_) && columns_.size() + 2 <= largest_rank &&
           std::ranges::all_of(columns_, is_regular);
  }

  /// Whether the functions around the fold run along axes of the data. Any others could make the table far larger than
  /// the data.
  [[nodiscard]] bool walks_rows(const Ids& body) const {
    const Ids element{grouping_.element()};
    Ids widths;
    visit(program_, body, [&](Id id) {
      if (around_.empty() || !program_.uses_any(id, element)) return false;
      if (program_[id].code == Code::read)
        widths = join(std::move(widths), std::span<const Id>(program_.shape(program_[id].as<Read>().array)).subspan(1));
      return true;
    });
    return std::ranges::all_of(program_.extents(around_),
                               [&](Id extent) { return std::ranges::count(widths, extent) > 0; });
  }

  /// Whether any order of the elements gives the same bits.
  [[nodiscard]] bool is_exact() const {
    for (std::size_t k = 0; k < fold_.elements.size(); ++k) {
      const std::optional<Op> op = simple_operator(program_, fold_, k);
      if (!op || (is_floating(program_[fold_.elements[k]].type) && op != Op::min && op != Op::max)) return false;
    }
    return true;
  }

  /// Whether that holds once the floating sums are made of integers. That computes their elements twice.
  [[nodiscard]] bool is_exact_in_fixed_point() const {
    for (std::size_t k = 0; k < fold_.elements.size(); ++k) {
      const std::optional<Op> op = simple_operator(program_, fold_, k);
      if (!op || op == Op::multiply || program_.prints_itself(fold_.elements[k])) return false;
    }
    return !program_.prints_itself(fold_.keep);
  }

  Id identity(std::size_t field) {
    const Type type = program_[elements_[field]].type;
    const std::optional<Op> op = simple_operator(program_, fold_, field);
    return builder_.constant(type, op ? identity_of(*op, type) : 0);
  }

  /// The indices of an element's cell, in a table that has an axis for each of the first `columns` columns.
  [[nodiscard]] Ids target(std::size_t columns) const {
    return join({grouping_.group()}, std::span(columns_).first(columns));
  }
  [[nodiscard]] Ids table_shape(std::size_t columns) const {
    return join({grouping_.count()}, program_.extents(std::span(columns_).first(columns)));
  }
  /// Evaluates a scalar from outside the fold for one cell of a table.
  Id in_cell(Id scalar, const Ids& cell) { return value_at(builder_, scalar, join({group_}, around_), cell); }

  Id table_of(Id first, std::size_t columns) {
    const Ids at = builder_.indices(table_shape(columns));
    return builder_.generate(at, in_cell(first, at), fold_.guard);
  }

  Id result(Id table, Type type) {
    const Ids own = builder_.indices(program_.extents(fold_.outer_indices()));
    const Id cell = builder_.cast(builder_.read(table, join(join({group_}, around_), own)), type);
    return own.empty() ? cell : builder_.view(own, cell);
  }

  /// The scatter that combines each element into its cell of `table`.
  [[nodiscard]] Operation scatter_into(Id table, Id element, const Combiner& combiner, Id keep) const {
    return {.guard = fold_.guard,
            .keep = keep,
            .indices = join({grouping_.element()}, columns_),
            .elements = {element},
            .kind = Scatter{.combiner = combiner, .destination = {table}, .target = target(kept_)}};
  }

  /// The same for a table that starts as zeros, and may have more axes.
  Operation accumulation(Op op, Id element, Id keep, const Ids& more_extents = {}) {
    const Type type = program_[element].type;
    const Id zeros = builder_.generate(builder_.indices(join(table_shape(kept_), more_extents)),
                                       builder_.constant(type, 0), fold_.guard);
    return scatter_into(zeros, element, builder_.combiner(op, type), keep);
  }

  /// Adds all limbs in one table. The scatter has a single long axis, for which a GPU copies a small table to shared
  /// memory.
  Id limbs_of(FixedPointSum& sum, Id term, Id largest) {
    const Id number = builder_.indices({builder_.integer(sum.limbs())})[0];
    const Id limb = sum.limb(term, builder_.read(largest, target(kept_), keep_), number);
    Operation scatter = accumulation(Op::add, limb, builder_.both(keep_, builder_.cast(limb, Type::boolean)),
                                     {program_.extent_of(number)});
    scatter.as<Scatter>().target.push_back(number);
    const Ids axes = join(scatter.indices, Ids{number});
    const Ids flat = builder_.indices({builder_.product(program_.extents(axes))});
    scatter = substitution(builder_, axes, builder_.unravel(flat[0], program_.extents(axes))).body_of(scatter);
    scatter.indices = flat;
    return scatter_results(builder_, scatter)[0];
  }

  Id sums_in_fixed_point(std::size_t field) {
    const Id term = elements_[field];
    const Ids summed(columns_.begin() + static_cast<std::ptrdiff_t>(kept_), columns_.end());
    FixedPointSum sum(builder_, program_[term].type,
                      builder_.product(join({grouping_.size()}, program_.extents(summed))));
    const Id largest = scatter_results(builder_, accumulation(Op::max, sum.magnitude(term), keep_))[0];
    const Id flags = sum.infinities(term);
    const Id infinities = scatter_results(
        builder_, accumulation(Op::bit_or, flags, builder_.both(keep_, builder_.cast(flags, Type::boolean))))[0];
    const Id limbs = limbs_of(sum, term, largest);
    const Ids cell = builder_.indices(table_shape(kept_));
    Ids own;
    while (std::ssize(own) < sum.limbs())
      own.push_back(builder_.read(limbs, join(cell, Ids{builder_.integer(std::ssize(own))})));
    const Id total = sum.total(builder_.read(largest, cell), builder_.read(infinities, cell), own);
    return builder_.generate(cell, init_.empty() ? total : builder_.plus(in_cell(init_[field], cell), total),
                             fold_.guard);
  }

  Ids by_scatters() {
    Ids tables;
    for (std::size_t k = 0; k < elements_.size(); ++k) {
      const Combiner own{.left = {combiner_.left[k]},
                         .right = {combiner_.right[k]},
                         .combined = {combiner_.combined[k]},
                         .is_commutative = true};
      tables.push_back(
          adds_floats_plainly(program_, fold_, k)
              ? sums_in_fixed_point(k)
              : scatter_results(builder_, scatter_into(table_of(init_.empty() ? identity(k) : init_[k], kept_),
                                                       elements_[k], own, keep_))[0]);
    }
    return tables;
  }

  /// Splits the elements into runs, folds each run in order into a table of its own, and then folds those tables.
  Ids by_runs() {
    const FieldNumbers sums = widen_sums();
    const Ids shape = table_shape(kept_ + leading_);
    const Id runs = grouping_.run_count(run_length(shape));
    const Id length = builder_.plus(builder_.apply(Op::divide, {grouping_.size(), runs}), builder_.integer(1));
    const Ids at = builder_.indices(leading_ == 0 ? join({runs}, shape) : join(shape, Ids{runs}));
    const Ids cell = leading_ == 0 ? Ids(at.begin() + 1, at.end()) : Ids(at.begin(), at.end() - 1);
    const Id begin = builder_.times(leading_ == 0 ? at.front() : at.back(), length);
    const Loop run = fold_run(begin, builder_.lesser(builder_.plus(begin, length), grouping_.size()), sums);
    if (!batch_of(program_, builder_.add(run))) return {};

    Operation tables = fold_;
    tables.needed = Program::yes;
    tables.indices = at;
    Fold& merge = tables.as<Fold>();
    merge.outer_axes = ((std::uint64_t{2} << kept_) - 1) << (leading_ == 0 ? 1U : 0U);
    std::size_t table = 0;
    for (Id& element : tables.elements) element = read_table(builder_, run, table++, cell);
    for (const std::size_t k : sums)
      tables.elements[k] = compensated(builder_, tables.elements[k], read_table(builder_, run, table++, cell));
    tables.keep = has_identities(program_, fold_) ? Program::yes : read_table(builder_, run, table, cell);
    for (Id& init : merge.init) init = in_cell(init, cell);
    merge.combiner.combined =
        values_at(builder_, combiner_.combined, join({group_}, std::span(columns_).first(around_.size())), cell);
    const Id whole = builder_.add(tables);
    Ids results;
    for (const Id element : elements_)
      results.push_back(builder_.array_result(whole, results.size(), program_[element].type, table_shape(kept_)));
    return results;
  }

  /// This assumes that an element is as wide as the widest column, although a group's table may have several columns.
  Id run_length(const Ids& shape) {
    const auto columns = std::span(shape).subspan(1);
    Id widest = builder_.integer(1);
    for (const Id extent : columns) widest = builder_.apply(Op::max, {widest, extent});
    return grouping_.run_length(builder_.apply(Op::divide, {builder_.product(columns), widest}),
                                builder_.product(program_.extents(columns_)));
  }

  /// A run can be long, so its `float` sums are accumulated as `double`s. Returns the sums that cannot be widened,
  /// which need compensation instead.
  FieldNumbers widen_sums() {
    FieldNumbers others = floating_sums(program_, fold_);
    if (!has_identities(program_, fold_)) return others;
    for (std::size_t k = 0; k < elements_.size(); ++k) {
      if (program_[elements_[k]].type != Type::f32 || simple_operator(program_, fold_, k) != Op::add) continue;
      std::erase(others, k);
      elements_[k] = builder_.cast(elements_[k], Type::f64);
      if (!init_.empty()) init_[k] = builder_.cast(init_[k], Type::f64);
      combiner_.left[k] = builder_.variables({elements_[k]})[0];
      combiner_.right[k] = builder_.variables({elements_[k]})[0];
      combiner_.combined[k] = builder_.plus(combiner_.left[k], combiner_.right[k]);
    }
    return others;
  }

  /// Builds the loop over one run. Each of `sums` gets a table of rounding errors. If the operator has no identities,
  /// one more table says whether a cell has had an element yet.
  Loop fold_run(Id begin, Id end, const FieldNumbers& sums) {
    const Ids combined = values_at(builder_, combiner_.combined, {group_}, {grouping_.group()}, grouping_.exists());
    Operation row{.guard = fold_.guard,
                  .keep = keep_,
                  .indices = columns_,
                  .elements = elements_,
                  .kind = Scatter{.combiner = {.left = combiner_.left, .right = combiner_.right, .combined = combined},
                                  .target = target(kept_ + leading_)}};
    Ids tables;
    for (std::size_t k = 0; k < elements_.size(); ++k) tables.push_back(table_of(identity(k), kept_ + leading_));
    row = with_error_fields(builder_, row, sums);
    while (tables.size() < row.elements.size())
      tables.push_back(table_of(builder_.constant(Type::f64, 0), kept_ + leading_));
    if (!has_identities(program_, fold_)) {
      Combiner& update = row.as<Scatter>().combiner;
      const Id continues = builder_.variables({Program::yes})[0];
      const Ids operands = join(update.left, update.right);
      Rewriter guarded = substitution(builder_, operands, operands, continues);
      update.combined = join(builder_.select(continues, guarded(update.combined), update.right), Ids{Program::yes});
      row.elements.push_back(Program::yes);
      update.left.push_back(continues);
      update.right.push_back(builder_.variables({Program::yes})[0]);
      tables.push_back(table_of(Program::no, kept_ + leading_));
    }
    return run_in_order(builder_, fold_.guard, begin, end, tables, [&](Id position, const Ids& state) {
      Operation here = substitution(builder_, {grouping_.element()}, {position}).body_of(row);
      here.as<Scatter>().destination = state;
      return here.indices.empty() ? as_updates(builder_, here) : scatter_results(builder_, here);
    });
  }

  Builder builder_;
  Program& program_;
  Grouping& grouping_;
  Operation fold_;
  Ids& init_; ///< This and the next refer to fields of `fold_`.
  Combiner& combiner_;
  Id member_, group_;
  /// The indices of the functions around the fold, apart from the group.
  Ids around_;
  Ids columns_;          ///< Holds `around_`, then the fold's outer indices, then its other inner indices.
  std::size_t kept_ = 0; ///< The number of columns that the result keeps, which are the first two kinds.
  /// If order matters, the number of inner indices that come before the member. The table of a run has axes for them
  /// too.
  std::size_t leading_ = 0;
  Id keep_ = Program::yes;
  Ids elements_;
};

} // namespace

Ids fold_by_table(Builder builder, Grouping& grouping, Id fold, Id member, GroupFoldOptions options) {
  return GroupFold(builder, grouping, fold, member).run(options);
}

} // namespace espalier::detail::ir
