// Avoids storing a large product whole, such as the scores of attention. If all the work that follows a product takes
// it row by row, and folds it to something smaller, a host loop does that work on one chunk of rows after another. A
// chunk fits in the cache, and is still large enough for a contraction's full speed.
//
//   s = q * k;  o = softmax(s) * v   becomes   for each chunk c of rows: s = q[c] * k;  o[c] = softmax(s) * v
#include "ir/contraction.hpp"
#include "ir/rewrite.hpp"
#include "kernel_traits.hpp"
#include "optimize/passes.hpp"
#include "optimize/updates.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <unordered_set>

namespace espalier::detail::ir {
namespace {

/// The operation that makes an array or a total, or else `id` itself.
Id maker_of(const Program& program, Id id) { return program.source_of(id).value_or(id); }

/// The indices of an operation's result.
Ids result_indices(const Operation& operation) {
  return operation.is<Fold>() ? operation.outer_indices() : operation.indices;
}

/// The first axis along which only one side of a product changes, so that chunks have the most in common.
Id row_index(const Operation& product) {
  const std::optional<ContractionAxes> axes = product.as<Fold>().contraction;
  return product.outer_indices()[axes ? to_bits(std::countr_zero(axes->rows)) : 0];
}

/// The operations that can run on a chunk of rows, given that one product does.
class RowwiseWork {
public:
  RowwiseWork(const Program& program, const Ids& all, Id product)
      : program_(program), product_(program[product].as<Operation>()), place_(program.free_variables(product)),
        rows_(program.extent_of(row_index(product_))), indices_{{product, row_index(product_)}} {
    follow(std::span(std::ranges::upper_bound(all, product), all.end()), product);
    for (const Id root : program.roots()) note_outside_use(root);
  }

  [[nodiscard]] const Operation& product() const { return product_; }
  [[nodiscard]] Id rows() const { return rows_; }
  /// Maps each operation to its index that runs over the rows.
  [[nodiscard]] const std::map<Id, Id>& indices() const { return indices_; }
  /// The results that other work needs: arrays with all rows, or the totals of folds over the rows.
  [[nodiscard]] const std::set<Id>& exits() const { return exits_; }

  [[nodiscard]] bool folds_rows(Id operation) const {
    const auto own = program_[operation].as<Operation>();
    return own.is<Fold>() && std::ranges::count(own.inner_indices(), indices_.at(operation)) > 0;
  }

  /// The axis of one of our arrays that has the rows.
  [[nodiscard]] std::size_t axis_of(Id array) const {
    const Id maker = maker_of(program_, array);
    return position_in(result_indices(program_[maker].as<Operation>()), indices_.at(maker));
  }

  /// Chunks save nothing if an array of the product's shape is needed whole anyway.
  [[nodiscard]] bool saves_memory() const {
    const Ids shape = program_.extents(product_.outer_indices());
    return std::ranges::none_of(exits_, [&](Id exit) {
      const Ids own = program_.shape(exit);
return !folds_rows(maker_of(program_, exit)) && !std::ranges::search(own, shape).empty();
    });
  }

private:
  /// An instruction is `chunked` if it is, or reads, an array of this work. It is `late` if it needs all chunks.
  void follow(std::span<const Id> later, Id product) {
    std::unordered_set<Id> chunked{product};
    std::unordered_set<Id> late;
    for (const Id id : later) {
      const Instruction& instruction = program_[id];
      const auto has = [&](const std::unordered_set<Id>& set) {
        return std::ranges::any_of(instruction.operands, [&](Id operand) { return set.contains(operand); });
      };
      if (!has(chunked)) {
        if (has(late)) late.insert(id);
        continue;
      }
      const bool is_part = instruction.is<Result>() || program_.varies(id);
      if (!has(late) && (is_part || join_work(id))) {
        const bool is_total = instruction.is<Result>() && !program_.varies(id) && folds_rows(maker_of(program_, id));
        (is_total ? late : chunked).insert(id);
        if (is_total) exits_.insert(id);
      } else {
        late.insert(id);
        visit(program_, instruction.operands,
              [&](Id part) { return chunked.contains(part) && !note_outside_use(part); });
      }
    }
  }

  bool note_outside_use(Id id) {
    const bool is_ours = indices_.contains(maker_of(program_, id));
    if (is_ours) exits_.insert(id);
    return is_ours;
  }

  /// Adds an operation if it reads only its own row of each of our arrays.
  bool join_work(Id id) {
    const auto operation = program_[id].match<Operation>();
    if (!operation || operation->indices.empty() || operation->guard != product_.guard || operation->is_stored() ||
        operation->is<Scatter>() || operation->is<Filter>() || operation->is_segmented() ||
        program_.free_variables(id) != place_)
      return false;
    const auto index = std::ranges::find_if(operation->indices, [&](Id each) { return reads_row(*operation, each); });
    if (index == operation->indices.end()) return false;
    const Ids inner = operation->is<Generate>() ? Ids{} : operation->inner_indices();
    // Chunks must keep the order that the operator needs, and without an initial value, each must have a total.
    const bool has_totals = operation->is<Fold>() &&
                            (*index == inner.front() || operation->combiner().is_commutative) &&
                            (operation->keep == Program::yes || !operation->init().empty());
    if (std::ranges::count(inner, *index) > 0 && !has_totals) return false;
    indices_.emplace(id, *index);
    return true;
  }

  [[nodiscard]] bool reads_row(const Operation& operation, Id index) const {
    bool reads = program_.extent_of(index) == rows_;
    visit(program_, join(body_of(operation), totals_of(operation)), [&](Id id) {
      if (!reads || !program_.varies(id)) return false;
      const auto read = program_[id].match<Read>();
      const auto is_ours = [&](Id operand) { return indices_.contains(maker_of(program_, operand)); };
      if (std::ranges::any_of(program_[id].operands, is_ours))
        reads = read && position_in(read->indices, index) == axis_of(read->array);
      return reads;
    });
    return reads;
  }

  const Program& program_;
  Operation product_;
  Ids place_;
  Id rows_;
  std::map<Id, Id> indices_;
  std::set<Id> exits_;
};

class ChunkLoop {
public:
  ChunkLoop(Builder builder, const RowwiseWork& work, std::int64_t chunk_elements)
      : builder_(builder), program_(builder.program()), work_(work), guard_(work.product().guard),
        numbers_(program_.new_region()), begin_(builder.add(Type::i64, Variable{.number = numbers_, .is_host = true})) {
    Ids others = work.product().outer_indices();
    std::erase(others, row_index(work.product()));
    const Id row_size = builder_.at_least(builder_.product(program_.extents(others)), 1);
    const Id strips =
        builder_.apply(Op::divide, {builder_.integer(chunk_elements / ContractionTraits::row_unit), row_size});
    const Id step = builder_.times(builder_.at_least(strips, 2), builder_.integer(ContractionTraits::row_unit));
    count_ = builder_.lesser(step, builder_.minus(work.rows(), begin_));
    loop_ = {.guard = guard_,
             .enter = guard_,
             .test = builder_.less(begin_, work.rows()),
             .init = {builder_.integer(0)},
             .state = {begin_},
             .next = {builder_.plus(begin_, count_)}};
  }

  /// Builds the loop, and gives the replacement of each exit.
  std::unordered_map<Id, Id> run() {
    std::map<Id, std::size_t> fields;
    for (const auto& [id, index] : work_.indices()) {
      if (!work_.folds_rows(id)) {
        chunks_[{id, work_.axis_of(id)}] = builder_.add(on_chunk(program_[id].as<Operation>(), index));
        continue;
      }
      fields[id] = loop_.state.size();
      add_totals(program_[id].as<Operation>(), index);
    }
    std::map<Id, std::size_t> exits;
    for (const Id exit : work_.exits()) {
      const auto totals = fields.find(maker_of(program_, exit));
      exits[exit] = totals != fields.end() ? totals->second + program_[exit].as<Result>().number : add_rows(exit);
    }
    const Id whole = builder_.add(loop_);
    std::unordered_map<Id, Id> replacements;
    for (const auto& [exit, field] : exits) replacements[exit] = result_like(exit, whole, field);
    return replacements;
  }

private:
  Id result_like(Id model, Id source, std::size_t number) {
    const Type type = program_[model].type;
    if (program_[model].rank == no_rank) return builder_.scalar_result(source, number, type);
    return builder_.array_result(source, number, type, program_.shape(model));
  }

  Id add_field(Id init) {
    loop_.init.push_back(init);
    return loop_.state.emplace_back(builder_.variable_like(init, numbers_ + loop_.state.size(), /*is_host=*/true));
  }

  /// The chunk's rows of an array. A map that comes before the product is computed in chunks too, since it may be as
  /// large, as a mask is.
  std::optional<Id> chunk_of(Id array, std::size_t axis, int depth) {
    const std::pair key(maker_of(program_, array), axis);
    if (!chunks_.contains(key)) {
      const auto map = program_[array].match<Operation>();
      if (!map || map->is_stored() || program_.shape(array)[axis] != work_.rows() || depth == 0) return std::nullopt;
      Operation part = on_chunk(*map, map->indices[axis], depth - 1);
      part.guard = builder_.both(part.guard, guard_);
      chunks_[key] = builder_.add(part);
    }
    if (key.first == array) return chunks_.at(key);
    Ids shape = program_.shape(array);
    shape[axis] = count_;
    return builder_.array_result(chunks_.at(key), program_[array].as<Result>().number, program_[array].type, shape);
  }

  Operation on_chunk(Operation operation, Id index, int depth = deepest_map) {
    Ids extents = program_.extents(operation.indices);
    const std::size_t axis = position_in(operation.indices, index);
    extents[axis] = count_;
    const Ids own = builder_.indices(extents);
    Ids values = own;
    values[axis] = builder_.plus(begin_, own[axis]);
    const Rewriter::Before moving = replacing(program_, operation.indices, values);
    const auto after = [&](Id old, Instruction instruction) {
      auto read = instruction.match<Read>();
      const std::size_t row = read ? position_in(program_[old].as<Read>().indices, index) : 0;
      const std::optional<Id> chunk =
          read && row < read->indices.size() ? chunk_of(read->array, row, depth) : std::nullopt;
      if (!chunk) return builder_.add(std::move(instruction));
      read->indices[row] = own[axis];
      return builder_.read(*chunk, read->indices, read->guard);
    };
    operation = Rewriter(program_, moving, after).body_of(operation);
    operation.indices = own;
    if (operation.is<Fold>()) operation.as<Fold>().is_chunk = true;
    return operation;
  }

  std::size_t add_rows(Id array) {
    const Ids shape = program_.shape(array);
    const Id zero = builder_.constant(program_[array].type, 0);
    const Id whole = add_field(builder_.generate(builder_.indices(shape), zero, guard_));
    const std::size_t axis = work_.axis_of(array);
    const Id chunk = chunk_of(array, axis, 0).value();
    Operation store{.guard = guard_, .indices = builder_.indices(program_.shape(chunk))};
    store.elements = {builder_.read(chunk, store.indices)};
    Ids target = store.indices;
    target[axis] = builder_.plus(begin_, target[axis]);
    store.kind = Scatter{.destination = {whole}, .target = target};
    loop_.next.push_back(scatter_results(builder_, store)[0]);
    return loop_.next.size() - 1;
  }

  /// A fold over the rows starts each chunk from its totals so far. Without an initial value, it combines the two.
  void add_totals(const Operation& whole, Id index) {
    Operation fold = on_chunk(whole, index);
    const Ids outer = whole.outer_indices();
    const auto collect = [&](Id value) { return outer.empty() ? value : builder_.generate(outer, value, guard_); };
    const auto element = [&](Id totals, const Ids& at) { return outer.empty() ? totals : builder_.read(totals, at); };
    Ids state;
    Ids earlier;
    Ids init;
    for (std::size_t k = 0; k < whole.elements.size(); ++k) {
      const Id zero = builder_.constant(program_[whole.elements[k]].type, 0);
      state.push_back(add_field(collect(whole.init().empty() ? zero : whole.init()[k])));
      earlier.push_back(element(state[k], outer));
      init.push_back(element(state[k], fold.outer_indices()));
    }
    if (!whole.init().empty()) fold.set_init(init);
    const Id source = builder_.add(fold);
    Ids totals;
    for (const Id field : state) totals.push_back(element(result_like(field, source, totals.size()), outer));
    if (whole.init().empty()) {
      const Combiner& combiner = whole.combiner();
      const Id continues = builder_.less(builder_.integer(0), begin_);
      Rewriter combine = substitution(builder_, join(combiner.left, combiner.right), join(earlier, totals), continues);
      totals = builder_.select(continues, combine(combiner.combined), totals);
    }
    for (const Id total : totals) loop_.next.push_back(collect(total));
  }

  static constexpr int deepest_map = 8;

  Builder builder_;
  Program& program_;
  const RowwiseWork& work_;
  Id guard_;
  Bits numbers_;
  Id begin_, count_ = 0;
  Loop loop_;
  std::map<std::pair<Id, std::size_t>, Id>
      chunks_; ///< For an operation and an axis of its result, its form on one chunk.
};

/// Cuts up the first product for which that saves memory. Gives false if there is none.
bool chunk_first_product(Program& program, std::int64_t chunk_elements) {
  const Ids all = all_work(program);
  for (const Id id : all) {
    if (!is_product(program, id) || program[id].as<Operation>().as<Fold>().is_chunk) continue;
    const RowwiseWork work(program, all, id);
    if (!work.saves_memory()) continue;
    const Builder builder(program);
    replace_all(program, ChunkLoop(builder, work, chunk_elements).run(), simplifying(builder));
    return true;
  }
  return false;
}

} // namespace

// Each search walks the whole program, so their number is limited.
void run_products_in_chunks(Program& program, std::int64_t chunk_elements) {
  constexpr int most_loops = 64;
  for (int loops = 0; loops < most_loops && chunk_first_product(program, chunk_elements); ++loops) {}
}

} // namespace espalier::detail::ir
