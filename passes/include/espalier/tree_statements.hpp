// Sequential code with variables, branches and loops. These make the same graphs as `while_loop` and `update`, but find
// a loop's state by themselves: it is the variables that the body assigns. To learn which those are, a body is traced
// more than once, so it must change nothing else.
#pragma once

#include <espalier/tree.hpp>

namespace espalier::detail {

/// For as long as it lives, the bodies of statements may assign a scalar or a vector.
class Assignable {
public:
  template <class X>
  explicit Assignable(X& variable)
      : Assignable([&variable] { return fields_of(variable); },
                   [&variable](const Fields& fields) { variable = X(Trusted{}, fields); }) {}
  Assignable(const Assignable&) = delete;
  Assignable& operator=(const Assignable&) = delete;
  ~Assignable();

  std::function<Fields()> get;
  std::function<void(const Fields&)> set;
  /// The number of assignments so far. It shows those that leave the value as it was.
  std::int64_t assignments = 0;

private:
  Assignable(decltype(get) getter, decltype(set) setter);
};

/// Calls `action`. Raises `Error` with the text `problem` if that assigns a variable from outside it.
void without_assignment(const std::function<void()>& action, const char* problem);

/// Gives `position` in a form that depends on the innermost `when`, so that a read at it stays inside that branch.
Index in_branch(const Index& position);

/// Gives `position - first`, and raises unless that is from 0 to `size - 1`.
Index offset_in_table(const Extent& position, const Index& first, const Index& size);

} // namespace espalier::detail

namespace espalier::tree {

/// A scalar variable.
template <class T> class Local : public Exp<T> {
public:
  Local(const Exp<T>& first = {}) : Exp<T>(first) {}
  Local(T first) : Exp<T>(first) {}
  Local(const Local& other) : Exp<T>(other.now()) {}
  ~Local() = default;

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): `now` makes a copy.
  Local& operator=(const Local& other) {
    *this = other.now();
    return *this;
  }
  template <class X> Local& operator=(const X& next) {
    Exp<T>::operator=(Exp<T>(next));
    ++assignable_.assignments;
    return *this;
  }
  /// The value at this point, which later assignments do not change.
  [[nodiscard]] Exp<T> now() const { return static_cast<const Exp<T>&>(*this); }

private:
  detail::Assignable assignable_{static_cast<Exp<T>&>(*this)};
};

/// A vector variable, with `size` positions from `first` on.
template <class T> class Table {
public:
  Table(const Extent& size, const Exp<T>& initial, Index first = 0)
      : first_(std::move(first)), elements_(fill({size}, initial, detail::location_of(size))) {}
  explicit Table(Vector<T> elements) : elements_(std::move(elements)) {}

  [[nodiscard]] Index size() const { return elements_.size(); }
  Exp<T> operator[](const Extent& position) const { return elements_[offset(position)]; }
  void set(const Extent& position, const Exp<T>& value) { elements_ = update(elements_, offset(position), value); }
  [[nodiscard]] Vector<T> contents() const { return elements_; }

private:
  [[nodiscard]] Index offset(const Extent& position) const { return detail::offset_in_table(position, first_, size()); }

  Index first_;
  Vector<T> elements_;
  detail::Assignable assignable_{elements_};
};

/// Runs `body` if `condition` holds. Unlike `cond`, this always is a branch, and never copies an array.
void when(const Exp<bool>& condition, const std::function<void()>& body);
void when(const Exp<bool>& condition, const std::function<void()>& body, const std::function<void()>& otherwise);
void repeat_while(const std::function<Exp<bool>()>& test, const std::function<void()>& body);
void for_range(const Node& begin, const Node& end, const std::function<void(const Node&)>& body);
/// Follows a linked list, which ends at a negative number.
void for_list(const Node& first, const std::function<Node(const Node&)>& next,
              const std::function<void(const Node&)>& body);

} // namespace espalier::tree

namespace espalier::detail {

template <class T> inline constexpr bool is_exp<tree::Local<T>> = true;
template <class T> inline constexpr std::size_t field_count<tree::Local<T>> = field_count<T>;
template <class T> struct ElementOf<tree::Local<T>> {
  using type = T;
};

} // namespace espalier::detail
