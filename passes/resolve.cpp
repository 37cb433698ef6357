// Name resolution, with a symbol table that holds the innermost binder of each name. A binder that enters the table
// saves the entry that it hides on a stack, and puts that back at the end of its scope.
#include "analysis.hpp"
#include "unchecked.hpp"

namespace espalier::tree {
namespace {

struct Names {
  Names(const Syntax& given, const char* operation, std::source_location at)
      : forest(given.depth, operation, at), syntax(checked_syntax(given, forest, operation, at)),
        name(cond(has_name(syntax.role), as_nodes(syntax.value), -1)), count(fold(name, -1, max) + 1),
        binds_locally((syntax.role == role::binder) & (forest.depth > 0)) {
    const Marks is_bound = scatter_if(fill(count, false), name, true, binds_locally);
    slot = materialize(cond(is_bound, exclusive_scan(as_nodes(is_bound), 0, std::plus{}), -1));
    slots = sum(as_nodes(is_bound));
  }

  /// For each use of a local variable, gives the `meaning` of its binder. Any other node gets -1.
  [[nodiscard]] Nodes look_up(const Nodes& meaning) const;

  Forest forest;
  Syntax syntax;
  Nodes name;
  Index count;
  Marks binds_locally;
  Nodes slot; ///< By name: its place in the symbol table, or -1 if no local binder has it.
  Node slots;
};

class Resolver {
public:
  Resolver(const Names& names, const Nodes& meaning, const Batch& batch)
      : names_(names), meaning_(meaning), found_(batch, -1), table_(names.slots, -1), hidden_(batch.size(), {}),
        walk_(batch), role_(walk_, role::recursive_block), outer_height_(walk_, 0), unbound_(walk_, -1) {
    walk_.run([&](const Node& node) { enter(node); }, [&](const Node&) { leave_scope(); });
  }

  [[nodiscard]] Nodes found() const { return found_.contents(); }

private:
  void enter(const Node& node) {
    const Role own = at(names_.syntax.role, node);
    when(walk_.enters_child(), [&] {
      when((unbound_.own() >= 0) & ((own != role::binder) | (role_.own() != role::parallel_block)), [&] {
        bind_siblings(unbound_.own(), node);
        unbound_.set(-1);
      });
      when((own == role::binder) & (role_.own() != role::recursive_block) & (unbound_.own() < 0),
           [&] { unbound_.set(node); });
    });
    when(is_use(own), [&] { found_.set_inside(node, table_[slot_of(node)]); });
    when(is_block(own) | (own == role::function), [&] {
      walk_.open();
      role_.set(own);
      outer_height_.set(height_);
      unbound_.set(-1);
      when(own == role::recursive_block, [&] { bind_siblings(node + 1, at(names_.forest.end, node)); });
    });
  }

  void leave_scope() {
    repeat_while([&] { return height_ > outer_height_.own(); },
                 [&] {
                   height_ = height_ - 1;
                   const auto [slot, entry] = hidden_[height_];
                   table_.set(slot, entry);
                 });
  }

  [[nodiscard]] Node slot_of(const Node& node) const {
    return gather_or(names_.slot, at(names_.syntax.value, node), -1);
  }

  void bind_siblings(const Node& first, const Node& end) {
    Local<std::int32_t> node = first;
    repeat_while([&] { return node < end; },
                 [&] {
                   when(at(names_.syntax.role, node) == role::binder, [&] { bind(node); });
                   node = at(names_.forest.end, node);
                 });
  }

  void bind(const Node& binder) {
    const Node slot = slot_of(binder);
    hidden_.set(height_, std::tuple{slot, table_[slot]});
    height_ = height_ + 1;
    table_.set(slot, at(meaning_, binder));
  }

  const Names& names_;
  const Nodes& meaning_;
  Scratch<std::int32_t> found_, table_;
  Scratch<std::tuple<std::int32_t, std::int32_t>> hidden_; ///< A slot, and its former entry.
  Local<std::int32_t> height_;
  Walk walk_;
  // The walk opens only functions and blocks.
  Attribute<std::uint8_t> role_;         ///< The roots count as a recursive block that has bound nothing.
  Attribute<std::int32_t> outer_height_; ///< That of the stack outside a scope.
  Attribute<std::int32_t> unbound_;      ///< Its first child that is a binder whose scope has yet to start, or -1.
};

// Each batch clears a symbol table of its own, so its size must be in proportion to that for the work to stay linear.
Nodes Names::look_up(const Nodes& meaning) const {
  return concat(
      Batches(forest, slots / 4).map([&](const Batch& batch) { return Resolver(*this, meaning, batch).found(); }));
}

} // namespace

Nodes binders(const Syntax& syntax, std::source_location at) {
  const Names names(syntax, "binders", at);
  const Marks defines = (names.syntax.role == role::binder) & !names.binds_locally;
  const Nodes first = scatter_if(fill(names.count, INT32_MAX), names.name, names.forest.node, defines, min);
  const Nodes global = gather_or(first, cond(is_use(names.syntax.role), names.name, -1), INT32_MAX);
  const Nodes local = names.look_up(names.forest.node);
  return cond((local >= 0) | (global == INT32_MAX), local, global);
}

Program resolve(const Syntax& syntax, const Language& language, std::source_location at) {
  const detail::InPass pass("resolve");
  const Names names(syntax, "resolve", at);
  const Roles& roles = names.syntax.role;
  const Nodes numbers = exclusive_scan(as_nodes(names.binds_locally), as_nodes(names.count), std::plus{});
  const Nodes local = cond(names.binds_locally, numbers, names.look_up(numbers));
  const Marks is_global = local < 0;
  const Values value = cond(is_global, syntax.value, local);

  const Marks is_taken =
      scatter_if(fill(names.count, false), names.name, true, is_global & is_any(roles, role::binder, role::assignment));
  const Marks is_operator = !is_taken && (operators_named(iota(names.count), language) >= 0);
  const Marks is_callee = (roles == role::variable) & (rotate(roles, 1) == role::call);
  const Marks goes = materialize(gather_or(is_operator, cond(is_callee & is_global, names.name, -1), false));
  const Marks operates = rotate(goes, -1);
  return keeping(
      {{syntax.depth, cond(operates, role::operation, roles), cond(operates, rotate(syntax.value, -1), value)},
       names.forest.node,
       concat(iota<std::int32_t>(names.count), compact(names.name, names.binds_locally))},
      !goes);
}

} // namespace espalier::tree
