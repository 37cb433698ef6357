// Grows a program from its result down, by productions that are chosen at random among those of the wanted type.
#include "random/program.hpp"

#include <algorithm>

namespace random_programs {
namespace {

struct Scope {
  std::vector<Id> variables; ///< The inputs, parameters and finished values that may be used, the outermost first.
  int depth = 0;
};

/// The productions of a type that may or may not raise, each as often as its weight says.
const std::vector<const Production*>& weighted(const Type* type, bool may_raise) {
  static const auto tables = [] {
    std::map<std::pair<const Type*, bool>, std::vector<const Production*>> all;
    for (const Production& each : grammar().productions) {
      std::vector<const Production*>& table = all[{each.type, each.traits.may_raise}];
      table.insert(table.end(), static_cast<std::size_t>(each.weight), &each);
    }
    return all;
  }();
  const auto found = tables.find({type, may_raise});
  return found != tables.end() ? found->second : tables.at({type, false});
}

class Generator {
public:
  explicit Generator(unsigned seed) : dice_(seed), favors_rare_types_(seed % 4 == 3) {}

  Program program() {
    // Compile time grows with size, and most bugs show with few operations, so most programs are small.
    const int size = dice_.percent(85) ? dice_.between(fewest_operations, 11) : dice_.between(12, most_operations);
    const Type* type = dice_.among(grammar().results);
    const bool may_raise = dice_.percent(8);
    do {
      program_ = {};
      Scope top;
      for (const Variable& input : grammar().inputs) top.variables.push_back(add({.type = input.type}));
      program_.result = apply(*dice_.among(weighted(type, may_raise)), size, top);
    } while (!fits(size));
    return program_;
  }

private:
  [[nodiscard]] bool fits(int size) const {
    const int live = count_live_operations(program_);
    if (live < std::max(size * 4 / 5, fewest_operations) ||
        count_operations(program_) > std::min(size + 2, most_operations))
      return false;
    const int depth = depth_of(program_);
    if (depth < least_depth || depth > greatest_depth) return false;
    // A state that doubles at each step of loops inside loops is too large for any data.
    std::vector<Extents> smallest;
    for (const Variable& input : grammar().inputs)
      smallest.emplace_back(static_cast<std::size_t>(input.type->rank), 1.0);
    return estimate(program_, smallest).work <= most_work_on_one_element;
  }

  Id add(Node node) {
    program_.nodes.push_back(std::move(node));
    return program_.nodes.size() - 1;
  }

  /// Chooses a production. Some programs now and then first choose the type of the first operand, uniformly, and then a
  /// production that takes it. Without that, types such as rows of structs would seldom occur inside a function.
  const Production& choose(const Type* type) {
    const std::vector<const Production*>& all = weighted(type, false);
    if (!favors_rare_types_ || dice_.percent(50)) return *dice_.among(all);
    const Type* first = dice_.among(grammar().types);
    std::vector<const Production*> fitting;
    for (const Production* each : all) {
      if (!each->holes.empty() && each->holes[0].type == first && (fitting.empty() || fitting.back() != each))
        fitting.push_back(each);
    }
    return *dice_.among(fitting.empty() ? all : fitting);
  }

  /// An expression of about `size` operations.
  Id expression(const Type* type, int size, Scope& scope) {
    if (size <= 0) return leaf(type, scope);
    for (;;) {
      const Production& chosen = choose(type);
      if (scope.depth < greatest_depth || std::ranges::none_of(chosen.holes, &Hole::is_deeper))
        return apply(chosen, size, scope);
    }
  }

  /// A variable, which is most often one of the nearest; or else the simplest production.
  Id leaf(const Type* type, Scope& scope) {
    const std::vector<const Production*>& productions = weighted(type, false);
    std::vector<Id> known;
    for (const Id id : scope.variables) {
      if (program_[id].type == type) known.push_back(id);
    }
    if (known.empty() || (productions[0]->is_constant() && dice_.percent(12))) {
      const Production* any = dice_.among(productions);
      const auto is_deeper = std::ranges::any_of(any->holes, &Hole::is_deeper);
      return apply(!is_deeper && known.empty() && dice_.percent(70) ? *any : *productions[0], 0, scope);
    }
    if (dice_.percent(35)) return dice_.among(known);
    while (known.size() > 1 && dice_.percent(45)) known.pop_back();
    return known.back();
  }

  /// Divides `size` operations among the holes. A hole may get none, and is then a plain variable.
  std::vector<int> shares(const std::vector<Hole>& holes, int size) {
    std::vector<std::size_t> tickets;
    for (std::size_t k = 0; k < holes.size(); ++k) {
      if (holes[k].role == Role::number || dice_.percent(holes[k].is_function() ? 10 : 40)) continue;
      tickets.insert(tickets.end(),
                     holes[k].is_function()                            ? 5
                     : holes[k].type->rank > 0 || holes[k].is_deeper() ? 3
                                                                       : 1,
                     k);
    }
    std::vector<int> sizes(holes.size());
    for (; size > 0 && !tickets.empty(); --size) ++sizes[dice_.among(tickets)];
    return sizes;
  }

  Id apply(const Production& production, int size, Scope& scope) {
    const std::vector<int> sizes = shares(production.holes, size - (production.is_operation() ? 1 : 0));
    std::vector<Id> operands(production.holes.size());
    // The functions come last, so that they can use the other operands, such as the array that they are mapped over.
    for (const bool functions : {false, true}) {
      for (std::size_t k = 0; k < operands.size(); ++k) {
        if (production.holes[k].is_function() == functions) operands[k] = operand(production.holes[k], sizes[k], scope);
      }
    }
    const Id id =
        add({.kind = Node::Kind::production, .type = production.type, .production = &production, .operands = operands});
    if (production.is_operation()) scope.variables.push_back(id);
    return id;
  }

  Id operand(const Hole& hole, int size, Scope& scope) {
    if (hole.role == Role::number)
      return add({.kind = Node::Kind::number, .number = dice_.between(hole.low, hole.high)});
    if (hole.is_function()) return function(hole, size, scope);
    const int outer_depth = scope.depth;
    scope.depth += hole.is_deeper() ? 1 : 0;
    const Id id = expression(hole.type, size, scope);
    scope.depth = outer_depth;
    return id;
  }

  /// Most functions use all their parameters. A function that does not is hoisted, which is worth a test too.
  Id function(const Hole& hole, int size, const Scope& outer) {
    std::vector<Id> operands;
    for (const Type* type : hole.parameters) operands.push_back(add({.type = type}));
    for (;;) {
      Scope inner{.variables = outer.variables, .depth = outer.depth + 1};
      inner.variables.insert(inner.variables.end(), operands.begin(), operands.end());
      const Id body = expression(hole.type, size, inner);
      if (!std::ranges::includes(reached_from(program_, body), operands) && dice_.percent(70)) continue;
      operands.push_back(body);
      return add({.kind = Node::Kind::function, .operands = operands});
    }
  }

  Dice dice_;
  bool favors_rare_types_;
  Program program_;
};

} // namespace

Program generate(unsigned seed) { return Generator(seed).program(); }

} // namespace random_programs
