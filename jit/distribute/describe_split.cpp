// Tells the runtime which rows of its arrays a kernel reads, as a function of the part of its first axis that it runs.
#include "distribute/distribute.hpp"
#include "distribute/editable_cluster.hpp"
#include "distribute/motion.hpp"
#include "ir/bounds.hpp"
#include "ir/polynomial.hpp"
#include "optimize/plan/kernels.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int deepest_term = 48;

class SplitDescriber {
public:
  SplitDescriber(Builder builder, KernelUse& use, const KernelSource& source, const Sharing& sharing)
      : builder_(builder), program_(builder.program()), use_(use), traits_(use.kernel->traits), source_(source),
        sharing_(sharing), indices_(source.lowered != nullptr ? source.lowered->indices : Ids{}),
        quiet_(quiet(builder)), is_described_(use.arguments.inputs.size()) {}

  Split run() {
    const Ids extents = source_.lowered != nullptr ? program_.extents(indices_) : use_.arguments.extents;
    extent_ = extents.empty() ? builder_.integer(1) : extents[0];
    measure(extent_);
    split_.roles = roles();
    split_.is_reversed = source_.cluster != nullptr && source_.cluster->from_right && !begins_outer(traits_);
    split_.terms = {{.kind = Term::Kind::unknown}, {.kind = Term::Kind::first}};
    for (const Id array : join(use_.arguments.inputs, use_.arguments.sources)) add_array(array);
    if (source_.lowered != nullptr) describe_cluster(*source_.lowered);
    if (is_library_kernel(traits_)) describe_library_call();
    for (std::size_t array = 0; array < is_described_.size(); ++array) {
      if (!is_described_[array]) split_.needs.push_back({.array = array, .rows = unknown, .origin = no_origin});
    }
    return std::move(split_);
  }

private:
  static constexpr std::uint32_t unknown = 0, first = 1;

  [[nodiscard]] Roles roles() const {
    if (is_exchange(traits_)) return {.work = Roles::Work::divided};
    const bool is_whole =
        traits_.rank == 0 || traits_.is<form::KernelLoop, form::Wavefront, form::Nearest>() || sorts_each_row(traits_);
    if (is_whole) return {.work = Roles::Work::whole};
    return source_.cluster != nullptr ? source_.cluster->roles : Roles{};
  }

  std::uint32_t measure(Id scalar) {
    Ids& measures = use_.arguments.measures;
    const auto [place, is_new] = measures_.try_emplace(scalar, static_cast<std::uint32_t>(measures.size()));
    if (is_new) measures.push_back(scalar);
    return place->second;
  }

  void add_array(Id array) {
    const Ids shape = program_.shape(array).empty() ? Ids{builder_.integer(1)} : program_.shape(array);
    split_.arrays.push_back({.rows = measure(shape[0]),
                             .row_length = measure(builder_.product(std::span(shape).subspan(1))),
                             .element_bytes = size_of(program_[array].type)});
  }

  std::uint32_t add_term(const Term& term) {
    split_.terms.push_back(term);
    return static_cast<std::uint32_t>(split_.terms.size() - 1);
  }

  std::uint32_t term_for(Id value, int depth = deepest_term) {
    if (const auto known = terms_.find(value); known != terms_.end()) return known->second;
    const std::uint32_t term =
        depth == 0 ? unknown : new_term(program_[value].type == Type::i64 ? normalize(builder_, value) : value, depth);
    return terms_[value] = term;
  }

  std::uint32_t new_term(Id value, int depth) {
    const Instruction& instruction = program_[value];
    if (!program_.varies(value))
      return program_.holds_kernel_loop(value)
                 ? unknown
                 : add_term({.kind = Term::Kind::measure, .operands = {measure(quiet_(value))}});
    if (!indices_.empty() && value == indices_[0]) return first;
    if (traits_.is<form::SegmentedFold>() && value == indices_[1]) return add_term({.kind = Term::Kind::element});
    if (instruction.code == Code::index)
      return add_term({.kind = Term::Kind::below, .operands = {measure(program_.extent_of(value))}});
    if (const auto raise = instruction.match<Raise>()) return term_for(raise->value, depth - 1);
    constexpr std::array followed{Op::add,  Op::subtract, Op::multiply, Op::min,         Op::max,
                                  Op::wrap, Op::mirror,   Op::divide,   Op::shift_right, Op::select};
    if (instruction.code != Code::apply || instruction.type != Type::i64 ||
        std::ranges::count(followed, instruction.op()) == 0)
      return unknown;
    Term term{.kind = Term::Kind::apply, .op = *instruction.op()};
    std::ranges::transform(instruction.operands, term.operands.begin(),
                           [&](Id operand) { return term_for(operand, depth - 1); });
    return add_term(term);
  }

  /// Restricts `rows` so that it names no row where a part of the guard that does not vary is false.
  std::uint32_t guarded(std::uint32_t rows, Id guard) {
    visit(program_, {guard}, [&](Id part) {
      if (program_.varies(part)) return program_[part].is(Op::bit_and);
      if (part != Program::yes)
        rows = add_term({.kind = Term::Kind::apply,
                         .op = Op::select,
                         .operands = {term_for(part), rows, term_for(builder_.integer(-1))}});
      return false;
    });
    return rows;
  }

  RowNeed need_of(Id load, const Ids& at) {
    const auto [array, guard, position] = program_[load].as<Load>();
    const Ids shape = program_.shape(array);
    const std::span cut =
        std::span(indices_).first(std::min<std::size_t>(indices_.size(), traits_.is<form::SegmentedFold>() ? 2 : 1));
    const auto moves = [&](Motion motion) {
      return std::ranges::any_of(cut, [&](Id index) { return motion_of(program_, at[0], index) == motion; });
    };
    const Id table = builder_.integer(sharing_.largest_table);
    RowNeed need{.follows = moves(Motion::follows),
                 .is_own = !cut.empty() && at[0] == cut[0] && shape[0] == extent_,
                 .origin = program_.origin_of(load)};
    const bool is_table = !need.follows && moves(Motion::far) && is_inside(program_, at[0], table);
    need.rows = guarded(
        is_table ? add_term({.kind = Term::Kind::below, .operands = {measure(table)}}) : term_for(at[0]), guard);
    const std::optional<Bits> field = program_.constant_value(at.back());
    const std::optional<Bits> fields = program_.constant_value(shape.back());
    if (at.size() > 1 && field && fields && *field < *fields && *fields < INT32_MAX)
      need.unused_tail = static_cast<int>(*fields - 1 - *field);
    return need;
  }

  void add_need(Id array, RowNeed need) {
    for (need.array = 0; need.array < is_described_.size(); ++need.array) {
      if (use_.arguments.inputs[need.array] != array) continue;
      is_described_[need.array] = true;
      split_.needs.push_back(need);
      if (need.is_own && split_.roles.work != Roles::Work::paired) split_.models.push_back(need.array);
    }
  }

  void add_needs(const Ids& work) {
    visit(program_, work, [&](Id id) {
      if (!stays_in_kernel(program_, id)) return false;
      const auto read = source_.indices_of_loads.find(id);
      for (const Id operand : program_[id].operands) {
        if (program_[operand].rank == no_rank || program_.varies(operand)) continue;
        const bool has_rows = read != source_.indices_of_loads.end() && !read->second.empty();
        add_need(operand,
                 has_rows ? need_of(id, read->second) : RowNeed{.rows = unknown, .origin = program_.origin_of(id)});
      }
      return true;
    });
  }

  void describe_cluster(const LoweredCluster& cluster) {
    const auto is_array = [&](Id argument) { return program_[argument].rank != no_rank; };
    for (std::size_t array = 0; std::cmp_less(array, std::ranges::count_if(cluster.arguments, is_array)); ++array) {
      is_described_[array] = true;
      if (!traits_.is<form::SegmentedFold>()) split_.models.push_back(array);
      if (traits_.is<form::TiledPipeline>())
        split_.needs.push_back({.array = array, .rows = first, .follows = true, .origin = no_origin});
    }
    Ids work;
    for (const Member& member : cluster.members) {
      const Operation& operation = member.operation;
      work = join(join(std::move(work), body_of(operation)), totals_of(operation));
      if (operation.code() == Code::filter) split_.filters.push_back(to_bits(member.outputs[0]));
      if (operation.code() != Code::fold && operation.code() != Code::scan) continue;
      for (const Id field : join(operation.elements, Ids{Program::yes})) split_.columns.push_back(program_[field].type);
    }
    add_needs(work);
  }

  /// A library kernel whose work is divided moves its arrays between ranks itself.
  void describe_library_call() {
    if (split_.roles.work == Roles::Work::whole) return;
    for (std::size_t array = 0; array < is_described_.size(); ++array) {
      is_described_[array] = true;
      if (!is_exchange(traits_))
        split_.needs.push_back({.array = array, .rows = first, .follows = true, .origin = no_origin});
    }
  }

  Builder builder_;
  const Program& program_;
  KernelUse& use_;
  const KernelTraits& traits_;
  const KernelSource& source_;
  const Sharing& sharing_;
  Ids indices_;
  Id extent_ = 0;
  Rewriter quiet_;
  std::vector<bool> is_described_; ///< Says for each input whether its needs are known.
  std::unordered_map<Id, std::uint32_t> measures_, terms_;
  Split split_;
};

} // namespace

KernelAnnotator split_describer(const Sharing& sharing) {
  return [sharing](Builder builder, KernelUse& use, const KernelSource& source) {
    use.split = SplitDescriber(builder, use, source, sharing).run();
  };
}

} // namespace espalier::detail::ir
