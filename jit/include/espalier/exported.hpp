// A function that `export_function` has written to an object file. Its header includes this one.
#pragma once

#include <espalier/compiled.hpp>

namespace espalier {
namespace detail {

/// The one symbol of such an object file. Only `version` is sure to be there in other versions.
struct ExportedObject {
  const char* version;
  const char* description; ///< See `ExportedFunction`.
  std::uint64_t description_bytes;
  const std::byte* arrays; ///< The contents of those that the function has captured.
  void* const* functions;
  void** imports; ///< The runtime fills in the addresses of what kernels call.
};

template <class T> std::string member_names() {
  if constexpr (is_array<T>) {
    return member_names<leaf_t<T>>();
  } else if constexpr (Struct<T>) {
    return declaration_t<T>::named::espalier_names() + member_names<as_tuple_t<T>>();
  } else if constexpr (is_tuple<T>) {
    return []<class... Y>(std::tuple<Y...>*) {
      return (std::string(",") + ... + member_names<Y>());
    }(static_cast<T*>(nullptr));
  } else {
    return "";
  }
}

/// Spells out the fields of a type, so that a struct which has changed since an export is noticed.
template <class X> std::string signature_of_type() {
  if constexpr (is_tuple<X>) {
    return []<class... Y>(std::tuple<Y...>*) {
      return (std::string("(") + ... + signature_of_type<Y>()) + ")";
    }(static_cast<X*>(nullptr));
  } else {
    return layout_of<element_t<X>>() + member_names<element_t<X>>() + ";";
  }
}

struct ExportAccess {
  template <class... T> static std::string signature() { return signature_of_type<std::tuple<T...>>(); }
  template <class... T> static const Function& function(const Compiled<T...>& compiled) { return compiled.function_; }

  template <class Output, class... P> static Compiled<Output, P...> load(const ExportedObject& object) {
    return Compiled<Output, P...>(Function(object, {parameter_for<P>()...}, signature<Output, P...>()));
  }
};

} // namespace detail

/// It is called as a `Compiled` function is, by any number of threads. The first call loads it.
template <const detail::ExportedObject& Object, class Output, class... Parameters> class Exported {
public:
  template <class... X> detail::value_t<Output> operator()(const X&... arguments) const {
    return loaded()(arguments...);
  }
  template <class Out, class... X> void into(Out&& out, const X&... arguments) const {
    loaded().into(std::forward<Out>(out), arguments...);
  }

private:
  // It is never destroyed, so that it still works in the destructors of static objects.
  static const Compiled<Output, Parameters...>& loaded() {
    static const auto* const function = new auto(detail::ExportAccess::load<Output, Parameters...>(Object));
    return *function;
  }
};

} // namespace espalier
