// Arrays from and to any library that speaks DLPack, on the host or a GPU. Only a program that includes this needs
// DLPack's header, of version 0.6 or later.
#pragma once

#include <espalier/error.hpp>
#include <espalier/input.hpp>
#include <espalier/operators.hpp>

#include <dlpack/dlpack.h>

#include <memory>
#include <string>

namespace espalier {

#ifdef DLPACK_MAJOR_VERSION
using ::DLManagedTensorVersioned;
#else
/// The tensor of DLPack 1, for headers that are older. Its layout is fixed by that standard.
struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major, minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace detail {

inline constexpr std::uint32_t dlpack_major_version = 1;
inline constexpr std::uint64_t dlpack_read_only = 1;

// DLPack's type code for `bool`, which its headers lack before version 0.8.
inline constexpr std::uint8_t dlpack_bool = 6;
#if defined(DLPACK_MAJOR_VERSION) || DLPACK_VERSION >= 80
inline constexpr bool dlpack_has_bool = true;
#else
inline constexpr bool dlpack_has_bool = false;
#endif

template <class T> constexpr DLDataType dlpack_type() {
  static_assert(Number<T>, "espalier: DLPack holds numbers; for tuples and structs, pass each t.field<k>()");
  const DLDataTypeCode number = is_complex<T>                 ? kDLComplex
                                : std::is_floating_point_v<T> ? kDLFloat
                                : std::is_signed_v<T>         ? kDLInt
                                                              : kDLUInt;
  return {.code = std::is_same_v<T, bool> ? dlpack_bool : static_cast<std::uint8_t>(number),
          .bits = 8 * sizeof(T),
          .lanes = 1};
}

inline std::string dlpack_name(DLDataType type) {
  constexpr std::array kinds{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string kind =
      type.code < kinds.size() ? kinds.at(type.code) : "code " + std::to_string(type.code) + " of ";
  return kind + std::to_string(type.bits) + (type.lanes == 1 ? "" : "x" + std::to_string(type.lanes));
}

template <class T> bool dlpack_holds(const DLTensor& tensor) {
  constexpr DLDataType wanted = dlpack_type<T>();
  return tensor.dtype.code == wanted.code && tensor.dtype.bits == wanted.bits && tensor.dtype.lanes == 1;
}

inline bool dlpack_is_on_device(DLDevice device, Site site) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return false;
  if (device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged) return true;
  throw DeviceError(describe(site, "the tensor is on device " + std::to_string(device.device_id) +
                                       " of DLPack's type " + std::to_string(device.device_type) +
                                       ", but must be on the host or a CUDA GPU"));
}

template <class T> View<T> dlpack_view(const DLTensor& tensor, Site site) {
  if (!dlpack_holds<std::remove_const_t<T>>(tensor)) {
    throw FormatError(describe(site, "the tensor holds " + dlpack_name(tensor.dtype) + ", not " +
                                         dlpack_name(dlpack_type<std::remove_const_t<T>>())));
  }
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr))
    throw FormatError(describe(site, "the tensor has no shape for its " + std::to_string(tensor.ndim) + " axes"));
  const std::vector<std::int64_t> shape(tensor.shape, tensor.shape + tensor.ndim);
  std::byte* const first = tensor.data == nullptr ? nullptr : static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  View<T> view(reinterpret_cast<T*>(first), shape,
               tensor.strides == nullptr ? row_major_strides(shape)
                                         : std::vector<std::int64_t>(tensor.strides, tensor.strides + tensor.ndim));
  view.is_on_device = dlpack_is_on_device(tensor.device, site);
  return view;
}

/// Nothing else in a tensor of another major version may be read.
inline const DLTensor& dlpack_contents(const DLManagedTensorVersioned& managed, Site site) {
  if (managed.version.major == dlpack_major_version) return managed.dl_tensor;
  throw FormatError(describe(site, "the tensor is of DLPack " + std::to_string(managed.version.major) +
                                       ", but only DLPack 1 is known"));
}
inline const DLTensor& dlpack_contents(const DLManagedTensor& managed, Site /*site*/) { return managed.dl_tensor; }

template <class Managed> class DlpackOwner final : public Buffer::Owner {
public:
  explicit DlpackOwner(Managed* managed) : Owner(/*lends=*/true), managed_(managed) {}
  DlpackOwner(const DlpackOwner&) = delete;
  DlpackOwner& operator=(const DlpackOwner&) = delete;
  ~DlpackOwner() override {
    if (managed_->deleter != nullptr) managed_->deleter(managed_);
  }

private:
  Managed* managed_;
};

template <class T, class Managed> Array<T> dlpack_import(Managed* managed, Site site) {
  if (managed == nullptr) throw FormatError(describe(site, "the pointer is null"));
  const DLTensor& tensor = dlpack_contents(*managed, site);
  if constexpr (std::is_same_v<T, bool>) {
    if (dlpack_holds<std::uint8_t>(tensor)) return dlpack_import<std::uint8_t>(managed, site) != 0;
  }
  const Table table =
      strided_table(erase_view(dlpack_view<T>(tensor, site)), site, [&] { return new DlpackOwner<Managed>(managed); });
  return {Trusted{}, inputs_of(table, site)};
}

template <class Managed, class T, int R> Managed* dlpack_export(const Tensor<T, R>& tensor, DLDataType type) {
  struct Export {
    Managed managed;
    Table table;
    std::vector<std::int64_t> shape, strides;
  };
  auto made = std::make_unique<Export>();
  made->table = table_of(tensor);
  made->shape = tensor.shape();
  made->strides = row_major_strides(made->shape);
  const Buffer& buffer = made->table.columns()[0].buffer;
  const int number = tensor.on_device() && buffer.owner() != nullptr ? buffer.owner()->device_number() : 0;
  made->managed.dl_tensor = {.data = std::bit_cast<void*>(buffer.address()),
                             .device = {.device_type = tensor.on_device() ? kDLCUDA : kDLCPU, .device_id = number},
                             .ndim = tensor.rank(),
                             .dtype = type,
                             .shape = made->shape.data(),
                             .strides = made->strides.data(),
                             .byte_offset = 0};
  made->managed.manager_ctx = made.get();
  made->managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &made.release()->managed;
}

} // namespace detail

/// A view of the tensor's memory, which can be borrowed, passed to a compiled function or written to. Raises
/// `FormatError` if the tensor holds another element type, and `DeviceError` if it is on an unsupported device.
template <class T> View<T> view_dlpack(const DLTensor& tensor, detail::Location at = detail::Location::current()) {
  return detail::dlpack_view<T>(tensor, {"view_dlpack", at});
}

/// The same, but `T` must be `const` if the tensor is marked as read-only.
template <class T, std::same_as<DLManagedTensorVersioned> Managed>
View<T> view_dlpack(const Managed& managed, detail::Location at = detail::Location::current()) {
  const detail::Site site{"view_dlpack", at};
  const DLTensor& tensor = detail::dlpack_contents(managed, site);
  if (!std::is_const_v<T> && (managed.flags & detail::dlpack_read_only) != 0)
    throw FormatError(detail::describe(site, "the tensor is read-only, so the view's elements must be const"));
  return detail::dlpack_view<T>(tensor, site);
}

/// An array over the tensor's memory. It calls the tensor's deleter when no program needs that memory any more. If this
/// function raises, the caller still owns the tensor. A tensor of `uint8` is accepted for `bool`.
template <class T> Array<T> from_dlpack(DLManagedTensor* managed, detail::Location at = detail::Location::current()) {
  return detail::dlpack_import<T>(managed, {"from_dlpack", at});
}
template <class T, std::same_as<DLManagedTensorVersioned> Managed>
Array<T> from_dlpack(Managed* managed, detail::Location at = detail::Location::current()) {
  return detail::dlpack_import<T>(managed, {"from_dlpack", at});
}

/// Exports the tensor's memory without a copy, on the GPU if it is there, and keeps it alive until the deleter is
/// called. It is marked as read-only.
template <class T, int R> DLManagedTensorVersioned* to_dlpack_versioned(const Tensor<T, R>& tensor) {
  auto* managed = detail::dlpack_export<DLManagedTensorVersioned>(tensor, detail::dlpack_type<T>());
  managed->version = {.major = detail::dlpack_major_version, .minor = 0};
  managed->flags = detail::dlpack_read_only;
  return managed;
}

/// The same for a receiver from before DLPack 1, which cannot be told that it must not write. With a DLPack header
/// before 0.8, `bool` is exported as `uint8`.
template <class T, int R> DLManagedTensor* to_dlpack(const Tensor<T, R>& tensor) {
  using Sent = std::conditional_t<std::is_same_v<T, bool> && !detail::dlpack_has_bool, std::uint8_t, T>;
  return detail::dlpack_export<DLManagedTensor>(tensor, detail::dlpack_type<Sent>());
}

} // namespace espalier
