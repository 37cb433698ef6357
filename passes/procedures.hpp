// Sequential code with variables, branches and loops. These make the same graphs as `while_loop` and `update`, but find
// a loop's state by themselves: it is the variables that the body assigns. To learn which those are, a body is traced
// more than once, so it must change nothing else.
#pragma once

#include <espalier/tree.hpp>

namespace espalier::tree {

using Truth = Exp<bool>;

/// For as long as it lives, the bodies of statements may assign a scalar or a vector.
class Assignable {
public:
  template <class X>
  explicit Assignable(X& variable)
      : Assignable([&variable] { return detail::fields_of(variable); },
                   [&variable](const detail::Fields& fields) { variable = X(detail::Trusted{}, fields); }) {}
  Assignable(const Assignable&) = delete;
  Assignable& operator=(const Assignable&) = delete;
  ~Assignable();

  std::function<detail::Fields()> get;
  std::function<void(const detail::Fields&)> set;

private:
  Assignable(decltype(get) getter, decltype(set) setter);
};

/// A scalar variable.
template <class T> class Local : public Exp<T> {
public:
  Local(const Exp<T>& first = {}) : Exp<T>(first) {}
  Local(T first) : Exp<T>(first) {}
  Local(const Local& other) : Exp<T>(other.now()) {}
  ~Local() = default;

  Local& operator=(const Local& other) = delete;
  template <class X> Local& operator=(const X& next) {
    Exp<T>::operator=(Exp<T>(next));
    return *this;
  }
  /// The value at this point, which later assignments do not change.
  [[nodiscard]] Exp<T> now() const { return static_cast<const Exp<T>&>(*this); }

private:
  Assignable assignable_{static_cast<Exp<T>&>(*this)};
};

/// Runs `body` if `condition` holds. Unlike `cond`, this always is a branch, and never copies an array.
void when(const Truth& condition, const std::function<void()>& body);
void when(const Truth& condition, const std::function<void()>& body, const std::function<void()>& otherwise);
void repeat_while(const std::function<Truth()>& test, const std::function<void()>& body);
void for_range(const Node& begin, const Node& end, const std::function<void(const Node&)>& body);
/// Follows a linked list, which ends at a negative number.
void for_list(const Node& first, const std::function<Node(const Node&)>& next,
              const std::function<void(const Node&)>& body);

/// Gives `position` in a form that depends on the innermost `when`, so that a read at it stays inside that branch.
Index in_branch(const Index& position);

/// The element of a vector at a position that is known to be inside it.
template <class T> Exp<T> at(const Vector<T>& column, const Node& position) {
  return detail::trusted_element(column, in_branch(position));
}

/// A vector variable, with the positions from `first` on. All other positions share one spare element, so a malformed
/// tree cannot make a procedure leave its memory.
template <class T> class Table {
public:
  Table(const Node& size, const Exp<T>& initial, Node first = 0)
      : first_(std::move(first)), elements_(fill(max(cast<std::int64_t>(size) + 1, 1), initial)) {}
  /// The last of the elements is the spare one.
  explicit Table(Vector<T> elements) : elements_(std::move(elements)) {}

  [[nodiscard]] Node size() const { return cast<std::int32_t>(elements_.size() - 1); }
  Exp<T> operator[](const Node& position) const {
    return detail::trusted_element(elements_, in_branch(offset(position)));
  }
  void set(const Node& position, const Exp<T>& value) {
    elements_ = detail::trusted_update(elements_, offset(position), value);
  }
  /// These skip the range test, so `position` must be inside the table.
  [[nodiscard]] Exp<T> inside(const Node& position) const {
    return detail::trusted_element(elements_, in_branch(position - first_));
  }
  void set_inside(const Node& position, const Exp<T>& value) {
    elements_ = detail::trusted_update(elements_, position - first_, value);
  }

  void add(const Node& position, const Exp<T>& term) { set(position, (*this)[position] + term); }
  [[nodiscard]] Vector<T> contents() const { return take(elements_, elements_.size() - 1); }
  void grow_if(const Truth& condition, const Index& more) {
    elements_ = cond(condition, concat(elements_, fill(more, Exp<T>())), elements_);
  }

private:
  [[nodiscard]] Index offset(const Node& position) const {
    return cast<std::int64_t>(min(cast<std::uint32_t>(position - first_), cast<std::uint32_t>(size())));
  }

  Node first_;
  Vector<T> elements_;
  Assignable assignable_{elements_};
};

} // namespace espalier::tree

namespace espalier::detail {

template <class T> inline constexpr bool is_exp<tree::Local<T>> = true;
template <class T> inline constexpr std::size_t field_count<tree::Local<T>> = field_count<T>;
template <class T> struct ElementOf<tree::Local<T>> {
  using type = T;
};

} // namespace espalier::detail
