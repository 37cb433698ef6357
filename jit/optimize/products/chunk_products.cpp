// Avoids storing a large product whole, such as the scores of attention. If all the work that follows a product takes
// it row by row, and folds it to something smaller, a host loop does that work on one chunk of rows after another. A
// chunk fits in the cache, and is still large enough for a contraction's full speed.
//
//   s = q * k;  o = softmax(s) * v   becomes   for each chunk c of rows: s = q[c] * k;  o[c] = softmax(s) * v
//
// The same loop serves a matrix that is folded both along its rows and down its columns. The second fold then finds
// each chunk in the cache, so the matrix is read from memory once.
#include "ir/contraction.hpp"
#include "ir/rewrite.hpp"
#include "kernel_traits.hpp"
#include "optimize/passes.hpp"
#include "optimize/products/rowwise_work.hpp"
#include "optimize/updates.hpp"

#include <algorithm>
#include <map>

namespace espalier::detail::ir {
namespace {

class ChunkLoop {
public:
  ChunkLoop(Builder builder, const RowwiseWork& work, std::int64_t chunk_elements)
      : builder_(builder), program_(builder.program()), work_(work), guard_(work.guard()),
        numbers_(program_.new_region()), begin_(builder.add(Type::i64, Variable{.number = numbers_, .is_host = true})) {
    Ids others = work.shape();
    others[work.axis()] = builder_.integer(1);
    const Id row_size = builder_.at_least(builder_.product(others), 1);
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
      if (!map || map->is_stored() || !work_.counts_rows(program_.shape(array)[axis]) || depth == 0)
        return std::nullopt;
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

/// Chunks save nothing if an array of the product's shape is needed whole anyway.
bool saves_memory(const Program& program, const RowwiseWork& work) {
  return std::ranges::none_of(work.exits(), [&](Id exit) {
    const Ids shape = program.canonical(program.shape(exit));
    return !work.folds_rows(maker_of(program, exit)) &&
           !std::ranges::search(shape, program.canonical(work.shape())).empty();
  });
}

bool folds_matrix(const Program& program, Id id) {
  const auto fold = program[id].is<Fold>() ? program[id].match<Operation>() : std::nullopt;
  return fold && fold->indices.size() == 2 && fold->outer_indices().size() == 1 && !fold->is_segmented() &&
         !fold->as<Fold>().is_chunk;
}

/// Whether the work folds a matrix both ways, and gives only vectors.
bool saves_pass(const Program& program, const RowwiseWork& work) {
  std::array<bool, 2> directions{};
  for (const auto& [id, index] : work.indices()) {
    if (folds_matrix(program, id)) directions.at(to_bits(work.folds_rows(id))) = true;
  }
  return directions[0] && directions[1] &&
         std::ranges::none_of(work.exits(), [&](Id exit) { return program[exit].rank > 1; });
}

/// The first matrix in memory that a fold reads at each of its positions, directly or through maps.
std::optional<Id> matrix_read_by(const Program& program, Id fold) {
  std::optional<Id> matrix;
  visit(program, program[fold].as<Operation>().elements, [&](Id id) {
    if (program[id].rank == 2 && !program[id].is<Generate>() && !matrix) matrix = id;
    return program.varies(id) || (program[id].rank == 2 && program[id].is<Generate>());
  });
  return matrix;
}

/// Cuts up the first work for which that pays. Gives false if there is none.
bool chunk_first_work(Program& program, const ChunkSizes& sizes) {
  Ids all;
  visit(program, program.roots(), [&](Id id) { return all.push_back(id), true; });
  std::ranges::sort(all);
  const auto cut = [&](const RowwiseWork& work, std::int64_t elements) {
    const Builder builder(program);
    replace_all(program, ChunkLoop(builder, work, elements).run(), simplifying(builder));
    return true;
  };
  std::map<Id, int> folds_of_matrix;
  for (const Id id : all) {
    if (is_product(program, id) && !program[id].as<Operation>().as<Fold>().is_chunk) {
      if (const RowwiseWork work(program, all, id, id); saves_memory(program, work)) return cut(work, sizes.of_product);
    }
    const std::optional<Id> matrix =
        sizes.of_matrix != 0 && folds_matrix(program, id) ? matrix_read_by(program, id) : std::nullopt;
    if (!matrix || ++folds_of_matrix[*matrix] != 2) continue;
    if (const RowwiseWork work(program, all, *matrix, id); saves_pass(program, work)) return cut(work, sizes.of_matrix);
  }
  return false;
}

} // namespace

// Each search walks the whole program, so their number is limited.
void run_products_in_chunks(Program& program, const ChunkSizes& sizes) {
  constexpr int most_loops = 64;
  for (int loops = 0; loops < most_loops && chunk_first_work(program, sizes); ++loops) {}
}

} // namespace espalier::detail::ir
