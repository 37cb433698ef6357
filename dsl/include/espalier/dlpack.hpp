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
namespace detail {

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
  if ((device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged) && device.device_id == 0) return true;
  throw DeviceError(describe(site, "the tensor is on device " + std::to_string(device.device_id) +
                                       " of DLPack's type " + std::to_string(device.device_type) +
                                       ", but must be on the host or CUDA's device 0"));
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

class DlpackOwner final : public Buffer::Owner {
public:
  explicit DlpackOwner(DLManagedTensor* managed) : Owner(/*lends=*/true), managed_(managed) {}
  DlpackOwner(const DlpackOwner&) = delete;
  DlpackOwner& operator=(const DlpackOwner&) = delete;
  ~DlpackOwner() override {
    if (managed_->deleter != nullptr) managed_->deleter(managed_);
  }

private:
  DLManagedTensor* managed_;
};

struct DlpackExport {
  DLManagedTensor managed;
  Table table;
  std::vector<std::int64_t> shape, strides;
};

} // namespace detail

/// A view of the tensor's memory, which can be borrowed, passed to a compiled function or written to. Raises
/// `FormatError` if the tensor holds another element type, and `DeviceError` if it is on an unsupported device.
template <class T> View<T> view_dlpack(const DLTensor& tensor, detail::Location at = detail::Location::current()) {
  return detail::dlpack_view<T>(tensor, {"view_dlpack", at});
}

/// An array over the tensor's memory. It calls the tensor's deleter when no program needs that memory any more. If this
/// function raises, the caller still owns the tensor. A tensor of `uint8` is accepted for `bool`.
template <class T> Array<T> from_dlpack(DLManagedTensor* managed, detail::Location at = detail::Location::current()) {
  const detail::Site site{"from_dlpack", at};
  if (managed == nullptr) throw FormatError(detail::describe(site, "the pointer is null"));
  if constexpr (std::is_same_v<T, bool>) {
    if (detail::dlpack_holds<std::uint8_t>(managed->dl_tensor)) return from_dlpack<std::uint8_t>(managed, at) != 0;
  }
  const detail::Table table =
      detail::strided_table(detail::erase_view(detail::dlpack_view<T>(managed->dl_tensor, site)), site,
                            [&] { return new detail::DlpackOwner(managed); });
  return {detail::Trusted{}, detail::inputs_of(table, site)};
}

/// Exports the tensor's memory without a copy, on the GPU if it is there, and keeps it alive until the deleter is
/// called. The receiver must not write to it. With a DLPack header before 0.8, `bool` is exported as `uint8`.
template <class T, int R> DLManagedTensor* to_dlpack(const Tensor<T, R>& tensor) {
  using Sent = std::conditional_t<std::is_same_v<T, bool> && !detail::dlpack_has_bool, std::uint8_t, T>;
  auto made = std::make_unique<detail::DlpackExport>();
  made->table = detail::table_of(tensor);
  made->shape = tensor.shape();
  made->strides = detail::row_major_strides(made->shape);
  made->managed.dl_tensor = {.data = std::bit_cast<void*>(made->table.columns()[0].buffer.address()),
                             .device = {.device_type = tensor.on_device() ? kDLCUDA : kDLCPU, .device_id = 0},
                             .ndim = tensor.rank(),
                             .dtype = detail::dlpack_type<Sent>(),
                             .shape = made->shape.data(),
                             .strides = made->strides.data(),
                             .byte_offset = 0};
  made->managed.manager_ctx = made.get();
  made->managed.deleter = [](DLManagedTensor* self) { delete static_cast<detail::DlpackExport*>(self->manager_ctx); };
  return &made.release()->managed;
}

} // namespace espalier
