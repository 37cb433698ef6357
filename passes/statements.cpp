#include <espalier/error.hpp>
#include <espalier/tree_statements.hpp>

#include <algorithm>

namespace espalier::tree {
namespace {

using detail::Assignable;
using Assignables = std::vector<const Assignable*>;

/// What this thread is tracing.
struct Procedure {
  Assignables alive;
  bool is_probing = false;       ///< Statements only call their bodies, and make no loops.
  std::optional<Exp<bool>> flag; ///< The state of the innermost `when`, which is true in its body.
};

thread_local Procedure traced;

/// Gives a variable of C++ a value until the end of a scope.
template <class T> class Temporarily {
public:
  Temporarily(T& variable, T value) : variable_(variable), old_(std::exchange(variable, std::move(value))) {}
  Temporarily(const Temporarily&) = delete;
  Temporarily& operator=(const Temporarily&) = delete;
  ~Temporarily() { variable_ = std::move(old_); }

private:
  T& variable_;
  T old_;
};

bool are_same(const detail::Value& a, const detail::Value& b) {
  return &a.node() == &b.node() && a.output() == b.output();
}

/// Calls `action`, and gives the variables that it has assigned. They get their former values back.
Assignables assigned_in(const std::function<void()>& action) {
  const Assignables all = traced.alive;
  std::vector<std::pair<detail::Fields, std::int64_t>> before;
  for (const Assignable* variable : all) before.emplace_back(variable->get(), variable->assignments);
  action();
  Assignables assigned;
  for (std::size_t k = 0; k < all.size(); ++k) {
    const auto& [value, assignments] = before[k];
    if (all[k]->assignments == assignments && std::ranges::equal(all[k]->get(), value, are_same)) continue;
    all[k]->set(value);
    assigned.push_back(all[k]);
  }
  return assigned;
}

Assignables assigned_by(const std::function<void()>& body) {
  const Temporarily probing(traced.is_probing, true);
  return assigned_in(body);
}

} // namespace

void repeat_while(const std::function<Exp<bool>()>& test, const std::function<void()>& body) {
  using detail::Fields;
  if (traced.is_probing) return body();
  const Assignables state = assigned_by(body);
  const auto values = [&] {
    Fields all;
    for (const Assignable* variable : state) all.append(variable->get());
    return all;
  };
  const auto assign = [&](const Fields& all) {
    for (std::size_t first = 0; const Assignable* variable : state) {
      const std::size_t count = variable->get().size();
      variable->set(all.slice(std::exchange(first, first + count), count));
    }
  };
  const auto holds = [&](const Fields& now) {
    assign(now);
    Fields result;
    detail::without_assignment([&] { result = detail::fields_of(test()); },
                               "repeat_while: the test must not assign a variable; do that in the body");
    return result;
  };
  const auto step = [&](const Fields& now) {
    assign(now);
    body();
    return values();
  };
  assign(detail::graph::loop(values(), holds, step, {"while_loop", std::source_location::current()}));
}

void when(const Exp<bool>& condition, const std::function<void()>& body) {
  Local<bool> is_due = condition;
  repeat_while([&] { return is_due.now(); },
               [&] {
                 const Temporarily inside(traced.flag, std::optional(is_due.now()));
                 body();
                 is_due = false;
               });
}

void when(const Exp<bool>& condition, const std::function<void()>& body, const std::function<void()>& otherwise) {
  const Exp<bool> fails = !condition;
  when(condition, body);
  when(fails, otherwise);
}

void for_range(const Node& begin, const Node& end, const std::function<void(const Node&)>& body) {
  Local<std::int32_t> next = begin;
  repeat_while([&next, stop = end] { return next < stop; },
               [&] {
                 body(next.now());
                 next = next + 1;
               });
}

void for_list(const Node& first, const std::function<Node(const Node&)>& next,
              const std::function<void(const Node&)>& body) {
  Local<std::int32_t> item = first;
  repeat_while([&] { return item >= 0; },
               [&] {
                 body(item.now());
                 item = next(item.now());
               });
}

} // namespace espalier::tree

namespace espalier::detail {

Assignable::Assignable(decltype(get) getter, decltype(set) setter) : get(std::move(getter)), set(std::move(setter)) {
  tree::traced.alive.push_back(this);
}

Assignable::~Assignable() { std::erase(tree::traced.alive, this); }

void without_assignment(const std::function<void()>& action, const char* problem) {
  if (!tree::assigned_in(action).empty()) throw Error(problem);
}

// Work is hoisted out of any loop whose state it does not use. The term is always 0, and costs nothing in the branch.
Index in_branch(const Index& position) {
  return tree::traced.flag ? position + cast<std::int64_t>(!*tree::traced.flag) : position;
}

Index offset_in_table(const Extent& position, const Index& first, const Index& size) {
  const Index given(Trusted{}, {wrapped(position)});
  const auto is_inside = cast<std::uint64_t>(given - first) < cast<std::uint64_t>(size);
  return {Trusted{}, graph::check(fields_of(is_inside)[0], fields_of(given - first),
                                  "position {} is outside a table of {} elements from {} on",
                                  erase_details(given, size, first), {"Table", location_of(position)})};
}

} // namespace espalier::detail
