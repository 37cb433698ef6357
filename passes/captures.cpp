#include "captures.hpp"

namespace espalier::tree {
namespace {

/// The bits that say what is known of a binder.
namespace fact {
constexpr std::uint8_t names_function = 1, is_assigned = 2;
constexpr std::uint8_t escapes = 4;         ///< It is used other than by calling it.
constexpr std::uint8_t may_be_captured = 8; ///< It has a use whose owner starts after it, or a use before it.
constexpr std::uint8_t is_recursive = 16;   ///< It is in a recursive block, so it may be passed before it has a value.
} // namespace fact

Truth has_fact(const Role& facts, int wanted) { return (facts & wanted) != 0; }

} // namespace

void VariableLists::prepend(const Node& node, const Node& variable) {
  pool_.set(size, std::tuple{variable, first_[node]});
  first_.set(node, size);
  size = size + 1;
}

void VariableLists::for_each(const Node& node, const std::function<void(const Node&)>& body) const {
  for_list(
      first_[node], [&](const Node& entry) { return get<1>(pool_[entry]); },
      [&](const Node& entry) { body(get<0>(pool_[entry])); });
}

LocalVariables::LocalVariables(const Program& program) {
  const Marks binds = (program.role == role::binder) & (program.depth > 0);
  const Marks precedes_function = rotate(program.role, -1) == role::function;
  binder = scatter_if(fill(program.names.size(), -1), program.value, iota<std::int32_t>(binds.size()), binds);
  is_assigned_or_function = scatter_if(fill(program.names.size(), false), program.value, true,
                                       (program.role == role::assignment) | (binds & precedes_function));
}

Captures::Captures(const Program& program, const LocalVariables& locals, const Batch& batch, const Counts& room,
                   Node first_variable)
    : owners(batch.size(), -1), names(room.variables, -1), owner(batch, -1), tree_size(batch, 0),
      changes(batch, change::none), variable(batch, -1), parameters(batch, room.parameters),
      arguments(batch, room.arguments), first_box(batch, -1), next_box(batch, -1), program_(program),
      first_variable_(std::move(first_variable)), first_use_(batch, -1), next_use_(batch, -1), parent_(batch, -1),
      next_sibling_(batch, -1), facts_(batch, 0), met_by_(batch, -1), next_waiting_(batch, -1), alias_(batch, -1),
      body_(batch, -1) {
  survey(locals, batch);
  // Going backward leaves each list in the order of its binders.
  for_range(0, batch.size(), [&](const Node& k) {
    const Node binder = batch.end() - 1 - k;
    when(has_fact(facts_.inside(binder), fact::names_function | fact::may_be_captured),
         [&] { when(is_direct(binder + 1), [&] { lift_direct(binder); }, [&] { capture(binder); }); });
  });
}

Captures::Counts Captures::counts() const {
  const Index nodes = sum(cast<std::int64_t>(tree_size.contents()));
  return {as_nodes(cond(arguments.size > most_lifted_nodes, INT32_MAX, min(nodes, INT32_MAX))), variables_.now(),
          parameters.size.now(), arguments.size.now()};
}

Truth Captures::is_direct(const Node& function) const {
  return (facts_[function - 1] & (fact::names_function | fact::is_assigned | fact::escapes)) == fact::names_function;
}

void Captures::survey(const LocalVariables& locals, const Batch& batch) {
  Walk walk(batch);
  Attribute<std::int32_t> last_child(walk, -1);
  Local<std::int32_t> current;
  const auto enter = [&](const Node& node) {
    const Role own = at(program_.role, node);
    const Node depth = at(program_.depth, node);
    when(walk.enters_child(), [&] {
      parent_.set_inside(node, walk.innermost());
      next_sibling_.set(last_child.own(), node);
      last_child.set(node);
      when((own == role::binder) & (role_of(walk.innermost()) == role::recursive_block),
           [&] { facts_.set(node, facts_[node] | fact::is_recursive); });
    });
    owner.set_inside(node, current);
    when((depth == 0) | (own == role::function) | (own >= role::parallel_block), [&] {
      walk.open();
      last_child.set(-1);
      const Truth has_name = (role_of(node - 1) == role::binder) & (gather_or(program_.depth, node - 1, 0) < depth);
      when(depth == 0, [&] {
        changes.set(node, change::root);
        owner.set(node, node);
      });
      when((own == role::function) & (depth > as_nodes(has_name)), [&] { add_function(node, has_name); });
      when(changes[node] != change::none, [&] {
        owners.set(owner_count, node);
        owner_count = owner_count + 1;
        current = node;
      });
    });
    when(is_use(own), [&] {
      const Index used = at(program_.value, node);
      const Node binder = gather_or(locals.binder, used, -1);
      const Truth may_be_outer = (binder < current) | (binder > node);
      // A use in the binder's own function changes only if the variable is boxed, or names a direct function.
      when(batch.has(binder), [&] {
        when(may_be_outer | has_fact(facts_[binder], fact::is_recursive) |
                 gather_or(locals.is_assigned_or_function, used, false),
             [&] { add_use(node, binder, may_be_outer); });
      });
    });
  };
  // An inner function takes its descendants with it, and leaves one node behind.
  walk.run(enter, [&](const Node& node) {
    when(node == current, [&] {
      const Node descendants = walk.end() - node - 1;
      current = owner[node];
      tree_size.add(node, descendants + 1);
      when(current != node, [&] { tree_size.add(current, -descendants); });
    });
  });
}

void Captures::add_use(const Node& use, const Node& binder, const Truth& may_be_outer) {
  next_use_.set(use, first_use_[binder]);
  first_use_.set(binder, use);
  const Role kind = cond(role_of(use) == role::assignment, fact::is_assigned,
                         cond(role_of(use - 1) == role::call, Role(), fact::escapes));
  facts_.set(binder, facts_[binder] | kind | cond(may_be_outer, fact::may_be_captured, Role()));
}

void Captures::add_function(const Node& node, const Truth& has_name) {
  changes.set(node, change::function);
  tree_size.set(node, 1); // This is its new binder.
  const Index name = cond(has_name, gather_or(program_.value, node - 1, -1), -1);
  variable.set(node, new_variable(gather_or(program_.names, name, -1)));
  when(has_name, [&] { facts_.set(node - 1, facts_[node - 1] | fact::names_function); });
}

void Captures::change_to(const Node& node, std::uint8_t kind) {
  changes.set(node, (changes[node] & change::follows_boxes) | kind);
}

Node Captures::new_variable(const Node& name) {
  names.set(variables_, name);
  variables_ = variables_ + 1;
  return first_variable_ + variables_ - 1;
}

void Captures::for_each_use(const Node& binder, const std::function<void(const Node&)>& body) const {
  for_list(first_use_[binder], [&](const Node& use) { return next_use_[use]; }, body);
}

void Captures::lift_direct(const Node& binder) {
  change_to(binder, change::direct_binder);
  tree_size.add(owner[binder], -2);
  for_each_use(binder, [&](const Node& use) {
    change_to(use, change::renamed);
    variable.set(use, variable[binder + 1]);
  });
}

void Captures::capture(const Node& binder) {
  const Node home = owner[binder];
  const Node own = as_nodes(at(program_.value, binder));
  Local<std::int32_t> waiting = -1;
  // Gives the variable by which the code of an owner knows this one.
  const auto seen_from = [&](const Node& user) {
    when((user != home) & (met_by_[user] != binder), [&] {
      met_by_.set(user, binder);
      next_waiting_.set(user, waiting);
      waiting = user;
      alias_.set(user, new_variable(gather_or(program_.names, own, -1)));
      parameters.prepend(user, alias_[user]);
      tree_size.add(user, 1);
    });
    return cond(user == home, own, alias_[user]);
  };
  for_each_use(binder, [&](const Node& use) {
    change_to(use, change::renamed);
    variable.set(use, seen_from(owner[use]));
  });

  const Truth is_captured = waiting >= 0;
  Local<bool> is_early = false; // It is passed before it has its first value.
  repeat_while([&] { return (waiting >= 0) & (arguments.size <= most_lifted_nodes); },
               [&] {
                 const Node function = waiting.now();
                 waiting = next_waiting_[function];
                 const auto pass_at = [&](const Node& site) {
                   const Node user = owner[site];
                   // A closure's first argument brings a `partial` with it.
                   tree_size.add(user, 1 + as_nodes((site == function) & !arguments.has_any(site)));
                   arguments.prepend(site, seen_from(user));
                   is_early = is_early | ((user == home) & (site < max(next_sibling_[binder], binder)));
                 };
                 for_list(
                     cond(is_direct(function), first_use_[function - 1], function),
                     [&](const Node& site) { return next_use_[site]; }, pass_at);
               });
  when(is_early | (is_captured & has_fact(facts_[binder], fact::is_assigned)), [&] { box(binder, is_early.now()); });
}

// A variable lives in a box if a copy of it could go stale. An early variable gets its box as its block starts. One
// that gets its value together with others, as a parameter does, gets it as the body starts: a continuation may enter
// the body again, and must then get fresh variables for values that were already computed. Any other gets it at its
// binder.
void Captures::box(const Node& binder, const Truth& is_early) {
  for_each_use(binder, [&](const Node& use) {
    change_to(use, change::boxed_use);
    tree_size.add(owner[use], 1);
  });
  const Node scope = parent_[binder];
  const Truth has_sibling_binders = (binder > scope + 1) | (role_of(next_sibling_[binder]) == role::binder);
  const Truth is_late =
      (role_of(scope) == role::function) | ((role_of(scope) == role::parallel_block) & has_sibling_binders);
  Local<std::int32_t> place = -1;
  when(
      is_early,
      [&] {
        change_to(binder, change::early_binder);
        variable.set(binder, new_variable(-1));
        place = scope + 1;
      },
      [&] {
        when(is_late, [&] { place = body_of(scope, binder); }, [&] { change_to(binder, change::boxed_binder); });
      });
  when(place > scope, [&] {
    next_box.set(binder, first_box[place]);
    first_box.set(place, binder);
    changes.set(place, changes[place] | change::follows_boxes);
  });
  tree_size.add(owner[binder], cond(is_early, 5, cond(is_late, 3, 1)));
}

Node Captures::body_of(const Node& scope, const Node& binder) {
  Local<std::int32_t> child = max(body_[scope], binder);
  repeat_while([&] { return role_of(child) == role::binder; }, [&] { child = next_sibling_[child]; });
  body_.set(scope, child);
  return child.now();
}

} // namespace espalier::tree
