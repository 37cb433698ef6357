// Brings C++ data into a program.
#pragma once

#include <espalier/detail/ranges.hpp>

namespace espalier {

/// An array that owns its data: a copy of a range, a container that is moved in, or a shared `Tensor`.
template <detail::Data Range>
detail::input_t<Range> use(Range&& data, detail::Location at = detail::Location::current()) {
  const detail::Site site{"use", at};
  return detail::typed_inputs<detail::input_t<Range>>(detail::owned(std::forward<Range>(data), site), site);
}
template <class T> auto use(std::initializer_list<T> data, detail::Location at = detail::Location::current()) {
  return detail::typed_inputs<detail::input_t<decltype(data)>>(detail::copy_of(data), detail::Site{"use", at});
}
template <detail::Data Range, std::size_t R>
auto use(Range&& data, const detail::Size (&shape)[R], detail::Location at = detail::Location::current()) {
  return detail::shaped_input<Range, R>(detail::owned(std::forward<Range>(data), {"use", at}), detail::sizes_of(shape),
                                        {"use", at});
}
template <detail::Data Range, detail::Sizes S>
auto use(Range&& data, const S& shape, detail::Location at = detail::Location::current()) {
  return detail::shaped_input<Range, detail::sizes_rank<S>>(detail::owned(std::forward<Range>(data), {"use", at}),
                                                            detail::sizes_of(shape), {"use", at});
}

/// An array over the caller's memory, which is read when a program runs and must be there until then.
template <detail::Data Range>
detail::input_t<Range> borrow(Range&& data, detail::Location at = detail::Location::current()) {
  return detail::typed_inputs<detail::input_t<Range>>(detail::borrowed<Range>(data, at), detail::Site{"borrow", at});
}
template <detail::Data Range, std::size_t R>
auto borrow(Range&& data, const detail::Size (&shape)[R], detail::Location at = detail::Location::current()) {
  return detail::shaped_input<Range, R>(detail::borrowed<Range>(data, at), detail::sizes_of(shape), {"borrow", at});
}
template <detail::Data Range, detail::Sizes S>
auto borrow(Range&& data, const S& shape, detail::Location at = detail::Location::current()) {
  return detail::shaped_input<Range, detail::sizes_rank<S>>(detail::borrowed<Range>(data, at), detail::sizes_of(shape),
                                                            {"borrow", at});
}
/// Borrows the `View` that has this data, shape and strides.
template <class T, std::size_t R>
auto borrow(T* data, const detail::Size (&shape)[R], const detail::Size (&strides)[R],
            detail::Location at = detail::Location::current()) {
  return borrow(View<T, R>(data, shape, strides), at);
}
template <class T, detail::Sizes S, detail::Sizes Steps>
auto borrow(T* data, const S& shape, const Steps& strides, detail::Location at = detail::Location::current()) {
  return borrow(View<T, detail::sizes_rank<S>>(data, shape, strides), at);
}

} // namespace espalier
