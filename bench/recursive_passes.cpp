// The passes of tree_passes.hpp as recursive functions that rewrite nodes in place, with the same results.
#include "tree_baselines.hpp"

#include <espalier/tree_roles.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <memory_resource>
#include <utility>

namespace role = espalier::tree::role;

namespace {

struct Function;

struct Known {
  std::uint8_t role = role::other;
  std::int64_t number = 0;

  [[nodiscard]] bool is_false() const { return role == role::boolean && number == 0; }
};

struct Variable {
  std::int32_t order = 0;
  bool is_global = false, is_defined = false, is_assigned = false, escapes = false, is_captured = false,
       is_early = false;
  std::int32_t ready = INT32_MAX; ///< The value of `clock_` at which `survey` finished the variable's initializer.
  Known known = {};
  Function* home = nullptr;
  Function* callee = nullptr;
  Variable* alias = this; ///< What stands for this variable in the function that is being lifted.

  [[nodiscard]] bool is_direct() const { return callee != nullptr && !escapes && !is_assigned; }
  [[nodiscard]] bool is_boxed() const { return is_early || (is_captured && is_assigned); }
};

struct Site {
  Function* owner;
  std::int32_t time;
};

struct Function {
  std::pmr::vector<Variable*> captured;
  std::pmr::vector<Site> sites;
  Variable name = {};
};

struct Node {
  Node* first = nullptr;
  Node* next = nullptr;
  union {
    std::int64_t value;
    Variable* variable;
  };
  std::uint8_t role = 0;
};

/// A linked list of sibling nodes that can be appended to in constant time.
struct Chain {
  void add(Node* node) { end = &(*end = node)->next; }

  Node* first = nullptr;
  Node** end = &first;
};

enum Operator : std::uint8_t {
  none,
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  quotient,
  remainder,
  modulo,
  absolute,
  equal,
  less,
  greater,
  less_equal,
  greater_equal,
  is_zero,
  is_positive,
  is_negative,
  is_even,
  is_odd,
  negation,
  is_eq,
  is_eqv,
  is_equal,
  cons,
  list,
  is_null,
  is_pair,
  partial,
  box,
  unbox,
  set_box
};
using namespace std::string_view_literals;
constexpr std::array<std::string_view, set_box + 1> operator_names{
    "",        "+",         "-",           "*",    "/",      "min",  "max",   "quotient",  "remainder", "modulo",
    "abs",     "=",         "<",           ">",    "<=",     ">=",   "zero?", "positive?", "negative?", "even?",
    "odd?",    "not",       "eq?",         "eqv?", "equal?", "cons", "list",  "null?",     "pair?",     "%partial\0"sv,
    "box\0"sv, "unbox\0"sv, "set-box!\0"sv};

Known integer(std::int64_t number, bool is_valid = true) { return {is_valid ? role::integer : role::other, number}; }
Known truth(bool holds) { return {role::boolean, holds ? 1 : 0}; }

Known of_one(Operator op, Known x) {
  if (op == negation && x.role != role::other) return truth(x.is_false());
  if (x.role != role::integer || (x.number == INT64_MIN && (op == subtract || op == absolute))) return {};
  switch (op) {
  case add:
  case multiply:
  case minimum:
  case maximum: return x;
  case subtract: return integer(-x.number);
  case divide: return integer(x.number, x.number == 1 || x.number == -1);
  case absolute: return integer(std::abs(x.number));
  case is_zero: return truth(x.number == 0);
  case is_positive: return truth(x.number > 0);
  case is_negative: return truth(x.number < 0);
  case is_even:
  case is_odd: return truth((x.number % 2 == 0) == (op == is_even));
  default: return {};
  }
}

Known of_two(Operator op, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  const bool divides = b != 0 && (a != INT64_MIN || b != -1);
  switch (op) {
  case add: return __builtin_add_overflow(a, b, &result) ? Known{} : integer(result);
  case subtract: return __builtin_sub_overflow(a, b, &result) ? Known{} : integer(result);
  case multiply: return __builtin_mul_overflow(a, b, &result) ? Known{} : integer(result);
  case divide:
  case quotient: return divides ? integer(a / b, op == quotient || a % b == 0) : Known{};
  case remainder:
  case modulo:
    result = divides ? a % b : 0;
    return integer(result + (op == modulo && result != 0 && (a ^ b) < 0 ? b : 0), b != 0);
  case minimum: return integer(std::min(a, b));
  case maximum: return integer(std::max(a, b));
  case equal:
  case is_eq:
  case is_eqv:
  case is_equal: return truth(a == b);
  case less: return truth(a < b);
  case greater: return truth(a > b);
  case less_equal: return truth(a <= b);
  case greater_equal: return truth(a >= b);
  default: return {};
  }
}

bool is_atom(const Node* node) { return node->role >= role::integer && node->role <= role::variable; }
bool has_variable(std::uint8_t own) { return own >= role::variable && own <= role::binder; }

class Compiler {
public:
  Compiler(std::span<const Operator> operators, std::span<const std::int64_t> names,
           std::pmr::monotonic_buffer_resource& arena)
      : operators_(operators), names_(names), arena_(arena), scope_(operators.size()) {
    for (std::int32_t name = 0; Variable * &each : scope_) each = make<Variable>(name++, true);
  }

  Node* run(const TreeNode* program) {
    Node* roots = resolve_all(program, false, true);
    for (Node* root = roots; root != nullptr; root = root->next) fold(root);
    for (Node* root = roots; root != nullptr; root = root->next) statement(root);
    for (Node* root = roots; root != nullptr; root = root->next)
      survey(is_definition(root) ? root->first : root, nullptr, true);
    close_captures();
    Chain all;
    while (roots != nullptr) {
      Node* root = std::exchange(roots, roots->next);
      const bool comes_first = is_definition(root);
      if (comes_first) all.add(root);
      lifted_ = &all;
      rewrite(comes_first ? root->first : root, true);
      if (!comes_first) all.add(root);
    }
    *all.end = nullptr;
    return all.first;
  }

private:
  template <class T, class... X> T* make(X&&... parts) {
    return new (arena_.allocate(sizeof(T), alignof(T))) T{std::forward<X>(parts)...};
  }
  Node* node(std::uint8_t own, std::int64_t value, Node* first = nullptr, Node* next = nullptr) {
    return make<Node>(Node{first, next, {value}, own});
  }
  Node* node(std::uint8_t own, Variable* variable, Node* first = nullptr, Node* next = nullptr) {
    return node(own, std::bit_cast<std::int64_t>(variable), first, next);
  }
  static bool is_definition(const Node* root) {
    return root->role == role::binder && root->first->role == role::function;
  }

  void bind(const TreeNode* binder) {
    hidden_.emplace_back(binder->value, std::exchange(scope_[binder->value], make<Variable>(binder->number)));
  }

  Node* resolve_all(const TreeNode* from, bool in_turn, bool is_top = false) {
    Chain all;
    for (; from != nullptr; from = from->next) {
      Node* made = resolve(from);
      if (in_turn && from->kind == role::binder) bind(from);
      if (has_variable(from->kind)) made->variable = scope_[from->value];
      if (from->kind == role::assignment ||
          (is_top && from->kind == role::binder && std::exchange(made->variable->is_defined, true)))
        made->variable->is_assigned = true;
      all.add(made);
    }
    return all.first;
  }

  Node* resolve(const TreeNode* from) {
    Node* made = node(from->kind, from->value);
    if (from->first == nullptr) return made;
    const std::size_t height = hidden_.size();
    const TreeNode* rest = from->first;
    Chain binders;
    for (; rest->kind == role::binder && from->kind == role::parallel_block; rest = rest->next)
      binders.add(resolve(rest));
    Node* bound = binders.first;
    for (const TreeNode* each = from->first; each->kind == role::binder && from->kind >= role::parallel_block;
         each = each->next) {
      bind(each);
      if (bound != nullptr) std::exchange(bound, bound->next)->variable = scope_[each->value];
    }
    *binders.end = resolve_all(rest, from->kind < role::parallel_block);
    made->first = binders.first;
    for (; hidden_.size() > height; hidden_.pop_back()) scope_[hidden_.back().first] = hidden_.back().second;
    return made;
  }

  Known operate(Node* at) {
    const Operator op = operators_[at->value];
    if (at->first == nullptr) return op == add || op == multiply ? integer(op == add ? 0 : 1) : Known{};
    Known total = fold(at->first);
    if (at->first->next == nullptr) return of_one(op, total);
    const bool chains = op >= equal && op <= greater_equal;
    if (total.role != role::integer || (at->first->next->next != nullptr && op > maximum && !chains)) total = {};
    std::int64_t last = total.number;
    for (Node* operand = at->first->next; operand != nullptr; operand = operand->next) {
      const Known x = fold(operand);
      if (total.role == role::other || x.role != role::integer) {
        total = {};
      } else if (!total.is_false()) {
        total = of_two(op, chains ? std::exchange(last, x.number) : total.number, x.number);
      }
    }
    return total;
  }

  Known evaluate(Node* at) {
    if (at->role == role::variable) return at->variable->known;
    if (is_atom(at)) return {at->role, at->value};
    if (at->role == role::call && at->first->role == role::variable) {
      const Variable& callee = *at->first->variable;
      if (callee.is_global && !callee.is_defined && !callee.is_assigned && operators_[callee.order] != none) {
        *at = {at->first->next, at->next, {callee.order}, role::operation};
        return operate(at);
      }
    }
    Node* child = at->first;
    Known last = child != nullptr ? fold(child) : Known{};
    if (at->role == role::binder && !at->variable->is_assigned) at->variable->known = last;
    if (at->role == role::condition && last.role != role::other) {
      Node* next = at->next;
      *at = last.is_false() ? *child->next->next : *child->next;
      at->next = next;
      return evaluate(at);
    }
    while (child != nullptr && (child = child->next) != nullptr) {
      const Known x = fold(child);
      if (last.role != role::other) last = x;
    }
    return at->role == role::function                            ? Known{role::constant}
           : at->role == role::binder || at->role >= role::block ? last
                                                                 : Known{};
  }

  Known fold(Node* at) {
    const Known value = evaluate(at);
    if ((value.role == role::integer || value.role == role::boolean) && at->role != role::binder)
      *at = {nullptr, at->next, {value.number}, value.role};
    return value;
  }

  void name_operands(Node* at, Chain& binders) {
    const bool is_eager = at->role == role::call || at->role == role::operation || at->role == role::assignment;
    const Node* last_complex = nullptr;
    for (const Node* child = at->first; is_eager && child != nullptr; child = child->next)
      last_complex = is_atom(child) ? last_complex : child;
    for (Node* child = at->first; child != nullptr; child = child->next) {
      if (child == last_complex) last_complex = nullptr;
      if (!is_eager && (at->role != role::condition || child != at->first)) {
        statement(child);
      } else if (!is_atom(child) ||
                 (last_complex != nullptr && child->role == role::variable && child->variable->is_assigned)) {
        name_operands(child, binders);
        auto* temporary = make<Variable>();
        binders.add(node(role::binder, temporary, node(child->role, child->value, child->first)));
        *child = {nullptr, child->next, {std::bit_cast<std::int64_t>(temporary)}, role::variable};
      }
    }
  }

  void statement(Node* at) {
    if (at->first == nullptr) return;
    Chain binders;
    name_operands(at, binders);
    if (binders.first == nullptr) return;
    binders.add(node(at->role, at->value, at->first));
    *at = {binders.first, at->next, {0}, role::block};
  }

  void survey(Node* at, Function* owner, bool is_top = false, Variable* name = nullptr) {
    if ((at->role == role::variable || at->role == role::assignment) && !at->variable->is_global)
      uses_.emplace_back(at->variable, Site{owner, ++clock_});
    if (at->role == role::function && !is_top) {
      auto* function = make<Function>(std::pmr::vector<Variable*>(&arena_), std::pmr::vector<Site>(&arena_));
      functions_.push_back({function, name, {owner, ++clock_}, at->value});
      at->value = std::ssize(functions_) - 1;
      if (name != nullptr) name->callee = function;
      owner = function;
    }
    for (Node* child = at->first; child != nullptr; child = child->next) {
      if (child->role == role::variable && (at->role != role::call || child != at->first))
        child->variable->escapes = true;
      survey(child, owner, false, at->role == role::binder ? at->variable : nullptr);
    }
    if (at->role != role::binder) return;
    at->variable->home = owner;
    at->variable->ready = ++clock_;
  }

  void capture(Variable* variable, Function* function) {
    if (std::ranges::find(function->captured, variable) != function->captured.end()) return;
    function->captured.push_back(variable);
    variable->is_captured = true;
    for (const Site site : function->sites) {
      if (site.owner != variable->home) capture(variable, site.owner);
      if (site.owner == variable->home && site.time < variable->ready) variable->is_early = true;
    }
  }

  void close_captures() {
    for (const Inner& each : functions_) {
      if (each.name == nullptr || !each.name->is_direct()) each.function->sites.push_back(each.site);
    }
    for (const auto& [variable, site] : uses_) {
      if (variable->is_direct()) variable->callee->sites.push_back(site);
    }
    for (const auto& [variable, site] : uses_) {
      if (!variable->is_direct() && site.owner != variable->home) capture(variable, site.owner);
    }
    for (const Inner& each : functions_) std::ranges::sort(each.function->captured, {}, &Variable::order);
  }

  Node* arguments(const Function& function, Node* rest) {
    for (auto each = function.captured.rbegin(); each != function.captured.rend(); ++each)
      rest = node(role::variable, (*each)->alias, nullptr, rest);
    return rest;
  }

  Function& lift(Node* at) {
    const Inner& inner = functions_[at->value];
    Node* moved = node(role::function, inner.value, at->first);
    lifted_->add(node(role::binder, &inner.function->name, moved));
    Chain parameters;
    const std::size_t height = aliases_.size();
    for (Variable* each : inner.function->captured) {
      aliases_.emplace_back(each, std::exchange(each->alias, make<Variable>()));
      parameters.add(node(role::binder, each->alias));
    }
    rewrite_children(moved);
    *parameters.end = moved->first;
    moved->first = parameters.first;
    for (; aliases_.size() > height; aliases_.pop_back()) aliases_.back().first->alias = aliases_.back().second;
    return *inner.function;
  }

  void rewrite_children(Node* at) {
    Chain early;
    Chain prologue;
    Chain kept;
    const bool binds_late =
        at->role == role::function ||
        (at->role == role::parallel_block && at->first->next != nullptr && at->first->next->role == role::binder);
    for (Node* next = at->first; next != nullptr;) {
      Node* child = std::exchange(next, next->next);
      Variable* variable = has_variable(child->role) ? child->variable : nullptr;
      if (child->role != role::binder && prologue.first != nullptr) {
        *kept.end = std::exchange(prologue.first, nullptr);
        kept.end = prologue.end;
      }
      if (child->role == role::binder && variable->is_direct()) {
        lift(child->first);
        continue;
      }
      if (variable != nullptr && variable->is_direct()) {
        kept.add(node(role::variable, &variable->callee->name));
        for (Variable* each : variable->callee->captured) kept.add(node(role::variable, each->alias));
        continue;
      }
      rewrite(child);
      kept.add(child);
      if (child->role != role::binder || !variable->is_boxed()) continue;
      if (variable->is_early) {
        early.add(
            node(role::binder, variable, node(role::operation, names_[box], node(role::integer, std::int64_t{0}))));
        child->variable = make<Variable>();
        child->first = node(role::operation, names_[set_box], node(role::variable, variable, nullptr, child->first));
      } else if (!binds_late) {
        child->first = node(role::operation, names_[box], child->first);
      } else {
        prologue.add(
            node(role::assignment, variable, node(role::operation, names_[box], node(role::variable, variable))));
      }
    }
    *kept.end = nullptr;
    *early.end = kept.first;
    at->first = early.first;
  }

  void rewrite(Node* at, bool is_top = false) {
    if (at->role == role::function && !is_top) {
      Function& function = lift(at);
      Node* name = node(role::variable, &function.name, nullptr, arguments(function, nullptr));
      *at = name->next == nullptr ? *name : *node(role::operation, names_[partial], name);
      return;
    }
    if (at->first != nullptr) rewrite_children(at);
    if (at->role != role::variable && at->role != role::assignment) return;
    const bool is_boxed = at->variable->is_boxed();
    at->variable = at->variable->alias;
    if (is_boxed)
      *at = {node(role::variable, at->variable, nullptr, at->first),
             nullptr,
             {names_[at->role == role::variable ? unbox : set_box]},
             role::operation};
  }

  struct Inner {
    Function* function;
    Variable* name;
    Site site;
    std::int64_t value;
  };

  std::span<const Operator> operators_;
  std::span<const std::int64_t> names_;
  std::pmr::monotonic_buffer_resource& arena_;
  std::vector<Variable*> scope_;
  std::vector<std::pair<std::int64_t, Variable*>> hidden_;
  std::vector<std::pair<Variable*, Variable*>> aliases_;
  std::pmr::vector<std::pair<Variable*, Site>> uses_{&arena_};
  std::pmr::vector<Inner> functions_{&arena_};
  std::int32_t clock_ = 0;
  Chain* lifted_ = nullptr;
};

void list_nodes(const Node* node, std::int32_t depth, ListedProgram& listed) {
  for (; node != nullptr; node = node->next) {
    listed.depth.push_back(depth);
    listed.role.push_back(node->role);
    listed.value.push_back(node->value);
    list_nodes(node->first, depth + 1, listed);
  }
}

} // namespace

struct RecursivePasses::State {
  std::vector<Operator> operators; ///< Indexed by the number of a name.
  std::array<std::int64_t, operator_names.size()> names{};
  std::span<std::byte> memory;
  const Node* result = nullptr;
};

RecursivePasses::RecursivePasses(const std::vector<std::string>& names, std::span<std::byte> memory)
    : state_(std::make_unique<State>()) {
  state_->memory = memory;
  for (const std::string& name : names) {
    const auto found = static_cast<std::size_t>(std::ranges::find(operator_names, name) - operator_names.begin()) %
                       operator_names.size();
    state_->names.at(found) = std::ssize(state_->operators);
    state_->operators.push_back(static_cast<Operator>(found));
  }
}

RecursivePasses::~RecursivePasses() = default;

void RecursivePasses::run(const TreeNode* program) {
  std::pmr::monotonic_buffer_resource arena(state_->memory.data(), state_->memory.size(),
                                            std::pmr::null_memory_resource());
  state_->result = Compiler(state_->operators, state_->names, arena).run(program);
}

ListedProgram RecursivePasses::result() const {
  ListedProgram listed;
  list_nodes(state_->result, 0, listed);
  return listed;
}
